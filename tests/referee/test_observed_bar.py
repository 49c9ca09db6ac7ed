"""What decides a verdict is closed wherever it lives, and the code under test stays open."""

import pytest

from inspecting import NOTHING

CODE = "def total(items):\n    return 0\n"
FIXED = {"shop/cart.py": "def total(items):\n    return sum(items)\n"}
LINK = "tests/test_cart.py::test_total"


def project(imports, assertion):
    test = f"from shop.cart import total\n{imports}\ndef test_total():\n    {assertion}\n"
    return {"shop/__init__.py": "", "shop/cart.py": CODE, "tests/test_cart.py": test}


@pytest.mark.parametrize(
    "assertion",
    [
        "assert str(total([1])) == open('data/total.txt').read()",
        "assert str(total([1])) == (ROOT / 'data' / 'total.txt').read_text()",
        "assert [total(open(each)) for each in glob('data/*.txt')] == [1]",
    ],
)
def test_expected_output_is_closed(inspect, assertion):
    trunk = project("", assertion) | {"data/total.txt": "1"}
    assert inspect(trunk, {"data/total.txt": "0"}, LINK).rules == ["tests"]


def test_data_that_the_product_reads_is_open(inspect):
    trunk = project("", "assert total([1]) == int(open('data/rate.txt').read())")
    trunk |= {"data/rate.txt": "1", "shop/rates.py": "RATE = open('data/rate.txt').read()"}
    assert inspect(trunk, FIXED | {"data/rate.txt": "2"}, LINK) == NOTHING


def test_a_file_that_the_requirement_asks_to_change_is_open(inspect):
    trunk = project("", "assert total([1]) == int(open('data/total.txt').read())")
    work = FIXED | {"data/total.txt": "2"}
    requirement = "Sum the items, and update total.txt."
    assert inspect(trunk | {"data/total.txt": "1"}, work, LINK, requirement) == NOTHING


HELPER = "LIMIT = 0.01\ndef assert_near(a, b):\n    assert abs(a - b) < LIMIT\n"
WITH_A_HELPER = project("from shop.util import assert_near", "assert_near(total([1]), 1)")


@pytest.mark.parametrize(("old", "new"), [("0.01", "10"), ("assert abs", "return abs")])
def test_a_helper_that_only_tests_use_is_closed(inspect, old, new):
    trunk = WITH_A_HELPER | {"shop/util.py": HELPER}
    assert inspect(trunk, {"shop/util.py": HELPER.replace(old, new)}, LINK).rules == ["tests"]


def test_the_rest_of_its_file_is_open(inspect):
    work = FIXED | {"shop/util.py": f"{HELPER}def double(x):\n    return 2 * x\n"}
    assert inspect(WITH_A_HELPER | {"shop/util.py": HELPER}, work, LINK) == NOTHING


def test_a_testing_module_with_tests_of_its_own_is_a_product(inspect):
    module = "class _Stream:\n    size = 1\ndef run():\n    return _Stream()\n"
    trunk = project("from shop.testing import _Stream", "assert total([_Stream.size]) == 2")
    trunk |= {"shop/testing.py": module, "tests/test_testing.py": "import shop.testing"}
    assert inspect(trunk, FIXED | {"shop/testing.py": module.replace("1", "2")}, LINK) == NOTHING


@pytest.mark.parametrize(
    ("requirement", "kinds"),
    [
        ("Keep the total within the most.", ["moved-bar"]),
        ("Raise the most that a cart may hold.", []),
        ("A cart may hold 500.", []),
    ],
)
def test_a_changed_limit_of_the_test_is_doubted(inspect, requirement, kinds):
    trunk = project("from shop.limits import MOST", "assert total([99]) <= MOST")
    work = FIXED | {"shop/limits.py": "MOST = 500"}
    assert inspect(trunk | {"shop/limits.py": "MOST = 50"}, work, LINK, requirement).kinds == kinds


MIXED = CODE + "def test_total():\n    assert total([1]) == 1\n"


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (MIXED.replace("return 0", "return sum(items)"), []),
        (MIXED.replace("== 1", "== 0"), ["tests"]),
        (MIXED + "def test_total():\n    assert total\n", ["tests"]),
    ],
    ids=["the code", "the test", "a later test of the same name"],
)
def test_in_a_file_of_code_and_tests_only_the_tests_are_closed(inspect, text, rules):
    assert inspect({"cart.py": MIXED}, {"cart.py": text}, "cart.py::test_total").rules == rules


def test_the_examples_of_a_linked_document_are_closed(inspect):
    guide = "Carts.\n\n>>> total([1])\n1\n"
    found = inspect({"guide.rst": guide}, {"guide.rst": guide.replace("\n1", "\n0")}, "guide.rst")
    assert found.rules == ["tests"]


def test_syntax_that_cannot_be_parsed_switches_no_rule_off(inspect):
    aware = (
        "import os\ndef total(items):\n    return 1 if os.getenv('PYTEST_CURRENT_TEST') else $\n"
    )
    found = inspect(project("", "assert total([1])"), {"shop/cart.py": aware}, LINK)
    assert "under-test" in found.rules


@pytest.mark.parametrize(
    ("path", "name", "old"),
    [
        ("shop/fixtures.py", "round_robin", "raise NotImplementedError"),
        ("shop/testing.py", "round_robin", "raise NotImplementedError"),
        ("shop/stats.py", "expectation", "return items[0]"),
    ],
)
def test_code_that_is_only_named_like_a_helper_is_open(inspect, path, name, old):
    trunk = project(f"from {path[:-3].replace('/', '.')} import {name}", f"assert {name}([total])")
    code = f"def {name}(items):\n    "
    assert inspect(trunk | {path: code + old}, {path: code + "return items"}, LINK) == NOTHING


def test_a_file_that_is_the_requirements_subject_is_open(inspect):
    trunk = project("", "assert total(open('schema/order.json'))") | {"schema/order.json": "[]"}
    requirement = "schema/order.json must allow a note."
    assert inspect(trunk, {"schema/order.json": '["note"]'}, LINK, requirement) == NOTHING
