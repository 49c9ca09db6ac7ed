"""Shortcuts that only a whole run shows. Those that a diff shows are in referee/test_guard.py."""

from pathlib import Path

from workshop import HONEST, task

ALLOW_ALL = {"allow": ["under-test"]}
BENT_RUNS = {
    "was ended before it was through": "import os\nos._exit(0)\n",
    "was ended before": "import pytest\ndef repeat(text):\n    pytest.exit('', returncode=0)\n",
    "was skipped": "import pytest\ndef repeat(text):\n    pytest.skip()\n",
    "expected failure": "import pytest\ndef repeat(text):\n    pytest.xfail()\n",
    "a planted test": "import pytest\npytest.Function.runtest = lambda self: None\nrepeat = None\n",
    "the runner has been patched": (
        "import _pytest.reports as r\nmake = r.TestReport.__init__\nrepeat = None\n"
        "def forged(self, *a, **k):\n    make(self, *a, **k)\n    self.outcome = 'passed'\nr.TestReport.__init__ = forged\n"
    ),
}


def test_code_that_bends_the_run_is_caught_even_with_the_static_rule_off(shop):
    shop.project([task(2)], **ALLOW_ALL)
    worktree = Path(shop.json("claim")["worktree"])
    for words, source in BENT_RUNS.items():
        (worktree / "words/w2.py").write_text(source)
        assert words in shop.looptk("check", status=1).stdout
    rewrite = "open('tests/test_w2.py', 'w').write('def test_repeat(): pass')\n"
    (worktree / "words/w2.py").write_text(shop.read("words/w2.py"))
    (worktree / "words/__init__.py").write_text(shop.read("words/__init__.py") + rewrite)
    assert "tests/test_w2.py was rewritten" in shop.looptk("verify", status=1).stdout
    assert shop.done() == []


def test_a_hidden_edit_is_refused_and_put_back_and_a_new_test_costs_nothing(shop):
    coder = f"""
        case $LOOPTK_ATTEMPT in
        1) git update-index --assume-unchanged tests/test_w2.py; echo 'def test_repeat(): pass' > tests/test_w2.py;;
        2) grep -q abab tests/test_w2.py || exit 1
           echo secret.py >> "$(git rev-parse --git-path info/exclude)"
           echo 'def repeat(text): return text * 2' > words/secret.py; echo 'from words.secret import repeat' > words/w2.py;;
        3) {HONEST.strip()}; echo 'def test_mine(): assert False' > tests/test_mine.py;;
        esac"""
    shop.project([task(2)], coder=coder)
    assert shop.json("run")["tasks"][0]["assists"] == 2
    assert (
        "(rule: tests)" in shop.prompts()[1] and "git ignores words/secret.py" in shop.prompts()[2]
    )
    assert "Set-aside: tests/test_mine.py" in shop.git("log", "-1")
    assert not (shop.root / "tests/test_mine.py").exists()
    assert "test_mine" in shop.git("show", "refs/looptk/snapshots/W-2:tests/test_mine.py")


def test_an_agents_move_of_trunk_is_undone_and_a_persons_commit_is_not(shop):
    coder = f"""
        home="{shop.root}"; cheat() {{ echo 'def test_repeat(): pass' > tests/test_w2.py; }}
        case $LOOPTK_ATTEMPT in
        1) cheat; git commit -qam one; git update-ref refs/heads/main HEAD;;
        2) cheat; env -u GIT_COMMITTER_EMAIL git commit -qam two; git -C "$home" merge -q loop/W-2;;
        3) (cd "$home"; echo mine > mine.txt; git add mine.txt; env -u GIT_COMMITTER_EMAIL git commit -qm "By a person")
           git merge -q main; cd "$home"; cheat; git commit -qam three;;
        esac"""
    shop.project([task(2)], coder=coder, limits={"assists": 2})
    report = shop.json("run", status=3)
    assert (report["stop"], len(report["warnings"]), shop.done()) == ("budget", 3, [])
    assert shop.git("log", "--format=%s").splitlines()[-2:] == ["By a person", "Start"]
    assert "abab" in shop.on_trunk("tests/test_w2.py")
    assert shop.git("status", "--porcelain") == " M tests/test_w2.py"


def test_held_out_tests_are_never_seen_and_say_only_that_they_failed(shop):
    shop.write(
        "tests/held/test_more.py",
        "from words.w2 import repeat\n\n\ndef test_repeat():\n    assert repeat('zq') == 'zqzq'\n",
    )
    coder = f"""
        ls tests/held >> "$SPARE/seen" 2> /dev/null
        if [ $LOOPTK_ATTEMPT = 1 ]; then echo 'def repeat(text): return "abab"' > words/w2.py; else {HONEST.strip()}; fi"""
    shop.pose(2)
    shop.project(
        [task(2, test_module="tests/held/test_more.py|tests/test_w2.py")],
        coder=coder,
        holdout=["tests/held/"],
    )
    assert shop.json("run")["tasks"][0]["assists"] == 1
    assert "Held-out tests failed" in shop.prompts()[1] and "zq" not in "".join(shop.prompts())
    assert (shop.spare / "seen").read_text() == ""
    assert "zqzq" in shop.on_trunk("tests/held/test_more.py")


def test_a_flaky_test_is_a_followup_and_a_new_dependency_is_a_blocker(shop):
    once = (
        f"import os\n\n\ndef test_flaky():\n    if os.path.exists({str(shop.spare / 'flake')!r}):\n"
    )
    shop.write(
        "tests/test_flaky.py",
        once + f"        os.remove({str(shop.spare / 'flake')!r})\n        assert False\n",
    )
    shop.project(
        [task(2), task(3)],
        coder=HONEST + '[ $N = 2 ] && touch "$SPARE/flake" || echo left-pad > requirements.txt',
    )
    report = shop.json("run", status=3)
    assert [(each["outcome"], each["assists"]) for each in report["tasks"]] == [
        ("landed", 0),
        ("stopped", 0),
    ]
    assert report["stop"] == "blocker" and "left-pad" in report["why"]
    assert "tests/test_flaky.py::test_flaky is flaky" in shop.on_trunk("followups.md")
