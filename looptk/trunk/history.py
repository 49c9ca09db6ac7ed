"""What trunk's recent commits say of the rows: which have landed, and which were reverted."""

import re
from typing import NamedTuple

from looptk.git.repository import Repository

_MOST_COMMITS = 2000
_REVERTS = r"(?m)^This reverts commit ([0-9a-f]{7,40})\b"
_LANDS = r"(?m)^Requirement: (.+)$"
_MERGED_AS = r"(?m)^Merged-as: (\w+)$"
_REOPENS = r"(?m)^Reopened: (.+?) \("


class History(NamedTuple):
    reverted: dict[str, str]
    """For each row of which that is the last news: the commit that reverts its landing."""
    landed: set[str]
    """The rows that have a commit which is in force."""
    has_reverts: bool
    standing: dict[str, str]
    """For each row of which that is the last news: its landing."""


def read(repository: Repository, tip: str, since: str | None = None) -> History:
    """Read the commits up to `tip`, or only those after `since`."""
    reverted: dict[str, str] = {}
    standing: dict[str, str] = {}
    landed: set[str] = set()
    reopened: set[str] = set()
    cancelled: dict[str, str] = {}
    for commit, message in _newest_first(repository, tip, since):
        if commit in cancelled:  # and if it is itself a revert, that no longer holds
            continue
        for merged in cancelled.keys() & re.findall(_MERGED_AS, message):  # on the target
            for row in set(re.findall(_LANDS, message)) - landed - reopened:
                reverted.setdefault(row, cancelled[merged])
        standing |= dict.fromkeys(set(re.findall(_LANDS, message)) - landed - reopened, commit)
        landed.update(re.findall(_LANDS, message))
        reopened.update(re.findall(_REOPENS, message))
        for name in re.findall(_REVERTS, message):
            target = repository.objects.commit_named(name)
            if not target:
                continue
            cancelled[target] = commit
            for row in re.findall(_LANDS, repository.objects.message(target)):
                if row not in landed and row not in reopened:
                    reverted.setdefault(row, commit)
    return History(reverted, landed - reverted.keys(), bool(cancelled), standing)


def _newest_first(repository: Repository, tip: str, since: str | None) -> list[tuple[str, str]]:
    span = f"{since}..{tip}" if since else tip
    options = ("-z", "--no-show-signature", "--format=%H%n%B")
    output = repository.git("log", f"--max-count={_MOST_COMMITS}", *options, span, "--")
    entries = (entry.partition("\n") for entry in output.split("\0") if entry)
    return [(commit, message) for commit, _, message in entries]
