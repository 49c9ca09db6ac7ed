import os
import time

import pytest

from crashing import small_project
from workshop import HONEST, MISTAKEN, eventually, task

pytestmark = pytest.mark.slow

DAY = 86400


def snapshots(shop):
    return shop.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/looptk/snapshots").split()


def logs(shop):
    return sorted(path.stem for path in (shop.root / ".git/looptk").glob("*/W-*.log"))


def age(path, days):
    then = time.time() - days * DAY
    os.utime(path, (then, then))


def test_only_the_latest_finished_tasks_and_the_open_ones_are_kept(shop):
    coder = f"echo working; if [ $N = 2 ]; then {MISTAKEN}else {HONEST}fi"
    rows = [task(2), task(3), task(4)]
    shop.project(rows, coder, keep={"tasks": 1}, limits={"assists": 0})
    shop.looptk("run", "--keep-going", status=3)
    assert snapshots(shop) == ["W-2", "W-4"]
    assert logs(shop) == ["W-2", "W-4"]


def test_the_log_of_a_task_that_finished_long_ago_goes(shop):
    small_project(shop, "echo working\n" + HONEST)
    shop.looptk("run")
    shop.git("update-ref", "-d", "refs/looptk/snapshots/W-2")
    (log,) = (shop.root / ".git/looptk").glob("*/W-2.log")
    age(log, days=29)
    shop.looptk("run")
    assert logs(shop) == ["W-2"]
    age(log, days=31)
    shop.looptk("run")
    assert logs(shop) == []


def test_a_checkout_that_has_not_been_used_for_a_week_goes(shop):
    small_project(shop)
    shop.looptk("run")
    gate = shop.checkouts / "gates/gate-0"
    age(gate / ".git/HEAD", days=8)
    shop.looptk("run")
    assert eventually(lambda: not gate.exists())


def test_old_scratch_objects_go_and_nothing_needs_them(shop):
    small_project(shop)
    shop.looptk("run")
    objects = list((shop.root / ".git/looptk/objects").glob("??/*"))
    assert objects
    for file in objects:
        age(file, days=2)
    shop.looptk("run")
    left = [file for file in objects if file.exists()]
    assert all(file.stat().st_mtime > time.time() - DAY for file in left)
    shop.git("fsck", "--connectivity-only")
