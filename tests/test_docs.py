import argparse
import dataclasses
import re
import typing

import pytest

from looptk.cli.parsers import VERBS, parser_for
from looptk.config import Agent, Config

from workshop import HONEST, ROOT

PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def flags(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from (flag for inner in action.choices.values() for flag in flags(inner))
        elif action.help != argparse.SUPPRESS:
            yield from (
                flag for flag in action.option_strings if flag.startswith("--") and flag != "--help"
            )


def keys(shape, prefix=""):
    for field in dataclasses.fields(shape):
        inner = next(
            (
                each
                for each in (field.type, *typing.get_args(field.type))
                if dataclasses.is_dataclass(each)
            ),
            None,
        )
        yield from (
            keys(inner, f"{prefix}{field.name}.")
            if inner not in (None, Agent)
            else [prefix + field.name]
        )


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_and_flag_is_documented(verb):
    page = PAGES[ROOT / "docs/commands.md"]
    assert [
        word for word in (f"`looptk {verb}", *flags(parser_for(verb))) if word not in page
    ] == []


def test_every_setting_is_documented():
    assert [
        key for key in keys(Config) if f"`{key}`" not in PAGES[ROOT / "docs/configuration.md"]
    ] == []
    assert [key for key in keys(Agent) if f"`{key}`" not in PAGES[ROOT / "docs/agents.md"]] == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = [
        (page, link)
        for page, text in PAGES.items()
        for link in re.findall(r"\]\((?!http|#)([^)#]+)", re.sub(r"`[^`]*`", "", text))
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []
    assert [
        page.name
        for page in ROOT.glob("docs/*.md")
        if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]
    ] == []


def test_the_readmes_commands_run(shop):
    here, theirs = re.findall(r"```sh\n(.*?)```", PAGES[ROOT / "README.md"], re.S)
    if not (ROOT / ".venv/made-from").exists():
        pytest.skip(
            "scripts/setup has not made .venv, and a test must not install from the network"
        )
    # The test command is what is running now, so here it only has to start.
    env = {
        **shop.env,
        "TMPDIR": str(shop.spare),
        "PYTEST_ADDOPTS": "--collect-only tests/test_text.py",
    }
    del env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    done = shop.sh("sh", "-ec", here, cwd=ROOT, env=env)
    assert done.returncode == 0 and "stopped with `done`" in done.stdout, done.stdout + done.stderr

    shop.pose(2)
    shop.configure({"coder": HONEST.replace("$N", "2")})
    shop.commit()
    done = shop.sh("sh", "-ec", theirs)
    assert done.returncode == 0, done.stdout + done.stderr
    assert shop.done() == ["REQ-TEST-001"]
