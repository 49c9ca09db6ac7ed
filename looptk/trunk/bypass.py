"""Undoes an agent's move of trunk onto its own commits. A person's commits are never undone."""

from collections.abc import Mapping

from looptk.git.repository import git_dir
from looptk.project.project import REFS, Project
from looptk.project.stops import Bypassed, Reason
from looptk.project.worktrees import AGENT, TaskWorktree
from looptk.state import files
from looptk.text import digest
from looptk.trunk import move as advance


def committer(key: str) -> dict[str, str]:
    """The environment that marks every commit of this task's agent, wherever it makes one."""
    return {"GIT_COMMITTER_NAME": AGENT[0], "GIT_COMMITTER_EMAIL": f"{digest(key)[:10]}.{AGENT[1]}"}


def undo(project: Project, watching: Mapping[str, str]) -> None:
    """`watching` holds, for each task whose agent is at work, where trunk was when that began."""
    for key, start in watching.items():
        if project.tip() == start:
            continue
        with project.writing():
            _undo(project, TaskWorktree(project, key), start)


def _undo(project: Project, place: TaskWorktree, start: str) -> None:
    tip, objects = project.tip(), project.repository.objects
    log = project.repository.git(
        "rev-list", "--format=%H\t%P\t%ce", f"{start}..{tip}"
    ).splitlines()[1::2]
    commits = {
        commit: (parents.split(), email)
        for commit, parents, email in (line.split("\t", 2) for line in log)
    }
    checkout, branch = place.checkout(), place.tip()
    reflog = (checkout and files.read(git_dir(checkout.path) / "logs" / "HEAD")) or b""
    made_there = {line.split()[1].decode() for line in reflog.splitlines() if b"\tcommit" in line}
    on_branch = {
        commit
        for commit in commits
        if commit in made_there or (branch and objects.contains(branch, commit))
    }
    own = committer(place.key)["GIT_COMMITTER_EMAIL"]
    theirs = {
        c
        for c, (_, email) in commits.items()
        if email == own or c in made_there or (email == AGENT[1] and c in on_branch)
    }
    if not theirs:
        return
    # The newest commit that is clean of the agent's, and has every commit that is not the agent's behind it.
    others = [commit for commit in commits if commit not in theirs]
    good = others[0] if others else start
    if any(objects.contains(good, commit) for commit in theirs) or not all(
        objects.contains(good, each) for each in others
    ):
        why = f"an agent put {min(theirs)[:8]} on {project.trunk} without passing the gate, and other commits now rest on it"
        raise Bypassed(
            Reason.BLOCKER,
            why,
            f"Look at `git log {start[:8]}..{project.trunk}` and revert it. Then run: looptk resume",
        )
    project.repository.set_refs({f"{REFS}undone/{tip[:12]}": tip})
    # A commit made in home may have swept up a person's edits, so its files stay as they are.
    from_branch = all(commit in on_branch or len(commits[commit][0]) > 1 for commit in theirs)
    advance.retreat(project, tip, good, with_files=from_branch)
    project.warn(
        f"An agent moved {project.trunk} to {tip[:8]} without passing the gate. looptk moved it back to {good[:8]}."
    )
