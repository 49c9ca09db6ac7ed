"""Sends a pull request back to the coder, and answers those who asked for that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from looptk.forge.protocol import Forge, PullRequest, Request, State
from looptk.project import pulls
from looptk.project.pulls import Proposal
from looptk.proposals import description, others_commits
from looptk.proposals.remote import Fetched, Remote
from looptk.referee.results import Doubt
from looptk.state import awaiting
from looptk.task.task import Task
from looptk.text import clip, digest, listed, one_line, printable
from looptk.trunk import closing, messages, move
from looptk.trunk.view import Trunk

_ANSWERS = r"<!-- looptk answers: (.*?) -->"
_LONGEST_REQUEST = 3000
_LONGEST_IN_ALL = 12_000
"""What does not fit waits for the next round."""


def send_back_if_due(
    task: Task, remote: Remote, target: Fetched, proposal: Proposal, pull: PullRequest | None
) -> None:
    tip = remote.tip_of(proposal.branch)
    if not tip or (pull and pull.state is not State.OPEN):
        return
    if task.id in task.trunk().rows.awaiting_merge:
        requests = []
        if remote.forge and pull:
            requests = _unanswered(task, remote.forge, pull, tip, target)
        conflicts = _conflicts(task, tip, target)
        is_outdated = _has_another_bar(task, proposal)
        if not requests and not conflicts and not is_outdated:
            return
        proposal = _hand_over(task, replace(proposal, asked_at=tip), requests)
        reasons = [each.source for each in requests]
        if conflicts:
            reasons.append(f"it conflicts with {target} in {listed(conflicts)}")
        if is_outdated:
            reasons.append("its row or its test was changed")
        edit = closing.marking(task.project.places, task.id, awaiting.REVISING, proposal.where)
        move.record(task.project, messages.compose(f"Revise {task.id}", body=reasons), [edit])
        task.say(f"sent back: {listed(reasons, 3)}")
    if others_commits.are_on(proposal, tip):
        others_commits.show_to_the_coder(task, proposal, tip, target.commit)


def _has_another_bar(task: Task, proposal: Proposal) -> bool:
    if not proposal.on_trunk:
        return False
    then = Trunk(task.project, task.objects.parents(proposal.on_trunk)[0])
    return _bar_of(task.id, then) != _bar_of(task.id, task.trunk())


def _bar_of(name: str, trunk: Trunk) -> list[object]:
    row = trunk.rows[name]
    linked = trunk.linked_files(trunk.link(row))
    return [row.criteria, *(trunk.fingerprints(path, names) for path, names in linked)]


def _conflicts(task: Task, tip: str, target: Fetched) -> list[str]:
    base = task.objects.merge_base(tip, target.commit)
    return task.objects.merge(base, target.commit, tip)[1] if base else []


def _unanswered(
    task: Task, forge: Forge, pull: PullRequest, tip: str, target: Fetched
) -> list[Request]:
    answered = _answered(forge, pull.number)
    every = [*forge.requests(pull.number), *_failed_checks(task, forge, tip, target, answered)]
    found = []
    room = _LONGEST_IN_ALL
    for request in every:
        text = clip(printable(request.text).strip(), _LONGEST_REQUEST)
        if request.id not in answered and len(text) + len(request.source) < room:
            found.append(request._replace(source=one_line(request.source), text=text))
            room -= len(text) + len(request.source)
    return found


def _answered(forge: Forge, number: int) -> set[str]:
    """The forge keeps this, in the replies, so that no kill can lead to a second one."""
    marks = [re.match(_ANSWERS, body) for body in forge.own_comments(number)]
    return {name for mark in marks if mark for name in mark[1].split()}


def _failed_checks(
    task: Task, forge: Forge, tip: str, target: Fetched, answered: set[str]
) -> Iterator[Request]:
    failed = {digest(each.name, tip): each for each in forge.checks(tip) if each.has_failed}
    if failed.keys() <= answered:
        return
    # The branch may rest on an earlier commit of the target, on which the check failed.
    commits = dict.fromkeys([target.commit, task.objects.merge_base(tip, target.commit)])
    on_target = [each for commit in commits if commit for each in forge.checks(commit)]
    for name, check in failed.items():
        namesakes = [each for each in on_target if each.name == check.name]
        if any(each.has_failed for each in namesakes):
            check_name = one_line(check.name, 80)
            task.session.note(
                f"The check {check_name} fails for {task.id}, and on {target} too, "
                "so it is not the coder's to fix."
            )
        elif not any(each.is_pending for each in namesakes):
            text = f"{check.summary}\n{_up_to_its_last_error(forge.log_of(check))}"
            yield Request(name, f"the check {check.name} failed", text)


def _up_to_its_last_error(log: str) -> str:
    """A job's log goes on with its clean-up."""
    return (log.rpartition("##[error]")[0] or log)[-_LONGEST_REQUEST * 2 // 3 :]


def _hand_over(task: Task, proposal: Proposal, requests: Sequence[Request]) -> Proposal:
    """With no request, the coder is called only if the work no longer passes on trunk."""
    proposal = replace(
        proposal,
        answering={each.id: each.source for each in requests},
        summary=description.summary_of(task, proposal),
    )
    pulls.save(task.project.repository, task.key, proposal)
    text = "\n\n".join(f"{each.source}:\n{each.text}".strip() for each in requests)
    masked = task.project.secrets.all().text(text)
    task.remember(requests=masked, redo=bool(requests), summary="")
    return proposal


def reply(task: Task, forge: Forge, proposal: Proposal, doubts: Sequence[Doubt]) -> None:
    """Say what came of the requests that the coder was given, unless that has been said."""
    if not proposal.answering or not proposal.number:
        return
    if proposal.answering.keys() <= _answered(forge, proposal.number):
        return
    mark = f"<!-- looptk answers: {' '.join(proposal.answering)} -->"
    forge.comment(proposal.number, f"{mark}\n{description.of_a_reply(task, proposal, doubts)}")
