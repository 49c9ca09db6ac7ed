"""Reads blobs through one `git cat-file`, for commands too short to be worth importing pygit2."""

import os
import re
import subprocess
import threading
import weakref
from pathlib import Path

from looptk.git.command import GitError, git_bytes, git_session


class Blobs:
    def __init__(self, common: Path) -> None:
        self._common = common
        self._git: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def read(self, name: str) -> bytes | None:
        """`name` is an id or `revision:path`. None if that is not a blob."""
        cat_file = (f"--git-dir={self._common}", "cat-file")
        if "\n" in name or name.endswith("\r"):  # a batch takes one name a line
            is_blob = git_bytes(self._common, *cat_file, "-t", name, allow=(128,)) == b"blob\n"
            return git_bytes(self._common, *cat_file, "blob", name) if is_blob else None
        with self._lock:
            if not self._git or self._git.poll() is not None:
                self._git = git_session(self._common, *cat_file, "--batch")
                weakref.finalize(self, _end, self._git)
            return _ask(self._git, name)


def _ask(git: "subprocess.Popen[bytes]", name: str) -> bytes | None:
    assert git.stdin and git.stdout
    git.stdin.write(os.fsencode(name) + b"\n")
    git.stdin.flush()
    header = git.stdout.readline()
    found = re.fullmatch(rb"[0-9a-f]+ ([a-z]+) (\d+)\n", header)
    content = git.stdout.read(int(found[2]) + 1) if found else b""
    if not header or (found and len(content) <= int(found[2])):
        git.wait()
        raise GitError(
            f"git could not read {name}. To see what is wrong with the repository, run: git fsck"
        )
    return content[:-1] if found and found[1] == b"blob" else None


def _end(git: "subprocess.Popen[bytes]") -> None:
    git.kill()
    git.communicate()
