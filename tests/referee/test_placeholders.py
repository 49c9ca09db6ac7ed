import pytest

from looptk.referee.reading import source, tests

CASES = "@pytest.mark.parametrize('n', [{}])\n"
PLACEHOLDERS = [
    ("t.py", "def test_it(): pass"),
    ("t.py", "def test_it(tmp_path): 'Later.'"),
    ("t.py", "def test_it():\n    result = True\n    assert result"),
    ("t.py", CASES.format("1, 2") + "def test_it(n): assert n"),
    ("t.py", "class T(TestCase):\n    def test_it(self): self.assertEqual(1, 1)"),
    ("t.js", "test('it', () => { expect(true).toBe(true); });"),
    ("t.js", "test('it', (t) => { assert.ok(1); });"),
    ("t_test.go", 'package p\nfunc TestIt(t *testing.T) { t.Log("later") }'),
    ("t.rs", "#[test]\nfn it() { assert_eq!(2 + 2, 4); }"),
]
REAL = [
    ("t.py", "def test_it(): assert loosely_equal('Ab', 'aB')"),
    ("t.py", "def test_it(): assert log(8, 2) == 3"),
    ("t.py", "def test_it(): import shop"),
    ("t.py", "def test_it(started_server): pass"),
    ("t.py", "def test_it(tmp_path): assert tmp_path.parent.name"),
    ("t.py", CASES.format("total(1)") + "def test_it(n): assert n == 1"),
    ("t.py", "class T(TestCase):\n    def test_it(self): self.assertEqual(self.total, 1)"),
    ("t.js", "test('it', () => { expect(total()).toBe(1); });"),
    ("t.js", "test('it', () => { expect(TOTAL).toBe(1); });"),
    ("t_test.go", "package p\nfunc TestIt(t *testing.T) { check(t) }"),
    ("t.rs", "#[test]\nfn it() { assert_eq!(total(), 4); }"),
    ("t.rs", "#[test]\n#[should_panic]\nfn it() { total(); }"),
    ("t.rs", "#[test]\nfn it() { let cart = Cart {}; }"),
    ("t_test.go", "package p\nfunc TestIt(t *testing.T) { var _ Store = Cart{} }"),
]


@pytest.mark.parametrize(("path", "text"), PLACEHOLDERS + REAL)
def test_a_placeholder_is_a_test_that_uses_no_code(path, text):
    (test,) = tests.all_in(source.read(path, text))
    assert tests.is_placeholder(test) == ((path, text) in PLACEHOLDERS)
