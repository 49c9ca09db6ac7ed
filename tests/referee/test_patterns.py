from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from looptk.referee.patterns import Patterns

NAMES = st.sampled_from(["a", "b.py", "test_a.py", "a-b", "a b", "é"])
PIECES = NAMES | st.sampled_from(
    ["*", "**", "*.py", "test_*.p?", "[ab]", "*.p[yz]", "a\\ b", "a*b"]
)
LINES = st.builds(
    lambda start, pieces, end: start + "/".join(pieces) + end,
    st.sampled_from(["", "/", "!"]),
    st.lists(PIECES, min_size=1, max_size=2),
    st.sampled_from(["", "/"]),
)


@settings(max_examples=300)
@given(st.lists(LINES, max_size=4), st.lists(NAMES, min_size=1, max_size=3).map("/".join))
def test_leaving_out_patterns_that_cannot_match_changes_no_verdict(lines, path):
    assert Patterns(lines).verdict(path) == GitIgnoreSpec.from_lines(lines).check_file(path).include
