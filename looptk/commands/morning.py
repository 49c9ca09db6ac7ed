"""`report` and `show`. The results are the `--json` objects."""

import datetime
from dataclasses import asdict
from typing import Any

from looptk.agents.usage import COUNTERS, Usage, amount
from looptk.commands.approval import described
from looptk.errors import Refusal
from looptk.project import asks, claims, costs, followups, journal, pulls, records
from looptk.project.costs import Spend
from looptk.project.project import Project
from looptk.referee import links
from looptk.state import aside
from looptk.task import parking, story
from looptk.task.report import Outcome, TaskReport
from looptk.text import argument, clip, slug

Facts = dict[str, Any]

_ONE_NIGHT = datetime.timedelta(hours=24)
_LONGEST_DIFF = 200_000
_BLANK_TASK = {k: v for k, v in asdict(TaskReport("", Outcome.STOPPED)).items() if k != "url"}
"""An earlier release's journal lacks some keys."""


def report(project: Project) -> Facts:
    """Return the last run's report, what needs a person now, and what the runs before it closed."""
    stops = [each for each in journal.entries(project.runtime) if each.get("report")]
    if not stops:
        raise Refusal(
            "No run has stopped here yet, so there is no report. To start one, run: looptk run"
        )
    last = stops[-1]
    tasks = [_BLANK_TASK | task for task in last["report"]["tasks"]]
    since = _a_night_before(str(last.get("time")))
    recent = [each["report"] for each in stops[:-1] if str(each.get("time")) >= since]
    earlier = {
        task["id"]: _BLANK_TASK | task
        for each in recent
        for task in each["tasks"]
        if task["commit"]
    }
    for task in tasks:
        earlier.pop(task["id"], None)
    project.lock.settle()
    return {
        **last["report"],
        "tasks": [_as_it_is_now(project, task) for task in tasks],
        "earlier": [_as_it_is_now(project, task) for task in earlier.values()],
        "needs": _unless_answered(project, last["report"]["needs"]),
        "needs_you": story.needs_you(project),
    }


def _unless_answered(project: Project, needs: str | None) -> str | None:
    """Return a stop's advice, unless the followup that it points at has been resolved since."""
    resolved = (item for item in project.files.followups() if not item.is_open)
    if needs and any(parking.points_at(needs, item) for item in resolved):
        return None
    return needs


def _as_it_is_now(project: Project, task: Facts) -> Facts:
    """A task may have been undone or skipped since, and what was proposed may have been merged."""
    backlog = project.files.backlog()
    if task["id"] in backlog.set_aside:
        return task | {"note": f"since set aside ({backlog.set_aside[task['id']]})"}
    if task["outcome"] != Outcome.PROPOSED or task["id"] in backlog.open:
        return task
    landing = story.landing_of(project, task["id"])
    if not landing:
        return task
    return task | {"outcome": Outcome.LANDED, "commit": landing.commit, "proof": landing.proof}


def _a_night_before(time: str) -> str:
    try:
        return (datetime.datetime.fromisoformat(time) - _ONE_NIGHT).strftime("%Y-%m-%dT%H:%M:%SZ")
    except ValueError:
        return time


def show(project: Project, name: str) -> Facts:
    """Return one task's whole story."""
    project.lock.settle()
    backlog = project.files.backlog()
    backlog.require(name)
    row = backlog[name]
    record = records.load(project.repository, slug(name))
    landing = story.landing_of(project, name)
    if row.is_open and not record.landed and name not in backlog.awaiting_merge:
        landing = None  # of an earlier time, before the row was reopened
    commit = landing.commit if landing else None
    url = "".join(landing.trailers.get("Pull-request", [])) if landing else ""
    proposal = pulls.load(project.repository, slug(name))
    if proposal and row.is_open:
        commit = proposal.head if landing else None
        url = proposal.where
    report = TaskReport(name, Outcome.LANDED, commit=commit, url=url if "://" in url else None)
    told = asdict(story.told(project, report))
    for key in ("outcome", "assists", "note", "left"):
        del told[key]

    versions = story.revisions(project, name, landing)
    link = str(links.parse(row.test_module, row.test_function))
    events = [each for each in journal.entries(project.runtime) if each.get("task") == name]
    return told | {
        "status": row.status,
        "test": (landing.test if landing else link) or None,
        "set_aside": landing.trailers.get("Set-aside", []) if landing else [],
        "waits_for": _waits_for(project, name) if row.is_open else None,
        "to_approve": [described(ask) for ask in asks.pending(record)],
        "approved_by": landing.trailers.get("Approved-by", []) if landing else [],
        "note": record.note,
        "refusals": record.tried,
        "sent_back_for": [each for of_a_stage in record.findings.values() for each in of_a_stage],
        "events": events,
        "usage": costs.totalled(_spend(name, each) for each in events if each.get("role")),
        "patch": _patch(project, *versions) if versions else "",
    }


def _waits_for(project: Project, name: str) -> Facts | None:
    item = followups.parked(project.files.followups()).get(name)
    if item:
        command = parking.command_for(project, item)
        return {"what": f"{item.id}: {item.title}", "detail": item.why, "command": command}
    backlog = project.files.backlog()
    if backlog.set_aside.get(name) == aside.ISSUE_EDITED:
        old_words = f"To keep the old words: looptk retry {argument(name)}"
        detail = "\n".join(records.load(project.repository, slug(name)).issue_edit.values())
        what = f"its issue was edited, and now reads as follows. {old_words}"
        return {"what": what, "detail": detail, "command": f"looptk approve {argument(name)}"}
    if name in backlog.awaiting_merge and name not in backlog.set_aside:
        what = f"the merge of {backlog.awaiting_merge[name]}"
        return {"what": what, "detail": "", "command": None}
    if name in backlog.set_aside:
        what = f"it is set aside ({backlog.set_aside[name]})"
        return {"what": what, "detail": "", "command": f"looptk retry {argument(name)}"}
    holder = claims.held(project).get(name)
    blockers = backlog.blockers(name)
    if holder or blockers:
        what = f"it is {holder}" if holder else f"{', '.join(blockers)} must be complete first"
        return {"what": what, "detail": "", "command": None}
    return None


def _spend(name: str, event: Facts) -> Spend:
    figures = event.get("usage") or {}
    usage = Usage(None, **{key: amount(figures.get(key)) for key in (*COUNTERS, "cost")})
    return Spend(name, event["role"], None, usage)


def _patch(project: Project, old: str, new: str) -> str:
    objects = project.repository.objects
    without_state = [objects.edit(each, dict.fromkeys(project.places)) for each in (old, new)]
    return project.secrets.all().text(clip(objects.patch(*without_state), _LONGEST_DIFF))
