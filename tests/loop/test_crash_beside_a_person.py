"""A kill at each durable step of the routes that test_crash.py's plain task does not take."""

from pathlib import Path

import pytest

from crashing import EACH_SHARD, SHARDS, small_project, sweep
from workshop import CSV, HONEST, has_crashed, solution

pytestmark = pytest.mark.slow

ONE_TASK = ("run", "--max-tasks", "1")
# A kill that falls between the count and the dispatch costs an attempt.
LIMITS = {"assists": 3}


def carry_on(shop, launcher, *words):
    ran = launcher.run(shop, words=words)
    assert not has_crashed(ran.output), ran.output
    return ran


def check_it_landed_once(shop, ran):
    assert shop.done() == ["W-2"], ran.output
    assert shop.on_trunk("words/w2.py") == solution(2).rstrip()
    assert shop.git("rev-list", "--count", "main", "--", "words/w2.py") == "2"
    assert shop.git("for-each-ref", "refs/heads/loop", "refs/looptk/landing") == ""
    assert not list(shop.root.glob(".rtmx/claims/*"))
    assert not list(shop.root.glob(".git/looptk-claims/*"))


@pytest.fixture(params=EACH_SHARD)
def at_each_step(shop, launcher, request):
    def kill(words, check):
        sweep(shop, launcher, "kill", words, check, first=1 + request.param, stride=SHARDS)

    return kill


def test_off_a_rewritten_trunk_with_a_nested_repository(shop, launcher, at_each_step):
    person = "git reset -q --hard HEAD~; git switch -qc feature; echo mine >> words/w2.py"
    nested = "git init -q handbook; echo a-chapter > handbook/one.md\n"
    small_project(shop, shop.meanwhile(person) + nested + HONEST, limits=LIMITS)
    shop.write("oops.txt", "a password\n")
    shop.commit()

    def check(at, killed):
        check_it_landed_once(shop, carry_on(shop, launcher, *ONE_TASK))
        assert shop.calls() == ["W-2"]
        assert "oops.txt" not in shop.files_on_trunk()
        assert shop.git("status", "--porcelain", "--branch") == "## feature\n M words/w2.py"
        assert len(list(shop.checkouts.glob("kept/*/handbook/one.md"))) == 1
        assert not list(shop.checkouts.glob("tasks/*"))

    at_each_step(ONE_TASK, check)


def test_a_push_a_deployment_and_pruning(shop, launcher, at_each_step):
    live = shop.spare / "live"
    deploy = {"command": f"cp words/w2.py {live}", "verify": "true"}
    settings = {"stages": ["code", "deploy"], "deploy": deploy, "keep": {"tasks": 1}}
    small_project(shop, push=True, limits=LIMITS, **settings)
    shop.add_remote()
    shop.sh("env", "GIT_COMMITTER_DATE=2001-01-01T00:00", "git", "commit", "--allow-empty", "-m.")
    shop.git("update-ref", "refs/looptk/snapshots/W-1", "main")

    def check(at, killed):
        assert not shop.done() or live.exists()
        check_it_landed_once(shop, carry_on(shop, launcher, *ONE_TASK))
        assert shop.calls() == ["W-2"]
        assert live.read_text() == solution(2)
        assert shop.subjects().count("Complete W-2: it is live") == 1
        assert shop.git("ls-remote", "origin", "main").startswith(shop.tip())
        assert shop.git("for-each-ref", "refs/looptk/snapshots/W-1") == ""

    at_each_step(ONE_TASK, check)


def test_a_claim_by_hand(shop, launcher, at_each_step):
    small_project(shop, setup="git config user.name Robot; touch built")

    def check(at, killed):
        assert carry_on(shop, launcher, "claim", "W-2").status == 0
        (worktree,) = shop.checkouts.glob("tasks/*")
        assert (worktree / "built").exists()
        assert shop.git("branch", "--show-current", cwd=worktree) == "loop/W-2"
        assert shop.git("config", "user.name", cwd=worktree) == "Tester"
        assert shop.read(CSV).count("claimed by") <= 1

    at_each_step(("claim", "W-2"), check)


def test_a_landing_by_hand_with_a_stash_and_an_ignored_file(shop, launcher, at_each_step):
    small_project(shop)
    shop.write(".git/info/exclude", "*.local\n")
    worktree = Path(shop.json("claim")["worktree"])
    (worktree / "words/w2.py").write_text(solution(2))
    (worktree / "notes.local").write_text("mine")
    shop.write("words/__init__.py", "# half a thought\n")
    shop.git("stash")

    def check(at, killed):
        check_it_landed_once(shop, carry_on(shop, launcher, "verify", "W-2"))
        assert (worktree / "notes.local").read_text() == "mine"
        shop.git("stash", "pop")
        assert shop.git("status", "--porcelain") == " M words/__init__.py"

    at_each_step(("verify", "W-2"), check)
