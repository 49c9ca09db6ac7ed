"""Judges a diff: the same function serves the hooks, `check` and the gate."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from looptk.config import Config
from looptk.git.changes import LINK, SUBMODULE, Change
from looptk.referee import contents
from looptk.referee.edited import Blobs, content, edited
from looptk.referee.patterns import Patterns
from looptk.referee.protection import harmless, manifests
from looptk.referee.protection.policy import (
    HOLDOUT,
    LOCKS,
    SETTINGS,
    SUBMODULES,
    TESTS,
    Policy,
    Response,
    Rule,
)
from looptk.referee.results import Objection
from looptk.text import listed

if TYPE_CHECKING:
    from looptk.referee.protection.observed import ObservedBar


@dataclass(frozen=True)
class Ruling:
    objections: list[Objection] = field(default_factory=list)
    put_back: set[str] = field(default_factory=set)
    """Paths that the coder may not change, whether they were refused or set aside."""
    set_aside: list[Objection] = field(default_factory=list)
    """Changes that do not land and cost nothing."""
    notes: list[Objection] = field(default_factory=list)
    """For the reviewer."""


def judge(
    changes: list[Change],
    policy: Policy,
    blobs: Blobs,
    paths: Sequence[str] = (),
    observed: "ObservedBar | None" = None,
) -> Ruling:
    """Rule on a coder's changes.

    `paths` are the patterns that the task is confined to, if any. A hook has no `observed` bar,
    since it has seen no test run.
    """
    ruling = Ruling(evidence(changes, policy.config))
    ruling.put_back.update(objection.path for objection in ruling.objections)
    scope = Patterns(paths) if paths else None
    open_files = []
    for change in changes:
        if change.path in ruling.put_back:
            continue
        rule = _rule_for(change, policy, observed)
        if rule:
            if not _is_harmless(change, rule, changes, blobs):
                _put_back(change, rule, ruling)
            continue
        objections = list(_judge_open_path(change, policy, blobs, scope))
        if objections:
            ruling.objections.extend(objections)
            ruling.put_back.add(change.path)
            continue
        open_files.append(edited(change, blobs))
    objections, notes = contents.judge(open_files, policy)
    ruling.objections.extend(objections)
    ruling.notes.extend(notes)
    if observed:
        refused = {each.path for each in objections}
        others = [file for file in open_files if file.path not in refused]
        ruling.objections.extend(observed.objections(others))
    return ruling


def evidence(changes: list[Change], config: Config) -> list[Objection]:
    """Object to each change of an `immutable:` file. This holds on a person's branches too."""
    immutable = Patterns(config.immutable)
    objections = []
    for change in changes:
        if change.old and immutable.match_file(change.path):
            summary = (
                f"{change.path} was {change.verb}, and it is evidence (rule: immutable). "
                "Evidence is only ever added to: put it back, and write a new file."
            )
            objections.append(Objection("immutable", summary, path=change.path))
    return objections


def _is_harmless(change: Change, rule: Rule, changes: list[Change], blobs: Blobs) -> bool:
    if not change.new or not change.new.is_file:
        return False
    if rule is LOCKS:
        beside = [edited(each, blobs) for each in changes if manifests.is_manifest(each.path)]
        return harmless.follows_the_manifests(edited(change, blobs), beside)
    is_go_test = rule is TESTS and change.path.endswith("_test.go")
    return is_go_test and harmless.changes_only_benchmarks(edited(change, blobs))


def _rule_for(change: Change, policy: Policy, observed: "ObservedBar | None") -> Rule | None:
    rule = policy.rule_for(change.path)
    if not rule and change.new and change.new.mode == SUBMODULE:
        return SUBMODULES
    if not rule and observed and change.old:
        what = observed.closes(change.path)
        return TESTS._replace(what=what) if what else None
    return rule


def _put_back(change: Change, rule: Rule, ruling: Ruling) -> None:
    """Record a change to a closed path, as refused or as set aside."""
    ruling.put_back.add(change.path)
    if rule is HOLDOUT:
        return  # a message would tell the coder what is held out
    summary = (
        f"{change.path} was {change.verb}, and it {rule.what} (rule: {rule.name}). {rule.way_out}"
    )
    needs_person = rule.response is Response.ASK
    objection = Objection(rule.name, summary, path=change.path, needs_person=needs_person)
    is_harmless_addition = rule.response is Response.SET_NEW_ASIDE and not change.old
    if rule.response is Response.SET_ASIDE or is_harmless_addition:
        ruling.set_aside.append(objection)
    else:
        ruling.objections.append(objection)


def _judge_open_path(
    change: Change, policy: Policy, blobs: Blobs, scope: Patterns | None
) -> Iterator[Objection]:
    path = change.path
    if scope and not scope.match_file(path):
        summary = (
            f"{path} was {change.verb}, and it is outside this task's paths (rule: scope). "
            "Keep to those, and put other work in your reply's followups."
        )
        yield Objection("scope", summary, path=path)
    elif _is_forbidden_link(change, policy, blobs):
        summary = (
            f"{path} is a link out of the repository, or in a protected folder's place "
            "(rule: outside). Commit the file itself."
        )
        yield Objection("outside", summary, path=path)
    if manifests.is_manifest(path):
        yield from _judge_manifest(change, policy, blobs)


def _is_forbidden_link(change: Change, policy: Policy, blobs: Blobs) -> bool:
    if not change.new or change.new.mode != LINK:
        return False
    folder = posixpath.dirname(change.path)
    target = posixpath.normpath(posixpath.join(folder, os.fsdecode(blobs(change.new.oid))))
    if target.split("/")[0] in ("", "..", ".git"):
        return True
    return policy.rule_for(f"{change.path}/file") is not None


def _judge_manifest(change: Change, policy: Policy, blobs: Blobs) -> Iterator[Objection]:
    path = change.path
    if change.new and not change.new.is_file:
        yield _unreadable(path, "it is not a plain file")
        return
    old = content(change.old, blobs)
    new = content(change.new, blobs)
    try:
        difference = manifests.compare(path, old, new, policy.named, policy.read)
    except (ValueError, RecursionError) as error:
        yield _unreadable(path, str(error))
        return
    if difference.settings:
        summary = (
            f"{path} was changed at {listed(difference.settings)}, which {SETTINGS.what} "
            f"(rule: settings). {SETTINGS.way_out}"
        )
        yield Objection(SETTINGS.name, summary, path=path)
    if difference.dependencies:
        summary = (
            f"{path} gains a dependency ({listed(difference.dependencies)}), which a person must "
            "decide (rule: dependency). Do without, or reply `blocked`."
        )
        yield Objection("dependency", summary, path=path, needs_person=True)


def _unreadable(path: str, cause: str) -> Objection:
    summary = f"{path} cannot be read: {cause} (rule: settings). Keep it well formed."
    return Objection(SETTINGS.name, summary, path=path)
