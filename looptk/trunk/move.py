"""The only way in which looptk moves trunk.

Under git's index lock it writes down what it is about to do, moves the ref (the commit point), and brings home's
index and files along. Whoever next takes the state lock finishes, or forgets, a move that was cut short.
"""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from looptk.errors import HomeNotReady, InTheWay
from looptk.git import commits
from looptk.git.changes import Change, Entry
from looptk.git.command import GitError
from looptk.git.home import Home
from looptk.project import worktrees as workplaces
from looptk.project.project import PENDING, Project
from looptk.project.worktrees import Retirement
from looptk.state import edits as splices
from looptk.state import files
from looptk.state.edits import Edit
from looptk.text import listed
from looptk.trunk.view import Stored


class TrunkMoved(HomeNotReady):
    def __str__(self) -> str:
        return "Someone else keeps moving trunk. Wait until it is quiet."


@dataclass(frozen=True)
class Step:
    """One commit."""

    message: str
    edits: Sequence[Edit] = ()
    code: Mapping[str, Entry | None] = field(default_factory=dict)
    retires: Sequence[Retirement] = ()
    always: bool = False
    """Commit even if nothing changes."""


def tree_after(project: Project, revision: str, step: Step) -> str:
    objects, stored = project.repository.objects, Stored(project)
    tree = objects.edit(revision, step.code)
    spliced = {}
    for path in dict.fromkeys(edit.path for edit in step.edits):
        entry = objects.entry(tree, path)
        if (content := splices.apply(step.edits, path, stored.read(path, entry))) is not None:
            spliced[path] = stored.write(path, content, like=entry)
    return objects.edit(tree, spliced)


def record(
    project: Project, message: str, edits: Sequence[Edit], always: bool = False
) -> str | None:
    """Commit edits to the state files on whatever trunk is now. None if trunk already had them, unless `always`."""
    with project.writing():
        tries = 5
        while True:
            try:
                return advance(project, project.tip(), [Step(message, edits, always=always)])[0]
            except TrunkMoved:
                if not (tries := tries - 1):
                    raise


def advance(project: Project, old: str, steps: Sequence[Step]) -> list[str | None]:
    """Put these commits on `old` and move trunk to the last, in one move. A step that changes nothing makes none."""
    repository, objects = project.repository, project.repository.objects
    with project.writing():
        new, made = old, list[str | None]()
        for step in steps:
            tree = tree_after(project, new, step)
            made.append(
                None
                if tree == objects.tree(new) and not step.always
                else commits.commit(project.home, tree, new, step.message)
            )
            new = made[-1] or new
        move = Move(
            old, new, _shared_edits(steps), [task for step in steps for task in step.retires]
        )
        home = Home(project.home)
        try:
            home.lock()
            project.require_home()
            follow = _Following(project, home, move)
            follow.require_clear()
            repository.set_refs(
                {PENDING: objects.write(json.dumps(dataclasses.asdict(move)).encode()).oid}
            )
            try:
                project.last_move = (old, new)
                repository.swap(project.trunk_ref, old, new, steps[-1].message.partition("\n")[0])
            except GitError:
                if project.tip() != old:
                    raise TrunkMoved from None
                raise
        except BaseException:
            if project.tip() != new or new == old:
                home.unlock()
                repository.set_refs({PENDING: None})
            raise
        # From here on a failure leaves the index locked, so that no commit of a person's can undo the move.
        follow.carry_out()
        _conclude(project, home, move)
        return made


def _shared_edits(steps: Sequence[Step]) -> list[Edit]:
    """A file that arrives with the code, edits and all, is home's to check out and not to splice."""
    return [
        edit
        for step in steps
        for edit in step.edits
        if not any(edit.path in other.code for other in steps)
    ]


def retreat(project: Project, old: str, new: str, with_files: bool) -> None:
    """Move trunk back. Home goes first, so that after a kill there is still a move to undo."""
    home = Home(project.home)
    try:
        home.lock()
        _Following(project, home, Move(old, new, [], [])).carry_out(with_files)
        project.repository.swap(project.trunk_ref, old, new, "undo a move that passed no gate")
    finally:
        home.unlock()


def require_clear(project: Project, old: str, tree: str, steps: Sequence[Step]) -> None:
    """Find out, before any test is paid for, whether home could follow a move to this tree."""
    with project.writing():
        home = Home(project.home)
        try:
            home.lock()
            _Following(
                project, home, Move(old, tree, _shared_edits(steps), []), unpack=False
            ).require_clear()
        finally:
            home.unlock()


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    edits: list[Edit]
    retirements: list[Retirement]


def finish_pending(project: Project) -> None:
    repository, home = project.repository, Home(project.home)
    pending = repository.objects.stored(PENDING)
    if pending is None:
        return home.unlock()
    old, new, edits, retirements = json.loads(pending).values()
    move = Move(
        old, new, [Edit(**edit) for edit in edits], [Retirement(**each) for each in retirements]
    )
    home.lock()
    workplaces.clear_dead_locks(project)
    if repository.objects.contains(project.tip(), new):
        _Following(project, home, move, since=project.tip()).carry_out()
        return _conclude(project, home, move)
    home.unlock()
    return repository.set_refs({PENDING: None})


def _conclude(project: Project, home: Home, move: Move) -> None:
    home.unlock()
    for retirement in move.retirements:
        workplaces.retire(project, retirement)
    project.repository.set_refs({PENDING: None})


class _Following:
    """What home's index and files must become, worked out in full before anything is written."""

    def __init__(
        self,
        project: Project,
        home: Home,
        move: Move,
        since: str | None = None,
        unpack: bool = True,
    ) -> None:
        self._project, self._home, self._move = project, home, move
        objects, stored = project.repository.objects, Stored(project)
        changes = objects.changes(move.old, move.new)
        # What a person has committed since, after removing the lock by hand, is theirs to keep.
        later = {change.path for change in objects.changes(move.new, since)} if since else set()
        shared = {edit.path for edit in move.edits} - later
        self._code = [
            change for change in changes if change.path not in shared and change.path not in later
        ]
        self._staged, self._sparse = home.staged({change.path for change in self._code} | shared)
        self._index = {c.path: c.new for c in self._code if self._staged.get(c.path) == c.old}
        for path in shared:
            entry = self._staged.get(path)
            if entry == objects.entry(move.old, path):
                self._index[path] = objects.entry(move.new, path)
            elif (
                entry
                and (content := splices.apply(move.edits, path, stored.read(path, entry)))
                is not None
            ):
                self._index[path] = stored.write(path, content, like=entry)
        self._shared = sorted(shared)
        for path in self._shared:
            splices.apply(
                move.edits, path, project.read(path)
            )  # a half-saved file fails here, before the move
        self._present = [change for change in self._code if change.path not in self._sparse]
        self._untouched = home.untouched(self._present)
        self._placed: list[Change] = [
            change for change in self._present if change.path in self._untouched
        ]
        if unpack:
            home.unpack(self._placed)

    def require_clear(self) -> None:
        if blocked := self._home.in_the_way(self._present, self._staged, self._untouched):
            raise InTheWay(
                f"Landing would overwrite what you have not committed in {listed(blocked)} ({self._project.home}). "
                "Commit it, stash it or move it away."
            )

    def carry_out(self, with_files: bool = True) -> None:
        self._home.place(self._placed if with_files else ())
        for path in self._shared:
            files.update(self._project.home / path, partial(splices.apply, self._move.edits, path))
        self._home.stage(self._index, self._sparse)
