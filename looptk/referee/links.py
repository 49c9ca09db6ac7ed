"""A row's link to its tests, and which results answer it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from looptk.config import Suite
from looptk.referee import runners
from looptk.referee.results import CaseOutcome, CaseResult, SuiteRun
from looptk.state.requirements import Requirement

_NO_TEST = ("", "-", "n/a", "na", "none", "tbd", "todo", "manual", "manual_review")


@dataclass(frozen=True)
class Link:
    files: tuple[str, ...]
    """Files, folders or globs, from the repository's root or from a suite's folder."""
    names: tuple[str, ...] = ()
    """With none, every test in the files."""
    parts: tuple["Link", ...] = ()
    """For a list such as `a.py::one|b.py`, in which a name holds only for the file before it."""

    def __str__(self) -> str:
        if self.parts:
            return "|".join(map(str, self.parts))
        return "::".join(filter(None, ("|".join(self.files), "|".join(self.names))))

    def places(self, suite: Suite) -> list[str]:
        """The paths that the link may mean within one suite."""
        return [place for file in self.files for place in spellings(file, suite)]


def parse(module: str, function: str = "") -> Link:
    parts, inner = [], _parts(function)
    for part in _parts(module):
        file, _, outer = part.partition("::")
        own = ([f"{outer}::{name}" for name in inner] or [outer]) if outer else inner
        parts.append(Link((posixpath.normpath(file.replace("\\", "/")),), tuple(own)))
    files = tuple(dict.fromkeys(file for part in parts for file in part.files))
    names = tuple(dict.fromkeys(name for part in parts for name in part.names))
    return Link(files, names, tuple(parts) if len({part.names for part in parts}) > 1 else ())


def _parts(cell: str) -> list[str]:
    # A parameter, in brackets, may hold a pipe of its own.
    parts = (
        part.strip() for part in re.findall(r"(?:(?<=[\w*])\[.*?\](?=\s*(?:\||$))|[^|])+", cell)
    )
    return [part for part in parts if part.lower() not in _NO_TEST]


def of(row: Requirement, suites: tuple[Suite, ...]) -> Link | None:
    """None if the row names nothing that a configured runner could run, such as `manual` or a Makefile."""
    link = parse(row.test_module, row.test_function)
    runnable = link.files and all(
        any(spellings(file, suite) for suite in suites) for file in link.files
    )
    return (
        link
        if runnable and row.test_function.strip().lower() not in ("manual", "manual_review")
        else None
    )


def spellings(file: str, suite: Suite) -> list[str]:
    if not runners.named(suite.runner).reads(file):
        return []
    folder = posixpath.normpath(suite.cwd)
    return (
        [file]
        if folder == "." or file.startswith(f"{folder}/")
        else [file, posixpath.normpath(f"{folder}/{file}")]
    )


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text


@lru_cache(maxsize=4096)
def path_matcher(place: str) -> Callable[[str], object]:
    wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pattern = "".join(
        wild.get(part, re.escape(part)) for part in re.split(r"(\*\*/?|\*|\?)", place)
    )
    return re.compile(".*" if place == "." else f"{pattern}(?:/.*)?").fullmatch


class Answer(NamedTuple):
    results: tuple[CaseResult, ...]
    """The linked tests, and the failures to load that kept any from running."""
    missing: tuple[str, ...]
    """Parts of the link that no result answers."""

    @property
    def passed(self) -> bool:
        return (
            bool(self.results)
            and not self.missing
            and all(r.outcome is CaseOutcome.PASSED for r in self.results)
        )


def answer(link: Link, seen: SuiteRun, suites: tuple[Suite, ...]) -> Answer:
    if link.parts:
        answers = [answer(part, seen, suites) for part in link.parts]
        results = dict.fromkeys(result for each in answers for result in each.results)
        return Answer(tuple(results), tuple(name for each in answers for name in each.missing))
    pools = {file: _in_file(file, seen, suites) for file in link.files}
    pool = list(dict.fromkeys(result for results in pools.values() for result in results))
    unloaded = [result for result in pool if not result.name]
    found = list(unloaded if link.names else pool)
    missing = [] if link.names else [file for file, results in pools.items() if not results]
    for name in link.names:
        fits = [(runners.named(suites[r.suite].runner).fit(name, r), r) for r in pool if r.name]
        best = max((fit for fit, _ in fits), default=0)
        found += [result for fit, result in fits if fit == best > 0]
        if not best and not unloaded:
            missing.append(f"{'|'.join(link.files)}::{name}")
    if link.names and not missing:
        missing = [file for file, results in pools.items() if not set(results).intersection(found)]
    return Answer(tuple(dict.fromkeys(found)), tuple(missing))


def _in_file(file: str, seen: SuiteRun, suites: tuple[Suite, ...]) -> list[CaseResult]:
    found: list[CaseResult] = []
    for number, suite in enumerate(suites):
        for place in spellings(file, suite):
            files = [place] if place in seen.by_file else filter(path_matcher(place), seen.by_file)
            here = [
                result for name in files for result in seen.by_file[name] if result.suite == number
            ]
            above = [
                result
                for result in seen.unloaded
                if result.suite == number and result.covers(place)
            ]
            found += here or above
    return found
