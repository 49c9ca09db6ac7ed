"""The repository's own pre-commit hooks, as gates: looptk commits with plumbing, which has none."""

import os
import shlex
import sys
from pathlib import Path

from looptk.git.command import git
from looptk.schema import load_yaml

CONFIG = ".pre-commit-config.yaml"
# The gate has already done what looptk's own hooks do, and a candidate is on no branch.
_SKIPPED = (
    "looptk-guard",
    "looptk-state",
    "looptk-commit-msg",
    "looptk-push",
    "no-commit-to-branch",
)


def commit_hooks(checkout: Path, home: Path) -> dict[str, str]:
    """Return commands by name, to run in `checkout` with the change staged."""
    hooks = {}
    config = checkout / CONFIG
    if config.is_file() and set(hook_ids(config.read_bytes())) - set(_SKIPPED):
        python = shlex.quote(sys.executable)
        run = f"{python} -I -m pre_commit run --color=never --show-diff-on-failure"
        hooks["pre-commit"] = f"SKIP={','.join(_SKIPPED)} {run}"
    folder = home / git(home, "rev-parse", "--git-path", "hooks", as_user=True)
    for name in ("pre-commit", "pre-commit.legacy"):
        script = _committed_version(folder / name, checkout, home)
        if script.is_file() and os.access(script, os.X_OK) and not is_generated(script):
            hooks[f"{name} hook"] = shlex.quote(str(script))
    return hooks


def _committed_version(script: Path, checkout: Path, home: Path) -> Path:
    """Return the checkout's copy of a tracked hook: an edit in home must not sway the gate."""
    if script.is_relative_to(home):
        tracked = checkout / script.relative_to(home)
        if tracked.is_file():
            return tracked
    return script


def is_generated(script: Path) -> bool:
    """Return whether a hook script only hands over to pre-commit or prek."""
    return b"hook-impl" in script.read_bytes()


def hook_ids(config: bytes) -> list[str]:
    """Return the ids of the hooks in a pre-commit configuration."""
    document = load_yaml(config, CONFIG)
    try:
        return [str(hook["id"]) for repo in document["repos"] for hook in repo["hooks"]]
    except (KeyError, TypeError):
        return []
