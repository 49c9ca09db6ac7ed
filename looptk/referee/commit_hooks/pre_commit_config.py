"""Reads pre-commit's configuration, and knows its stubs."""

from pathlib import Path
from typing import Any

from looptk.schema import load_yaml

CONFIG = ".pre-commit-config.yaml"


def is_generated(script: Path) -> bool:
    """Return whether a hook script only hands over to pre-commit or prek."""
    return b"hook-impl" in script.read_bytes()


def hooks_in(config: bytes) -> list[dict[str, Any]]:
    """Return each hook's settings, with its `repo` added."""
    document = load_yaml(config, CONFIG)
    try:
        return [
            {**hook, "id": str(hook["id"]), "repo": repo.get("repo")}
            for repo in document["repos"]
            for hook in repo["hooks"]
        ]
    except (KeyError, TypeError):
        return []


def hook_ids(config: bytes) -> list[str]:
    return [hook["id"] for hook in hooks_in(config)]
