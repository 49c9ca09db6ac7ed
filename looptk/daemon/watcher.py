"""Says "look again" when a watched file may have changed. It never says what changed."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
from watchdog.observers.polling import PollingObserver

_QUIET, _LONGEST_BURST, _POLL = 0.1, 2.0, 0.25
# Without a filter, reading a file would be an event too.
_WRITES: list[type[events.FileSystemEvent]] = [
    *(
        events.FileCreatedEvent,
        events.FileModifiedEvent,
        events.FileMovedEvent,
        events.FileDeletedEvent,
    ),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, poll: bool) -> None:
        self.poll = poll
        self._stirred = threading.Event()
        self._observer: BaseObserver | None = None
        self._folders: dict[Path, int] = {}
        self._names: frozenset[str] = frozenset()

    def stir(self) -> None:
        self._stirred.set()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        # A save by rename, and every move of a ref, names its target only as the destination.
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if any(
            path in self._names or f"{os.path.dirname(path)}/*" in self._names for path in paths
        ):
            self.stir()

    def watch(self, files: Iterable[Path]) -> None:
        """Watch these files, present or not; a name of `*` is all in its folder. Call it before each wait."""
        names, folders = set[str](), {}
        for file in files:
            names.update(map(str, (file, *file.parents)))
            with contextlib.suppress(OSError):
                folder = next(parent for parent in file.parents if parent.is_dir())
                folders[folder] = folder.stat().st_ino
        self._names = frozenset(names)
        # An emitter dies silently with its folder, while the observer lives on.
        healthy = (
            self._observer
            and self._observer.is_alive()
            and all(each.is_alive() for each in self._observer.emitters)
        )
        if folders != self._folders or not healthy:
            self._start(folders)
            self.stir()  # for whatever happened while nobody was watching

    def _start(self, folders: dict[Path, int]) -> None:
        self.close()
        self._observer, self._folders = (
            PollingObserver(timeout=_POLL) if self.poll else Observer(),
            folders,
        )
        try:
            for folder in folders:
                self._observer.schedule(self, str(folder), event_filter=_WRITES)
            self._observer.start()
        except FileNotFoundError:
            self._folders = {}
        except OSError:  # out of inotify watches
            if self.poll:
                raise
            self.poll = True
            self._start(folders)

    def wait(self, seconds: float) -> None:
        """Return when a burst of events is over, or after `seconds`."""
        if self._stirred.wait(seconds):
            deadline = time.monotonic() + _LONGEST_BURST
            self._stirred.clear()
            while time.monotonic() < deadline and self._stirred.wait(_QUIET):
                self._stirred.clear()

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            if self._observer.is_alive():
                self._observer.join()
            self._observer = None
