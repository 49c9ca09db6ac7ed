"""Checks the `path:line` citations in a text."""

import posixpath
import re
from collections.abc import Callable

from looptk.config import is_inside

Read = Callable[[str], bytes | None]

_URL = r"://\S+"
_CITATION = r"(?<![\w./@+~:\\-])([\w./@+-]+):(\d{1,9})(?:[-–](\d{1,9}))?(?!\w|\.\d|/)"
# `main.py:80` and `example.com:80` have the same shape, so a bare name needs an ending that hosts seldom have.
_SOURCE = (
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|[ch](?:pp)?|cc|cs|java|kt|rb|php|swift|scala|lua|exs?|sh|sql|vue|html|s?css"
    r"|md|rst|txt|csv|json|ya?ml|toml|ini|cfg|xml|j2|lock|proto)$"
)


def exists(path: str, line: int, read: Read) -> bool:
    data = read(posixpath.normpath(path)) if is_inside(path) else None
    return data is not None and 1 <= line <= len(data.splitlines())


def confirms(citation: str, read: Read) -> bool:
    """Whether this is `path:line` or `path:first-last`, and exists."""
    found = re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", citation.strip())
    return found is not None and all(
        exists(found[1], int(line), read) for line in found.groups()[1:] if line
    )


def missing(text: str, read: Read) -> list[str]:
    """The citations, as written, that name no line of a file. `read` takes a path from the repository's root."""
    found = [
        cited[0]
        for cited in re.finditer(_CITATION, re.sub(_URL, " ", text))
        if _is_path(cited[1], read)
        and not all(exists(cited[1], int(n), read) for n in cited.groups()[1:] if n)
    ]
    return list(dict.fromkeys(found))


def _is_path(word: str, read: Read) -> bool:
    if not is_inside(word):
        return False
    if re.search(_SOURCE, word) or re.search(r"/[^/]*\.[A-Za-z]\w*$", word):
        return True
    return any(map(str.isalpha, word)) and read(posixpath.normpath(word)) is not None
