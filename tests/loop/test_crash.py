"""A fault at each durable step of a run in turn, and then a run that must finish with no help."""

import json
from functools import partial

import pytest

from looptk.state import claims, pointer
from looptk.state.backlog import Backlog

from crashing import EACH_SHARD, PERSONS_ROW, SHARDS, leave_uncommitted_work, small_project, sweep
from workshop import CSV, HONEST, MISTAKEN, has_crashed

ONE_TASK = ("run", "--max-tasks", "1")
STUCK = "kill a stuck task"


def check_at_any_instant(shop):
    live = Backlog((shop.root / CSV).read_bytes(), CSV)
    if (shop.root / "NEXT.md").exists():
        pointer.read((shop.root / "NEXT.md").read_bytes(), "NEXT.md")
    has_landed = "text * 2" in shop.on_trunk("words/w2.py")
    committed = shop.on_trunk(CSV)
    assert ("COMPLETE" in committed) == has_landed
    assert has_landed or live["W-2"].is_open
    assert "W-9" not in committed
    assert "claimed by" not in committed
    assert shop.read(CSV).endswith(PERSONS_ROW)
    assert shop.read(CSV).count("claimed by") <= 1
    assert set(claims.Markers(shop.root, CSV).read()) <= {"W-2"}
    assert shop.read("words/__init__.py") == "# half a thought\n"


def check_home_is_as_the_person_left_it(shop):
    assert shop.read(CSV) == f"{shop.on_trunk(CSV)}\n{PERSONS_ROW}"
    assert shop.read("words/__init__.py") == "# half a thought\n"
    status = shop.git("status", "--porcelain").splitlines()
    assert status == [f" M {CSV}", "A  staged.txt", " M words/__init__.py"]
    assert not claims.Markers(shop.root, CSV).read()


def check_next_run_lands_it(shop, launcher):
    ran = launcher.run(shop, words=ONE_TASK)
    assert not has_crashed(ran.output), ran.output
    assert shop.done() == ["W-2"], ran.output
    check_home_is_as_the_person_left_it(shop)
    assert "text * 2" in shop.read("words/w2.py")
    assert shop.git("rev-list", "--count", "main", "--", "words/w2.py") == "2"
    assert shop.calls() == ["W-2"], "the agent's work was lost, and paid for again"
    refs = shop.git("for-each-ref", "--format=%(refname)").split()
    assert refs == ["refs/heads/main", "refs/looptk/snapshots/W-2"]
    assert not list(shop.checkouts.glob("tasks/*"))
    assert not list(shop.root.glob(".git/worktrees/W-2*"))
    assert not [lock for lock in shop.root.glob(".git/**/*.lock") if lock.parent.name != "looptk"]
    assert not (shop.root / "followups.md").exists()


def check_next_run_leaves_it_parked(shop, launcher):
    ran = launcher.run(shop)
    assert not has_crashed(ran.output), ran.output
    assert ran.status != 0, ran.output
    assert shop.done() == []
    listed = json.loads(launcher.run(shop, words=("followup", "list", "--json")).output)
    assert len(listed["followups"]) == 1, listed
    check_home_is_as_the_person_left_it(shop)
    assert len(shop.calls()) <= 1, "the count of attempts was lost"
    if shop.calls():
        assert "try 1" in shop.git("show", "loop/W-2:words/w2.py")


def check_after_the_fault(shop, launcher, fault, at, ran):
    if fault == "full":
        assert not has_crashed(ran.output), ran.output
        assert "No space left on device" in ran.output or shop.done() == ["W-2"], ran.output
    check_at_any_instant(shop)
    if fault == "kill twice":
        # Every pair would take hours, so the second kill is spread over recovery's first steps.
        launcher.run(shop, "kill", 1 + at * 3 % 7, ONE_TASK)
        check_at_any_instant(shop)
    if fault == STUCK:
        check_next_run_leaves_it_parked(shop, launcher)
    else:
        check_next_run_lands_it(shop, launcher)


def sweep_one_task(shop, launcher, fault, first, stride):
    if fault == STUCK:
        small_project(shop, MISTAKEN, limits={"assists": 0})
    else:
        # A fault that falls between the count and the dispatch costs an attempt.
        small_project(shop, HONEST, limits={"assists": 3})
    leave_uncommitted_work(shop)
    check = partial(check_after_the_fault, shop, launcher, fault)
    ran = sweep(shop, launcher, fault.split()[0], ONE_TASK, check, first, stride)
    assert shop.done() == ([] if fault == STUCK else ["W-2"]), ran.output


def test_a_sample_of_steps(shop, launcher):
    sweep_one_task(shop, launcher, "kill", first=21, stride=23)


@pytest.mark.slow
@pytest.mark.parametrize("shard", EACH_SHARD)
@pytest.mark.parametrize("fault", ["kill", "full", "kill twice", STUCK])
def test_every_step(shop, launcher, fault, shard):
    sweep_one_task(shop, launcher, fault, first=1 + shard, stride=SHARDS)
