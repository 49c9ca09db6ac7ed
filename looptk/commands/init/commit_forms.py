"""Picks the form of looptk's subjects from a project's rules, or else from its history."""

import re
from pathlib import Path

from looptk.config import Commit
from looptk.git.command import git
from looptk.referee.commit_hooks.discovery import hooks_folder

_CONVENTIONAL = r"(?:feat|fix|chore|docs|refactor|test|ci|build|perf|style)(?:\(.*\))?!?: "
_ENFORCES_IT = rb"commitlint|commitizen|conventional-(?:pre-)?commit|feat\W{1,4}fix"
_MAY_HOLD_RULES = (
    ".commitlintrc*",
    "commitlint.config.*",
    "package.json",
    ".pre-commit-config.yaml",
    "prek.toml",
    "lefthook.*",
    ".husky/commit-msg",
    ".githooks/commit-msg",
)
_RECENT = 50


def chosen(home: Path) -> Commit:
    if _has_rules(home) or _is_in_the_history(home):
        return Commit(subject="feat: {summary}", notes="chore: {summary}")
    return Commit()


def _has_rules(home: Path) -> bool:
    files = [file for pattern in _MAY_HOLD_RULES for file in home.glob(pattern)]
    for file in (*files, hooks_folder(home) / "commit-msg"):
        if file.is_file() and re.search(_ENFORCES_IT, file.name.encode() + file.read_bytes()):
            return True
    return False


def _is_in_the_history(home: Path) -> bool:
    log = git(home, "log", "--no-merges", f"--max-count={_RECENT}", "--format=%an%x00%s")
    by_people = [line for line in log.splitlines() if "[bot]\0" not in line]
    following = [line for line in by_people if re.search(rf"\x00{_CONVENTIONAL}", line)]
    return len(following) * 2 > len(by_people)
