"""Keeps a history to what its senders promise, when lines have been taken out or put in.

A target may rely on those promises. It must not be blamed for its answer to the result of an
attempt that never began, to two messages with one number from a sender without `ties`, or to a kind
of request that the run was told to skip.
"""

from collections.abc import Iterable, Iterator

from ...spec.model.script import Line
from ..reference import Reference
from .kinds import ABOUT_KEYS, is_skipped
from .vocabulary import Vocabulary


def plausible(
    lines: Iterable[Line],
    vocabulary: Vocabulary,
    origin: Reference,
    skip: frozenset[str] = frozenset(),
) -> Iterator[Line]:
    """Those of `lines` that a real sender could have sent."""
    if not (skip or any(template.echoes or template.number for template in vocabulary.every)):
        yield from lines
        return
    past, numbered = [origin], dict[object, object]()
    for line in lines:
        if line.event:
            template = vocabulary.template_of(line)
            echoed = {field: line.payload[field] for field in template.echoes}
            known = (past[:-1] or past) if line.concurrent else past
            if all(template.echoed(then) != echoed for then in known):
                continue
            if is_skipped(line, known[-1], vocabulary, skip):
                continue
            if line.concurrent and is_skipped(line, past[-1], vocabulary, skip & ABOUT_KEYS):
                continue
            if template.number and not template.sender.ties:
                message = line.event, line.payload, None if template.rekeyed else line.key
                if (
                    numbered.setdefault((line.by, line.payload[template.number]), message)
                    != message
                ):
                    continue
        past.append(past[-1].fork())
        past[-1].play(line)
        yield line


def tidy(lines: Iterable[Line]) -> Iterator[Line]:
    """Number the keys from 1, and keep the clock from going back."""
    keys: dict[str, str] = {}
    at = 0.0
    for number, line in enumerate(lines):
        at = max(at, round(line.at or 0.0, 6))
        key = line.key and keys.setdefault(line.key, f"k{len(keys) + 1}")
        yield line._replace(at=at, key=key, concurrent=line.concurrent and number > 0)
