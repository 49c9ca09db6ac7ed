import shlex
import sys
from pathlib import Path

import pytest

from looptk.state import files, rtmx
from looptk.state.claims import Claim

from workshop import CSV, task

CLAIM = Claim("W-1", "ann", "2026-01-02T03:04:05Z")


def stand_in(mood, log):
    return shlex.join(
        [sys.executable, "-S", str(Path(__file__).with_name("rtmx_stand_in.py")), mood, str(log)]
    )


def served(folder, mood):
    command, warnings = (
        str(folder / "absent") if mood == "missing" else stand_in(mood, folder / "calls"),
        [],
    )
    return rtmx.ServedMarkers(folder, CSV, command, warnings.append), warnings


def test_claims_go_through_the_server_under_looptks_rules(shop):
    log = shop.spare / "calls"
    shop.project(
        [task(1), task(2, dependencies="W-1")],
        rtmx={"transport": "mcp", "command": stand_in("well", log)},
    )
    shop.looptk("claim", "W-2", status=1)
    assert "warnings" not in shop.json("claim", "--owner", "ann", "--no-worktree")
    assert shop.json("release", "W-1", "--force")["owner"] == "ann"
    assert log.read_text() == "claim W-1 ann\nrelease W-1 ann\n"
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "mood", ["missing", "dies", "dies late", "hangs", "babbles", "no database", "elsewhere"]
)
def test_the_files_take_over_with_one_warning(tmp_path, monkeypatch, mood):
    if mood == "hangs":
        monkeypatch.setattr(rtmx, "PATIENCE", 0.2)
    markers, warnings = served(tmp_path, mood)
    for _ in range(2):
        markers.publish(CLAIM)
        assert markers.read()["W-1"].owner == "ann"
        markers.remove("W-1")
        assert not list(tmp_path.rglob("*.json"))
    assert len(warnings) == 1


def test_a_race_lost_to_another_program_is_no_fault(tmp_path):
    markers, warnings = served(tmp_path, "outrun")
    with pytest.raises(FileExistsError):
        markers.publish(CLAIM)
    assert (markers.read()["W-1"].owner, warnings) == ("rival", [])


def test_an_id_that_is_no_file_name_stays_with_the_files(tmp_path):
    markers, warnings = served(tmp_path, "well")
    markers.publish(Claim("../W 1", "ann", ""))
    assert list(markers.read()) == ["../W 1"]
    markers.remove("../W 1")
    assert (markers.read(), warnings, (tmp_path / "calls").exists()) == ({}, [], False)


def test_the_default_transport_does_not_import_the_client(shop):
    shop.project([task(1)])
    done = shop.sh(sys.executable, "-X", "importtime", "-m", "looptk", "claim", "--no-worktree")
    assert done.returncode == 0
    assert "looptk.state.rtmx" not in done.stderr


def test_an_edit_is_redone_when_another_program_replaces_the_file(tmp_path):
    file, theirs = tmp_path / "database.csv", tmp_path / "saved"
    file.write_bytes(b"old\n")
    theirs.write_bytes(b"theirs\n")

    def splice(data):
        if theirs.exists():
            theirs.replace(file)
        return data + b"ours\n"

    files.update(file, splice)
    assert file.read_bytes() == b"theirs\nours\n"
