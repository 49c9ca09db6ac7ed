"""Keeps track of which test runs were under way together, and lets one run alone."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(eq=False)
class Turn:
    had_company: bool = False


class Overlap:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._under_way: list[Turn] = []
        self._door = threading.Lock()
        """Held to enter, and for the whole of a run that is alone."""

    @contextlib.contextmanager
    def beside_others(self) -> Iterator[Turn]:
        turn = Turn()
        with self._door, self._changed:
            self._under_way.append(turn)
            for each in self._under_way:
                each.had_company = len(self._under_way) > 1
        try:
            yield turn
        finally:
            with self._changed:
                self._under_way.remove(turn)
                self._changed.notify_all()

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Wait for the runs under way to end, and keep others from starting."""
        with self._door:
            with self._changed:
                self._changed.wait_for(lambda: not self._under_way)
            yield
