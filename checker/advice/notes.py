"""Gathers advice: applies `allow` to each name, and makes one note of those that are alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from ...spec.model.definition import Named, Spec, State
from ..findings.allowances import Allowances, scopes
from ..findings.wording import listing, quoted
from ..report import Finding, Repair, unused_allowance
from ..world.process import Process

N = TypeVar("N", bound=Named)


def named(things: Iterable[Named]) -> str:
    return listing([f"`{_key(thing)}`" for thing in things])


def _key(thing: Named) -> str:
    return thing.key if isinstance(thing, State) else thing.name


class Notes:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.found: list[Finding] = []
        self.allowed: set[tuple[str, str | None]] = set()
        self.allowances = Allowances(spec)

    def left(self, code: str, process: Process | None, things: Iterable[N]) -> list[N]:
        """Those of `things` that no `allow` entry accepts."""
        machine, left = process.machine.name if process else None, []
        for thing in things:
            active = scopes(process.machine, thing) if process and isinstance(thing, State) else []
            if self.allowances.accept(
                code, machine, [_key(thing), machine or self.spec.name], active
            ):
                self.allowed.add((code, machine))
            else:
                left.append(thing)
        return left

    def add(
        self,
        code: str,
        process: Process | None,
        things: Sequence[Named],
        message: str,
        repairs: Iterable[Repair],
    ) -> None:
        """A note about several things has their machine or pipeline as its subject."""
        if not things:
            return
        machine = process.machine.name if process else None
        subject = _key(things[0]) if len(set(things)) == 1 else machine or self.spec.name
        states = tuple(sorted({thing.key for thing in things if isinstance(thing, State)}))
        message = f"in {machine}, {message}" if self.spec.is_system else message
        at = min(thing.position for thing in things)
        steps = () if process else tuple(dict.fromkeys(thing.name for thing in things))
        note = Finding(
            code, "note", machine, subject, message, at, (*repairs,), states, steps=steps
        )
        self.found.append(note)

    def acceptance(self, code: str, process: Process, because: str) -> Repair:
        machine = f", machine: {quoted(process.machine.name)}" if self.spec.is_system else ""
        entry = f"{{code: {code}{machine}, because: {because}}}"
        if self.spec.allow:
            return Repair("or, to keep it so, add to `allow`:", f"- {entry}", (), ("allow",))
        return Repair("or, to keep it so, add to the top level:", f"allow: [{entry}]")

    def unused(self) -> Iterator[Finding]:
        """Only notes, for `--advice` must not change an exit status."""
        idle = self.allowances.unused(advice=True)
        return (replace(unused_allowance(entry), severity="note") for entry in idle)
