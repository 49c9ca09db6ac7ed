"""The adapters, on made-up events."""

import json
import time
from datetime import UTC, datetime

import pytest

from looptk.agents import adapters
from looptk.agents.adapters.events import stated_reset
from looptk.agents.protocol import AgentStatus, Brief
from looptk.agents.usage import Usage
from looptk.config import Agent
from looptk.process.supervisor import Ending, Finished

every = pytest.mark.parametrize("use", ["claude", "codex", "gemini", "opencode"])
INIT = {"type": "system", "subtype": "init", "session_id": "abc"}
SUCCESS = {"type": "result", "subtype": "success", "is_error": False, "result": "Done."}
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
        brief, env = (
            Brief("W-1", "coder", "code", 1, "A prompt"),
            {"HOME": str(tmp_path), "KEY": "secret"},
        )
        return adapters.named(use).start(Agent(use=use, **settings), brief, tmp_path, tmp_path, env)

    return start


def told(run, *events, status=0):
    lines = [event if isinstance(event, str) else json.dumps(event) for event in events]
    for line in lines:
        run.hear(line)
    return run.account(Finished(Ending.EXITED, status, "\n".join(lines), 1))


@every
@pytest.mark.parametrize("junk", [None, 3, "x", [1], {"a": []}])
def test_what_is_not_understood_is_never_complete(start, use, junk):
    fields = dict.fromkeys(
        ("subtype", "error", "item", "part", "message", "stats", "modelUsage", "status"), junk
    )
    account = told(
        start(use),
        "Done!",
        "[" * 9999,
        {"type": junk},
        *({"type": kind, **fields} for kind in KINDS),
    )
    assert (account.status, account.misconfigured, account.usage) == (
        AgentStatus.HARD_FAIL,
        False,
        (),
    )


@every
def test_the_models_words_are_no_limit(start, use):
    account = told(
        start(use), {"type": "text", "text": "You've hit your limit: status 429"}, status=1
    )
    assert account.status is AgentStatus.HARD_FAIL


@every
def test_settings_reach_the_program_and_the_key_is_no_argument(start, use):
    launch = start(use, program="/bin/x", model="a/b", args=("--more",), key_env="KEY").launch
    assert launch.argv[0] == "/bin/x"
    assert {"a/b", "--more"} <= set(launch.argv)
    assert "secret" in launch.env.values()
    assert "secret" not in " ".join(launch.argv)
    assert start(use).launch != start(use, skip_permissions=True).launch


def test_claudes_limit_event_gives_the_reset(start):
    limit = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "rejected", "resetsAt": 2_000_000_000},
    }
    account = told(start("claude"), limit, {**SUCCESS, "is_error": True}, status=1)
    assert (account.status, account.retry_at) == (AgentStatus.RATE_LIMITED, 2_000_000_000)


def test_claudes_cost_is_kept_for_a_model_that_it_knows(start):
    result = {**SUCCESS, "modelUsage": {"claude-x": {"inputTokens": 5, "costUSD": 0.25}}}
    assert told(start("claude"), result).usage == (Usage("claude-x", 5, cost=0.25),)


def test_transcripts_count_each_message_once_at_its_largest(start, tmp_path):
    def line(name, output):
        return json.dumps(
            {
                "type": "assistant",
                "message": {"id": name, "model": "m", "usage": {"output_tokens": output}},
            }
        )

    folder = tmp_path / ".claude/projects/slug"
    (folder / "abc/subagents").mkdir(parents=True)
    (folder / "abc.jsonl").write_text("\n".join([line("a", 1), "{torn", line("a", 9)]))
    (folder / "abc/subagents/one.jsonl").write_text("\n".join([line("a", 2), line("b", 30)]))
    (folder / "other.jsonl").write_text(line("c", 500))
    assert told(start("claude"), INIT, status=137).usage == (Usage("m", 0, 39, 0, 0),)


def test_stated_resets():
    assert stated_reset("Try again in 1 hour 30 minutes.") == pytest.approx(
        time.time() + 5400, abs=30
    )
    assert stated_reset("Please retry in 250ms") == pytest.approx(time.time(), abs=30)
    assert (
        stated_reset("try again at Jan 2nd, 2031 3:04 PM.")
        == datetime(2031, 1, 2, 15, 4).timestamp()
    )
    assert datetime.fromtimestamp(stated_reset("hit your limit · resets 3pm (UTC)"), UTC).hour == 15
    assert stated_reset("resets 99pm (Nowhere/Land)") is None
