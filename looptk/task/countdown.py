"""Tells whoever waits for a long run of the suite how far it is."""

import contextlib
import threading
import time
from collections.abc import Iterator

from looptk.project.run_lock import Event, Observer
from looptk.text import duration

_SHORTEST_INTERVAL = 15
_LINES = 6


@contextlib.contextmanager
def countdown(observe: Observer, expected: float) -> Iterator[None]:
    """Say now and then, for the length of the block, how much of `expected` seconds is left."""
    if expected < _SHORTEST_INTERVAL:
        yield
        return
    is_over = threading.Event()
    start = time.monotonic()

    def tell() -> None:
        while not is_over.wait(max(_SHORTEST_INTERVAL, expected / _LINES)):
            observe(Event("", words_for(time.monotonic() - start, expected), None))

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield
    finally:
        is_over.set()
        teller.join()


def words_for(elapsed: float, expected: float) -> str:
    if elapsed >= expected:
        return f"the suite has run for {duration(elapsed)}, and last took {duration(expected)}"
    left = duration(expected - elapsed)
    return f"the suite is about {elapsed / expected:.0%} through, with {left} left"
