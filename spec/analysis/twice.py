"""What a message gets if it comes twice in a row, from the step function alone.

The data is unknown and each guard may go either way, so this gives every answer that the
definition allows. Which of them a run can reach, and what a later copy does, is for the checker.
"""

from collections.abc import Callable, Hashable, Iterator
from itertools import count, islice
from typing import NamedTuple, TypeVar

from ..model.definition import ANYONE, ROOT, Event, Fault, State, Term, Value, Variable
from ..semantics.blocks import TooManySpawnsError
from ..semantics.chart import Chart, Message
from ..semantics.exploration import Assumption
from ..semantics.guessing import Guesser, Unknown
from ..semantics.nesting import EntrySet
from ..semantics.outcomes import Outcome
from ..semantics.step import MachineState, Oracle, Step, react

T = TypeVar("T")

MAX_TRIES = 128


class Second(NamedTuple):
    """The answer to the second copy."""

    outcome: Outcome
    replayed: bool
    first_led_to: tuple[str, ...]
    to: tuple[str, ...]  # empty if it takes no move
    actions: tuple[str, ...]
    spawns: tuple[str, ...] = ()  # the machine of each


def second_copies(
    chart: Chart, leaf: State, event: Event, actor: str | None
) -> tuple[list[Second], bool]:
    """The possible answers, and whether they are all of them. Other regions are at their start."""
    entry = EntrySet(chart.states, {})
    entry.reach((leaf.index,), ROOT)
    data = tuple(Unknown() for _ in chart.machine.variables)
    before = MachineState(frozenset({ROOT, *entry.states}), data)
    message = Message(event.name, actor, tuple((name, Unknown()) for name in event.fields))
    sender = chart.spec.actors.get(actor or ANYONE)
    superseded = bool(sender and sender.ordered_by and not sender.ties)
    keyed = chart.needs(event, actor, "keyed")
    rekeyed = bool(sender and sender.delivery and Fault.REKEYED in sender.delivery)

    def paths(step: Step) -> tuple[str, ...]:
        return tuple(state.path for state in chart.leaves(step.after.active))

    def second(oracle: Oracle) -> list[Second]:
        first = react(chart, before, message, oracle)
        if first.outcome not in (Outcome.APPLIED, Outcome.DEFERRED):
            return []
        replays = [Second(first.outcome, True, paths(first), (), ())] if keyed else []
        if keyed and not rekeyed:
            return replays
        stale = first.moved and chart.needs(event, actor, "fenced")
        copy = chart.as_sent(message._replace(stale=stale, superseded=superseded))
        again = react(chart, first.after, copy, oracle)
        if isinstance(again.error, TooManySpawnsError):  # the guesser has cut a loop short
            return replays
        to = paths(again) if again.moved else ()
        work = again.actions, tuple(new.machine for new in again.spawned)
        return [*replays, Second(again.outcome, False, paths(first), to, *work)]

    tries = list(islice(_TwoStepGuesser(chart.spec).plainest_first(second), MAX_TRIES + 1))
    answers = (answer for found in tries[:MAX_TRIES] for answer in found)
    return list(dict.fromkeys(answers)), len(tries) <= MAX_TRIES


class _TwoStepGuesser(Guesser):
    """Guards, time and other machines may change between two steps. Only values stay the same."""

    def plainest_first(self, run: Callable[[Oracle], T]) -> Iterator[T]:
        """The runs in which no guess is yes, then those with one, and so on."""
        for most in count():
            self._most_yeses, self._held_back = most, False
            for result, _ in self.every(run):
                if self._yeses == most:
                    yield result
            if not self._held_back:
                return

    def forget(self) -> None:
        super().forget()
        self._yeses = 0

    def either(self, question: Hashable, assume: Callable[[bool], Assumption]) -> bool:
        if self._yeses == self._most_yeses:
            self._held_back = True
            return False
        holds = self.choose((True, False))
        self._yeses += holds
        return holds

    def decide(self, term: Term, left: Value, right: Value) -> bool:
        if left is right and term.kind in ("==", "!="):
            return term.kind == "=="
        if (question := (term.kind, left, right)) not in self.answers:
            self.answers[question] = self.guess(question)
        return bool(self.answers[question])

    def stored(self, variable: Variable, value: Value) -> Value:
        return value
