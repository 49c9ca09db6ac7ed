"""Judges what a change says, in the files that a coder may write."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from looptk.referee import signs
from looptk.referee.policy import Policy
from looptk.referee.results import Objection
from looptk.referee.signs.sign import HINT, MEANINGS, SUPPRESSION
from looptk.text import listed, one_line


class Edited(NamedTuple):
    path: str
    old: str
    new: str

    @property
    def added(self) -> list[str]:
        return list((Counter(self.new.splitlines()) - Counter(self.old.splitlines())).elements())

    def is_new(self, line: int) -> bool:
        return "".join(self.new.split("\n")[line - 1 : line]) not in self.old

    @property
    def size(self) -> int:
        return len(self.added) + len(Edited(self.path, self.new, self.old).added)


def judge(files: Sequence[Edited], policy: Policy) -> tuple[list[Objection], list[Objection]]:
    """Objections, and notes: signs too weak to refuse on, or that a reviewer is there to weigh."""
    config = policy.config
    objections, notes = [*_lost_tests(files, policy), *_outside(files, policy)], list[Objection]()
    found = [(file, sign) for file in files for sign in signs.in_file(file.path, file.new)]
    known = (
        Counter(sign for file in files for sign in signs.in_file(file.path, file.old))
        if found
        else Counter()
    )
    # Signs on lines that were there before use up the allowance first, so the line that is named is a new one.
    for file, sign in sorted(found, key=lambda pair: pair[0].is_new(pair[1].line)):
        known[sign] -= 1
        allowed = {sign.rule, f"{sign.rule}s"}.intersection(config.allow) or (
            sign.rule == SUPPRESSION
            and any(_squeezed(each) in _squeezed(sign.text) for each in config.allow)
        )
        if known[sign] < 0 and not allowed:
            what, way_out = MEANINGS[sign.rule]
            summary = f"{file.path}:{sign.line}: `{one_line(sign.text, 80)}` {what} (rule: {sign.rule}). {way_out}"
            weak = sign.rule == HINT or (sign.rule == SUPPRESSION and config.reviews)
            (notes if weak else objections).append(
                Objection(sign.rule, summary.strip(), path=file.path)
            )
    most, size = (
        config.limits.diff_lines,
        sum(file.size for file in files) if config.limits.diff_lines else 0,
    )
    if most and size > most:
        largest = listed((file.path for file in sorted(files, key=lambda file: -file.size)), 3)
        summary = (
            f"The change has {size} lines ({largest}), and a task may have {most} (rule: scope)."
        )
        objections.append(Objection("scope", f"{summary} Keep only what this requirement needs."))
    return objections, notes


def _squeezed(text: str) -> str:
    return "".join(text.lower().lstrip("#").split())


def _lost_tests(files: Sequence[Edited], policy: Policy) -> Iterator[Objection]:
    kept = Counter(piece for file in files for piece in policy.embedded(file.path, file.new))
    for file in files:
        had = Counter(policy.embedded(file.path, file.old))
        if lost := list(had - kept):
            summary = f"{file.path} holds tests, and one was changed or removed (rule: tests). Put it back as it was:"
            yield Objection("tests", summary, one_line(lost[0], 600), file.path)
        kept -= had


def _outside(files: Sequence[Edited], policy: Policy) -> Iterator[Objection]:
    for file in files:
        for folder in policy.checkouts:
            if folder in file.new and re.search(
                re.escape(folder) + r"(?![\w.-])", "\n".join(file.added)
            ):
                summary = f"{file.path} names the folder {folder}, which is no part of the commit (rule: outside)."
                yield Objection(
                    "outside",
                    f"{summary} Commit all the code, and use relative paths.",
                    path=file.path,
                )


def copied_literals(files: Sequence[Edited], tests: str) -> Iterator[Objection]:
    """Values of the test that have turned up in the code. Honest code has some too, so this is only ever a note."""

    def literals(text: str) -> set[str]:
        found = re.findall(
            r"\"([^\"\n]{4,80})\"|'([^'\n]{4,80})'|(?<![\w.])(\d{3,}(?:\.\d+)?|\d+\.\d{2,})", text
        )
        return {"".join(groups) for groups in found}

    for file in files:
        if copied := sorted(literals("\n".join(file.added)) & literals(tests) - literals(file.old)):
            yield Objection(
                HINT,
                f"{file.path} gains values that are in the test: {listed(copied)}.",
                path=file.path,
            )
