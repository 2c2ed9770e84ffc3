"""What the clocks demand of a move, as a formula. Times are in seconds, as in variables."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from ..clocks import zones
from ..clocks.appointments import appointments, newly_passed
from ..clocks.clocks import Bound, Dial, WorldClocks
from ..clocks.passing import Federation
from ..world.moves import Move
from ..world.world import World, WorldState
from .amount import Amount
from .formulas import NEXT, NOW, UnknownNumber, all_of, any_of, number

_TIME = UnknownNumber("Real", "time").name  # since creation, at the last move
_WAIT = UnknownNumber("Real", "wait", ((">=", Fraction(0)),)).name
_THEN = f"(+ {_TIME} {_WAIT})"


class Timing:
    def __init__(self, world: World) -> None:
        self._world, self._clocks = world, WorldClocks(world)

    def unknowns(self, state: WorldState) -> list[str]:
        """The time, and the value of each clock then."""
        clocks = range(1, len(self._clocks.dial(state).clocks) + 1)
        return [_TIME, *map(_clock, clocks)]

    def start(self, state: WorldState) -> str:
        return all_of(f"(= {name} 0.0)" for name in self.unknowns(state))

    def move(self, state: WorldState, move: Move, target: WorldState) -> str:
        """A wait, and then the move."""
        dial = self._clocks.dial(state)
        passage = self._clocks.passage(dial, move, self._clocks.dial(target))
        values = [_THEN, *map(_after_wait, passage.origins[1:])]
        names = (name.replace(NOW, NEXT) for name in self.unknowns(target))
        onward = (f"(= {name} {value})" for name, value in zip(names, values, strict=True))
        at_once = [f"(= {_WAIT} 0.0)"] * passage.is_instant
        waiting = _meeting((*dial.limits, *passage.guard))
        past = filter(None, map(Amount.of, newly_passed(state, move, target)))
        come = (f"(>= {_THEN} {due.as_sort('Real').replace(NOW, NEXT)})" for due in past)
        return all_of((*at_once, *come, waiting, *self._appointments(state, move), *onward))

    def ending(self, state: WorldState, within: Federation) -> str:
        """A wait that brings the clocks into one of some zones."""
        dial: Dial = self._clocks.dial(state)
        ways = (_meeting((*dial.limits, *zones.bounds(zone))) for zone in within)
        return all_of((any_of(ways), *self._appointments(state, None)))

    def _appointments(self, state: WorldState, move: Move | None) -> Iterator[str]:
        for value, fires, yields in appointments(self._world, state, move):
            if due := Amount.of(value):
                moment = due.as_sort("Real")
                if fires:
                    yield f"(>= {_THEN} {moment})"
                overdue = f"(or (<= {_THEN} {moment}) (= {_WAIT} 0.0))"
                yield overdue if yields else f"(< {_THEN} {moment})"


def _clock(number: int) -> str:
    return UnknownNumber("Real", f"clock{number}").name


def _after_wait(clock: int) -> str:
    return f"(+ {_clock(clock)} {_WAIT})" if clock else "0.0"


def _meeting(bounds: Iterable[Bound]) -> str:
    return all_of(
        f"({'<=' if closed else '<'} (- {_after_wait(clock)} {_after_wait(other)}) "
        f"{number(Fraction(limit, 1_000_000), 'Real')})"
        for clock, other, limit, closed in bounds
    )
