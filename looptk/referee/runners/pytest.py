"""pytest, read through a plugin of looptk's own: JUnit XML does not keep node ids."""

import os
import posixpath
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from looptk.config import Suite
from looptk.referee.results import (
    CaseOutcome,
    CaseResult,
    Fault,
    RunFault,
    SuiteResult,
    worst_of_each,
)
from looptk.referee.runners import faults, probes
from looptk.referee.runners.protocol import Protected, Reader, Runner, Trial, name_pattern
from looptk.resources import shipped

ENVIRONMENTS = (".venv", "venv", "env")
"""The folders in which a project's virtual environment is looked for."""

_ADD_THE_PROBE = 'export PYTHONPATH="$LOOPTK_PLUGIN${PYTHONPATH:+:$PYTHONPATH}"'
_IS_NONE_INSTALLED = (
    "import sys, importlib.util; del sys.path[0]; "
    "sys.exit(any(map(importlib.util.find_spec, set(sys.argv[1:]) - {'__pycache__'})))"
)
# Code that is compiled under no file's name is left out of the project's coverage.
_LOADER = '"""PYTEST_DONT_REWRITE"""\nexec(compile({source!r}, "<looptk>", "exec"))\n'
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
_ADDOPTS = r"""(?mx)
    ^ \s* addopts \s* [=:] [ \t]*
    ( \[[^\]]*\] | "{3}[\s\S]*?"{3} | '{3}[\s\S]*?'{3} | .* (?:\n[ \t]+.*)* )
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
        root = _import_root(checkout / suite.cwd)
        return {
            "PATH": _search_path(_tools(suite, checkout, home), inherited.get("PATH")),
            # An editable install points at home. This comes before it, in child processes too.
            "PYTHONPATH": _search_path(str(root), inherited.get("PYTHONPATH")),
        }

    def run(self, trial: Trial) -> SuiteResult:
        modules = {"looptk_probe": "looptk_probe.py"}
        return run_probed(trial, "pytest", modules, {"PYTEST_PLUGINS": "looptk_probe"})


def run_probed(
    trial: Trial, runner: str, modules: Mapping[str, str], env: Mapping[str, str]
) -> SuiteResult:
    """Run the command with a probe on Python's path. `modules` has its files by module name."""
    folder = probes.folder_with_orders(trial)
    for module, file in {"looptk_probe_base": "looptk_probe_base.py", **modules}.items():
        source = shipped(f"hooks/probes/{file}").read_text()
        (folder / f"{module}.py").write_text(_LOADER.format(source=source))
    line = f"{_as_importable_as_by_hand(trial)}\n{_ADD_THE_PROBE}\n{trial.command}"
    finished = trial.shell(line, {**env, "LOOPTK_PLUGIN": str(folder)})
    report = probes.read(trial)
    if not report.events and re.search(rf"No module named '?{runner}", finished.output):
        problem = f"`{trial.command}` finds no {runner}: {finished.output.strip()[-300:]}"
        return SuiteResult(fault=Fault(RunFault.NO_COMMAND, problem))
    results = [
        CaseResult(event["file"], event["name"], CaseOutcome[event["outcome"]], event["detail"])
        for event in report.having("outcome")
    ]
    fault = report.fault(trial.command, runner, finished)
    return SuiteResult(worst_of_each(results), fault, faults.complaint(finished), report.observed)


def _import_root(folder: Path) -> Path:
    root = folder.resolve()
    if (root / "src").is_dir() and not (root / "src" / "__init__.py").exists():
        return root / "src"
    return root


def _as_importable_as_by_hand(trial: Trial) -> str:
    """Return shell that takes `src` off PYTHONPATH again, unless the project is installed.

    Only for a command that starts with Python, since another may use any environment.
    """
    root = _import_root(trial.cwd)
    python = re.match(r"(?:'[^']*/|\S*/)?python[\d.]*'?(?= )", trial.command)
    if root == trial.cwd or not python:
        return ""
    names = [path.stem for path in root.iterdir() if path.stem.isidentifier()]
    ask = f"{python[0]} -c {shlex.quote(_IS_NONE_INSTALLED)} {shlex.join(names)}"
    others = f'echo "$PYTHONPATH" | tr : "\\n" | grep -vxF {shlex.quote(str(root))} | paste -sd: -'
    return f'rest=$({others}); if PYTHONPATH="$rest" {ask}; then PYTHONPATH="$rest"; fi'


def turns_on_doctests(suite: Suite, read: Reader) -> bool:
    """Return whether pytest's own settings, or a conftest.py, have it run doctests."""

    def text(name: str) -> str:
        return (read(posixpath.normpath(f"{suite.cwd}/{name}")) or b"").decode(errors="replace")

    for name in (*_OWN_CONFIGS, *_SHARED_CONFIGS):
        if any("doctest" in options for options in re.findall(_ADDOPTS, text(name))):
            return True
    return "doctest" in text("conftest.py").lower()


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


RUNNER: Runner = Pytest()
