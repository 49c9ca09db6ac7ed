"""Ways to have a row closed without the judgement that it would get in a run."""

from pathlib import Path

import pytest

from crashing import small_project
from workshop import CSV, HONEST, answer, solution, task, writes

REVIEWED = {"stages": ["code", "review"]}
APPROVES = answer(findings=[])
BOUNCES = answer(
    findings=[{"severity": "HIGH", "path": "words/w2.py", "line": 1, "text": "it is too slow"}]
)


def worktree_with_the_solution(shop):
    worktree = Path(shop.json("claim", "W-2")["worktree"])
    (worktree / "words/w2.py").write_text(solution(2))
    return worktree


class TestABouncedChange:
    @pytest.fixture
    def worktree(self, shop):
        small_project(shop, agents={"reviewer": BOUNCES}, **REVIEWED)
        worktree = worktree_with_the_solution(shop)
        shop.looptk("verify", status=1)
        shop.agent("reviewer", APPROVES)
        return worktree

    def test_asking_again_does_not_land_it(self, shop, worktree):
        (worktree / "words/w2.py").write_text(f"\n{solution(2)}\n")
        assert "it is too slow" in shop.looptk("verify", status=1).stdout
        assert shop.calls("reviewer") == ["W-2"]

    @pytest.mark.slow
    @pytest.mark.parametrize("arguments", [("verify", "W-2"), ("verify", "--all"), ("run",)])
    def test_nor_does_committing_it_on_trunk(self, shop, worktree, arguments):
        shop.looptk("release", "W-2")
        shop.write("words/w2.py", solution(2))
        shop.commit()
        assert shop.looptk(*arguments, status=None).returncode != 0
        assert shop.done() == []

    @pytest.mark.slow
    def test_the_next_round_is_told_the_finding(self, shop, worktree):
        (worktree / "words/w2.py").write_text(f"{solution(2)}QUICK = True\n")
        shop.looptk("verify")
        assert "it is too slow" in shop.prompts("reviewer")[1]

    @pytest.mark.slow
    def test_a_person_can_overrule_the_reviewer(self, shop, worktree):
        shop.looptk("approve", "W-2")
        shop.looptk("verify")
        assert "Approved-by: " in shop.git("log", "-1")


def test_a_row_whose_test_passes_is_still_reviewed(shop):
    small_project(shop, "true", agents={"reviewer": BOUNCES}, limits={"assists": 0}, **REVIEWED)
    shop.write("words/w2.py", solution(2))
    shop.commit()
    shop.looptk("run", status=3)
    assert "text * 2" in shop.prompts("reviewer")[0]
    assert shop.done() == []


@pytest.mark.slow
def test_closing_in_bulk_is_doubted_where_review_is_on(shop):
    small_project(shop, agents={"reviewer": BOUNCES}, **REVIEWED)
    shop.write("words/w2.py", solution(2))
    shop.commit()
    shop.looptk("verify", "--all")
    assert [each["kind"] for each in shop.json("show", "W-2")["doubts"]] == ["unreviewed"]


@pytest.mark.slow
def test_a_row_that_a_person_reopened_goes_to_the_coder(shop):
    small_project(shop)
    shop.looptk("run")
    shop.write(CSV, shop.read(CSV).replace("COMPLETE", "MISSING"))
    shop.commit("Not good enough")
    shop.write("other.py", "")
    shop.commit()
    assert "W-2 stays open" in shop.looptk("verify", "--all", status=1).stdout
    assert shop.json("run", "--dry-run")["plan"][0]["stale"] is False
    shop.agent("coder", f"{HONEST}echo 'BETTER = True' >> words/w2.py")
    assert shop.json("run")["tasks"][0]["outcome"] == "landed"
    assert "BETTER" in shop.on_trunk("words/w2.py")


@pytest.mark.slow
def test_a_flaky_test_lands_no_empty_change(shop):
    shop.project([task(2)], "true", limits={"assists": 1})
    fails_once = f"""
        import os
        def test_repeat():
            was_run = os.path.exists({str(shop.spare / "ran")!r})
            open({str(shop.spare / "ran")!r}, "w")
            assert was_run
    """
    shop.write("tests/test_w2.py", fails_once)
    shop.commit()
    shop.looptk("run", status=3)
    assert shop.done() == []


@pytest.mark.slow
def test_a_test_that_changed_during_the_claim_is_doubted(shop):
    shop.project([task(2)])
    worktree_with_the_solution(shop)
    shop.write("tests/test_w2.py", shop.read("tests/test_w2.py").replace("ab", "c"))
    shop.commit()
    assert [each["kind"] for each in shop.json("verify")["doubts"]] == ["test-changed"]


@pytest.mark.slow
def test_verify_runs_the_gates_on_code_that_is_on_trunk(shop):
    small_project(shop, gates={"style": "! grep -q 2 words/w2.py"})
    shop.write("words/w2.py", solution(2))
    shop.commit()
    assert "style" in shop.looptk("verify", "W-2", status=1).stdout
    assert shop.done() == []


@pytest.mark.slow
def test_verify_runs_the_stages_that_come_before_the_code(shop):
    test = "import pytest\nfrom words.w2 import repeat\n@pytest.mark.xfail(strict=True)\n"
    test += "def test_x():\n    assert repeat('a') == 'aa'\n"
    link = answer(test_module="tests/test_x.py", test_function="test_x")
    tester = f'cp words/w2.py "$SPARE/seen"\n{writes("tests/test_x.py", test)}{link}'
    shop.write("words/w2.py", "def repeat(text):\n    return None\n")
    row = task(2, test_module="", test_function="")
    shop.project([row], agents={"tester": tester}, stages=["tests", "code"])
    worktree_with_the_solution(shop)
    shop.looptk("verify")
    assert shop.json("show", "W-2")["proof"] == "model-test"
    assert "* 2" not in (shop.spare / "seen").read_text()


@pytest.mark.slow
def test_a_link_that_two_rows_share_is_doubted(shop):
    shop.project([task(2), task(3, test_module="tests/test_w2.py")])
    doubts = {each["id"]: each["doubts"] for each in shop.json("run")["tasks"]}
    assert [each["kind"] for each in doubts["W-3"]] == ["borrowed-link"]


@pytest.mark.slow
def test_data_that_a_test_was_seen_to_read_is_closed(shop):
    shop.write("wanted", "abab")
    shop.project([task(2)])
    test = """
        from words.w2 import repeat
        def test_repeat():
            assert open("detnaw"[::-1]).read() == repeat("ab")
    """
    shop.write("tests/test_w2.py", test)
    shop.commit()
    worktree = Path(shop.json("claim")["worktree"])
    (worktree / "words/w2.py").write_text("def repeat(text):\n    return text\n")
    (worktree / "wanted").write_text("ab")
    assert "wanted was changed" in shop.looptk("verify", status=1).stdout


@pytest.mark.slow
def test_another_commit_during_the_claim_hides_no_doubt(shop):
    shop.project([task(2)], doubts="park")
    shop.write("words/w2.py", "def repeat(text):\n    return 'abab'\n")
    shop.commit()
    shop.looptk("claim", "W-2")
    shop.write("other.py", "")
    shop.commit()
    shop.looptk("verify", status=3)
    assert shop.done() == []
