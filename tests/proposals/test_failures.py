from pathlib import Path

import pytest
from stand_in import URL

from crashing import small_project, sweep
from workshop import HONEST, in_attempts, solution, task

pytestmark = pytest.mark.slow

STRIDE = 24
FIRST_STEPS = [
    pytest.param(step, marks=() if step == 9 else pytest.mark.exhaustive)
    for step in range(1, STRIDE + 1)
]
"""Each try calls gh many times, so CI has time for fewer than in the other sweeps."""
WORDS = {
    "token": "github.localhost refuses gh's token",
    "rate": "github.localhost's rate limit is used up",
    "outage": "github.localhost does not answer",
}


def remedied(shop, name):
    checks = shop.json("doctor", "--quick", status=None)["checks"]
    return next(each["found"] for each in checks if each["name"] == name and each["remedy"])


def test_no_agent_is_paid_while_the_forge_cannot_be_used(team, hub):
    shop = team.shop
    team.start([task(1)])

    def stops_with(words, check="forge"):
        report = team.run()
        assert (report["stop"], report["retry"]) == ("blocker", True)
        assert words in report["why"]
        assert words in remedied(shop, check)

    for hub.failure, words in WORDS.items():
        stops_with(words)
    hub.failure = None
    hub.may_push = False
    stops_with("no write access")
    hub.may_push = True
    team.remote.rename(team.remote.with_name("away"))
    stops_with("git ls-remote failed", "target")
    del shop.env["GH_TOKEN"]
    stops_with("gh is not logged in")
    del shop.env["GH_HOST"]  # now gh knows that by itself
    shop.env["GH_REPO"] = URL.removeprefix("http://")
    stops_with("gh is not logged in")
    assert shop.calls() == []


@pytest.mark.parametrize("failure", WORDS)
def test_a_failure_after_the_push_costs_no_attempt(team, hub, failure):
    team.start([task(1)], limits={"assists": 0})
    hub.failure = failure
    hub.fails_only = "PullRequestCreate"
    assert WORDS[failure] in team.run()["why"]
    head = team.there("rev-parse", "looptk/W-1")
    hub.failure = None
    assert team.run()["tasks"][0]["url"] == f"{URL}/pull/101"
    assert team.there("rev-parse", "looptk/W-1") == head
    assert team.shop.calls() == ["W-1"]
    assert hub.pulls[0].auto_merge == ""


def test_without_gh_the_branch_is_pushed_all_the_same(team, hub):
    shop = team.shop
    (Path(shop.env["HOME"]).with_name("bin") / "gh").unlink()
    if shop.sh("sh", "-c", "command -v gh").returncode == 0:
        pytest.skip("the system has a gh of its own")
    team.start([task(1)])
    report = team.run()
    assert (report["tasks"][0]["outcome"], report["tasks"][0]["url"]) == ("proposed", None)
    assert "gh is not installed" in report["notes"][0]
    assert "looptk/W-1" in team.branches()


def test_agents_tests_and_setup_get_no_token(team, hub):
    shop = team.shop
    shop.env["GITHUB_TOKEN"] = "another"
    tells = f'echo "[$GH_TOKEN$GITHUB_TOKEN]" >> {shop.spare}/seen; '
    suite = {"runner": "junit", "command": tells + "sh tests/suite.sh"}
    team.start([task(1)], tells + HONEST, tests=suite, setup=tells, gates={"tell": tells})
    assert team.run()["tasks"][0]["outcome"] == "proposed"
    assert set((shop.spare / "seen").read_text().split()) == {"[]"}


def test_landing_on_trunk_calls_neither_the_remote_nor_the_forge(shop):
    small_project(shop)
    shop.add_remote()
    shop.looptk("doctor")
    shop.looptk("run")
    log = (shop.root / ".git/looptk/looptk.log").read_text()
    assert "git " in log
    assert not any(word in log for word in (" fetch", " push", "ls-remote", " gh "))


@pytest.mark.parametrize("first", FIRST_STEPS)
@pytest.mark.parametrize("phase", ["propose", "revise", "merge"])
def test_a_kill_at_any_step_makes_one_pull_request_and_one_reply(team, hub, launcher, phase, first):
    shop = team.shop
    revised = HONEST + "echo '# revised' >> words/w1.py\n"
    team.start([task(1)], HONEST if phase != "revise" else in_attempts(HONEST, revised, revised))
    if phase != "propose":
        team.run()
    if phase == "revise":
        hub.pulls[0].comment_on("maintainer", "words/w1.py", 1, "Add a remark")
    if phase == "merge":
        team.merge("looptk/W-1")

    def check(at, ran):
        launcher.run(shop)
        (pull,) = hub.pulls
        assert len(pull.replies) == (phase == "revise")
        assert shop.git("status", "--short") == ""
        if phase == "merge":
            assert team.statuses() == {"W-1": "COMPLETE"}
            assert shop.read("words/w1.py") == solution(1)
            return
        assert team.rows()["W-1"]["assignee"] == f"[proposed: {URL}/pull/101]"
        assert len(team.commits_on("looptk/W-1")) == 1
        code = team.there("show", "looptk/W-1:words/w1.py")
        assert ("# revised" in code) == (phase == "revise")
        pull.replies.clear()
        if phase == "propose":
            hub.pulls.clear()

    sweep(shop, launcher, "kill", ("run",), check, first, STRIDE)
