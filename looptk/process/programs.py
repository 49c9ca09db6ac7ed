"""What can be known of a shell command's program without running it."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path


def is_assignment(word: str) -> bool:
    return bool(re.match(r"\w+=", word))


def is_computed(word: str) -> bool:
    """Only the shell can tell what this word stands for."""
    return bool(re.search(r"[$`~(){};&|<>*]", word))


def is_found(program: str, env: Mapping[str, str], cwd: Path | None = None) -> bool:
    """As a file, or as a keyword or a built-in of the shell."""
    look = ["/bin/sh", "-c", 'command -v -- "$0"', program]
    return not subprocess.run(look, cwd=cwd, env=env, capture_output=True).returncode
