"""What the executor raises. A refused request is an answer, not an error."""


class StoreError(RuntimeError):
    """The store cannot be reached or used. Whether the last write happened may be unknown."""


class IncompatibleError(StoreError):
    """The store, or an instance in it, does not fit this release or this definition."""


class TaskError(Exception):
    """A task was failed, or ran out of time. Unless its action has a `retry`, that is final."""


class FinalError(Exception):
    """An action's failure that no further attempt can mend."""


class UnknownInstanceError(KeyError):
    def __str__(self) -> str:
        return f"there is no instance `{self.args[0]}`; create it first"


class InstanceExistsError(ValueError):
    def __str__(self) -> str:
        return f"the instance `{self.args[0]}` exists already"
