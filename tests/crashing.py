"""Runs looptk with a fault, or a pause, at its Nth durable step.

An audit hook counts the steps, so the product has no switch for this. As a script this file is a
fork server, so that hundreds of runs pay for Python's imports once.
"""

import contextlib
import errno
import importlib
import itertools
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pytest

from workshop import CSV, HONEST, table, task

SUITE = """\
{
echo '<testsuite><testcase file="tests/test_shout.py" name="test_shout"/>'
echo '<testcase file="tests/test_w2.py" name="test_repeat">'
grep -q 'text \\* 2' words/w2.py || echo '<failure message="wrong"/>'
echo '</testcase></testsuite>'
} > "$LOOPTK_JUNIT"
"""
ROWS = table([task(2)])
PERSONS_ROW = table([task(9, test_module="", test_function="", phase="2")]).partition("\n")[2]

_GIT_WRITES = {
    "update-ref",
    "symbolic-ref",
    "reset",
    "clean",
    "add",
    "remove",
    "update-index",
    "checkout-index",
    "push",
}
_WRITTEN_IN_PLACE = ("looptk-prepared", "/locked", "info/exclude")
_LIBRARIES = ("filelock", "jinja2.sandbox", "junitparser", "psutil", "ruamel.yaml", "pathspec")
_NEED_AN_EXTRA_OR_RUN = (
    "looptk.__main__",
    "looptk.mcp",
    "looptk.dashboard",
    "looptk.agents.adapters.acp",
)
_REPLACE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


def small_project(shop, coder=HONEST, **settings):
    """Commit one task, W-2, whose suite takes milliseconds."""
    shop.write("tests/suite.sh", SUITE)
    suite = {"runner": "junit", "command": "sh tests/suite.sh"}
    shop.project([task(2)], coder, tests=suite, **settings)


def leave_uncommitted_work(shop):
    shop.write(CSV, ROWS + PERSONS_ROW)
    shop.write("words/__init__.py", "# half a thought\n")
    shop.write("staged.txt", "staged\n")
    shop.git("add", "staged.txt")


@dataclass
class Ran:
    status: int
    output: str
    steps: list[str]


class Launcher:
    def __init__(self):
        self._server = subprocess.Popen(
            [sys.executable, __file__], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def run(self, shop, fault=None, at=0, words=("run",), pauses=(), during_a_pause=None):
        """Run a verb. `fault` is `kill`, or `full`: the disk is full from step `at` on.

        Before each step in `pauses` it is stopped, and `during_a_pause` is given a function that
        lets it go on.
        """
        output = shop.spare / "output"
        steps = shop.spare / "steps"
        order = [str(shop.root), shop.env, words, fault, at, pauses, str(output), str(steps)]
        print(json.dumps(order), file=self._server.stdin, flush=True)
        while True:
            news, number = self._server.stdout.readline().split()
            if news == "ended":
                return Ran(int(number), output.read_text(), steps.read_text().splitlines())
            try:
                during_a_pause(partial(os.kill, int(number), signal.SIGCONT))
            except BaseException:
                self._end(int(number))
                raise

    def _end(self, child):
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
        while not self._server.stdout.readline().startswith("ended"):
            pass

    def close(self):
        self._server.communicate()


SHARDS = 12
EACH_SHARD = [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(1, SHARDS))]
"""A sweep of every step is split in these. CI has time for the first."""


def sweep(shop, launcher, fault, words, check, first, stride):
    """Try a fault at step `first`, and at every `stride` steps after it, until a run is whole.

    Each try starts from the workshop as it is now. `check` is given its step and its `Ran`.
    """
    folders = (shop.root, shop.checkouts, shop.spare)
    pristine = {folder: folder.with_name(f"pristine {folder.name}") for folder in folders}
    for folder, copy in pristine.items():
        _replace(copy, folder)
    for at in itertools.count(first, stride):
        for folder, copy in pristine.items():
            _replace(folder, copy)
        ran = launcher.run(shop, fault, at, words)
        if len(ran.steps) < at:
            break
        try:
            assert fault != "kill" or ran.status == -signal.SIGKILL, ran.output
            check(at, ran)
        except AssertionError as error:
            error.add_note(f"{fault} at step {at}: {ran.steps[at - 1]}")
            raise
    print(f"a whole run has {len(ran.steps)} steps")
    assert at > first, "no fault was tried"
    return ran


def _replace(folder, source):
    shutil.rmtree(folder, ignore_errors=True)
    if source.exists():
        shutil.copytree(source, folder, symlinks=True)


class _Step(NamedTuple):
    name: str
    needs_room: bool


def _durable_step(event, arguments, root):
    """Return the step that an audit event stands for; None if it changes nothing that lasts."""
    if event == "subprocess.Popen":
        return _git_step([str(word) for word in arguments[1]], env=arguments[3] or {})
    path = str(_path_changed(event, arguments))
    # What is in the runtime folder may be lost at any time, and temporary files are never read.
    is_scratch = "/.git/looptk/" in path or "/looptk-incoming/" in path or path.endswith("-new")
    if not path.startswith(root) or is_scratch:
        return None
    is_removal = event in ("os.remove", "shutil.rmtree")
    return _Step(f"{event} {path.removeprefix(root)}", needs_room=not is_removal)


def _git_step(argv, env):
    verbs = [word for word in argv if word in _GIT_WRITES]
    has_a_scratch_index = "GIT_INDEX_FILE" in env
    if argv[0] == "git" and verbs and not has_a_scratch_index:
        return _Step(f"git {verbs[0]}", needs_room=True)
    return None


def _path_changed(event, arguments):
    if event in ("os.rename", "os.link"):
        return arguments[1]
    if event in ("os.remove", "shutil.rmtree") and os.path.lexists(arguments[0]):
        return arguments[0]
    is_opened_to_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if is_opened_to_write and str(arguments[0]).endswith(_WRITTEN_IN_PLACE):
        return arguments[0]
    return ""


def _child(root, env, words, fault, at, pauses, output, steps):
    from looptk.cli.main import main

    os.chdir(root)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, _REPLACE), 1)
    os.dup2(1, 2)
    tempfile.tempdir = os.path.dirname(output)
    log = os.open(steps, _REPLACE)
    count = 0

    def hook(event, arguments):
        nonlocal count
        step = _durable_step(event, arguments, root)
        if not step:
            return
        count += 1
        os.write(log, f"{step.name}\n".encode())
        if count in pauses:
            os.kill(os.getpid(), signal.SIGSTOP)
        if fault == "kill" and count == at:
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "full" and count >= at and step.needs_room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(hook)
    return main(words)


def _import_everything():
    import looptk

    for module in pkgutil.walk_packages(looptk.__path__, "looptk."):
        if not module.name.startswith(_NEED_AN_EXTRA_OR_RUN):
            with contextlib.suppress(ImportError):
                importlib.import_module(module.name)
    for name in _LIBRARIES:
        importlib.import_module(name)


def _follow(child):
    while True:
        _, status = os.waitpid(child, os.WUNTRACED)
        if not os.WIFSTOPPED(status):
            print("ended", os.waitstatus_to_exitcode(status), flush=True)
            return
        print("paused", child, flush=True)


def _serve():
    _import_everything()
    for line in sys.stdin:
        child = os.fork()
        if child:
            _follow(child)
            continue
        status = os.EX_SOFTWARE
        try:
            status = _child(*json.loads(line))
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)


if __name__ == "__main__":
    _serve()
