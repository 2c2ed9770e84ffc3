"""What the implementations share: a status, a log of actions and a table of idempotency keys."""


class Service:
    INITIAL = ""

    def __init__(self, clock, bug=None):
        self.clock, self.bug = clock, bug
        self.status = self.INITIAL
        self.log = []
        self.receipts = {}

    def state(self):
        return self.status

    def actions(self):
        return list(self.log)

    def send(self, request):
        self.tick()
        return self.once(request)

    def tick(self):
        """The scheduler's call."""

    def once(self, request):
        """Handle a request, unless its key has been answered before."""
        if request.key is None:
            return self.handle(request)
        content, now = (request.event, request.by), self.clock.now()
        if self.bug == "keys expire after a day":
            self.receipts = {k: r for k, r in self.receipts.items() if now - r[2] < 86400}
        if self.bug == "keys expire after an hour":
            self.receipts = {k: r for k, r in self.receipts.items() if now - r[2] < 3600}
        if request.key in self.receipts:
            first, ok, _ = self.receipts[request.key]
            if first == content:
                return ok or self.bug == "a resent refusal is acknowledged"
            if self.bug != "a key reused for other content is handled":
                return ok and self.bug == "a key reused for other content gets the first answer"
        ok = self.handle(request)
        if ok or self.bug != "refusals are not remembered":
            self.receipts[request.key] = content, ok, now
        room = {"remembers one key": 1, "remembers five keys": 5}.get(self.bug)
        if room:
            self.receipts = dict(list(self.receipts.items())[-room:])
        return ok
