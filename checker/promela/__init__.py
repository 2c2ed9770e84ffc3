"""Writes the world that the check explores in Promela, the language of the model checker SPIN."""

from collections.abc import Iterator

from ...spec.model.definition import Fault, Spec
from ...spec.problems import LoadError, Problem, StopError
from ...spec.semantics.evaluate import Opaque
from ...spec.writers.losses import lost
from ..commands.compiler import MAX_COMMANDS, TooLargeError, compile_world
from ..world.process import MAX_COMBINATIONS
from ..world.world import World
from .printer import ModelPrinter


def write(
    spec: Spec, assume: frozenset[Fault] = frozenset(), in_flight: int = 2
) -> tuple[str, list[Problem]]:
    """The text, and a note on each thing that it leaves out."""
    if spec.pipeline:
        message = f"`{spec.name}` is a pipeline, and promela holds state machines"
        raise LoadError(
            Problem("unsupported", message, spec.position, "convert it to yaml or json")
        )
    world = World(spec, assume, in_flight)
    options = f"--assume {','.join(sorted(assume)) or 'none'} --in-flight {in_flight}"
    try:
        program = compile_world(world, tick=lambda: None)
        text = ModelPrinter(program).text(f"{spec.name}, with {options}")
    except (TooLargeError, StopError) as error:
        message = str(error) or f"its steps split into more than {MAX_COMMANDS:,} cases in Promela"
        fix = "narrow the ranges of payloads and of what is sent, or lower --in-flight"
        raise LoadError(Problem("too-large", message, spec.position, fix)) from None
    if any(process.truncated for process in world.processes.values()):
        message = f"a payload has more than {MAX_COMBINATIONS:,} combinations"
        raise LoadError(Problem("too-large", message, spec.position, "narrow its fields' domains"))
    return text, list(_losses(world))


def _losses(world: World) -> Iterator[Problem]:
    spec, values, keep = world.spec, world.values, "`stateward check` judges them"
    what = "the Promela asserts safety only, and leaves out findings on progress and structure"
    yield from lost(what, [spec.position], keep)
    live = (rule.position for rule in spec.rules if rule.kind in ("eventually", "possible"))
    yield from lost("the Promela leaves out `eventually` and `possible` rules", live, keep)
    states = (state for machine in spec.machines.values() for state in machine.states)
    timed = (t.position for state in states for d in state.deadlines for t in d.transitions)
    how = "its deadlines fire in any order, so SPIN may report a run that no clock allows"
    yield from lost("Promela has no clocks", timed, how)
    variables = (v for machine in spec.machines.values() for v in machine.variables)
    wide = [
        v.position
        for v in variables
        if _is_cut(values.of_variable(v))
        and (
            v.is_input
            or v.domain.kind != "range"
            or values.stored(v, v.domain.high) != [v.domain.high]
        )
    ]
    wide += [
        event.position
        for name, machine in spec.machines.items()
        for event in machine.events.values()
        if any(_is_cut(values.of_field(name, *field)) for field in event.fields.items())
    ]
    how = (
        "one code stands for all values between two literals, and a condition that this does not "
        "decide may go either way, so SPIN may report a run that no values allow"
    )
    yield from lost("Promela has no floats, texts or unbounded numbers", wide, how)


def _is_cut(cells: list[object]) -> bool:
    return any(isinstance(cell, Opaque) for cell in cells)
