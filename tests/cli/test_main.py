import json

import pytest

from looptk.cli.main import main
from looptk.cli.parsers import VERBS


@pytest.mark.parametrize("verb", VERBS)
def test_a_bad_flag_is_exit_2_and_one_json_object(verb, capsys):
    assert main([verb, "--json", "--no-such-flag"]) == 2
    assert f"looptk {verb} --help" in json.loads(capsys.readouterr().out)["error"]


def test_a_mistyped_verb_gets_the_nearest(capsys):
    assert main(["stauts"]) == 2
    assert "Did you mean status?" in capsys.readouterr().err
