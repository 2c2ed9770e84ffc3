"""A machine that is found in source, with what its reader has assumed on the way.

Python code can put an object into any state without a move. So a state that no move leads to is an
error only if the start is known, and no other line of the project sets that state.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ...dialect import PROGRAM, Excuse
from ...problems import LoadError, Position, Problem, listing
from ...tree import Node, Pairs, Reading, Scalar, entries, listed, walk
from ..common import apart, reach
from ..flat import reachable
from ..project import Project
from ..text import position_at
from .values import Const

_FIRST = re.compile(
    r"(?i)(?:\w+\.)?(?:new|init(?:ial)?(?:i[sz]ed|i[sz]ing)?|created?|draft|start|idle|pending|queued"
    r"|not_?started|uninitiali[sz]ed|none|unknown)"
)
_HOLDER = r"(?:\w*(?:stat(?:e|us)|stage|phase|step{more})|default|initial\w*|target|dest|on_error)"
_ASSIGNS = r"""["']?\]?\s*(?::[^=\n]{1,60}=|=(?!=)|:)\s*(?:[^=\n]*\b(?:else|or) )?\(?\s*"""
_SETTER = (
    r"\b(?:_?(?:set|force|reset)_\w*stat\w*|add_transition|RETURN_VALUE|\w*FSM|\w*Machine)\([^()]*?"
)
_QUERY = re.compile(
    r"\b(?:filter|filter_by|exclude|get|Q|When|get_object_or_404)\((?:[^()]|\([^()]*\))*\Z"
)


@dataclass
class FoundMachine:
    name: str
    at: Position
    holder: str = ""  # the attribute in which the state is kept
    doubt: str = ""  # why any state may be entered in a way that is not known
    consts: list[Const] = field(default_factory=list)  # every mention of a state that it is made of
    notes: list[Problem] = field(default_factory=list)
    spellings: dict[str, list[str]] = field(default_factory=dict)  # patterns, for each state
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
        own = self.spellings.setdefault(state, [])
        if const and const.spelling:
            owner, dot, name = map(re.escape, const.spelling.rpartition("."))
            own.append(rf"(?:{owner}|\b[a-z_]\w*)\.{name}\b" if dot else rf"\b{name}\b")
        texts = {path, state, str(const.value) if const and isinstance(const.value, str) else ""}
        own += (rf"""["']{re.escape(text)}["']""" for text in sorted(texts) if text)
        if path:
            own.append(rf"\.to_{re.escape(path)}\b")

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
        for state in (state for state in after if state not in entered):
            if at := self._set_elsewhere(state, project):
                reason = (
                    f"but {at.file}:{at.line} seems to put an object into `{state}` without one"
                )
                behind = frozenset(reach([state], lambda each: after.get(each, ())))
                yield Excuse("unreachable-state", "warning", reason, behind)
        if self.doubt:
            yield Excuse("unreachable-state", "warning", f"but {self.doubt}")
        elif len(after.keys() & entered) * 2 <= len(after) + 1:  # each has the machine too
            reason = "but half of its states are like that, so other code must move it too"
            yield Excuse("unreachable-state", "warning", reason)

    def _set_elsewhere(self, state: str, project: Project) -> Position | None:
        if not (spellings := self.spellings.get(state)):
            return None
        own = {(const.at.file, const.at.line) for const in self.consts}
        holder = _HOLDER.format(more=f"|{re.escape(self.holder)}" if self.holder else "")
        before = re.compile(rf"(?:(?i:\b{holder}){_ASSIGNS}|{_SETTER}|\breturn (?![\"']))\Z")
        mention = re.compile("|".join(dict.fromkeys(spellings)))
        for file, text in project.sources(self.at.file, ".py"):
            for found in () if "migrations" in file else mention.finditer(text):
                at = position_at(text, found.start(), file)
                lead = text[max(found.start() - 300, 0) : found.start()]
                lead = lead if found[0][0] in "'\"" else re.sub(r"[\w.]*\Z", "", lead)
                is_set = found[0].startswith(".to_") or (
                    before.search(lead[-120:]) and not _QUERY.search(lead)
                )
                if is_set and (file, at.line) not in own:
                    return at
        return None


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
