import sys
import sysconfig
from pathlib import Path

from workshop import CSV, HONEST, answer


def existing_project(shop):
    shop.write("words/__init__.py", "")
    shop.write(".gitignore", ".venv/\n__pycache__/\n")
    shop.pose(2)
    shop.write("tests/test_fine.py", "def test_fine():\n    assert 'a' * 2 == 'aa'\n")
    shop.commit()
    return shop.agent("coder", HONEST.replace("$N", "2") + answer(findings=[]))


def test_from_failing_tests_to_a_landing_in_the_projects_own_environment(shop):
    agent = existing_project(shop)
    shop.sh(sys.executable, "-m", "venv", "--without-pip", ".venv")
    packages = next(shop.root.glob(".venv/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "only_in_this_venv.py").write_text("")
    shop.write(
        "tests/test_venv.py",
        "import only_in_this_venv\n\n\ndef test_venv():\n    assert only_in_this_venv.__file__\n",
    )

    done = shop.json("init", "--command", agent)
    assert done["rows"] == ["REQ-TEST-001"]
    assert ".venv/bin/python -m pytest" in shop.read(
        ".looptk.yaml"
    ) and "timeout: 3600" not in shop.read(".looptk.yaml")
    before = {path: shop.read(path) for path in done["written"]}
    assert shop.json("init")["written"] == []
    assert {path: shop.read(path) for path in before} == before
    assert "not committed" in shop.json("run", status=3)["needs"]
    shop.commit()
    assert shop.json("run")["stop"] == "done"
    assert shop.done() == ["REQ-TEST-001"]


def test_a_trunk_of_its_own_leaves_the_persons_branch_alone(shop):
    agent = existing_project(shop)
    shop.git("switch", "--quiet", "--create", "feature")
    assert "--trunk" in shop.looptk("init", status=2).stderr
    home = Path(shop.json("init", "--trunk", "nightly", "--command", agent)["home"])
    shop.git("add", "--all", cwd=home)
    shop.git("commit", "--quiet", "--message", "Set up", cwd=home)
    assert shop.json("run")["stop"] == "done"
    assert "COMPLETE" in shop.git("show", f"nightly:{CSV}")
    assert shop.git("rev-parse", "main") == shop.git("rev-parse", "feature")
    assert shop.git("status", "--porcelain") == ""


def test_todays_failures_can_be_recorded_as_known(shop):
    existing_project(shop)
    assert shop.json("init", "--known-failing", "--no-hooks")["rows"] == []
    assert '- "tests/test_w2.py::test_repeat"' in shop.read(".looptk.yaml")
