import asyncio
import logging
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from looptk.state import rtmx
from looptk.state.claims import Claim

from workshop import CSV, task

CLAIM = Claim("W-1", "ann", "2026-01-02T03:04:05Z")
STAND_IN = Path(__file__).with_name("rtmx_stand_in.py")


def stand_in(mood, log):
    return shlex.join([sys.executable, "-S", str(STAND_IN), mood, str(log)])


def served(folder, mood):
    """Return markers that go through a server in this mood, and the list of their warnings."""
    command = stand_in(mood, folder / "calls")
    if mood == "missing":
        command = str(folder / "absent")
    warnings = []
    return rtmx.ServedMarkers(folder, CSV, command, warnings.append), warnings


def served_project(shop, mood="well"):
    """Commit a project that claims through the server, and return the log of its calls."""
    log = shop.spare / "calls"
    settings = {"transport": "mcp", "command": stand_in(mood, log)}
    shop.project([task(1), task(2, dependencies="W-1")], rtmx=settings)
    return log


def claim_and_release_twice(markers, folder):
    for _ in range(2):
        markers.publish(CLAIM)
        assert markers.read()["W-1"].owner == "ann"
        markers.remove("W-1")
        assert not list(folder.rglob("*.json"))


def test_claims_go_through_the_server(shop):
    log = served_project(shop)
    assert "warnings" not in shop.json("claim", "--owner", "ann", "--no-worktree")
    assert shop.json("release", "W-1", "--force")["owner"] == "ann"
    assert log.read_text() == "claim W-1 ann\nrelease W-1 ann\n"
    assert shop.git("status", "--porcelain") == ""


def test_a_claim_that_looptk_refuses_never_reaches_the_server(shop):
    log = served_project(shop)
    shop.looptk("claim", "W-2", status=1)
    assert not log.exists()


def test_looptks_own_server_claims_through_rtmxs(shop):
    log = served_project(shop)
    server = StdioServerParameters(command="looptk", args=["mcp"], cwd=shop.root, env=shop.env)

    async def claim():
        async with Client(server) as client:
            return await client.call_tool("claim", {})

    assert not asyncio.run(claim()).is_error
    assert log.read_text().startswith("claim W-1 ")


@pytest.mark.parametrize(
    ("mood", "why"),
    [
        ("missing", "it cannot be started: No such file"),
        ("dies", "it ended without an answer"),
        ("dies late", "it ended without an answer"),
        ("hangs", "no answer in 0.2 s"),
        ("babbles", "its answer is not MCP"),
        ("ancient", "1999-01-01"),
        ("no tools", "not found"),
        ("no database", "failed to load database"),
        ("elsewhere", "it does not keep its claims in"),
    ],
)
def test_the_files_take_over_with_one_warning(tmp_path, monkeypatch, mood, why):
    if mood == "hangs":
        monkeypatch.setattr(rtmx, "PATIENCE", 0.2)
    markers, warnings = served(tmp_path, mood)
    claim_and_release_twice(markers, tmp_path)
    assert len(warnings) == 1
    assert why in warnings[0]


def test_without_the_sdk_the_files_take_over_with_one_warning(tmp_path, monkeypatch):
    for name in list(sys.modules):
        if name.partition(".")[0] == "mcp":
            monkeypatch.setitem(sys.modules, name, None)
    markers, warnings = served(tmp_path, "well")
    claim_and_release_twice(markers, tmp_path)
    assert len(warnings) == 1
    assert "looptk[mcp]" in warnings[0]
    assert not (tmp_path / "calls").exists()


def test_the_sdks_own_complaints_are_not_printed(shop):
    served_project(shop, "babbles")
    done = shop.looptk("claim", "--no-worktree")
    assert len(done.stderr.splitlines()) == 1


def test_a_server_that_hangs_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(rtmx, "PATIENCE", 0.2)
    before = set(psutil.Process().children())
    markers, _ = served(tmp_path, "hangs")
    markers.publish(CLAIM)
    assert set(psutil.Process().children()) <= before


def test_the_server_has_the_users_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN", stand_in("well", tmp_path / "calls"))
    wrapper = """sh -c 'eval "exec $STAND_IN $*"' sh"""
    assert rtmx.call(wrapper, tmp_path, "claim", req_id="W-1", agent_id="ann") is None


def test_several_threads_can_claim_at_once(tmp_path):
    markers, warnings = served(tmp_path, "well")
    claims = [Claim(f"W-{n}", f"lane-{n}", "") for n in range(4)]
    with ThreadPoolExecutor() as threads:
        list(threads.map(markers.publish, claims))
    assert len(markers.read()) == 4
    assert warnings == []


def test_a_claim_can_be_made_from_inside_an_event_loop(tmp_path):
    markers, warnings = served(tmp_path, "well")

    async def claim():
        markers.publish(CLAIM)

    asyncio.run(claim())
    assert (tmp_path / "calls").read_text() == "claim W-1 ann\n"
    assert warnings == []


def test_the_server_is_logged(tmp_path, caplog):
    markers, _ = served(tmp_path, "well")
    with caplog.at_level(logging.INFO, "looptk"):
        markers.publish(CLAIM)
    assert "status claim done: " in caplog.text
    assert "mcp-server --stdio" in caplog.text


def test_a_race_lost_to_another_program_is_no_fault(tmp_path):
    markers, warnings = served(tmp_path, "outrun")
    with pytest.raises(FileExistsError):
        markers.publish(CLAIM)
    assert markers.read()["W-1"].owner == "rival"
    assert warnings == []


def test_an_id_that_is_no_file_name_stays_with_the_files(tmp_path):
    markers, warnings = served(tmp_path, "well")
    markers.publish(Claim("../W 1", "ann", ""))
    assert list(markers.read()) == ["../W 1"]
    markers.remove("../W 1")
    assert markers.read() == {}
    assert warnings == []
    assert not (tmp_path / "calls").exists()


def modules_imported_by(shop, *words):
    done = shop.sh(sys.executable, "-X", "importtime", "-m", "looptk", *words)
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_the_default_transport_does_not_import_the_client(shop):
    shop.project([task(1)])
    assert "looptk.state.rtmx" not in modules_imported_by(shop, "claim", "--no-worktree")


def test_reading_claims_does_not_import_the_sdk(shop):
    served_project(shop)
    assert "mcp" not in modules_imported_by(shop, "next")
