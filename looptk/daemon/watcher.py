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

# In seconds.
_QUIET_AFTER_A_BURST = 0.1
_LONGEST_BURST = 2.0
_POLL_INTERVAL = 0.25

# Without a filter, reading a file would be an event too.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, poll: bool) -> None:
        self.poll = poll
        self._stirred = threading.Event()
        self._observer: BaseObserver | None = None
        self._folders: dict[Path, int] = {}
        """The inode of each watched folder, by which one that has been replaced shows."""
        self._names: frozenset[str] = frozenset()

    def stir(self) -> None:
        """End the current wait, or the next."""
        self._stirred.set()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        # A save by rename, and every move of a ref, names its target only as the destination.
        for path in (event.src_path, event.dest_path):
            if path and self._is_watched(os.fsdecode(path)):
                self.stir()

    def _is_watched(self, path: str) -> bool:
        return path in self._names or f"{os.path.dirname(path)}/*" in self._names

    def watch(self, files: Iterable[Path]) -> None:
        """Watch these files, present or not. Call it before each wait.

        A file named `*` stands for all in its folder.
        """
        names: set[str] = set()
        folders = {}
        for file in files:
            names.add(str(file))
            names.update(map(str, file.parents))
            with contextlib.suppress(OSError):
                nearest = next(parent for parent in file.parents if parent.is_dir())
                folders[nearest] = nearest.stat().st_ino
        self._names = frozenset(names)
        if folders != self._folders or not self._is_healthy():
            self._start(folders)
            self.stir()  # for whatever happened while nobody was watching

    def _is_healthy(self) -> bool:
        if not self._observer or not self._observer.is_alive():
            return False
        # An emitter dies silently with its folder, while the observer lives on.
        return all(emitter.is_alive() for emitter in self._observer.emitters)

    def _start(self, folders: dict[Path, int]) -> None:
        self.close()
        self._folders = folders
        if self.poll:
            self._observer = PollingObserver(timeout=_POLL_INTERVAL)
        else:
            self._observer = Observer()
        try:
            for folder in folders:
                self._observer.schedule(self, str(folder), event_filter=_WRITES)
            self._observer.start()
        except FileNotFoundError:
            self._folders = {}  # so that the next `watch` starts again
        except OSError:  # out of inotify watches
            if self.poll:
                raise
            self.poll = True
            self._start(folders)

    def wait(self, seconds: float) -> None:
        """Return when a burst of events is over, or after `seconds`."""
        if not self._stirred.wait(seconds):
            return
        deadline = time.monotonic() + _LONGEST_BURST
        self._stirred.clear()
        while time.monotonic() < deadline and self._stirred.wait(_QUIET_AFTER_A_BURST):
            self._stirred.clear()

    def close(self) -> None:
        """Stop watching."""
        if not self._observer:
            return
        self._observer.stop()
        if self._observer.is_alive():
            self._observer.join()
        self._observer = None
