"""The optional sandbox: bubblewrap, with the whole machine read-only but for what is named."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_BASE = (
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-pid",
    "--die-with-parent",
)


@dataclass(frozen=True)
class Sandbox:
    protected: Sequence[str]
    """Paths inside the worktree that are read-only."""

    def wrap(
        self, argv: Sequence[str], worktree: Path, writable: Sequence[Path]
    ) -> tuple[str, ...]:
        # Programs expect to write to /tmp, but a fresh one would hide a project that lives there.
        mounts = [] if worktree.is_relative_to("/tmp") else ["--tmpfs", "/tmp"]
        for path in (worktree, *writable):
            mounts += ["--bind-try", str(path), str(path)]
        for path in (worktree / name for name in (".git", *self.protected)):
            mounts += [] if path.is_symlink() else ["--ro-bind-try", str(path), str(path)]
        return ("bwrap", *_BASE, *mounts, "--chdir", str(worktree), "--", *argv)


def unavailable() -> str | None:
    """Why there can be no sandbox on this machine."""
    if not shutil.which("bwrap"):
        return "bwrap is not on PATH"
    probe = subprocess.run(
        ["bwrap", *_BASE, "--", "true"], cwd=tempfile.gettempdir(), capture_output=True, text=True
    )
    return probe.stderr.strip() or "bwrap cannot start" if probe.returncode else None
