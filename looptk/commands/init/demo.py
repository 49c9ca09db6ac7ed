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

# The demo must work whatever the user's own settings are.
_GIT_SETTINGS = {
    "user.name": "looptk demo",
    "user.email": "demo@looptk.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": ".git/hooks",
}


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
    root = folder / "project"
    (root / FILE).write_text(_configuration(agent, folder / "scripted_agent.py"))
    git(root, "init", "--quiet", "--template=", "--initial-branch=main")
    for key, value in _GIT_SETTINGS.items():
        git(root, "config", key, value)
    git(root, "add", "--all", "--force")
    git(root, "commit", "--quiet", "--message", "Two requirements, each with a failing test")
    return root


def _configuration(agent: str | None, script: Path) -> str:
    """Return the YAML that has the named agent do the work, or else the script."""
    if agent:
        agents = {"default": {"use": agent}}
    else:
        agents = {"coder": {"command": shlex.join([sys.executable, str(script)])}}
    pytest = shlex.join([sys.executable, "-m", "pytest"])
    settings = {
        "tests": {"runner": "pytest", "command": pytest, "timeout": 120},
        "stages": ["code"],
        "agents": agents,
    }
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
