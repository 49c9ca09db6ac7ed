"""What a run puts right before it starts: whatever a dead run, or a move of the repository, has left."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from looptk.git import checkouts
from looptk.git.repository import HEADS, git_dir
from looptk.loop import calling, claiming, workplaces
from looptk.loop.job import Job
from looptk.loop.project import BRANCHES, REFS, Project
from looptk.loop.session import Session
from looptk.process import supervisor
from looptk.state import files
from looptk.text import slug

_GIT_PATIENCE = 5


def recover(session: Session) -> None:
    """The caller holds the run lock, so any claim of the loop's was left by a run that died."""
    project = session.project
    supervisor.end_abandoned(project.runtime / "marks")
    with project.locked():
        _reconnect_worktrees(project)
    claims = claiming.held(project)
    own = [name for name, claim in claims.items() if claim.owner.startswith(claiming.LOOP)]
    common = project.repository.common
    # A lock on trunk may be anyone's, so it goes only when something shows that a looptk has died.
    if own or any((common / REFS).rglob("*.lock")) or any((common / HEADS / BRANCHES).glob("*.lock")):
        with project.locked():
            workplaces.clear_dead_locks(project)
    peoples = {slug(name) for name in claims if name not in own}
    for tree in project.repository.worktrees():
        key = tree.present and checkouts.Checkout(tree.path).preparation
        if key and key not in peoples and (tree.branch == BRANCHES + key or tree.path.parent.name == "tasks"):
            _clear_worktree_locks(tree.path)
    for name in own:
        calling.end_watch(Job(session, name))


def _clear_worktree_locks(checkout: Path) -> None:
    # git outlives a killed looptk by a moment, and a person's `git commit` holds the index for as long as they type.
    deadline = time.monotonic() + _GIT_PATIENCE
    while (locks := list(git_dir(checkout).glob("*.lock"))) and _git_works_in(checkout):
        if time.monotonic() > deadline:
            return
        time.sleep(0.05)
    for lock in locks:
        lock.unlink(missing_ok=True)


def _git_works_in(checkout: Path) -> bool:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.name() == "git" and Path(process.cwd()).is_relative_to(checkout.resolve()):
                return True
    return False


def _reconnect_worktrees(project: Project) -> None:
    """git links a worktree and its record by absolute paths, which a move or a copy leaves pointing at the old place.

    `git worktree repair` would not do: in a copy it takes the original's worktrees over.
    """
    for record in (project.repository.common / "worktrees").glob("*"):
        reason = (files.read(record / "locked") or b"").decode(errors="replace").strip()
        ours = (record / "looptk-prepared").exists() or reason in (checkouts.PREPARING, checkouts.REMOVING)
        if not ours or not (old := _checkout_of(record)) or git_dir(old) == record:
            continue
        places = (project.folder / old.parent.name / old.name, old)
        if found := next((place for place in places if _is_adrift(place, record.name)), None):
            # In this order, a kill between the two leaves the checkout adrift still.
            files.write(record / "gitdir", os.fsencode(found / ".git") + b"\n")
            files.write(found / ".git", b"gitdir: " + os.fsencode(record) + b"\n")
            if found == old != places[0] and old.parent.name == "gates":
                tree = next(tree for tree in project.repository.worktrees() if tree.path == old)
                checkouts.remove(project.repository, tree)
        elif (old / ".git").exists():
            shutil.rmtree(record)


def _checkout_of(record: Path) -> Path | None:
    link = files.read(record / "gitdir")
    return (record / os.fsdecode(link).removesuffix("\n")).resolve().parent if link else None


def _is_adrift(checkout: Path, name: str) -> bool:
    """It was made under a record of this name, and no repository owns it now."""
    record = git_dir(checkout)
    return (checkout / ".git").is_file() and record.name == name and _checkout_of(record) != checkout
