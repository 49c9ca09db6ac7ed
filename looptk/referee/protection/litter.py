"""Backups and logs, which people and tools leave beside their work."""

import posixpath
from collections.abc import Callable
from fnmatch import fnmatchcase

from looptk.referee.patterns import Patterns
from looptk.referee.protection.policy import TESTS, Policy

LITTER = "litter"

_LOGS = ("*.log", "*.log.[0-9]")
_NAMES = (
    *_LOGS,
    "*.bak",
    "*.backup",
    "*.old",
    "*.orig",
    "*.rej",
    "*~",
    ".*.sw[op]",
    "#*#",
    ".#*",
    "*.tmp",
    "*.pid",
    "nohup.out",
    "Thumbs.db",
)


def is_litter(path: str, policy: Policy, files_in: Callable[[str], list[str]]) -> bool:
    """Return whether a new file is litter. `files_in` gives the names in a folder of trunk."""
    folder, name = posixpath.split(path)
    kind = next((pattern for pattern in _NAMES if fnmatchcase(name, pattern)), None)
    if not kind:
        return False
    if policy.is_opened(path):
        return False
    if Patterns(policy.config.immutable).match_file(path):  # evidence often is a log
        return False
    if kind in _LOGS and policy.rule_for(path) is TESTS:  # and so is test data
        return False
    # Where the project keeps files of this kind, one more is work.
    return not any(fnmatchcase(other, kind) for other in files_in(folder))
