"""Deletes a checkout's folder."""

import contextlib
import os
import subprocess
from pathlib import Path

from looptk import log


def delete(folder: Path) -> None:
    """Delete the folder, if it is there, and wait until it is gone."""
    # shutil gives up the GIL for each file, and crawls while other lanes are busy.
    log.run(["rm", "-rf", "--", folder], capture_output=True)


def delete_in_background(folder: Path) -> None:
    """Move the folder aside, and leave its deletion, which is slower than a checkout, to a child.

    What a kill leaves in the trash goes the next time.
    """
    trash = folder.parent.parent / ".looptk-trash"
    with contextlib.suppress(OSError):
        trash.mkdir(exist_ok=True)
        folder.rename(trash / os.urandom(8).hex())
        log.run(
            ["sh", "-c", 'rm -rf -- "$0"/* &', trash],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    if os.path.lexists(folder):
        delete(folder)
