"""The adapters, on made-up events."""

import json
import time
from datetime import UTC, datetime

import pytest

from looptk.agents.adapters.failures import stated_reset
from looptk.agents.adapters.registry import adapter_for
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.usage import Usage
from looptk.config import Agent
from looptk.process.supervisor import Ending, Finished

every = pytest.mark.parametrize("use", ["claude", "codex", "gemini", "opencode"])
INIT = {"type": "system", "subtype": "init", "session_id": "abc"}
SUCCESS = {"type": "result", "subtype": "success", "is_error": False, "result": "Done."}
FIELDS = ("subtype", "error", "item", "part", "message", "stats", "modelUsage", "status")
KINDS = (
    "result",
    "assistant",
    "system",
    "error",
    "item.completed",
    "turn.failed",
    "step_finish",
    "message",
    "text",
)


@pytest.fixture
def start(tmp_path):
    def start(use, **settings):
        brief = Brief("W-1", "coder", "code", 1, "A prompt")
        env = {"HOME": str(tmp_path), "KEY": "secret"}
        return adapter_for(use).start(Agent(use=use, **settings), brief, tmp_path, tmp_path, env)

    return start


def told(run, *events, status=0):
    lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
    for line in lines:
        run.hear(line)
    return run.account(Finished(Ending.EXITED, status, "\n".join(lines), 1))


@every
@pytest.mark.parametrize("junk", [None, 3, "x", [1], {"a": []}])
def test_what_is_not_understood_is_never_complete(start, use, junk):
    fields = dict.fromkeys(FIELDS, junk)
    events = [{"type": kind, **fields} for kind in KINDS]
    account = told(start(use), "Done!", "[" * 9999, {"type": junk}, *events)
    assert account.status is AgentStatus.HARD_FAIL
    assert not account.misconfigured
    assert account.usage == ()


@every
def test_the_models_words_are_no_limit(start, use):
    words = {"type": "text", "text": "You've hit your limit: status 429"}
    assert told(start(use), words, status=1).status is AgentStatus.HARD_FAIL


@every
def test_settings_reach_the_program(start, use):
    argv = start(use, program="/bin/x", model="a/b", args=("--more",)).launch.argv
    assert argv[0] == "/bin/x"
    assert {"a/b", "--more"} <= set(argv)


@every
@pytest.mark.parametrize("endpoint", [None, "http://localhost:1/v1"])
def test_the_key_is_no_argument(start, use, endpoint):
    launch = start(use, model="a/b", key_env="KEY", endpoint=endpoint).launch
    assert "secret" in launch.env.values()
    assert "secret" not in " ".join(launch.argv)


@every
def test_permissions_can_be_skipped(start, use):
    assert start(use).launch != start(use, skip_permissions=True).launch


def test_claudes_limit_event_gives_the_reset(start):
    limit = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "rejected", "resetsAt": 2_000_000_000},
    }
    account = told(start("claude"), limit, {**SUCCESS, "is_error": True}, status=1)
    assert account.status is AgentStatus.RATE_LIMITED
    assert account.retry_at == 2_000_000_000


def test_claudes_cost_is_kept_for_a_model_that_it_knows(start):
    result = {**SUCCESS, "modelUsage": {"claude-x": {"inputTokens": 5, "costUSD": 0.25}}}
    assert told(start("claude"), result).usage == (Usage("claude-x", 5, cost=0.25),)


def test_transcripts_count_each_message_once_at_its_largest(start, tmp_path):
    def line(name, output):
        message = {"id": name, "model": "m", "usage": {"output_tokens": output}}
        return json.dumps({"type": "assistant", "message": message})

    folder = tmp_path / ".claude/projects/slug"
    (folder / "abc/subagents").mkdir(parents=True)
    (folder / "abc.jsonl").write_text("\n".join([line("a", 1), "{torn", line("a", 9)]))
    (folder / "abc/subagents/one.jsonl").write_text("\n".join([line("a", 2), line("b", 30)]))
    (folder / "other.jsonl").write_text(line("c", 500))
    assert told(start("claude"), INIT, status=137).usage == (Usage("m", 0, 39, 0, 0),)


@pytest.mark.parametrize(
    ("message", "seconds"),
    [("Try again in 1 hour 30 minutes.", 5400), ("Please retry in 250ms", 0)],
)
def test_a_reset_stated_as_a_delay(message, seconds):
    assert stated_reset(message) == pytest.approx(time.time() + seconds, abs=30)


def test_a_reset_stated_as_a_date():
    reset = stated_reset("try again at Jan 2nd, 2031 3:04 PM.")
    assert reset == datetime(2031, 1, 2, 15, 4).timestamp()


def test_a_reset_stated_as_a_time_in_a_zone():
    reset = stated_reset("hit your limit · resets 3pm (UTC)")
    assert datetime.fromtimestamp(reset, UTC).hour == 15


def test_an_impossible_reset_is_none():
    assert stated_reset("resets 99pm (Nowhere/Land)") is None
