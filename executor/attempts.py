"""How often an action is tried, and how long it waits in between."""

from ..spec.model.definition import Action
from .errors import FinalError, TaskError
from .records import Job

DEFAULT_ATTEMPTS = 10
LEAST_CUTS = 3
_LONGEST_WAIT = 365 * 86400.0


class CutOffError(FinalError):
    """An action's attempts keep ending with their process."""


def attempts(action: Action, error: BaseException | None) -> int:
    """With no `retry`, an action that has an error path takes it at once."""
    if isinstance(error, FinalError):
        return 1
    once = action.backoff is None and (action.on_error or isinstance(error, TaskError))
    return action.attempts or (1 if once else DEFAULT_ATTEMPTS)


def is_hopeless(action: Action, job: Job) -> bool:
    """A cut may have come before the action began, so one or two never end it."""
    return job.cuts >= LEAST_CUTS and job.failures >= min(attempts(action, None), DEFAULT_ATTEMPTS)


def wait_after(action: Action | None, failures: int) -> float:
    doubled = 2.0 ** min(failures - 1, 60)
    if action and action.backoff is not None:
        return min(action.backoff * doubled, max(_LONGEST_WAIT, action.backoff))
    return 0.0 if action and action.attempts else min(doubled - 1, _LONGEST_WAIT)


def cause_of(error: BaseException) -> str:
    """An error as text that any store can hold."""
    kind = "" if isinstance(error, TaskError | FinalError) else f"{type(error).__name__}: "
    return f"{kind}{error}"[:1000].encode(errors="replace").decode().replace("\0", "")
