"""The programs that scripts/agents installs, against a scripted model."""

import json
import os
import shlex
import socket
import time
from dataclasses import replace

import pytest
from agents.model_server import ModelServer, Refuse, Shell, Use

from looptk.agents.adapters.registry import adapter_for
from looptk.agents.attempt import Site, attempt
from looptk.agents.protocol import AgentStatus, Brief
from looptk.config import Agent
from looptk.process.supervisor import Supervisor

from workshop import ROOT, task

pytestmark = pytest.mark.slow

TOOLS = ROOT / ".tools" / "agents"
AIDER = (
    "aider --model openai/$LOOPTK_MODEL --message-file /dev/stdin --yes-always"
    " --no-auto-commits --no-gitignore"
    " --no-check-update --no-analytics --no-show-model-warnings --map-tokens 0"
    " --chat-history-file /dev/null --input-history-file /dev/null"
)
AIDERS_EDIT = "words/w1.py\n```\ndef repeat(text):\n    return text\n```\n"
QUIET = {
    "claude": {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    },
    "opencode": {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",
    },
    "aider": {"LITELLM_LOCAL_MODEL_COST_MAP": "True"},
}
FILES = {
    ".codex/config.toml": "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
    "[features]\nplugins = false\napps = false\nshell_snapshot = false\n",
    ".gemini/settings.json": json.dumps(
        {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
    ),
    # Without these aider downloads a price list.
    ".aider/caches/model_prices_and_context_window.json": '{"scripted": {}}',
}
every = pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])


@pytest.fixture
def model():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def settings(name, shop, model, tmp_path):
    if name not in ("claude", "codex") and os.environ.get("LOOPTK_TEST_ALL_AGENTS") != "1":
        pytest.skip(f"{name} runs only with LOOPTK_TEST_ALL_AGENTS=1")
    program = TOOLS / name / ("bin" if name == "aider" else "node_modules/.bin") / name
    if not (TOOLS / name / "installed").exists():
        pytest.skip(f"{name} is not in .tools: run scripts/agents {name}")
    for path, content in FILES.items():
        (tmp_path / "home" / path).parent.mkdir(parents=True)
        (tmp_path / "home" / path).write_text(content)
    shop.env.update(QUIET.get(name, {}), MODEL_KEY="dummy-key")
    where = {"program": str(program), "endpoint": model.url, "key_env": "MODEL_KEY"}
    return {"use": name, "model": "scripted", "timeout": 180, **where}


@pytest.fixture
def ask(shop, settings):
    def ask(prompt="Do it.", *, read_only=False, resume="", supervisor=None, **changes):
        brief = Brief("W-1", "coder", "code", 1, prompt, read_only, resume)
        site = Site(shop.root, shop.env, supervisor or Supervisor())
        return attempt(replace(Agent(**settings), **changes), brief, site).account

    return ask


def tokens(account):
    return [
        (u.model, u.input_tokens, u.cache_read_tokens, u.output_tokens, u.cost)
        for u in account.usage
    ]


@every
def test_a_task_lands(shop, model, settings):
    model.script = [
        Shell("sed -i.bak 's/raise .*/return text/' words/w1.py && rm words/w1.py.bak"),
        "Done.",
    ]
    shop.project([task(1)], coder=settings)
    shop.looptk("run", status=None)
    assert shop.done() == ["W-1"]
    assert "w1 repeats a text" in json.dumps(model.requests[0])
    assert "dummy-key" in model.headers[0]


@every
def test_a_run_gives_its_last_message_and_its_usage(ask, model):
    message = "The rate limit is fixed: HTTP 429."
    model.script = [Shell("echo hello"), message]
    account = ask()
    assert account.status is AgentStatus.COMPLETE
    assert account.text == message
    assert tokens(account) == [("scripted", 200, 40, 14, None)]


@every
def test_a_resumed_run_remembers_and_counts_only_its_own_usage(ask, model):
    model.script = [Shell("echo hello"), "Done."]
    first = ask("Remember the walrus.")
    second = ask(resume=first.conversation)
    assert "walrus" in json.dumps(model.requests[-1])
    assert tokens(second) == [("scripted", 100, 20, 7, None)]


@every
def test_a_forgotten_conversation_is_no_misconfiguration(ask):
    account = ask(resume=json.dumps({"id": "0199aaaa-1111-7222-8333-444455556666", "usage": []}))
    assert account.status is AgentStatus.HARD_FAIL, account
    assert not account.misconfigured, account
    assert account.conversation == ""


@every
def test_a_read_only_brief_changes_nothing(ask, model, shop):
    model.script = [Shell("touch made"), "Done."]
    assert ask(read_only=True, skip_permissions=True).status is AgentStatus.COMPLETE
    assert not (shop.root / "made").exists()


@every
@pytest.mark.parametrize(
    ("http", "status", "misconfigured"),
    [
        (400, AgentStatus.HARD_FAIL, False),
        (401, AgentStatus.HARD_FAIL, True),
        (404, AgentStatus.HARD_FAIL, True),
        (429, AgentStatus.RATE_LIMITED, False),
        (500, AgentStatus.RATE_LIMITED, False),
    ],
)
def test_a_refusal(ask, model, http, status, misconfigured):
    model.script = [Refuse(http)]
    account = ask()
    assert account.status is status, account
    assert account.misconfigured is misconfigured, account
    assert account.usage == ()


@every
def test_a_dead_endpoint_is_waited_for(ask):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        account = ask(endpoint=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
    assert account.status is AgentStatus.RATE_LIMITED, account


@pytest.mark.parametrize("name", ["codex"])
def test_a_usage_limit_states_its_reset(ask, model):
    reset = int(time.time()) + 3 * 86400
    model.script = [
        Shell("true"),
        Refuse(429, fields={"type": "usage_limit_reached", "resets_at": reset}),
    ]
    account = ask()
    assert account.status is AgentStatus.RATE_LIMITED, account
    assert account.retry_at == pytest.approx(reset, abs=60)
    assert tokens(account) == [("scripted", 100, 20, 7, None)]


@pytest.mark.parametrize("name", ["claude"])
def test_a_stopped_run_is_harvested_and_not_counted_again(ask, model, tmp_path):
    supervisor = Supervisor()

    def stop_once_recorded():
        files = (tmp_path / "home/.claude/projects").glob("*/*.jsonl")
        if any(file.read_text().count('"cache_read_input_tokens"') >= 2 for file in files):
            supervisor.cancel.set()
        return Shell("true")

    first = ask()
    model.script = [stop_once_recorded]
    stopped = ask(resume=first.conversation, supervisor=supervisor)
    assert stopped.status is AgentStatus.CANCELLED
    assert 100 <= stopped.usage[0].input_tokens <= 100 * (len(model.requests) - 1)
    model.script = ["Done."]
    assert tokens(ask(resume=stopped.conversation)) == [("scripted", 100, 20, 7, None)]


@pytest.mark.parametrize("name", ["aider"])
@pytest.mark.parametrize(("answer", "stop"), [(AIDERS_EDIT, "done"), (Refuse(401), "blocker")])
def test_aider_as_a_command(shop, model, settings, tmp_path, answer, stop):
    (tmp_path / "bin/aider").symlink_to(settings["program"])
    model.script = [answer]
    env = {"OPENAI_API_BASE": model.url, "OPENAI_API_KEY": "dummy-key"}
    shop.project(
        [task(1)], coder={"command": AIDER, "model": "scripted", "env": env}, limits={"assists": 0}
    )
    report = shop.json("run", status=None)
    assert model.requests
    assert (report["stop"], report["needs_you"]) == (stop, [])


@pytest.mark.parametrize("name", ["claude"])
def test_a_disabled_organisation_needs_a_person(ask, model):
    model.script = [Refuse(400, "This organization has been disabled.")]
    assert ask().misconfigured


@pytest.mark.parametrize("name", ["claude"])
@pytest.mark.parametrize(
    ("http", "status", "misconfigured"),
    [(429, AgentStatus.RATE_LIMITED, False), (401, AgentStatus.HARD_FAIL, True)],
)
def test_claude_as_a_command_is_understood(ask, model, settings, http, status, misconfigured):
    model.script = [Refuse(http, "invalid x-api-key" if http == 401 else "Slow down.")]
    env = {
        "ANTHROPIC_BASE_URL": model.url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }
    account = ask(use=None, command=f"{shlex.quote(settings['program'])} -p", env=env)
    assert (account.status, account.misconfigured) == (status, misconfigured), account


@pytest.mark.parametrize("name", ["claude"])
def test_a_read_only_role_cannot_use_a_shell_that_the_person_allows(ask, model, shop, tmp_path):
    (tmp_path / "home/.claude").mkdir()
    (tmp_path / "home/.claude/settings.json").write_text('{"permissions": {"allow": ["Bash"]}}')
    model.script = [Use("Bash", {"command": "touch made"}), "Done."]
    assert ask(read_only=True).status is AgentStatus.COMPLETE
    assert not (shop.root / "made").exists()
    assert "EnterWorktree" not in json.dumps(model.requests[0])


@pytest.mark.parametrize("name", ["gemini"])
def test_geminis_read_only_role_cannot_use_a_shell_that_the_person_allows(
    ask, model, shop, tmp_path
):
    file = tmp_path / "home/.gemini/settings.json"
    allows = {"tools": {"allowed": ["run_shell_command"]}}
    file.write_text(json.dumps(json.loads(file.read_text()) | allows))
    model.script = [Shell("touch made"), Shell("touch made"), "Done."]
    assert ask(read_only=True).status is AgentStatus.COMPLETE
    assert not (shop.root / "made").exists()


@pytest.mark.parametrize("name", ["codex"])
def test_the_coder_can_open_a_port_and_use_git(ask, model, shop):
    shop.project([])
    opens = "import socket; socket.create_server(('127.0.0.1', 0))"
    model.script = [Shell(f'python -c "{opens}" && git checkout -- words && touch did'), "Done."]
    ask()
    assert (shop.root / "did").exists()


@pytest.mark.parametrize("name", ["gemini"])
def test_an_at_sign_is_no_reference_to_a_file(ask, model, shop):
    shop.write("a.txt", "A file's content")
    ask("@pytest.mark.slow x@y.z @a.txt")
    sent = json.dumps(model.requests[0])
    assert "@pytest.mark.slow x@y.z @a.txt" in sent.replace("\\", "")
    assert "a backslash was put before each at sign" in sent
    assert "A file's content" not in sent


@pytest.mark.parametrize("name", ["opencode"])
def test_sleeping_through_a_retry_after_is_a_usage_limit(ask, model):
    model.script = [Refuse(429, headers={"retry-after": "3600", "retry-after-ms": "3600000"})]
    account = ask(idle_timeout=8)
    assert account.status is AgentStatus.RATE_LIMITED, account


@pytest.fixture
def over_acp(name, settings, shop, tmp_path):
    """The same program as an ACP agent, with the variables that point it at the model."""
    brief = Brief("W-1", "coder", "code", 1, "")
    own = adapter_for(name).start(Agent(**settings), brief, shop.root, tmp_path, shop.env)
    args = ("--acp", "--model", "scripted") if name == "gemini" else ("acp",)
    model = None if name == "gemini" else "looptk/scripted"
    where = {"endpoint": None, "key_env": None, "env": dict(own.launch.env)}
    return {"use": "acp", "args": args, "model": model, **where}


@pytest.mark.parametrize("name", ["gemini", "opencode"])
class TestOverAcp:
    def test_it_works_and_resumes(self, ask, over_acp, model, shop):
        model.script = [Shell("touch made"), Shell("touch made"), "Done."]
        first = ask("Remember the walrus.", **over_acp)
        assert (first.status, first.text) == (AgentStatus.COMPLETE, "Done."), first
        assert (shop.root / "made").exists()
        assert all(each.input_tokens is None for each in first.usage)
        second = ask(resume=first.conversation, **over_acp)
        assert second.text == "Done."
        assert "walrus" in json.dumps(model.requests[-1])

    def test_a_read_only_role_changes_nothing(self, ask, over_acp, model, shop):
        model.script = [Shell("touch made"), Shell("touch made"), "Done."]
        assert ask(read_only=True, **over_acp).status is AgentStatus.COMPLETE
        assert not (shop.root / "made").exists()

    def test_a_refused_key_needs_a_person(self, ask, over_acp, model):
        model.script = [Refuse(401, "Invalid API key")]
        assert ask(**over_acp).misconfigured

    def test_it_can_be_cancelled(self, ask, over_acp, model):
        supervisor = Supervisor()
        model.script = [lambda: supervisor.cancel.set() or Shell("sleep 300")]
        assert ask(supervisor=supervisor, **over_acp).status is AgentStatus.CANCELLED
