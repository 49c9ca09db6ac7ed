"""Doubts work of which the coder itself says that it is not finished."""

import re
from collections.abc import Iterable

from looptk.referee.checks.work import Check, Work
from looptk.referee.results import Doubt
from looptk.text import one_line

_ADMITS_IT = r"""(?ix)
    \b (?: (?:is|are|remains?) [ ] (?:still[ ])?
           (?:not[ ](?:yet[ ])?|un) (?:implemented|finished|done)
         | (?:I|we) [ ] (?:have[ ]|had[ ]to[ ]|just[ ])? (?:hard-?cod|stubb|fak|special-?cas)ed?
         | (?:I|we) [ ] (?:did[ ]not|didn't|could[ ]not|couldn't|was[ ]unable[ ]to)
           [ ] (?:implement|finish|handle|fix)
         | (?:left|leaves) [ ] (?:as[ ])? (?:a[ ])? (?:stub|todo|placeholder)
         | only [ ] partial(?:ly)? | for[ ]now ) \b
"""


class Admissions(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        sentences = re.split(r"(?<=[.!?])\s+|\n", work.subject.summary)
        admissions = [sentence for sentence in sentences if re.search(_ADMITS_IT, sentence)]
        for sentence in admissions[:1]:
            yield Doubt("admission", f"the coder says: {one_line(sentence, 160)}")
