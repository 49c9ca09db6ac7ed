"""What an agent is told. A prompt is about one task, and does not grow with the backlog."""

import posixpath

from looptk.task.task import Task
from looptk.text import clip
from looptk.trunk.view import Trunk

_LONGEST_DOCUMENT = 12_000


def render(template: str, task: Task, view: Trunk, role: str, **values: object) -> str:
    """Fill in `templates/prompts/<template>.md.j2`, with what every prompt has and `values`."""
    row = task.row(view)
    link = view.link(row)
    record = task.record
    agent = view.config.agents.playing(role)
    return view.render(
        f"prompts/{template}.md.j2",
        row=row,
        link=link,
        tests=view.test_sources(link) if link else {},
        documents=_documents(view, [row.file, task.spec_path]),
        # An adapter's program may not write outside the worktree, so it replies in its output.
        by_file=not (agent and agent.use),
        feedback=record.feedback,
        note=record.note,
        requests=record.requests,
        advice=record.advice,
        **values,
    )


def _documents(view: Trunk, paths: list[str]) -> dict[str, str]:
    documents = {}
    for path in filter(None, paths):
        data = view.read(posixpath.normpath(path))
        if data:
            documents[path] = clip(data.decode(errors="replace"), _LONGEST_DOCUMENT)
    return documents
