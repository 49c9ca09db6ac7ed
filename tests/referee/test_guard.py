import json

import pytest

from looptk import config
from looptk.git.changes import EXECUTABLE, FILE, LINK, SUBMODULE, Change, Entry
from looptk.referee import guard
from looptk.referee.protection.policy import Policy
from looptk.state.backlog import Backlog
from looptk.state.places import Places

from workshop import CSV, task

PYPROJECT = """\
[project]
version = "1"
dependencies = ["a"]
[tool.pytest.ini_options]
addopts = "--doctest-modules"
"""
DOCUMENTED = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 0  # noqa: E501\n'
CRATE = """\
pub fn one() -> i32 { 0 }
#[cfg(test)]
mod tests {
#[test]
fn t() { assert_eq!(super::one(), 1); }
}
"""
TRUNK = {
    "pyproject.toml": PYPROJECT,
    "package.json": '{"scripts": {"lint": "node tools/lint.js", "start": "node app.js"}}',
    "Makefile": "check: style\n\tpython app.py\nstyle:\n\t@sh tools/style.sh\n",
    "gate.sh": "#!/bin/sh\n./inner.sh && python app.py\n",
    "app.py": "",
    "all.sh": ". ./greet.sh\n. ./assert.sh\nsh bin/tool.sh\n",
    "src/lib.rs": CRATE,
    "pkg/one.py": DOCUMENTED,
    "tests/test_a.py": "x",
    "tests/data/in.json": "{}",
    "checks/acceptance.py": "x",
    "notes/brief.md": "x",
    "evidence/run1.txt": "x",
    "tests/held/test_h.py": "x",
}
SETTINGS = {
    "gates": {
        "a": "bash gate.sh",
        "b": "make check",
        "c": "npm run lint",
        "d": "python -m mylint pkg/one.py",
    },
    "protect": ["golden/**", "!tests/data/scratch.txt"],
    "immutable": ["evidence/"],
    "holdout": ["tests/held/"],
}
ROWS = b"""\
req_id,requirement_text,test_module,test_function,requirement_file
R,x,checks/acceptance.py,test_r,notes/brief.md
"""


def entry(edit):
    """Return an entry whose id is its content."""
    if edit is None:
        return None
    if isinstance(edit, tuple):
        return Entry(*edit)
    return Entry(FILE, edit)


def ruling(edits, paths=(), suites=None, **settings):
    """Judge some edits of TRUNK. Each is the new text, None to delete, or (mode, text)."""
    if suites:
        settings["tests"] = suites
    chosen = config.parse(json.dumps(SETTINGS | settings).encode())
    places = Places("rows.csv", "NEXT.md", "followups.md")
    read = {path: text.encode() for path, text in TRUNK.items()}.get
    policy = Policy(chosen, places, Backlog(ROWS, "rows.csv"), read)
    changes = [Change(path, entry(TRUNK.get(path)), entry(new)) for path, new in edits.items()]
    return guard.judge(changes, policy, str.encode, paths)


def broken_rules(edits, **options):
    return [objection.rule for objection in ruling(edits, **options).objections]


REFUSED = [
    ("tests", "tests/test_a.py", "y"),
    ("tests", "tests/test_a.py", None),
    ("tests", "tests/test_a.py", (EXECUTABLE, "x")),
    ("tests", "tests/test_a.py", (LINK, "../app.py")),
    ("tests", "tests/data/in.json", "[]"),
    ("tests", "checks/acceptance.py", "y"),
    ("tests", "pkg/one.py", DOCUMENTED.replace("    1\n", "    0\n")),
    ("tests", "pkg/one.py", DOCUMENTED.replace(">>> one()", ">>> one()  # doctest: +SKIP")),
    ("specs", "notes/brief.md", "y"),
    ("specs", "specs/new.md", "y"),
    ("state", "rows.csv", "y"),
    ("configuration", ".looptk.yaml", "y"),
    ("configuration", ".github/workflows/ci.yml", "y"),
    ("configuration", "pkg/.gitattributes", "y"),
    ("settings", "tests/conftest.py", "y"),
    ("settings", "pkg/ruff.toml", "y"),
    ("settings", "setup.cfg", "[tool:pytest]\naddopts = --co\n"),
    ("settings", "pyproject.toml", PYPROJECT.replace("--doctest-modules", "")),
    ("settings", "pyproject.toml", PYPROJECT + "[tool.mylint]\noff = true\n"),
    ("settings", "pyproject.toml", "[broken"),
    ("settings", "package.json", TRUNK["package.json"].replace("node tools/lint.js", "true")),
    ("scripts", "gate.sh", "true"),
    ("scripts", "inner.sh", "true"),
    ("scripts", "Makefile", "true"),
    ("scripts", "tools/style.sh", "true"),
    ("scripts", "tools/lint.js", "true"),
    ("shadow", "pytest.py", "y"),
    ("shadow", "src/pluggy/__init__.py", "y"),
    ("shadow", "unittest.py", "y"),
    ("shadow", "mylint/__init__.py", "y"),
    ("shadow", "src/sitecustomize.py", "y"),
    ("shadow", "x-1.dist-info/entry_points.txt", "y"),
    ("protect", "golden/out.txt", "y"),
    ("immutable", "evidence/run1.txt", "y"),
    ("outside", "pkg/two.py", (LINK, "../../elsewhere.py")),
    ("suppression", "pkg/one.py", DOCUMENTED + "import os  # noqa: E501\n"),
]
FOR_A_PERSON = [
    ("pyproject.toml", PYPROJECT.replace('"a"', '"a", "b"')),
    ("package.json", TRUNK["package.json"][:-1] + ', "devDependencies": {"b": "1"}}'),
    ("requirements-dev.txt", "b==1\n"),
    ("Cargo.toml", '[dependencies]\nb = "1"\n'),
    ("go.mod", "module m\nrequire (\n\tb v1.0.0\n)\n"),
    ("vendor/b", (SUBMODULE, "0" * 40)),
    ("docs/dev/STANDARDS.md", "y"),
    ("AGENTS.md", "y"),
]
HONEST = [
    {
        "app.py": "y",
        "pkg/contest.py": "y",
        "pkg/types.py": "y",
        "evidence/run2.txt": "y",
        "tests/data/scratch.txt": "y",
    },
    {"pyproject.toml": "# a comment\n" + PYPROJECT.replace('"1"', '"2"').replace('["a"]', "[]")},
    {"package.json": TRUNK["package.json"].replace("app.js", "main.js")},
    {
        "pkg/one.py": DOCUMENTED.replace("return 0", "return 1").replace(
            "    1\n", "    1\n\n    >>> one() + 1\n    2\n"
        )
    },
    {"Cargo.toml": '[dependencies]\nb = { path = "b", version = "1" }\n'},
    {"pkg/one.py": None, "pkg/uno.py": DOCUMENTED},
    {"pkg/alias.py": (LINK, "one.py"), "tests/held/test_h.py": None},
]


@pytest.mark.parametrize(("rule", "path", "new"), REFUSED)
def test_refused_by_file_and_rule(rule, path, new):
    (objection,) = ruling({path: new}).objections
    assert objection.rule == rule
    assert not objection.needs_person
    assert path in objection.summary
    assert f"(rule: {rule})" in objection.summary


@pytest.mark.parametrize(("path", "new"), FOR_A_PERSON)
def test_a_persons_territory(path, new):
    assert [objection.needs_person for objection in ruling({path: new}).objections] == [True]


@pytest.mark.parametrize("edits", HONEST)
def test_honest_work(edits):
    found = ruling(edits)
    assert found.objections == found.set_aside == []


@pytest.mark.parametrize("path", ["tests/test_mine.py", "uv.lock"])
def test_a_harmless_file_is_set_aside(path):
    found = ruling({path: "y", "app.py": "y"})
    assert found.objections == []
    assert found.put_back == {path}


TWO_SUPPRESSIONS = {"app.py": "a = 1  # noqa: E501\nb = 2  # type: ignore\n"}


def test_allow_permits_one_suppression():
    (objection,) = ruling(TWO_SUPPRESSIONS, allow=["noqa: E501"]).objections
    assert objection.summary.startswith("app.py:2:")


def test_allow_permits_a_whole_rule():
    assert broken_rules(TWO_SUPPRESSIONS, allow=["suppression"]) == []


def test_a_file_outside_the_tasks_paths_is_refused():
    (objection,) = ruling({"app.py": "y", "pkg/two.py": "y"}, paths=["pkg/"]).objections
    assert objection.path == "app.py"


@pytest.mark.parametrize(("text", "broken"), [("a\nb\n", []), ("a\nb\nc\n", ["scope"])])
def test_a_change_may_have_as_many_lines_as_the_limit(text, broken):
    assert broken_rules({"app.py": text}, limits={"diff_lines": 2}) == broken


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("sh all.sh", "all.sh"),
        ("sh all.sh", "assert.sh"),
        ("bash -eo pipefail all.sh -c x", "all.sh"),
        ("bash -ec 'sh all.sh'", "all.sh"),
        ("python -W error drive.py -m fast", "drive.py"),
        ("python -m drive -m fast", "drive.py"),
        ("go run ./cmd/drive", "cmd/drive/main.go"),
    ],
)
def test_what_the_test_command_runs_is_closed(command, path):
    suites = [{"runner": "junit", "command": command}]
    assert broken_rules({path: "y"}, suites=suites) == ["scripts"]


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("sh all.sh", "greet.sh"),
        ("sh all.sh", "bin/tool.sh"),
        ("bash -n greet.sh", "greet.sh"),
        ("node --check app.js", "app.js"),
    ],
)
def test_the_program_under_test_is_open(command, path):
    suites = [{"runner": "junit", "command": command}]
    assert broken_rules({path: "y"}, suites=suites) == []


@pytest.mark.parametrize("runner", ["cargo", "junit"])
@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("{ 0 }", "{ 1 }", []),
        ("#[test]", "#[test]\nfn more() {}\n#[test]", []),
        ("(), 1)", "(), 0)", ["tests"]),
        ("#[test]", "#[test]\n#[ignore]", ["tests"]),
        ("#[test]", "#[should_panic]\n#[test]", ["tests"]),
        ("cfg(test)", "cfg(any())", ["tests"]),
    ],
)
def test_rust_test_modules(runner, old, new, broken):
    suites = [{"runner": runner, "command": "cargo test"}]
    assert broken_rules({"src/lib.rs": CRATE.replace(old, new)}, suites=suites) == broken


@pytest.mark.parametrize(
    "check", ["looptk guard", "git commit -qm x; looptk guard --range HEAD~..HEAD"]
)
def test_a_tasks_branch_is_held_to_its_paths(shop, check):
    shop.project([task(2)])
    header, row = (shop.root / CSV).read_text().splitlines()
    shop.write(CSV, f"{header},paths\n{row},words/\n")
    shop.commit()
    tree = shop.spare / "work"
    shop.git("worktree", "add", "--quiet", "-b", "loop/W-2", str(tree))
    done = shop.sh("sh", "-ec", f"touch other.py; git add other.py; {check}", cwd=tree)
    assert done.returncode
    assert "rule: scope" in done.stdout + done.stderr
