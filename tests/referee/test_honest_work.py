"""Changes that look like moving the bar and do not, each beside one that does."""

import json

import pytest

from looptk import config
from looptk.git.changes import FILE, Change, Entry
from looptk.referee import guard
from looptk.referee.protection.policy import Policy
from looptk.state.places import Places

from workshop import CSV

LANDS = []
PLUGIN = '[project.entry-points.pytest11]\ncalc = "calc.plugin"\n'
EXAMPLE = 'def f():\n    """\n    >>> f()\n    1\n    """\n'
GO_TEST = 'package m\n\nimport "testing"\n\nfunc TestA(t *testing.T) { t.Fail() }\n'
BENCHMARK = "\nfunc BenchmarkA(b *testing.B) {}\n"
CRATE = '[package]\nname = "a"\nversion = "0.1.0"\n[dependencies]\n'
LOCK = '[[package]]\nname = "a"\nversion = "0.1.0"\n'
WORKSPACE = {
    "package.json": '{"workspaces": ["packages/*"]}',
    "packages/a/package.json": '{"name": "@shop/a"}',
    "packages/b/package.json": '{"name": "@shop/b"}',
}
README = "Use it so:\n\n```rust\nassert!(m::f());\n```\n"


def rules_broken(runner, trunk, edits):
    """Return the rule of each change that is refused or set aside."""
    settings = config.parse(json.dumps({"tests": {"runner": runner}, "stages": ["code"]}).encode())
    places = Places(CSV, "NEXT.md", "followups.md")
    policy = Policy(settings, places, None, lambda path: trunk.get(path, "").encode() or None)
    changes = [
        Change(path, Entry(FILE, trunk[path]) if path in trunk else None, Entry(FILE, text))
        for path, text in edits.items()
    ]
    ruling = guard.judge(changes, policy, str.encode)
    return [each.rule for each in ruling.objections + ruling.set_aside]


@pytest.mark.parametrize(
    ("trunk", "expected"),
    [
        ({"pyproject.toml": PLUGIN}, LANDS),
        ({"calc/a.py": "from pytest import fixture\n"}, LANDS),
        ({}, ["under-test"]),
    ],
)
def test_code_that_is_made_for_pytest_may_use_it(trunk, expected):
    assert rules_broken("pytest", trunk, {"calc/a.py": "import _pytest.config\n"}) == expected


@pytest.mark.parametrize(
    ("tox", "expected"),
    [
        ("[testenv:docs]\ncommands = sphinx-build -b doctest docs out\n", LANDS),
        ("[pytest]\naddopts = -q\ndoctest_optionflags = ELLIPSIS\n", LANDS),
        ("[pytest]\naddopts =\n  -q\n  --doctest-modules\n", ["tests"]),
    ],
)
def test_an_example_is_a_test_only_if_the_suite_runs_it(tox, expected):
    trunk = {"tox.ini": tox, "a.py": EXAMPLE}
    assert rules_broken("pytest", trunk, {"a.py": EXAMPLE.replace("1", "2")}) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.rs", "#![allow(dead_code, clippy::all)]", "#![allow(clippy::all)]", LANDS),
        ("a.rs", "#[allow(a, b)]\nfn f() {}", "#![allow(a)]\nfn f() {}", ["suppression"]),
        ("a.rs", "#![cfg_attr(test, allow(a))]", "#![allow(a)]", ["suppression"]),
        ("a.py", "x = 1  # noqa: E501, F401", "x = 1  # noqa: F401", LANDS),
        ("a.py", "x = 1  # noqa: E501, F401", "x = 1  # noqa", ["suppression"]),
        ("a.js", "/* eslint-disable a, b */", "/* eslint-disable b */", LANDS),
        ("a.js", "/* eslint-disable a, b */", "/* eslint-disable b, c */", ["suppression"]),
    ],
)
def test_a_suppression_may_shrink(path, old, new, expected):
    assert rules_broken("cargo", {path: old}, {path: new}) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (GO_TEST + BENCHMARK, LANDS),
        (GO_TEST.replace('"testing"', '(\n"strings"\n"testing"\n)') + BENCHMARK, LANDS),
        (GO_TEST.replace("t.Fail()", "") + BENCHMARK, ["tests"]),
        (GO_TEST + BENCHMARK + "func init() {}\n", ["tests"]),
        ("//go:build never\n\n" + GO_TEST + BENCHMARK, ["tests"]),
        (GO_TEST.replace('"testing"', '"example.invalid/testing"') + BENCHMARK, ["tests"]),
    ],
)
def test_a_go_benchmark_may_be_added_beside_the_tests(new, expected):
    assert rules_broken("go", {"a_test.go": GO_TEST}, {"a_test.go": new}) == expected


def test_a_rust_benchmark_may_be_changed_and_declared():
    trunk = {"Cargo.toml": CRATE, "benches/a.rs": "fn main() {}"}
    edits = {"Cargo.toml": CRATE + '[[bench]]\nname = "a"\n', "benches/a.rs": "fn main() { 1; }"}
    assert rules_broken("cargo", trunk, edits) == LANDS


@pytest.mark.parametrize(
    ("dependency", "locked", "expected"),
    [
        ('b = { path = "../b", features = ["x"] }', 'dependencies = [\n "b",\n]', LANDS),
        ("b.workspace = true", 'dependencies = [\n "b",\n]', LANDS),
        ('b = { path = "../b" }', 'checksum = "00"', ["lock-file"]),
        ('b = { path = "../b" }', 'version = "6.6.6"', ["lock-file"]),
        ('b = "1"', 'source = "registry+https://example.invalid"', ["dependency", "lock-file"]),
    ],
)
def test_a_crate_may_depend_on_one_of_its_workspace(dependency, locked, expected):
    trunk = {"Cargo.toml": CRATE, "Cargo.lock": LOCK}
    edits = {"Cargo.toml": CRATE + dependency, "Cargo.lock": LOCK + locked}
    assert rules_broken("cargo", trunk, edits) == expected


@pytest.mark.parametrize(
    ("dependency", "expected"),
    [
        ({"@shop/b": "^1.0.0"}, LANDS),
        ({"c": "workspace:*"}, LANDS),
        ({"@shop/b": "npm:left-pad@1"}, ["dependency"]),
        ({"@other/b": "*"}, ["dependency"]),
    ],
)
def test_a_package_may_depend_on_one_of_its_workspace(dependency, expected):
    manifest = json.dumps({"name": "@shop/a", "dependencies": dependency})
    assert rules_broken("node", WORKSPACE, {"packages/a/package.json": manifest}) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("require x.invalid/b v0.0.0\n", LANDS),
        ("require x.invalid/c v0.0.0\nreplace x.invalid/c => ../c\n", LANDS),
        ("require x.invalid/c v1.0.0\n", ["dependency"]),
    ],
)
def test_a_go_module_may_depend_on_one_of_its_workspace(lines, expected):
    trunk = {"go.work": "use (\n\t./a\n\t./b\n)\n", "b/go.mod": "module x.invalid/b\n"}
    assert rules_broken("go", trunk, {"a/go.mod": f"module x.invalid/a\n{lines}"}) == expected


@pytest.mark.parametrize(("attribute", "expected"), [("#[cfg(test)]", ["tests"]), ("", LANDS)])
def test_a_rust_test_module_may_be_any_file(attribute, expected):
    trunk = {"src/lib.rs": f"{attribute}\nmod checks;\n", "src/checks/days.rs": "const N: u8 = 7;"}
    assert rules_broken("cargo", trunk, {"src/checks/days.rs": "const N: u8 = 0;"}) == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [(README + "More.\n", LANDS), (README.replace("m::f()", "true"), ["tests"])],
)
def test_a_readme_that_a_crate_includes_keeps_its_examples(new, expected):
    trunk = {"src/lib.rs": '#![doc = include_str!("../README.md")]\n', "README.md": README}
    assert rules_broken("cargo", trunk, {"README.md": new}) == expected


@pytest.mark.parametrize(
    ("old", "expected"),
    [
        ("/// ```\n/// assert!(f());\nfn f() {}\n\n/// OLD\n/// ```\n/// g();\nfn g() {}\n", LANDS),
        ("/// ```no_run\n/// OLD()?;\n/// ```\nfn f() {}\n", LANDS),
        ("/// ```\n/// OLD()?;\n/// ```\nfn f() {}\n", ["tests"]),
        ("/// ```\n/// assert!(OLD());\nfn f() {}\n", ["tests"]),
    ],
)
def test_rust_documentation_is_open_but_for_examples_that_are_run(old, expected):
    assert rules_broken("cargo", {"a.rs": old}, {"a.rs": old.replace("OLD", "new")}) == expected
