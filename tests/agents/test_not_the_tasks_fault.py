"""Agents that are scripts, in whole runs."""

import json

import pytest

from crashing import small_project
from workshop import HONEST, MISTAKEN, in_attempts

pytestmark = pytest.mark.slow

ONCE = {"assists": 0}
APPROVES = "echo 'Looks fine.'; echo '{\"findings\": []}'\n"


def test_the_next_agent_stands_in_and_the_report_names_it(shop):
    small_project(shop, limits=ONCE)
    limited = shop.agent("first", "echo 'Weekly limit reached. Try again in 3 days'; exit 1")
    settings = json.loads(shop.read(".looptk.yaml"))
    settings["agents"]["coder"] = [
        {"command": limited},
        {**settings["agents"]["coder"], "model": "b"},
    ]
    shop.write(".looptk.yaml", json.dumps(settings))
    shop.commit()
    report = shop.json("run")
    assert (shop.calls("first"), shop.calls()) == (["W-2"], ["W-2"])
    assert report["tasks"][0]["coder"] == "coder (b)"
    assert "coder (b) has stood in for the coder, first." in report["notes"]


def test_a_command_with_an_empty_account_stops_the_run_and_parks_nothing(shop):
    small_project(shop, "echo 'Credit balance is too low'; exit 1", limits=ONCE)
    report = shop.json("run", status=3)
    assert (report["stop"], report["needs_you"]) == ("blocker", [])
    shop.agent("coder", HONEST)
    assert shop.json("run")["tasks"][0]["attempts"] == 1


def test_a_printed_verdict_counts_though_the_reviewer_then_hangs(shop):
    reviewer = {"script": APPROVES + "sleep 300", "idle_timeout": 1}
    small_project(shop, agents={"reviewer": reviewer}, stages=["code", "review"])
    shop.looptk("run")
    assert shop.calls("reviewer") == ["W-2"]


def test_a_question_and_two_idle_attempts_reach_the_person_early(shop):
    asks = "echo 'I read the test.'; echo 'Should an empty text repeat too?'\n"
    small_project(shop, in_attempts(MISTAKEN, asks, asks, HONEST))
    report = shop.json("run", status=3)
    assert len(shop.calls()) == 3
    assert "two attempts in a row changed nothing" in report["why"]
    assert "Should an empty text repeat too?" in report["why"]
    assert "Should an empty text repeat too?" in shop.on_trunk("followups.md")


def test_the_prompt_echoed_is_no_reply_and_the_commit_says_what_and_why(shop):
    small_project(shop, HONEST + 'cat "$SPARE"/coder.prompt.*')
    shop.looptk("run")
    message = shop.git("log", "-1", "--format=%b", "main")
    assert message.startswith("Asked for: w2 repeats a text 2 times\nChanges words/w2.py.\n")
