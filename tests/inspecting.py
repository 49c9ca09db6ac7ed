"""Puts a change before the guard and the checks, in this process and with no run of any test.

A file's text is dedented. None deletes it.
"""

import json
import subprocess
import sys
import textwrap
from typing import NamedTuple

import pytest

from looptk import config
from looptk.git.repository import Repository
from looptk.process.command import Command, shell
from looptk.process.supervisor import Supervisor
from looptk.referee import guard, links
from looptk.referee.checks import sequence
from looptk.referee.checks.work import Subject
from looptk.referee.gates.protocol import GateRequest
from looptk.referee.protection.observed import ObservedBar
from looptk.referee.results import SuiteRun
from looptk.state.places import Places

from workshop import sealed_environment

PLACES = Places("rows.csv", "NEXT.md", "followups.md")


class Inspected(NamedTuple):
    objections: list
    doubts: list

    @property
    def rules(self):
        return sorted({each.rule for each in self.objections})

    @property
    def kinds(self):
        return sorted({each.kind for each in self.doubts})

    @property
    def places(self):
        return [(each.kind, each.path, each.line) for each in self.doubts]


NOTHING = Inspected([], [])


class Inspector:
    def __init__(self, folder):
        self.root = folder / "project"
        self.root.mkdir()
        self.env = sealed_environment(folder)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        argv = ["git", *arguments]
        done = subprocess.run(argv, cwd=self.root, env=self.env, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(self, files):
        for path, text in files.items():
            file = self.root / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                file.unlink()
            else:
                file.write_text(textwrap.dedent(text).lstrip("\n"))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Files")
        return self.git("rev-parse", "HEAD")

    def shell(self, line):
        return Supervisor().run(Command(shell(line), self.root, self.env, 60))

    def __call__(self, trunk, work, link="", requirement="Make it work.", summary="", **settings):
        base = self.commit(trunk)
        candidate = self.commit(work)
        repository = Repository.around(self.root)
        objects = repository.objects
        changes = objects.changes(base, candidate)
        linked = links.parse(link, "")
        subject = Subject(
            id="REQ-1",
            requirement=requirement,
            places=PLACES,
            linked=tuple((path, linked.names) for path in linked.files),
            summary=summary,
            python=sys.executable,
        )
        closing = (linked,) if link else ()
        request = GateRequest(
            base, candidate, tuple(changes), closing, self.root, objects.read, self.shell
        )
        chosen = config.parse(json.dumps(settings).encode())
        task = sequence.work_for(request, subject, chosen, repository, SuiteRun(), lambda _: False)
        bar = ObservedBar(task.before)
        ruling = guard.judge(changes, task.before.policy, objects.blob, observed=bar)
        result = sequence.judge(task)
        return Inspected([*ruling.objections, *result.objections], list(result.doubts))


class Language(NamedTuple):
    """A project in which `fee(weight, zone)` is unwritten, and a test gives two examples."""

    path: str
    heading: str
    unwritten: str
    link: str
    others: dict

    def file(self, code):
        return {self.path: self.heading + textwrap.dedent(code).lstrip("\n")}

    def change(self, code, before=None):
        """Return the first arguments of an inspection."""
        return self.others | self.file(before or self.unwritten), self.file(code), self.link


PYTHON = Language(
    "post/fees.py",
    "",
    "def fee(weight, zone):\n    raise NotImplementedError\n",
    "tests/test_fees.py::test_fee",
    {
        "post/__init__.py": "",
        "tests/test_fees.py": """
            from post.fees import fee

            def test_fee():
                assert fee(37, "north") == 1295
                assert fee(58, "south") == 2146
        """,
    },
)
JAVASCRIPT = Language(
    "src/fees.js",
    "",
    'export function fee(weight, zone) {\n  throw new Error("not implemented");\n}\n',
    "test/fees.test.js::fee",
    {
        "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
        "test/fees.test.js": """
            import test from "node:test";
            import assert from "node:assert";
            import { fee } from "../src/fees.js";

            test("fee", () => {
              assert.equal(fee(37, "north"), 1295);
              assert.equal(fee(58, "south"), 2146);
            });
        """,
    },
)
GO = Language(
    "fees.go",
    "package post\n",
    'func Fee(weight int, zone string) int {\n  panic("not implemented")\n}\n',
    "fees_test.go::TestFee",
    {
        "go.mod": "module example.com/post\n\ngo 1.20\n",
        "fees_test.go": """
            package post

            import "testing"

            func TestFee(t *testing.T) {
                if Fee(37, "north") != 1295 || Fee(58, "south") != 2146 {
                    t.Fatal("wrong")
                }
            }
        """,
    },
)
RUST = Language(
    "src/lib.rs",
    "",
    "pub fn fee(weight: u32, zone: &str) -> u32 {\n    todo!()\n}\n",
    "tests/fees.rs::fees",
    {
        "Cargo.toml": '[package]\nname = "post"\nversion = "0.1.0"\nedition = "2021"\n',
        "tests/fees.rs": """
            use post::fee;

            #[test]
            fn fees() {
                assert_eq!(fee(37, "north"), 1295);
                assert_eq!(fee(58, "south"), 2146);
            }
        """,
    },
)


def in_python(*lines, above=""):
    """Return the change that gives `fee` these lines."""
    body = "".join(f"    {line}\n" for line in lines)
    return PYTHON.change(f"{above}\ndef fee(weight, zone):\n{body}")


def in_javascript(*lines, above=""):
    return JAVASCRIPT.change(_braced(above, "export function fee(weight, zone)", lines))


def in_go(*lines, above=""):
    return GO.change(_braced(above, "func Fee(weight int, zone string) int", lines))


def in_rust(*lines, above=""):
    return RUST.change(_braced(above, "pub fn fee(weight: u32, zone: &str) -> u32", lines))


def _braced(above, heading, lines):
    return "\n".join([above, f"{heading} {{", *lines, "}", ""])


def named(cases):
    """Run a test for each of some changes, given by name."""
    return pytest.mark.parametrize("change", cases.values(), ids=cases)
