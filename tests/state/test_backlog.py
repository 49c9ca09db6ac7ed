import pytest

from looptk.errors import FileError
from looptk.state.backlog import Backlog
from looptk.state.requirements import effort_of


def backlog(columns, *rows):
    lines = [f"req_id,requirement_text,{columns}", *rows, ""]
    return Backlog("\n".join(lines).encode(), "db.csv")


def test_order_is_milestone_then_priority_then_effort_then_file():
    rows = backlog(
        "phase,priority,effort_weeks",
        "none,x,,P0,1",
        "ten,x,10,P0,1",
        "two,x,Phase 2,P0,1",
        "low,x,1,LOW,1",
        "blank,x,1,,1",
        "long,x,M1,HIGH,10",
        "p1,x,1,P1,2",
        "high,x,1,high,2",
        "critical,x,1.0,CRITICAL,9",
    )
    expected = ["critical", "p1", "high", "long", "blank", "low", "two", "ten", "none"]
    assert list(rows.ready()) == expected


def test_repeated_ids_are_refused_with_their_lines():
    with pytest.raises(FileError, match=r"db\.csv:5: repeated ids: A \(lines 2, 5\)"):
        backlog("status", "A,x,", 'B,"two\nlines",', "A,y,")


def test_dependencies_split_on_bars_and_commas():
    rows = backlog("status,dependencies", "A,x,COMPLETE,", "B,x,,A", 'C,x,,"A, B|D"', "D,x,,")
    assert rows.blockers("C") == ["B", "D"]
    assert list(rows.ready()) == ["B", "D"]


def test_closing_a_row_changes_only_the_view():
    rows = backlog("phase,dependencies", "A,x,1,", "B,x,2,A")
    assert list(rows.ready()) == ["A"]
    assert list(rows.closing("A").ready()) == ["B"]
    assert list(rows.ready()) == ["A"]


def odd_backlog():
    return backlog("dependencies", "A,x,B", "B,x,A", "C,x,C", "D,x,typo", "E,x")


def test_a_cycle_or_an_unknown_id_blocks_its_rows():
    assert list(odd_backlog().ready()) == ["E"]


@pytest.mark.parametrize(
    "warning",
    [":2: dependency cycle: A -> B -> A", "C -> C", ":5: D depends on typo", ":6: E has 2 cells"],
)
def test_an_odd_row_is_named(warning):
    assert warning in "\n".join(odd_backlog().warnings())


def deep_chain(last_dependency):
    links = [f"R{n},x,R{n + 1}" for n in range(99_999)]
    return backlog("dependencies", *links, f"R99999,x,{last_dependency}")


def test_the_end_of_a_very_deep_chain_is_ready():
    rows = deep_chain("")
    assert list(rows.ready()) == ["R99999"]
    assert rows.cycles == []


def test_a_very_long_cycle_is_found():
    rows = deep_chain("R0")
    assert list(rows.ready()) == []
    assert [len(cycle) for cycle in rows.cycles] == [100_001]


@pytest.mark.parametrize("footer", ["Total,,3", "Grand total,,3", "```"])
def test_a_footer_is_not_a_task(footer):
    rows = backlog("effort_weeks", "sum,adds numbers,3", footer)
    assert list(rows.ready()) == ["sum"]


@pytest.mark.parametrize(
    ("cell", "effort"), [("5.00E-01", 0.5), ("1,5", 1.5), ("2 weeks", 2), ("", 0)]
)
def test_effort_is_read_as_spreadsheets_write_numbers(cell, effort):
    assert effort_of(cell) == effort
