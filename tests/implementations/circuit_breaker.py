"""examples/circuit-breaker.yaml"""

from .service import Service


class CircuitBreaker(Service):
    INITIAL = "closed"
    BUGS = (
        "opens on the fourth failure",
        "a success does not reset the count",
        "a success takes one off the count",
        "closing does not reset the count",
        "timer not reset on re-entry",
        "a failure while open restarts the timer",
        "half opens a second late",
        "half opens only by tick",
        "the wait doubles from the third opening",
        "failures are forgotten after a minute",
    )

    def __init__(self, clock, bug=None):
        super().__init__(clock, bug)
        self.failures = self.openings = 0
        self.failed_at = self.retry_at = clock.now()

    def tick(self):
        if self.status == "open" and self.clock.now() >= self.retry_at:
            self.status = "half_open"

    def send(self, request):
        if self.bug != "half opens only by tick":
            self.tick()
        return self.succeed() if request.event == "success" else self.fail()

    def succeed(self):
        match self.status, self.bug:
            case "open", _:
                return False
            case "closed", "a success takes one off the count":
                self.failures = max(0, self.failures - 1)
            case "closed", "a success does not reset the count":
                pass
            case "half_open", "closing does not reset the count":
                pass
            case _:
                self.failures = 0
        self.status = "closed"
        return True

    def fail(self):
        now = self.clock.now()
        if self.bug == "failures are forgotten after a minute" and now - self.failed_at > 60:
            self.failures = 0
        self.failed_at = now
        if self.status == "closed":
            self.failures += 1
            if self.failures >= (4 if self.bug == "opens on the fourth failure" else 3):
                self.open()
        elif self.status == "half_open" and self.bug == "timer not reset on re-entry":
            self.status = "open"
        elif self.status == "half_open" or self.bug == "a failure while open restarts the timer":
            self.open()
        return True

    def open(self):
        self.openings += 1
        wait = 31 if self.bug == "half opens a second late" else 30
        if self.bug == "the wait doubles from the third opening" and self.openings >= 3:
            wait *= 2
        self.status, self.retry_at = "open", self.clock.now() + wait
