import json
import plistlib

import pytest

from workshop import CSV, HONEST, MISTAKEN, eventually, table, task


def until_it_waits_for(shop, words):
    def is_waiting():
        running = shop.json("status", status=None).get("running") or {}
        return words in (running.get("waiting") or "")

    eventually(is_waiting)


def idle_daemon(shop, *flags):
    shop.project([])
    daemon = shop.spawn("daemon", "--json", *flags)
    until_it_waits_for(shop, "a new row")
    return daemon


def end(daemon):
    daemon.terminate()
    assert daemon.wait(30) == 0


def add_a_task(shop):
    shop.pose(2)
    shop.write(CSV, table([task(2)]).encode())


def test_a_second_daemon_is_refused_and_names_the_first(shop):
    daemon = idle_daemon(shop)
    assert str(daemon.pid) in shop.looptk("daemon", status=1).stderr


@pytest.mark.parametrize("flags", [(), pytest.param(("--poll",), marks=pytest.mark.slow)])
def test_a_new_row_lands_once_it_is_committed(shop, flags):
    daemon = idle_daemon(shop, *flags)
    add_a_task(shop)
    until_it_waits_for(shop, "W-2 is not committed")
    shop.commit()
    eventually(lambda: shop.done() == ["W-2"])
    end(daemon)
    assert json.loads(daemon.out.read_text())["runs"] <= 4
    assert shop.calls() == ["W-2"]


@pytest.mark.slow
def test_a_half_saved_csv_is_reported_once_and_waited_out(shop):
    daemon = idle_daemon(shop)
    shop.write(CSV, table([]) + 'W-2,WORDS,"half saved')
    eventually(lambda: "bad quoting" in daemon.err.read_text())
    (shop.root / CSV).touch()
    add_a_task(shop)
    until_it_waits_for(shop, "W-2 is not committed")
    assert daemon.err.read_text().count("bad quoting") == 1


@pytest.mark.slow
def test_it_waits_while_home_is_in_a_merge(shop):
    idle_daemon(shop)
    other = shop.git("commit-tree", "-p", "main", "-m", "Other", "main^{tree}")
    shop.git("merge", "--no-ff", "--no-commit", other)
    shop.write("NEXT.md", "# Next\n")
    until_it_waits_for(shop, "middle of a merge")
    shop.git("merge", "--abort")
    until_it_waits_for(shop, "a new row")


@pytest.mark.slow
def test_broken_settings_leave_the_last_good_ones_in_force(shop):
    idle_daemon(shop)
    add_a_task(shop)
    shop.write(".looptk.yaml", "limits: [")
    shop.commit()
    eventually(lambda: shop.done() == ["W-2"])


@pytest.mark.slow
def test_a_stop_holds_across_a_restart_until_its_followup_is_resolved(shop):
    shop.project([task(2), task(3)], coder=MISTAKEN, limits={"assists": 0})
    for _ in range(2):
        daemon = shop.spawn("daemon")
        until_it_waits_for(shop, "a person")
        end(daemon)
    assert shop.calls() == ["W-2"]
    shop.agent("coder", HONEST)
    shop.spawn("daemon")
    shop.looptk("followup", "resolve", "F1")
    until_it_waits_for(shop, "a new row")
    assert shop.done() == ["W-2", "W-3"]


@pytest.mark.slow
def test_stop_holds_an_idle_daemon_until_resume(shop):
    idle_daemon(shop)
    shop.looptk("stop")
    until_it_waits_for(shop, "looptk resume")


@pytest.mark.slow
def test_a_restart_keeps_the_work_and_does_not_reset_the_runs_limit(shop):
    hang_once = '[ $N != 3 ] || [ -e "$SPARE/busy" ] || { touch "$SPARE/busy"; sleep 100; }'
    shop.project([task(2), task(3), task(4)], HONEST + hang_once, limits={"tasks": 2})
    daemon = shop.spawn("daemon")
    eventually((shop.spare / "busy").exists)
    end(daemon)
    shop.spawn("daemon")
    until_it_waits_for(shop, "which is its limit")
    assert shop.calls() == shop.done() == ["W-2", "W-3"]


def test_the_launchd_file_holds_the_repositorys_path(shop):
    shop.project([])
    unit = shop.json("daemon", "--print-unit", "launchd")["unit"]
    assert plistlib.loads(unit.encode())["WorkingDirectory"] == str(shop.root)


def test_the_systemd_file_holds_the_repositorys_path(shop):
    shop.project([])
    unit = shop.json("daemon", "--print-unit", "systemd")["unit"]
    assert f"WorkingDirectory={shop.root}\n" in unit
