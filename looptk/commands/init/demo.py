"""A small project, with a scripted agent, on which the real loop can be watched."""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from looptk.config import FILE
from looptk.git.command import git
from looptk.resources import shipped


def create(agent: str | None) -> Path:
    """Make the repository in a new temp folder, and return its root."""
    folder = Path(tempfile.mkdtemp(prefix="looptk-demo-")).resolve()
    shutil.copytree(
        shipped("templates/demo"),
        folder,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    root, python = folder / "project", shlex.quote(sys.executable)
    settings = {
        "tests": {"runner": "pytest", "command": f"{python} -m pytest", "timeout": 120},
        "stages": ["code"],
        "agents": {
            "coder": {"command": f"{python} {shlex.quote(str(folder / 'scripted_agent.py'))}"}
        },
    }
    if agent:
        settings["agents"] = {"default": {"use": agent}}
    (root / FILE).write_text(
        "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    )
    git(root, "init", "--quiet", "--template=", "--initial-branch=main")
    own = {
        "user.name": "looptk demo",
        "user.email": "demo@looptk.invalid",
        "commit.gpgsign": "false",
        "core.hooksPath": ".git/hooks",
    }
    for key, value in own.items():
        git(root, "config", key, value)
    git(root, "add", "--all", "--force")
    git(root, "commit", "--quiet", "--message", "Two requirements, each with a failing test")
    return root
