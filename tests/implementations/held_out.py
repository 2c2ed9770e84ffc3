"""Bugs that the generator was not tuned on. Most need two or three circumstances at once."""

from .circuit_breaker import CircuitBreaker
from .invoice import Invoice
from .order import Order
from .seat_hold import SeatHold
from .workflow_step import WorkflowStep


class AFailedSeatCheckEndsTheGrace(SeatHold):
    def refund(self):
        self.grace = 0
        super().refund()


class EachTickProlongsTheGrace(SeatHold):
    def send(self, request):
        super().tick()
        return self.once(request)

    def tick(self):
        if self.status == "expired" and self.clock.now() < self.expires_at + self.grace:
            self.expires_at = self.clock.now()
        super().tick()


class ALateConfirmationLeavesNoReceipt(SeatHold):
    def once(self, request):
        before, ok = self.status, super().once(request)
        if (before, self.status) == ("expired", "confirmed"):
            del self.receipts[request.key]
        return ok


class TwoRefusalsLockASenderOut(Order):
    refused = ()

    def handle(self, request):
        ok = self.refused.count(request.by) < 2 and super().handle(request)
        self.refused += (request.by,) * (not ok)
        return ok


class NoRefundForAnOldAcceptedOrder(Order):
    def __init__(self, clock):
        super().__init__(clock)
        self.placed_at = clock.now()

    def handle(self, request):
        before, ok = self.status, super().handle(request)
        if before == "ACCEPTED" and self.clock.now() - self.placed_at > 7 * 86400:
            self.log.clear()
        return ok


class TheVersionWrapsAtEight(WorkflowStep):
    def handle(self, request):
        ok = super().handle(request)
        self.revision %= 8
        return ok


class AReplayedRetryDispatchesAfterAFailure(WorkflowStep):
    def once(self, request):
        receipt = self.receipts.get(request.key, ())[:2]
        if receipt == (("retry", "operator"), True) and self.status == "failed":
            self.log += ["dispatch"] * (request.event == "retry")
        return super().once(request)


class ASuccessWhileOpenSpoilsTheTrial(CircuitBreaker):
    spoilt = False

    def succeed(self):
        if self.status == "half_open" and self.spoilt:
            return True
        self.spoilt = self.status == "open"
        return super().succeed()


class AnUnusedTrialClosesAfterAnHour(CircuitBreaker):
    def tick(self):
        super().tick()
        if self.status == "half_open" and self.clock.now() > self.retry_at + 3600:
            self.status, self.failures = "closed", 0


class NoCancelAfterARejectionAndTwoRetries(Invoice):
    def handle(self, request):
        troubled = "reject" in self.events and self.events.count("retry") >= 2
        return not (troubled and request.event == "cancel") and super().handle(request)
