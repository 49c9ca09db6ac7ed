"""Reads blobs through one `git cat-file`, for commands too short to be worth importing pygit2."""

import os
import re
import threading
import weakref
from pathlib import Path

from looptk.git.command import Batch, GitError, git_bytes

_HEADER = rb"[0-9a-f]+ (?P<kind>[a-z]+) (?P<size>\d+)\n"


class Blobs:
    def __init__(self, common: Path) -> None:
        self._common = common
        self._cat_file = (f"--git-dir={common}", "cat-file")
        self._batch: Batch | None = None
        self._lock = threading.Lock()

    def read(self, name: str) -> bytes | None:
        """Return the blob that an id or a `revision:path` names, or None if that is no blob."""
        # A batch takes one name a line.
        if "\n" in name or name.endswith("\r"):
            return self._read_alone(name)
        with self._lock:
            if not self._batch or not self._batch.is_running:
                self._batch = Batch(self._common, *self._cat_file, "--batch")
                weakref.finalize(self, self._batch.close)
            return _ask(self._batch, name)

    def _read_alone(self, name: str) -> bytes | None:
        kind = git_bytes(self._common, *self._cat_file, "-t", name, allow=(128,))
        if kind != b"blob\n":
            return None
        return git_bytes(self._common, *self._cat_file, "blob", name)


def _ask(batch: Batch, name: str) -> bytes | None:
    batch.requests.write(os.fsencode(name) + b"\n")
    batch.requests.flush()
    first_line = batch.answers.readline()
    if not first_line:
        raise _ended(batch, name)
    header = re.fullmatch(_HEADER, first_line)
    if not header:
        return None

    # Whatever the object is, it must be read to keep the answers in step.
    content = batch.answers.read(int(header["size"]))
    line_end = batch.answers.read(1)
    if not line_end:
        raise _ended(batch, name)
    if header["kind"] != b"blob":
        return None
    return content


def _ended(batch: Batch, name: str) -> GitError:
    """Wait for a git that has stopped answering, and return the error to raise."""
    batch.wait()
    return GitError(
        f"git could not read {name}. To see what is wrong with the repository, run: git fsck"
    )
