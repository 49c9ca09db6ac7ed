"""Fetches, and acts on what has become of each pull request."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from looptk.errors import Unavailable
from looptk.forge.protocol import Forge, PullRequest, State
from looptk.project import claims, pulls
from looptk.project.pulls import Proposal
from looptk.proposals import intake, merges, others_commits, revising
from looptk.proposals.intake import Merged
from looptk.proposals.remote import Fetched, Remote
from looptk.state import awaiting
from looptk.task.session import Session
from looptk.task.task import Task
from looptk.text import slug
from looptk.trunk import closing, messages, move

_CLOSED = "was closed unmerged"


class Followed(NamedTuple):
    task: Task
    proposal: Proposal
    pull: PullRequest | None


def look(session: Session) -> None:
    """Catch up, and send back what needs more work. No lane may be under way."""
    remote = Remote(session.project, session.cancel)
    if remote.forge and not remote.forge.may_push():
        why = f"gh's login has no write access to {remote.forge.name}"
        raise Unavailable(why, "Log in as somebody who has")
    target, still_open = catch_up(session, remote)
    by_hand = {name for name, claim in claims.held(session.project).items() if not claim.is_loops}
    for task, proposal, pull in still_open:
        rows = task.trunk().rows
        if task.id in rows.in_pull_requests and task.id not in {*by_hand, *rows.set_aside}:
            revising.send_back_if_due(task, remote, target, proposal, pull)


def catch_up(
    session: Session, remote: Remote, busy: Collection[str] = ()
) -> tuple[Fetched, list[Followed]]:
    """Take the target in, and settle the rows of the pull requests that are merged or closed.

    Returns the target, and those that are still open.
    """
    repository = session.project.repository
    # The forge is asked first, so that the fetch has every merge of which it has told.
    followed = [
        Followed(task, proposal, pull_request_of(remote.forge, proposal))
        for task, proposal in _proposals(session)
    ]
    target = remote.fetch()
    merged = []
    unmerged = []
    for as_stored in followed:
        each = _brought_up_to_date(as_stored, remote, target)
        task = each.task
        commit = _merged_as(each, remote, target)
        if not commit:
            unmerged.append(each)
        elif merges.is_undone(task.objects, target.commit, each.proposal):
            _set_aside(each, "it was merged, and then reverted")
            pulls.forget(repository, task.key)
        else:
            merged.append(Merged(task, each.proposal, commit))
    _close(session, target, merged, busy)
    return target, [each for each in unmerged if _is_still_open(each, remote, target)]


def _close(session: Session, target: Fetched, merged: list[Merged], busy: Collection[str]) -> None:
    rows = session.trunk.current().rows
    intake.take_in(session, target, merged, busy)
    for task, proposal, _ in merged:
        pulls.forget(session.project.repository, task.key)
        task.say(f"merged, and COMPLETE: {proposal.where}")
        if task.id in rows.in_pull_requests.keys() - rows.awaiting_merge.keys():
            session.note(
                f"{proposal.where} was merged before its revision was pushed. "
                f"Any work on that is on the branch {task.refs.branch}."
            )


def _is_still_open(followed: Followed, remote: Remote, target: Fetched) -> bool:
    """Set the row aside if it is not, and take it up again if it has been reopened."""
    _, proposal, pull = followed
    if proposal.is_given_up:
        if pull and pull.state is State.OPEN:
            _take_up(followed)
        return False
    reason = _why_given_up(followed, remote, target)
    if reason:
        _set_aside(followed, reason)
    return not reason


def _proposals(session: Session) -> list[tuple[Task, Proposal]]:
    """A kill may have left one whose row is not marked, and a new clone has only the marks."""
    repository = session.project.repository
    rows = session.trunk.current().rows
    in_home = session.project.files.backlog()
    remembered = pulls.keys(repository)
    names = {slug(name): name for name in rows.open}
    for key in remembered - names.keys():
        pulls.forget(repository, key)
    found = []
    for key, name in names.items():
        if name in in_home and (key in remembered or name in rows.in_pull_requests):
            proposal = pulls.load(repository, key) or merges.recalled(session.project.trunk, name)
            found.append((Task(session, name), proposal))
    return found


def pull_request_of(forge: Forge | None, proposal: Proposal) -> PullRequest | None:
    """A branch's name may have served an earlier pull request."""
    for pull in forge.pull_requests_of(proposal.branch) if forge else ():
        is_ours = pull.number == proposal.number or pull.head in proposal.replaceable
        if is_ours or pull.state is State.OPEN or not proposal.head:
            return pull
    return None


def _brought_up_to_date(followed: Followed, remote: Remote, target: Fetched) -> Followed:
    """Record a push or a pull request that was made, and not written down."""
    task, stored, pull = followed
    tip = remote.tip_of(stored.branch)
    proposal = others_commits.settled(task.objects, stored, tip)
    if tip and not proposal.head and not task.objects.contains(target.commit, tip):
        proposal = replace(proposal, head=tip)
    if pull:
        proposal = replace(proposal, number=pull.number, url=pull.url)
    if proposal.head and proposal != stored:
        pulls.save(task.project.repository, task.key, proposal)
    return Followed(task, proposal, pull)


def _merged_as(followed: Followed, remote: Remote, target: Fetched) -> str | None:
    task, proposal, pull = followed
    if pull and pull.state is State.MERGED:
        commit = pull.merged_as or target.commit
        if task.objects.contains(target.commit, commit):
            return commit
    tip = remote.tip_of(proposal.branch)
    return merges.seen_in(task.project.repository, target.commit, proposal, tip)


def _why_given_up(followed: Followed, remote: Remote, target: Fetched) -> str | None:
    task, proposal, pull = followed
    if pull and pull.state is State.CLOSED:
        return f"pull request #{pull.number} {_CLOSED}"
    if pull and pull.state is State.MERGED:
        task.session.note(f"{pull.url} is merged, and {target} does not have it yet.")
    if not pull and proposal.is_pushed and not remote.tip_of(proposal.branch):
        return f"{proposal.branch} was deleted unmerged"
    return None


def _set_aside(followed: Followed, reason: str) -> None:
    task, proposal, _ = followed
    places = task.project.places
    task.remember(redo=True, requests="", feedback=f"People did not take this work: {reason}.")
    edits = [
        closing.marking(places, task.id, awaiting.NEITHER),
        closing.setting_aside(places, [task.id], reason),
    ]
    move.record(task.project, messages.compose(f"Set {task.id} aside", body=[reason]), edits)
    if proposal.head:
        pulls.save(task.project.repository, task.key, replace(proposal, is_given_up=True))
    task.session.note(f"{task.id} is set aside: {reason}.")


def _take_up(followed: Followed) -> None:
    task, proposal, _ = followed
    places = task.project.places
    if task.trunk().rows.set_aside.get(task.id, "").endswith(_CLOSED):
        task.remember(redo=False, feedback="")
        edits = [
            closing.setting_aside(places, [task.id], ""),
            closing.marking(places, task.id, awaiting.PROPOSED, proposal.where),
        ]
        move.record(task.project, messages.compose(f"Take {task.id} up: it was reopened"), edits)
    pulls.save(task.project.repository, task.key, replace(proposal, is_given_up=False))
