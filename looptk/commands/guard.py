"""What the four git hooks and an agent's own pre-tool hook decide.

The referee's guard is imported late, because most of a person's commits never need it.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from looptk.commands.opening import open_project
from looptk.commands.pending_commit import PendingCommit
from looptk.errors import FileError, LooptkError
from looptk.git.changes import Change
from looptk.git.command import git
from looptk.project.names import BRANCHES, branch_for
from looptk.referee import citations
from looptk.referee.results import Objection
from looptk.state import files, followups, pointer
from looptk.state.backlog import Backlog

_SCISSORS = r"(?m)^. -+ >8 -+$"


@dataclass(frozen=True)
class HookResult:
    objections: list[Objection] = field(default_factory=list)
    set_aside: list[Objection] = field(default_factory=list)


def protected_paths(commit: PendingCommit) -> HookResult:
    """Refuse lost evidence on any branch, and on a coder's whatever the gate would refuse."""
    if commit.is_judged_at_the_gate:
        return HookResult()
    has_rules = commit.is_on_a_coders_branch or commit.config.immutable
    if not has_rules or not commit.staged:
        return HookResult()
    from looptk.referee import guard
    from looptk.referee.protection.policy import LOCKS

    # Measured from trunk, so that neither merging trunk in nor putting a file back is a change.
    since_trunk = commit.changes_from(commit.base)
    objections = guard.evidence(_own_changes(commit, since_trunk), commit.config)
    if not commit.is_on_a_coders_branch:
        return HookResult(objections)

    def read_blob(oid: str) -> bytes:
        return commit.blob(oid)

    changes = [change for change in since_trunk.values() if change.path in commit.staged]
    ruling = guard.judge(changes, commit.policy, read_blob, scope(commit.rows, [commit.branch]))
    lock_files = [each for each in ruling.set_aside if each.rule == LOCKS.name]
    objections += ruling.objections
    objections += [each for each in ruling.set_aside if each not in lock_files]
    return HookResult(list(dict.fromkeys(objections)), lock_files)


def _own_changes(commit: PendingCommit, since_trunk: Mapping[str, Change]) -> list[Change]:
    """Return the staged changes, less those that restore trunk's file or come from a merge."""
    own = [each for each in commit.staged.values() if each.path in since_trunk or not each.new]
    for other in commit.merging:
        since_other = commit.changes_from(other)
        own = [change for change in own if change.path in since_other]
    return own


def scope(rows: Backlog | None, branches: list[str]) -> tuple[str, ...]:
    """Return the paths of the one task that these branches belong to."""
    if not rows or not any(branch.startswith(BRANCHES) for branch in branches):
        return ()
    tasks = [name for name in rows.rows if branch_for(name) in branches]
    if len(tasks) != 1:
        return ()
    return rows[tasks[0]].paths


def state_files(commit: PendingCommit) -> HookResult:
    """Refuse a state file that cannot be read, and a row that a coder has marked COMPLETE."""
    parsers: dict[str, Callable[[bytes, str], object]] = {
        commit.places.requirements: Backlog,
        commit.places.next: pointer.read,
        commit.places.followups: followups.read,
    }
    objections = []
    for path, parse in parsers.items():
        data = _state_file(commit, path)
        if not data:
            continue
        try:
            parsed = parse(data, path)
        except FileError as error:
            objections.append(Objection("malformed", str(error), path=path))
            continue
        if isinstance(parsed, Backlog) and commit.is_on_a_coders_branch:
            objections += _newly_complete(commit, parsed)
    return HookResult(objections)


def _state_file(commit: PendingCommit, path: str) -> bytes | None:
    if not commit.staged:  # `pre-commit run --all-files`, which asks about the files as they are
        return files.read(commit.here / path)
    if path in commit.staged:
        return commit.read(path)
    return None


def _newly_complete(commit: PendingCommit, rows: Backlog) -> list[Objection]:
    path = commit.places.requirements
    before = _complete_at(commit, commit.head) | _complete_at(commit, commit.base)
    advice = "Put the row back: looptk records the result itself, once the test passes."
    objections = []
    for name in sorted(_complete(rows) - before):
        summary = f"{path} marks {name} COMPLETE on a coder branch (rule: state). {advice}"
        objections.append(Objection("state", summary, path=path))
    return objections


def _complete(rows: Backlog) -> set[str]:
    return rows.rows.keys() - rows.open.keys()


def _complete_at(commit: PendingCommit, revision: str) -> set[str]:
    path = commit.places.requirements
    try:
        return _complete(Backlog(commit.read(path, revision) or b"", path))
    except FileError:
        return set()


def message(commit: PendingCommit, file: Path) -> HookResult:
    """Refuse a coder's commit message that cites a line which does not exist."""
    if not commit.is_on_a_coders_branch:
        return HookResult()
    # git has not yet dropped its comments, nor the diff that `commit --verbose` appends.
    text = re.split(_SCISSORS, file.read_text(errors="replace"))[0]
    text = re.sub(r"(?m)^#.*", "", text)
    advice = "Cite a line of this commit, with the path from the repository's root."
    objections = []
    for cited in citations.missing(text, commit.read):
        summary = f"The message cites {cited}, which does not exist (rule: citation). {advice}"
        objections.append(Objection("citation", summary))
    return HookResult(objections)


def agents_push(env: Mapping[str, str]) -> HookResult:
    """Refuse any push by an agent."""
    if not env.get("LOOPTK_ROLE"):
        return HookResult()
    summary = "An agent may not push (rule: push). Commit, and looptk lands the work."
    return HookResult([Objection("push", summary)])


def forced_push(push: PendingCommit) -> HookResult:
    """Refuse a push that would drop commits from the remote's trunk."""
    env = push.env
    if env.get("PRE_COMMIT_REMOTE_BRANCH") != push.trunk.ref:
        return HookResult()
    new = env.get("PRE_COMMIT_TO_REF") or env.get("PRE_COMMIT_LOCAL_BRANCH", "HEAD")

    def drops(old: str | None) -> bool:
        if not old:
            return False
        return git(push.here, "merge-base", "--end-of-options", old, new, allow=(1, 128)) != old

    if not drops(env.get("PRE_COMMIT_FROM_REF")) and not drops(_remotes_tip(push)):
        return HookResult()
    summary = (
        f"This forced push would drop commits from trunk, {push.trunk.name} (rule: push). "
        "Fetch, merge or rebase, then push without force."
    )
    return HookResult([Objection("push", summary)])


def _remotes_tip(push: PendingCommit) -> str | None:
    """Ask the remote, since pre-commit hides its commit when that has not been fetched."""
    url = push.env.get("PRE_COMMIT_REMOTE_URL")
    if not url:
        return None
    no_prompt = {"GIT_TERMINAL_PROMPT": "0"}
    answer = git(push.here, "ls-remote", "--", url, push.trunk.ref, env=no_prompt, allow=(1, 128))
    for line in answer.splitlines():
        commit, _, ref = line.partition("\t")
        if ref == push.trunk.ref:
            return commit
    return None


def edit(tool_call: bytes, warn: Callable[[str], None]) -> HookResult:
    """Refuse an agent's edit to a protected file, as it is attempted.

    The file says which worktree is meant: an agent is often started in home and edits in a task's.
    """
    file = _edited_file(tool_call)
    folder = next(parent for parent in file.parents if parent.is_dir())
    try:
        commit = PendingCommit(open_project(folder, warn), os.environ)
    except LooptkError:
        return HookResult()  # it is in no project of looptk's
    is_a_coders = commit.is_on_a_coders_branch and not commit.is_judged_at_the_gate
    if not is_a_coders or not file.is_relative_to(commit.here):
        return HookResult()
    path = file.relative_to(commit.here).as_posix()
    rule = commit.policy.rule_for(path)
    if not rule:
        return HookResult()
    summary = f"{path} {rule.what} (rule: {rule.name}). {rule.way_out}"
    return HookResult([Objection(rule.name, summary, path=path)])


def _edited_file(tool_call: bytes) -> Path:
    try:
        facts = json.loads(tool_call)
        named = facts["tool_input"].get("file_path") or facts["tool_input"]["notebook_path"]
        return Path(facts.get("cwd") or ".", named).resolve()
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LooptkError(
            "`--hook edit` needs the tool call on stdin, as JSON with tool_input.file_path."
        ) from None
