"""Tells a suite that fails for its set-up from one whose tests ask for unwritten code."""

import posixpath
import re
from collections.abc import Collection, Sequence

from looptk.commands.init import seeding
from looptk.referee.links import path_matcher
from looptk.referee.results import CaseResult, SuiteRun
from looptk.referee.runners.protocol import Reader
from looptk.text import one_line

_IN_ANY_FAILURE = r"""(?mx) ^ (?:E[ ]+)? (?:
      fixture[ ]'\w+'[ ]not[ ]found | (?:Failed:[ ])?async[ ]def[ ]functions[ ]are[ ]not
    | [\w.]* (?:PackageNotFoundError|ImproperlyConfigured):
    | .* (?: \[Errno[ ]\d+\][ ]Connection[ ]refused | connect[ ]ECONNREFUSED[ ]\d
           | dial[ ]tcp[ ]\S+[ ]connect:[ ]connection[ ]refused )
) .* """
_IN_A_FAILURE_TO_BUILD = (
    r".*(?:missing go\.sum entry|updates to go\.mod needed|go\.mod requires go).*"
)
_MISSING_PYTHON_MODULE = r"No module named '([\w]+)'"
_MISSING_PACKAGE = r"""Cannot find (?:module|package) '(?![./#~]|@/)([^']+)'"""
_MISSING_VARIABLE = r"KeyError: '([A-Z][A-Z_\d]+)'"
_DECLARE_PACKAGES = r"(?:.*/)?(?:pyproject\.toml|setup\.(?:py|cfg)|tox\.ini|.*requirements.*\.txt)"


def cause_in(seen: SuiteRun, files: Collection[str], read: Reader) -> str | None:
    """Return what is wrong with the set-up, if a failure shows it. `files` are the project's."""
    for result in seen.failed:
        cause = _cause_of(result, files, read)
        if cause:
            return f"{result.id}: {one_line(cause, 300)}"
    return None


def _cause_of(result: CaseResult, files: Collection[str], read: Reader) -> str | None:
    detail = result.detail
    patterns = [_IN_ANY_FAILURE, _MISSING_PACKAGE]
    if not result.name:
        patterns.append(_IN_A_FAILURE_TO_BUILD)
        is_a_folder = result.file not in files
        if is_a_folder and not any(map(path_matcher(seeding.go_tests_in(result.file)), files)):
            return f"it cannot be built. {detail}"
    for pattern in patterns:
        found = re.search(pattern, detail)
        if found:
            return found[0].removeprefix("E ")
    variable = re.search(_MISSING_VARIABLE, detail)
    if variable and "environ" in detail:
        return f"${variable[1]} is not set"
    module = re.search(_MISSING_PYTHON_MODULE, detail)
    if module and _should_be_importable(module[1], result, files, read):
        return module[0]
    return None


def _should_be_importable(
    module: str, result: CaseResult, files: Collection[str], read: Reader
) -> bool:
    """A test may import a module that is still to be written. Nothing else mentions that one."""
    if any(f"/{path}".endswith((f"/{module}/__init__.py", f"/{module}.py")) for path in files):
        return True
    importers: Sequence[str] = re.findall(r"(?m)^(\S+\.py):\d+: in <module>", result.detail)
    if importers and not posixpath.basename(importers[-1]).startswith("test"):
        return importers[-1] != result.file
    # A distribution is often called a little differently from its module: PyYAML, python-dateutil.
    as_a_dependency = rf"""(?im)(?:^\s*|["'])(?:py|python-)?{module.replace("_", "[-_]")}\b"""
    for path in files:
        if re.fullmatch(_DECLARE_PACKAGES, path):
            text = (read(path) or b"").decode(errors="replace")
            if re.search(as_a_dependency, re.sub(r"(?m)^\s*name\s*=.*", "", text)):
                return True
    return False
