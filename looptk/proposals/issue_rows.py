"""Which rows were made from a forge's issues."""

import re

from looptk.state.backlog import ORIGIN, Backlog


def id_for(number: int) -> str:
    return f"GH-{number}"


def numbers(rows: Backlog, repository: str) -> dict[str, int]:
    """Return the number of each row's issue, whatever a person has renamed the row to."""
    cells = rows.table.column(ORIGIN)
    pattern = rf"(?i){re.escape(repository)} \[GH-(\d+)\]"
    found = {name: re.fullmatch(pattern, cells[row].strip()) for name, row in rows.rows.items()}
    return {name: int(origin[1]) for name, origin in found.items() if origin}
