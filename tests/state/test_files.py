from looptk.state import files


def test_an_edit_is_redone_when_another_program_replaces_the_file(tmp_path):
    file = tmp_path / "database.csv"
    file.write_bytes(b"old\n")
    theirs = tmp_path / "saved"
    theirs.write_bytes(b"theirs\n")

    def splice(data):
        if theirs.exists():
            theirs.replace(file)
        return data + b"ours\n"

    files.update(file, splice)
    assert file.read_bytes() == b"theirs\nours\n"
