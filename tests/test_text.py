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
def test_an_odd_id_is_safe_in_a_ref_a_path_and_a_command(name):
    spelled = slug(name)
    assert subprocess.run(["git", "check-ref-format", f"refs/heads/loop/{spelled}"]).returncode == 0
    assert "/" not in spelled and spelled[0] not in ".-" and len(spelled) <= 120
    assert shlex.split(argument(name)) == (["--", name] if name.startswith("-") else [name])


def test_usual_ids_are_unchanged_and_long_ones_stay_apart():
    assert slug("REQ-A_1.2") == "REQ-A_1.2"
    assert slug("a" * 200 + "1") != slug("a" * 200 + "2")


@given(st.text("a%2E./- é", max_size=12))
def test_different_ids_never_share_a_slug(name):
    assert unquote(slug(name)) == name


def test_one_line_drops_escapes_and_cuts_at_a_word():
    assert one_line("\x1b[31mred\x1b[0m\r\nand\0") == "red and\ufffd"
    assert one_line("one two three four", 12) == "one two…"
