"""Five of the examples written as plain Python, without stateward, to measure the fuzzer on.

Each class is correct until it is given the name of one of its `BUGS`.
"""

from functools import partial
from pathlib import Path

from . import held_out
from .circuit_breaker import CircuitBreaker
from .invoice import Invoice
from .order import Order
from .seat_hold import SeatHold
from .workflow_step import WorkflowStep

EXAMPLES = Path(__file__).parents[2] / "examples"
IMPLEMENTATIONS = {
    "seat-hold": SeatHold,
    "order": Order,
    "workflow-step": WorkflowStep,
    "circuit-breaker": CircuitBreaker,
    "invoice-approval": Invoice,
}
MUTANTS = {
    (name, bug): partial(code, bug=bug)
    for name, code in IMPLEMENTATIONS.items()
    for bug in code.BUGS
}
HELD_OUT = {
    (name, bug): mutant
    for name, code in IMPLEMENTATIONS.items()
    for bug, mutant in vars(held_out).items()
    if code in getattr(mutant, "__bases__", ())
}
