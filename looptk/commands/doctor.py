"""The checks behind `doctor`."""

from collections.abc import Callable, Iterator
from typing import Any

from looptk.agents.adapters.registry import ADAPTERS
from looptk.commands import forge_checks, rehearsal
from looptk.commands.init import hooking
from looptk.config import FILE
from looptk.errors import LooptkError
from looptk.git import commits
from looptk.git.command import version
from looptk.loop import preflight
from looptk.loop.preflight import Check
from looptk.project.project import Project
from looptk.referee.gates.registry import GATES
from looptk.referee.runners.registry import RUNNERS
from looptk.registry import PluginError, Registry
from looptk.task.session import Session
from looptk.trunk.view import Trunk

_OLDEST_GIT = (2, 33)
"""For `git worktree add --reason`."""


def everything(project: Project, session: Session | None = None) -> list[Check]:
    """Return every check. If one fails, those that rest on it are left out.

    With a session, the tests and the hooks are really run, as `run` would run them.
    """
    checks = [_attempt(name, look, project) for name, look in _BASICS.items()]
    if not any(check.remedy for check in checks):
        checks += _set_up(project)
    if session and not any(check.remedy and check.required for check in checks):
        checks += rehearsal.checks(session)
    return [*checks, *_plugins()]


def _attempt(name: str, look: Callable[[Project], str], project: Project) -> Check:
    try:
        return Check(name, look(project))
    except LooptkError as error:
        return Check.failed_with(name, error)


def _git(project: Project) -> str:
    installed = ".".join(map(str, version()))
    if version() < _OLDEST_GIT:
        needed = ".".join(map(str, _OLDEST_GIT))
        raise LooptkError(f"version {installed} is too old. Install {needed} or newer.")
    return f"version {installed}"


def _repository(project: Project) -> str:
    home = project.home.require_ready()
    if not project.home.exists:
        return f"{project.trunk.name} is checked out nowhere, so a landing moves only the branch"
    return f"{project.trunk.name} is checked out in {home}"


def _identity(project: Project) -> str:
    return str(commits.require_identity(project.main_worktree))


def _requirements(project: Project) -> str:
    return f"{len(project.files.backlog().open)} open in {project.places.requirements}"


def _configuration(project: Project) -> str:
    preflight.require_runners(Trunk(project))
    return f"{FILE} on {project.trunk.name} is valid"


_BASICS = {
    "git": _git,
    "repository": _repository,
    "identity": _identity,
    "requirements": _requirements,
    "configuration": _configuration,
}


def _set_up(project: Project) -> Iterator[Check]:
    if project.working_config != project.trunk_config():
        found = f"{FILE} has uncommitted changes"
        yield Check("configuration", found, "Commit them to put them in force.", required=False)
    yield from preflight.tools(project, Trunk(project))
    yield from forge_checks.everything(project)
    if hooking.installed(project.home.path):
        yield Check("hooks", "installed")
    else:
        advice = hooking.obstacle(project.home.path) or "Run: looptk init"
        yield Check("hooks", "not installed", advice, required=False)


def _plugins() -> Iterator[Check]:
    """Load each installed plugin. One that this project needs has failed a check above as well."""
    registries: list[Registry[Any]] = [RUNNERS, ADAPTERS, GATES]
    for registry in registries:
        for name in registry.plugin_names():
            label = f"{registry.kind} plugin {name}"
            try:
                registry.load(name)
            except PluginError as error:
                failed = Check.failed_with(label, error)
                yield Check(label, failed.found, failed.remedy, required=False)
            else:
                yield Check(label, "loads")
