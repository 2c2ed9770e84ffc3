"""Gathers a definition that is spread over files: `from:`, and machines given as paths."""

from collections.abc import Callable

from ..dialect import NotationRules
from ..problems import LoadError, Position, Problem, suggest
from ..tree import AllowComment, Node, Pairs, Reading, Scalar, named, tree_of
from .fields import Fields

MAX_INCLUDES, MAX_DEPTH = 1000, 20

Include = Callable[[Scalar], list[Reading]]


class Parts:
    def __init__(self, fields: Fields, include: Include) -> None:
        self._fields, self._include = fields, include
        self.included: list[tuple[str, str]] = []  # file and name
        self.comments: list[AllowComment] = []
        self.dialects: dict[Position, NotationRules] = {}  # by the place of a machine's `states`
        self.readings: dict[tuple[str, str], list[Reading]] = {}

    def whole(self, reading: Reading, depth: int = 0, name: str = "") -> Node:
        if reading.errors:
            raise LoadError(*reading.errors)
        self._fields.problems += reading.notes
        if not isinstance(tree := reading.tree, Pairs):
            return tree
        self.comments += reading.comments
        if reading.dialect and (states := tree.get("states")):
            self.dialects[states.position] = reading.dialect
        own = Pairs([], tree.position)
        for key, node in tree.pairs:
            if key.text == "machines" and isinstance(node, Pairs):
                members = [(k, self._member(k.text, v, depth)) for k, v in node.pairs]
                own.pairs.append((key, Pairs(members, node.position)))
            elif key.text != "from":
                own.pairs.append((key, node))
        if (path := self._fields.name(tree.get("from"), "`from`")) is None:
            return own
        from .overlay import overlay

        is_system = bool(tree.get("system") or tree.get("machines"))
        base = self._read(path, reading.name or name, depth, is_system)
        if not reading.name and (inherited := Reading(base).name):  # reports name this file
            kinds = (k for k in ("system", "pipeline") if isinstance(base, Pairs) and base.get(k))
            kind = next(kinds, "machine")
            own.pairs[:0] = [(named(kind, path.position), named(inherited, path.position))]
        return overlay(self._fields, base, own)

    def _member(self, name: str, node: Node, depth: int) -> Node:
        if isinstance(node, Scalar) and isinstance(node.value, str):
            return self._read(node, name, depth)
        return self.whole(Reading(node), depth, name)

    def _read(self, path: Scalar, name: str, depth: int, is_system: bool = False) -> Node:
        """Of several definitions in the file, it takes the one called `name`."""
        try:
            if depth >= MAX_DEPTH or len(self.included) >= MAX_INCLUDES:
                message = f"`{path.text}` includes itself, or the includes go on too far"
                fix = f"keep to {MAX_DEPTH} levels and {MAX_INCLUDES:,} files, with no circle"
                raise LoadError(Problem("too-large", message, path.position, fix))
            readings = self.readings[path.position.file, path.text] = self._include(path)
            chosen = [r for r in readings if r.name == name or len(readings) == 1]
            if len(chosen) != 1:
                message = f"`{path.text}` holds {len(readings)} definitions"
                hint = suggest(name, (r.name for r in readings))
                fix = f"name this machine as one of them: {hint}"
                raise LoadError(Problem("unknown-name", message, path.position, fix))
        except LoadError as error:
            errors = [problem for problem in self._fields.problems if problem.severity == "error"]
            raise LoadError(*errors, *error.problems) from None
        (reading,) = chosen
        self.included.append((reading.tree.position.file, reading.name))
        if is_system and reading.as_system:
            machines = {r.name: self.whole(r, depth + 1) for r in reading.as_system(reading)}
            return tree_of({"system": reading.name, "machines": machines}, reading.tree.position)
        return self.whole(reading, depth + 1)
