"""Which deadlines may fire next. `checker/clocks` says at what time each then can."""

from collections.abc import Iterable

from ...spec.semantics.step import fire
from .actions import FireDeadline
from .consequences import with_consequences
from .moves import Move
from .view import WorldView


def fire_deadline(action: FireDeadline, view: WorldView) -> Iterable[Move]:
    """At any moment, but those that one step armed in the order of their durations."""
    process, deadline = action
    if not view.is_next(process, deadline):
        return ()
    if deadline.variable is not None and view.is_null(process, deadline.variable):
        return ()
    before = view.machine(process)
    step = fire(view.chart(process), before, deadline, view)
    return with_consequences(Move(action, True, before=before, step=step), view)
