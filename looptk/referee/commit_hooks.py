"""The repository's own pre-commit hooks, as gates: looptk commits with plumbing, which would skip them."""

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
    """Commands by name, to run in `checkout` with the change staged."""
    hooks = {}
    config = checkout / CONFIG
    if config.is_file() and set(hook_ids(config.read_bytes())) - set(_SKIPPED):
        run = f"{shlex.quote(sys.executable)} -I -m pre_commit run --color=never --show-diff-on-failure"
        hooks["pre-commit"] = f"SKIP={','.join(_SKIPPED)} {run}"
    folder = home / git(home, "rev-parse", "--git-path", "hooks", as_user=True)
    for script in (folder / "pre-commit", folder / "pre-commit.legacy"):
        # A tracked hook comes from the commit, since an edit in home must not sway the gate.
        if script.is_relative_to(home) and (checkout / script.relative_to(home)).is_file():
            script = checkout / script.relative_to(home)
        if script.is_file() and os.access(script, os.X_OK) and not is_generated(script):
            hooks[f"{script.name} hook"] = shlex.quote(str(script))
    return hooks


def is_generated(script: Path) -> bool:
    """Whether a hook script only hands over to pre-commit or prek."""
    return b"hook-impl" in script.read_bytes()


def hook_ids(config: bytes) -> list[str]:
    document = load_yaml(config, CONFIG)
    try:
        return [str(hook["id"]) for repo in document["repos"] for hook in repo["hooks"]]
    except (KeyError, TypeError):
        return []
