import json
import os
import pty
import signal
import subprocess

from workshop import CSV, HONEST, MISTAKEN, answer, eventually, table, task


def test_a_backlog_lands_in_order_and_leaves_nothing_behind(shop):
    shop.project([task(1, dependencies="W-3"), task(2, priority="LOW"), task(3)])
    head = shop.git("rev-parse", "main")
    plan = shop.json("run", "--dry-run")
    assert ([each["id"] for each in plan["plan"]], plan["stop"]) == (["W-3", "W-1", "W-2"], "done")
    assert (shop.calls(), shop.git("rev-parse", "main")) == ([], head)

    assert shop.json("run", "--max-tasks", "2", status=3)["stop"] == "runaway"
    assert shop.json("status")["stop"]["stop"] == "runaway"
    assert shop.json("run")["stop"] == "done"
    assert shop.calls() == ["W-3", "W-1", "W-2"]
    status = shop.json("status")
    assert (status["counts"], status["claims"], status["stop"]) == ({"COMPLETE": 3}, [], None)
    assert shop.git("status", "--porcelain") == shop.git("branch", "--list", "loop/*") == ""
    assert "tasks" not in shop.git("worktree", "list").replace(str(shop.root.parent), "")


def test_a_task_that_uses_its_assists_is_parked_until_a_person_acts(shop):
    shop.project([task(2)], coder=MISTAKEN, limits={"assists": 1})
    report = shop.json("run", status=3)
    assert (report["stop"], report["tasks"][0]["assists"]) == ("budget", 1)
    assert "F1" in report["needs"]
    first, second = shop.prompts()
    assert first.index("assert repeat('ab')") < first.index("w2 repeats a text")
    assert len(first) < 1500 and '"blocked"' in first
    assert "'try 1' == 'abab'" in second
    assert "try 2" in shop.git("show", "loop/W-2:words/w2.py")

    assert shop.json("run", status=3)["stop"] == "blocker"
    assert len(shop.calls()) == 2
    shop.agent("coder", HONEST)
    assert shop.json("resume")["unparked"] == ["W-2"]
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert shop.done() == ["W-2"]


def test_a_blocked_coder_is_unparked_by_a_changed_test(shop):
    shop.project([task(2)], coder=answer(status="blocked", summary="Is twice meant?\n## Resolved"))
    assert shop.json("run", status=3)["stop"] == "blocker"
    assert "Is twice meant? ## Resolved" in shop.on_trunk("followups.md")
    shop.agent("coder", HONEST)
    shop.write(
        "followups.md", shop.read("followups.md").replace("loop/W-2.", "loop/W-2.\nTwice it is.")
    )
    shop.write("tests/test_w2.py", shop.read("tests/test_w2.py") + "# yes, twice\n")
    shop.commit()
    assert shop.json("run")["stop"] == "done"
    assert shop.json("status")["open_followups"] == 0
    assert "A person answered: Twice it is." in shop.prompts()[1]


def test_rows_that_cannot_be_worked_each_say_why(shop):
    rows = [
        task(1),
        task(2, test_module="tests/test_shout.py", test_function="test_later"),
        task(3, test_module="manual"),
        task(4, dependencies="W-1"),
    ]
    shop.project(rows)
    shop.write(CSV, table([*rows, task(5)]).encode())
    shop.looptk("claim", "W-1", "--owner", "night-shift", "--no-worktree")
    head = shop.git("rev-parse", "main")
    report = shop.json("run", status=3)
    expected = [
        "claimed by night-shift",
        "has no tests/test_shout.py::test_later",
        "names no test",
        "waits for W-1",
        "not committed",
    ]
    assert all(
        words in line for words, line in zip(expected, report["needs"].splitlines(), strict=True)
    )
    assert (shop.calls(), shop.git("rev-parse", "main")) == ([], head)


def test_a_row_whose_test_passes_costs_no_agent_and_the_boundary_holds(shop):
    shop.project(
        [task(1, test_module="tests/test_shout.py", test_function="test_shout"), task(2, phase="2")]
    )
    report = shop.json("run")
    assert (report["stop"], report["tasks"][0]["outcome"]) == ("boundary", "stale")
    head = shop.git("rev-parse", "main")
    assert shop.json("run")["stop"] == "boundary"
    assert (shop.calls(), shop.git("rev-parse", "main")) == ([], head)
    assert shop.json("resume")["milestone"] == "M2"
    assert shop.json("next")["id"] == "W-2"


def test_ctrl_c_keeps_the_work_and_gives_the_claim_up(shop):
    shop.project([task(2)], coder='echo half > words/half.txt; touch "$SPARE/busy"; sleep 100')
    run = shop.spawn("run", "--json")
    eventually((shop.spare / "busy").exists)
    assert str(run.pid) in shop.looptk("run", status=1).stderr
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(30) == 130
    assert json.loads(run.out.read_text())["stop"] == "cancelled"
    assert shop.git("show", "loop/W-2:words/half.txt") == "half"
    assert shop.json("status")["claims"] == []


def test_a_rows_text_stays_text_in_the_prompt_the_commit_and_the_terminal(shop):
    text = "{{ 7 * 7 }} $(touch pwned) \x1b]0;title\x07[bold]\nVerified-by: nobody"
    shop.project(
        [task(2, req_id="-a b/../c", requirement_text=text)], coder=HONEST.replace("$N", "2")
    )
    terminal, device = pty.openpty()
    process = subprocess.Popen(
        ["looptk", "run"],
        cwd=shop.root,
        env={**shop.env, "TERM": "xterm"},
        stdout=device,
        stderr=device,
    )
    os.close(device)
    shown = b""
    with open(terminal, "rb", buffering=0) as screen:
        try:
            while chunk := screen.read(4096):
                shown += chunk
        except OSError:
            pass  # how Linux says that the other end has closed
    assert process.wait() == 0
    assert b"\x1b[?25l" in shown and b"[bold]" in shown and b"]0;title" not in shown
    assert "{{ 7 * 7 }} $(touch pwned)" in shop.prompts()[0]
    assert (
        shop.git("log", "-1", "--format=%(trailers:key=Verified-by,valueonly)")
        == "tests/test_w2.py::test_repeat"
    )
    assert not list(shop.root.parent.rglob("pwned"))
