"""Who is in a checkout."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


def occupants(checkout: Path) -> Iterator[str]:
    """The name of each process whose current folder is in there."""
    import psutil

    folder = checkout.resolve()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if (cwd := process.cwd()) and Path(cwd).is_relative_to(folder):
                yield process.name()
