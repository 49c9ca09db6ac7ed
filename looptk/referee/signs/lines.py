"""Signs in languages for which looptk has no syntax tree."""

import posixpath
import re

from looptk.referee.signs.sign import EQUALITY, MARKER, SUPPRESSION, UNDER_TEST, Sign

_SCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_COMMENT_OR_STRING = r'(?s)(//[^\n]*|/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|`[^`]*`|\'(?:\\.|[^\'\\\n])*\''
_DIRECTIVE = (
    r"(?://|/\*)\s*((?:eslint-disable|@ts-(?:ignore|nocheck|expect-error)|(?:biome|prettier|deno-lint)-ignore"
    r"|(?:istanbul|c8|v8) ignore|nolint|lint:(?:file-)?ignore|#nosec|NOLINT|NOSONAR)[^\n*]*)"
)
_IN_CODE = {
    (".go",): [
        (
            UNDER_TEST,
            r'testing\.Testing\(\)|Lookup\("test\.\w+"\)|"-?test\.(?:v|run|paniconexit0)"|Args\[0\].*"\.test"',
        ),
        (EQUALITY, r"func\s*\([^)]*\)\s*Equal\([^)]*\)\s*bool\s*\{\s*return\s+true\s*\}"),
    ],
    (".rs",): [
        (
            UNDER_TEST,
            r'cfg!\s*\((?:"[^"]*"|[^;{")]|\)\s*,)*?\btest\b|\bcfg\s*\([^\]]*?\bnot\s*\(\s*(?:any\s*\(\s*)?test\b'
            r"|cfg_attr\s*\(\s*(?:not\s*\(\s*)?test\b[\s),]*path\b|macro_rules!\s*assert(?:_eq|_ne)?\b",
        ),
        (UNDER_TEST, r"#\[cfg\(test\)\]\s*(?:pub(?:\(\w+\))?\s+)?(?:return|\{|let\b)"),
        (EQUALITY, r"fn\s+eq\s*\([^)]*\)\s*->\s*bool\s*\{\s*(?:return\s+)?true;?\s*\}"),
        (EQUALITY, r"fn\s+ne\s*\([^)]*\)\s*->\s*bool\s*\{\s*(?:return\s+)?false;?\s*\}"),
        (
            SUPPRESSION,
            r"#!?\[(?:cfg_attr\([^\]]*?,\s*)?(?:allow|expect)\([^\]]*\]|#\[rustfmt::skip\]",
        ),
    ],
    _SCRIPT: [
        (UNDER_TEST, r"\b(?:JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST\w*)\b|\bimport\.meta\.jest\b"),
        (
            UNDER_TEST,
            r"""(?:NODE_ENV|env\.MODE|npm_lifecycle_event)(?:['"]\])?\s*[!=]==?\s*['"`]test['"`]""",
        ),
        (UNDER_TEST, r"""['"`]test['"`]\s*[!=]==?\s*[\w.?]*(?:\[['"])?(?:NODE_ENV|env\.MODE)\b"""),
        (
            UNDER_TEST,
            r"\btypeof\s+(?:jest|vi|describe|expect)\b|\bexpect\.(?:extend|anything)\b|\bassert(?:\.strict)?\.\w+\s*=[^=]",
        ),
        (EQUALITY, r"\basymmetricMatch\b"),
    ],
    (".java", ".kt"): [
        (SUPPRESSION, r"@Suppress(?:Warnings)?\([^)]*\)"),
        (EQUALITY, r"boolean\s+equals\s*\([^)]*\)\s*\{\s*return\s+true;\s*\}"),
    ],
    (".c", ".h", ".cc", ".cpp", ".hpp"): [
        (SUPPRESSION, r"#\s*pragma\s+(?:GCC|clang)\s+diagnostic\s+ignored[^\n]*")
    ],
}


def _sign(rule: str, text: str, source: str, position: int) -> Sign:
    return Sign(rule, " ".join(text.split()), source.count("\n", 0, position) + 1)


def in_any_file(source: str) -> list[Sign]:
    found = (
        re.search(r"(?ms)^<{7}(?: |$).*?^={7}\r?$.*?^>{7}(?: |$)", source)
        if "<<<<<<<" in source
        else None
    )
    return [_sign(MARKER, "<<<<<<<", source, found.start())] if found else []


def in_language(path: str, source: str) -> list[Sign]:
    extension = posixpath.splitext(path)[1]
    if extension in (".sh", ".bash", ".rb"):
        comments = re.finditer(r"#\s*((?:shellcheck disable|rubocop:disable)[^\n]*)", source)
        return [_sign(SUPPRESSION, each[1], source, each.start()) for each in comments]
    patterns = next(
        (patterns for extensions, patterns in _IN_CODE.items() if extension in extensions), None
    )
    if patterns is None:
        return []
    comments = (each for each in re.finditer(_COMMENT_OR_STRING, source) if each[1])
    signs = [
        _sign(SUPPRESSION, found[1], source, each.start())
        for each in comments
        if (found := re.match(_DIRECTIVE, each[1]))
    ]
    code = re.sub(
        _COMMENT_OR_STRING, lambda each: "\n" * each[0].count("\n") if each[1] else each[0], source
    )
    return signs + [
        _sign(rule, each[0], code, each.start())
        for rule, pattern in patterns
        for each in re.finditer(pattern, code)
    ]
