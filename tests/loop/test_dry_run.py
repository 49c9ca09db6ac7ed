"""The dry run and the cached baseline each give what a plain run gives."""

import shutil

import pytest

from workshop import HONEST, MISTAKEN, solution, task

# Task N passes once its file repeats N times. A suite of shell keeps these many runs quick.
SUITE = """\
for n in 2 3 4; do
    grep -qs "text [*] $n" words/w$n.py && result= || result='<failure/>'
    cases="$cases<testcase file='tests/test_w$n.py' name='test_repeat'>$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" > "$LOOPTK_JUNIT"
"""
TWO_MILESTONES = [task(2), task(3, phase="2"), task(4, phase="2")]
ONE_MILESTONE = [task(2), task(3, dependencies="W-2"), task(4)]
DUE_AFTER_W2 = "## Open\n\n### F1 — tidy\n**Resolves when:** W-2 is complete\n"
URGENT = "## Open\n\n### F1 — fire\n**Severity:** P0\n"


def project(shop, rows, coder=HONEST, **settings):
    shop.write("tests/suite.sh", SUITE)
    suite = {"runner": "junit", "command": "sh tests/suite.sh"}
    coder = f"case $N in F*) touch tidied;; *) {coder};; esac"
    shop.project(rows, coder, tests=suite, **settings)


def everything_in(shop):
    return shop.git("for-each-ref"), shop.git("status", "--porcelain"), shop.calls()


def planned_and_run(shop, *flags):
    """Check that a dry run changes nothing and foretells the run. Returns its ids and its stop."""
    before = everything_in(shop)
    plan = shop.json("run", "--dry-run", *flags)
    assert everything_in(shop) == before
    report = shop.json("run", *flags, status=None)
    ids = [each["id"] for each in plan["plan"]]
    assert ids == [each["id"] for each in report["tasks"]]
    for key in ("stop", "why", "needs"):
        assert plan[key] == report[key]
    return " ".join([*ids, plan["stop"]])


@pytest.mark.parametrize(
    ("rows", "settings", "flags", "expected"),
    [
        (TWO_MILESTONES, {}, "", "W-2 boundary"),
        (TWO_MILESTONES, {"milestones": "continue"}, "", "W-2 W-3 W-4 done"),
        (ONE_MILESTONE, {}, "--max-tasks 1", "W-2 runaway"),
        (ONE_MILESTONE, {}, "--until code", "W-2 W-4 done"),
        (ONE_MILESTONE, {}, "--once", "W-2 done"),
        (TWO_MILESTONES, {"milestones": "continue"}, "--once", "W-2 done"),
        (ONE_MILESTONE, {}, "--from land", "W-2 blocker"),
        (ONE_MILESTONE, {}, "W-3", "blocker"),
    ],
)
@pytest.mark.slow
def test_options_and_milestones(shop, rows, settings, flags, expected):
    project(shop, rows, **settings)
    assert planned_and_run(shop, *flags.split()) == expected


def test_an_urgent_followup(shop):
    shop.write("followups.md", URGENT)
    project(shop, ONE_MILESTONE)
    assert planned_and_run(shop) == "blocker"


@pytest.mark.slow
def test_a_followup_that_falls_due_during_the_run(shop):
    shop.write("followups.md", DUE_AFTER_W2)
    project(shop, TWO_MILESTONES, followups="solve")
    assert planned_and_run(shop) == "W-2 F1 boundary"


@pytest.fixture
def parked(shop):
    project(shop, TWO_MILESTONES, MISTAKEN, limits={"assists": 0})
    shop.looptk("run", status=3)
    shop.agent("coder", HONEST)


@pytest.mark.slow
def test_a_parked_task_that_a_person_has_since_changed(shop, parked):
    shop.write("tests/test_w2.py", shop.read("tests/test_w2.py") + "# clearer\n")
    shop.commit()
    assert planned_and_run(shop) == "W-2 boundary"


@pytest.mark.slow
def test_a_stop_that_holds_a_scheduler(shop, parked):
    plan = shop.json("run", "--once", "--dry-run")
    assert plan["stop"] == shop.json("run", "--once", status=3)["stop"] == "budget"
    assert plan["plan"] == []


@pytest.mark.slow
def test_a_row_that_is_known_to_pass_does_not_count_against_the_limit(shop):
    project(shop, [task(2), task(3), task(4)], HONEST + "sed s/2/3/ words/w2.py > words/w3.py")
    shop.looptk("run", "W-2")
    assert planned_and_run(shop, "--max-tasks", "1") == "W-3 W-4 done"


@pytest.mark.slow
def test_a_red_trunk_whose_repair_has_failed(shop):
    project(shop, [task(2), task(3, status="COMPLETE"), task(4)], coder="true")
    shop.looptk("run", status=3)
    assert planned_and_run(shop) == "baseline"
    assert shop.calls() == ["baseline"]


def test_a_missing_program_is_foretold(shop):
    shop.project([task(2)], coder={"use": "claude"})
    (problem,) = shop.json("run", "--dry-run")["problems"]
    assert problem == shop.json("run", status=2)["error"]


@pytest.mark.parametrize("cached", [True, False])
@pytest.mark.slow
def test_a_strict_xfail_that_passes_needs_no_coder(shop, cached):
    shop.project([task(2), task(3)])
    shop.write("words/w3.py", solution(3))
    marked = "@pytest.mark.xfail(strict=True)\ndef test_repeat"
    test = shop.read("tests/test_w3.py").replace("def test_repeat", marked)
    shop.write("tests/test_w3.py", f"import pytest\n{test}")
    shop.commit()
    shop.looptk("run", "W-2")
    if not cached:
        shutil.rmtree(shop.root / ".git/looptk/baselines")
    assert shop.json("run")["tasks"][0]["outcome"] == "stale"
    assert shop.calls() == ["W-2"]


def test_a_cached_baseline_never_stops_a_run(shop):
    """The suite finds a test only once something outside the repository is installed."""
    installed = shop.spare / "installed"
    shop.write("tests/suite.sh", SUITE.replace("2 3 4", f"$(cat '{installed}')"))
    shop.project([task(2)], tests={"runner": "junit", "command": "sh tests/suite.sh"})
    assert "waits for its test" in shop.json("run", status=3)["needs"]
    installed.write_text("2")
    assert shop.json("run")["stop"] == "done"


@pytest.fixture(params=["cached", "fresh"])
def machine_changed(request, shop):
    """W-2's work is on its branch. Then something outside the repository makes trunk red."""
    broken = shop.spare / "broken"
    project(shop, ONE_MILESTONE, gates={"machine": f"test ! -e '{broken}'"})
    shop.looptk("run", "--until", "code", "W-2")
    broken.touch()
    if request.param == "fresh":
        shutil.rmtree(shop.root / ".git/looptk/baselines")


@pytest.mark.slow
def test_the_coder_is_not_blamed_for_a_trunk_that_has_turned_red(shop, machine_changed):
    assert shop.json("run", status=3)["stop"] == "baseline"
    assert shop.calls() == ["W-2", "baseline"]
    assert shop.done() == []
    assert "text * 2" in shop.git("show", "loop/W-2:words/w2.py")


@pytest.mark.slow
def test_by_hand_it_is_the_gate_that_refuses(shop, machine_changed):
    (objection,) = shop.json("verify", "W-2", status=1)["objections"]
    assert objection["rule"] == "gate"


def test_a_row_that_asks_for_a_tester_is_shown_with_one(shop):
    shop.project([], agents={"tester": "true"})
    shop.looptk("add", "--tester", "Rhyme")
    assert "(a tester writes its test first)" in shop.looptk("run", "--dry-run").stdout
