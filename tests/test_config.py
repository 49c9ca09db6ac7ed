import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk import config
from looptk.errors import FileError


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_editors_save_them(codec):
    text = "copy: .env\r\ntests:\r\n  timeout: 5\r\ngates:\r\n  clean: '! grep é'\r\n"
    found = config.parse(text.encode(codec))
    assert found.copy == (".env",)
    assert found.tests[0].timeout == 5
    assert found.gates == {"clean": "! grep é"}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("trunk: main\nlimits:\n  asists: 2", 3, "Did you mean assists?"),
        ("limits:\n  tasks: 0", 2, "more than 0"),
        ("limits:\n  tasks: true", 2, "whole number"),
        ("limits:\n  tasks: '4'", 2, "write 4 without quotes"),
        ("\ncopy: [../secret]", 2, "inside the repository"),
        ("trunk: a\ntrunk: b", 2, "duplicate key"),
        ("limits:\n\ttasks: 1", 2, "not valid YAML"),
        ("gates:\n  clean: ! grep -r TODO", 2, "in quotes"),
        ("protect:\n  - !tests/data", 2, "leading `!`"),
        ('setup: "\\ud800"', 1, "must be text"),
        ("gates:\n  tidy:\n    usse: words", 3, "Did you mean use?"),
        ("lanes: 2\ntrunk:\xa0main\npush: true", 2, "no-break space"),
        ("limits:\n\xa0\xa0tasks: 1", 2, "no-break space"),
        ("- a", 1, "must be a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, words):
    with pytest.raises(FileError) as caught:
        config.parse(text.encode())
    assert str(caught.value).startswith(f".looptk.yaml:{line}: ")
    assert words in str(caught.value)


PARTS = [
    "tests: ",
    "gates: ",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "? ",
    "&a ",
    "*a",
    "<<: ",
    "!!set ",
    "2030-13-01",
    ".nan",
]


@given(st.lists(st.sampled_from(PARTS), max_size=8))
def test_any_yaml_gives_settings_or_a_clear_error(parts):
    try:
        assert config.parse("".join(parts).encode()).tests
    except FileError as error:
        assert str(error).startswith(".looptk.yaml")


def multiplying(first, next_one):
    """Return ten anchors, each of which holds the one before it nine times."""
    lines = [f"a0: &a0 {first}"]
    for n in range(1, 10):
        lines.append(f"a{n}: &a{n} " + next_one.format(",".join([f"*a{n - 1}"] * 9)))
    return "\n".join(lines)


@pytest.mark.parametrize(
    "text",
    [multiplying("[x]", "[{}]"), multiplying("{x: y}", "{{<<: [{}]}}"), "copy: &a [*a]"],
    ids=["lists", "merges", "itself"],
)
def test_an_alias_bomb_is_refused_in_a_line(text):
    with pytest.raises(FileError, match="aliases") as caught:
        config.parse(text.encode())
    assert len(str(caught.value)) < 200


def test_an_ordinary_alias_works():
    found = config.parse(b"agents:\n  coder: &same {command: x}\n  reviewer: *same\n")
    assert found.agents.reviewer[0].command == "x"
