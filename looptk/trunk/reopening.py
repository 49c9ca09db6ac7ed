"""Tells whether a person has reopened a row that was COMPLETE."""

import re

from looptk.errors import FileError
from looptk.project.project import Project
from looptk.trunk.view import Trunk

_MOST_COMMITS = 20


def by_a_person(project: Project, trunk: Trunk, name: str) -> Trunk | None:
    """Return trunk as it was when a person last reopened this open row, if one did."""
    for commit in _commits_that_touch(project, trunk, name):
        parents = trunk.objects.parents(commit)
        if parents and _is_complete(name, Trunk(project, parents[0])):
            is_looptks = re.search(r"(?m)^Reopened: ", trunk.objects.message(commit))
            return None if is_looptks else Trunk(project, commit)
    return None


def _commits_that_touch(project: Project, trunk: Trunk, name: str) -> list[str]:
    """Newest first. If git cannot search the CSV, as when it is in UTF-16, any change counts."""
    log = ("log", "--format=%H", "--first-parent", f"--max-count={_MOST_COMMITS}")
    where = (trunk.commit, "--", trunk.places.requirements)
    longest_word = max(re.findall(r"[A-Za-z0-9_-]+", name), key=len, default=".")
    merges = ("--diff-merges=first-parent", "--no-patch")
    found = project.repository.git(*log, *merges, f"-G{longest_word}([^0-9]|$)", *where)
    return (found or project.repository.git(*log, *merges, *where)).split()


def _is_complete(name: str, version: Trunk) -> bool:
    try:
        return name in version.rows and name not in version.rows.open
    except FileError:
        return False
