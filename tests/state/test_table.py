import codecs
from dataclasses import dataclass, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk.errors import FileError, LooptkError
from looptk.state import claims
from looptk.state.backlog import Backlog, set_cells
from looptk.state.table import Table

NAME = "db.csv"
HEADER = ["req_id", "requirement_text", "status", "assignee", "extra"]
ENCODINGS = [
    (b"", "utf-8"),
    (b"", "cp1252"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]
VALUES = st.text('ab ,;\t"\r\né', max_size=5)
OWNERS = st.text('a ,;"]%é🙂', min_size=1, max_size=5)
SCRAPS = [b"A", b"B", b",", b'"', b" ", b"\n", b"\r", b"\0", b"\x81", b"Total"]


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]
    records: list[list[str]]
    """The header and the rows, with each cell as it is spelled."""
    line_ends: list[str]
    title: str
    delimiter: str
    mark: bytes
    codec: str

    def __bytes__(self):
        text = self.title
        for cells, line_end in zip(self.records, self.line_ends, strict=True):
            text += self.delimiter.join(cells) + line_end
        return self.mark + text.encode(self.codec)

    def with_cell(self, row, column, spelling):
        records = [list(cells) for cells in self.records]
        cells = records[row + 1]
        while len(cells) <= column:
            cells.append("")
        cells[column] = spelling
        return replace(self, records=records)


def quoted(value):
    return '"' + value.replace('"', '""') + '"'


@st.composite
def sheets(draw):
    delimiter = draw(st.sampled_from(",;\t"))
    mark, codec = draw(st.sampled_from(ENCODINGS))
    count = draw(st.integers(1, 3))
    rows = [[f"R-{n}", *draw(st.lists(VALUES, max_size=5))] for n in range(count)]

    def spell(value):
        needs_quotes = value.startswith((" ", '"')) or set(value) & {delimiter, "\r", "\n"}
        if needs_quotes or draw(st.booleans()):
            return quoted(value)
        return value

    records = [[spell(value) for value in values] for values in [HEADER, *rows]]
    line_ends = [draw(st.sampled_from(["\n", "\r\n", "\r"])) for _ in rows]
    line_ends.append(draw(st.sampled_from(["", "\r\n"])))
    title = draw(st.sampled_from(["", "Café backlog\r\n"]))
    return Sheet(rows, records, line_ends, title, delimiter, mark, codec)


@given(sheets())
def test_a_sheet_is_read_however_it_is_spelled(sheet):
    assert Table(bytes(sheet), NAME).rows == sheet.rows


@given(sheets(), st.integers(0, 2), st.integers(1, 4), VALUES)
def test_a_splice_changes_only_its_cell(sheet, row, column, value):
    row %= len(sheet.rows)
    data = bytes(sheet)
    table = Table(data, NAME)
    after = table.splice({row: {HEADER[column]: value}})
    if value == table.cell(row, HEADER[column]):
        assert after == data
        return
    allowed = [sheet.with_cell(row, column, spelling) for spelling in (value, quoted(value))]
    if data.isascii():
        # A cp1252 file that holds only ASCII cannot be told from UTF-8.
        allowed += [replace(each, codec="utf-8") for each in allowed]
    assert after in map(bytes, allowed)
    assert Table(after, NAME).cell(row, HEADER[column]) == value


def claimed(sheet, claim):
    return Backlog(claims.with_cells(Backlog(bytes(sheet), NAME), claim), NAME)


@given(sheets(), OWNERS)
def test_a_claim_is_read_back_from_its_cell(sheet, owner):
    claim = claims.Claim("R-0", owner, "2030-01-02T03:04:05Z")
    assert claims.in_cells(claimed(sheet, claim)) == {"R-0": claim}


@given(sheets(), OWNERS)
def test_claim_then_release_is_byte_for_byte(sheet, owner):
    claim = claims.Claim("R-0", owner, "2030-01-02T03:04:05Z")
    assert claims.with_cells(claimed(sheet, claim), remove=["R-0"]) == bytes(sheet)


@given(st.lists(st.sampled_from(SCRAPS), max_size=14))
def test_any_bytes_give_a_clear_error_or_a_faithful_write(parts):
    data = b"req_id,requirement_text,status\n" + b"".join(parts)
    try:
        before = Backlog(data, NAME)
        changes = {name: {"status": "COMPLETE"} for name in before.rows}
        after = Backlog(set_cells(data, NAME, changes), NAME)
    except LooptkError as error:
        assert str(error).startswith("db.csv:")
        return
    assert [(row.id, row.text) for row in after] == [(row.id, row.text) for row in before]
    assert not any(row.is_open for row in after)


def test_an_open_quote_is_reported_on_the_line_where_its_row_starts():
    with pytest.raises(FileError, match=r"db\.csv:4: bad quoting"):
        Table(b'req_id,requirement_text\nA,"two\nlines"\nB,"open\nC,x\n', NAME)
