"""Undoes an agent's move of trunk onto its own commits. A person's commits are never undone."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from looptk.git.repository import Repository
from looptk.project import records
from looptk.project.names import AGENT, UNDONE
from looptk.project.project import Project
from looptk.project.stops import Bypassed, Reason
from looptk.project.worktrees.task_worktree import TaskWorktree
from looptk.text import digest
from looptk.trunk import move
from looptk.trunk.pins import Pins
from looptk.trunk.view import Trunk


def committer(key: str) -> dict[str, str]:
    """Return the environment that marks each commit of this task's agent, wherever it is made."""
    name, email = AGENT
    return {"GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": f"{digest(key)[:10]}.{email}"}


class TrunkWatch:
    """Gives out trunk as it is now, after undoing anything that an agent has put there."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._trunk: Trunk | None = None
        self._starts: dict[str, str] = {}
        """For each task whose agent is at work: where trunk was when that began."""
        self._pins: Pins | None = None

    @contextlib.contextmanager
    def pinning(self) -> Iterator[None]:
        """For the block, keep each trunk that is given out safe from the person's `git gc`."""
        pins = Pins(self._project.repository)
        self._pins = pins
        self._trunk = None
        try:
            yield
        finally:
            self._pins = None
            pins.release()

    def current(self) -> Trunk:
        branch = self._project.trunk
        while not self._trunk or self._trunk.commit != branch.tip():
            tip = branch.tip()
            last_seen = self._trunk.commit if self._trunk else None
            if self._pins:
                self._pins.hold(tip)
            # A move of looptk's own from a clean trunk needs no look, which costs one a lane.
            if branch.last_move != (last_seen, tip):
                for key, start in dict(self._starts).items():
                    _undo(self._project, key, start)
            self._trunk = Trunk(self._project, tip)
        return self._trunk

    @contextlib.contextmanager
    def watching(self, key: str) -> Iterator[None]:
        """Note where trunk is, for a block in which an agent works. The note outlives a kill."""
        start = self.current().commit
        records.update(self._project.repository, key, watch=start)
        self._starts[key] = start
        try:
            yield
        finally:
            self.end(key)

    def end(self, key: str) -> None:
        """Look once more, after the agent has ended or the run that started it has died."""
        start = records.load(self._project.repository, key).watch
        try:
            if start:
                _undo(self._project, key, start)
        finally:
            self._starts.pop(key, None)
            records.update(self._project.repository, key, watch="")


class _Commit(NamedTuple):
    id: str
    is_merge: bool
    email: str


def _undo(project: Project, key: str, start: str) -> None:
    """Take off trunk what this task's agent has put there since `start`."""
    if project.trunk.tip() == start or not project.repository.objects.has(start):
        return
    with project.lock.writing():
        tip = project.trunk.tip()
        commits = _commits_between(project.repository, start, tip)
        by_agent, from_worktree = _agents_commits(project, key, commits)
        if not by_agent:
            return
        others = [commit for commit in commits if commit not in by_agent]
        good = others[0].id if others else start
        _require_separable(project, start, good, by_agent, others)

        project.repository.set_refs({UNDONE + tip[:12]: tip})
        # A commit made in home may have swept up a person's edits, so its files stay as they are.
        with_files = all(commit in from_worktree or commit.is_merge for commit in by_agent)
        move.retreat(project, tip, good, with_files)
        project.warn(
            f"An agent moved {project.trunk.name} to {tip[:8]} without passing the gate. "
            f"looptk moved it back to {good[:8]}."
        )


def _commits_between(repository: Repository, start: str, tip: str) -> list[_Commit]:
    """Return the commits after `start`, newest first."""
    output = repository.git("rev-list", "--format=%H\t%P\t%ce", f"{start}..{tip}")
    commits = []
    for line in output.splitlines()[1::2]:  # rev-list puts a header before each
        commit, parents, email = line.split("\t", 2)
        commits.append(_Commit(commit, len(parents.split()) > 1, email))
    return commits


def _agents_commits(
    project: Project, key: str, commits: list[_Commit]
) -> tuple[set[_Commit], set[_Commit]]:
    """Return the commits that are this task's agent's, and those that came from its worktree."""
    objects = project.repository.objects
    worktree = TaskWorktree(project, key)
    branch_tip = worktree.refs.tip()
    checkout = worktree.checkout()
    made_there = checkout.commits_made_here() if checkout else set()
    own_email = committer(key)["GIT_COMMITTER_EMAIL"]
    by_agent = set()
    from_worktree = set()
    for commit in commits:
        is_on_branch = branch_tip is not None and objects.contains(branch_tip, commit.id)
        is_snapshot = is_on_branch and commit.email == AGENT[1]
        if commit.email == own_email or commit.id in made_there or is_snapshot:
            by_agent.add(commit)
        if is_on_branch or commit.id in made_there:
            from_worktree.add(commit)
    return by_agent, from_worktree


def _require_separable(
    project: Project, start: str, good: str, by_agent: set[_Commit], others: list[_Commit]
) -> None:
    """Stop the run unless `good` has none of the agent's commits, and all of the others."""
    objects = project.repository.objects
    keeps_the_agents = any(objects.contains(good, commit.id) for commit in by_agent)
    keeps_the_others = all(objects.contains(good, commit.id) for commit in others)
    if keeps_the_others and not keeps_the_agents:
        return
    trunk = project.trunk.name
    raise Bypassed(
        Reason.BLOCKER,
        f"an agent put {min(by_agent).id[:8]} on {trunk} without passing the gate, "
        "and other commits now rest on it",
        f"Look at `git log {start[:8]}..{trunk}` and revert it. Then run: looptk resume",
    )
