"""What the runners share: names for planted tests, and files in the checkout."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from looptk.referee.runners.protocol import Trial


def canary() -> str:
    """Return a name for a planted test, which the code under test cannot know beforehand."""
    return f"zz{os.urandom(6).hex()}"


@contextlib.contextmanager
def replaced(files: Mapping[Path, bytes | None]) -> Iterator[None]:
    """Write or remove files for one run. Afterwards the gates must see the commit as it is."""
    before = {path: path.read_bytes() if path.exists() else None for path in files}
    try:
        _write(files)
        yield
    finally:
        _write(before)


def _write(files: Mapping[Path, bytes | None]) -> None:
    for path, content in files.items():
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def files_under(top: Path, *skipped: str) -> Iterator[Path]:
    """Yield the plain files below a folder in order, without hidden and skipped folders."""
    for folder, folders, names in os.walk(top):
        kept = [name for name in folders if not name.startswith(".") and name not in skipped]
        folders[:] = sorted(kept)
        for name in sorted(names):
            path = Path(folder, name)
            if not path.is_symlink():
                yield path


def from_root(trial: Trial, path: Path | str) -> str:
    """Return a path, absolute or from the suite's folder, as one from the repository's root."""
    return os.path.relpath((trial.cwd / path).resolve(), trial.checkout.resolve())
