"""The files of one large, finished checkout, kept so that the next need only write what differs."""

import os
import shutil
from pathlib import Path

from looptk import log
from looptk.git import trash
from looptk.git.occupants import occupants
from looptk.git.repository import git_dir, is_sparse

_FOLDER = ".looptk-spare"


def _spare_beside(checkout: Path) -> Path:
    return checkout.parent.parent / _FOLDER


def put_by(checkout: Path) -> None:
    """Take the files of a checkout that is about to be removed. Callers hold the lock."""
    spare = _spare_beside(checkout)
    if (spare / "index").exists() or _is_tied_to_its_git_dir(checkout) or _is_odd(checkout):
        return
    # A shell that was left in there would find itself in the next task's worktree.
    if list(occupants(checkout)):
        return
    shutil.rmtree(spare, ignore_errors=True)
    (spare / "files").mkdir(parents=True)
    _move_all(checkout, spare / "files")
    # The index comes last, since it says that the spare is whole. The copy keeps its time, which
    # git reads to tell which stats it may trust.
    shutil.copy2(git_dir(checkout) / "index", spare / "index.new")
    os.replace(spare / "index.new", spare / "index")


def move_into(checkout: Path) -> bool:
    """Fill an empty checkout from the spare, and return whether there was one.

    Callers hold the lock, and must then reset and clean the checkout.
    """
    spare = _spare_beside(checkout)
    if not (spare / "index").exists() or is_sparse(checkout):
        return False
    os.replace(spare / "index", spare / "index.taken")
    _move_all(spare / "files", checkout)
    shutil.copy2(spare / "index.taken", git_dir(checkout) / "index")
    shutil.rmtree(spare)
    return True


def remove_unused(checkouts_folder: Path, since: float) -> None:
    """Delete a spare that was put by before this time. Callers hold the lock."""
    spare = checkouts_folder / _FOLDER
    if spare.exists() and spare.stat().st_mtime < since:
        remove(checkouts_folder)


def remove(checkouts_folder: Path) -> None:
    (checkouts_folder / _FOLDER / "index").unlink(missing_ok=True)
    trash.delete(checkouts_folder / _FOLDER)


def _is_tied_to_its_git_dir(checkout: Path) -> bool:
    folder = git_dir(checkout)
    has_submodules = (folder / "modules").exists()
    has_a_split_index = any(folder.glob("sharedindex.*"))
    return has_submodules or has_a_split_index or is_sparse(checkout)


def _is_odd(checkout: Path) -> bool:
    """Return whether it holds something that git would not reset, or could not clean."""
    outside_its_git_folder = ("-path", "./.git", "-prune", "-o")
    another_repository = ("-name", ".git")
    not_readable_and_writable = ("!", "-perm", "-600")
    either = ("(", *another_repository, "-o", *not_readable_and_writable, ")")
    argv = ["find", ".", *outside_its_git_folder, *either, "-print", "-quit"]
    found = log.run(argv, cwd=checkout, capture_output=True)
    return bool(found.returncode or found.stdout)


def _move_all(source: Path, target: Path) -> None:
    for name in os.listdir(source):
        if name != ".git":
            os.rename(source / name, target / name)
