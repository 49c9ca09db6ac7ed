from crashing import small_project
from workshop import MISTAKEN, task


def test_one_task_lands_and_the_scheduler_is_told_to_come_back_soon(shop):
    shop.project([task(2), task(3)])
    assert shop.json("run", "--once")["wake_after"] == 60
    assert shop.done() == ["W-2"]


def test_a_scheduler_answers_no_stop(shop):
    small_project(shop, MISTAKEN, limits={"assists": 0})
    for _ in range(2):
        report = shop.json("run", "--once", status=3)
        assert report["stop"] == "budget"
        assert report["wake_after"] == 3600
    assert shop.calls() == ["W-2"]


def test_the_report_names_the_milestone_that_was_worked_on(shop):
    shop.project([task(2), task(3, phase="2")], milestones="continue")
    assert shop.json("run", "--once")["milestone"] == "M1"
