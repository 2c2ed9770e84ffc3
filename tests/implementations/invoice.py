"""examples/invoice-approval.yaml"""

from .service import Service

MOVES = {  # event: from where, to where, doing what
    "submit": ("draft", "validating", ["validate_invoice"]),
    "validated": ("validating", "pending_approval", ["extract_invoice_data"]),
    "invalid": ("validating", "draft", []),
    "approve": ("pending_approval", "approved", ["approve_invoice"]),
    "reject": ("pending_approval", "rejected", ["notify_rejection"]),
    "escalate": ("pending_approval", "pending_approval", ["escalate_to_manager"]),
    "resubmit": ("rejected", "draft", []),
    "pay": ("approved", "paying", ["process_payment"]),
    "paid": ("paying", "paid", ["record_payment"]),
    "failed": ("paying", "payment_failed", []),
    "retry": ("payment_failed", "paying", []),
    "cancel": ("payment_failed", "cancelled", []),
}
ENTRY = {"approved": ["notify_approval"], "paid": ["notify_payment_complete"]}


class Invoice(Service):
    INITIAL = "draft"
    BUGS = (
        "notifies before it records",
        "a retry charges again",
        "a repeated paid is recorded twice",
        "no extraction after a resubmission",
        "no record after a retried payment",
        "no notice of payment after an escalation",
        "an escalation waives the approver",
        "the third escalation is dropped",
        "the third retry cancels",
        "the fifth retry cancels",
        "the second rejection is final",
        "paid after a cancel",
    )

    def __init__(self, clock, bug=None):
        super().__init__(clock, bug)
        self.events = []

    def handle(self, request):
        event, before = request.event, self.events.count
        source, target, work = MOVES[event]
        work = work + ENTRY.get(target, [])
        approver = request.guards["has_approver"]
        match self.bug, event:
            case "notifies before it records", "paid":
                work.reverse()
            case "a retry charges again", "retry":
                work = ["process_payment"]
            case "a repeated paid is recorded twice", "paid" if self.status == "paid":
                self.log.append("record_payment")
            case "no extraction after a resubmission", "validated" if before("resubmit"):
                work = []
            case "no record after a retried payment", "paid" if before("retry"):
                work.remove("record_payment")
            case "no notice of payment after an escalation", "paid" if before("escalate"):
                work.remove("notify_payment_complete")
            case "an escalation waives the approver", "approve" if before("escalate"):
                approver = True
            case "the third escalation is dropped", "escalate" if before("escalate") == 2:
                work = []
            case "the third retry cancels", "retry" if before("retry") == 2:
                target = "cancelled"
            case "the fifth retry cancels", "retry" if before("retry") == 4:
                target = "cancelled"
            case "the second rejection is final", "resubmit" if before("reject") == 2:
                return False
            case "paid after a cancel", "paid" if self.status == "cancelled":
                source = "cancelled"
        if self.status != source:
            return self.status == target
        if event == "approve" and not approver:
            return False
        self.status = target
        self.events.append(event)
        self.log += work
        return True
