import json
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from workshop import HONEST, answer, eventually, task

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

# Dask's own commands open an HTTP port even without a dashboard, so each is held to loopback.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
HANG = 'echo "$$ $WORKER" > "$SPARE/tmp"; mv "$SPARE/tmp" "$SPARE/hung-$N"; exec sleep 120'


class Cluster:
    def __init__(self, shop):
        self.shop, self.processes, self.file = shop, {}, shop.spare / "scheduler.json"

    def _start(self, name, program, *arguments):
        folder = self.shop.spare / name
        folder.mkdir()
        with (folder / "log").open("w") as log:
            argv = [
                sys.executable,
                "-m",
                f"distributed.cli.dask_{program}",
                *LOOPBACK,
                "--scheduler-file",
                self.file,
            ]
            env = {**self.shop.env, "WORKER": name, "DASK_TEMPORARY_DIRECTORY": str(folder)}
            self.processes[name] = subprocess.Popen(
                [*argv, *arguments], cwd=folder, env=env, stdout=log, stderr=log
            )

    def join(self, name, *options, threads=1):
        self._start(
            name, "worker", "--name", name, "--no-nanny", "--nthreads", str(threads), *options
        )

    def open(self, *workers, options=(), threads=1):
        """Returns the scheduler's address."""
        self._start("scheduler", "scheduler", "--port", "0", *options)
        for name in workers:
            self.join(name, *options, threads=threads)
        eventually(lambda: self.file.exists() and self.file.read_text().rstrip().endswith("}"))
        return json.loads(self.file.read_text())["address"]


@pytest.fixture
def cluster(shop):
    made = Cluster(shop)
    yield made
    for process in made.processes.values():
        process.kill()
        process.wait()


def hung(shop, n):
    eventually((shop.spare / f"hung-{n}").exists, 40)
    pid, worker = (shop.spare / f"hung-{n}").read_text().split()
    return psutil.Process(int(pid)), worker


def test_work_lands_through_a_lost_worker_and_stop_reaches_the_agent(shop, cluster):
    address, processes = cluster.open("one", "two"), cluster.processes
    coder = f"""
        echo "attempt $LOOPTK_ATTEMPT in $PWD"
        [ -e prepared ] && [ ! -e tests/test_shout.py ] || exit 1
        {HONEST}
        if [ ! -e "$SPARE/hung-$N" ]; then {HANG}; fi
    """
    settings = {
        "setup": "touch prepared",
        "holdout": ["tests/test_shout.py"],
        "limits": {"assists": 0},
    }
    shop.project([task(2), task(3)], coder=coder, cluster=address, **settings)
    run = shop.spawn("run")

    agent, worker = hung(shop, 2)
    processes[worker].kill()
    eventually(lambda: not agent.is_running(), 5)

    agent, survivor = hung(shop, 3)
    assert (shop.done(), shop.calls()) == (["W-2"], ["W-2", "W-2", "W-3"])
    assert survivor != worker
    assert agent.cwd().startswith(str((shop.spare / survivor).resolve()))
    assert not [
        each for each in psutil.Process(run.pid).net_connections() if each.status == "LISTEN"
    ]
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


def test_lanes_are_reviewed_escalated_and_wired_on_workers(shop, cluster):
    shop.write("notes.txt", "start\n")
    shop.write("index.txt", "")
    coder = f"""
        until [ $(wc -l < "$SPARE/coder.calls") -ge 2 ]; do sleep 0.05; done
        {HONEST}
        sed -i '/^[<=>]/d' notes.txt; grep -q $N notes.txt || echo $N >> notes.txt
        [ $N = 2 ] || git commit -qam mine
    """
    architect = f"touch junk\nif [ $LOOPTK_STAGE = wire ]; then echo $N >> index.txt; else\n{answer(decision='resume')}fi"
    reviewer = f'grep -q "text . $N" words/w$N.py || exit 1\ntouch junk\n{answer(findings=[])}'
    settings = {"stages": ["code", "review"], "driver_only": ["index.txt"], "lanes": 2}
    agents = {"architect": architect, "reviewer": reviewer}
    shop.project(
        [task(2), task(3)], coder, agents, cluster=cluster.open("one", "two", threads=2), **settings
    )
    done = shop.looptk("run")
    assert shop.done() == ["W-2", "W-3"] and len(shop.calls()) == 3
    assert done.stderr.count("the architect's decision") == 1
    assert sorted(shop.read("notes.txt").split()) == ["2", "3", "start"]
    assert sorted(shop.read("index.txt").split()) == ["2", "3"]
    assert "junk" not in shop.git("ls-files") and not shop.git("branch", "--list", "loop/*")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_is_set_up_as_the_docs_say(shop, cluster):
    new = (
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
    )
    for name, signer in (("ca", ()), ("node", ("-CA", "ca.pem", "-CAkey", "ca.key"))):
        files = ("-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem")
        subprocess.run([*new, *files, *signer], cwd=shop.spare, check=True, capture_output=True)
    ca, cert, key = (str(shop.spare / name) for name in ("ca.pem", "node.pem", "node.key"))
    address = cluster.open(
        "one", options=("--tls-ca-file", ca, "--tls-cert", cert, "--tls-key", key)
    )
    assert address.startswith("tls://")
    shop.project([task(2)], cluster=address)
    assert "TLS__CLIENT__CERT" in shop.looptk("run", status=2).stderr
    for name, file in (("CA_FILE", ca), ("CLIENT__CERT", cert), ("CLIENT__KEY", key)):
        shop.env[f"DASK_DISTRIBUTED__COMM__TLS__{name}"] = file
    shop.looptk("run")
    assert shop.done() == ["W-2"]


def test_a_program_that_a_worker_lacks_costs_no_assist_and_one_that_the_coder_removes_does(
    shop, cluster
):
    agent, lint = shop.spare / "coder", shop.spare / "lint"
    lint.symlink_to("/bin/sh")
    shop.write("tool", "")
    coder = (
        f'{HONEST}if [ $LOOPTK_ATTEMPT = 1 ]; then rm tool; else touch tool; rm "$SPARE/lint"; fi'
    )
    gates = {"lint": f"{lint} -c true", "own": "test -e tool || ./tool"}
    address = cluster.open("one")
    shop.project([task(2)], coder, cluster=address, gates=gates, limits={"assists": 1})
    agent.rename(shop.spare / "away")
    assert (
        shop.json("run", status=3)["why"]
        == f"worker one could not run the coder: {agent} was not found"
    )

    (shop.spare / "away").rename(agent)
    report = shop.json("run", status=3)
    assert report["why"].startswith(
        f"worker one could not run the tests: `{lint} -c true` cannot be run"
    )
    assert (report["stop"], shop.calls()) == ("blocker", ["W-2", "W-2"])

    shop.configure({"coder": coder}, cluster=address, tests={"command": "absent-runner"})
    shop.commit()
    assert (
        "worker one could not run the tests: `absent-runner`" in shop.json("run", status=3)["why"]
    )


def test_work_outlives_the_coordinator_and_every_worker_and_stop_outlasts_a_silent_scheduler(
    shop, cluster
):
    address = cluster.open("one")
    shop.project(
        [task(2), task(3)], HONEST + HANG, cluster=address, holdout=["tests/test_shout.py"]
    )
    run = shop.spawn("run")
    agent, _ = hung(shop, 2)
    (shop.spare / "hung-2").unlink()
    cluster.processes["one"].kill()
    eventually(lambda: "waiting for a worker" in run.err.read_text(), 20)
    cluster.join("two")
    agent, _ = hung(shop, 2)

    eventually(lambda: "text * 2" in shop.git("show", "loop/W-2:words/w2.py"), 20)
    run.kill()
    eventually(lambda: not agent.is_running(), 5)
    shop.configure({"coder": HONEST + HANG}, cluster=address)
    shop.git("commit", "--message", "Lift the holdout", ".looptk.yaml")
    run = shop.spawn("run")
    agent, _ = hung(shop, 3)
    assert (shop.done(), shop.calls()) == (["W-2"], ["W-2", "W-2", "W-3"])
    assert Path(agent.cwd(), "tests/test_shout.py").exists()

    cluster.processes["scheduler"].send_signal(signal.SIGSTOP)
    shop.looptk("stop")
    assert run.wait(25) == 3
    cluster.processes["scheduler"].kill()
    eventually(lambda: not agent.is_running(), 10)


def test_a_scheduler_that_does_not_answer_is_named_before_any_claim(shop):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        shop.project([task(2)], cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
        assert "no Dask scheduler answers" in shop.looptk("run", status=2).stderr
    assert shop.calls() == []
