"""What one lane, or a person, does while another lane is in the middle of something."""

import signal
from pathlib import Path

import pytest

from workshop import CSV, HONEST, answer, eventually, table, task

pytestmark = pytest.mark.slow

# It notes which tasks are in the tree, such as 234, and waits while a file holds that tree up.
GATE = """\
IN=$(grep -l "text [*]" words/w*.py | tr -dc 0-9); echo "$IN" >> "$SPARE/gates"; touch "$SPARE/in$IN"
while [ -e "$SPARE/hold$IN" ]; do sleep 0.05; done
"""
BLOCKED = answer(status="blocked", summary="Which way?")


def until(condition):
    return f"until {condition}; do sleep 0.05; done\n"


BOTH = until('[ $(wc -l < "$SPARE/coder.calls") -ge 2 ]')
AFTER_THE_FIRST = until('[ $N = 2 -o -e "$SPARE/in2" ]')


def project(shop, rows, coder, gate="", **settings):
    (shop.spare / "gate").write_text(f'SPARE="{shop.spare}"\n{GATE}{gate}\n')
    limits = {"test_runs": 8, **settings.pop("limits", {})}
    shop.project(
        rows, coder, gates={"held": f"sh {shop.spare}/gate"}, limits=limits, lanes=4, **settings
    )


def said(run):
    return run.out.read_text() + run.err.read_text()


def queued(shop, count):
    """A run in which W-2 is at the gate, and so many more wait behind it."""
    (shop.spare / "hold2").touch()
    run = shop.spawn("run")
    eventually(lambda: said(run).count("waiting to land") > count)
    return run


def after_parking(shop):
    return until(f'grep -qs parked "{shop.root}/followups.md"')


def test_an_ungated_commit_outranks_an_earlier_stop_which_is_still_told(shop):
    bypass = f"""cd "{shop.root}"; touch ungated; git add ungated; git commit -qm Mine ungated
        env -u GIT_COMMITTER_NAME -u GIT_COMMITTER_EMAIL git commit -q --allow-empty -m "A person's"
    """
    gone = until(f'[ ! -e "{shop.root}/.rtmx/claims/W-2.json" ]')
    project(shop, [task(2), task(3)], f"{BOTH}if [ $N = 2 ]; then\n{BLOCKED}else\n{gone}{bypass}fi")
    report = shop.json("run", status=3)
    assert "without passing the gate" in report["why"] and "without passing the gate" in shop.read(
        "NEXT.md"
    )
    assert any("blocked on W-2" in note for note in report["notes"])


@pytest.mark.parametrize("when", ["coding", "queued"])
def test_a_task_that_a_person_takes_over_is_left_to_them(shop, when):
    shop.write(".git/info/exclude", "*.local\n")
    coding = until('[ $N = 2 -o ! -e "$SPARE/hold2" ]') if when == "coding" else ""
    project(shop, [task(2), task(3)], AFTER_THE_FIRST + coding + HONEST)
    run = queued(shop, int(when == "queued"))
    eventually(lambda: "W-3" in shop.calls())
    shop.looptk("release", "--force", "W-3")
    place = Path(shop.json("claim", "W-3", "--owner", "ann")["worktree"])
    for name in ("half.py", "notes.local"):
        (place / name).write_text("# mine\n")
    (shop.spare / "hold2").unlink()
    assert run.wait(60) == 3 and "W-3 was taken over by ann" in said(run)
    assert shop.done() == ["W-2"] and [each["owner"] for each in shop.json("status")["claims"]] == [
        "ann"
    ]
    assert (
        "?? half.py" in shop.git("status", "--porcelain", cwd=place)
        and (place / "notes.local").exists()
    )


def test_tests_that_two_lanes_add_to_one_file_are_written_again_and_cost_no_assist(shop):
    test = r"\n\n@pytest.mark.xfail(strict=True)\ndef test_w$N():\n    from words.w$N import repeat\n    assert repeat('a') == 'a' * $N\n"
    tester = f'printf "\\nimport pytest{test}" >> tests/test_shout.py'
    rows = [task(n, test_module="", test_function="") for n in (2, 3)]
    settings = {"stages": ["tests", "code"], "lanes": 2, "limits": {"assists": 0}}
    shop.project(rows, BOTH + HONEST, agents={"tester": tester}, **settings)
    shop.looptk("run")
    assert shop.done() == ["W-2", "W-3"] and len(shop.calls("tester")) == 3


def test_filing_a_reviews_findings_waits_for_the_landing_that_it_would_void(shop):
    document = "docs/dev/milestones/M1/phase-W-3.md"
    shop.write(document, "# Phase W-3: words\n\n**Status:** open\n")
    bounce = answer(findings=[{"severity": "HIGH", "text": "Not yet."}])
    reviewer = f"{AFTER_THE_FIRST}if [ $N$LOOPTK_ATTEMPT = 31 ]; then\n{bounce}else\n{answer(findings=[])}fi"
    rows = [task(2), task(3, requirement_file=document)]
    coder = HONEST + 'echo "# $LOOPTK_ATTEMPT" >> words/w$N.py'
    project(shop, rows, coder, agents={"reviewer": reviewer}, stages=["code", "review"])
    run = queued(shop, 0)
    eventually(lambda: '"code": 1' in shop.sh("git", "show", "refs/looptk/tasks/W-3").stdout)
    (shop.spare / "hold2").unlink()
    assert run.wait(60) == 0 and "moved meanwhile" not in said(run)
    assert "File the review's findings on W-3" in shop.git("log", "--format=%s")


def test_the_longest_usage_limit_holds_and_a_stop_does_not_wait_it_out(shop):
    everyone = until('[ $(wc -l < "$SPARE/coder.calls") -ge 3 ]')
    long, short = (answer(status="rate_limited", retry_after=seconds) for seconds in (3600, 0))
    waits = [until(f'[ $(grep -c "waiting until" "$SPARE/err-0") -ge {n} ]') for n in (1, 2)]
    coder = (
        f"{everyone}case $N in\n2) {long};;\n3) {waits[0]}{short};;\n4) {waits[1]}{BLOCKED};;\nesac"
    )
    project(shop, [task(2), task(3), task(4)], coder)
    run = shop.spawn("run")
    assert run.wait(60) == 3 and sorted(shop.calls()) == ["W-2", "W-3", "W-4"]
    times = {
        line.partition("waiting until")[2][:13]
        for line in said(run).splitlines()
        if "waiting until" in line
    }
    assert len(times) == 1 and not shop.json("status")["claims"]


def test_a_batch_is_rebuilt_five_times_and_not_five_for_each_half(shop):
    meddle = f'[ ${{#IN}} -lt 2 ] || {{ cd "{shop.root}"; echo . >> mine; git add mine; git commit -qm Mine mine; }}'
    project(shop, [task(2), task(3), task(4)], AFTER_THE_FIRST + HONEST, gate=meddle)
    # Trunk's own runs see W-2 alone.
    run = queued(shop, 2)
    (shop.spare / "hold2").unlink()
    assert run.wait(120) == 3 and said(run).count("moved meanwhile") == 5 and shop.done() == ["W-2"]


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
    assert run.wait(60) == 3 and shop.calls() == ["W-2"]


def test_a_followup_whose_solution_is_buried_under_later_commits_is_not_solved_again(shop):
    shop.project([task(2, status="COMPLETE")], "echo again > tidy.txt", followups="solve")
    shop.write("words/w2.py", "def repeat(text):\n    return text * 2\n")
    shop.looptk("followup", "add", "Tidy", "--why", "later", "--resolves-when", "W-2 is COMPLETE")
    shop.commit("Tidy\n\nSolves: F1")
    shop.git("commit", "--quiet", "--allow-empty", "--message", "Another lane's")
    shop.looptk("run")
    assert shop.calls() == [] and shop.json("status")["open_followups"] == 0


def test_followups_in_a_reply_outlast_an_interruption(shop):
    reply = answer(status="complete", followups=[{"title": "Mind the gap"}])
    shop.project([task(2)], f'{HONEST}{reply}touch "$SPARE/replied"; exec sleep 100')
    run = shop.spawn("run")
    eventually((shop.spare / "replied").exists)
    run.send_signal(signal.SIGINT)
    run.wait(30)
    shop.looptk("run")
    assert shop.calls() == ["W-2"] and "Mind the gap" in shop.read("followups.md")


@pytest.mark.parametrize(("wire", "calls"), [("./missing", 0), ("sh -c ./missing", 1)])
def test_a_wire_command_that_cannot_run_is_not_the_coders_fault(shop, wire, calls):
    shop.project([task(2)], driver_only=["index.txt"], wire=wire)
    assert "./missing" in shop.looptk("run", status=2).stderr and len(shop.calls()) == calls
