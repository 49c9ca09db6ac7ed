import logging
import os
import subprocess
import sys
import threading

import psutil
import pytest

from looptk.process import logs
from looptk.process.command import Command, shell
from looptk.process.supervisor import Ending, Supervisor

ESCAPEES = (
    "(setsid sleep 100 & echo $!); trap '' TERM; setsid env -i sleep 100 & echo $!; echo ready"
)
FLOOD = f"{sys.executable} -c \"print('x' * 30_000_000); print('the end')\""


def command(line, tmp_path, timeout=60, **more):
    return Command(shell(line), tmp_path, dict(os.environ), timeout, **more)


@pytest.mark.parametrize(
    ("rest", "ending"), [("", Ending.EXITED), ("; sleep 100", Ending.CANCELLED)]
)
def test_every_descendant_ends_but_no_bystander(tmp_path, rest, ending):
    cancel = threading.Event()
    lines = []

    def hear(line):
        lines.append(line)
        if line == "ready" and rest:
            cancel.set()

    with subprocess.Popen(["sleep", "100"]) as bystander:
        finished = Supervisor(cancel).watch(command(ESCAPEES + rest, tmp_path), hear)
        assert bystander.poll() is None
        bystander.kill()
    assert finished.ending is ending
    orphan, child_outside_the_group = lines[:2]
    assert not psutil.pid_exists(int(orphan))
    assert not psutil.pid_exists(int(child_outside_the_group))


def test_a_command_with_no_sign_of_life_is_idle(tmp_path):
    finished = Supervisor().run(command("sleep 100", tmp_path, idle_timeout=0.8))
    assert finished.ending is Ending.IDLE


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        pytest.param("sleep 100", True, id="changed files"),
        pytest.param("while :; do echo .; sleep 0.05; done", False, id="output"),
        pytest.param("sh -c 'while :; do :; done' & wait", False, id="a busy child"),
    ],
)
def test_a_command_that_shows_life_runs_until_its_timeout(tmp_path, line, changed):
    lively = command(line, tmp_path, timeout=1.6, idle_timeout=0.8, changed=lambda: changed)
    assert Supervisor().run(lively).ending is Ending.TIMEOUT


def test_a_flood_is_bounded_in_memory(tmp_path):
    finished = Supervisor().run(command(FLOOD, tmp_path))
    assert finished.output.endswith("the end\n")
    assert len(finished.output) < 100_000


def test_a_flood_is_bounded_on_disk(tmp_path):
    folder = tmp_path / "logs"
    Supervisor(log=folder / "task.log").run(command(FLOOD, tmp_path))
    size = sum(file.stat().st_size for file in folder.iterdir())
    assert size < 2.1 * logs.LARGEST_LOG


def test_a_command_larger_than_a_pipe_arrives_whole(tmp_path):
    env = {**os.environ, "LONG": "x" * 100_000}
    large = Command(shell("echo ${#LONG} $(wc -c)"), tmp_path, env, 60, stdin=b"abc")
    finished = Supervisor().run(large)
    assert finished.succeeded
    assert finished.output.split() == ["100000", "3"]


def test_no_process_is_left_waiting(tmp_path):
    before = set(psutil.Process().children())
    Supervisor().run(command("true", tmp_path))
    assert set(psutil.Process().children()) == before


@pytest.mark.parametrize(
    ("line", "limits", "status"),
    [
        ("exit 3", {}, "3"),
        ("kill -9 $$", {}, "137"),
        ("sleep 100", {"timeout": 0.2}, "timeout"),
        ("sleep 100", {"idle_timeout": 0.2}, "idle"),
    ],
)
def test_a_command_is_logged_with_how_it_ended(tmp_path, caplog, line, limits, status):
    with caplog.at_level(logging.INFO, "looptk"):
        Supervisor().run(command(line, tmp_path, **limits))
    assert f"status {status}: /bin/sh -c '{line}' (in {tmp_path})" in caplog.text


def test_a_cancelled_command_is_logged(tmp_path, caplog):
    supervisor = Supervisor()
    supervisor.cancel.set()
    with caplog.at_level(logging.INFO, "looptk"):
        supervisor.watch(command("sleep 100", tmp_path))
    assert "status cancelled: /bin/sh -c 'sleep 100'" in caplog.text
