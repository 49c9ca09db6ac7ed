import pytest

from looptk.state import phases

DOCUMENT = b"# Phase 05a-iii: Cut\r\n\r\n```\r\n**Status:** quoted\r\n```\n**Status:** review (see\r\nbug 1)\r\n\r\n## Update Log"
README = rb"""## Phases

| # | Phase | Status | Size |
|---|---|---|---|
| 01 | a \| b ([phase-01-a.md](phase-01-a.md)) | **review** | s |
| 01b | later | todo | m |

## Notes

| # | Phase | Status |
|---|---|---|
| 01 | history | todo |"""


def test_the_title_shows_where_the_id_ends():
    phase = phases.document(DOCUMENT, "M1/phase-05a-iii-a-cut.md")
    assert (phase.id, phase.title, phase.status) == ("05a-iii", "Cut", "review")
    assert phases.document(b"# Phase ../x: y", "phase-02-a-y.md").id == "02"


def test_only_the_status_and_its_note_change():
    assert phases.set_status(DOCUMENT, "p", "done") == DOCUMENT.replace(
        b"review (see\r\nbug 1)", b"done"
    )


def test_the_status_cell_is_found_by_its_header():
    assert [(each.id, each.title) for each in phases.table(README, "r")] == [
        ("01", "a | b"),
        ("01b", "later"),
    ]
    assert phases.set_cell(README, "r", "01", "done") == README.replace(
        b"**review**", b"done      "
    )


@pytest.mark.parametrize(
    ("splice", "data", "arguments"),
    [
        (phases.set_status, DOCUMENT, ["done"]),
        (phases.log, DOCUMENT, ["2030-01-01", "tested\n## x"]),
        (phases.log, b"# caf\xe9", ["2030-01-01", "a → b"]),
        (phases.set_cell, README, ["01b", "done"]),
        (phases.verify_bug, b"**Status:** open", []),
    ],
)
def test_a_splice_can_be_repeated_and_creates_nothing(splice, data, arguments):
    once = splice(data, "p", *arguments)
    assert data != once == splice(once, "p", *arguments)
    assert splice(None, "p", *arguments) is None


def test_a_finding_forges_nothing():
    bug = phases.file_bug(
        None, "b", "01", 1, "2030-01-01", ["x\n## Forged\n**Status:** verified", "```"]
    )
    assert phases.status(bug, "b") == "open"
    assert b"\n## Forged" not in bug
    assert phases.file_bug(b"theirs", "b", "01", 1, "2030-01-01", ["x"]) == b"theirs"
