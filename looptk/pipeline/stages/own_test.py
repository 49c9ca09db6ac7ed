"""The commands with which the coder can run its tests, from the root of its checkout."""

import itertools
import posixpath
import re
import shlex

from looptk.config import Suite
from looptk.referee import links
from looptk.referee.edited import as_text
from looptk.referee.links import Link
from looptk.referee.patterns import Patterns
from looptk.referee.reading import source, tests
from looptk.referee.runners import narrowing
from looptk.referee.runners.registry import command_of
from looptk.task import prompts
from looptk.task.task import Task
from looptk.trunk.view import Trunk

_ONLY_PYTEST = r"(?P<start>[^&|;]*\bpytest)(?P<arguments>(?: [^&|;]*)?)"
_TAKES_A_PATH = r"-[cp]|--(?:cov|cov-config|rootdir|confcutdir|ignore|deselect)"
_ARGUMENT = rf" (?:(?:{_TAKES_A_PATH}) |--[\w-]+=)?(?P<path>\S+)"


def whole_suite(view: Trunk, link: Link | None) -> str:
    suite = _suite_of(view, link)
    return _in_its_folder(suite, _without_held_out_paths(command_of(suite), view))


def linked_tests(task: Task, view: Trunk, link: Link | None) -> str | None:
    """Return None if they cannot be asked for alone."""
    visible = prompts.visible_part(link, view) if link else None
    if not visible:
        return None
    suite = _suite_of(view, visible)
    command = _without_held_out_paths(command_of(suite), view)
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


def has_more_steps(task: Task, view: Trunk, link: Link | None) -> bool:
    """Return whether the command for all tests may do more for them than that for the linked."""
    suite = _suite_of(view, link)
    return not narrowing.leaves_out_only_tests(suite, command_of(suite), task.project.home.path)


def _for_pytest(view: Trunk, link: Link, suite: Suite, command: str) -> str | None:
    """Return the command with the linked tests' ids in place of the paths that it has."""
    found = re.fullmatch(_ONLY_PYTEST, command)
    if not found:
        return None
    ids = [each for path in view.test_files(link) for each in _node_ids(view, path, link.names)]
    words = [found["start"], *(shlex.quote(posixpath.relpath(each, suite.cwd)) for each in ids)]
    for before, word in itertools.pairwise(["", *found["arguments"].split()]):
        path = posixpath.normpath(f"{suite.cwd}/{word}")
        is_a_path = path == "." or view.has(path)
        if not is_a_path or re.fullmatch(_TAKES_A_PATH, before):
            words.append(word)
    return " ".join(words)


def _node_ids(view: Trunk, path: str, names: tuple[str, ...]) -> list[str]:
    """Return the whole file if its source does not show the tests by these names."""
    named = tests.named(source.read(path, as_text(view.read(path))), names) if names else []
    return ["::".join([path, *reversed(tests.full_title(each))]) for each in named] or [path]


def _without_held_out_paths(command: str, view: Trunk) -> str:
    """They are not in the coder's checkout. An option goes with its path."""
    held_out = Patterns(view.config.holdout)

    def unless_held_out(argument: re.Match[str]) -> str:
        path = argument["path"].strip("'\"").partition("::")[0]
        if held_out.match_file(path) or held_out.match_file(f"{path}/"):
            return ""
        return argument[0]

    return re.sub(_ARGUMENT, unless_held_out, command)


def _suite_of(view: Trunk, link: Link | None) -> Suite:
    suites = view.config.tests
    return next((suite for suite in suites if link and link.places(suite)), suites[0])


def _in_its_folder(suite: Suite, command: str) -> str:
    if posixpath.normpath(suite.cwd) == ".":
        return command
    return f"cd {shlex.quote(suite.cwd)} && {command}"
