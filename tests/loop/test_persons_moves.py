"""The person rewrites trunk, switches branch or stashes while a task is under way."""

from pathlib import Path

import pytest

from crashing import small_project
from workshop import CSV, HONEST, MISTAKEN, eventually, solution, task

ONE_ATTEMPT = {"assists": 0}
PRUNE = "git reflog expire --expire=now --all; git gc --quiet --prune=now"
TAKING_IT_OFF = {
    "amend": "git rm -q oops.txt; git commit -q --amend --allow-empty --no-edit",
    "reset": "git reset -q --hard HEAD~",
    "rebase": "touch later; git add later; git commit -qm Later; git rebase -q --onto @~2 @~",
    "revert": "git revert --no-edit HEAD",
    "reset and prune": f"git reset -q --hard HEAD~; {PRUNE}",
}


def commit_a_mistake(shop):
    shop.write("oops.txt", "a password\n")
    shop.commit("A mistake")


@pytest.mark.slow
@pytest.mark.parametrize("how", TAKING_IT_OFF)
@pytest.mark.parametrize("during", ["the attempt", "the gate"])
def test_what_the_person_took_off_trunk_stays_off(shop, how, during):
    person = shop.meanwhile(TAKING_IT_OFF[how])
    if during == "the attempt":
        small_project(shop, person + HONEST, limits=ONE_ATTEMPT)
    else:
        gate = f"if grep -q 'text . 2' words/w2.py; then {person}fi; true"
        small_project(shop, gates={"person": gate}, limits=ONE_ATTEMPT)
    commit_a_mistake(shop)
    shop.looptk("run")
    assert shop.done() == ["W-2"]
    assert "oops.txt" not in shop.files_on_trunk()
    assert shop.git("status", "--porcelain") == ""


def test_it_stays_off_after_a_claim_by_hand(shop):
    small_project(shop)
    commit_a_mistake(shop)
    worktree = Path(shop.json("claim")["worktree"])
    (worktree / "words/w2.py").write_text(solution(2))
    shop.git("reset", "--quiet", "--hard", "HEAD~")
    shop.looptk("verify")
    assert "oops.txt" not in shop.files_on_trunk()


@pytest.mark.slow
def test_a_test_that_the_person_amended_is_not_taken_for_the_coders_edit(shop):
    person = shop.meanwhile("echo '# kinder' >> tests/test_shout.py; git commit -qa --amend -m New")
    small_project(shop, person + HONEST, limits=ONE_ATTEMPT)
    shop.looptk("run")
    assert "# kinder" in shop.on_trunk("tests/test_shout.py")


@pytest.mark.slow
def test_an_attempt_that_built_on_what_was_taken_off_is_given_back(shop):
    uses_it = "echo 'from words.times import times as repeat' > words/w2.py"
    person = shop.meanwhile("git reset -q --hard HEAD~")
    coder = f"if [ -e words/times.py ]; then\n{uses_it}\n{person}else\n{HONEST}fi"
    shop.project([task(2)], coder, limits=ONE_ATTEMPT)
    shop.write("words/times.py", "def times(text):\n    return text * 2\n")
    shop.commit()
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert shop.calls() == ["W-2", "W-2"]
    assert "words/times.py" not in shop.files_on_trunk()


class TestWithTrunkCheckedOutNowhere:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        person = class_shop.meanwhile("git switch -qc feature; echo mine >> words/w2.py")
        small_project(class_shop, person + HONEST)
        class_shop.looptk("run")
        return class_shop

    def test_the_task_lands(self, shop):
        assert shop.done() == ["W-2"]

    def test_the_persons_branch_and_files_stay(self, shop):
        assert shop.git("log", "--format=%s", "feature") == "Start"
        assert shop.git("status", "--porcelain") == " M words/w2.py"
        assert shop.read("words/w2.py").endswith("NotImplementedError\nmine\n")

    def test_status_reads_trunk(self, shop):
        status = shop.json("status")
        assert status["counts"] == {"COMPLETE": 1}
        assert status["claims"] == []

    def test_a_verb_that_writes_files_to_commit_asks_for_trunk(self, shop):
        assert "git switch main" in shop.looptk("init", status=2).stderr


@pytest.mark.slow
def test_a_switch_back_to_trunk_during_the_gate_leaves_home_in_step(shop):
    gate = f"if grep -q 'text . 2' words/w2.py; then {shop.meanwhile('git switch -q main')}fi; true"
    small_project(shop, gates={"person": gate})
    shop.git("switch", "--detach")
    shop.looptk("run")
    assert shop.read("words/w2.py") == solution(2)
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_task_is_parked_with_trunk_checked_out_nowhere(shop):
    small_project(shop, MISTAKEN, limits=ONE_ATTEMPT)
    shop.git("switch", "--create", "feature")
    shop.looptk("run", status=3)
    assert "W-2 (parked)" in shop.on_trunk("followups.md")
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_the_daemon_works_with_trunk_checked_out_nowhere(shop):
    small_project(shop)
    shop.git("switch", "--create", "feature")
    shop.spawn("daemon")
    assert eventually(shop.done) == ["W-2"]


def test_a_claim_holds_across_a_switch(shop):
    small_project(shop)
    shop.git("switch", "--create", "feature")
    shop.looptk("claim", "--owner", "ada", "--no-worktree")
    shop.git("switch", "main")
    assert "ada" in shop.looptk("claim", "W-2", "--owner", "bob", status=1).stderr


@pytest.mark.slow
def test_a_stash_made_during_a_run_pops_cleanly(shop):
    small_project(shop, shop.meanwhile("echo mine >> .gitignore; git stash -q") + HONEST)
    shop.looptk("run")
    shop.git("stash", "pop")
    assert shop.git("status", "--porcelain") == " M .gitignore"


class TestAStashMadeDuringAClaimByHand:
    @pytest.fixture(scope="class")
    @classmethod
    def stash(cls, class_shop):
        shop = class_shop
        small_project(shop)
        worktree = Path(shop.json("claim")["worktree"])
        (worktree / "words/w2.py").write_text(solution(2))
        shop.write("words/__init__.py", "# half a thought\n")
        shop.git("add", "--update")
        shop.git("stash")
        stash = shop.git("rev-parse", "stash")
        shop.looptk("verify")
        return stash

    def test_the_stash_is_the_same_commit(self, class_shop, stash):
        assert class_shop.git("rev-parse", "stash") == stash

    def test_it_applies_cleanly_and_brings_no_claim_back(self, class_shop, stash):
        class_shop.git("stash", "apply", "--index")
        assert class_shop.git("status", "--porcelain") == "M  words/__init__.py"
        assert "claimed by" not in class_shop.read(CSV)


@pytest.mark.slow
class TestALandingThatThePersonReverts:
    """They keep the row as it is, and take only the code back."""

    @pytest.fixture
    def reverted(self, shop):
        small_project(shop)
        shop.looptk("run")
        landing = shop.tip()
        shop.git("revert", "--no-commit", landing)
        shop.git("checkout", landing, "--", CSV)
        shop.git("commit", "--no-edit")

    def test_the_dry_run_would_not_work_on_it(self, shop, reverted):
        assert shop.json("run", "--dry-run")["plan"] == []

    def test_the_row_is_reopened_and_not_done_again(self, shop, reverted):
        shop.looptk("run")
        assert shop.done() == []
        assert shop.json("status")["set_aside"] == [{"id": "W-2", "why": "reverted"}]
        assert shop.calls() == ["W-2"]

    def test_a_retry_tells_the_coder(self, shop, reverted):
        shop.looptk("retry", "W-2")
        shop.looptk("run")
        assert "reverted" in shop.prompts()[1]
        assert shop.done() == ["W-2"]

    def test_a_revert_of_the_revert_leaves_it_closed(self, shop, reverted):
        shop.git("revert", "--no-edit", "HEAD")
        assert shop.json("run")["tasks"] == []
        assert shop.done() == ["W-2"]
