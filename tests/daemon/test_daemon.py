import json
import plistlib
import signal

import pytest

from workshop import CSV, HONEST, MISTAKEN, eventually, table, task


def waiting(shop, words):
    def now():
        running = shop.json("status", status=None).get("running") or {}
        return words in (running.get("waiting") or "")

    eventually(now)


@pytest.mark.parametrize("flags", [(), pytest.param(("--poll",), marks=pytest.mark.slow)])
def test_committed_work_lands_and_broken_files_are_waited_out(shop, flags):
    shop.project([])
    daemon = shop.spawn("daemon", "--json", *flags)
    waiting(shop, "a new row")
    assert str(daemon.pid) in shop.looptk("daemon", status=1).stderr

    shop.write(CSV, table([]) + 'W-2,WORDS,"half saved')
    eventually(lambda: "bad quoting" in daemon.err.read_text())
    (shop.root / CSV).touch()
    shop.pose(2)
    shop.write(CSV, table([task(2)]).encode())
    waiting(shop, "W-2 is not committed")
    shop.git("switch", "--quiet", "--create", "elsewhere")
    waiting(shop, "is not checked out")
    shop.write(".looptk.yaml", "limits: [")
    shop.git("switch", "--quiet", "main")
    shop.commit()
    eventually(lambda: shop.done() == ["W-2"])

    daemon.send_signal(signal.SIGTERM)
    assert daemon.wait(30) == 0
    assert json.loads(daemon.out.read_text())["runs"] <= 4
    assert daemon.err.read_text().count("bad quoting") == 1 and shop.calls() == ["W-2"]


@pytest.mark.slow
def test_a_human_gate_holds_across_a_restart_until_the_followup_is_resolved(shop):
    shop.project([task(2), task(3)], coder=MISTAKEN, limits={"assists": 0})
    for _ in range(2):
        daemon = shop.spawn("daemon")
        eventually(lambda daemon=daemon: "waiting for a person" in daemon.err.read_text())
        daemon.terminate()
        assert daemon.wait(30) == 0
    assert shop.calls() == ["W-2"]
    shop.agent("coder", HONEST)
    shop.spawn("daemon")
    shop.looptk("followup", "resolve", "F1")
    waiting(shop, "a new row")
    assert shop.done() == ["W-2", "W-3"]
    shop.looptk("stop")
    waiting(shop, "looptk resume")


@pytest.mark.slow
def test_sigterm_keeps_the_work_and_a_restart_does_not_reset_the_runs_limit(shop):
    coder = HONEST + '[ $N != 3 ] || [ -e "$SPARE/busy" ] || { touch "$SPARE/busy"; sleep 100; }'
    shop.project([task(2), task(3), task(4)], coder=coder, limits={"tasks": 2})
    daemon = shop.spawn("daemon")
    eventually((shop.spare / "busy").exists)
    daemon.terminate()
    assert daemon.wait(30) == 0
    shop.spawn("daemon")
    waiting(shop, "which is its limit")
    assert shop.calls() == shop.done() == ["W-2", "W-3"]


def test_service_files_hold_the_repositorys_path(shop):
    shop.project([])
    assert plistlib.loads(shop.json("daemon", "--print-unit", "launchd")["unit"].encode())[
        "WorkingDirectory"
    ] == str(shop.root)
    assert (
        f"WorkingDirectory={shop.root}\n" in shop.json("daemon", "--print-unit", "systemd")["unit"]
    )
