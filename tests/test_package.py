import ast
import json
import sys
import sysconfig

import pytest

from workshop import ROOT


def install_a_wheel(shop):
    """Build looptk, install it into a new environment, and return that environment's `bin`."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    shop.sh(*build, "--directory", shop.spare, cwd=ROOT, check=True)
    venv = shop.spare / "venv"
    shop.sh(sys.executable, "-m", "venv", "--without-pip", venv, check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    shop.sh(*pip, "install", "--no-index", "--no-deps", *shop.spare.glob("*.whl"), check=True)
    # A path in a .pth file lends the dependencies, and not that folder's own editable looptk.
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    imported_from = shop.sh(venv / "bin/python", "-c", "import looptk; print(looptk.__file__)")
    assert str(venv) in imported_from.stdout
    return venv / "bin"


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_outside_the_checkout(shop):
    env = {**shop.env, "TMPDIR": str(shop.spare)}
    demo = shop.sh(install_a_wheel(shop) / "looptk", "demo", "--json", env=env)
    tasks = json.loads(demo.stdout)["tasks"]
    assert [task["outcome"] for task in tasks] == ["landed", "landed"]
    assert [task["assists"] for task in tasks] == [1, 0]
    assert "a script, not a model" in demo.stderr
    assert "refused: tests/test_durations.py was changed" in demo.stderr


def test_importing_a_package_imports_none_of_its_modules():
    """`next`, `claim` and the hooks start quickly only while that holds."""
    for file in (ROOT / "looptk").rglob("__init__.py"):
        nodes = ast.walk(ast.parse(file.read_text()))
        assert not any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes), file
