"""Adds looptk's hooks to a repository's pre-commit configuration, and installs them."""

import io
import json
import os
import re
import shutil
import sys
import sysconfig
import textwrap
from importlib import metadata
from pathlib import Path
from typing import Any

from looptk import log
from looptk.errors import FileError, LooptkError
from looptk.git.command import git, scrubbed_environment
from looptk.referee.commit_hooks import CONFIG, hook_ids, is_generated
from looptk.schema import load_yaml
from looptk.state import files

HOOKS = {
    "looptk-guard": ("pre-commit", ""),
    "looptk-state": ("pre-commit", " --hook state"),
    "looptk-commit-msg": ("commit-msg", " --hook commit-msg"),
    "looptk-push": ("pre-push", " --hook push"),
}
_TYPES = ("pre-commit", "commit-msg", "pre-push")
# An editor commits without the shell's PATH, and a path of this machine's must not be committed.
_PROGRAM = "looptk.program"
_LAUNCH = f"""sh -c 'exec "$(git config {_PROGRAM} || echo looptk)" "$@"' -- guard"""


def installed(home: Path) -> bool:
    """Whether the configuration names looptk's hooks, and git will run them."""
    try:
        named = hook_ids(files.read(home / CONFIG) or b"")
    except FileError:
        return False
    return set(HOOKS) <= set(named) and set(_TYPES) <= set(_running(home))


def _running(home: Path) -> list[str]:
    """The hook types that git hands to pre-commit."""
    folder = home / git(home, "rev-parse", "--git-path", "hooks", as_user=True)
    scripts = sorted(folder.glob("*"))
    return [
        s.name
        for s in scripts
        if not s.suffix and s.is_file() and os.access(s, os.X_OK) and is_generated(s)
    ]


def origin() -> tuple[str, str] | None:
    """The git URL and the commit that looptk was installed from."""
    try:
        record = json.loads(metadata.distribution("looptk").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    source = record.get("vcs_info", {})
    if source.get("vcs") != "git" or record.get("subdirectory"):
        return None
    return record["url"], source["commit_id"]


def configure(home: Path) -> bool:
    """Add the hooks to the configuration, and say whether it changed."""
    before = files.read(home / CONFIG)
    after = with_hooks(before, origin(), _running(home))
    if after == before:
        return False
    unstaged = git(home, "diff", "--numstat", "--", CONFIG)
    files.write(home / CONFIG, after)
    # pre-commit refuses every commit while a tracked configuration has unstaged changes.
    if not unstaged and git(home, "ls-files", "--", CONFIG):
        git(home, "add", "--", CONFIG)
    return True


def install(home: Path) -> None:
    program = shutil.which("looptk", path=sysconfig.get_path("scripts")) or shutil.which("looptk")
    if program:
        git(home, "config", "--local", _PROGRAM, os.path.abspath(program))
    running = _running(home)
    absent = [f"--hook-type={name}" for name in _TYPES if name not in running]
    if not absent:
        return
    if folder := git(home, "config", "--get", "core.hooksPath", allow=(1,), as_user=True):
        raise LooptkError(
            f"core.hooksPath gives {folder} to another tool. Unset it and run `looptk init` again."
        )
    done = log.run(
        [sys.executable, "-P", "-m", "pre_commit", "install", "--allow-missing-config", *absent],
        cwd=home,
        env=scrubbed_environment(),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise LooptkError(f"pre-commit install failed: {(done.stdout + done.stderr).strip()}")


def with_hooks(data: bytes | None, source: tuple[str, str] | None, running: list[str]) -> bytes:
    """The configuration with looptk's hooks. One that names any of them is a person's choice, and is left alone."""
    data = data or b""
    if set(HOOKS) & set(hook_ids(data)):
        return data
    document = load_yaml(data, CONFIG) or {}
    if not isinstance(document, dict) or not isinstance(document.get("repos") or [], list):
        raise FileError(
            CONFIG, None, "must have a list under `repos:`. Mend it and run `looptk init` again."
        )
    defaults = {
        "default_install_hook_types": list(dict.fromkeys([*_TYPES, *running])),
        # Without this, every other hook would begin to run on messages and pushes too.
        "default_stages": list(dict.fromkeys(["pre-commit", *running, "manual"])),
    }
    added = {key: value for key, value in defaults.items() if key not in document}
    entry = _entry(source)
    wanted = {
        **document,
        **added,
        "repos": [*(document.get("repos") or []), *load_yaml(entry.encode(), CONFIG)],
    }
    spliced = _splice(os.fsdecode(data), entry, added)
    try:
        if _plain(load_yaml(spliced, CONFIG)) == _plain(wanted):
            return spliced
    except FileError:
        pass
    return _rewrite(document, wanted)


def _plain(document: object) -> str:
    return json.dumps(document, sort_keys=True, default=str)


def _entry(source: tuple[str, str] | None) -> str:
    if source:
        head = f"- repo: {json.dumps(source[0])}\n  rev: {json.dumps(source[1])}\n  hooks:\n"
        return head + "".join(f"    - id: {name}\n" for name in HOOKS)
    lines = ["- repo: local", "  hooks:"]
    for name, (stage, options) in HOOKS.items():
        lines += [f"    - id: {name}", f"      name: {name}", f"      entry: {_LAUNCH}{options}"]
        lines += ["      language: system", f"      stages: [{stage}]", "      always_run: true"]
        lines += [] if stage == "commit-msg" else ["      pass_filenames: false"]
    return "\n".join(lines) + "\n"


def _splice(text: str, entry: str, added: dict[str, list[str]]) -> bytes:
    """Insert lines, so that every other byte stays as its author wrote it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n")
    text += "\n" if text and not text.endswith("\n") else ""
    text = re.sub(r"(?m)^repos: *\[ *\]", "repos:", text)
    text += "" if re.search(r"(?m)^repos:", text) else "repos:\n"
    block = re.search(r"(?m)^repos:.*\n(?:(?:(?:#.*)?\n)*[ -].*\n)*", text)
    assert block
    first = re.search(r"(?m)^( *)-", block[0])
    settings = "".join(f"{key}: [{', '.join(value)}]\n" for key, value in added.items())
    ours = textwrap.indent(entry, first[1] if first else "  ")
    return os.fsencode(
        (text[: block.end()] + ours + settings + text[block.end() :]).replace("\n", newline)
    )


def _rewrite(document: dict[str, Any], wanted: dict[str, Any]) -> bytes:
    """For layouts that lines cannot be inserted into, such as flow style. Comments survive, spacing may not."""
    from ruamel.yaml import YAML

    document.update({key: value for key, value in wanted.items() if document.get(key) is not value})
    out = io.BytesIO()
    YAML().dump(document, out)
    return out.getvalue()
