"""What the executor raises. A refused request is an answer, not an error."""

PATIENCE = 120.0  # seconds that a call waits for a database that is busy, before a StoreError


class StoreError(RuntimeError):
    """The store cannot be reached or used. Whether the last write happened may be unknown."""


class IncompatibleError(StoreError):
    """The store, or an instance in it, does not fit this release or this definition."""


class StepError(StoreError):
    """The store has refused one step for what is in it. It takes others."""


class BusyError(StoreError):
    """Another transaction has kept a lock for longer than this one would wait."""


class UnreachableError(StoreError):
    """The database is away, as during a restart."""


class TaskError(Exception):
    """A task was failed, or ran out of time. Unless its action has a `retry`, that is final."""


class FinalError(Exception):
    """An action's failure that no further attempt can mend."""


class CancelledActionError(Exception):
    """An `async` function let out the cancellation of something else."""


class UnknownInstanceError(KeyError):
    def __str__(self) -> str:
        return f"there is no instance `{self.args[0]}`; create it first"


class InstanceExistsError(ValueError):
    def __str__(self) -> str:
        return f"the instance `{self.args[0]}` exists already"
