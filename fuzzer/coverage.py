"""Which transitions a run took, and which faults it tried on each event in each state."""

from collections.abc import Iterable
from typing import Literal

from ..spec.model.definition import HandlerKind, Spec, Transition, Value
from ..spec.semantics.chart import Chart
from .naming import without_id

Cell = tuple[str, str, str]  # state, event and fault
# What a line of a history tries.
Probe = Literal[
    "first", "twice", "late", "early", "wrong-sender", "stale-seen", "reused-key", "tick",
    "out-of-date", "old-echo", "resent", "rekeyed",
]  # fmt: skip


class Coverage:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.taken: set[Transition] = set()
        self.tried: set[Cell] = set()
        self.possible: set[Cell] = set()

    def cells(self, chart: Chart, active: frozenset[int], event: str, fault: str) -> Iterable[Cell]:
        """All instances of a machine share theirs. One that does not exist has no `active`."""
        if not chart.machine.many:
            return ((state, event, fault) for state in chart.names(active))
        states = chart.names(active) or [chart.qualified("(absent)")]
        return ((without_id(state), without_id(event), fault) for state in states)

    def transitions(self, tried: bool) -> list[str]:
        labels = []
        for machine in self._spec.machines.values():
            for t in machine.transitions:
                if t.kind is not HandlerKind.IGNORE and (t in self.taken) == tried:
                    source = self._spec.qualified(machine, machine.states[t.source].key)
                    event = f"{t.kind} {t.event}" if t.kind.is_fallback else t.event
                    guard = f" [{t.when.text}]" if t.when else ""
                    target = ", ".join(machine.states[state].key for state in t.targets)
                    labels.append(f"{source}: {event}{guard}" + (f" -> {target}" if target else ""))
        return labels

    @property
    def untried(self) -> list[Cell]:
        return sorted(self.possible - self.tried)

    def to_json(self) -> dict[str, Value]:
        def rows(cells: Iterable[Cell]) -> list[dict[str, str]]:
            return [dict(zip(("state", "event", "fault"), cell, strict=True)) for cell in cells]

        return {
            "transitions": {"tried": self.transitions(True), "untried": self.transitions(False)},
            "cells": {"tried": rows(sorted(self.tried)), "untried": rows(self.untried)},
        }
