import shlex
import subprocess
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from looptk.text import argument, one_line, slug

ODD = [
    "../x",
    "a b",
    "-x",
    ".",
    "..",
    "a..b",
    "a.",
    "a.lock",
    "@",
    "a@{1}",
    "a/b",
    "~^:?*[\\",
    "a\nb",
    "é" * 300,
]


@pytest.mark.parametrize("name", ODD)
def test_an_odd_id_is_safe_in_a_ref(name):
    done = subprocess.run(["git", "check-ref-format", f"refs/heads/loop/{slug(name)}"])
    assert done.returncode == 0


@pytest.mark.parametrize("name", ODD)
def test_an_odd_id_is_safe_in_a_path(name):
    spelled = slug(name)
    assert "/" not in spelled
    assert spelled[0] not in ".-"
    assert len(spelled) <= 120


@pytest.mark.parametrize("name", ODD)
def test_an_odd_id_is_safe_in_a_command(name):
    expected = ["--", name] if name.startswith("-") else [name]
    assert shlex.split(argument(name)) == expected


def test_a_usual_id_is_unchanged():
    assert slug("REQ-A_1.2") == "REQ-A_1.2"


def test_long_ids_stay_apart():
    assert slug("a" * 200 + "1") != slug("a" * 200 + "2")


@given(st.text("a%2E./- é", max_size=12))
def test_different_ids_never_share_a_slug(name):
    assert unquote(slug(name)) == name


def test_one_line_drops_escapes():
    assert one_line("\x1b[31mred\x1b[0m\r\nand\0") == "red and\ufffd"


def test_one_line_cuts_at_a_word():
    assert one_line("one two three four", 12) == "one two…"
