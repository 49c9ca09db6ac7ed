"""Ends what is running for a repository: its service, its daemon, or a run."""

import contextlib
import shutil
import time
from pathlib import Path

import psutil

from looptk import log
from looptk.errors import Refusal
from looptk.project import run_lock, services
from looptk.project.project import Project

_PATIENCE = 30


def end_all(project: Project) -> list[str]:
    """Return words for what was ended. The work that was under way is kept, as by any stop."""
    ended = []
    for file in filter(Path.is_file, services.files_for(project.home.path)):
        _switch_off(file)
        file.unlink()
        ended.append(f"the service {file}")
    run = run_lock.ask_to_stop(project.runtime)
    if not run:
        return ended
    if run.kind == "daemon":
        _terminate(run.pid, project.runtime)
    deadline = time.monotonic() + _PATIENCE
    while run_lock.current(project.runtime):
        if time.monotonic() > deadline:
            raise Refusal(f"{run} has not ended. End it, and run: looptk uninstall")
        time.sleep(0.1)
    return [*ended, str(run)]


def _switch_off(file: Path) -> None:
    command = ["systemctl", "--user", "disable", "--now", file.name]
    if file.suffix == ".plist":
        command = ["launchctl", "remove", file.stem]
    if shutil.which(command[0]):
        log.run(command, capture_output=True, timeout=2 * _PATIENCE)


def _terminate(pid: int, runtime: Path) -> None:
    """The number may be from another container, so the process must be seen to hold the lock."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(
            Path(each.path) == run_lock.file_in(runtime).resolve() for each in process.open_files()
        ):
            process.terminate()
