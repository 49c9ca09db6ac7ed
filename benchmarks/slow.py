"""A suite of about a minute, an instant agent, and every check on. Figures are in runs of it."""

import json
import sys

from benchmarks.rig import Figure, timed, workshop

AREAS = 20
TESTS_EACH = 10
SECONDS_EACH = 0.3
SUITE = [sys.executable, "-m", "pytest", "-q"]
TESTS = """\
import time

import pytest

from words.area{n} import old


@pytest.mark.parametrize("n", range({tests}))
def test_old(n):
    time.sleep({seconds})
    assert old(n) == n + 1
"""
NEW_TEST = """\
from words.area{n} import new


def test_new():
    assert new("ab") == "abab"
    assert new("c") == "cc"
"""
CODE = "def old(n):\n    return n + 1\n\n\ndef new(text):\n    raise NotImplementedError\n"
# In the last task the coder breaks its area, and at its second call notes the time and gives up.
AGENT = """\
[ $LOOPTK_ROLE = coder ] || { echo '{"findings": []}'; exit; }
area=words/area$(grep -oh 'test_new[0-9]*.py' "$SPARE"/default.prompt.* | tail -1 | tr -dc 0-9).py
date +%s.%N >> "$SPARE/called"
[ $LOOPTK_ATTEMPT = 1 ] || { echo '{"status": "blocked", "summary": "Measured."}'; exit; }
sed -i 's/raise .*/return text * 2/' $area
[ ! -e "$SPARE/break" ] || sed -i 's/n + 1/n + 1 + n \\/\\/ 9/' $area
"""


def measure():
    with workshop() as shop:
        shop.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
        shop.write("words/__init__.py", "")
        for n in range(1, AREAS + 1):
            shop.write(f"words/area{n}.py", CODE)
            tests = TESTS.format(n=n, tests=TESTS_EACH, seconds=SECONDS_EACH)
            shop.write(f"tests/test_area{n}.py", tests)
        for n in (7, 8, 9):
            shop.write(f"tests/test_new{n}.py", NEW_TEST.format(n=n))
        shop.commit()
        suite = timed(shop.sh, *SUITE)

        def one_task():
            return json.loads(shop.looptk("run", "--once", "--json", status=None).stdout)["tasks"]

        def set_up_and_land():
            shop.looptk("init", "--no-hooks", "--command", shop.agent("default", AGENT))
            shop.commit()
            one_task()

        first = timed(set_up_and_land)
        further = timed(one_task)
        assert len(shop.done()) == 2
        (shop.spare / "break").touch()
        one_task()
        assert "test_old[9]" in shop.prompts("default")[-1]
        *_, called, called_again = map(float, (shop.spare / "called").read_text().split())

    for what, seconds, most in (
        ("`init` and the first landing", first, 2.5),
        ("each further task", further, 1.2),
        ("a regression in the change's area is back with the coder", called_again - called, 0.25),
    ):
        detail = f"{seconds:.1f} s against {suite:.1f} s"
        yield Figure(what, seconds / suite, "runs of the suite", most, detail)
