"""The pieces from which an adapter builds its `Launch`."""

from collections.abc import Mapping
from pathlib import Path

from looptk.config import Agent


def option(flag: str, value: str | None) -> list[str]:
    """Return the flag with its value, or nothing if there is no value."""
    if not value:
        return []
    return [flag, value]


def api_key(agent: Agent, env: Mapping[str, str]) -> str:
    """Return the key in the variable that `key_env` names, or a placeholder.

    With no key at all, the program would send the person's own credentials to the endpoint.
    """
    return env.get(agent.key_env or "") or "none"


def own_folder(env: Mapping[str, str], variable: str, name: str) -> Path:
    """Return the folder in the variable, or else the one of this name in HOME."""
    if env.get(variable):
        return Path(env[variable])
    return Path(env.get("HOME") or Path.home(), name)
