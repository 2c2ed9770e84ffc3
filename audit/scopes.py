"""What a rule reads at one point of a history. All that the log leaves open is guessed."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..spec.model.definition import Spec, Term, Value
from ..spec.semantics.evaluate import MachineView, Others, Ranging, Scope, compile_condition
from ..spec.semantics.exploration import Assumption
from ..spec.semantics.guessing import Guesser, Unknown
from .candidates import MAX_EXACT, Belief, Candidate
from .census import Census


class RuleScope(Guesser, Others):
    """With one candidate for each plain machine that the rule names."""

    def __init__(
        self,
        spec: Spec,
        chosen: Mapping[str, Candidate],
        counted: Mapping[str, Mapping[str, int]],
        census: Census,
    ) -> None:
        super().__init__(spec)
        self._chosen, self._counted, self._census = chosen, counted, census

    def peer(self, machine: str) -> MachineView:
        return self._chosen[machine].at

    def members(self, machine: str) -> list[Others]:
        return [self]

    def aggregate(self, term: Term, scope: Scope) -> Value:
        groups, is_whole = list(self._census.of(term.machine)), self._census.is_whole
        if term.kind == "sum":
            return 0 if is_whole and not groups else Unknown()
        sought = term.kind != "all"  # `all` looks for one that fails
        truths = [(self._truths(term.parts[0], belief), count) for belief, count in groups]
        least = sum(count for found, count in truths if found == {sought})
        most = sum(count for found, count in truths if sought in found)
        if term.kind == "how_many":
            return self._one_of(self._counts(least, most), term.text)
        is_open = bool(most) or not is_whole
        return (
            bool(least) or (is_open and self.guess(term.kind, term.machine, term.text))
        ) == sought

    def count(self, machine: str, action: str, successes: bool) -> int:
        started = self._started(machine, action)
        if not (successes and self._spec.machines[machine].actions[action].on_error):
            return started
        return self._one_of(range(started + 1), machine, action, "ok")

    def _truths(self, condition: Term, belief: Belief) -> set[bool]:
        """That it can have for one instance."""
        test: Any = compile_condition(condition, "")
        own = RuleScope(self._spec, self._chosen, self._counted, self._census)
        runs = (own.every(lambda scope, at=c.at: test(Ranging(scope, at))) for c in belief)  # type: ignore[misc]
        return {holds for run in runs for holds, _ in run} or {True, False}

    def _counts(self, least: int, most: int) -> list[int]:
        """Those at both ends, and beside each number that a rule names."""
        terms = (t for r in self._spec.rules for e in (r.once, r.goal) if e for t in e.term.walk())
        marks = [t.value for t in terms if t.kind == "literal" and type(t.value) is int]
        marks += (0, least + 1, most, sum(count for _, count in self._census.groups))
        near = {number + step for number in marks for step in (-1, 0, 1)}
        return sorted(n for n in near if least <= n and (n <= most or not self._census.is_whole))

    def _started(self, machine: str, action: str) -> int:
        limits = self._counted[machine]
        place, most = list(limits).index(action), limits[action]
        if machine in self._chosen:
            groups, is_whole = [(frozenset([self._chosen[machine]]), 1)], True
        else:
            groups, is_whole = list(self._census.of(machine)), self._census.is_whole
        counts = [({c.counts[place] for c in belief}, count) for belief, count in groups]
        least = min(most, sum(min(own, default=0) * count for own, count in counts))
        is_whole &= all(c.whole for belief, _ in groups for c in belief)
        if is_whole and least < most and all(len(own) == 1 for own, _ in counts):
            return least
        if most == MAX_EXACT:  # counting stopped short of what the rules name
            most += 1
        return self._one_of(range(least, most + 1), machine, action)

    def _one_of(self, options: Sequence[int], *question: str) -> int:
        return self.answer(question, options, lambda _: Assumption("value", question))
