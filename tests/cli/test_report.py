import pytest

from looptk.cli import notify
from looptk.commands.opening import open_project
from looptk.project import journal
from looptk.project.stops import Reason
from looptk.task.report import Outcome, Report, TaskReport

from workshop import task

TASKS = [TaskReport("a|b", Outcome.STOPPED)]
REPORT = Report(Reason.BLOCKER, "why", "looptk resume", "M1", TASKS).as_json()


@pytest.fixture
def project(shop, monkeypatch):
    """A project whose last run ended with REPORT."""
    shop.project([task(1)], notify="cat > sent; exit 7")
    monkeypatch.setenv("HOME", shop.env["HOME"])
    project = open_project(shop.root, print)
    journal.append(project.runtime, "stop", report=REPORT)
    return project


def test_there_is_no_report_before_a_run(shop):
    shop.project([task(1)])
    assert "No run has stopped" in shop.looptk("report", status=1).stderr


def test_an_id_stays_in_its_cell_of_the_markdown_table(shop, project):
    assert "| a\\|b | stopped | 0 |" in shop.looptk("report", "--markdown").stdout


def test_the_notify_command_gets_what_report_prints(shop, project):
    notify.send(project, REPORT, print)
    assert shop.read("sent") == shop.looptk("report").stdout


def test_a_notify_command_that_fails_is_a_warning(project):
    warnings = []
    notify.send(project, REPORT, warnings.append)
    assert warnings == ["The `notify` command exited 7."]
