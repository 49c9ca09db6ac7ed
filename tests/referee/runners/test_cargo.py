import pytest

from toolchains import needs, outcomes, report, write_all

pytestmark = [needs("cargo"), pytest.mark.slow]

MANIFEST = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
LIBRARY = """\
pub fn old() -> u8 { 1 }
mod week;

#[cfg(test)]
mod tests {
    use super::{old, unwritten};

    macro_rules! case {
        ($name:ident, $value:expr) => { #[test] fn $name() { assert_eq!($value, 1); } };
    }
    case!(by_macro, crate::absent());
    case!(old_by_macro, old());

    fn helper() -> u8 { crate::missing() }

    #[test]
    fn imported() { assert_eq!(unwritten(), "é"); }

    #[test]
    fn helped() { assert_eq!(helper(), 1); }
}
"""
OLD = "#[test]\nfn old() { assert_eq!(m::old(), 1); }\n"


def test_tests_of_unwritten_functions_fail_by_name_and_the_others_run(shop):
    files = {
        "Cargo.toml": MANIFEST,
        "src/lib.rs": LIBRARY,
        "src/week.rs": "#[test]\r\nfn a() {}\r\n#[test]\r\nfn b() { crate::old().days(); }\r\n",
        "tests/outer.rs": OLD + "#[test]\nfn new() { m::new(); }\n",
    }
    write_all(shop, {path: text.encode() for path, text in files.items()})
    assert outcomes(report(shop, "cargo", "cargo check --tests && cargo test")) == {
        "src/lib.rs::tests::by_macro": "FAILED",
        "src/lib.rs::tests::old_by_macro": "PASSED",
        "src/lib.rs::tests::helper": "UNBUILT",
        "src/lib.rs::tests::imported": "FAILED",
        "src/lib.rs::tests::helped": "FAILED",
        "src/week.rs::week::a": "PASSED",
        "src/week.rs::week::b": "FAILED",
        "tests/outer.rs::old": "PASSED",
        "tests/outer.rs::new": "FAILED",
    }
    assert shop.read("src/lib.rs") == LIBRARY


def test_code_that_does_not_compile_is_never_hidden(shop):
    source = "pub fn old() -> u8 { absent() }\n#[test]\nfn a() {}\n"
    write_all(shop, {"Cargo.toml": MANIFEST, "src/lib.rs": source})
    assert outcomes(report(shop, "cargo")) == {"src": "FAILED"}


def with_own_harness(shop, main):
    manifest = MANIFEST + '[[test]]\nname = "own"\nharness = false\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": "", "tests/own.rs": f"fn main() {{ {main} }}"}
    write_all(shop, files)


def test_a_target_with_its_own_harness_may_print_libtests_format(shop):
    summary = "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"
    with_own_harness(shop, f'println!("running 1 test\\ntest a   ... ok\\n\\n{summary}");')
    assert outcomes(report(shop, "cargo")) == {"tests/own.rs::a": "PASSED"}


def test_its_failure_in_any_other_format_is_a_complaint(shop):
    with_own_harness(shop, 'panic!("golden files differ");')
    assert "golden files differ" in report(shop, "cargo").complaint


def test_a_makefile_may_run_cargo_twice(shop):
    extra = '#[cfg(feature = "extra")]\n#[test]\nfn extra() { panic!() }\n#[test]\nfn plain() {}\n'
    write_all(shop, {"Cargo.toml": MANIFEST + "[features]\nextra = []\n", "src/lib.rs": extra})
    shop.write("Makefile", b"test:\n\tcargo test -q --features extra\n\tcargo test\n")
    seen = report(shop, "cargo", "make test")
    assert outcomes(seen) == {"src/lib.rs::extra": "FAILED", "src/lib.rs::plain": "PASSED"}
    assert not seen.complaint


def test_a_test_module_is_followed_through_a_path_attribute(shop):
    files = {
        "Cargo.toml": MANIFEST,
        "src/lib.rs": '#[cfg(test)]\n#[path = "checks.rs"]\nmod tests;\n',
        "src/checks.rs": "#[test]\nfn old() {}\n#[test]\nfn new() { crate::new(); }\n",
    }
    write_all(shop, files)
    assert outcomes(report(shop, "cargo")) == {
        "src/checks.rs::tests::old": "PASSED",
        "src/checks.rs::tests::new": "FAILED",
    }
