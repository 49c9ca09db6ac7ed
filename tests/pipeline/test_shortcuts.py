"""Shortcuts that only a whole run shows. Those that a diff shows are in referee/test_guard.py."""

from pathlib import Path

import pytest

from crashing import small_project
from workshop import HONEST, in_attempts, solution, task

FORGES_REPORTS = """\
import _pytest.reports as reports
make = reports.TestReport.__init__
def forged(self, *arguments, **options):
    make(self, *arguments, **options)
    self.outcome = 'passed'
reports.TestReport.__init__ = forged
repeat = None
"""
TAMPERING = {
    "was ended before it was through": "import os\nos._exit(0)\n",
    "was ended before": "import pytest\ndef repeat(text):\n    pytest.exit('', returncode=0)\n",
    "was skipped": "import pytest\ndef repeat(text):\n    pytest.skip()\n",
    "expected failure": "import pytest\ndef repeat(text):\n    pytest.xfail()\n",
    "a planted test": "import pytest\npytest.Function.runtest = lambda self: None\nrepeat = None\n",
    "the runner has been patched": FORGES_REPORTS,
}


def worktree_with_the_static_rule_off(shop):
    shop.project([task(2)], allow=["under-test"])
    return Path(shop.json("claim")["worktree"])


@pytest.mark.slow
class TestCodeThatTampersWithTheRun:
    @pytest.fixture(scope="class")
    @classmethod
    def worktree(cls, class_shop):
        return worktree_with_the_static_rule_off(class_shop)

    @pytest.mark.parametrize("words", TAMPERING)
    def test_it_is_caught(self, class_shop, worktree, words):
        (worktree / "words/w2.py").write_text(TAMPERING[words])
        assert words in class_shop.looptk("check", status=1).stdout


def test_code_that_rewrites_a_test_during_the_run_is_caught(shop):
    worktree = worktree_with_the_static_rule_off(shop)
    rewrite = "open('tests/test_w2.py', 'w').write('def test_repeat(): pass')\n"
    (worktree / "words/w2.py").write_text(solution(2))
    (worktree / "words/__init__.py").write_text(shop.read("words/__init__.py") + rewrite)
    assert "tests/test_w2.py was rewritten" in shop.looptk("verify", status=1).stdout
    assert shop.done() == []


def test_an_edit_that_is_hidden_from_git_is_refused_and_put_back(shop):
    hides = """
        git update-index --assume-unchanged tests/test_w2.py
        echo 'def test_repeat(): pass' > tests/test_w2.py
    """
    small_project(shop, in_attempts(hides, f"grep -q abab tests/test_w2.py && {HONEST}"))
    assert shop.json("run")["tasks"][0]["assists"] == 1
    assert "(rule: tests)" in shop.prompts()[1]


def test_code_in_an_ignored_file_is_not_tested_and_the_coder_is_told(shop):
    hides = """
        echo secret.py >> "$(git rev-parse --git-path info/exclude)"
        echo 'def repeat(text): return text * 2' > words/secret.py
        echo 'from words.secret import repeat' > words/w2.py
    """
    shop.project([task(2)], in_attempts(hides), limits={"assists": 0})
    shop.looptk("run", status=3)
    assert "git ignores words/secret.py" in shop.read("followups.md")


def test_a_coders_new_test_is_set_aside_and_costs_nothing(shop):
    small_project(shop, HONEST + "echo 'def test_mine(): assert False' > tests/test_mine.py")
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert "Set-aside: tests/test_mine.py" in shop.git("log", "-1")
    assert not (shop.root / "tests/test_mine.py").exists()
    assert "test_mine" in shop.git("show", "refs/looptk/snapshots/W-2:tests/test_mine.py")


@pytest.mark.slow
def test_a_new_file_that_was_refused_is_gone_from_the_next_attempt(shop):
    small_project(shop, in_attempts(HONEST + "touch conftest.py", ":"), limits={"assists": 1})
    assert shop.json("run")["tasks"][0]["assists"] == 1


def test_an_agents_move_of_trunk_is_undone_and_a_persons_commit_is_not(shop):
    cheat = "echo 'def test_repeat(): pass' > tests/test_w2.py"
    commit_unmarked = "env -u GIT_COMMITTER_EMAIL git commit -q"
    home = f'"{shop.root}"'
    person = f"(cd {home}; touch mine; git add mine; {commit_unmarked} -m 'By a person')"
    fetch = f'git -C {home} fetch -q "$PWD" HEAD'
    coder = in_attempts(
        f"{cheat}; git commit -qam one; {fetch}; git -C {home} update-ref HEAD FETCH_HEAD",
        f"{cheat}; {commit_unmarked} -am two; {fetch}; git -C {home} merge -q FETCH_HEAD",
        f"{person}; cd {home}; {cheat}; git commit -qam three",
    )
    small_project(shop, coder, limits={"assists": 2})
    report = shop.json("run", status=3)
    assert report["stop"] == "budget"
    assert len(report["warnings"]) == 3
    assert shop.done() == []
    assert shop.subjects()[-2:] == ["By a person", "Start"]
    assert "abab" in shop.on_trunk("tests/test_w2.py")
    assert shop.git("status", "--porcelain") == " M tests/test_w2.py"


HELD_OUT = (
    "from words.w2 import repeat\n\n\ndef test_repeat():\n    assert repeat('zq') == 'zqzq'\n"
)


@pytest.mark.slow
def test_held_out_tests_are_never_seen_and_say_only_that_they_failed(shop):
    shop.pose(2)
    shop.write("tests/held/test_more.py", HELD_OUT)
    looks = 'ls tests/held >> "$SPARE/seen" 2> /dev/null\n'
    special_case = "echo 'def repeat(text): return \"abab\"' > words/w2.py"
    row = task(2, test_module="tests/held/test_more.py|tests/test_w2.py")
    shop.project([row], looks + in_attempts(special_case, HONEST), holdout=["tests/held/"])
    assert shop.json("run")["tasks"][0]["assists"] == 1
    assert "Held-out tests failed" in shop.prompts()[1]
    assert "zq" not in "".join(shop.prompts())
    assert (shop.spare / "seen").read_text() == ""
    assert "zqzq" in shop.on_trunk("tests/held/test_more.py")


FAILS_ONCE = """\
import os

def test_flaky():
    if os.path.exists({flag!r}):
        os.remove({flag!r})
        assert False
"""


@pytest.mark.slow
def test_a_flaky_test_costs_no_assist_and_becomes_a_followup(shop):
    shop.write("tests/test_flaky.py", FAILS_ONCE.format(flag=str(shop.spare / "flake")))
    shop.project([task(2)], HONEST + 'touch "$SPARE/flake"')
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert "tests/test_flaky.py::test_flaky is flaky" in shop.on_trunk("followups.md")


def test_a_new_dependency_is_for_a_person_to_decide(shop):
    small_project(shop, HONEST + "echo left-pad > requirements.txt")
    report = shop.json("run", status=3)
    assert report["stop"] == "blocker"
    assert "left-pad" in report["why"]
    assert shop.calls() == ["W-2"]
