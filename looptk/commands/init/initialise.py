"""Writes what a repository lacks. It overwrites nothing and commits nothing."""

import dataclasses
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from looptk import config as configuration
from looptk.commands.init import detection, hooking, interactive, seeding
from looptk.config import FILE, Config
from looptk.errors import FileError, LooptkError
from looptk.git.checkouts import Checkout
from looptk.git.command import git
from looptk.git.repository import HEADS
from looptk.project.project import BRANCHES, Project
from looptk.project.run_lock import Event
from looptk.project.worktrees import AGENT
from looptk.referee import commit_hooks, links, preparation
from looptk.referee.executor import SuiteRequest
from looptk.referee.results import CaseResult, SuiteRun
from looptk.referee.verify import Bar
from looptk.resources import render
from looptk.state import backlog, files, followups, pointer
from looptk.task.session import Session
from looptk.text import counted, listed, slug

_HEADROOM = 5


@dataclass(frozen=True)
class Wishes:
    agent: str | None = None
    """An adapter's name."""
    command: str | None = None
    """The agent's command line."""
    from_tests: bool | None = None
    """None: ask, or with nobody to ask, do it if there is no CSV yet."""
    known_failing: bool = False
    hooks: bool = True


@dataclass
class Done:
    home: Path
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    todo: list[str] = field(default_factory=list)


def separate_trunk(project: Project, name: str) -> Path:
    """Check a branch out in a worktree of its own, unless it has one, and return where it is."""
    repository = project.repository
    if name.startswith(("-", BRANCHES)) or not repository.git(
        "check-ref-format", "--normalize", HEADS + name, allow=(1,)
    ):
        raise LooptkError(
            f"`{name}` cannot be trunk. Pick a branch name such as: looptk init --trunk nightly"
        )
    if project.settings.trunk not in (None, name):
        raise FileError(
            FILE,
            None,
            f"already names {project.settings.trunk} as trunk. Change `trunk:` there first.",
        )
    if found := next(
        (tree for tree in project.worktrees if tree.branch == name and tree.present), None
    ):
        return found.path
    path = project.folder / f"trunk-{slug(name)}"
    start = (name,) if repository.resolve(HEADS + name) else ("--no-track", "-b", name, "HEAD")
    with project.locked():
        git(
            repository.here or project.worktrees[0].path, "worktree", "add", "--quiet", path, *start
        )
    return path


def initialise(session: Session, wishes: Wishes, ask: Callable[[str, bool], bool]) -> Done:
    project = session.project
    done, existing = Done(project.require_home()), project.read(FILE)
    # Only for an agent that was asked for, not one that was merely found.
    extras = interactive.splices(project, wishes.agent) if wishes.agent else {}
    has_rows = project.read(project.places.requirements) is not None
    taken = project.backlog() if has_rows else None
    detected = detection.suites(project.repository.here or project.home, project.home)
    setup = " && ".join(each.setup for each in detected if each.setup) or None
    config = (
        project.settings
        if existing
        else Config(tests=tuple(each.suite for each in detected), setup=setup)
    )
    if not existing and not wishes.command and not wishes.agent and (found := detection.agent()):
        wishes = dataclasses.replace(wishes, agent=found)
        done.notes.append(f"Agent: {found} (found on PATH)")
    if not existing:
        done.notes += [f"Tests: {each.suite.command} (from {each.how})" for each in detected]

    failing: list[CaseResult] = []
    seconds = None
    if (
        not existing
        or wishes.from_tests
        or wishes.known_failing
        or (not has_rows and wishes.from_tests is None)
    ):
        seen, seconds = _measure(session, config, done)
        open_links = [links.of(row, config.tests) for row in taken or () if row.is_open]
        failing = Bar(config, tuple(filter(None, open_links))).unexpected(seen)
    rows = seeding.rows_for(failing, taken.rows if taken else (), project.read)
    question = f"Make {counted(len(rows), 'row')} from the tests that fail?"
    wanted = False if wishes.known_failing else wishes.from_tests
    if rows and not (ask(question, not has_rows) if wanted is None else wanted):
        rows = []
        if not existing and (wishes.known_failing or ask("Record them as known to fail?", False)):
            known = [
                tuple(result.id for result in failing if result.suite == n)
                for n in range(len(config.tests))
            ]
            suites = (
                dataclasses.replace(suite, known_failing=ids)
                for suite, ids in zip(config.tests, known, strict=True)
            )
            config = dataclasses.replace(config, tests=tuple(suites))
        else:
            advice = f"make rows (looptk init --from-tests), or list under `tests.known_failing`: {listed(each.id for each in failing)}"
            done.todo.append(
                f"Trunk is red, with {counted(len(failing), 'failing test')} and no row. Either {advice}"
            )

    if seconds is not None:
        timeout = 60 * max(2, math.ceil(_HEADROOM * seconds / 60))
        config = dataclasses.replace(
            config, tests=tuple(dataclasses.replace(s, timeout=timeout) for s in config.tests)
        )
    _write(project, done, _settings(project, config, wishes, existing), rows, extras)
    if wishes.hooks:
        _hook(done)
    if not configuration.parse(project.read(FILE)).agents.playing("coder"):
        done.todo.append(f"Name your agent under `agents:` in {FILE}.")
    if not project.backlog().rows:
        done.todo.append(
            "Write a failing test, then run `looptk init --from-tests` to give it a row."
        )
    return done


def _hook(done: Done) -> None:
    try:
        (done.written if hooking.configure(done.home) else done.kept).append(commit_hooks.CONFIG)
        hooking.install(done.home)
    except LooptkError as error:
        done.notes.append(f"The hooks are not installed, and the gate holds without them. {error}")


def _measure(session: Session, config: Config, done: Done) -> tuple[SuiteRun, float | None]:
    """Run the suite once where the loop will run it, on home's files as they are now."""
    project = session.project
    tree = Checkout(project.home).snapshot(preparation.caches(config))
    commit = session.objects.draft(tree, [project.tip()], "The files in home\n", AGENT)
    session.observe(Event("", "running the tests once, in a clean checkout", "measure"))
    start = time.monotonic()
    seen = session.examine(SuiteRequest(commit, config, gates=False))
    seconds = time.monotonic() - start
    if seen.faults:
        done.todo.append(f"Set `tests.command` in {FILE}: {seen.faults[0].text}")
        return SuiteRun(), None
    done.notes.append(
        f"{counted(len(seen.passed), 'test')} passed and {len(seen.failed)} failed, in {seconds:.1f} s."
    )
    return seen, seconds


def _settings(project: Project, config: Config, wishes: Wishes, existing: bytes | None) -> bytes:
    trunk = None if project.trunk in ("main", "master") else project.trunk
    if not existing:
        return os.fsencode(
            render("files/looptk.yaml.j2", config=config, trunk=trunk, wishes=wishes, text=_quoted)
        )
    if not trunk or project.settings.trunk:
        return existing
    extended = existing.rstrip(b"\n") + f"\ntrunk: {_quoted(trunk)}\n".encode()
    try:
        configuration.parse(extended)
    except FileError:
        raise FileError(
            str(project.home / FILE), None, f"must name its trunk. Add: trunk: {_quoted(trunk)}"
        ) from None
    return extended


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _write(
    project: Project,
    done: Done,
    settings: bytes,
    rows: list[dict[str, str]],
    extras: dict[str, interactive.Splice],
) -> None:
    places = project.places
    splices: dict[str, Callable[[bytes | None], bytes]] = {
        FILE: lambda _: settings,
        places.requirements: lambda data: (
            data if data and not rows else backlog.add_rows(data, places.requirements, rows)
        ),
        places.next: lambda data: data or pointer.write(None, places.next),
        places.followups: lambda data: data or followups.SKELETON,
        **extras,
    }
    with project.writing():
        for path, splice in splices.items():
            splice(project.read(path))  # a broken file fails here, before anything is written
        for path, splice in splices.items():
            before = project.read(path)
            files.update(project.home / path, splice)
            (done.kept if project.read(path) == before else done.written).append(path)
    done.rows = [row["req_id"] for row in rows]
