"""Finds the table of phases in a milestone's README, and the cells of its rows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from looptk.state.markdown import Markdown

_SECTION = r"#{1,2}\s"
_RULE_UNDER_A_HEADER = r"[\s|:]*-[\s|:-]*"
_CELL = r"""(?x)
    (?: ^ \s* \|? | \| )       # the start of the line, or a bar
    ( (?: \\. | [^|\\] )* )    # up to the next bar that is not escaped
"""


class Cell(NamedTuple):
    text: str
    start: int
    end: int


class Row(NamedTuple):
    line: int
    """Its index in the file."""
    cells: list[Cell]
    status: Cell | None


class _Table(NamedTuple):
    section: str
    first_row: int
    status_column: int


def rows(text: Markdown) -> Iterator[Row]:
    """Yield the rows of each table under a Phases heading, or else of the first table of phases."""
    prose = dict(text.prose())
    tables = list(_tables(prose))
    under_phases = [table for table in tables if table.section.startswith("phases")]
    for table in under_phases or tables[:1]:
        index = table.first_row
        while "|" in prose.get(index, ""):
            cells = _cells(prose[index])
            status = None
            if table.status_column < len(cells):
                status = cells[table.status_column]
            yield Row(index, cells, status)
            index += 1


def _tables(prose: dict[int, str]) -> Iterator[_Table]:
    """Yield each table that has a Phase column near its start, and a Status column."""
    section = ""
    for index, line in prose.items():
        next_line = prose.get(index + 1, "")
        if re.match(_SECTION, line):
            section = line.strip("# ").lower()
        elif "|" in line and re.fullmatch(_RULE_UNDER_A_HEADER, next_line):
            header = [cell.text.strip(" \t*_`").lower() for cell in _cells(line)]
            if "status" in header[1:] and "phase" in header[:2]:
                yield _Table(section, index + 2, header.index("status"))


def _cells(line: str) -> list[Cell]:
    cells = [Cell(found[1], found.start(1), found.end(1)) for found in re.finditer(_CELL, line)]
    # What follows a closing bar is no cell.
    if not cells[-1].text.strip():
        cells.pop()
    return cells
