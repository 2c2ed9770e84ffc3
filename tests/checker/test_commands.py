"""The compiled form does what the step function and the world's rules do, and stays small."""

import operator
from functools import reduce
from itertools import product

import families
import pytest
from compiling import compiled, quick, seeded, small_enough, world_of
from definitions import Nested, Numeric, Promises, Regions, definitions
from hypothesis import given
from hypothesis import strategies as st
from places import CASES, VERDICTS, definitions_in
from reference_search import ReferenceSearch

from stateward.checker.commands.expr import Op, walk
from stateward.checker.findings.violations import violations
from stateward.spec.model.definition import Fault

OPERATORS = {
    Op.ADD: lambda *terms: sum(terms),
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: lambda a, b: a // (b or 1),
    Op.MODULO: lambda a, b: a % (b or 1),
    Op.EQUAL: operator.eq,
    Op.LESS: operator.lt,
    Op.NOT: operator.not_,
    Op.ALL: lambda *parts: all(parts),
    Op.ANY: lambda *parts: any(parts),
    Op.IF: lambda condition, then, otherwise: then if condition else otherwise,
}


def evaluate(expr, values):
    """`values` starts with the fields, and remembers the rest."""
    if expr not in values:
        operands = [evaluate(operand, values) for operand in expr.operands]
        if expr.op is Op.CONSTANT:
            values[expr] = expr.value
        elif expr.op is Op.AMONG:
            values[expr] = expr.value >> operands[0] & 1
        else:
            values[expr] = int(OPERATORS[expr.op](*operands))
    return values[expr]


def told(move, target):
    """All that the findings read of a move."""
    return (
        type(move.action),
        move.message and move.message.event,
        move.fair,
        frozenset(violations(move)),
        move.step and (move.step.outcome, move.step.moved, move.superseded),
        any(assumption.kind == "value" for assumption in move.assumed),
        target,
    )


def coverage(moves):
    """The transitions chosen and taken, and the states entered."""
    found = set()
    for move in (move for move in moves if move.step):
        found.update((t, move.step.outcome) for t in move.step.chosen)
        for microstep in move.step.microsteps:
            found.update(microstep.transitions)
            found.update((move.action.process, state) for state in microstep.entries)
    return found


def assert_same_moves(reference, program):
    todo, decode = list(product(*program.initial.values())), program.layout.decode
    seen, fired = set(todo), set()
    for numbers in todo:
        state, found = dict(zip(program.initial, numbers, strict=True)), set()
        values = dict(state)
        for move, guard, room, updates in program.commands:
            if not all(evaluate(test, values) for test in guard):
                continue
            if not evaluate(room, values):
                found.add(told(move, None))
                continue
            after = state | {field: evaluate(value, values) for field, value in updates.items()}
            assert all(field.low <= after[field] <= field.high for field in updates)
            found.add(told(move, decode(after)))
            fired.add(move)
            if (following := tuple(after.values())) not in seen:
                seen.add(following)
                todo.append(following)
        expected = reference.moves[decode(state)]
        assert found == {told(move, t) for move, targets in expected for t in targets or [None]}
    assert coverage(fired) == coverage(reference.fired)
    assert len(seen) == len(reference.moves)  # so no state has two encodings


@pytest.mark.parametrize("kind", [None, Nested, Numeric, Regions, Promises])
@seeded
@quick
@given(data=st.data())
def test_in_every_state_the_commands_make_the_moves_of_the_world(kind, data):
    assert_same_moves(*small_enough(data.draw(definitions(kind))))


@pytest.mark.parametrize("assume", [(), (Fault.TWICE, Fault.LATE)])
def test_so_they_do_in_the_worked_cases(assume):
    for path in definitions_in(CASES):
        world = world_of(path, assume)
        assert_same_moves(ReferenceSearch(world, 10**5), compiled(world))


@pytest.mark.parametrize(
    "name",
    [
        "world/first-written-goes-first",
        "world/swap-changes-what-is-sent",
        "many/oldest-goes-first",
        "many/cannot-be-made",
        "many/upgrade-overtakes-purchase",
        "many/swap-spawns-an-invoice",
    ],
)
def test_so_they_do_where_machines_meet(name):
    world = world_of(VERDICTS / f"{name}.yaml")
    assert_same_moves(ReferenceSearch(world), compiled(world))


def order_of(size, change=lambda region, number: None, **more):
    definition = families.regions(size) | more
    regions = definition["states"]["fulfilling"]["states"].values()
    for number, region in enumerate(regions):
        change(region["states"], number)
    return definition


def with_deadlines(states, number):
    states["ordered"]["after"] = {f"{7 * number % 11 + 1}m": "backordered", "1h": "picked"}


def with_actions(states, number):
    for state in ("ordered", "picked"):
        states[state] |= {"entry": "notify", "exit": "log"}


def with_always(states, number):
    states["backordered"]["always"] = {"to": "ordered", "when": f"tries{number} > 1"}
    states["ordered"]["on"][f"retry{number}"] = {"set": {f"tries{number}": 2}}


def with_one_event(states, number):
    states["ordered"]["on"]["rush"] = "picked"
    states["picked"]["on"]["rush"] = {"to": "shipped", "do": "notify"}


ADDRESSED = {"scan": {"with": {"item": {"values": [0, 1]}}}}


def with_an_address(states, number):
    states["ordered"]["on"]["scan"] = {"to": "picked", "when": f"event.item == {number % 2}"}


def pausing(size, deep):
    """With one deep history, or a shallow one in each region."""
    definition = families.regions(size)
    states = definition["states"]
    states["paused"] = {"on": {"resume": "fulfilling"}}
    states["fulfilling"]["on"]["pause"] = "paused"
    for state in [states["fulfilling"]] if deep else states["fulfilling"]["states"].values():
        state["history"] = "deep" if deep else "shallow"
    return definition


def counters(size):
    return {"data": {f"tries{n}": {"range": [0, 2], "initial": 0} for n in range(size)}}


ORDERS = {
    "plain": order_of,
    "deadlines": lambda size: order_of(size, with_deadlines),
    "actions": lambda size: order_of(size, with_actions),
    "always": lambda size: order_of(size, with_always, **counters(size)),
    "deep history": lambda size: pausing(size, deep=True),
    "shallow history": lambda size: pausing(size, deep=False),
    "broadcast": lambda size: order_of(size, with_one_event),
    "addressed": lambda size: order_of(size, with_an_address, events=ADDRESSED),
    "late": lambda size: order_of(size, actors={"anyone": {"delivery": ["late", "twice"]}}),
}


@pytest.mark.parametrize("name", ORDERS)
def test_the_commands_grow_with_the_sum_of_the_regions(name):
    sizes = [len(compiled(world_of(ORDERS[name](size))).commands) for size in (4, 8, 16)]
    assert sizes[2] - sizes[1] == 2 * (sizes[1] - sizes[0])
    world = world_of(ORDERS[name](2))
    assert_same_moves(ReferenceSearch(world, 10**4), compiled(world))


def test_they_do_not_grow_with_the_range_of_a_number():
    small, large = (compiled(world_of(families.wallet(most))) for most in (20, 5000))
    assert len(small.commands) == len(large.commands)


def test_a_guard_on_many_variables_is_one_test():
    def commands(size):
        pairs = " or ".join(f"(a{n} and b{n})" for n in range(size))
        data = {f"{name}{n}": {"type": "bool"} for name in "ab" for n in range(size)}
        states = {"s": {"on": {"go": {"to": "t", "when": pairs}}}, "t": {"final": True}}
        definition = {"machine": "m", "initial": "s", "data": data, "states": states}
        return compiled(world_of(definition)).commands

    few, many = commands(2), commands(30)
    assert len(few) == len(many)
    assert len(walk(reduce(operator.add, (command.guard for command in many)))) < 200
