import fake_stripe
from payments.signals import status_changed
from shop.ready import Payment


class Target:
    variant, refusals = "stripe", ValueError

    def __init__(self):
        self.row, self.actions = Payment.objects.create(variant=self.variant, total=100), []
        fake_stripe.on_refund(lambda key: self.actions.append(("stripe_refund", key)))
        status_changed.connect(self.on_status)

    def on_status(self, instance, **_):
        if instance == self.row and instance.status == "confirmed":
            self.actions.append(("signal_confirmed", getattr(instance, "idempotency_key", None)))

    def send(self, request):
        if request.event == "paid":
            return fake_stripe.post_paid(self.row.get_process_url(), request.key)
        return Payment.objects.get(pk=self.row.pk).refund(request.payload["amount"])

    def state(self):
        return Payment.objects.get(pk=self.row.pk).status

    def data(self):
        return Payment.objects.values("captured_amount").get(pk=self.row.pk)
