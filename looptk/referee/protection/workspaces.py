"""Tells whether a package is a member of the repository's own workspace, as trunk has it."""

import json
import posixpath
import re
from collections.abc import Sequence
from typing import Any

from looptk.referee.runners.protocol import Reader
from looptk.referee.syntax import go


def has_a_member_among(names: Sequence[str], read: Reader) -> bool:
    return any(_is_in_npms(name, read) or _is_in_gos(name, read) for name in names if name)


def _is_in_npms(name: str, read: Reader) -> bool:
    listed = _json(read, "package.json").get("workspaces") or []
    globs = listed.get("packages", []) if isinstance(listed, dict) else listed
    if not globs:
        return False
    # A folder is nearly always called after its package. Else the lock file knows it.
    folders = [re.sub(r"\*+", name.rpartition("/")[2], str(glob)) for glob in globs]
    locked = _json(read, "package-lock.json").get("packages", {}).get(f"node_modules/{name}", {})
    if locked.get("link"):
        folders.append(str(locked.get("resolved")))
    return any(_json(read, f"{folder}/package.json").get("name") == name for folder in folders)


def _is_in_gos(name: str, read: Reader) -> bool:
    for folder in re.findall(rb"(?m)^\s*(?:use[\s(]+)?(\.\S*)", read("go.work") or b""):
        manifest = read(posixpath.normpath(f"{folder.decode(errors='replace')}/go.mod")) or b""
        if name == go.module_in(manifest.decode(errors="replace")):
            return True
    return False


def _json(read: Reader, path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(read(posixpath.normpath(path)) or b"{}"))
    except (ValueError, TypeError):
        return {}
