"""A row whose test passes on trunk is checked and reviewed like new work, before it closes."""

from collections.abc import Sequence
from typing import NamedTuple

from looptk.git.changes import Entry
from looptk.pipeline import statuses
from looptk.pipeline.stages import check, inspection, review
from looptk.pipeline.stages.review import Question
from looptk.pipeline.stages.submission import Submission, users_in
from looptk.project import claims
from looptk.referee import verify
from looptk.referee.guard import Ruling
from looptk.referee.links import Link
from looptk.referee.reading import mentions, outlines
from looptk.referee.results import Doubt, Objection
from looptk.task.task import Task
from looptk.text import to_bytes
from looptk.trunk.view import Trunk

_MOST_FILES = 5


class Examined(NamedTuple):
    objections: Sequence[Objection]
    doubts: tuple[Doubt, ...] = ()


def examine(task: Task, trunk: Trunk, link: Link) -> Examined:
    """Run the linked tests again, and have the code behind them checked and reviewed."""
    obstacle = statuses.objection_to_closing(task, trunk, link)
    if obstacle:
        return Examined([obstacle])
    since = claims.trunk_when_claimed(task.project, task.id)
    during_the_claim = trunk.open_files_as_at(since) if since else {}
    without = during_the_claim or _without_what_is_tested(task, trunk)
    tree = task.objects.tree(trunk.commit)
    start = task.objects.edit(tree, without)
    as_work = Submission(task, trunk.commit, trunk.commit, start, tree, Ruling())
    unmarked = check.without_xfail_markers(task, trunk, tree)

    task.say(f"testing {trunk.name}", "verify")
    suites = task.session.suites
    seen = suites.run_on_trunk(trunk, inspection.request_for(task, trunk, unmarked, without))
    objections = check.why_not_passed(suites, trunk, link, seen) or verify.gates(seen)
    doubts = inspection.doubts_from(task, trunk, seen)
    if not objections and trunk.config.reviews:
        question = Question(claim="Its linked test passes on trunk.", doubts=doubts)
        objections = review.review(as_work, "code", question)
    if not objections:
        inspection.require_allowed(task, trunk, as_work.seal("code", trunk), doubts)
    return Examined(objections, doubts)


def _without_what_is_tested(task: Task, trunk: Trunk) -> dict[str, Entry | None]:
    """Return the files whose functions the linked tests call, with those functions cut out."""
    users = users_in(task, trunk)
    names = users.names_under_test
    words = {word for file, _ in users.linked_tests for word in file.root.words}
    folders = {path.rpartition("/")[0] for path, _ in users.linked}
    paths = [path for path in users.sources_with(*sorted(names)) if not users.is_test(path)]
    named = [path for path in paths if mentions.stem(path) in words]
    nearby = [path for path in paths if path.rpartition("/")[0] in folders]
    files: dict[str, Entry | None] = {}
    for path in named or nearby or paths[:_MOST_FILES]:
        file = users.source(path)
        tested = [each.code for each in file.definitions if each.is_function and each.name in names]
        entry = task.objects.entry(trunk.commit, path)
        if tested and entry and len(files) < _MOST_FILES:
            files[path] = task.objects.write(to_bytes(outlines.without(file, tested)), entry.mode)
    return files
