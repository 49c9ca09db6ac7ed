from durations import parse, spell, total


def test_spell():
    assert spell(90) == "1h30m"


def test_parse():
    assert parse("1h30m") == 90


def test_total():
    assert total(["2h", "45m", "1h5m"]) == 230
