"""The commands with which the coder can run its tests, from the root of its checkout."""

import posixpath
import re
import shlex

from looptk.config import Suite
from looptk.referee import links
from looptk.referee.links import Link
from looptk.referee.runners import narrowing
from looptk.referee.runners.registry import command_of
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk

_TAKES_PATHS = r"[^&|;]*\bpytest(?: +-\S+)*"


def whole_suite(view: Trunk, link: Link | None) -> str:
    suite = _suite_of(view, link)
    return _in_its_folder(suite, command_of(suite))


def linked_tests(task: Task, view: Trunk, link: Link | None) -> str | None:
    """Return None if they cannot be asked for alone."""
    visible = prompts.visible_part(link, view) if link else None
    if not visible:
        return None
    suite = _suite_of(view, visible)
    command = command_of(suite)
    if suite.runner in ("pytest", "unittest"):
        narrowed = _for_pytest(view, visible, suite, command)
    else:
        baseline = task.session.suites.seen_so_far(task.trunk())[0]
        cases = [
            each for each in links.answer(visible, baseline, view.config.tests).results if each.name
        ]
        root = task.project.home.path
        narrowed = narrowing.command_for(cases, suite, command, root) if cases else None
    return _in_its_folder(suite, narrowed) if narrowed else None


def _for_pytest(view: Trunk, link: Link, suite: Suite, command: str) -> str | None:
    if not re.fullmatch(_TAKES_PATHS, command):
        return None
    words = [posixpath.relpath(path, suite.cwd) for path in view.test_files(link)]
    names = [name.partition("[")[0].rpartition("::")[2] for name in link.names]
    if names and all(name.isidentifier() for name in names):
        words += ["-k", " or ".join(names)]
    return f"{command} {shlex.join(words)}"


def _suite_of(view: Trunk, link: Link | None) -> Suite:
    suites = view.config.tests
    return next((suite for suite in suites if link and link.places(suite)), suites[0])


def _in_its_folder(suite: Suite, command: str) -> str:
    if posixpath.normpath(suite.cwd) == ".":
        return command
    return f"cd {shlex.quote(suite.cwd)} && {command}"
