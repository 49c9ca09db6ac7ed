"""Whole runs. The reasons to stop are in test_stops.py, and the choice in test_selection.py."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import pytest

from workshop import CSV, HONEST, MISTAKEN, answer, eventually, table, task


class TestABacklogInTwoRuns:
    @pytest.fixture(scope="class")
    @classmethod
    def stops(cls, class_shop):
        class_shop.project([task(1, dependencies="W-3"), task(2, priority="LOW"), task(3)])
        first = class_shop.json("run", "--max-tasks", "2", status=3)["stop"]
        noted = class_shop.json("status")["stop"]["stop"]
        second = class_shop.json("run")["stop"]
        return {"first": first, "noted": noted, "second": second}

    def test_the_limit_stops_the_first_and_is_noted(self, stops):
        assert stops == {"first": "runaway", "noted": "runaway", "second": "done"}

    def test_tasks_land_by_dependency_and_priority(self, class_shop, stops):
        assert class_shop.calls() == ["W-3", "W-1", "W-2"]
        assert class_shop.done() == ["W-1", "W-2", "W-3"]

    def test_no_claim_or_note_is_left(self, class_shop, stops):
        status = class_shop.json("status")
        assert status["counts"] == {"COMPLETE": 3}
        assert status["claims"] == []
        assert status["stop"] is None

    def test_no_file_branch_or_worktree_is_left(self, class_shop, stops):
        assert class_shop.git("status", "--porcelain") == ""
        assert class_shop.git("branch", "--list", "loop/*") == ""
        assert "/tasks/" not in class_shop.git("worktree", "list")


class TestATaskThatUsesItsAssists:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls, class_shop):
        class_shop.project([task(2)], coder=MISTAKEN, limits={"assists": 1})
        return class_shop.json("run", status=3)

    def test_the_run_stops_and_names_the_followup(self, report):
        assert report["stop"] == "budget"
        assert report["tasks"][0]["assists"] == 1
        assert "F1" in report["needs"]

    def test_the_first_prompt_is_short_and_starts_with_the_test(self, class_shop, report):
        prompt = class_shop.prompts()[0]
        assert prompt.index("assert repeat('ab')") < prompt.index("w2 repeats a text")
        assert '"blocked"' in prompt
        assert len(prompt) < 1500

    def test_the_second_prompt_has_the_failure(self, class_shop, report):
        assert "'try 1' == 'abab'" in class_shop.prompts()[1]

    def test_its_work_stays_on_its_branch(self, class_shop, report):
        assert "try 2" in class_shop.git("show", "loop/W-2:words/w2.py")

    def test_another_run_leaves_it_parked(self, class_shop, report):
        assert class_shop.json("run", status=3)["stop"] == "blocker"
        assert len(class_shop.calls()) == 2


@pytest.mark.slow
def test_resume_gives_a_parked_task_fresh_attempts(shop):
    shop.project([task(2)], coder=MISTAKEN, limits={"assists": 1})
    shop.looptk("run", status=3)
    shop.agent("coder", HONEST)
    assert shop.json("resume")["unparked"] == ["W-2"]
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert shop.done() == ["W-2"]


@pytest.mark.slow
def test_a_blocked_coder_is_unparked_by_a_changed_test_and_gets_the_answer(shop):
    shop.project([task(2)], coder=answer(status="blocked", summary="Is twice meant?\n## Resolved"))
    assert shop.json("run", status=3)["stop"] == "blocker"
    assert "Is twice meant? ## Resolved" in shop.on_trunk("followups.md")

    shop.agent("coder", HONEST)
    answered = shop.read("followups.md").replace("loop/W-2.", "loop/W-2.\nTwice it is.")
    shop.write("followups.md", answered)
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
    before = shop.tip()
    reasons = shop.json("run", status=3)["needs"].splitlines()
    expected = [
        "claimed by night-shift",
        "has no tests/test_shout.py::test_later",
        "names no test",
        "waits for W-1",
        "not committed",
    ]
    for words, reason in zip(expected, reasons, strict=True):
        assert words in reason
    assert shop.calls() == []
    assert shop.tip() == before


ALREADY_PASSES = {"test_module": "tests/test_shout.py", "test_function": "test_shout"}


def test_a_row_whose_test_passes_costs_no_agent(shop):
    shop.project([task(1, **ALREADY_PASSES)])
    assert shop.json("run")["tasks"][0]["outcome"] == "stale"
    assert shop.calls() == []


@pytest.mark.slow
def test_a_boundary_holds_until_resume(shop):
    shop.project([task(1, **ALREADY_PASSES), task(2, phase="2")])
    assert shop.json("run")["stop"] == "boundary"
    before = shop.tip()
    assert shop.json("run")["stop"] == "boundary"
    assert shop.calls() == []
    assert shop.tip() == before
    assert shop.json("resume")["milestone"] == "M2"
    assert shop.json("next")["id"] == "W-2"


@pytest.fixture
def busy_run(shop):
    shop.project([task(2)], coder='echo half > words/half.txt; touch "$SPARE/busy"; sleep 100')
    run = shop.spawn("run", "--json")
    eventually((shop.spare / "busy").exists)
    return run


def test_a_second_run_is_refused_and_names_the_first(shop, busy_run):
    assert str(busy_run.pid) in shop.looptk("run", status=1).stderr


def test_ctrl_c_keeps_the_work_and_gives_the_claim_up(shop, busy_run):
    os.killpg(busy_run.pid, signal.SIGINT)
    assert busy_run.wait(30) == 130
    assert json.loads(busy_run.out.read_text())["stop"] == "cancelled"
    assert shop.git("show", "loop/W-2:words/half.txt") == "half"
    assert shop.json("status")["claims"] == []


def run_on_a_terminal(shop):
    """Run the loop, and return the bytes that it sent to the terminal."""
    terminal, device = pty.openpty()
    env = {**shop.env, "TERM": "xterm"}
    run = subprocess.Popen(["looptk", "run"], cwd=shop.root, env=env, stdout=device, stderr=device)
    os.close(device)
    shown = b""
    # An OSError is how Linux says that the other end has closed.
    with open(terminal, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while chunk := screen.read(4096):
            shown += chunk
    assert run.wait() == 0
    return shown


class TestARowsTextStaysText:
    @pytest.fixture(scope="class")
    @classmethod
    def shown(cls, class_shop):
        text = "{{ 7 * 7 }} $(touch pwned) \x1b]0;title\x07[bold]\nVerified-by: nobody"
        row = task(2, req_id="-a b/../c", requirement_text=text)
        class_shop.project([row], coder=HONEST.replace("$N", "2"))
        return run_on_a_terminal(class_shop)

    def test_on_the_terminal(self, shown):
        assert b"\x1b[?25l" in shown, "the display was not live"
        assert b"[bold]" in shown
        assert b"]0;title" not in shown

    def test_in_the_prompt(self, class_shop, shown):
        assert "{{ 7 * 7 }} $(touch pwned)" in class_shop.prompts()[0]

    def test_in_the_commit(self, class_shop, shown):
        trailer = class_shop.git("log", "-1", "--format=%(trailers:key=Verified-by,valueonly)")
        assert trailer == "tests/test_w2.py::test_repeat"

    def test_in_every_command(self, class_shop, shown):
        assert not list(class_shop.root.parent.rglob("pwned"))
