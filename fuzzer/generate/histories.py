"""Writes the histories of one definition: picks the inputs, and keeps a graph for each choice."""

from collections.abc import Iterator
from functools import lru_cache
from random import Random
from typing import NamedTuple

from ...spec.model.definition import Spec, Value
from ...spec.model.script import Script
from ...spec.semantics.instance import Charts
from ..coverage import Probe
from ..options import Options
from .cases import planned
from .history_generator import HistoryGenerator
from .state_graph import StateGraph
from .vocabulary import Vocabulary

_MOST_STARTS = 12  # combinations of inputs, each of which has its own graph


class GeneratedHistory(NamedTuple):
    script: Script
    faults: tuple[Probe, ...]  # one for each line


class Author:
    """Writes histories for one definition. The same seed gives the same one."""

    def __init__(self, spec: Spec, options: Options, tick_guards: bool = True) -> None:
        self.vocabulary, self._options = Vocabulary(Charts(spec)), options
        self._graph = lru_cache(None)(
            lambda data: StateGraph(self.vocabulary, Script(data=dict(data)), tick_guards)
        )

    def graph(self, script: Script) -> StateGraph:
        return self._graph(tuple(script.data.items()))

    def write(self, seed: int | bytes) -> GeneratedHistory:
        rng = Random(seed)
        start = self._start(rng.randrange(_MOST_STARTS))
        generator = HistoryGenerator(self.graph(start), rng, self._options)
        script = start._replace(lines=tuple(generator.lines))
        return GeneratedHistory(script, tuple(generator.faults))

    def plan(self) -> Iterator[GeneratedHistory]:
        """One for each case of a race, or failing that of a crash, whatever the seed."""
        options = self._options
        if not (options.concurrent or options.crashes):
            return
        starts = map(self._start, range(_MOST_STARTS if self.vocabulary.inputs else 1))
        start = max(starts, key=lambda start: len(self.graph(start).goals))
        for lines in planned(self.graph(start), options.concurrent, options.skip):
            faults: list[Probe] = ["first"] * len(lines)
            yield GeneratedHistory(start._replace(lines=tuple(lines)), tuple(faults))

    def _start(self, which: int) -> Script:
        data: dict[str, Value] = {
            name: options[which]
            if which < len(options) <= _MOST_STARTS and not place
            else Random(f"{which} {name}").choice(options)
            for place, (name, options) in enumerate(self.vocabulary.inputs.items())
        }
        return Script(data=data)
