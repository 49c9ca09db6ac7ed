"""What can be known of a shell command's program without running it."""

import re
from collections.abc import Mapping
from pathlib import Path

from looptk import log

_ASSIGNMENT = r"\w+="
_SHELL_SYNTAX = r"[$`~(){};&|<>*]"


def is_assignment(word: str) -> bool:
    """Return whether the word sets a variable, as `NAME=value` does."""
    return bool(re.match(_ASSIGNMENT, word))


def is_computed(word: str) -> bool:
    """Return whether only the shell can tell what this word stands for."""
    return bool(re.search(_SHELL_SYNTAX, word))


def is_found(program: str, env: Mapping[str, str], cwd: Path | None = None) -> bool:
    """Return whether the shell knows the program: as a file, a keyword or a built-in."""
    argv = ["/bin/sh", "-c", 'command -v -- "$0"', program]
    done = log.run(argv, cwd=cwd, env=env, capture_output=True)
    return done.returncode == 0
