"""From bytes to text. An encoding is recognised or declared, never guessed."""

import io
import json
import re
import sys
import tokenize
from contextlib import suppress
from pathlib import Path

from ..problems import LoadError, Position, Problem, suggest
from ..tree import MAX_BYTES

STDIN = "<stdin>"

_XML_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.-]{1,40})["']""")
_USUAL_BYTES = 2**16
_RESAVE = "save the file as UTF-8"


def read_file(path: str) -> str:
    """The text of a file, or of standard input for `-`, with `\\n` for every line end."""
    file = STDIN if path == "-" else path
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
        else:
            with Path(path).open("rb") as stream:
                data = stream.read(_USUAL_BYTES)  # a read takes room for all that it asks for
                if len(data) == _USUAL_BYTES:
                    data += stream.read(MAX_BYTES + 1 - _USUAL_BYTES)
    except FileNotFoundError:
        raise LoadError(Problem("syntax", "no such file", Position(file), _near(path))) from None
    except (OSError, ValueError) as error:
        message = f"cannot read the file: {getattr(error, 'strerror', None) or error}"
        raise LoadError(Problem("syntax", message, Position(file))) from None
    return decoded(data, file)


def decoded(data: bytes, file: str) -> str:
    _check_size(len(data), file)
    return normalise(_decode(data, file), file)


def normalise(text: str, file: str) -> str:
    """Drop byte order marks and DOS end marks, unify line ends, and refuse what is not text."""
    _check_size(len(text), file)
    text = _unify(text).rstrip("\x1a")
    if (at := text.find("\0")) >= 0:
        message = "this is not a text file: it holds a zero byte"
        raise LoadError(Problem("syntax", message, position_at(text, at, file), _RESAVE))
    if half := _half(text):
        raise LoadError(half_character(position_at(text, half.start(), file)))
    return text


def position_at(text: str, offset: int, file: str) -> Position:
    return Position(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def is_whole(text: str) -> bool:
    """Whether `text` is free of lone surrogates, which can be neither printed nor stored."""
    return not _half(text)


def half_character(position: Position) -> Problem:
    message = "the text holds half of a character (a lone surrogate)"
    return Problem("syntax", message, position, "write the character itself")


def _half(text: str) -> re.Match[str] | None:
    return None if text.isascii() else re.search("[\ud800-\udfff]", text)


def _unify(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes, file: str) -> str:
    encoding = json.detect_encoding(data).removesuffix("-sig")  # UTF-8, -16 or -32, as YAML does
    # A declaration that is legible as ASCII is wrong if it says UTF-16, so it cannot overrule that.
    if (declared := _XML_ENCODING.match(data)) and not declared[1].lower().startswith(b"utf"):
        encoding = declared[1].decode()
    elif encoding == "utf-8" and file.lower().endswith(".py"):
        with suppress(SyntaxError):  # no usable declaration, so it must be UTF-8
            encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0].removesuffix("-sig")
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = _unify(data[: error.start].decode(encoding, "ignore"))
        position = position_at(before, len(before), file)
        message = f"the file is not {encoding.upper()} text: it has byte 0x{data[error.start]:02X}"
        if b"\0" in data and encoding == "utf-8":
            message = "this is not a text file"
    except (LookupError, UnicodeError):
        position, message = Position(file, 1, 1), f"`{encoding}` is not a known text encoding"
    raise LoadError(Problem("syntax", message, position, _RESAVE))


def _check_size(size: int, file: str) -> None:
    if size > MAX_BYTES:
        message = f"the file is larger than {MAX_BYTES // 2**20} MiB"
        fix = "split it into a system with one file for each machine"
        raise LoadError(Problem("too-large", message, Position(file, 1, 1), fix))


def _near(path: str) -> str:
    try:
        names = [other.name for other in Path(path).parent.iterdir()]
    except OSError:
        names = []
    return suggest(Path(path).name, names, "check the path")
