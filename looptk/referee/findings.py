"""Compares what a check printed with and without a change, when it failed both times."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

_ANY_PREFIX = r"(?:\S+ (?:\S+: )?)?"
"""Such as `[warn] `, `--> `, `vet: ` or a workspace's `packages/a test: `."""
_PLACE = r"(?P<path>[^\s:(]+\.\w+)"
_POSITION = r"(?::\d+:(?:\d+| error)|\(\d+,\d+\)|\s*$)"
_FINDING = re.compile(rf"\s*(?!at |❯ |FAIL |PASS ){_ANY_PREFIX}{_PLACE}{_POSITION}")
_LONGEST_LINE = 1000


class Finding(NamedTuple):
    """A line in which a linter or a compiler names a place."""

    path: str
    """As it was printed: absolute, or from wherever the tool ran."""
    text: str

    def is_in(self, path: str) -> bool:
        """Return whether this may be about a file, given by its path from the root."""
        printed = "/" + self.path.removeprefix("./")
        return printed.endswith(f"/{path}") or f"/{path}".endswith(printed)


def in_output(output: str) -> Iterator[Finding]:
    for text in output.splitlines():
        found = _FINDING.match(text[:_LONGEST_LINE])
        if found:
            yield Finding(found["path"], text.strip())


def new_in(paths: Collection[str], before: str, after: str) -> list[str]:
    """Return the findings in these files that `before` lacks, whatever their line numbers."""
    allowance = Counter(_essence(finding) for finding in in_output(before))
    new = []
    for finding in in_output(after):
        allowance[_essence(finding)] -= 1
        if allowance[_essence(finding)] < 0 and any(finding.is_in(path) for path in paths):
            new.append(finding.text)
    return new


def _essence(finding: Finding) -> str:
    return re.sub(r"\d+", "", finding.text)


def has_new_mention(paths: Collection[str], before: str, after: str) -> bool:
    """Return whether any line that `before` lacks names one of these files, as a table may."""
    names = {path.rpartition("/")[2] for path in paths}
    old = {tuple(line.split()) for line in before.splitlines()}
    new = [line for line in after.splitlines() if tuple(line.split()) not in old]
    return any(names.intersection(re.findall(r"[\w.-]+", line)) for line in new)
