"""The lines that the executor logs of its moves."""

import logging
from collections.abc import Iterable

from ..spec.model.definition import ANYONE
from ..spec.semantics.instance import TakenStep
from .records import history_rows

log = logging.getLogger("stateward")


def log_moves(definition: str, id: str, changes: Iterable[TakenStep]) -> None:
    for row in (row for change in changes for row in history_rows(id, change)):
        event, source = row.event or "created", row.source or "nothing"
        what = event if row.machine == definition else f"{row.machine} {event}"
        log.info("%s `%s`: %s, %s -> %s", definition, id, what, source, row.target)


def log_refusals(id: str, changes: Iterable[TakenStep]) -> None:
    """Of a deadline, a machine's message or a deferred request: no sender is told."""
    for chart, step, _, _, request, kept in changes:
        if not step.outcome.ok:
            what = f"`{request.event}` from {request.by or ANYONE}" if request else "a deadline"
            if kept:
                what = f"the deferred {what}"
            state = ", ".join(chart.names(step.after.active))
            log.warning("`%s`: %s was %s in %s", id, what, step.outcome, state)
