"""Coarse views of a state with unknowns. Many states share one, so a proof over them is small.

What a view leaves out can do anything: a buffer that is gone may deliver any value. So what no run
of the views can reach, no real run can.
"""

from collections.abc import Callable
from functools import partial

from ..world.channels import Buffer
from ..world.world import WorldState
from .amount import Amount
from .world import UnknownWorld

Outline = Callable[[WorldState], WorldState]


def outlines(world: UnknownWorld) -> list[Outline]:
    """The coarsest first."""
    inner = [buffer for buffer, channel in world.buffers.items() if not channel.outside]
    holders = [
        process.number
        for process in world.processes.values()
        if any(map(world.values.is_unknown, process.machine.variables))
    ]
    machines_alone = partial(_machines, kept=[])
    if not inner:
        return [machines_alone]
    ledger = partial(_ledger, holders=holders, kept=inner)
    return [ledger, machines_alone, partial(_machines, kept=inner)]


def _ledger(state: WorldState, holders: list[int], kept: list[Buffer]) -> WorldState:
    """Only where the amounts are: the machines that hold some, and the messages that carry some."""
    processes = (state.processes[number] for number in holders)
    carrying = (
        tuple(e for e in queue if any(isinstance(value, Amount) for _, value in e.message.payload))
        for queue in (state.buffers[buffer.number] for buffer in kept)
    )
    return WorldState(
        state.started,
        tuple(p._replace(machine=p.machine._replace(armed=()), counts=()) for p in processes),
        tuple(carrying),
    )


def _machines(state: WorldState, kept: list[Buffer]) -> WorldState:
    buffers = tuple(state.buffers[buffer.number] for buffer in kept)
    return WorldState(state.started, state.processes, buffers)
