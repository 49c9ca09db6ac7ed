"""Sets a repository up for an agent that a person talks to. What is already there is added to, never replaced."""

import json
import re
from collections.abc import Callable
from typing import Any

from looptk.errors import FileError
from looptk.project.project import Project
from looptk.resources import OVERRIDES, shipped

Splice = Callable[[bytes | None], bytes]

HOOK = ".claude/hooks/looptk-pre-tool"
_CALL = f'sh "$CLAUDE_PROJECT_DIR/{HOOK}"'


def splices(project: Project, agent: str) -> dict[str, Splice]:
    def template(name: str) -> bytes:
        return project.read(f"{OVERRIDES}/{name}") or shipped(f"templates/{name}").read_bytes()

    def unless_present(content: bytes) -> Splice:
        return lambda data: data or content

    if agent != "claude":
        section = template("files/agents-section.md")
        return {
            "AGENTS.md": lambda data: (
                data
                if data and re.search(rb"(?m)^#+ looptk\s*$", data)
                else (data + b"\n" if data else b"") + section
            )
        }
    skills = sorted(path.stem for path in shipped("templates/skills").glob("*.md"))
    return {
        **{
            f".claude/skills/looptk-{name}/SKILL.md": unless_present(template(f"skills/{name}.md"))
            for name in skills
        },
        HOOK: unless_present(shipped("hooks/pre-tool").read_bytes()),
        ".claude/settings.json": _merging(".claude/settings.json", _add_hook),
        ".mcp.json": _merging(".mcp.json", _add_server),
    }


def _add_hook(settings: Any) -> None:
    entries = settings.setdefault("hooks", {}).setdefault("PreToolUse", [])
    if HOOK not in json.dumps(entries):
        entries.append(
            {
                "matcher": "Edit|Write|MultiEdit|NotebookEdit",
                "hooks": [{"type": "command", "command": _CALL}],
            }
        )


def _add_server(settings: Any) -> None:
    settings.setdefault("mcpServers", {}).setdefault(
        "looptk", {"command": "looptk", "args": ["mcp"]}
    )


def _merging(name: str, add: Callable[[Any], None]) -> Splice:
    def splice(data: bytes | None) -> bytes:
        try:
            before, after = json.loads(data or b"{}"), json.loads(data or b"{}")
            add(after)
        except (ValueError, AttributeError) as error:
            raise FileError(
                name,
                getattr(error, "lineno", None),
                f"looptk cannot add to this: {error}. Mend it.",
            ) from None
        indent = re.search(rb"\n([ \t]+)\S", data or b"")
        text = (
            json.dumps(after, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
        )
        return data if data and after == before else text.encode()

    return splice
