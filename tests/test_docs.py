import argparse
import dataclasses
import re
import typing

import pytest

from looptk.cli.parsers import VERBS, parser_for
from looptk.config import Agent, Config, PluginGate

from workshop import ROOT, writes

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
README = (ROOT / "README.md").read_text()
COMMANDS_FOR_THIS_CLONE, COMMANDS_FOR_A_PROJECT = re.findall(r"```sh\n(.*?)```", README, re.S)


def flags(parser):
    """Yield the long flags of a parser and of its subparsers."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from flags(inner)
        elif action.help != argparse.SUPPRESS and action.dest != "help":
            yield from (flag for flag in action.option_strings if flag.startswith("--"))


def keys(shape, prefix=""):
    """Yield the dotted name of each setting. An agent's and a gate's own have other pages."""
    for field in dataclasses.fields(shape):
        types = (field.type, *typing.get_args(field.type))
        inner = next(filter(dataclasses.is_dataclass, types), None)
        if inner in (None, Agent, PluginGate):
            yield prefix + field.name
        else:
            yield from keys(inner, f"{prefix}{field.name}.")


def missing_from(page, words):
    text = (ROOT / page).read_text()
    return [word for word in words if word not in text]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_and_flag_is_documented(verb):
    assert missing_from("docs/commands.md", [f"`looptk {verb}", *flags(parser_for(verb))]) == []


@pytest.mark.parametrize(("shape", "page"), [(Config, "configuration"), (Agent, "agents")])
def test_every_setting_is_documented(shape, page):
    assert missing_from(f"docs/{page}.md", [f"`{key}`" for key in keys(shape)]) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text())
    links = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_every_module_that_a_guide_names_exists(page):
    named = re.findall(r"`([a-z_/]+\.py)`", (ROOT / page).read_text())
    files = [str(file) for folder in ("looptk", "tests") for file in (ROOT / folder).rglob("*.py")]
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readme_lists_every_page():
    assert (
        missing_from("README.md", [f"(docs/{page.name})" for page in ROOT.glob("docs/*.md")]) == []
    )


@pytest.mark.slow
def test_the_readmes_commands_for_this_clone_run(shop):
    if not (ROOT / ".venv/made-from").exists():
        pytest.skip("scripts/setup has not made .venv, and a test must not install anything")
    env = {**shop.env, "TMPDIR": str(shop.spare)}
    del env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    # The test command is what is running now, so here it only has to start.
    only_start = "PYTEST_ADDOPTS='--collect-only tests/test_text.py' scripts/test"
    commands = COMMANDS_FOR_THIS_CLONE.replace("scripts/test", only_start)
    done = shop.sh("sh", "-ec", commands, cwd=ROOT, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "stopped with `done`" in done.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_both_guides_give_the_same_short_way(page):
    commands = re.sub(r" +#.*", "", (ROOT / page).read_text())
    assert re.sub(r" +#.*", "", COMMANDS_FOR_A_PROJECT) in commands


def test_the_readmes_commands_for_a_project_run(shop):
    test = "import pytest\n@pytest.mark.xfail(strict=True)\ndef test_limit():\n"
    test += "    from titles import limit\n    assert limit('a b c', 2) == 'a b'\n"
    code = "def limit(title, most):\n    return ' '.join(title.split()[:most])\n"
    shop.write("tests/test_old.py", "import os\ndef test_old():\n    assert os.sep\n")
    shop.write(".gitignore", "__pycache__/\n")
    agents = {"tester": writes("tests/test_limit.py", test), "coder": writes("titles.py", code)}
    shop.configure(agents)
    shop.commit()
    done = shop.sh("sh", "-ec", COMMANDS_FOR_A_PROJECT)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "proved by a model's test" in done.stdout
    assert shop.subjects()[0].startswith("Undo REQ-1")
