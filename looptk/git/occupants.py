"""Who is in a checkout."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


def occupants(checkout: Path) -> Iterator[str]:
    """Yield the name of each process whose current folder is in there."""
    import psutil

    folder = checkout.resolve()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            cwd = process.cwd()
            if cwd and Path(cwd).is_relative_to(folder):
                yield process.name()
