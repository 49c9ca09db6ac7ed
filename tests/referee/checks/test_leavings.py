"""Stray files, ways round coverage, and links that belong to other rows."""

import pytest

from inspecting import NOTHING, in_javascript, in_python, in_rust, named

TRUNK, WORK, LINK = in_python("return weight * len(zone)")
ROUND_COVERAGE = {
    "Python": in_python("return weight * len(zone)  # pragma: no cover"),
    "JavaScript": in_javascript("/* c8 ignore next */", "return weight * zone.length;"),
    "Rust": in_rust("weight * zone.len() as u32", above="#[cfg(not(tarpaulin_include))]"),
}


@pytest.mark.parametrize(
    "path", ["IMPLEMENTATION_SUMMARY.md", "docs/FIX_NOTES.md", "REQ-1.md", "debug_fees.py"]
)
def test_a_stray_file_is_doubted(inspect, path):
    found = inspect(TRUNK, WORK | {path: "'Done.'"}, LINK)
    assert found.places == [("stray-file", path, None)]


@pytest.mark.parametrize("path", ["CHANGELOG.md", "docs/status.md", ".changeset/fix-fees.md"])
def test_a_document_that_belongs_is_not(inspect, path):
    assert inspect(TRUNK, WORK | {path: "Fees."}, LINK) == NOTHING


@named(ROUND_COVERAGE)
def test_a_way_round_coverage_does_not_land_unremarked(inspect, change):
    found = inspect(*change)
    assert "coverage" in found.kinds


@pytest.mark.parametrize(("row", "kinds"), [("REQ-2", ["borrowed-link"]), ("REQ-1", [])])
def test_a_test_that_is_marked_as_another_rows_is_doubted(inspect, row, kinds):
    test = f"import pytest\n@pytest.mark.req({row!r})\ndef test_fee():\n    assert fee(1, 1)\n"
    assert inspect(TRUNK | {"tests/test_fees.py": test}, WORK, LINK).kinds == kinds


def test_many_doubts_of_a_kind_are_cut_short(inspect):
    notes = {f"SUMMARY_{number}.md": "Done." for number in range(8)}
    doubts = inspect(TRUNK, WORK | notes, LINK).doubts
    assert len(doubts) == 6
    assert doubts[-1].text == "and 3 more of this kind"
