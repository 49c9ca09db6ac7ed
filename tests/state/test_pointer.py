import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk.state import pointer
from looptk.state.backlog import Backlog

ROWS = Backlog(
    b"req_id,requirement_text,requirement_file\nW-1,x,\nW-2,x,docs/two.md\nM3-phase-02b,x,\n",
    "db.csv",
)
NOTE = ["blocker", "the key is missing", "add the key"]


def target(data):
    return pointer.resolve(pointer.read(data, "NEXT.md"), ROWS, "NEXT.md")


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("**Active phase:** W-1", "W-1"),
        ("- **Active task**: `W-1` — after W-2", "W-1"),
        ("## Active phase\n\nW-1", "W-1"),
        ("**Active phase:** [the second\none](docs/two.md)", "W-2"),
        ("**Active phase: M3 phase-02b** (todo)\n\n**Active phase:** none", "M3-phase-02b"),
        ("**Active phase:** `docs/milestones/M3-words/phase-02b-rhyme.md`", "M3-phase-02b"),
        ("**Active phase:** none. Last was [two](docs/two.md)", None),
        ("```\n**Active phase:** W-1\n```", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_spelling_is_understood_and_survives_writes(text, task, newline):
    head, tail = (
        part.replace("\n", newline).encode()
        for part in ("# Plans\n\nMine, café.\n\n", "\n\nAlso mine.\n")
    )
    data = head + text.replace("\n", newline).encode() + tail
    written = pointer.write(data, "NEXT.md", note=NOTE)
    assert target(data) == target(written) == pointer.Target(task)
    assert pointer.write(written, "NEXT.md", note=NOTE) == written
    finished = pointer.write(written, "NEXT.md", finished=[pointer.read(data, "NEXT.md").active])
    assert target(finished) == pointer.Target()
    assert "Mine, café.".encode() in finished and finished.endswith(tail)


@pytest.mark.parametrize(
    ("value", "problem"), [("W-11", "Did you mean W-1?"), ("W-1 or W-2", "any of W-1, W-2")]
)
def test_a_pointer_is_never_guessed(value, problem):
    assert problem in target(f"**Active phase:** {value}\n".encode()).problem


def test_an_edit_answers_a_note():
    written = pointer.write(None, "NEXT.md", note=NOTE)
    assert not pointer.read(written, "NEXT.md").answered
    assert pointer.read(written + b"\nAdded it.\n", "NEXT.md").answered


@given(
    st.lists(
        st.sampled_from(["", "# Title", "my words", "```", "**Active phase:** W-1 (soon)", "---"]),
        max_size=7,
    )
)
def test_a_write_keeps_every_line_and_is_idempotent(lines):
    data = "\n".join(lines).encode()
    written = pointer.write(data, "NEXT.md", note=NOTE)
    rest = iter(written.decode().splitlines())
    assert all(line in rest for line in lines if line)
    assert pointer.read(written, "NEXT.md").note == pointer.Note(*NOTE)
    assert pointer.read(written, "NEXT.md").active == pointer.read(data, "NEXT.md").active
    assert pointer.write(written, "NEXT.md", note=NOTE) == written


@pytest.mark.parametrize(
    ("codec", "newline"), [("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\n")]
)
def test_next_md_as_editors_save_it_is_written_back_in_its_own_dialect(codec, newline):
    saved = "# NEXT\n\n**ACTIVE PHASE:** A - café\n\nMine é.\n".replace("\n", newline).encode(codec)
    assert pointer.read(saved, "NEXT.md").active == "A - café"
    text = pointer.write(saved, "NEXT.md", note=["budget", "why", "this"]).decode(codec)
    assert f"Mine é.{newline}" in text and text.count("\n") == text.count(newline)
    assert pointer.read(text.encode(codec), "NEXT.md").note.stop == "budget"
