import pytest

from looptk.config import Files
from looptk.errors import FileError
from looptk.state import places
from looptk.state.backlog import Backlog
from looptk.state.requirements import effort_of


def backlog(columns, *rows):
    return Backlog("\n".join([f"req_id,requirement_text,{columns}", *rows, ""]).encode(), "db.csv")


def test_order_is_milestone_then_priority_then_effort_then_file():
    rows = backlog(
        "phase,priority,effort_weeks",
        *("none,x,,P0,1", "ten,x,10,P0,1", "two,x,Phase 2,P0,1", "low,x,1,LOW,1", "blank,x,1,,1"),
        *("long,x,M1,HIGH,10", "p1,x,1,P1,2", "high,x,1,high,2", "critical,x,1.0,CRITICAL,9"),
    )
    assert list(rows.ready()) == [
        "critical",
        "p1",
        "high",
        "long",
        "blank",
        "low",
        "two",
        "ten",
        "none",
    ]


def test_repeated_ids_are_refused_with_their_lines():
    with pytest.raises(FileError, match=r"db\.csv:5: repeated ids: A \(lines 2, 5\)"):
        backlog("status", "A,x,", 'B,"two\nlines",', "A,y,")


def test_dependencies_split_on_bars_and_commas():
    rows = backlog("status,dependencies", "A,x,COMPLETE,", "B,x,,A", 'C,x,,"A, B|D"', "D,x,,")
    assert (rows.blockers("C"), list(rows.ready())) == (["B", "D"], ["B", "D"])


def test_cycles_unknown_ids_and_ragged_rows_are_named():
    rows = backlog("dependencies", "A,x,B", "B,x,A", "C,x,C", "D,x,typo", "E,x")
    assert list(rows.ready()) == ["E"]
    for part in (
        ":2: dependency cycle: A -> B -> A",
        "C -> C",
        ":5: D depends on typo",
        ":6: E has 2 cells",
    ):
        assert part in "\n".join(rows.warnings())


@pytest.mark.parametrize(("last", "ready", "cycles"), [("", ["R99999"], []), ("R0", [], [100_001])])
def test_a_very_deep_chain(last, ready, cycles):
    rows = backlog("dependencies", *(f"R{n},x,R{n + 1}" for n in range(99_999)), f"R99999,x,{last}")
    assert (list(rows.ready()), list(map(len, rows.cycles))) == (ready, cycles)


@pytest.mark.parametrize("footer", ["Total,,3", "Grand total,,3", "```"])
def test_a_footer_is_not_a_task(footer):
    assert list(backlog("effort_weeks", "sum,adds numbers,3", footer).ready()) == ["sum"]


@pytest.mark.parametrize("path", ["../db.csv", "/db.csv", ".git/config"])
def test_rtmx_cannot_name_a_database_outside_the_work_tree(path):
    with pytest.raises(FileError, match=r"rtmx\.yaml: `rtmx\.database` must be inside"):
        places.find(
            Files(), lambda _: False, {"rtmx.yaml": f"rtmx:\n  database: {path}\n".encode()}.get
        )


def test_effort_is_read_as_spreadsheets_write_numbers():
    assert [effort_of(cell) for cell in ("5.00E-01", "1,5", "2 weeks", "")] == [0.5, 1.5, 2, 0]
