"""Users' text, made fit for any picture."""

import re
import textwrap

# Controls, separators, marks that reorder text, and what XML cannot hold.
_UNSEEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LONGEST = 400


class DrawError(ValueError):
    """A picture cannot be made. The text says why, and what to do."""


def visible(text: str) -> str:
    """One line with nothing hidden in it. Each format still has to escape its own syntax."""
    line = _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], re.sub(r"[\t\r\n]+", " ", text))
    return line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"


def wrapped(text: str, width: int = 30) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [text]
