from looptk.cli import notify
from looptk.cli.console import Console
from looptk.commands.opening import open_project
from looptk.project import journal
from looptk.project.stops import Reason
from looptk.task.report import Outcome, Report, TaskReport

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


def test_only_whole_conditions_are_met(shop):
    shop.project([task(1, status="COMPLETE"), task(2)])
    items = "".join(
        f"### F{n} — t\n**Resolves when:** {text}\n\n" for n, text in enumerate(CONDITIONS, 1)
    )
    shop.write("followups.md", f"## Open\n\n{items}## Resolved\n\n### F99 — old\n")
    assert {
        item["resolves_when"]: item["met"] for item in shop.json("followup", "list")["followups"]
    } == CONDITIONS


def test_add_resolve_and_promote(shop):
    shop.project([task(1)])
    assert shop.json("followup", "add", "Rhyme")["id"] == "F1"
    assert not shop.json("followup", "add", "rhyme")["added"]
    shop.looptk("followup", "add", "Spell", "--severity", "P1", "--json")
    tip = shop.git("rev-parse", "HEAD")
    shop.looptk("followup", "resolve", "F1", "--commit", "absent", status=2)
    shop.looptk("followup", "resolve", "F1", "--commit", "main")
    assert tip[:12] in shop.on_trunk("followups.md")
    assert "Resolves: F1" in shop.git("log", "-1")
    shop.looptk("followup", "promote", "F2")
    assert shop.rows()["REQ-F2"]["priority"] == "HIGH"
    assert shop.git("status", "--porcelain") == ""


def test_an_agent_may_only_add(shop):
    shop.project([task(1)])
    shop.env["LOOPTK_ROLE"] = "coder"
    facts = shop.json("followup", "add", "Urgent", "--severity", "P0", "--source", "W-1 (parked)")
    assert (facts["severity"], facts["source"]) == ("P2", "W-1 (from the coder)")
    for words in (["followup", "resolve", "F1"], ["followup", "promote", "F1"], ["import"]):
        assert "Only a person" in shop.looptk(*words, status=1).stderr


def test_the_report_is_printed_again_and_sent(shop, monkeypatch, capsys):
    shop.project([task(1)], notify="cat > sent; exit 7")
    shop.looptk("report", status=1)
    monkeypatch.setenv("HOME", shop.env["HOME"])
    project = open_project(shop.root, print)
    report = Report(
        Reason.BLOCKER, "why", "looptk resume", "M1", [TaskReport("a|b", Outcome.STOPPED)]
    ).as_json()
    journal.append(project, "stop", report=report)
    assert "| a\\|b | stopped | 0 |" in shop.looptk("report", "--markdown").stdout
    notify.send(project, report, Console(as_json=False))
    assert shop.read("sent") == shop.looptk("report").stdout
    assert "exited 7" in capsys.readouterr().err
