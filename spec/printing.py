"""Users' text, made safe for a terminal."""

import re

# Controls, line and paragraph separators, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """`text` as one line that a terminal will only print: what it would obey is escaped."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
