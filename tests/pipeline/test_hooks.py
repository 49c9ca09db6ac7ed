"""The repository's own hooks, with the real programs that manage them."""

import json

import pytest

from looptk.state.requirements import Requirement
from looptk.trunk import messages

from toolchains import MODULES, needs
from workshop import HONEST, ROOT, in_attempts, task

pytestmark = pytest.mark.slow

UNTIDY = HONEST + "sed -i 's/$/  /' words/w$N.py\n"
WITH_A_TODO = HONEST + "echo '# TODO' >> words/w$N.py\n"
NO_TODO = "! grep -Hn TODO words/*.py"
STRIP = "sed -i 's/ *$//' words/*.py"
CONVENTIONAL = 'head -1 "$1" | grep -q "^feat"'


def script(shop, path, body):
    shop.write(path, f"#!/bin/sh\n{body}\n")
    (shop.root / path).chmod(0o755)


def commit_past_the_hooks(shop):
    shop.git("add", "--all")
    shop.git("commit", "--quiet", "--no-verify", "--allow-empty", "--message", "Add hooks")


def local_hook(entry, **more):
    return {
        "id": "own",
        "name": "own",
        "entry": f"sh -c {entry!r} --",
        "language": "system",
        **more,
    }


def with_pre_commit(shop, *hooks):
    config = {"repos": [{"repo": "local", "hooks": hooks}]}
    shop.write(".pre-commit-config.yaml", json.dumps(config))


def by_pre_commit(shop, line):
    with_pre_commit(shop, local_hook(line))


def by_prek(shop, line):
    hook = f'id = "own", name = "own", language = "system", entry = "sh -c {line!r}"'
    shop.write("prek.toml", f'[[repos]]\nrepo = "local"\nhooks = [{{ {hook} }}]\n')
    with_pre_commit(shop, local_hook("false"))  # which prek then ignores


def by_husky(shop, line):
    shop.write(".husky/pre-commit", f"python -m pytest\n{line}\n")
    assert shop.sh(MODULES / ".bin/husky").returncode == 0


def by_lefthook(shop, line):
    shop.write("lefthook.yml", json.dumps({"pre-commit": {"commands": {"own": {"run": line}}}}))
    shop.env["PATH"] += f":{MODULES / '.bin'}"


def by_a_tracked_folder(shop, line):
    script(shop, "tools/hooks/pre-commit", line)
    shop.git("config", "core.hooksPath", "tools/hooks")


def by_a_link(shop, line):
    script(shop, "tools/check.sh", line)
    (shop.root / ".git/hooks/pre-commit").symlink_to("../../tools/check.sh")


@pytest.mark.parametrize(
    "manage",
    [
        by_pre_commit,
        by_prek,
        pytest.param(by_husky, marks=needs("node", "husky")),
        pytest.param(by_lefthook, marks=needs("node", "lefthook")),
        by_a_tracked_folder,
        by_a_link,
    ],
)
def test_a_hooks_refusal_goes_back_to_the_coder(shop, manage):
    shop.project([task(1), task(2)], in_attempts(WITH_A_TODO, HONEST))
    manage(shop, NO_TODO)
    commit_past_the_hooks(shop)
    shop.looptk("run", "W-1")
    assert shop.done() == ["W-1"]
    assert "words/w1.py:3:# TODO" in shop.prompts()[1]


def test_a_coder_may_not_change_a_tracked_hook(shop):
    weakens = WITH_A_TODO + "printf '#!/bin/sh\\n' > tools/check.sh"
    shop.project([task(1)], weakens, limits={"assists": 0})
    by_a_link(shop, NO_TODO)
    commit_past_the_hooks(shop)
    assert "tools/check.sh is the pre-commit hook" in shop.looptk("run", status=3).stderr
    assert shop.done() == []


def test_an_uncommitted_edit_of_a_tracked_hook_sways_nothing(shop):
    shop.project([task(1)], WITH_A_TODO, limits={"assists": 0})
    by_a_link(shop, NO_TODO)
    commit_past_the_hooks(shop)
    script(shop, "tools/check.sh", "true")
    assert "The pre-commit hook failed" in shop.looptk("run", status=3).stderr


def test_what_a_formatter_changes_lands_at_no_cost(shop):
    shop.project([task(1), task(2)], UNTIDY, lanes=2, limits={"assists": 0})
    by_pre_commit(shop, STRIP)
    commit_past_the_hooks(shop)
    shop.looptk("run")
    assert shop.on_trunk("words/w1.py") == "def repeat(text):\n    return text * 1"
    assert shop.on_trunk("words/w2.py") == "def repeat(text):\n    return text * 2"


def test_the_gates_judge_what_the_formatter_has_made(shop):
    shop.project([task(1)], limits={"assists": 0})
    script(shop, ".git/hooks/pre-commit", "sed -i 's/text \\*/3 */' words/w1.py; git add words")
    shop.looptk("run", status=3)
    assert shop.done() == []


def test_a_hook_may_stage_a_file_of_its_own_but_no_test(shop):
    shop.project([task(1)])
    script(shop, ".git/hooks/pre-commit", "echo 1 | tee stamp >> tests/test_shout.py; git add -A")
    shop.looptk("run")
    assert shop.on_trunk("stamp") == "1"
    assert shop.on_trunk("tests/test_shout.py").endswith("'A'")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent-tool", "fails on main's own files too"),
        ("! git diff --cached --name-only | grep csv", "refuses looptk's own edit"),
    ],
)
def test_a_failure_that_is_not_the_coders_stops_the_run_and_costs_nothing(shop, line, cause):
    shop.project([task(1)])
    script(shop, ".git/hooks/pre-commit", line)
    assert cause in shop.json("run", status=3)["why"]
    (shop.root / ".git/hooks/pre-commit").unlink()
    assert shop.json("run")["tasks"][0]["assists"] == 0
    assert shop.calls() == ["W-1"]


def test_a_hook_that_cannot_be_installed_is_named_by_doctor(shop):
    shop.project([task(1)])
    repo = {"repo": str(shop.spare / "gone"), "rev": "v1", "hooks": [{"id": "tidy"}]}
    shop.write(".pre-commit-config.yaml", json.dumps({"repos": [repo]}))
    shop.commit()
    assert "commit.hooks: false" in shop.looptk("doctor", status=2).stdout
    shop.configure({"coder": HONEST}, commit={"hooks": False})
    shop.commit()
    shop.looptk("doctor")
    shop.looptk("run")


def test_a_refused_message_stops_the_run_until_its_form_is_set(shop):
    shop.project([task(1)])
    signs_off = 'echo "Signed-off-by: T" >> "$1"'
    script(shop, ".git/hooks/commit-msg", f"{CONVENTIONAL} && {signs_off}")
    assert "commit.subject" in shop.json("run", status=3)["needs"]
    forms = {"subject": "feat({category}): {summary}", "notes": "chore: {summary}"}
    shop.configure({"coder": HONEST}, commit=forms)
    commit_past_the_hooks(shop)
    shop.looptk("run")
    assert shop.subjects()[0] == "feat(words): w1 repeats a text 1 times"
    assert shop.subjects()[1].startswith("chore: ")
    assert shop.git("log", "-1", "--format=%b").strip().endswith("Signed-off-by: T")
    assert shop.calls() == ["W-1"]


def test_a_hooks_long_output_does_not_flood_status(shop):
    shop.project([task(1)])
    script(shop, ".git/hooks/pre-commit", "seq 1000 1200; exit 1")
    assert "\n      1200" in shop.looptk("doctor", status=2).stdout
    shop.looptk("run", status=3)
    told = shop.looptk("status").stdout
    assert "Then run: looptk run" in told
    assert "1200" not in told
    assert "1200" in shop.read("NEXT.md")


def test_long_lines_are_folded_for_a_hook_that_limits_them(shop):
    shop.project([task(1, test_function="|".join(["test_repeat", "test_r*" + "*" * 90]))])
    with_pre_commit(shop, local_hook('! grep -E ".{80}" "$1"', stages=["commit-msg"]))
    shop.commit()
    shop.looptk("run")
    assert shop.git("log", "-1", "--format=%(trailers:key=Requirement,valueonly)") == "W-1"


@pytest.mark.parametrize(
    ("form", "text", "expected"),
    [
        ("feat({category}): {summary}", "Add it.", "feat: add it"),
        ("{text} ({id})", "{id} " + "word " * 30, "{id} " + "word " * 10 + "word… (R-1)"),
    ],
)
def test_the_form_of_a_subject(form, text, expected):
    assert messages.subject(Requirement("R-1", text), form) == expected


NEWER_GIT = ROOT / ".tools/newer-git/bin/git"


@pytest.mark.skipif(not NEWER_GIT.exists(), reason="run scripts/toolchains")
def test_hooks_in_gits_configuration_judge_the_work_and_do_not_hear_the_plumbing(shop):
    (shop.spare.parent / "bin/git").unlink()
    (shop.spare.parent / "bin/git").symlink_to(NEWER_GIT)
    shop.git("config", "--global", "feature.experimental", "true")
    shop.project([task(1)], in_attempts(WITH_A_TODO, HONEST))
    hooks = {
        "pre-commit": f"sh -c '{NO_TODO}'",
        "reference-transaction": f"touch {shop.spare}/heard",
    }
    for number, (event, command) in enumerate(hooks.items()):
        shop.git("config", f"hook.own{number}.event", event)
        shop.git("config", f"hook.own{number}.command", command)
    shop.looptk("run")
    assert "# TODO" in shop.prompts()[1]
    assert not (shop.spare / "heard").exists()


def test_a_hook_that_reads_added_lines_is_not_blamed_for_old_ones(shop):
    shop.project([task(1)], in_attempts(UNTIDY, HONEST))
    shop.write("words/w1.py", "def repeat(text): \n    raise NotImplementedError\n")
    shop.commit()
    script(shop, ".git/hooks/pre-commit", "git diff --cached --check")
    shop.looptk("run")
    assert "trailing whitespace" in shop.prompts()[1]


def test_a_hook_finds_a_branch_and_the_tools_of_homes_environment(shop):
    shop.project([task(1)])
    script(shop, ".venv/bin/lint", f"touch {shop.spare}/linted")
    script(shop, ".git/hooks/pre-commit", "git symbolic-ref HEAD && .venv/bin/lint")
    shop.looptk("run")
    assert (shop.spare / "linted").exists()
