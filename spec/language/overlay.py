"""`from:` lays a few lines of our language over a definition that stands in another file.

It works on trees, so every part keeps the position in the file that it came from.
"""

from collections.abc import Callable, Iterator, Mapping

from ..model.durations import parse_duration
from ..tree import Items, Node, Pairs, Scalar, entries, is_empty, named, walk
from .declarations import FIELD_FORMS
from .fields import Fields

Merge = Callable[[Node, Node], Node]
_EXCLUSIVE = (FIELD_FORMS, ("final", "terminal"))  # giving one of these withdraws the others


def overlay(fields: Fields, base: Node, extra: Pairs) -> Node:
    return _Overlay(fields, extra).body(base, extra)


class _Overlay:
    def __init__(self, fields: Fields, extra: Pairs) -> None:
        self.fields, self.targets = fields, _targets(extra)
        by_name = self.each(self.body)
        self.rules: Mapping[str, Merge] = {
            **dict.fromkeys(("actors", "events", "data", "actions", "with"), by_name),
            **dict.fromkeys(("do", "send", "raise", "entry", "exit"), self.joined),
            **dict.fromkeys(("defer", "ignore"), self.joined),
            **dict.fromkeys(("on", "late", "after"), self.each(self.transitions)),
            **dict.fromkeys(("always", "done"), self.transitions),
            **dict.fromkeys(("set", "rules", "retry"), self.each(lambda _, new: new)),
            "guards": lambda old, new: by_name(self.declared(old), self.declared(new)),
            "illegal": lambda old, new: self.joined(self.nested(old), self.nested(new)),
            **dict.fromkeys(("allow", "inputs"), self.joined),
            "stages": lambda old, new: self.listed("stage", old, new),
            "steps": lambda old, new: self.listed("step", old, new),
            "machines": by_name,
            "states": self.states,
        }

    def body(self, old: Node, new: Node) -> Node:
        if not isinstance(old, Pairs) or not isinstance(new, Pairs):
            return old if is_empty(new) else new
        given = {key.text: (key, node) for key, node in new.pairs}
        stated = {key for key, (_, v) in given.items() if getattr(v, "value", True) is not False}
        withdrawn = {key for keys in _EXCLUSIVE if stated.intersection(keys) for key in keys}
        pairs = []
        for key, node in old.pairs:
            if key.text in given:
                merge = self.rules.get(key.text, lambda _, new: new)
                pairs.append((key, merge(node, given.pop(key.text)[1])))
            elif key.text not in withdrawn:
                pairs.append((key, node))
        return Pairs([*pairs, *given.values()], old.position)

    def each(self, merge: Merge) -> Merge:
        """Merge two mappings name by name."""

        def merged(old: Node, new: Node) -> Node:
            given = {_identity(key): (key, node) for key, node in self.fields.pairs(new, "this")}
            known = list(self.fields.pairs(old, "this"))
            parts: dict[object, list[Node]] = {}  # a reader may repeat an event
            for key, node in known:
                parts.setdefault(_identity(key), []).append(node)
            added = [pair for name, pair in given.items() if name not in parts]
            pairs = []
            for key, node in known:
                if (name := _identity(key)) not in given:
                    pairs.append((key, node))
                elif same := parts.pop(name, None):
                    every = Items([i for one in same for i in self.fields.items(one)], key.position)
                    pairs.append((key, merge(every if same[1:] else node, given[name][1])))
            return Pairs(pairs + added, old.position)

        return merged

    def joined(self, old: Node, new: Node) -> Node:
        items = self.fields.items(old)
        known = {item.text for item in items if isinstance(item, Scalar)}
        more = [i for i in self.fields.items(new) if getattr(i, "text", None) not in known]
        return Items([*items, *more], old.position)

    def declared(self, guards: Node) -> Node:
        if isinstance(guards, Pairs):
            return guards
        names = self.fields.names(guards, "a guard")
        return Pairs([(name, Pairs([], name.position)) for name in names], guards.position)

    def nested(self, pairs: Node) -> Node:
        """One pair may stand alone."""
        alone = any(isinstance(item, Scalar) for item in self.fields.items(pairs))
        return Items([pairs], pairs.position) if alone else pairs

    def transitions(self, old: Node, new: Node) -> Node:
        """One with no `to`, or a known one, adds its keys to those moves. Another is a new move."""
        moves = [_spelled_out(item) for item in self.fields.items(old)]
        first: list[Node] = []
        last: list[Node] = []
        fresh = set(range(len(moves)))  # each move is amended once; a second try is a new move
        for move in map(_spelled_out, self.fields.items(new)):
            same = [n for n in sorted(fresh) if _amends(move, moves[n])]
            for n in same:
                kept = [pair for pair in entries(move) if pair[0].text != "to"]
                moves[n] = self.body(moves[n], Pairs(kept, move.position))
            fresh -= set(same)
            if not same:  # behind an unguarded move, a guarded one would never be tried
                (first if _get(move, "when") or _get(move, "within") else last).append(move)
        return Items([*first, *moves, *last], old.position)

    def listed(self, what: str, old: Node, new: Node) -> Node:
        """A stage or a step is amended by its name, and a step also by its function."""
        items = [_spelled_out(item, "function") for item in self.fields.items(old)]
        places: dict[str, dict[str, list[int]]] = {"name": {}, "function": {}}
        for place, item in enumerate(items):
            for key, known in places.items():
                name = _get(item, key) or _get(item, "function")
                unnamed = f"{what} {place + 1}"
                known.setdefault(getattr(name, "text", unnamed), []).append(place)
        for change in (_spelled_out(item, "name") for item in self.fields.items(new)):
            key = "name" if _get(change, "name") or what == "stage" else "function"
            if not isinstance(name := _get(change, key), Scalar):
                message = f"this does not say which {what} it amends"
                self.fields.error(change.position, message, "add `name: NAME`")
            elif len(found := places[key].get(name.text, [])) == 1:
                items[found[0]] = self.body(items[found[0]], change)
            elif found:
                message = f"{len(found)} {what}s have the {key} `{name.text}`"
                fix = "give each a `name` of its own, and use it here"
                self.fields.error(name.position, message, fix, "unknown-name")
            else:
                self.fields.unknown(name, what, places[key])
        return Items(items, old.position)

    def states(self, old: Node, new: Node) -> Node:
        """A state is named as a target is: by its path, or by its name if that is unique."""
        top = Pairs(list(self.fields.pairs(old, "`states`")), old.position)
        found: dict[str, list[tuple[str, Pairs, int]]] = {}
        for path, holder, place in _outline(top, ""):
            for spelling in {path, holder.pairs[place][0].text}:
                found.setdefault(spelling, []).append((path, holder, place))
        changes = []
        for name, node in self.fields.pairs(new, "`states`"):
            places = found.get(name.text, [])
            places = [place for place in places if place[0] == name.text] or places
            if len(places) == 1:
                changes.append((*places[0], node))
            elif places:
                fix = "write " + " or ".join(f"`{path}`" for path, *_ in places[:4])
                message = f"{len(places)} states are called `{name.text}`"
                self.fields.error(name.position, message, fix, "unknown-name")
            elif name.text in self.targets:
                top.pairs.append((name, node))
            else:
                fix = "to add a state here, add a move to it too"
                self.fields.unknown(name, "state", found, fix)
        # Outer states go last, since merging one copies it.
        for _, holder, place, node in sorted(changes, key=lambda change: -len(change[0])):
            name, state = holder.pairs[place]
            holder.pairs[place] = name, self.body(state, node)
        return top


def _get(node: Node, key: str) -> Node | None:
    return node.get(key) if isinstance(node, Pairs) else None


def _identity(key: Scalar) -> object:
    """`60s` is the same deadline as `1m`."""
    return parse_duration(key.text) or key.text


def _spelled_out(node: Node, key: str = "to") -> Node:
    if isinstance(node, Scalar):
        return Pairs([(named(key, node.position), node)], node.position)
    return node


def _amends(new: Node, old: Node) -> bool:
    wanted, target = _get(new, "to"), _get(old, "to")
    if isinstance(wanted, Scalar) and isinstance(target, Scalar):
        short, long = sorted((wanted.text, target.text), key=len)
        return f".{long}".endswith(f".{short}")
    return wanted is None and isinstance(new, Pairs)


def _outline(states: Pairs, prefix: str) -> Iterator[tuple[str, Pairs, int]]:
    """Each state's path and place. It copies as it goes, for a YAML alias shares its nodes."""
    for place, (name, state) in enumerate(states.pairs):
        yield prefix + name.text, states, place
        if isinstance(state, Pairs) and isinstance(inner := state.get("states"), Pairs):
            inner = Pairs(list(inner.pairs), inner.position)
            pairs = [(key, inner if key.text == "states" else node) for key, node in state.pairs]
            states.pairs[place] = name, Pairs(pairs, state.position)
            yield from _outline(inner, f"{prefix}{name.text}.")


def _targets(node: Node) -> set[str]:
    """Every word that stands as a value, and so might be the target of a move."""
    texts = [inner.text for inner in walk(node) if isinstance(inner, Scalar)]
    return {word for text in texts for word in (text, *text.split("."))}
