"""The checks behind `doctor`, which `run` also makes before it claims anything. None spends a token."""

import os
import posixpath
import shlex
import shutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass

from looptk.agents import adapters, sandbox
from looptk.cluster import connection
from looptk.config import FILE, Agent
from looptk.errors import LooptkError
from looptk.process import programs
from looptk.referee import preparation, runners
from looptk.trunk.view import Trunk


@dataclass(frozen=True)
class Check:
    name: str
    found: str
    remedy: str | None = None
    """None if all is well."""
    required: bool = True


def require(trunk: Trunk) -> None:
    if failed := [check for check in tools(trunk) if check.remedy]:
        raise LooptkError(
            "\n".join(f"{FILE}: {check.name}: {check.found}. {check.remedy}" for check in failed)
        )


def tools(trunk: Trunk) -> Iterator[Check]:
    config, home = trunk.config, trunk.project.home
    path = preparation.environment(config, home, home).get("PATH", os.defpath)
    if config.cluster:
        yield _cluster(trunk, config.cluster)
    for suite in () if config.cluster else config.tests:
        line = suite.command or runners.named(suite.runner).command
        yield _command(
            trunk,
            "tests.command",
            line,
            suite.cwd,
            path,
            line_number=trunk.line_of("tests", "command"),
        )
    if config.wire:
        yield _command(trunk, "wire", config.wire, ".", path)
    for role in config.roles:
        if agent := config.agents.playing(role):
            yield from (
                () if config.cluster else _agent(trunk, role, agent, agent.env.get("PATH", path))
            )
        else:
            uncommitted = trunk.project.settings.agents.playing(role)
            remedy = (
                "Commit the file."
                if uncommitted
                else f"Add `agents.{role}` or `agents.default`, or change `stages`, and commit it."
            )
            yield Check(role, f"no agent is named on {trunk.project.trunk}", remedy)
    if config.sandbox and not config.cluster:
        problem = sandbox.unavailable()
        yield Check(
            "sandbox",
            problem or "bubblewrap works",
            problem and "Install bubblewrap, on Linux, or set `sandbox: false`.",
        )


def _cluster(trunk: Trunk, address: str) -> Check:
    if (trunk.project.repository.common / "shallow").exists():
        return Check(
            "cluster", "a shallow clone cannot be sent to workers", "Run: git fetch --unshallow"
        )
    try:
        connection.client(address)
    except LooptkError as error:
        found, _, remedy = str(error).partition(". ")
        return Check("cluster", found, remedy)
    return Check("cluster", f"{address} answers")


def _command(
    trunk: Trunk, name: str, line: str, cwd: str, path: str, line_number: int | None = None
) -> Check:
    name = f"{name} (line {line_number})" if line_number else name
    try:
        program = next(word for word in shlex.split(line) if not programs.is_assignment(word))
    except (ValueError, StopIteration):
        return Check(name, f"`{line}` is not a whole shell command", "Mend its quotes.")
    if programs.is_computed(program):
        return Check(name, line)
    if "/" in program and not program.startswith("/"):
        inside = posixpath.normpath(f"{cwd}/{program}")
        furnished = trunk.config.setup or trunk.config.copy or "bin/" in program
        found = bool(trunk.objects.entry(trunk.commit, inside)) or bool(
            furnished and (trunk.config.setup or (trunk.project.home / inside).exists())
        )
        return (
            Check(name, line)
            if found
            else Check(
                name, f"{program} is not committed on trunk", "Commit it, or give its full path."
            )
        )
    known = shutil.which(program, path=path) or (
        trunk.config.setup and "/" not in program and name.startswith("tests")
    )
    if not known and "/" not in program:  # a keyword or a built-in of the shell
        known = programs.is_found(program, {"PATH": path})
    return (
        Check(name, line)
        if known
        else Check(
            name,
            f"`{line}` cannot be run: {program} was not found",
            "Install it, or mend the command and commit it.",
        )
    )


def _agent(trunk: Trunk, role: str, agent: Agent, path: str) -> Iterator[Check]:
    if agent.command:
        yield _command(trunk, role, agent.command, ".", path)
    else:
        adapter = adapters.named(agent.use)
        found = shutil.which(agent.program or adapter.program, path=path)
        yield (
            Check(role, found)
            if found
            else Check(
                role, f"{agent.program or adapter.program} was not found", f"Run: {adapter.install}"
            )
        )
    if agent.key_env and not (os.environ.get(agent.key_env) or agent.env.get(agent.key_env)):
        yield Check(f"{role}'s key", f"${agent.key_env} is not set", "Export it.")
    if agent.endpoint:
        yield _endpoint(f"{role}'s endpoint", agent.endpoint)


def _endpoint(name: str, url: str) -> Check:
    import urllib.request

    try:
        parts = urllib.parse.urlsplit(url)
        if parts.scheme in urllib.request.getproxies() and not urllib.request.proxy_bypass(
            parts.netloc
        ):
            return Check(name, f"{url} is behind a proxy, and was not tried")
        socket.create_connection(
            (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 5
        ).close()
    except (OSError, ValueError) as error:
        return Check(
            name, f"{url} does not answer ({error})", "Start the server, or mend `endpoint`."
        )
    return Check(name, f"{url} answers")
