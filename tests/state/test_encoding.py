import codecs

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from looptk.errors import FileError
from looptk.state.encoding import encoding_of
from looptk.state.markdown import Markdown
from looptk.state.table import Table

UNICODE = [
    ("utf-8", b""),
    ("utf-8", codecs.BOM_UTF8),
    ("utf-16-le", codecs.BOM_UTF16_LE),
    ("utf-16-be", codecs.BOM_UTF16_BE),
]
UNDEFINED_IN_CP1252 = b"\x81\x8d\x8f\x90\x9d"
# Each of these leads some detector astray.
DECOYS = [
    '<meta charset="koi8-r">',
    '<meta charset="utf-8">',
    '<?xml version="1.0" encoding="ISO-8859-1"?>',
    "# coding: latin-1",
    "\x1b$B",
    "%PDF-",
    "+/v8",
]


def lines_of(characters):
    pieces = st.sampled_from(DECOYS) | st.text(characters, max_size=6)
    return st.lists(pieces, max_size=5).map("".join)


ANY_LINE = lines_of(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"))
CP1252_LINE = lines_of(
    bytes(range(0x20, 0x100)).decode("cp1252", "surrogateescape"),
)


def assert_reads_as(data, line):
    text = Markdown(data, "NEXT.md")
    assert text[0] == line
    assert bytes(text) == data


@seed(1252)
@settings(max_examples=300)
@given(ANY_LINE, st.sampled_from(UNICODE))
def test_unicode_is_read_as_it_was_saved(line, encoding):
    codec, mark = encoding
    data = mark + line.encode(codec)
    assert encoding_of(data) == encoding
    assert_reads_as(data, line)


@seed(1252)
@settings(max_examples=300)
@given(CP1252_LINE, CP1252_LINE)
def test_windows_1252_is_read_as_it_was_saved(start, end):
    # An é after a space is never part of a byte order mark, or of valid UTF-8 before another space.
    line = f"a{start} é {end}"
    data = line.encode("cp1252", "surrogateescape")
    assert encoding_of(data) == ("cp1252", b"")
    assert_reads_as(data, line)


@pytest.mark.parametrize("line", ["é", "café", "ñ", "€", "Größe", "½ “so”"])
def test_a_very_short_windows_1252_file_is_not_taken_for_another(line):
    assert_reads_as(line.encode("cp1252"), line)


def test_one_accent_at_the_end_of_a_long_file_decides():
    assert encoding_of(b"plain words\n" * 100_000 + b"caf\xe9\n").codec == "cp1252"


@pytest.mark.parametrize(
    ("mark", "cell", "text"),
    [
        pytest.param(b"", b"\x80" + UNDEFINED_IN_CP1252, "€", id="undefined in Windows-1252"),
        pytest.param(codecs.BOM_UTF8, "€".encode() + b"\xe9", "€", id="stray in marked UTF-8"),
    ],
)
def test_bytes_that_mean_nothing_survive_an_edit(mark, cell, text):
    data = mark + b"req_id,requirement_text,status\nA," + cell + b",MISSING\n"
    table = Table(data, "db.csv")
    assert table.cell(0, "requirement_text").startswith(text)
    assert table.splice({0: {"status": "COMPLETE"}}) == data.replace(b"MISSING", b"COMPLETE")


def test_utf_16_that_is_cut_short_is_refused():
    with pytest.raises(FileError, match="is not whole utf-16-le text"):
        Markdown(codecs.BOM_UTF16_LE + b"a\0b", "NEXT.md")
