"""The pipeline's own steps, taken one at a time. Every one goes through `take`."""

import contextlib
import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from looptk.commands.steering import require_committed
from looptk.errors import FileError, LooptkError, Refusal
from looptk.loop import preflight, pruning
from looptk.pipeline import attempts, late_stages, sequence, statuses
from looptk.pipeline.stages import already_done, deploy, inspection, land, review
from looptk.pipeline.stages.code import Code
from looptk.pipeline.stages.plan import Plan
from looptk.pipeline.stages.protocol import Verdict, feedback_of
from looptk.pipeline.stages.submission import Submission, as_it_stands
from looptk.pipeline.statuses import Examined, Verified
from looptk.project import claims, followups, ready, run_lock
from looptk.project.project import Project
from looptk.project.stops import Stuck
from looptk.referee import linked_tests
from looptk.referee.results import Objection
from looptk.referee.verify import linked as why_not_proved
from looptk.state.requirements import Requirement, Status
from looptk.task import agent_calls, parking
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import argument
from looptk.trunk import move
from looptk.trunk.move import TrunkMoved

Facts = dict[str, Any]

_CODE = Code(land.alone)


class Kind(enum.Enum):
    LOOKS = enum.auto()
    """It changes no task and no row."""
    LANDS = enum.auto()
    """It judges work that is there. It needs no claim and no coder, and a parked task will do."""
    WORKS = enum.auto()
    """It has an agent work on the task. It claims the task, and the claim stands afterwards."""


@dataclass(frozen=True)
class Step:
    kind: Kind
    run: Callable[[Task], Facts]


@dataclass(frozen=True)
class Caller:
    owner: str
    is_stated: bool
    """The name was given, and is not a default."""

    @classmethod
    def named(cls, option: str | None) -> "Caller":
        """Return the caller that `--owner` or LOOPTK_OWNER names, else the user."""
        return cls(claims.owner_named(option), claims.stated_owner(option) is not None)


def take(step: Step, session: Session, name: str | None, caller: Caller) -> Facts:
    """Take one step on a task that is the caller's or nobody's, and park it if it gets stuck."""
    project = session.project
    if step.kind is Kind.LOOKS:
        preflight.require_runners(session.trunk.current())
    else:
        preflight.require(project)
    project.lock.settle()
    task = Task(session, claims.require_task(project, name, caller.owner), by_hand=True)
    require_committed(project, task.trunk(), task.id)
    owner = _acting_owner(project, task.id, caller, step.kind)
    if step.kind is Kind.LOOKS:
        return step.run(task)

    for rows in (project.files.backlog(), task.trunk().rows):
        why = ready.why_not_for_anyone(task.id, rows)
        if why:
            raise Refusal(f"{task.id} {why}")
    parked_behind = followups.parked(project.files.followups()).get(task.id)
    if step.kind is Kind.WORKS and parked_behind:
        advice = f"To try again, run: looptk retry {argument(task.id)}"
        raise Refusal(f"{task.id} is parked behind {parked_behind.id}. {advice}")
    task.owner = owner
    claim = _claimed(task, owner) if step.kind is Kind.WORKS else contextlib.nullcontext()
    with session.trunk.pinning(), claim, _in_the_persons_worktree(task), parking.if_stuck(task):
        if not parked_behind:
            parking.restart_if_unparked(task)
        facts = step.run(task)
    if step.kind is Kind.LANDS and not run_lock.current(project.runtime):
        pruning.prune(project)
    return facts


@contextlib.contextmanager
def _in_the_persons_worktree(task: Task) -> Iterator[None]:
    """An agent works in a checkout of looptk's own. What it wrote is then brought across."""
    task.worktree.hand_back()  # from a step that was killed
    try:
        yield
    finally:
        task.worktree.hand_back()


@contextlib.contextmanager
def _claimed(task: Task, owner: str) -> Iterator[None]:
    """Claim the task. The claim stands afterwards, unless the step is refused before it begins."""
    preflight.require_tools(task.project, task.trunk())
    claimed = claims.claim(task.project, task.id, owner)
    try:
        yield
    except (Refusal, FileError):
        if not claimed.reattached and not task.worktree.checkout():
            claims.release(task.project, task.id, owner)
        raise


def _acting_owner(project: Project, name: str, caller: Caller, kind: Kind) -> str:
    """Return the owner for whom the step is taken. Raises Refusal if the task is another's."""
    holder = claims.held(project).get(name)
    if not holder or holder.owner == caller.owner:
        return caller.owner
    is_in_its_worktree = claims.task_here(project) == name
    if kind is Kind.LOOKS:
        may_act = is_in_its_worktree or not caller.is_stated  # an agent checks its own work so
    elif not holder.is_loops:
        may_act = is_in_its_worktree and not caller.is_stated
    elif run_lock.current(project.runtime):
        raise Refusal(f"The loop is working on {name}. Let it finish, or run: looptk stop")
    else:
        may_act = kind is Kind.LANDS  # the run has died, and anyone may land what it left
    if not may_act:
        raise claims.taken(holder)
    return holder.owner


def _check(task: Task) -> Facts:
    row = _require_provable(task)
    submission = as_it_stands(task)
    objections = _CODE.check(submission)
    set_aside = submission.ruling.set_aside
    inspected = inspection.of(submission, task.trunk())
    doubts = inspected.doubts if inspected and not submission.is_empty else ()
    return Verified(task.id, objections, row.status, set_aside=set_aside, doubts=doubts).as_json()


def _require_provable(task: Task) -> Requirement:
    """Return the row, as long as a test or a review can judge its work."""
    view = task.view()
    row = view.rows[task.id]
    may_get_a_test = "tests" in view.stages_for(row) and view.config.agents.playing("tester")
    if view.link(row) or ((view.config.reviews or may_get_a_test) and task.refs.tip()):
        return row
    line = view.rows.table.line(view.rows.rows[task.id])
    raise Refusal(
        f"{view.places.requirements}:{line}: {task.id} names no test that looptk can run. "
        "Commit its test_module and test_function."
    )


def _verify(task: Task) -> Facts:
    """Land the task's work if it has any, else test trunk. Then deploy, if that is on."""
    _require_provable(task)
    submission = as_it_stands(task)
    trunk = task.trunk()
    has_work = not submission.is_empty or submission.ruling.objections
    if has_work or not task.link(trunk):
        verified = _land(submission)
        is_to_deploy = trunk.config.deploys and not verified.objections
    else:
        verified = _verify_on_trunk(task)
        is_to_deploy = statuses.NOT_LIVE in verified.objections
    if is_to_deploy:
        evidence = deploy.deploy(task, verified.commit)
        commit = verified.commit or evidence
        verified = replace(
            verified, objections=(), status=Status.COMPLETE, changed=True, commit=commit
        )
    return verified.as_json()


def _verify_on_trunk(task: Task) -> Verified:
    """Judge the row by the code that trunk has: the suite, the gates, the checks and review."""
    for _ in range(move.TRIES):
        trunk = task.trunk()
        row = task.row(trunk)
        link = trunk.link(row)
        awaits_deployment = statuses.awaits_deployment(task.project.repository, trunk, task.id)
        if not link or not row.is_open or awaits_deployment:
            return statuses.verify_trunk(task.session, task.id)[0]
        seen = task.session.suites.fresh_baseline(trunk)
        statuses.require_sound(seen, trunk)
        tests = linked_tests.compare(link, trunk.config, seen, None)
        objections = why_not_proved(tests, trunk.config) or trunk.bar().why_red(seen)
        examined = Examined(objections) if objections else already_done.examine(task, trunk, link)
        if examined.objections:
            return Verified(task.id, examined.objections, row.status)
        with contextlib.suppress(TrunkMoved):
            return statuses.close(task, trunk, examined, "verified")
    raise statuses.keeps_moving(trunk, task.id)


def _land(submission: Submission) -> Verified:
    task = submission.task
    set_aside = submission.ruling.set_aside
    verdict = _judge_and_land(submission)
    if verdict.commit:
        status = Status.PARTIAL if verdict.is_proposed else Status.COMPLETE
        return Verified(
            task.id, (), status, True, verdict.commit, set_aside, verdict.doubts, verdict.url
        )

    task.remember(feedback=feedback_of(verdict.objections))
    # It is parked as in a run, and the answer is still the objections.
    with contextlib.suppress(Stuck), parking.if_stuck(task):
        attempts.stuck_if_a_person_must_decide(task, verdict.objections)
    reopened = False
    if task.id not in task.trunk().rows.open:
        reopened = any(each.changed for each in statuses.verify_trunk(task.session, task.id))
    status = task.trunk().rows[task.id].status
    return Verified(task.id, verdict.objections, status, reopened, None, set_aside)


def _judge_and_land(submission: Submission) -> Verdict:
    task = submission.task
    while True:
        if not submission.is_empty and sequence.has_a_stage_ahead(task):
            task.remember(has_code=True)
            sequence.pass_stages_ahead(task)
            submission = as_it_stands(task)
        attempts.offer_approval(_CODE, submission)
        objections = _CODE.check(submission)
        if not objections:
            return attempts.review_and_accept(_CODE, submission)
        if not late_stages.reject_weak_tests(task, objections):
            return Verdict(objections=objections)


def verify_every_row(session: Session) -> Facts:
    """Test trunk once, and correct the status of each row that has a linked test."""
    preflight.require(session.project)
    rows = statuses.verify_trunk(session, None)
    passed = not any(row.objections for row in rows)
    return {"passed": passed, "rows": [row.as_json() for row in rows]}


def verify(session: Session, name: str | None, caller: Caller, every: bool) -> Facts:
    """Verify one task, or with `every`, each row."""
    if not every:
        return take(VERIFY, session, name, caller)
    if name is not None:
        raise LooptkError("Give an id or --all, not both.")
    return verify_every_row(session)


def _draft(task: Task) -> Facts:
    stage = Plan()
    view = task.view()
    if not stage.wanted(task, view):
        raise Refusal(f"{task.id} already has its document, {task.row(view).file}.")
    sequence.pass_stage(task, stage)
    return {**_record_verdict(task, []), "path": task.record.cells["requirement_file"]}


def _dispatch(task: Task) -> Facts:
    sequence.pass_stages_ahead(task)
    attempt = attempts.dispatch(task, _CODE)
    assert attempt.result
    verdict = _record_verdict(task, attempts.check(_CODE, attempt))
    return {**verdict, "status": attempt.result.status, "attempt": task.record.attempts}


def _review(task: Task) -> Facts:
    agent_calls.require_agent(task.trunk().config, "reviewer")
    submission = as_it_stands(task)
    objections = _CODE.check(submission) or _CODE.review(submission)
    if not objections and not submission.is_empty:  # this verb asks even where the stage is off
        objections = review.review(submission, _CODE.name)
    return {**_record_verdict(task, objections), "remarks": task.record.remarks.get(_CODE.name, [])}


def _escalate(task: Task) -> Facts:
    if not task.record.refused:
        advice = f"To make one: looptk dispatch {argument(task.id)}"
        raise Refusal(f"{task.id} has no failed attempt to escalate. {advice}")
    decision = attempts.decide_next(task, sequence.next_stage_ahead(task) or _CODE)
    return {**_record_verdict(task, []), "decision": decision, "brief": task.record.advice}


def _record_verdict(task: Task, objections: Sequence[Objection]) -> Facts:
    """Record any refusal as the loop would, and return the keys that these steps share."""
    if objections and not late_stages.reject_weak_tests(task, objections):
        attempts.refuse(task, objections)
    return {
        "id": task.id,
        "passed": not objections,
        "objections": [asdict(each) for each in objections],
        "set_aside": [],
    }


CHECK = Step(Kind.LOOKS, _check)
VERIFY = Step(Kind.LANDS, _verify)
DRAFT = Step(Kind.WORKS, _draft)
DISPATCH = Step(Kind.WORKS, _dispatch)
REVIEW = Step(Kind.WORKS, _review)
ESCALATE = Step(Kind.WORKS, _escalate)
