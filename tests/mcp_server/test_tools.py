import contextlib
import json
import sys
from pathlib import Path

import anyio.from_thread
import psutil
import pytest
from agents.model_server import ModelServer, Use
from agents.test_real_programs import QUIET, TOOLS

from looptk.cli.main import main

from workshop import ROOT, eventually, task

mcp = pytest.importorskip("mcp")
SOLVED = "def repeat(text):\n    return text\n"


class CommandLine:
    def __init__(self, shop):
        self.shop = shop

    def __call__(self, verb, **arguments):
        words = [
            arguments.pop(name) for name in ("action", "title", "item", "id") if name in arguments
        ]
        for name, value in arguments.items():
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        done = self.shop.looptk(verb, *words, "--json", status=None)
        return json.loads(done.stdout), done.returncode > (verb == "next")


class Served:
    def __init__(self, shop, portal, stack, *flags, cwd=None):
        program = str(Path(sys.executable).with_name("looptk"))
        server = mcp.StdioServerParameters(
            command=program, args=["mcp", *flags], env=shop.env, cwd=cwd or shop.root
        )
        self.portal, self.progress = portal, []
        self.client = stack.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))

    def start(self, verb, **arguments):
        async def note(progress, total, message):
            self.progress.append(message)

        return self.portal.start_task_soon(self.client.call_tool, verb, arguments, 120, note)

    def __call__(self, verb, **arguments):
        result = self.start(verb, **arguments).result()
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content, result.is_error


@pytest.fixture
def serve(shop):
    with anyio.from_thread.start_blocking_portal() as portal, contextlib.ExitStack() as stack:
        yield lambda *flags, **options: Served(shop, portal, stack, *flags, **options)


@pytest.mark.parametrize("transport", [pytest.param("command line", marks=pytest.mark.slow), "mcp"])
def test_a_task_from_next_to_landing(shop, serve, transport):
    shop.project([task(1)])
    call = serve() if transport == "mcp" else CommandLine(shop)
    assert call("next") == (
        {"id": "W-1", "text": "w1 repeats a text 1 times", "milestone": "M1"},
        False,
    )
    claimed, refused = call("claim")
    assert (claimed["id"], refused) == ("W-1", False)
    nothing, refused = call("next")
    assert (nothing["id"], refused) == (None, False)
    for verb in ("claim", "release"):
        answer, refused = call(verb, id="W-1", owner="another")
        assert refused and claimed["owner"] in answer["error"]
    verdict, refused = call("check")
    assert refused and verdict["objections"]
    Path(claimed["worktree"], "words/w1.py").write_text(SOLVED)
    verdict, refused = call("verify")
    assert (verdict["passed"], refused, shop.done()) == (True, False, ["W-1"])
    assert call("verify", id="W-1", all=True) == ({"error": "Give an id or --all, not both."}, True)
    assert call("followup", action="add", title="Shout too", severity="p3")[0]["severity"] == "P3"
    assert call("followup", action="promote", item="F1")[0]["row"] == "REQ-F1"
    assert call("followup", action="resolve", item="F1") == (
        {"error": "F1 is resolved already."},
        True,
    )
    assert call("status") == (shop.json("status"), False)


def test_what_a_client_is_offered_and_how_it_is_corrected(shop, serve):
    call = serve()
    tools = call.portal.call(call.client.list_tools).tools
    assert [tool.name for tool in tools] == [
        "next",
        "claim",
        "check",
        "verify",
        "release",
        "status",
        "followup",
    ]
    offered = json.dumps([[tool.name, tool.description, tool.input_schema] for tool in tools])
    assert len(offered) / 3 < 1000
    assert "no commits" in call("status")[0]["error"]
    shop.project([task(1)])
    for verb, arguments, hint in [
        ("clam", {}, "Did you mean claim?"),
        ("claim", {"ownr": "a"}, "Did you mean owner?"),
        ("claim", {"id": 1}, "must be a string"),
        ("claim", {"owner": "looptk:1"}, "the loop's own"),
        ("followup", {"action": "drop"}, "must be one of"),
        ("followup", {"action": "resolve"}, "give `item`"),
    ]:
        answer, refused = call(verb, **arguments)
        assert refused and hint in answer["error"]
    assert call("claim", id=None, no_worktree=True)[0]["worktree"] is None
    assert not [each for child in psutil.Process().children() for each in child.net_connections()]


@pytest.mark.slow
def test_each_server_is_an_owner_unless_told_one(shop, serve):
    shop.project([task(n) for n in (1, 2, 3, 4)])
    claims = [serve()("claim")[0], serve()("claim")[0], serve("--owner", "ann")("claim")[0]]
    shop.env["LOOPTK_OWNER"] = "bob"
    claims.append(serve()("claim")[0])
    assert [each["id"] for each in claims] == ["W-1", "W-2", "W-3", "W-4"]
    assert [each["owner"] for each in claims[2:]] == ["ann", "bob"]


@pytest.mark.slow
def test_a_server_outlives_the_worktree_it_started_in(shop, serve):
    shop.project([task(1)])
    worktree = Path(shop.json("claim")["worktree"])
    call = serve(cwd=worktree)
    (worktree / "words/w1.py").write_text(SOLVED)
    assert call("verify")[0]["passed"]
    assert not worktree.exists()
    assert call("verify", all=True)[0]["passed"]


@pytest.mark.parametrize("how", ["cancel", pytest.param("terminate", marks=pytest.mark.slow)])
def test_a_long_verify_reports_progress_and_can_be_ended(shop, serve, how):
    note = shop.spare / "pid"
    shop.project([task(1)])
    waits = f"import os, signal\n\n\ndef test_repeat():\n    os.symlink(str(os.getpid()), {str(note)!r})\n    signal.pause()\n"
    shop.write("tests/test_w1.py", waits)
    shop.commit()
    call = serve()
    pending = call.start("verify", id="W-1")
    eventually(lambda: note.is_symlink() and call.progress)
    assert "W-1 testing main" in call.progress
    test = psutil.Process(int(note.readlink().name))
    if how == "cancel":
        pending.cancel()
    else:
        next(each for each in test.parents() if each.ppid() == psutil.Process().pid).terminate()
    eventually(lambda: not test.is_running() or test.status() == psutil.STATUS_ZOMBIE)
    if how == "cancel":
        assert call("next")[0]["id"] == "W-1"


def test_a_missing_sdk_is_exit_2(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "looptk.mcp.server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert main(["mcp"]) == 2
    assert "looptk[mcp]" in capsys.readouterr().err


@pytest.mark.slow
def test_claude_code_lands_a_task(shop):
    if not (TOOLS / "claude" / "installed").exists():
        pytest.skip(f"claude is not in {ROOT.name}/.tools: run scripts/agents claude")
    shop.project([task(1)])

    def work():
        next(shop.root.with_name("word games.looptk").rglob("words/w1.py")).write_text(SOLVED)
        return Use("mcp__looptk__verify")

    servers = json.dumps({"mcpServers": {"looptk": {"command": "looptk", "args": ["mcp"]}}})
    with contextlib.closing(ModelServer()) as model:
        model.script = [Use("mcp__looptk__claim"), work, "Done."]
        endpoint = {
            "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "dummy-key",
        }
        done = shop.sh(
            *(TOOLS / "claude/node_modules/.bin/claude", "--print", "--model", "scripted"),
            *("--strict-mcp-config", "--mcp-config", servers, "--allowedTools", "mcp__looptk"),
            input="Do the next task.",
            env=shop.env | QUIET["claude"] | endpoint,
            timeout=90,
        )
    assert shop.done() == ["W-1"], (
        done.stdout + done.stderr + json.dumps(model.requests[-1]["messages"])[-2000:]
    )
