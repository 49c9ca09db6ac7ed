import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk.errors import FileError, LooptkError
from looptk.state import claims
from looptk.state.backlog import Backlog, set_cells
from looptk.state.table import Table

HEADER = ["req_id", "requirement_text", "status", "assignee", "extra"]
ENCODINGS = [
    (b"", "utf-8"),
    (b"", "cp1252"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]
VALUES = st.text('ab ,;\t"\r\né', max_size=5)


@st.composite
def sheets(draw):
    """A file, its values, each cell as it is spelled, and the function that joins spelled cells into the file."""
    delimiter, (mark, codec) = draw(st.sampled_from(",;\t")), draw(st.sampled_from(ENCODINGS))
    values = [HEADER] + [
        [f"R-{n}", *draw(st.lists(VALUES, max_size=5))] for n in range(draw(st.integers(1, 3)))
    ]

    def spell(value):
        needed = value.startswith((" ", '"')) or set(value) & {delimiter, "\r", "\n"}
        return '"' + value.replace('"', '""') + '"' if needed or draw(st.booleans()) else value

    spelled = [list(map(spell, row)) for row in values]
    ends = [draw(st.sampled_from(["\n", "\r\n", "\r"])) for _ in values[1:]] + [
        draw(st.sampled_from(["", "\r\n"]))
    ]
    title = draw(st.sampled_from(["", "Café backlog\r\n"]))

    def join(rows):
        return mark + (
            title + "".join(delimiter.join(r) + end for r, end in zip(rows, ends, strict=True))
        ).encode(codec)

    return join(spelled), values[1:], spelled, join


@given(sheets(), st.integers(0, 2), st.integers(1, 4), VALUES)
def test_a_splice_changes_only_its_cell(sheet, row, column, value):
    data, values, spelled, join = sheet
    row %= len(values)
    table = Table(data, "db.csv")
    assert table.rows == values
    after = table.splice({row: {HEADER[column]: value}})
    if value == table.cell(row, HEADER[column]):
        assert after == data
        return
    cells = spelled[row + 1]
    cells += [""] * (column + 1 - len(cells))
    allowed = []
    for spelling in (value, '"' + value.replace('"', '""') + '"'):
        cells[column] = spelling
        allowed.append(join(spelled))
    # A cp1252 file that holds only ASCII cannot be told from UTF-8.
    assert after in allowed or (data.isascii() and after.decode().encode("cp1252") in allowed)
    assert Table(after, "db.csv").cell(row, HEADER[column]) == value


@given(sheets(), st.text('a ,;"]%é🙂', min_size=1, max_size=5))
def test_claim_then_release_is_byte_for_byte(sheet, owner):
    claim = claims.Claim("R-0", owner, "2030-01-02T03:04:05Z")
    claimed = Backlog(claims.with_cells(Backlog(sheet[0], "db.csv"), claim), "db.csv")
    assert claims.in_cells(claimed) == {"R-0": claim}
    assert claims.with_cells(claimed, remove=["R-0"]) == sheet[0]


@given(
    st.lists(
        st.sampled_from([b"A", b"B", b",", b'"', b" ", b"\n", b"\r", b"\0", b"\x81", b"Total"]),
        max_size=14,
    )
)
def test_any_bytes_give_a_clear_error_or_a_faithful_write(parts):
    data = b"req_id,requirement_text,status\n" + b"".join(parts)
    try:
        before = Backlog(data, "db.csv")
        after = Backlog(
            set_cells(data, "db.csv", {name: {"status": "COMPLETE"} for name in before.rows}),
            "db.csv",
        )
    except LooptkError as error:
        assert str(error).startswith("db.csv:")
    else:
        assert [(row.id, row.text, False) for row in before] == [
            (row.id, row.text, row.is_open) for row in after
        ]


def test_an_open_quote_is_reported_on_the_line_where_its_row_starts():
    with pytest.raises(FileError, match=r"db\.csv:4: bad quoting"):
        Table(b'req_id,requirement_text\nA,"two\nlines"\nB,"open\nC,x\n', "db.csv")
