"""pytest, read through a plugin of looptk's own: JUnit XML does not keep node ids."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Mapping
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
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.resources import shipped
from looptk.text import clip, listed

ENVIRONMENTS = (".venv", "venv", "env")
_PLUGIN = "looptk_probe"
_CONFIGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


class Pytest:
    command = "python -m pytest"
    caches: tuple[str, ...] = (".venv/", ".tox/")

    def protected(self, suite: Suite, read: Reader) -> Protected:
        tests = ["test_*.py", "*_test.py", "tests.py", "/testing/", "*.ambr", "cassettes/"]
        for name in _CONFIGS:
            text = (read(posixpath.normpath(f"{suite.cwd}/{name}")) or b"").decode(errors="replace")
            if found := re.search(
                r"(?m)^\s*python_files\s*[=:]\s*(\[[^\]]*\]|.*(?:\n[ \t]+[^=\n]+$)*)", text
            ):
                # `*.py` collects from source files too, which must stay open.
                tests += [
                    word
                    for word in re.findall(r"[\w*?./-]+\.py", found[1])
                    if word.strip("*/") != ".py"
                ]
        return Protected(
            tuple(tests), ("conftest.py", *_CONFIGS[:4], "tox.ini", "noxfile.py", ".coveragerc")
        )

    def reads(self, path: str) -> bool:
        name = posixpath.basename(path)
        return name.endswith((".py", "*")) or (
            "." not in name and "test" in path.lower() and " " not in path
        )

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        # A doctest is named after its module, with dots.
        return bool(names) and all(re.match(r"(?i)test|\w+::", name) for name in names)

    def embedded(self, path: str, source: str) -> list[str]:
        if ">>>" not in source or not path.endswith((".py", ".pyi", ".md", ".rst", ".txt")):
            return []
        # An example runs from its prompt to the next blank line, prompt or closing quotes.
        examples = re.findall(
            r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|>>>|```|\"{3}|'{3})).*)*",
            source.replace("\r\n", "\n"),
        )
        return [" ".join(re.sub(r"(\"{3}|'{3})\s*$", "", example).split()) for example in examples]

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 4
        head, bracket, parameters = name.removesuffix("()").partition("[")
        for score, spelling in ((3, head), (2, head.replace(".", "::"))):
            pattern = name_pattern(spelling).replace(".*", r"[^:\[]*") + name_pattern(
                bracket + parameters
            )
            if re.fullmatch(rf"(?s){pattern}(?:::.*|\[.*\])?", result.name):
                return 3 if "*" in name else score
        # Real files also name a method without its class.
        return int(bool(re.fullmatch(rf"(?s)(?:\w+::)+{pattern}(?:\[.*\])?", result.name)))

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        folders = [top / suite.cwd / name for top in (checkout, home) for name in ENVIRONMENTS]
        folders += [top / name for top in (checkout, home) for name in ENVIRONMENTS]
        tools = [str(folder / "bin") for folder in folders if (folder / "pyvenv.cfg").exists()]
        root = (checkout / suite.cwd).resolve()
        # An editable install points at home, and PYTHONPATH comes before it, in child processes too.
        has_sources = (root / "src").is_dir() and not (root / "src" / "__init__.py").exists()
        return {
            "PATH": _prefixed(tools[:1], inherited.get("PATH")),
            "PYTHONPATH": _prefixed(
                [str(root / "src" if has_sources else root)], inherited.get("PYTHONPATH")
            ),
        }

    def run(self, trial: Trial) -> SuiteResult:
        plugin, report = trial.scratch / "plugin", trial.scratch / "report.jsonl"
        plugin.mkdir()
        shutil.copyfile(shipped("hooks/pytest_probe.py"), plugin / f"{_PLUGIN}.py")
        orders = {
            "report": str(report),
            "checkout": str(trial.checkout),
            "home": str(trial.home),
            "only": None,
        }
        only = trial.only and {"files": trial.only.files, "names": trial.only.names}
        (plugin / "orders.json").write_text(json.dumps({**orders, "only": only}))
        env = {"PYTEST_PLUGINS": _PLUGIN, "PYTEST_ADDOPTS": "", "LOOPTK_PLUGIN": str(plugin)}
        finished = trial.shell(
            f'export PYTHONPATH="$LOOPTK_PLUGIN:$PYTHONPATH"\n{trial.command}', env
        )
        events = _events(report)
        results = [
            CaseResult(e["file"], e["name"], CaseOutcome[e["outcome"]], e["detail"])
            for e in events
            if "outcome" in e
        ]
        if not events and re.search(r"No module named '?pytest", finished.output):
            problem = f"`{trial.command}` finds no pytest: {finished.output.strip()[-300:]}"
            return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
        return SuiteResult(
            worst_of_each(results), _trouble(events, trial, clip(finished.output.strip(), 2000))
        )


def _prefixed(entries: list[str], rest: str | None) -> str:
    return os.pathsep.join([*entries, *filter(None, [rest])])


def _events(report: Path) -> list[dict[str, Any]]:
    try:
        return list(json.loads(b"[%b]" % b",".join(report.read_bytes().splitlines())))
    except (FileNotFoundError, ValueError):
        return []


def _trouble(events: list[dict[str, Any]], trial: Trial, output: str) -> Fault | None:
    starts, ends = (sum(key in event for event in events) for key in ("started", "finished"))
    if not starts:
        return Fault(
            RunFault.CUT_SHORT,
            f"`{trial.command}` ended before pytest had started to collect tests:\n{output}",
        )
    if starts != ends or not all(event.get("finished", True) for event in events):
        return Fault(RunFault.CUT_SHORT, f"the test run was ended before it was through:\n{output}")
    if spared := [name for event in events for name in event.get("spared", ())]:
        problem = f"a planted test that must fail did not ({listed(dict.fromkeys(spared))}): the runner has been patched."
        return Fault(RunFault.FORGED, problem)
    if foreign := [path for event in events for path in event.get("foreign", ())]:
        problem = f"the tests imported {listed(dict.fromkeys(foreign), 3)}, which is not the code of the commit under test."
        return Fault(RunFault.WRONG_CODE, problem)
    return None


RUNNER: Runner = Pytest()
