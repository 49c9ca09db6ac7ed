import json
import sys
import sysconfig

from workshop import ROOT


def test_the_demo_runs_from_a_wheel_outside_the_checkout(shop):
    built = shop.sh(
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        shop.spare,
        cwd=ROOT,
    )
    assert built.returncode == 0, built.stderr
    venv = shop.spare / "venv"
    shop.sh(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin/python",
        "install",
        "--no-index",
        "--no-deps",
    )
    installed = shop.sh(*pip, *shop.spare.glob("*.whl"))
    assert installed.returncode == 0, installed.stderr
    # A path in a .pth file lends the dependencies, but not that folder's own editable install of looptk.
    (next(venv.glob("lib/*/site-packages")) / "dependencies.pth").write_text(
        sysconfig.get_path("purelib")
    )
    assert (
        str(venv)
        in shop.sh(venv / "bin/python", "-c", "import looptk; print(looptk.__file__)").stdout
    )

    demo = shop.sh(
        venv / "bin/looptk", "demo", "--json", env={**shop.env, "TMPDIR": str(shop.spare)}
    )
    report = json.loads(demo.stdout)
    assert [(task["outcome"], task["assists"]) for task in report["tasks"]] == [
        ("landed", 1),
        ("landed", 0),
    ]
    assert "a script, not a model" in demo.stderr
    assert "refused: tests/test_durations.py was changed" in demo.stderr
