import re

import pytest

from workshop import HONEST, answer, task

pytestmark = pytest.mark.slow

TWO_ROWS_TESTS = """\
from words.w1 import repeat


class TestRepeat:
    def test_once(self):
        assert repeat("ab") == "ab"

    def test_once_more(self):
        assert repeat("ab") == "another row's"
"""
HELD_OUT = "from words.w1 import repeat\n\n\ndef test_more():\n    assert repeat('zz') == 'zz'\n"


def test_its_own_command_runs_its_test_and_no_other(shop):
    rows = [
        task(1, test_function="test_once"),
        task(2, test_module="tests/test_w1.py", test_function="test_once_more"),
    ]
    command = "python -m pytest -p no:cacheprovider tests/ --tb short"
    shop.project(rows, tests={"command": command, "known_failing": ["tests/test_w2.py"]})
    shop.write("tests/test_w1.py", TWO_ROWS_TESTS)
    shop.commit()
    shop.looptk("run", "W-1")
    own = re.search(r"Run your test with: (.*)", shop.prompts()[0])[1]
    assert " 1 passed in " in shop.sh("sh", "-c", own).stdout


@pytest.mark.parametrize("folder", ["tests/held", '"$PWD"/tests/held'])
def test_neither_a_gate_nor_the_test_command_gives_a_held_out_test_away(shop, folder):
    shop.write("tests/held/test_more.py", HELD_OUT)
    shop.pose(1)
    held = "--ignore tests/held/slow --deselect=tests/held/test_b.py::a tests/held/test_more.py"
    shop.project(
        [task(1, test_module="tests/held/test_more.py|tests/test_w1.py", test_function="")],
        holdout=["tests/held/"],
        tests={"command": f"python -m pytest {held} tests/test_w1.py"},
        gates={"style": f"grep -q raise words/w1.py || ! grep -rn assert {folder}"},
        limits={"assists": 1},
    )
    shop.looptk("run", status=3)
    told = shop.prompts()[1]
    assert "The style gate failed" in told
    assert "zz" not in told
    assert "tests run with: python -m pytest tests/test_w1.py\n" in told
    assert "Run your test with: python -m pytest tests/test_w1.py\n" in told


def test_its_summary_can_neither_close_an_issue_nor_skip_ci(shop):
    shop.project([task(1)], HONEST + answer(status="complete", summary="Fixes #7. [skip ci]"))
    shop.looptk("run")
    assert "Fixes issue #7. (skip ci)" in shop.git("log", "-1", "--format=%B")
