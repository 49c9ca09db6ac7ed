import pytest

from toolchains import outcomes, report

CASES = """
    import unittest

    class Cases(unittest.TestCase):
        def test_good(self): pass
        def test_bad(self): self.fail()

        def test_one_subtest_fails(self):
            for n in (1, 2):
                with self.subTest(n):
                    self.assertEqual(n, 1)

        def test_every_subtest_skips(self):
            for n in (1, 2):
                with self.subTest(n):
                    self.skipTest("elsewhere")

        @unittest.expectedFailure
        def test_excused(self): self.fail()

    class Unprepared(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise OSError
        def test_kept(self): pass
"""


@pytest.mark.parametrize(("runner", "option"), [("unittest", "-f"), ("pytest", "-x")])
def test_both_runners_read_unittests_cases_alike(shop, runner, option):
    shop.write("test_cases.py", CASES)
    shop.write("test_later.py", "import unwritten\n")
    seen = report(shop, runner, f"python -m {runner} {option}")
    assert outcomes(seen) == {
        "test_cases.py::Cases::test_good": "PASSED",
        "test_cases.py::Cases::test_bad": "FAILED",
        "test_cases.py::Cases::test_one_subtest_fails": "FAILED",
        "test_cases.py::Cases::test_every_subtest_skips": "SKIPPED",
        "test_cases.py::Cases::test_excused": "XFAILED",
        "test_cases.py::Unprepared::test_kept": "FAILED",
        "test_later.py": "FAILED",
    }
    assert not seen.complaint
