"""A fault at each durable step of a run in turn, and then a run that must finish with no help."""

import itertools
import json
import shutil
import signal

import pytest

from looptk.state import claims, pointer
from looptk.state.backlog import Backlog

from crashing import PERSONS_ROW, Launcher, leave_uncommitted_work, small_project
from workshop import CSV, HONEST, MISTAKEN

SHARDS = 4
FAULTS = ["kill", "full", "kill twice"]


@pytest.fixture(scope="module")
def launcher():
    server = Launcher()
    yield server
    server.close()


def check_at_any_instant(shop):
    live = Backlog((shop.root / CSV).read_bytes(), CSV)
    if (shop.root / "NEXT.md").exists():
        pointer.read((shop.root / "NEXT.md").read_bytes(), "NEXT.md")
    landed = "text * 2" in shop.on_trunk("words/w2.py")
    committed = shop.on_trunk(CSV)
    assert ("COMPLETE" in committed) == landed
    assert landed or live["W-2"].is_open
    assert "W-9" not in committed and "claimed by" not in committed
    assert shop.read(CSV).endswith(PERSONS_ROW) and shop.read(CSV).count("claimed by") <= 1
    assert set(claims.Markers(shop.root, CSV).read()) <= {"W-2"}
    assert shop.read("words/__init__.py") == "# half a thought\n"


def check_finished(shop, launcher):
    ran = launcher.run(shop, words=("run", "--max-tasks", "1"))
    assert "Traceback" not in ran.output and shop.done() == ["W-2"], ran.output
    assert shop.read(CSV) == f"{shop.on_trunk(CSV)}\n{PERSONS_ROW}"
    assert "text * 2" in shop.read("words/w2.py")
    assert shop.git("rev-list", "--count", "main", "--", "words/w2.py") == "2"
    assert shop.git("status", "--porcelain").splitlines() == [
        f" M {CSV}",
        "A  staged.txt",
        " M words/__init__.py",
    ]
    assert shop.read("words/__init__.py") == "# half a thought\n"
    assert shop.calls() == ["W-2"], "the agent's work was lost, and paid for again"
    assert not claims.Markers(shop.root, CSV).read()
    refs = shop.git("for-each-ref", "--format=%(refname)").split()
    assert refs == ["refs/heads/main", "refs/looptk/snapshots/W-2"]
    assert not list(shop.root.parent.glob("*.looptk/tasks/*"))
    assert not list(shop.root.glob(".git/worktrees/W-2*"))
    assert not [lock for lock in shop.root.glob(".git/**/*.lock") if lock.parent.name != "looptk"]
    assert not (shop.root / "followups.md").exists()


def check_parked(shop, launcher):
    ran = launcher.run(shop)
    assert "Traceback" not in ran.output and ran.status and shop.done() == [], ran.output
    listed = json.loads(launcher.run(shop, words=("followup", "list", "--json")).output)
    assert len(listed["followups"]) == 1, listed
    assert shop.read(CSV) == f"{shop.on_trunk(CSV)}\n{PERSONS_ROW}"
    assert shop.git("status", "--porcelain").splitlines() == [
        f" M {CSV}",
        "A  staged.txt",
        " M words/__init__.py",
    ]
    assert not claims.Markers(shop.root, CSV).read()
    assert len(shop.calls()) <= 1, "the count of attempts was lost"
    assert not shop.calls() or "try 1" in shop.git("show", "loop/W-2:words/w2.py")


def sweep(shop, launcher, fault, first, stride):
    stuck = fault == "kill a stuck task"
    # A fault that falls between the count and the dispatch costs an attempt.
    small_project(shop, MISTAKEN if stuck else HONEST, limits={"assists": 0 if stuck else 3})
    leave_uncommitted_work(shop)
    pristine = shutil.copytree(shop.root, shop.spare / "pristine")
    for at in itertools.count(first, stride):
        for folder in (shop.root, shop.root.with_name(f"{shop.root.name}.looptk")):
            shutil.rmtree(folder, ignore_errors=True)
        (shop.spare / "coder.calls").unlink(missing_ok=True)
        shutil.copytree(pristine, shop.root)
        ran = launcher.run(shop, fault.split()[0], at, ("run", "--max-tasks", "1"))
        if len(ran.steps) < at:
            assert shop.done() == ([] if stuck else ["W-2"]) and at > first, ran.output
            print(f"a whole run has {len(ran.steps)} steps")
            return
        try:
            if fault == "full":
                assert "Traceback" not in ran.output, ran.output
                assert "No space left on device" in ran.output or shop.done() == ["W-2"], ran.output
            else:
                assert ran.status == -signal.SIGKILL, ran.output
            check_at_any_instant(shop)
            if fault == "kill twice":
                # Every pair would take hours; this spreads the second kill over the steps that recovery begins with.
                launcher.run(shop, "kill", 1 + at * 3 % 7, ("run", "--max-tasks", "1"))
                check_at_any_instant(shop)
            (check_parked if stuck else check_finished)(shop, launcher)
        except AssertionError as error:
            error.add_note(f"{fault} at step {at}: {ran.steps[at - 1]}")
            raise


@pytest.mark.parametrize(("fault", "first"), list(zip(FAULTS, (21, 14, 37), strict=True)))
def test_a_sample_of_steps(shop, launcher, fault, first):
    sweep(shop, launcher, fault, first, 23)


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("fault", [*FAULTS, "kill a stuck task"])
def test_every_step(shop, launcher, fault, shard):
    sweep(shop, launcher, fault, 1 + shard, SHARDS)
