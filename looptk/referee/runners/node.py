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
from looptk.referee.runners.planting import (
    canary,
    cut_short,
    files_under,
    forged,
    from_root,
    replaced,
)
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern

_SOURCE = r"\.[cm]?[jt]sx?$"
_TEST_FILE = rf"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?){_SOURCE}"
_SCRIPT = re.compile(r"\b(npm|pnpm|yarn)(?: +-\S+)*(?: +run(?:-script)?)?(?: +-\S+)* +([\w:.-]+)")
_OUTCOMES = {"passed": CaseOutcome.PASSED, "failed": CaseOutcome.FAILED}
_REPORTER = """
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const write = (event) => appendFileSync(new URL("report", import.meta.url), JSON.stringify(event) + "\\n");

export default async function* (events) {
  const titles = [];
  let stderr = {};
  write({ started: true });
  for await (const { type, data } of events) {
    const file = data?.file?.startsWith("file:") ? fileURLToPath(data.file) : data?.file;
    if (type === "test:stderr") stderr[file] = ((stderr[file] ?? "") + data.message).slice(-4000);
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const skipped = data.skip !== undefined || data.todo !== undefined;
    if (data.details?.type === "suite" && !skipped && (!error || error.failureType === "subtestsFailed")) continue;
    write({
      file: file ?? "",
      titles: [...titles.slice(0, data.nesting), data.name],
      status: skipped ? "skipped" : error ? "failed" : "passed",
      detail: error ? `${error.cause?.stack ?? error.message}\\n${stderr[file] ?? ""}` : "",
    });
  }
  write({ finished: true });
}
"""


class Node:
    command = "npm test"
    caches: tuple[str, ...] = ("node_modules",)

    def protected(self, suite: Suite, read: Reader) -> Protected:
        endings = ("js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts")
        stems = ("*.test", "*.spec", "*_test", "*-test", "test-*", "test")
        settings = (
            "jest.config.*",
            "jest.setup.*",
            "vitest.*",
            "vite.config.*",
            "setupTests.*",
            "babel.config.*",
        )
        tests = tuple(f"{stem}.{ending}" for stem in stems for ending in endings)
        return Protected(
            tests, (*settings, ".babelrc*", ".swcrc", ".npmrc", ".yarnrc*", "node.config.json")
        )

    def reads(self, path: str) -> bool:
        return bool(re.search(_SOURCE, path))

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        return bool(re.search(_TEST_FILE, path))

    def embedded(self, path: str, source: str) -> list[str]:
        return []

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 4
        titles = result.name.split(" > ")
        runs = [
            titles[start:end]
            for start in range(len(titles))
            for end in range(start + 1, len(titles) + 1)
        ]
        if any(
            re.fullmatch(name_pattern(name), joint.join(run))
            for run in runs
            for joint in (" > ", " ")
        ):
            return 4 if "*" in name else 3
        if not (label := _words(name)):
            return 0
        return 2 if any(_words(" ".join(run)) == label for run in runs) else 0

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        tools = [
            str(folder / "node_modules" / ".bin") for folder in (checkout / suite.cwd, checkout)
        ]
        return {"PATH": os.pathsep.join([*tools, inherited.get("PATH", os.defpath)])}

    def run(self, trial: Trial) -> SuiteResult:
        kind, expanded = framework(trial.command, trial.cwd)
        if not kind:
            problem = f"`{trial.command}` runs none of `node --test`, vitest and jest. For others, use the junit runner."
            return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
        name, report = canary(), trial.scratch / "report"
        # A failure would keep the rest of a chain from running.
        chained = re.search(r"(?:--test|\bvitest|\bjest)\b[^\n]*&&", expanded)
        planted = {} if chained else dict(_planted(trial, kind, name))
        with replaced(planted):
            finished = trial.shell(
                _line(trial, kind, expanded, report), {"CI": "true", "NO_COLOR": "1"}
            )
        try:
            text = report.read_text(errors="replace")
            results = list(
                _own_results(trial, text)
                if kind == "node"
                else _json_results(trial, json.loads(text))
            )
        except (OSError, ValueError, KeyError):
            return SuiteResult(fault=cut_short(f"`{trial.command}`", finished.output))
        canaries = [result for result in results if result.name.startswith(name)]
        if spared := [result.file for result in canaries if result.outcome is CaseOutcome.PASSED]:
            return SuiteResult(fault=forged(spared[0]))
        results = [result for result in results if not result.name.startswith(name)]
        unloaded = {
            result.file
            for result in results
            if not result.name and result.outcome is CaseOutcome.FAILED
        }
        expected = {from_root(trial, path) for path in planted} & {
            result.file for result in results
        }
        if not re.search(r"--test-(?:name-pattern|only)", expanded):
            if unfinished := expected - unloaded - {result.file for result in canaries}:
                return SuiteResult(fault=cut_short(min(unfinished), finished.output))
        return SuiteResult(
            worst_of_each([result for result in results if result.name or result.file in unloaded])
        )


def framework(command: str, folder: Path) -> tuple[str | None, str]:
    """The runner that a command starts, and the command with the package's scripts that it calls, a line each."""
    try:
        package = json.loads((folder / "package.json").read_bytes())
        scripts, installed = (
            dict(package.get("scripts", {})),
            dict(package.get("devDependencies", {})),
        )
    except (OSError, ValueError, AttributeError, TypeError):
        scripts, installed = {}, {}
    lines = [command]
    for line in lines:
        lines += [str(scripts.pop(name)) for _, name in _SCRIPT.findall(line) if name in scripts]
    expanded = "\n".join(lines)
    signs = {
        "vitest": r"\bvitest\b",
        "jest": r"\bjest\b|react-scripts test",
        "node": r"--test(?!\S)",
    }
    named = (kind for kind, sign in signs.items() if re.search(sign, expanded))
    return next(named, None) or next(
        (kind for kind in ("vitest", "jest") if kind in installed), None
    ), expanded


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def _line(trial: Trial, kind: str, expanded: str, report: Path) -> str:
    if kind == "node":
        reporter = trial.scratch / "reporter.mjs"
        reporter.write_text(_REPORTER)
        # node wants a destination for each reporter once there are two.
        unpaired = len(re.findall(r"--test-reporter[ =]", expanded)) - expanded.count(
            "--test-reporter-destination"
        )
        options = f"--test-reporter={reporter.as_uri()}" + " --test-reporter-destination=stdout" * (
            1 + unpaired
        )
        return f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(options)}\n{trial.command}'
    flags = "--json --ci" if kind == "jest" else "--reporter=json"
    # Each npm on the way takes one `--` for itself.
    separators = sum(
        bool(re.search(r"\bnpm (?!.* --(?!\S))[^&;]*$", line)) for line in expanded.splitlines()
    )
    return f"{trial.command.strip()}{' --' * separators} {flags} --outputFile={shlex.quote(str(report))}"


def _planted(trial: Trial, kind: str, name: str) -> Iterator[tuple[Path, bytes]]:
    for path in files_under(trial.cwd, "node_modules"):
        if not re.search(_TEST_FILE, path.name) or (
            path.name.startswith("test-") and kind != "node"
        ):
            continue
        source = path.read_bytes()
        if kind == "node":
            if b"node:test" not in source:
                continue
            modules = {f"{name}t": "node:test", f"{name}a": "node:assert"}
            required = re.search(rb"require\(\s*.node:test", source)
            form = 'const {} = require("{}");' if required else 'import {} from "{}";'
            lines, test = [form.format(*module) for module in modules.items()], f"{name}t"
            checks = [
                f"{name}a.{check}(1, 2)"
                for check in ("equal", "strictEqual", "deepStrictEqual", "strict.equal")
            ]
        else:
            test, expect = (f"{name}t", f"{name}e") if kind == "vitest" else ("test", "expect")
            lines = (
                [f'import {{ test as {test}, expect as {expect} }} from "vitest";']
                if kind == "vitest"
                else []
            )
            checks = [f"{expect}(1).{check}(2)" for check in ("toBe", "toEqual", "toStrictEqual")]
        lines += [
            f'{test}("{name}{number}", () => {{ {check}; }});'
            for number, check in enumerate(checks)
        ]
        # A `pretest` script may lint or compile the file.
        text = "".join(f"// prettier-ignore\n// @ts-ignore\n{line}\n" for line in lines)
        yield path, source + f"\n/* eslint-disable */\n{text}".encode()


def _own_results(trial: Trial, text: str) -> Iterator[CaseResult]:
    events = [json.loads(line) for line in text.splitlines()]
    if not events or sum("started" in e for e in events) != sum("finished" in e for e in events):
        raise ValueError("the report has no end")
    for event in (event for event in events if "titles" in event):
        name = " > ".join(event["titles"])
        file = from_root(trial, event["file"] or name)
        # node reports a file that ends without reporting a test as a test named after the file.
        is_file = re.search(_SOURCE, name) and from_root(trial, name) == file
        yield CaseResult(
            file,
            "" if is_file else name,
            _OUTCOMES.get(event["status"], CaseOutcome.SKIPPED),
            event["detail"],
        )


def _json_results(trial: Trial, report: Any) -> Iterator[CaseResult]:
    for suite in report["testResults"]:
        file, cases = from_root(trial, suite["name"]), suite["assertionResults"]
        if suite["status"] == "failed" and not any(case["status"] == "failed" for case in cases):
            yield CaseResult(file, "", CaseOutcome.FAILED, suite.get("message", ""))
        for case in cases:
            name = " > ".join(filter(None, (*case["ancestorTitles"], case["title"])))
            detail = "\n".join(case.get("failureMessages") or ())
            yield CaseResult(file, name, _OUTCOMES.get(case["status"], CaseOutcome.SKIPPED), detail)


RUNNER: Runner = Node()
