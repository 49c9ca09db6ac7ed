import pytest

from looptk.referee import new_tests, xfail

MARK = "@pytest.mark.xfail(strict=True)\n"
TEST = "def test_a():\n    assert a()\n"
OTHER = f"\n\n{MARK}def test_b():\n    assert b()\n"
CASES = [
    (f"import pytest\n\nfrom m import a\n\n\n{MARK}{TEST}", f"from m import a\n\n\n{TEST}"),
    (f"import pytest\n\n\n# why\n{MARK}{TEST}{OTHER}", f"import pytest\n\n\n# why\n{TEST}{OTHER}"),
    (
        f"import os\n\nimport pytest\nimport m\n\n\n{MARK}{TEST}",
        f"import os\n\nimport m\n\n\n{TEST}",
    ),
    (
        f'"""Doc."""\n\nimport pytest\n\npytestmark = pytest.mark.xfail\n\n\n{TEST}',
        f'"""Doc."""\n\n\n{TEST}',
    ),
    (
        f"from pytest import mark, raises\n@mark.xfail\n@slow\n{TEST}",
        f"from pytest import raises\n@slow\n{TEST}",
    ),
    (
        f"import pytest\n{MARK}class TestA:\n    def test_a(self): ...\n",
        "class TestA:\n    def test_a(self): ...\n",
    ),
    (f"import pytest\n@pytest.mark.xfail(WINDOWS, reason='paths')\n{TEST}", None),
    (f"import pytest\npytestmark = pytest.mark.xfail\n{TEST}def test_b(): ...\n", None),
    ("def broken(:", None),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "after"), CASES)
def test_exactly_the_linked_tests_markers_go(before, after, newline):
    source = before.replace("\n", newline).encode()
    unmarked = xfail.removed(source, lambda name: name.endswith("test_a"))
    assert unmarked.decode() == (after or before).replace("\n", newline)


@pytest.mark.parametrize(
    ("new", "allowed"),
    [
        (f"from m import a, b\n{TEST}{OTHER}", True),
        (f"from m import a\n{TEST}def test_a(): ...\n", False),
        (f"from m import a\n{MARK}{TEST}", False),
    ],
)
def test_a_tester_may_only_add(new, allowed):
    old = f"from m import a\n{TEST}"
    assert new_tests.only_adds("tests/test_a.py", old.encode(), new.encode()) is allowed
