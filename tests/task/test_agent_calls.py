import json
import socket

import pytest

from crashing import small_project
from workshop import HONEST, MISTAKEN, answer, eventually, task, toolchain, until


@pytest.mark.slow
class TestALimitAndThenACostlyCall:
    @pytest.fixture(scope="class")
    @classmethod
    def done(cls, class_shop):
        limited = answer(status="rate_limited", retry_after=0, summary="come back later")
        usage = {"input_tokens": 1200, "output_tokens": 30, "cost": 0.6, "model": "other-1"}
        works = HONEST + answer(usage=usage)
        script = f'if [ -e "$SPARE/waited" ]; then\n{works}else touch "$SPARE/waited"\n{limited}fi'
        coder = {"script": script, "model": "wanted"}
        class_shop.project([task(2), task(3)], coder, limits={"assists": 0, "cost": 0.5})
        return class_shop.looptk("run", "--json", status=3)

    def test_the_limit_is_waited_out_and_costs_no_assist(self, class_shop, done):
        assert "waiting until" in done.stderr
        assert class_shop.done() == ["W-2"]

    def test_the_cost_stops_the_run_before_the_next_call(self, class_shop, done):
        assert json.loads(done.stdout)["stop"] == "budget"
        assert class_shop.calls() == ["W-2", "W-2"]

    def test_usage_is_only_what_was_reported(self, done):
        assert json.loads(done.stdout)["tasks"][0]["usage"] == {
            "input_tokens": 1200,
            "output_tokens": 30,
            "cost": 0.6,
            "partial": True,
            "cache_read_tokens": None,
            "cache_write_tokens": None,
        }

    def test_another_model_than_was_asked_for_is_noted(self, done):
        notes = json.loads(done.stdout)["notes"]
        assert notes == ["The coder was asked to use wanted, and used other-1."]


def test_a_timeout_is_a_failed_attempt_with_no_usage(shop):
    coder = {"script": f"{MISTAKEN}sleep 100", "timeout": 0.5}
    small_project(shop, coder, limits={"assists": 0})
    done = shop.looptk("run", status=3)
    assert "ran out of its 0.5 s" in shop.on_trunk("followups.md")
    assert "tokens absent; cost absent" in done.stdout


def test_the_runs_time_is_a_budget(shop):
    small_project(shop, "sleep 100", limits={"time": 1})
    assert "limits.time" in shop.json("run", status=3)["why"]


def test_stop_ends_the_run_and_a_log_that_follows_it(shop):
    small_project(shop, "printf 'one \\033[2Jline\\n'; sleep 100")
    run = shop.spawn("run", "--json")
    eventually(shop.calls)
    follower = shop.spawn("log", "W-2", "--follow")
    assert eventually(follower.out.read_text) == "one line\n"
    assert shop.json("stop")["stopped"]
    assert run.wait(30) == 3
    assert follower.wait(30) == 0
    assert json.loads(run.out.read_text())["stop"] == "cancelled"
    assert not shop.json("stop")["stopped"]


def test_work_that_the_agent_wipes_is_kept_in_a_snapshot(shop):
    snapshot = "refs/looptk/snapshots/W-2"
    is_kept = until(f"git -C '{shop.root}' cat-file -e {snapshot}:words/draft.txt 2> /dev/null")
    coder = f"echo precious > words/draft.txt\n{is_kept}git clean -fdq"
    small_project(shop, coder, limits={"assists": 0})
    shop.looptk("run", status=3)
    assert "precious" in shop.git("log", "-p", snapshot)


@pytest.fixture
def absent_agent(shop):
    """A coder whose program is not installed, and whose endpoint does not answer."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        shop.project([task(2)], coder={"use": "claude", "endpoint": endpoint})
        yield


def test_a_run_names_each_fault_before_any_claim(shop, absent_agent):
    refusal = shop.looptk("run", status=2).stderr
    assert "claude was not found" in refusal
    assert "does not answer" in refusal
    assert shop.git("status", "--porcelain") == ""
    assert shop.git("branch", "--list", "loop/*") == ""


def test_doctor_names_the_same_faults(shop, absent_agent):
    checks = shop.json("doctor", status=2)["checks"]
    failed = [check["name"] for check in checks if not check["ok"]]
    assert failed == ["coder", "coder's endpoint", "hooks"]


@pytest.mark.skipif(not toolchain("bwrap"), reason="needs bubblewrap: run scripts/toolchains")
def test_the_sandbox_leaves_only_the_open_part_of_the_worktree_writable(shop):
    closed = f'tests/test_w2.py tests/new.py .looptk.yaml "{shop.root}/x" "$HOME/x"'
    tries = f'for file in {closed}; do echo >> "$file" || echo "$file" >> "$SPARE/denied"; done\n'
    shop.project([task(2)], {"script": tries + HONEST, "writable": [str(shop.spare)]}, sandbox=True)
    checks = {check["name"]: check for check in shop.json("doctor", status=None)["checks"]}
    if not checks["sandbox"]["ok"]:
        pytest.skip(f"bubblewrap cannot run on this machine: {checks['sandbox']['found']}")
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert len((shop.spare / "denied").read_text().splitlines()) == 5


def test_a_sandbox_that_cannot_start_is_an_error(shop):
    shop.project([task(2)], sandbox=True)
    broken = shop.spare / "tools" / "bwrap"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho no user namespaces >&2; exit 1\n")
    broken.chmod(0o755)
    shop.env["PATH"] = f"{broken.parent}:{shop.env['PATH']}"
    assert "no user namespaces" in shop.looptk("run", status=2).stderr
    assert shop.calls() == []
