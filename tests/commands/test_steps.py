"""Each step by hand checks the owner and parks a stuck task, as the loop does."""

from pathlib import Path

import pytest

from crashing import small_project
from workshop import answer, solution

STEPS = ("check", "verify", "review", "dispatch", "draft", "escalate")
BLOCKED = answer(status="blocked", summary="Which spec?")


def solve_by_hand(shop, *options):
    worktree = Path(shop.json("claim", "W-2", *options)["worktree"])
    (worktree / "words/w2.py").write_text(solution(2))
    return worktree


class TestAnothersTask:
    @pytest.fixture(scope="class")
    @classmethod
    def worktree(cls, class_shop):
        small_project(class_shop)
        return solve_by_hand(class_shop, "--owner", "day-shift")

    @pytest.mark.parametrize("step", STEPS)
    def test_every_step_is_refused(self, class_shop, worktree, step):
        refusal = class_shop.json(step, "W-2", "--owner", "night-shift", status=1)
        assert "claimed by day-shift" in refusal["error"]
        assert (worktree / "words/w2.py").read_text() == solution(2)
        assert class_shop.done() == []

    def test_verify_is_refused_with_no_owner_named(self, class_shop, worktree):
        assert "claimed by day-shift" in class_shop.json("verify", "W-2", status=1)["error"]

    def test_verify_is_refused_to_another_even_in_its_worktree(self, class_shop, worktree):
        refusal = class_shop.json("verify", "--owner", "night-shift", cwd=worktree, status=1)
        assert "claimed by day-shift" in refusal["error"]

    def test_check_is_open_to_one_who_names_no_owner(self, class_shop, worktree):
        assert class_shop.json("check", "W-2")["passed"]


def test_in_a_tasks_worktree_one_who_names_no_owner_acts_for_its_holder(shop):
    small_project(shop)
    worktree = solve_by_hand(shop, "--owner", "day-shift")
    assert shop.json("verify", cwd=worktree)["passed"]
    assert shop.done() == ["W-2"]


@pytest.mark.parametrize("command", ["verify", "review", "run"])
@pytest.mark.slow
def test_a_blocked_reviewer_parks_the_task_by_every_route(shop, command):
    small_project(shop, agents={"reviewer": BLOCKED}, stages=["code", "review"])
    if command != "run":
        solve_by_hand(shop)
    done = shop.looptk(command, "W-2", status=3)
    assert "Read F1 in followups.md" in done.stdout + done.stderr
    (item,) = shop.json("followup", "list")["followups"]
    assert item["source"] == "W-2 (parked)"
    assert item["why"] == "Which spec?"


@pytest.mark.slow
def test_a_parked_task_gets_no_agent_and_can_still_be_landed_by_hand(shop):
    small_project(shop, BLOCKED)
    shop.looptk("run", status=3)
    assert "is parked behind F1" in shop.json("dispatch", "W-2", status=1)["error"]
    solve_by_hand(shop)
    assert shop.json("verify")["passed"]


def test_the_coder_is_told_why_verify_refused(shop):
    small_project(shop, gates={"tidy": "test ! -e mess"})
    (solve_by_hand(shop) / "mess").touch()
    shop.looptk("verify", status=1)
    shop.looptk("dispatch")
    assert "The tidy gate failed" in shop.prompts()[0]


def test_a_row_that_is_not_committed_is_an_error(shop):
    small_project(shop)
    shop.write(".rtmx/database.csv", shop.read(".rtmx/database.csv").replace("W-2", "W-7"))
    assert "W-7 is not committed on main" in shop.json("check", "W-7", status=2)["error"]


@pytest.mark.parametrize(("command", "status"), [("verify", 1), ("review", 3), ("run", 3)])
@pytest.mark.slow
def test_a_change_that_a_person_must_decide_parks_the_task_by_every_route(shop, command, status):
    small_project(shop, agents={"reviewer": answer(findings=[])})
    (solve_by_hand(shop) / "requirements.txt").write_text("left-pad\n")
    if command == "run":
        shop.looptk("release")
    shop.looptk(command, "W-2", status=status)
    (item,) = shop.json("followup", "list")["followups"]
    assert item["source"] == "W-2 (parked)"
    assert "left-pad" in item["title"]
    assert shop.calls() == []


@pytest.mark.slow
def test_after_resume_the_same_question_is_not_put_again(shop):
    small_project(shop, "rm requirements.txt")
    (solve_by_hand(shop) / "requirements.txt").write_text("left-pad\n")
    shop.looptk("verify", status=1)
    shop.looptk("release")
    shop.looptk("resume")
    assert shop.json("run")["stop"] == "done"


@pytest.mark.parametrize(("step", "status"), [("escalate", 1), ("review", 2)])
def test_a_step_that_is_refused_at_once_leaves_no_claim(shop, step, status):
    small_project(shop)
    shop.looptk(step, "W-2", status=status)
    assert shop.json("status")["claims"] == []
