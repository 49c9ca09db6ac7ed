"""Finds a runner, an adapter or a gate by name: among looptk's own, else among the entry points.

Nothing is imported until it is asked for, so a broken plugin stops only what needs it.
"""

import logging
import pkgutil
import traceback
from collections.abc import Mapping
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from looptk.errors import LooptkError
from looptk.text import did_you_mean, listed, one_line

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")

_logger = logging.getLogger(__name__)


_packages_by_module: dict[str, str] = {}
"""For the top-level module of each plugin that has been loaded: its package and version."""


def plugin_behind(error: BaseException) -> str | None:
    """Return the package of the plugin whose code an error came through, if there is one."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "").partition(".")[0]
        if module in _packages_by_module:
            return _packages_by_module[module]
    return None


class PluginError(LooptkError):
    """Nothing is installed under a name, or what is installed cannot be used."""


class Registry(Generic[T]):
    def __init__(self, kind: str, protocol: type, built_in: Mapping[str, str]) -> None:
        """`built_in` gives `module:attribute` for each name. No plugin can replace one of those."""
        self.kind = kind
        self.group = f"looptk.{kind}s"
        self.built_in = built_in
        self._protocol = protocol
        self._loaded: dict[str, T] = {}

    def names(self) -> list[str]:
        """Return every name, looptk's own first, without loading any."""
        return [*self.built_in, *self.plugin_names()]

    def plugin_names(self) -> list[str]:
        """Return the names that other packages add, without loading any."""
        offered = {entry.name for entry in self._entry_points()}
        return sorted(offered - self.built_in.keys())

    def load(self, name: str) -> T:
        """Return what has this name. Raises PluginError."""
        if name not in self._loaded:
            if name in self.built_in:
                self._loaded[name] = pkgutil.resolve_name(self.built_in[name])
            else:
                self._loaded[name] = self._load_plugin(self._entry_point(name))
        return self._loaded[name]

    def _entry_points(self) -> list["EntryPoint"]:
        # Imported late: it is slow, and a project that uses no plugin never needs it.
        from importlib.metadata import entry_points

        return list(entry_points(group=self.group))

    def _entry_point(self, name: str) -> "EntryPoint":
        found = [entry for entry in self._entry_points() if entry.name == name]
        if len(found) > 1:
            packages = listed(sorted(_package_of(entry) for entry in found))
            raise PluginError(
                f"The {self.kind} `{name}` is offered by several packages ({packages}). "
                "Uninstall all but one."
            )
        if not found:
            known = self.names()
            raise PluginError(
                f"There is no {self.kind} named `{name}`.{did_you_mean(name, known)} "
                f"Install its plugin beside looptk, or use one that is installed: "
                f"{listed(known, 20) or 'none is'}."
            )
        return found[0]

    def _load_plugin(self, entry: "EntryPoint") -> T:
        try:
            plugin = entry.load()
            if isinstance(plugin, type):
                plugin = plugin()
        except (Exception, SystemExit) as error:  # a plugin's import may do anything
            _logger.exception("the %s plugin %s failed to load", self.kind, entry.name)
            raise self._unusable(entry, f"{type(error).__name__}: {error}") from error
        missing = [name for name in _members(self._protocol) if not hasattr(plugin, name)]
        if missing:
            raise self._unusable(entry, f"it lacks {listed(missing, 20)}")
        module = entry.module.partition(".")[0]
        if module != "looptk":
            _packages_by_module[module] = _package_of(entry)
        return cast(T, plugin)

    def _unusable(self, entry: "EntryPoint", cause: str) -> PluginError:
        return PluginError(
            f"The {self.kind} plugin `{entry.name}`, from {_package_of(entry)}, failed to load "
            f"({one_line(cause, 300)}). Fix or reinstall that package."
        )


def _package_of(entry: "EntryPoint") -> str:
    if entry.dist:
        return f"{entry.dist.name} {entry.dist.version}"
    return entry.module


def _members(protocol: type) -> list[str]:
    """Return the names of a protocol's public attributes and methods."""
    names = {*protocol.__annotations__, *vars(protocol)}
    return sorted(name for name in names if not name.startswith("_"))
