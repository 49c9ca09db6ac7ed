"""Deletes a checkout's folder."""

import contextlib
import os
import subprocess
from pathlib import Path

from looptk import log

_FOLDER = ".looptk-trash"


def delete(folder: Path) -> None:
    """Delete the folder, if it is there, and wait until it is gone."""
    if not os.path.lexists(folder):
        return
    # shutil gives up the GIL for each file, and crawls while other lanes are busy.
    log.run(["rm", "-rf", "--", folder], capture_output=True)


def discard(folder: Path, slowly: bool = False) -> None:
    """Move a checkout aside in one step, and delete it. What a kill leaves goes the next time.

    With `slowly` the deletion, which takes longer than a checkout, is left to a child.
    """
    trash = folder.parent.parent / _FOLDER
    with contextlib.suppress(OSError):
        trash.mkdir(exist_ok=True)
        folder.rename(trash / os.urandom(8).hex())
        log.run(
            ["sh", "-c", 'rm -rf -- "$0"/*' + (" &" if slowly else ""), trash],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    delete(folder)


def empty(checkouts_folder: Path) -> None:
    delete(checkouts_folder / _FOLDER)
