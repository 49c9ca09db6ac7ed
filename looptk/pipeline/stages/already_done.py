"""A row whose test passes on trunk is checked and reviewed like new work, before it closes."""

from looptk.git.changes import Entry
from looptk.pipeline import statuses
from looptk.pipeline.stages import approvals, check, inspection, review
from looptk.pipeline.stages.review import Question
from looptk.pipeline.stages.submission import Submission, users_in
from looptk.pipeline.statuses import Examined
from looptk.project import claims
from looptk.referee import verify
from looptk.referee.edited import as_text
from looptk.referee.guard import Ruling
from looptk.referee.links import Link
from looptk.referee.reading import mentions, outlines, source
from looptk.referee.reading.code import Code
from looptk.referee.reading.source import Source
from looptk.task.task import Task
from looptk.text import to_bytes
from looptk.trunk.view import Trunk

_MOST_FILES = 5


def examine(task: Task, trunk: Trunk, link: Link) -> Examined:
    """Run the linked tests again, and have the code behind them checked and reviewed."""
    obstacle = statuses.objection_to_closing(task, trunk, link)
    if obstacle:
        return Examined([obstacle])
    without = _without_the_work(task, trunk)
    tree = task.objects.tree(trunk.commit)
    start = task.objects.edit(tree, without)
    as_work = Submission(task, trunk.commit, trunk.commit, start, tree, Ruling())
    unmarked = check.without_xfail_markers(task, trunk, tree)

    task.say(f"testing {trunk.name}", "verify")
    suites = task.session.suites
    seen = suites.run_on_trunk(trunk, inspection.request_for(task, trunk, unmarked, without))
    objections = check.why_not_passed(suites, trunk, link, seen)
    objections = objections or verify.gates(seen, trunk.config)
    doubts = inspection.doubts_from(task, trunk, seen)
    if not objections and trunk.config.reviews:
        question = Question(claim="Its linked test passes on trunk.", doubts=doubts)
        objections = review.review(as_work, "code", question)
    if not objections:
        approvals.require_for_doubts(as_work, trunk, doubts)
    return Examined(objections, doubts, approvals.in_force(as_work, trunk, doubts))


def _without_the_work(task: Task, trunk: Trunk) -> dict[str, Entry | None]:
    """Return the files as they would be without the code in question.

    That is what was committed during a person's claim, and the tested functions unless they were.
    """
    since = claims.trunk_when_claimed(task.project, task.id)
    changed = trunk.open_files_as_at(since) if since else {}
    code = {path: entry for path, entry in changed.items() if not source.is_prose(path)}
    tested = _what_is_tested(task, trunk)
    if since and any(_has_changed_since(since, *each, task) for each in tested.items()):
        return changed
    for file, functions in tested.items():
        entry = task.objects.entry(trunk.commit, file.path)
        assert entry
        rest = outlines.without(file, functions)
        code[file.path] = task.objects.write(to_bytes(rest), entry.mode)
    return code or changed


def _has_changed_since(commit: str, file: Source, functions: list[Code], task: Task) -> bool:
    then = source.read(file.path, as_text(task.objects.read(commit, file.path)))
    fingerprints = {each.code.fingerprint for each in then.definitions}
    return any(function.fingerprint not in fingerprints for function in functions)


def _what_is_tested(task: Task, trunk: Trunk) -> dict[Source, list[Code]]:
    """Return the functions that the linked tests call, by file."""
    users = users_in(task, trunk)
    names = users.names_under_test
    words = {word for file, _ in users.linked_tests for word in file.root.words}
    folders = {path.rpartition("/")[0] for path, _ in users.linked}
    paths = [path for path in users.sources_with(*sorted(names)) if not users.is_test(path)]
    named = [path for path in paths if mentions.stem(path) in words]
    nearby = [path for path in paths if path.rpartition("/")[0] in folders]
    files: dict[Source, list[Code]] = {}
    for path in named or nearby or paths[:_MOST_FILES]:
        file = users.source(path)
        tested = [each.code for each in file.definitions if each.is_function and each.name in names]
        if tested and len(files) < _MOST_FILES:
            files[file] = tested
    return files
