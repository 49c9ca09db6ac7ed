"""The mark of a row whose work is in a pull request. Like that of `aside`, it is in `assignee`."""

import re

from looptk.text import one_line

PROPOSED = "proposed"
"""It awaits its merge."""
REVISING = "revising"
"""It has gone back to the coder."""
STATES = (PROPOSED, REVISING)
NEITHER = ""

_MARK = rf"\[({PROPOSED}|{REVISING}): ([^\]]*)\] ?"


def mark_in(cell: str) -> tuple[str, str] | None:
    """Return the state, and the pull request's URL or else its branch."""
    found = re.search(_MARK, cell)
    return (found[1], found[2]) if found else None


def marked(cell: str, state: str, where: str) -> str:
    """Return the cell with this mark in place of any other. With no state, it has none."""
    rest = re.sub(_MARK, "", cell)
    if not state:
        return rest.rstrip()
    return f"[{state}: {one_line(where).replace(']', '%5D')}] {rest}".rstrip()
