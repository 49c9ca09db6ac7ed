import json
import re

from looptk.cli.parsers import VERBS, parser_for

from workshop import MISTAKEN, task


def test_init_for_claude_merges_and_its_hook_refuses_an_edit_in_a_tasks_worktree(shop):
    mine = {"model": "mine", "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": []}]}}
    shop.write(".claude/settings.json", json.dumps(mine))
    shop.write("AGENTS.md", "# Mine\n")
    shop.project([task(2)])
    for _ in range(2):
        shop.looptk("init", "--agent", "claude", "--no-hooks")
        shop.looptk("init", "--agent", "codex", "--no-hooks")
    settings = json.loads(shop.read(".claude/settings.json"))
    theirs, ours = settings["hooks"]["PreToolUse"]
    assert (settings["model"], theirs) == ("mine", mine["hooks"]["PreToolUse"][0])
    assert json.loads(shop.read(".mcp.json"))["mcpServers"]["looptk"]["args"] == ["mcp"]
    assert (
        shop.read("AGENTS.md").startswith("# Mine\n")
        and shop.read("AGENTS.md").count("## looptk") == 1
    )
    skills = list(shop.root.glob(".claude/skills/*/SKILL.md"))
    assert len(skills) == 5
    for verb, rest in re.findall(
        r"`looptk (\w+)([^`]*)`", "".join(skill.read_text() for skill in skills)
    ):
        assert verb in VERBS and all(
            flag in parser_for(verb).format_help() for flag in re.findall(r"--[\w-]+", rest)
        )

    worktree = shop.json("claim")["worktree"]

    def edit(path):
        event = json.dumps(
            {"tool_name": "Edit", "cwd": str(shop.root), "tool_input": {"file_path": path}}
        )
        return shop.sh(
            "sh",
            "-c",
            ours["hooks"][0]["command"],
            input=event,
            env={**shop.env, "CLAUDE_PROJECT_DIR": str(shop.root)},
        )

    refused = edit(f"{worktree}/tests/test_w2.py")
    assert refused.returncode == 2 and "(rule: tests)" in refused.stderr
    assert [
        edit(path).returncode
        for path in (f"{worktree}/words/w2.py", "tests/test_w2.py", f"{shop.spare}/x")
    ] == [0] * 3


def test_once_does_one_iteration_says_when_to_wake_and_answers_no_stop(shop):
    shop.project([task(2), task(3), task(4)], limits={"assists": 0})
    report = shop.json("run", "--once")
    assert (shop.done(), report["wake_after"]) == (["W-2"], 60)
    shop.agent("coder", MISTAKEN)
    for _ in range(2):
        report = shop.json("run", "--once", status=3)
        assert (report["stop"], report["wake_after"], shop.calls()) == (
            "budget",
            3600,
            ["W-2", "W-3"],
        )


def test_bash_completes_verbs_flags_choices_and_ids(shop):
    shop.project([task(2), task(3, req_id="a b")])

    def offered(*words):
        script = 'eval "$(looptk completion bash)"; COMP_WORDS=(looptk "$@"); COMP_CWORD=$#; _looptk; printf "%s\\n" "${COMPREPLY[@]}"'
        return shop.sh("bash", "-c", script, "-", *words).stdout.splitlines()

    assert offered("sta") == ["status"]
    assert offered("claim", "--json", "--no") == ["--no-worktree"]
    assert offered("run", "--until", "te") == ["tests"]
    assert offered("claim", "") == ["W-2", "a\\ b"]
    assert "Did you mean W-2?" in shop.looptk("claim", "w2", status=2).stderr
