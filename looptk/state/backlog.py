"""The rtmx CSV as a whole: which rows are open, what blocks them, and which comes first.

It works on columns and builds a Requirement only on request, which keeps `next` quick on a large file.
"""

import copy
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import compress

from looptk.errors import FileError, LooptkError
from looptk.state import requirements
from looptk.state.requirements import (
    Milestone,
    Requirement,
    Status,
    ids_in,
    milestone_of,
    status_of,
)
from looptk.state.table import KEY, Table, from_text
from looptk.text import did_you_mean, listed

_FOOTER = r"(?i)(?:grand |sub-?)?totals?:?|sum:?|`{3,}|~{3,}"
_FOOTER_LINES = 10


class Backlog:
    def __init__(self, data: bytes, name: str) -> None:
        self.table = table = Table(data, name)
        if "requirement_text" not in table.columns:
            raise FileError(
                name, table.line(-1), "the header has no requirement_text column. Add one."
            )
        if twice := sorted(table.repeated_columns.intersection(requirements.COLUMNS)):
            raise FileError(
                name, table.line(-1), f"the header has {listed(twice)} twice. Rename or remove one."
            )
        self._ids = list(map(str.strip, table.column(KEY)))
        self.rows = dict(zip(self._ids, range(len(self._ids)), strict=True))
        """Each id's position in the table."""
        if len(self.rows) < len(self._ids) or "" in self.rows:
            self._check_ids()
        # A spreadsheet's total, or the fence round a pasted table, would otherwise be handed to an agent as a task.
        for last in self._ids[-_FOOTER_LINES:]:
            if (
                re.fullmatch(_FOOTER, last)
                and not table.cell(self.rows[last], "requirement_text").strip()
            ):
                del self.rows[last]

    def _check_ids(self) -> None:
        table, places = self.table, dict[str, list[int]]()
        for row, name in enumerate(self._ids):
            places.setdefault(name, []).append(row)
        for row in places.pop("", ()):
            if "".join(table.rows[row]).strip():
                raise FileError(
                    table.name,
                    table.line(row),
                    f"this row has no {KEY}. Give it one, or delete it.",
                )
        self.rows.pop("", None)
        if repeated := {name: rows for name, rows in places.items() if len(rows) > 1}:
            each = [
                f"{name} (lines {listed((str(table.line(r)) for r in rows), 12)})"
                for name, rows in repeated.items()
            ]
            advice = "Give each row its own id; one row can name several tests, joined by |."
            line = table.line(next(iter(repeated.values()))[1])
            raise FileError(table.name, line, f"repeated ids: {listed(each, 20)}. {advice}")

    def __contains__(self, name: object) -> bool:
        return name in self.rows

    def __iter__(self) -> Iterator[Requirement]:
        return (self[name] for name in self.rows)

    def require(self, name: str) -> None:
        """Raise an error that offers the nearest id, unless there is a row with this one."""
        if name not in self.rows:
            raise LooptkError(
                f"{self.table.name} has no row {name}.{did_you_mean(name, self.rows) or ' See: looptk status'}"
            )

    def __getitem__(self, name: str) -> Requirement:
        self.require(name)

        def cell(column: str) -> str:
            return from_text(self.table.cell(self.rows[name], column).strip())

        return Requirement(
            id=name,
            text=cell("requirement_text"),
            status=status_of(cell("status")),
            milestone=milestone_of(cell("phase")),
            category=cell("category"),
            target=cell("target_value"),
            notes=cell("notes"),
            test_module=cell("test_module"),
            test_function=cell("test_function"),
            file=cell("requirement_file"),
            paths=ids_in(cell("paths")),
        )

    @cached_property
    def open(self) -> dict[str, int]:
        """The rows that are not COMPLETE, in file order."""
        cells = self.table.column("status")
        finished = {cell for cell in set(cells) if status_of(cell) is Status.COMPLETE}
        still_open = self.rows.copy()  # copying a large dictionary is far quicker than filling one
        for name in compress(self._ids, map(finished.__contains__, cells)):
            still_open.pop(name, None)
        return still_open

    def closing(self, name: str) -> "Backlog":
        """A view in which one more row is no longer open."""
        view = copy.copy(self)
        for stale in ("_open_phases", "open_milestones"):
            vars(view).pop(stale, None)
        view.open = {other: row for other, row in self.open.items() if other != name}
        return view

    def counts(self) -> dict[Milestone, Counter[Status]]:
        phases, statuses = self.table.column("phase"), self.table.column("status")
        counts: dict[Milestone, Counter[Status]] = {}
        for (phase, status), number in Counter(
            (phases[row], statuses[row]) for row in self.rows.values()
        ).items():
            counts.setdefault(milestone_of(phase), Counter())[status_of(status)] += number
        return dict(sorted(counts.items()))

    @cached_property
    def _phases(self) -> list[str]:
        return self.table.column("phase")

    @cached_property
    def _open_phases(self) -> set[str]:
        return set(map(self._phases.__getitem__, self.open.values()))

    @cached_property
    def open_milestones(self) -> list[Milestone]:
        return sorted(set(map(milestone_of, self._open_phases)))

    def dependencies(self, name: str) -> tuple[str, ...]:
        return ids_in(self.table.cell(self.rows[name], "dependencies"))

    def blockers(self, name: str) -> list[str]:
        """Dependencies that are open, or unknown and so perhaps mistyped. One in another repository cannot block."""
        return [
            other
            for other in self.dependencies(name)
            if other in self.open or not (other in self or ":" in other)
        ]

    def ready(
        self, held: Collection[str] = (), milestone: Milestone | None = None
    ) -> Iterator[str]:
        """Open, unblocked and unheld ids: by milestone, then priority, then least effort, then file order."""
        table, phases = self.table, self._phases
        for current in self.open_milestones if milestone is None else [milestone]:
            spellings = {cell for cell in self._open_phases if milestone_of(cell) == current}
            rows = [row for row in self.open.values() if phases[row] in spellings]
            priorities = [requirements.priority_of(table.cell(row, "priority")) for row in rows]
            for priority in sorted(set(priorities)):
                equals = [
                    row for row, rank in zip(rows, priorities, strict=True) if rank == priority
                ]
                for row in sorted(
                    equals, key=lambda row: requirements.effort_of(table.cell(row, "effort_weeks"))
                ):
                    if self._ids[row] not in held and not self.blockers(self._ids[row]):
                        yield self._ids[row]

    @cached_property
    def _needs(self) -> dict[str, tuple[str, ...]]:
        cells = self.table.column("dependencies")
        return {name: ids_in(cells[row]) for name, row in self.open.items() if cells[row]}

    @cached_property
    def _not_above(self) -> list[tuple[str, str]]:
        """Each open row's dependencies that are unknown, or not above it in the file. Most files have few."""
        cells, position = self.table.column("dependencies"), self.rows.get
        # A quick split first: a space or an empty part only makes a suspect that `ids_in` then clears.
        suspects = {
            name: row
            for name, row in self.open.items()
            if cells[row]
            for part in cells[row].replace(",", "|").split("|")
            if position(part, row) >= row
        }
        return [
            (name, other)
            for name, row in suspects.items()
            for other in ids_in(cells[row])
            if position(other, row) >= row
        ]

    @cached_property
    def cycles(self) -> list[list[str]]:
        """Cycles among the open rows, each starting and ending with the same id."""
        # Every cycle has an edge that points down the file.
        roots = [name for name, other in self._not_above if other in self.rows]
        needs, cycles, finished = self._needs if roots else {}, [], set[str]()
        for root in roots:
            path = {} if root in finished else {root: iter(needs[root])}
            while path:
                other = next(path[next(reversed(path))], None)
                if other is None:
                    finished.add(path.popitem()[0])
                elif other in path:
                    cycles.append([*list(path)[list(path).index(other) :], other])
                    if len(cycles) == 10:
                        return cycles
                elif other in needs and other not in finished:
                    path[other] = iter(needs[other])
        return cycles

    def warnings(self, most: int = 10) -> list[str]:
        """What is odd about the file without making it unreadable."""
        table, width = self.table, len(self.table.header)
        odd: list[tuple[str, str]] = []
        if set(map(len, table.rows)) - {width, 0}:
            for name, row in self.rows.items():
                if (found := len(table.rows[row])) != width:
                    advice = (
                        "Quote any cell that holds the separator."
                        if found > width
                        else "The rest read as empty."
                    )
                    odd.append(
                        (name, f"{name} has {found} cells and the header has {width}. {advice}")
                    )
        for name, other in [pair for pair in self._not_above if pair[1] not in self.rows]:
            effect = (
                "looptk cannot check another repository."
                if ":" in other
                else "Mend the cell: it blocks the row."
            )
            odd.append((name, f"{name} depends on {other}, which is not in this file. {effect}"))
        for cycle in self.cycles:
            shown = cycle if len(cycle) < 12 else [*cycle[:6], "…", *cycle[-3:]]
            odd.append(
                (
                    cycle[0],
                    f"dependency cycle: {' -> '.join(shown)}. Remove one of these dependencies.",
                )
            )
        more = [f"{table.name}: and {len(odd) - most} more warnings."] if len(odd) > most else []
        return [
            f"{table.name}:{table.line(self.rows[name])}: {problem}" for name, problem in odd[:most]
        ] + more


def set_cells(data: bytes, name: str, changes: dict[str, dict[str, str]]) -> bytes:
    """Set cells by id and column. A missing column is added, unless it would only hold a date."""
    backlog = Backlog(data, name)
    table, rows = backlog.table, dict[int, dict[str, str]]()
    for task in filter(backlog.__contains__, changes):
        row = backlog.rows[task]
        shifted = len(table.rows[row]) > len(table.header)
        if shifted and not requirements.known_status(table.cell(row, "status")):
            problem = f"{task} has too many cells, so its status is in the wrong column. Quote the cell with the separator."
            raise FileError(name, table.line(row), problem)
        for column, value in changes[task].items():
            if column.endswith("_date") and (shifted or column not in table.columns):
                continue
            if column not in table.columns:
                return set_cells(table.with_column(column), name, changes)
            rows.setdefault(row, {})[column] = value
    return table.splice(rows)


def add_rows(data: bytes | None, name: str, rows: list[dict[str, str]]) -> bytes:
    """Append the rows whose ids are new, to a file with rtmx's columns if there is none yet."""
    backlog = Backlog(data or ",".join(requirements.COLUMNS).encode() + b"\n", name)
    rows = [row for row in rows if row[KEY] not in backlog]
    for column in dict.fromkeys(column for row in rows for column, value in row.items() if value):
        if column not in backlog.table.columns:
            backlog = Backlog(backlog.table.with_column(column), name)
    return backlog.table.with_rows(rows)
