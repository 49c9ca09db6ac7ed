"""The person's git settings, as a repository of looptk's own gets a copy of them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from looptk.config import is_inside
from looptk.git.command import git, split

# These describe the person's folders, branches or housekeeping. What they include is listed too.
_NOT_COPIED = (
    "branch.*",
    "core.bare",
    "core.fsmonitor",
    "core.repositoryformatversion",
    "core.sparsecheckout*",
    "core.worktree",
    "extensions.*",
    "gc.*",
    "hook.*",
    "include.*",
    "includeif.*",
    "index.sparse",
    "maintenance.*",
)
# A global file may set these for the person's folder alone, with `includeIf`.
_COPIED_FROM_ANY_FILE = (
    "author.*",
    "commit.*",
    "committer.*",
    "core.attributesfile",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.sshcommand",
    "filter.*",
    "gpg.*",
    "lfs.*",
    "tag.*",
    "user.*",
)
_NO_PUSH = "/looptk lands this work, so it is not pushed from here"


class Setting(NamedTuple):
    key: str
    value: str
    scope: str = "local"


def in_force(checkout: Path) -> list[Setting]:
    """Return every setting that git has in a checkout, in the order in which it reads them."""
    fields = split(git(checkout, "config", "--list", "--show-scope", "-z"))
    settings = []
    for scope, entry in zip(fields[::2], fields[1::2], strict=True):
        key, has_a_value, value = entry.partition("\n")
        settings.append(Setting(key, value if has_a_value else "true", scope))
    return settings


def local_file(persons: list[Setting], common: Path, may_push: bool) -> str:
    """Return the `config` of a repository that borrows from the one at `common`."""
    settings = [Setting("core.repositoryformatversion", "0"), Setting("core.bare", "false")]
    for setting in filter(_is_copied, persons):
        if setting.key == "lfs.storage":
            setting = setting._replace(value=str(common / setting.value))
        if may_push or not fnmatchcase(setting.key, "remote.*.pushurl"):
            settings.append(setting)
        if not may_push and fnmatchcase(setting.key, "remote.*.url"):
            settings.append(Setting(setting.key.removesuffix("url") + "pushurl", _NO_PUSH))
    settings += [Setting("gc.auto", "0"), Setting("maintenance.auto", "false")]
    return _as_file(settings)


def global_file(persons: list[Setting]) -> str:
    """Return a stand-in for the person's global files, for `git config --global` to write to."""
    settings = [setting for setting in persons if setting.scope == "global"]
    return _as_file(setting for setting in settings if not setting.key.startswith("include"))


def _is_copied(setting: Setting) -> bool:
    if _matches(setting, _NOT_COPIED):
        return False
    is_a_path_outside = setting.value.startswith("~") or not is_inside(setting.value)
    if setting.key == "core.hookspath" and is_a_path_outside:
        return False  # a hook that is installed there would be the person's
    if setting.scope == "global":
        return _matches(setting, _COPIED_FROM_ANY_FILE)
    return setting.scope in ("local", "worktree")


def _matches(setting: Setting, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(setting.key, pattern) for pattern in patterns)


def _as_file(settings: Iterable[Setting]) -> str:
    lines = []
    last_heading = ""
    for setting in settings:
        section, _, rest = setting.key.partition(".")
        subsection, has_a_subsection, name = rest.rpartition(".")
        heading = f"[{section} {_quoted(subsection)}]" if has_a_subsection else f"[{section}]"
        if heading != last_heading:
            lines.append(heading)
            last_heading = heading
        lines.append(f"\t{name} = {_quoted(setting.value)}")
    return "".join(f"{line}\n" for line in lines)


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
