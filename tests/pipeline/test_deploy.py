import pytest

from workshop import eventually, task

pytestmark = pytest.mark.slow


def deployed_project(shop, then, timeout=60):
    deploy = {
        "command": f"echo x >> {shop.spare}/deployed; {then}",
        "verify": f"test -e {shop.spare}/live",
        "timeout": timeout,
    }
    shop.project([task(2)], stages=["code", "deploy"], deploy=deploy)


def test_only_a_live_check_closes_a_landed_row(shop):
    deployed_project(shop, then="true", timeout=1)
    assert shop.json("run", status=3)["stop"] == "blocker"
    shop.looptk("verify", "--all", status=1)
    assert shop.rows()["W-2"]["status"] == "PARTIAL"

    (shop.spare / "live").touch()
    shop.looptk("resume")
    assert shop.json("run")["stop"] == "done"
    assert shop.calls() == ["W-2"]


def test_a_deployment_that_a_kill_cut_short_runs_again(shop):
    (shop.spare / "live").touch()  # the old version passes the check too
    deployed_project(shop, then=f"if mkdir {shop.spare}/begun; then sleep 100; fi")
    run = shop.spawn("run")
    eventually((shop.spare / "begun").exists)
    run.kill()
    run.wait()
    assert shop.json("run")["stop"] == "done"
    assert (shop.spare / "deployed").read_text() == "x\nx\n"
    assert shop.calls() == ["W-2"]


@pytest.mark.parametrize(
    "undo",
    [
        "git revert --no-edit HEAD",
        "git reset -q --hard HEAD~",
        "git checkout HEAD~ -- words; git commit -qm 'Not so'",
    ],
    ids=["revert", "reset", "by hand"],
)
def test_a_row_is_not_completed_once_its_work_is_off_trunk(shop, undo):
    (shop.spare / "live").touch()
    deployed_project(shop, then=f"{shop.meanwhile(undo)}true")
    shop.looptk("run", "--max-tasks", "1", status=None)
    has_the_work = "text * 2" in shop.on_trunk("words/w2.py")
    assert (shop.done() == ["W-2"]) == has_the_work
    assert (shop.spare / "deployed").read_text().count("x") == len(shop.calls())
