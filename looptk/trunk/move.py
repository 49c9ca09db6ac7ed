"""The only way in which looptk moves trunk.

Under git's index lock it writes down what it is about to do, moves the ref (the commit point), and
brings home's index and files along. Whoever next takes the state lock finishes, or forgets, a move
that was cut short. With trunk checked out nowhere, only the ref moves.
"""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from looptk.errors import HomeNotReady
from looptk.git import commits
from looptk.git.changes import Entry
from looptk.git.checkouts import Checkout
from looptk.git.command import GitError
from looptk.git.home import Home
from looptk.project import git_locks
from looptk.project.names import PENDING_MOVE
from looptk.project.project import Project
from looptk.project.retirement import Retirement, retire
from looptk.project.trunk_branch import TrunkBranch
from looptk.state import edits as splices
from looptk.state.edits import Edit
from looptk.trunk import messages
from looptk.trunk.home_update import HomeUpdate, Move
from looptk.trunk.view import StoredFiles

TRIES = 5
"""How often a commit is built again because somebody else moved trunk meanwhile."""


class TrunkMoved(HomeNotReady):
    def __str__(self) -> str:
        return "Someone else keeps moving trunk. Wait until it is quiet."


@dataclass(frozen=True)
class PlannedCommit:
    """One commit that is to go on trunk."""

    message: str
    edits: Sequence[Edit] = ()
    code: Mapping[str, Entry | None] = field(default_factory=dict)
    """Files to set, or where None to delete."""
    retires: Sequence[Retirement] = ()
    always: bool = False
    """Commit even if nothing changes."""
    is_work: bool = False
    """Else it is a note of looptk's own, whose subject takes the form of `commit.notes`."""
    merges: str | None = None
    """Its second parent."""


def tree_after(project: Project, revision: str, planned: PlannedCommit) -> str:
    """Return the tree of `revision` with a commit's code and edits applied."""
    objects = project.repository.objects
    stored = StoredFiles(project.home, project.places)
    tree = objects.edit(revision, planned.code)
    edited = {}
    for path in dict.fromkeys(edit.path for edit in planned.edits):
        entry = objects.entry(tree, path)
        content = splices.apply(planned.edits, path, stored.read(path, entry))
        if content is not None:
            edited[path] = stored.write(path, content, like=entry)
    return objects.edit(tree, edited)


def record(
    project: Project, message: str, edits: Sequence[Edit], always: bool = False
) -> str | None:
    """Commit edits on whatever trunk is now. Returns the commit; None if nothing changed."""
    planned = PlannedCommit(message, edits, always=always)
    with project.lock.writing():
        for _ in range(TRIES):
            with contextlib.suppress(TrunkMoved):
                return advance(project, project.trunk.tip(), [planned])[0]
        raise TrunkMoved


def advance(project: Project, old: str, series: Sequence[PlannedCommit]) -> list[str | None]:
    """Put these commits on `old`, and move trunk to the last of them in one move.

    Returns each new commit; None for one that changed nothing. Raises TrunkMoved if trunk is no
    longer at `old`.
    """
    with project.lock.writing():
        made = _commit_each(project, old, series)
        new = next((commit for commit in reversed(made) if commit), old)
        retirements = [task for planned in series for task in planned.retires]
        move = Move(old, new, _shared_edits(series), retirements)
        home = _home_of(project)
        update = None
        try:
            if project.home.exists:
                update = _prepared_update(project, home, move)
            _write_down(project.trunk, move)
            _swap(project.trunk, move, reason=series[-1].message.partition("\n")[0])
        except BaseException:
            has_moved = new != old and project.trunk.tip() == new
            if not has_moved:
                _forget(project.trunk, home)
            raise
        # From here on a failure leaves the index locked, so no commit of a person's can undo this.
        if update and project.home.is_at(home.path):
            update.carry_out()
            home.unlock()
        else:
            _follow_after_a_switch(project, home, move)
        _conclude(project, move)
        return made


def _home_of(project: Project) -> Home:
    """Return home; with trunk checked out nowhere, the worktree that a person may switch back."""
    return Home(project.repository, project.home.path)


def _prepared_update(project: Project, home: Home, move: Move) -> HomeUpdate | None:
    """Lock home, and make sure that it can follow. Returns None if it has just left trunk."""
    home.lock()
    project.home.require_ready()
    if not project.home.is_at(home.path):
        home.unlock()
        return None
    _require_still_at(project.trunk, move.old)
    update = HomeUpdate(project, home, move)
    update.unpack()
    update.require_clear()
    return update


def _follow_after_a_switch(project: Project, home: Home, move: Move) -> None:
    """Bring along a worktree that a person has switched to trunk, or off it, during the move."""
    if not home.locked_by_us:
        project.home.wait_for_a_switch()
        home = _home_of(project)
    _catch_up(project, home, move)


def _catch_up(project: Project, home: Home, move: Move) -> None:
    """Make a worktree follow a move that has been made, if its HEAD has."""
    if project.home.is_at(home.path) or home.locked_by_us:
        home.lock()
        head = Checkout(home.path).head()
        if head and project.repository.objects.contains(head, move.new):
            update = HomeUpdate(project, home, move, tip=head)
            update.unpack()
            update.carry_out()
    home.unlock()


def _commit_each(
    project: Project, parent: str, series: Sequence[PlannedCommit]
) -> list[str | None]:
    made: list[str | None] = []
    for planned in series:
        tree = tree_after(project, parent, planned)
        if planned.always or tree != project.repository.objects.tree(parent):
            scratch = project.repository.scratch
            message = planned.message
            if not planned.is_work:
                message = messages.as_a_note(message, project.working_config.commit.notes)
            parents = [parent, planned.merges] if planned.merges else [parent]
            parent = commits.commit(project.home.path, scratch, tree, parents, message)
            made.append(parent)
        else:
            made.append(None)
    return made


def _shared_edits(series: Sequence[PlannedCommit]) -> list[Edit]:
    """Return the edits to repeat on home's own copies. A file that comes with the code is new."""
    with_the_code = {path for planned in series for path in planned.code}
    return [edit for planned in series for edit in planned.edits if edit.path not in with_the_code]


def _write_down(trunk: TrunkBranch, move: Move) -> None:
    blob = trunk.repository.objects.write(json.dumps(dataclasses.asdict(move)).encode())
    trunk.repository.set_refs({PENDING_MOVE: blob.oid})


def _written_down(trunk: TrunkBranch) -> Move | None:
    blob = trunk.repository.objects.stored(PENDING_MOVE)
    if blob is None:
        return None
    stored = json.loads(blob)
    edits = [Edit(**each) for each in stored["edits"]]
    retirements = [Retirement(**each) for each in stored["retirements"]]
    return Move(stored["old"], stored["new"], edits, retirements)


def _swap(trunk: TrunkBranch, move: Move, reason: str) -> None:
    """Move the ref. This is the commit point."""
    trunk.last_move = (move.old, move.new)
    try:
        trunk.repository.swap(trunk.ref, move.old, move.new, reason)
    except GitError:
        if trunk.tip() != move.old:
            raise TrunkMoved from None
        raise


def _forget(trunk: TrunkBranch, home: Home) -> None:
    home.unlock()
    trunk.repository.set_refs({PENDING_MOVE: None})


def _conclude(project: Project, move: Move) -> None:
    for task in move.retirements:
        retire(project, task)
    project.repository.set_refs({PENDING_MOVE: None})


def finish_pending(project: Project) -> None:
    """Finish a move that was cut short after its commit point, or forget one cut short before."""
    trunk = project.trunk
    home = _home_of(project)
    move = _written_down(trunk)
    if not move:
        home.unlock()
        return
    git_locks.clear_on_refs(trunk)
    if not project.repository.objects.contains(trunk.tip(), move.new):
        _forget(trunk, home)
        return
    _catch_up(project, home, move)
    _conclude(project, move)


@contextlib.contextmanager
def _locked_home(project: Project) -> Iterator[Home | None]:
    """Lock home for the block. Yields None if trunk is checked out nowhere."""
    home = _home_of(project)
    try:
        if project.home.exists:
            home.lock()
        yield home if home.locked_by_us and project.home.is_at(home.path) else None
    finally:
        home.unlock()


def retreat(project: Project, old: str, new: str, with_files: bool) -> None:
    """Move trunk back. Home goes first, so that after a kill there is still a move to undo."""
    with _locked_home(project) as home:
        if home:
            update = HomeUpdate(project, home, Move(old, new, [], []))
            update.unpack()
            update.carry_out(with_files)
        project.repository.swap(project.trunk.ref, old, new, "undo a move that passed no gate")


def require_clear(project: Project, old: str, tree: str, series: Sequence[PlannedCommit]) -> None:
    """Find out, before any test is paid for, whether home could follow a move to this tree."""
    with project.lock.writing(), _locked_home(project) as home:
        _require_still_at(project.trunk, old)
        if home:
            HomeUpdate(project, home, Move(old, tree, _shared_edits(series), [])).require_clear()


def _require_still_at(trunk: TrunkBranch, commit: str) -> None:
    """Else what a person has just committed would look like something that they have not."""
    if trunk.tip() != commit:
        raise TrunkMoved
