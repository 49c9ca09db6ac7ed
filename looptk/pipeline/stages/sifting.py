"""Parts the work from what else was written, before any role's own guard sees it."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from looptk import masking
from looptk.config import FILE, Limits
from looptk.git.changes import LINK, Change, Entry
from looptk.git.objects import Objects
from looptk.masking import Mask
from looptk.project.worktrees.work import left_out_of, nobodys_work
from looptk.referee.edited import content
from looptk.referee.guard import Ruling
from looptk.referee.protection import litter
from looptk.referee.protection.litter import LITTER
from looptk.referee.results import Objection
from looptk.task.task import Task
from looptk.text import listed, to_bytes
from looptk.trunk.view import Trunk

_MOST_LISTED = 50
_MEGABYTE = 1 << 20


def sift(
    task: Task,
    view: Trunk,
    work: str,
    changes: list[Change],
    is_approved: Callable[[Objection], bool],
) -> Ruling:
    """Set litter aside, ask about bulk, and refuse secrets."""
    objects = task.objects
    ruling = Ruling()
    if not changes and work == view.commit:
        return ruling

    strays = dict(_litter_among(task, view, changes))
    ruling.put_back.update(strays)
    to_list = dict.fromkeys([*strays.values(), *left_out_of(objects, work)])
    for path in list(to_list)[:_MOST_LISTED]:
        ruling.set_aside.append(Objection(LITTER, f"{path} is no part of the work.", path=path))

    limits = view.config.limits
    rest = [change for change in changes if change.path not in strays]
    # A file that was only moved is neither new nor newly large.
    deleted = {change.old for change in rest if not change.new}
    rest = [change for change in rest if change.new and change.new not in deleted]
    new_files = [change.path for change in rest if not change.old]
    flood = _about_a_flood(new_files, limits)
    if flood and not is_approved(flood):
        ruling.objections.append(flood)
        ruling.put_back.update(new_files)
    secrets = task.project.secrets.credentials()
    for change in rest:
        if change.path in ruling.put_back:
            continue
        bulk = _about_its_size(change, limits, objects)
        if bulk and not is_approved(bulk):
            ruling.objections.append(bulk)
            ruling.put_back.add(change.path)
        elif secrets:
            ruling.objections.extend(_secrets_in(change, secrets, objects))
    return ruling


def _litter_among(task: Task, view: Trunk, changes: list[Change]) -> Iterator[tuple[str, str]]:
    """Yield the path of each new file that is litter, and the path by which to list it."""
    new_files = [change for change in changes if not change.old]
    if not new_files:
        return
    unwanted = nobodys_work(task.project)

    def files_in(folder: str) -> list[str]:
        return task.objects.names_in(view.commit, folder)

    for change in new_files:
        path = change.path
        if unwanted.match_file(path):
            yield path, unwanted.outermost(path)
        elif litter.is_litter(path, view.policy, files_in) or _leads_home(task, view, change):
            yield path, path


def _leads_home(task: Task, view: Trunk, change: Change) -> bool:
    """Return whether it is a link to something that only home has, such as its packages."""
    if not change.new or change.new.mode != LINK:
        return False
    link = task.project.checkouts_folder / "tasks" / task.key / change.path
    target = Path(os.path.normpath(link.parent / os.fsdecode(task.objects.blob(change.new.oid))))
    for home in (task.project.home.path, task.project.main_worktree):
        if target != home and target.is_relative_to(home):
            return not view.has(target.relative_to(home).as_posix())
    return False


def _about_a_flood(new_files: list[str], limits: Limits) -> Objection | None:
    if len(new_files) <= limits.new_files:
        return None
    folders = sorted({path.partition("/")[0] for path in new_files})
    summary = (
        f"The work adds {len(new_files):,} files, in {listed(folders)}, and more than "
        f"{limits.new_files:,} do not land unasked (rule: new-files). "
        f"The limit is `limits.new_files` in {FILE}."
    )
    return Objection("new-files", summary, needs_person=True)


def _size(entry: Entry | None, objects: Objects) -> int:
    if entry and entry.is_file:
        return objects.size(entry.oid)
    return 0


def _about_its_size(change: Change, limits: Limits, objects: Objects) -> Objection | None:
    most = limits.new_file_mb * _MEGABYTE
    size = _size(change.new, objects)
    if size <= most or _size(change.old, objects) > most:
        return None
    summary = (
        f"{change.path} is {size / _MEGABYTE:.1f} MB, and a file over "
        f"{limits.new_file_mb:g} MB does not land unasked (rule: large-file). "
        f"The limit is `limits.new_file_mb` in {FILE}."
    )
    return Objection("large-file", summary, path=change.path, needs_person=True)


def _secrets_in(change: Change, secrets: Mask, objects: Objects) -> Iterator[Objection]:
    """Object to each credential that a file gains. A snapshot has a marker in its place."""
    old = secrets.bytes(content(change.old, objects.blob))
    new = secrets.bytes(content(change.new, objects.blob))
    for name in dict.fromkeys(secrets.names_by_value.values()):
        marker = to_bytes(masking.marker(name))
        if new.count(marker) > old.count(marker):
            summary = (
                f"{change.path} holds the value of {name}, from a `copy:` file (rule: secret). "
                "Read it from there when the code runs."
            )
            yield Objection("secret", summary, path=change.path)
