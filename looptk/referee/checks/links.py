"""Doubts a linked test that is another row's."""

import re
from collections.abc import Iterable

from looptk.referee.checks.work import Check, Work
from looptk.referee.results import Doubt
from looptk.text import listed

_KIND = "borrowed-link"
_RTMX_MARKER = r"""\b(?:req|Req|requirement)\(\s*(?:t,\s*)?["']([^"'\n]+)["']"""


class BorrowedLinks(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        subject = work.subject
        if subject.shares_its_link_with and subject.linked:
            others = listed(subject.shares_its_link_with, 3)
            text = f"the same test is linked to {others}, so it may not prove this row"
            yield Doubt(_KIND, text, subject.linked[0][0])
            return
        for file, pieces in work.before.linked_tests:
            marks = [
                (name, code) for code in pieces for name in re.findall(_RTMX_MARKER, code.text)
            ]
            ids = [name for name, _ in marks if _shape(name) == _shape(subject.id)]
            if ids and subject.id not in ids:
                text = f"the linked test is marked as that of {listed(dict.fromkeys(ids), 3)}"
                yield Doubt(_KIND, text, file.path, marks[0][1].line)


def _shape(name: str) -> str:
    """Return what the ids of one backlog have in common, such as `REQ`."""
    return re.split(r"[\W\d_]", name)[0]
