"""A tester who has not seen the code writes more tests, and the reviewer judges those that fail."""

import re
from collections.abc import Sequence

from looptk.agents.protocol import Brief
from looptk.git.changes import FILE, Entry
from looptk.pipeline.stages import bounces, check, review
from looptk.pipeline.stages.protocol import Land, Verdict
from looptk.pipeline.stages.review import Question
from looptk.pipeline.stages.submission import Submission
from looptk.referee import preparation
from looptk.referee.edited import as_text, edited
from looptk.referee.executor import SuiteRequest
from looptk.referee.links import Link
from looptk.referee.protection.policy import TESTS
from looptk.referee.reading import outlines, source, tests
from looptk.referee.results import CaseOutcome, CaseResult, Objection
from looptk.task import agent_calls, prompts
from looptk.task.task import Task
from looptk.text import clip, counted, listed, to_bytes
from looptk.trunk.view import Trunk

NAME = "challenge"

_LONGEST_INTERFACE = 6000
_LONGEST_FILE_SHOWN = 8000
_MOST_DISPUTED = 10


def face(submission: Submission) -> list[Objection]:
    """Return why the code does not stand up to the challenge. With none, its files may land."""
    task = submission.task
    trunk = task.trunk()
    if task.record.challenged != task.row(trunk).criteria:
        _write(submission, trunk)
    results = _run(submission, trunk)
    if not bounces.is_overruled(submission, "code", trunk):
        findings = _upheld_and_not_passed(task, results) or _judge(submission, _failed(results))
        if findings:
            return findings
    unsound = [each for each in results if each.outcome is not CaseOutcome.PASSED]
    if unsound:
        _drop_tests(task, unsound)
        still = [each for each in _run(submission, trunk) if each.outcome is not CaseOutcome.PASSED]
        _drop_files(task, [path for path in files_of(task) if _holds_any(path, still)])
    return []


def _upheld_and_not_passed(task: Task, results: Sequence[CaseResult]) -> list[Objection]:
    by_id = {each.id: each for each in results}
    unloaded = "\n".join(each.detail for each in results if not each.name)
    objections = []
    for name in task.record.upheld:
        if name not in by_id:
            summary = f"{name} no longer runs, and the reviewer upheld it (rule: {NAME})."
            objections.append(Objection(NAME, f"{summary} It must pass.", clip(unloaded, 1500)))
        elif by_id[name].outcome is not CaseOutcome.PASSED:
            objections.append(_objection(by_id[name]))
    return objections


def files_of(task: Task) -> dict[str, Entry | None]:
    return {path: Entry(FILE, oid) for path, oid in task.record.challenge.items()}


def upheld_files(task: Task) -> dict[str, Entry | None]:
    """Return the files for the coder's worktree. It is shown none before a test is upheld."""
    return files_of(task) if task.record.upheld else {}


def land_without(submission: Submission, land: Land, refusal: Verdict) -> Verdict:
    """Try refused work again without the challenge's files, which may be what is at fault."""
    task = submission.task
    before = task.record
    if not before.challenge or not refusal.objections:
        return refusal
    _drop_files(task, list(before.challenge))
    _remark(task, f"{listed(before.challenge)} did not land: the suite or a gate failed with it.")
    verdict = land(submission)
    if verdict.objections:
        task.remember(challenge=before.challenge, remarks=before.remarks)
    return verdict


def added_to(tree: str, task: Task) -> str:
    """Return a tree with the challenge's files, but for any whose path is taken by now."""
    files = files_of(task)
    taken = [path for path in files if task.objects.entry(tree, path) not in (None, files[path])]
    if taken:
        _drop_files(task, taken)
        _remark(task, f"The challenge's {listed(taken)} did not land: other work has that path.")
    return task.objects.edit(tree, files_of(task))


def _write(submission: Submission, trunk: Trunk) -> None:
    """Have the tester write its tests, in a checkout without the work."""
    task = submission.task
    view = task.view(trunk)
    task.say("the tester writes a challenge", NAME)
    prompt = prompts.render("challenger", task, view, "tester", interface=_interface(submission))
    with task.scratch_checkout(view.commit) as checkout:
        agent_calls.call(task, Brief(task.id, "tester", NAME, 1, prompt), checkout, kind=NAME)
        caches = preparation.caches(trunk.config)
        snapshot = checkout.snapshot(task.project.repository, view.commit, caches)
    mask = task.project.secrets.credentials()
    files = {}
    for change in task.objects.changes(view.commit, snapshot.tree):
        is_a_new_test = not change.old and view.policy.rule_for(change.path) is TESTS
        if is_a_new_test and change.new and change.new.is_file:
            files[change.path] = mask.bytes(task.objects.blob(change.new.oid))
    if not files:
        _remark(task, "The tester wrote no test for the challenge.")
    _store(task, files)
    task.remember(challenged=task.row(trunk).criteria, upheld=[])


def _interface(submission: Submission) -> str:
    pieces = []
    for change in submission.changes:
        file = edited(change, submission.task.objects.blob)
        signatures = outlines.signatures(source.read(file.path, file.new))
        if signatures:
            pieces.append("\n".join([f"{file.path}:", *(f"    {each}" for each in signatures)]))
    return clip("\n".join(pieces), _LONGEST_INTERFACE)


def _store(task: Task, files: dict[str, bytes]) -> None:
    entries = {path: task.objects.write(data) for path, data in files.items()}
    work = task.worktree.work()
    if entries and work:
        task.refs.keep_beside([task.objects.edit(work, entries)], work)
    task.remember(
        challenge={path: entry.oid for path, entry in entries.items()},
        supplied=list(dict.fromkeys([*task.record.supplied, *files])),
    )


def _contents(task: Task) -> dict[str, bytes]:
    return {path: task.objects.blob(oid) for path, oid in task.record.challenge.items()}


def _run(submission: Submission, trunk: Trunk) -> list[CaseResult]:
    """Return the results of the challenge's tests. Files that give none are dropped."""
    task = submission.task
    files = files_of(task)
    tree, objections = check.tree_to_land(submission, trunk, onto=trunk.commit)
    if not files or objections:
        return []
    task.say("running the challenge", NAME)
    commit = submission.commit(task.objects.edit(tree, files), trunk.commit)
    request = SuiteRequest(commit, trunk.config, only=(Link(tuple(files)),), lane=task.lane)
    seen = task.session.suites.run(request)
    results = [each for each in seen.results if any(_holds_any(path, [each]) for path in files)]
    has_run = not seen.faults and any(each.name for each in results)
    if not has_run and not task.record.upheld:
        _drop_files(task, list(files))
        _remark(task, "The challenge's tests could not be run.")
        return []
    return results


def _holds_any(path: str, results: Sequence[CaseResult]) -> bool:
    return any(each.file == path or each.covers(path) for each in results)


def _failed(results: Sequence[CaseResult]) -> list[CaseResult]:
    return [each for each in results if each.name and each.outcome is CaseOutcome.FAILED]


def _judge(submission: Submission, failed: list[CaseResult]) -> list[Objection]:
    """Have the reviewer judge the code and the failing tests together."""
    task = submission.task
    disputed = failed[:_MOST_DISPUTED]
    if not disputed:
        return []
    texts = {path: as_text(data) for path, data in _contents(task).items()}
    sources = {each.file: clip(texts.get(each.file, ""), _LONGEST_FILE_SHOWN) for each in disputed}
    findings = review.review(submission, "code", Question(disputed=disputed, sources=sources))
    said = "\n".join(map(str, findings))
    upheld = [each for each in disputed if _is_named(each, said)]
    wrong = [each for each in disputed if each not in upheld]
    if findings and not upheld:
        return findings  # it was sent back for other reasons, and the tests are judged next time
    if wrong:
        names = listed(each.name for each in wrong)
        _remark(task, f"The reviewer rejected {counted(len(wrong), 'failing test')}: {names}.")
    if upheld:
        families = {each.family_key for each in upheld}
        _drop_tests(task, [each for each in wrong if each.family_key not in families])
        task.remember(upheld=[*task.record.upheld, *(each.id for each in upheld)])
    return [*findings, *map(_objection, upheld)]


def _is_named(test: CaseResult, text: str) -> bool:
    own_name = re.split(r"::| > ", test.family.removesuffix(" > *"))[-1]
    case = test.name.removeprefix(test.family)
    cases_named = re.findall(rf"(?<!\w){re.escape(own_name)}(\[.*?\]|/\w+|(?!\w))", text)
    if any(cases_named) and case.startswith(("[", "/")):
        return own_name + case in text
    return bool(cases_named)


def _objection(test: CaseResult) -> Objection:
    summary = f"{test.id} failed, and the reviewer upheld it (rule: {NAME}). It must pass too."
    return Objection(NAME, summary, clip(test.detail.strip(), 1500), test.file)


def _drop_tests(task: Task, results: Sequence[CaseResult]) -> None:
    files = {}
    for path, data in _contents(task).items():
        file = source.read(path, as_text(data))
        names = [each.name for each in results if each.file == path and each.name]
        unwanted = tests.named(file, names) if names else []
        is_unloaded = any(each.covers(path) for each in results)
        if not is_unloaded and not (unwanted and unwanted == tests.all_in(file)):
            files[path] = to_bytes(outlines.without(file, unwanted)) if unwanted else data
    _store(task, files)


def _drop_files(task: Task, paths: Sequence[str]) -> None:
    kept = {path: oid for path, oid in task.record.challenge.items() if path not in paths}
    task.remember(challenge=kept)


def _remark(task: Task, text: str) -> None:
    task.say(text)
    remarks = task.record.remarks
    task.remember(remarks=remarks | {NAME: list(dict.fromkeys([*remarks.get(NAME, []), text]))})
