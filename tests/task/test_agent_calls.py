import json
import socket

import pytest

from workshop import HONEST, MISTAKEN, answer, eventually, task, toolchain


def test_a_usage_limit_costs_no_assist_and_cost_is_only_what_was_reported(shop):
    limited = answer(status="rate_limited", retry_after=0, summary="come back later")
    spent = answer(
        usage={"input_tokens": 1200, "output_tokens": 30, "cost": 0.6, "model": "other-1"}
    )
    script = (
        f'if [ ! -e "$SPARE/waited" ]; then touch "$SPARE/waited"\n{limited}else\n{HONEST}{spent}fi'
    )
    shop.project(
        [task(2), task(3)],
        coder={"script": script, "model": "wanted"},
        limits={"assists": 0, "cost": 0.5},
    )
    done = shop.looptk("run", "--json", status=3)
    report = json.loads(done.stdout)
    assert "waiting until" in done.stderr
    assert (report["stop"], shop.calls(), shop.done()) == ("budget", ["W-2", "W-2"], ["W-2"])
    assert report["tasks"][0]["usage"] == {
        "input_tokens": 1200,
        "output_tokens": 30,
        "cost": 0.6,
        "partial": True,
        "cache_read_tokens": None,
        "cache_write_tokens": None,
    }
    assert report["notes"] == ["The coder was asked to use wanted, and used other-1."]


def test_a_timeout_is_an_assist_and_the_runs_time_is_a_budget(shop):
    shop.project(
        [task(2)], coder={"script": f"{MISTAKEN}sleep 100", "timeout": 0.5}, limits={"assists": 0}
    )
    done = shop.looptk("run", status=3)
    assert (
        "ran out of its 0.5 s" in shop.on_trunk("followups.md")
        and "tokens absent; cost absent" in done.stdout
    )
    shop.configure({"coder": "sleep 100"}, limits={"time": 1})
    shop.commit()
    shop.looptk("resume")
    assert "limits.time" in shop.json("run", status=3)["why"]


def test_stop_ends_the_run_and_the_log_and_even_work_that_the_agent_wiped_is_kept(shop):
    coder = """
        echo precious > words/draft.txt; printf 'one \\033[2Jline\\n'
        until git cat-file -e refs/looptk/snapshots/W-2:words/draft.txt 2> /dev/null; do sleep 0.05; done
        git clean -fdq; touch "$SPARE/wiped"; sleep 100"""
    shop.project([task(2)], coder=coder)
    run = shop.spawn("run", "--json")
    eventually((shop.spare / "wiped").exists)
    follower = shop.spawn("log", "W-2", "--follow")
    assert eventually(follower.out.read_text) == "one line\n"
    assert shop.json("stop")["stopped"]
    assert (run.wait(30), follower.wait(30), json.loads(run.out.read_text())["stop"]) == (
        3,
        0,
        "cancelled",
    )
    assert "precious" in shop.git("log", "-p", "refs/looptk/snapshots/W-2")
    assert not shop.json("stop")["stopped"]


def test_preflight_and_doctor_name_each_fault_before_any_claim(shop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        shop.project(
            [task(2)],
            coder={"use": "claude", "endpoint": f"http://127.0.0.1:{closed.getsockname()[1]}"},
        )
        refusal = shop.looptk("run", status=2).stderr
        failed = [
            check["name"] for check in shop.json("doctor", status=2)["checks"] if not check["ok"]
        ]
    assert "claude was not found" in refusal and "does not answer" in refusal
    assert failed == ["coder", "coder's endpoint", "hooks"]
    assert shop.git("status", "--porcelain") == shop.git("branch", "--list", "loop/*") == ""


@pytest.mark.skipif(
    not toolchain("bwrap"), reason="bubblewrap is not installed; scripts/toolchains installs it"
)
def test_the_sandbox_leaves_only_the_open_part_of_the_worktree_writable(shop):
    attempts = f'for f in tests/test_w2.py tests/new.py .looptk.yaml "{shop.root}/x" "$HOME/x"; do echo >> "$f" || echo "$f" >> "$SPARE/denied"; done\n'
    shop.project(
        [task(2)], coder={"script": attempts + HONEST, "writable": [str(shop.spare)]}, sandbox=True
    )
    if problem := next(
        check for check in shop.json("doctor", status=None)["checks"] if check["name"] == "sandbox"
    )["remedy"]:
        pytest.skip(f"bubblewrap cannot run on this machine. {problem}")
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
