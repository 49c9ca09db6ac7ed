"""Tries the guesses in a clean checkout, and compares that with home, test by test."""

import posixpath
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from looptk.commands.init import misconfiguration
from looptk.commands.init.guess import Guess, config_of
from looptk.config import FILE, Config
from looptk.git.checkouts import Checkout
from looptk.project.names import AGENT
from looptk.project.run_lock import Event
from looptk.referee import preparation
from looptk.referee.executor import SuiteRequest
from looptk.referee.preparation import SetupFailed
from looptk.referee.results import SuiteRun
from looptk.referee.verify import Bar
from looptk.task import home_comparison
from looptk.task.session import Session
from looptk.text import clip, counted, listed
from looptk.trunk.view import code_of

_BUILD_PRODUCTS = (".so", ".pyd", ".dylib", ".node", ".wasm", "dist", "build", "lib", "out")


@dataclass(frozen=True)
class Measured:
    config: Config
    seen: SuiteRun
    seconds: float
    problem: str | None = None
    """Why the results say nothing about the code."""
    complaint: str | None = None
    """What else a person must mend before work can land."""

    def lacks(self, other: "Measured") -> set[tuple[int, str, str]]:
        """Return the tests that pass in another run, and not in this one."""
        return {each.key for each in other.seen.passed} - {each.key for each in self.seen.passed}

    def is_as_good_as(self, other: "Measured") -> bool:
        return not self.lacks(other) and bool(other.problem or not self.problem)


class Measuring:
    """Runs suites on home's files as they are now, committed or not."""

    def __init__(self, session: Session, config: Config) -> None:
        project = session.project
        tip = project.trunk.tip()
        caches = preparation.caches(config)
        tree = Checkout(project.home.path).snapshot(project.repository, tip, caches).tree
        self.notes: list[str] = []
        self.uncommitted = project.repository.objects.changes(tip, tree)
        self._session = session
        self._objects = project.repository.objects
        self._commit = self._objects.draft(tree, [tip], "The files in home\n", AGENT)

    def run(self, config: Config, borrowed: Iterable[str] = ()) -> Measured:
        commands = listed(str(suite.command or suite.runner) for suite in config.tests)
        self._session.observe(Event("", f"trying in a clean checkout: {commands}", "measure"))
        request = SuiteRequest(self._commit, config, gates=False, borrowed=tuple(borrowed))
        start = time.monotonic()
        try:
            seen = self._session.suites.run(request)
        except SetupFailed as error:
            return Measured(config, SuiteRun(), 0, str(error))
        measured = Measured(config, seen, time.monotonic() - start, self._problem_in(seen))
        exits = Bar(config, ()).unexplained_exits(seen)
        if not exits:
            return measured
        complaint = f"`{exits[0].command}` fails although no test does. Fix that first:"
        return replace(measured, complaint=f"{complaint}\n{clip(exits[0].output, 1500)}")

    def keep_as_baseline(self, measured: Measured, written: Iterable[str]) -> None:
        """Store a run for the trunk that there will be once init's own files are committed too."""
        if measured.problem or measured.config.gates:  # which were not run
            return
        project = self._session.project
        caches = preparation.caches(measured.config)
        now = Checkout(project.home.path).snapshot(project.repository, project.trunk.tip(), caches)
        own = {path: self._objects.entry(now.tree, path) for path in written}
        tree = self._objects.edit(self._commit, own)
        self._session.suites.baselines.store(
            code_of(self._objects, project.places, tree), measured.seen
        )

    def _problem_in(self, seen: SuiteRun) -> str | None:
        if seen.faults:
            return f"Set `tests.command` in {FILE}: {seen.faults[0].text}"
        if not seen.failed:
            return None
        files = [path for path, _ in self._objects.files(self._commit)]
        cause = misconfiguration.cause_in(seen, files, partial(self._objects.read, self._commit))
        if not cause:
            return None
        return (
            f"Tests fail for their set-up, so no rows were made of them. {cause}\n"
            "Fix that, and run: looptk init --from-tests"
        )

    def best(self, suites: Sequence[Sequence[Guess]]) -> Measured:
        """Return the run of the best guess for each suite, with what it needs from home."""
        chosen = [self._first_that_works(guesses) for guesses in suites]
        for guess, _ in chosen:
            self.notes.append(f"Tests: {guess.suite.command} (from {guess.how})")
        if len(chosen) == 1:
            return chosen[0][1]
        return self.run(config_of([guess for guess, _ in chosen]))

    def _first_that_works(self, guesses: Sequence[Guess]) -> tuple[Guess, Measured]:
        tried: list[tuple[Guess, Measured]] = []
        for guess in guesses:
            guess, measured = self._with_what_it_needs(guess)
            if not measured.problem and not measured.complaint:
                likeliest = guesses[0].suite.command
                if tried and likeliest != guess.suite.command:
                    self.notes.append(f"`{likeliest}` does not work in a new checkout.")
                return guess, measured
            tried.append((guess, measured))
        return max(tried, key=lambda each: (not each[1].problem, len(each[1].seen.passed)))

    def _with_what_it_needs(self, guess: Guess) -> tuple[Guess, Measured]:
        """Return the guess, mended so that a clean checkout passes all that home does."""
        clean = self.run(config_of([guess]))
        ignored = home_comparison.ignored_in(self._session.project.home.path, clean.config)
        if not ignored or clean.seen == SuiteRun():  # the second, if `setup` failed
            return guess, clean
        like_home = self.run(clean.config, [path for each in ignored.values() for path in each])
        if clean.is_as_good_as(like_home):
            return guess, clean

        if guess.build and any(name.endswith(_BUILD_PRODUCTS) for name in ignored):
            built = self.run(config_of([guess.building_first()]))
            if built.is_as_good_as(like_home):
                return guess.building_first(), built
        needed = self._fewest(clean, like_home, ignored)
        what = (
            counted(len(clean.lacks(like_home)), "test") if like_home.seen.passed else "The suite"
        )
        note = (
            f"{what} can pass only with the ignored {listed(needed)}, so each checkout gets yours."
        )
        if any(name.endswith(_BUILD_PRODUCTS) for name in needed):
            note += " A copy does not follow its sources: better, build it in `tests.command`."
        self.notes.append(note)
        guess = replace(guess, copy=(*guess.copy, *needed))
        return guess, replace(like_home, config=config_of([guess]))

    def _fewest(
        self, clean: Measured, like_home: Measured, ignored: dict[str, list[str]]
    ) -> list[str]:
        """Return few of the ignored files and folders, which are enough for the tests."""

        def are_enough(names: list[str]) -> bool:
            files = [path for name in names for path in ignored[name]]
            return bool(names) and self.run(clean.config, files).is_as_good_as(like_home)

        def narrowed(names: list[str], others: list[str]) -> list[str]:
            """`names` are enough beside `others`, which are not enough alone."""
            if len(names) == 1:
                return names
            first = names[: len(names) // 2]
            second = names[len(names) // 2 :]
            for half in (first, second):
                if are_enough(others + half):
                    return narrowed(half, others)
            of_the_first = narrowed(first, others + second)
            return of_the_first + narrowed(second, others + of_the_first)

        said = " ".join([str(clean.problem), *(each.detail for each in clean.seen.results)])
        named = [name for name in ignored if _stem(name) in said]
        if 0 < len(named) < len(ignored) and are_enough(named):
            return narrowed(named, [])
        return narrowed(list(ignored), [])


def _stem(path: str) -> str:
    name = posixpath.basename(path)
    return name.partition(".")[0] or name
