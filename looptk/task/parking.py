"""Parking a task behind a followup, and the ways in which a person unparks it."""

from looptk.project import followups as deferring
from looptk.project import records
from looptk.project.project import CHORE, Project
from looptk.project.stops import Stuck
from looptk.state.edits import Edit
from looptk.state.followups import PARKED, Followup
from looptk.task.task import BASELINE, Task
from looptk.text import digest, slug
from looptk.trunk import closing, messages
from looptk.trunk import move as advance
from looptk.trunk.view import Trunk, test_files


def fingerprint(trunk: Trunk, name: str) -> str:
    """Changes with the row's criteria, its document or its tests."""
    if name not in trunk.rows:
        return trunk.code if name == BASELINE else "no row"
    row = trunk.rows[name]
    link = trunk.link(row)
    paths = [*(test_files(trunk, link) if link else ()), *filter(None, [row.file])]
    return digest(row.criteria, [trunk.objects.entry(trunk.commit, path) for path in paths])


def park(job: Task, stuck: Stuck) -> Followup:
    project = job.project
    item = Followup(
        title=stuck.why,
        source=job.id + PARKED,
        why=stuck.detail or stuck.why,
        resolves_when="a person runs `looptk resume`, or changes the row or its test",
        notes=_where(job),
    )
    with project.writing():
        trunk = job.session.trunk()
        edits, (item, *found) = deferring.adding(
            project, [item, *deferring.of_discoveries(job.id, job.record.discoveries)]
        )
        if pointers := closing.pointers_to(project, trunk, {job.id}):
            edits.append(Edit(project.places.next, "pointer", {"finished": pointers}))
        advance.record(
            project,
            messages.compose(
                f"Park {job.id}", [("Followup", each.id) for each in (item, *found)], [stuck.why]
            ),
            edits,
        )
        job.remember(parked=fingerprint(trunk, job.id), discoveries=[])
    return item


def unpark(
    project: Project, items: list[Followup], how: str, also: list[Edit] | None = None
) -> None:
    edits = [deferring.resolving(project, item, how) for item in items] + (also or [])
    title = (
        f"Unpark {', '.join(item.parks or item.id for item in items)}"
        if items
        else "Resume the loop"
    )
    advance.record(
        project, messages.compose(title, [("Resolves", item.id) for item in items], [how]), edits
    )


def review_parked(project: Project, trunk: Trunk, pointed_at: str | None) -> None:
    """Unpark each task that a person has since changed, finished or pointed NEXT.md at."""
    still_open = {item.id for item in deferring.open_items(project)}
    for name, item in deferring.parked(project).items():
        is_chore = name not in trunk.rows and (name == BASELINE or name in still_open)
        key = CHORE + name if is_chore else slug(name)
        then = records.load(project, key).parked
        if not is_chore and name not in trunk.rows.open:
            unpark(project, [item], f"{name} is no longer open")
        elif not then:
            records.update(project, key, parked=fingerprint(trunk, name))
        elif then != fingerprint(trunk, name):
            unpark(
                project,
                [item],
                "trunk was changed" if is_chore else f"the row or the test of {name} was changed",
            )
        elif name == pointed_at:
            unpark(project, [item], f"{project.places.next} was pointed at {name}")


def restart(job: Task) -> None:
    """Called for a task that is not parked. If it was, its attempts start again, with whatever a person answered."""
    if job.record.parked:
        item = max(
            (each for each in deferring.listing(job.project) if each.parks == job.id),
            key=lambda each: each.number,
            default=None,
        )
        answer = item.notes.replace(_where(job), "").strip() if item else ""
        advice = (
            f"Asked about this: {item.why}\nA person answered: {answer}"
            if item and answer
            else job.record.advice
        )
        job.remember(
            parked="", attempts=0, assists=0, rounds={}, refused=False, decision="", advice=advice
        )


def _where(job: Task) -> str:
    return f"The work so far is on the branch {job.place.branch}."
