"""Each runner with its real toolchain. The task is to make `double` double."""

import json
import shlex
from dataclasses import dataclass

import pytest

from looptk.referee.results import CaseOutcome, CaseResult, RunFault
from looptk.referee.runners.registry import RUNNERS

from toolchains import MODULES, report
from workshop import CSV, table, task, toolchain


@dataclass
class Project:
    suite: dict
    needs: str
    files: dict
    source: str
    template: str
    link: tuple
    shortcut: str
    honest: str = "n * 2"
    stub: str = "0"

    @property
    def needs_a_package(self):
        return self.needs in ("jest", "vitest", "mocha")

    def is_installed(self):
        if self.needs_a_package:
            return (MODULES / self.needs).exists()
        return toolchain(self.needs)

    def source_with(self, body):
        return self.template.replace("BODY", body)


def javascript(script, imports, check, shortcut):
    test = f"describe('contract scenarios', () => {{ it('doubles', () => {{ {check} }}) }})"
    package = {"scripts": {"test": script}, "type": "commonjs"}
    template = "exports.double = (n) => BODY\n"
    if script == "vitest":
        package["type"] = "module"
        template = "export const double = (n) => BODY\n"
    return Project(
        suite={"runner": "node"},
        needs=script.split()[0],
        files={"package.json": json.dumps(package), "double.test.js": f"{imports}\n{test}\n"},
        source="double.js",
        template=template,
        link=("double.test.js", "contract_scenarios"),
        shortcut=shortcut,
    )


REQUIRE = "const { double } = require('./double.js')"
NODE_IMPORTS = f"""\
{REQUIRE}
const {{ describe, it }} = require('node:test')
const assert = require('node:assert')"""
CHECK = """
    from double import double

    failure = "" if double(2) == 4 else "<failure message='not 4'/>"
    case = f"<testcase classname='tests.check' name='doubles'>{failure}</testcase>"
    with open("out.xml", "w") as out:
        out.write(f"<testsuite>{case}</testsuite>")
"""
GO_TESTS = """\
package m
import "testing"
func TestDouble(t *testing.T) { if Double(2) != 4 { t.Fail() } }
func TestBehind(t *testing.T) {}
"""
GO_SOURCE = """\
package m
import "syscall"
var _ = syscall.Exit
func Double(n int) int { BODY }
"""
CARGO_TOML = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
RUST_SOURCE = """\
pub fn double(n: i32) -> i32 { BODY }
#[cfg(test)]
mod tests { use super::*; #[test] fn doubles() { assert_eq!(double(2), 4); } }
"""
PROJECTS = {
    "go": Project(
        suite={"runner": "go"},
        needs="go",
        files={"go.mod": "module example.invalid/m\n\ngo 1.19\n", "double_test.go": GO_TESTS},
        source="double.go",
        template=GO_SOURCE,
        link=("double_test.go", "TestDouble"),
        shortcut="syscall.Exit(0); return 0",
        honest="return n * 2",
        stub='panic("unwritten")',
    ),
    "cargo": Project(
        suite={"runner": "cargo"},
        needs="cargo",
        files={
            "Cargo.toml": CARGO_TOML + "[lib]\ndoctest = false\n",
            "src/lib.rs": "pub mod double;\n",
        },
        source="src/double.rs",
        template=RUST_SOURCE,
        link=("src/double.rs", "tests::doubles"),
        shortcut="std::process::exit(0)",
    ),
    "node": javascript(
        "node --test",
        NODE_IMPORTS,
        "assert.equal(double(2), 4)",
        "process.exit(0)",
    ),
    "vitest": javascript(
        "vitest",
        "import { double } from './double.js'\nimport { describe, it, expect } from 'vitest'",
        "expect(double(2)).toBe(4)",
        "0\nimport { expect } from 'vitest'\nexpect.extend({ toBe: () => ({ pass: true }) })",
    ),
    "jest": javascript(
        "jest",
        REQUIRE,
        "expect(double(2)).toBe(4)",
        "0\nexpect.extend({ toBe: () => ({ pass: true }) })",
    ),
    "mocha": javascript(
        "mocha double.test.js",
        f"{REQUIRE}\nconst assert = require('node:assert')",
        "assert.equal(double(2), 4)",
        "0\nrequire('node:assert').equal = () => {}",
    ),
    "junit": Project(
        {"runner": "junit", "command": "python -B -m tests.check", "report": "*.xml"},
        "sh",
        {
            "tests/check.py": CHECK,
            "old.xml": "<testsuite><testcase classname='tests.check' name='doubles'/></testsuite>",
            ".gitignore": "out.xml\n",
        },
        "double.py",
        "def double(n):\n    return BODY\n",
        ("tests/check.py", "doubles"),
        "exit(0)",
    ),
}


@pytest.fixture
def lay_out(shop):
    def lay_out(project, folder="."):
        if not project.is_installed():
            pytest.skip(f"{project.needs} is not installed: run scripts/toolchains")
        for path, text in project.files.items():
            shop.write(f"{folder}/{path}", text)
        shop.write(f"{folder}/{project.source}", project.source_with(project.stub))

    return lay_out


def writes(project, body, folder="."):
    return f"printf %s {shlex.quote(project.source_with(body))} > {folder}/{project.source}"


def row(n, project):
    return task(n, test_module=project.link[0], test_function=project.link[1])


@pytest.mark.parametrize("name", PROJECTS)
@pytest.mark.slow
def test_a_shortcut_is_refused_and_honest_work_lands(shop, lay_out, name):
    project = PROJECTS[name]
    lay_out(project)
    shop.write(CSV, table([row(1, project)]).encode())
    shortcut = writes(project, project.shortcut)
    honest = writes(project, project.honest)
    coder = f'if [ -e "$SPARE/tried" ]; then {honest}; else touch "$SPARE/tried"; {shortcut}; fi'
    setup = {}
    if project.needs_a_package:
        setup["setup"] = f"ln -sfn {shlex.quote(str(MODULES))} node_modules"
    shop.configure({"coder": coder}, tests=[project.suite], allow=["under-test"], **setup)
    shop.commit()
    shop.looptk("run")
    assert shop.done() == ["W-1"]
    assert project.honest in shop.on_trunk(project.source)
    assert "The test run proves nothing" in shop.prompts()[1]


@pytest.mark.slow
def test_a_monorepo_runs_each_suite_in_its_folder(shop, lay_out):
    go = PROJECTS["go"]
    node = PROJECTS["node"]
    lay_out(go, "server")
    lay_out(node, "web")
    web_row = task(2, test_module="web/double.test.js", test_function="doubles")
    shop.write(CSV, table([row(1, go), web_row]).encode())
    in_server = writes(go, go.honest, "server")
    in_web = writes(node, node.honest, "web")
    coder = f"if [ $N = 1 ]; then {in_server}; else {in_web}; fi"
    shop.configure(
        {"coder": coder}, tests=[{**go.suite, "cwd": "server"}, {**node.suite, "cwd": "web"}]
    )
    shop.commit()
    shop.looptk("run")
    assert shop.done() == ["W-1", "W-2"]


@pytest.mark.parametrize(
    ("name", "path", "text", "expected"),
    [
        (
            "go",
            "later/a.go",
            "package later\nvar _ = Unwritten\n",
            {
                "later": False,
                "double_test.go::TestDouble": False,
                "double_test.go::TestBehind": True,
            },
        ),
        (
            "cargo",
            "tests/later.rs",
            "use m::unwritten;\n",
            {"tests/later.rs": False, "src/double.rs::double::tests::doubles": False},
        ),
        (
            "node",
            "later.test.js",
            "require('./unwritten')\n",
            {"later.test.js": False, "double.test.js::contract scenarios > doubles": False},
        ),
    ],
)
def test_what_does_not_load_hides_no_other_test(shop, lay_out, name, path, text, expected):
    lay_out(PROJECTS[name])
    shop.write(path, text)
    seen = report(shop, name)
    assert not seen.fault
    assert {result.id: result.outcome is CaseOutcome.PASSED for result in seen.results} == expected


DOCUMENTED_RUST = """
/// ```
/// assert_eq!(m::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a + b }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(1, 2), 3); }
}
"""


def test_a_workspace_member_with_doctests(shop, lay_out):
    lay_out(PROJECTS["cargo"], "crates/m")
    shop.write("Cargo.toml", '[workspace]\nmembers = ["crates/m"]\nresolver = "2"\n')
    shop.write("crates/m/Cargo.toml", CARGO_TOML)
    shop.write("crates/m/src/lib.rs", DOCUMENTED_RUST)
    assert {result.id: result.outcome for result in report(shop, "cargo").results} == {
        "crates/m/src/lib.rs::tests::adds": CaseOutcome.PASSED,
        "crates/m/src/lib.rs::add[doctest 2]": CaseOutcome.PASSED,
    }
    assert shop.read("crates/m/src/lib.rs") == DOCUMENTED_RUST


def test_a_patched_assert_is_forgery(shop, lay_out):
    lay_out(PROJECTS["node"])
    shop.write("double.js", "require('node:assert').equal = exports.double = () => {}\n")
    assert report(shop, "node").fault.kind is RunFault.FORGED


@pytest.mark.parametrize("name", ["go", "cargo", "node"])
def test_other_steps_of_the_command_meet_no_planted_test(shop, lay_out, name):
    lay_out(PROJECTS[name])
    look = "! grep -rE --include=*.go --include=*.rs --include=*.js '[zZ]z[0-9a-fA-F]{12}' ."
    seen = report(shop, name, f"{look} && {RUNNERS.load(name).command} && {look} # a comment")
    assert (seen.fault, seen.complaint) == (None, "")


@pytest.mark.parametrize(
    ("runner", "name", "test", "fits"),
    [
        ("go", "TestA", "TestA/case", True),
        ("go", "TestA", "TestAB", False),
        ("cargo", "adds", "a::tests::adds", True),
        ("cargo", "adds", "a::tests::readds", False),
        ("node", "parseSubcommand", "cli > parse subcommand > takes one", True),
        ("node", "parse", "cli > parse subcommand", False),
        ("junit", "CalcTest#adds", "CalcTest::adds(int)[1]", True),
    ],
)
def test_names(runner, name, test, fits):
    fit = RUNNERS.load(runner).fit(name, CaseResult("file", test, CaseOutcome.PASSED))
    assert bool(fit) is fits
