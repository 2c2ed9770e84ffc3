"""The moves of a search with unknowns, as formulas: those of one run, or Horn clauses for all."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ..search.exact.graph import Edge
from ..search.exact.routes import Aim
from ..search.exact.search import ExactSearch
from ..world.world import WorldState
from .formulas import NEXT, NOW, all_of, any_of, at_step, renamed, unknowns_in
from .horn import Clauses, Predicate
from .outlines import Outline
from .timing import Timing
from .world import Transfer, UnknownWorld, amounts_in


class MoveFormulas:
    def __init__(self, world: UnknownWorld, space: ExactSearch) -> None:
        self._world, self._space, self._states = world, space, space.graph.states
        self._timing = Timing(world)
        self._plain = cache(_with_plain_names)
        self.of_edge, self._outlined = cache(self._of_edge), cache(self._outline_of)

    def of_run(self, aim: Aim, way: Sequence[Edge], with_time: bool) -> str:
        assert way[-1].target is not None
        steps = [self.of_edge(edge, with_time) for edge in way]
        steps.append(self._ending(aim, way[-1].target, with_time))
        start = at_step(self._start(way[0].source, with_time), 0)
        return all_of((start, *map(at_step, steps, range(len(steps)))))

    def whole(
        self, aim: Aim, with_time: bool, is_open: Callable[[Edge], bool] = bool
    ) -> Clauses[Edge | None]:
        """With a predicate for each state."""

        def predicate(node: int) -> Predicate:
            state = self._states[node]
            clocks = self._timing.unknowns(state) if with_time else ()
            return Predicate(node, (*_names(state), *clocks))

        return self._clauses(
            aim, predicate, lambda edge, _: self.of_edge(edge, with_time), with_time, is_open
        )

    def along(
        self, aim: Aim, with_time: bool, outline: Outline, sketch: Iterable[Edge]
    ) -> Clauses[Edge | None]:
        """Only the moves that change the outline as one of `sketch` does, or not at all."""

        def change(edge: Edge) -> tuple[Predicate, Predicate]:
            assert edge.target is not None
            return self._outlined(edge.source, outline), self._outlined(edge.target, outline)

        def is_open(edge: Edge) -> bool:
            before, after = change(edge)
            return before == after or (before, after) in changes

        changes = set(map(change, sketch))
        return self.whole(aim, with_time, is_open)

    def outline(self, aim: Aim, outline: Outline) -> Clauses[Edge | None]:
        """Far fewer, and they allow more."""

        def relation(edge: Edge, is_decisive: bool) -> str:
            assert edge.target is not None
            before, after = (self._outlined(node, outline) for node in (edge.source, edge.target))
            ways = (all_of((*w.conditions, *w.equations(after.unknowns))) for w in self._ways(edge))
            known = self._known(edge) if is_decisive else ()
            return self._plain(all_of((*known, any_of(ways))), before.unknowns)

        return self._clauses(aim, lambda node: self._outlined(node, outline), relation, False)

    def _outline_of(self, node: int, outline: Outline) -> Predicate:
        state = outline(self._states[node])
        return Predicate(state, _names(state))

    def _clauses(
        self,
        aim: Aim,
        predicate: Callable[[int], Predicate],
        relation: Callable[[Edge, bool], str],
        with_time: bool,
        is_open: Callable[[Edge], bool] = bool,
    ) -> Clauses[Edge | None]:
        """`relation` is told whether the move passes the aim's `via`, or ends the run."""
        routes, clauses = self._space.routes, Clauses[Edge | None]()
        relevant = routes.distances(aim)

        def place(node: int, has_passed: bool) -> Predicate:
            key, unknowns = predicate(node)
            return Predicate((key, has_passed), unknowns)

        seeds = [seed for seed in self._space.graph.seeds if seed in relevant]
        todo = [(seed, passed) for seed in seeds for passed in aim.has_passed(seed, False)]
        for seed, passed in todo:
            start = self._start(seed, with_time).replace(NOW, NEXT)
            clauses.add(None, start, place(seed, passed), None)
        seen = set(todo)
        for node, passed in todo:
            self._world.tick()
            here, can_end = place(node, passed), passed and node in aim.target.zones
            if can_end and not aim.moves:
                clauses.add(here, self._ending(aim, node, with_time), None, None)
            for edge in routes.outgoing.get(node, ()):
                if can_end and edge.move in aim.moves:
                    clauses.add(here, relation(edge, True), None, edge)
                if edge.target is not None and edge.target in relevant and is_open(edge):
                    for there in ((edge.target, p) for p in aim.has_passed(edge.target, passed)):
                        clauses.add(here, relation(edge, there[1] != passed), place(*there), edge)
                        if there not in seen:
                            seen.add(there)
                            todo.append(there)
        return clauses

    def _of_edge(self, edge: Edge, with_time: bool = False) -> str:
        assert edge.target is not None
        if with_time:
            ends = self._states[edge.source], edge.move, self._states[edge.target]
            return all_of((self.of_edge(edge), self._timing.move(*ends)))
        ways = (all_of((*way.conditions, *way.equations(way.values))) for way in self._ways(edge))
        return all_of((*self._known(edge), any_of(ways)))

    def _ways(self, edge: Edge) -> list[Transfer]:
        assert edge.target is not None
        return self._world.ways(self._states[edge.source], edge.move, self._states[edge.target])

    def _known(self, edge: Edge) -> tuple[str, ...]:
        assert edge.target is not None
        afterwards = (condition.replace(NOW, NEXT) for condition in self._states[edge.target].known)
        return (*self._states[edge.source].known, *afterwards)

    def _start(self, seed: int, with_time: bool) -> str:
        return self._timing.start(self._states[seed]) if with_time else "true"

    def _ending(self, aim: Aim, node: int, with_time: bool) -> str:
        state = self._states[node]
        if not (with_time and self._world.is_timed) or aim.moves:
            return all_of(state.known)
        return all_of((*state.known, self._timing.ending(state, aim.target.zones[node])))


def _names(state: WorldState) -> tuple[str, ...]:
    return tuple(amount.formula for amount in amounts_in(state))


def _with_plain_names(relation: str, own: tuple[str, ...]) -> str:
    """A value that was left out is as good as any other, so moves that differ in those are one."""
    free = (u for u in unknowns_in(relation) if u.when == NOW and u.name not in own)
    return renamed(relation, {u.name: u._replace(place=f"any{n}").name for n, u in enumerate(free)})
