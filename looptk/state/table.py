"""A CSV file as people save it, read by the csv module and changed one cell at a time."""

import csv
import gc
import io
import itertools
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from looptk.errors import FileError
from looptk.text import encoding_of

KEY = "req_id"
_DELIMITERS = ",;\t"
_TITLE_LINES = 30
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def column_name(heading: str) -> str:
    """`Req ID`, `ReqID` and `req-id` are all `req_id`."""
    spaced = heading if "_" in heading else re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.sub(r"[\s_-]+", "_", spaced.strip(" \t\r\n\xa0\ufeff").lower())


def as_text(value: str) -> str:
    """Spell a value so that a spreadsheet does not take it for a formula."""
    return f"'{value}" if value.lstrip(" ").startswith(_FORMULA) else value


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


class Table:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._data = data
        self._mark, self._codec = encoding_of(data)
        try:
            self._title_lines, self.delimiter = self._find_header()
            self.header, *self.rows = self._parse()
        except UnicodeError as error:
            raise FileError(
                name, None, f"is not whole {self._codec} text ({error}). Save it again."
            ) from None
        self.columns: dict[str, int] = {}
        self.repeated_columns = set()
        for position, column in enumerate(map(column_name, self.header)):
            if self.columns.setdefault(column, position) != position:
                self.repeated_columns.add(column)

    def _lines(self) -> io.TextIOWrapper:
        stream = io.BytesIO(self._data)
        stream.seek(len(self._mark))
        return io.TextIOWrapper(stream, self._codec, self._errors, newline="")

    @property
    def _errors(self) -> str:
        return "strict" if self._codec.startswith("utf-16") else "surrogateescape"

    def _find_header(self) -> tuple[int, str]:
        csv.field_size_limit(1 << 30)
        for number, line in enumerate(itertools.islice(self._lines(), _TITLE_LINES)):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if len(cells) > 1 and KEY in map(column_name, cells):
                    return number, delimiter
        if b"\0" in self._data[:1024] and not self._mark:
            raise FileError(
                self.name,
                None,
                "is not text, or is UTF-16 with no byte order mark. Save it as UTF-8 CSV.",
            )
        raise FileError(
            self.name,
            1,
            f"has no header with a {KEY} column. Start it with: {KEY},requirement_text,status",
        )

    def _reader(self) -> Any:
        lines = (
            itertools.islice(self._lines(), self._title_lines, None)
            if self._title_lines
            else self._lines()
        )
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)

    def _parse(self) -> list[list[str]]:
        # Lists of strings cannot form cycles, and looking for them takes as long as the parse.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return list(self._reader())
        except csv.Error as error:
            advice = 'Close the quote, and write a " inside a quoted cell as "".'
            raise FileError(
                self.name, self._starts[-1] + 1, f"bad quoting in this row ({error}). {advice}"
            ) from None
        finally:
            if collecting:
                gc.enable()

    @cached_property
    def _starts(self) -> list[int]:
        """The index of the line on which each record starts, the header first, and of the line after the last."""
        reader, starts = self._reader(), [self._title_lines]
        try:
            for _ in reader:
                starts.append(self._title_lines + reader.line_num)
        except csv.Error:
            pass  # the list now ends at the record that is at fault
        return starts

    def line(self, row: int) -> int:
        """The line number of a row; -1 is the header."""
        return self._starts[row + 1] + 1

    def cell(self, row: int, column: str) -> str:
        cells, position = self.rows[row], self.columns.get(column)
        return cells[position] if position is not None and position < len(cells) else ""

    def column(self, name: str) -> list[str]:
        position = self.columns.get(name)
        if position is None:
            return [""] * len(self.rows)
        try:
            return [cells[position] for cells in self.rows]
        except IndexError:
            return [cells[position] if position < len(cells) else "" for cells in self.rows]

    def mentions(self, text: str) -> bool:
        return text.encode(self._codec) in self._data

    def splice(
        self, changes: Mapping[int, Mapping[str, str]], shorten: Mapping[int, int] | None = None
    ) -> bytes:
        """The file with these cells set, by row and column. `shorten` drops up to so many empty cells off a row."""
        records = {}
        for row, values in changes.items():
            cells, end = self._record(row)
            for column, value in values.items():
                if value != self.cell(row, column):
                    position = self.columns[column]
                    cells += [""] * (position + 1 - len(cells))
                    cells[position] = self._spelled(value, like=cells[position])
            for _ in range((shorten or {}).get(row, 0)):
                cells = cells if cells[-1] else cells[:-1]
            records[row] = self.delimiter.join(cells) + end
        return self._with(records)

    def with_column(self, name: str) -> bytes:
        """The file with an empty column after the last. Short and blank rows stay as they are."""
        width, records = len(self.header), {}
        for row in range(-1, len(self.rows)):
            cells, end = self._record(row)
            if len(cells) >= width:
                cells.insert(width, self._spelled(name, like=cells[width - 1]) if row < 0 else "")
                records[row] = self.delimiter.join(cells) + end
        return self._with(records)

    def with_rows(self, rows: list[dict[str, str]]) -> bytes:
        newline = self._record(-1)[1] or "\n"
        text = "" if self._record(len(self.rows) - 1)[1] else newline
        for values in rows:
            cells = (
                self._spelled(as_text(values.get(column_name(name), "")), like="")
                for name in self.header
            )
            text += self.delimiter.join(cells) + newline
        return self._data + self._encoded(text)

    @cached_property
    def _text(self) -> list[str]:
        return self._lines().readlines()

    def _record(self, row: int) -> tuple[list[str], str]:
        """A record's cells exactly as they are spelled, and its line end."""
        text = "".join(self._text[self._starts[row + 1] : self._starts[row + 2]])
        cell = re.compile(f' *"(?:[^"]+|"")*+"|[^{self.delimiter}\r\n]*')
        cells, position = [], 0
        while found := cell.match(text, position):
            cells.append(found[0])
            position = found.end()
            if not text.startswith(self.delimiter, position):
                break
            position += 1
        return cells, text[position:]

    def _spelled(self, value: str, like: str) -> str:
        indent = like[: len(like) - len(like.lstrip(" "))]
        if like.startswith('"', len(indent)) or re.search(f'^[ "]|[{self.delimiter}\r\n]', value):
            return indent + '"' + value.replace('"', '""') + '"'
        if '"' in value and '"' not in like:
            return self._spelled(value, like=f'{indent}""')
        return indent + value

    def _with(self, records: dict[int, str]) -> bytes:
        lines = list(self._text)
        for row, text in records.items():
            start, end = self._starts[row + 1], self._starts[row + 2]
            lines[start:end] = [text] + [""] * (end - start - 1)
        return self._mark + self._encoded("".join(lines))

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self._codec, self._errors)
        except UnicodeEncodeError as error:
            problem = f"is saved as {self._codec}, which cannot hold {text[error.start]!r}. Save it as UTF-8."
            raise FileError(self.name, None, problem) from None
