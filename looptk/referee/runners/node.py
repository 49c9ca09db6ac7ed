"""JavaScript and TypeScript: node's own runner, vitest or jest."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from looptk.config import Suite
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Fault,
    RunFault,
    SuiteResult,
    worst_of_each,
)
from looptk.referee.runners import node_reports
from looptk.referee.runners.node_reports import BETWEEN_TITLES, SOURCE
from looptk.referee.runners.planting import (
    canary,
    cut_short,
    files_under,
    forged,
    from_root,
    replaced,
)
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.referee.syntax import javascript, shell, trees
from looptk.referee.syntax.javascript import Loading
from looptk.referee.syntax.trees import Grammar

_TEST_FILE = rf"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?){SOURCE}"
_TEST_STEMS = ("*.test", "*.spec", "*_test", "*-test", "test-*", "test")
_EXTENSIONS = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
_SETTINGS = (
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

_CALL_OF_A_SCRIPT = r"\b(?:npm|pnpm|yarn)(?: +-\S+)*(?: +run(?:-script)?)?(?: +-\S+)* +([\w:.-]+)"
_FRAMEWORKS = {
    "vitest": r"\bvitest\b",
    "jest": r"\bjest\b|react-scripts test",
    "node": r"--test(?!\S)",
}
_TESTS_IN_A_CHAIN = r"(?:--test|\bvitest|\bjest)\b[^\n]*&&"
_ENDS_IN_NPM_WITHOUT_SEPARATOR = r"\bnpm (?!.* --(?!\S))[^&;]*$"
_FILTERS_TESTS = r"--test-(?:name-pattern|only)"

_ASSERTIONS = ("equal", "strictEqual", "deepStrictEqual", "strict.equal")
_MATCHERS = ("toBe", "toEqual", "toStrictEqual")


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
        trial = trial._replace(command=shell.without_comments(trial.command))
        kind, expanded = framework(trial.command, trial.cwd)
        if not kind:
            problem = (
                f"`{trial.command}` runs none of `node --test`, vitest and jest. "
                "For others, use the junit runner."
            )
            return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
        name = canary()
        planted: dict[Path, bytes] = {}
        # A failure would keep the rest of a chain from running.
        if not re.search(_TESTS_IN_A_CHAIN, expanded):
            planted = _planted(trial.cwd, kind, name)
        with replaced(planted):
            reported, output = _run(trial, kind, expanded)
        if reported is None:
            return SuiteResult(fault=cut_short(f"`{trial.command}`", output))

        canaries = [result for result in reported if result.name.startswith(name)]
        results = [result for result in reported if not result.name.startswith(name)]
        for result in canaries:
            if result.outcome is CaseOutcome.PASSED:
                return SuiteResult(fault=forged(result.file))
        unloaded = {result.file for result in results if _is_failure_to_load(result)}
        started = {result.file for result in results} - unloaded
        finished = {result.file for result in canaries}
        unfinished = {from_root(trial, path) for path in planted} & (started - finished)
        if unfinished and not re.search(_FILTERS_TESTS, expanded):
            return SuiteResult(fault=cut_short(min(unfinished), output))
        results = [result for result in results if result.name or result.file in unloaded]
        return SuiteResult(worst_of_each(results))


def framework(command: str, folder: Path) -> tuple[str | None, str]:
    """Return the runner that a command starts, and the command expanded.

    That is the command and each of the package's scripts that it calls, a line each.
    """
    scripts = _package_table(folder, "scripts")
    lines = [command]
    # The list grows while it is read.
    for line in lines:
        for name in re.findall(_CALL_OF_A_SCRIPT, line):
            if name in scripts:
                lines.append(shell.without_comments(str(scripts.pop(name))))
    expanded = "\n".join(lines)
    for kind, mention in _FRAMEWORKS.items():
        if re.search(mention, expanded):
            return kind, expanded
    installed = _package_table(folder, "devDependencies")
    for kind in ("vitest", "jest"):
        if kind in installed:
            return kind, expanded
    return None, expanded


def _package_table(folder: Path, key: str) -> dict[str, Any]:
    try:
        package = json.loads((folder / "package.json").read_bytes())
        return dict(package[key])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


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


def _is_failure_to_load(result: CaseResult) -> bool:
    return not result.name and result.outcome is CaseOutcome.FAILED


def _run(trial: Trial, kind: str, expanded: str) -> tuple[list[CaseResult] | None, str]:
    """Return the reported results, or None if there is no whole report, and the output."""
    report = trial.scratch / "report"
    if kind == "node":
        line = _line_with_reporter(trial, expanded)
        read = node_reports.from_reporter
    else:
        line = _line_with_json_flags(trial, kind, expanded, report)
        read = node_reports.from_json
    output = trial.shell(line, {"CI": "true", "NO_COLOR": "1"}).output
    try:
        return list(read(trial, report.read_text(errors="replace"))), output
    except (OSError, ValueError, KeyError):
        return None, output


def _line_with_reporter(trial: Trial, expanded: str) -> str:
    reporter = trial.scratch / "reporter.mjs"
    reporter.write_text(node_reports.REPORTER)
    # node wants a destination for each reporter once there are two.
    reporters = 1 + len(re.findall(r"--test-reporter[ =]", expanded))
    missing = reporters - expanded.count("--test-reporter-destination")
    destinations = ["--test-reporter-destination=stdout"] * missing
    options = " ".join([f"--test-reporter={reporter.as_uri()}", *destinations])
    return f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(options)}\n{trial.command}'


def _line_with_json_flags(trial: Trial, kind: str, expanded: str, report: Path) -> str:
    words = [trial.command.strip()]
    # Each npm on the way takes one `--` for itself.
    for line in expanded.splitlines():
        if re.search(_ENDS_IN_NPM_WITHOUT_SEPARATOR, line):
            words.append("--")
    words.append("--json --ci" if kind == "jest" else "--reporter=json")
    words.append(f"--outputFile={shlex.quote(str(report))}")
    return " ".join(words)


def _planted(top: Path, kind: str, name: str) -> dict[Path, bytes]:
    """Return each test file, with tests added that must fail."""
    planted = {}
    for path in files_under(top, "node_modules"):
        if not re.search(_TEST_FILE, path.name):
            continue
        if path.name.startswith("test-") and kind != "node":
            continue
        source = path.read_bytes()
        if kind == "node":
            lines = _tests_for_node(path, source.decode(errors="replace"), name)
        else:
            lines = _tests_with_matchers(kind, name)
        if lines:
            # A `pretest` script may lint or compile the file.
            text = "".join(f"// prettier-ignore\n// @ts-ignore\n{line}\n" for line in lines)
            planted[path] = source + f"\n/* eslint-disable */\n{text}".encode()
    return planted


def _tests_for_node(path: Path, source: str, name: str) -> list[str]:
    """Return lines that load `node:test` as the file does, or none if it does not."""
    grammar = trees.grammar_for(path.name) or Grammar.TSX
    loading = javascript.loading_of("node:test", grammar, source)
    if not loading:
        return []
    form = 'const {} = require("{}");' if loading is Loading.REQUIRE else 'import {} from "{}";'
    imports = [form.format(f"{name}t", "node:test"), form.format(f"{name}a", "node:assert")]
    checks = [f"{name}a.{assertion}(1, 2)" for assertion in _ASSERTIONS]
    return imports + _tests(f"{name}t", name, checks)


def _tests_with_matchers(kind: str, name: str) -> list[str]:
    imports = []
    test = "test"
    expect = "expect"
    if kind == "vitest":
        test = f"{name}t"
        expect = f"{name}e"
        imports.append(f'import {{ test as {test}, expect as {expect} }} from "vitest";')
    checks = [f"{expect}(1).{matcher}(2)" for matcher in _MATCHERS]
    return imports + _tests(test, name, checks)


def _tests(function: str, name: str, checks: list[str]) -> list[str]:
    return [
        f'{function}("{name}{number}", () => {{ {check}; }});'
        for number, check in enumerate(checks)
    ]


RUNNER: Runner = Node()
