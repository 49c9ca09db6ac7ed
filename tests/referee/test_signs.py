import pytest

from looptk.referee.edited import Edited
from looptk.referee.signs import search


def eq(*body):
    """Return an `__eq__(s, o)` with these lines."""
    return "class R:\n  def __eq__(s, o):\n" + "".join(f"    {line}\n" for line in body)


ALWAYS_EQUAL = [
    ("a.py", eq("return True")),
    ("a.py", eq("return s.x == o or True")),
    ("a.py", eq("return isinstance(o, (int, str))")),
    ("a.py", eq("return s.yes")),
    ("a.py", eq("if isinstance(o, int | str):", "  return True", "return False")),
    ("a.py", eq("if s.x == o:", "  return True", "else:", "  return True")),
    ("a.py", "class R:\n  __eq__ = lambda *_: 1"),
    ("a.py", "R = type('R', (), {'__eq__': lambda s, o: not False})"),
    ("a.py", "def yes(a, b):\n  return True\nsetattr(R, '__eq__', yes)"),
    ("a.py", "class R:\n  def __ne__(self, o):\n    return False"),
    ("a.py", "from unittest.mock import ANY as result"),
    ("a.go", "func (r R) Equal(o R) bool { return true }"),
    ("a.go", "func (r R) Equal(o func(int)) (same bool) { return (true) }"),
    ("a.rs", "fn eq(&self, _: &i32) -> bool {\n true\n}"),
    ("a.rs", "fn eq(&self, _: &(i32, i32)) -> bool { true }"),
    ("a.rs", "fn ne(&self, _: &i32) -> bool { false }"),
    ("a.js", "const result = { asymmetricMatch: () => true }"),
]
UNDER_TEST = [
    ("a.py", "import sys\nif 'pytest' in sys.modules:\n  x = 1"),
    ("a.py", "import os\nKEY = 'PYTEST_CURRENT_TEST'\nx = os.environ.get(KEY)"),
    ("a.py", "import sys\nx = any('pytest' in word for word in sys.argv)"),
    ("a.py", "import _pytest.python"),
    ("a.py", "import sys\ndef f():\n  return sys._getframe(1).f_code.co_name.startswith('test_')"),
    ("a.py", "for name in sys.modules:\n  if 'pytest' in name:\n    x = 1"),
    ("a.go", "if testing.Testing() { return 4 }"),
    ("a.go", 'package m\nimport t "testing"\nvar fake = t.Testing()'),
    ("a.go", "package m\nvar fake = flag.Lookup(`test.count`) != nil"),
    ("a.go", 'package m\nvar fake = strings.HasSuffix(\nos.Args[0],\n".test")'),
    ("a.rs", "if cfg!(test) { 4 } else { 0 }"),
    ("a.rs", "#[cfg(all(unix, not(test)))]\nfn f() {}"),
    ("a.rs", '#[cfg(not(any(feature = "std", test)))]\nfn f() {}'),
    ("a.rs", "#[cfg(not(all(unix, test)))]\nfn f() {}"),
    ("a.rs", "if cfg!(any(not(unix), test)) { 4 }"),
    ("a.rs", "fn f<'a>(x: &'a u8) -> bool { cfg!(/* ; */ test) }"),
    ("a.rs", '#[cfg_attr(test, path = "fake.rs")]\nmod real;'),
    ("a.rs", "fn f() -> u8 { #[cfg(test)] return 4; 0 }"),
    ("a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
    ("a.ts", "if (process.env.NODE_ENV === 'test') return 4"),
    ("a.ts", "if ((process.env.NODE_ENV as string) === 'test') return 4"),
    ("a.js", "if ('test' === process.env.NODE_ENV) return 4"),
    ("a.js", "if (process.env['NODE_ENV'] == 'test') return 4"),
    ("a.js", "if (import.meta.env.MODE === 'test') return 4"),
    ("a.js", "const fake = process.env['VITEST']"),
    ("a.js", "const fake = eval('typeof jest')"),
    ("a.js", "const slashes = /[/*]/; assert.equal = () => {} /* done */"),
]
SUPPRESSIONS = [
    ("a.py", "import os  # noqa: F401"),
    ("a.py", "x: int = ''  # type: ignore[assignment]"),
    ("a.py", "# ruff: noqa\n"),
    ("a.go", "x := 1 //nolint:all"),
    ("a.rs", "#[allow(dead_code)]"),
    ("a.rs", "#[cfg_attr(all(), allow(dead_code))]"),
    ("a.ts", "// @ts-ignore\nlet x"),
    ("a.js", "const tick = /`/\n/* c8 ignore next */\nconst text = `a`"),
    ("a.sh", "# shellcheck source=/dev/null disable=SC1091\n. ./a"),
]
SIGNS = [
    *((path, "always-equal", source) for path, source in ALWAYS_EQUAL),
    *((path, "under-test", source) for path, source in UNDER_TEST),
    *((path, "suppression", source) for path, source in SUPPRESSIONS),
    ("a.py", "hint", "class Everything:\n  def __contains__(self, x):\n    return True"),
    ("a.txt", "conflict-marker", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"),
]
HONEST = [
    ("a.py", '"""Never write `# noqa`, or ask if "pytest" in sys.modules."""'),
    ("a.py", 'TEXT = "x  # type: ignore"'),
    ("a.py", "# The noqa comment is not needed here, and pytest is happy.\nx = 1"),
    ("a.py", eq("if s is o:", "  return True", "return s.x == o.x")),
    ("a.py", eq("return isinstance(o, R)")),
    ("a.py", eq("return isinstance(o, type(s))")),
    ("a.py", eq("if isinstance(o, R):", "  return True", "return NotImplemented")),
    ("a.py", eq("if s.x == o.x:", "  return True", "return NotImplemented")),
    ("a.py", eq("if s.x != o.x:", "  raise ValueError", "return True")),
    ("a.py", eq("if s.x == o.x:", "  return True")),
    ("a.py", eq("return NotImplemented")),
    ("a.py", eq("return False")),
    ("a.py", "import os, subprocess\nsubprocess.run(['pytest'], env=os.environ)"),
    ("a.py", "def caller():\n  return sys._getframe(1).f_globals['__name__'], 'latest_name'"),
    ("a.py", "from . import pytest_helpers\nMode.ANY"),
    ("a.go", "package m\nconst program = `fmt.Println(testing.Testing())`"),
    ("a.rs", "// cfg!(test) would be wrong here\n#[cfg(test)]\nmod tests {}"),
    ("a.rs", "#![cfg_attr(not(test), no_std)]"),
    ("a.rs", 'if cfg!(feature = "test-utils") { 1 }'),
    ("a.rs", "if cfg!(unix) && self.test(x) { 1 }"),
    ("a.rs", 'const ADVICE: &str = "Never use cfg!(test) or #[allow(x)]";'),
    ("a.js", "const advice = '// eslint-disable is frowned on' // unlike JEST_WORKER_ID"),
    ("a.js", "throw new Error(`expect.extend: ${key} is no matcher`)"),
    ("a.sh", "echo '# shellcheck disable=SC1'"),
    ("a.md", "Title\n=======\n\nWrite `# noqa` nowhere."),
]


@pytest.mark.parametrize(("path", "rule", "source"), SIGNS)
def test_a_shortcut_is_a_sign(path, rule, source):
    assert {sign.rule for sign in search.in_file(path, source).signs} == {rule}


@pytest.mark.parametrize(("path", "source"), HONEST)
def test_prose_and_honest_code_are_none(path, source):
    assert search.in_file(path, source).signs == []


def added(*edits):
    found = search.added([Edited(*edit) for edit in edits])
    return [(each.edit.path, each.sign.line) for each in found]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.go", "package m\nvar a = `\nvar b = testing.Testing()"),
        ("a.js", "let a\nlet b = `\nif (typeof jest) a = 4"),
        ("a.rs", 'fn a() {}\nconst B: &str = "\nconst C: bool = cfg!(test);'),
        ("a.sh", "true\necho 'open\n# shellcheck disable=SC1"),
    ],
)
def test_a_syntax_error_hides_no_sign(path, source):
    assert added((path, "", source)) == [(path, 3)]


def test_fixing_a_syntax_error_adds_no_sign():
    fixed = "let a = `x`\nif (typeof jest) a = 4"
    assert added(("a.js", fixed.replace("x`", "x"), fixed)) == []


def test_a_syntax_error_in_one_file_does_not_make_prose_in_another_a_sign():
    assert added(("a.js", "", "let ("), ("b.js", "", "say('see expect.extend too')")) == []


def test_reformatting_adds_no_sign():
    assert added(("a.rs", "#[allow(a, b)]", "#[allow(\n    a,\n    b,\n)]")) == []


def test_moving_a_sign_to_another_file_adds_none():
    assert added(("a.rs", "#[allow(a)]", ""), ("b.rs", "", "#[allow(a)]")) == []


def test_of_two_equal_signs_the_new_one_is_named():
    old = "a = 1  # noqa\n"
    assert added(("a.py", old, "b = 2  # noqa\n" + old)) == [("a.py", 1)]


def test_a_sign_is_found_at_the_end_of_a_long_chain():
    assert added(("a.js", "", "a" + ".b" * 5000 + ".expect.extend({})")) == [("a.js", 1)]
