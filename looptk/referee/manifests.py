"""Files that mix settings of the bar, dependencies, and things that a coder may change."""

import fnmatch
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from looptk.referee.scripts import Named

_PYTHON_TOOLS = (
    *(
        "pytest*",
        "coverage",
        "tox",
        "nox",
        "hypothesis",
        "ruff",
        "mypy",
        "pyright",
        "basedpyright",
        "ty",
        "pyrefly",
    ),
    *(
        "black",
        "isort",
        "flake8",
        "pylint",
        "bandit",
        "pydocstyle",
        "importlinter",
        "codespell",
        "poe",
        "taskipy",
    ),
    *("hatch.envs", "pdm.scripts", "poetry.plugins.pytest11"),
)
_RUST_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


@dataclass(frozen=True)
class _Kind:
    load: Callable[[str], Any]
    settings: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()


def _toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _ini(text: str) -> Any:
    import configparser

    parser = configparser.RawConfigParser(default_section="")
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {
        name: {key: _lines(value) for key, value in parser[name].items()}
        for name in parser.sections()
    }


def _lines(text: str) -> list[str]:
    return [
        line
        for line in (re.sub(r"(^|\s)(#|//).*", "", line).strip() for line in text.splitlines())
        if line
    ]


def _setup_py(text: str) -> Any:
    import ast

    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise ValueError(error) from None
    assigned = {
        ast.unparse(n.targets[0]): n.value for n in ast.walk(tree) if isinstance(n, ast.Assign)
    }
    document: dict[str, list[str]] = {
        "pytest11": [line.strip() for line in text.splitlines() if "pytest11" in line]
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg:
            value = assigned.get(ast.unparse(node.value), node.value)
            document[node.arg] = [
                str(n.value) for n in ast.walk(value) if isinstance(n, ast.Constant)
            ]
    return document


def _go_mod(text: str) -> Any:
    lines = (re.sub(r"^(require|replace|tool)\b[\s(]*", "", line) for line in _lines(text))
    return {
        "require": [
            line
            for line in lines
            if line.strip(")") and not re.match(r"(module|go|toolchain)\s", line)
        ]
    }


_KINDS = {
    "pyproject.toml": _Kind(
        _toml,
        (*(f"tool.{tool}" for tool in _PYTHON_TOOLS), "project.entry-points.pytest11"),
        (
            *(
                "project.dependencies",
                "project.optional-dependencies",
                "dependency-groups",
                "build-system.requires",
            ),
            *(
                "tool.poetry.*dependencies",
                "tool.poetry.source",
                "tool.uv",
                "tool.pdm.dev-dependencies",
            ),
        ),
    ),
    "setup.cfg": _Kind(
        _ini,
        (
            *(
                "tool:*",
                "pytest",
                "coverage:*",
                "tox:*",
                "testenv*",
                "flake8*",
                "mypy*",
                "isort",
                "pycodestyle",
            ),
            *("pydocstyle", "pylint*", "importlinter*", "options.entry_points.pytest11"),
        ),
        ("options.*_require*",),
    ),
    "setup.py": _Kind(_setup_py, ("pytest11",), ("*_require", "*_requires")),
    "*requirements*.txt": _Kind(lambda text: {"requires": _lines(text)}, (), ("requires",)),
    "*requirements*.in": _Kind(lambda text: {"requires": _lines(text)}, (), ("requires",)),
    "Pipfile": _Kind(_toml, ("scripts",), ("packages", "dev-packages", "source")),
    "package.json": _Kind(
        lambda text: json.loads(text or "{}"),
        (
            *(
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
            ),
            *("husky", "lint-staged", "scripts.*test*", "scripts.*install", "scripts.prepare"),
        ),
        ("*ependencies", "overrides", "resolutions", "pnpm"),
    ),
    "Cargo.toml": _Kind(
        _toml,
        (
            *(
                "test",
                "bench",
                "lints",
                "profile",
                "package.autotests",
                "workspace.lints",
                "workspace.exclude",
            ),
            *(
                "workspace.default-members",
                "lib.test",
                "lib.doctest",
                "lib.harness",
                "bin.test",
                "bin.harness",
            ),
        ),
        (*_RUST_DEPENDENCIES, "workspace.dependencies", "target.*dependencies", "patch", "replace"),
    ),
    "go.mod": _Kind(_go_mod, (), ("require",)),
}


def _kind(path: str) -> _Kind | None:
    name = posixpath.basename(path)
    if posixpath.basename(posixpath.dirname(path)) == "requirements":
        name = f"requirements-{name}"
    return next(
        (kind for pattern, kind in _KINDS.items() if fnmatch.fnmatchcase(name, pattern)), None
    )


def is_manifest(path: str) -> bool:
    return _kind(path) is not None


@dataclass(frozen=True)
class Difference:
    settings: list[str]
    """Keys that configure the tests or a gate, and that were changed."""
    dependencies: list[str]
    """Dependencies that are new, or newly spelled."""


def compare(path: str, old: bytes, new: bytes, named: Named) -> Difference:
    """Raises ValueError if the new file cannot be parsed."""
    kind = _kind(path)
    assert kind
    after = list(_facts(kind.load(new.decode("utf-8-sig"))))
    try:
        before = list(_facts(kind.load(old.decode("utf-8-sig"))))
    except ValueError:
        before = []
    settings = [*kind.settings, *(f"scripts.{name}" for name in named.package_scripts)]
    settings += [f"tool.{name}" for name in named.programs - {"uv", "poetry", "pdm", "hatch"}]

    def under(
        patterns: list[str] | tuple[str, ...], facts: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        return [
            (key, value)
            for key, value in facts
            if any(fnmatch.fnmatchcase(f"{key}.", f"{p}.*") for p in patterns)
        ]

    was, now = (_grouped(under(settings, facts)) for facts in (before, after))
    changed = sorted(key for key in was.keys() | now.keys() if was.get(key) != now.get(key))
    # Cargo wants a version beside a path before it will publish, and neither brings anything in.
    local = {
        key.removesuffix("path") + "version"
        for key, value in after
        if key.endswith(".path") and _is_local(key, value)
    }
    added = [
        fact
        for fact in under(kind.dependencies, after)
        if fact not in before and fact[0] not in local and not _is_local(*fact)
    ]
    return Difference(changed, [f"{key}: {value}" for key, value in added])


def _is_local(key: str, value: str) -> bool:
    """A dependency on another part of the same repository, or an empty table."""
    return (
        value == "{}"
        or (key.endswith(".path") and not value.startswith("/"))
        or value.startswith("workspace:")
    )


def _grouped(facts: list[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, value in facts:
        groups.setdefault(key, []).append(value)
    return groups


def _facts(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every leaf with its dotted key, so that layout and comments make no difference."""
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _facts(inner, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from _facts(inner, key)
    else:
        yield key, str(value)
