"""Judges a diff: the same function serves the hooks, `check` and the gate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from looptk.config import Config
from looptk.git.changes import Change, Entry
from looptk.referee import manifests
from looptk.referee.policy import SETTINGS, Policy, Response, matcher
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


def judge(changes: list[Change], policy: Policy, blobs: Blobs) -> Ruling:
    ruling = Ruling()
    for change in changes:
        if rule := policy.rule_for(change.path):
            summary = f"{change.path} was {change.verb}, and it {rule.what} (rule: {rule.name}). {rule.way_out}"
            objection = Objection(rule.name, summary, path=change.path, needs_person=rule.response is Response.ASK)
            harmless = rule.response is Response.SET_ASIDE or (
                rule.response is Response.SET_NEW_ASIDE and not change.old
            )
            (ruling.set_aside if harmless else ruling.objections).append(objection)
            ruling.put_back.add(change.path)
        elif manifests.is_manifest(change.path) and (found := list(_manifest(change, policy, blobs))):
            ruling.objections.extend(found)
            ruling.put_back.add(change.path)
    return ruling


def evidence(changes: list[Change], config: Config) -> list[Objection]:
    """The one rule that holds on a person's branches too."""
    kept = matcher(config.immutable)
    advice = "Evidence is only ever added to: put it back, and write a new file."
    return [
        Objection("immutable", f"{c.path} was {c.verb}, and it is evidence (rule: immutable). {advice}", path=c.path)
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
        difference = manifests.compare(path, content(change.old, blobs), content(change.new, blobs), policy.named)
    except (ValueError, RecursionError) as error:
        yield Objection(
            SETTINGS.name, f"{path} cannot be read: {error} (rule: settings). Keep it well formed.", path=path
        )
        return
    if difference.settings:
        summary = f"{path} was changed at {listed(difference.settings)}, which {SETTINGS.what} (rule: settings)."
        yield Objection(SETTINGS.name, f"{summary} {SETTINGS.way_out}", path=path)
    if difference.dependencies:
        summary = f"{path} gains a dependency ({listed(difference.dependencies)}), which a person must decide"
        yield Objection("dependency", f"{summary} (rule: dependency). Do without, or reply `blocked`.", "", path, True)
