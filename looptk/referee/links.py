"""A row's link to its tests, and which results answer it."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from looptk.config import Suite
from looptk.referee.results import CaseResult, SuiteRun
from looptk.referee.runners.registry import RUNNERS
from looptk.state.requirements import Requirement

T = TypeVar("T")

_BY_HAND = ("manual", "manual_review")
_NO_TEST = ("", "-", "n/a", "na", "none", "tbd", "todo", *_BY_HAND)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LIST_ENTRY = rf"""(?x)
    (?: (?<=[\w*]) \[.*?\] (?=\s*(?:\||$))        # a parameter, which may hold a pipe of its own
      | (?:^|(?<=[|:])) \s* {_QUOTED} (?=\s*(?:\||$))  # and so may an exact name
      | [^|]
    )+
"""
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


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
            return "|".join(str(part) for part in self.parts)
        halves = ("|".join(self.files), "|".join(self.names))
        return "::".join(half for half in halves if half)

    def places(self, suite: Suite) -> list[str]:
        """Return the paths that the link may mean within one suite."""
        return [place for file in self.files for place in spellings(file, suite)]


class Answer(NamedTuple):
    """What a run says of a link."""

    results: tuple[CaseResult, ...]
    """The linked tests, and the failures to load that kept any from running."""
    missing: tuple[str, ...]
    """Parts of the link that no result answers."""
    groups: tuple[tuple[CaseResult, ...], ...] = ()
    """The results again, for each name of the link, or for each file if it has no names."""


def of(row: Requirement, suites: tuple[Suite, ...]) -> Link | None:
    """Return a row's link, or None if no configured runner could run it, as with `manual`."""
    link = parse(row.test_module, row.test_function)
    if not link.files or row.test_function.strip().lower() in _BY_HAND:
        return None
    for file in link.files:
        if not any(spellings(file, suite) for suite in suites):
            return None
    return link


def parse(module: str, function: str = "") -> Link:
    """Return the link in a row's `test_module` and `test_function` cells."""
    functions = _entries(function)
    parts = [_part(entry, functions) for entry in _entries(module)]
    files = _unique(file for part in parts for file in part.files)
    names = _unique(name for part in parts for name in part.names)
    if len({part.names for part in parts}) > 1:
        return Link(files, names, tuple(parts))
    return Link(files, names)


def spelled(name: str) -> str:
    """Return a test's name as a link has it: in JSON's quotes if it would read as anything else."""
    is_plain = name.isprintable() and bool(re.match(r"\w", name)) and not is_glob(name)
    if is_plain and _entries(name) == [name] and "|" not in name:
        return name
    return json.dumps(name, ensure_ascii=False)


def exact_name(name: str) -> str | None:
    """Return the test's name that a quoted name stands for; None if it is not quoted."""
    if not re.fullmatch(_QUOTED, name):
        return None
    try:
        return str(json.loads(name))
    except ValueError:
        return None


def name_for(result: CaseResult) -> str:
    """Return the name that links a test with all its cases, and no other test."""
    if not result.name:
        return ""
    is_a_pattern = result.family.endswith("*") and result.family != result.name
    return spelled(result.name if is_a_pattern else result.family)


def _entries(cell: str) -> list[str]:
    entries = [entry.strip() for entry in re.findall(_LIST_ENTRY, cell)]
    return [entry for entry in entries if entry.lower() not in _NO_TEST]


def _part(entry: str, functions: list[str]) -> Link:
    """Return the link for one entry of `test_module`, which may have a name of its own."""
    file, _, outer = entry.partition("::")
    names = functions
    if outer:
        names = [f"{outer}::{name}" for name in functions] or [outer]
    path = posixpath.normpath(file.replace("\\", "/"))
    return Link((path,), tuple(names))


def spellings(file: str, suite: Suite) -> list[str]:
    """Return the paths from the root that a linked file may mean within one suite."""
    if not RUNNERS.load(suite.runner).reads(file):
        return []
    folder = posixpath.normpath(suite.cwd)
    if folder == "." or file.startswith(f"{folder}/"):
        return [file]
    return [file, posixpath.normpath(f"{folder}/{file}")]


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text


def path_matcher(place: str) -> Callable[[str], object]:
    """Return a test for whether a path is this file, is in this folder or matches this glob."""
    if place == ".":
        return re.compile(".*").fullmatch
    pieces = re.split(r"(\*\*/?|\*|\?)", place)
    pattern = "".join(_WILDCARDS.get(piece, re.escape(piece)) for piece in pieces)
    return re.compile(f"{pattern}(?:/.*)?").fullmatch


def answer(link: Link, seen: SuiteRun, suites: tuple[Suite, ...]) -> Answer:
    """Return the results of the tests that a link names, and what it names in vain."""
    if link.parts:
        answers = [answer(part, seen, suites) for part in link.parts]
        results = _unique(result for each in answers for result in each.results)
        unanswered = tuple(name for each in answers for name in each.missing)
        groups = tuple(group for each in answers for group in each.groups)
        return Answer(results, unanswered, groups)

    by_file = {file: tuple(_in_file(file, seen, suites)) for file in link.files}
    in_files = _unique(result for results in by_file.values() for result in results)
    if not link.names:
        empty = tuple(file for file in link.files if not by_file[file])
        return Answer(in_files, empty, tuple(by_file.values()))

    unloaded = [result for result in in_files if not result.name]
    by_name = {name: tuple(_best_fits(name, in_files, suites)) for name in link.names}
    found = [*unloaded, *(result for results in by_name.values() for result in results)]
    missing = []
    if not unloaded:
        missing = [f"{'|'.join(link.files)}::{name}" for name in link.names if not by_name[name]]
    if not missing:
        missing = [file for file in link.files if set(by_file[file]).isdisjoint(found)]
    return Answer(_unique(found), tuple(missing), tuple(by_name.values()))


def _best_fits(
    name: str, results: Iterable[CaseResult], suites: tuple[Suite, ...]
) -> list[CaseResult]:
    """Return the tests that a name fits best, or none if it fits none."""
    exact = exact_name(name)
    if exact:
        return [each for each in results if exact in (each.name, each.family) or each.name == name]
    by_fit: dict[int, list[CaseResult]] = {}
    for result in results:
        if not result.name:
            continue
        fit = RUNNERS.load(suites[result.suite].runner).fit(name, result)
        if fit > 0:
            by_fit.setdefault(fit, []).append(result)
    if not by_fit:
        return []
    return by_fit[max(by_fit)]


def _in_file(file: str, seen: SuiteRun, suites: tuple[Suite, ...]) -> list[CaseResult]:
    found = []
    for number, suite in enumerate(suites):
        for place in spellings(file, suite):
            found += _at(place, seen, number)
    return found


def _at(place: str, seen: SuiteRun, suite: int) -> list[CaseResult]:
    """Return a suite's results for a place, or else the failures to load that cover it."""
    files = [place]
    if place not in seen.by_file:
        files = list(filter(path_matcher(place), seen.by_file))
    here = [result for file in files for result in seen.by_file[file] if result.suite == suite]
    if here:
        return here
    return [result for result in seen.unloaded if result.suite == suite and result.covers(place)]


def _unique(things: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(things))
