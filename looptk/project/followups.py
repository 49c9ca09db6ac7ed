"""The edits that add and resolve followups, and the tasks that wait behind them."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import replace

from looptk.project.state_files import StateFiles
from looptk.project.trunk_branch import TrunkBranch
from looptk.referee.results import CaseResult
from looptk.state.edits import Edit
from looptk.state.followups import HEADING, Followup
from looptk.text import one_line


def parked(items: Iterable[Followup]) -> dict[str, Followup]:
    """Return, for each parked task, the open followup that parks it."""
    return {item.parks: item for item in items if item.is_open and item.parks}


def adding(
    files: StateFiles,
    trunk: TrunkBranch,
    items: Iterable[Followup],
    pending: Iterable[Followup] = (),
) -> tuple[list[Edit], list[Followup]]:
    """Return the edits that add these items, and the items with their numbers.

    One that is open already is not added again. `pending` are items that earlier commits of the
    same move add. Hold the lock from here until the edits are committed.
    """
    path = files.places.followups
    known = [*files.followups(), *pending]
    edits = []
    numbered = []
    for item in items:
        same = next((each for each in known if each.is_open and each.repeats(item)), None)
        if same:
            numbered.append(same)
            continue
        highest = max([_highest_ever(trunk, path), *(each.number for each in known)])
        new = replace(item, number=highest + 1)
        known.append(new)
        numbered.append(new)
        edits.append(_addition(path, new))
    return edits, numbered


def _addition(path: str, item: Followup) -> Edit:
    fields = {
        "Severity": item.severity,
        "Source": item.source,
        "Why deferred": item.why,
        "Resolves when": item.resolves_when,
    }
    if not item.parks:
        fields["To answer"] = f"`looptk followup resolve {item.id}`, or `promote` to make it a row"
    if item.notes:
        fields["Notes"] = item.notes
    arguments = {"number": item.number, "title": item.title, "fields": fields}
    return Edit(path, "add-followup", arguments)


def _highest_ever(trunk: TrunkBranch, path: str) -> int:
    """Return the highest number in the file's history. Commits name them, so none is reused."""
    options = ("--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-color")
    history = trunk.repository.git("log", *options, trunk.ref, "--", path)
    added = (line[1:] for line in history.splitlines() if line.startswith("+"))
    headings = (re.match(HEADING, line) for line in added)
    return max((int(heading[1]) for heading in headings if heading), default=0)


def resolving(path: str, item: Followup, how: str) -> Edit:
    """Return the edit that moves an item under Resolved, with today's date and `how`."""
    arguments = {"number": item.number, "how": f"{datetime.date.today()}, {how}"}
    return Edit(path, "resolve-followup", arguments)


def of_flaky(result: CaseResult) -> Followup:
    return Followup(
        title=f"{result.id} is flaky",
        severity="P3",
        source="the gate",
        why=f"It failed, and passed on one rerun of the same commit. {result.detail[-400:]}",
        resolves_when="a person has made it reliable",
    )


def of_question(task: str, question: str) -> Followup:
    """Return the followup for what an agent asked, where its work landed without an answer."""
    return Followup(
        title=f"An agent asked about {task}: {one_line(question, 150)}",
        severity="P3",
        source=f"asked during {task} by an agent",
        why=f"The work landed without an answer. {question}",
        resolves_when="a person has seen that the work fits the answer",
    )


def of_discoveries(task: str, found: list[dict[str, str]]) -> list[Followup]:
    """Return followups for what an agent found. None is urgent: only a person decides that."""
    return [
        Followup(
            title=each["title"],
            severity="P3" if each["severity"].upper() == "P3" else "P2",
            source=f"found during {task} by an agent",
            why=each["why"] or "it is outside that task",
            resolves_when=each["resolves_when"] or "a person decides",
        )
        for each in found
    ]
