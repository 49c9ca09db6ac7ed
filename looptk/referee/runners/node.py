"""JavaScript and TypeScript: node's own runner, vitest, jest or mocha."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from looptk.config import Suite
from looptk.referee.results import CaseResult, SuiteResult
from looptk.referee.runners import node_probe
from looptk.referee.runners.compiled import Attempt, until_it_compiles
from looptk.referee.runners.node_probe import SOURCE
from looptk.referee.runners.planting import files_under
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.referee.syntax import javascript
from looptk.referee.syntax.javascript import BETWEEN_TITLES
from looptk.referee.unwritten import typescript
from looptk.referee.unwritten.hiding import Hiding

_TEST_FILE = rf"(?:[._-](?:test|spec)|(?:^|/)(?:test(?:-[^/]*)?|(?:tests?|__tests__)/.*)){SOURCE}"
_TEST_STEMS = ("*.test", "*.spec", "*_test", "*-test", "test-*", "test")
_EXTENSIONS = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
_SETTINGS = (
    ".mocharc*",
    ".nycrc*",
    ".c8rc*",
    "jest.config.*",
    "jest.setup.*",
    "vitest.*",
    "vite.config.*",
    "setupTests.*",
    "babel.config.*",
    ".babelrc*",
    ".swcrc",
    ".npmrc",
    ".yarnrc*",
    "node.config.json",
)


class Node(Runner):
    command = "npm test"
    caches = ("node_modules",)

    def protected(self, suite: Suite, read: Reader) -> Protected:
        tests = tuple(f"{stem}.{extension}" for stem in _TEST_STEMS for extension in _EXTENSIONS)
        return Protected(tests, _SETTINGS)

    def reads(self, path: str) -> bool:
        return bool(re.search(SOURCE, path))

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return bool(re.search(_TEST_FILE, path))

    def embedded(self, path: str, source: str) -> list[str]:
        return javascript.in_source_tests(path, source)

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 4
        spellings = list(_spellings(result.name))
        if any(re.fullmatch(name_pattern(name), spelling) for spelling in spellings):
            return 4 if "*" in name else 3
        label = _label(name)
        if label and any(_label(spelling) == label for spelling in spellings):
            return 2
        return 0

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        tools = [str(top / "node_modules" / ".bin") for top in (checkout / suite.cwd, checkout)]
        return {"PATH": os.pathsep.join([*tools, inherited.get("PATH", os.defpath)])}

    def run(self, trial: Trial) -> SuiteResult:
        with Hiding(trial.checkout, typescript.edited) as hiding:
            return until_it_compiles(trial, hiding, _attempt)


def _attempt(trial: Trial) -> Attempt:
    """Run the command, and gather the type errors that kept tests from running."""
    result, finished = node_probe.run(trial)
    said = [each.detail for each in result.results if not each.name]
    if result.fault or result.complaint:
        said.append(finished.output)
    if not any(" TS" in text for text in said):
        return Attempt(result)
    paths = files_under(trial.cwd, "node_modules")
    tests = [path for path in paths if re.search(_TEST_FILE, str(path.relative_to(trial.cwd)))]
    return Attempt(result, list(typescript.errors_in("\n".join(said), trial.cwd, tests)))


def _spellings(test: str) -> Iterator[str]:
    """Yield each run of a test's titles, joined as looptk does and as jest does."""
    titles = test.split(BETWEEN_TITLES)
    for start in range(len(titles)):
        for end in range(start + 1, len(titles) + 1):
            yield BETWEEN_TITLES.join(titles[start:end])
            yield " ".join(titles[start:end])


def _label(text: str) -> str:
    """Return only the letters and digits, so that `parse_args` is "Parse args"."""
    return re.sub(r"[\W_]+", "", text).casefold()


RUNNER: Runner = Node()
