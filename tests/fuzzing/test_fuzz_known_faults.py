"""Faults that are common in practice: each shrinks to its minimum, and its repair passes."""

import runpy

import pytest
from implementations import EXAMPLES, Invoice, Order, invoice, order

import stateward

HOLDS = runpy.run_path(str(EXAMPLES / "targets/seat_hold.py"))
FaultyHold, RepairedHold = HOLDS["FaultyHold"], HOLDS["RepairedHold"]
SEEDS = pytest.mark.parametrize("seed", range(3))


class ResendIsAnError(RepairedHold):
    def send(self, request):
        self.tick()
        return request.key not in self.answers and super().send(request)


class LatePaymentIsRefused(RepairedHold):
    def pay(self, seats_still_free):
        return self.status != "expired" and super().pay(seats_still_free)


class EntryInTheLoop(Invoice):
    """An interpreter whose loop starts with the entry actions, also after an event it skipped."""

    def send(self, request):
        before = len(self.events)
        ok = super().send(request)
        if len(self.events) == before and self.status not in ("paid", "cancelled"):
            self.log += invoice.ENTRY.get(self.status, [])
        return ok


class FreeText(Order):
    """Each endpoint checks its caller and writes its status, whatever the column holds."""

    def handle(self, request):
        senders, _, status = order.MOVES[request.event]
        if request.by not in senders:
            return False
        if status == "CANCELLED" != self.status:
            self.log.append("refund")
        self.status = status
        return True


class Misspelt(Order):
    def state(self):
        return self.status.replace("CANCELLED", "CANCELED")


def failure(name, target, seed):
    with pytest.raises(stateward.FuzzError) as caught:
        stateward.fuzz(EXAMPLES / f"{name}.yaml", target, seed=seed)
    return caught.value.failure


def events(found):
    return [line.event for line in found.history.lines]


@SEEDS
def test_a_resend_that_gets_an_error(seed):
    found = failure("seat-hold", ResendIsAnError, seed)
    first, second = found.history.lines
    assert found.kind == "acceptance"
    assert first == second
    assert (first.at, first.by, first.key) == (0, "provider", "k1")


@SEEDS
def test_a_late_payment_that_is_refused(seed):
    found = failure("seat-hold", LatePaymentIsRefused, seed)
    assert found.kind == "acceptance"
    assert found.script == [{"at": "8m", "event": "paid", "by": "provider", "key": "k1"}]


@SEEDS
def test_the_example_with_both_faults(seed):
    found = failure("seat-hold", FaultyHold, seed)
    assert found.kind == "acceptance"
    assert found.script == [{"at": "8m", "event": "paid", "by": "provider", "key": "k1"}]


@SEEDS
def test_entry_actions_that_run_again(seed):
    found = failure("invoice-approval", EntryInTheLoop, seed)
    assert found.kind == "actions"
    assert events(found)[:-1] == ["submit", "validated", "approve"]
    assert "ran notify_approval, but should run nothing" in found.message


@SEEDS
def test_a_status_that_any_endpoint_can_write(seed):
    found = failure("order", FreeText, seed)
    assert found.kind == "acceptance"
    assert events(found) in (["prepare"], ["ready"], ["pick_up"], ["deliver"])


@SEEDS
def test_a_misspelt_status(seed):
    found = failure("order", Misspelt, seed)
    assert (found.kind, events(found)) == ("unknown-state", ["cancel"])


def test_the_repaired_hold_passes():
    """The other repairs are `Invoice` and `Order`, which test_fuzz_mutants.py runs."""
    assert stateward.fuzz(EXAMPLES / "seat-hold.yaml", RepairedHold, seed=0).ok
