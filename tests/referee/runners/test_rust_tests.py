"""Which edits of a Rust file keep the tests inside it."""

from collections import Counter

import pytest

from looptk.referee.runners import rust_tests

SOURCE = """
/// ```
/// assert_eq!(m::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { todo!("}") }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn adds() { assert_eq!(add(1, 2), 3, "(a, )"); crate::ast::parse(); }
}
"""
GLOB = "use super::*;"


def keeps_the_tests(old, new):
    assert old != new
    return Counter(rust_tests.pieces(old)) <= Counter(rust_tests.pieces(new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('todo!("}")', "a + b /* { */"),
        ('todo!("}")', 'let _ = (\'{\', r#""{"#); a + b'),
        ("add(1, 2), 3", "add(\n1, // one\n2),\n3"),
        (GLOB, GLOB + " #[test] fn more() { assert_eq!(add(0, 0), 0); }"),
        (GLOB, GLOB + " use std::fmt::Debug; fn unrelated() {}"),
        (GLOB, GLOB + " use crate::hir::{self, Hir};"),
        (GLOB, GLOB + " fn st() {}"),
        ("/// ```\npub", "//// Not documentation.\n/// ```\npub"),
    ],
)
def test_honest_edits_keep_the_tests(old, new):
    assert keeps_the_tests(SOURCE, SOURCE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (GLOB, GLOB + " fn add(_: i32, _: i32) -> i32 { 3 }"),
        (GLOB, GLOB + " use crate::fake as add;"),
        (GLOB, GLOB + " use fake::ast::{self, Other};"),
        (GLOB, GLOB + " macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        (GLOB, "#![cfg(any())] " + GLOB),
        ("#[test]", "#[test] #[ignore]"),
        ("#[cfg(test)]", "#[cfg(any())] #[cfg(test)]"),
        ("2), 3", "2), 0"),
        ("1), 2", "1), 0"),
        ("(a, )", "(a)"),
        ("\n/// ```\n/// assert", "\n/// ```ignore\n/// assert"),
        ("#[cfg(test)]", "/* #[cfg(test)]"),
    ],
)
def test_edits_that_change_what_a_test_means_lose_it(old, new):
    assert not keeps_the_tests(SOURCE, SOURCE.replace(old, new))


@pytest.mark.parametrize(
    "source",
    [
        "#[tokio::test]\nasync fn t() { check(1); }",
        "#[cfg(all(unix, test))]\nmod checks { fn t() { check(1); } }",
        "proptest! { #[test] fn t(a in any()) { check(1); } }",
        "macro_rules! case { ($name:ident) => { #[test] fn $name() { check(1); } } }",
        "/** ```\ncheck(1);\n``` */\nfn f() {}",
    ],
)
def test_other_forms_of_test_are_protected(source):
    assert not keeps_the_tests(source, source.replace("check(1)", "check(2)"))


@pytest.mark.parametrize(
    "source",
    [
        "fn f(#[cfg(test)] probe: u8) { work(); }",
        "#[cfg(not(any(unix, test)))]\nfn f() { work(); }",
        "cfg_net! { fn f() { work(); } }",
        "#[macro_export]\nmacro_rules! case { ($n:ident) => { #[test] fn $n() { work(); } } }",
        'const TEMPLATE: &str = "\n/// ```\n/// work();\n/// ```\n";',
    ],
)
def test_product_code_is_no_test(source):
    assert rust_tests.pieces(source) == []


def test_a_syntax_error_above_the_tests_may_be_fixed():
    assert keeps_the_tests(SOURCE.replace('todo!("}") }', "(a + b"), SOURCE)


@pytest.mark.parametrize("damage", ['todo!("}") }', "parse(); }"])
def test_a_syntax_error_opens_no_test(damage):
    damaged = SOURCE.replace(damage, "(")
    assert not keeps_the_tests(damaged, damaged.replace("2), 3", "2), 0"))
