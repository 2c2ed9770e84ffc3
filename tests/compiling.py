"""Generated worlds that are small enough to search plainly, with their compiled form."""

import os
from itertools import count

from hypothesis import HealthCheck, Phase, reject, seed, settings
from reference_search import ReferenceSearch, TooManyStatesError

import stateward
from stateward.checker.check import examine, parse_faults
from stateward.checker.commands.compiler import compile_world
from stateward.checker.search.budget import Budget
from stateward.checker.world.world import World

MOST_RUNS = 4000  # of the tracer
quick = settings(
    max_examples=int(os.environ.get("EXAMPLES", "20")),
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
seeded = seed(int(os.environ.get("SEED", "1")))


def world_of(source, assume=(), in_flight=2):
    return World(stateward.load(source), frozenset(assume), in_flight)


def without_repairs(source, assume=(), in_flight=2, max_states=None):
    """The report of `check`, but for its help, which on a generated design costs the most."""
    spec, faults = stateward.load(source), parse_faults(assume)
    return examine(spec, faults, in_flight, Budget(max_states), fails=lambda finding: False)


def compiled(world):
    return compile_world(world, lambda: None)


def small_enough(definition):
    """Its reference search and its program. Hypothesis is told to pass over a large one."""
    world, runs = world_of(definition), count()

    def tick():
        if next(runs) > MOST_RUNS:
            reject()

    try:
        reference = ReferenceSearch(world, 600)
    except TooManyStatesError:
        reject()
    if reference.count < 5:
        reject()
    program = compile_world(world, tick)
    runs = count(-(10**9))  # its conditions are traced later, and have no limit
    return reference, program
