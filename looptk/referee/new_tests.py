"""The gate for tests that are written ahead of their code."""

import ast
import re
from collections.abc import Iterator

from looptk.config import Config
from looptk.referee.edited import as_text
from looptk.referee.results import CaseOutcome, CaseResult, Objection, SuiteRun
from looptk.referee.syntax import python
from looptk.referee.syntax.python import defined_name, truth
from looptk.text import clip

_RULE = "new-tests"
_MOST_OBJECTIONS = 6
_CHECKS = r"assert.*|fail.*|raises|warns|deprecated_call|check.*|verify.*|expect.*"
_ASSERT_ON_THE_CODE = "Assert on what the code returns or does."


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    """Return whether every old line is still there, in order. Python may also import more names."""
    if not path.endswith(".py"):
        return _keeps_every_line(old, new)
    before = python.parse(as_text(old))
    after = python.parse(as_text(new))
    if not (before.is_whole and after.is_whole) and not _keeps_every_line(old, new):
        return False
    return set(_statements(before.tree.body, "")) <= set(_statements(after.tree.body, ""))


def _keeps_every_line(old: bytes, new: bytes) -> bool:
    remaining = iter(new.splitlines())  # each search goes on from where the last one ended
    return all(line in remaining for line in old.splitlines())


def _statements(body: list[ast.stmt], prefix: str) -> Iterator[str]:
    """Yield a spelling of each statement that does not depend on its layout."""
    # Only the last definition of a name counts, so a test cannot be replaced by adding another.
    last = {defined_name(node) or id(node): node for node in body}
    for node in last.values():
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", "")
            for alias in node.names:
                yield f"{module} {ast.dump(alias)}"
        elif isinstance(node, ast.ClassDef):
            header = [ast.dump(each) for each in (*node.bases, *node.decorator_list)]
            yield f"{prefix}{node.name}{header}"
            yield from _statements(node.body, f"{prefix}{node.name}.")
        else:
            yield prefix + ast.dump(node)


def found(before: SuiteRun, after: SuiteRun, files: set[str]) -> list[CaseResult]:
    """Return the results for these files that the earlier run did not have."""
    new = []
    for result in after.results:
        is_in_files = result.file in files or any(result.covers(file) for file in files)
        if is_in_files and result.key not in before.by_key:
            new.append(result)
    return new


def judge(new: list[CaseResult], sources: dict[str, bytes], config: Config) -> list[Objection]:
    """Object to each new test that could not show that the work is done."""
    if not new:
        summary = "No new test was collected. Add at least one, where the suite finds it."
        return [Objection(_RULE, summary)]
    objections = []
    for result in new:
        problem = _problem(result, sources, config)
        if problem:
            detail = clip(result.detail, 1000)
            objections.append(Objection(_RULE, f"{result.id} {problem}", detail, result.file))
    return objections[:_MOST_OBJECTIONS]


def _problem(result: CaseResult, sources: dict[str, bytes], config: Config) -> str | None:
    if result.outcome is CaseOutcome.PASSED or result.passes_but_for_its_marker:
        return (
            "passes already, so it cannot show that the work is done. Assert what is not true yet."
        )
    if result.outcome is CaseOutcome.SKIPPED:
        return "was skipped. It must run, and fail."
    if config.tests[result.suite].runner == "pytest":
        return _problem_in_pytest(result, sources.get(result.file, b""))
    return None


def _problem_in_pytest(result: CaseResult, source: bytes) -> str | None:
    if not result.name:
        return (
            "could not be collected. "
            "Import what does not exist yet inside the test, not at the top of the file."
        )
    if result.outcome is CaseOutcome.XFAILED and not result.detail.startswith("call"):
        return "has an error in its set-up, so its body never ran."
    module = python.parse(as_text(source)).tree
    scopes = _scopes(module, result.name.partition("[")[0].split("::"))
    if result.outcome is CaseOutcome.FAILED or not _is_strict_xfail(module, scopes):
        return "must be marked @pytest.mark.xfail(strict=True)."
    if not scopes:
        return None
    return _weak_assertions(scopes[-1])


def _scopes(module: ast.Module, names: list[str]) -> list[ast.stmt]:
    """Return the definitions on the way to a test: its classes, and then the test itself."""
    scopes = []
    body = module.body
    for name in names:
        definitions = [node for node in body if defined_name(node) == name]
        if definitions:
            scopes.append(definitions[-1])
            body = getattr(definitions[-1], "body", [])
    return scopes


def _is_strict_xfail(module: ast.Module, scopes: list[ast.stmt]) -> bool:
    marks = [mark for scope in scopes for mark in getattr(scope, "decorator_list", ())]
    for node in module.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytestmark":
            marks.append(node.value)
    return any(re.search(r"xfail\(.*strict=True", ast.unparse(mark)) for mark in marks)


def _weak_assertions(test: ast.stmt) -> str | None:
    nodes = [node for statement in getattr(test, "body", ()) for node in ast.walk(statement)]
    asserts = [node for node in nodes if isinstance(node, ast.Assert)]
    for node in asserts:
        if _is_constant(node.test):
            return f"has an assertion that is constant (line {node.lineno}). {_ASSERT_ON_THE_CODE}"
    if asserts or any(_is_a_check(node) for node in nodes):
        return None
    return f"has no assertion. {_ASSERT_ON_THE_CODE}"


def _is_constant(condition: ast.expr) -> bool:
    uses_a_name = any(isinstance(node, ast.Name) for node in ast.walk(condition))
    return truth(condition) is not None or not uses_a_name


def _is_a_check(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = ast.unparse(node.func).rpartition(".")[2]
    return name != "fail" and bool(re.fullmatch(_CHECKS, name.lstrip("_")))
