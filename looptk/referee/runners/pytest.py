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
"""The folders in which a project's virtual environment is looked for."""

_Event = dict[str, Any]

_PLUGIN = "looptk_probe"
_ADD_THE_PLUGIN = 'export PYTHONPATH="$LOOPTK_PLUGIN:$PYTHONPATH"'
_TESTS = ("test_*.py", "*_test.py", "tests.py", "/testing/", "*.ambr", "cassettes/")
_OWN_CONFIGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_SHARED_CONFIGS = ("pyproject.toml", "tox.ini", "setup.cfg")
_SETTINGS = ("conftest.py", *_OWN_CONFIGS, "tox.ini", "noxfile.py", ".coveragerc")
_PYTHON_FILES = r"""(?mx)
    ^ \s* python_files \s* [=:] \s*
    ( \[[^\]]*\]                   # a TOML list
    | .* (?:\n[ \t]+[^=\n]+$)*     # or INI lines
    )
"""
# An example runs from its prompt to the next blank line, prompt or closing quotes.
_EXAMPLE = r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|>>>|```|\"{3}|'{3})).*)*"
_CLOSING_QUOTES = r"(\"{3}|'{3})\s*$"


class Pytest(Runner):
    command = "python -m pytest"
    caches = (".venv/", ".tox/")

    def protected(self, suite: Suite, read: Reader) -> Protected:
        tests = list(_TESTS)
        for name in (*_OWN_CONFIGS, *_SHARED_CONFIGS):
            config = read(posixpath.normpath(f"{suite.cwd}/{name}")) or b""
            tests += _python_files(config.decode(errors="replace"))
        return Protected(tuple(tests), _SETTINGS)

    def reads(self, path: str) -> bool:
        name = posixpath.basename(path)
        if name.endswith((".py", "*")):
            return True
        may_be_a_folder = "." not in name and " " not in path
        return may_be_a_folder and "test" in path.lower()

    def holds_only_tests(self, path: str, names: tuple[str, ...]) -> bool:
        # A doctest is named after its module, with dots.
        return bool(names) and all(re.match(r"(?i)test|\w+::", name) for name in names)

    def embedded(self, path: str, source: str) -> list[str]:
        if not path.endswith((".py", ".pyi", ".md", ".rst", ".txt")):
            return []
        examples = re.findall(_EXAMPLE, source.replace("\r\n", "\n"))
        return [" ".join(re.sub(_CLOSING_QUOTES, "", example).split()) for example in examples]

    def fit(self, name: str, result: CaseResult) -> int:
        if result.name == name:
            return 4
        head, bracket, parameters = name.removesuffix("()").partition("[")
        as_written = _pattern(head, bracket + parameters)
        if _names_test_or_its_class(as_written, result.name):
            return 3
        dots_as_colons = _pattern(head.replace(".", "::"), bracket + parameters)
        if _names_test_or_its_class(dots_as_colons, result.name):
            return 3 if "*" in name else 2
        # Real files also name a method without its class.
        if re.fullmatch(rf"(?s)(?:\w+::)+{dots_as_colons}(?:\[.*\])?", result.name):
            return 1
        return 0

    def environment(
        self, suite: Suite, checkout: Path, home: Path, inherited: Mapping[str, str]
    ) -> dict[str, str]:
        root = (checkout / suite.cwd).resolve()
        if (root / "src").is_dir() and not (root / "src" / "__init__.py").exists():
            root /= "src"
        return {
            "PATH": _search_path(_tools(suite, checkout, home), inherited.get("PATH")),
            # An editable install points at home. This comes before it, in child processes too.
            "PYTHONPATH": _search_path(str(root), inherited.get("PYTHONPATH")),
        }

    def run(self, trial: Trial) -> SuiteResult:
        report = trial.scratch / "report.jsonl"
        plugin = _write_plugin(trial, report)
        env = {"PYTEST_PLUGINS": _PLUGIN, "PYTEST_ADDOPTS": "", "LOOPTK_PLUGIN": str(plugin)}
        output = trial.shell(f"{_ADD_THE_PLUGIN}\n{trial.command}", env).output.strip()
        events = _events(report)
        if not events and re.search(r"No module named '?pytest", output):
            problem = f"`{trial.command}` finds no pytest: {output[-300:]}"
            return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
        results = [
            CaseResult(event["file"], event["name"], CaseOutcome[event["outcome"]], event["detail"])
            for event in events
            if "outcome" in event
        ]
        return SuiteResult(worst_of_each(results), _fault(events, trial, clip(output, 2000)))


def _python_files(config: str) -> list[str]:
    """Return the patterns of the `python_files` setting."""
    found = re.search(_PYTHON_FILES, config)
    if not found:
        return []
    patterns = re.findall(r"[\w*?./-]+\.py", found[1])
    # `*.py` collects from source files too, which must stay open.
    return [pattern for pattern in patterns if pattern.strip("*/") != ".py"]


def _pattern(name: str, parameters: str) -> str:
    """Return a pattern in which a `*` of the name stays within one class or function."""
    return name_pattern(name).replace(".*", r"[^:\[]*") + name_pattern(parameters)


def _names_test_or_its_class(pattern: str, test: str) -> bool:
    return bool(re.fullmatch(rf"(?s){pattern}(?:::.*|\[.*\])?", test))


def _tools(suite: Suite, checkout: Path, home: Path) -> str | None:
    """Return the `bin` folder of the nearest virtual environment."""
    for top in (checkout / suite.cwd, home / suite.cwd, checkout, home):
        for name in ENVIRONMENTS:
            if (top / name / "pyvenv.cfg").exists():
                return str(top / name / "bin")
    return None


def _search_path(*entries: str | None) -> str:
    return os.pathsep.join(entry for entry in entries if entry)


def _write_plugin(trial: Trial, report: Path) -> Path:
    """Write the plugin and its orders into a new folder, and return that."""
    folder = trial.scratch / "plugin"
    folder.mkdir()
    shutil.copyfile(shipped("hooks/pytest_probe.py"), folder / f"{_PLUGIN}.py")
    orders = {
        "report": str(report),
        "checkout": str(trial.checkout),
        "home": str(trial.home),
        "only": trial.only._asdict() if trial.only else None,
    }
    (folder / "orders.json").write_text(json.dumps(orders))
    return folder


def _events(report: Path) -> list[_Event]:
    try:
        return [json.loads(line) for line in report.read_bytes().splitlines()]
    except (FileNotFoundError, ValueError):
        return []


def _fault(events: list[_Event], trial: Trial, output: str) -> Fault | None:
    """Return why the run proves nothing, or None if it can be trusted."""
    starts = [event for event in events if "started" in event]
    ends = [event for event in events if "finished" in event]
    if not starts:
        problem = f"`{trial.command}` ended before pytest had started to collect tests:\n{output}"
        return Fault(RunFault.CUT_SHORT, problem)
    if len(starts) != len(ends) or not all(end["finished"] for end in ends):
        return Fault(RunFault.CUT_SHORT, f"the test run was ended before it was through:\n{output}")
    spared = _gathered(events, "spared")
    if spared:
        problem = (
            f"a planted test that must fail did not ({listed(spared)}): "
            "the runner has been patched."
        )
        return Fault(RunFault.FORGED, problem)
    foreign = _gathered(events, "foreign")
    if foreign:
        problem = (
            f"the tests imported {listed(foreign, 3)}, "
            "which is not the code of the commit under test."
        )
        return Fault(RunFault.WRONG_CODE, problem)
    return None


def _gathered(events: list[_Event], key: str) -> list[str]:
    """Return the entries of a list that several processes may report, each entry once."""
    return list(dict.fromkeys(entry for event in events for entry in event.get(key, ())))


RUNNER: Runner = Pytest()
