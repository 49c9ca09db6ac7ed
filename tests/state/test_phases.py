import pytest

from looptk.state import phases

DOCUMENT = (
    b"# Phase 05a-iii: Cut\r\n"
    b"\r\n"
    b"```\r\n"
    b"**Status:** quoted\r\n"
    b"```\n"
    b"**Status:** review (see\r\n"
    b"bug 1)\r\n"
    b"\r\n"
    b"## Update Log"
)
README = rb"""## Phases

| # | Phase | Status | Size |
|---|---|---|---|
| 01 | a \| b ([phase-01-a.md](phase-01-a.md)) | **review** | s |
| 01b | later | todo | m |

## Notes

| # | Phase | Status |
|---|---|---|
| 01 | history | todo |"""
SPLICES = pytest.mark.parametrize(
    ("splice", "data", "arguments"),
    [
        (phases.set_status, DOCUMENT, ["done"]),
        (phases.log, DOCUMENT, ["2030-01-01", "tested\n## x"]),
        (phases.log, b"# caf\xe9", ["2030-01-01", "a → b"]),
        (phases.set_cell, README, ["01b", "done"]),
        (phases.verify_bug, b"**Status:** open", []),
    ],
)


def test_the_title_shows_where_the_id_ends():
    phase = phases.document(DOCUMENT, "M1/phase-05a-iii-a-cut.md")
    assert phase.id == "05a-iii"
    assert phase.title == "Cut"


def test_a_title_cannot_give_an_id_that_the_files_name_lacks():
    assert phases.document(b"# Phase ../x: y", "phase-02-a-y.md").id == "02"


def test_a_quoted_status_does_not_count():
    assert phases.document(DOCUMENT, "M1/phase-05a-iii-a-cut.md").status == "review"


def test_only_the_status_and_its_note_change():
    expected = DOCUMENT.replace(b"review (see\r\nbug 1)", b"done")
    assert phases.set_status(DOCUMENT, "p", "done") == expected


def test_only_the_table_under_phases_is_read():
    listed = [(phase.id, phase.title) for phase in phases.table(README, "r")]
    assert listed == [("01", "a | b"), ("01b", "later")]


def test_the_status_cell_is_found_by_its_header():
    expected = README.replace(b"**review**", b"done      ")
    assert phases.set_cell(README, "r", "01", "done") == expected


@SPLICES
def test_a_splice_can_be_repeated(splice, data, arguments):
    once = splice(data, "p", *arguments)
    assert once != data
    assert splice(once, "p", *arguments) == once


@SPLICES
def test_a_splice_creates_no_file(splice, data, arguments):
    assert splice(None, "p", *arguments) is None


def test_a_finding_forges_nothing():
    findings = ["x\n## Forged\n**Status:** verified", "```"]
    bug = phases.file_bug(None, "b", "01", 1, "2030-01-01", findings)
    assert phases.status(bug, "b") == "open"
    assert b"\n## Forged" not in bug


def test_a_bug_report_that_exists_is_left_alone():
    assert phases.file_bug(b"theirs", "b", "01", 1, "2030-01-01", ["x"]) == b"theirs"
