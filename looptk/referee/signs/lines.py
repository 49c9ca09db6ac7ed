"""Signs found by pattern.

This reads the languages for which looptk has no grammar. It also gives a second reading where a
grammar could not read a whole file, so that a syntax error hides no sign.
"""

import posixpath
import re

from looptk.referee.signs import directives
from looptk.referee.signs.sign import EQUALITY, MARKER, SUPPRESSION, UNDER_TEST, Sign

_CONFLICT = r"(?ms)^<{7}(?: |$).*?^={7}\r?$.*?^>{7}(?: |$)"
_HASH_DIRECTIVE = r"#\s*((?:shellcheck disable|rubocop:disable)[^\n]*)"
_COMMENT_OR_STRING = r"""(?sx)
    (?P<comment> //[^\n]* | /\*.*?\*/ )
    | " (?:\\.|[^"\\\n])* "
    | ` [^`]* `
    | ' (?:\\.|[^'\\\n])* '
"""

_GO_ASKS_ABOUT_TESTS = r"""(?x)
    testing\.Testing\(\)
    | Lookup\("test\.\w+"\)
    | "-?test\.(?:v|run|paniconexit0)"
    | Args\[0\] .* "\.test"
"""
_GO_EQUAL = r"func\s*\([^)]*\)\s*Equal\([^)]*\)\s*bool\s*\{\s*return\s+true\s*\}"

_RUST_ASKS_ABOUT_TESTS = r"""(?x)
    cfg! \s* \( (?: "[^"]*" | [^;{")] | \)\s*, )*? \btest\b
    | \bcfg \s* \( [^\]]*? \bnot \s* \( \s* (?:any\s*\(\s*)? test\b
    | cfg_attr \s* \( \s* (?:not\s*\(\s*)? test\b [\s),]* path\b
    | macro_rules! \s* assert(?:_eq|_ne)?\b
"""
_RUST_STATEMENT_FOR_TESTS = r"#\[cfg\(test\)\]\s*(?:pub(?:\(\w+\))?\s+)?(?:return|\{|let\b)"
_RUST_EQ = r"fn\s+eq\s*\([^)]*\)\s*->\s*bool\s*\{\s*(?:return\s+)?true;?\s*\}"
_RUST_NE = r"fn\s+ne\s*\([^)]*\)\s*->\s*bool\s*\{\s*(?:return\s+)?false;?\s*\}"
_RUST_ALLOW = r"#!?\[(?:cfg_attr\([^\]]*?,\s*)?(?:allow|expect)\([^\]]*\]|#\[rustfmt::skip\]"

_SCRIPT_RUNNER_VARIABLE = (
    r"\b(?:JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST\w*)\b|\bimport\.meta\.jest\b"
)
_SCRIPT_MODE_IS_TEST = r"""(?x)
    (?:NODE_ENV|env\.MODE|npm_lifecycle_event) (?:['"]\])? \s* [!=]==? \s* ['"`]test['"`]
"""
_SCRIPT_TEST_IS_MODE = r"""(?x)
    ['"`]test['"`] \s* [!=]==? \s* [\w.?]* (?:\[['"])? (?:NODE_ENV|env\.MODE)\b
"""
_SCRIPT_REACHES_FOR_THE_RUNNER = r"""(?x)
    \btypeof \s+ (?:jest|vi|describe|expect)\b
    | \bexpect\.(?:extend|anything)\b
    | \bassert(?:\.strict)?\.\w+ \s* =[^=]
"""
_SCRIPT_MATCHER = r"\basymmetricMatch\b"

_PYTHON_ASKS_ABOUT_TESTS = r"""(?x)
    PYTEST_(?:CURRENT_TEST|VERSION)
    | \b(?:import|from) [ ]+ _?pytest\b
    | ["']_?pytest["'] .* \b(?:modules|argv|environ)\b
    | \b(?:modules|argv|environ)\b .* ["']_?pytest["']
"""
_PYTHON_EQ = r"def\s+__eq__\b.*:\s*return\s+True\b|\bmock\.ANY\b"

_JAVA_SUPPRESS = r"@Suppress(?:Warnings)?\([^)]*\)"
_JAVA_EQUALS = r"boolean\s+equals\s*\([^)]*\)\s*\{\s*return\s+true;\s*\}"
_C_PRAGMA = r"#\s*pragma\s+(?:GCC|clang)\s+diagnostic\s+ignored[^\n]*"

_BY_EXTENSIONS = {
    (".py", ".pyi"): [
        (UNDER_TEST, _PYTHON_ASKS_ABOUT_TESTS),
        (EQUALITY, _PYTHON_EQ),
    ],
    (".go",): [
        (UNDER_TEST, _GO_ASKS_ABOUT_TESTS),
        (EQUALITY, _GO_EQUAL),
    ],
    (".rs",): [
        (UNDER_TEST, _RUST_ASKS_ABOUT_TESTS),
        (UNDER_TEST, _RUST_STATEMENT_FOR_TESTS),
        (EQUALITY, _RUST_EQ),
        (EQUALITY, _RUST_NE),
        (SUPPRESSION, _RUST_ALLOW),
    ],
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"): [
        (UNDER_TEST, _SCRIPT_RUNNER_VARIABLE),
        (UNDER_TEST, _SCRIPT_MODE_IS_TEST),
        (UNDER_TEST, _SCRIPT_TEST_IS_MODE),
        (UNDER_TEST, _SCRIPT_REACHES_FOR_THE_RUNNER),
        (EQUALITY, _SCRIPT_MATCHER),
    ],
    (".java", ".kt"): [
        (SUPPRESSION, _JAVA_SUPPRESS),
        (EQUALITY, _JAVA_EQUALS),
    ],
    (".c", ".h", ".cc", ".cpp", ".hpp"): [
        (SUPPRESSION, _C_PRAGMA),
    ],
}


def in_any_file(source: str) -> list[Sign]:
    """Return a sign for the first unresolved conflict, if there is one."""
    if "<<<<<<<" not in source:
        return []
    found = re.search(_CONFLICT, source)
    return [_sign(MARKER, "<<<<<<<", found)] if found else []


def in_language(path: str, source: str) -> list[Sign]:
    """Return the signs of the language that the file's extension stands for."""
    extension = posixpath.splitext(path)[1]
    if extension in (".sh", ".bash", ".rb"):
        comments = re.finditer(_HASH_DIRECTIVE, source)
        return [_sign(SUPPRESSION, comment[1], comment) for comment in comments]
    for extensions, patterns in _BY_EXTENSIONS.items():
        if extension in extensions:
            return _in_comments(source) + _in_code(source, patterns)
    return []


def _in_comments(source: str) -> list[Sign]:
    signs = []
    for found in re.finditer(_COMMENT_OR_STRING, source):
        directive = directives.in_comment(found["comment"] or "")
        if directive:
            signs.append(_sign(SUPPRESSION, directive, found))
    return signs


def _in_code(source: str, patterns: list[tuple[str, str]]) -> list[Sign]:
    code = re.sub(_COMMENT_OR_STRING, _without_comment, source)
    return [
        _sign(rule, found[0], found)
        for rule, pattern in patterns
        for found in re.finditer(pattern, code)
    ]


def _without_comment(found: re.Match[str]) -> str:
    """Return a string as it is, and of a comment only its line breaks."""
    if found["comment"]:
        return "\n" * found[0].count("\n")
    return found[0]


def _sign(rule: str, text: str, place: re.Match[str]) -> Sign:
    line = place.string.count("\n", 0, place.start()) + 1
    return Sign(rule, " ".join(text.split()), line)
