"""Which blocks and regions do nothing to the world, so that a step need not look into them."""

from collections.abc import Iterator

from ...spec.model.definition import Block
from ..world.process import Process
from .regions import Region, Regions


def leaves_a_mark(process: Process, blocks: tuple[Block, ...]) -> bool:
    """An action does so only if it can fail, a rule counts it, or its order is compared."""
    for name in (name for block in blocks for name in block.actions):
        if (
            process.machine.actions[name].on_error
            or any(count.action == name for count in process.counted)
            or any(channel.outside and channel.reorders for channel in process.inbound)
        ):
            return True
    return any(block.sets or block.sends or block.raises or block.spawns for block in blocks)


def states_read(blocks: tuple[Block, ...], machine: str) -> Iterator[int]:
    for block in blocks:
        for expression in block.expressions():
            parts = expression.term.walk()
            yield from (p.value for p in parts if p.kind == "state" and p.machine == machine)


def simple_regions(process: Process, regions: Regions) -> list[Region]:
    """Those in a parallel state whose states are leaves, with nothing to do on entry."""
    inner = [region for region in regions.all if region.root.ancestors]
    read = set(states_read(process.machine.blocks, process.machine.name)) if inner else set()
    return [region for region in inner if _is_simple(process, region, read)]


def _is_simple(process: Process, region: Region, read: set[int]) -> bool:
    root, states = region.root, process.machine.states
    if len(root.children) < 2 or root.done or process.chart.handlers(root.done_event):
        return False
    if any((start := states[history].initial) and start.blocks for history in root.histories):
        return False
    return all(
        state.is_leaf
        and not (state.deadlines or state.index in read or leaves_a_mark(process, state.entry))
        and not any(t.within is not None for t in state.handlers)
        and region.resting >> region.field.coding.code(state) & 1
        for state in (states[child] for child in root.children)
    )
