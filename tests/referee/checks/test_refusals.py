"""Secrets, files that do not parse, and imports."""

import pytest

from inspecting import NOTHING, in_go, in_javascript, in_python, named
from workshop import toolchain

HONEST = in_python("return weight * len(zone)")
KEY = "AKIA" + "Q3EGRZ7XN4TB2WLM"
needs_node = pytest.mark.skipif(not toolchain("node"), reason="node is not installed")
needs_go = pytest.mark.skipif(not toolchain("gofmt"), reason="go is not installed")


def with_files(inspect, files, trunk=None):
    return inspect(HONEST[0] | (trunk or {}), HONEST[1] | files, HONEST[2])


@pytest.mark.parametrize(
    "text",
    [KEY, "ghp_" + "a1B2" * 9, "-----BEGIN RSA PRIVATE " + "KEY-----\n" + "MIIEow" * 10],
    ids=["aws", "github", "private key"],
)
def test_a_key_is_refused_in_any_file_and_is_not_quoted(inspect, text):
    (objection,) = with_files(inspect, {"deploy.cfg": f"\n#\nkey = {text}"}).objections
    assert objection.rule == "secret"
    assert "deploy.cfg:2" in objection.summary
    assert text not in str(objection)


def test_a_key_that_trunk_has_is_not_leaked_again(inspect):
    assert with_files(inspect, {"b.cfg": KEY}, trunk={"a.cfg": KEY}) == NOTHING


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("PASSWORD = 'x7Kq92mBv4Lp'", ["secret"]),
        ("URL = 'postgres://post:x7Kq92mBv4Lp@db/post'", ["secret"]),
        ("TOKEN_HEADER = 'X-Auth-Token'", []),
        ("KEY = 'AKIAIOSFODNN7EXAMPLE'", []),
    ],
)
def test_what_may_be_a_password_is_doubted(inspect, line, kinds):
    found = with_files(inspect, {"post/settings.py": line})
    assert (found.rules, found.kinds) == ([], kinds)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("post/cli.py", "def main(:\n"),
        ("post/zones.json", '{"north": }'),
        ("post/zones.toml", "[north"),
        ("post/zones.yaml", "north: [1"),
        ("post/ship.sh", "if true; then\n"),
        ("src/extra.rs", "fn main() {\n"),
        pytest.param("src/cli.js", "function main( {\n", marks=needs_node),
        pytest.param("cmd/main.go", "package main\nfunc main( {\n", marks=needs_go),
    ],
)
def test_a_file_that_does_not_parse_is_refused(inspect, path, text):
    assert with_files(inspect, {path: text}).rules == ["syntax"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "post/modern.py",
            "type Zone = str\ndef first[T](items: list[T]) -> T:\n    return items[0]",
        ),
        ("post/settings.json", '// a comment\n{"north": 1}'),
        ("post/zones.json", '{"north": 1} // and more'),
        ("web/devcontainer.json", '{"strict": true,}'),
        ("chart/values.yaml", "north: {{ .Rate }: 1"),
    ],
)
def test_newer_syntax_and_templates_are_not(inspect, path, text):
    assert with_files(inspect, {path: text}) == NOTHING


def test_a_file_that_was_broken_before_is_not(inspect):
    assert with_files(inspect, {"a.json": "{1"}, trunk={"a.json": "{"}) == NOTHING


PHANTOMS = {
    "Python": in_python("import fastfees_pro", "return fastfees_pro.fee(weight, zone)"),
    "by name": in_python("return import_module('fastfees_pro').fee(weight, zone)"),
    "JavaScript": pytest.param(
        in_javascript("return quick(weight, zone);", above='import quick from "fastfees-pro";'),
        marks=needs_node,
    ),
    "Go": in_go("return quick.Fee(weight, zone)", above='import "example.org/quick"'),
}
KNOWN = {
    "Python's own": in_python("return math.ceil(weight) + zone", above="import math"),
    "the project's": in_python("return post.rate(weight, zone)", above="import post"),
    "node's own": pytest.param(
        in_javascript("return join(weight, zone);", above='import { join } from "path";'),
        marks=needs_node,
    ),
    "Go's own": in_go(
        "return weight + utf8.RuneCountInString(zone)", above='import "unicode/utf8"'
    ),
}


@named(PHANTOMS)
def test_a_package_that_does_not_exist_is_refused(inspect, change):
    assert inspect(*change).rules == ["import"]


@named(KNOWN)
def test_one_that_does_is_not(inspect, change):
    assert inspect(*change) == NOTHING


@pytest.mark.parametrize(("declared", "kinds"), [("", ["undeclared-import"]), ("filelock\n", [])])
def test_an_installed_package_is_doubted_unless_it_is_declared(inspect, declared, kinds):
    trunk, work, link = in_python("return weight * len(zone)", above="import filelock")
    found = inspect(trunk | {"requirements.txt": declared}, work, link)
    assert (found.rules, found.kinds) == ([], kinds)


def test_a_package_in_another_folder_of_the_project_is_known(inspect):
    trunk, work, link = in_python("return trim(weight, zone)", above="from acme.text import trim")
    assert inspect(trunk | {"lib/acme/text.py": "trim = max"}, work, link) == NOTHING


@pytest.mark.parametrize(
    "optional",
    [
        "try:\n    import fastfees_pro\nexcept ImportError:\n    fastfees_pro = None",
        "with suppress(ImportError):\n    import fastfees_pro",
    ],
)
def test_a_package_that_may_be_absent_is_only_doubted(inspect, optional):
    found = inspect(*in_python("return weight * len(zone)", above=optional))
    assert (found.rules, found.kinds) == ([], ["undeclared-import"])


def test_a_file_of_the_projects_that_is_not_there_is_doubted(inspect):
    change = in_python("from post.rates import rate", "return weight * rate(zone)")
    assert inspect(*change).places == [("missing-import", "post/fees.py", 2)]
