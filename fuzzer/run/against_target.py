"""A fuzz run against an application's own code."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, nullcontext
from itertools import chain, repeat
from typing import Any

from ...checker.traces.phrases import count
from ...spec.model.definition import Spec
from ...spec.model.script import Script
from ...spec.problems import listing
from ...spec.semantics.instance import Charts
from ..adapters.base import Adapter
from ..coverage import Coverage, Probe
from ..failure import Failure, FuzzReport
from ..generate import examples
from ..generate.histories import Author
from ..generate.state_graph import StateGraph
from ..interrupt.observer import in_new_threads
from ..options import Options
from ..reference import Node, Reference
from .bench import Bench
from .calls import UnfitTargetError
from .planner import TrialPlanner
from .shrink import shrink
from .target import accepts

EXAMPLES, DISTURBED_EXAMPLES = 400, 120
_SHRINK_FOR = 30.0  # seconds, for each failure


def run(spec: Spec, factory: Callable[..., Any], options: Options) -> FuzzReport:
    if isinstance(factory, Adapter):
        factory = factory.fit(spec, options)
    author = Author(spec, options, accepts(getattr(factory, "tick", None), "guards"))
    bench = Bench(author.vocabulary, factory, options)
    threads = in_new_threads() if options.has_pairs or options.crashes else nullcontext()
    with bench.call.watching(), closing(bench.track), threads:
        return _TargetFuzzRun(author, bench).report()


def name_of(factory: Callable[..., Any]) -> str:
    """`module:Factory`, or a stand-in for one that cannot be imported."""
    name = getattr(factory, "__qualname__", "<")
    return "TARGET" if "<" in name else f"{factory.__module__}:{name}"


class _TargetFuzzRun:
    def __init__(self, author: Author, bench: Bench) -> None:
        self._author, self._bench, self._options = author, bench, bench.options
        self._charts, self._planner = bench.vocabulary.charts, TrialPlanner(bench)
        self._coverage, self._graphs = Coverage(self._charts.spec), set[StateGraph]()
        self._found: dict[Hashable, Failure] = {}
        self._done, self._is_cut_short, self._plan = 0, False, author.plan()
        is_disturbed = self._options.concurrent or self._options.crashes
        usual = DISTURBED_EXAMPLES if is_disturbed else EXAMPLES
        self._total = examples.count(self._options.examples, usual)

    def report(self) -> FuzzReport:
        bench, options, coverage = self._bench, self._options, self._coverage
        if options.replay is not None:
            self._done = 1
            self._collect(self._planner.failures(options.replay, thoroughly=True))
            _cover(coverage, self._charts, options.replay, repeat("first"))
        else:
            name = f"{self._charts.spec.name} {name_of(bench.factory)} {options.concurrent}"
            examples.first(self._attempt, self._total, options.seed, name)
        steps, notes, found = bench.steps, tuple(self._notes()), self._found.values()
        failures = [failure for failure in found if not any(map(failure.is_echo_of, found))]
        if bench.claims and not failures and not bench.claims.is_any():
            raise UnfitTargetError(
                "there is nothing to judge this target by: the definition has no final state, "
                "no illegal pair, and no `always` or `never` rule on what the target tells"
            )
        if bench.claims and not failures and (unseen := bench.claims.unseen()):
            raise UnfitTargetError(
                f"state() never gave an instance of `{unseen[0]}`, so there is none to judge; "
                f"give the state of each as `{unseen[0]}[ID].STATE`"
            )
        if options.crashes and not (failures or self._planner.crashes):
            raise UnfitTargetError(
                "no request could be killed: none ran a statement of sqlite3, psycopg or psycopg2 "
                "in this process, or a line of code outside site-packages"
            )
        if options.replay is None and examples.may_shrink():
            failures = list(map(self._shrunk, failures))
        for graph in self._graphs:
            _note_possible(coverage, graph)
        coverage.possible = {cell for cell in coverage.possible if cell[2] not in options.skip}
        ranked: dict[Hashable, Failure] = {}
        for failure in sorted(failures, key=lambda failure: failure.rank):
            ranked.setdefault(failure.cause, failure)
        return FuzzReport(options, self._done, steps, coverage, (*ranked.values(),), notes=notes)

    def _attempt(self, seed: bytes) -> Failure | None:
        is_planned = self._done % 3 < 2  # chance keeps its share, however long the plan
        history = (is_planned and next(self._plan, None)) or self._author.write(seed)
        last = self._collect(self._planner.failures(history.script))
        self._done += 1
        self._graphs.add(self._author.graph(history.script))
        played = last.history if last else history.script
        _cover(self._coverage, self._charts, played, history.faults)
        self._options.progress(self._done, self._total)
        return last

    def _collect(self, failures: Iterable[Failure]) -> Failure | None:
        """The one that ends the run, if any. After a hang, the target may hold on to anything."""
        for failure in failures:
            known = self._found.get(failure.identity)
            if known is None or failure.rank < known.rank:
                self._found[failure.identity] = failure
            if not self._options.keep_going:
                return failure
            if failure.has_hung or not failure.moments:
                self._is_cut_short = True
                return failure
        return None

    def _shrunk(self, failure: Failure) -> Failure:
        call, give_up = self._bench.call, time.monotonic() + _SHRINK_FOR
        timeout, best = call.timeout, failure
        if failure.has_hung:  # each hang costs the whole wait
            call.timeout = min(call.timeout, max(0.25, 20 * call.slowest))

        def is_alike(found: Failure) -> bool:
            if self._options.keep_going:
                return found.identity == failure.identity and found.harms[0] <= failure.harms[0]
            return failure.has_hung or not found.has_hung

        def still_fails(script: Script) -> Failure | None:
            nonlocal best
            if time.monotonic() > give_up:
                return None
            found = next(filter(is_alike, self._planner.again(script, best)), None)
            best = found or best
            return found

        graph = self._author.graph(failure.history)
        shrunk = shrink(failure, still_fails, graph, self._options.skip)
        call.timeout = timeout
        return shrunk

    def _notes(self) -> Iterator[str]:
        bench, options, planner = self._bench, self._options, self._planner
        if self._is_cut_short:
            yield "stopped early, for the target cannot be used again; there may be more to find"
            return
        if options.has_pairs:
            pairs = count(planner.pairs, "case")
            where = "at database statements" if bench.has_database else "in your own code"
            yield f"tried {count(planner.races, 'race')} in {pairs}, with pauses {where}"
        if options.crashes:
            where = "database statements" if bench.has_database else "lines of your own code"
            crashes = f"{planner.crashes:,} {'crash' if planner.crashes == 1 else 'crashes'}"
            yield f"tried {crashes}, at {where}"
        if (options.has_pairs or options.crashes) and not bench.has_database:
            yield "saw no statement of sqlite3, psycopg or psycopg2 in this process"
        if options.replay is None and (left := sum(1 for _ in self._plan)):
            enough = self._total + (left + 1) // 2 * 3  # two in three histories follow the plan
            yield f"never tried: {count(left, 'case')} of legal moves; raise --examples to {enough}"
        if bench.resent:
            yield f"resent {count(bench.resent, 'request')} that lost a race with a database error"
        if options.skip:
            yield f"skipped: {', '.join(sorted(options.skip))}"
        if bench.claims:
            yield "judged only by rules, final states and illegal pairs"
            for rule, reason in bench.claims.unjudged.items():
                yield f"not judged: the rule `{rule}`, for {reason}"
        elif missing := [name for name in bench.vocabulary.domains if name not in bench.compared]:
            yield f"not compared, for want of data(): {listing(missing)}"
        if not bench.has_actions and any(m.actions for m in self._charts.spec.machines.values()):
            yield "not compared, for want of actions(): the actions"
        own = (m.actions for m in self._charts.spec.machines.values() if m.many)
        plain = {name for chart in self._charts.plain for name in chart.machine.actions}
        if bare := sorted(bench.named.intersection(chain(*own)) - plain):
            yield f"not compared, for want of its address: which instance ran {listing(bare)}"


def _cover(coverage: Coverage, charts: Charts, script: Script, faults: Iterable[Probe]) -> None:
    reference = Reference(charts, script)
    for line, fault in zip(script.lines, faults, strict=False):
        if line.event and (machine := reference.machine(line.event)):
            active = _active(reference.met_by(line).node, machine)
            coverage.tried.update(coverage.cells(charts.at(machine), active, line.event, fault))
        reference.play(line)
        coverage.taken.update(reference.taken)


def _active(node: Node, address: str) -> frozenset[int]:
    return next((at.active for own, at in node if own == address), frozenset())


def _note_possible(coverage: Coverage, graph: StateGraph) -> None:
    vocabulary, charts = graph.vocabulary, graph.vocabulary.charts

    def add(node: Node, event: str, fault: Probe) -> None:
        chart, _ = charts.address(event)
        assert chart
        coverage.possible.update(coverage.cells(chart, _active(node, chart.address), event, fault))

    distinct = {tuple((a, at.active) for a, at in node): node for node in graph.routes}
    for node in distinct.values():
        for template in vocabulary.aimed(vocabulary.proper, node):
            add(node, template.event, "first")
            add(node, template.event, "twice")
            if template.keyed:
                add(node, template.event, "reused-key")
            if template.rekeyed:
                add(node, template.event, "rekeyed")
            if template.number:
                add(node, template.event, "out-of-date")
            if template.sender.until_ok:
                add(node, template.event, "resent")
            if template.fenced and node != graph.origin.node:
                add(node, template.event, "stale-seen")
            if template.echoes and node != graph.origin.node:
                add(node, template.event, "old-echo")
        for template in vocabulary.aimed(vocabulary.intruders, node):
            add(node, template.event, "wrong-sender")
        for edge in (edge for edge in graph.edges.get(node, ()) if edge.target != node):
            for template in vocabulary.handled(edge.target):
                add(node, template.event, "early")
            for template in vocabulary.handled(node):
                add(edge.target, template.event, "late")
