"""Finds out what the tests owe to ignored files, which home has and a clean checkout has not."""

import contextlib
import itertools
import os
from pathlib import Path

from looptk.config import FILE, Config
from looptk.git.checkouts import CACHES
from looptk.git.command import git, split
from looptk.referee import preparation
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.patterns import Patterns
from looptk.referee.results import CaseOutcome, CaseResult, SuiteRun
from looptk.task.session import Session
from looptk.text import counted, digest, listed
from looptk.trunk.view import Trunk

_NEVER_NEEDED = (
    ".idea/",
    ".vscode/",
    ".claude/",
    ".rtmx/",
    ".husky/",
    "target/",
    "htmlcov/",
    "coverage/",
    ".nyc_output/",
    "*.log",
    "*.swp",
)
_MOST_FILES = 5000
_MOST_BYTES = 200_000_000


def ignored_in(home: Path, config: Config) -> dict[str, list[str]]:
    """Return the files of each ignored file or folder, less caches, environments and huge ones."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    left_out = Patterns((*CACHES, *_NEVER_NEEDED, *preparation.caches(config)))
    copied = set(preparation.copied_paths(config, home))
    found: dict[str, list[str]] = {}
    for entry in split(git(home, "ls-files", *options)):
        is_inside_another = any(entry.startswith(f"{other}/") for other in found)
        if is_inside_another or left_out.match_file(entry) or _is_its_own_world(home / entry):
            continue
        files = [path for path in _files_of(home, entry) if not left_out.match_file(path)]
        if set(files) - copied:
            found[entry.rstrip("/")] = files
    return found


def _is_its_own_world(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("pyvenv.cfg", "conda-meta", ".git"))


def _files_of(home: Path, entry: str) -> list[str]:
    paths = [home / entry]
    if entry.endswith("/"):
        paths = list(itertools.islice((home / entry).rglob("*"), _MOST_FILES))
    files = [path for path in paths if path.is_file()]
    if len(paths) == _MOST_FILES or sum(file.stat().st_size for file in files) > _MOST_BYTES:
        return []
    return [os.path.relpath(file, home) for file in files]


def skipped_only_in_the_gate(session: Session, trunk: Trunk, baseline: SuiteRun) -> str | None:
    """Return a warning if tests that trunk's run skipped pass with home's ignored files."""
    skipped = [each for each in baseline.results if each.outcome is CaseOutcome.SKIPPED]
    if not skipped or trunk.config.cluster:
        return None
    project = session.project
    ignored = ignored_in(project.home.path, trunk.config)
    if not ignored:
        return None
    # Asked again only when other tests are skipped, or other files are ignored.
    memo = project.runtime / "skipped-in-the-gate"
    question = digest([each.id for each in skipped], list(ignored))
    with contextlib.suppress(OSError):
        asked, _, answer = memo.read_text().partition("\n")
        if asked == question:
            return answer or None
    answer = _warning(_passing_with(session, trunk, skipped, ignored), ignored)
    memo.write_text(f"{question}\n{answer}", errors="replace")
    return answer or None


def _passing_with(
    session: Session, trunk: Trunk, skipped: list[CaseResult], ignored: dict[str, list[str]]
) -> list[str]:
    files = tuple(dict.fromkeys(each.file for each in skipped))
    borrowed = tuple(path for paths in ignored.values() for path in paths)
    request = SuiteRequest(trunk.commit, trunk.config, only=(Link(files),), borrowed=borrowed)
    passed = session.suites.run(request).passed
    return [
        each.id
        for each in skipped
        if any(other.key == each.key or each.covers(other.file) for other in passed)
    ]


def _warning(tests: list[str], ignored: dict[str, list[str]]) -> str:
    if not tests:
        return ""
    return (
        f"The gate skips {counted(len(tests), 'test')} that your own checkout passes, "
        f"so what they check is not guarded: {listed(tests, 3)}. "
        f"They need an ignored file, such as {listed(ignored, 3)}. "
        f"Build it in `tests.command`, or list it under `copy:` in {FILE}."
    )
