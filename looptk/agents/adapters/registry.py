"""The adapters that an agent's `use:` can name."""

from looptk.agents.adapters import command
from looptk.agents.protocol import Adapter
from looptk.registry import Registry

ADAPTERS = Registry[Adapter](
    "adapter",
    Adapter,
    {
        "acp": "looptk.agents.adapters.acp:ADAPTER",
        "claude": "looptk.agents.adapters.claude:ADAPTER",
        "codex": "looptk.agents.adapters.codex:ADAPTER",
        "gemini": "looptk.agents.adapters.gemini:ADAPTER",
        "opencode": "looptk.agents.adapters.opencode:ADAPTER",
    },
)


def adapter_for(use: str | None) -> Adapter:
    """Return the adapter for a `use:` setting, or with none, the one for `command:`."""
    if use:
        return ADAPTERS.load(use)
    return command.ADAPTER
