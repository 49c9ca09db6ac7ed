import json
from pathlib import Path

import pytest

from workshop import CSV, table, task


def claim(shop, owner, *name, status=0):
    return shop.json("claim", "--no-worktree", "--owner", owner, *name, status=status)


def test_racing_processes_never_share_a_task(shop):
    shop.project([task(n) for n in range(1, 6)])
    owners = [f"racer{n}" for n in range(8)]
    racers = [shop.spawn("claim", "--json", "--no-worktree", "--owner", each) for each in owners]
    assert sorted(racer.wait(120) for racer in racers) == [0] * 5 + [1] * 3
    won = [json.loads(racer.out.read_text()) for racer in racers if racer.returncode == 0]
    assert sorted(each["id"] for each in won) == [f"W-{n}" for n in range(1, 6)]
    lines = {line.split(",")[0]: line for line in shop.read(CSV).splitlines()}
    for each in won:
        assert f"[claimed by {each['owner']} at " in lines[each["id"]]


class TestWhileAnnHoldsATask:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        class_shop.project([task(1), task(2)])
        claim(class_shop, "ann", "W-1")
        return class_shop

    def test_nobody_else_may_claim_it(self, shop):
        assert "claimed by ann" in claim(shop, "bob", "W-1", status=1)["error"]

    def test_nobody_else_may_release_it(self, shop):
        assert "not by bob" in shop.json("release", "--owner", "bob", "W-1", status=1)["error"]

    def test_she_may_not_claim_another(self, shop):
        assert "ann already holds W-1" in claim(shop, "ann", "W-2", status=1)["error"]

    def test_she_may_reattach(self, shop):
        assert claim(shop, "ann")["reattached"]


def test_a_release_leaves_the_files_as_they_were(shop):
    shop.project([task(1)])
    claim(shop, "ann")
    shop.looptk("release", "--owner", "ann")
    assert shop.git("status", "--porcelain") == ""


def test_rtmxs_markers_are_honoured_even_if_empty(shop):
    shop.project([task(1), task(2), task(3)])
    shop.write(".rtmx/claims/W-1.json", '{"req_id": "W-1", "agent_id": "other"}')
    shop.write(".rtmx/claims/W-2.json", "")
    assert claim(shop, "ann")["id"] == "W-3"


def test_a_marker_is_written_and_kept_out_of_git_status(shop):
    shop.project([task(1)])
    claim(shop, "ann")
    assert json.loads(shop.read(".rtmx/claims/W-1.json"))["agent_id"] == "ann"
    assert shop.git("status", "--porcelain") == f" M {CSV}"


def test_a_csv_that_rtmx_names_gains_the_missing_column(shop):
    shop.write("rtmx.yaml", "rtmx:\n  database: plan/rows.csv\n")
    shop.write("plan/rows.csv", b"req_id,requirement_text\r\nA,one\r\n")
    shop.commit()
    assert "no assignee column" in claim(shop, "ann")["warnings"][0]
    shop.looptk("release", "--owner", "ann")
    content = (shop.root / "plan/rows.csv").read_bytes()
    assert content == b"req_id,requirement_text,assignee\r\nA,one,\r\n"


def test_a_cell_with_no_marker_and_no_worktree_holds_nothing(shop):
    shop.project([task(1, assignee="kim [claimed by gone at 2020-01-01T00:00:00Z]")])
    claim(shop, "ann", "W-1")
    assert "kim [claimed by ann at " in shop.read(CSV)
    assert "gone" not in shop.read(CSV)


def test_odd_ids_get_worktrees_side_by_side(shop):
    names = ["../x", "a b", "-x"]
    shop.write(CSV, table([task(1, req_id=name) for name in names]).encode())
    shop.commit()
    made = [shop.json("claim", "--owner", f"owner{n}", "--", name) for n, name in enumerate(names)]
    assert [each["id"] for each in made] == names
    assert len({Path(each["worktree"]).resolve().parent for each in made}) == 1
    assert shop.git("branch", "--show-current", cwd=made[2]["worktree"]) == "loop/%2Dx"
    assert shop.json("next", status=1, cwd=made[0]["worktree"])["id"] is None
