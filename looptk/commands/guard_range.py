"""`guard --range`. It needs no trunk branch and no home, which a clone in CI lacks."""

import os
import posixpath
import re
from functools import partial
from pathlib import Path

from looptk import config
from looptk.commands.guard import HookResult, scope
from looptk.config import Config
from looptk.errors import LooptkError
from looptk.git import changes
from looptk.git.command import git
from looptk.git.commits import as_checked_out
from looptk.git.objects import Objects
from looptk.git.repository import Repository
from looptk.referee import guard
from looptk.referee.protection.policy import Policy
from looptk.state import places
from looptk.state.backlog import Backlog
from looptk.state.places import Places


def judge(repository: Repository, span: str) -> HookResult:
    """Return the guard's ruling on `A..B`: B's commits, judged with the policy of A."""
    ends = re.fullmatch(r"(.+?)\.{2,3}(.*)", span)
    if not ends:
        raise LooptkError(f"`{span}` is not a range. Write one such as: --range origin/main..HEAD")
    here = repository.here or repository.common
    trunk = _commit_named(here, ends[1])
    work = _commit_named(here, ends[2] or "HEAD")
    base = repository.git("merge-base", trunk, work, allow=(1,))
    if not base:
        advice = "In a shallow clone, run: git fetch --unshallow"
        raise LooptkError(f"The ends of {span} share no history. {advice}")

    objects = repository.objects
    settings = config.parse(objects.read(trunk, config.FILE))
    where = _places_at(objects, trunk, settings)
    data = as_checked_out(here, trunk, where.requirements)
    rows = Backlog(data, where.requirements) if data else None
    policy = Policy(settings, where, rows, partial(objects.read, trunk))

    changed = objects.changes(base, work)
    ruling = guard.judge(changed, policy, objects.blob, scope(rows, _branches_at(here, work)))
    objections = [*ruling.objections, *guard.evidence(changed, settings)]
    return HookResult(list(dict.fromkeys(objections)), ruling.set_aside)


def _commit_named(checkout: Path, name: str) -> str:
    query = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    commit = git(checkout, *query, allow=(1,))
    if not commit:
        raise LooptkError(
            f"`{name}` is not a commit in this clone. Fetch it first, with its history."
        )
    return commit


def _places_at(objects: Objects, commit: str, settings: Config) -> Places:
    """Return where a commit keeps the state files, with any symbolic link followed."""

    def exists(path: str) -> bool:
        return objects.entry(commit, path) is not None

    def real_path(path: str) -> str:
        entry = objects.entry(commit, path)
        if not entry or entry.mode != changes.LINK:
            return path
        target = os.fsdecode(objects.blob(entry.oid))
        return posixpath.normpath(posixpath.join(posixpath.dirname(path), target))

    found = places.find(settings.files, exists, partial(objects.read, commit))
    return Places(*map(real_path, found))


def _branches_at(checkout: Path, commit: str) -> list[str]:
    """CI checks a commit out detached, so its task is found by the branches that point at it."""
    refs = git(checkout, "for-each-ref", "--format=%(refname)", f"--points-at={commit}")
    return [re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref) for ref in refs.splitlines()]
