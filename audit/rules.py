"""Rules and pinned pairs along one history. A rule is broken only if every candidate breaks it."""

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache, partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

from ..spec.model.definition import COUNTS, HandlerKind, Machine, Spec, Term
from ..spec.model.terms import compares_with_own, over
from ..spec.semantics.evaluate import compile_condition
from ..spec.semantics.nesting import concurrent
from .candidates import MAX_EXACT, MEMO, Belief, Candidate
from .census import Census
from .scopes import RuleScope
from .verdicts import Violation


class RuleStatus(IntEnum):
    """How far a rule has got in one history."""

    IDLE = 0  # its `once` has not held yet
    ARMED = 1
    DONE = 2


Marks = tuple[RuleStatus, ...]


class _Watch(NamedTuple):
    name: str
    kind: str
    once: Term | None
    goal: Term
    machines: frozenset[str]
    fault: Violation
    follows: str | None = None  # the `many` machine whose instances it would have to tell apart


def counted(spec: Spec, machine: str) -> dict[str, int]:
    """The actions of `machine` that rules count, each with a count above all that they name."""
    terms = [t for r in spec.rules for e in (r.once, r.goal) if e for t in e.term.walk()]
    most = max((t.value for t in terms if t.kind == "literal" and type(t.value) is int), default=0)
    actions = (t.value for t in terms if t.kind in COUNTS and t.machine == machine)
    return dict.fromkeys(actions, min(max(most, 0) + 1, MAX_EXACT))


class Rules:
    def __init__(self, spec: Spec, sees_all: bool) -> None:
        """Without `sees_all` an instance may pass through states between two rows."""
        self._spec = spec
        self._plain = [name for name, machine in spec.machines.items() if not machine.many]
        self._counted = {name: counted(spec, name) for name in spec.machines}
        self._doubts: dict[str, str] = {}
        self._watches = []
        for watch in _watches(spec):
            if watch.kind == "possible":
                self._doubts[watch.name] = "no single history can break a `possible`"
            elif watch.follows:
                self._doubts[watch.name] = f"it is about each `{watch.follows}` by itself"
            elif watch.kind == "eventually" and not sees_all:
                self._doubts[watch.name] = "the log does not show every state that was passed"
            else:
                self._watches.append(watch)
        self.start: Marks = (RuleStatus.IDLE,) * len(self._watches)
        self.step = lru_cache(MEMO)(self._step)

    def unjudged(self) -> Mapping[str, str]:
        """The rules that at least some rows could not decide, with the reason."""
        return self._doubts

    def _step(
        self, marks: Marks, beliefs: tuple[Belief, ...], census: Census, settled: bool, faulty: bool
    ) -> tuple[Marks, tuple[Violation, ...]]:
        """Machines are compared only once all rows of a moment are in, which is `settled`."""
        known = dict(zip(self._plain, beliefs, strict=True))
        after, broken = list(marks), []
        for place, watch in enumerate(self._watches):
            mark = marks[place]
            is_alone = len(watch.machines) <= 1 and watch.machines <= known.keys()
            if mark == RuleStatus.DONE or not (is_alone or settled):
                continue
            if mark == RuleStatus.IDLE and watch.once:
                mark = (
                    RuleStatus.ARMED
                    if self._truth(watch, watch.once, known, census)
                    else RuleStatus.IDLE
                )
            elif mark == RuleStatus.IDLE:
                whole = all(
                    all(c.whole for c in known[name]) if name in known else census.is_whole
                    for name in watch.machines
                )
                mark = RuleStatus.ARMED if whole or watch.kind != "eventually" else RuleStatus.DONE
            if mark == RuleStatus.ARMED:
                truth = self._truth(watch, watch.goal, known, census)
                if watch.kind == "eventually" and truth is not False:
                    mark = RuleStatus.IDLE if watch.once else RuleStatus.DONE
                elif self._breaks(watch, truth, known, census):
                    mark = RuleStatus.DONE
                    broken.append(watch.fault)
            # A bad row may be a stray one, so it starts nothing for which good rows are blamed.
            after[place] = marks[place] if faulty and mark == RuleStatus.ARMED else mark
        return tuple(after), tuple(broken)

    def _breaks(
        self, watch: _Watch, truth: bool | None, known: Mapping[str, Belief], census: Census
    ) -> bool:
        if watch.kind == "eventually":
            return self._ended(known, census)
        return truth is (watch.kind == "never")

    def _truth(
        self, watch: _Watch, term: Term, known: Mapping[str, Belief], census: Census
    ) -> bool | None:
        doubt = partial(self._doubts.setdefault, watch.name)
        names = sorted({part.machine for part in term.walk()} & known.keys())
        if not 0 < prod(len(known[name]) for name in names) <= MAX_EXACT * 10:
            doubt("the log does not always show where each machine is")
            return None
        test: Callable[[Any], bool] = compile_condition(term, "")
        answers: set[bool] = set()
        for candidates in product(*(known[name] for name in names)):
            scope = RuleScope(
                self._spec, dict(zip(names, candidates, strict=True)), self._counted, census
            )
            answers.update(holds for holds, _ in scope.every(test))
        if len(answers) == 1:
            return answers.pop()
        kinds = {part.kind for part in term.walk()}
        if "variable" in kinds:
            self._doubts[watch.name] = "it reads data that the log does not give"
        elif not census.is_whole and any(p.machine not in ("", *known) for p in term.walk()):
            doubt("the log need not show every instance, so only what more cannot mend was judged")
        elif "succeeded" in kinds:
            doubt("the log does not show which runs of an action worked")
        elif kinds & {"ran", "count"} and all(c.whole for n in names for c in known[n]):
            doubt("it counts actions that can run without a row")
        elif kinds & {"ran", "count"}:
            doubt("not every history is whole, so counts may be higher")
        else:
            doubt("the log does not always tell the state")
        return None

    def _ended(self, known: Mapping[str, Belief], census: Census) -> bool:
        """Whether nothing more can happen to any machine."""
        if len(known) < len(self._spec.machines) and (
            self._spec.made_on_demand or not census.is_whole
        ):
            return False
        every = [*known.items(), *(group for group, _ in census.groups)]
        return all(belief for _, belief in every) and not any(
            t.kind is not HandlerKind.IGNORE
            and (state or t.kind is not HandlerKind.ON or not self._is_final(name, candidate))
            for name, belief in every
            for candidate in belief
            for state in candidate.at.active
            for t in self._spec.machines[name].states[state].transitions()
        )

    def _is_final(self, machine: str, candidate: Candidate) -> bool:
        return self._spec.machines[machine].states[sorted(candidate.at.active)[1]].final


def _watches(spec: Spec) -> Iterator[_Watch]:
    for rule in spec.rules:
        once = rule.once.term if rule.once else None
        terms = [part for term in (once, rule.goal.term) if term for part in term.walk()]
        said = f"{rule.kind} `{rule.goal.text}`"
        said = f"once `{rule.once.text}`, {said}" if rule.once else said
        message = f"the rule `{rule.name}` is broken"
        fault = Violation("rule-broken", None, rule.name, message, f"it says: {said}")
        machines = frozenset(part.machine for part in terms if part.machine)
        goal, is_timeless = rule.goal.term, rule.kind in ("always", "never") and not once
        if (many := spec.about_each(rule)) and is_timeless and not compares_with_own(goal):
            goal, many = over("all" if rule.kind == "always" else "any", many, goal), None
        yield _Watch(rule.name, rule.kind, once, goal, machines, fault, many)
    for (first, a), (second, b), _ in spec.illegal:
        if first is not second or concurrent(first.states, a.index, b.index):
            name = f"{spec.qualified(first, a.key)} & {spec.qualified(second, b.key)}"
            parts = (
                Term("state", s.key, (), m.name, s.index) for m, s in ((first, a), (second, b))
            )
            message = f"{name} were active at once, which is listed as illegal"
            fault = Violation("illegal-pair", None, name, message)
            if first is second:
                both = _in_some(first, Term("and", name, tuple(parts)))
            else:
                both = Term("and", name, tuple(map(_in_some, (first, second), parts)))
            yield _Watch(name, "never", None, both, frozenset({first.name, second.name}), fault)


def _in_some(machine: Machine, term: Term) -> Term:
    return over("any", machine.name, term) if machine.many else term
