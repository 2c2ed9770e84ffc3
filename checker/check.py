"""The check of a definition: its examinations, the report on them, and repairs."""

from collections.abc import Iterable
from typing import Any

from ..spec.loading.load import Source, load
from ..spec.model.definition import FAULTS, Fault, Spec
from ..spec.model.presets import PRESETS
from ..spec.problems import suggest
from .examined import examined
from .findings.comments import without_accepted
from .instances import with_enough_instances
from .passes import Passes
from .report import Fails, Report, is_error
from .search.budget import Budget
from .search.space import UntimedSpace
from .world.world import World


def check(
    spec: Source,
    *,
    assume: Iterable[str] | str = (),
    in_flight: int = 2,
    max_states: int | None = None,
    timeout: float | None = None,
    advice: bool = False,
) -> Report:
    """Explore every run of a definition.

    `assume` gives the faults of the senders that declare no `delivery`. A limit, or Ctrl-C, gives
    an incomplete report of what was proved until then. `advice` adds notes on design.
    """
    if in_flight < 1:
        raise ValueError("`in_flight` must be at least 1")
    budget = Budget(max_states, timeout)
    return examine(load(spec), parse_faults(assume), in_flight, budget, advice=advice)


def examine(
    spec: Spec,
    faults: frozenset[Fault],
    in_flight: int,
    budget: Budget,
    *,
    fails: Fails = is_error,
    advice: bool = False,
) -> Report:
    """The findings of which `fails` holds get their repairs."""
    if spec.pipeline:
        from .advice import advised_on_steps
        from .findings.pipeline import check_flow

        report = without_accepted(check_flow(spec, spec.pipeline), spec)
        return advised_on_steps(report, spec, spec.pipeline) if advice else report
    world = World(spec, faults, in_flight)
    report = explore(world, budget)
    if any(map(fails, report.findings)):
        from .repairs.offer import with_repairs

        report = with_repairs(world, report, budget, fails)
    if not advice:
        return report
    from .advice import advised

    return advised(report, world, budget)


def parse_faults(names: Iterable[str] | str) -> frozenset[Fault]:
    """The name of a preset stands for its faults."""
    text = names if isinstance(names, str) else ",".join(names)
    faults: set[Fault] = set()
    for name in sorted(set(text.lower().replace(",", " ").split()) - {"none"}):
        if name in PRESETS:
            faults |= PRESETS[name].faults
        elif name in FAULTS:
            faults.add(Fault(name))
        else:
            every = f"the faults are {', '.join(FAULTS)}, and the presets {', '.join(PRESETS)}"
            fix = suggest(name, (*FAULTS, *PRESETS), every)
            raise ValueError(f"unknown fault `{name}`; {fix}")
    return frozenset(faults)


def explore(world: World, budget: Budget, space: UntimedSpace[Any] | None = None) -> Report:
    """With `space`, the report on a search that the caller has made."""
    if space:
        return examined(Passes(world, budget), world, budget, space)
    return with_enough_instances(world, budget)
