"""The gate agrees with the person's own command, and blames work only where a control passes."""

import pytest

from workshop import HONEST, in_attempts, task, until, until_coders_called

pytestmark = pytest.mark.slow

ONCE = {"assists": 0}
FAILS_WITH_A_SPARE_FILE = """
    import os

    def pytest_sessionfinish(session):
        if os.path.exists("words/spare.py"):
            print("words/spare.py is not covered")
            session.exitstatus = 1
"""
WITH_A_CASE_FOR_ELSEWHERE = """
    import pytest
    from words.w1 import repeat

    @pytest.mark.parametrize("text", ["a", pytest.param("b", marks=pytest.mark.skip)])
    def test_repeat(text):
        assert repeat(text) == text
"""
OVER_THE_SOURCES_DATA = """
    import pytest
    from words import NAMES

    @pytest.mark.parametrize("name", NAMES)
    def test_lower(name):
        assert name.islower()
"""
HOLDS_A_PORT = """
    import fcntl, pathlib, time

    def pytest_runtest_call(item):
        spare = pathlib.Path({spare!r})
        if "test_repeat" != item.name or not (spare / "coder.calls").exists():
            return
        with open(spare / "port", "w") as port:
            try:
                fcntl.flock(port, fcntl.LOCK_EX | fcntl.LOCK_NB)
            finally:
                (spare / f"tried-{{item.path.stem}}").touch()
            while len(list(spare.glob("tried-*"))) < 2:
                time.sleep(0.02)
"""


def test_a_red_exit_with_every_test_passed_goes_back_to_the_coder(shop):
    shop.write("conftest.py", FAILS_WITH_A_SPARE_FILE)
    shop.project(
        [task(1), task(2)], in_attempts(HONEST + "touch words/spare.py", "rm words/spare.py")
    )
    shop.looptk("run", "W-1")
    assert "words/spare.py is not covered" in shop.prompts()[1]
    assert "words/spare.py" not in shop.files_on_trunk()


def test_a_red_exit_that_trunk_has_too_holds_the_last_task_and_costs_nothing(shop):
    shop.project([task(1), task(2)], tests={"command": "python -m pytest && false"}, limits=ONCE)
    report = shop.json("run", status=3)
    assert (shop.done(), shop.calls()) == (["W-1"], ["W-1", "W-2"])
    assert "it fails on main too" in report["why"]
    assert "only while some test is expected to fail" in report["notes"][0]


def test_a_gate_whose_tool_is_missing_stops_the_run_before_any_agent(shop):
    shop.project([task(1)], gates={"lint": "true && absent-linter ."})
    assert "absent-linter: not found" in shop.looptk("run", status=2).stderr
    assert shop.calls() == []


def test_a_case_that_is_skipped_on_trunk_too_does_not_sink_the_task(shop):
    shop.project([task(1)], limits=ONCE)
    shop.write("tests/test_w1.py", WITH_A_CASE_FOR_ELSEWHERE)
    shop.commit()
    shop.looptk("run")
    assert shop.done() == ["W-1"]


def test_a_case_that_goes_with_its_data_lands_with_a_doubt(shop):
    shop.project([task(1)], HONEST + "sed -i s/ab/a/ words/__init__.py", limits=ONCE)
    shop.write("words/__init__.py", "NAMES = list('ab')\n" + shop.read("words/__init__.py"))
    shop.write("tests/test_lower.py", OVER_THE_SOURCES_DATA)
    shop.commit()
    (landed,) = shop.json("run")["tasks"]
    assert [doubt["kind"] for doubt in landed["doubts"]] == ["lost-case"]


def test_what_passes_in_home_and_is_skipped_in_the_gate_is_reported(shop):
    shop.project([task(1)])
    shop.write(".gitignore", shop.read(".gitignore") + "fast.py\n")
    shop.write("words/fast.py", "")
    test = "import pytest\npytest.importorskip('words.fast')\ndef test_fast(): pass\n"
    shop.write("tests/test_fast.py", test)
    shop.commit()
    (note,) = shop.json("run")["notes"]
    assert "tests/test_fast.py" in note
    assert "words/fast.py" in note


def test_tests_that_collide_across_lanes_are_run_again_alone(shop):
    shop.write("conftest.py", HOLDS_A_PORT.format(spare=str(shop.spare)))
    limits = {**ONCE, "test_runs": 2}
    shop.project([task(1), task(2)], until_coders_called(2) + HONEST, lanes=2, limits=limits)
    assert "running them alone" in shop.looptk("run").stderr
    assert shop.done() == ["W-1", "W-2"]


def test_a_tasks_agent_and_its_tests_are_told_the_same_lane(shop):
    coder = f'{HONEST}echo $LOOPTK_LANE > "$SPARE/lane-$N"; echo $LOOPTK_LANE > words/lane$N\n'
    same = "for f in words/lane?; do [ -e $f ] && echo $(cat $f) $LOOPTK_LANE >> SEEN; done; "
    command = same.replace("SEEN", f"{shop.spare}/seen") + "python -m pytest"
    waits = until('[ -e "$SPARE/lane-1" -a -e "$SPARE/lane-2" ]')
    shop.project([task(1), task(2)], coder + waits, lanes=2, tests={"command": command})
    shop.looptk("run", "--until", "code", status=None)
    assert set((shop.spare / "seen").read_text().splitlines()) == {"1 1", "2 2"}


def test_a_submodule_needs_no_server_and_one_never_fetched_stays_empty(shop):
    shop.project([task(1)], gates={"has it": "test -f vendored/words/w1.py -a ! -e theme/.git"})
    origin = shop.spare / "origin"
    shop.git("clone", "--quiet", ".", origin)
    for path in ("vendored", "theme"):
        shop.git("-c", "protocol.file.allow=always", "submodule", "add", origin, path)
    shop.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    shop.commit()
    shop.git("submodule", "deinit", "--force", "theme")
    shop.sh("rm", "-rf", origin, ".git/modules/theme")
    shop.looptk("run")
    assert shop.done() == ["W-1"]


def test_an_xfail_with_no_row_excuses_no_red_exit(shop):
    shop.write("tests/test_odd.py", "import pytest\n@pytest.mark.xfail\ndef test_odd(): 1 / 0\n")
    shop.project([task(1)], tests={"command": "python -m pytest && false"})
    shop.looptk("run", status=3)
    assert shop.done() == []


def test_src_is_not_importable_in_the_gate_unless_it_is_by_hand(shop):
    coder = "echo 'from util import ONE' > src/one.py"
    shop.project([task(1, test_module="tests/test_one.py")], coder, limits=ONCE)
    shop.write("src/util.py", "ONE = 1\n")
    shop.write("tests/test_one.py", "def test_repeat():\n    from src.one import ONE\n")
    shop.commit()
    shop.looptk("run", status=3)
    assert "No module named 'util'" in shop.read("followups.md")
