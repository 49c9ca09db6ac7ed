"""One way in which a suite might be run."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from looptk.config import Config, Suite


@dataclass(frozen=True)
class Guess:
    suite: Suite
    how: str
    """What gave it away, in words for the user."""
    setup: str | None = None
    copy: tuple[str, ...] = ()
    build: str | None = None
    """Makes the project's ignored build products, in case the tests turn out to need them."""

    def moved_to(self, folder: str) -> "Guess":
        """Return the same guess for a project in a folder below the root."""
        return replace(
            self,
            suite=replace(self.suite, cwd=folder),
            how=f"{self.how}, in {folder}",
            setup=self.setup and f"(cd {shlex.quote(folder)} && {self.setup})",
            copy=tuple(f"{folder}/{path}" for path in self.copy),
        )

    def building_first(self) -> "Guess":
        suite = replace(self.suite, command=f"{self.build} && {self.suite.command}")
        return replace(self, suite=suite, build=None)


def config_of(guesses: Sequence[Guess]) -> Config:
    return Config(
        tests=tuple(guess.suite for guess in guesses),
        setup=" && ".join(guess.setup for guess in guesses if guess.setup) or None,
        copy=tuple(dict.fromkeys(path for guess in guesses for path in guess.copy)),
    )
