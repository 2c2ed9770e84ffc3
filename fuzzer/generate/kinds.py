"""The kinds of request that code may not claim to handle, and that a run can leave out.

A request's kind follows from what the definition makes of it, and not from what the generator
meant by it. So it is the same in a history that has been shrunk, or was written by hand.
"""

from collections.abc import Iterable, Iterator

from ...spec.model.definition import HandlerKind
from ...spec.model.script import Line
from ...spec.problems import suggest
from ...spec.semantics.outcomes import Outcome
from ..reference import Reference
from .vocabulary import Vocabulary

KINDS = {
    "wrong-sender": "a request from an actor who may not send it",
    "reused-key": "an old key with other content",
    "resent": "a resend of a request that was refused",
    "twice": "a resend of a request that was accepted",
    "stale-seen": "a request for an old version",
    "out-of-date": "a request that a later one of its sender has overtaken",
    "old-echo": "a request that echoes an old value",
    "early": "a request that is to be deferred",
    "late": "a request for a `late` handler or an `ignore`",
    "illegal": "a request that the state does not allow",
}
# These are about the rules around a lifecycle, which much code leaves to others or does without.
CONVENTIONS = ("wrong-sender", "reused-key", "resent", "stale-seen")
ABOUT_KEYS = frozenset({"reused-key", "resent", "twice"})
_KIND_OF = {
    Outcome.FORBIDDEN: "wrong-sender",
    Outcome.CONFLICT: "reused-key",
    Outcome.REPEAT: "twice",
    Outcome.DEFERRED: "early",
    Outcome.IGNORED: "late",
    Outcome.REFUSED: "illegal",
}


def parse_kinds(names: Iterable[str] | str) -> frozenset[str]:
    """Each name may be several, joined by commas. Raises ValueError."""
    text = names if isinstance(names, str) else ",".join(names)
    kinds = [name.strip() for name in text.split(",") if name.strip()]
    for kind in kinds:
        if kind not in KINDS:
            raise ValueError(f"`{kind}` is no kind of request to skip; {suggest(kind, KINDS)}")
    return frozenset(kinds)


def kinds_of(line: Line, before: Reference, vocabulary: Vocabulary) -> list[str]:
    """In the order of `KINDS`. A legal new request has none."""
    found = set(_kinds(line, before.met_by(line), vocabulary))
    return [kind for kind in KINDS if kind in found]


def is_skipped(line: Line, before: Reference, vocabulary: Vocabulary, skip: frozenset[str]) -> bool:
    return bool(skip) and not skip.isdisjoint(kinds_of(line, before, vocabulary))


def _kinds(line: Line, met: Reference, vocabulary: Vocabulary) -> Iterator[str]:
    after = met.fork()
    answer = after.play(line)
    if line.event is None or answer is None or answer.outcome is Outcome.INVALID:
        return
    if vocabulary.is_intruder(line):
        yield "wrong-sender"
    if answer.replayed:
        yield "twice" if answer.outcome.ok else "resent"
        return
    template = vocabulary.template_of(line)
    if template.fenced and line.seen != met.version(line.event):
        yield "stale-seen"
    if any(line.payload[field] != value for field, value in template.echoed(met).items()):
        yield "old-echo"
    if met.is_out_of_date(line):
        yield "out-of-date"
    elif answer.outcome in _KIND_OF:
        yield _KIND_OF[answer.outcome]
    if any(t.kind is HandlerKind.LATE for t in after.taken):
        yield "late"
