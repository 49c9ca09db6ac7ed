"""Refs that hold the commits of trunk which a command is using.

A person may take one off trunk and prune it while its tests are still running.
"""

import os
import threading

from looptk.git.repository import Repository
from looptk.project.names import PINS


class Pins:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._prefix = f"{PINS}{os.urandom(4).hex()}-"
        self._held: list[str] = []
        self._lock = threading.Lock()

    def hold(self, commit: str) -> None:
        """Move the last pin forward to a commit, or add one if trunk has been rewritten."""
        with self._lock:
            if self._held and self._held[-1] == commit:
                return
            if self._held and self._repository.objects.contains(commit, self._held[-1]):
                self._held.pop()
            self._repository.set_refs({f"{self._prefix}{len(self._held)}": commit})
            self._held.append(commit)

    def release(self) -> None:
        refs = [f"{self._prefix}{number}" for number in range(len(self._held))]
        if refs:
            self._repository.set_refs(dict.fromkeys(refs))
