"""The formats that `import` reads: where their files are, and which a given file is in."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from looptk.commands.importing import (
    backlog_md,
    beads,
    boxes,
    checklist,
    documents,
    kiro,
    milestones,
    ralph,
    spec_kit,
    task_master,
)
from looptk.commands.importing.items import Item, Source
from looptk.errors import LooptkError
from looptk.state import phases


class Format(NamedTuple):
    name: str
    read: Callable[[Source], list[Item]]


_MILESTONES = Format("milestone folders", milestones.read)
_BACKLOG_MD = Format("Backlog.md", backlog_md.read)
_USUAL_PLACES = (
    "specs/*/tasks.md",
    ".specify/specs/*/tasks.md",
    ".kiro/specs/*/tasks.md",
    "openspec/changes/*/tasks.md",
    "prd.json",
    "scripts/ralph/prd.json",
    "tasks/prd.json",
    ".ralph/prd.json",
    ".ralph/fix_plan.md",
    "*fix_plan.md",
    ".taskmaster/tasks/tasks.json",
    "tasks/tasks.json",
    ".beads/issues.jsonl",
    "backlog",
    ".backlog",
)


def found_in(folder: Path) -> list[Path]:
    """Return the backlogs that are in their usual places, below a project's root."""
    if milestones.folders_in(folder / phases.ROOT):
        return [folder / phases.ROOT]
    paths = [path for pattern in _USUAL_PLACES for path in sorted(folder.glob(pattern))]
    return [path for path in paths if _may_be_a_backlog(path)]


def _may_be_a_backlog(path: Path) -> bool:
    """Other tools have a prd.json, a tasks.json or a folder named backlog too."""
    if path.is_dir():
        return backlog_md.is_its_folder(path)
    if path.suffix == ".json":
        document = documents.json_in(path)
        return ralph.is_meant(document) or task_master.is_meant(document)
    return path.is_file()


def meant_by(path: Path, home: Path) -> list[Path]:
    """Return the backlogs that a person means by a path."""
    if not path.exists():
        raise LooptkError(f"There is no {path}. Name a backlog's file or folder.")
    if path.is_file() or milestones.folders_in(path) or backlog_md.is_its_folder(path):
        return [path]
    inside = [each for each in found_in(home) if each.is_relative_to(path)]
    nearby = [*sorted(path.glob("tasks.md")), *sorted(path.glob("*/tasks.md"))]
    paths = inside or found_in(path) or nearby
    if not paths:
        advice = "Name a backlog's file, or a folder named like M1-title."
        raise LooptkError(f"{path} holds no backlog that looptk knows. {advice}")
    return paths


def of(path: Path) -> Format:
    if path.is_dir():
        return _MILESTONES if milestones.folders_in(path) else _BACKLOG_MD
    if path.suffix.lower() == ".jsonl":
        return Format("beads", beads.read)
    if path.suffix.lower() == ".json":
        return _of_json(path)
    milestones.require_no_part_of_one(path)
    if backlog_md.is_a_task(path):
        return _BACKLOG_MD
    found = boxes.in_file(path)
    if spec_kit.is_meant(found):
        return Format("spec-kit", spec_kit.read)
    if kiro.is_meant(found):
        return Format("Kiro or OpenSpec", kiro.read)
    return Format("a checklist", checklist.read)


def _of_json(path: Path) -> Format:
    document = documents.json_in(path)
    if ralph.is_meant(document):
        return Format("Ralph", ralph.read)
    if task_master.is_meant(document):
        return Format("Task Master", task_master.read)
    raise LooptkError(f"{path} has neither Ralph's `userStories` nor Task Master's `tasks`.")
