"""What the page's scripts show: the steps of each trace, and the graph of each sandbox."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...checker.findings.context import Identity
from ...checker.report import Finding, TraceStep
from ...checker.traces.phrases import cause_of, effect_of
from ...checker.traces.playground import Choice, Playground
from ...checker.world.process import Life
from ...checker.world.world import WorldState
from ...spec.model.definition import Fault, Spec
from ...spec.model.script import Script, script_rows
from ...spec.printing import show_value
from ...spec.semantics.nesting import start_plan
from ...spec.semantics.outcomes import Outcome
from ..flights import flights
from ..scene import Scene
from ..text import visible

Json = dict[str, Any]


class Frames:
    """For one definition of a scene."""

    def __init__(self, scene: Scene, spec: Spec) -> None:
        self._spec = spec
        self._panels = {p.machine.name: p for p in scene.panels if p.spec is spec}

    def of_trace(self, finding: Finding) -> Json:
        """A step names the machines that it changes, and step 0 all."""
        assert finding.run
        start = {
            "text": "the start",
            "at": 0,
            "places": [self.place(*p) for p in finding.run.start],
        }
        steps = [
            self.step(step, finding.code == "stale-applied")
            | {"at": step.at, "places": list(self._places_after(step))}
            for step in finding.trace
        ]
        on_their_way = (
            f for f in flights(self._spec, finding.trace) if f.ended != f.sent and not f.copy
        )
        messages = [
            {"text": _flight(f.event, f.sender, f.machine), "sent": f.sent, "ended": f.ended}
            for f in sorted(on_their_way, key=lambda flight: flight.sent)
        ]
        blamed = finding.blame.step if finding.blame else None
        return {
            "steps": [start, *steps],
            "messages": messages,
            "blamed": blamed,
            "until": finding.run.until,
        }

    def place(self, address: str, keys: Sequence[str]) -> Json:
        machine = self._spec.machine_at(address)
        nodes = self._panels[machine.name].nodes.values() if machine.name in self._panels else ()
        inner = [s.index for s in machine.states[1:] if s.key in keys]
        ids = [n.id for n in nodes if n.state.index and any(map(n.state.holds, inner))]
        return {"machine": visible(address), "states": visible(", ".join(keys)), "ids": ids}

    def step(self, step: TraceStep, ages: bool = False) -> Json:
        is_system = self._spec.is_system
        cause, effect = cause_of(step, is_system, ages), effect_of(step, is_system)
        frame: Json = {"text": visible(cause), "effect": visible(effect.replace(" -> ", " → "))}
        frame["arrows"] = list(self._arrows(step))
        if step.outcome and not Outcome(step.outcome).ok:
            frame |= {
                "refusal": step.outcome,
                "refusing": self.place(step.machine, step.source)["ids"],
            }
        return frame

    def _arrows(self, step: TraceStep) -> Iterator[str]:
        machine = self._spec.machine_at(step.machine)
        taken = {machine.transitions[number] for number in step.taken}
        before = [s.index for s in machine.states[1:] if s.key in step.source]
        for edge in self._panels[machine.name].edges if machine.name in self._panels else ():
            is_left = any(map(edge.source.state.holds, before))
            if any(t.source or is_left for t in taken.intersection(edge.transitions)):
                yield edge.id

    def _places_after(self, step: TraceStep) -> Iterator[Json]:
        if step.source:
            yield self.place(step.machine, step.target)
        for address in step.spawns:
            states = self._spec.machine_at(address).states
            first = (states[index] for index in start_plan(states).after)
            yield self.place(address, sorted(state.key for state in first if state.is_leaf))


class _Shared:
    """Equal parts are written once, and named by their number."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._numbers: dict[str, int] = {}

    def __call__(self, part: Any) -> int:
        if (number := self._numbers.setdefault(repr(part), len(self.parts))) == len(self.parts):
            self.parts.append(part)
        return number


def sandbox(
    frames: Frames, spec: Spec, assume: frozenset[Fault], numbers: dict[Identity, int]
) -> Json:
    """`numbers` has those of the report's findings. What it accepts or lacks is not marked."""
    ground, shared = Playground(spec, assume), _Shared()
    world = ground.world

    def findings(faults: Iterable[Identity]) -> list[int]:
        return [numbers[fault] for fault in faults if fault in numbers]

    def places(state: WorldState) -> Iterator[Json]:
        for process, own in zip(world.processes.values(), state.processes, strict=True):
            if own.life is not Life.ABSENT:
                place = frames.place(process.name, process.chart.keys(own.machine.active))
                data = zip(process.machine.variables, own.machine.data, strict=True)
                yield place | {
                    "data": visible(", ".join(f"{v.name} = {show_value(x)}" for v, x in data))
                }

    def messages(state: WorldState) -> dict[Any, Json]:
        return {
            (buffer, place): {
                "text": _flight(entry.message.event, channel.name, channel.chart.address),
                "kind": "copy" if buffer is channel.copy else "deferred" if channel.origins else "",
            }
            for buffer, channel in world.buffers.items()
            for place, entry in enumerate(state.buffers[buffer.number])
        }

    def choice(own: Choice) -> Json:
        move = own.move
        ordered_by = spec.ordered_by(own.step.by) if own.line.event else None
        return frames.step(own.step, ages=True) | {
            "kind": own.step.kind,
            "machine": own.step.machine,
            "wait": own.wait,
            "row": script_rows(Script((own.line,)))[0],
            "versions": move.versions,
            "stale": move.stale,
            "ordered": ordered_by and [ordered_by, move.superseded],
            "findings": findings(own.faults),
        }

    spots = []
    for number, (state, *_) in enumerate(ground.spots):
        flying = messages(state)
        spot: Json = {
            "places": list(map(shared, places(state))),
            "flying": list(map(shared, flying.values())),
        }
        if broken := findings(ground.faults_in(state)):
            spot["findings"] = broken
        if number < len(ground.choices):
            order = {about: place for place, about in enumerate(flying)}
            spot["choices"] = [
                [shared(choice(c)), c.target, order.get(c.about)] for c in ground.choices[number]
            ]
            spot["held"] = ground.is_held[number]
        spots.append(spot)
    relay = not any(process.outbound for process in world.processes.values())
    seeds = [
        {
            "text": visible(", ".join(f"{name} = {show_value(v)}" for name, v in inputs.items())),
            "rows": script_rows(Script(data=inputs, relay=relay)),
        }
        for inputs in map(ground.inputs, range(ground.seeds))
    ]
    return {"name": visible(spec.name), "seeds": seeds, "spots": spots, "parts": shared.parts}


def _flight(event: str, sender: str, receiver: str) -> str:
    return visible(f"{event} ({sender} → {receiver})")
