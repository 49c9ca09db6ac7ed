import pytest
from stand_in import URL
from team import PYTEST

from workshop import CSV, answer, in_attempts, writes

TEST = """\
import pytest


@pytest.mark.xfail(strict=True)
def test_echo():
    from words.echo import echo

    assert echo("ab") == "ab ab"
    assert echo("c") == "c c"
"""
FIRST = 'def echo(t):\n    return f"{t} {t}"\n'
SECOND = 'def echo(text):\n    return f"{text} {text}"\n'


@pytest.mark.slow
def test_an_issue_becomes_a_merged_pull_request(team, hub):
    shop = team.shop
    coder = in_attempts(
        writes("words/echo.py", FIRST) + answer(summary="Added echo. Fixes #99 too."),
        writes("words/echo.py", SECOND) + answer(summary="Renamed the parameter."),
    )
    agents = {"tester": writes("tests/test_echo.py", TEST)}
    team.start([], coder, agents, tests=PYTEST, stages=["tests", "code"])
    hub.add_issue(7, "Echo a text", body="Say it twice, with a space between.")
    main = team.there("rev-parse", "main")

    assert shop.json("import", "github", "--label", "loop")["added"] == ["GH-7"]
    shop.commit("Take the issue")
    (proposed,) = team.run()["tasks"]
    (pull,) = hub.pulls
    assert (proposed["outcome"], proposed["url"]) == ("proposed", f"{URL}/pull/101")
    assert proposed["proof"] is None
    assert "Say it twice" in shop.prompts("tester")[0]
    assert (pull.branch, pull.base, pull.title) == ("looptk/GH-7", "main", "Echo a text")
    for words in ("GH-7: Echo a text", "Closes #7", "written by a model", "Added echo"):
        assert words in pull.body
    assert "Fixes #99" not in pull.body + team.there("log", pull.branch)
    assert team.changed_by(pull.branch) == ["tests/test_echo.py", "words/echo.py"]
    assert "xfail" not in team.there("show", f"{pull.branch}:tests/test_echo.py")
    assert team.statuses() == {"GH-7": "PARTIAL"}
    shown = shop.json("show", "GH-7")
    assert shown["url"] == proposed["url"]
    assert "+def echo(t):" in shown["patch"]

    pull.comment_on("maintainer", "words/echo.py", 1, "Call it `text`.")
    assert team.run()["tasks"][0]["assists"] == 1
    assert "maintainer at words/echo.py:1:\nCall it `text`." in shop.prompts()[1]
    assert team.there("show", f"{pull.branch}:words/echo.py") == SECOND.strip()
    assert len(team.commits_on(pull.branch)) == 1
    assert team.run()["tasks"] == []
    (reply,) = pull.replies
    assert "Renamed the parameter." in reply
    assert "Added echo" in pull.body and "Renamed the parameter." in pull.body
    assert team.there("rev-parse", "main") == main

    team.merge(pull.branch)
    hub.issues[7].state = "CLOSED"
    assert team.run(status=0)["stop"] == "done"
    row = team.rows()["GH-7"]
    assert (row["status"], row["assignee"]) == ("COMPLETE", "")
    assert row["test_module"] == "tests/test_echo.py"
    assert shop.read("words/echo.py") == SECOND
    assert shop.git("status", "--short") == ""
    assert shop.git("diff", "--name-only", "origin/main", "nightly", "--", CSV) == CSV
    shop.git("merge-base", "--is-ancestor", team.there("rev-parse", "main"), "nightly")
    assert shop.json("show", "GH-7")["proof"] == "model-test"
    assert shop.git("for-each-ref", "refs/heads/loop", "refs/looptk/pulls") == ""
    assert len(hub.pulls) == 1
