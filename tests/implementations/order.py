"""examples/order.yaml"""

from .service import Service

MOVES = {  # event: who may send it, from where, to where
    "accept": ({"restaurant"}, {"PLACED"}, "ACCEPTED"),
    "prepare": ({"restaurant"}, {"ACCEPTED"}, "PREPARING"),
    "ready": ({"restaurant"}, {"PREPARING"}, "READY"),
    "pick_up": ({"courier"}, {"READY"}, "PICKED_UP"),
    "deliver": ({"courier"}, {"PICKED_UP"}, "DELIVERED"),
    "cancel": ({"customer", "system"}, {"PLACED", "ACCEPTED", "PREPARING", "READY"}, "CANCELLED"),
}


class Order(Service):
    INITIAL = "PLACED"
    BUGS = (
        "the courier can cancel a ready order",
        "the customer can mark it delivered",
        "the system cannot cancel during preparation",
        "a repeat is not checked for its sender",
        "cancelled after pick-up",
        "picked up before it is ready",
        "a late accept rewinds a ready order",
        "a second delivery is an error",
        "both cancellers get a refund",
        "no refund once the food is ready",
        "delivered after a cancel at the counter",
    )

    def __init__(self, clock, bug=None):
        super().__init__(clock, bug)
        self.previous = self.mover = None

    def handle(self, request):
        event, by = request.event, request.by
        senders, sources, target = MOVES[event]
        match self.bug, event, self.status:
            case "the courier can cancel a ready order", "cancel", "READY":
                senders = senders | {"courier"}
            case "the customer can mark it delivered", "deliver", "PICKED_UP":
                senders = senders | {"customer"}
            case "the system cannot cancel during preparation", "cancel", "PREPARING":
                senders = {"customer"}
            case "a repeat is not checked for its sender", _, _ if self.status == target:
                return True
            case (
                ("cancelled after pick-up", "cancel", "PICKED_UP")
                | ("picked up before it is ready", "pick_up", "PREPARING")
                | ("a late accept rewinds a ready order", "accept", "READY")
            ):
                sources = {self.status}
            case "delivered after a cancel at the counter", "deliver", "CANCELLED":
                sources = {self.status} if self.previous == "READY" else sources
            case "a second delivery is an error", "deliver", "DELIVERED":
                return False
        if by not in senders:
            return False
        if self.status in sources:
            self.previous, self.status, self.mover = self.status, target, by
            unpaid = self.bug == "no refund once the food is ready" and self.previous == "READY"
            if target == "CANCELLED" and not unpaid:
                self.log.append("refund")
        elif self.bug == "both cancellers get a refund" and self.status == target == "CANCELLED":
            self.log += ["refund"] * (by != self.mover)
        return self.status == target
