"""A value that a program would have to compute, where a tree otherwise holds plain data."""

from dataclasses import dataclass, field

from ..tree import Node, Scalar


@dataclass(slots=True)
class Code(Scalar):
    """A piece of a program. Its `text` is its source."""

    callee: str | None = None  # for a call such as `raise({type: "X"})`
    arguments: list[Node] = field(default_factory=list)
    name: str | None = None  # for a bare identifier whose value is not known

    @property
    def function(self) -> str:
        """The last name of the callee: `raise`, also for `actions.raise`."""
        return (self.callee or "").rpartition(".")[2]


@dataclass(slots=True)
class Either(Code):
    """`c ? a : b`. Its `arguments` are those three."""


@dataclass(slots=True)
class Understood(Code):
    """A guard or an action that is known in our language, as far as it concerns our variables."""

    original: Node | None = None  # what the config has in its place
    when: str = ""
    sets: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Linked(Code):
    """An action that also spawns, or sends to, another machine of a system."""

    original: Node | None = None
    keys: dict[str, object] = field(default_factory=dict)  # those that its block gains
