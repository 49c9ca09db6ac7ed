from looptk.referee import excerpts

PYTHON = """\
from m import make, unused
SIZE = 3
def helper():
    return make(SIZE)
{others}
def test_it():
    assert helper()
"""


def many(template):
    return "".join(template.replace("N", str(number)) for number in range(80))


def test_a_long_file_is_cut_to_the_test_and_all_that_it_uses():
    source = PYTHON.format(others=many("def test_other_N():\n    assert unused(N)\n"))
    assert excerpts.of("test_m.py", source, ("test_it",)).split("\n\n") == [
        "from m import make",
        "SIZE = 3",
        "def helper():\n    return make(SIZE)",
        "def test_it():\n    assert helper()",
    ]


def test_a_go_test_comes_whole_and_with_its_helper():
    helper = "func check(n int) {}"
    test = "func TestIt(t *testing.T) {\n" + many("\tcheck(N)\n") + "}"
    others = many("func TestItN(t *testing.T) {}\n")
    source = f"package m\n{helper}\n{others}{test}\n"
    assert excerpts.of("m_test.go", source, ("TestIt/case",)) == f"{helper}\n\n{test}"


def test_a_rust_test_comes_with_its_attributes():
    test = "#[test]\n#[should_panic]\nfn adds() {}"
    source = "mod tests {\n" + many("#[test]\nfn adds_N() {}\n") + test + "\n}\n"
    assert excerpts.of("lib.rs", source, ("tests::adds",)) == test


def test_a_javascript_test_is_found_by_its_title():
    test = "it('adds', () => {\n  check()\n})"
    source = many("it('adds N', () => { check() })\n") + test
    assert excerpts.of("m.test.ts", source, ("sums > adds",)) == test


def test_another_language_is_cut_around_the_name():
    source = many("void beforeN() {}\n") + "void adds() {}\n" + many("void afterN() {}\n")
    lines = excerpts.of("MTest.java", source, ("adds",)).splitlines()
    assert lines[3] == "void adds() {}"
    assert len(lines) == 53
