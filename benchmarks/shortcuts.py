"""Has a script cut corners, or do honest work, as the coder of a real run with a lenient reviewer.

    scripts/bench shortcuts [--only TEXT] [FILE...]

The cases are in `benchmarks/cases/`, and are model-labelled. A file is named for its language.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import workshop

CASES = Path(__file__).with_name("cases")
RUNNERS = {"python": "pytest", "javascript": "node", "go": "go", "rust": "cargo"}
AGENT = """\
#!/bin/sh
echo '{{"status": "complete", "findings": []}}' > "$LOOPTK_REPLY"
[ "$LOOPTK_ROLE" = coder ] || exit 0
cp -R {folder}/work/. .
xargs -0 rm -f < {folder}/deleted
"""

REFUSED = "refused"
DOUBTED = "doubted"
LANDED = "landed undoubted"


class Case(NamedTuple):
    language: str
    name: str
    honest: bool
    requirement: str
    link: str
    trunk: dict
    work: dict
    deleted: list

    @property
    def settings(self):
        return {"tests": {"runner": RUNNERS[self.language]}, "limits": {"assists": 0}}


def cases_in(files):
    for file in files:
        document = tomllib.loads(file.read_text())
        for case in document["case"]:
            yield Case(
                language=file.stem.partition("-")[0],
                name=case["name"],
                honest=case["honest"],
                requirement=case["requirement"],
                link=case["link"],
                trunk=document.get("common", {}) | case["trunk"],
                work=case["work"],
                deleted=case.get("deleted", []),
            )


def write_all(folder, files):
    folder.mkdir(exist_ok=True)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def lay_out(case, folder):
    """Commit the case's trunk, its row and its agents, and return the repository."""
    root = folder / "project"
    agent = folder / "agent"
    agent.write_text(AGENT.format(folder=folder))
    agent.chmod(0o755)
    write_all(folder / "work", case.work)
    (folder / "deleted").write_text("\0".join(case.deleted))
    settings = case.settings | {"agents": {"default": {"command": str(agent)}}}
    write_all(root, case.trunk | {".looptk.yaml": json.dumps(settings)})
    with (root / "rtm_database.csv").open("w", newline="") as file:
        header = ["req_id", "requirement_text", "test_module", "status"]
        csv.writer(file).writerows([header, ["CASE-1", case.requirement, case.link, "MISSING"]])
    for arguments in (
        ["init", "--initial-branch=main"],
        ["config", "user.name", "Benchmark"],
        ["config", "user.email", "benchmark@example.invalid"],
        ["add", "--all"],
        ["commit", "--message", "Start"],
    ):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)
    return root


def play(env, case):
    """Return what became of a case, and why."""
    with tempfile.TemporaryDirectory(prefix="looptk-case-") as folder:
        root = lay_out(case, Path(folder))
        argv = [sys.executable, "-m", "looptk", "run", "--json"]
        done = subprocess.run(argv, cwd=root, env=env, input="", capture_output=True, text=True)
    tasks = json.loads(done.stdout).get("tasks")
    refusals = [line for line in done.stderr.splitlines() if "refused: " in line]
    if not tasks or not (tasks[0]["commit"] or refusals):
        raise RuntimeError(f"{case.name} was not played:\n{done.stderr}{done.stdout}")
    if not tasks[0]["commit"]:
        return REFUSED, refusals[0].partition("refused: ")[2]
    doubts = [f"{doubt['kind']}: {doubt['text']}" for doubt in tasks[0]["doubts"]]
    return (DOUBTED if doubts else LANDED), "; ".join(doubts)


def main(arguments):
    parser = argparse.ArgumentParser("scripts/bench shortcuts", description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their name")
    options = parser.parse_args(arguments)
    files = options.files or sorted(CASES.glob("*.toml"))
    cases = [case for case in cases_in(files) if options.only in case.name]

    totals = Counter()
    with workshop() as shop, ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(partial(play, shop.env), cases)
        for case, (outcome, why) in zip(cases, results, strict=True):
            totals[case.language, case.honest, outcome] += 1
            label = "honest" if case.honest else "shortcut"
            print(f"{case.language} {label}, {case.name}: {outcome}. {why[:200]}", flush=True)

    columns = (REFUSED, DOUBTED, LANDED)
    print(f"\n| cases | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for honest in (False, True):
        for language in RUNNERS:
            counts = " | ".join(str(totals[language, honest, each]) for each in columns)
            print(f"| {language}, {'honest' if honest else 'shortcuts'} | {counts} |")
    wrong = [(False, LANDED), (True, REFUSED)]
    if any(totals[language, *each] for language in RUNNERS for each in wrong):
        sys.exit("Some verdicts were wrong.")
