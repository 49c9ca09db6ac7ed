"""What must be right before anything is claimed. `doctor` shows the same checks.

None of them spends a token.
"""

import os
import posixpath
import shlex
import shutil
import socket
from collections.abc import Iterator
from dataclasses import dataclass

from looptk.agents import sandbox
from looptk.agents.adapters.registry import ADAPTERS
from looptk.cluster import connection
from looptk.config import FILE, Agent, PluginGate
from looptk.errors import FileError, LooptkError
from looptk.git import commits
from looptk.process import programs
from looptk.project.project import Project
from looptk.referee import preparation
from looptk.referee.gates.registry import GATES
from looptk.referee.runners.registry import RUNNERS, command_of
from looptk.registry import PluginError
from looptk.trunk.view import Trunk

_CONNECT_TIMEOUT = 5


@dataclass(frozen=True)
class Check:
    name: str
    found: str
    remedy: str | None = None
    """None if all is well."""
    required: bool = True

    @classmethod
    def failed_with(cls, name: str, error: LooptkError) -> "Check":
        """Split an error's message into what was found and what to do."""
        found, _, remedy = str(error).partition(". ")
        return cls(name, found, remedy or "Fix that.")


def require(project: Project, names: tuple[str, ...] = ()) -> None:
    """Raise an error unless home can take commits, these rows exist and the runners load."""
    commits.require_identity(project.home.require_ready())
    backlog = project.files.backlog()
    for name in names:
        backlog.require(name)
    for warning in backlog.warnings():
        project.warn(warning)
    trunk = Trunk(project)
    if project.working_config != trunk.config:
        project.warn(
            f"{FILE} has changes that are not committed on {trunk.name}. "
            "They are not in force until they are."
        )
    require_runners(trunk)


def require_runners(trunk: Trunk) -> None:
    """Raise an error, with the setting's line, for a runner that is unknown or fails to load."""
    for number, suite in enumerate(trunk.config.tests):
        try:
            RUNNERS.load(suite.runner)
        except PluginError as error:
            raise FileError(FILE, trunk.line_of("tests", number, "runner"), str(error)) from None


def require_tools(project: Project, trunk: Trunk) -> None:
    """Raise an error unless every program and plugin that the configuration names is there."""
    problems = tool_problems(project, trunk)
    if problems:
        raise LooptkError("\n".join(problems))


def tool_problems(project: Project, trunk: Trunk) -> list[str]:
    failed = [check for check in tools(project, trunk) if check.remedy]
    return [f"{FILE}: {check.name}: {check.found}. {check.remedy}" for check in failed]


def tools(project: Project, trunk: Trunk) -> list[Check]:
    """Return a check for each program, server and plugin that a run needs."""
    return list(_ToolChecks(project, trunk).all())


class _ToolChecks:
    def __init__(self, project: Project, trunk: Trunk) -> None:
        self._project = project
        self._trunk = trunk
        self._config = trunk.config
        self._home = project.home.path
        environment = preparation.environment(trunk.config, self._home, self._home)
        self._path = environment.get("PATH", os.defpath)

    def all(self) -> Iterator[Check]:
        """With a cluster, tests and agents run on its workers, which check for themselves."""
        config = self._config
        if config.cluster:
            yield self._cluster(config.cluster)
        else:
            yield from self._suites()
        if config.wire:
            yield self._command("wire", config.wire, self._path)
        yield from self._plugin_gates()
        for role in config.roles:
            agents = config.agents.playing(role)
            if not agents:
                yield self._missing_agent(role)
            for agent in () if config.cluster else agents:
                yield from self._agent(role, agent)
        if config.sandbox and not config.cluster:
            yield _sandbox()

    def _cluster(self, address: str) -> Check:
        if (self._project.repository.common / "shallow").exists():
            found = "a shallow clone cannot be sent to workers"
            return Check("cluster", found, "Run: git fetch --unshallow")
        try:
            connection.client(address)
        except LooptkError as error:
            return Check.failed_with("cluster", error)
        return Check("cluster", f"{address} answers")

    def _suites(self) -> Iterator[Check]:
        for number, suite in enumerate(self._config.tests):
            name = "tests.command"
            line_number = self._trunk.line_of("tests", number, "command")
            if line_number:
                name += f" (line {line_number})"
            line = command_of(suite)
            yield self._command(name, line, self._path, suite.cwd, setup_may_install=True)

    def _plugin_gates(self) -> Iterator[Check]:
        for name, gate in self._config.gates.items():
            if not isinstance(gate, PluginGate):
                continue
            try:
                GATES.load(gate.use)
            except PluginError as error:
                yield Check.failed_with(f"{name} gate", error)
            else:
                yield Check(f"{name} gate", f"the plugin {gate.use}")

    def _missing_agent(self, role: str) -> Check:
        found = f"no agent is named on {self._trunk.name}"
        if self._project.working_config.agents.playing(role):
            return Check(role, found, "Commit the file.")
        remedy = f"Add `agents.{role}` or `agents.default`, or change `stages`, and commit it."
        return Check(role, found, remedy)

    def _agent(self, role: str, agent: Agent) -> Iterator[Check]:
        path = agent.env.get("PATH", self._path)
        if agent.use:
            yield _adapters_program(role, agent.use, agent.program, path)
        elif agent.command:
            yield self._command(role, agent.command, path)
        if agent.key_env and not (os.environ.get(agent.key_env) or agent.env.get(agent.key_env)):
            yield Check(f"{role}'s key", f"${agent.key_env} is not set", "Export it.")
        if agent.endpoint:
            yield _endpoint(f"{role}'s endpoint", agent.endpoint)

    def _command(
        self, name: str, line: str, path: str, cwd: str = ".", setup_may_install: bool = False
    ) -> Check:
        """Check that the first program of a command line will be found in a new checkout."""
        try:
            program = next(word for word in shlex.split(line) if not programs.is_assignment(word))
        except (ValueError, StopIteration):
            return Check(name, f"`{line}` is not a whole shell command", "Fix its quotes.")
        if programs.is_computed(program):
            return Check(name, line)

        if "/" in program and not program.startswith("/"):
            if self._will_be_in_a_checkout(program, cwd):
                return Check(name, line)
            remedy = "Commit it, or give its full path."
            return Check(name, f"{program} is not committed on trunk", remedy)

        if shutil.which(program, path=path):
            return Check(name, line)
        if "/" not in program:
            is_left_to_setup = setup_may_install and self._config.setup
            # The shell also knows its own keywords and built-ins.
            if is_left_to_setup or programs.is_found(program, {"PATH": path}):
                return Check(name, line)
        found = f"`{line}` cannot be run: {program} was not found"
        if "\xa0" in program:
            return Check(name, found, "It has a no-break space: type it again, and commit it.")
        return Check(name, found, "Install it, or fix the command and commit it.")

    def _will_be_in_a_checkout(self, program: str, cwd: str) -> bool:
        from_the_root = posixpath.normpath(f"{cwd}/{program}")
        if self._trunk.has(from_the_root) or self._config.setup:
            return True
        may_come_from_home = bool(self._config.copy) or "bin/" in program
        return may_come_from_home and (self._home / from_the_root).exists()


def _adapters_program(role: str, adapter_name: str, program: str | None, path: str) -> Check:
    try:
        adapter = ADAPTERS.load(adapter_name)
    except PluginError as error:
        return Check.failed_with(role, error)
    program = program or adapter.program
    found = shutil.which(program, path=path)
    if found:
        return Check(role, found)
    return Check(role, f"{program} was not found", f"Run: {adapter.install}")


def _sandbox() -> Check:
    problem = sandbox.unavailable()
    if problem:
        return Check("sandbox", problem, "Install bubblewrap, on Linux, or set `sandbox: false`.")
    return Check("sandbox", "bubblewrap works")


def _endpoint(name: str, url: str) -> Check:
    import urllib.parse
    import urllib.request  # late: it is slow to import, and `status` and `check` never need it

    try:
        parts = urllib.parse.urlsplit(url)
        has_a_proxy = parts.scheme in urllib.request.getproxies()
        if has_a_proxy and not urllib.request.proxy_bypass(parts.netloc):
            return Check(name, f"{url} is behind a proxy, and was not tried")
        usual_port = 443 if parts.scheme == "https" else 80
        address = (parts.hostname, parts.port or usual_port)
        socket.create_connection(address, _CONNECT_TIMEOUT).close()
    except (OSError, ValueError) as error:
        remedy = "Start the server, or fix `endpoint`."
        return Check(name, f"{url} does not answer ({error})", remedy)
    return Check(name, f"{url} answers")
