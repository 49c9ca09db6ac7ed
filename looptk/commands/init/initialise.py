"""Writes what a repository lacks. It overwrites nothing and commits nothing."""

import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from looptk import config as configuration
from looptk.commands.importing import formats, merging
from looptk.commands.init import commit_forms, detection, hooking, interactive, seeding
from looptk.commands.init.guess import config_of
from looptk.commands.init.interactive import Splice
from looptk.commands.init.measuring import Measured, Measuring
from looptk.config import FILE, Config
from looptk.errors import FileError, LooptkError
from looptk.git.changes import Change
from looptk.referee import links
from looptk.referee.commit_hooks.pre_commit_config import CONFIG
from looptk.referee.results import CaseResult
from looptk.referee.verify import Bar
from looptk.resources import render
from looptk.state import backlog, files, followups, pointer
from looptk.state.places import Places
from looptk.task.session import Session
from looptk.text import counted, listed
from looptk.trunk import messages

Ask = Callable[[str, bool], bool]
"""Puts a yes-or-no question to the person. The second argument is the default."""

_TESTS_AND_CODE = r"""(?x)
    \.(?: py | go | rs | [cm]?[jt]sx? | java | kt | c | cpp | h )$
    | (?:^|/) (?: tests?/ | testdata/ | __\w+__/ | \.gitignore$ | go\.(?:mod|sum)$ | Cargo\.toml$
                | package(?:-lock)?\.json$ | tsconfig\.json$ | pyproject\.toml$ | pytest\.ini$ )
"""
_TIMEOUT_HEADROOM = 5
_SHORTEST_TIMEOUT_MINUTES = 2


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
    uncommitted: list[str] = field(default_factory=list)
    """The person's own tests and code, on which the results rest, and their agent's script."""
    needs_a_row: bool = False
    subject: str = ""
    """For the person's commit."""


def initialise(session: Session, wishes: Wishes, ask: Ask) -> Done:
    """Set the repository up, and return what was done and what is left to do."""
    return _SetUp(session, wishes, ask).run()


class _SetUp:
    def __init__(self, session: Session, wishes: Wishes, ask: Ask) -> None:
        project = session.project
        self._session = session
        self._project = project
        self._wishes = wishes
        self._ask = ask
        self._done = Done(project.home.require_checked_out())
        self._existing_settings = project.home.read(FILE)
        has_a_csv = project.home.read(project.places.requirements) is not None
        self._backlog = project.files.backlog() if has_a_csv else None
        self._config = project.working_config
        self._has_results = True
        self._last_run: tuple[Measuring, Measured] | None = None

    def run(self) -> Done:
        home = self._project.home
        # Only for an agent that was asked for, and not one that is merely found.
        agent = self._wishes.agent
        agents_files = interactive.splices(home.read, agent) if agent else {}
        if not self._existing_settings:
            self._find_an_agent()
        rows = self._rows_for(self._run_the_tests()) if self._should_run_the_tests() else []

        settings = self._settings()
        state_files = _state_files(self._project.places, rows)
        self._write({FILE: lambda _: settings, **state_files, **agents_files})
        self._done.rows = [row["req_id"] for row in rows]
        self._offer_a_backlog()
        if self._wishes.hooks:
            self._install_hooks()
        if self._last_run:
            measuring, measured = self._last_run
            measuring.keep_as_baseline(measured, self._done.written)

        if not configuration.parse(home.read(FILE)).agents.playing("coder"):
            self._done.todo.append(f"Name your agent under `agents:` in {FILE}.")
        self._done.subject = messages.as_a_note("Set up looptk", self._config.commit.notes)
        if self._has_results and not self._project.files.backlog().rows:
            self._done.needs_a_row = True
        return self._done

    def _offer_a_backlog(self) -> None:
        home = self._done.home
        try:
            found = listed(path.relative_to(home).as_posix() for path in formats.found_in(home))
            if not found or not merging.run(self._project, [], dry_run=True)["added"]:
                return
            if not self._ask(f"Make rows of the backlog in {found}?", False):
                self._done.todo.append(f"To make rows of the backlog in {found}: looptk import")
                return
            facts = merging.run(self._project, [])
        except LooptkError as error:
            self._done.notes.append(f"A backlog was found, and could not be read. {error}")
            return
        self._done.rows += facts["added"]
        self._done.written = list(dict.fromkeys([*self._done.written, facts["file"]]))
        left_out = f"{len(facts['skipped'])} left out; see: looptk import --dry-run"
        self._done.notes.append(f"Read {counted(facts['read'], 'item')} in {found}, {left_out}")

    def _find_an_agent(self) -> None:
        if not self._wishes.command and not self._wishes.agent:
            found = detection.agent()
            if found:
                self._wishes = replace(self._wishes, agent=found)
                self._done.notes.append(f"Agent: {found} (found on PATH)")

    def _should_run_the_tests(self) -> bool:
        wishes = self._wishes
        if not self._existing_settings or wishes.from_tests or wishes.known_failing:
            return True
        return self._backlog is None and wishes.from_tests is None

    def _run_the_tests(self) -> list[CaseResult]:
        """Run the suite where the loop will, on home's files. Returns failures that have no row."""
        measured = self._measure()
        seen = measured.seen
        seconds = measured.seconds
        is_excused = self._wishes.known_failing and seen.failed and not seen.faults
        if measured.problem and not is_excused:
            self._done.todo.append(measured.problem)
            self._has_results = False
            return []
        if measured.complaint:
            self._done.todo.append(measured.complaint)

        passed = counted(len(seen.passed), "test")
        self._done.notes.append(
            f"{passed} passed and {len(seen.failed)} failed, in {seconds:.1f} s."
        )
        minutes = max(_SHORTEST_TIMEOUT_MINUTES, math.ceil(_TIMEOUT_HEADROOM * seconds / 60))
        suites = tuple(replace(suite, timeout=60 * minutes) for suite in self._config.tests)
        self._config = replace(self._config, tests=suites)

        open_links = [links.of(row, suites) for row in self._backlog or () if row.is_open]
        return Bar(self._config, tuple(filter(None, open_links))).unexpected(seen)

    def _measure(self) -> Measured:
        """Run the configured suites or, with no settings yet, find out how they are run."""
        if self._existing_settings:
            measuring = Measuring(self._session, self._config)
            measured = measuring.run(self._config)
        else:
            home = self._project.home.path
            suites = detection.suites(self._project.repository.here or home, home)
            measuring = Measuring(self._session, config_of([guesses[0] for guesses in suites]))
            measured = measuring.best(suites)
            self._config = replace(measured.config, commit=commit_forms.chosen(home))
        self._last_run = measuring, measured
        self._done.notes += measuring.notes
        agents_words = map(os.path.normpath, (self._wishes.command or "").split())
        needed = {*agents_words, *(each.path for each in measuring.uncommitted if _is_needed(each))}
        self._done.uncommitted = [
            each.path for each in measuring.uncommitted if each.path in needed
        ]
        return measured

    def _rows_for(self, failing: list[CaseResult]) -> list[dict[str, str]]:
        """Return rows for the failing tests, if they are wanted. Else the tests may be excused."""
        taken = self._backlog.rows if self._backlog else ()
        rows = seeding.rows_for(failing, taken, self._done.home)
        if not rows or self._wants_rows(len(rows)):
            return rows
        if not self._existing_settings and self._wants_known_failing():
            self._config = _with_known_failing(self._config, failing)
            return []
        self._done.todo.append(
            f"Trunk is red, with {counted(len(failing), 'failing test')} and no row. "
            "Either make rows (looptk init --from-tests), "
            f"or list under `tests.known_failing`: {listed(each.id for each in failing)}"
        )
        return []

    def _wants_rows(self, number: int) -> bool:
        if self._wishes.known_failing:
            return False
        if self._wishes.from_tests is not None:
            return self._wishes.from_tests
        question = f"Make {counted(number, 'row')} from the tests that fail?"
        return self._ask(question, self._backlog is None)

    def _wants_known_failing(self) -> bool:
        return self._wishes.known_failing or self._ask("Record them as known to fail?", False)

    def _settings(self) -> bytes:
        """Return the content of the settings file. An existing one gains `trunk:` at most."""
        name = self._project.trunk.name
        trunk = None if name in ("main", "master") else name
        if not self._existing_settings:
            values = {"config": self._config, "trunk": trunk, "wishes": self._wishes}
            return os.fsencode(render("files/looptk.yaml.j2", text=_quoted, **values))
        if not trunk or self._project.working_config.trunk:
            return self._existing_settings

        line = f"trunk: {_quoted(trunk)}"
        extended = self._existing_settings.rstrip(b"\n") + f"\n{line}\n".encode()
        try:
            configuration.parse(extended)
        except FileError:
            file = str(self._project.home.path / FILE)
            raise FileError(file, None, f"must name its trunk. Add: {line}") from None
        return extended

    def _write(self, splices: dict[str, Splice]) -> None:
        home = self._project.home
        with self._project.lock.writing():
            for path, splice in splices.items():
                splice(home.read(path))  # a broken file fails here, before anything is written
            for path, splice in splices.items():
                before = home.read(path)
                files.update(home.path / path, splice)
                self._note_file(path, was_written=home.read(path) != before)

    def _install_hooks(self) -> None:
        try:
            self._note_file(CONFIG, was_written=hooking.configure(self._done.home))
            hooking.install(self._done.home)
        except LooptkError as error:
            note = f"The hooks are not installed, and the gate holds without them. {error}"
            self._done.notes.append(note)

    def _note_file(self, path: str, was_written: bool) -> None:
        if was_written:
            self._done.written.append(path)
        else:
            self._done.kept.append(path)


def _is_needed(change: Change) -> bool:
    """Return whether the tests may need an uncommitted file. Any other may be a private one."""
    return bool(change.old or re.search(_TESTS_AND_CODE, change.path))


def _with_known_failing(config: Config, failing: list[CaseResult]) -> Config:
    suites = []
    for number, suite in enumerate(config.tests):
        names = tuple(result.id for result in failing if result.suite == number)
        suites.append(replace(suite, known_failing=names))
    return replace(config, tests=tuple(suites))


def _state_files(places: Places, rows: list[dict[str, str]]) -> dict[str, Splice]:
    def with_rows(data: bytes | None) -> bytes:
        if data and not rows:
            return data
        return backlog.add_rows(data, places.requirements, rows)

    return {
        places.requirements: with_rows,
        places.next: lambda data: data or pointer.write(None, places.next),
        places.followups: lambda data: data or followups.SKELETON,
    }


def _quoted(text: str) -> str:
    """Return text as a YAML string. JSON's spelling is one of YAML's."""
    return json.dumps(text, ensure_ascii=False)
