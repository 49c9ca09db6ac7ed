"""The publisher of `land: pull-request`.

Each step can be repeated after a kill: write the proposal down, push, find or open the pull
request, reply, and last mark the row.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from looptk.forge.protocol import Declined, Forge
from looptk.git import commits
from looptk.pipeline.stages import publish
from looptk.pipeline.stages.candidate import Candidate, Part, prove
from looptk.pipeline.stages.hooks import CommitHooks
from looptk.pipeline.stages.protocol import Verdict, feedback_of
from looptk.pipeline.stages.publish import Publisher
from looptk.project import claims, pulls
from looptk.project.names import AGENT
from looptk.project.pulls import Proposal
from looptk.project.stops import Reason, Stop, Stuck
from looptk.proposals import composing, description, following, merges, others_commits, revising
from looptk.proposals.remote import Remote
from looptk.proposals.target import Target
from looptk.referee.results import Doubt, Objection, summary_of
from looptk.state import awaiting
from looptk.task.task import Task
from looptk.text import listed
from looptk.trunk import closing, landings, messages, move
from looptk.trunk.view import Trunk


class _Placed(NamedTuple):
    """The work as trunk has it, and as the target would."""

    trunk: Trunk
    on_trunk: Part
    own_tree: str
    tree: str
    """`own_tree`, with what others have pushed to the branch."""


class PullRequestPublisher(Publisher):
    """Proposes one task. Making it fetches, and takes the target into trunk."""

    _placed: _Placed
    """Set by `placed`, which a landing calls first."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._project = task.project
        self._objects = task.objects
        self._remote = Remote(task.project, task.session.cancel)
        busy = [name for name, claim in claims.held(task.project).items() if claim.is_loops]
        self._target, _ = following.catch_up(task.session, self._remote, busy)
        stored = pulls.load(task.project.repository, task.key)
        if stored and stored.is_given_up:
            stored = None
        self._proposal = stored or Proposal(self._remote.free_branch(task.key), os.urandom(8).hex())
        self._tip = self._remote.tip_of(self._proposal.branch)

    def placed(self, trunk: Trunk, parts: Sequence[Part]) -> tuple[Trunk, list[Part]]:
        (part,) = parts
        target = Target(self._project, trunk, self._target)
        self._require_green(trunk, target)
        own_tree = composing.tree_for(self._task, trunk, target, part.code)
        tree = own_tree
        if self._tip and others_commits.are_on(self._proposal, self._tip):
            tree = others_commits.added_to(
                own_tree, self._task, self._proposal, self._tip, target.commit
            )
        code = self._objects.edits(target.commit, tree)
        if not code:
            why = f"{self._task.id} changes nothing that {target.name} has or could take"
            raise Stuck(Reason.BLOCKER, why, "Make that change yourself")
        self._placed = _Placed(trunk, part, own_tree, tree)
        return target, [replace(part, code=code)]

    def _require_green(self, trunk: Trunk, target: Target) -> None:
        objections = trunk.bar().why_red(self._task.session.suites.fresh_baseline(target))
        if objections:
            why = f"{target.name} is red: {summary_of(objections)}"
            advice = "Have it fixed there, or list the tests as `tests.known_failing`"
            needs = f"{advice}. Then run: looptk run"
            raise Stop(Reason.BASELINE, why, needs, noted=False, retry=True)

    def tree_to_prove(self, trunk: Trunk, parts: Sequence[Part]) -> str:
        code = {path: entry for part in parts for path, entry in part.code.items()}
        return self._objects.edit(trunk.commit, code)

    def for_the_coder(self, objections: Sequence[Objection]) -> Sequence[Objection]:
        """The coder sees only trunk, so work that passes there is not the coder's to mend."""
        on_trunk = self._objections_on_trunk()
        if on_trunk:
            return on_trunk
        name = self._task.id
        detail = feedback_of(objections)
        entangled = self._rows_whose_tests_are_in(detail)
        if entangled:
            why = f"the test of {listed(entangled)} cannot be separated from that of {name}"
            raise Stuck(Reason.BLOCKER, why, "Give each row a test function of its own", detail)
        trunk = self._placed.trunk
        why = f"{name} passes on {trunk.name}, and not on {self._target}"
        advice = f"It may need what only {trunk.name} has, or a hook may refuse its test"
        raise Stuck(Reason.BLOCKER, why, f"{advice}: see to that", detail)

    def _objections_on_trunk(self) -> Sequence[Objection]:
        session = self._task.session
        trunk = self._placed.trunk
        part = self._placed.on_trunk
        hooks = CommitHooks(session, trunk)
        if hooks.before_commit:
            outcome = hooks.on_work(trunk.commit, part.code, self.tree_to_prove(trunk, [part]))
            if outcome.objections:
                return outcome.objections
            part = replace(part, code=outcome.code)
        return prove(session, trunk, [part], self.tree_to_prove(trunk, [part])).objections

    def _rows_whose_tests_are_in(self, text: str) -> list[str]:
        own = self._placed.on_trunk.link
        trunk = self._placed.trunk
        rows = trunk.rows
        links = {name: trunk.link(rows[name]) for name in rows.open if name != self._task.id}
        return [
            name
            for name, link in links.items()
            if link and own and link.files == own.files and any(n in text for n in link.names)
        ]

    def publish(self, candidate: Candidate, hooks: CommitHooks) -> list[Verdict]:
        (part,) = candidate.parts
        task = self._task
        doubts = candidate.doubts_about(part)
        summary = description.summary_of(task, self._proposal)
        message = messages.inert(publish.commit_message(candidate, part, summary))
        message = hooks.on_message(f"{message}{merges.TRAILER}: {self._proposal.token}\n")
        publish.require_same_bar(self._placed.trunk, candidate.parts, task.trunk())

        self._write_down(candidate, message)
        forge = self._remote.forge
        if forge and doubts:
            self._cancel_any_merge(forge)
        if self._proposal.head != self._tip:
            task.say(f"pushing {self._proposal.branch}", "land")
            self._remote.push(self._proposal.head, self._proposal.branch, over=self._tip)
        self._save(is_pushed=True, known=self._proposal.on_target)
        if forge:
            self._open_or_update(forge, message.partition("\n")[0])
            revising.reply(task, forge, self._proposal, doubts)
            self._merge_if_wanted(forge, doubts)
        else:
            task.session.note(
                f"{self._proposal.branch} is pushed, and has no pull request: "
                f"{self._remote.why_no_forge}"
            )
        self._mark_the_row()
        return [Verdict(self._proposal.head, is_proposed=True, url=self._proposal.url)]

    def _save(self, **changes: Any) -> None:
        changed = replace(self._proposal, **changes)
        self._proposal = pulls.save(self._project.repository, self._task.key, changed)

    def _write_down(self, candidate: Candidate, message: str) -> None:
        objects = self._objects
        is_alone = not others_commits.are_on(self._proposal, self._tip)
        head = self._commit(candidate.tree, message, is_alone)
        on_trunk = objects.edit(self._placed.trunk.commit, self._placed.on_trunk.code)

        def as_a_change(tree: str, parent: str) -> str:
            by_hooks = objects.changes(self._placed.tree, candidate.tree)
            same = {c.path: c.new for c in by_hooks if objects.entry(tree, c.path) == c.old}
            return objects.draft(objects.edit(tree, same), [parent], message, AGENT)

        self._save(
            head=head,
            is_pushed=False,
            replaceable=self._proposal.replaceable + ([head] if is_alone else []),
            work=self._placed.on_trunk.submission.work,
            on_trunk=as_a_change(on_trunk, self._placed.trunk.commit),
            on_target=as_a_change(self._placed.own_tree, self._target.commit),
        )

    def _commit(self, tree: str, message: str, is_alone: bool) -> str:
        """Return the branch's next commit: the only one, or one on top of somebody else's."""
        tip = self._tip
        target = self._target.commit
        has_the_target = tip is not None and self._objects.contains(tip, target)
        if tip and has_the_target and self._objects.tree(tip) == tree:
            return tip
        parents = [target]
        if tip and not is_alone:
            parents = [tip] if has_the_target else [tip, target]
        scratch = self._project.repository.scratch
        return commits.commit(self._project.home.path, scratch, tree, parents, message)

    def _open_or_update(self, forge: Forge, title: str) -> None:
        task = self._task
        landing = landings.at(self._project.trunk, self._proposal.on_trunk, task.id)
        assert landing
        body = description.of_a_pull_request(task, forge, landing, self._target.branch)
        pull = following.pull_request_of(forge, self._proposal)
        if not pull:
            pull = forge.open(self._proposal.branch, self._target.branch, title, body)
        mark = description.mark_of(body)
        now = description.mark_of(pull.body)
        if now not in (mark, self._proposal.description) and self._proposal.description:
            mark = self._proposal.description  # a person has edited it, and it stays theirs
        elif now != mark:
            forge.describe(pull.number, body)
        self._save(number=pull.number, url=pull.url, description=mark)

    def _cancel_any_merge(self, forge: Forge) -> None:
        if self._placed.trunk.config.pull_requests.auto_merge != "never" and self._proposal.number:
            forge.cancel_merge(self._proposal.number)

    def _merge_if_wanted(self, forge: Forge, doubts: Sequence[Doubt]) -> None:
        method = self._placed.trunk.config.pull_requests.auto_merge
        proposal = self._proposal
        note = self._task.session.note
        if method == "never" or not proposal.number:
            return
        if doubts:
            note(f"{proposal.url} has doubts, so a person must merge it.")
            return
        try:
            forge.merge_when_ready(proposal.number, proposal.head, method)
        except Declined as error:
            note(f"{proposal.url} will not merge by itself: {error.why}.")

    def _mark_the_row(self) -> None:
        task = self._task
        project = self._project
        where = self._proposal.where
        with project.lock.writing():
            trunk = task.trunk()
            filing, filed = publish.filing(task, task.session.suites.flaky.values())
            edits = [
                closing.reopening(project.places, [trunk.rows[task.id]]),
                closing.marking(project.places, task.id, awaiting.PROPOSED, where),
                *closing.unpointing(project.files, trunk, task.id),
                *filing,
            ]
            trailers = merges.trailers(task.id, self._proposal)
            trailers += [("Followup", item.id) for item in filed]
            move.record(project, messages.compose(f"Propose {task.id}", trailers), edits)
            task.session.suites.flaky.clear()
            task.remember(requests="", feedback="", discoveries=[], asked=[])
            if task.is_by_hand and task.id in claims.held(project):
                claims.release(project, task.id, None)
