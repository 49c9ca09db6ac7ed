"""A suite is made to look slow by an edit of the time in its cached results."""

import json
import re

import pytest

from looptk.task.countdown import words_for

from toolchains import needs, write_all
from workshop import CSV, HONEST, answer, in_attempts, table, task, until, writes

pytestmark = pytest.mark.slow

COUNTS = "def test_last():\n    open({file!r}, 'a').write('x')\n"
BREAKS_SHOUT = writes("words/__init__.py", "def shout(text):\n    return text.lower()\n")
MENDS_SHOUT = "git checkout -q main -- words/__init__.py\n"


def make_the_suite_look_slow(shop):
    for cached in (shop.root / ".git/looptk/baselines").iterdir():
        cached.write_text(json.dumps(json.loads(cached.read_text()) | {"seconds": 600}))


def slow_project(shop, coder, **settings):
    """Land W-1, so that trunk's results are cached. Returns the file that counts whole runs."""
    whole_runs = shop.spare / "whole"
    shop.write("tests/test_zz.py", COUNTS.format(file=str(whole_runs)))
    shop.project([task(1), task(2)], **settings)
    shop.looptk("run", "W-1")
    shop.agent("coder", coder)
    make_the_suite_look_slow(shop)
    whole_runs.write_text("")
    return whole_runs


def test_a_regression_in_the_area_costs_no_run_of_the_whole_suite(shop):
    whole_runs = slow_project(shop, in_attempts(HONEST + BREAKS_SHOUT, MENDS_SHOUT))
    told = shop.looptk("run").stderr
    assert "test_shout" in shop.prompts()[-1]
    assert whole_runs.read_text() == "x"
    assert told.count("running the whole suite") == 1


def test_the_whole_suite_stops_at_a_regression_that_lies_elsewhere(shop):
    far = "import os\n\n\ndef test_far():\n    assert not os.path.exists('ex' + 'tra.py')\n"
    shop.write("tests/test_far.py", far)
    whole_runs = slow_project(shop, in_attempts(HONEST + "touch extra.py", "rm extra.py"))
    told = shop.looptk("run").stderr
    assert "test_far" in shop.prompts()[-1]
    assert whole_runs.read_text() == "x"
    assert told.count("running the whole suite") == 2


def test_a_test_that_fails_once_stops_nothing_for_good(shop):
    once = shop.spare / "fail once"
    flaky = f"import pathlib\n\n\ndef test_flaky():\n    mark = pathlib.Path({str(once)!r})\n"
    shop.write("tests/test_flaky.py", flaky + "    assert not mark.exists(), mark.unlink()\n")
    whole_runs = slow_project(shop, HONEST)
    once.touch()
    assert shop.json("run")["tasks"][0]["attempts"] == 1
    assert whole_runs.read_text() == "x"
    assert "test_flaky" in shop.on_trunk("followups.md")


IMPORTS_DOM = "import xml.dom\n\n\ndef test_dom():\n    assert xml.dom\n"
# With this, test_shout passes only where another test file has imported `xml.dom`.
NEEDS_ANOTHER_TEST = writes(
    "words/__init__.py",
    "import xml\n\n\ndef shout(text):\n    return xml.dom.Node and text.upper()\n",
)


@pytest.mark.parametrize(("assists", "attempts"), [(0, 1), (3, 2)])
def test_work_is_never_parked_for_a_test_that_fails_only_alone(shop, assists, attempts):
    shop.write("tests/test_dom.py", IMPORTS_DOM)
    slow_project(shop, HONEST + NEEDS_ANOTHER_TEST, limits={"assists": assists})
    assert shop.json("run")["tasks"][0]["attempts"] == attempts
    assert shop.done() == ["W-1", "W-2"]


def test_after_a_retry_the_whole_suite_decides(shop):
    shop.write("tests/test_dom.py", IMPORTS_DOM)
    gives_up = answer(status="blocked", summary="It depends on the order of the tests.")
    slow_project(shop, in_attempts(HONEST + NEEDS_ANOTHER_TEST, gives_up))
    shop.looptk("run", status=3)
    shop.looptk("retry", "W-2")
    make_the_suite_look_slow(shop)
    assert "refused" not in shop.looptk("run").stderr
    assert shop.done() == ["W-1", "W-2"]


def test_by_hand_a_second_verify_lets_the_whole_suite_decide(shop):
    shop.write("tests/test_dom.py", IMPORTS_DOM)
    slow_project(shop, HONEST + NEEDS_ANOTHER_TEST)
    shop.looptk("dispatch", "W-2")
    assert "run alone" in shop.looptk("verify", "W-2", status=1).stdout
    shop.looptk("verify", "W-2")
    assert shop.done() == ["W-1", "W-2"]


CLASHES_ONCE = """
import pathlib, time

SPARE = pathlib.Path({spare!r})


def wait_for(name):
    while not (SPARE / name).exists():
        time.sleep(0.02)


def pytest_runtest_call(item):
    is_whole_suite = len(item.session.items) > 3
    if "test_w3" in item.nodeid and not is_whole_suite:
        (SPARE / "port").touch()
        wait_for("clashed")
    if "test_w2" in item.nodeid and is_whole_suite and (SPARE / "armed").exists():
        (SPARE / "landing").touch()
        wait_for("port")
        (SPARE / "armed").rename(SPARE / "clashed")
        raise OSError("address in use")
"""


def test_a_landing_that_fails_beside_another_lane_is_tested_alone(shop):
    shop.write("conftest.py", CLASHES_ONCE.format(spare=str(shop.spare)))
    coder = until('[ $N != 3 -o -e "$SPARE/landing" ]') + HONEST
    shop.project([task(1), task(2), task(3)], coder, limits={"assists": 0, "test_runs": 2})
    shop.looptk("run", "W-1")
    make_the_suite_look_slow(shop)
    (shop.spare / "armed").touch()
    assert "running them alone" in shop.looptk("run", "--lanes", "2").stderr
    assert shop.done() == ["W-1", "W-2", "W-3"]


def test_inits_run_is_the_first_baseline_and_the_coder_can_run_its_own_test(shop):
    whole_runs = shop.spare / "whole"
    shop.write("tests/test_zz.py", COUNTS.format(file=str(whole_runs)))
    shop.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    shop.pose(1)
    shop.commit()
    agent = shop.agent("default", f"N=1; {HONEST}echo '{{\"findings\": []}}'")
    shop.looptk("init", "--no-hooks", "--command", agent)
    shop.commit()
    shop.looptk("run")
    assert whole_runs.read_text() == "xx"
    command = re.search(r"Run your test with: (.*)", shop.prompts("default")[0])[1]
    assert "1 passed" in shop.sh("sh", "-c", command).stdout


GO = {
    "go.mod": "module example.invalid/m\n\ngo 1.21\n",
    "calc.go": """
        package m

        func Double(n int) int { return n * 2 }
        func Triple(n int) int { return n * 0 }
    """,
    "calc_test.go": """
        package m

        import "testing"

        func TestDouble(t *testing.T) { if Double(4) != 8 { t.Fail() } }
        func TestTriple(t *testing.T) { if Triple(4) != 12 { t.Fail() } }
    """,
    "zz_test.go": """
        package m

        import ("os"; "testing")

        func TestLast(t *testing.T) { os.CreateTemp(os.Getenv("WHOLE_RUNS"), "") }
    """,
}
RUST = {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod calc;\n",
    "src/calc.rs": """
        pub fn double(n: i32) -> i32 { return n * 2 }
        pub fn triple(n: i32) -> i32 { return n * 0 }
    """,
    "tests/calc.rs": """
        #[test]
        fn doubles() { assert_eq!(m::calc::double(4), 8); }
        #[test]
        fn triples() { assert_eq!(m::calc::triple(4), 12); }
    """,
    "tests/zz.rs": """
        #[test]
        fn last() {
            let folder = std::env::var("WHOLE_RUNS").unwrap();
            std::fs::write(format!("{folder}/{}", std::process::id()), "").unwrap();
        }
    """,
}
NODE = {
    "package.json": '{"name": "m", "scripts": {"test": "node --test"}}',
    "calc.js": """
        exports.double = function (n) { return n * 2 };
        exports.triple = function (n) { return n * 0 };
    """,
    "calc.test.js": """
        const { test } = require("node:test");
        const assert = require("node:assert");
        const calc = require("./calc.js");

        test("doubles", () => assert.equal(calc.double(4), 8));
        test("triples", () => assert.equal(calc.triple(4), 12));
    """,
    "zz.test.js": """
        const { test } = require("node:test");
        const fs = require("node:fs");

        test("last", () => fs.writeFileSync(`${process.env.WHOLE_RUNS}/${process.pid}`, ""));
    """,
}


@pytest.mark.parametrize(
    ("runner", "files", "source", "tests", "new_test", "old_test"),
    [
        pytest.param(
            "go", GO, "calc.go", "calc_test.go", "TestTriple", "TestDouble", marks=needs("go")
        ),
        pytest.param(
            "cargo",
            RUST,
            "src/calc.rs",
            "tests/calc.rs",
            "triples",
            "doubles",
            marks=needs("cargo"),
        ),
        pytest.param(
            "node", NODE, "calc.js", "calc.test.js", "triples", "doubles", marks=needs("node")
        ),
    ],
    ids=["go", "cargo", "node"],
)
def test_other_runners_run_the_whole_suite_only_on_the_tree_that_lands(
    shop, runner, files, source, tests, new_test, old_test
):
    whole_runs = shop.spare / "whole"
    whole_runs.mkdir()
    shop.env["WHOLE_RUNS"] = str(whole_runs)
    write_all(shop, files)
    shop.write(CSV, table([task(1, test_module=tests, test_function=new_test)]).encode())
    solves = f"git checkout -q main -- {source}; sed -i 's/n \\* 0/n * 3/' {source}\n"
    breaks = f"sed -i 's/n \\* 2/n + 2/' {source}\n"
    shop.configure({"coder": in_attempts(solves + breaks, solves)}, tests={"runner": runner})
    shop.commit()
    shop.looptk("doctor")  # which caches trunk's results
    make_the_suite_look_slow(shop)
    runs_before = len(list(whole_runs.iterdir()))

    shop.looptk("run")
    assert shop.done() == ["W-1"]
    assert f"{old_test} failed" in shop.prompts()[1]
    assert len(list(whole_runs.iterdir())) == runs_before + 1


@needs("node")
def test_a_test_that_needs_an_earlier_step_of_the_command_is_not_run_without_it(shop):
    script = "echo 2 > factor.txt && node --test"
    package = json.dumps({"name": "m", "scripts": {"test": script}})
    write_all(shop, {**NODE, "package.json": package, ".gitignore": "factor.txt\n"})
    shop.env["WHOLE_RUNS"] = str(shop.spare)
    shop.write(CSV, table([task(1, test_module="calc.test.js", test_function="triples")]).encode())
    reads_it = 'require("fs").readFileSync("factor.txt")'
    coder = f"sed -i 's/n \\* 0/n * 3/; s/n \\* 2/n * {reads_it}/' calc.js"
    shop.configure({"coder": coder}, tests={"runner": "node"}, limits={"assists": 0})
    shop.commit()
    shop.looptk("doctor")
    make_the_suite_look_slow(shop)
    shop.looptk("run")
    assert "factor.txt" in shop.on_trunk("calc.js")
    assert "leaves out any set-up" in shop.prompts()[0]


def test_a_long_run_tells_the_time_left():
    assert words_for(150, 600) == "the suite is about 25% through, with 8 min left"
    assert words_for(70, 60) == "the suite has run for 70 s, and last took 60 s"
