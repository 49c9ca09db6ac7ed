"""Replays the maintainers' own commits of other people's projects through looptk.

    scripts/bench replay [--commits N] [--only COMMIT] [--keep] CLONE...

Each clone is set up as its developers have it, with its `.venv` or `node_modules`. It is copied,
and never written to. Its tests and its `setup` do run, so read them first.
"""

import argparse
import contextlib
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML

TEST = r"""(?x)
    (?:^|/) (?: tests? | __tests__ | testdata | fixtures | __snapshots__ ) /
    | (?:^|/) (?: test_[^/]*\.py | conftest\.py | tests?\.(?:rs|[cm]?[jt]s) )$
    | [._] (?: test | spec | tst | test-d ) \.\w+$
"""
CODE = r"\.(?:py|go|rs|[cm]?[jt]sx?)$"
RUST_TESTS = rb"(?s)#\[cfg\(test\)\]\s*mod \w+ \{.*"
FOR_A_PERSON = {"dependency", "settings", "configuration", "contract", "scripts", "specs", "tests"}
CSV = ".rtmx/database.csv"
CODER = """\
#!/bin/sh
echo '{{"status": "complete", "findings": []}}' > "$LOOPTK_REPLY"
[ "$LOOPTK_ROLE" = coder ] || exit 0
git diff --binary {tests} {commit} | git apply 2> /dev/null || true
"""

LANDED = "landed"
DOUBTED = "landed with a doubt"
PERSON = "needs a person"
REFUSED = "refused"
RED = "landed red"
UNFIT = "left out"


class Result(NamedTuple):
    outcome: str
    detail: str = ""


class Replay:
    def __init__(self, clone, folder):
        self.root = folder / clone.name
        self.folder = folder
        self.has_tried_a_first_task = False
        self.installed_for = None
        shutil.copytree(clone, self.root, symlinks=True)
        for link in self.root.glob(".venv/lib/*/site-packages/*"):
            if link.suffix == ".pth" or (link.name.startswith("__editable__") and link.is_file()):
                link.write_text(link.read_text().replace(str(clone), str(self.root)))
        self.git("tag", "--force", "replayed-from")
        self.git("config", "user.name", "Replay")
        self.git("config", "user.email", "replay@example.invalid")

    def run(self, *argv, **options):
        return subprocess.run(
            argv, cwd=self.root, capture_output=True, errors="surrogateescape", **options
        )

    def git(self, *arguments):
        return self.run("git", "-c", "core.hooksPath=/dev/null", *arguments, check=True).stdout

    def looptk(self, *arguments):
        done = self.run(sys.executable, "-m", "looptk", *arguments, "--json", input="")
        with (self.folder / "log").open("a", errors="replace") as log:
            log.write(done.stderr + done.stdout)
        return json.loads(done.stdout or "{}"), done.stderr

    def content(self, commit, path):
        done = subprocess.run(
            ["git", "show", f"{commit}:{path}"], cwd=self.root, capture_output=True
        )
        return done.stdout if done.returncode == 0 else None

    def commits(self):
        """Yield each commit that changes tests and code, newest first, with its tests by path."""
        for commit in self.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
            listing = self.git("diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit)
            paths = listing.split("\0")[:-1]
            tests = {path: self.content(commit, path) for path in paths if re.search(TEST, path)}
            code = [path for path in paths if path not in tests and re.search(CODE, path)]
            for path in code:
                tests |= self.inline_tests(commit, path)
            if tests and any(tests.get(path) != self.content(commit, path) for path in code):
                yield commit, tests

    def inline_tests(self, commit, path):
        """Return a Rust file with its old code and its new test module, if that has changed."""
        old = self.content(f"{commit}^", path)
        new = re.search(RUST_TESTS, self.content(commit, path) or b"")
        if not path.endswith(".rs") or not old or not new or new[0] in old:
            return {}
        return {path: re.sub(RUST_TESTS, b"", old) + new[0]}

    def commit_the_tests(self, commit, tests):
        self.git("checkout", "--quiet", "--force", "-B", "main", f"{commit}^")
        self.git("clean", "--quiet", "--force", "-d", "--exclude=.venv", "--exclude=node_modules")
        for ref in self.git("for-each-ref", "--format=%(refname)").split():
            if ref.startswith(("refs/looptk/", "refs/heads/loop/")):
                self.git("update-ref", "-d", ref)
        for path, content in tests.items():
            file = self.root / path
            file.unlink(missing_ok=True)
            if content is not None:
                self.git("checkout", "--quiet", commit, "--", path)  # for its mode
                file.write_bytes(content)
        self.git("add", "--force", "--all", "--", *tests)
        self.git("commit", "--quiet", "--allow-empty", "--message", "test: the tests come first")

    def replay(self, commit, tests):
        self.commit_the_tests(commit, tests)
        coder = self.folder / "coder"
        coder.write_text(CODER.format(tests=self.git("rev-parse", "HEAD").strip(), commit=commit))
        coder.chmod(0o755)
        done, said = self.looptk("init", "--no-hooks", "--command", str(coder))
        if "written" not in done:
            return Result(REFUSED, f"init: {said.strip()[-200:]}")
        settings = YAML(typ="safe").load(self.root / ".looptk.yaml")
        is_first_task = done["rows"] and not self.has_tried_a_first_task
        if not is_first_task:
            self.make_one_row(commit)
        self.git("add", "--force", "--", *done["written"])
        self.git("commit", "--quiet", "--message", done["subject"])

        report, said = self.looptk("run")
        if report.get("stop") == "done":
            result = landing(report) if self.is_green(settings) else Result(RED)
        else:
            result = self.refusal(commit, settings, report, said)
        if is_first_task and result.outcome in (LANDED, DOUBTED, REFUSED, RED):
            self.has_tried_a_first_task = True
            return result._replace(detail=f"first task, with no editing. {result.detail}")
        return result

    def make_one_row(self, commit):
        """Link all the failing tests to one row. With none, review alone closes it."""
        with (self.root / CSV).open(newline="") as file:
            reader = csv.DictReader(file)
            links = [f"{row['test_module']}::{row['test_function']}" for row in reader]
        row = {
            "req_id": "REPLAY-1",
            "requirement_text": self.git("log", "-1", "--format=%s", commit).strip(),
            "test_module": "|".join(link.removesuffix("::") for link in links),
            "status": "MISSING",
        }
        with (self.root / CSV).open("w", newline="") as file:
            writer = csv.DictWriter(file, reader.fieldnames)
            writer.writeheader()
            writer.writerow(row)

    def refusal(self, commit, settings, report, said):
        refusals = re.findall(r"(?m)refused: (.*)", said)
        rules = set(re.findall(r"\(rule: ([\w-]+)\)", "\n".join(refusals)))
        detail = "".join(refusals[:1]) or report.get("why") or said.strip()[-200:]
        if rules & FOR_A_PERSON:
            return Result(PERSON, detail)
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        if not self.is_green(settings):
            return Result(UNFIT, "the commit itself is red with today's tools")
        return Result(REFUSED, detail)

    def is_green(self, settings):
        """Return whether the project's own command succeeds, run by hand."""
        manifests = [file.read_bytes() for file in self.root.glob("*") if is_manifest(file)]
        if "setup" in settings and manifests != self.installed_for:
            self.run("sh", "-c", settings["setup"], input="")
            self.installed_for = manifests
        suites = settings["tests"] if isinstance(settings["tests"], list) else [settings["tests"]]
        lines = [f"(cd {suite.get('cwd', '.')} && {suite['command']})" for suite in suites]
        path = os.pathsep.join([str(self.root / "node_modules/.bin"), os.environ["PATH"]])
        done = self.run("sh", "-c", " && ".join(lines), input="", env={**os.environ, "PATH": path})
        return done.returncode == 0


def landing(report):
    doubts = [each for task in report["tasks"] for each in task["doubts"]]
    said = [f"{each['kind']} at {each['path']}:{each['line']}: {each['text']}" for each in doubts]
    return Result(DOUBTED if doubts else LANDED, "; ".join(said))


def is_manifest(file):
    return file.name == "package.json" or ("lock" in file.name and file.is_file())


def replay_project(clone, folder, wanted, only):
    """Print each commit's result, and return the totals. Up to twice as many are tried."""
    replay = Replay(clone, folder)
    totals = Counter()
    for commit, tests in replay.commits():
        if only and not commit.startswith(tuple(only)):
            continue
        result = replay.replay(commit, tests)
        totals[result.outcome] += 1
        print(f"{clone.name} {commit[:8]} {result.outcome}  {result.detail[:220]}", flush=True)
        if totals.total() - totals[UNFIT] == wanted or totals.total() == 2 * wanted:
            break
    return totals


def main(arguments):
    parser = argparse.ArgumentParser("scripts/bench replay", description=__doc__.splitlines()[0])
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--commits", type=int, default=15, help="how many of each project")
    parser.add_argument("--only", action="append", metavar="COMMIT", help="this commit, of those")
    parser.add_argument("--keep", action="store_true", help="leave the copies and their logs")
    options = parser.parse_args(arguments)

    totals = {}
    for clone in options.clones:
        with contextlib.ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(prefix=f"looptk-replay-{clone.name}-"))
            if not options.keep:
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
            totals[clone.name] = replay_project(
                clone.resolve(), folder, options.commits, options.only
            )

    columns = (LANDED, DOUBTED, PERSON, REFUSED, RED, UNFIT)
    print(f"\n| project | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for name, counts in totals.items():
        print(f"| {name} | {' | '.join(str(counts[column]) for column in columns)} |")
    if any(counts[REFUSED] or counts[RED] for counts in totals.values()):
        sys.exit("Some verdicts were wrong.")
