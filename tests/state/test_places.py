import pytest

from looptk.config import Files
from looptk.errors import FileError
from looptk.state import places


@pytest.mark.parametrize("path", ["../db.csv", "/db.csv", ".git/config"])
def test_rtmx_cannot_name_a_database_outside_the_work_tree(path):
    contents = {"rtmx.yaml": f"rtmx:\n  database: {path}\n".encode()}
    with pytest.raises(FileError, match=r"rtmx\.yaml: `rtmx\.database` must be inside"):
        places.find(Files(), exists=lambda _: False, read=contents.get)
