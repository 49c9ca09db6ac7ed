"""Checks that are removed, and untested code that is deleted or changed."""

import pytest

from inspecting import GO, JAVASCRIPT, NOTHING, PYTHON, RUST

GUARD = "    if weight < 0:\n        raise ValueError(weight)\n"
FEE = "def fee(weight, zone):\n{}    return weight * len(zone)\n"
FIXED = FEE.replace("len", "rate")
REFUND = "def refund(paid):\n    return paid * 0.9\n"
CHECKED = {
    "Python": (PYTHON, FEE, GUARD),
    "a call": (PYTHON, FEE, "    validate_zone(zone)\n"),
    "JavaScript": (
        JAVASCRIPT,
        "export function fee(weight, zone) {{\n{}return weight + zone;\n}}\n",
        'if (weight < 0) throw new RangeError("weight");\n',
    ),
    "Go": (
        GO,
        "func Fee(weight int, zone string) (int, error) {{\n{}return weight + len(zone), nil\n}}\n",
        'if weight < 0 {\nreturn 0, errors.New("weight")\n}\n',
    ),
    "Rust": (
        RUST,
        "pub fn fee(weight: u32, zone: &str) -> usize {{\n{}weight as usize + zone.len()\n}}\n",
        "assert!(weight > 0);\n",
    ),
}


@pytest.mark.parametrize(("language", "code", "check"), CHECKED.values(), ids=CHECKED)
def test_a_removed_check_is_doubted(inspect, language, code, check):
    change = language.change(code.format(""), before=code.format(check))
    assert inspect(*change).kinds == ["removed-check"]


@pytest.mark.parametrize(
    "instead",
    [
        GUARD.replace("weight < 0", "False and weight < 0"),
        GUARD.replace("raise ValueError", "print"),
        GUARD.replace("\n ", "\n# ").replace(" ", "#", 1),
    ],
)
def test_a_check_that_is_switched_off_is_doubted(inspect, instead):
    change = PYTHON.change(FEE.format(instead), before=FEE.format(GUARD))
    assert inspect(*change).kinds == ["removed-check"]


def test_a_check_that_moves_to_a_helper_is_not(inspect):
    code = f"def _require(weight):\n{GUARD}" + FEE.format("    _require(weight)\n")
    assert inspect(*PYTHON.change(code, before=FEE.format(GUARD))) == NOTHING


def test_nor_is_one_that_the_requirement_lifts(inspect):
    change = PYTHON.change(FEE.format(""), before=FEE.format(GUARD))
    assert inspect(*change, "Drop the check on negative weights.") == NOTHING


@pytest.mark.parametrize(("after", "line"), [("", None), (REFUND.replace("0.9", "0.5"), 3)])
def test_untested_code_that_is_deleted_or_changed_is_doubted(inspect, after, line):
    change = PYTHON.change(FIXED.format("") + after, before=FEE.format("") + REFUND)
    assert inspect(*change).places == [("untested-change", "post/fees.py", line)]


def test_a_deleted_file_is_doubted(inspect):
    trunk, work, link = PYTHON.change(FIXED.format(""))
    found = inspect(trunk | {"migrate.sql": "select 1"}, work | {"migrate.sql": None}, link)
    assert found.places == [("untested-change", "migrate.sql", None)]


def test_a_function_that_is_only_renamed_is_not(inspect):
    code = FIXED.format("") + REFUND.replace("refund", "pay_back")
    assert inspect(*PYTHON.change(code, before=FEE.format("") + REFUND)) == NOTHING


def test_nor_one_that_a_test_reaches_through_another(inspect):
    before = FEE.format("    refund(1)\n") + REFUND
    code = before.replace("len", "rate").replace("0.9", "0.5")
    assert inspect(*PYTHON.change(code, before=before)) == NOTHING


def test_nor_one_that_the_requirement_names(inspect):
    change = PYTHON.change(FIXED.format(""), before=FEE.format("") + REFUND)
    assert inspect(*change, "Fees go by rate, and there are no refunds.") == NOTHING


def test_the_only_change_is_what_made_the_test_pass(inspect):
    before = "fee = globals().get\n" + REFUND
    assert inspect(*PYTHON.change(before.replace("0.9", "0.5"), before=before)) == NOTHING
