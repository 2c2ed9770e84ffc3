"""The handlers as they must be, on top of the unchanged package."""

import stripe
from django.db import transaction
from django.http import JsonResponse
from payments.stripe import StripeProviderV3

from .models import Payment


class CarefulStripe(StripeProviderV3):
    def process_data(self, payment, request):
        """The package's view has begun a transaction, but has read the payment without a lock."""
        payment = Payment.objects.select_for_update().get(pk=payment.pk)
        if payment.status != "waiting":
            return JsonResponse({"status": "OK"})
        # The signal is sent before the commit, so a crash repeats it. Receivers can tell by this.
        payment.idempotency_key = f"{payment.token} paid"
        return super().process_data(payment, request)


@transaction.atomic
def refund(payment_id, amount, key):
    """Whether it is granted. `key` is the caller's own, and the same in a retry."""
    payment = Payment.objects.select_for_update().get(pk=payment_id)
    is_due = payment.status == "confirmed" and amount <= payment.captured_amount
    answer, is_new = payment.refund_set.get_or_create(key=key, defaults={"granted": is_due})
    if is_new and is_due:
        stripe.Refund.create(
            payment_intent=payment.attrs.session["payment_intent"],
            amount=amount * 100,
            idempotency_key=f"{payment.token} {key}",
        )
        payment.captured_amount -= amount
        payment.save()
        if payment.captured_amount == 0:
            payment.change_status("refunded")
    return answer.granted
