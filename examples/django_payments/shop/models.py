from django.db import models
from payments.models import BasePayment


class Payment(BasePayment):
    class Meta:
        indexes = (models.Index(fields=["token"]),)


class Refund(models.Model):
    """The answer to each request for a refund. Only the repaired handlers keep these."""

    payment = models.ForeignKey(Payment, models.CASCADE)
    key = models.TextField()
    granted = models.BooleanField()
