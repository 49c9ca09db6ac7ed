"""What the first release stored still opens, whole. make_format_1.py describes each repository."""

import os
import shutil
import tarfile

import pytest
from formats.make_format_1 import ARCHIVE, PLACEHOLDER, WRITES_A_SPEC, put_on_path

from workshop import HONEST, eventually, solution


def unpack(shop, name):
    """Replace the workshop's repository with one from the archive."""
    folder = shop.root.parent
    shutil.rmtree(shop.root)
    with tarfile.open(ARCHIVE) as archive:
        for entry in archive:
            top, _, inside = entry.name.partition("/")
            if top != name:
                continue
            path = folder / inside
            if entry.isdir():
                path.mkdir(parents=True, exist_ok=True)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            content = archive.extractfile(entry).read()
            path.write_bytes(content.replace(PLACEHOLDER, os.fsencode(folder)))
            path.chmod(entry.mode)
    put_on_path(shop, "coder", 'echo $LOOPTK_ATTEMPT > "$SPARE/attempt"\n' + HONEST)
    put_on_path(shop, "architect", WRITES_A_SPEC)


class TestAStoppedRunIsRead:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        unpack(class_shop, "stopped")
        return class_shop

    def test_rows_claims_and_the_stop(self, shop):
        status = shop.json("status")
        assert status["counts"] == {"COMPLETE": 1, "MISSING": 2}
        assert [(each["id"], each["owner"]) for each in status["claims"]] == [("W-4", "ann")]
        assert status["stop"]["stop"] == "budget"
        assert status["waiting"][0]["why"].startswith("is parked behind F2")

    def test_followups(self, shop):
        titles = [item["title"] for item in shop.json("followup", "list")["followups"]]
        assert titles == ["Support C++", "W-3 did not pass the code stage in 2 attempts"]

    @pytest.mark.parametrize("flags", [(), ("--markdown",)])
    def test_the_journals_report(self, shop, flags):
        report = shop.looptk("report", *flags).stdout
        assert "stopped with `budget`" in report
        assert "$0.25" in report

    def test_commit_trailers(self, shop):
        page = shop.root / shop.json("report", "--html")["path"]
        assert "closed by its test" in page.read_text()

    def test_a_parked_task_is_not_taken_for_answered(self, shop):
        assert shop.json("run", "--dry-run")["plan"] == []


def test_a_parked_task_is_resumed_with_what_went_wrong(shop):
    unpack(shop, "stopped")
    assert shop.json("resume")["unparked"] == ["W-3"]
    assert shop.json("run", "W-3")["stop"] == "done"
    assert "'try 2' == 'ababab'" in shop.prompts()[0]


def test_a_persons_uncommitted_work_lands(shop):
    unpack(shop, "stopped")
    assert shop.json("verify", "--owner", "ann")["passed"]
    assert shop.read("words/w4.py") == solution(4)


class TestAHalfFinishedTaskIsCarriedOn:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        unpack(class_shop, "mid_task")
        daemon = class_shop.spawn("daemon")
        eventually(lambda: "waiting for a person" in daemon.err.read_text())
        daemon.terminate()
        daemon.wait(30)
        return class_shop

    def test_it_lands_with_the_work_that_was_in_its_worktree(self, shop):
        assert "W-3" in shop.done()
        assert shop.on_trunk("words/draft.txt") == "half of it"

    def test_its_attempts_are_still_counted(self, shop):
        assert (shop.spare / "attempt").read_text() == "3\n"

    def test_its_spec_lands_and_is_not_written_again(self, shop):
        assert shop.on_trunk("docs/specs/W-3.md") == "Repeat it 3 times."
        assert shop.calls("architect") == []

    def test_the_daemons_tally_still_counts(self, shop):
        assert shop.done() == ["W-2", "W-3"]
        assert shop.json("status")["stop"]["stop"] == "runaway"

    def test_nothing_is_left_behind(self, shop):
        assert shop.json("status")["claims"] == []
        assert shop.git("status", "--porcelain") == ""
        assert shop.git("branch", "--list", "loop/*") == ""


def test_a_landing_that_was_cut_short_is_finished(shop):
    unpack(shop, "mid_landing")
    assert shop.git("rev-parse", "--verify", "refs/looptk/landing")
    assert shop.read("words/w2.py") != solution(2)
    assert shop.json("run")["stop"] == "done"
    assert shop.read("words/w2.py") == solution(2)
    assert shop.git("status", "--porcelain") == ""
    assert shop.calls() == []
