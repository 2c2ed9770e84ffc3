"""`send: sender.EVENT`: which machines can be the sender.

A reply becomes one `Send` for each of them, so all that reads a definition sees plain sends. Its
event then counts as sent by a machine, which may settle who sends another: so this is repeated.
"""

from collections.abc import Iterator, Sequence

from ..analysis.table import Table
from ..model.definition import Block, HandlerKind, Machine, Spec, Transition
from ..problems import Position
from ..semantics.nesting import start_plan
from ..semantics.senders import Senders
from .names import MachineDraft


def note_senders(spec: Spec, draft: MachineDraft) -> list[tuple[Position, str]]:
    """Adds to `draft.repliers`. Gives each reply that may have no sender, with its other cause."""
    machine, flaws = spec.machines[draft.name.text], []
    senders = Senders(spec, machine)
    for block, causes in _blocks_with_causes(spec, machine):
        for send in block.sends:
            if send.reply is None:
                continue
            known = draft.repliers.setdefault(send.reply, {})
            for t in filter(None, causes):
                known.update(dict.fromkeys(filter(t.open_to, senders.machines(t.event))))
            others = [_other_cause(spec, machine, senders, t) for t in causes]
            if other := next(filter(None, others), "" if known else "only what no machine sends"):
                flaws.append((send.position, other))
    return flaws


def _blocks_with_causes(
    spec: Spec, machine: Machine
) -> Iterator[tuple[Block, Sequence[Transition | None]]]:
    """None stands for the machine's start."""
    table = Table(spec, machine)
    first = start_plan(machine.states).after
    for t in machine.transitions:
        yield from ((block, [t]) for block in t.blocks)
    for state in machine.states:
        starts = state.initial.blocks if state.initial else ()
        again = [t for t in machine.transitions if state.index in t.targets]
        ways_in = [*table.ways_in.get(state.index, ()), *again, *[None] * (state.index in first)]
        yield from ((block, ways_in) for block in (*state.entry, *starts))
        leaves = (leaf for leaf in table.leaves if state.holds(leaf.index))
        ways_out: list[Transition | None] = [
            t
            for leaf in (leaves if state.exit else ())
            for t in table.ways_out[leaf.index]
            if not all(map(state.holds, t.targets))
        ]
        yield from ((block, [*ways_out, *again]) for block in state.exit)


def _other_cause(spec: Spec, machine: Machine, senders: Senders, t: Transition | None) -> str:
    if t is None:
        return "the machine's start"
    if not t.kind.takes_messages:
        return "a deadline" if t.kind is HandlerKind.AFTER else f"the `{t.event}` at {t.position}"
    if t.event in machine.error_events:
        return "a failed action"
    if any(t.event in block.raises for block in machine.blocks):
        return f"a `raise` of `{t.event}`"
    outside = [actor for actor in senders.of(t) if actor not in spec.machines]
    return f"`{t.event}` from `{outside[0]}`, which is no machine" if outside else ""
