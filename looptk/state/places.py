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
    def first(usual: tuple[str, ...]) -> str:
        return next(filter(exists, usual), usual[0])

    paths = (
        named.requirements or rtmx_setting("database", read) or first(REQUIREMENTS),
        named.next or first(_NEXT),
        named.followups or first(_FOLLOWUPS),
    )
    return Places(*map(posixpath.normpath, paths))


def rtmx_setting(key: str, read: Callable[[str], bytes | None]) -> str | None:
    """A path from rtmx's own configuration."""
    for name in _RTMX_CONFIGS:
        if (data := read(name)) is not None:
            from looptk.schema import load_yaml

            document = load_yaml(data, name)
            section = document.get("rtmx") if isinstance(document, dict) else None
            value = section.get(key) if isinstance(section, dict) else None
            if value is not None and not isinstance(value, str):
                raise FileError(name, None, f"`rtmx.{key}` must be a path, not `{value}`.")
            if key == "database" and value and not is_inside(value):
                problem = f"`rtmx.database` must be inside the repository and relative to its root, not `{value}`."
                raise FileError(name, None, problem)
            return value
    return None
