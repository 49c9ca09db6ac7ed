"""Runs one of looptk's runners on the workshop's files, with the real toolchain."""

import json

import pytest

from looptk.config import Suite
from looptk.process.command import Command, shell
from looptk.process.supervisor import Supervisor
from looptk.referee.results import SuiteResult
from looptk.referee.runners.faults import Unusable
from looptk.referee.runners.protocol import Trial
from looptk.referee.runners.registry import RUNNERS

from workshop import ROOT, toolchain

MODULES = ROOT / ".tools" / "js" / "node_modules"


def needs(*names):
    """Return a mark that skips a test unless these programs or npm packages are installed."""
    absent = [name for name in names if not toolchain(name) and not (MODULES / name).exists()]
    return pytest.mark.skipif(
        bool(absent), reason=f"{absent} not installed: run scripts/toolchains"
    )


def write_all(shop, files):
    for path, text in files.items():
        shop.write(path, text)


def write_package(shop, test, scripts=None, **more):
    """Write a package.json with this test script, beside the packages of `.tools`."""
    package = {"name": "shop", "scripts": {"test": test, **(scripts or {})}, **more}
    shop.write("package.json", json.dumps(package))
    (shop.root / "node_modules").symlink_to(MODULES)


def report(shop, name, command=None, only=None):
    def run(line, env=None, on_line=None):
        child = Command(shell(line), shop.root, {**shop.env, **(env or {})}, 240)
        return Supervisor().run(child, on_line)

    runner = RUNNERS.load(name)
    command = command or runner.command
    try:
        return runner.run(Trial(Suite(name), command, shop.root, shop.spare, shop.root, only, run))
    except Unusable as unusable:
        return SuiteResult(fault=unusable.fault)


def outcomes(seen):
    """Return the outcome's name by each test's id, for a run without a fault."""
    assert not seen.fault, seen.fault.text
    return {result.id: result.outcome.name for result in seen.results}
