"""An implementation of ../checkout.yaml to fuzz, and three faulty ones. None uses stateward."""

import re
from decimal import Decimal

SENDERS = {"pay": "shopper", "refund": "staff"}  # all else comes from the provider


class Checkout:
    def __init__(self, clock, data):
        self.clock, self.lapses = clock, clock.now() + 3600
        self.status, self.total = "open", Decimal(data["order.total"])
        self.attempts, self.payouts, self.amounts = {}, {}, {}
        self.answers, self.done = {}, []

    def state(self):
        return [
            f"order.{self.status}",
            *(f"attempt[{id}].{status}" for id, status in self.attempts.items()),
            *(f"payout[{id}].{status}" for id, status in self.payouts.items()),
        ]

    def data(self):
        amounts = {f"payout[{id}].amount": amount for id, amount in self.amounts.items()}
        return {"order.total": self.total, **amounts}

    def actions(self):
        return self.done

    def tick(self):
        if self.status == "open" and self.clock.now() >= self.lapses:
            self.status = "lapsed"

    def send(self, request):
        self.tick()
        content = request.event, request.by, request.payload
        if request.key not in self.answers:
            self.answers[request.key] = content, self.decide(request)
        first, ok = self.answers[request.key]
        return ok and first == content

    def decide(self, request):
        id, event = re.fullmatch(r"\w+(?:\[(.+)\])?\.(\w+)", request.event).groups()
        if request.by != SENDERS.get(event, "provider"):
            return False
        if event == "pay":
            return self.pay()
        if event == "refund":
            return self.refund(request.payload["amount"])
        statuses = self.payouts if event == "settled" else self.attempts
        if statuses.get(id) != "pending":
            return False
        statuses[id] = {"succeeded": "charged", "declined": "failed", "settled": "sent"}[event]
        if event == "succeeded":
            self.charged(id)
        return True

    def pay(self):
        if self.status != "open":
            return False
        id = str(len(self.attempts) + 1)
        self.attempts[id] = "pending"
        self.done.append(f"attempt[{id}].create_payment")
        return True

    def charged(self, id):
        if self.status == "open":
            self.status = "paid"
            self.done.append("ship")
        else:
            self.void(id)

    def void(self, id):
        self.attempts[id] = "voided"
        self.done.append(f"attempt[{id}].void_payment")

    def refund(self, amount):
        if self.status != "paid" or self.refunded() + amount > self.total:
            return False
        id = str(len(self.payouts) + 1)
        self.payouts[id], self.amounts[id] = "pending", amount
        self.done.append(f"payout[{id}].pay_back")
        return True

    def refunded(self):
        return sum(self.amounts.values())


class KeepsSecondCharge(Checkout):
    def void(self, id):
        if self.status != "paid":
            super().void(id)


class VoidsLatestAttempt(Checkout):
    def void(self, id):
        super().void(list(self.attempts)[-1])


class ForgetsPendingRefunds(Checkout):
    def refunded(self):
        return sum(self.amounts[id] for id, status in self.payouts.items() if status == "sent")
