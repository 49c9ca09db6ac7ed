"""What the four hooks and `guard --range` decide.

The hooks run on every commit, so they use the git command alone and take no lock.
"""

import os
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from looptk import config as configuration
from looptk.config import Config
from looptk.errors import FileError, LooptkError
from looptk.git import changes
from looptk.git.changes import Change
from looptk.git.command import git, git_bytes
from looptk.git.repository import HEADS, Repository, git_dir
from looptk.project.project import BRANCHES, Project
from looptk.referee import citations
from looptk.referee.results import Objection
from looptk.state import files, places, pointer
from looptk.state.backlog import Backlog
from looptk.text import slug

if TYPE_CHECKING:
    from looptk.referee.policy import Policy

_JUDGED_AT_THE_GATE = ("tester", "architect")


@dataclass(frozen=True)
class HookResult:
    objections: list[Objection] = field(default_factory=list)
    set_aside: list[Objection] = field(default_factory=list)


class PendingCommit:
    """A commit or a push that is under way."""

    def __init__(self, project: Project, env: Mapping[str, str]) -> None:
        self.project = project
        self.repository = project.repository
        self.here = self.repository.here or self.repository.common
        self.env = env
        self.on_trunk = cache(partial(self.repository.read, project.trunk_ref))
        committed = self.on_trunk(configuration.FILE)
        is_as_in_home = committed == project.read(configuration.FILE)
        self.config: Config = project.settings if is_as_in_home else configuration.parse(committed)
        self._index = env.get("GIT_INDEX_FILE")

    @cached_property
    def branch(self) -> str:
        # HEAD is detached during a rebase, which keeps the branch's name in a file.
        ref = git(self.here, "symbolic-ref", "--quiet", "HEAD", allow=(1,)) or self._note(
            "rebase-merge/head-name"
        )
        return ref.removeprefix(HEADS)

    @cached_property
    def is_coders(self) -> bool:
        branch = self.branch
        return branch not in ("", self.project.trunk) and any(
            fnmatchcase(branch, pattern) for pattern in self.config.coder_branches
        )

    @property
    def is_judged_at_the_gate(self) -> bool:
        return self.env.get("LOOPTK_ROLE") in _JUDGED_AT_THE_GATE

    @cached_property
    def rows(self) -> Backlog | None:
        path = self.project.places.requirements
        data = self.read(path, self.project.trunk_ref)
        return Backlog(data, path) if data else None

    @cached_property
    def policy(self) -> "Policy":
        from looptk.referee.policy import Policy

        return Policy(self.config, self.project.places, self.rows, self.on_trunk)

    def _note(self, name: str) -> str:
        return os.fsdecode(files.read(git_dir(self.here) / name) or b"").strip()

    @cached_property
    def merging(self) -> list[str]:
        return self._note("MERGE_HEAD").split()

    @cached_property
    def head(self) -> str:
        """The empty tree, on a branch with no commit yet."""
        head = git(self.here, "rev-parse", "--verify", "--quiet", "HEAD", allow=(1,))
        return head or git(self.here, "hash-object", "-t", "tree", "--stdin")

    @cached_property
    def base(self) -> str:
        """The last commit of trunk that the new commit will contain."""
        sides = (self.project.trunk_ref, self.head, *self.merging)
        return self.repository.git("merge-base", *sides, allow=(1, 128)) or self.head

    def against(self, revision: str) -> dict[str, Change]:
        return {change.path: change for change in changes.staged(self.here, revision, self._index)}

    @cached_property
    def staged(self) -> dict[str, Change]:
        return self.against(self.head)

    def read(self, path: str, revision: str = ":0") -> bytes | None:
        """A file as a checkout would have it; by default, the staged one."""
        return _smudged(self.here, revision, path, self._index)


def _smudged(checkout: Path, revision: str, path: str, index: str | None = None) -> bytes | None:
    env = {"GIT_INDEX_FILE": index} if index else {}
    return (
        git_bytes(checkout, "cat-file", "--filters", f"{revision}:{path}", env=env, allow=(128,))
        or None
    )


def protected(attempt: PendingCommit) -> HookResult:
    if attempt.is_judged_at_the_gate:
        return HookResult()
    if not (attempt.is_coders or attempt.config.immutable) or not attempt.staged:
        return HookResult()
    # The guard is slow to import, and most of a person's commits never need it.
    from looptk.referee import guard
    from looptk.referee.policy import LOCKS

    # Measured from trunk, so that neither merging trunk in nor putting a file back counts as a change.
    own = attempt.staged if attempt.base == attempt.head else attempt.against(attempt.base)
    lost = [change for change in attempt.staged.values() if change.path in own or not change.new]
    for other in attempt.merging:
        theirs = attempt.against(other)
        lost = [change for change in lost if change.path in theirs]
    objections = guard.evidence(lost, attempt.config)
    if not attempt.is_coders:
        return HookResult(objections)

    rows, policy = attempt.rows, attempt.policy
    now = [change for change in own.values() if change.path in attempt.staged]
    ruling = guard.judge(
        now, policy, lambda oid: attempt.repository.read(oid) or b"", _scope(rows, [attempt.branch])
    )
    locks = [each for each in ruling.set_aside if each.rule == LOCKS.name]
    refused = [
        *objections,
        *ruling.objections,
        *(each for each in ruling.set_aside if each not in locks),
    ]
    return HookResult(list(dict.fromkeys(refused)), locks)


def _scope(rows: Backlog | None, branches: list[str]) -> tuple[str, ...]:
    """The paths of the one task that these branches belong to."""
    if not rows or not any(branch.startswith(BRANCHES) for branch in branches):
        return ()
    tasks = [name for name in rows.rows if BRANCHES + slug(name) in branches]
    return rows[tasks[0]].paths if len(tasks) == 1 else ()


def state(attempt: PendingCommit) -> HookResult:
    from looptk.state import followups

    where = attempt.project.places
    parsers: dict[str, Callable[[bytes, str], object]] = {
        where.requirements: Backlog,
        where.next: pointer.read,
        where.followups: followups.read,
    }
    objections = []
    for path, parse in parsers.items():
        # With nothing staged this is `pre-commit run --all-files`, which asks about the files as they are.
        if attempt.staged and path not in attempt.staged:
            continue
        try:
            data = attempt.read(path) if attempt.staged else files.read(attempt.here / path)
            parsed = parse(data, path) if data else None
        except FileError as error:
            objections.append(Objection("malformed", str(error), path=path))
            continue
        if isinstance(parsed, Backlog) and attempt.is_coders:
            before = _complete_at(attempt, attempt.head) | _complete_at(attempt, attempt.base)
            advice = "Put the row back: looptk records the result itself, once the test passes."
            objections += [
                Objection(
                    "state",
                    f"{path} marks {name} COMPLETE on a coder branch (rule: state). {advice}",
                    path=path,
                )
                for name in sorted(_complete(parsed) - before)
            ]
    return HookResult(objections)


def _complete(rows: Backlog) -> set[str]:
    return rows.rows.keys() - rows.open.keys()


def _complete_at(attempt: PendingCommit, revision: str) -> set[str]:
    path = attempt.project.places.requirements
    try:
        return _complete(Backlog(attempt.read(path, revision) or b"", path))
    except FileError:
        return set()


def message(attempt: PendingCommit, file: Path) -> HookResult:
    if not attempt.is_coders:
        return HookResult()
    # git has not yet dropped its comments, nor the diff that `commit --verbose` appends.
    text = re.split(r"(?m)^. -+ >8 -+$", file.read_text(errors="replace"))[0]
    advice = "Cite a line of this commit, with the path from the repository's root."
    return HookResult(
        [
            Objection(
                "citation",
                f"The message cites {cited}, which does not exist (rule: citation). {advice}",
            )
            for cited in citations.missing(re.sub(r"(?m)^#.*", "", text), attempt.read)
        ]
    )


def agents_push(env: Mapping[str, str]) -> HookResult:
    if not env.get("LOOPTK_ROLE"):
        return HookResult()
    return HookResult(
        [
            Objection(
                "push", "An agent may not push (rule: push). Commit, and looptk lands the work."
            )
        ]
    )


def forced_push(attempt: PendingCommit) -> HookResult:
    env, ref = attempt.env, attempt.project.trunk_ref
    if env.get("PRE_COMMIT_REMOTE_BRANCH") != ref:
        return HookResult()
    new = env.get("PRE_COMMIT_TO_REF") or env.get("PRE_COMMIT_LOCAL_BRANCH", "HEAD")

    def drops(old: str | None) -> bool:
        return (
            bool(old)
            and git(attempt.here, "merge-base", "--end-of-options", old or "", new, allow=(1, 128))
            != old
        )

    def remote_tip() -> str | None:
        # pre-commit hides the remote's commit when it has not been fetched.
        url = env.get("PRE_COMMIT_REMOTE_URL")
        quiet = {"GIT_TERMINAL_PROMPT": "0"}
        answer = (
            git(attempt.here, "ls-remote", "--", url, ref, env=quiet, allow=(1, 128)) if url else ""
        )
        return next(
            (line.split()[0] for line in answer.splitlines() if line.split()[1:] == [ref]), None
        )

    if not (drops(env.get("PRE_COMMIT_FROM_REF")) or drops(remote_tip())):
        return HookResult()
    summary = (
        f"This forced push would drop commits from trunk, {attempt.project.trunk} (rule: push)."
    )
    return HookResult(
        [Objection("push", f"{summary} Fetch, merge or rebase, then push without force.")]
    )


def between(repository: Repository, span: str) -> HookResult:
    """The gate's ruling on `A..B`. It needs no trunk branch and no home, which a CI clone lacks."""
    from looptk.referee import guard
    from looptk.referee.policy import Policy

    ends = re.fullmatch(r"(.+?)\.{2,3}(.*)", span)
    if not ends:
        raise LooptkError(f"`{span}` is not a range. Write one such as: --range origin/main..HEAD")
    here, objects = repository.here or repository.common, repository.objects
    trunk, work = _commit(here, ends[1]), _commit(here, ends[2] or "HEAD")
    base = repository.git("merge-base", trunk, work, allow=(1,))
    if not base:
        raise LooptkError(
            f"The ends of {span} share no history. In a shallow clone, run: git fetch --unshallow"
        )

    def real(path: str) -> str:
        entry = objects.entry(trunk, path)
        if not entry or entry.mode != changes.LINK:
            return path
        return posixpath.normpath(
            posixpath.join(posixpath.dirname(path), os.fsdecode(objects.blob(entry.oid)))
        )

    read = partial(objects.read, trunk)
    config = configuration.parse(read(configuration.FILE))
    where = places.Places(
        *map(real, places.find(config.files, lambda path: bool(objects.entry(trunk, path)), read))
    )
    data = _smudged(here, trunk, where.requirements)
    rows = Backlog(data, where.requirements) if data else None
    policy = Policy(config, where, rows, read)
    # CI checks a commit out detached, so the task is found by the branches that point at it.
    refs = git(here, "for-each-ref", "--format=%(refname)", f"--points-at={work}").splitlines()
    branches = [re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref) for ref in refs]
    changed = objects.changes(base, work)
    ruling = guard.judge(changed, policy, objects.blob, _scope(rows, branches))
    return HookResult(
        list(dict.fromkeys([*ruling.objections, *guard.evidence(changed, config)])),
        ruling.set_aside,
    )


def _commit(checkout: Path, name: str) -> str:
    found = git(
        checkout,
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{name}^{{commit}}",
        allow=(1,),
    )
    if not found:
        raise LooptkError(
            f"`{name}` is not a commit in this clone. Fetch it first, with its history."
        )
    return found
