"""A suite is made to look slow by an edit of the time in its cached results."""

import json
import re

import pytest

from looptk.task.countdown import words_for

from workshop import HONEST, in_attempts, task, writes

pytestmark = pytest.mark.slow

COUNTS = "def test_last():\n    open({file!r}, 'a').write('x')\n"
BREAKS_SHOUT = writes("words/__init__.py", "def shout(text):\n    return text.lower()\n")
MENDS_SHOUT = "git checkout -q main -- words/__init__.py\n"


def slow_project(shop, coder):
    """Land W-1, so that trunk's results are cached. Returns the file that counts whole runs."""
    whole_runs = shop.spare / "whole"
    shop.write("tests/test_zz.py", COUNTS.format(file=str(whole_runs)))
    shop.project([task(1), task(2)])
    shop.looptk("run", "W-1")
    shop.agent("coder", coder)
    for cached in (shop.root / ".git/looptk/baselines").iterdir():
        cached.write_text(json.dumps(json.loads(cached.read_text()) | {"seconds": 600}))
    whole_runs.write_text("")
    return whole_runs


def test_a_regression_in_the_area_costs_no_run_of_the_whole_suite(shop):
    whole_runs = slow_project(shop, in_attempts(HONEST + BREAKS_SHOUT, MENDS_SHOUT))
    told = shop.looptk("run").stderr
    assert "test_shout" in shop.prompts()[-1]
    assert whole_runs.read_text() == "x"
    assert told.count("running the whole suite") == 1


def test_the_whole_suite_stops_at_a_regression_that_lies_elsewhere(shop):
    far = "import os\n\n\ndef test_far():\n    assert not os.path.exists('ex' + 'tra.py')\n"
    shop.write("tests/test_far.py", far)
    whole_runs = slow_project(shop, in_attempts(HONEST + "touch extra.py", "rm extra.py"))
    told = shop.looptk("run").stderr
    assert "test_far" in shop.prompts()[-1]
    assert whole_runs.read_text() == "x"
    assert told.count("running the whole suite") == 2


def test_a_test_that_fails_once_stops_nothing_for_good(shop):
    once = shop.spare / "fail once"
    flaky = f"import pathlib\n\n\ndef test_flaky():\n    mark = pathlib.Path({str(once)!r})\n"
    shop.write("tests/test_flaky.py", flaky + "    assert not mark.exists(), mark.unlink()\n")
    whole_runs = slow_project(shop, HONEST)
    once.touch()
    assert shop.json("run")["tasks"][0]["attempts"] == 1
    assert whole_runs.read_text() == "x"
    assert "test_flaky" in shop.on_trunk("followups.md")


def test_inits_run_is_the_first_baseline_and_the_coder_can_run_its_own_test(shop):
    whole_runs = shop.spare / "whole"
    shop.write("tests/test_zz.py", COUNTS.format(file=str(whole_runs)))
    shop.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    shop.pose(1)
    shop.commit()
    agent = shop.agent("default", f"N=1; {HONEST}echo '{{\"findings\": []}}'")
    shop.looptk("init", "--no-hooks", "--command", agent)
    shop.commit()
    shop.looptk("run")
    assert whole_runs.read_text() == "xx"
    command = re.search(r"Run your test with: (.*)", shop.prompts("default")[0])[1]
    assert "1 passed" in shop.sh("sh", "-c", command).stdout


def test_a_long_run_tells_the_time_left():
    assert words_for(150, 600) == "the suite is about 25% through, with 8 min left"
    assert words_for(70, 60) == "the suite has run for 70 s, and last took 60 s"
