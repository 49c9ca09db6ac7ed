"""The parent of one command, run as a script. When it ends, all that the command started has ended.

It adopts orphans (on Linux), so a child that leaves the process group or outlives its parent is
still found. Its lifeline is a pipe from looptk: whether looptk closes that or is killed, the reaper
ends the tree. Most commands leave nothing behind, so it starts without the installed packages, and
loads them and psutil only when it needs them.
"""

import contextlib
import marshal
import os
import select
import signal
import sys
import time

TYPE_CHECKING = False  # `typing` would add a quarter to each start
if TYPE_CHECKING:
    import psutil

GRACE = 1.0
"""Seconds between asking a process to end and killing it."""
MARK = "LOOPTK_PROCESS"
"""The variable that holds the mark of each command that a process descends from."""

_ADOPTS_ORPHANS = sys.platform == "linux"
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 127
_KILLED_BY_SIGNAL = 128
"""A shell reports a process that a signal ended as this plus the signal's number."""


def main(lifeline: int) -> int:
    """Run the command that arrives on the lifeline, end what it leaves, and return its status."""
    os.set_inheritable(lifeline, False)
    if _ADOPTS_ORPHANS:
        _adopt_orphans()
    with open(lifeline, "rb", closefd=False) as pipe:
        try:
            argv, cwd, env, linger, winds_down = marshal.load(pipe)
        except EOFError:
            return 1

    signals = _signal_pipe()
    child = _start(argv, cwd, env)
    status = _wait(child, lifeline, signals)
    if status is None:
        if winds_down:
            _ask_to_end(child)
        _end_all(env[MARK])
        return _KILLED_BY_SIGNAL + signal.SIGTERM
    if not linger and _may_have_descendants():
        _end_all(env[MARK])
    return status


def _adopt_orphans() -> None:
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _signal_pipe() -> int:
    """Return a descriptor from which the number of each SIGCHLD and SIGTERM can be read."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    return reading


def _start(argv: list[str], cwd: str, env: dict[str, str]) -> int:
    """Start the command in a session of its own, and return its process id."""
    child = os.fork()
    if child:
        return child
    try:
        os.setsid()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        message = f"cannot run {argv[0]} in {cwd}: {error}\n"
        os.write(2, message.encode(errors="replace"))
    os._exit(_CANNOT_RUN)


def _wait(child: int, lifeline: int, signals: int) -> int | None:
    """Return the child's exit status, or None if the lifeline is cut or SIGTERM comes first."""
    while True:
        ready, _, _ = select.select([lifeline, signals], [], [])
        if lifeline in ready:
            return None
        if signal.SIGTERM in os.read(signals, 4096):
            return None
        statuses, _ = _reap()
        if child in statuses:
            return statuses[child]


def _reap() -> tuple[dict[int, int], bool]:
    """Return the status of each child that has ended, as a shell would, and whether any is left."""
    statuses: dict[int, int] = {}
    while True:
        try:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return statuses, False
        if not pid:
            return statuses, True
        if os.WIFSIGNALED(wait_status):
            statuses[pid] = _KILLED_BY_SIGNAL + os.WTERMSIG(wait_status)
        else:
            statuses[pid] = os.WEXITSTATUS(wait_status)


def _ask_to_end(child: int) -> None:
    """Give the command alone half a grace, in which to end what it started in its own way."""
    os.kill(child, signal.SIGTERM)
    deadline = time.monotonic() + GRACE / 2
    while time.monotonic() < deadline:
        statuses, _ = _reap()
        if child in statuses:
            return
        time.sleep(0.01)


def _may_have_descendants() -> bool:
    _, has_children = _reap()
    return has_children or not _ADOPTS_ORPHANS


def _end_all(mark: str) -> None:
    """Ask each descendant to end, and kill those that are still there after the grace."""
    import site

    site.main()
    import psutil

    asked: set[int] = set()
    start = time.monotonic()
    while time.monotonic() < start + 10 * GRACE:
        _reap()
        left = psutil.Process().children(recursive=True)
        if not _ADOPTS_ORPHANS:
            left += marked(mark)
        if not left:
            return
        for process in left:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() > start + GRACE:
                    process.kill()
                elif process.pid not in asked:
                    asked.add(process.pid)
                    process.terminate()
        time.sleep(0.01)


def marked(mark: str) -> "list[psutil.Process]":
    """Return the processes that inherited this mark, which is random and one command's alone."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            its_marks = process.environ().get(MARK, "").split()
            if mark in its_marks and process.pid != os.getpid():
                found.append(process)
    return found


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1])))
