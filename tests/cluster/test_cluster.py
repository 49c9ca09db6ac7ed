import json
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from workshop import HONEST, answer, eventually, has_crashed, task, until_coders_called

pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

# Dask's own commands open an HTTP port even without a dashboard, so each is held to loopback.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
HANG = 'echo "$$ $WORKER" > "$SPARE/tmp"; mv "$SPARE/tmp" "$SPARE/hung-$N"; exec sleep 120'
HANG_ONCE = f'if [ ! -e "$SPARE/hung-$N" ]; then {HANG}; fi'
HELD_OUT = "tests/test_shout.py"


class Cluster:
    def __init__(self, shop):
        self.shop = shop
        self.processes = {}
        self.file = shop.spare / "scheduler.json"

    def open(self, *workers, options=(), threads=1):
        """Start a scheduler and these workers, and return its address."""
        self._start("scheduler", "scheduler", "--port", "0", *options)
        for name in workers:
            self.join(name, *options, threads=threads)
        eventually(lambda: self.file.exists() and self.file.read_text().rstrip().endswith("}"))
        return json.loads(self.file.read_text())["address"]

    def join(self, name, *options, threads=1):
        arguments = ("--name", name, "--no-nanny", "--nthreads", str(threads), *options)
        self._start(name, "worker", *arguments)

    def _start(self, name, program, *arguments):
        folder = self.shop.spare / name
        folder.mkdir()
        argv = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK]
        argv += ["--scheduler-file", self.file, *arguments]
        env = {**self.shop.env, "WORKER": name, "DASK_TEMPORARY_DIRECTORY": str(folder)}
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(argv, cwd=folder, env=env, stdout=log, stderr=log)
        self.processes[name] = process


@pytest.fixture
def cluster(shop):
    made = Cluster(shop)
    yield made
    for process in made.processes.values():
        process.kill()
        process.wait()


def hung_agent(shop):
    """Wait for the coder of W-2 to hang, and return its process and its worker's name."""
    eventually((shop.spare / "hung-2").exists, 40)
    pid, worker = (shop.spare / "hung-2").read_text().split()
    return psutil.Process(int(pid)), worker


def test_an_agent_works_on_the_worker_in_a_prepared_checkout(shop, cluster):
    coder = f'echo "attempt $LOOPTK_ATTEMPT"\n{HANG}'
    settings = {"setup": "touch prepared", "holdout": [HELD_OUT]}
    shop.project([task(2)], coder, cluster=cluster.open("one"), **settings)
    run = shop.spawn("run")
    agent, _ = hung_agent(shop)
    checkout = Path(agent.cwd())
    assert checkout.is_relative_to((shop.spare / "one").resolve())
    assert (checkout / "prepared").exists()
    assert not (checkout / HELD_OUT).exists()
    connections = psutil.Process(run.pid).net_connections()
    assert [each for each in connections if each.status == "LISTEN"] == []


def test_work_lands_through_a_lost_worker_at_no_assist(shop, cluster):
    coder = f'echo "attempt $LOOPTK_ATTEMPT"\n{HONEST}{HANG_ONCE}'
    shop.project([task(2)], coder, cluster=cluster.open("one", "two"), limits={"assists": 0})
    run = shop.spawn("run")
    agent, worker = hung_agent(shop)
    cluster.processes[worker].kill()
    eventually(lambda: not agent.is_running(), 5)
    assert run.wait(90) == 0
    assert shop.done() == ["W-2"]
    assert shop.calls() == ["W-2", "W-2"]
    assert "attempt 1" in shop.looptk("log", "W-2").stdout


def test_stop_reaches_the_agent_and_its_work_is_kept(shop, cluster):
    shop.project([task(2)], HONEST + HANG, cluster=cluster.open("one"))
    run = shop.spawn("run")
    agent, _ = hung_agent(shop)
    shop.looptk("stop")
    eventually(lambda: not agent.is_running(), 3)
    assert run.wait(20) == 3
    assert not has_crashed(run.err.read_text())
    assert "text * 2" in shop.git("show", "loop/W-2:words/w2.py")


def test_stop_ends_a_wait_for_a_worker(shop, cluster):
    shop.project([task(2)], cluster=cluster.open())
    run = shop.spawn("run")
    eventually(lambda: "waiting for a worker" in run.err.read_text(), 30)
    shop.looptk("stop")
    assert run.wait(20) == 3


def test_lanes_are_reviewed_escalated_and_wired_on_workers(shop, cluster):
    shop.write("notes.txt", "start\n")
    shop.write("index.txt", "")
    add_a_note = """
        sed -i '/^[<=>]/d' notes.txt
        grep -q $N notes.txt || echo $N >> notes.txt
        [ $N = 2 ] || git commit -qam mine
    """
    wires = "echo $N >> index.txt"
    resumes = answer(decision="resume")
    approves = answer(findings=[])
    agents = {
        "architect": f"touch junk\nif [ $LOOPTK_STAGE = wire ]; then {wires}; else\n{resumes}fi",
        "reviewer": f'grep -q "text . $N" words/w$N.py || exit 1\ntouch junk\n{approves}',
    }
    shop.project(
        [task(2), task(3)],
        until_coders_called(2) + HONEST + add_a_note,
        agents,
        cluster=cluster.open("one", "two", threads=2),
        stages=["code", "review"],
        driver_only=["index.txt"],
        lanes=2,
    )
    done = shop.looptk("run")
    assert shop.done() == ["W-2", "W-3"]
    assert len(shop.calls()) == 3
    assert done.stderr.count("the architect's decision") == 1
    assert sorted(shop.read("notes.txt").split()) == ["2", "3", "start"]
    assert sorted(shop.read("index.txt").split()) == ["2", "3"]
    assert "junk" not in shop.git("ls-files")
    assert shop.git("branch", "--list", "loop/*") == ""


def make_certificate(folder, name, *signer):
    argv = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec"]
    argv += ["-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
    argv += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *signer]
    subprocess.run(argv, cwd=folder, check=True, capture_output=True)
    return str(folder / f"{name}.pem"), str(folder / f"{name}.key")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_is_set_up_as_the_docs_say(shop, cluster):
    ca, ca_key = make_certificate(shop.spare, "ca")
    cert, key = make_certificate(shop.spare, "node", "-CA", ca, "-CAkey", ca_key)
    options = ("--tls-ca-file", ca, "--tls-cert", cert, "--tls-key", key)
    address = cluster.open("one", options=options)
    assert address.startswith("tls://")
    shop.project([task(2)], cluster=address)
    assert "TLS__CLIENT__CERT" in shop.looptk("run", status=2).stderr
    for name, file in {"CA_FILE": ca, "CLIENT__CERT": cert, "CLIENT__KEY": key}.items():
        shop.env[f"DASK_DISTRIBUTED__COMM__TLS__{name}"] = file
    shop.looptk("run")
    assert shop.done() == ["W-2"]


def test_an_agent_that_a_worker_lacks_is_named(shop, cluster):
    shop.project([task(2)], cluster=cluster.open("one"))
    agent = shop.spare / "coder"
    agent.unlink()
    why = shop.json("run", status=3)["why"]
    assert why == f"worker one could not run the coder: {agent} was not found"


def test_a_runner_that_a_worker_lacks_is_named(shop, cluster):
    shop.project([task(2)], cluster=cluster.open("one"), tests={"command": "absent-runner"})
    why = shop.json("run", status=3)["why"]
    assert "worker one could not run the tests: `absent-runner`" in why


def test_a_missing_tool_costs_an_assist_only_if_the_coder_removed_it(shop, cluster):
    lint = shop.spare / "lint"
    lint.symlink_to("/bin/sh")
    shop.write("tool", "")
    removes = 'if [ $LOOPTK_ATTEMPT = 1 ]; then rm tool; else touch tool; rm "$SPARE/lint"; fi'
    gates = {"lint": f"{lint} -c true", "own": "test -e tool || ./tool"}
    settings = {"cluster": cluster.open("one"), "gates": gates, "limits": {"assists": 1}}
    shop.project([task(2)], HONEST + removes, **settings)
    report = shop.json("run", status=3)
    assert report["stop"] == "blocker"
    assert report["why"].startswith(f"worker one could not run the tests: `{lint} -c true` cannot")
    assert shop.calls() == ["W-2", "W-2"]


def test_a_run_that_has_lost_every_worker_goes_on_with_a_new_one(shop, cluster):
    shop.project([task(2)], HONEST + HANG_ONCE, cluster=cluster.open("one"))
    run = shop.spawn("run")
    hung_agent(shop)
    cluster.processes["one"].kill()
    eventually(lambda: "waiting for a worker" in run.err.read_text(), 20)
    cluster.join("two")
    assert run.wait(90) == 0
    assert shop.done() == ["W-2"]


def test_work_outlives_the_coordinator(shop, cluster):
    shop.project([task(2)], HONEST + HANG, cluster=cluster.open("one"))
    run = shop.spawn("run")
    agent, _ = hung_agent(shop)
    eventually(lambda: "text * 2" in shop.git("show", "loop/W-2:words/w2.py"), 20)
    run.kill()
    eventually(lambda: not agent.is_running(), 5)
    shop.looptk("run")
    assert shop.done() == shop.calls() == ["W-2"]


def test_a_holdout_that_is_lifted_comes_back_to_the_workers_checkout(shop, cluster):
    address = cluster.open("one")
    coder = f'ls tests | grep -c shout >> "$SPARE/seen"\n{HONEST}'
    shop.project([task(2), task(3)], coder, cluster=address, holdout=[HELD_OUT])
    shop.looptk("run", "W-2")
    shop.configure({"coder": coder}, cluster=address)
    shop.commit()
    shop.looptk("run", "W-3")
    assert (shop.spare / "seen").read_text().split() == ["0", "1"]


def test_stop_outlasts_a_silent_scheduler(shop, cluster):
    shop.project([task(2)], HANG, cluster=cluster.open("one"))
    run = shop.spawn("run")
    agent, _ = hung_agent(shop)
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
