"""Guesses how a project runs its tests, from the files that it has."""

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from looptk.agents.adapters.registry import ADAPTERS
from looptk.commands.init import node_project, python_project
from looptk.commands.init.guess import Guess
from looptk.config import Suite
from looptk.referee.runners.planting import files_under

_RUN_IN_A_MAKEFILE = {
    "pytest": r"\bpy\.?test\b",
    "unittest": r"\bunittest\b",
    "go": r"(?i)\bgo\w*[)}]? test\b|\bgotestsum\b",
    "cargo": r"(?i)\bcargo[)}]? test\b",
}
_RECIPE = r"(?m)^{target}\s*:(?!=)(?P<needs>.*)(?P<lines>(?:\n(?:\t.*|#.*|))*)"
# In a checkout of looptk's, an install would point the person's environment there.
_MAKES_ENVIRONMENTS = r"\b(?:install|sync|docker|venv|tox)\b|--python\b"
_NO_SUITE_OF_THEIR_OWN = r"\..*|docs?|examples?|benche?s|benchmarks?|fuzz|vendor|node_modules"
_PROSE = ("", ".md", ".rst", ".txt", ".csv", ".yaml", ".yml")
_JVM = {
    "pom.xml": ("mvnw", "mvn", "-B test --fail-never", "**/target/surefire-reports/TEST-*.xml"),
    "build.gradle": ("gradlew", "gradle", "test --continue", "**/build/test-results/**/*.xml"),
    "build.gradle.kts": ("gradlew", "gradle", "test --continue", "**/build/test-results/**/*.xml"),
}


def suites(root: Path, home: Path) -> list[list[Guess]]:
    """Return, for each suite that the project seems to have, the ways to run it, likeliest first.

    `root` is where the person works. `home` is where trunk is checked out, which may be elsewhere.
    """
    found = _in_folder(root, root, home)
    runners = {guesses[0].suite.runner for guesses in found}
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and not re.fullmatch(_NO_SUITE_OF_THEIR_OWN, folder.name):
            found += _in_subfolder(folder, root, home, runners)
    if found:
        return found
    if python_project.is_one(root) or _has_no_code(root):
        return [python_project.guesses(root, root, home)]
    return [[Guess(Suite("junit", "make test"), "a guess, since looptk knows no runner here")]]


def _in_folder(folder: Path, root: Path, home: Path) -> list[list[Guess]]:
    candidates = [_go(folder), _cargo(folder), node_project.guesses(folder), _jvm(folder)]
    if python_project.has_tests(folder):
        candidates.insert(0, python_project.guesses(folder, root, home))
    found = [guesses for guesses in candidates if guesses]
    if len(found) == 1:  # else `make test` runs more than one runner can read
        return [[*_through_make(folder, found[0][0]), *found[0]]]
    return found


def _in_subfolder(folder: Path, root: Path, home: Path, at_root: set[str]) -> Iterator[list[Guess]]:
    """Yield the suites of a folder that is a project of its own, in a language the root lacks."""
    for guesses in _in_folder(folder, root, home):
        runner = guesses[0].suite.runner
        is_python = runner in ("pytest", "unittest")
        if runner in at_root or (is_python and not python_project.has_a_manifest(folder)):
            continue
        yield [guess.moved_to(folder.name) for guess in guesses]


def _has_no_code(root: Path) -> bool:
    return all(path.suffix in _PROSE for path in files_under(root) if path.name != "Makefile")


def _go(folder: Path) -> list[Guess]:
    if (folder / "go.work").is_file():
        listing = re.sub(r"//.*", "", (folder / "go.work").read_text(errors="replace"))
        modules = re.findall(r'(?m)^\s*(?:use[\s(]+)?"?(\.[^\s")]*)', listing)
        packages = shlex.join(f"{module.rstrip('/')}/..." for module in modules)
        return [Guess(Suite("go", f"go test {packages}"), "go.work")]
    if (folder / "go.mod").is_file():
        return [Guess(Suite("go", "go test ./..."), "go.mod")]
    return []


def _cargo(folder: Path) -> list[Guess]:
    if not (folder / "Cargo.toml").is_file():
        return []
    commands = ("cargo test --workspace", "cargo test")
    return [Guess(Suite("cargo", command), "Cargo.toml") for command in commands]


def _jvm(folder: Path) -> list[Guess]:
    for manifest, (wrapper, program, arguments, report) in _JVM.items():
        if (folder / manifest).is_file():
            program = f"./{wrapper}" if (folder / wrapper).is_file() else program
            return [Guess(Suite("junit", f"{program} {arguments}", report=report), manifest)]
    return []


def _through_make(folder: Path, direct: Guess) -> list[Guess]:
    """Return `make test`, if that target or one that it needs starts the same runner."""
    mention = _RUN_IN_A_MAKEFILE.get(direct.suite.runner)
    if not mention or not (folder / "Makefile").is_file():
        return []
    makefile = (folder / "Makefile").read_text(errors="replace")
    rule = re.search(_RECIPE.format(target="test"), makefile)
    if not rule:
        return []
    names = rule["needs"].partition("#")[0].split()
    needed = [re.search(_RECIPE.format(target=re.escape(name)), makefile) for name in names]
    recipes = "".join(each["lines"] for each in (rule, *needed) if each)
    if not re.search(mention, recipes) or re.search(_MAKES_ENVIRONMENTS, recipes):
        return []
    return [replace(direct, suite=replace(direct.suite, command="make test"), how="the Makefile")]


def agent() -> str | None:
    """Return the first agent that looptk has an adapter for and that is on PATH."""
    for name in ADAPTERS.built_in:
        if shutil.which(name):
            return name
    return None
