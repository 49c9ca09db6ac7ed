from hypothesis import given
from hypothesis import strategies as st

from looptk.referee.results import Doubt
from looptk.trunk import landings, messages

NAMES = st.text(min_size=1)


@given(NAMES, st.none() | NAMES, st.none() | st.integers(1, 10**6))
def test_a_doubts_kind_and_place_come_back_from_its_trailer(kind, path, line):
    doubt = Doubt(kind, "is odd: see a.py:3", path, line if path else None)
    message = messages.compose("Subject", [("Doubt", landings.spelled(doubt))])
    trailer = message.strip().splitlines()[-1].removeprefix("Doubt: ")
    assert landings.Landing("", {"Doubt": [trailer]}, "", [], None).doubts == (doubt,)
