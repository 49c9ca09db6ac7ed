"""Parking a task behind a followup, and the ways in which a person unparks it."""

import contextlib
from collections.abc import Iterator, Sequence

from looptk.git.repository import Repository
from looptk.project import asks, followups, records
from looptk.project.names import BASELINE, SIDE_TASK
from looptk.project.project import Project
from looptk.project.records import Record
from looptk.project.stops import HOW_TO_ANSWER, Reason, Stuck
from looptk.state.backlog import Backlog
from looptk.state.edits import Edit
from looptk.state.followups import Followup, source_that_parks
from looptk.task.task import Task
from looptk.text import argument, digest, one_line, slug
from looptk.trunk import closing, messages, move
from looptk.trunk.view import Trunk


@contextlib.contextmanager
def if_stuck(task: Task) -> Iterator[None]:
    """Park the task if the block raises Stuck, and raise that again with the way to go on."""
    try:
        yield
    except Stuck as stuck:
        _add_the_agents_question(task, stuck)
        item = park(task, stuck)
        where = f"{item.id} in {task.project.places.followups}"
        stuck.needs = f"Read {where}. {_ways_on(task, stuck.needs)}"
        raise


def points_at(needs: str, item: Followup) -> bool:
    """Return whether a stop's advice is about this followup."""
    return needs.startswith(f"Read {item.id} ")


def _add_the_agents_question(task: Task, stuck: Stuck) -> None:
    question = task.record.question
    if not question or question in stuck.detail:
        return
    stuck.why = f"{stuck.why.rstrip('.')}. Its agent asks: {one_line(question, 200)}"
    stuck.detail = f"{question}\n\n{stuck.detail}".strip()
    if stuck.reason is Reason.BUDGET:
        stuck.needs = HOW_TO_ANSWER


def _ways_on(task: Task, advice: str) -> str:
    name = argument(task.id)
    retry = f"looptk retry {name}"
    approve = f"looptk approve {name}"
    if asks.is_a_question(task.record):
        return f"See what it asks for: looptk show {name}. To allow it: {approve}. Else: {retry}"
    ways = f"{advice}, then run: {retry}" if advice else f"Run: {retry}"
    if asks.pending(task.record):
        ways += f". If the work is right as it is: {approve}"
    return ways


def likely_answer(name: str, record: Record) -> str:
    verb = "approve" if asks.is_a_question(record) else "retry"
    return f"looptk {verb} {argument(name)}"


def command_for(project: Project, item: Followup) -> str:
    """Return the command with which a person answers a followup."""
    if not item.parks:
        return f"looptk followup resolve {item.id}"
    key = key_of(item.parks, project.files.backlog(), project.files.followups())
    return likely_answer(item.parks, records.load(project.repository, key))


def park(task: Task, stuck: Stuck) -> Followup:
    """Commit the followup that parks a task, with any that its agents found, and return it."""
    project = task.project
    answer = likely_answer(task.id, task.record)
    question = Followup(
        title=stuck.why,
        source=source_that_parks(task.id),
        why=stuck.detail or stuck.why,
        resolves_when=f"a person runs `{answer}`, or changes the row or its test",
        notes=_where_the_work_is(task),
    )
    question = project.secrets.all().within(question)
    found = followups.of_discoveries(task.id, task.record.discoveries)
    with project.lock.writing():
        trunk = task.trunk()
        edits, items = followups.adding(project.files, project.trunk, [question, *found])
        edits += closing.unpointing(project.files, trunk, task.id)
        trailers = [("Followup", item.id) for item in items]
        move.record(project, messages.compose(f"Park {task.id}", trailers, [stuck.why]), edits)
        task.remember(parked=_fingerprint(trunk, task.id), discoveries=[], question="")
    task.say(f"parked behind {items[0].id}")
    return items[0]


def unpark(
    project: Project, items: Sequence[Followup], how: str, also: Sequence[Edit] = ()
) -> None:
    """Resolve the followups that park tasks, in one commit with the edits in `also`."""
    edits = [followups.resolving(project.places.followups, item, how) for item in items]
    if items:
        title = f"Unpark {', '.join(item.parks or item.id for item in items)}"
    else:
        title = "Resume the loop"
    trailers = [("Resolves", item.id) for item in items]
    move.record(project, messages.compose(title, trailers, [how]), [*edits, *also])


def answering(project: Project, item: Followup | None, how: str) -> list[Edit]:
    """Return the edits that resolve the followup which parks a task, and clear a stop about it."""
    if not item:
        return []
    edits = [followups.resolving(project.places.followups, item, how)]
    note = project.files.pointer().note
    if note and points_at(note.needs, item):
        edits.append(Edit(project.places.next, "pointer", {"note": []}))
    return edits


def answered(
    repository: Repository, trunk: Trunk, items: Sequence[Followup], pointed_at: str | None
) -> dict[Followup, str]:
    """Return the followups whose task a person has since changed, closed or pointed NEXT.md at.

    Each comes with the words for how. Nothing is written.
    """
    answers = {}
    for name, item in followups.parked(items).items():
        key = key_of(name, trunk.rows, items)
        is_side_task = key.startswith(SIDE_TASK)
        then = records.load(repository, key).parked
        if not is_side_task and name not in trunk.rows.open:
            answers[item] = f"{name} is no longer open"
        elif not then:
            continue
        elif then != _fingerprint(trunk, name) and is_side_task:
            answers[item] = "trunk was changed"
        elif then != _fingerprint(trunk, name):
            answers[item] = f"the row or the test of {name} was changed"
        elif name == pointed_at:
            answers[item] = f"{trunk.places.next} was pointed at {name}"
    return answers


def record_fingerprints(repository: Repository, trunk: Trunk, items: Sequence[Followup]) -> None:
    """Give a fingerprint to each parked task that has none, after a kill or in a new clone."""
    for name in followups.parked(items):
        key = key_of(name, trunk.rows, items)
        if not records.load(repository, key).parked:
            records.update(repository, key, parked=_fingerprint(trunk, name))


def key_of(name: str, rows: Backlog, items: Sequence[Followup]) -> str:
    """Return the key of a parked task, which is a row, the repair of trunk or a followup."""
    side_tasks = {BASELINE, *(item.id for item in items if item.is_open)}
    if name in side_tasks and name not in rows:
        return SIDE_TASK + name
    return slug(name)


def _fingerprint(trunk: Trunk, name: str) -> str:
    """Return a value that changes with the row's criteria, its document or its tests."""
    if name not in trunk.rows:
        return trunk.code if name == BASELINE else "no row"
    row = trunk.rows[name]
    link = trunk.link(row)
    paths = trunk.test_files(link) if link else []
    if row.file:
        paths.append(row.file)
    return digest(row.criteria, [trunk.objects.entry(trunk.commit, path) for path in paths])


def restart_if_unparked(task: Task) -> None:
    """Give a task that was parked, and no longer is, fresh attempts and the person's answer."""
    if not task.record.parked:
        return
    task.remember(
        parked="",
        earlier_attempts=task.record.attempts_in_all,
        attempts=0,
        assists=0,
        given_back=0,
        idle_attempts=0,
        rejected_tests=0,
        rounds={},
        refused=False,
        decision="",
        advice=_persons_answer(task) or task.record.advice,
    )


def _persons_answer(task: Task) -> str:
    """Return what a person wrote in the Notes of the latest followup that parked the task."""
    items = [item for item in task.project.files.followups() if item.parks == task.id]
    if not items:
        return ""
    latest = max(items, key=lambda item: item.number)
    answer = latest.notes.replace(_where_the_work_is(task), "").strip()
    if not answer:
        return ""
    return f"Asked about this: {latest.why}\nA person answered: {answer}"


def _where_the_work_is(task: Task) -> str:
    return f"The work so far is on the branch {task.refs.branch}."
