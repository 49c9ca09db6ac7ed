"""The adapters, on made-up events."""

import json
import time

import pytest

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


def claudes_error(text, error="unknown", status=None):
    result = {**SUCCESS, "is_error": True, "result": text, "api_error_status": status}
    return {"type": "assistant", "error": error}, result


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("API Error: Connection lost mid-response", "server_error"),
        ("Some new words", "server_error"),
        ("Your computer went to sleep", "unknown"),
        ("5-hour limit reached ∙ resets 7pm", "unknown"),
        ("Weekly limit reached", "unknown"),
    ],
)
def test_an_outage_or_a_limit_of_claudes_is_waited_for_and_resumed(start, text, error):
    account = told(start("claude"), INIT, *claudes_error(text, error), status=1)
    assert account.status is AgentStatus.RATE_LIMITED
    assert "abc" in account.conversation


@pytest.mark.parametrize(
    ("use", "events"),
    [
        ("claude", claudes_error("Some new words", "billing_error", 400)),
        ("claude", claudes_error("This organization has been disabled.", status=400)),
        ("codex", [{"type": "error", "message": "Your workspace is out of credits."}]),
        ("codex", [{"type": "error", "message": "You hit your spend cap set in your workspace."}]),
        ("codex", [{"type": "error", "message": "To use Codex, upgrade to Plus: see the site"}]),
    ],
)
def test_an_empty_account_needs_a_person(start, use, events):
    assert told(start(use), *events, status=1).misconfigured


def test_a_limit_that_also_offers_an_upgrade_is_waited_for(start):
    message = "You've hit your usage limit. Upgrade to Plus, or try again at 3:05 PM."
    account = told(start("codex"), {"type": "error", "message": message}, status=1)
    assert account.status is AgentStatus.RATE_LIMITED


def test_a_limit_that_overage_covers_is_not_why_a_run_failed(start):
    limit = {"status": "rejected", "isUsingOverage": True, "resetsAt": time.time() + 9999}
    event = {"type": "rate_limit_event", "rate_limit_info": limit}
    account = told(start("claude"), event, *claudes_error("Prompt is too long"), status=1)
    assert account.status is AgentStatus.HARD_FAIL


@pytest.mark.parametrize(
    "message",
    [
        "Disk quota exceeded (os error 122)",
        "status 429: Request too large for this model. See /account/rate-limits",
        "This model's context is 8192 tokens; the tool call was not found",
    ],
)
def test_what_neither_a_wait_nor_a_login_would_fix_is_a_failed_attempt(start, message):
    account = told(start("codex"), {"type": "error", "message": message}, status=1)
    assert (account.status, account.misconfigured) == (AgentStatus.HARD_FAIL, False)
