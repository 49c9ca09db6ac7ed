"""What one lane, or a person, does while another lane is in the middle of something."""

import signal
from pathlib import Path

import pytest

from workshop import (
    CSV,
    HONEST,
    answer,
    eventually,
    solution,
    table,
    task,
    until,
    until_coders_called,
)

pytestmark = pytest.mark.slow

# It notes which tasks are in the tree, such as 234, and waits while a file holds that tree up.
GATE = """\
IN=$(grep -l "text [*]" words/w*.py | tr -dc 0-9)
echo "$IN" >> "$SPARE/gates"
touch "$SPARE/in$IN"
while [ -e "$SPARE/hold$IN" ]; do sleep 0.05; done
"""
BLOCKED = answer(status="blocked", summary="Which way?")
AFTER_THE_FIRST = until('[ $N = 2 -o -e "$SPARE/in2" ]')


def project(shop, rows, coder, gate="", **settings):
    (shop.spare / "gate").write_text(f'SPARE="{shop.spare}"\n{GATE}{gate}\n')
    gates = {"held": f"sh {shop.spare}/gate"}
    shop.project(rows, coder, gates=gates, limits={"test_runs": 8}, lanes=4, **settings)


def said(run):
    return run.out.read_text() + run.err.read_text()


def run_held_at_the_gate(shop, behind):
    """Start a run, and return it once W-2 is at the gate and so many more wait behind it."""
    (shop.spare / "hold2").touch()
    run = shop.spawn("run")
    eventually(lambda: said(run).count("waiting to land") > behind)
    return run


def open_the_gate(shop):
    (shop.spare / "hold2").unlink()


def test_an_ungated_commit_outranks_an_earlier_stop_which_is_still_told(shop):
    bypass = f"""
        cd "{shop.root}"; touch ungated; git add ungated; git commit -qm Mine ungated
        unset GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
        git commit -q --allow-empty -m "A person's"
    """
    released = until(f'[ ! -e "{shop.root}/.rtmx/claims/W-2.json" ]')
    coder = f"{until_coders_called(2)}if [ $N = 2 ]; then\n{BLOCKED}else\n{released}{bypass}fi"
    project(shop, [task(2), task(3)], coder)
    report = shop.json("run", status=3)
    assert "without passing the gate" in report["why"]
    assert "without passing the gate" in shop.read("NEXT.md")
    assert any("blocked on W-2" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("wait", "queued"),
    [
        pytest.param(until('[ $N = 2 -o ! -e "$SPARE/hold2" ]'), 0, id="while it is coded"),
        pytest.param("", 1, id="while it is queued"),
    ],
)
def test_a_task_that_a_person_takes_over_is_left_to_them(shop, wait, queued):
    shop.write(".git/info/exclude", "*.local\n")
    project(shop, [task(2), task(3)], AFTER_THE_FIRST + wait + HONEST)
    run = run_held_at_the_gate(shop, behind=queued)
    eventually(lambda: "W-3" in shop.calls())
    shop.looptk("release", "--force", "W-3")
    worktree = Path(shop.json("claim", "W-3", "--owner", "ann")["worktree"])
    for name in ("half.py", "notes.local"):
        (worktree / name).write_text("# mine\n")
    open_the_gate(shop)

    assert run.wait(60) == 3
    assert "W-3 was taken over by ann" in said(run)
    assert shop.done() == ["W-2"]
    assert [each["owner"] for each in shop.json("status")["claims"]] == ["ann"]
    assert "?? half.py" in shop.git("status", "--porcelain", cwd=worktree)
    assert (worktree / "notes.local").exists()


APPENDS_A_TEST = """\
cat >> tests/test_shout.py <<TEST

import pytest

@pytest.mark.xfail(strict=True)
def test_w$N():
    from words.w$N import repeat
    assert repeat('a') == 'a' * $N
TEST
"""


def test_tests_that_two_lanes_add_to_one_file_are_written_again_at_no_assist(shop):
    shop.project(
        [task(n, test_module="", test_function="") for n in (2, 3)],
        until_coders_called(2) + HONEST,
        agents={"tester": APPENDS_A_TEST},
        stages=["tests", "code"],
        lanes=2,
        limits={"assists": 0},
    )
    shop.looptk("run")
    assert shop.done() == ["W-2", "W-3"]
    assert len(shop.calls("tester")) == 3


def test_filing_a_reviews_findings_waits_for_the_landing_that_it_would_void(shop):
    document = "docs/dev/milestones/M1/phase-W-3.md"
    shop.write(document, "# Phase W-3: words\n\n**Status:** open\n")
    bounce = answer(findings=[{"severity": "HIGH", "text": "Not yet."}])
    approve = answer(findings=[])
    reviewer = f"{AFTER_THE_FIRST}if [ $N$LOOPTK_ATTEMPT = 31 ]; then\n{bounce}else\n{approve}fi"
    rows = [task(2), task(3, requirement_file=document)]
    coder = HONEST + 'echo "# $LOOPTK_ATTEMPT" >> words/w$N.py'
    project(shop, rows, coder, agents={"reviewer": reviewer}, stages=["code", "review"])
    run = run_held_at_the_gate(shop, behind=0)
    eventually(lambda: '"code": 1' in shop.sh("git", "show", "refs/looptk/tasks/W-3").stdout)
    open_the_gate(shop)

    assert run.wait(60) == 0
    assert "moved meanwhile" not in said(run)
    assert "File the review's findings on W-3" in shop.subjects()


def test_the_longest_usage_limit_holds_and_a_stop_does_not_wait_it_out(shop):
    def until_lanes_wait(count):
        return until(f'[ $(grep -c "waiting until" "$SPARE/err-0") -ge {count} ]')

    long_limit = answer(status="rate_limited", retry_after=3600)
    short_limit = answer(status="rate_limited", retry_after=0)
    coder = (
        f"{until_coders_called(3)}case $N in\n"
        f"2) {long_limit};;\n"
        f"3) {until_lanes_wait(1)}{short_limit};;\n"
        f"4) {until_lanes_wait(2)}{BLOCKED};;\n"
        "esac"
    )
    project(shop, [task(2), task(3), task(4)], coder)
    run = shop.spawn("run")
    assert run.wait(60) == 3
    assert sorted(shop.calls()) == ["W-2", "W-3", "W-4"]
    times = {wait[:13] for wait in said(run).split("waiting until")[1:]}
    assert len(times) == 1
    assert shop.json("status")["claims"] == []


def test_a_batch_is_rebuilt_five_times_and_not_five_for_each_half(shop):
    commit = f'cd "{shop.root}"; echo . >> mine; git add mine; git commit -qm Mine mine'
    # Trunk's own runs see W-2 alone, so only a batch is disturbed.
    meddle = f"if [ ${{#IN}} -ge 2 ]; then {commit}; fi"
    project(shop, [task(2), task(3), task(4)], AFTER_THE_FIRST + HONEST, gate=meddle)
    run = run_held_at_the_gate(shop, behind=2)
    open_the_gate(shop)
    assert run.wait(120) == 3
    assert said(run).count("moved meanwhile") == 5
    assert shop.done() == ["W-2"]


def test_nothing_starts_after_a_stop_that_came_during_a_baseline(shop):
    project(shop, [task(2)], until('[ $(wc -l < "$SPARE/gates") -ge 2 ]') + BLOCKED)
    run = shop.spawn("run")
    eventually(shop.calls)
    (shop.spare / "hold").touch()
    shop.pose(4)
    shop.write(CSV, shop.read(CSV) + table([task(4)]).partition("\n")[2])
    shop.commit()
    eventually(lambda: "parked behind" in said(run) and not shop.json("status")["claims"])
    (shop.spare / "hold").unlink()
    assert run.wait(60) == 3
    assert shop.calls() == ["W-2"]


def test_a_followup_whose_solution_is_buried_under_later_commits_is_not_solved_again(shop):
    shop.project([task(2, status="COMPLETE")], "echo again > tidy.txt", followups="solve")
    shop.write("words/w2.py", solution(2))
    shop.looptk("followup", "add", "Tidy", "--why", "later", "--resolves-when", "W-2 is COMPLETE")
    shop.commit("Tidy\n\nSolves: F1")
    shop.git("commit", "--quiet", "--allow-empty", "--message", "Another lane's")
    shop.looptk("run")
    assert shop.calls() == []
    assert shop.json("status")["open_followups"] == 0


def test_followups_in_a_reply_outlast_an_interruption(shop):
    reply = answer(status="complete", followups=[{"title": "Mind the gap"}])
    shop.project([task(2)], f'{HONEST}{reply}touch "$SPARE/replied"; exec sleep 100')
    run = shop.spawn("run")
    eventually((shop.spare / "replied").exists)
    run.send_signal(signal.SIGINT)
    run.wait(30)
    shop.looptk("run")
    assert shop.calls() == ["W-2"]
    assert "Mind the gap" in shop.read("followups.md")


@pytest.mark.parametrize(("wire", "calls"), [("./missing", 0), ("sh -c ./missing", 1)])
def test_a_wire_command_that_cannot_run_is_not_the_coders_fault(shop, wire, calls):
    shop.project([task(2)], driver_only=["index.txt"], wire=wire)
    assert "./missing" in shop.looptk("run", status=2).stderr
    assert len(shop.calls()) == calls
