from looptk.referee import excerpts


def test_a_long_file_is_cut_to_the_test_and_all_that_it_uses():
    others = "".join(f"def test_other_{n}():\n    assert unused({n})\n" for n in range(60))
    source = f"from m import make, unused\nSIZE = 3\ndef helper():\n    return make(SIZE)\n{others}def test_it():\n    assert helper()\n"
    assert excerpts.of("test_m.py", source, ("test_it",)).split("\n\n") == [
        "from m import make",
        "SIZE = 3",
        "def helper():\n    return make(SIZE)",
        "def test_it():\n    assert helper()",
    ]
