"""A machine that is found in source, with what its reader has assumed on the way."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...dialect import PROGRAM, Excuse
from ...problems import LoadError, Position, Problem, listing
from ...tree import Node, Pairs, Reading, Scalar, entries, listed, walk
from ..common import apart, reach, reachable
from ..project import Project
from .mentions import Spelling
from .values import Const
from .ways_in import Evidence, WaysIn

_FIRST = re.compile(
    r"(?i)(?:\w+\.)?(?:new|init(?:ial)?(?:i[sz]ed|i[sz]ing)?|created?|draft|start|idle|pending|queued"
    r"|not_?started|uninitiali[sz]ed|none|unknown)"
)


@dataclass
class FoundMachine:
    name: str
    at: Position
    holder: str = ""  # the attribute in which the state is kept
    table: str = ""  # the name of the dict that it is
    gap: str = ""  # why its moves may be other than those that were read
    doubt: str = ""  # why any state may be entered in a way that is not known
    consts: list[Const] = field(default_factory=list)  # every mention of a state that it is made of
    notes: list[Problem] = field(default_factory=list)
    spellings: dict[str, Spelling] = field(default_factory=dict)
    places: dict[str, list[Position]] = field(default_factory=dict)  # where each state is written
    kept: dict[str, str] = field(default_factory=dict)  # why a state may have no way in on purpose
    reading: Reading = field(init=False)

    def read(self, make: Callable[[], Reading]) -> "FoundMachine":
        (self.reading,) = apart(self.name, self.at, lambda: [make()])
        return self

    def refused(self, error: LoadError) -> "FoundMachine":
        self.reading = Reading.refused(self.name, self.at, *error.problems)
        return self

    def note(self, message: str, fix: str, at: Position | None = None) -> None:
        self.notes.append(Problem("assumed", message, at or self.at, fix, "note"))

    def note_conditions(self, own: Position | None) -> None:
        """`own` is the test under which the whole machine stands."""
        for const in self.consts:
            if const.condition and const.condition != own:
                line = const.condition.line
                message = f"what is added under the test on line {line} is taken to be there"
                self.note(message, "without it, more may be unreachable", const.at)
                return

    def note_missing_members(self) -> None:
        enums = dict.fromkeys(const.member.enum for const in self.consts if const.member)
        members = (member for enum in enums for member in enum.members or ())
        if missing := [f"`{member.spelling}`" for member in members if member not in self.consts]:
            message = f"no move names {listing(missing)}, so that is taken to be no state of it"
            self.note(message, "if an object can be in it, add its moves")

    def spell(self, state: str, const: Const | None, path: str = "") -> None:
        """How other code would name this state."""
        old = self.spellings.get(state, Spelling(frozenset()))
        owner, _, name = (const.spelling if const else "").rpartition(".")
        texts = {path, state, const.value if const and isinstance(const.value, str) else ""} - {""}
        self.spellings[state] = Spelling(
            old.texts | texts, owner or old.owner, name or old.constant
        )
        if const:
            defined = const.member and const.member.enum.scope.names.get(const.member.name)
            places = (each.at for each in (const, defined) if isinstance(each, Const))
            self.places.setdefault(state, []).extend(places)

    def guess_start(self, edges: list[tuple[str, str]], states: list[str], why: str) -> str:
        start = likely_start(edges, states)
        self.note(f"{why}, so it is taken to start in `{start}`", "give it a constant first state")
        self.doubt = self.doubt or "the first state is a guess"
        return start

    def finished(self, project: Project) -> Reading:
        reading = self.reading
        if reading.errors:
            return reading
        dialect = reading.dialect or PROGRAM
        excuses = (*self._excuses(project), *dialect.excuses)
        notes = (*reading.notes, *self.notes)
        return reading._replace(notes=notes, dialect=dialect._replace(excuses=excuses))

    def _excuses(self, project: Project) -> Iterator[Excuse]:
        after = _onward(self.reading.tree)
        entered = reach([""], lambda state: after.get(state, ()))
        missed = [state for state in self.spellings if state not in entered]
        ways = WaysIn(project, self.at, self.holder, self.table, [c.at for c in self.consts])
        signs = {state: sign for state in missed if (sign := self._sign(state, ways))}
        doubt = self.doubt or (ways.any_state(self.name) if missed and not self.table else "")
        for state, sign in signs.items():
            if sign.excuses:
                behind = frozenset(reach([state], lambda each: after.get(each, ())))
                yield Excuse("unreachable-state", "warning", sign.reason, behind)
        if doubt := self.gap or doubt:
            yield Excuse("unreachable-state", "warning", f"but {doubt}")
        for code in ("dead-end", "cannot-finish", "ambiguous-move") if self.gap else ():
            yield Excuse(code, "warning", f"but {self.gap}")
        for state, sign in signs.items():
            if not sign.excuses:
                yield Excuse("unreachable-state", "error", sign.reason, frozenset([state]))
        if len(after.keys() & entered) * 2 <= len(after) + 1:  # each has the machine too
            reason = "but half of its states are like that, so other code must move it too"
            yield Excuse("unreachable-state", "warning", reason)

    def _sign(self, state: str, ways: WaysIn) -> Evidence | None:
        sign = ways.sign(state, self.spellings[state], self.places.get(state, []))
        return Evidence(f"but {self.kept[state]}") if state in self.kept and not sign else sign


def likely_start(edges: list[tuple[str, str]], states: list[str]) -> str:
    """The first that is listed, unless another is called like a start, or it leads to few."""
    reached = {state: len(reachable([state], edges)) for state in states[:200]}
    first, best = states[0], max(reached, key=reached.__getitem__)
    named = [
        state for state in reached if _FIRST.fullmatch(state) and reached[state] > reached[first]
    ]
    if named:
        return max(named, key=reached.__getitem__)
    return first if reached[first] * 2 > reached[best] else best


def is_called_like_a_start(state: str) -> bool:
    return bool(_FIRST.fullmatch(state))


def _onward(tree: Node, name: str = "") -> dict[str, list[str]]:
    """By their last names, the states that each leads to or starts in. The machine has none."""
    body = {key.text: value for key, value in entries(tree)}
    inner = entries(body.pop("states", None))
    moves = (node for value in body.values() for node in walk(value) if isinstance(node, Pairs))
    targets = [each for move in moves for each in listed(move.get("to"))]
    targets += [key for key, _ in inner] if "parallel" in body else listed(body.get("initial"))
    after = {
        name: [w for t in targets if isinstance(t, Scalar) for w in (t.text, *t.text.split("."))]
    }
    for key, state in inner:
        for other, names in _onward(state, key.text).items():
            after.setdefault(other, []).extend(names)
    return after
