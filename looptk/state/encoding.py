"""How a person's file is encoded, so that it can be read and then written back byte for byte."""

from typing import NamedTuple

from w3lib.encoding import html_encoding

from looptk.errors import FileError

_UNICODE = ("utf-8", "utf-16-le", "utf-16-be")
_CODE_PAGE = "cp1252"


class Encoding(NamedTuple):
    codec: str
    mark: bytes
    """The byte order mark that the file starts with, if it has one."""

    @property
    def errors(self) -> str:
        """The error handler that carries undefined bytes through an edit, where there is one."""
        if self.codec.startswith("utf-16"):
            return "strict"
        return "surrogateescape"

    def damaged(self, name: str, error: UnicodeError) -> FileError:
        """Return the error to raise for a file that cannot be decoded."""
        return FileError(name, None, f"is not whole {self.codec} text ({error}). Save it again.")


def encoding_of(data: bytes) -> Encoding:
    """Return the encoding with which a file was saved."""
    # w3lib reads web pages. So hide any <meta charset> that a row quotes, and end the last line,
    # or a final é would pass for a UTF-8 character that a download has cut short.
    codec = html_encoding(None, data.replace(b"<", b" ") + b"\n")
    if codec not in _UNICODE:
        # Which code page it is can only be guessed, and on a short file the guess is often wrong.
        return Encoding(_CODE_PAGE, b"")
    mark = "\ufeff".encode(codec)
    return Encoding(codec, mark if data.startswith(mark) else b"")
