"""Follows each message of a trace from its sending to its end."""

from typing import NamedTuple

from ..checker.report import TraceStep
from ..checker.world.channels import FAILURES
from ..spec.model.definition import Spec


class Flight(NamedTuple):
    """Steps count from 1, as in the text report, and 0 is the start."""

    sender: str
    machine: str
    event: str
    sent: int
    ended: int | None = None  # None: still in flight when the trace ends
    copy: bool = False
    lost: bool = False

    @property
    def label(self) -> str:
        return f"copy of {self.event}" if self.copy else self.event


def flights(spec: Spec, steps: tuple[TraceStep, ...]) -> list[Flight]:
    ended: list[Flight] = []
    flying: list[Flight] = []
    for number, step in enumerate(steps, 1):
        name = step.machine
        if step.by is not None:
            sender = name if step.sender == FAILURES else step.sender or step.by
            sent = number if step.sent_at is None else step.sent_at + 1
            flight = Flight(sender, name, step.event or "", sent)
            if step.kind == "send":
                flying.append(flight)
                continue
            copy = step.kind == "redeliver"
            if not copy and flight in flying:
                flying.remove(flight)
            ended.append(flight._replace(ended=number, copy=copy, lost=step.kind == "lose"))
        ended += (Flight(name, address, "spawn", number, number) for address in step.spawns)
        for send in step.sends:
            named = (machine for machine in spec.machines if send.startswith(f"{machine}."))
            target = max(named, key=len, default=send.partition("].")[0] + "]")
            flying.append(Flight(name, target, send[len(target) + 1 :], number))
        actions = spec.machine_at(name).actions
        flying += [Flight(name, name, actions[a].on_error or "", number) for a in step.failed]
    return ended + flying
