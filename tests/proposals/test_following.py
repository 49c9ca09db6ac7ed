"""Pull requests as git alone shows them: the remote is no forge."""

import pytest
from ruamel.yaml import YAML
from team import PYTEST

from workshop import HONEST, ROOT, eventually, solution, task, writes

pytestmark = pytest.mark.slow


def test_each_task_is_one_commit_on_the_target_with_only_its_own_files(team):
    shop = team.shop
    team.start([task(1), task(2), task(3, dependencies="W-1")])
    main = team.there("rev-parse", "main")
    assert [each["id"] for each in shop.json("run", "--dry-run", status=None)["plan"]] == [
        "W-1",
        "W-2",
    ]
    report = team.run()
    assert [(t["outcome"], t["url"]) for t in report["tasks"]] == [("proposed", None)] * 2
    assert "origin is on no forge" in report["notes"][0]
    assert "W-1 awaits the merge of looptk/W-1" in report["needs"]
    assert "W-3 waits for W-1" in report["needs"]
    assert team.branches() == ["looptk/W-1", "looptk/W-2", "main"]
    assert team.changed_by("looptk/W-2") == ["tests/test_w2.py", "words/w2.py"]
    assert team.there("rev-parse", "looptk/W-2^", "main").split() == [main, main]
    assert team.statuses() == {"W-1": "PARTIAL", "W-2": "PARTIAL", "W-3": "MISSING"}
    assert "NotImplementedError" in shop.read("words/w1.py")
    assert "awaits the merge" in shop.looptk("claim", "W-1", status=1).stderr
    assert "awaits the merge" in shop.looptk("verify", "W-1", status=1).stderr
    shop.looptk("next", status=1)
    assert team.run()["tasks"] == []
    assert shop.calls() == ["W-1", "W-2"]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_merge_of_any_kind_closes_the_row_and_frees_those_that_wait(team, how):
    team.start([task(1), task(2, dependencies="W-1")])
    team.run()
    team.push("main", {"README.md": "Words\n"})
    team.merge("looptk/W-1", how)
    team.push("main", {"words/w1.py": "# since edited\n" + solution(1)})
    assert [each["id"] for each in team.run()["tasks"]] == ["W-2"]
    assert team.statuses() == {"W-1": "COMPLETE", "W-2": "PARTIAL"}
    assert team.shop.read("words/w1.py").startswith("# since edited")
    assert team.changed_by("looptk/W-2") == ["tests/test_w2.py", "words/w2.py"]
    assert team.shop.json("show", "W-1")["proof"] == "test"
    assert team.shop.git("status", "--short") == ""


SHARED_CODE = "def once(text):\n    {}\n\n\ndef twice(text):\n    {}\n"
UNWRITTEN = "raise NotImplementedError"
SHARED_TESTS = """\
from helpers import sample
from words.both import once, twice


def test_once():
    assert once(sample()) == "ab"


def test_twice():
    assert twice(sample()) == "abab"
"""


def test_rows_that_share_their_files_go_out_apart_and_come_together_again(team):
    shop = team.shop
    shop.write("words/both.py", SHARED_CODE.format(UNWRITTEN, UNWRITTEN))
    shop.write("tests/test_both.py", SHARED_TESTS)
    shop.write("tests/helpers.py", "def sample():\n    return 'ab'\n")
    shop.write("tests/unused.py", "")
    shop.write("private/both.py", "")
    shop.write("ab", "A test has this file's name as a text.\n")
    rows = [
        task(n, test_module="tests/test_both.py", test_function=name)
        for n, name in ((1, "test_once"), (2, "test_twice"))
    ]
    coder = 'sed -i "$((N * 4 - 2))s/raise.*/return text * $N/" words/both.py'
    team.start(rows, coder, posed=[], tests=PYTEST)
    team.run()
    assert team.changed_by("looptk/W-1") == [
        "tests/helpers.py",
        "tests/test_both.py",
        "words/both.py",
    ]
    assert "twice" not in team.there("show", "--format=", "looptk/W-1")
    assert "once" not in team.there("show", "--format=", "looptk/W-2")

    team.merge("looptk/W-1")
    assert [each["id"] for each in team.run()["tasks"]] == ["W-2"]
    assert shop.calls() == ["W-1", "W-2"]
    team.merge("looptk/W-2")
    assert team.run(status=0)["stop"] == "done"
    assert shop.read("words/both.py") == SHARED_CODE.format("return text * 1", "return text * 2")
    assert shop.read("tests/test_both.py") == SHARED_TESTS
    assert team.there("show", "main:tests/test_both.py") == SHARED_TESTS.strip()


def test_a_deleted_branch_sets_the_row_aside_until_it_is_retried(team):
    team.start([task(1)])
    team.run()
    team.there("branch", "--delete", "--force", "looptk/W-1")
    assert "set aside: W-1" in team.run(status=0)["why"]
    assert team.rows()["W-1"]["assignee"] == "[set aside: looptk/W-1 was deleted unmerged]"
    team.shop.looptk("retry", "W-1")
    assert team.run()["tasks"][0]["outcome"] == "proposed"
    assert "did not take this work" in team.shop.prompts()[1]


def test_the_limit_on_open_pull_requests_holds_across_lanes(team):
    team.start([task(1), task(2), task(3)], limits={"open_pull_requests": 2}, lanes=3)
    assert "the limit of 2 open pull requests is reached" in team.run()["why"]
    assert team.branches() == ["looptk/W-1", "looptk/W-2", "main"]
    assert sorted(team.shop.calls()) == ["W-1", "W-2"]


def test_a_conflict_goes_back_to_the_coder(team):
    mine = writes("NOTES", "mine\n")
    team.push("main", {"NOTES": "old\n"})
    team.start([task(1)], HONEST + 'cp NOTES "$SPARE/seen"\n' + mine)
    team.run()
    team.push("main", {"NOTES": "theirs\n"})
    assert team.run()["tasks"][0]["assists"] == 1
    assert "<<<<<<<" in (team.shop.spare / "seen").read_text()
    assert team.there("rev-parse", "looptk/W-1^") == team.there("rev-parse", "main")


def test_work_that_needs_what_only_trunk_has_is_not_pushed_and_costs_one_attempt(team):
    team.shop.write("words/__init__.py", team.shop.read("words/__init__.py") + "ONCE = 1\n")
    code = "from words import ONCE\n\n\ndef repeat(text):\n    return text * ONCE\n"
    team.start([task(1)], writes("words/w1.py", code), tests=PYTEST)
    assert team.run()["why"] == "W-1 passes on nightly, and not on origin/main"
    assert team.branches() == ["main"]
    assert team.shop.calls() == ["W-1"]


def test_a_regression_is_the_coders_and_is_never_pushed(team):
    coder = HONEST + writes("words/__init__.py", "def shout(text):\n    return text\n")
    team.start([task(1)], coder, limits={"assists": 1})
    assert team.run()["stop"] == "budget"
    assert "test_shout" in team.shop.prompts()[1]
    assert team.branches() == ["main"]


def test_a_red_target_is_not_repaired_on_trunk_alone(team):
    team.start([task(1)])
    team.push("main", {"words/__init__.py": ""})
    assert team.run()["stop"] == "baseline"
    assert team.shop.calls() == []


def test_a_target_that_conflicts_with_the_persons_own_commit_is_theirs_to_merge(team):
    shop = team.shop
    shop.write("NOTES", "mine\n")
    team.start([task(1)])
    team.push("main", {"NOTES": "theirs\n"})
    before = shop.git("rev-parse", "nightly")
    assert "git pull --no-rebase origin main" in team.run()["needs"]
    assert shop.git("rev-parse", "nightly") == before


def test_another_target_and_a_branch_name_that_is_taken(team):
    team.there("branch", "next", "main")
    team.there("branch", "looptk/W-1", "main")
    taken = team.push("looptk/W-1", {"other": ""})
    next_ = team.push("next", {"NEXT": ""})
    team.start([task(1)], pull_requests={"target": "next"})
    team.run()
    assert team.there("rev-parse", "looptk/W-1", "looptk/W-1-2^").split() == [taken, next_]


def test_verify_by_hand_proposes_too(team):
    shop = team.shop
    team.start([task(1)])
    worktree = shop.json("claim", "W-1")["worktree"]
    shop.sh("sh", "-c", f"N=1; {HONEST}", cwd=worktree)
    assert shop.json("verify", "W-1")["status"] == "PARTIAL"
    assert shop.json("status")["claims"] == []
    team.merge("looptk/W-1")
    team.run(status=0)
    assert team.statuses() == {"W-1": "COMPLETE"}
    assert shop.calls() == []


def test_the_daemon_notices_a_merge(team):
    team.start([task(1), task(2, dependencies="W-1")], pull_requests={"poll": 0.3})
    team.shop.spawn("daemon")
    eventually(lambda: team.statuses()["W-1"] == "PARTIAL")
    team.merge("looptk/W-1")
    eventually(lambda: team.statuses() == {"W-1": "COMPLETE", "W-2": "PARTIAL"})


def test_a_clone_that_has_lost_looptks_refs_still_follows_the_branch(team):
    shop = team.shop
    team.there("branch", "looptk/W-1", "main")
    team.start([task(1)])
    team.run()
    shop.git("update-ref", "-d", "refs/looptk/pulls/W-1")
    assert "W-1 awaits the merge" in team.run()["needs"]
    team.merge("looptk/W-1-2")
    assert "words/w1.py" in team.run()["why"]
    shop.git("pull", "--quiet", "--no-rebase", "--no-edit", "-Xtheirs", "origin", "main")
    team.run(status=0)
    assert team.statuses() == {"W-1": "COMPLETE"}


def test_the_documented_ci_job_passes_a_proposal_and_fails_a_weakened_test(team):
    team.start([task(1)])
    team.run()
    step = YAML().load(ROOT / "examples/guard.yml")["jobs"]["guard"]["steps"][-1]

    def status_of_the_job():
        base, head = team.there("rev-parse", "main", "looptk/W-1").split()
        team.shop.git("fetch", "--quiet", cwd=team.clone)
        team.shop.git("switch", "--quiet", "--detach", head, cwd=team.clone)
        env = team.shop.env | {"BASE": base, "HEAD": head}
        return team.shop.sh("sh", "-c", step["run"], cwd=team.clone, env=env).returncode

    assert status_of_the_job() == 0
    team.push("looptk/W-1", {"tests/test_shout.py": "def test_shout():\n    pass\n"})
    assert status_of_the_job() == 1


PUBLISHED = "def shout(text):\n    return text.upper()\n"
ON_TRUNK = f"""\
# A private remark.

{PUBLISHED}

TIMES = 1
PRIVATE = 2


class Words:
    def once(self, text):
        raise NotImplementedError

    def twice(self, text):
        raise NotImplementedError
"""
CONFTEST = """\
import pytest
from words.w2 import repeat


@pytest.fixture
def text():
    return "ab"


@pytest.fixture
def other():
    return repeat
"""


def test_only_what_the_task_needs_of_a_file_leaves_trunk(team):
    shop = team.shop
    shop.write("words/__init__.py", ON_TRUNK)
    shop.write("words/w2.py", solution(2))
    shop.write("tests/conftest.py", CONFTEST)
    test = "def test_repeat(text):\n    assert Words().once(text) == text\n"
    shop.write("tests/test_w1.py", f"from words import Words\n\n\n{test}")
    coder = "sed -i '0,/raise.*/s//return text * TIMES/' words/__init__.py"
    team.start([task(1)], coder, posed=[], tests=PYTEST)
    team.run()
    assert team.changed_by("looptk/W-1") == [
        "tests/conftest.py",
        "tests/test_w1.py",
        "words/__init__.py",
    ]
    sent = team.there("show", "--format=", "looptk/W-1")
    assert not any(word in sent for word in ("private", "PRIVATE", "twice", "other"))
    team.merge("looptk/W-1")
    team.run(status=0)
    landed = ON_TRUNK.replace("raise NotImplementedError", "return text * TIMES", 1)
    assert (shop.read("words/__init__.py"), shop.read("tests/conftest.py")) == (landed, CONFTEST)


@pytest.mark.parametrize("was_seen", [False, True])
def test_a_merge_that_is_reverted_leaves_the_row_open(team, was_seen):
    team.start([task(1)])
    team.run()
    team.merge("looptk/W-1")
    if was_seen:
        team.run(status=0)
    team.shop.git("revert", "--no-edit", "HEAD", cwd=team.clone)
    team.shop.git("push", "--quiet", cwd=team.clone)
    assert "set aside: W-1" in team.run(status=0)["why"]
    assert (team.shop.root / "tests/test_w1.py").exists() != was_seen


def test_a_test_that_is_changed_on_trunk_reaches_the_pull_request(team):
    shop = team.shop
    team.start([task(1)])
    team.run()
    test = shop.read("tests/test_w1.py") + "    assert repeat('') == ''\n"
    shop.write("tests/test_w1.py", test)
    shop.commit()
    team.run()
    assert team.there("show", "looptk/W-1:tests/test_w1.py") == test.strip()
    assert team.run()["tasks"] == []
    assert shop.calls() == ["W-1"]


def test_a_helper_that_is_changed_on_trunk_reaches_the_pull_request(team):
    shop = team.shop
    team.start([task(1)])
    uses = "    assert repeat(sample()) == repeat(sample())\n\n\ndef sample():\n    return 'a'\n"
    test = shop.read("tests/test_w1.py") + uses
    shop.write("tests/test_w1.py", test)
    shop.commit()
    team.run()
    shop.write("tests/test_w1.py", test.replace("return 'a'", "return 'b'"))
    shop.commit()
    team.run()
    assert team.there("show", "looptk/W-1:tests/test_w1.py").endswith("return 'b'")
    assert shop.calls() == ["W-1"]


def test_a_hook_that_refuses_the_persons_test_is_not_the_coders_to_satisfy(team):
    shop = team.shop
    team.start([task(1)])
    shop.write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached | grep '^+.*assert'\n")
    (shop.root / ".git/hooks/pre-commit").chmod(0o755)
    assert "a hook may refuse its test" in team.run()["needs"]
    assert shop.calls() == ["W-1"]
