"""Tells what a worker lacks from what a task got wrong, so that the first costs no assist."""

import dataclasses
import posixpath
import re
import shlex
from collections.abc import Callable

from looptk.agents import sandbox
from looptk.agents.adapters.registry import adapter_for
from looptk.agents.attempt import Site
from looptk.config import Agent
from looptk.errors import LooptkError
from looptk.process import programs
from looptk.process.supervisor import Supervisor
from looptk.referee.executor import SuiteExecutor, SuiteRequest
from looptk.referee.results import RunFault, SuiteRun


def require_agent(agent: Agent, site: Site, is_on_trunk: Callable[[str], bool]) -> None:
    """Raise an error if this worker lacks the agent's program, its key or the sandbox."""
    env = {**site.env, **agent.env}
    if agent.command:
        program = _first_word(agent.command)
    else:
        program = agent.program or adapter_for(agent.use).program
    if program:
        # A script that trunk has can be missing only through the task's own work.
        is_relative = re.match(r"[^/]+/", program)
        is_trunks_script = is_relative and is_on_trunk(posixpath.normpath(program))
        if not is_trunks_script and not programs.is_found(program, env, site.cwd):
            raise LooptkError(f"{program} was not found")
    if agent.key_env and not env.get(agent.key_env):
        raise LooptkError(f"${agent.key_env} is not set")
    if site.sandbox:
        problem = sandbox.unavailable()
        if problem:
            raise LooptkError(f"there is no sandbox: {problem}")


def _first_word(line: str) -> str | None:
    """Return the program that a command line starts; None if only the shell can tell."""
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


def execute(
    request: SuiteRequest, trunk: str, executor: SuiteExecutor, supervisor: Supervisor
) -> SuiteRun:
    """Run the request, and raise an error if this worker lacks a program for it.

    A task's work can itself break a command, so the worker is blamed only if trunk fares no better.
    """
    seen = executor.execute(request, supervisor)
    missing = _missing_programs(seen)
    if missing and request.commit != trunk:
        control = dataclasses.replace(request, commit=trunk, parent=None)
        on_trunk = _missing_programs(executor.execute(control, supervisor))
        missing = {gate: problem for gate, problem in on_trunk.items() if gate in missing}
    if missing:
        raise LooptkError("; ".join(missing.values()))
    return seen


def _missing_programs(seen: SuiteRun) -> dict[str | None, str]:
    """Return why each gate could not be started. The tests' own command is under None."""
    missing: dict[str | None, str] = {}
    for fault in seen.faults:
        if fault.kind is RunFault.NO_COMMAND:
            missing.setdefault(None, fault.text)
    for gate in seen.failed_gates:
        if gate.missing_program:
            what = gate.command or gate.name
            missing[gate.name] = f"`{what}` cannot be run: {gate.missing_program}"
    return missing
