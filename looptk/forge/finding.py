"""Which forge a remote is on."""

import os
import re
import shutil

from looptk.config import ForgeSettings
from looptk.errors import LooptkError
from looptk.forge import gh
from looptk.forge.github import GitHub
from looptk.forge.protocol import Forge

_GITHUB = "github.com"
_URL = r"""(?x)
    (?: \w+:// )? (?: [^/]*@ )? (?P<host> [\w.-]+ ) (?: :\d+/ | :/? | / )
    (?P<repository> [\w.-]+ / [\w.-]+? ) (?: \.git )? /?
"""


class NoForge(LooptkError):
    """There is none that looptk can use."""


def forge_at(url: str, settings: ForgeSettings) -> Forge:
    """Return the forge of the remote that has this URL. This makes no call."""
    host, repository = _named(settings.repository or os.environ.get("GH_REPO")) or _in(url)
    if not host:
        raise NoForge(
            f"{settings.remote} is on no forge that looptk knows. "
            "If it is on GitHub, set `forge.repository`."
        )
    if not shutil.which(gh.PROGRAM):
        raise NoForge("gh is not installed. Install it from https://cli.github.com.")
    return GitHub(host, repository)


def _named(name: str | None) -> tuple[str, str] | None:
    """Read `OWNER/NAME` or `HOST/OWNER/NAME`, as gh does."""
    parts = (name or "").split("/")
    if len(parts) == 2:
        parts.insert(0, os.environ.get("GH_HOST") or _GITHUB)
    return (parts[0], "/".join(parts[1:])) if len(parts) == 3 else None


def _in(url: str) -> tuple[str, str]:
    found = re.fullmatch(_URL, url)
    if not found:
        return "", ""
    host = re.sub(r"^(?:ssh|www)\.(?=github\.com$)", "", found["host"].lower())
    is_github = host in (_GITHUB, os.environ.get("GH_HOST")) or host.endswith(".ghe.com")
    return (host if is_github else ""), found["repository"]
