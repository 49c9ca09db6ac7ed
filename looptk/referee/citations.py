"""Checks the `path:line` citations in a text."""

import posixpath
import re
from collections.abc import Callable

from looptk.config import is_inside

Read = Callable[[str], bytes | None]
"""Reads a file by its path from the repository's root."""

_URL = r"://\S+"
_CITATION = r"""(?x)
    (?<![\w./@+~:\\-])
    (?P<path>[\w./@+-]+) : (?P<first>\d{1,9}) (?:[-–](?P<last>\d{1,9}))?
    (?!\w|\.\d|/)
"""
_CITATION_ALONE = r"(?P<path>.+):(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?"
# `main.py:80` has the shape of `example.com:80`, so a bare name needs an ending that hosts lack.
_SOURCE_ENDING = r"""(?x)
    \. (?: pyi? | [cm]?[jt]sx? | go | rs | [ch](?:pp)? | cc | cs | java | kt | rb | php | swift
         | scala | lua | exs? | sh | sql | vue | html | s?css
         | md | rst | txt | csv | json | ya?ml | toml | ini | cfg | xml | j2 | lock | proto
       ) $
"""
_FILE_IN_A_FOLDER = r"/[^/]*\.[A-Za-z]\w*$"


def exists(path: str, line: int, read: Read) -> bool:
    """Return whether the repository has this file, and the file this line."""
    if not is_inside(path):
        return False
    data = read(posixpath.normpath(path))
    return data is not None and 1 <= line <= len(data.splitlines())


def confirms(citation: str, read: Read) -> bool:
    """Return whether this is `path:line` or `path:first-last`, and exists."""
    found = re.fullmatch(_CITATION_ALONE, citation.strip())
    return found is not None and _has_its_lines(found, read)


def missing(text: str, read: Read) -> list[str]:
    """Return the citations, as written, that name no line of a file."""
    wrong = []
    for found in re.finditer(_CITATION, re.sub(_URL, " ", text)):
        if _is_path(found["path"], read) and not _has_its_lines(found, read):
            wrong.append(found[0])
    return list(dict.fromkeys(wrong))


def _has_its_lines(citation: re.Match[str], read: Read) -> bool:
    lines = [int(line) for line in citation.group("first", "last") if line]
    return all(exists(citation["path"], line, read) for line in lines)


def _is_path(word: str, read: Read) -> bool:
    if not is_inside(word):
        return False
    if re.search(_SOURCE_ENDING, word) or re.search(_FILE_IN_A_FOLDER, word):
        return True
    has_a_letter = any(char.isalpha() for char in word)
    return has_a_letter and read(posixpath.normpath(word)) is not None
