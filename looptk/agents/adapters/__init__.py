"""Agent programs, one a file, each with an ADAPTER that follows `protocol.Adapter`."""

from looptk.agents.adapters.registry import adapter_for as named

__all__ = ["named"]
