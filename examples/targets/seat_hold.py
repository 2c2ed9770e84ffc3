"""Two implementations of ../seat-hold.yaml to fuzz. Neither uses stateward."""

HOLD, GRACE = 8 * 60, 30
SENDERS = {"paid": "provider", "payment_failed": "provider", "cancel": "customer"}


class FaultyHold:
    """Right while the seats are held. After that, it turns every request away."""

    def __init__(self, clock):
        self.clock = clock
        self.deadline = clock.now() + HOLD
        self.status = "held"
        self.done = []

    def state(self):
        return self.status

    def actions(self):
        return self.done

    def enter(self, status):
        self.status = status
        self.done.append("issue_tickets" if status == "confirmed" else "free_seats")

    def tick(self):
        if self.status == "held" and self.clock.now() >= self.deadline:
            self.enter("expired")

    def send(self, request):
        self.tick()
        if request.by != SENDERS[request.event] or self.status != "held":
            return False
        self.enter("confirmed" if request.event == "paid" else "released")
        return True


class RepairedHold(FaultyHold):
    """A resend gets its first answer again, and every payment ends in tickets or a refund."""

    def __init__(self, clock):
        super().__init__(clock)
        self.answers = {}

    def send(self, request):
        self.tick()
        if request.key is None:
            return self.decide(request)
        if request.key not in self.answers:
            self.answers[request.key] = request.event, self.decide(request)
        event, ok = self.answers[request.key]
        return ok and event == request.event

    def decide(self, request):
        if request.by != SENDERS[request.event]:
            return False
        if request.event == "paid":
            return self.pay(request.guards["seats_still_free"])
        if self.status == "held":
            self.enter("released")
        return self.status == "released"

    def pay(self, seats_still_free):
        just_late = self.status == "expired" and self.clock.now() < self.deadline + GRACE
        if self.status == "held" or (just_late and seats_still_free):
            self.enter("confirmed")
        else:
            self.done.append("refund")
        return True
