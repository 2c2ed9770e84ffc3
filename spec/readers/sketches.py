"""Which findings in a diagram, or in a table of a page, are slips of its author.

Such a sketch describes a machine, and nothing runs it. Each finding in it is about a move that is
missing, and most authors leave moves out on purpose. So in a sketch that a folder's check comes
across, a finding is an error only if the rest shows that the move was meant to be there.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ..dialect import Excuse, in_passing
from .common import MAX_ERRORS, reachable

Edge = tuple[Hashable, Hashable]

_FAILURE = (
    r"fail|error|fatal|crash|cancel|abort|reject|declin|expired|denied|revoked|invalid|timed?.?out"
)
_A_FAILURE = re.compile(rf"(?i){_FAILURE}")
_AN_END = re.compile(
    rf"(?i){_FAILURE}|closed|delet|remov|termina|done|complet|finish|succe|archiv|destroy|stopped"
    r"|\bend(?:ed)?\b|\bdead\b|\bexit"
)
_A_WAIT = re.compile(r"(?i)wait|pending|retry|poll|queue|hold")
_EVERY_STATE = re.compile(r"(?i)\W*(?:any|all|every|\*)(?:[\W_]|state|$)|(?-i:Any[A-Z])")
_SHORTEST, _LONGEST = 5, 60  # letters of the names in which a misspelling is looked for


class SketchedState(NamedTuple):
    name: str
    words: str  # all that the sketch calls it


class SketchGraph(NamedTuple):
    states: dict[Hashable, SketchedState]  # its other nodes are marks, such as `[*]`
    arrows: list[Edge]  # those that the author drew
    starts: list[Hashable]  # none, if the start is a guess
    ends: dict[Hashable, str]  # those that are marked, with the words for each
    dead_ends: Sequence[Hashable] = ()
    implied: Sequence[Edge] = ()  # the ways on that follow from nesting, or from a guess
    exit_points: Sequence[Hashable] = ()  # with no arrow to it, one stands for the states beside it


def excuses_of(sketch: SketchGraph, own: Iterable[Excuse] = ()) -> Iterator[Excuse]:
    """The first that covers a finding decides. `own` are those of the sketch's notation."""
    nodes = {state.name: node for node, state in sketch.states.items()}
    for first, second in islice(_misspelt(list(nodes)), MAX_ERRORS):
        reason = f"are `{first}` and `{second}` meant to be one state?"
        onward = reachable([nodes[first], nodes[second]], sketch.arrows)
        yield Excuse("unreachable-state", "error", reason, _names(sketch, onward))
        yield Excuse("dead-end", "error", reason, frozenset({first, second}))
    yield from own
    yield from _of_missing_ways_in(sketch)
    yield from _of_missing_ways_out(sketch)
    if reason := _why_it_may_go_on(sketch):
        yield in_passing("cannot-finish", reason)


def _of_missing_ways_in(sketch: SketchGraph) -> Iterator[Excuse]:
    code = "unreachable-state"
    if not sketch.starts:
        yield in_passing(code, "but no start is marked, so it may be one")
        return
    both_ways = [*sketch.arrows, *((b, a) for a, b in sketch.arrows)]
    joined = reachable([*sketch.starts, *sketch.ends], both_ways)
    reason = "no move joins it to the rest, so it may be a caption or another machine"
    yield in_passing(code, reason, _names(sketch, sketch.states.keys() - joined))
    anywhere = [node for node, state in sketch.states.items() if _EVERY_STATE.match(state.name)]
    onward = reachable([*anywhere, *sketch.exit_points], sketch.arrows)
    reason = "but it seems to be reached from every state"
    yield in_passing(code, reason, _names(sketch, onward))


def _of_missing_ways_out(sketch: SketchGraph) -> Iterator[Excuse]:
    named_so = [node for node in sketch.dead_ends if _AN_END.search(sketch.states[node].words)]
    yield Excuse("dead-end", "warning", "its name says that it is one", _names(sketch, named_so))
    looping = {source for source, target in sketch.arrows if source == target}
    kept = (
        n for n in sketch.dead_ends if n in looping and not _A_WAIT.search(sketch.states[n].words)
    )
    yield in_passing("dead-end", "but it is drawn as staying there", _names(sketch, kept))
    if (count := len(sketch.dead_ends) - len(named_so)) > 1:
        reason = f"but {count} states are drawn so, and may be ends or lead to another diagram"
        yield in_passing("dead-end", reason)
    elif _ends_only_in_failure(sketch):
        yield in_passing("dead-end", "but only failures are, so it may be the goal")


def _why_it_may_go_on(sketch: SketchGraph) -> str:
    """A loop with no way to an end is a slip only as the exception in a lifecycle that ends."""
    if not sketch.ends:
        return "but its ends are a guess"
    if _ends_only_in_failure(sketch):
        return "but it ends only on failure, so that may be meant"
    backwards = [(b, a) for a, b in (*sketch.arrows, *sketch.implied)]
    ending = reachable([*sketch.ends, *sketch.dead_ends], backwards)
    if not ending.issuperset(sketch.starts) and not ending.isdisjoint(sketch.starts):
        return "but that part has a start of its own, so it may be another machine"
    if len(sketch.states.keys() - ending) > len(sketch.states) / 2:
        return "but that goes for most of its states, so it may be meant to run on"
    return ""


def _ends_only_in_failure(sketch: SketchGraph) -> bool:
    return bool(sketch.ends) and all(map(_A_FAILURE.search, sketch.ends.values()))


def _misspelt(names: list[str]) -> Iterator[tuple[str, str]]:
    """Names that differ only in case or signs, or by a letter inside that is lost or swapped."""
    by_letters: dict[str, str] = {}
    for name in names:
        letters = re.sub(r"[\W_]", "", name).casefold()
        if letters and (first := by_letters.setdefault(letters, name)) != name:
            yield first, name
    for letters, name in by_letters.items():
        if _SHORTEST <= len(letters) <= _LONGEST and letters.isascii() and letters.isalpha():
            for at in range(1, len(letters) - 1):
                before, letter, after = letters[:at], letters[at], letters[at + 1 :]
                for slip in (before + after, before + after[0] + letter + after[1:]):
                    if slip != letters and slip in by_letters:
                        yield by_letters[slip], name


def _names(sketch: SketchGraph, nodes: Iterable[Hashable]) -> frozenset[str]:
    return frozenset(sketch.states[node].name for node in nodes if node in sketch.states)
