"""One task, through every stage that is on:

[discover] -> [plan] -> [spec] -> [tests] -> code -> check -> [challenge] -> [review]
  -> land -> [deploy]
"""

from dataclasses import replace

from looptk.pipeline import attempts, late_stages, statuses
from looptk.pipeline.attempts import Attempt
from looptk.pipeline.span import Span
from looptk.pipeline.stages import artefacts, challenge, deploy, discover
from looptk.pipeline.stages.code import Code
from looptk.pipeline.stages.plan import Plan
from looptk.pipeline.stages.protocol import Land, Stage, Verdict
from looptk.pipeline.stages.spec import Spec
from looptk.pipeline.stages.submission import Submission, as_it_stands
from looptk.pipeline.stages.tests import Tests
from looptk.project.stops import Reason, Stop
from looptk.referee import linked_tests
from looptk.task.report import Outcome, TaskReport
from looptk.task.task import Task
from looptk.text import argument

AHEAD_OF_THE_CODE: tuple[Stage, ...] = (Plan(), Spec(), Tests())


def work(task: Task, land: Land, span: Span = Span()) -> TaskReport:
    """Take a task as far as the span goes. Raises Stuck if it needs a person."""
    deploys = task.is_row and task.trunk().config.deploys
    closing_commit = _close_if_done_already(task, land, span)
    if closing_commit:
        return TaskReport(task.id, Outcome.STALE, commit=closing_commit)

    landing: Verdict | None = Verdict()
    if not _only_deployment_is_left(task):
        landing = _write_and_land(task, land, span)
    if not landing:
        return _left_at_the_end_of(span, task)
    if landing.is_proposed:
        report = TaskReport(
            task.id, Outcome.PROPOSED, task.assists, landing.commit, url=landing.url
        )
    elif deploys and "deploy" not in span:
        report = _left_at_the_end_of(span, task, landing.commit)
    elif deploys:
        evidence = deploy.deploy(task, landing.commit)
        report = TaskReport(task.id, Outcome.LANDED, task.assists, landing.commit or evidence)
    else:
        report = TaskReport(task.id, Outcome.LANDED, task.assists, landing.commit)
    return replace(report, set_aside=landing.set_aside)


def _close_if_done_already(task: Task, land: Land, span: Span) -> str | None:
    """Return the commit that closes a row for which no code is needed."""
    if not task.is_row or task.record.redo:
        return None
    commit = discover.by_test(task, land)
    if commit:
        return commit
    is_on = "discover" in task.trunk().config.stages and "discover" in span
    if is_on and not _only_deployment_is_left(task):
        return discover.by_agent(task)
    return None


def _only_deployment_is_left(task: Task) -> bool:
    """Return whether the code has landed. If its test fails again, it goes back to the coder."""
    trunk = task.trunk()
    if not task.is_row or not statuses.awaits_deployment(task.project.repository, trunk, task.id):
        return False
    link = task.link(trunk)
    if not link:
        return task.record.landed and trunk.has_the_landing_of(task.id)
    return linked_tests.still_pass(link, trunk.config, task.session.suites.baseline(trunk))


def _write_and_land(task: Task, land: Land, span: Span) -> Verdict | None:
    """Return the landing's verdict; None if the span ends before that."""
    while pass_stages_ahead(task, span) and _may_enter(task, Code.name, span):
        try:
            verdict = pass_stage(task, Code(land), span)
        except artefacts.Outdated:
            continue  # start again at the first stage
        return verdict if verdict.commit else None
    return None


def pass_stages_ahead(task: Task, span: Span = Span()) -> bool:
    """Pass each stage that comes before the code. Returns False if the span ends among them."""
    if next_stage_ahead(task) and task.record.has_code:
        with late_stages.stand_in_for(task) as apart:
            return pass_stages_ahead(apart, span)
    while stage := next_stage_ahead(task):
        if not _may_enter(task, stage.name, span):
            return False
        try:
            pass_stage(task, stage)
        except artefacts.Outdated:
            continue  # start again at the first stage
    return True


def next_stage_ahead(task: Task) -> Stage | None:
    """Drop any outdated artefacts, and return the first stage before the code that is due."""
    artefacts.drop_if_outdated(task)
    return _first_stage_due(task)


def has_a_stage_ahead(task: Task) -> bool:
    return _first_stage_due(task) is not None


def _first_stage_due(task: Task) -> Stage | None:
    if not task.is_row:
        return None
    view = task.view()
    stages = view.stages_for(task.row(view))
    for stage in AHEAD_OF_THE_CODE:
        is_due = stage.name in stages and stage.name not in task.record.finished
        has_its_agent = view.config.agents.playing(stage.role)  # by hand it may have none
        if is_due and has_its_agent and stage.wanted(task, view):
            return stage
    return None


def require_entry(task: Task, span: Span) -> None:
    """Raise the Stop that `work` would, if the span starts too late for this task."""
    if not statuses.awaits_deployment(task.project.repository, task.trunk(), task.id):
        stage = _first_stage_due(task)
        _may_enter(task, stage.name if stage else Code.name, span)


def pass_stage(task: Task, stage: Stage, span: Span = Span()) -> Verdict:
    """Make attempts until the work is accepted or the span ends. Raises Stuck if none is left."""
    # What a crash or a stop left on the branch is trusted as work, and never for its verdict.
    attempt = Attempt(as_it_stands(task, stage.guard))
    attempts.offer_approval(stage, attempt.submission)
    if attempt.submission.is_empty or task.record.redo:
        attempt = attempts.dispatch(task, stage)
    while True:
        objections = attempts.check(stage, attempt)
        if not objections:
            verdict = _after_the_check(stage, attempt.submission, span)
            if not verdict.objections:
                return verdict
            objections = list(verdict.objections)
        if late_stages.reject_weak_tests(task, objections):
            raise artefacts.Outdated(f"The tests for {task.id} are to be written again.")
        if artefacts.drop_if_outdated(task):  # no attempt can fix a conflict in a protected file
            raise artefacts.Outdated(
                f"What was written ahead of {task.id}'s code is out of date. Try again."
            )
        if not attempt.result:
            attempts.refuse_earlier_work(task, objections)
        elif not attempts.give_back_if_undermined(attempt.submission, objections):
            attempts.refuse(task, objections)
        attempt = attempts.dispatch(task, stage)


def _after_the_check(stage: Stage, submission: Submission, span: Span) -> Verdict:
    """Review and accept the work, as far as the span goes."""
    if span.last == "code":
        return Verdict()
    if span.last == "challenge":
        return Verdict(objections=challenge.face(submission))
    if span.last == "review":
        return Verdict(objections=stage.review(submission))
    return attempts.review_and_accept(stage, submission)


def _may_enter(task: Task, stage: str, span: Span) -> bool:
    """Return False if the span ends before this stage. Raises Stop if it starts after it."""
    if span.ends_before(stage):
        return False
    if not span.starts_after(stage):
        return True
    # `--from review` and `--from land` take up code that is on the branch.
    if stage == Code.name and span.first != "deploy" and not as_it_stands(task).is_empty:
        return True
    why = f"{task.id} cannot start at {span.first}: its {stage} stage is not through"
    needs = f"Run: looptk run --from {stage} {argument(task.id)}"
    raise Stop(Reason.BLOCKER, why, needs, noted=False)


def _left_at_the_end_of(span: Span, task: Task, landed: str | None = None) -> TaskReport:
    note = f"through {span.last}"
    if landed:
        note += "; its work is on trunk, not deployed"
    elif task.refs.tip():
        note += f"; its work is on {task.refs.branch}"
    return TaskReport(task.id, Outcome.STOPPED, task.assists, landed, note, left=True)
