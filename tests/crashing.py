"""Runs looptk with a fault at its Nth durable step, which an audit hook counts: the product has no switch for it.

As a script this is a fork server, so that hundreds of runs pay for Python's imports once.
"""

import contextlib
import errno
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass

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
}


def small_project(shop, coder=HONEST, **settings):
    """One task, W-2, whose suite takes milliseconds."""
    shop.write("tests/suite.sh", SUITE)
    shop.project(
        [task(2)], coder, tests={"runner": "junit", "command": "sh tests/suite.sh"}, **settings
    )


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
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._server = subprocess.Popen([sys.executable, __file__], text=True, **pipes)

    def run(self, shop, fault=None, at=0, words=("run",)):
        """`fault` is kill, or full: the disk is full from that step on."""
        out, steps = shop.spare / "output", shop.spare / "steps"
        order = [str(shop.root), shop.env, list(words), fault, at, str(out), str(steps)]
        print(json.dumps(order), file=self._server.stdin, flush=True)
        return Ran(
            int(self._server.stdout.readline()), out.read_text(), steps.read_text().splitlines()
        )

    def close(self):
        self._server.communicate()


def _step(event, arguments, root):
    """The name of a durable step and whether it needs room, or None for anything else."""
    if event == "subprocess.Popen":
        argv, env = [str(word) for word in arguments[1]], arguments[3] or {}
        verbs = [word for word in argv if word in _GIT_WRITES]
        # An index of looptk's own is scratch.
        if argv[0] == "git" and verbs and "GIT_INDEX_FILE" not in env:
            return f"git {verbs[0]}", True
        return None
    if event in ("os.rename", "os.link"):
        path = arguments[1]
    elif event in ("os.remove", "shutil.rmtree"):
        path = arguments[0] if os.path.lexists(arguments[0]) else ""
    elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        path = (
            arguments[0]
            if str(arguments[0]).endswith(("looptk-prepared", "/locked", "info/exclude"))
            else ""
        )
    else:
        return None
    path = str(path)
    # What is in the runtime folder may be lost at any time, and temporary files are never read.
    if (
        not path.startswith(root)
        or "/.git/looptk/" in path
        or "/looptk-incoming/" in path
        or path.endswith("-new")
    ):
        return None
    return f"{event} {path.removeprefix(root)}", event not in ("os.remove", "shutil.rmtree")


def _child(root, env, words, fault, at, out, steps):
    from looptk.cli.main import main

    os.chdir(root)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(out, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    tempfile.tempdir = os.path.dirname(out)
    log, count = os.open(steps, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 0

    def hook(event, arguments):
        nonlocal count
        if not (step := _step(event, arguments, root)):
            return
        count += 1
        os.write(log, f"{step[0]}\n".encode())
        if fault == "kill" and count == at:
            os.kill(os.getpid(), signal.SIGKILL)
        if step[1] and fault == "full" and count >= at:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(hook)
    return main(words)


def _serve():
    import looptk

    for module in pkgutil.walk_packages(looptk.__path__, "looptk."):
        if not module.name.startswith(("looptk.__main__", "looptk.mcp", "looptk.dashboard")):
            with contextlib.suppress(ImportError):
                importlib.import_module(module.name)
    for name in (
        "filelock",
        "jinja2",
        "jinja2.sandbox",
        "junitparser",
        "psutil",
        "ruamel.yaml",
        "pathspec",
    ):
        importlib.import_module(name)
    for line in sys.stdin:
        if not (child := os.fork()):
            status = 70
            try:
                status = _child(*json.loads(line))
            except BaseException:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
