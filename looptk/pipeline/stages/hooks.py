"""Puts a landing before the repository's own hooks, and finds out whose fault a refusal is."""

import contextlib
import posixpath
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from looptk.config import FILE
from looptk.git.changes import Entry
from looptk.git.lending import apart_from_global_settings
from looptk.project import journal
from looptk.project.names import AGENT
from looptk.project.stops import Reason, Stop
from looptk.referee import findings, preparation
from looptk.referee.commit_hooks import surroundings
from looptk.referee.commit_hooks.discovery import Hook, Hooks
from looptk.referee.commit_hooks.running import HookRuns, Refusal
from looptk.referee.executor import gate_timeout
from looptk.referee.results import Objection
from looptk.task.session import Session, supervisor_for
from looptk.text import clip, listed
from looptk.trunk.view import Trunk

Files = Mapping[str, Entry | None]

_OR_DO_WITHOUT = f"or set `commit.hooks: false` in {FILE}"
_USUAL_LINE_LIMIT = 72


class Passed(NamedTuple):
    code: dict[str, Entry | None]
    """The work's files, as the hooks have left them."""
    objections: Sequence[Objection] = ()


class CommitHooks:
    def __init__(self, session: Session, trunk: Trunk) -> None:
        self._session = session
        self._trunk = trunk
        self._objects = trunk.objects
        found = Hooks(trunk.read, session.project.home.path, trunk.config)
        self.before_commit = found.of_kind("pre-commit")
        self._on_message = found.of_kind("commit-msg")

    def on_work(self, parent: str, code: Files, tree: str) -> Passed:
        """Run the pre-commit hooks on a step from `parent` to `tree`: `code`, and the state files.

        Raises Stop if a hook refuses, and the code is not why.
        """
        for hook in self.before_commit:
            if hook.script in code:
                summary = f"{hook.script} is the {hook.name} (rule: scripts). Pass it as it is."
                return Passed(dict(code), [Objection("scripts", summary, path=hook.script)])
        with self._runs() as runs:
            outcome = runs.before_commit(self.before_commit, self._trunk.commit, parent, tree)
            if outcome.refusal:
                return Passed(dict(code), [self._blame(runs, outcome.refusal, parent, code)])
        added = [path for path in outcome.staged if not self._trunk.policy.rule_for(path)]
        return Passed({path: self._objects.entry(outcome.tree, path) for path in [*code, *added]})

    def _blame(self, runs: HookRuns, refusal: Refusal, parent: str, code: Files) -> Objection:
        hook = refusal.hook
        without_state = self._objects.edit(parent, code)
        on_the_code = runs.before_commit([hook], self._trunk.commit, parent, without_state).refusal
        if not on_the_code:
            why = f"the {hook.name} refuses looptk's own edit of its state files"
            raise _stop(why, f"Have it skip {listed(self._trunk.places)}", refusal)

        on_trunk = self._on_trunks_files(runs, hook, self._stand_ins(code))
        if on_trunk and not self._has_new_complaint(code, on_trunk.output, on_the_code.output):
            why = f"the {hook.name} fails on {self._trunk.name}'s own files too"
            raise _stop(why, "Fix that", on_trunk)
        return Objection("gate", f"The {hook.name} failed.", clip(on_the_code.output, 3000))

    def _has_new_complaint(self, code: Files, before: str, after: str) -> bool:
        new_files = [path for path in code if not self._trunk.has(path)]
        names_a_new_file = findings.has_new_mention(new_files, before, after)
        return names_a_new_file or bool(findings.new_in(code, before, after))

    def _stand_ins(self, paths: Collection[str]) -> set[str]:
        """Return trunk's files at these paths, and for each new one a file of its kind nearby."""
        found = {path for path in paths if self._trunk.has(path)}
        kinds = {(posixpath.dirname(path), _extension(path)) for path in set(paths) - found}
        if not kinds:
            return found
        files = [path for path, entry in self._objects.files(self._trunk.commit) if entry.is_file]
        for folder, extension in kinds:
            alike = [path for path in files if _extension(path) == extension]
            nearby = [path for path in alike if posixpath.dirname(path) == folder]
            found.update((nearby or alike)[:1])
        return found

    def _on_trunks_files(self, runs: HookRuns, hook: Hook, paths: set[str]) -> Refusal | None:
        """Run a hook as if these files of trunk's were being committed."""
        tip = self._trunk.commit
        # The change only takes an empty line away, so a hook that reads added lines finds none.
        longer = {
            path: self._objects.write((self._trunk.read(path) or b"") + b"\n") for path in paths
        }
        before = self._objects.edit(tip, longer)
        return runs.before_commit([hook], tip, before, tip).refusal

    def require_usable(self, sample: Collection[str]) -> None:
        """Raise Stop if a pre-commit hook refuses even these files of trunk's."""
        for hook in self.before_commit:
            with self._runs() as runs:
                refusal = self._on_trunks_files(runs, hook, set(sample))
            if refusal:
                why = f"the {hook.name} fails on {self._trunk.name}'s own files"
                raise _stop(why, "Fix that", refusal)

    def on_message(self, message: str) -> str:
        """Return a landing's message as the commit-msg hooks leave it. Raises Stop."""
        hooks = self._on_message
        if not hooks:
            return message
        with self._runs() as runs:
            refusal, edited = runs.on_message(hooks, message)
            if refusal and _folded(message) != message:
                message = _folded(message)
                refusal, edited = runs.on_message(hooks, message)
        subject = message.partition("\n")[0]
        if refusal:
            why = f"the {refusal.hook.name} refuses looptk's message, “{subject}”"
            raise _stop(why, "Set `commit.subject` to a form that it takes", refusal)
        trailers = message.rpartition("\n\n")[2].splitlines()
        if not set(trailers) <= set(edited.splitlines()):
            why = "a commit-msg hook removes the trailers by which looptk knows a landing"
            raise _stop(why, "Have it keep them", Refusal(hooks[0], edited))
        return edited.rstrip("\n") + "\n"

    @contextlib.contextmanager
    def _runs(self) -> Iterator[HookRuns]:
        project = self._session.project
        config = self._trunk.config
        supervisor = supervisor_for(project, journal.GATE_OUTPUT, self._session.cancel)
        with self._session.pool.checkout(self._trunk.commit, config, supervisor) as checkout:
            env = preparation.environment(config, checkout.path, project.home.path)
            env |= apart_from_global_settings(checkout.path)
            timeout = gate_timeout(config)
            hooks = self.before_commit + self._on_message
            with surroundings.as_in_home(checkout, project.home.path, hooks):
                yield HookRuns(project.repository, checkout, env, supervisor, timeout, self._draft)

    def _draft(self, tree: str, parent: str) -> str:
        return self._objects.draft(tree, [parent], "For the hooks\n", AGENT)


def _stop(why: str, advice: str, refusal: Refusal) -> Stop:
    needs = f"{advice}, {_OR_DO_WITHOUT}. Then run: looptk run\n{clip(refusal.output, 1500)}"
    return Stop(Reason.BLOCKER, why, needs.strip())


def _extension(path: str) -> str:
    return posixpath.splitext(path)[1]


def _folded(message: str) -> str:
    """Return the message with long lines continued on indented ones, as git's trailers may be."""
    subject, *rest = message.splitlines()
    lines = [subject]
    wrapper = textwrap.TextWrapper(
        _USUAL_LINE_LIMIT, subsequent_indent="  ", break_on_hyphens=False
    )
    for line in rest:
        if line.startswith(("Requirement:", "Solves:")):
            lines.append(line)
        else:
            lines += wrapper.wrap(line) or [""]
    return "\n".join(lines) + "\n"
