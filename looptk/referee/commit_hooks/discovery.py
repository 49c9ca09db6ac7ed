"""Finds the hooks that a commit would meet, whichever program manages them."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from looptk.config import Config
from looptk.git import settings
from looptk.git.command import git, version
from looptk.referee.commit_hooks.pre_commit_config import CONFIG, hooks_in, is_generated
from looptk.referee.runners.protocol import Reader
from looptk.referee.runners.registry import command_of

Kind = Literal["pre-commit", "commit-msg"]

# The gate has already done what looptk's own hooks do, and a landing is meant for trunk.
_SKIPPED = (
    "looptk-guard",
    "looptk-state",
    "looptk-commit-msg",
    "looptk-push",
    "no-commit-to-branch",
)
_LEFTHOOK_FILES = [
    f"{stem}.{extension}"
    for stem in ("lefthook", ".lefthook", ".config/lefthook")
    for extension in ("yml", "yaml", "toml", "json")
]
_FIRST_GIT_WITH_CONFIGURED_HOOKS = (2, 54)
# A script for husky 8 and before loads this file, which only an installation writes.
_PROVIDE_HUSKYS_LIBRARY = (
    "mkdir -p .husky/_; touch .husky/_/husky.sh; echo '*' > .husky/_/.gitignore"
)


class Hook(NamedTuple):
    name: str
    line: str
    """Shell, to run at a checkout's root. `$1` is the file of the message."""
    text: str = ""
    """Its script or its settings."""
    script: str = ""
    """The tracked file that it runs, if it is a plain script."""


@dataclass(frozen=True)
class Hooks:
    """A repository's hooks: what is tracked as trunk has it, and the rest as home has it."""

    read: Reader
    home: Path
    config: Config

    def of_kind(self, kind: Kind) -> list[Hook]:
        if not self.config.commit.hooks:
            return []
        installed = self._folder / kind
        return [
            *self._configured_in_git(kind),
            *self._pre_commit(kind, installed),
            *self._husky(kind),
            *self._lefthook(kind, installed),
            *self._plain(installed),
            *self._plain(installed.with_suffix(".legacy")),
        ]

    @cached_property
    def _folder(self) -> Path:
        return hooks_folder(self.home)

    @cached_property
    def _settings(self) -> dict[str, str]:
        """What git's configuration says about hooks."""
        every_setting = settings.in_force(self.home)
        return {each.key: each.value for each in every_setting if each.key.startswith("hook.")}

    def _configured_in_git(self, kind: Kind) -> Iterator[Hook]:
        values = self._settings
        if not values or version() < _FIRST_GIT_WITH_CONFIGURED_HOOKS:
            return
        # git knows which of them are switched off, or have had their events reset.
        listing = git(self.home, "hook", "list", "-z", kind, allow=(1,), as_user=True)
        for name in listing.split("\0"):
            command = values.get(f"hook.{name}.command")
            is_on = values.get(f"hook.{name}.enabled", "true").lower() in ("true", "yes", "on", "1")
            if command and is_on:
                yield Hook(f"{kind} hook {name}", f'{command} "$@"', command)

    def _pre_commit(self, kind: Kind, installed: Path) -> Iterator[Hook]:
        stub = _text(installed) if installed.is_file() and is_generated(installed) else ""
        has_prek_toml = self.read("prek.toml") is not None
        hooks = [] if has_prek_toml else hooks_in(self.read(CONFIG) or b"")
        theirs = [hook for hook in hooks if hook["id"] not in _SKIPPED]
        if not theirs and not has_prek_toml:
            return
        options = "--color=never --show-diff-on-failure"
        if kind == "commit-msg":
            if not stub and not any(kind in hook.get("stages", ()) for hook in theirs):
                return
            options = '--color=never --hook-stage commit-msg --commit-msg-filename "$1"'

        name = "pre-commit"
        program = f"{shlex.quote(sys.executable)} -I -m pre_commit"
        preks_place = re.search(r'(?m)^PREK="(.+)"$', stub)
        if preks_place or has_prek_toml or any(hook["repo"] == "builtin" for hook in theirs):
            name = "prek"
            found = preks_place and shutil.which(preks_place[1])
            program = shlex.quote(found or "prek")
        text = os.fsdecode(self.read("prek.toml") or self.read(CONFIG) or b"")
        skip = f'SKIP="{",".join(_SKIPPED)}${{SKIP:+,$SKIP}}"'
        yield Hook(f"{kind} hook ({name})", f"{skip} {program} run {options}", text)

    def _husky(self, kind: Kind) -> Iterator[Hook]:
        path = f".husky/{kind}"
        script = self.read(path)
        if script is None:
            return
        # The gate runs the suite itself, and knows which tests may still fail.
        suites = {_without_run(command_of(suite)) for suite in self.config.tests}
        lines = os.fsdecode(script).splitlines()
        kept = "\n".join(":" if _without_run(line) in suites else line for line in lines)
        line = f'{_PROVIDE_HUSKYS_LIBRARY}; sh -e -c {shlex.quote(kept)} {path} "$@"'
        yield Hook(f"{kind} hook (husky)", line, kept)

    def _lefthook(self, kind: Kind, installed: Path) -> Iterator[Hook]:
        text = os.fsdecode(b"".join(self.read(path) or b"" for path in _LEFTHOOK_FILES))
        if kind not in text:
            return
        path = os.pathsep.join([str(self.home / "node_modules/.bin"), *os.get_exec_path()])
        program = shutil.which("lefthook", path=path)
        if program or "lefthook" in _text(installed):
            run = f"{shlex.quote(program or 'lefthook')} run {kind} --no-auto-install"
            yield Hook(f"{kind} hook (lefthook)", f'{run} --colors off "$@"', text)

    def _plain(self, installed: Path) -> Iterator[Hook]:
        name = f"{installed.name} hook"
        script = installed.resolve()
        if ".husky" in script.parts:
            return
        if script.is_relative_to(self.home):
            tracked = str(script.relative_to(self.home))
            content = self.read(tracked)
            if content is not None:
                run = shlex.quote(f"./{tracked}")
                yield Hook(name, f'[ ! -x {run} ] || {run} "$@"', os.fsdecode(content), tracked)
                return
        if not script.is_file() or not os.access(script, os.X_OK):
            return
        if not is_generated(script) and "call_lefthook" not in _text(script):
            yield Hook(name, f'{shlex.quote(str(installed))} "$@"', _text(script))


def hooks_folder(home: Path) -> Path:
    """Return the folder in which git looks for this checkout's hooks."""
    return home / git(home, "rev-parse", "--git-path", "hooks", as_user=True)


def _text(script: Path) -> str:
    return os.fsdecode(script.read_bytes()) if script.is_file() else ""


def _without_run(line: str) -> str:
    """Return a command as it compares: `npm run test` is `npm test`."""
    return " ".join(word for word in line.split() if word != "run")
