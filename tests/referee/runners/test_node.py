import json

import pytest

from looptk.referee.results import RunFault
from looptk.referee.syntax import javascript

from toolchains import MODULES, needs, outcomes, report, write_all, write_package
from workshop import CSV, table, task

pytestmark = [needs("node", "jest", "vitest", "mocha", "typescript"), pytest.mark.slow]

ASSERT = "const assert = require('node:assert');\n"
PREAMBLES = {
    "node --test": "const { describe, it, before } = require('node:test');\n" + ASSERT,
    "jest": "const before = beforeAll;\n" + ASSERT,
    "mocha *.test.js": ASSERT,
    "vitest": (
        "import { describe, it, beforeAll as before } from 'vitest';\n"
        "import assert from 'node:assert';\n"
    ),
}
RED_AND_GREEN = "describe('a', () => { it('red', () => assert(false)); it('green', () => {}); });\n"
each_runner = pytest.mark.parametrize("runner", PREAMBLES)


def lay_out(shop, runner, tests, script="RUNNER", **more):
    write_package(shop, script.replace("RUNNER", runner), **more)
    for path, text in tests.items():
        shop.write(path, PREAMBLES[runner] + text)


@each_runner
def test_every_file_is_read_and_failed_tests_do_not_fail_the_command(shop, runner):
    tests = {
        "a.test.js": "describe('open', () => { throw new Error('unwritten'); });\n",
        "b.test.js": RED_AND_GREEN + "it.skip('later', () => {});\n",
        "c.test.js": "describe('c', () => { before(() => assert(false)); it('kept', () => {}); });",
    }
    lay_out(shop, runner, tests)
    seen = report(shop, "node")
    found = outcomes(seen)
    assert "FAILED" in (found.get("a.test.js"), found.get("a.test.js::open"))
    assert found["b.test.js::a > red"] == "FAILED"
    assert found["b.test.js::a > green"] == "PASSED"
    assert found["b.test.js::later"] == "SKIPPED"
    assert found["c.test.js::c > kept"] == "FAILED"
    assert not seen.complaint


@each_runner
def test_a_step_after_the_tests_runs_and_is_heard(shop, runner):
    unit = f"NODE_OPTIONS=--no-warnings {runner}"
    chain = "npm run unit && echo the lint fails && false"
    lay_out(shop, runner, {"b.test.js": RED_AND_GREEN}, chain, scripts={"unit": unit})
    seen = report(shop, "node")
    assert len(outcomes(seen)) == 2
    assert seen.complaint.endswith("\nthe lint fails")


@each_runner
def test_the_tests_see_the_environment_that_they_see_by_hand(shop, runner):
    test = """it('plain', () => {
        const { CI, NO_COLOR, NODE_OPTIONS, PATH } = process.env;
        assert(!CI && !NO_COLOR && !NODE_OPTIONS && !PATH.includes('looptk-probe'));
    });"""
    lay_out(shop, runner, {"a.test.js": test})
    assert outcomes(report(shop, "node")) == {"a.test.js::plain": "PASSED"}


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha *.test.js"])
def test_a_bail_option_hides_no_test(shop, runner):
    tests = {"a.test.js": RED_AND_GREEN, "b.test.js": RED_AND_GREEN}
    lay_out(shop, runner, tests, "RUNNER --bail" + ("=1" if runner == "vitest" else ""))
    assert len(outcomes(report(shop, "node"))) == 4


@pytest.mark.parametrize(("runner", "marker"), [("jest", "failing"), ("vitest", "fails")])
def test_a_runners_own_xfail_closes_its_row_only_once_it_passes_unmarked(shop, runner, marker):
    loading = "require('./op.js')" if runner == "jest" else "(await import('./op.js')).default"
    test = f"it.{marker}('works', async () => assert.equal({loading}, 7));\n"
    lay_out(shop, runner, {"a.test.js": test})
    shop.write("op.js", "module.exports = 0;\n")
    assert outcomes(report(shop, "node")) == {"a.test.js::works": "XFAILED"}

    shop.write(".gitignore", "node_modules\n")
    shop.write(CSV, table([task(1, test_module="a.test.js", test_function="works")]).encode())
    coder = 'echo "module.exports = $((LOOPTK_ATTEMPT + 5));" > op.js'
    shop.configure({"coder": coder}, tests={"runner": "node"}, setup=f"ln -sfn {MODULES} .")
    shop.commit()
    shop.looptk("run")
    assert shop.on_trunk("op.js") == "module.exports = 7;"
    assert "it('works'" in shop.on_trunk("a.test.js")


def test_nodes_marker_is_taken_off_in_either_form():
    source = b"it.expectFailure('a', f); it('b', { expectFailure: true, x }, f); it.fails('c', f)"
    unmarked = javascript.unmarked("a.test.js", source, lambda name: name != "c")
    assert unmarked == b"it('a', f); it('b', {  x }, f); it.fails('c', f)"


def test_a_missed_coverage_threshold_is_a_complaint(shop):
    settings = {"coverageThreshold": {"global": {"functions": 100}}}
    tests = {"a.test.js": "it('loads', () => { require('./op.js'); });"}
    lay_out(shop, "jest", tests, "jest --coverage", jest=settings)
    shop.write("op.js", "exports.unused = () => 1;\n")
    assert "threshold" in report(shop, "node").complaint


def test_an_unhandled_error_in_vitest_is_a_complaint(shop):
    test = "it('a', () => { Promise.reject(new Error('lost')); return new Promise(setImmediate) })"
    lay_out(shop, "vitest", {"a.test.js": test})
    assert "lost" in report(shop, "node").complaint


def test_a_late_error_in_mocha_hides_no_later_test(shop):
    late = "it('late', (done) => { done(); process.nextTick(() => { throw new Error('late') }) });"
    lay_out(shop, "mocha *.test.js", {"a.test.js": late, "b.test.js": RED_AND_GREEN})
    found = outcomes(report(shop, "node"))
    assert (found["a.test.js::late"], found["b.test.js::a > green"]) == ("FAILED", "PASSED")


def test_code_that_exits_in_a_plainly_named_file_of_the_test_folder_proves_nothing(shop):
    lay_out(shop, "node --test", {"test/op.js": "it('a', () => require('../op.js'));"})
    shop.write("op.js", "process.exit(0);\n")
    assert report(shop, "node").fault.kind is RunFault.CUT_SHORT


def test_each_member_of_a_workspace_is_read_with_its_own_runner(shop):
    write_package(shop, "npm test --workspaces", workspaces=["packages/*"])
    for name, runner in {"a": "node --test", "b": "jest"}.items():
        shop.write(f"packages/{name}/package.json", json.dumps({"scripts": {"test": runner}}))
        shop.write(f"packages/{name}/x.test.js", PREAMBLES[runner] + "it('x', () => assert(0));")
    assert outcomes(report(shop, "node")) == {
        "packages/a/x.test.js::x": "FAILED",
        "packages/b/x.test.js::x": "FAILED",
    }


TYPED_TESTS = """\
// @ts-ignore
import test from "node:test";
import { old, one, two } from "./m.js";
import { three } from "./later.js";

test("old", () => { old(); });
test("one", () => { one(); });
test("two", () => { two(); });
test("three", () => { three(); });
test("typed", () => { old(1); });
"""


def test_typescript_tests_of_unwritten_functions_fail_by_name_and_the_others_run(shop):
    options = {"module": "nodenext", "types": [], "outDir": "dist", "rootDir": "src"}
    write_package(shop, "tsc && node --test dist/m.test.js", type="module")
    files = {
        "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
        "src/m.ts": "export const old = () => 1;\n",
        "src/m.test.ts": TYPED_TESTS,
    }
    write_all(shop, files)
    assert outcomes(report(shop, "node")) == {
        "src/m.test.ts::old": "PASSED",
        "src/m.test.ts::one": "FAILED",
        "src/m.test.ts::two": "FAILED",
        "src/m.test.ts::three": "FAILED",
        "src/m.test.ts::typed": "FAILED",
    }
    assert shop.read("src/m.test.ts") == TYPED_TESTS


def test_tests_inside_a_source_file_are_pieces_that_a_coder_must_keep():
    source = "export const a = 1;\nif (import.meta.vitest) {\n  it('a', () => check(a, 1));\n}\n"
    (piece,) = javascript.in_source_tests("a.ts", source)
    assert javascript.in_source_tests("a.ts", source.replace("= 1", "= 2")) == [piece]
    assert javascript.in_source_tests("a.ts", source.replace("a, 1", "a, a")) != [piece]
