"""What the adapters have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NoReturn

from ...spec.model.definition import Spec
from ..options import Options
from ..run.calls import UnfitTargetError


class Adapter(ABC):
    """Settings, which become a target class once the definition is known."""

    @abstractmethod
    def fit(self, spec: Spec, options: Options) -> type:
        """Raises UnfitTargetError if a run with these settings could only give false alarms."""

    def __call__(self, *args: Any, **named: Any) -> NoReturn:
        raise UnfitTargetError("an adapter needs the definition: give it to `fuzz` as the target")


def require(spec: Spec, *, time: str | None, guards: str | None) -> None:
    """Each argument says how to supply what the target lacks, or is None if it has that."""
    machines = spec.machines.values()
    timed = any(state.deadlines for m in machines for state in m.states)
    if time and (timed or any(t.within for m in machines for t in m.transitions)):
        raise UnfitTargetError(f"`{spec.name}` depends on time, so {time}")
    if guards and (names := [name for m in machines for name in m.guards]):
        raise UnfitTargetError(f"`{spec.name}` has guards ({', '.join(names)}), so {guards}")


def flat(value: Any) -> list[Any]:
    """One state, or lists of them at any depth."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | dict):
        return [state for each in value for state in flat(each)]
    return [value]
