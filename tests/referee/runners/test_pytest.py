import sysconfig
import venv

import pytest

from workshop import task

CASES = """
    import sys
    import unittest

    import pytest

    def test_good(): assert sys.path
    def test_good_not(): assert False
    def test_lonely_suffix(): assert sys.path
    def test_twin(): assert False

    @pytest.mark.skip
    def test_skipped(): pass

    @pytest.mark.xfail
    def test_excused(): assert False

    @pytest.mark.parametrize("word", ["a", "b|c", "d::e", "f.g", "h]i|j"])
    def test_words(word): assert sys.path

    @pytest.mark.parametrize("word", ["a", "b", "*"])
    def test_some(word): assert str(word) != "b"

    @pytest.fixture
    def spoiled():
        yield
        raise OSError

    def test_teardown(spoiled): pass

    class TestGood:
        def test_twin(self): assert sys.path
        def test_method(self): assert sys.path

    class TestGoodNot(unittest.TestCase):
        def test_yes(self): assert sys.path
        def test_no(self): self.fail()
"""
NAMES = {
    "test_good": True,
    "test_good_not": False,
    "test_lonely": False,
    "test_lonely*": True,
    "test_good*": False,
    "test_none*": False,
    "test_twin": False,
    "test_skipped": False,
    "test_excused": False,
    "test_teardown": False,
    "test_words": True,
    "test_words[b|c]": True,
    "test_words[d::e]": True,
    "test_words[f.g]": True,
    "test_words[h]i|j]": True,
    "test_words[a]|test_some[a]": True,
    "test_words[z]": False,
    "test_some": False,
    "test_some[a]": True,
    "test_some[*]": True,
    "test_some[b]": False,
    "TestGood": True,
    "TestGoo": False,
    "TestGood::test_twin": True,
    "TestGood.test_twin": True,
    "TestGood::*": True,
    "test_method": True,
    "TestGoodNot": False,
    "TestGoodNot::test_yes": True,
    "test_good | TestGood": True,
    "test_good|test_twin": False,
    "test_good|test_absent": False,
    "": False,
}
LINKS = {
    **{("tests/test_cases.py", name): passes for name, passes in NAMES.items()},
    ("tests/test_cases.py::TestGood", "test_twin"): True,
    ("tests/test_cases.py::test_good|tests/test_shout.py::test_shout", ""): True,
    ("tests/test_cases.py::test_good|tests/test_shout.py", ""): True,
    ("tests/test_cases.py::test_good|tests/test_mixed.py", ""): False,
    ("tests/test_cases.py::test_lonely_suffix|tests/test_mixed.py::test_twin", ""): True,
    ("tests/test_cases.py::TestGood|tests/test_shout.py", "test_shout"): False,
    ("./tests/test_shout.py", ""): True,
    ("tests/test_sh*.py", ""): True,
    ("tests/test_sh.py", ""): False,
    ("tests/test_shout.py", "test_good"): False,
    ("tests/test_shout.py|tests/test_absent.py", ""): False,
    ("tests/test_early.py", "test_early"): False,
}


@pytest.mark.parametrize("options", ["", pytest.param("-p xdist -n 2", marks=pytest.mark.slow)])
def test_a_link_means_exactly_the_tests_that_it_names(shop, options):
    shop.write("tests/test_cases.py", CASES)
    shop.write(
        "tests/test_mixed.py",
        "def test_good(): pass\ndef test_twin(): pass\ndef test_bad(): assert False\n",
    )
    shop.write("tests/test_early.py", "from words import unwritten\ndef test_early(): pass\n")
    rows = []
    for number, ((module, name), passes) in enumerate(LINKS.items()):
        wrong_status = "MISSING" if passes else "COMPLETE"
        rows.append(task(number, test_module=module, test_function=name, status=wrong_status))
    shop.project(rows, tests=[{"command": f"python -m pytest -x {options}"}])
    shop.looptk("verify", "--all", status=1)
    passed = {}
    for row in shop.rows().values():
        passed[row["test_module"], row["test_function"]] = row["status"] == "COMPLETE"
    assert passed == LINKS


FINDER = """
import importlib.util, sys
MAPPING = {{"rhymes": {package!r}}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(
    ("package", "finder", "options"),
    [
        ("src/rhymes", False, ""),
        ("lib/rhymes", False, "-p xdist -n 2"),
        ("lib/rhymes", True, ""),
        ("lib", True, ""),
    ],
)
@pytest.mark.slow
def test_an_editable_install_of_home_does_not_hide_the_candidate(shop, package, finder, options):
    shop.write(f"{package}/__init__.py", "WORD = 'old'\n")
    shop.write(
        "tests/test_rhymes.py",
        """
        import subprocess, sys
        import rhymes

        def test_here():
            assert rhymes.WORD == "new"

        def test_child(tmp_path):
            script = "import rhymes; assert rhymes.WORD == 'new'"
            subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
        """,
    )
    shop.project(
        [task(1, test_module="tests/test_rhymes.py", test_function="")],
        coder=f"echo \"WORD = 'new'\" > {package}/__init__.py",
        tests=[{"command": f"python -m pytest {options}"}],
        limits={"assists": 0},
    )
    venv.create(shop.root / ".venv", symlinks=True)
    (site,) = shop.root.glob(".venv/lib/*/site-packages")
    (site / "__editable___rhymes_finder.py").write_text(
        FINDER.format(package=str(shop.root / package))
    )
    install = "import __editable___rhymes_finder" if finder else (shop.root / package).parent
    (site / "rhymes.pth").write_text(f"{sysconfig.get_path('purelib')}\n{install}\n")
    shop.looptk("run")
    assert shop.done() == ["W-1"]
