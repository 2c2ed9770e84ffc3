"""Plain data that remembers where it was written.

Every reader turns its notation into such a tree in stateward's own language, so one builder
validates them all and every message points into the user's original file.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple

from .dialect import NotationRules
from .problems import LoadError, Position, Problem

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_NODES = 1_000_000
WORDS = {"true": True, "false": False, "null": None}


@dataclass(slots=True)
class Scalar:
    value: str | int | float | bool | None
    text: str  # as it was spelled: a state called `010` or `null` keeps its name
    position: Position


@dataclass(slots=True)
class Items:
    items: list["Node"]
    position: Position


@dataclass(slots=True)
class Pairs:
    """A mapping. A reader may repeat an event in `on` to keep its notation's order of choice."""

    pairs: list[tuple[Scalar, "Node"]]
    position: Position

    def get(self, key: str) -> "Node | None":
        return next((value for name, value in self.pairs if name.text == key), None)


Node = Scalar | Items | Pairs


class AllowComment(NamedTuple):
    """A comment that accepts the finding with its subject, or failing that the one at its line."""

    code: str
    subject: str
    because: str
    position: Position
    next_line: int  # the one that it speaks of: its own, unless it stands alone there
    is_shared: bool = False  # several definitions have that line


class Reading(NamedTuple):
    """One definition found in a file, with notes on what the reader had to assume."""

    tree: Node
    notes: tuple[Problem, ...] = ()
    foreign: bool = False  # the file is not in our language, so our repairs do not fit into it
    dialect: NotationRules | None = None
    comments: tuple[AllowComment, ...] = ()
    is_live: bool = False  # it comes from an object, and no file need hold it
    as_system: "Callable[[Reading], list[Reading]] | None" = None  # its machines, itself first

    @classmethod
    def refused(cls, name: str, at: Position, *errors: Problem) -> "Reading":
        """One that cannot be read. It is no exception, so that it hides no other in its file."""
        return cls(tree_of({"machine": name}, at), errors)

    @property
    def errors(self) -> list[Problem]:
        return [note for note in self.notes if note.severity == "error"]

    @property
    def name(self) -> str:
        keys = ("machine", "system", "pipeline")
        names = (self.tree.get(key) for key in keys if isinstance(self.tree, Pairs))
        return next((name.text for name in names if isinstance(name, Scalar)), "")


class Origin(NamedTuple):
    """All that was read for one definition, so that it can be built again with a change."""

    reading: Reading
    included: Mapping[tuple[str, str], list[Reading]]  # by the file that names a path, and the path


def named(text: str, at: Position) -> Scalar:
    return Scalar(text, text, at)


def is_empty(node: Node | None) -> bool:
    return node is None or (isinstance(node, Scalar) and node.value is None)


def entries(node: Node | None) -> list[tuple[Scalar, Node]]:
    return node.pairs if isinstance(node, Pairs) else []


def items(node: Node | None) -> list[Node]:
    return node.items if isinstance(node, Items) else []


def listed(node: Node | None) -> list[Node]:
    """The items of a list, or one item that stands alone."""
    if isinstance(node, Items):
        return node.items
    return [node] if node else []


def walk(node: Node) -> Iterator[Node]:
    """The node and all the values inside it."""
    yield node
    for inner in items(node) or [value for _, value in entries(node)]:
        yield from walk(inner)


def filled(**keys: object) -> dict[str, Any]:
    """Without the keys that have nothing to say."""
    return {key: value for key, value in keys.items() if value}


def plain(node: Node) -> Any:
    """A tree without its positions."""
    if isinstance(node, Pairs):
        return {key.text: plain(value) for key, value in node.pairs}
    return [plain(item) for item in node.items] if isinstance(node, Items) else node.value


def tree_of(data: object, position: Position) -> Node:
    """Wrap Python data as a tree at `position`. Nodes inside it keep their own positions."""
    count = 0

    def scalar(value: object) -> Scalar:
        if isinstance(value, Scalar):
            return value
        if isinstance(value, Enum):
            value = value.value if isinstance(value.value, str) else value.name
        if value is None or isinstance(value, bool):
            return Scalar(value, "null" if value is None else str(value).lower(), position)
        if isinstance(value, int) and value.bit_length() > 1000:
            raise LoadError(Problem("too-large", "a number is too long", position, "use a text"))
        if isinstance(value, str | int | float):
            return Scalar(value, str(value), position)
        if isinstance(value, Decimal) and value.is_finite():  # as if it stood in a file
            return Scalar(float(value), str(value), position)
        message = f"a definition cannot hold a `{type(value).__name__}`"
        raise LoadError(Problem("unsupported", message, position, "use text, numbers and lists"))

    def wrap(value: object, depth: int) -> Node:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_NODES:
            message = f"the data has more than {MAX_DEPTH} levels or {MAX_NODES:,} values"
            raise LoadError(Problem("too-large", message, position, "does it contain itself?"))
        if isinstance(value, Items | Pairs):
            return value
        if isinstance(value, Mapping):
            # A YAML 1.1 loader, such as yaml.safe_load, has turned the key `on` into True.
            pairs = [
                (scalar("on" if k is True else k), wrap(v, depth + 1)) for k, v in value.items()
            ]
            return Pairs(pairs, position)
        if isinstance(value, list | tuple):
            return Items([wrap(item, depth + 1) for item in value], position)
        return scalar(value)

    return wrap(data, 0)
