"""gitignore patterns, matched by pathspec."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    """A pattern cannot match a path that lacks one of its plain words, so most paths compile nothing."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = [
            (line, re.findall(r"[\w.-]+", re.split(r"[\[\\]", line)[0])) for line in lines
        ]

    def verdict(self, path: str) -> bool | None:
        """True if the last pattern to match includes the path, False if it excludes it, None if none matches."""
        possible = tuple(line for line, words in self._lines if all(map(path.__contains__, words)))
        return _compiled(possible).check_file(path).include if possible else None

    def match_file(self, path: str) -> bool:
        return bool(self.verdict(path))


@lru_cache(maxsize=1024)
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
