import os
import shutil
from functools import partial

import pytest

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


@pytest.mark.parametrize("write", [files.write, files.publish])
def test_a_write_is_done_again_if_git_clean_removes_it(tmp_path, monkeypatch, write):
    folder = tmp_path / "claims"
    cleanings = [partial(shutil.rmtree, folder)]
    monkeypatch.setattr(os, "fsync", lambda _: cleanings and cleanings.pop()())
    write(folder / "file", b"whole")
    assert not cleanings
    assert (folder / "file").read_bytes() == b"whole"
