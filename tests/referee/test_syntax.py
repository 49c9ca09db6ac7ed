"""What the runners learn from a test file's syntax."""

import subprocess
import sys

import pytest

from looptk.referee.syntax import go, shell

GO = """
/*
package old
*/
package m

const program = `
func TestQuoted(t *testing.T) {}
`

func TestReal(t *testing.T) {}
func (s suite) TestMethod() {}
"""


def test_go_declares_nothing_in_strings_and_comments():
    assert go.outline(GO) == ("m", ["TestReal"])


def test_a_syntax_error_hides_no_go_test():
    source = "package m\nvar x = `\nfunc TestReal(t *testing.T) {}\n"
    assert go.outline(source) == ("m", ["TestReal"])


@pytest.mark.parametrize(
    ("line", "bare"),
    [
        ("jest # fast && quiet", "jest "),
        ("jest -t '#1' a#b", "jest -t '#1' a#b"),
        ("jest 'open # quote", "jest 'open # quote"),
    ],
)
def test_a_command_loses_only_its_comments(line, bare):
    assert shell.without_comments(line) == bare


WITHOUT_A_GRAMMAR = """
import sys
from looptk.referee import guard
from looptk.referee.protection import scripts
scripts.named_by([("python -m pytest", ".")], [("ruff check .", ".")], {}.get)
assert "tree_sitter" not in sys.modules
"""


def test_the_guard_loads_no_grammar_for_plain_commands():
    subprocess.run([sys.executable, "-c", WITHOUT_A_GRAMMAR], check=True)
