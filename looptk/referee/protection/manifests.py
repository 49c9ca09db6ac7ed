"""Files that mix settings of the tests, dependencies, and things that a coder may change."""

import ast
import fnmatch
import json
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from looptk.referee.protection import workspaces
from looptk.referee.protection.scripts import Named
from looptk.referee.runners.protocol import Reader

_INSTALLERS = {"uv", "poetry", "pdm", "hatch"}
_FROM_ELSEWHERE = r"://|^npm:|^github:|git@"


@dataclass(frozen=True)
class _Kind:
    """How to read one kind of manifest, and the patterns of its dotted keys that matter."""

    load: Callable[[str], Any]
    settings: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()


class _Fact(NamedTuple):
    """One value in a manifest, with its dotted key."""

    key: str
    value: str


@dataclass(frozen=True)
class Difference:
    settings: list[str]
    """Keys that configure the tests or a gate, and that were changed."""
    dependencies: list[str]
    """Dependencies that are new, or newly spelled."""


def is_manifest(path: str) -> bool:
    return _kind(path) is not None


def compare(path: str, old: bytes, new: bytes, named: Named, read: Reader) -> Difference:
    """Return what changed in a manifest. Raises ValueError if the new one cannot be parsed."""
    kind = _kind(path)
    assert kind
    after = _read(kind, new)
    try:
        before = _read(kind, old)
    except ValueError:
        before = []
    settings = list(kind.settings)
    settings += [f"scripts.{name}" for name in named.package_scripts]
    settings += [f"tool.{name}" for name in named.programs - _INSTALLERS]
    return Difference(
        _changed_keys(_under(settings, before), _under(settings, after)),
        _new_dependencies(before, _under(kind.dependencies, after), read),
    )


def declared(path: str, data: bytes) -> set[str]:
    """Return what a manifest's dependencies may be called. One that is broken declares none."""
    kind = _kind(path)
    try:
        facts = _under(kind.dependencies, _read(kind, data)) if kind else []
    except (ValueError, RecursionError):
        return set()
    return {name for fact in facts for name in _possible_names(fact) if name}


def _kind(path: str) -> _Kind | None:
    folder, name = posixpath.split(path)
    if posixpath.basename(folder) == "requirements":
        name = f"requirements-{name}"
    for pattern, kind in _KINDS.items():
        if fnmatch.fnmatchcase(name, pattern):
            return kind
    return None


def _read(kind: _Kind, data: bytes) -> list[_Fact]:
    return list(_facts(kind.load(data.decode("utf-8-sig"))))


def _facts(value: Any, key: str = "") -> Iterator[_Fact]:
    """Yield every leaf with its dotted key, so that layout and comments make no difference."""
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _facts(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _facts(inner, key)
    else:
        yield _Fact(key, str(value))


def _under(patterns: Sequence[str], facts: list[_Fact]) -> list[_Fact]:
    """Return the facts whose key, or a table above it, matches one of the patterns."""
    return [
        fact
        for fact in facts
        if any(fnmatch.fnmatchcase(f"{fact.key}.", f"{pattern}.*") for pattern in patterns)
    ]


def _changed_keys(before: list[_Fact], after: list[_Fact]) -> list[str]:
    old = _values_by_key(before)
    new = _values_by_key(after)
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def _values_by_key(facts: list[_Fact]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in facts:
        values.setdefault(key, []).append(value)
    return values


def _new_dependencies(before: list[_Fact], dependencies: list[_Fact], read: Reader) -> list[str]:
    local = {name for fact in dependencies for name in _declared_as_local(fact)}
    new = []
    for fact in dependencies:
        if fact in before or fact.value == "{}":
            continue
        names = _possible_names(fact)
        is_local = not local.isdisjoint(names) or workspaces.has_a_member_among(names, read)
        if not is_local or re.search(_FROM_ELSEWHERE, fact.value):
            new.append(f"{fact.key}: {fact.value}")
    return new


def _declared_as_local(fact: _Fact) -> list[str]:
    """Return the dependency's name, if this fact says that it is a part of the same repository."""
    owner, _, last = fact.key.rpartition(".")
    is_a_relative_path = last == "path" and not fact.value.startswith("/")
    # Cargo's `workspace = true` may stand for any package, but for one that the root has already.
    if is_a_relative_path or (last == "workspace" and fact.value == "True"):
        return [owner.rpartition(".")[2]]
    if re.match(r"workspace:|(?:file|link):\.", fact.value):
        return [fact.key.partition("ependencies.")[2]]
    return re.findall(r"^(\S+).* => \.\.?/", fact.value)


def _possible_names(fact: _Fact) -> list[str]:
    """Return what the package may be called: a table of dependencies has it as a key or a value."""
    table = re.match(r".*?(?:ependencies|sources)\.(.+)", fact.key)
    if table and not fact.key.startswith("project."):
        return [table[1], table[1].rpartition(".")[0]]
    return re.findall(r"^[\w./@-]+", fact.value)


def _toml(text: str) -> Any:
    # Imported here, like configparser, because most commits that the hook sees touch no manifest.
    import tomllib

    return tomllib.loads(text)


def _json(text: str) -> Any:
    return json.loads(text or "{}")


def _ini(text: str) -> dict[str, dict[str, list[str]]]:
    import configparser

    parser = configparser.RawConfigParser(default_section="")
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    document = {}
    for section in parser.sections():
        document[section] = {key: _lines(value) for key, value in parser[section].items()}
    return document


def _requirements(text: str) -> dict[str, list[str]]:
    return {"requires": _lines(text)}


def _go_mod(text: str) -> dict[str, list[str]]:
    required = []
    for line in _lines(text):
        entry = re.sub(r"^(require|replace|tool)\b[\s(]*", "", line)
        if entry.strip(")") and not re.match(r"(module|go|toolchain)\s", entry):
            required.append(entry)
    return {"require": required}


def _setup_py(text: str) -> dict[str, list[str]]:
    """Return the constants in each keyword argument, and the lines that name a pytest plugin."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except SyntaxError as error:
        raise ValueError(error) from None
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    variables = {ast.unparse(node.targets[0]): node.value for node in assignments}
    document = {"pytest11": [line.strip() for line in text.splitlines() if "pytest11" in line]}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg:
            value = variables.get(ast.unparse(node.value), node.value)
            constants = [each for each in ast.walk(value) if isinstance(each, ast.Constant)]
            document[node.arg] = [str(constant.value) for constant in constants]
    return document


def _lines(text: str) -> list[str]:
    """Return the lines that say something, without their comments."""
    lines = [re.sub(r"(^|\s)(#|//).*", "", line).strip() for line in text.splitlines()]
    return [line for line in lines if line]


_KINDS = {
    "pyproject.toml": _Kind(
        _toml,
        settings=(
            "tool.pytest*",
            "tool.coverage",
            "tool.tox",
            "tool.nox",
            "tool.hypothesis",
            "tool.ruff",
            "tool.mypy",
            "tool.pyright",
            "tool.basedpyright",
            "tool.ty",
            "tool.pyrefly",
            "tool.black",
            "tool.isort",
            "tool.flake8",
            "tool.pylint",
            "tool.bandit",
            "tool.pydocstyle",
            "tool.importlinter",
            "tool.codespell",
            "tool.poe",
            "tool.taskipy",
            "tool.hatch.envs",
            "tool.pdm.scripts",
            "tool.poetry.plugins.pytest11",
            "project.entry-points.pytest11",
        ),
        dependencies=(
            "project.dependencies",
            "project.optional-dependencies",
            "dependency-groups",
            "build-system.requires",
            "tool.poetry.*dependencies",
            "tool.poetry.source",
            "tool.uv",
            "tool.pdm.dev-dependencies",
        ),
    ),
    "setup.cfg": _Kind(
        _ini,
        settings=(
            "tool:*",
            "pytest",
            "coverage:*",
            "tox:*",
            "testenv*",
            "flake8*",
            "mypy*",
            "isort",
            "pycodestyle",
            "pydocstyle",
            "pylint*",
            "importlinter*",
            "options.entry_points.pytest11",
        ),
        dependencies=("options.*_require*",),
    ),
    "setup.py": _Kind(_setup_py, settings=("pytest11",), dependencies=("*_require", "*_requires")),
    "*requirements*.txt": _Kind(_requirements, dependencies=("requires",)),
    "*requirements*.in": _Kind(_requirements, dependencies=("requires",)),
    "Pipfile": _Kind(
        _toml, settings=("scripts",), dependencies=("packages", "dev-packages", "source")
    ),
    "package.json": _Kind(
        _json,
        settings=(
            "jest",
            "vitest",
            "mocha",
            "ava",
            "c8",
            "nyc",
            "babel",
            "eslintConfig",
            "eslintIgnore",
            "prettier",
            "husky",
            "lint-staged",
            "commitlint",
            "scripts.*test*",
            "scripts.*install",
            "scripts.prepare",
        ),
        dependencies=(
            "*ependencies",
            "overrides",
            "resolutions",
            "pnpm",
        ),
    ),
    "Cargo.toml": _Kind(
        _toml,
        settings=(
            "test",
            "lints",
            "profile",
            "package.autotests",
            "workspace.lints",
            "workspace.exclude",
            "workspace.default-members",
            "lib.test",
            "lib.doctest",
            "lib.harness",
            "bin.test",
            "bin.harness",
        ),
        dependencies=(
            "dependencies",
            "dev-dependencies",
            "build-dependencies",
            "workspace.dependencies",
            "target.*dependencies",
            "patch",
            "replace",
        ),
    ),
    "go.mod": _Kind(_go_mod, dependencies=("require",)),
}
