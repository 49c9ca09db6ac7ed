"""The index's two flags that make git overlook an edit: assume-unchanged and skip-worktree."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from looptk.git.command import git, joined

# `ls-files -v` tags a plain file H, and one with a conflict M.
_FLAGGED_FILE = r"\0([^HM\0]) ([^\0]*)"
_ASSUMED_UNCHANGED = "h"


def reveal(checkout: Path, env: Mapping[str, str] | None = None, absent_too: bool = False) -> None:
    """Clear the flags. Without `absent_too`, a file that a sparse checkout left out keeps its."""
    listing = git(checkout, "ls-files", "-v", "-z", env=env)
    paths = []
    for tag, path in re.findall(_FLAGGED_FILE, f"\0{listing}"):
        if absent_too or tag == _ASSUMED_UNCHANGED or os.path.lexists(checkout / path):
            paths.append(path)
    if not paths:
        return
    for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
        git(checkout, "update-index", flag, "-z", "--stdin", stdin=joined(paths), env=env)


def hide(checkout: Path, paths: list[str], env: Mapping[str, str] | None = None) -> None:
    """Flag these files as a sparse checkout does, so that git does not miss them on disk."""
    if not paths:
        return
    git(checkout, "update-index", "--skip-worktree", "-z", "--stdin", stdin=joined(paths), env=env)
