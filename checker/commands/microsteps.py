"""A microstep from a partial configuration, worked out by the real chart on an example of it."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from ...spec.model.definition import State, Transition
from ...spec.semantics.nesting import Microstep, completion
from .configuration import PartialConfiguration
from .expr import Expr, bits_of
from .marks import leaves_a_mark, states_read
from .regions import Region

if TYPE_CHECKING:
    from .layout import MachineFields
    from .tracer import Tracer

Recalled = dict[int, tuple[tuple[int, ...], dict[Region, Expr]]]  # for each history state


class Planner:
    def __init__(self, tracer: "Tracer", fields: "MachineFields") -> None:
        self._tracer, self._process, self._regions = tracer, fields.process, fields.regions
        self._histories, self._states = fields.histories, fields.process.machine.states
        self._leaving = cache(self._on_leaving)

    def plan(self, active: PartialConfiguration, chosen: tuple[Transition, ...]) -> Microstep:
        recalled: Recalled = {}
        examples: dict[Region, int] = {}  # the state that stands for each one recalled

        def planned(examples: Mapping[Region, int] = examples) -> Microstep:
            memory = (
                (history, tuple(sorted((*known, *(examples[region] for region in sources)))))
                for history, (known, sources) in sorted(recalled.items())
                if known or sources
            )
            return self._process.chart.plan(active.example(), tuple(memory), chosen)

        microstep = planned()
        while named := [h for h in self._named(chosen, microstep) if h not in recalled]:
            for history in named:
                recalled[history] = self._histories[history].recall(
                    active.memory, self._tracer.read
                )
                examples |= {region: region.root.children[0] for region in recalled[history][1]}
            microstep = planned()
        open = dict(active.open)
        for domain in domains(self._states, microstep):
            significant, rewritten = self._leaving(domain)
            open = {region: value for region, value in open.items() if region not in rewritten}
            if significant:
                active.split(significant)
                microstep = planned()
        restored: dict[Region, Expr] = {}
        if recalled:
            for fields in (self._histories[history] for history in recalled):
                if fields.state.parent in microstep.exits:  # it records, and at once restores
                    active.split(frozenset(s for r in fields.copies for s in r.root.children))
            microstep, other = planned(), planned({r: r.root.children[1] for r in examples})
            sources = {r: value for _, own in recalled.values() for r, value in own.items()}
            restored = {
                r: v for r, v in sources.items() if examples[r] in microstep.after - other.after
            }
            if restored and not self._may_stay_open(active, microstep, open | restored, restored):
                examples |= {region: self._pinned(region, v) for region, v in restored.items()}
                microstep, restored = planned(), {}
        return self._partial(active, microstep, open, restored)

    def _named(self, chosen: tuple[Transition, ...], microstep: Microstep) -> Iterator[int]:
        """The history states that it may consult."""
        if self._histories:
            starts = filter(None, (self._states[state].initial for state in microstep.entries))
            targets = [target for t in (*chosen, *starts) for target in t.targets]
            for target in targets:  # it grows as we go
                if target in self._histories:
                    yield target
                    if default := self._states[target].initial:
                        targets += default.targets

    def _may_stay_open(
        self,
        active: PartialConfiguration,
        microstep: Microstep,
        open: Mapping[Region, Expr],
        restored: Mapping[Region, Expr],
    ) -> bool:
        """It matters where a restored region is if it was active, or if its parent is then done."""
        if any(map(active.has_entered, restored)):
            return False
        after: Any = active.moved(microstep.after, open, active.memory)
        parents = dict.fromkeys(self._states[region.root.parent] for region in restored)
        done = (completion(self._process.machine, parent) for parent in parents)
        return not any(self._tracer.is_in_states(term, after, self._process) for term in done)

    def _pinned(self, region: Region, value: Expr) -> int:
        codes = [1 << code for code in bits_of(self._tracer.codes(value) & region.resting)]
        return region.chains[self._tracer.select(value, codes).bit_length() - 1][0]

    def _partial(
        self,
        active: PartialConfiguration,
        microstep: Microstep,
        open: dict[Region, Expr],
        restored: dict[Region, Expr],
    ) -> Microstep:
        memory, entries = dict(active.memory), microstep.entries
        for history, states in microstep.memory:
            if self._states[history].parent in microstep.exits:
                memory |= self._histories[history].record(states, active.open)
        if restored:  # their examples are not really entered, but a default has been by now
            owners, histories = self._regions.owners, self._histories.values()
            defaults = [h.default for h in histories if h.default and owners[h.default] in restored]
            entries = tuple(sorted((*(s for s in entries if owners[s] not in restored), *defaults)))
        before = active.moved(microstep.before, open, active.memory)
        after = active.moved(microstep.after, open | restored, memory)
        return microstep._replace(
            entries=entries, before=cast(Any, before), after=cast(Any, after), memory=()
        )

    def _on_leaving(self, domain: int) -> tuple[frozenset[int], frozenset[Region]]:
        """The states that matter to a move within `domain`, and the regions that it rewrites."""
        states, owners, significant = self._states, self._regions.owners, set[int]()
        for state in states[domain + 1 : states[domain].last + 1]:
            if leaves_a_mark(self._process, state.exit):
                significant.update(
                    (state.index, *states_read(state.exit, self._process.machine.name))
                )
            for history in state.histories:
                deep = states[history].history == "deep"
                recorded = range(state.index + 1, state.last + 1) if deep else state.children
                copied = self._histories[history].copies
                significant.update(
                    (state.index, *(s for s in recorded if owners.get(s) not in copied))
                )
        return frozenset(significant), frozenset(self._regions.inside(states[domain]))


def domains(states: tuple[State, ...], microstep: Microstep) -> list[int]:
    """The states whose insides it leaves."""
    exits = set(microstep.exits)
    return sorted({states[state].parent for state in exits} - exits)
