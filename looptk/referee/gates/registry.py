"""Turns the `gates` setting into gates."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from looptk.config import PluginGate
from looptk.referee.gates.protocol import Gate
from looptk.referee.gates.shell import ShellGate
from looptk.registry import Registry

GATES = Registry[Gate]("gate", Gate, {})


@dataclass(frozen=True)
class ConfiguredGate:
    name: str
    gate: Gate
    command: str = ""
    """Empty unless it is a shell gate."""
    options: Mapping[str, str] = field(default_factory=dict)


def configured(settings: Mapping[str, str | PluginGate]) -> list[ConfiguredGate]:
    """Return a gate for each entry, in order. Raises PluginError."""
    gates = []
    for name, setting in settings.items():
        if isinstance(setting, PluginGate):
            gates.append(ConfiguredGate(name, GATES.load(setting.use), options=setting.options))
        else:
            gates.append(ConfiguredGate(name, ShellGate(name, setting), command=setting))
    return gates
