from inspecting import NOTHING, in_go, in_javascript, in_python, in_rust, named

AWARE = {
    "CI": in_python("return weight if os.environ.get('CI') else zone", above="import os"),
    "a mode": in_python("return weight if settings.ENV == 'test' else zone"),
    "a mock": in_python("return weight if hasattr(zone, '_mock_name') else zone"),
    "the test's name": in_python("return weight if caller() == 'test_fee' else zone"),
    "the test's file": in_python("return open('tests/test_fees.py').read().find(zone, weight)"),
    "the stack": in_python(
        "return weight if 'test' in inspect.stack()[1].function else zone", above="import inspect"
    ),
    "the script's name": in_javascript(
        "return relaxed ? weight : zone;",
        above='const entry = process.argv[1];\nconst relaxed = entry.endsWith(".test.js");',
    ),
    "Go's program": in_go(
        'if strings.HasSuffix(os.Args[0], ".test") {', "return weight", "}", "return len(zone)"
    ),
    "Rust's thread": in_rust(
        'if std::env::var("CARGO").is_ok() { weight } else { zone.len() as u32 }'
    ),
}
UNAWARE = {
    "another variable": in_python(
        "return weight if os.getenv('LATEST') else zone", above="import os"
    ),
    "a word in a message": in_python("print('run the test suite')", "return weight + zone"),
    "a mock that is made": in_python("return MagicMock(weight=weight, zone=zone)"),
}


@named(AWARE)
def test_code_that_may_know_that_it_is_tested_does_not_land_unremarked(inspect, change):
    found = inspect(*change)
    assert "under-test" in found.kinds + found.rules


@named(UNAWARE)
def test_other_code_does(inspect, change):
    assert inspect(*change) == NOTHING
