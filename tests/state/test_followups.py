import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from looptk.errors import LooptkError
from looptk.state import followups
from looptk.state.followups import Followup

from workshop import task

NAME = "followups.md"
LONG = "The parser should " + "really " * 40
FILES = [
    pytest.param(None, id="a new file"),
    pytest.param(b"# Caf\xe9\n", id="Windows-1252"),
]


def summary(data):
    return [(item.id, item.severity, item.is_open) for item in followups.read(data, NAME)]


def with_a_parked_task():
    return followups.add(None, NAME, 1, "Which key?", {"Severity": "P1", "Source": "W-1 (parked)"})


def with_one_resolved():
    data = with_a_parked_task().replace(b"(parked)\n", b"(parked)\n\nAsk Kim.\n")
    data = followups.add(data, NAME, 2, "Tidy", {"Severity": "P3"})
    return followups.resolve(data, NAME, 1, "answered")


def read_back(title, data=None):
    """Return the item that is read from the file after one with this title is added."""
    written = followups.add(data, NAME, 1, title, {"Severity": "P2"})
    return followups.read(written, NAME)[0]


def test_a_source_can_park_a_task():
    assert followups.read(with_a_parked_task(), NAME)[0].parks == "W-1"


def test_resolving_moves_an_item_with_what_a_person_wrote_in_it():
    resolved = with_one_resolved()
    assert summary(resolved) == [("F2", "P3", True), ("F1", "P1", False)]
    assert resolved.endswith(b"Ask Kim.\n**Resolved:** answered\n")


def test_resolving_again_changes_nothing():
    resolved = with_one_resolved()
    assert followups.resolve(resolved, NAME, 1, "again") == resolved


def test_adding_a_number_again_changes_nothing():
    resolved = with_one_resolved()
    assert followups.add(resolved, NAME, 1, "again", {}) == resolved


@pytest.mark.parametrize("data", FILES)
@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Support C++", "Support C#"),
        ("a < b", "a > b"),
        ("???", "!!!"),
        ("🙂", "🙁"),
        pytest.param(LONG + "read dates", LONG + "read times", id="long"),
        pytest.param(LONG * 20 + "read dates", LONG * 20 + "read times", id="very long"),
    ],
)
def test_different_titles_are_two_followups(one, other, data):
    assert not Followup(one).repeats(Followup(other))
    assert not read_back(one, data).repeats(Followup(other))


@pytest.mark.parametrize("data", FILES)
@pytest.mark.parametrize(
    "title",
    [
        "???",
        "🙂 Жук",
        "- Escape <b> and **Notes:** too",
        "two\nlines \x1b[31m red \0",
        pytest.param(LONG + "<b> →", id="long"),
        pytest.param("<a" * 150, id="long and escaped"),
    ],
)
def test_a_title_repeats_itself_however_it_was_written(title, data):
    assert read_back(title, data).repeats(Followup(title))
    assert Followup(title).repeats(read_back(title, data))


@seed(7)
@given(st.text(min_size=1), st.sampled_from(["", LONG]), st.sampled_from([None, b"# Caf\xe9\n"]))
def test_any_title_repeats_itself(words, start, data):
    title = start + words
    assert read_back(title, data).repeats(Followup(title))


def test_spacing_and_case_do_not_make_another_title():
    assert read_back("Support  C++").repeats(Followup(" support\tc++\n"))


def test_a_long_title_repeats_an_item_that_has_only_its_heading():
    heading = "The parser should " + "really " * 24 + "really…"
    (item,) = followups.read(f"## Open\n\n### F1 — {heading}\n**Severity:** P2\n".encode(), NAME)
    assert item.repeats(Followup(LONG))


def test_one_title_can_park_two_tasks():
    first = Followup("Which key?", source="W-1 (parked)")
    second = Followup("Which key?", source="W-2 (parked)")
    assert not first.repeats(second)


def test_a_title_that_fits_its_heading_is_written_once():
    data = followups.add(None, NAME, 1, "Tidy", {"Severity": "P3"})
    assert b"\n### F1 \xe2\x80\x94 Tidy\n**Severity:** P3\n" in data


def test_a_reworded_heading_outranks_the_full_title():
    data = followups.add(None, NAME, 1, LONG, {}).replace("…".encode(), b" be short")
    assert followups.read(data, NAME)[0].title.endswith("really be short")


def test_the_command_adds_each_title_once(shop):
    shop.project([task(1)])
    titles = ["Support C++", "Support C#", LONG + "read dates", LONG + "read times"]
    for title in titles + titles:
        shop.looptk("followup", "add", title)
    listing = shop.json("followup", "list")["followups"]
    assert [item["title"] for item in listing] == titles


@pytest.mark.parametrize(
    "text",
    [
        "x\n### F9 — forged",
        "x\r## Resolved",
        "x\u2028**Severity:** P0",
        "x\n```",
        "<!-- x",
        "\x1b[2J\0",
    ],
)
@pytest.mark.parametrize("start", ["", pytest.param(LONG, id="long")])
def test_text_cannot_forge_or_hide_an_item(start, text):
    data = followups.add(None, NAME, 1, start + text, {"Notes": text, "Severity": "P2"})
    data = followups.add(data, NAME, 2, start + text, {"Notes": text, "Severity": "P3"})
    assert summary(data) == [("F1", "P2", True), ("F2", "P3", True)]
    assert b"<!--" not in data.replace(b"\\<", b"")
    assert b"\x1b" not in data


PARTS = [
    b"## Open\n",
    b"## Resolved\r\n",
    b"### F1 - old\n",
    b"- caf\xe9\n",
    b"```\n",
    b"\n",
    b"\0",
    b"\x81\n",
]


@given(st.lists(st.sampled_from(PARTS), max_size=8))
def test_any_file_gives_a_clear_error_or_keeps_its_text(parts):
    data = b"".join(parts)
    try:
        added = followups.add(data, NAME, 2, "new", {"Severity": "P1"})
    except LooptkError as error:
        assert b"\0" in data
        assert str(error).startswith(NAME)
        return
    rest = iter(added.splitlines())
    assert all(line in rest for line in data.splitlines())
    assert sorted(summary(added)) == sorted([*summary(data), ("F2", "P1", True)])
    assert ("F2", "P1", False) in summary(followups.resolve(added, NAME, 2, "done"))


@given(st.text(min_size=1, max_size=30).map(str.strip).filter(bool))
def test_any_id_is_read_back_from_the_item_that_parks_it(task_id):
    fields = {"Source": followups.source_that_parks(task_id)}
    (item,) = followups.read(followups.add(None, "f.md", 1, "Stuck", fields), "f.md")
    assert item.parks == task_id
