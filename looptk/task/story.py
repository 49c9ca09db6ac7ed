"""What there is to tell of a task: from its commit once it has landed, else from its record."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from looptk.project import pulls, records
from looptk.project.project import Project
from looptk.project.worktrees.refs import TaskRefs
from looptk.referee.edited import as_text
from looptk.referee.results import Doubt
from looptk.task import parking
from looptk.task.report import TaskReport
from looptk.text import one_line, slug
from looptk.trunk import landings, messages
from looptk.trunk.landings import Landing


def told(project: Project, report: TaskReport) -> TaskReport:
    """Return a task's report with all that git knows of it added."""
    backlog = project.files.backlog()
    if report.id in backlog:
        report = replace(report, text=backlog[report.id].text)
    landing = landing_of(project, report.id) if report.commit else None
    if landing:
        return _with_landing(project, report, landing)
    return _with_record(project, report)


def landing_of(project: Project, name: str) -> Landing | None:
    """Return a task's latest landing, or the one that its pull request is to become."""
    proposal = pulls.load(project.repository, slug(name))
    if proposal and proposal.on_trunk and name in project.files.backlog().open:
        return landings.at(project.trunk, proposal.on_trunk, name)
    return landings.of(project.trunk, name)


def revisions(project: Project, name: str, landing: Landing | None) -> tuple[str, str] | None:
    """Return the versions before and after a task's work, if it has any."""
    objects = project.repository.objects
    if landing:
        parents = objects.parents(landing.commit)
        return (parents[0], landing.commit) if parents else None
    record = records.load(project.repository, slug(name))
    if record.asked and all(map(objects.has, record.asked_about)):
        before, after = record.asked_about
        return before, after
    refs = TaskRefs(project.trunk, slug(name))
    tip = refs.tip()
    base = (refs.start() or objects.merge_base(project.trunk.tip(), tip)) if tip else None
    return (base, tip) if tip and base else None


def _with_landing(project: Project, report: TaskReport, landing: Landing) -> TaskReport:
    backlog = project.files.backlog()
    is_closed = report.id not in backlog.open
    return replace(
        report,
        proof=landing.proof if is_closed else None,
        doubts=landing.doubts,
        summary=landing.summary,
        findings=tuple(landing.remarks),
        attempts=landing.attempts,
        coder="".join(landing.trailers.get("Coder", [])) or None,
        diff=_size(project, revisions(project, report.id, landing)),
        lines=_lines(project, landing.commit, landing.doubts),
    )


def _with_record(project: Project, report: TaskReport) -> TaskReport:
    record = records.load(project.repository, slug(report.id))
    doubts = tuple(Doubt(**each) for each in record.doubts) if record.asked else ()
    versions = revisions(project, report.id, None)
    return replace(
        report,
        doubts=doubts,
        summary=record.summary,
        findings=tuple(messages.remarks(record)),
        attempts=record.attempts_in_all,
        coder=record.coder or None,
        diff=_size(project, versions),
        lines=_lines(project, versions[1] if versions else project.trunk.tip(), doubts),
    )


def _size(project: Project, versions: tuple[str, str] | None) -> dict[str, int] | None:
    if not versions:
        return None
    return landings.size_of(project.trunk, project.places, *versions)._asdict()


def _lines(project: Project, commit: str, doubts: Iterable[Doubt]) -> dict[str, str]:
    lines = {}
    for doubt in doubts:
        if doubt.path and doubt.line and doubt.kind != "secret":
            text = as_text(project.repository.objects.read(commit, doubt.path))
            line = "".join(text.split("\n")[doubt.line - 1 : doubt.line])
            lines[f"{doubt.path}:{doubt.line}"] = one_line(project.secrets.all().text(line), 160)
    return lines


def needs_you(project: Project) -> list[dict[str, Any]]:
    """Return the open followups, those that park a task first, each with its answer."""
    items = sorted(project.files.open_followups(), key=lambda item: not item.parks)
    return [
        {
            "id": item.id,
            "task": item.parks,
            "what": item.title,
            "command": parking.command_for(project, item),
        }
        for item in items
    ]
