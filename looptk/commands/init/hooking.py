"""Adds looptk's hooks to a repository's pre-commit configuration, and installs them."""

import json
import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from looptk import log
from looptk.commands.init import hook_config
from looptk.errors import FileError, LooptkError
from looptk.git.command import git, scrubbed_environment
from looptk.referee.commit_hooks.discovery import hooks_folder
from looptk.referee.commit_hooks.pre_commit_config import CONFIG, hook_ids, is_generated
from looptk.state import files

HOOKS = {
    "looptk-guard": ("pre-commit", ""),
    "looptk-state": ("pre-commit", " --hook state"),
    "looptk-commit-msg": ("commit-msg", " --hook commit-msg"),
    "looptk-push": ("pre-push", " --hook push"),
}
"""Each hook's stage, and the options that it gives `looptk guard`."""
TYPES = ("pre-commit", "commit-msg", "pre-push")
# An editor commits without the shell's PATH, and a path of this machine's must not be committed.
_PROGRAM = "looptk.program"
_LAUNCH = f"""sh -c 'exec "$(git config {_PROGRAM} || echo looptk)" "$@"' -- guard"""


def installed(home: Path) -> bool:
    """Return whether the configuration names looptk's hooks, and git will run them."""
    try:
        named = hook_ids(files.read(home / CONFIG) or b"")
    except FileError:
        return False
    return set(HOOKS) <= set(named) and set(TYPES) <= set(_running(home))


def _running(home: Path) -> list[str]:
    """Return the hook types that git hands to pre-commit."""
    types = []
    for script in sorted(hooks_folder(home).glob("*")):
        git_runs_it = not script.suffix and script.is_file() and os.access(script, os.X_OK)
        if git_runs_it and is_generated(script):
            types.append(script.name)
    return types


def origin() -> tuple[str, str] | None:
    """Return the git URL and the commit that looptk was installed from, if it came from git."""
    try:
        text = metadata.distribution("looptk").read_text("direct_url.json")
        record = json.loads(text or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    source = record.get("vcs_info", {})
    if source.get("vcs") != "git" or record.get("subdirectory"):
        return None
    return record["url"], source["commit_id"]


def configure(home: Path) -> bool:
    """Add the hooks to the configuration, and return whether it changed."""
    before = files.read(home / CONFIG)
    after = with_hooks(before, origin(), _running(home))
    if after == before:
        return False
    write_configuration(home, after)
    return True


def write_configuration(home: Path, content: bytes | None) -> None:
    """Write the file, or with no content delete it."""
    unstaged = git(home, "diff", "--numstat", "--", CONFIG)
    if content is None:
        (home / CONFIG).unlink()
        return
    files.write(home / CONFIG, content)
    # pre-commit refuses every commit while a tracked configuration has unstaged changes.
    if not unstaged and git(home, "ls-files", "--", CONFIG):
        git(home, "add", "--", CONFIG)


def obstacle(home: Path) -> str | None:
    """Return why `install` cannot make git run looptk's hooks, and what a person can do."""
    if (home / "prek.toml").exists():
        return f"prek reads prek.toml alone. Copy looptk's hooks there from {CONFIG}."
    folder = git(home, "config", "--get", "core.hooksPath", allow=(1,), as_user=True)
    if folder and not set(TYPES) <= set(_running(home)):
        return (
            f"core.hooksPath gives {folder} to another tool. "
            "Have its pre-commit hook run: looptk guard"
        )
    return None


def install(home: Path) -> None:
    """Tell git where looptk is, and have it hand each of looptk's hook types to pre-commit."""
    program = shutil.which("looptk", path=sysconfig.get_path("scripts")) or shutil.which("looptk")
    if program:
        git(home, "config", "--local", _PROGRAM, os.path.abspath(program))
    in_the_way = obstacle(home)
    if in_the_way:
        raise LooptkError(in_the_way)
    running = _running(home)
    absent = [name for name in TYPES if name not in running]
    pre_commit(home, "install", absent, "--allow-missing-config")


def pre_commit(home: Path, action: str, types: Sequence[str], *options: str) -> None:
    """Have pre-commit install, or uninstall, its scripts for these types of hook."""
    if not types:
        return
    for_types = [f"--hook-type={name}" for name in types]
    done = log.run(
        [sys.executable, "-P", "-m", "pre_commit", action, *options, *for_types],
        cwd=home,
        env=scrubbed_environment(),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise LooptkError(f"pre-commit {action} failed: {(done.stdout + done.stderr).strip()}")


def with_hooks(data: bytes | None, source: tuple[str, str] | None, running: list[str]) -> bytes:
    """Return the configuration with looptk's hooks, from the git URL and commit in any `source`.

    One that names any of them already is a person's choice, and is left alone.
    """
    data = data or b""
    if set(HOOKS) & set(hook_ids(data)):
        return data
    lines = _remote_entry(*source) if source else _local_entry()
    return hook_config.extended(data, "\n".join(lines) + "\n", defaults_for(running))


def defaults_for(running: list[str]) -> dict[str, list[str]]:
    return {
        "default_install_hook_types": list(dict.fromkeys([*TYPES, *running])),
        # Without this, every other hook would begin to run on messages and pushes too.
        "default_stages": list(dict.fromkeys(["pre-commit", *running, "manual"])),
    }


def _remote_entry(url: str, commit: str) -> list[str]:
    lines = [
        f"- repo: {json.dumps(url)}",
        f"  rev: {json.dumps(commit)}",
        "  hooks:",
    ]
    for name in HOOKS:
        lines.append(f"    - id: {name}")
    return lines


def _local_entry() -> list[str]:
    lines = ["- repo: local", "  hooks:"]
    for name, (stage, options) in HOOKS.items():
        lines += [
            f"    - id: {name}",
            f"      name: {name}",
            f"      entry: {_LAUNCH}{options}",
            "      language: system",
            f"      stages: [{stage}]",
            "      always_run: true",
        ]
        if stage != "commit-msg":
            lines.append("      pass_filenames: false")
    return lines
