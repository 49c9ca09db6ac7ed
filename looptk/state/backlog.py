"""The rtmx CSV as a whole: which rows are open, what blocks them, and which comes first.

It works on columns and builds a Requirement only on request, which keeps `next` quick on a large
file.
"""

import copy
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from looptk.errors import FileError, LooptkError
from looptk.state import aside, awaiting, cycles, requirements
from looptk.state.requirements import (
    Milestone,
    Requirement,
    Status,
    ids_in,
    milestone_of,
    status_of,
)
from looptk.state.table import HEADER, KEY, Table, from_text
from looptk.text import argument, did_you_mean, listed, one_line

NO_ROWS = b"req_id,requirement_text\n"
"""Stands in for a CSV that is not there."""
ORIGIN = "imported_from"
"""The column that ties a row to the item from which it was made."""

_FOOTER = r"(?i)(?:grand |sub-?)?totals?:?|sum:?|`{3,}|~{3,}"
_FOOTER_LINES = 10
_MOST_CYCLES = 10


class Backlog:
    def __init__(self, data: bytes, name: str) -> None:
        self.table = Table(data, name)
        _check_header(self.table)
        ids = [cell.strip() for cell in self.table.column(KEY)]
        self.rows = {task: row for row, task in enumerate(ids)}
        """Each id's position in the table."""
        if len(self.rows) < len(ids) or "" in self.rows:
            _check_ids(self.table, ids)
            self.rows.pop("", None)
        for task in ids[-_FOOTER_LINES:]:
            if self._is_footer(task):
                del self.rows[task]

    def _is_footer(self, name: str) -> bool:
        """Return whether a row is a spreadsheet's total, or the fence round a pasted table.

        Either would otherwise be handed to an agent as a task.
        """
        if not re.fullmatch(_FOOTER, name):
            return False
        return not self._cell(name, "requirement_text").strip()

    def _cell(self, name: str, column: str) -> str:
        return self.table.cell(self.rows[name], column)

    def __contains__(self, name: object) -> bool:
        return name in self.rows

    def __iter__(self) -> Iterator[Requirement]:
        return (self[name] for name in self.rows)

    def require(self, name: str) -> None:
        """Raise an error that offers the nearest id, unless there is a row with this one."""
        if name not in self.rows:
            hint = did_you_mean(name, self.rows) or " See: looptk status"
            raise LooptkError(f"{self.table.name} has no row {name}.{hint}")

    def __getitem__(self, name: str) -> Requirement:
        self.require(name)

        def cell(column: str) -> str:
            return from_text(self._cell(name, column).strip())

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
            wants_a_tester=cell("validation_method").lower() == requirements.BY_A_TESTER.lower(),
        )

    @cached_property
    def open(self) -> dict[str, int]:
        """The rows that are not COMPLETE, in file order."""
        statuses = self.table.column("status")
        finished = {cell for cell in set(statuses) if status_of(cell) is Status.COMPLETE}
        return {name: row for name, row in self.rows.items() if statuses[row] not in finished}

    @cached_property
    def set_aside(self) -> dict[str, str]:
        """The open rows that nobody is to work on, each with the reason."""
        found = {name: cell for name, cell in self._odd_statuses if requirements.sets_aside(cell)}
        if self.table.mentions(aside.OPENING):
            for name in self.open:
                reason = aside.reason_in(self._cell(name, aside.COLUMN))
                if reason:
                    found[name] = reason
        return found

    @cached_property
    def _pull_request_marks(self) -> dict[str, tuple[str, str]]:
        if not any(self.table.mentions(f"[{state}: ") for state in awaiting.STATES):
            return {}
        marks = {name: awaiting.mark_in(self._cell(name, aside.COLUMN)) for name in self.open}
        return {name: mark for name, mark in marks.items() if mark}

    @cached_property
    def in_pull_requests(self) -> dict[str, str]:
        """The open rows that have a pull request, each with its URL or else its branch."""
        return {name: where for name, (_, where) in self._pull_request_marks.items()}

    @cached_property
    def awaiting_merge(self) -> dict[str, str]:
        """Those of them that have not gone back to the coder."""
        marks = self._pull_request_marks.items()
        return {name: where for name, (state, where) in marks if state == awaiting.PROPOSED}

    @cached_property
    def _odd_statuses(self) -> list[tuple[str, str]]:
        """Each row whose status is none of rtmx's, with that status."""
        statuses = self.table.column("status")
        odd = {cell for cell in set(statuses) if not requirements.known_status(cell)}
        if not odd:
            return []
        return [
            (name, statuses[row].strip()) for name, row in self.rows.items() if statuses[row] in odd
        ]

    @property
    def to_do(self) -> list[str]:
        """The rows that are open, and not set aside."""
        return [name for name in self.open if name not in self.set_aside]

    def closing(self, name: str) -> "Backlog":
        """Return a view in which one more row is no longer open."""
        return self._with_open({other: row for other, row in self.open.items() if other != name})

    def setting_aside(self, names: Collection[str], reason: str) -> "Backlog":
        """Return a view in which these rows are open again, and set aside."""
        are_open = {*self.open, *names}
        view = self._with_open({name: row for name, row in self.rows.items() if name in are_open})
        view.set_aside = self.set_aside | dict.fromkeys(names, reason)
        return view

    def proposing(self, name: str) -> "Backlog":
        """Return a view in which one more row awaits its merge."""
        view = copy.copy(self)
        view.in_pull_requests = self.in_pull_requests | {name: "a new pull request"}
        view.awaiting_merge = self.awaiting_merge | {name: "a new pull request"}
        return view

    def _with_open(self, rows: dict[str, int]) -> "Backlog":
        view = copy.copy(self)
        view.open = rows
        vars(view).pop("_open_by_milestone", None)
        return view

    def counts(self) -> dict[Milestone, Counter[Status]]:
        """Return how many rows have each status, for each milestone in order."""
        phases = self.table.column("phase")
        statuses = self.table.column("status")
        counts: dict[Milestone, Counter[Status]] = defaultdict(Counter)
        for row in self.rows.values():
            counts[milestone_of(phases[row])][status_of(statuses[row])] += 1
        return dict(sorted(counts.items()))

    @cached_property
    def milestones(self) -> list[Milestone]:
        """Every milestone, open or finished, in order."""
        return sorted({milestone_of(cell) for cell in set(self.table.column("phase"))})

    @cached_property
    def _open_by_milestone(self) -> dict[Milestone, list[str]]:
        phases = self.table.column("phase")
        groups = defaultdict(list)
        for name, row in self.open.items():
            if name not in self.set_aside:
                groups[milestone_of(phases[row])].append(name)
        return groups

    @property
    def open_milestones(self) -> list[Milestone]:
        """The milestones that have a row to work on, in order."""
        return sorted(self._open_by_milestone)

    def dependencies(self, name: str) -> tuple[str, ...]:
        return ids_in(self._cell(name, "dependencies"))

    def blockers(self, name: str) -> list[str]:
        """Return a row's dependencies that are open, or unknown and so perhaps mistyped."""
        return [other for other in self.dependencies(name) if self._blocks(other)]

    def dependents(self, name: str) -> list[str]:
        """Return the rows that depend on this one, the nearest first."""
        direct = defaultdict(list)
        for other in self.rows:
            for dependency in self.dependencies(other):
                direct[dependency].append(other)
        found = [name]
        seen = {name}
        # The list grows while it is read.
        for each in found:
            found += [other for other in direct[each] if other not in seen]
            seen.update(direct[each])
        return found[1:]

    def _blocks(self, dependency: str) -> bool:
        if dependency in self.rows:
            return dependency in self.open
        return not _is_in_another_repository(dependency)

    def ready(
        self, held: Collection[str] = (), milestone: Milestone | None = None
    ) -> Iterator[str]:
        """Yield the open, unblocked and unheld ids.

        They come by milestone, then by priority, then by least effort, then in file order.
        """
        milestones = self.open_milestones if milestone is None else [milestone]
        for current in milestones:
            names = self._open_by_milestone.get(current, [])
            for name in sorted(names, key=self._urgency):
                is_free = name not in held and name not in self.awaiting_merge
                if is_free and not self.blockers(name):
                    yield name

    def _urgency(self, name: str) -> tuple[int, float]:
        priority = requirements.priority_of(self._cell(name, "priority"))
        effort = requirements.effort_of(self._cell(name, "effort_weeks"))
        return priority, effort

    @cached_property
    def _needs(self) -> dict[str, tuple[str, ...]]:
        """The dependencies of each open row that has any."""
        cells = self.table.column("dependencies")
        return {name: ids_in(cells[row]) for name, row in self.open.items() if cells[row]}

    @cached_property
    def cycles(self) -> list[list[str]]:
        """The first few cycles among the open rows, each starting and ending with the same id."""
        # Every cycle has a row that needs itself or one below it, and most files have few of those.
        roots = []
        for name, others in self._needs.items():
            for other in others:
                if other in self.rows and self.rows[other] >= self.rows[name]:
                    roots.append(name)
        found = cycles.reachable_from(roots, self._needs)
        return list(itertools.islice(found, _MOST_CYCLES))

    def warnings(self, most: int = 10) -> list[str]:
        """Return what is odd about the file without making it unreadable."""
        problems = [
            *self._ragged_rows(),
            *self._unknown_statuses(),
            *self._unknown_dependencies(),
            *self._rows_in_cycles(),
        ]
        warnings = []
        for name, problem in problems[:most]:
            line = self.table.line(self.rows[name])
            warnings.append(f"{self.table.name}:{line}: {problem}")
        if len(problems) > most:
            warnings.append(f"{self.table.name}: and {len(problems) - most} more warnings.")
        return warnings

    def _ragged_rows(self) -> Iterator[tuple[str, str]]:
        width = len(self.table.header)
        for name, row in self.rows.items():
            cells = len(self.table.rows[row])
            if cells == width:
                continue
            if cells > width:
                advice = "Quote any cell that holds the separator."
            else:
                advice = "The rest read as empty."
            yield name, f"{name} has {cells} cells and the header has {width}. {advice}"

    def _unknown_statuses(self) -> Iterator[tuple[str, str]]:
        rows_by_status = defaultdict(list)
        for name, status in self._odd_statuses:
            if name not in self.set_aside:
                rows_by_status[status].append(name)
        for status, names in rows_by_status.items():
            problem = f"the status `{one_line(status, 40)}` is unknown, so {listed(names)} is open."
            yield names[0], f"{problem} To set a row aside, run: looptk skip {argument(names[0])}"

    def _unknown_dependencies(self) -> Iterator[tuple[str, str]]:
        for name, others in self._needs.items():
            for other in others:
                if other in self.rows:
                    continue
                if _is_in_another_repository(other):
                    effect = "looptk cannot check another repository."
                else:
                    effect = "Fix the cell: it blocks the row."
                yield name, f"{name} depends on {other}, which is not in this file. {effect}"

    def _rows_in_cycles(self) -> Iterator[tuple[str, str]]:
        for cycle in self.cycles:
            shown = cycle
            if len(cycle) >= 12:
                shown = [*cycle[:6], "…", *cycle[-3:]]
            chain = " -> ".join(shown)
            yield cycle[0], f"dependency cycle: {chain}. Remove one of these dependencies."


def _is_in_another_repository(dependency: str) -> bool:
    return ":" in dependency


def _check_header(table: Table) -> None:
    if "requirement_text" not in table.columns:
        problem = "the header has no requirement_text column. Add one."
        raise FileError(table.name, table.line(HEADER), problem)
    twice = sorted(table.repeated_columns.intersection(requirements.COLUMNS))
    if twice:
        problem = f"the header has {listed(twice)} twice. Rename or remove one."
        raise FileError(table.name, table.line(HEADER), problem)


def _check_ids(table: Table, ids: list[str]) -> None:
    """Raise an error if an id is repeated, or if a row that is not blank has none."""
    rows_by_id = defaultdict(list)
    for row, name in enumerate(ids):
        if name:
            rows_by_id[name].append(row)
        elif any(cell.strip() for cell in table.rows[row]):
            problem = f"this row has no {KEY}. Give it one, or delete it."
            raise FileError(table.name, table.line(row), problem)

    repeated = [(name, rows) for name, rows in rows_by_id.items() if len(rows) > 1]
    if not repeated:
        return
    descriptions = []
    for name, rows in repeated:
        lines = [str(table.line(row)) for row in rows]
        descriptions.append(f"{name} (lines {listed(lines, 12)})")
    problem = (
        f"repeated ids: {listed(descriptions, 20)}. "
        "Give each row its own id; one row can name several tests, joined by |."
    )
    _, rows_of_the_first = repeated[0]
    raise FileError(table.name, table.line(rows_of_the_first[1]), problem)


def set_cells(data: bytes, name: str, changes: dict[str, dict[str, str]]) -> bytes:
    """Set cells by id and column. A missing column is added, unless it would only hold a date."""
    backlog = Backlog(data, name)
    table = backlog.table
    by_row: dict[int, dict[str, str]] = defaultdict(dict)
    for task, values in changes.items():
        if task not in backlog:
            continue
        row = backlog.rows[task]
        is_shifted = len(table.rows[row]) > len(table.header)
        if is_shifted and not requirements.known_status(table.cell(row, "status")):
            problem = (
                f"{task} has too many cells, so its status is in the wrong column. "
                "Quote the cell with the separator."
            )
            raise FileError(name, table.line(row), problem)
        for column, value in values.items():
            is_missing = column not in table.columns
            if column.endswith("_date") and (is_shifted or is_missing):
                continue
            if is_missing:
                return set_cells(table.with_column(column), name, changes)
            by_row[row][column] = value
    return table.splice(by_row)


def set_aside(data: bytes, name: str, reasons: dict[str, str]) -> bytes:
    """Mark rows as set aside. With an empty reason, take away the mark and any such status."""
    backlog = Backlog(data, name)
    changes: dict[str, dict[str, str]] = {}
    for task in reasons.keys() & backlog.rows.keys():
        row = backlog.rows[task]
        cell = backlog.table.cell(row, aside.COLUMN)
        changes[task] = {}
        if aside.marked(cell, reasons[task]) != cell:
            changes[task][aside.COLUMN] = aside.marked(cell, reasons[task])
        if not reasons[task] and requirements.sets_aside(backlog.table.cell(row, "status")):
            changes[task]["status"] = Status.MISSING.value
    return set_cells(data, name, changes)


def mark_pull_request(data: bytes, name: str, task: str, state: str, where: str) -> bytes:
    backlog = Backlog(data, name)
    cell = backlog.table.cell(backlog.rows[task], aside.COLUMN) if task in backlog else ""
    marked = awaiting.marked(cell, state, where)
    return data if marked == cell else set_cells(data, name, {task: {aside.COLUMN: marked}})


def add_rows(data: bytes | None, name: str, rows: list[dict[str, str]]) -> bytes:
    """Append the rows whose ids are new, to a file with rtmx's columns if there is none yet."""
    if not data:
        data = ",".join(requirements.COLUMNS).encode() + b"\n"
    backlog = Backlog(data, name)
    new_rows = [row for row in rows if row[KEY] not in backlog]
    for row in new_rows:
        for column, value in row.items():
            if value and column not in backlog.table.columns:
                backlog = Backlog(backlog.table.with_column(column), name)
    return backlog.table.with_rows(new_rows)
