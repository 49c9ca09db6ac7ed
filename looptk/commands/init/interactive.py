"""Sets a repository up for an agent that a person talks to. Files are added to, never replaced."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from looptk.errors import FileError
from looptk.resources import OVERRIDES, shipped

Splice = Callable[[bytes | None], bytes]
"""Turns a file's content, or None if there is no file, into what it should be."""

HOOK = ".claude/hooks/looptk-pre-tool"
_CLAUDE_SETTINGS = ".claude/settings.json"
_MCP_SERVERS = ".mcp.json"
_AGENTS_FILE = "AGENTS.md"
_SECTION = "files/agents-section.md"


def splices(read: Callable[[str], bytes | None], agent: str) -> dict[str, Splice]:
    """Return the changes that an agent needs, by path. `read` gives the project's own files."""
    if agent != "claude":
        return {_AGENTS_FILE: partial(_with_section, _template(read, _SECTION))}

    changes: dict[str, Splice] = {}
    for path, content in _whole_files(read).items():
        changes[path] = partial(_unless_present, content)
    changes[_CLAUDE_SETTINGS] = partial(_edit_json, _CLAUDE_SETTINGS, _add_hook)
    changes[_MCP_SERVERS] = partial(_edit_json, _MCP_SERVERS, _add_server)
    return changes


def removals(read: Callable[[str], bytes | None]) -> dict[str, Callable[[bytes], bytes | None]]:
    """Return what undoes `splices` for any agent. It gives None for a file that is to go."""
    whole = {path: partial(_unless_it_is, content) for path, content in _whole_files(read).items()}
    return {
        **whole,
        _AGENTS_FILE: partial(_without_section, _template(read, _SECTION)),
        _CLAUDE_SETTINGS: partial(_without_in_json, _CLAUDE_SETTINGS, _remove_hook),
        _MCP_SERVERS: partial(_without_in_json, _MCP_SERVERS, _remove_server),
    }


def _template(read: Callable[[str], bytes | None], name: str) -> bytes:
    return read(f"{OVERRIDES}/{name}") or shipped(f"templates/{name}").read_bytes()


def _whole_files(read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    found = {}
    for skill in sorted(path.stem for path in shipped("templates/skills").glob("*.md")):
        found[f".claude/skills/looptk-{skill}/SKILL.md"] = _template(read, f"skills/{skill}.md")
    return found | {HOOK: shipped("hooks/pre-tool").read_bytes()}


def _unless_it_is(content: bytes, data: bytes) -> bytes | None:
    return None if data == content else data


def _without_section(section: bytes, data: bytes) -> bytes | None:
    return None if data == section else data.replace(b"\n" + section, b"")


def _without_in_json(name: str, edit: Callable[[Any], None], data: bytes) -> bytes | None:
    if b"looptk" not in data:
        return data
    try:
        rest = _edit_json(name, edit, data)
    except FileError:
        return data
    return rest if json.loads(rest) else None


def _remove_hook(settings: Any) -> None:
    hooks = settings.get("hooks", {})
    for entry in list(hooks.get("PreToolUse", [])):
        entry["hooks"] = [each for each in entry.get("hooks", []) if HOOK not in json.dumps(each)]
        if not entry["hooks"]:
            hooks["PreToolUse"].remove(entry)
    _drop_if_empty(hooks, "PreToolUse")
    _drop_if_empty(settings, "hooks")


def _remove_server(settings: Any) -> None:
    settings.get("mcpServers", {}).pop("looptk", None)
    _drop_if_empty(settings, "mcpServers")


def _drop_if_empty(settings: Any, key: str) -> None:
    if not settings.get(key):
        settings.pop(key, None)


def _unless_present(content: bytes, data: bytes | None) -> bytes:
    return data or content


def _with_section(section: bytes, data: bytes | None) -> bytes:
    if not data:
        return section
    if re.search(rb"(?m)^#+ looptk\s*$", data):
        return data
    return data + b"\n" + section


def _add_hook(settings: Any) -> None:
    entries = settings.setdefault("hooks", {}).setdefault("PreToolUse", [])
    if HOOK not in json.dumps(entries):
        hook = {"type": "command", "command": f'sh "$CLAUDE_PROJECT_DIR/{HOOK}"'}
        entries.append({"matcher": "Edit|Write|MultiEdit|NotebookEdit", "hooks": [hook]})


def _add_server(settings: Any) -> None:
    servers = settings.setdefault("mcpServers", {})
    servers.setdefault("looptk", {"command": "looptk", "args": ["mcp"]})


def _edit_json(name: str, edit: Callable[[Any], None], data: bytes | None) -> bytes:
    """Return the file with `edit` applied, in its own indent; untouched if that changes nothing."""
    source = data or b"{}"
    try:
        document = json.loads(source)
        edit(document)
    except (ValueError, AttributeError) as error:
        line = getattr(error, "lineno", None)
        raise FileError(name, line, f"looptk cannot add to this: {error}. Fix it.") from None
    if document == json.loads(source):
        return source
    first_indent = re.search(rb"\n([ \t]+)\S", source)
    indent = first_indent[1].decode() if first_indent else "  "
    return (json.dumps(document, indent=indent, ensure_ascii=False) + "\n").encode()
