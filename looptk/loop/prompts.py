"""What an agent is told. A prompt is about one task, and does not grow with the backlog."""

import posixpath

from looptk.loop.job import Job
from looptk.loop.trunk import Trunk
from looptk.referee import excerpts, runners
from looptk.referee.links import Link, is_glob, path_matcher
from looptk.referee.policy import matcher
from looptk.state.requirements import Requirement
from looptk.text import clip


def coder(job: Job, trunk: Trunk) -> str:
    row = job.row(trunk)
    link = trunk.link(row)
    suite = next((suite for suite in trunk.config.tests if link and link.places(suite)), trunk.config.tests[0])
    command = suite.command or runners.named(suite.runner).command
    return trunk.render(
        "prompts/coder.md.j2",
        row=row,
        link=link,
        tests=test_sources(trunk, link) if link else {},
        document=document(trunk, row),
        command=command if posixpath.normpath(suite.cwd) == "." else f"cd {suite.cwd} && {command}",
        gates=trunk.config.gates,
        by_file=by_file(trunk, "coder"),
        feedback=job.record.feedback,
    )


def by_file(trunk: Trunk, role: str) -> bool:
    """A command replies in a file. The programs that looptk drives may not write outside the worktree."""
    agent = trunk.config.agents.playing(role)
    return not (agent and agent.use)


def document(trunk: Trunk, row: Requirement) -> str:
    data = trunk.read(posixpath.normpath(row.file)) if row.file else None
    return clip((data or b"").decode(errors="replace"), 12000)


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
    held_out = matcher(trunk.config.holdout)
    files = [path for path in test_files(trunk, link) if not held_out.match_file(path)][:4]
    sources = {
        path: excerpts.of(path, (trunk.read(path) or b"").decode(errors="replace"), link.names) for path in files
    }
    return {path: clip(source, 6000 // len(files)) for path, source in sources.items() if source.strip()}
