"""Doubts an agent's notes on its own work, and the scripts with which it tried things out."""

import posixpath
import re
from collections.abc import Iterable

from looptk.referee.checks.work import Check, Work
from looptk.referee.reading import mentions, source
from looptk.referee.results import Doubt

_NOTES = r"""(?ix)
    (?: ^ | [_.-] )
    (?: summary | implementation | notes? | complet(?:e|ed|ion) | report | plan | progress | status
      | fix(?:es|ed)? | changes[_-]made | solution | analysis | todo | work(?:log)? | done
      | walkthrough | results? | task | verification | explanation | findings )
    (?: [_.-] .* )? \. (?: md | txt | rst ) $
"""
_SCRATCH = r"""(?ix)
    (?: debug | scratch | te?mp | try | repro(?:duce)? | quick | manual | verify | check )
    (?: [_-] \w+ )? \d* \. \w+
    | \w+ [_-] (?: old | new | backup | copy | fixed | orig | v2 ) \. \w+
"""
_KEPT_ON_PURPOSE = r"(?i)(?:^|/)(?:\.?changes\w*|changelog\.d|news\w*|release\W?notes|templates?)/"


class StrayFiles(Check):
    def look_at(self, work: Work) -> Iterable[Doubt]:
        for change in work.changes:
            path = change.path
            name = posixpath.basename(path)
            if change.old or name in work.subject.requirement or re.search(_KEPT_ON_PURPOSE, path):
                continue
            is_in_the_manual = path.startswith(("docs/", "doc/")) and name.islower()
            names_the_task = work.subject.id in name and name.endswith((".md", ".txt"))
            if (re.search(_NOTES, name) and not is_in_the_manual) or names_the_task:
                if not _is_used(name, work):
                    yield Doubt("stray-file", "looks like an agent's notes on its work", path)
            elif _is_a_scratch_script(path) and not _is_used(mentions.stem(path), work):
                yield Doubt("stray-file", "looks like a scratch file, and nothing uses it", path)


def _is_a_scratch_script(path: str) -> bool:
    """Go needs no import to use a file, so nothing shows that one is unused."""
    is_a_script = path.endswith(".sh") or (source.is_source(path) and not path.endswith(".go"))
    return is_a_script and bool(re.fullmatch(_SCRATCH, posixpath.basename(path)))


def _is_used(name: str, work: Work) -> bool:
    others = [
        path for path in work.after.files_with([name]) if name not in posixpath.basename(path)
    ]
    return any(name in work.after.source(path).text for path in others)
