"""Which rows the words of a pointer could mean: by id, by document, or by milestone and phase."""

import posixpath
import re

from looptk.state.backlog import Backlog
from looptk.state.requirements import Milestone, milestone_of

_START_OF_A_REMARK = r"\s[—–-]\s|\s\(|\.\s"
_BETWEEN_WORDS = r"[\s,;|]+|\]\("
_FILE_NAME = r"\S*\.md\b"
_PHASE = r"(?i)\bphase[- ](\d+[a-z]?(?:-(?:[ivx]+|[a-z])\b)*)"
_MILESTONE = r"\bM\d+\b"
_PATH = r"[^\s`(\[<*]+\.md\b"
_PATH_OF_A_PHASE = r"""(?x)
    (?: ^ | / ) (?P<milestone> M\d+ ) (?: - [^/]* )?
    / (?P<phase> phase- \d+ [a-z]? ) [-.]
"""
_NO_DOCUMENT = posixpath.normpath("")


def gist(value: str) -> str:
    """Return a pointer's words without their markup, or any remark that follows them."""
    return _before_any_remark(value).strip("*_`[]. ")


def _before_any_remark(value: str) -> str:
    return re.split(_START_OF_A_REMARK, value, maxsplit=1)[0]


def rows_by_id(value: str, backlog: Backlog) -> list[str]:
    """Return the row whose id is the whole pointer, else those whose ids are among its words."""
    for whole in (value, value.strip("*_`. "), gist(value)):
        if whole in backlog:
            return [whole]
    words = re.split(_BETWEEN_WORDS, _before_any_remark(value))
    names = dict.fromkeys(word.strip("*_`[]().:") for word in words)
    return [name for name in names if name in backlog]


def rows_by_document(
    value: str, open_milestone: Milestone | None, backlog: Backlog, folder: str
) -> list[str]:
    """Return the rows that a pointer names by a phase or a path. NEXT.md is in `folder`."""
    head = _before_any_remark(value)
    phase = _phase_in(head)
    stated = re.search(_MILESTONE, head) or re.search(_MILESTONE, value)
    milestone = milestone_of(stated[0]) if stated else open_milestone
    if phase and milestone and f"{milestone}-{phase}" in backlog:
        return [f"{milestone}-{phase}"]

    cells = backlog.table.column("requirement_file")
    documents = {task: posixpath.normpath(cells[row].strip()) for task, row in backlog.rows.items()}
    linked = _rows_by_path(value, documents, folder)
    if linked or not phase:
        return linked

    found = []
    for task, document in documents.items():
        file = posixpath.basename(document)
        is_that_phase = task.endswith(f"-{phase}") or file.startswith((f"{phase}-", f"{phase}."))
        if is_that_phase and milestone in (None, backlog[task].milestone):
            found.append(task)
    return found


def _phase_in(words: str) -> str | None:
    """Return a phase that the words mention outside a file's name, spelled like `phase-07d`."""
    found = re.search(_PHASE, re.sub(_FILE_NAME, "", words))
    if not found:
        return None
    return f"phase-{found[1].lower()}"


def _rows_by_path(value: str, documents: dict[str, str], folder: str) -> list[str]:
    found = re.search(_PATH, value)
    if not found:
        return []
    path = found[0]
    spellings = set()
    for base in ("", folder, "docs/dev"):
        spellings.add(posixpath.normpath(posixpath.join(base, path.lstrip("/"))))
    linked = [task for task, document in documents.items() if document in spellings]
    if linked:
        return linked

    parts = re.search(_PATH_OF_A_PHASE, path)
    if parts:
        task = f"{parts['milestone']}-{parts['phase']}"
        # A row that has a document of its own, and not this one, is another phase.
        if documents.get(task) == _NO_DOCUMENT:
            return [task]
    return []
