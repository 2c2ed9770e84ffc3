"""Takes a run with unknowns again, with the values that the solver found and with no solver."""

from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import count, islice

from ...spec.model.decimals import as_decimal, calculate_exactly
from ...spec.model.definition import Value
from ...spec.semantics.chart import Message
from ...spec.semantics.evaluate import Opaque, compile_condition
from ..findings.violations import violations
from ..world.actions import SendDirectly, SendMessage, WorldAction
from ..world.conditions import rule_terms, truths
from ..world.intervals import example, verdict
from ..world.moves import Move
from ..world.real import RealWorld
from ..world.world import Run, World, WorldState
from .amount import Amount
from .formulas import at_step


class Replay:
    def __init__(self, world: World, real: RealWorld, solution: Mapping[str, Fraction]) -> None:
        self._world, self._real, self._solution = world, real, solution
        self._texts: dict[Fraction, str] = {}
        self._rules = [
            compile_condition(term, "")
            for whole in rule_terms(world.spec)
            for term in world.as_each_reads(whole)
        ]

    def run(self, seed: WorldState, run: Run) -> Run | None:
        """None if the values take another way, as the rounding of floats can make them."""
        processes = tuple(
            own._replace(machine=own.machine._replace(data=self._values(own.machine.data, 0)))
            for own in seed.processes
        )
        state, done = seed._replace(processes=processes), Run()
        for step, (move, after) in enumerate(run):
            same = (
                (made, target._replace(passed=after.passed))
                for made, targets in self._real.attempt(state, self._action(move.action, step))
                if _account(made) == _account(move)
                for target in targets
                if self._is_case_of(target, after, step + 1)
            )
            if (found := next(same, None)) is None:
                return None
            done.append(found)
            state = found[1]
        return done

    def _action(self, action: WorldAction, step: int) -> WorldAction:
        """The real world's own, with real values."""
        parts: dict[str, Value] = {"process": self._real.processes[action.process.name]}
        if channel := getattr(action, "channel", None):
            parts["channel"] = self._real.channels[self._world.channels.index(channel)]
        if isinstance(action, SendDirectly | SendMessage):
            payload = dict(action.message.payload)
            real = tuple(zip(payload, self._values(tuple(payload.values()), step), strict=True))
            parts["message"] = action.message._replace(payload=real)
        return action._replace(**parts)

    def _values(self, values: tuple[Value, ...], step: int) -> tuple[Value, ...]:
        return tuple(self._value(value, step) for value in values)

    def _value(self, value: Value, step: int) -> Value:
        if not isinstance(value, Amount):
            return example(value)
        number = self._solution[at_step(value.formula, step)]
        if value.kind == "text":
            return self._texts.setdefault(number, self._text(len(self._texts)))
        if value.kind == "decimal":
            return _decimal(number)
        return int(number) if value.kind == "int" else float(number)

    def _text(self, place: int) -> str:
        literals = self._world.values.literals
        fresh = (text for n in count(1) if (text := f"x{n}") not in literals)
        return next(islice(fresh, place, None))

    def _is_case_of(self, real: WorldState, state: WorldState, step: int) -> bool:
        if _outline(real) != _outline(state):
            return False
        if not all(
            map(self._fits, _contents(real), _contents(state), [step] * len(_contents(real)))
        ):
            return False
        views = self._real.view(), self._world.view()
        return not self._world.is_started(state) or all(
            truths(rule, real, views[0]) == truths(rule, state, views[1]) for rule in self._rules
        )

    def _fits(self, real: Value, value: Value, step: int) -> bool:
        if isinstance(value, Amount):
            return value.kind == "float" or bool(real == self._value(value, step))
        return (
            verdict("==", value, real) is not False if isinstance(value, Opaque) else real == value
        )


def _decimal(number: Fraction) -> Decimal | None:
    """None if its digits have no end."""
    for places in range(101):
        if (scaled := number * 10**places).denominator == 1:
            return as_decimal(calculate_exactly("*", int(scaled), Decimal(f"1e-{places}")))
    return None


def _account(move: Move) -> object:
    """All that a finding or a trace can tell of a move, but for values."""
    step, verdicts = move.step, {a for a in move.assumed if a.kind != "value"}
    taken = step and (step.outcome, step.chosen, [each.transitions for each in step.microsteps])
    return taken, move.failed, verdicts, set(violations(move))


def _outline(state: WorldState) -> object:
    machines = [(own.machine._replace(data=()), own.counts, own.life) for own in state.processes]
    queues = [[(_bare(message), *rest) for message, *rest in queue] for queue in state.buffers]
    return state.started, machines, queues, state.overflowed


def _bare(message: Message) -> Message:
    return message._replace(payload=())


def _contents(state: WorldState) -> list[Value]:
    data = [value for own in state.processes for value in own.machine.data]
    return data + [
        v for queue in state.buffers for entry in queue for _, v in entry.message.payload
    ]
