"""A CSV file as people save it, read by the csv module and changed one cell at a time."""

import contextlib
import csv
import gc
import io
import itertools
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from looptk.errors import FileError
from looptk.state.encoding import encoding_of

KEY = "req_id"
HEADER = -1
"""The header's position, where a row's is asked for."""

_DELIMITERS = ",;\t"
_MOST_TITLE_LINES = 30
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CAMEL_CASE_GAP = r"(?<=[a-z])(?=[A-Z])"
_WORD_SEPARATORS = r"[\s_-]+"
_QUOTED_CELL = r' *"(?:[^"]+|"")*+"'


def column_name(heading: str) -> str:
    """Return the column that a heading names: `Req ID`, `ReqID` and `req-id` are all `req_id`."""
    if "_" not in heading:
        heading = re.sub(_CAMEL_CASE_GAP, " ", heading)
    words = heading.strip(" \t\r\n\xa0\ufeff").lower()
    return re.sub(_WORD_SEPARATORS, "_", words)


def as_text(value: str) -> str:
    """Spell a value so that a spreadsheet does not take it for a formula."""
    if value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS):
        return cell[1:]
    return cell


class Table:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._data = data
        self._encoding = encoding_of(data)
        try:
            self._title_lines, self.delimiter = self._find_header()
            self.header, *self.rows = self._parse()
        except UnicodeError as error:
            raise self._encoding.damaged(name, error) from None

        self.columns: dict[str, int] = {}
        """Each column's position. Of two with one name, the first counts."""
        self.repeated_columns: set[str] = set()
        for position, heading in enumerate(self.header):
            column = column_name(heading)
            if column in self.columns:
                self.repeated_columns.add(column)
            else:
                self.columns[column] = position

    def _open(self) -> io.TextIOWrapper:
        stream = io.BytesIO(self._data)
        stream.seek(len(self._encoding.mark))
        return io.TextIOWrapper(stream, self._encoding.codec, self._encoding.errors, newline="")

    def _find_header(self) -> tuple[int, str]:
        """Return how many lines are above the header, and the delimiter that it uses."""
        csv.field_size_limit(1 << 30)
        for number, line in enumerate(itertools.islice(self._open(), _MOST_TITLE_LINES)):
            for delimiter in _DELIMITERS:
                reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                cells = next(reader, [])
                if len(cells) > 1 and KEY in map(column_name, cells):
                    return number, delimiter
        if b"\0" in self._data[:1024] and not self._encoding.mark:
            problem = "is not text, or is UTF-16 with no byte order mark. Save it as UTF-8 CSV."
            raise FileError(self.name, None, problem)
        problem = f"has no header with a {KEY} column. Start it with: {KEY},requirement_text,status"
        raise FileError(self.name, 1, problem)

    def _reader(self) -> Any:
        lines = itertools.islice(self._open(), self._title_lines, None)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)

    def _parse(self) -> list[list[str]]:
        try:
            with _no_garbage_collection():
                return list(self._reader())
        except csv.Error as error:
            problem = (
                f"bad quoting in this row ({error}). "
                'Close the quote, and write a " inside a quoted cell as "".'
            )
            raise FileError(self.name, self._starts[-1] + 1, problem) from None

    @cached_property
    def _starts(self) -> list[int]:
        """The index of each record's first line, the header's first, then of the line after all."""
        reader = self._reader()
        starts = [self._title_lines]
        # After an error, the list ends at the record that is at fault.
        with contextlib.suppress(csv.Error):
            for _ in reader:
                starts.append(self._title_lines + reader.line_num)
        return starts

    def _span(self, row: int) -> tuple[int, int]:
        """Return the index of a row's first line, and of the line after its last."""
        record = row - HEADER
        return self._starts[record], self._starts[record + 1]

    def line(self, row: int) -> int:
        """Return the number of the line on which a row, or the HEADER, starts."""
        start, _ = self._span(row)
        return start + 1

    def cell(self, row: int, column: str) -> str:
        """Return a cell's value, which is empty if the row or the file lacks that column."""
        cells = self.rows[row]
        position = self.columns.get(column)
        if position is None or position >= len(cells):
            return ""
        return cells[position]

    def column(self, name: str) -> list[str]:
        """Return every row's cell in a column. On a large file this is far quicker than `cell`."""
        position = self.columns.get(name)
        if position is None:
            return [""] * len(self.rows)
        return [cells[position] if position < len(cells) else "" for cells in self.rows]

    def mentions(self, text: str) -> bool:
        """Return whether the text is anywhere in the file."""
        return text.encode(self._encoding.codec) in self._data

    def splice(
        self, changes: Mapping[int, Mapping[str, str]], shorten: Mapping[int, int] | None = None
    ) -> bytes:
        """Return the file with these cells set, by row and column.

        `shorten` drops up to so many empty cells off the end of a changed row.
        """
        shorten = shorten or {}
        records = {}
        for row, values in changes.items():
            cells, line_end = self._record(row)
            for column, value in values.items():
                if value != self.cell(row, column):
                    self._set(cells, self.columns[column], value)
            for _ in range(shorten.get(row, 0)):
                if not cells[-1]:
                    cells.pop()
            records[row] = self.delimiter.join(cells) + line_end
        return self._with_records(records)

    def _set(self, cells: list[str], position: int, value: str) -> None:
        while len(cells) <= position:
            cells.append("")
        cells[position] = self._spelled(value, like=cells[position])

    def with_column(self, name: str) -> bytes:
        """Return the file with an empty column after the last. Short rows stay as they are."""
        width = len(self.header)
        records = {}
        for row in range(HEADER, len(self.rows)):
            cells, line_end = self._record(row)
            if len(cells) < width:
                continue
            if row == HEADER:
                cells.insert(width, self._spelled(name, like=cells[width - 1]))
            else:
                cells.insert(width, "")
            records[row] = self.delimiter.join(cells) + line_end
        return self._with_records(records)

    def with_rows(self, rows: list[dict[str, str]]) -> bytes:
        """Return the file with these rows, each a value by column, added at its end."""
        _, header_end = self._record(HEADER)
        _, last_end = self._record(len(self.rows) - 1)
        newline = header_end or "\n"
        text = "" if last_end else newline
        for row in rows:
            values = [row.get(column_name(heading), "") for heading in self.header]
            cells = [self._spelled(as_text(value), like="") for value in values]
            text += self.delimiter.join(cells) + newline
        return self._data + self._encoded(text)

    @cached_property
    def _lines(self) -> list[str]:
        return self._open().readlines()

    def _record(self, row: int) -> tuple[list[str], str]:
        """Return a record's cells exactly as they are spelled, and its line end."""
        start, end = self._span(row)
        text = "".join(self._lines[start:end])
        plain_cell = f"[^{self.delimiter}\r\n]*"
        any_cell = re.compile(f"{_QUOTED_CELL}|{plain_cell}")
        cells = []
        position = 0
        while found := any_cell.match(text, position):
            cells.append(found[0])
            position = found.end()
            if not text.startswith(self.delimiter, position):
                break
            position += 1
        return cells, text[position:]

    def _spelled(self, value: str, like: str) -> str:
        """Spell a value as a cell, indented and quoted as the cell `like` is."""
        unindented = like.lstrip(" ")
        indent = like.removesuffix(unindented)
        was_quoted = unindented.startswith('"')
        starts_oddly = value.startswith((" ", '"'))
        holds_a_separator = any(separator in value for separator in (self.delimiter, "\r", "\n"))
        gains_a_quote = '"' in value and '"' not in like
        if was_quoted or starts_oddly or holds_a_separator or gains_a_quote:
            escaped = value.replace('"', '""')
            return f'{indent}"{escaped}"'
        return indent + value

    def _with_records(self, records: dict[int, str]) -> bytes:
        lines = list(self._lines)
        for row, text in records.items():
            start, end = self._span(row)
            # The record's other lines are emptied, not removed, so later ones keep their place.
            lines[start:end] = [""] * (end - start)
            lines[start] = text
        return self._encoding.mark + self._encoded("".join(lines))

    def _encoded(self, text: str) -> bytes:
        codec = self._encoding.codec
        try:
            return text.encode(codec, self._encoding.errors)
        except UnicodeEncodeError as error:
            character = text[error.start]
            problem = f"is saved as {codec}, which cannot hold {character!r}. Save it as UTF-8."
            raise FileError(self.name, None, problem) from None


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause the search for cycles: rows cannot form any, and looking takes as long as the parse."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()
