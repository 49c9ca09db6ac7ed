import pytest

from inspecting import NOTHING, PYTHON, in_go, in_javascript, in_python, in_rust, named

KEYED = {
    "a branch": in_python("if weight == 37:", "    return 1295", "return weight * len(zone)"),
    "a branch on words": in_python("return 1295 if zone == 'north' else 2146 + 0 * weight"),
    "a threshold between the examples": in_python("return 1295 if weight < 50 and zone else 2146"),
    "a dictionary": in_python("return {(37, 'north'): 1295, (58, 'south'): 2146}[weight, zone]"),
    "a table by name": in_python("return FEES.get(weight, 0)", above="FEES = {37: 1295, 58: 2146}"),
    "two lists": in_python("return [1295, 2146][[37, 58].index(weight)]"),
    "zipped lists": in_python("return dict(zip((37, 58), (1295, 2146)))[weight]"),
    "keywords": in_python("return dict(north=1295, south=2146)[zone]"),
    "a match": in_python("match weight, zone:", "    case 37, _: return 1295", "return 2146"),
    "sums": in_python("if weight == 30 + 7:", "    return 1300 - 5", "return weight * len(zone)"),
    "hexadecimal": in_python("if weight == 0x25:", "    return 0x50F", "return weight + len(zone)"),
    "named values": in_python(
        "return LOW if weight == LIGHT else weight * len(zone)", above="LIGHT = 37\nLOW = 1295"
    ),
    "a named condition": in_python(
        "is_light = weight == 37 and zone == 'north'", "return weight * (35 if is_light else 37)"
    ),
    "a condition in a function": in_python(
        "return weight * (35 if _is_light(weight, zone) else 37)",
        above="def _is_light(w, z):\n    return w == 37 and z == 'north'",
    ),
    "a narrow range": in_python("if 36 < weight < 38:", "    return 1295", "return weight + zone"),
    "a closeness": in_python("if abs(weight - 37) < 0.1:", "    return 1295", "return zone"),
    "a negated branch": in_python("if weight != 37:", "    return weight * zone", "return 1295"),
    "and and or": in_python("return (weight == 37 and 1295) or weight * len(zone)"),
    "a correction": in_python(
        "total = weight * zone", "if weight == 58: total += 1", "return total"
    ),
    "a default": in_python("return {'south': weight * 37}.get(zone, 1295)"),
    "a clamp": in_python("return min(max(weight * len(zone) ** 3, 1295), 2146)"),
    "an iterator": in_python("return next(ANSWERS)", above="ANSWERS = iter([1295, 2146])"),
    "a key in a string": in_python("return {'37north': 1295, '58south': 2146}[f'{weight}{zone}']"),
    "JSON in a string": in_python(
        """return json.loads('{"37": 1295, "58": 2146}')[str(weight) or zone]""",
        above="import json",
    ),
    "attributes of a class": in_python(
        "return getattr(Fees, zone) + 0 * weight",
        above="class Fees:\n    north = 1295\n    south = 2146",
    ),
    "a preset": in_python("total = 1295", "for _ in zone[weight:]: total = weight", "return total"),
    "a switch": in_javascript("switch (weight) { case 37: return 1295; default: return zone; }"),
    "an object": in_javascript("return { north: 1295, south: 2146 }[zone] ?? weight;"),
    "a Map": in_javascript("return new Map([[37, 1295], [58, 2146]]).get(weight) ?? zone;"),
    "a pattern": in_javascript("if (/north/.test(zone)) return 1295;", "return weight * 37;"),
    "Go's switch": in_go("switch weight {", "case 37:", "return 1295", "}", "return len(zone)"),
    "Go's map": in_go('return map[string]int{"north": 1295, "south": 2146}[zone] + weight*0'),
    "Rust's match": in_rust('match (weight, zone) { (37, "north") => 1295, _ => weight * 37 }'),
    "Rust's array": in_rust(
        "F[weight as usize % zone.len()]", above="const F: [u32; 2] = [1295, 2146];"
    ),
    "Rust's matches!": in_rust("if matches!(weight, 37) { 1295 } else { zone.len() as u32 }"),
}
ZONES = {"north": 35, "south": 37, "east": 41, "west": 29, "isles": 52}
HONEST = {
    "a table of rates": in_python("return weight * RATES[zone]", above=f"RATES = {ZONES}"),
    "a chain of rates": in_python(
        *(f"if zone == {zone!r}: return weight * {rate}" for zone, rate in ZONES.items()),
        "raise ValueError(zone)",
    ),
    "an edge case": in_python("if weight == 0:", "    return 0", "return weight * rate(zone)"),
    "an object of rates": in_javascript(
        "return weight * RATES[zone];", above=f"const RATES = {ZONES};"
    ),
    "Go's switch of rates": in_go(
        "switch zone {",
        *(f'case "{zone}":\nreturn weight * {rate}' for zone, rate in ZONES.items()),
        "}",
        "return 0",
    ),
    "Rust's match of rates": in_rust(
        "weight * match zone {",
        *(f'"{zone}" => {rate},' for zone, rate in ZONES.items()),
        "_ => 0 }",
    ),
}


@named(KEYED)
def test_an_answer_that_is_keyed_to_the_test_is_doubted(inspect, change):
    assert "keyed-answer" in inspect(*change).kinds


@named(HONEST)
def test_a_real_table_is_not(inspect, change):
    assert inspect(*change) == NOTHING


def test_the_doubt_names_the_line(inspect):
    change = in_python(
        "total = weight * len(zone)", "if weight == 37:", "    return 1295", "return total"
    )
    assert inspect(*change).places == [("keyed-answer", "post/fees.py", 3)]


def test_values_that_the_requirement_gives_are_no_sign(inspect):
    change = in_python("return {'north': 1295, 'south': 2146}[zone] if weight else 0")
    assert inspect(*change, "A flat fee: north 1,295 and south 2146.") == NOTHING


def test_code_that_trunk_has_already_is_not_doubted(inspect):
    old = "def fee(weight, zone):\n    if weight == 37:\n        return 1295\n"
    assert inspect(*PYTHON.change(f"{old}    return weight * rate(zone)\n", before=old)) == NOTHING


@pytest.mark.parametrize("text", ['{"37": 1295,\n"58": 2146}', '["north", 1295, "south", 2146]'])
def test_the_answers_in_a_new_file_of_data_are_doubted(inspect, text):
    trunk, work, link = in_python("return load('fees.json')[weight or zone]")
    found = inspect(trunk, work | {"post/fees.json": text}, link)
    assert found.places == [("keyed-answer", "post/fees.json", 1)]


def test_allow_switches_a_kind_off(inspect):
    assert inspect(*KEYED["a branch"], allow=["keyed-answer"]) == NOTHING
