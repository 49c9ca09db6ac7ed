"""Gives a clean checkout what a hook takes for granted: a branch, and home's own tools."""

import contextlib
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from looptk.git.checkouts import Checkout
from looptk.git.command import git
from looptk.git.repository import HEADS, git_dir
from looptk.referee.commit_hooks.discovery import Hook

BRANCH = "looptk-landing"

_TOOL_OF_AN_ENVIRONMENT = r"(?<![\w.-])(\.venv|venv|env)/bin/([\w.-]+)"


@contextlib.contextmanager
def as_in_home(checkout: Checkout, home: Path, hooks: Sequence[Hook]) -> Iterator[None]:
    trunk = checkout.head()
    assert trunk
    made = _stand_ins(checkout.path, home, hooks)
    checkout.switch(trunk, BRANCH, files=False)
    try:
        yield
    finally:
        for folder in made:
            shutil.rmtree(folder, ignore_errors=True)
        git(checkout.path, "update-ref", "--no-deref", "HEAD", trunk)
        forget_branch(checkout)


def forget_branch(checkout: Checkout) -> None:
    """Remove the branch. Its commits are throwaway ones, and may be gone."""
    (git_dir(checkout.path) / HEADS / BRANCH).unlink(missing_ok=True)


def _stand_ins(checkout: Path, home: Path, hooks: Sequence[Hook]) -> set[Path]:
    """Point each `.venv/bin/tool` that a hook names at home's. Returns the folders made.

    A link to the whole environment would let `uv run` point it at this checkout.
    """
    named = {each for hook in hooks for each in re.findall(_TOOL_OF_AN_ENVIRONMENT, hook.text)}
    absent = [(top, tool) for top, tool in named if not (checkout / top).exists()]
    for top, tool in absent:
        real = home / top / "bin" / tool
        stand_in = checkout / top / "bin" / tool
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        (checkout / top / ".gitignore").write_text("*\n")
        verb = "." if tool == "activate" else "exec"
        stand_in.write_text(f'#!/bin/sh\n{verb} {shlex.quote(str(real))} "$@"\n')
        stand_in.chmod(0o755)
    return {checkout / top for top, _ in absent}
