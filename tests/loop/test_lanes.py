from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from looptk.pipeline.merge_queue import MergeQueue
from looptk.pipeline.stages.protocol import Verdict
from looptk.referee.results import Objection

from workshop import HONEST, MISTAKEN, task


def meeting(count):
    """Shell that goes on only once so many coders have been called."""
    return f'for _ in $(seq 1200); do [ $(wc -l < "$SPARE/coder.calls") -ge {count} ] && break; sleep 0.05; done; [ $(wc -l < "$SPARE/coder.calls") -ge {count} ] || exit 1\n'


def test_lanes_work_at_once_within_the_limit_and_new_modules_are_wired_in(shop):
    shop.write("words/index.txt", "")
    wire = "grep -l 'text [*]' words/w*.py > words/index.txt; echo dropped > stray.txt"
    coder = meeting(3) + HONEST + '[ "$N$LOOPTK_ATTEMPT" != 21 ] || echo mine > words/index.txt'
    rows = [task(2), task(3), task(4), task(5, dependencies="W-2|W-3"), task(6, dependencies="W-5")]
    shop.project(rows, coder=coder, driver_only=["index.txt"], wire=wire, limits={"tasks": 4})
    assert shop.json("run", "--lanes", "3", status=3)["stop"] == "runaway"
    assert shop.done() == ["W-2", "W-3", "W-4", "W-5"]
    assert sum("(rule: driver-only)" in prompt for prompt in shop.prompts()) == 1
    assert shop.read("words/index.txt").split() == [f"words/w{n}.py" for n in (2, 3, 4, 5)]
    assert shop.git("rev-list", "--merges", "main") == shop.git("status", "--porcelain") == ""
    assert (
        shop.git("log", "--format=%s").count("[M1]") == 4 and not (shop.root / "stray.txt").exists()
    )


def test_the_architect_wires_when_there_is_no_command(shop):
    architect = (
        "echo 'from words.w2 import repeat' >> words/__init__.py; echo > tests/test_shout.py"
    )
    shop.project([task(2)], agents={"architect": architect}, driver_only=["__init__.py"])
    shop.write("tests/test_w2.py", shop.read("tests/test_w2.py").replace("words.w2", "words"))
    shop.commit()
    shop.looptk("run")
    assert shop.calls("architect") == ["W-2"] and "test_shout" in shop.read("tests/test_shout.py")


def test_a_conflict_is_an_assist_and_two_that_fail_together_never_both_land(shop):
    shop.write("notes.txt", "start\n")
    shop.write(
        "tests/test_alone.py",
        "import glob\n\n\ndef test_alone():\n    assert len(glob.glob('*.flag')) < 2\n",
    )
    notes = "grep -q '^<<<<<<<' notes.txt && touch \"$SPARE/shown\"; sed -i '/^[<=>]/d' notes.txt; grep -q $N notes.txt || echo $N >> notes.txt"
    shop.project(
        [task(n) for n in range(2, 6)],
        coder=f"{meeting(4)}{HONEST}if [ $N -lt 4 ]; then {notes}; else touch $N.flag; fi",
        limits={"assists": 1},
        lanes=4,
    )
    shop.json("run", "--keep-going", status=3)
    assert shop.done() in (["W-2", "W-3", "W-4"], ["W-2", "W-3", "W-5"])
    assert (
        sorted(shop.read("notes.txt").split()) == ["2", "3", "start"]
        and (shop.spare / "shown").exists()
    )
    assert not list(shop.root.parent.glob("*.looptk/tasks/*"))


def test_a_stop_starts_nothing_new_and_lets_the_other_lane_finish(shop):
    until_parked = f'until grep -q parked "{shop.root}/followups.md"; do sleep 0.05; done'
    coder = f"{meeting(2)}if [ $N = 2 ]; then {MISTAKEN}else {until_parked}; {HONEST}fi"
    shop.project([task(2), task(3), task(4)], coder=coder, limits={"assists": 0})
    assert shop.json("run", "--lanes", "2", status=3)["stop"] == "budget"
    assert (sorted(shop.calls()), shop.done()) == (["W-2", "W-3"], ["W-3"])


@pytest.mark.parametrize("bad", range(16))
def test_one_bad_change_in_sixteen_costs_few_runs_and_spoils_no_second_batch(bad):
    runs, refused = [], Verdict(objections=(Objection("regression", "It broke a test."),))

    def together(batch):
        runs.append(keys := [each.job.key for each in batch])
        return (
            {key: Verdict("landed") for key in keys}
            if bad not in keys
            else {bad: refused}
            if len(keys) == 1
            else {}
        )

    queue = MergeQueue(together)
    for most in (9, 2):
        runs.clear()
        batch = [(SimpleNamespace(job=SimpleNamespace(key=n)), Future()) for n in range(16)]
        queue._settle_all(batch)
        assert [n for n, (_, answer) in enumerate(batch) if not answer.result(0).commit] == [bad]
        assert len(runs) <= most
