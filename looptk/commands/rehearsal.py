"""The checks of `doctor` that run something: all that `run` does before and after an agent."""

import posixpath
from collections import Counter
from collections.abc import Iterator

from looptk.errors import LooptkError
from looptk.loop import dry_run
from looptk.loop.preflight import Check
from looptk.loop.selection import Options
from looptk.pipeline.stages.hooks import CommitHooks
from looptk.project.stops import Reason, Stop
from looptk.referee.syntax import trees
from looptk.task import home_comparison
from looptk.task.session import Session
from looptk.text import clip, counted
from looptk.trunk import messages
from looptk.trunk.view import Trunk

_RED_TRUNK = (
    "Fix that, give the tests rows (looptk init --from-tests), "
    "or list them under `tests.known_failing`."
)


def checks(session: Session) -> Iterator[Check]:
    trunk = Trunk(session.project)
    try:
        baseline = session.suites.fresh_baseline(trunk)
    except LooptkError as error:
        yield Check.failed_with("trunk", error)
        return
    objections = trunk.bar().why_red(baseline)
    if objections:
        found = f"red: {objections[0].summary}"
        yield Check("trunk", found, f"{_RED_TRUNK}\n{clip(objections[0].detail, 1000)}".strip())
        return
    yield Check("trunk", f"green, with {counted(len(baseline.passed), 'test')} passed")

    warning = home_comparison.skipped_only_in_the_gate(session, trunk, baseline)
    if warning:
        found, _, remedy = warning.partition(". ")
        yield Check("skipped tests", found, remedy, required=False)
    yield _hooks(session, trunk)
    yield _next_run(session)


def _hooks(session: Session, trunk: Trunk) -> Check:
    name = "the repository's hooks"
    hooks = CommitHooks(session, trunk)
    try:
        hooks.require_usable(_a_source_file(trunk))
        row = next((each for each in trunk.rows if each.is_open), None)
        if row:
            subject = messages.subject(row, trunk.config.commit.subject)
            hooks.on_message(messages.compose(subject, [("Requirement", row.id)]))
    except Stop as stop:
        return Check(name, stop.why, stop.needs)
    return Check(name, "none stands in the way")


def _a_source_file(trunk: Trunk) -> list[str]:
    """Return one file of the commonest kind of source that a coder may change, if there is any."""
    paths = [path for path, entry in trunk.objects.files(trunk.commit) if entry.is_file]
    sources = [path for path in paths if trees.grammar_for(path)]
    kinds = Counter(posixpath.splitext(path)[1] for path in sources)
    for extension, _ in kinds.most_common(1):
        for path in sources:
            if path.endswith(extension) and not trunk.policy.rule_for(path):
                return [path]
    return []


def _next_run(session: Session) -> Check:
    name = "the next run"
    plan = dry_run.plan(session.project, Options())
    if plan["plan"]:
        return Check(name, f"starts with {plan['plan'][0]['id']}")
    if plan["stop"] in (Reason.DONE, Reason.BOUNDARY):
        return Check(name, f"has nothing to do: {plan['why']}")
    return Check(name, f"stops at once: {plan['why']}", plan["needs"] or "Run: looptk status")
