"""The check of a definition: its examinations, the report on them, and repairs."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..spec.loading.load import Source, load
from ..spec.model.definition import FAULTS, Fault, Spec
from ..spec.model.presets import PRESETS
from ..spec.problems import StopError, suggest
from .examination import NO_MEMORY
from .findings.comments import without_accepted
from .passes import Passes
from .report import Fails, Finding, Repair, Report, is_error
from .search.budget import Budget
from .search.space import UntimedSpace
from .summary import UNTIMED_CODES, summary
from .world.world import World

INTERRUPTED = "it was interrupted"
_MORE = 2  # instances of each machine
_NEVER = (*UNTIMED_CODES, "deadline-never-fires", "vacuous-rule")
_LAST_CALL = 0.5  # seconds after a stop, in which to find the traces of what was reached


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
    report = _examined(passes := Passes(world, budget), world, budget, space)
    if report.lacks_instances and report.complete and not space:
        return _confirmed(report, passes, world, budget)
    return report


def _examined(
    passes: Passes, world: World, budget: Budget, space: UntimedSpace[Any] | None
) -> Report:
    stopped, idle = None, world.tick
    with _no_cycle_collection():
        try:
            if space:
                passes.judge(space)
            else:
                passes.run()
        except (StopError, KeyboardInterrupt, MemoryError) as stop:
            stopped = NO_MEMORY if isinstance(stop, MemoryError) else str(stop) or INTERRUPTED
            budget.last_call(_LAST_CALL)
            passes.judge_what_was_reached()
        finally:
            world.tick = idle
    return without_accepted(summary(passes, budget, stopped), world.spec)


def _confirmed(report: Report, passes: Passes, world: World, budget: Budget) -> Report:
    """What never happens is reported only if it never does with more instances either."""
    doubtful = [finding for finding in report.findings if _is_about_never(finding)]
    kept = {f.identity for f in doubtful if _has_no_way_in(world, f)}
    if asked := {f.identity for f in doubtful if f.severity != "note"} - kept:
        assert passes.untimed
        needs_time = not asked <= passes.untimed.verdicts.findings.keys()
        more = world.varied(0, False, _MORE)
        wider = _examined(Passes(more, budget, needs_time), more, budget, None)
        kept |= {finding.identity for finding in wider.findings if _is_about_never(finding)}
        if wider.stopped:
            stopped = f"with {_MORE} more instances, which some findings depend on, {wider.stopped}"
            report = replace(report, complete=False, stopped=stopped)
    hint = Repair(
        f"this holds with up to {_MORE} more instances than `many`; if it takes more, raise that"
    )
    findings = (
        replace(f, repairs=(*f.repairs, hint))
        if f.identity in asked or f.code == "cannot-finish"
        else f
        for f in report.findings
        if f not in doubtful or f.identity in kept
    )
    return replace(report, findings=tuple(findings))


def _has_no_way_in(world: World, finding: Finding) -> bool:
    """Then the table of moves alone shows that a state is unreachable."""
    if finding.code != "unreachable-state" or not finding.machine:
        return False
    from ..spec.analysis.graph import connected_states

    process = world.kin[finding.machine][0]
    connected = connected_states(process.table, process.chart.start.after)
    return all(process.machine.states[index].key != finding.subject for index in connected)


def _is_about_never(finding: Finding) -> bool:
    return finding.code in _NEVER or (finding.code == "rule-broken" and finding.run is None)


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """A search makes millions of objects and frees none; scanning them is a third of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
