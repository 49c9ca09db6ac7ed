"""Runs the tests and the gates on a commit, in a clean checkout that nobody else writes to."""

import contextlib
import dataclasses
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from looptk.config import Config, Suite
from looptk.git import changes, checkouts
from looptk.git.checkouts import Checkout
from looptk.git.command import git
from looptk.git.repository import Repository, git_dir
from looptk.process.supervisor import NOT_RUNNABLE, Command, Ending, Finished, Supervisor, shell
from looptk.referee import preparation, runners
from looptk.referee.commit_hooks import commit_hooks
from looptk.referee.links import Link
from looptk.referee.results import Fault, GateFailure, RunFault, SuiteResult, SuiteRun
from looptk.referee.runners.protocol import Selection, Trial
from looptk.state.files import file_lock
from looptk.text import clip


class _Spoiled(Exception):
    def __init__(self, kind: RunFault, text: str) -> None:
        self.fault = Fault(kind, text)


@dataclass(frozen=True)
class SuiteRequest:
    """What to examine. It names commits and holds no state, so it can be carried out anywhere."""

    commit: str
    config: Config
    only: tuple[Link, ...] | None = None
    """Run these tests and no gate."""
    gates: bool = True
    parent: str | None = None
    """Also run the repository's commit hooks, on the change from this commit."""


@dataclass(frozen=True)
class SuiteExecutor:
    repository: Repository
    home: Path
    folder: Path
    locks: Path
    worktree_lock: Callable[[], AbstractContextManager[object]]

    def examine(self, order: SuiteRequest, supervisor: Supervisor) -> SuiteRun:
        config = order.config
        with self.checkout(order.commit, config, supervisor) as checkout:
            env = preparation.environment(config, checkout.path, self.home)
            reports = [
                self._test(suite, checkout.path, env, order.only, supervisor)
                for suite in config.tests
            ]
            rewritten = changes.unstaged(checkout.path)
            faults = tuple(report.fault for report in reports if report.fault)
            gates = order.gates and order.only is None and not faults
            if gates and rewritten:
                checkout.switch(order.commit)
            failed_gates = tuple(self._gates(order, checkout, env, supervisor)) if gates else ()
        results = (
            dataclasses.replace(r, suite=n) if n else r
            for n, report in enumerate(reports)
            for r in report.results
        )
        return SuiteRun(tuple(results), faults, failed_gates, tuple(rewritten))

    def _test(
        self,
        suite: Suite,
        checkout: Path,
        inherited: dict[str, str],
        only: Sequence[Link] | None,
        supervisor: Supervisor,
    ) -> SuiteResult:
        runner, cwd = runners.named(suite.runner), checkout / suite.cwd
        selection = None
        if only is not None:
            if not (
                links := [
                    part for link in only for part in link.parts or (link,) if part.places(suite)
                ]
            ):
                return SuiteResult()
            names = (
                [name for link in links for name in link.names]
                if all(link.names for link in links)
                else []
            )
            selection = Selection(
                tuple(place for link in links for place in link.places(suite)), tuple(names)
            )
        command = preparation.with_homes_tools(
            suite.command or runner.command, cwd, self.home / suite.cwd
        )
        base = {**inherited, **runner.environment(suite, checkout, self.home, inherited)}

        def run(
            line: str,
            env: Mapping[str, str] | None = None,
            on_line: Callable[[str], None] | None = None,
        ) -> Finished:
            finished = supervisor.run(
                Command(shell(line), cwd, {**base, **(env or {})}, suite.timeout), on_line
            )
            output = clip(finished.output.strip(), 1000)
            if finished.ending is Ending.TIMEOUT:
                raise _Spoiled(
                    RunFault.TIMEOUT,
                    f"`{command}` did not end within {suite.timeout:g} s.\n{output}".strip(),
                )
            if finished.status in NOT_RUNNABLE:
                raise _Spoiled(RunFault.NO_COMMAND, f"`{command}` cannot be run: {output}")
            return finished

        with tempfile.TemporaryDirectory(
            prefix="looptk-report-", ignore_cleanup_errors=True
        ) as scratch:
            try:
                return runner.run(
                    Trial(suite, command, checkout, Path(scratch), self.home, selection, run)
                )
            except _Spoiled as spoiled:
                return SuiteResult(fault=spoiled.fault)

    def _gates(
        self, order: SuiteRequest, checkout: Checkout, env: dict[str, str], supervisor: Supervisor
    ) -> Iterator[GateFailure]:
        timeout = max(600, *(suite.timeout for suite in order.config.tests))

        def run(gates: Mapping[str, str]) -> Iterator[GateFailure]:
            for name, line in gates.items():
                line_here = preparation.with_homes_tools(line, checkout.path, self.home)
                finished = supervisor.run(Command(shell(line_here), checkout.path, env, timeout))
                if not finished.succeeded:
                    late = (
                        f"It did not end within {timeout:g} s.\n"
                        if finished.ending is Ending.TIMEOUT
                        else ""
                    )
                    yield GateFailure(name, line, late + clip(finished.output.strip(), 3000))

        yield from run(order.config.gates)
        if order.parent and (hooks := commit_hooks(checkout.path, self.home)):
            # Hooks look at what is staged.
            checkout.switch(order.commit)
            git(checkout.path, "reset", "--quiet", "--soft", order.parent)
            yield from run(hooks)

    @contextlib.contextmanager
    def checkout(self, commit: str, config: Config, supervisor: Supervisor) -> Iterator[Checkout]:
        """The first of the gate's checkouts that is free, holding `commit` and what `setup` made, and nothing else."""
        for number in itertools.count():
            lock = file_lock(self.locks / f"gate-{number}")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                if checkout := self._own(self.folder / f"gate-{number}", commit):
                    self._refresh(checkout, commit, config, supervisor)
                    yield checkout
                    return
            finally:
                lock.release()

    def _own(self, path: Path, commit: str) -> Checkout | None:
        """looptk's checkout at this path, made if need be; None if something else stands there."""
        admin = git_dir(path)
        if (
            admin.parent == self.repository.common / "worktrees"
            and (admin / "HEAD").exists()
            and not (admin / "locked").exists()
        ):
            return Checkout(path) if Checkout(path).preparation is not None else None
        with self.worktree_lock():
            for known in self.repository.worktrees():
                if known.path == path and (checkouts.is_half_made(known) or not path.exists()):
                    checkouts.remove(self.repository, known)
            if path.exists() and any(path.iterdir()):
                return None
            checkout = Checkout.add(self.repository, path, commit, None)
            checkout.ready("")
            return checkout

    def _refresh(
        self, checkout: Checkout, commit: str, config: Config, supervisor: Supervisor
    ) -> None:
        # We hold this checkout's lock, so any lock of git's in it was left by a process that has died.
        for stale in git_dir(checkout.path).glob("*.lock"):
            stale.unlink()
        recipe = preparation.recipe(config, self.repository.objects, commit)
        outdated = checkout.preparation != recipe
        checkout.switch(commit, withheld=True)
        checkout.clean(keep=preparation.caches(config), furniture=not outdated)
        if outdated:
            checkout.ready("")
            preparation.prepare(checkout, config, self.home, supervisor)
            checkout.ready(recipe)
        else:
            preparation.copy_in(checkout.path, config, self.home)
