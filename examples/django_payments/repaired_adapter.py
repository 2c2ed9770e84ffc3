from adapter import Target
from shop import repaired


class Repaired(Target):
    variant = "repaired"

    def send(self, request):
        if request.event == "refund":
            return repaired.refund(self.row.pk, request.payload["amount"], request.key)
        return super().send(request)
