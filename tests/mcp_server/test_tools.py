import contextlib
import json
import sys
from pathlib import Path
from typing import NamedTuple

import anyio.from_thread
import psutil
import pytest
from agents.model_server import ModelServer, Use
from agents.test_real_programs import QUIET, TOOLS

from looptk.cli.main import main

from crashing import small_project
from workshop import answer, eventually, solution, task

mcp = pytest.importorskip("mcp")


class Result(NamedTuple):
    facts: dict
    is_refusal: bool


class CommandLine:
    """Calls a verb with a tool's arguments."""

    def __init__(self, shop):
        self.shop = shop

    def __call__(self, verb, **arguments):
        positional = [name for name in ("action", "title", "item", "id") if name in arguments]
        words = [arguments.pop(name) for name in positional]
        for name, value in arguments.items():
            words.append(f"--{name.replace('_', '-')}")
            if value is not True:
                words.append(value)
        done = self.shop.looptk(verb, *words, "--json", status=None)
        answers = (0, 1) if verb == "next" else (0,)  # that nothing is ready is an answer
        return Result(json.loads(done.stdout), done.returncode not in answers)


class Served:
    """Calls a tool of a real `looptk mcp`, through the SDK's client."""

    def __init__(self, portal, client):
        self.portal = portal
        self.client = client
        self.progress = []

    def start(self, verb, **arguments):
        async def note(progress, total, message):
            self.progress.append(message)

        return self.portal.start_task_soon(self.client.call_tool, verb, arguments, 120, note)

    def __call__(self, verb, **arguments):
        result = self.start(verb, **arguments).result()
        assert json.loads(result.content[0].text) == result.structured_content
        return Result(result.structured_content, result.is_error)


@contextlib.contextmanager
def serving(shop, *flags, cwd=None):
    server = mcp.StdioServerParameters(
        command=str(Path(sys.executable).with_name("looptk")),
        args=["mcp", *flags],
        env=shop.env,
        cwd=cwd or shop.root,
    )
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(server)) as client,
    ):
        yield Served(portal, client)


@pytest.fixture
def serve(shop):
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(serving(shop, *flags, **options))


@pytest.fixture(params=[pytest.param("command line", marks=pytest.mark.slow), "mcp"])
def call(request, shop, serve):
    """Either door. A test that takes this shows that both give the same."""
    return serve() if request.param == "mcp" else CommandLine(shop)


def test_a_task_from_next_to_landing(shop, call):
    small_project(shop)
    first = {"id": "W-2", "text": "w2 repeats a text 2 times", "milestone": "M1"}
    assert call("next") == Result(first, is_refusal=False)
    worktree = Path(call("claim").facts["worktree"])
    nothing = call("next")
    assert nothing.facts["id"] is None
    assert not nothing.is_refusal

    unsolved = call("check")
    assert unsolved.is_refusal
    assert unsolved.facts["objections"]
    (worktree / "words/w2.py").write_text(solution(2))
    assert not call("verify").is_refusal
    assert shop.done() == ["W-2"]
    assert call("status") == Result(shop.json("status"), is_refusal=False)


def test_another_owner_is_refused(shop, call):
    small_project(shop)
    holder = call("claim").facts["owner"]
    for verb in ("claim", "release", "check", "verify"):
        result = call(verb, id="W-2", owner="another")
        assert result.is_refusal
        assert holder in result.facts["error"]


@pytest.mark.slow
def test_a_stuck_task_is_parked(shop, call):
    reviewer = answer(status="blocked", summary="Which spec?")
    small_project(shop, agents={"reviewer": reviewer}, stages=["code", "review"])
    Path(call("claim").facts["worktree"], "words/w2.py").write_text(solution(2))
    assert "Read F1 in followups.md" in call("verify").facts["error"]
    assert "Which spec?" in shop.on_trunk("followups.md")


@pytest.mark.slow
def test_a_followup_is_added_and_promoted(shop, call):
    shop.project([task(1)])
    added = call("followup", action="add", title="Shout too", severity="p3")
    assert added.facts["severity"] == "P3"
    assert call("followup", action="promote", item="F1").facts["row"] == "REQ-F1"
    again = call("followup", action="resolve", item="F1")
    assert again == Result({"error": "F1 is resolved already."}, is_refusal=True)


class TestOneServer:
    @pytest.fixture(scope="class")
    @classmethod
    def call(cls, class_shop):
        class_shop.write(".looptk/templates/prompts/reviewer.md.j2", "{{ row.text + 1 }}")
        small_project(class_shop, agents={"reviewer": "true"}, stages=["code", "review"])
        with serving(class_shop) as served:
            yield served

    def test_it_offers_seven_tools_in_few_words(self, call):
        tools = call.portal.call(call.client.list_tools).tools
        names = " ".join(tool.name for tool in tools)
        assert names == "next claim check verify release status followup"
        offered = json.dumps([[tool.name, tool.description, tool.input_schema] for tool in tools])
        assert len(offered) < 3000  # about a thousand tokens

    @pytest.mark.parametrize(
        ("verb", "arguments", "hint"),
        [
            ("clam", {}, "Did you mean claim?"),
            ("claim", {"ownr": "a"}, "Did you mean owner?"),
            ("claim", {"id": 1}, "must be a string"),
            ("claim", {"owner": "looptk:1"}, "the loop's own"),
            ("verify", {"id": "W-2", "all": True}, "Give an id or --all, not both."),
            ("followup", {"action": "drop"}, "must be one of"),
            ("followup", {"action": "resolve"}, "give `item`"),
        ],
    )
    def test_a_mistake_is_corrected(self, call, verb, arguments, hint):
        result = call(verb, **arguments)
        assert result.is_refusal
        assert hint in result.facts["error"]

    def test_null_is_an_argument_left_out(self, call):
        assert call("claim", id=None, no_worktree=True).facts["worktree"] is None

    def test_an_unexpected_error_names_its_file_and_the_server_goes_on(self, call):
        Path(call("claim").facts["worktree"], "words/w2.py").write_text(solution(2))
        result = call("verify")
        assert result.is_refusal
        assert "TypeError" in Path(result.facts["error_file"]).read_text()
        assert not call("status").is_refusal

    def test_it_opens_no_socket(self, call):
        assert not [
            each for child in psutil.Process().children() for each in child.net_connections()
        ]


@pytest.mark.slow
def test_a_server_may_start_before_the_project_exists(shop, serve):
    call = serve()
    assert "no commits" in call("status").facts["error"]
    shop.project([task(1)])
    assert call("next").facts["id"] == "W-1"


@pytest.mark.slow
def test_each_server_is_an_owner_unless_told_one(shop, serve):
    shop.project([task(n) for n in (1, 2, 3, 4)])
    servers = [serve(), serve(), serve("--owner", "ann")]
    shop.env["LOOPTK_OWNER"] = "bob"
    servers.append(serve())
    claims = [call("claim").facts for call in servers]
    assert [each["id"] for each in claims] == ["W-1", "W-2", "W-3", "W-4"]
    assert [each["owner"] for each in claims[2:]] == ["ann", "bob"]


def claim_and_die(serve, name):
    others = set(psutil.Process().children())
    assert serve()("claim", id=name).facts["id"] == name
    (server,) = set(psutil.Process().children()) - others
    server.kill()
    eventually(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
def test_a_restarted_server_reattaches_to_its_claim(shop, serve):
    shop.project([task(n) for n in (1, 2, 3)])
    serve()("claim")
    claim_and_die(serve, "W-2")
    onlooker = serve()  # a server that only looks takes nobody's name
    onlooker("status")
    assert onlooker("check", id="W-2").facts["passed"] is False
    again = serve()("claim").facts
    assert (again["id"], again["reattached"]) == ("W-2", True)


@pytest.mark.slow
def test_after_two_have_died_each_must_say_which_task_was_its_own(shop, serve):
    shop.project([task(n) for n in (1, 2, 3)])
    claim_and_die(serve, "W-1")
    claim_and_die(serve, "W-2")
    second = serve()
    assert "rows" in second("verify", all=True).facts
    assert "W-1, W-2" in second("release").facts["error"]
    assert second("claim", id="W-2").facts["reattached"]
    assert second("release").facts["id"] == "W-2"
    assert [claim["id"] for claim in shop.json("status")["claims"]] == ["W-1"]


@pytest.mark.slow
def test_a_server_outlives_the_worktree_it_started_in(shop, serve):
    shop.project([task(1)])
    worktree = Path(shop.json("claim")["worktree"])
    call = serve(cwd=worktree)
    (worktree / "words/w1.py").write_text(solution(1))
    assert call("verify").facts["passed"]
    assert not worktree.exists()
    assert call("verify", all=True).facts["passed"]


SAYS_ITS_PID_AND_HANGS = """\
import os, signal

def test_repeat():
    os.symlink(str(os.getpid()), {note!r})
    signal.pause()
"""


class LongVerify:
    """A call of `verify` whose test never ends."""

    def __init__(self, shop, serve):
        note = shop.spare / "pid"
        shop.project([task(1)])
        shop.write("tests/test_w1.py", SAYS_ITS_PID_AND_HANGS.format(note=str(note)))
        shop.commit()
        self.call = serve()
        self.pending = self.call.start("verify", id="W-1")
        eventually(lambda: note.is_symlink() and self.call.progress)
        self.test = psutil.Process(int(note.readlink().name))

    def has_ended(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            return self.test.status() == psutil.STATUS_ZOMBIE
        return True


@pytest.mark.slow
def test_a_long_verify_reports_progress_and_can_be_cancelled(shop, serve):
    verify = LongVerify(shop, serve)
    assert "testing main" in verify.call.progress
    verify.pending.cancel()
    eventually(verify.has_ended)
    assert verify.call("next").facts["id"] == "W-1"


@pytest.mark.slow
def test_sigterm_ends_the_tests_of_a_call_under_way(shop, serve):
    verify = LongVerify(shop, serve)
    server = next(each for each in verify.test.parents() if each.parent() == psutil.Process())
    server.terminate()
    eventually(verify.has_ended)


def test_a_missing_sdk_is_exit_2(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "looptk.mcp.server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert main(["mcp"]) == 2
    assert "looptk[mcp]" in capsys.readouterr().err


@pytest.mark.slow
def test_claude_code_lands_a_task(shop):
    if not (TOOLS / "claude" / "installed").exists():
        pytest.skip("claude is not in .tools: run scripts/agents claude")
    shop.project([task(1)])

    def solve_and_verify():
        (shop.checkouts / "tasks/W-1/words/w1.py").write_text(solution(1))
        return Use("mcp__looptk__verify")

    servers = json.dumps({"mcpServers": {"looptk": {"command": "looptk", "args": ["mcp"]}}})
    argv = [TOOLS / "claude/node_modules/.bin/claude", "--print", "--model", "scripted"]
    argv += ["--strict-mcp-config", "--mcp-config", servers, "--allowedTools", "mcp__looptk"]
    with contextlib.closing(ModelServer()) as model:
        model.script = [Use("mcp__looptk__claim"), solve_and_verify, "Done."]
        endpoint = {
            "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "dummy-key",
        }
        env = shop.env | QUIET["claude"] | endpoint
        done = shop.sh(*argv, input="Do the next task.", env=env, timeout=90)
    last_messages = json.dumps(model.requests[-1]["messages"])[-2000:]
    assert shop.done() == ["W-1"], done.stdout + done.stderr + last_messages
