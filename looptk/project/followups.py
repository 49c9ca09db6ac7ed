"""Reading and adding followups."""

import re
from collections.abc import Iterable
from dataclasses import replace

from looptk.project.project import Project
from looptk.referee.results import CaseResult
from looptk.state import followups
from looptk.state.edits import Edit
from looptk.state.followups import Followup


def listing(project: Project) -> list[Followup]:
    return followups.read(project.read(project.places.followups), project.places.followups)


def open_items(project: Project) -> list[Followup]:
    return [item for item in listing(project) if item.is_open]


def parked(project: Project) -> dict[str, Followup]:
    return {item.parks: item for item in open_items(project) if item.parks}


def adding(
    project: Project, items: Iterable[Followup], pending: Iterable[Followup] = ()
) -> tuple[list[Edit], list[Followup]]:
    """The edits that add these items, and the items numbered. One that is open already is not added again.

    Hold the lock from here until the edits are committed.
    """
    known, edits, numbered, highest = [*listing(project), *pending], [], [], None
    for item in items:
        twin = next((each for each in known if each.is_open and each.repeats(item)), None)
        if not twin:
            highest = (
                highest or max([_highest_ever(project), *(each.number for each in known)])
            ) + 1
            known.append(twin := replace(item, number=highest))
            fields = {"Severity": item.severity, "Source": item.source, "Why deferred": item.why}
            fields |= {"Resolves when": item.resolves_when} | (
                {"Notes": item.notes} if item.notes else {}
            )
            edits.append(
                Edit(
                    project.places.followups,
                    "add-followup",
                    {"number": highest, "title": item.title, "fields": fields},
                )
            )
        numbered.append(twin)
    return edits, numbered


def of_flaky(result: CaseResult) -> Followup:
    why = f"It failed, and passed on one rerun of the same commit. {result.detail[-400:]}"
    return Followup(f"{result.id} is flaky", "P3", "the gate", why, "a person has made it reliable")


def of_discoveries(task: str, found: list[dict[str, str]]) -> list[Followup]:
    """Only a person makes a followup urgent."""
    return [
        Followup(
            each["title"],
            "P3" if each["severity"].upper() == "P3" else "P2",
            f"found during {task} by an agent",
            each["why"] or "it is outside that task",
            each["resolves_when"] or "a person decides",
        )
        for each in found
    ]


def _highest_ever(project: Project) -> int:
    """Commits name followups, so a number is not used again even after its item is deleted."""
    options = ("--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-color")
    history = project.repository.git(
        "log", *options, project.trunk_ref, "--", project.places.followups
    )
    headings = (
        re.match(followups.HEADING, line[1:])
        for line in history.splitlines()
        if line.startswith("+")
    )
    return max((int(found[1]) for found in headings if found), default=0)


def resolving(project: Project, item: Followup, how: str) -> Edit:
    import datetime

    return Edit(
        project.places.followups,
        "resolve-followup",
        {"number": item.number, "how": f"{datetime.date.today()}, {how}"},
    )
