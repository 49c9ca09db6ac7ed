"""A command that runs a few tests and no others, for the runners that run all by default."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from looptk.config import Suite
from looptk.referee.results import CaseResult
from looptk.referee.runners import node_scripts

_TAKES_A_VALUE = r"-[cr]|--(?:config|require|import|loader|file|root|dir|project|env\w*|reporter)"
_STARTS_A_RUNNER = r"(?:\S*/)?(?:node|tsx|vitest|jest|_?mocha|react-scripts)"
_BETWEEN_STEPS = r"&&|\|\||[;\n]"
_VARIABLE = r"[A-Z_]+="
_GO_TAGS = r" -tags[ =][\w,.]+"
_CARGO_FEATURES = r"--all-features|--no-default-features|--features[ =][\w,/-]+"
_PLAIN_GO = rf"go test(?: -v| -race| -cover| -count=1|{_GO_TAGS})* \./\.\.\."
_PLAIN_CARGO = rf"cargo test(?: (?:--workspace|--all|--locked|--quiet|-q|{_CARGO_FEATURES}))*"
_ONLY_CALLS_A_SCRIPT = r"(?:npm|pnpm|yarn)(?: run)? ([\w:.-]+)"


def is_possible_for(suite: Suite) -> bool:
    return suite.runner in ("pytest", "unittest", "go", "cargo", "node")


def command_for(tests: Sequence[CaseResult], suite: Suite, command: str, root: Path) -> str | None:
    """Return None if this runner cannot be asked for single tests."""
    files = list(dict.fromkeys(posixpath.relpath(test.file, suite.cwd) for test in tests))
    match suite.runner:
        case "pytest" | "unittest":
            return command  # their probes choose
        case "go":
            return _for_go(tests, files, command)
        case "cargo":
            return _for_cargo(tests, files, command)
        case "node":
            return _for_node(files, command, root / suite.cwd)
    return None


def leaves_out_only_tests(suite: Suite, command: str, root: Path) -> bool:
    """Return False if `command_for` may also leave out a step, a variable or an option."""
    match suite.runner:
        case "go":
            return bool(re.fullmatch(_PLAIN_GO, command.strip()))
        case "cargo":
            return bool(re.fullmatch(_PLAIN_CARGO, command.strip()))
        case "node":
            return _is_only_the_runner(command, root / suite.cwd)
    return is_possible_for(suite)


def _is_only_the_runner(command: str, folder: Path) -> bool:
    scripts = node_scripts.table(folder, "scripts")
    *calls, last = re.split(_BETWEEN_STEPS, node_scripts.expanded(command, folder).strip())
    for step in calls:
        call = re.fullmatch(_ONLY_CALLS_A_SCRIPT, step.strip())
        if not call or f"pre{call[1]}" in scripts:
            return False
    program = next((word for word in last.split() if not re.match(_VARIABLE, word)), "")
    return _starts_a_runner(program) and bool(node_scripts.frameworks(last))


def _for_go(tests: Sequence[CaseResult], files: list[str], command: str) -> str:
    tags = "".join(re.findall(_GO_TAGS, command)[:1])
    only = shlex.quote(f"^({'|'.join(dict.fromkeys(test.family for test in tests))})$")
    folders = dict.fromkeys(posixpath.dirname(file) or "." for file in files)
    return "\n".join(f"(cd {shlex.quote(each)} && go test{tags} -run {only})" for each in folders)


def _for_cargo(tests: Sequence[CaseResult], files: list[str], command: str) -> str | None:
    if any("[doctest" in test.name for test in tests):
        return None
    features = re.findall(_CARGO_FEATURES, command)
    targets = [re.fullmatch(r"(?:.*/)?tests/([\w-]+)\.rs", file) for file in files]
    chosen = [f"--test {target[1]}" for target in targets if target] if all(targets) else []
    options = " ".join([*dict.fromkeys(features), *(chosen or ["--tests"])])
    return f"cargo test --workspace {options} -- --exact {shlex.join(each.name for each in tests)}"


def _for_node(files: list[str], command: str, folder: Path) -> str | None:
    """Return the runner's own step of the command, with these files in place of its paths."""
    for step in re.split(_BETWEEN_STEPS, node_scripts.expanded(command, folder)):
        if not node_scripts.frameworks(step):
            continue
        try:
            words = shlex.split(step)
        except ValueError:
            return None
        rest = list(itertools.dropwhile(lambda word: not _starts_a_runner(word), words))
        if rest:
            variables = [word for word in words if re.match(_VARIABLE, word)]
            return shlex.join(["env", *variables, *_without_paths(rest, folder), *files])
    return None


def _starts_a_runner(word: str) -> bool:
    return bool(re.fullmatch(_STARTS_A_RUNNER, word))


def _without_paths(words: list[str], folder: Path) -> list[str]:
    kept = words[:1]
    for before, word in itertools.pairwise(words):
        is_a_path = "*" in word or ((folder / word).exists() and "node_modules" not in word)
        if word.startswith("-") or re.fullmatch(_TAKES_A_VALUE, before) or not is_a_path:
            kept.append(word)
    return kept
