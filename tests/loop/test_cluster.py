import json
import socket
import subprocess
import sys

import psutil
import pytest

from workshop import HONEST, eventually, task

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

# Dask's own commands open an HTTP port even without a dashboard, so each is held to loopback.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
HANG = 'echo "$$ $WORKER" > "$SPARE/tmp"; mv "$SPARE/tmp" "$SPARE/hung-$N"; exec sleep 120'


@pytest.fixture
def cluster(shop):
    processes = {}

    def start(name, program, *arguments):
        folder = shop.spare / name
        folder.mkdir()
        with (folder / "log").open("w") as log:
            argv = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *arguments]
            env = {**shop.env, "WORKER": name, "DASK_TEMPORARY_DIRECTORY": str(folder)}
            processes[name] = subprocess.Popen(argv, cwd=folder, env=env, stdout=log, stderr=log)

    file = shop.spare / "scheduler.json"
    try:
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        for name in ("one", "two"):
            start(name, "worker", "--scheduler-file", file, "--no-nanny", "--nthreads", "1")
        eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"], processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def hung(shop, n):
    eventually((shop.spare / f"hung-{n}").exists, 40)
    pid, worker = (shop.spare / f"hung-{n}").read_text().split()
    return psutil.Process(int(pid)), worker


def test_work_lands_through_a_lost_worker_and_stop_reaches_the_agent(shop, cluster):
    address, processes = cluster
    coder = f"""
        echo "attempt $LOOPTK_ATTEMPT in $PWD"
        [ -e prepared ] && [ ! -e tests/test_shout.py ] || exit 1
        {HONEST}
        if [ ! -e "$SPARE/hung-$N" ]; then {HANG}; fi
    """
    settings = {"setup": "touch prepared", "holdout": ["tests/test_shout.py"], "limits": {"assists": 0}}
    shop.project([task(2), task(3)], coder=coder, cluster=address, **settings)
    run = shop.spawn("run")

    agent, worker = hung(shop, 2)
    processes[worker].kill()
    eventually(lambda: not agent.is_running(), 5)

    agent, survivor = hung(shop, 3)
    assert (shop.done(), shop.calls()) == (["W-2"], ["W-2", "W-2", "W-3"])
    assert survivor != worker
    assert agent.cwd().startswith(str((shop.spare / survivor).resolve()))
    assert not [each for each in psutil.Process(run.pid).net_connections() if each.status == "LISTEN"]
    assert "attempt 1 in" in shop.looptk("log", "W-2").stdout

    shop.looptk("stop")
    eventually(lambda: not agent.is_running(), 3)
    run.wait(20)
    assert "Traceback" not in run.err.read_text()
    assert "text * 3" in shop.git("show", "loop/W-3:words/w3.py")

    processes[survivor].kill()
    run = shop.spawn("run")
    eventually(lambda: "waiting for a worker" in run.err.read_text() + run.out.read_text(), 20)
    shop.looptk("stop")
    run.wait(20)


def test_a_scheduler_that_does_not_answer_is_named_before_any_claim(shop):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        shop.project([task(2)], cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
        assert "no Dask scheduler answers" in shop.looptk("run", status=2).stderr
    assert shop.calls() == []
