"""examples/workflow-step.yaml"""

from .service import Service

MOVES = {  # event: who may send it, from where, to where
    "initial_start": ({"engine"}, "pending", "in_progress"),
    "complete": ({"worker"}, "in_progress", "completed"),
    "complete_with_warnings": ({"worker"}, "in_progress", "completed_with_warnings"),
    "fail": ({"worker", "engine"}, "in_progress", "failed"),
    "retry": ({"operator"}, "failed", "in_progress"),
    "compensate": ({"engine"}, "failed", "compensated"),
}


class WorkflowStep(Service):
    INITIAL = "pending"
    BUGS = (
        "the fence lets the previous version through",
        "only complete is fenced",
        "complete_with_warnings is not fenced",
        "the fence compares the status",
        "the engine's fail keeps the version",
        "a repeat raises the version",
        "the third retry is not dispatched",
        "the fifth retry is refused",
        "a repeated start dispatches again",
        "the worker can retry",
        "remembers one key",
        "remembers five keys",
        "keys expire after an hour",
        "refusals are not remembered",
        "a resent refusal is acknowledged",
        "a key reused for other content gets the first answer",
        "keys are forgotten at a retry",
    )

    def __init__(self, clock, bug=None):
        super().__init__(clock, bug)
        self.revision = self.retries = 0
        if bug == "a repeat raises the version":
            self.version = None  # a token of the target's own may change whenever it likes

    def version(self):
        return self.status if self.bug == "the fence compares the status" else self.revision

    def fresh(self, request):
        match self.bug:
            case "the fence lets the previous version through":
                return request.seen >= self.revision - 1
            case "only complete is fenced" if request.event != "complete":
                return True
            case "complete_with_warnings is not fenced":
                return request.event == "complete_with_warnings" or request.seen == self.revision
        return request.seen == (self.version() if self.version else self.revision)

    def handle(self, request):
        event, by = request.event, request.by
        senders, source, target = MOVES[event]
        if self.bug == "the worker can retry" and (event, self.status) == ("retry", "failed"):
            senders = senders | {"worker"}
        if by not in senders or (by != "engine" and not self.fresh(request)):
            return False
        if self.status == target:
            self.revision += self.bug == "a repeat raises the version"
            if self.bug == "a repeated start dispatches again" and event == "initial_start":
                self.log.append("dispatch")
            return True
        if self.status != source:
            return False
        if event == "retry":
            if self.bug == "the fifth retry is refused" and self.retries == 4:
                return False
            if self.bug == "keys are forgotten at a retry":
                self.receipts.clear()
            self.retries += 1
        self.status = target
        if (self.bug, event, by) != ("the engine's fail keeps the version", "fail", "engine"):
            self.revision += 1
        lost = self.bug == "the third retry is not dispatched" and self.retries == 3
        if target == "in_progress" and not lost:
            self.log.append("dispatch")
        return True
