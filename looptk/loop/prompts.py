"""What an agent is told. A prompt is about one task, and does not grow with the backlog."""

import posixpath

from looptk.loop.job import Job
from looptk.loop.trunk import Trunk
from looptk.referee import excerpts
from looptk.referee.links import Link, is_glob, path_matcher
from looptk.referee.patterns import Patterns
from looptk.text import clip


def render(template: str, job: Job, view: Trunk, role: str, **values: object) -> str:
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
    return {path: clip(data.decode(errors="replace"), 12000) for path, data in found.items() if data}


def test_files(trunk: Trunk, link: Link) -> list[str]:
    """The files on trunk that a link names."""
    found = []
    for place in dict.fromkeys(place for suite in trunk.config.tests for place in link.places(suite)):
        if (entry := trunk.objects.entry(trunk.commit, place)) and entry.is_file:
            found.append(place)
        elif entry or is_glob(place):
            folder = place if entry else posixpath.dirname(place.replace("?", "*").partition("*")[0])
            found += [path for path, _ in trunk.objects.files(trunk.commit, folder) if path_matcher(place)(path)]
    return found


def test_sources(trunk: Trunk, link: Link) -> dict[str, str]:
    held_out = Patterns(trunk.config.holdout)
    files = [path for path in test_files(trunk, link) if not held_out.match_file(path)][:4]
    sources = {
        path: excerpts.of(path, (trunk.read(path) or b"").decode(errors="replace"), link.names) for path in files
    }
    return {path: clip(source, 6000 // len(files)) for path, source in sources.items() if source.strip()}
