import pytest

from looptk.task.prompts import LONGEST_PROMPT

from crashing import small_project
from workshop import CSV, HONEST, answer, table, task

pytestmark = pytest.mark.slow

REVIEWED = {"agents": {"reviewer": answer(findings=[])}, "stages": ["code", "review"]}


def test_a_huge_row_and_a_huge_diff_stay_within_the_stated_size(shop):
    small_project(shop, HONEST + "seq 200000 > words/numbers.txt", **REVIEWED)
    shop.write(CSV, table([task(2, requirement_text="Go on. " * 18_000, notes="n " * 60_000)]))
    shop.commit()
    shop.looptk("run")
    for prompt in shop.prompts() + shop.prompts("reviewer"):
        assert LONGEST_PROMPT // 2 < len(prompt) <= LONGEST_PROMPT
        assert prompt.splitlines()[-1].startswith('{"status"')


def test_the_rules_are_told_and_a_held_out_test_is_not(shop):
    test = "from words.w1 import repeat\n\n\ndef test_secret():\n    assert repeat('') == ''\n"
    shop.write("tests/held/test_hidden.py", test)
    shop.pose(1)
    files = "tests/held/test_hidden.py|tests/test_w1.py"
    row = task(1, test_module=files, test_function="test_secret|test_repeat")
    shop.project([row, task(2)], holdout=["tests/held/"], protect=["golden/"], **REVIEWED)
    shop.looptk("run", "W-1")
    for prompt in shop.prompts() + shop.prompts("reviewer"):
        assert "hidden" not in prompt and "test_secret" not in prompt
    for words in ("tests/test_w1.py::test_repeat", "other rows fail", "golden/", "dependency"):
        assert words in shop.prompts()[0]
