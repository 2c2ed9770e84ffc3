"""What the service decides, whatever it stores the booking in."""

import time
import uuid
from typing import NamedTuple


class Booking(NamedTuple):
    status: str = "open"
    seats: int = 0
    expires: float | None = None


def decide(booking, request):
    """Whether it is ok, the booking after it, and each action with its idempotency key."""
    actions = []
    if booking.status == "held" and booking.expires and time.time() >= booking.expires:
        booking, actions = booking._replace(status="expired"), [("free_seats", "once")]
    status, event = booking.status, request and request.event
    if event == "hold" and status == "open":
        return True, Booking("held", 0, time.time() + 600), actions
    if event == "cancel" and status in ("open", "held"):
        return True, booking._replace(status="cancelled"), [("free_seats", "once")]
    if event == "paid" and status == "held":
        return True, Booking("confirmed", 3), [("send_tickets", "once")]
    if event == "paid":
        return True, booking, [*actions, ("return_payment", request.key)]
    if event == "refund" and status == "confirmed" and request.payload["count"] <= booking.seats:
        left = booking.seats - request.payload["count"]
        return True, booking._replace(seats=left), [("pay_back", request.key)]
    return (event, status) in (("hold", "held"), ("cancel", "cancelled")), booking, actions


class Service:
    def __init__(self, database, bug):
        self.database, self.bug, self.id, self.done = database, bug, uuid.uuid4().hex, []
        self.create()

    def tick(self):
        self.send(None)

    def state(self):
        return self.read().status

    def data(self):
        return {"seats": self.read().seats}

    def actions(self):
        return self.done
