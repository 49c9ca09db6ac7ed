import pytest

from looptk.referee.reading import excision, source, tests

PYTHON = '''\
"""Tests."""

import json
import os

import pytest

from words import (
    once,
    twice,
)

CASES = ["a"]


def helper():
    return json.dumps(CASES)


def test_once():
    assert once(os.sep)


# Not written yet.
@pytest.mark.parametrize("text", CASES)
def test_twice(text):
    assert twice(helper())


class TestMore:
    def test_thrice(self):
        assert twice("a")
'''
PYTHON_CUT = '''\
"""Tests."""

import os

from words import (
    once,
)


def test_once():
    assert once(os.sep)
'''
SCRIPT = """\
import { describe, it } from "vitest";
import { twice, once } from "./words";
const { a, b } = require("./samples");

describe("words", () => {
  it("test_twice", () => {
    twice(b);
  });

  it("test_once", () => {
    once(a);
  });

  describe("more", () => {
    it("thrice", () => twice());
  });
});
"""
SCRIPT_CUT = """\
import { describe, it } from "vitest";
import { once } from "./words";
const { a } = require("./samples");

describe("words", () => {
  it("test_once", () => {
    once(a);
  });
});
"""
GO = """\
package words

import (
\t"strings"
\t"testing"
)

func TestTwice(t *testing.T) {
\tstrings.ToUpper(Twice())
}

func TestOnce(t *testing.T) {
\tOnce()
}
"""
GO_CUT = """\
package words

import (
\t"testing"
)

func TestOnce(t *testing.T) {
\tOnce()
}
"""
RUST = """\
use std::fmt::Debug;
use words::{once, thrice, twice};

#[test]
fn test_once() {
    once(thrice());
}

#[test]
#[should_panic]
fn test_twice() {
    twice() as &dyn Debug;
}
"""
RUST_CUT = """\
use words::{once, thrice};

#[test]
fn test_once() {
    once(thrice());
}
"""
FILES = {
    "tests/test_words.py": (PYTHON, "test_once", PYTHON_CUT),
    "words.test.js": (SCRIPT, "test_once", SCRIPT_CUT),
    "words_test.go": (GO, "TestOnce", GO_CUT),
    "tests/words.rs": (RUST, "test_once", RUST_CUT),
}


def narrowed(path, text, name, published=""):
    file = source.read(path, text)
    chosen = tests.named(file, [name])
    return excision.with_only(file, chosen, source.read(path, published), is_all_tests=True)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("path", FILES)
def test_other_tests_go_with_what_only_they_used(path, line_end):
    whole, name, cut = FILES[path]
    assert narrowed(path, whole.replace("\n", line_end), name) == cut.replace("\n", line_end)


def test_a_published_test_stays_as_it_is_published():
    both = "def test_a():\n    assert a() == {}\n\n\ndef test_b():\n    assert b()\n"
    published = "def test_a():\n    assert a() == 1\n"
    assert narrowed("test_x.py", both.format(2), "test_b", published) == both.format(1)


@pytest.mark.parametrize(
    ("path", "written", "stub"),
    [
        ("a.py", "def a():\n    return 1\n", "\n\ndef b():\n    raise NotImplementedError\n"),
        ("a.rs", "fn a() -> u8 {\n    1\n}\n", "\npub fn b() -> u8 {\n    todo!()\n}\n"),
        ("a.go", "package a\n", '\nfunc b() int {\n\tpanic("not implemented")\n}\n'),
        ("a.js", "let a;\n", '\nexport function b() {\n  throw new Error("not implemented");\n}\n'),
    ],
)
def test_an_unused_stub_is_left_out(path, written, stub):
    assert excision.without(source.read(path, written + stub), ["b"]) == written
