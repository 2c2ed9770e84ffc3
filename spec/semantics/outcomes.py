"""Every answer that a request can get, and when it gets it."""

from enum import Enum, StrEnum

MAX_KEPT = 100  # deferred requests, for one machine of an instance


class Outcome(StrEnum):
    """The answer to a request."""

    APPLIED = "applied"
    IGNORED = "ignored"
    REPEAT = "repeat"
    DEFERRED = "deferred"
    INVALID = "invalid"
    FORBIDDEN = "forbidden"
    REFUSED = "refused"
    STALE = "stale"
    CONFLICT = "conflict"

    @property
    def ok(self) -> bool:
        return self.http_status < 300

    @property
    def http_status(self) -> int:
        return _HTTP_STATUS[self]


_HTTP_STATUS = {
    Outcome.APPLIED: 200,
    Outcome.IGNORED: 200,
    Outcome.REPEAT: 200,
    Outcome.DEFERRED: 202,
    Outcome.INVALID: 400,
    Outcome.FORBIDDEN: 403,
    Outcome.REFUSED: 409,
    Outcome.STALE: 412,
    Outcome.CONFLICT: 422,
}


class Ruling(Enum):
    """Why a request gets its outcome, with the words for its sender. The first row that fits holds.

    `Instance.handle` tests for the rows about keys and limits, and `react` for the rest. A resend
    under a known key has no row: it gets the answer that was stored.
    """

    # The event is unknown, or its payload, `key` or `seen` is not as the definition demands.
    MALFORMED = Outcome.INVALID, "{cause}"
    KEY_REUSED = Outcome.CONFLICT, "the key `{key}` was used for another request"
    NOT_MADE = Outcome.REFUSED, "there is no `{address}`, and `{event}` does not make one"
    # A handler was chosen.
    ONLY_IGNORED = Outcome.IGNORED, ""
    TOO_MANY_KEPT = (
        Outcome.REFUSED,
        "`{event}` is deferred in {state}, but {most} requests are kept already",
    )
    KEPT = Outcome.DEFERRED, ""
    STEP_FAILED = Outcome.REFUSED, "`{event}` is refused in {state}: {cause}"
    RUNAWAY = Outcome.REFUSED, "{cause}"
    HANDLED = Outcome.APPLIED, ""
    # None was.
    WRONG_SENDER = Outcome.FORBIDDEN, "{sender} may not send `{event}` in {state}"
    SUPERSEDED = Outcome.IGNORED, "`{event}` is out of date: a later request has come from {sender}"
    OUT_OF_DATE = (
        Outcome.STALE,
        "`{event}` was sent for an earlier version, and {state} has no `late` handler for it",
    )
    NO_GUARD_HOLDS = Outcome.REFUSED, "`{event}` is refused in {state}: no guard holds"
    ALREADY_THERE = Outcome.REPEAT, ""
    NOT_EXPECTED = Outcome.REFUSED, "`{event}` is not expected in {state}"

    def __init__(self, outcome: Outcome, detail: str) -> None:
        self.outcome, self.detail = outcome, detail
