"""`decide`, asked directly about real repositories."""

import pytest

from looptk.commands.opening import open_project
from looptk.loop import backlog_view
from looptk.loop.selection import (
    FinishMilestone,
    Options,
    Progress,
    SolveFollowup,
    StartTask,
    Wait,
    decide,
)
from looptk.trunk.view import Trunk

from workshop import task

DUE = "## Open\n\n### F1 — tidy\n**Resolves when:** 2001-01-01\n"


def view_of(shop, rows, **settings):
    shop.project(rows, **settings)
    project = open_project(shop.root, print)
    return backlog_view.look(project, Trunk(project), None)


def test_a_task_under_way_is_passed_over(shop):
    view = view_of(shop, [task(1), task(2)])
    assert decide(view, Options(), Progress(busy=frozenset({"W-1"}))) == StartTask("W-2")


def test_a_stop_waits_for_a_lane_that_may_unblock_a_row(shop):
    view = view_of(shop, [task(1), task(2, dependencies="W-1")])
    assert decide(view, Options(), Progress(busy=frozenset({"W-1"}))) == Wait()


def test_a_task_under_way_counts_against_the_limit(shop):
    view = view_of(shop, [task(1), task(2)])
    assert decide(view, Options(max_tasks=1), Progress(busy=frozenset({"W-1"}))) == Wait()


def test_nothing_starts_while_trunk_is_repaired(shop):
    view = view_of(shop, [task(1)])
    assert decide(view, Options(), Progress(busy=frozenset({"baseline"}))) == Wait()


def test_an_urgent_followup_does_not_wait_for_a_lane(shop):
    shop.write("followups.md", "## Open\n\n### F1 — fire\n**Severity:** P0\n")
    view = view_of(shop, [task(1), task(2)])
    assert decide(view, Options(), Progress(busy=frozenset({"W-1"}))).reason == "blocker"


def test_a_due_followup_comes_before_a_row(shop):
    shop.write("followups.md", DUE)
    view = view_of(shop, [task(1)], followups="solve")
    assert decide(view, Options(), Progress()) == SolveFollowup(view.followups[0])


def test_a_run_of_named_rows_solves_no_followup(shop):
    shop.write("followups.md", DUE)
    view = view_of(shop, [task(1)], followups="solve")
    assert decide(view, Options(ids=("W-1",)), Progress()) == StartTask("W-1")


@pytest.mark.parametrize(("policy", "goes_on"), [("stop", False), ("continue", True)])
def test_the_end_of_a_milestone(shop, policy, goes_on):
    view = view_of(shop, [task(1), task(2, phase="2")], milestones=policy).after_closing("W-1")
    decision = decide(view, Options(), Progress(ended=1, landed=1))
    assert isinstance(decision, FinishMilestone)
    assert decision.name == "M1"
    assert (decision.then is None) == goes_on
