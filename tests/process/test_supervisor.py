import os
import subprocess
import sys
import threading

import psutil
import pytest

from looptk.process import logs
from looptk.process.supervisor import Command, Ending, Supervisor, shell

from workshop import eventually

ESCAPEES = (
    "(setsid sleep 100 & echo $!); trap '' TERM; setsid env -i sleep 100 & echo $!; echo ready"
)


def command(line, tmp_path, timeout=60, **more):
    return Command(shell(line), tmp_path, dict(os.environ), timeout, **more)


@pytest.mark.parametrize(
    ("rest", "ending"), [("", Ending.EXITED), ("; sleep 100", Ending.CANCELLED)]
)
def test_orphans_and_children_that_left_the_group_end_and_nothing_else_does(tmp_path, rest, ending):
    cancel, lines = threading.Event(), []

    def hear(line):
        lines.append(line)
        if line == "ready" and rest:
            cancel.set()

    with subprocess.Popen(["sleep", "100"]) as bystander:
        finished = Supervisor(cancel).watch(command(ESCAPEES + rest, tmp_path), hear)
        assert bystander.poll() is None
        bystander.kill()
    assert finished.ending is ending
    assert [psutil.pid_exists(int(pid)) for pid in lines[:2]] == [False, False]


@pytest.mark.parametrize(
    ("line", "changed", "ending"),
    [
        ("sleep 100", False, Ending.IDLE),
        ("sleep 100", True, Ending.TIMEOUT),
        ("while :; do echo .; sleep 0.05; done", False, Ending.TIMEOUT),
        ("sh -c 'while :; do :; done' & wait", False, Ending.TIMEOUT),
    ],
)
def test_output_changed_files_and_a_busy_child_are_life(tmp_path, line, changed, ending):
    timeout = 60 if ending is Ending.IDLE else 1.6
    assert (
        Supervisor()
        .run(command(line, tmp_path, timeout, idle_timeout=0.8, changed=lambda: changed))
        .ending
        is ending
    )


def test_a_flood_is_bounded_on_disk_and_in_memory(tmp_path):
    flood = f"{sys.executable} -c \"print('x' * 30_000_000); print('the end')\""
    finished = Supervisor(log=tmp_path / "logs" / "task.log").run(command(flood, tmp_path))
    assert finished.output.endswith("the end\n") and len(finished.output) < 100_000
    assert (
        sum(file.stat().st_size for file in (tmp_path / "logs").iterdir()) < 2.1 * logs.LARGEST_LOG
    )


def test_a_keeper_started_ahead_takes_a_large_command_and_none_is_left_waiting(tmp_path):
    supervisor, before = Supervisor(), set(psutil.Process().children())
    large = Command(
        shell("echo $PPID ${#LONG} $(wc -c)"),
        tmp_path,
        {**os.environ, "LONG": "x" * 100_000},
        60,
        b"abc",
    )
    with supervisor.keepers.kept_ready():
        (waiting,) = set(psutil.Process().children()) - before
        assert supervisor.run(large).output.split() == [str(waiting.pid), "100000", "3"]
        (waiting,) = set(psutil.Process().children()) - before
        waiting.kill()
        eventually(lambda: waiting.status() == psutil.STATUS_ZOMBIE)
        assert supervisor.run(large).succeeded
    assert set(psutil.Process().children()) == before
