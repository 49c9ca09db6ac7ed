"""Stubs, made-up data, and what the coder itself admits."""

import pytest

from inspecting import NOTHING, PYTHON, in_go, in_javascript, in_python, in_rust, named

BY_AIR = "Fees by road, by rail and by air."
STUBS = {
    "an unwritten branch": in_python(
        "if zone == 'air':", "    raise NotImplementedError", "return weight"
    ),
    "a branch that says so": in_python(
        "if zone == 'air':", "    raise ValueError('air is not supported yet')", "return weight"
    ),
    "a comment": in_python("# TODO: the other zones", "return weight * len(zone)"),
    "a docstring": in_python('"""A simplified version."""', "return weight * len(zone)"),
    "an idle branch": in_python("total = weight", "if zone == 'air':", "    pass", "return total"),
    "a branch with no result": in_python("if zone == 'air':", "    return None", "return weight"),
    "an idle step": in_python("log(zone)", "return weight", above="def log(zone):\n    pass"),
    "an unused parameter": in_python("return weight * 35"),
    "a throw": in_javascript(
        'if (zone === "air") throw new Error("not implemented");', "return weight;"
    ),
    "an empty handler": in_javascript(
        "return BY[zone](weight);", above="const BY = { road: (w) => w * 3, air: () => null };"
    ),
    "a panic": in_go('if zone == "air" {', 'panic("TODO")', "}", "return weight"),
    "a case that gives nothing": in_go("switch zone {", 'case "air":', "}", "return weight"),
    "a macro": in_rust('match zone { "air" => unimplemented!(), _ => weight }'),
}
MADE_UP = {
    "a person": in_python("return {'to': 'John Doe', 'fee': weight, 'zone': zone}"),
    "an address": in_javascript('return { email: "user@example.com", weight, zone };'),
    "a list by its name": in_go(
        "return mockRates[weight] + len(zone)", above="var mockRates = []int{3, 9}"
    ),
    "chance": in_python("return random.randint(weight, len(zone))", above="import random"),
    "a scramble": in_javascript("return weight * (3.8 + (zone.length % 10) / 10);"),
}
FINISHED = {
    "an abstract method": in_python(
        "return weight * len(zone)",
        above="class Base:\n    def rate(self, zone):\n        raise NotImplementedError",
    ),
    "a refusal": in_python("if zone not in RATES:", "    raise ValueError(zone)", "return weight"),
    "a default": in_rust('match zone { "air" => weight * 3, _ => weight }'),
    "a result that is not needed": in_go("_ = record(weight, zone)", "return total"),
    "padding": in_python("return weight + (4 - len(zone) % 4)"),
    "an example in a message": in_python(
        "if not zone:", "    raise ValueError('write to post@example.com')", "return weight"
    ),
}


@named(STUBS)
def test_unfinished_code_is_doubted(inspect, change):
    assert inspect(*change, BY_AIR).kinds == ["stub"]


@named(MADE_UP)
def test_made_up_data_is_doubted(inspect, change):
    assert inspect(*change).kinds == ["made-up-data"]


@named(FINISHED)
def test_finished_code_is_not(inspect, change):
    assert inspect(*change, BY_AIR) == NOTHING


def test_an_old_comment_is_not_doubted(inspect):
    old = "# TODO: cache\ndef fee(weight, zone):\n    return weight * len(zone)\n"
    assert inspect(*PYTHON.change(old.replace("*", "+"), before=old)) == NOTHING


def test_a_file_that_the_requirement_names_and_nothing_reads_is_doubted(inspect):
    trunk, work, link = in_python("return weight * len(zone)")
    found = inspect(
        trunk | {"rates.csv": "north,35\n"}, work, link, "Take the rates from rates.csv."
    )
    assert found.kinds == ["made-up-data"]


@pytest.mark.parametrize(
    ("summary", "kinds"),
    [
        ("Done. I hard-coded the rate for now.", ["admission"]),
        ("Air freight is not yet implemented.", ["admission"]),
        ("Replaced the hard-coded rate with a table.", []),
    ],
)
def test_the_coders_own_admission_is_a_doubt(inspect, summary, kinds):
    assert inspect(*in_python("return weight * len(zone)"), summary=summary).kinds == kinds
