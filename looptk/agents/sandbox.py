"""The optional sandbox: bubblewrap, with the whole machine read-only but for what is named."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from looptk import log

_READ_ONLY_MACHINE = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_BWRAP = ("bwrap", *_READ_ONLY_MACHINE, "--unshare-pid", "--die-with-parent")


@dataclass(frozen=True)
class Sandbox:
    protected: Sequence[str]
    """Paths inside the worktree that are read-only."""

    def wrap(
        self, argv: Sequence[str], worktree: Path, writable: Sequence[Path]
    ) -> tuple[str, ...]:
        """Return the command that runs `argv` in the sandbox."""
        mounts = []
        # Programs expect to write to /tmp, but a fresh one would hide a project that lives there.
        if not worktree.is_relative_to("/tmp"):
            mounts += ["--tmpfs", "/tmp"]
        for path in (worktree, *writable):
            mounts += ["--bind-try", str(path), str(path)]
        for name in (".git", *self.protected):
            path = worktree / name
            if not path.is_symlink():
                mounts += ["--ro-bind-try", str(path), str(path)]
        return (*_BWRAP, *mounts, "--chdir", str(worktree), "--", *argv)


def unavailable() -> str | None:
    """Return why there can be no sandbox on this machine, or None if there can."""
    if not shutil.which("bwrap"):
        return "bwrap is not on PATH"
    anywhere = Path(tempfile.gettempdir())
    probe = log.run([*_BWRAP, "--", "true"], cwd=anywhere, capture_output=True, text=True)
    if probe.returncode:
        return probe.stderr.strip() or "bwrap cannot start"
    return None
