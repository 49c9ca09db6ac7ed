import pytest

from workshop import task

CONDITIONS = {
    "W-1 is complete.": True,
    "W-2 is complete": False,
    "W-2 is complete or `words/w1.py` exists and 2001-01-01 has passed": True,
    "F99 is resolved": True,
    "F1 is resolved": False,
    "after 2999-01-01": False,
    "after 2001-13-01": False,
    "../spare exists": False,
    "W-1 is complete or the team agrees": False,
    "$(touch ran) exists": False,
    "": False,
}


@pytest.fixture
def shop(shop):
    shop.project([task(1, status="COMPLETE"), task(2)])
    return shop


def test_only_whole_conditions_are_met(shop):
    items = [f"### F{n} — t\n**Resolves when:** {text}\n\n" for n, text in enumerate(CONDITIONS, 1)]
    shop.write("followups.md", f"## Open\n\n{''.join(items)}## Resolved\n\n### F99 — old\n")
    listed = shop.json("followup", "list")["followups"]
    assert {item["resolves_when"]: item["met"] for item in listed} == CONDITIONS


def test_the_same_title_is_not_added_twice(shop):
    assert shop.json("followup", "add", "Rhyme")["id"] == "F1"
    assert not shop.json("followup", "add", "rhyme")["added"]


def test_titles_that_differ_in_punctuation_are_two(shop):
    assert shop.json("followup", "add", "Support C++")["id"] == "F1"
    assert shop.json("followup", "add", "Support C#")["id"] == "F2"


def test_resolve_records_the_commit(shop):
    shop.looptk("followup", "add", "Rhyme")
    tip = shop.tip()
    shop.looptk("followup", "resolve", "F1", "--commit", "main")
    assert tip[:12] in shop.on_trunk("followups.md")
    assert "Resolves: F1" in shop.git("log", "-1")


def test_resolve_refuses_a_commit_that_does_not_exist(shop):
    shop.looptk("followup", "add", "Rhyme")
    done = shop.looptk("followup", "resolve", "F1", "--commit", "absent", status=2)
    assert "There is no commit absent" in done.stderr


def test_promote_commits_a_row_with_the_items_urgency(shop):
    shop.looptk("followup", "add", "Spell", "--severity", "P1", "--json")
    shop.looptk("followup", "promote", "F1")
    assert shop.rows()["REQ-F1"]["priority"] == "HIGH"
    assert shop.git("status", "--porcelain") == ""


def test_an_agents_item_neither_stops_the_loop_nor_parks_a_task(shop):
    shop.env["LOOPTK_ROLE"] = "coder"
    facts = shop.json("followup", "add", "Urgent", "--severity", "P0", "--source", "W-1 (parked)")
    assert facts["severity"] == "P2"
    assert facts["source"] == "W-1 (from the coder)"


@pytest.mark.parametrize("command", ["followup resolve F1", "followup promote F1", "import"])
def test_an_agent_may_only_add(shop, command):
    shop.env["LOOPTK_ROLE"] = "coder"
    assert "Only a person" in shop.looptk(*command.split(), status=1).stderr
