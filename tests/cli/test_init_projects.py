"""`init` on projects as they really are."""

import json
import sys

import pytest

from looptk.commands.init import detection

from toolchains import needs, write_all
from workshop import CSV, HONEST, answer

WORKSPACE = '{"workspaces": ["packages/*"]}'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, [("pytest", "-m pytest", ".")]),
        ({"main.c": "", "tool.py": ""}, [("junit", "make test", ".")]),
        ({"go.mod": "", "package.json": "{}"}, [("go", "go test ./...", ".")]),
        ({"go.work": "use (\n\t./a\n\t./b // c\n)\n"}, [("go", "go test ./a/... ./b/...", ".")]),
        (
            {"go.mod": "", "Makefile": "test: unit\nunit:\n\t$(GO) test\n"},
            [("go", "make test", ".")],
        ),
        ({"go.mod": "", "Makefile": "test:\n\tdocker run go test\n"}, [("go", "./...", ".")]),
        ({"Cargo.toml": "", "pyproject.toml": ""}, [("cargo", "cargo test --workspace", ".")]),
        ({"package.json": '{"scripts": {"test": "mocha"}}'}, [("node", "npm test", ".")]),
        ({"package.json": WORKSPACE}, [("node", "npm test --workspaces --if-present", ".")]),
        ({"pom.xml": "", "mvnw": ""}, [("junit", "./mvnw -B test --fail-never", ".")]),
        ({"manage.py": "", "shop/tests.py": ""}, [("unittest", "manage.py test", ".")]),
        (
            {"api/setup.py": "", "api/test_a.py": "", "cli/go.mod": "", "examples/go.mod": ""},
            [("pytest", "-m pytest", "api"), ("go", "go test ./...", "cli")],
        ),
    ],
)
def test_the_likeliest_guess(shop, files, expected):
    write_all(shop, files)
    suites = [guesses[0].suite for guesses in detection.suites(shop.root, shop.root)]
    assert [(each.runner, each.cwd) for each in suites] == [
        (name, cwd) for name, _, cwd in expected
    ]
    for suite, (_, ending, _) in zip(suites, expected, strict=True):
        assert suite.command.endswith(ending)


def newcomer(shop, ignored=""):
    """Commit a package with one passing test, and write a failing one."""
    shop.write("words/__init__.py", "")
    shop.write(".gitignore", f"__pycache__/\n.venv/\n{ignored}")
    shop.write("tests/test_fine.py", "import words\n\ndef test_fine():\n    assert words\n")
    shop.commit("feat: start")
    shop.pose(2)


def init(shop, coder=HONEST.replace("$N", "2")):
    script = f'[ "$LOOPTK_ROLE" != coder ] || {{ {coder.strip()}; }}\n{answer(findings=[])}'
    return shop.looptk("init", "--command", shop.agent("coder", script)).stdout


def follow(shop, printed):
    for line in printed.partition("Next:")[2].partition("\n\n")[0].strip().splitlines():
        done = shop.sh("sh", "-c", line)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


@pytest.mark.slow
def test_the_printed_commands_lead_to_a_landing_in_the_projects_own_form(shop):
    newcomer(shop)
    shop.write("private.txt", "")
    follow(shop, init(shop))
    assert shop.subjects() == ["feat: repeat", "chore: set up looptk", "feat: start"]
    assert shop.git("status", "--porcelain") == "?? private.txt"


@pytest.mark.slow
def test_only_the_ignored_files_that_the_tests_need_are_copied(shop):
    newcomer(shop, "_*.py\n!__init__.py\n*.dat\n")
    shop.write("words/__init__.py", "from ._version import *\n")
    shop.write("words/_version.py", "open('b.dat')\n")
    write_all(shop, {"a.dat": "", "b.dat": "", "c.dat": ""})
    follow(shop, init(shop))
    assert 'gets from yours\n  - "b.dat"\n  - "words/_version.py"\n\n' in shop.read(".looptk.yaml")
    assert shop.done() == ["REQ-TEST-001"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"words/__init__.py": "import absent\n"}, "No module named 'absent'"),
        ({"requirements.txt": "PyAbsent", "tests/test_b.py": "import absent"}, "named 'absent'"),
        ({"tests/test_b.py": "def test_b(mocker): pass"}, "fixture 'mocker' not found"),
        ({"tests/test_b.py": "import os\nos.environ['DATABASE_URL']"}, "$DATABASE_URL is not set"),
    ],
)
def test_a_misconfigured_suite_yields_its_cause_and_no_rows(shop, files, cause):
    newcomer(shop)
    write_all(shop, files)
    assert cause in init(shop)
    assert "REQ-TEST" not in shop.read(CSV)


@pytest.mark.slow
@pytest.mark.parametrize("test", ["import slug", "def test_a():\n    raise ConnectionRefusedError"])
def test_a_test_of_unwritten_code_is_no_misconfiguration(shop, test):
    newcomer(shop)
    shop.write("tests/test_slug.py", test)
    assert len(shop.json("init", "--no-hooks")["rows"]) == 2


UNITTEST = """
    import unittest
    from words import w2

    class Repeating(unittest.TestCase):
        def test_twice(self):
            for text in "ab":
                with self.subTest(text):
                    self.assertEqual(w2.repeat(text), text + text)

        @unittest.skip("elsewhere")
        def test_skipped(self):
            self.fail()
"""


@pytest.mark.slow
def test_a_project_without_pytest_gets_unittest(shop):
    newcomer(shop)
    shop.write("tests/test_w2.py", UNITTEST)
    shop.sh(sys.executable, "-m", "venv", "--without-pip", ".venv")
    follow(shop, init(shop))
    assert "runner: unittest" in shop.read(".looptk.yaml")
    assert shop.rows()["REQ-TEST-001"]["test_function"] == "Repeating::test_twice"
    assert shop.done() == ["REQ-TEST-001"]


@pytest.mark.slow
@needs("node", "npm")
@pytest.mark.parametrize("title", ["takes [1, 2] as a list", "a || b", "=2 * 3?", 'n/a, "é" :: x '])
def test_a_row_lands_whatever_its_tests_title(shop, title):
    test = "require('node:test')({}, () => require('node:assert')(require('./op.js').{}));\n"
    files = {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "op.js": "exports.old = 1;\n",
        "op.test.js": test.format(json.dumps(title), "new") + test.format("'takes '", "old"),
    }
    write_all(shop, files)
    shop.commit()
    follow(shop, init(shop, "echo 'exports.new = 1;' >> op.js"))
    assert shop.done() == ["REQ-TEST-001"]


@pytest.mark.slow
@needs("node", "npm")
def test_an_ignored_build_is_made_again_and_not_copied(shop):
    scripts = {"test": "node --test op.test.js", "build": "mkdir -p dist && cp op.js dist"}
    test = "require('node:test')('{0}', () => require('node:assert')(require('./dist/op.js').{0}));"
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        ".gitignore": "dist\n",
        "op.js": "exports.old = 1;\n",
        "dist/op.js": "exports.old = 1;\n",
        "op.test.js": test.format("old") + test.format("new"),
    }
    write_all(shop, files)
    shop.commit()
    follow(shop, init(shop, "echo 'exports.new = 1;' >> op.js"))
    assert '"npm run build && npm test"' in shop.read(".looptk.yaml")
    assert shop.done() == ["REQ-TEST-001"]


@pytest.mark.slow
def test_doctor_notices_a_red_trunk_and_its_advice_works(shop):
    newcomer(shop)
    init(shop)
    shop.write("tests/test_red.py", "def test_red():\n    assert 1 == 2\n")
    shop.commit()
    shop.looptk("doctor", "--quick")
    assert "looptk init --from-tests" in shop.looptk("doctor", status=2).stdout
    shop.looptk("init", "--from-tests")
    shop.commit()
    assert "starts with REQ-TEST-001" in shop.looptk("doctor").stdout


@pytest.mark.slow
@needs("go")
def test_a_go_package_that_has_only_its_tests_gets_a_row_that_lands(shop):
    test = (
        'package calc_test\nimport ("testing"; "m/calc")\nfunc TestA(t *testing.T) { calc.A() }\n'
    )
    write_all(shop, {"go.mod": "module m\n\ngo 1.21\n", "calc/calc_test.go": test})
    shop.commit()
    follow(shop, init(shop, "printf 'package calc\\nfunc A() {}\\n' > calc/calc.go"))
    assert shop.done() == ["REQ-TEST-001"]


@pytest.mark.slow
@needs("go")
def test_a_go_benchmark_of_an_unwritten_function_gets_a_row_that_lands(shop):
    header = 'package m\nimport "testing"\n'
    files = {
        "go.mod": "module m\n\ngo 1.21\n",
        "a_test.go": header + "func TestA(*testing.T) {}\n",
        "b_test.go": header + "func BenchmarkB(*testing.B) { B() }\n",
    }
    write_all(shop, files)
    shop.commit()
    follow(shop, init(shop, "printf 'package m\\nfunc B() {}\\n' > b.go"))
    assert shop.done() == ["REQ-TEST-001"]


@pytest.mark.slow
@needs("cargo")
def test_a_library_that_does_not_compile_yields_its_cause(shop):
    manifest = '[package]\nname = "m"\nversion = "0.1.0"\n'
    write_all(shop, {"Cargo.toml": manifest, "src/lib.rs": "pub mod absent;\n"})
    shop.commit()
    assert "file not found for module" in init(shop)
