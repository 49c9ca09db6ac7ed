"""Agents that are scripts, in whole runs."""

import json

import pytest

from looptk.config import Agent, Agents, Config
from looptk.task.stand_ins import playing

from crashing import small_project
from workshop import HONEST, MISTAKEN, answer, eventually, in_attempts

pytestmark = pytest.mark.slow

ONCE = {"assists": 0}
APPROVES = "echo 'Looks fine.'; echo '{\"findings\": []}'\n"
AT_ITS_LIMIT = "echo 'Weekly limit reached. Try again in 3 days'; exit 1\n"


def run_with_a_stand_in(shop, first, second):
    small_project(shop, second, limits=ONCE)
    settings = json.loads(shop.read(".looptk.yaml"))
    settings["agents"]["coder"] = [
        {"command": shop.agent("first", first)},
        {**settings["agents"]["coder"], "model": "b"},
    ]
    shop.write(".looptk.yaml", json.dumps(settings))
    shop.commit()
    return shop.json("run")


def test_the_next_agent_stands_in_and_the_report_names_it(shop):
    report = run_with_a_stand_in(shop, AT_ITS_LIMIT, HONEST)
    assert (shop.calls("first"), shop.calls()) == (["W-2"], ["W-2"])
    assert report["tasks"][0]["coder"] == "coder (b)"
    assert "coder (b) has stood in for the coder, first." in report["notes"]


def test_a_stand_in_that_changes_nothing_gets_no_credit(shop):
    report = run_with_a_stand_in(shop, HONEST + AT_ITS_LIMIT, "true")
    assert report["tasks"][0]["coder"] == "first"


def test_agents_that_differ_only_in_their_arguments_have_limits_and_names_of_their_own():
    agents = tuple(Agent(use="acp", program="npx", args=(name,)) for name in ("one", "two"))
    first, second = playing(Config(agents=Agents(coder=agents)), "coder")
    assert first.account != second.account
    assert (first.name, second.name) == ("npx no. 1", "npx no. 2")


def test_a_kill_during_the_wait_for_a_limit_costs_no_attempt(shop):
    hangs = {"script": AT_ITS_LIMIT.replace("exit 1", "sleep 300"), "idle_timeout": 1}
    small_project(shop, hangs, limits=ONCE)
    run = shop.spawn("run")
    eventually(lambda: "waiting until" in run.err.read_text())
    run.kill()
    run.wait()
    shop.agent("coder", HONEST)
    assert shop.json("run")["tasks"][0]["attempts"] == 1


def test_a_command_with_an_empty_account_stops_the_run_and_parks_nothing(shop):
    small_project(shop, "echo 'Credit balance is too low'; exit 1", limits=ONCE)
    report = shop.json("run", status=3)
    assert (report["stop"], report["needs_you"]) == ("blocker", [])
    shop.agent("coder", HONEST)
    assert shop.json("run")["tasks"][0]["attempts"] == 1


def test_a_command_that_recovers_and_replies_was_not_turned_away(shop):
    logs = "echo 'API Error: 401 on the first key. Trying the second.' >&2\n"
    small_project(shop, logs + HONEST + answer(status="complete"))
    shop.looptk("run")
    assert shop.done() == ["W-2"]


def test_a_printed_verdict_counts_though_the_reviewer_then_hangs(shop):
    reviewer = {"script": APPROVES + "sleep 300", "idle_timeout": 1}
    small_project(shop, agents={"reviewer": reviewer}, stages=["code", "review"])
    shop.looptk("run")
    assert shop.calls("reviewer") == ["W-2"]


def test_a_question_and_two_idle_attempts_reach_the_person_early(shop):
    asks = "echo 'I read the test.'; echo 'Should an empty text repeat too?'\n"
    small_project(shop, in_attempts(MISTAKEN, asks, "echo Still waiting.", HONEST))
    report = shop.json("run", status=3)
    assert len(shop.calls()) == 3
    assert "two attempts in a row changed nothing" in report["why"]
    assert "Should an empty text repeat too?" in report["why"]
    assert "Should an empty text repeat too?" in shop.on_trunk("followups.md")


@pytest.mark.parametrize(
    ("summary", "is_filed"),
    [("I took UTF-8. Is Latin-1 needed?", True), ("Done. Would you like me to add docs?", False)],
)
def test_a_question_about_work_that_lands_is_filed_unless_it_is_an_offer(shop, summary, is_filed):
    small_project(shop, HONEST + answer(status="complete", summary=summary))
    report = shop.json("run")
    assert shop.done() == ["W-2"]
    assert (summary in str(report["needs_you"])) is is_filed


def test_the_prompt_echoed_is_no_reply_and_the_commit_says_what_and_why(shop):
    small_project(shop, HONEST + 'cat "$SPARE"/coder.prompt.*')
    shop.looptk("run")
    message = shop.git("log", "-1", "--format=%b", "main")
    assert message.startswith("Asked for: w2 repeats a text 2 times\nChanges words/w2.py.\n")
