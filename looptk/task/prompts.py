"""What an agent is told. A prompt is about one task, and does not grow with the backlog."""

import posixpath

from looptk.task.task import Task
from looptk.text import clip
from looptk.trunk.view import Trunk, test_sources


def render(template: str, job: Task, view: Trunk, role: str, **values: object) -> str:
    row, record, agent = job.row(view), job.record, view.config.agents.playing(role)
    link = view.link(row)
    return view.render(
        f"prompts/{template}.md.j2",
        row=row,
        link=link,
        tests=test_sources(view, link) if link else {},
        documents=_documents(view, [row.file, job.spec]),
        # The programs that looptk drives may not write outside the worktree, so they reply in their last message.
        by_file=not (agent and agent.use),
        feedback=record.feedback,
        advice=record.advice,
        **values,
    )


def _documents(view: Trunk, paths: list[str]) -> dict[str, str]:
    found = {path: view.read(posixpath.normpath(path)) for path in paths if path}
    return {
        path: clip(data.decode(errors="replace"), 12000) for path, data in found.items() if data
    }
