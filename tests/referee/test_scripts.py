"""Which files a command closes to the coder."""

import pytest

from looptk.referee.protection import scripts


def closed_by_gate(command, files):
    read = {path: text.encode() for path, text in files.items()}.get
    return scripts.named_by([], [(command, ".")], read).files


def closed_by_script(script):
    return closed_by_gate("sh gate.sh", {"gate.sh": script}) - {"gate.sh"}


def closed_by_make(makefile, command="make"):
    files = closed_by_gate(command, {"Makefile": makefile})
    return files - {"Makefile", "makefile", "GNUmakefile"}


@pytest.mark.parametrize(
    "script",
    [
        "./a.sh",
        "if true; then ./a.sh; fi",
        "case $1 in\n  x) ./a.sh ;;\nesac",
        "check() { ./a.sh; }",
        'out="$(./a.sh)"',
        "out=`./a.sh`",
        "diff <(./a.sh) expected",
        ">log ./a.sh",
        "sh >log a.sh",
        "A=1 timeout 5 \\\n  ./a.sh",
        "echo one#two; ./a.sh",
        '. "$(dirname "$0")/a.sh"',
        '. "$(dirname "${BASH_SOURCE[0]}")/a.sh"',
        "(cd web && true)\n./a.sh",
        "bash <<EOF\n./a.sh\nEOF",
        "cat <<EOF | sh\n./a.sh\nEOF",
        "sh -c '\n./a.sh\n'",
        "steps=(\n  ./a.sh\n)",
        "a | b | c\n./a.sh >log",
    ],
)
def test_a_script_that_is_run_is_closed(script):
    assert closed_by_script(script) == {"a.sh"}


@pytest.mark.parametrize(
    "script",
    [
        "# ./a.sh",
        "shellcheck ./a.sh",
        "cat <<EOF\nUsage:\n./a.sh\nEOF",
        'echo "Now run\n./a.sh\nagain"',
        "echo ';' ./a.sh",
        "case $1 in\n  ./a.sh) true ;;\nesac",
    ],
)
def test_a_script_that_is_only_mentioned_stays_open(script):
    assert closed_by_script(script) == set()


@pytest.mark.parametrize("damage", ["if true; then", "echo 'open", "x=$((", "for ((;;"])
def test_a_syntax_error_opens_no_script(damage):
    assert "a.sh" in closed_by_script(f"{damage}\n./a.sh\n")


def test_scripts_that_run_each_other_are_read_once():
    files = {"ci/a.sh": "cd .\n./ci/b.sh", "ci/b.sh": "cd .\n./ci/a.sh"}
    assert closed_by_gate("sh ci/a.sh", files) >= set(files)


@pytest.mark.parametrize(
    ("command", "makefile"),
    [
        ("make", "all:\n\t@./a.sh"),
        ("make", ".PHONY: all\nall:\n\t./a.sh\nother:\n\t./b.sh\n"),
        ("make", "other:\n\t./b.sh\nall:\n\t./a.sh\n.DEFAULT_GOAL := all\n"),
        ("make -j 4 FAST=1", "all:\n\t./a.sh\n"),
        ("make check", "lint check:\n\t./a.sh\n"),
        ("make check", "check: ; ./a.sh\n"),
        ("make check", "check:\n\t./a.sh\ncheck: more\n"),
        ("make check", "check: one \\\n  two\ntwo:\n\t./a.sh\n"),
        ("make check", "check: out/stamp.txt\nout/stamp.txt:\n\t./a.sh\n"),
        ("make check", "check:\n\ttrue\n\n# Then:\n\t./a.sh\n"),
        ("make check", "check:\nifdef CI\n\t./a.sh\nendif\n"),
        ("make check", "check:\n\tcd web && true\n\t./a.sh\n"),
        ("make check", "check:\n\t$(QUIET)./a.sh\n"),
        ("make check", "check: check\n\t./a.sh\n"),
        ("make check", ".RECIPEPREFIX +=\ncheck:\n  ./a.sh\n"),
        ("make check", "ifeq (\ncheck:\n\t./a.sh\n"),
    ],
)
def test_what_a_goal_runs_is_closed(command, makefile):
    assert closed_by_make(makefile, command) == {"a.sh"}


def test_one_shell_keeps_its_folder_from_line_to_line():
    assert closed_by_make(".ONESHELL:\nall:\n\tcd web\n\t./a.sh\n") == {"web/a.sh"}


def test_every_included_makefile_is_closed():
    assert closed_by_make("include a.mk b.mk\n-include c.mk\n") == {"a.mk", "b.mk", "c.mk"}


def test_make_in_another_folder_builds_its_default_goal():
    assert "web/a.sh" in closed_by_gate("make -C web", {"web/Makefile": "all:\n\t./a.sh\n"})


def test_a_justfile_is_followed():
    assert "a.sh" in closed_by_gate("just check", {"justfile": "check:\n    ./a.sh\n"})


def test_a_script_that_a_makefiles_variable_names_is_closed():
    assert closed_by_make("CHECK = ./a.sh\nall:\n\t$(CHECK)\n") == {"a.sh"}


def test_the_limits_and_the_modules_of_a_check_are_closed():
    files = {
        "tools/check_size.py": "from tools.rules import fits\nimport app\nopen('size_budget.txt')",
        "tools/rules.py": "def fits(): ...",
        "size_budget.txt": "100",
        "app.py": "pass",
    }
    assert closed_by_gate("python tools/check_size.py", files) == files.keys() - {"app.py"}
