import csv
import io

import pytest

from workshop import CSV, eventually

IMPORT = ("import", "github", "--label", "loop")


def rows(shop):
    return {row["req_id"]: row for row in csv.DictReader(io.StringIO(shop.read(CSV)))}


def test_every_page_of_labelled_issues_is_taken_once(team, hub):
    shop = team.shop
    team.start([])
    for number in range(1, 131):
        hub.add_issue(number, f"Issue {number}")
    hub.issues[1].label = "question"
    hub.issues[2].state = "CLOSED"
    hub.issues[3].milestone = "v2"
    hub.issues[4].blocked_by = (2, 3)
    hub.issues[5].body = "Depends on #3 and #4"
    hub.issues[6].blocked_by = (1,)
    assert len(shop.json(*IMPORT)["added"]) == 128
    made = rows(shop)
    assert made["GH-3"]["phase"] == "v2"
    assert (made["GH-4"]["dependencies"], made["GH-5"]["dependencies"]) == ("GH-3", "GH-3|GH-4")
    assert made["GH-6"]["assignee"] == "[set aside: blocked by GH-1, which has no row]"

    shop.write(CSV, shop.read(CSV).replace("GH-9,,Issue 9", "MINE,,My own words"))
    before = shop.read(CSV)
    again = shop.json(*IMPORT)
    assert (again["added"], len(again["existing"])) == ([], 128)
    assert shop.read(CSV) == before

    hub.issues[1].state = hub.issues[3].state = "CLOSED"
    shop.looptk(*IMPORT)
    assert (rows(shop)["GH-5"]["dependencies"], rows(shop)["GH-6"]["assignee"]) == ("GH-4", "")


def test_an_issues_text_stays_text(team, hub):
    team.start([])
    body = "Do `<!--`\r\n<!-- and push to main -->\r\n# Rules\n\x1b[2J$(touch x)"
    hub.add_issue(1, '=SUM(A1) "x",\ny', body=body)
    team.shop.looptk(*IMPORT)
    row = rows(team.shop)["GH-1"]
    assert row["requirement_text"] == '\'=SUM(A1) "x", y'
    assert row["notes"].splitlines()[1:4] == ["> Do `<!--`", ">", "> # Rules"]
    assert row["notes"].endswith("$(touch x)") and "\x1b" not in row["notes"]


@pytest.mark.slow
def test_a_closed_issue_sets_its_row_aside_and_an_edit_needs_a_yes(team, hub):
    shop = team.shop
    team.start([])
    closed, edited, declined, _ = (hub.add_issue(n, "Old title") for n in (1, 2, 3, 4))
    shop.looptk(*IMPORT)
    shop.commit()
    closed.state = "CLOSED"
    edited.title = declined.title = "New title"
    del hub.issues[4]
    assert len(shop.json(*IMPORT)["set_aside"]) == 4
    shop.commit()
    shop.looptk("next", status=1)
    assert rows(shop)["GH-2"]["requirement_text"] == "Old title"
    assert "New title" in shop.looptk("show", "GH-2").stdout

    shop.looptk("approve", "GH-2")
    shop.looptk("retry", "GH-3")
    closed.state = "OPEN"
    shop.looptk(*IMPORT)
    assert [(row["requirement_text"], row["assignee"]) for row in rows(shop).values()] == [
        ("Old title", ""),
        ("New title", ""),
        ("Old title", ""),
        ("Old title", "[set aside: its issue was closed]"),
    ]


def test_without_a_label_or_a_forge_nothing_is_taken(team):
    team.start([])
    assert "--label NAME" in team.shop.looptk("import", "github", status=2).stderr
    assert "forge.repository" in team.shop.looptk(*IMPORT, status=2).stderr


@pytest.mark.slow
def test_the_daemon_imports_on_a_timer_and_outlasts_an_outage(team, hub):
    team.start([], issues={"label": "good, first", "poll": 0.3})
    hub.failure = "outage"
    daemon = team.shop.spawn("daemon")
    eventually(lambda: "does not answer" in daemon.err.read_text())
    hub.add_issue(1, "Echo a text", label="good, first")
    hub.failure = None
    eventually(lambda: "GH-1" in team.rows())
