import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk.errors import LooptkError
from looptk.state import followups

NAME = "followups.md"


def summary(data):
    return [(item.id, item.severity, item.is_open) for item in followups.read(data, NAME)]


def test_resolving_moves_an_item_with_what_a_person_wrote_in_it():
    data = followups.add(None, NAME, 1, "Which key?", {"Severity": "P1", "Source": "W-1 (parked)"})
    assert followups.read(data, NAME)[0].parks == "W-1"
    data = followups.add(
        data.replace(b"(parked)\n", b"(parked)\n\nAsk Kim.\n"), NAME, 2, "Tidy", {"Severity": "P3"}
    )
    resolved = followups.resolve(data, NAME, 1, "answered")
    assert summary(resolved) == [("F2", "P3", True), ("F1", "P1", False)]
    assert resolved.endswith(b"Ask Kim.\n**Resolved:** answered\n")
    assert (
        followups.resolve(resolved, NAME, 1, "again")
        == followups.add(resolved, NAME, 1, "again", {})
        == resolved
    )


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
def test_text_cannot_forge_or_hide_an_item(text):
    data = followups.add(None, NAME, 1, text, {"Notes": text, "Severity": "P2"})
    data = followups.add(data, NAME, 2, text, {"Notes": text, "Severity": "P3"})
    assert summary(data) == [("F1", "P2", True), ("F2", "P3", True)]
    assert b"<!--" not in data.replace(b"\\<", b"") and b"\x1b" not in data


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
        assert b"\0" in data and str(error).startswith(NAME)
        return
    rest = iter(added.splitlines())
    assert all(line in rest for line in data.splitlines())
    assert sorted(summary(added)) == sorted([*summary(data), ("F2", "P1", True)])
    assert ("F2", "P1", False) in summary(followups.resolve(added, NAME, 2, "done"))
