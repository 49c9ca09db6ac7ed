"""gitignore patterns, matched by pathspec.

Loading pathspec and compiling the default patterns would add a fifth to the time of every commit
hook. So only the patterns that could match a path are handed to it, and for most paths none could.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = [(line, _plain_words(line)) for line in lines]

    def verdict(self, path: str) -> bool | None:
        """Return whether the last pattern to match includes the path, or None if none matches."""
        possible = [line for line, words in self._lines if all(word in path for word in words)]
        if not possible:
            return None
        return _compiled(tuple(possible)).check_file(path).include

    def match_file(self, path: str) -> bool:
        return bool(self.verdict(path))

    def outermost(self, path: str) -> str:
        """Return the outermost folder around a path that matches, with a slash; else the path."""
        folder = ""
        for name in path.split("/")[:-1]:
            folder += f"{name}/"
            if self.match_file(folder):
                return folder
        return path


def _plain_words(pattern: str) -> list[str]:
    """Return words that every path which matches the pattern must contain."""
    before_any_escape_or_class = re.split(r"[\[\\]", pattern)[0]
    return re.findall(r"[\w.-]+", before_any_escape_or_class)


@lru_cache(maxsize=1024)
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)
