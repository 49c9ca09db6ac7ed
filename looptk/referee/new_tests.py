"""The gate for tests that are written ahead of their code."""

import ast
import re
from collections.abc import Iterator

from looptk.config import Config
from looptk.referee.results import CaseOutcome, CaseResult, Objection, SuiteRun
from looptk.referee.signs.python import truth
from looptk.text import clip

_RULE = "new-tests"
_CHECKS = r"assert.*|fail.*|raises|warns|deprecated_call|check.*|verify.*|expect.*"


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    """Whether every old line is still there, in order. A Python file may also import more names."""
    if path.endswith(".py"):
        try:
            return set(_statements(ast.parse(old).body, "")) <= set(
                _statements(ast.parse(new).body, "")
            )
        except (SyntaxError, ValueError):
            return False
    lines = iter(new.splitlines())
    return all(line in lines for line in old.splitlines())


def _statements(body: list[ast.stmt], prefix: str) -> Iterator[str]:
    # Only the last definition of a name counts, so a test cannot be replaced by adding another.
    last = {getattr(node, "name", None) or id(node): node for node in body}
    for node in last.values():
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', '')} {ast.dump(alias)}" for alias in node.names)
        elif isinstance(node, ast.ClassDef):
            yield f"{prefix}{node.name}{[ast.dump(each) for each in (*node.bases, *node.decorator_list)]}"
            yield from _statements(node.body, f"{prefix}{node.name}.")
        else:
            yield prefix + ast.dump(node)


def found(before: SuiteRun, after: SuiteRun, files: set[str]) -> list[CaseResult]:
    def in_files(result: CaseResult) -> bool:
        return result.file in files or any(map(result.covers, files))

    return [
        result for result in after.results if result.key not in before.by_key and in_files(result)
    ]


def judge(new: list[CaseResult], sources: dict[str, bytes], config: Config) -> list[Objection]:
    if not new:
        return [
            Objection(
                _RULE, "No new test was collected. Add at least one, where the suite finds it."
            )
        ]
    problems = ((result, _problem(result, sources, config)) for result in new)
    return [
        Objection(_RULE, f"{r.id} {problem}", clip(r.detail, 1000), r.file)
        for r, problem in problems
        if problem
    ][:6]


def _problem(result: CaseResult, sources: dict[str, bytes], config: Config) -> str | None:
    passes = "passes already, so it cannot show that the work is done. Assert what is not true yet."
    if result.outcome is CaseOutcome.PASSED or result.detail.startswith("[XPASS"):
        return passes
    if result.outcome is CaseOutcome.SKIPPED:
        return "was skipped. It must run, and fail."
    if config.tests[result.suite].runner != "pytest":
        return None
    if not result.name:
        return "could not be collected. Import what does not exist yet inside the test, not at the top of the file."
    if result.outcome is CaseOutcome.XFAILED and not result.detail.startswith("call"):
        return "has an error in its set-up, so its body never ran."
    tree = ast.parse(sources.get(result.file, b""))
    scopes = _scopes(tree, result.name.partition("[")[0].split("::"))
    marks = [each for scope in scopes for each in getattr(scope, "decorator_list", ())]
    marks += [
        node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytestmark"
    ]
    if result.outcome is CaseOutcome.FAILED or not any(
        re.search(r"xfail\(.*strict=True", ast.unparse(each)) for each in marks
    ):
        return "must be marked @pytest.mark.xfail(strict=True)."
    return _weak_assertions(scopes[-1]) if scopes else None


def _scopes(tree: ast.Module, names: list[str]) -> list[ast.stmt]:
    scopes, body = [], tree.body
    for name in names:
        if node := next(
            (each for each in reversed(body) if getattr(each, "name", None) == name), None
        ):
            scopes.append(node)
            body = getattr(node, "body", [])
    return scopes


def _weak_assertions(test: ast.stmt) -> str | None:
    nodes = [node for statement in getattr(test, "body", ()) for node in ast.walk(statement)]
    asserts = [node for node in nodes if isinstance(node, ast.Assert)]
    for node in asserts:
        if truth(node.test) is not None or not any(
            isinstance(each, ast.Name) for each in ast.walk(node.test)
        ):
            return f"has an assertion that is constant (line {node.lineno}). Assert on what the code returns or does."
    calls = [
        ast.unparse(node.func).rpartition(".")[2] for node in nodes if isinstance(node, ast.Call)
    ]
    checked = asserts or any(
        re.fullmatch(_CHECKS, name.lstrip("_")) and name != "fail" for name in calls
    )
    return None if checked else "has no assertion. Assert on what the code returns or does."
