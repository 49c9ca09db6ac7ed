"""Tells what a worker lacks from what a task got wrong, so that the first costs no assist."""

import dataclasses
import posixpath
import re
import shlex
from collections.abc import Callable

from looptk.agents import adapters, sandbox
from looptk.agents.attempt import Site
from looptk.config import Agent
from looptk.errors import LooptkError
from looptk.process import programs
from looptk.process.supervisor import Supervisor
from looptk.referee.executor import SuiteExecutor, SuiteRequest
from looptk.referee.results import RunFault, SuiteRun

_NOT_FOUND = (
    r"(?m)^/bin/sh: .*(?:not found|No such file or directory)$|^\S*python\S*: No module named .*"
)


def require_agent(agent: Agent, site: Site, is_on_trunk: Callable[[str], bool]) -> None:
    env = {**site.env, **agent.env}
    program = (
        _first_word(agent.command)
        if agent.command
        else agent.program or adapters.named(agent.use).program
    )
    # A script that trunk has can be missing only through the task's own work.
    if program and not (re.match(r"[^/]+/", program) and is_on_trunk(posixpath.normpath(program))):
        if not programs.is_found(program, env, site.cwd):
            raise LooptkError(f"{program} was not found")
    if agent.key_env and not env.get(agent.key_env):
        raise LooptkError(f"${agent.key_env} is not set")
    if site.sandbox and (problem := sandbox.unavailable()):
        raise LooptkError(f"there is no sandbox: {problem}")


def _first_word(line: str) -> str | None:
    """None if only the shell can tell."""
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return None
    for word in words:
        if word.startswith("PATH=") or programs.is_computed(word):
            return None
        if not programs.is_assignment(word):
            return word
    return None


def examine(
    order: SuiteRequest, trunk: str, bench: SuiteExecutor, supervisor: Supervisor
) -> SuiteRun:
    """A task's work can itself break a command, so the worker is blamed only if trunk fares no better on it."""
    seen = bench.examine(order, supervisor)
    if (missing := _missing(seen)) and order.commit != trunk:
        control = _missing(
            bench.examine(dataclasses.replace(order, commit=trunk, parent=None), supervisor)
        )
        missing = {gate: problem for gate, problem in control.items() if gate in missing}
    if missing:
        raise LooptkError("; ".join(missing.values()))
    return seen


def _missing(seen: SuiteRun) -> dict[str | None, str]:
    """Why each gate could not be started. The tests' own command is under None."""
    missing: dict[str | None, str] = {}
    if texts := [each.text for each in seen.faults if each.kind is RunFault.NO_COMMAND]:
        missing[None] = texts[0]
    for gate in seen.failed_gates:
        if found := re.search(_NOT_FOUND, gate.output):
            missing[gate.name] = f"`{gate.command}` cannot be run: {found[0]}"
    return missing
