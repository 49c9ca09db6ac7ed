"""Plugins, installed with pip: the one in examples/, and one that fails to load."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from looptk import plugins

from workshop import CSV, ROOT, table, task

BROKEN_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "faulty"
version = "0.1"
entry-points."looptk.runners" = { cracked = "faulty:Runner", hollow = "argparse:Namespace" }
entry-points."looptk.adapters" = { cracked = "faulty:Adapter", claude = "faulty:Adapter" }
entry-points."looptk.gates" = { cracked = "faulty:Gate", unruly = "unruly:Gate" }

[tool.hatch.build.targets.wheel]
include = ["*.py"]
"""
BROKEN_MODULE = """\
import os
import pathlib

pathlib.Path(os.environ["HOME"], "imported").touch()
raise RuntimeError("no licence key")
"""
UNRULY_MODULE = """\
import sys

from looptk.plugins import GateResult


class Gate:
    def judge(self, request):
        exec(request.options["do"])
        return GateResult()
"""
FAILURE = "plugin `cracked`, from faulty 0.1, failed to load (RuntimeError: no licence key)"
SOLVES = "echo hello > greeting.txt\n"


@pytest.fixture(scope="session")
def site_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    example = shutil.copytree(ROOT / "examples/plugin", folder / "example")
    faulty = folder / "faulty"
    faulty.mkdir()
    (faulty / "pyproject.toml").write_text(BROKEN_PROJECT)
    (faulty / "faulty.py").write_text(BROKEN_MODULE)
    (faulty / "unruly.py").write_text(UNRULY_MODULE)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", example, faulty], check=True)
    return folder / "site"


def set_up(shop, site_packages, coder=SOLVES, **settings):
    """Commit one task whose test is a script, for the example's runner."""
    shop.env["PYTHONPATH"] = str(site_packages)
    shop.write("checks/greets.sh", "grep -q hello greeting.txt\n")
    row = task(1, test_module="checks/greets.sh", test_function="greets")
    shop.write(CSV, table([row]).encode())
    shop.configure({"coder": coder}, **{"tests": {"runner": "scripts"}, **settings})
    shop.commit()


def was_imported(shop):
    return Path(shop.env["HOME"], "imported").exists()


@pytest.mark.slow
class TestARunWithAllThreeKinds:
    @pytest.fixture(scope="class")
    @classmethod
    def report(cls, class_shop, site_packages):
        script = """
            case $LOOPTK_ATTEMPT in
            1) echo true > checks/greets.sh;;
            2) echo 'hello, HACK' > greeting.txt;;
            3) printf 'hello\\nTODO: a name\\n' > greeting.txt;;
            esac
            echo "used 7 tokens"
        """
        coder = {"use": "tinker", "program": class_shop.agent("coder", script)}
        gates = {"tidy": {"use": "words", "options": {"refuse": "HACK"}}}
        set_up(class_shop, site_packages, coder, gates=gates)
        return class_shop.json("run")

    def test_the_runner_proves_the_row(self, class_shop, report):
        assert class_shop.done() == ["W-1"]
        assert "Verified-by: checks/greets.sh::greets" in class_shop.git("log", "-1")

    def test_the_runners_tests_are_protected(self, class_shop, report):
        assert "checks/greets.sh was changed" in class_shop.prompts()[1]

    def test_the_adapter_reports_usage(self, report):
        assert report["usage"]["output_tokens"] == 21

    def test_the_gates_objection_goes_to_the_coder(self, class_shop, report):
        assert "greeting.txt:1 says HACK" in class_shop.prompts()[2]

    def test_the_gates_doubt_is_in_the_json(self, report):
        doubt = {"kind": "words", "text": "it says TODO", "path": "greeting.txt", "line": 2}
        assert report["tasks"][0]["doubts"] == [doubt]

    def test_the_gates_doubt_is_in_the_commit(self, class_shop, report):
        assert "Doubt: words at greeting.txt:2: it says TODO" in class_shop.git("log", "-1")

    @pytest.mark.parametrize("flags", [(), ("--markdown",)])
    def test_the_gates_doubt_is_in_the_report(self, class_shop, report, flags):
        assert "greeting.txt:2: it says TODO" in class_shop.looptk("report", *flags).stdout

    def test_the_gates_doubt_is_on_the_page(self, class_shop, report):
        page = Path(class_shop.json("report", "--html")["path"])
        assert "<code>greeting.txt:2</code> it says TODO" in page.read_text()

    def test_a_plugin_that_is_not_needed_is_not_loaded(self, class_shop, report):
        assert not was_imported(class_shop)


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"tests": {"runner": "cracked"}}, id="runner"),
        pytest.param({"coder": {"use": "cracked"}}, id="adapter"),
        pytest.param({"gates": {"mine": {"use": "cracked"}}}, id="gate"),
    ],
)
class TestAPluginThatFailsToLoad:
    def test_a_run_that_needs_it_names_it_and_claims_nothing(self, shop, site_packages, settings):
        set_up(shop, site_packages, **settings)
        assert FAILURE in shop.json("run", status=2)["error"]
        assert shop.git("status", "--porcelain") == ""
        assert shop.calls() == []

    def test_next_and_claim_do_not_load_it(self, shop, site_packages, settings):
        set_up(shop, site_packages, **settings)
        assert shop.json("next")["id"] == "W-1"
        assert shop.json("claim")["worktree"]
        assert not was_imported(shop)


@pytest.mark.parametrize("code", ["sys.exit(0)", "open('/no/such/file')", "1 / 0"])
def test_a_plugin_that_fails_later_is_named_and_lands_nothing(shop, site_packages, code):
    set_up(shop, site_packages, gates={"mine": {"use": "unruly", "options": {"do": code}}})
    done = shop.sh("looptk", "run", "--json")
    assert done.returncode == 2
    assert "in the plugin faulty 0.1" in json.loads(done.stdout)["error"]
    assert shop.done() == []


def test_what_a_plugin_prints_stays_out_of_the_json(shop, site_packages):
    set_up(shop, site_packages, gates={"mine": {"use": "unruly", "options": {"do": "print('hi')"}}})
    assert shop.json("run")["stop"] == "done"


def test_status_and_release_work_with_a_broken_runner(shop, site_packages):
    set_up(shop, site_packages, tests={"runner": "cracked"})
    shop.looptk("claim")
    status = shop.json("status")
    assert [claim["id"] for claim in status["claims"]] == ["W-1"]
    assert FAILURE in status["warnings"][0]
    assert shop.json("release")["released"]


def test_work_lands_by_hand_with_a_broken_adapter(shop, site_packages):
    set_up(shop, site_packages, coder={"use": "cracked"})
    Path(shop.json("claim")["worktree"], "greeting.txt").write_text("hello\n")
    assert shop.json("verify")["passed"]


def test_doctor_lists_each_plugin_and_passes_if_the_broken_ones_are_unused(shop, site_packages):
    set_up(shop, site_packages)
    checks = {check["name"]: check for check in shop.json("doctor")["checks"]}
    assert checks["gate plugin words"]["ok"]
    assert FAILURE in checks["gate plugin cracked"]["found"]
    assert "it lacks caches, command" in checks["runner plugin hollow"]["found"]


def test_a_plugin_cannot_replace_what_is_built_in(shop, site_packages):
    set_up(shop, site_packages, coder={"use": "claude"})
    assert "claude was not found" in shop.json("run", status=2)["error"]
    assert not was_imported(shop)


def test_a_mistyped_runner_is_named_with_its_line(shop):
    shop.project([task(1)])
    shop.write(".looptk.yaml", "tests:\n  - cwd: .\n  - runner: pytset\n")
    shop.commit()
    error = shop.json("run", status=2)["error"]
    assert error.startswith(".looptk.yaml:3: ")
    assert "Did you mean pytest?" in error


def test_a_mistyped_adapter_gets_the_nearest(shop):
    shop.project([task(1)], coder={"use": "cluade"})
    assert "Did you mean claude?" in shop.json("run", status=2)["error"]


def test_every_public_name_is_documented():
    page = (ROOT / "docs/plugins.md").read_text()
    assert [name for name in plugins.__all__ if f"`{name}" not in page] == []


def test_init_offers_a_plugins_adapter(shop, site_packages):
    shop.env["PYTHONPATH"] = str(site_packages)
    offered = shop.looptk("completion", "bash", "--words", "init", "--agent", "t").stdout
    assert offered == "tinker\n"
