"""The remote that has the target. Only looptk's own branches are ever pushed to it."""

import itertools
import re
import threading
from functools import cached_property
from typing import NamedTuple

from looptk.config import FILE
from looptk.errors import FileError, Unavailable
from looptk.forge import finding
from looptk.forge.finding import NoForge
from looptk.forge.protocol import Forge
from looptk.git.repository import HEADS
from looptk.process.supervisor import Ending
from looptk.project import journal
from looptk.project.names import FETCHED, PULL_BRANCHES
from looptk.project.project import Project
from looptk.task.session import supervisor_for
from looptk.text import one_line
from looptk.trunk.push import remote_git

_TARGET = f"{FETCHED}target"
# The person's own remote-tracking refs, tags and FETCH_HEAD stay as they are.
_ONLY_THESE_REFS = ("--refmap=", "--no-tags", "--no-prune-tags", "--no-write-fetch-head")


class Fetched(NamedTuple):
    remote: str
    branch: str
    commit: str

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"


def forge_of(project: Project) -> Forge:
    """Raises NoForge."""
    settings = project.trunk_config().forge
    return finding.forge_at(project.repository.setting(f"remote.{settings.remote}.url"), settings)


class Remote:
    def __init__(self, project: Project, cancel: threading.Event) -> None:
        self._project = project
        self._config = project.trunk_config()
        self._supervisor = supervisor_for(project, journal.PUSH_OUTPUT, cancel)
        self.name = self._config.forge.remote
        if not project.repository.setting(f"remote.{self.name}.url"):
            problem = (
                f"`land: pull-request` needs the remote {self.name}, and there is none. "
                "Add it, or set `forge.remote`."
            )
            raise FileError(FILE, None, problem)
        self.forge: Forge | None = None
        self.why_no_forge = ""
        try:
            self.forge = forge_of(project)
        except NoForge as error:
            self.why_no_forge = str(error)

    @cached_property
    def target(self) -> str:
        """The branch that pull requests are for."""
        named = self._config.pull_requests.target
        if named:
            return named
        listing = self._git("ls-remote", "--symref", "--", self.name, "HEAD")
        found = re.search(rf"(?m)^ref: {HEADS}(\S+)\s+HEAD$", listing)
        if not found:
            raise Unavailable(f"{self.name} has no default branch", "Set `pull_requests.target`")
        return found[1]

    def fetch(self) -> Fetched:
        """Fetch the target and looptk's branches, into refs of looptk's own."""
        refspecs = (
            f"+{HEADS}{self.target}:{_TARGET}",
            f"+{HEADS}{PULL_BRANCHES}*:{FETCHED}{PULL_BRANCHES}*",
        )
        options = ("--quiet", "--prune", "--no-recurse-submodules", *_ONLY_THESE_REFS)
        self._git("fetch", *options, "--", self.name, *refspecs)
        commit = self._project.repository.objects.ref(_TARGET)
        assert commit
        return Fetched(self.name, self.target, commit)

    def tip_of(self, branch: str) -> str | None:
        """Return where a branch of looptk's was at the last fetch; None if it was not there."""
        return self._project.repository.objects.ref(FETCHED + branch)

    def free_branch(self, key: str) -> str:
        first = PULL_BRANCHES + key
        names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
        return next(name for name in names if not self.tip_of(name) and name != self.target)

    def push(self, commit: str, branch: str, over: str | None) -> None:
        """Put a branch at a commit, as long as it is still at `over`."""
        assert branch.startswith(PULL_BRANCHES) and branch != self.target
        lease = f"--force-with-lease={HEADS}{branch}:{over or ''}"
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no", lease)
        self._git("push", *options, "--", self.name, f"{commit}:{HEADS}{branch}")

    def _git(self, verb: str, *arguments: str) -> str:
        seconds = self._config.limits.push_time
        finished = self._supervisor.run(remote_git(self._project, seconds, verb, *arguments))
        if finished.ending is Ending.TIMEOUT:
            why = f"git {verb} did not end within {seconds:g} s (limits.push_time)"
            raise Unavailable(why, f"See that {self.name} answers")
        if not finished.succeeded:
            why = f"git {verb} failed ({one_line(finished.output, 300)})"
            raise Unavailable(why, f"See that git can use {self.name}")
        return finished.output
