"""The parent of one command, run as a script: when it ends, everything that the command started has ended.

It adopts orphans (on Linux), so a child that leaves the process group or outlives its parent is still found.
Its lifeline is a pipe from looptk. Whether looptk closes that or is killed, the keeper ends the tree.
Every command waits for it to start, so it runs without `site` and imports late what it rarely needs.
"""

import marshal
import os
import select
import signal
import sys
import time

GRACE = 1.0
MARK = "LOOPTK_PROCESS"
_PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int) -> int:
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with open(lifeline, "rb", closefd=False) as pipe:
        try:
            argv, cwd, env, linger, sys.path[:] = marshal.load(pipe)
        except EOFError:
            return 1
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    child = _start(argv, cwd, env)
    status = None
    while status is None:
        ready = select.select([lifeline, woken], [], [])[0]
        if lifeline in ready or signal.SIGTERM in os.read(woken, 4096):
            break
        status = _reap()[0].get(child)
    if status is None or (not linger and (_reap()[1] or sys.platform != "linux")):
        _end_all(env[MARK])
    return 128 + signal.SIGTERM if status is None else status


def _start(argv: list[str], cwd: str, env: dict[str, str]) -> int:
    if child := os.fork():
        return child
    try:
        os.setsid()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, f"cannot run {argv[0]} in {cwd}: {error}\n".encode(errors="replace"))
    os._exit(127)


def _reap() -> tuple[dict[int, int], bool]:
    """The exit status of each child that has ended, as a shell reports it, and whether any is left."""
    ended: dict[int, int] = {}
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(found[1])
            ended[found[0]] = code if code >= 0 else 128 - code
    except ChildProcessError:
        return ended, False
    return ended, True


def _end_all(mark: str) -> None:
    import contextlib

    import psutil

    asked: set[int] = set()
    start = time.monotonic()
    while time.monotonic() < start + 10 * GRACE:
        _reap()
        left = psutil.Process().children(recursive=True) + (
            marked(mark) if sys.platform != "linux" else []
        )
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
    """Processes that inherited this mark, which is random and given to one command alone."""
    import contextlib

    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if mark in process.environ().get(MARK, "").split() and process.pid != os.getpid():
                found.append(process)
    return found


TYPE_CHECKING = False  # importing typing would double this script's start-up
if TYPE_CHECKING:
    import psutil

if __name__ == "__main__":
    os._exit(main(int(sys.argv[1])))
