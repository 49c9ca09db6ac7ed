from pathlib import Path

import pytest

from crashing import small_project, sweep
from workshop import HONEST, answer, in_attempts, task, writes

MANIFEST = '[project]\nname = "words"\nversion = "1"\ndependencies = [{}]\n'
LOCK = '[[package]]\nname = "filelock"\nsource = { registry = "https://example.invalid" }\n'
WANTS_A_DEPENDENCY = HONEST + writes("pyproject.toml", MANIFEST.format('"filelock"'))
UNTESTED = {"test_module": "", "test_function": ""}


def parked_for_a_dependency(shop):
    shop.write("pyproject.toml", MANIFEST.format(""))
    shop.write("uv.lock", "")
    small_project(shop, WANTS_A_DEPENDENCY + writes("uv.lock", LOCK))
    return shop.json("run", status=3)


class TestADependency:
    @pytest.fixture(scope="class")
    @classmethod
    def seen(cls, class_shop):
        stopped = parked_for_a_dependency(class_shop)
        shown = class_shop.json("show", "W-2")
        class_shop.looptk("approve", "W-2")
        class_shop.looptk("run")
        return stopped, shown

    def test_the_stop_names_the_command(self, seen):
        assert "looptk approve W-2" in seen[0]["needs"]

    def test_show_has_what_would_be_approved(self, seen):
        assert [each["path"] for each in seen[1]["to_approve"]] == ["pyproject.toml", "uv.lock"]
        assert '+dependencies = ["filelock"]' in seen[1]["patch"]

    def test_it_lands_with_its_lock_file_and_no_new_attempt(self, class_shop, seen):
        assert "filelock" in class_shop.on_trunk("uv.lock")
        assert class_shop.calls() == ["W-2"]

    def test_the_commit_says_who_approved_what(self, class_shop, seen):
        message = class_shop.git("log", "-1", "--grep=^Requirement: ", "--format=%b")
        assert "Approved-by: Tester <tester@example.invalid>" in message
        assert "Approved: dependency: pyproject.toml" in message


@pytest.mark.slow
def test_after_a_kill_the_approval_stands_or_can_be_given_again(shop, launcher):
    def check(at, ran):
        launcher.run(shop, words=("approve", "W-2"))
        assert launcher.run(shop, words=("run",)).status == 0
        assert "filelock" in shop.on_trunk("pyproject.toml")
        assert shop.calls() == ["W-2"]

    parked_for_a_dependency(shop)
    sweep(shop, launcher, "kill", ("approve", "W-2"), check, 1, 4)


@pytest.mark.slow
@pytest.mark.parametrize("approves_first", [True, False])
def test_a_later_change_asks_again(shop, approves_first):
    parked_for_a_dependency(shop)
    if approves_first:
        shop.looptk("approve", "W-2")
    worktree = Path(shop.json("claim", "W-2")["worktree"])
    (worktree / "pyproject.toml").write_text(MANIFEST.format('"filelock", "other"'))
    shop.looptk("release")
    if not approves_first:
        shop.looptk("approve", "W-2")
    assert "other" in shop.json("run", status=3)["why"]
    assert shop.calls() == ["W-2"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "path"),
    [
        (
            writes(".github/workflows/ci.yml", "on: push") + answer(status="blocked"),
            ".github/workflows/ci.yml",
        ),
        (writes("CLAUDE.md", "Be brief."), "CLAUDE.md"),
        ("head -c 3000 /dev/zero > words/table.bin", "words/table.bin"),
        ("touch words/{a,b,c}.py", "words/c.py"),
    ],
    ids=["CI", "a contract", "a large file", "many files"],
)
def test_what_is_approved_lands(shop, script, path):
    small_project(shop, HONEST + script, limits={"new_file_mb": 0.001, "new_files": 2})
    shop.looptk("run", status=3)
    shop.looptk("approve", "W-2")
    shop.looptk("run")
    assert path in shop.files_on_trunk()
    assert shop.calls() == ["W-2"]


@pytest.mark.slow
def test_approved_work_must_still_pass_the_other_gates(shop):
    shop.write("pyproject.toml", MANIFEST.format(""))
    coder = in_attempts(f"{WANTS_A_DEPENDENCY}touch untidy", "rm untidy")
    small_project(shop, coder, gates={"tidy": "! ls untidy"})
    shop.looptk("run", status=3)
    shop.looptk("approve", "W-2")
    shop.looptk("run")
    assert "untidy" not in shop.files_on_trunk()
    assert "filelock" in shop.on_trunk("pyproject.toml")


@pytest.mark.slow
def test_an_edit_of_the_state_cannot_be_approved(shop):
    small_project(shop, f"{HONEST}echo done > NEXT.md", limits={"assists": 0})
    shop.looptk("run", status=3)
    assert "no approval" in shop.looptk("approve", "W-2", status=1).stderr


@pytest.mark.slow
def test_a_test_that_a_person_lets_go_is_no_regression(shop):
    shop.project([task(2)], f"{HONEST}rm tests/test_shout.py", limits={"assists": 0})
    assert shop.json("run", status=3)["needs_you"][0]["command"] == "looptk retry W-2"
    shop.looptk("approve", "W-2")
    shop.looptk("run")
    assert "tests/test_shout.py" not in shop.files_on_trunk()


@pytest.mark.slow
class TestAChangeOfBehaviour:
    OLD = "import pytest\nfrom words import shout\n"
    CHANGED = (
        f"{OLD}@pytest.mark.xfail(strict=True)\ndef test_shout():\n    assert shout('a') == 'A!'\n"
    )
    CODE = "def shout(text):\n    return text.upper() + '!'\n"

    def project(self, shop, test):
        agents = {"tester": writes("tests/test_shout.py", test)}
        coder = writes("words/__init__.py", self.CODE)
        shop.project(
            [task(2, **UNTESTED)], coder, agents, stages=["tests", "code"], limits={"assists": 0}
        )

    def test_no_coder_is_paid_before_a_person_approves(self, shop):
        self.project(shop, self.CHANGED)
        assert "old test" in shop.json("run", status=3)["why"]
        assert shop.calls() == []
        shop.looptk("approve", "W-2")
        shop.looptk("run")
        assert shop.rows()["W-2"]["test_function"] == "test_shout"
        assert "Approved: old-test: tests/test_shout.py" in shop.git("log", "-3")
        assert shop.calls("tester") == ["W-2"]

    def test_an_edit_that_only_weakens_is_refused_and_not_asked_about(self, shop):
        self.project(shop, f"{self.OLD}def test_shout():\n    assert shout('a')\n")
        assert shop.json("run", status=3)["stop"] == "budget"
        shop.looptk("approve", "W-2", status=1)

    def test_it_is_asked_for_code_that_was_written_by_hand_too(self, shop):
        self.project(shop, self.CHANGED)
        worktree = Path(shop.json("claim", "W-2")["worktree"])
        (worktree / "words/__init__.py").write_text(self.CODE)
        shop.looptk("verify", status=3)
        assert "== 'A!'" in shop.json("show", "W-2")["patch"]
        shop.looptk("approve", "W-2")
        shop.looptk("verify")
        assert shop.calls("tester") == ["W-2"]


@pytest.mark.slow
def test_a_retry_withdraws_an_approval(shop):
    parked_for_a_dependency(shop)
    shop.looptk("approve", "W-2")
    shop.looptk("retry", "W-2", "--note", "That was a mistake.")
    assert "dependency" in shop.json("run", status=3)["why"]
