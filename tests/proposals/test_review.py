import pytest

from workshop import HONEST, answer, in_attempts, solution, task, writes

pytestmark = pytest.mark.slow

BRANCH = "looptk/W-1"
REVISED = 'echo "# attempt $LOOPTK_ATTEMPT" >> words/w1.py\n'


def test_only_standing_requests_of_people_with_write_access_are_heard(team, hub):
    team.start([task(1)], in_attempts(HONEST, answer(summary="It is right as it is.")))
    team.run()
    (pull,) = hub.pulls
    head = team.there("rev-parse", BRANCH)
    hub.rights["owner"] = "admin"
    pull.review("reader", "CHANGES_REQUESTED", "From a reader")
    pull.comment_on("stranger", "words/w1.py", 1, "From a stranger")
    pull.review("owner", "CHANGES_REQUESTED", "Since withdrawn")
    pull.review("owner", "APPROVED")
    assert team.run()["tasks"] == []

    pull.review("maintainer", "CHANGES_REQUESTED", "Is ``` this\n# right?")
    pull.body = "A person's own description"
    team.run()
    prompt = team.shop.prompts()[1]
    assert "````\nmaintainer requests changes:\nIs ``` this\n# right?\n````" in prompt
    assert "From a" not in prompt and "Since withdrawn" not in prompt
    assert team.there("rev-parse", BRANCH) == head
    (reply,) = pull.replies
    assert "The coder changed nothing." in reply and "It is right as it is." in reply
    assert pull.body == "A person's own description"


def test_a_revision_meets_the_same_guard(team, hub):
    weakens = writes("tests/test_w1.py", "def test_repeat():\n    pass\n")
    team.start([task(1)], in_attempts(HONEST, weakens, REVISED))
    team.run()
    hub.pulls[0].comment_on("maintainer", "tests/test_w1.py", 1, "Drop this assertion")
    assert team.run()["tasks"][0]["assists"] == 2
    assert "Drop this assertion" in team.shop.prompts()[2]
    assert "assert repeat" in team.there("show", f"{BRANCH}:tests/test_w1.py")


def test_a_failed_check_is_the_coders_unless_the_target_has_it_too(team, hub):
    team.start([task(1)], in_attempts(HONEST, REVISED))
    team.run()
    head, main = team.there("rev-parse", BRANCH, "main").split()
    hub.checks = {head: {"docs": "failure", "win": "failure"}}
    hub.checks[main] = {"docs": "failure", "win": None}
    report = team.run()
    assert report["tasks"] == []
    assert "The check docs fails for W-1, and on origin/main too" in report["notes"][0]

    hub.checks[main]["win"] = "success"
    team.run()
    prompt = team.shop.prompts()[1]
    assert "the check win failed:\nfails on Windows\n" in prompt
    assert "check docs" not in prompt and "Clean-up" not in prompt
    assert team.there("rev-parse", BRANCH) != head


def test_somebody_elses_commit_is_built_on(team, hub):
    shop = team.shop
    team.start([task(1)], in_attempts(HONEST, REVISED, REVISED))
    team.run()
    test = shop.read("tests/test_w1.py") + "    assert repeat('') == ''\n"
    theirs = team.push(
        BRANCH, {"words/w1.py": solution(1) + "# theirs\n", "tests/test_w1.py": test}
    )
    team.push("main", {"README.md": "Words\n"})
    for number in (1, 2):
        hub.pulls[0].comment_on("maintainer", "words/w1.py", number, "Add a remark")
        team.run()
    assert theirs in team.commits_on(BRANCH)
    code = solution(1) + "# theirs\n# attempt 2\n# attempt 3\n"
    assert team.there("show", f"{BRANCH}:words/w1.py") == code.strip()
    assert team.changed_by(BRANCH) == ["tests/test_w1.py", "words/w1.py"]
    team.merge(BRANCH)
    team.run(status=0)
    assert (shop.read("words/w1.py"), shop.read("tests/test_w1.py")) == (code, test)


def test_a_commit_that_is_pushed_during_the_gate_is_not_overwritten(team, hub):
    shop = team.shop
    pushes = shop.meanwhile(f"""
        cd {team.clone}; git fetch -q; git switch -q {BRANCH}
        git commit -q --allow-empty -m Theirs; git push -q
    """)
    gate = shop.spare / "gate"
    gate.write_text(f"grep -q attempt words/w1.py && [ ! -e .looptk.yaml ] && {pushes}true\n")
    team.start([task(1)], in_attempts(HONEST, REVISED), gates={"meanwhile": f"sh {gate}"})
    team.run()
    hub.pulls[0].comment_on("maintainer", "words/w1.py", 1, "Add a remark")
    assert "git push failed" in team.run()["why"]
    assert team.run()["tasks"][0]["outcome"] == "proposed"
    assert team.there("log", "-1", "--format=%s", f"{BRANCH}^") == "Theirs"
    assert len(shop.calls()) == 2


def test_closed_unmerged_is_set_aside_and_a_retry_opens_another(team, hub):
    team.start([task(1)])
    team.run()
    hub.pulls[0].state = "CLOSED"
    team.run(status=0)
    assert team.rows()["W-1"]["assignee"] == "[set aside: pull request #101 was closed unmerged]"
    hub.pulls[0].state = "OPEN"
    assert "W-1 awaits the merge" in team.run()["needs"]
    hub.pulls[0].state = "CLOSED"
    team.run(status=0)
    team.shop.looptk("retry", "W-1")
    team.run()
    assert [pull.branch for pull in hub.pulls] == [BRANCH, f"{BRANCH}-2"]


def test_auto_merge_is_an_opt_in_and_never_for_doubted_work(team, hub):
    doubted = HONEST + writes("SUMMARY.md", "All done\n")
    coder = f"if [ $(wc -l < $SPARE/coder.calls) = 1 ]; then {HONEST} else {doubted} fi"
    team.start([task(1), task(2)], coder, pull_requests={"auto_merge": "squash"})
    team.run()
    assert [pull.auto_merge for pull in hub.pulls] == ["SQUASH", ""]
    assert "SUMMARY.md" in hub.pulls[1].body
    team.shop.looptk("retry", "W-1", "--note", "Sum it up")
    team.run("W-1")
    assert hub.pulls[0].auto_merge == ""
