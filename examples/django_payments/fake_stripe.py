"""Stands in for Stripe: it takes refunds, and delivers the webhook of a checkout."""

import stripe
from django.test import Client


def on_refund(note):
    """`note` gets the idempotency key of each refund, or None."""
    stripe.Refund.create = lambda **call: note(call.get("idempotency_key"))


def post_paid(url, event_id):
    session = {"status": "complete", "payment_status": "paid", "payment_intent": "pi_1"}
    event = {"id": event_id, "type": "checkout.session.completed", "data": {"object": session}}
    return Client().post(url, event, "application/json").status_code == 200
