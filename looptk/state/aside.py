"""The mark of a row that is set aside.

It is in the `assignee` cell, since rtmx erases any status that is not its own.
"""

import re

from looptk.text import one_line

COLUMN = "assignee"
OPENING = "[set aside"
SKIPPED = "skipped"
UNDONE = "undone"
REVERTED = "reverted"
ISSUE_CLOSED = "its issue was closed"
ISSUE_EDITED = "its issue was edited"

_MARK = r"\[set aside:? ?([^\]]*)\] ?"


def reason_in(cell: str) -> str | None:
    found = re.search(_MARK, cell)
    if not found:
        return None
    return found[1] or SKIPPED


def marked(cell: str, reason: str) -> str:
    """Return the cell with this reason in place of any other. With none, it has no mark."""
    rest = re.sub(_MARK, "", cell)
    if not reason:
        return rest
    return f"{OPENING}: {one_line(reason.replace(']', ')'), 80)}] {rest}".rstrip()
