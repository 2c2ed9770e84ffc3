"""examples/seat-hold.yaml"""

from .service import Service

SENDERS = {"paid": "provider", "payment_failed": "provider", "cancel": "customer"}


class SeatHold(Service):
    INITIAL = "held"
    BUGS = (
        "expires a second late",
        "expires a second early",
        "grace a second too long",
        "grace a second too short",
        "grace counted from the tick",
        "expires only by tick",
        "timer not cancelled by a payment",
        "a refused request extends the hold",
        "a late payment skips the seat check",
        "no refund after a failed payment",
        "only one extra payment is refunded",
        "a second cancel frees the seats again",
        "the customer can fail a payment",
        "remembers one key",
        "remembers five keys",
        "keys expire after a day",
        "refusals are not remembered",
        "a key reused for other content is handled",
        "keys are forgotten at expiry",
    )

    def __init__(self, clock, bug=None):
        super().__init__(clock, bug)
        seconds = {"expires a second late": 481, "expires a second early": 479}.get(bug, 480)
        self.grace = {"grace a second too long": 31, "grace a second too short": 29}.get(bug, 30)
        self.expires_at = clock.now() + seconds
        self.timer = True
        self.released_by = None

    def send(self, request):
        if self.bug != "expires only by tick":
            self.tick()
        ok = self.once(request)
        if not ok and self.timer and self.bug == "a refused request extends the hold":
            self.expires_at = self.clock.now() + 480
        return ok

    def tick(self):
        if self.timer and self.clock.now() >= self.expires_at:
            self.move("expired", "free_seats")
            if self.bug == "grace counted from the tick":
                self.expires_at = self.clock.now()
            if self.bug == "keys are forgotten at expiry":
                self.receipts.clear()

    def handle(self, request):
        lax = self.bug == "the customer can fail a payment" and request.event == "payment_failed"
        if request.by != SENDERS.get(request.event) and not (lax and self.status == "held"):
            return False
        if request.event == "paid":
            self.pay(request.guards["seats_still_free"])
            return True
        if self.status == "held":
            self.move("released", "free_seats")
            self.released_by = request.event
        elif self.bug == "a second cancel frees the seats again":
            self.log += ["free_seats"] * (self.released_by == request.event == "cancel")
        return self.status == "released"

    def pay(self, seats_free):
        in_grace = self.status == "expired" and self.clock.now() < self.expires_at + self.grace
        seats_free = seats_free or self.bug == "a late payment skips the seat check"
        if self.status == "held":
            self.move("confirmed", "issue_tickets")
            self.timer = self.bug == "timer not cancelled by a payment"
        elif in_grace and seats_free:
            self.move("confirmed", "issue_tickets")
        else:
            self.refund()

    def refund(self):
        if self.bug == "no refund after a failed payment" and self.released_by == "payment_failed":
            return
        if self.bug == "only one extra payment is refunded" and "refund" in self.log:
            return
        self.log.append("refund")

    def move(self, status, action):
        self.status, self.timer = status, False
        self.log.append(action)
