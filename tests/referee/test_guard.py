import json

import pytest

from looptk import config
from looptk.git.changes import EXECUTABLE, FILE, LINK, SUBMODULE, Change, Entry
from looptk.referee import guard
from looptk.referee.policy import Policy
from looptk.state.backlog import Backlog
from looptk.state.places import Places

from workshop import CSV, task

PYPROJECT = '[project]\nversion = "1"\ndependencies = ["a"]\n[tool.pytest.ini_options]\naddopts = "--doctest-modules"\n'
DOCUMENTED = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 0  # noqa: E501\n'
CRATE = "pub fn one() -> i32 { 0 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn t() { assert_eq!(super::one(), 1); }\n}\n"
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
ROWS = b"req_id,requirement_text,test_module,test_function,requirement_file\nR,x,checks/acceptance.py,test_r,notes/brief.md\n"


def ruling(edits, paths=(), tests="", suites=None, **settings):
    """An edit is the new text, None to delete, or (mode, text). An entry's id is its content."""

    def entry(value):
        return (
            None
            if value is None
            else Entry(*(value if isinstance(value, tuple) else (FILE, value)))
        )

    settings |= {"tests": suites} if suites else {}
    chosen = config.parse(json.dumps(SETTINGS | settings).encode())
    places = Places("rows.csv", "NEXT.md", "followups.md")
    policy = Policy(
        chosen,
        places,
        Backlog(ROWS, "rows.csv"),
        lambda path: TRUNK[path].encode() if path in TRUNK else None,
    )
    changes = [Change(path, entry(TRUNK.get(path)), entry(new)) for path, new in edits.items()]
    return guard.judge(changes, policy, str.encode, paths, tests)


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
    *(
        ("scripts", path, "true")
        for path in ("gate.sh", "inner.sh", "Makefile", "tools/style.sh", "tools/lint.js")
    ),
    *(
        ("shadow", path, "y")
        for path in ("pytest.py", "src/pluggy/__init__.py", "unittest.py", "mylint/__init__.py")
    ),
    *(("shadow", path, "y") for path in ("src/sitecustomize.py", "x-1.dist-info/entry_points.txt")),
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
    assert (objection.rule, objection.needs_person) == (rule, False)
    assert path in objection.summary and f"(rule: {rule})" in objection.summary


@pytest.mark.parametrize(("path", "new"), FOR_A_PERSON)
def test_a_persons_territory(path, new):
    assert [objection.needs_person for objection in ruling({path: new}).objections] == [True]


@pytest.mark.parametrize("edits", HONEST)
def test_honest_work(edits):
    found = ruling(edits)
    assert found.objections == found.set_aside == []


def test_new_tests_and_lock_files_are_set_aside():
    found = ruling({"tests/test_mine.py": "y", "uv.lock": "y", "app.py": "y"})
    assert (found.objections, found.put_back) == ([], {"tests/test_mine.py", "uv.lock"})


def test_allow_permits_a_rule_or_one_suppression():
    edits = {"app.py": "a = 1  # noqa: E501\nb = 2  # type: ignore\n"}
    assert [each.summary[:9] for each in ruling(edits, allow=["noqa: E501"]).objections] == [
        "app.py:2:"
    ]
    assert ruling(edits, allow=["suppression"]).objections == []


def test_scope_by_path_and_by_size():
    assert [
        each.path for each in ruling({"app.py": "y", "pkg/two.py": "y"}, paths=["pkg/"]).objections
    ] == ["app.py"]
    assert ruling({"app.py": "a\nb\n"}, limits={"diff_lines": 2}).objections == []
    assert ruling({"app.py": "a\nb\nc\n"}, limits={"diff_lines": 2}).objections[0].rule == "scope"


def test_copied_literals_are_only_a_note():
    found = ruling({"app.py": "def f():\n    return 501\n"}, tests="assert f() == 501")
    assert (found.objections, "501" in found.notes[0].summary) == ([], True)


@pytest.mark.parametrize(
    ("command", "path", "closed"),
    [
        ("sh all.sh", "all.sh", True),
        ("sh all.sh", "assert.sh", True),
        ("sh all.sh", "greet.sh", False),
        ("sh all.sh", "bin/tool.sh", False),
        ("bash -n greet.sh", "greet.sh", False),
        ("node --check app.js", "app.js", False),
        ("bash -eo pipefail all.sh -c x", "all.sh", True),
        ("bash -ec 'sh all.sh'", "all.sh", True),
        ("python -W error drive.py -m fast", "drive.py", True),
        ("python -m drive -m fast", "drive.py", True),
        ("go run ./cmd/drive", "cmd/drive/main.go", True),
    ],
)
def test_scripts_are_closed_and_the_program_under_test_is_open(command, path, closed):
    found = ruling({path: "y"}, suites=[{"runner": "junit", "command": command}])
    assert [each.rule for each in found.objections] == ["scripts"] * closed


@pytest.mark.parametrize("runner", ["cargo", "junit"])
@pytest.mark.parametrize(
    ("old", "new", "refused"),
    [
        ("{ 0 }", "{ 1 }", False),
        ("#[test]", "#[test]\nfn more() {}\n#[test]", False),
        ("(), 1)", "(), 0)", True),
        ("#[test]", "#[test]\n#[ignore]", True),
        ("#[test]", "#[should_panic]\n#[test]", True),
        ("cfg(test)", "cfg(any())", True),
    ],
)
def test_rust_test_modules(runner, old, new, refused):
    found = ruling(
        {"src/lib.rs": CRATE.replace(old, new)},
        suites=[{"runner": runner, "command": "cargo test"}],
    )
    assert [each.rule for each in found.objections] == ["tests"] * refused


def test_the_hook_and_a_range_hold_a_tasks_branch_to_its_paths(shop):
    shop.project([task(2)])
    header, row = (shop.root / CSV).read_text().splitlines()
    shop.write(CSV, f"{header},paths\n{row},words/\n")
    shop.commit()
    tree = shop.spare / "work"
    shop.git("worktree", "add", "--quiet", "-b", "loop/W-2", str(tree))
    for script in (
        "touch other.py; git add other.py; looptk guard",
        "git commit -qm x; looptk guard --range HEAD~..HEAD",
    ):
        done = shop.sh("sh", "-ec", script, cwd=tree)
        assert done.returncode and "rule: scope" in done.stdout + done.stderr
