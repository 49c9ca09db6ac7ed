"""What an agent is told. A prompt is about one task, and does not grow with the backlog."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace

from looptk.referee.edited import as_text
from looptk.referee.links import Link
from looptk.referee.patterns import Patterns
from looptk.referee.reading import source, tests
from looptk.task.task import Task
from looptk.text import clip
from looptk.trunk.view import Trunk

LONGEST_PROMPT = 150_000

_LONGEST_DOCUMENT = 12_000
_LONGEST_ITEM = 4000
_LONGEST_LIST = 20_000
_MOST_ITEMS = 100
_HELD_OUT = "a held-out test"


def render(template: str, task: Task, view: Trunk, role: str, **values: object) -> str:
    """Fill in `templates/prompts/<template>.md.j2`, with what every prompt has and `values`."""
    row = task.row(view)
    link = view.link(row)
    record = task.record
    shortened = replace(
        row,
        text=clip(row.text, LONGEST_PROMPT // 2),
        target=clip(row.target, _LONGEST_DOCUMENT),
        notes=clip(row.notes, 2 * _LONGEST_DOCUMENT),
    )
    prompt = view.render(
        f"prompts/{template}.md.j2",
        row=shortened,
        link=(visible_part(link, view) or _HELD_OUT) if link else None,
        tests=view.test_sources(link) if link else {},
        documents=_documents(view, [row.file, task.spec_path]),
        # An adapter's program may not write outside the worktree, so it replies in its output.
        by_file=not any(agent.use for agent in view.config.agents.playing(role)),
        feedback=record.feedback,
        note=record.note,
        requests=record.requests,
        advice=record.advice,
        **{name: _bounded(value) for name, value in values.items()},
    )
    # The rules and the form of the reply are at the end, which this keeps.
    return clip(_without_held_out_paths(prompt, view), LONGEST_PROMPT - 100)


def visible_part(link: Link, view: Trunk) -> Link | None:
    """Return a link without the tests that are held out; None if they all are."""
    held_out = Patterns(view.config.holdout)
    every = view.test_files(link)
    files = tuple(path for path in every if not held_out.match_file(path))
    if len(files) == len(every):
        return link
    sources = [source.read(path, as_text(view.read(path))) for path in files]
    names = tuple(n for n in link.names if any(tests.named(file, [n]) for file in sources))
    return Link(files, names) if files and (names or not link.names) else None


def _without_held_out_paths(prompt: str, view: Trunk) -> str:
    if not view.config.holdout:
        return prompt
    held_out = Patterns(view.config.holdout)
    for path, _ in view.objects.files(view.commit):
        if path in prompt and held_out.match_file(path):
            prompt = prompt.replace(path, _HELD_OUT)
    return prompt


def _bounded(value: object) -> object:
    """Shorten a list or a mapping of texts. A single text is its caller's to shorten."""
    if isinstance(value, list | tuple):
        return _first_of(value)
    if isinstance(value, Mapping):
        return {key: clip(str(text), _LONGEST_DOCUMENT) for key, text in value.items()}
    return value


def _first_of(items: Sequence[object]) -> list[object]:
    if not all(isinstance(each, str) for each in items):
        return list(items[:_MOST_ITEMS])
    shown: list[object] = []
    room = _LONGEST_LIST
    for each in items:
        text = clip(str(each), _LONGEST_ITEM)
        room -= len(text)
        if room < 0:
            return [*shown, f"and {len(items) - len(shown)} more"]
        shown.append(text)
    return shown


def _documents(view: Trunk, paths: list[str]) -> dict[str, str]:
    documents = {}
    for path in filter(None, paths):
        data = view.read(posixpath.normpath(path))
        if data:
            documents[path] = clip(data.decode(errors="replace"), _LONGEST_DOCUMENT)
    return documents
