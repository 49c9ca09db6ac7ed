"""Where the three state files are."""

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from looptk.config import Files, is_inside
from looptk.errors import FileError

_RTMX_CONFIGS = (".rtmx/config.yaml", "rtmx.yaml", "rtmx.yml")
REQUIREMENTS = (".rtmx/database.csv", "docs/rtm_database.csv", "rtm_database.csv")
_NEXT = ("NEXT.md", "docs/dev/NEXT.md", "docs/NEXT.md")
_FOLLOWUPS = ("followups.md", "docs/followups.md", "docs/dev/followups.md", "FOLLOWUPS.md")


class Places(NamedTuple):
    """Paths from the repository's root. The files need not exist yet."""

    requirements: str
    next: str
    followups: str


def find(
    named: Files, exists: Callable[[str], bool], read: Callable[[str], bytes | None]
) -> Places:
    """Return each file's path: the one that is named, else the first usual one that exists."""

    def usual(paths: tuple[str, ...]) -> str:
        for path in paths:
            if exists(path):
                return path
        return paths[0]

    requirements = named.requirements or rtmx_setting("database", read) or usual(REQUIREMENTS)
    return Places(
        requirements=posixpath.normpath(requirements),
        next=posixpath.normpath(named.next or usual(_NEXT)),
        followups=posixpath.normpath(named.followups or usual(_FOLLOWUPS)),
    )


def rtmx_setting(key: str, read: Callable[[str], bytes | None]) -> str | None:
    """Return a path from rtmx's own configuration, or None if it gives none."""
    for name in _RTMX_CONFIGS:
        data = read(name)
        if data is not None:
            return _path_setting(data, name, key)
    return None


def _path_setting(data: bytes, name: str, key: str) -> str | None:
    from looptk.schema import load_yaml

    document = load_yaml(data, name)
    if not isinstance(document, dict) or not isinstance(document.get("rtmx"), dict):
        return None
    value = document["rtmx"].get(key)
    if value is None:
        return None
    if not isinstance(value, str):
        raise FileError(name, None, f"`rtmx.{key}` must be a path, not `{value}`.")
    if key == "database" and value and not is_inside(value):
        problem = (
            "`rtmx.database` must be inside the repository and relative to its root, "
            f"not `{value}`."
        )
        raise FileError(name, None, problem)
    return value
