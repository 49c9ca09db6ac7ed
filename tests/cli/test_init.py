import sys
import sysconfig
from pathlib import Path

import pytest

from workshop import CSV, HONEST, answer

NEEDS_THE_VENV = "import only_here\n\n\ndef test_venv():\n    assert only_here.__file__\n"


def existing_project(shop):
    """Commit a project with one failing test, and return an agent's command that fixes it."""
    shop.write("words/__init__.py", "")
    shop.write(".gitignore", ".venv/\n__pycache__/\n")
    shop.pose(2)
    shop.write("tests/test_fine.py", "def test_fine():\n    assert 'a' * 2 == 'aa'\n")
    shop.commit()
    return shop.agent("coder", HONEST.replace("$N", "2") + answer(findings=[]))


def initialise_with_a_venv(shop):
    agent = existing_project(shop)
    shop.sh(sys.executable, "-m", "venv", "--without-pip", ".venv")
    packages = next(shop.root.glob(".venv/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "only_here.py").write_text("")
    shop.write("tests/test_venv.py", NEEDS_THE_VENV)
    return shop.json("init", "--command", agent)


class TestAProjectWithItsOwnEnvironment:
    @pytest.fixture(scope="class")
    @classmethod
    def done(cls, class_shop):
        return initialise_with_a_venv(class_shop)

    def test_the_failing_test_becomes_a_row(self, done):
        assert done["rows"] == ["REQ-TEST-001"]

    def test_the_settings_name_that_environment(self, class_shop, done):
        assert ".venv/bin/python -m pytest" in class_shop.read(".looptk.yaml")

    def test_the_timeout_is_measured(self, class_shop, done):
        assert "timeout: 3600" not in class_shop.read(".looptk.yaml")

    def test_a_second_init_changes_nothing(self, class_shop, done):
        before = {path: class_shop.read(path) for path in done["written"]}
        assert class_shop.json("init")["written"] == []
        assert {path: class_shop.read(path) for path in before} == before


@pytest.mark.slow
def test_the_row_lands_in_that_environment_once_it_is_committed(shop):
    initialise_with_a_venv(shop)
    assert "not committed" in shop.json("run", status=3)["needs"]
    shop.commit()
    assert shop.json("run")["stop"] == "done"
    assert shop.done() == ["REQ-TEST-001"]


def test_on_another_branch_init_suggests_a_trunk_of_its_own(shop):
    existing_project(shop)
    shop.git("switch", "--quiet", "--create", "feature")
    assert "--trunk" in shop.looptk("init", status=2).stderr


@pytest.mark.slow
def test_a_trunk_of_its_own_leaves_the_persons_branch_alone(shop):
    agent = existing_project(shop)
    shop.git("switch", "--quiet", "--create", "feature")
    home = Path(shop.json("init", "--trunk", "nightly", "--command", agent)["home"])
    shop.git("add", "--all", cwd=home)
    shop.git("commit", "--quiet", "--message", "Set up", cwd=home)
    assert shop.json("run")["stop"] == "done"
    assert "COMPLETE" in shop.git("show", f"nightly:{CSV}")
    assert shop.tip() == shop.git("rev-parse", "feature")
    assert shop.git("status", "--porcelain") == ""


def test_todays_failures_can_be_recorded_as_known(shop):
    existing_project(shop)
    assert shop.json("init", "--known-failing", "--no-hooks")["rows"] == []
    assert '- "tests/test_w2.py::test_repeat"' in shop.read(".looptk.yaml")


@pytest.mark.slow
def test_the_advice_keeps_the_agent_and_its_script(shop):
    shop.pose(1)
    shop.commit()
    shop.write("my-agent.sh", "true\n")
    told = shop.looptk("init", "--no-hooks", "--command", "sh ./my-agent.sh").stdout
    assert " my-agent.sh && git commit" in told
    assert "looptk init --trunk nightly --command 'sh ./my-agent.sh'" in told
