import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk.state import pointer
from looptk.state.backlog import Backlog

NAME = "NEXT.md"
ROWS = Backlog(
    b"req_id,requirement_text,requirement_file\nW-1,x,\nW-2,x,docs/two.md\nM3-phase-02b,x,\n",
    "db.csv",
)
NOTE = ["blocker", "the key is missing", "add the key"]
SPELLINGS = {
    "**Active phase:** W-1": "W-1",
    "- **Active task**: `W-1` — after W-2": "W-1",
    "## Active phase\n\nW-1": "W-1",
    "**Active phase:** [the second\none](docs/two.md)": "W-2",
    "**Active phase: M3 phase-02b** (todo)\n\n**Active phase:** none": "M3-phase-02b",
    "**Active phase:** `docs/milestones/M3-words/phase-02b-rhyme.md`": "M3-phase-02b",
    "**Active phase:** none. Last was [two](docs/two.md)": None,
    "```\n**Active phase:** W-1\n```": None,
}
LINES = st.lists(
    st.sampled_from(["", "# Title", "my words", "```", "**Active phase:** W-1 (soon)", "---"]),
    max_size=7,
)
DIALECTS = pytest.mark.parametrize(
    ("codec", "newline"), [("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\n")]
)


def target(data):
    return pointer.resolve(pointer.read(data, NAME), ROWS, NAME)


def with_note(data):
    return pointer.write(data, NAME, note=NOTE)


@pytest.fixture(params=SPELLINGS)
def spelling(request):
    return request.param


@pytest.fixture(params=["\n", "\r\n"])
def line_end(request):
    return request.param


@pytest.fixture
def plans(spelling, line_end):
    """A file that has the pointer between a person's own paragraphs."""
    text = f"# Plans\n\nMine, café.\n\n{spelling}\n\nAlso mine.\n"
    return text.replace("\n", line_end).encode()


@pytest.fixture
def finished_plans(plans):
    active = pointer.read(plans, NAME).active
    return pointer.write(with_note(plans), NAME, finished=[active])


def test_a_spelling_is_understood(plans, spelling):
    assert target(plans) == pointer.Target(SPELLINGS[spelling])


def test_a_spelling_survives_a_write(plans, spelling):
    assert target(with_note(plans)) == pointer.Target(SPELLINGS[spelling])


def test_a_note_beside_any_spelling_is_written_once(plans):
    written = with_note(plans)
    assert with_note(written) == written


def test_finishing_the_task_clears_the_pointer(finished_plans):
    assert target(finished_plans) == pointer.Target()


def test_finishing_the_task_keeps_a_persons_words(finished_plans, line_end):
    assert "Mine, café.".encode() in finished_plans
    assert finished_plans.endswith("\n\nAlso mine.\n".replace("\n", line_end).encode())


@pytest.mark.parametrize(
    ("value", "problem"), [("W-11", "Did you mean W-1?"), ("W-1 or W-2", "any of W-1, W-2")]
)
def test_a_pointer_is_never_guessed(value, problem):
    assert problem in target(f"**Active phase:** {value}\n".encode()).problem


def test_an_edit_answers_a_note():
    written = with_note(None)
    assert not pointer.read(written, NAME).answered
    assert pointer.read(written + b"\nAdded it.\n", NAME).answered


@given(LINES)
def test_a_write_keeps_every_line(lines):
    written = with_note("\n".join(lines).encode())
    rest = iter(written.decode().splitlines())
    assert all(line in rest for line in lines if line)


@given(LINES)
def test_a_write_adds_the_note_to_the_pointer_that_was_there(lines):
    data = "\n".join(lines).encode()
    after = pointer.read(with_note(data), NAME)
    assert after.note == pointer.Note(*NOTE)
    assert after.active == pointer.read(data, NAME).active


@given(LINES)
def test_a_write_can_be_repeated(lines):
    written = with_note("\n".join(lines).encode())
    assert with_note(written) == written


def saved_as(codec, newline):
    text = "# NEXT\n\n**ACTIVE PHASE:** A - café\n\nMine é.\n"
    return text.replace("\n", newline).encode(codec)


@DIALECTS
def test_the_file_is_read_as_editors_save_it(codec, newline):
    assert pointer.read(saved_as(codec, newline), NAME).active == "A - café"


@DIALECTS
def test_the_file_is_written_back_in_its_own_dialect(codec, newline):
    written = pointer.write(saved_as(codec, newline), NAME, note=["budget", "why", "this"])
    text = written.decode(codec)
    assert f"Mine é.{newline}" in text
    assert text.count("\n") == text.count(newline)
    assert pointer.read(text.encode(codec), NAME).note.stop == "budget"


@pytest.mark.parametrize(
    "name",
    ["Misc.", "Beta [EU]", "*new*", "`core`", "none of these", "a <b> & c", "(later)", "Q1:"],
)
def test_any_milestone_name_is_read_back(name):
    rows = Backlog(f"req_id,requirement_text,phase\nW-1,x,{name}\n".encode(), "db.csv")
    (milestone,) = rows.milestones
    written = with_note(pointer.write(None, NAME, milestone=str(milestone)))
    assert pointer.read(written, NAME).milestone_in(rows) == milestone
