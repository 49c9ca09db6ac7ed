"""Runs a command with the probes of `hooks/probes/node/` in every node, and reads their report."""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from looptk.referee.results import CaseOutcome, CaseResult, Fault, SuiteResult, worst_of_each
from looptk.referee.runners import faults, node_scripts, probes
from looptk.referee.runners.planting import files_under, from_root
from looptk.referee.runners.probes import Event, Report
from looptk.referee.runners.protocol import Trial
from looptk.referee.syntax import javascript
from looptk.referee.syntax.javascript import BETWEEN_TITLES
from looptk.resources import shipped
from looptk.text import printable

if TYPE_CHECKING:
    from looptk.process.supervisor import Finished

SOURCE = r"\.[cm]?[jt]sx?$"

_RUNNERS = "`node --test`, vitest, jest or mocha"
# Under this name no runner transforms the probes, or counts them in its coverage.
_FOLDER = "node_modules/looptk-probe"
_FORGED = "looptk-spared"
_BUILD_FOLDERS = {"dist", "build", "out", "lib", ".build", ".tmp"}
# A script may set NODE_OPTIONS afresh, as jest's own manual advises.
_STAND_IN = """\
#!/bin/sh
ours={options}
case "$NODE_OPTIONS" in *"$ours"*) ;; *) export NODE_OPTIONS="$ours $NODE_OPTIONS" ;; esac
exec "$(cat {folder}/real-node)" "$@"
"""


def run(trial: Trial) -> tuple[SuiteResult, "Finished"]:
    finished = trial.shell(f"{_install(trial)}\n{trial.command}")
    report = probes.read(trial)
    results = list(_Cases(trial).of(report))
    fault = report.fault(trial.command, _RUNNERS, finished) or _fault_in(trial, report, results)
    return SuiteResult(worst_of_each(results), fault, faults.complaint(finished)), finished


def _install(trial: Trial) -> str:
    """Put the probes in place, and return the shell that switches them on."""
    folder = trial.scratch / _FOLDER
    stand_in = folder / "bin" / "node"
    options = _node_options(trial, folder)
    probes.folder_with_orders(trial, _FOLDER, options=options, bin=str(stand_in.parent))
    for probe in shipped("hooks/probes/node").iterdir():
        (folder / probe.name).write_bytes(probe.read_bytes())
    stand_in.parent.mkdir(exist_ok=True)
    quoted = shlex.quote(str(folder))
    stand_in.write_text(_STAND_IN.format(options=shlex.quote(options), folder=quoted))
    stand_in.chmod(0o755)
    return (
        f'command -v node > {quoted}/real-node && export PATH={quoted}/bin:"$PATH"\n'
        f'export NODE_OPTIONS={shlex.quote(options)}" $NODE_OPTIONS"'
    )


def _node_options(trial: Trial, folder: Path) -> str:
    options = [f'--require "{folder / "preload.cjs"}"']
    commands = node_scripts.expanded(trial.command, trial.cwd)
    named = node_scripts.frameworks(commands)
    if "node" in named or not named:
        options.append(f"--test-reporter={(folder / 'node_test.mjs').as_uri()}")
        # node wants a destination for each reporter once there are two.
        reporters = 1 + len(re.findall(r"--test-reporter[ =]", commands))
        missing = reporters - commands.count("--test-reporter-destination")
        options += ["--test-reporter-destination=stdout"] * missing
    return " ".join(options)


def _fault_in(trial: Trial, report: Report, results: list[CaseResult]) -> Fault | None:
    for result in results:
        if _FORGED in result.detail:
            return faults.forged(result.file)
    closed = {event["closed"] for event in report.having("closed")}
    failures = [event for event in report.having("outcome") if event["outcome"] == "FAILED"]
    for event in report.having("opened"):
        file = event["opened"]
        has_failed = any(file in (each["file"], *each["titles"]) for each in failures)
        if file not in closed and not has_failed:
            return faults.cut_short(from_root(trial, file), "")
    return None


class _Cases:
    """Turns the probes' events into results."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._sources: dict[str, tuple[str, set[str]]] = {}

    def of(self, report: Report) -> Iterator[CaseResult]:
        for event in report.having("outcome"):
            result = self._result(event)
            if result.name or result.outcome is CaseOutcome.FAILED:
                yield result

    def _result(self, event: Event) -> CaseResult:
        titles = [str(title) for title in event["titles"] if title]
        name = BETWEEN_TITLES.join(titles)
        file = from_root(self._trial, event["file"] or name)
        # node reports a file that ends without reporting a test as a test named after the file.
        if re.search(SOURCE, name) and file.endswith(posixpath.basename(name)):
            name = ""
        file = self._before_compiling(file)
        outcome = CaseOutcome[event["outcome"]]
        detail = printable(event["detail"]).replace(f"{self._trial.checkout}/", "")
        if not name:
            return CaseResult(file, "", outcome, detail)

        source, must_fail = self._source_of(file)
        if name in must_fail and outcome is CaseOutcome.PASSED:  # jest says so only from 30 on
            outcome = CaseOutcome.XFAILED
        family = name
        if titles[-1] not in source:  # the title is computed, as by `test.each`
            family = BETWEEN_TITLES.join([*titles[:-1], "*"])
        return CaseResult(file, name, outcome, detail, family=family)

    def _source_of(self, file: str) -> tuple[str, set[str]]:
        """Return a test file's text, and the names of the tests in it that are marked to fail."""
        if file not in self._sources:
            path = self._trial.checkout / file
            source = os.fsdecode(path.read_bytes()) if path.is_file() else ""
            marked = {test.name for test in javascript.expected_failures(file, source)}
            self._sources[file] = (source, marked)
        return self._sources[file]

    def _before_compiling(self, file: str) -> str:
        """Return the TypeScript file that a test in a build folder was made from."""
        stem, extension = posixpath.splitext(file)
        parts = stem.split("/")
        if not extension.endswith("js") or _BUILD_FOLDERS.isdisjoint(parts):
            return file
        kept = [part for part in parts if part not in _BUILD_FOLDERS]
        for source in self._typescript_by_stem[parts[-1]]:
            own = posixpath.splitext(source)[0].split("/")
            if own == kept or [part for part in own if part != "src"] == kept:
                return source
        namesakes = self._typescript_by_stem[parts[-1]]
        return namesakes[0] if len(namesakes) == 1 and "lib" not in parts else file

    @cached_property
    def _typescript_by_stem(self) -> defaultdict[str, list[str]]:
        files = defaultdict(list)
        for path in files_under(self._trial.cwd, "node_modules"):
            if re.search(r"\.[cm]?tsx?$", path.name):
                files[path.stem].append(from_root(self._trial, path))
        return files
