"""What `init --agent` sets up for an agent that a person talks to."""

import json
import re

import pytest

from looptk.cli.parsers import parser_for

from workshop import task

THEIR_HOOK = {"matcher": "Bash", "hooks": []}


class TestInitTwiceForTwoAgents:
    @pytest.fixture(scope="class")
    @classmethod
    def shop(cls, class_shop):
        settings = {"model": "mine", "hooks": {"PreToolUse": [THEIR_HOOK]}}
        class_shop.write(".claude/settings.json", json.dumps(settings))
        class_shop.write("AGENTS.md", "# Mine\n")
        class_shop.project([task(2)])
        for agent in ("claude", "codex", "claude", "codex"):
            class_shop.looptk("init", "--agent", agent, "--no-hooks")
        class_shop.looptk("claim")
        return class_shop

    def test_the_hook_is_added_once_beside_the_persons_settings(self, shop):
        settings = json.loads(shop.read(".claude/settings.json"))
        theirs, _ = settings["hooks"]["PreToolUse"]
        assert theirs == THEIR_HOOK
        assert settings["model"] == "mine"

    def test_the_mcp_server_is_listed(self, shop):
        assert json.loads(shop.read(".mcp.json"))["mcpServers"]["looptk"]["args"] == ["mcp"]

    def test_agents_md_gains_one_section(self, shop):
        assert shop.read("AGENTS.md").startswith("# Mine\n")
        assert shop.read("AGENTS.md").count("## looptk") == 1

    def test_the_skills_name_only_verbs_and_flags_that_exist(self, shop):
        skills = [file.read_text() for file in shop.root.glob(".claude/skills/*/SKILL.md")]
        assert len(skills) == 5
        for verb, rest in re.findall(r"`looptk (\w+)([^`]*)`", "".join(skills)):
            usage = parser_for(verb).format_help()
            assert [flag for flag in re.findall(r"--[\w-]+", rest) if flag not in usage] == []

    def test_the_hook_refuses_an_edit_to_a_test_in_a_tasks_worktree(self, shop):
        refused = ask_the_hook(shop, shop.checkouts / "tasks/W-2/tests/test_w2.py")
        assert refused.returncode == 2
        assert "(rule: tests)" in refused.stderr

    def test_the_hook_allows_code_home_and_other_folders(self, shop):
        code = shop.checkouts / "tasks/W-2/words/w2.py"
        for path in (code, "tests/test_w2.py", shop.spare / "x"):
            assert ask_the_hook(shop, path).returncode == 0


def ask_the_hook(shop, path):
    """Run the hook as Claude Code would before it edits `path`."""
    settings = json.loads(shop.read(".claude/settings.json"))
    command = settings["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]
    event = {"tool_name": "Edit", "cwd": str(shop.root), "tool_input": {"file_path": str(path)}}
    env = {**shop.env, "CLAUDE_PROJECT_DIR": str(shop.root)}
    return shop.sh("sh", "-c", command, input=json.dumps(event), env=env)
