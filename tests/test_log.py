"""The log, `--verbose`, and what becomes of an error that nobody expected."""

import json
import re
from pathlib import Path

import pytest

import looptk

from crashing import small_project
from workshop import task

LOG = ".git/looptk/looptk.log"


class TestTheLogOfARun:
    @pytest.fixture(scope="class")
    @classmethod
    def done(cls, class_shop):
        small_project(class_shop, gates={"tidy": "test ! -e mess"}, notify="exit 7")
        return class_shop.looptk("run", "--json", "--verbose")

    @pytest.mark.parametrize(
        ("status", "command"),
        [(0, "git .*update-ref"), (0, "spare/coder"), (0, "suite.sh"), (0, "mess"), (7, "exit 7")],
    )
    def test_each_child_has_its_time_and_status(self, class_shop, done, status, command):
        assert re.search(rf"\d\.\d+ s, status {status}: .*{command}", class_shop.read(LOG))

    def test_it_has_the_command_and_its_exit_status(self, class_shop, done):
        lines = class_shop.read(LOG).splitlines()
        assert lines[0].endswith(f"looptk {looptk.__version__}: run --json --verbose")
        assert lines[-1].endswith("exit status 0")

    def test_verbose_shows_it_on_stderr_alone(self, class_shop, done):
        assert set(class_shop.read(LOG).splitlines()) <= set(done.stderr.splitlines())
        assert json.loads(done.stdout)["stop"] == "done"


def test_nothing_of_the_log_is_shown_unless_asked(shop):
    shop.project([task(1)])
    assert shop.looptk("claim").stderr == ""
    assert "worktree add" in shop.read(LOG)


@pytest.mark.parametrize("command", ["--verbose followup list", "followup list --verbose"])
def test_verbose_may_stand_before_or_after_the_verb(shop, command):
    shop.project([task(1)])
    assert "exit status 0" in shop.looptk(*command.split()).stderr


def test_a_log_that_cannot_be_written_stops_nothing(shop):
    shop.project([task(1)])
    (shop.root / LOG).mkdir(parents=True)
    assert shop.looptk("claim").stderr == ""


class TestAnUnexpectedError:
    @pytest.fixture(scope="class")
    @classmethod
    def done(cls, class_shop):
        class_shop.write(".looptk/templates/prompts/coder.md.j2", "{{ row.text + 1 }}")
        small_project(class_shop)
        return class_shop.sh("looptk", "run", "--json")

    def test_it_exits_with_2(self, done):
        assert done.returncode == 2

    def test_the_message_names_a_file_and_has_no_traceback(self, done):
        facts = json.loads(done.stdout)
        assert facts["error_file"] in facts["error"]
        assert facts["error"] in done.stderr
        assert "Traceback" not in done.stderr

    def test_the_message_names_the_template_at_fault(self, done):
        assert ".looptk/templates/prompts/coder.md.j2" in done.stderr

    def test_the_file_has_the_versions_and_the_traceback(self, done):
        report = Path(json.loads(done.stdout)["error_file"]).read_text()
        assert f"looptk {looptk.__version__}" in report
        assert re.search(r"(?ms)^Python 3\..*^git version.*^pygit2 \d", report)
        assert re.search(r"(?s)Traceback.*TypeError", report)

    def test_the_task_is_let_go(self, class_shop, done):
        assert class_shop.json("status")["claims"] == []


def test_a_full_log_is_set_aside_and_a_new_one_begun(shop):
    shop.project([task(1)])
    shop.write(LOG, "old\n" * (1 << 20))
    shop.looptk("next")
    assert shop.read(f"{LOG}.1").startswith("old\n")
    assert "old" not in shop.read(LOG).splitlines()
