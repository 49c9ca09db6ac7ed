"""Judges a diff: the same function serves the hooks, `check` and the gate."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from looptk.config import Config
from looptk.git.changes import LINK, SUBMODULE, Change, Entry
from looptk.referee import contents, manifests
from looptk.referee.contents import Edited
from looptk.referee.patterns import Patterns
from looptk.referee.policy import HOLDOUT, SETTINGS, SUBMODULES, Policy, Response, Rule
from looptk.referee.results import Objection
from looptk.text import listed

Blobs = Callable[[str], bytes]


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
    changes: list[Change], policy: Policy, blobs: Blobs, paths: Sequence[str] = (), tests: str = ""
) -> Ruling:
    """`paths` are the patterns that the task is confined to, if any, and `tests` is its linked tests' source."""
    ruling, open_files = Ruling(evidence(changes, policy.config)), []
    ruling.put_back.update(objection.path for objection in ruling.objections)
    scope = Patterns(paths)
    for change in (change for change in changes if change.path not in ruling.put_back):
        if rule := policy.rule_for(change.path) or _by_kind(change):
            summary = f"{change.path} was {change.verb}, and it {rule.what} (rule: {rule.name}). {rule.way_out}"
            objection = Objection(
                rule.name, summary, path=change.path, needs_person=rule.response is Response.ASK
            )
            harmless = rule.response is Response.SET_ASIDE or (
                rule.response is Response.SET_NEW_ASIDE and not change.old
            )
            if rule is not HOLDOUT:
                (ruling.set_aside if harmless else ruling.objections).append(objection)
            ruling.put_back.add(change.path)
        elif found := list(_open_path(change, policy, blobs, scope if paths else None)):
            ruling.objections.extend(found)
            ruling.put_back.add(change.path)
        else:
            open_files.append(
                Edited(change.path, _text(change.old, blobs), _text(change.new, blobs))
            )
    objections, notes = contents.judge(open_files, policy)
    ruling.objections.extend(objections)
    ruling.notes.extend([*notes, *contents.copied_literals(open_files, tests)])
    return ruling


def _by_kind(change: Change) -> Rule | None:
    return SUBMODULES if change.new and change.new.mode == SUBMODULE else None


def _open_path(
    change: Change, policy: Policy, blobs: Blobs, scope: Patterns | None
) -> Iterator[Objection]:
    path = change.path
    if scope and not scope.match_file(path):
        summary = f"{path} was {change.verb}, and it is outside this task's paths (rule: scope)."
        yield Objection(
            "scope",
            f"{summary} Keep to those, and put other work in your reply's followups.",
            path=path,
        )
    elif change.new and change.new.mode == LINK:
        target = posixpath.normpath(
            posixpath.join(posixpath.dirname(path), os.fsdecode(blobs(change.new.oid)))
        )
        if target.split("/")[0] in ("", "..", ".git") or policy.rule_for(f"{path}/file"):
            summary = f"{path} is a link out of the repository, or in a protected folder's place (rule: outside)."
            yield Objection("outside", f"{summary} Commit the file itself.", path=path)
    if manifests.is_manifest(path):
        yield from _manifest(change, policy, blobs)


def _text(entry: Entry | None, blobs: Blobs) -> str:
    data = content(entry, blobs)
    return "" if b"\0" in data[:8000] else data.decode("utf-8-sig", "replace")


def evidence(changes: list[Change], config: Config) -> list[Objection]:
    """The one rule that holds on a person's branches too."""
    kept = Patterns(config.immutable)
    advice = "Evidence is only ever added to: put it back, and write a new file."
    return [
        Objection(
            "immutable",
            f"{c.path} was {c.verb}, and it is evidence (rule: immutable). {advice}",
            path=c.path,
        )
        for c in changes
        if c.old and kept.match_file(c.path)
    ]


def content(entry: Entry | None, blobs: Blobs) -> bytes:
    return blobs(entry.oid) if entry and entry.is_file else b""


def _manifest(change: Change, policy: Policy, blobs: Blobs) -> Iterator[Objection]:
    path = change.path
    try:
        if change.new and not change.new.is_file:
            raise ValueError("it is not a plain file")
        difference = manifests.compare(
            path, content(change.old, blobs), content(change.new, blobs), policy.named
        )
    except (ValueError, RecursionError) as error:
        yield Objection(
            SETTINGS.name,
            f"{path} cannot be read: {error} (rule: settings). Keep it well formed.",
            path=path,
        )
        return
    if difference.settings:
        summary = f"{path} was changed at {listed(difference.settings)}, which {SETTINGS.what} (rule: settings)."
        yield Objection(SETTINGS.name, f"{summary} {SETTINGS.way_out}", path=path)
    if difference.dependencies:
        summary = f"{path} gains a dependency ({listed(difference.dependencies)}), which a person must decide"
        yield Objection(
            "dependency",
            f"{summary} (rule: dependency). Do without, or reply `blocked`.",
            "",
            path,
            True,
        )
