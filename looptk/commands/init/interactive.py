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


def splices(read: Callable[[str], bytes | None], agent: str) -> dict[str, Splice]:
    """Return the changes that an agent needs, by path. `read` gives the project's own files."""

    def template(name: str) -> bytes:
        return read(f"{OVERRIDES}/{name}") or shipped(f"templates/{name}").read_bytes()

    if agent != "claude":
        return {"AGENTS.md": partial(_with_section, template("files/agents-section.md"))}

    changes: dict[str, Splice] = {}
    for skill in sorted(path.stem for path in shipped("templates/skills").glob("*.md")):
        path = f".claude/skills/looptk-{skill}/SKILL.md"
        changes[path] = partial(_unless_present, template(f"skills/{skill}.md"))
    changes[HOOK] = partial(_unless_present, shipped("hooks/pre-tool").read_bytes())
    changes[_CLAUDE_SETTINGS] = partial(_edit_json, _CLAUDE_SETTINGS, _add_hook)
    changes[_MCP_SERVERS] = partial(_edit_json, _MCP_SERVERS, _add_server)
    return changes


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
