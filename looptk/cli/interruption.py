"""Turns Ctrl-C and SIGTERM into an event, so that work is put away before the process ends."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


class Interruption(threading.Event):
    def __init__(self) -> None:
        super().__init__()
        self._signal: int | None = None

    @property
    def was_ctrl_c(self) -> bool:
        return self._signal == signal.SIGINT

    @contextlib.contextmanager
    def listening(self, then: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Within the block, a signal sets this event and calls `then`."""

        def respond() -> None:
            self.set()
            then()

        def handle(number: int, _: object) -> None:
            self._signal = number
            # In a thread: a handler can interrupt the very thread that holds this event's lock.
            threading.Thread(target=respond).start()

        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # which `nohup` asks for
            numbers.append(signal.SIGHUP)
        before = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


@contextlib.contextmanager
def raising() -> Iterator[None]:
    """Let Ctrl-C raise again, for a wait that cannot look at the event."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
