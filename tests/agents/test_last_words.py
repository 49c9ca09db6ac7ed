"""What is made of the end of any program's output."""

import shlex

import pytest

from looptk.agents import questions, reply
from looptk.agents.adapters.last_words import turned_away
from looptk.agents.attempt import Site, attempt
from looptk.agents.protocol import AgentStatus, Brief
from looptk.config import Agent
from looptk.process.supervisor import Supervisor

PROMPT = "Show 'Daily limit reached' when a player has had ten games."


@pytest.mark.parametrize(
    "line",
    [
        "You've hit your limit · resets 11pm (UTC)",
        "Claude AI usage limit reached|2000000000",
        "Spending cap reached resets 11pm",
        "API Error: Request rejected (429) · Slow down.",
        "API Error: Connection refused (ECONNREFUSED)",
        "API Error: Connection lost mid-response",
        "ERROR: exceeded retry limit, last status: 429 Too Many Requests",
        "[2031-01-02T03:04:05] ERROR: You've hit your usage limit.",
        "■ stream disconnected before completion",
        "my-agent: weekly limit reached",
        '{"type": "result", "is_error": true, "result": "You\'ve hit your session limit"}',
        "anthropic.RateLimitError: Error code: 429",
        "openai.InternalServerError: Error code: 503 - {'error': 'upstream'}",
        "2031-01-02 03:04:05 ERROR API Error: 529 Overloaded",
        "2031-01-02T03:04:05Z ERROR You've hit your usage limit",
        "  API Error: 529 overloaded",
        "RuntimeError: API Error: 529 Overloaded",
    ],
)
def test_a_limit_or_an_outage_is_waited_for(line):
    assert turned_away(f"Working.\n{line}\n", PROMPT, True).status is AgentStatus.RATE_LIMITED


def test_a_limit_in_colour_is_waited_for(tmp_path):
    line = "\x1b[31mERROR:\x1b[0m You've hit your usage limit."
    agent = Agent(command=f"echo {shlex.quote(line)}; exit 1")
    site = Site(tmp_path, {}, Supervisor())
    result = attempt(agent, Brief("W-1", "coder", "code", 1, PROMPT), site)
    assert result.status is AgentStatus.RATE_LIMITED


@pytest.mark.parametrize(
    "line",
    [
        "Invalid API key · Fix external API key",
        "Credit balance is too low",
        "Not logged in · Please run /login",
        "OAuth token has expired · Please run /login",
        "litellm.BadRequestError: DeepseekException - Insufficient Balance",
        "openai.PermissionDeniedError: Error code: 403 - {}",
        "Your ANTHROPIC_API_KEY belongs to a disabled organization · Update it",
        "ERROR: To use Codex with your plan, upgrade to Plus.",
    ],
)
def test_a_refusal_needs_a_person(line):
    assert turned_away(line, PROMPT, True).misconfigured


@pytest.mark.parametrize(
    "line",
    [
        "FAILED tests/test_bank.py::test_pay - ValueError: Insufficient balance",
        "E       ValueError: Weekly limit reached. Try again in 24 hours",
        "ValueError: Insufficient balance",
        "    bank_test.go:12: out of credits",
        "Daily limit reached",
        "panic: insufficient balance",
        "Not logged in: redirecting to /login",
    ],
)
def test_a_projects_own_words_are_no_refusal(line):
    assert turned_away(f"{line}\n1 failed in 0.01s", PROMPT, True) is None


@pytest.mark.parametrize(
    ("line", "is_turned_away"),
    [
        ("You've hit your limit · resets 11pm (UTC)", True),
        ("litellm.RateLimitError: RateLimitError: OpenAIException - Slow down", True),
        ("Fixed the spending cap.", False),
        ("Invalid API key now gives status 401.", False),
        ("- Weekly limit reached now says to try again in 3 days", False),
    ],
)
def test_with_exit_status_0_it_takes_more(line, is_turned_away):
    assert bool(turned_away(line, PROMPT, False)) is is_turned_away


@pytest.mark.parametrize(
    "question",
    [
        "Do you want **A** or **B**?",
        "Which one, `a` or `b[0]`?",
        "**Should it be 50%?**",
        "Faut-il répéter le texte ?",
        "繰り返しますか\uff1f",
        "A or B?\n1. A\n- fast\n- small\n2. B\n- slow\n- big\nLet me know.",
    ],
)
def test_a_question(question):
    assert questions.at_end_of(f"I read the test.\n\n{question}\n") == question


@pytest.mark.parametrize(
    "message",
    [
        "I wrote `a ? b : c` and `foo?.bar`.",
        "Done:\n```rust\nlet y = f(x)?\n```",
        "?? words/new.py",
        "It is now `limit? : 10`, or limit ?? 10",
        "Replaced unwrap() with parse()? in main",
        "SELECT * FROM t WHERE id = ?",
        "Add a.py to the chat? (Y)es/(N)o [Yes]: y",
    ],
)
def test_code_and_a_tools_output_are_no_question(message):
    assert questions.at_end_of(message) == ""


@pytest.mark.parametrize(
    ("question", "is_an_offer"),
    [
        ("Done. Would you like me to add docs?", True),
        ("Do you want me to raise an error, or return it unchanged?", False),
        ("Should I use UTC? Anything else?", False),
    ],
)
def test_an_offer(question, is_an_offer):
    assert questions.only_offers_more(question) is is_an_offer


@pytest.mark.parametrize(
    ("earlier", "latest", "kept"),
    [
        ("In UTC?", "", "In UTC?"),
        ("In UTC?", "Anything else?", "In UTC?"),
        ("In UTC?", "In UTC?", "In UTC?"),
        ("In UTC?", "Rounded?", "In UTC?\nRounded?"),
        ("Anything else?", "", ""),
        ("", "Do you want me to go on?", "Do you want me to go on?"),
    ],
)
def test_a_question_outlasts_its_attempt_and_an_offer_does_not(earlier, latest, kept):
    assert questions.still_open(earlier, latest) == kept


def test_a_reply_may_be_followed_by_its_cost_but_not_by_second_thoughts():
    verdict = '```json\n{"findings": []}\n```\n\n'
    assert reply.at_end_of(f"{verdict}Tokens: 2.1k sent.\nCost: $0.01\n").findings == ()
    assert reply.at_end_of(f"{verdict}But line 3 is wrong.").findings is None


def test_an_example_is_no_reply_whatever_its_usage():
    example = '{"status": "blocked", "summary": "what you need"'
    copied = reply.parse(example + ', "usage": {"input_tokens": 1}}')
    assert reply.without_examples(copied, f"Reply:\n{example}}}\nOr go on.").status == ""


def test_an_example_is_no_followup():
    copied = reply.parse('{"followups": [{"title": "..."}, {"title": "Tidy up"}]}')
    assert [each.title for each in reply.without_examples(copied, "").followups] == ["Tidy up"]
