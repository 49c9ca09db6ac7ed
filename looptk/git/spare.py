"""The files of one large checkout that is done with, kept so that the next need only write what differs."""

import os
import shutil
from pathlib import Path

from looptk import log
from looptk.git.occupants import occupants
from looptk.git.repository import git_dir

_NAME = ".looptk-spare"


def put_by(checkout: Path) -> None:
    """Take the files of a checkout that is about to be removed. Callers hold the lock."""
    spare, own = checkout.parent.parent / _NAME, git_dir(checkout)
    # Each of these ties the files or the index to this checkout's own folder in git.
    tied = (
        (own / "modules").exists()
        or (own / "info/sparse-checkout").exists()
        or any(own.glob("sharedindex.*"))
    )
    # A shell that was left in there would find itself in the next task's worktree.
    if tied or (spare / "index").exists() or _is_odd(checkout) or list(occupants(checkout)):
        return
    shutil.rmtree(spare, ignore_errors=True)
    (spare / "files").mkdir(parents=True)
    _move_all(checkout, spare / "files")
    # Last, since it says that the spare is whole. git reads its time to tell which stats it may trust.
    os.replace(shutil.copy2(own / "index", spare / "index.new"), spare / "index")


def move_into(checkout: Path) -> bool:
    """Fill an empty checkout, which must then be reset and cleaned. False if there is no spare. Callers hold the lock."""
    spare, own = checkout.parent.parent / _NAME, git_dir(checkout)
    if not (spare / "index").exists() or (own / "info/sparse-checkout").exists():
        return False
    os.replace(spare / "index", spare / "index.taken")
    _move_all(spare / "files", checkout)
    shutil.copy2(spare / "index.taken", own / "index")
    shutil.rmtree(spare)
    return True


def _is_odd(checkout: Path) -> bool:
    """It holds something that git would not reset or could not clean: another repository, or a closed file."""
    odd = ("(", "-name", ".git", "!", "-path", "./.git", "-o", "!", "-perm", "-600", ")")
    found = log.run(["find", ".", *odd, "-print", "-quit"], cwd=checkout, capture_output=True)
    return bool(found.returncode or found.stdout)


def _move_all(source: Path, target: Path) -> None:
    for name in set(os.listdir(source)) - {".git"}:
        os.rename(source / name, target / name)
