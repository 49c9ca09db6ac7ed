"""Reads `package.json`: which scripts a command calls, and which test runner they start."""

import json
import re
from pathlib import Path
from typing import Any

from looptk.referee.syntax import shell

_CALL_OF_A_SCRIPT = r"\b(?:npm|pnpm|yarn)(?: +-\S+)*(?: +run(?:-script)?)?(?: +-\S+)* +([\w:.-]+)"
_FRAMEWORKS = {
    "node": r"--test(?!\S)",
    "vitest": r"\bvitest\b",
    "jest": r"\bjest\b|react-scripts test",
    "mocha": r"\b_?mocha\b",
}


def package(folder: Path) -> dict[str, Any]:
    """Return a folder's `package.json`; an empty one if it has none that can be read."""
    try:
        return dict(json.loads((folder / "package.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def table(folder: Path, key: str) -> dict[str, Any]:
    found = package(folder).get(key)
    return found if isinstance(found, dict) else {}


def expanded(command: str, folder: Path) -> str:
    """Return a command and each of the package's scripts that it calls, a line each."""
    scripts = table(folder, "scripts")
    lines = [shell.without_comments(command)]
    # The list grows while it is read.
    for line in lines:
        for name in re.findall(_CALL_OF_A_SCRIPT, line):
            if name in scripts:
                lines.append(shell.without_comments(str(scripts.pop(name))))
    return "\n".join(lines)


def frameworks(commands: str) -> list[str]:
    """Return the test runners that these commands name."""
    return [name for name, mention in _FRAMEWORKS.items() if re.search(mention, commands)]
