"""What the YAML configurations of Symfony Workflow and winzou have in common."""

import re
from collections.abc import Callable, Iterable, Iterator

from ...problems import Position, Problem, suggest
from ...tree import Node, Pairs, Scalar, entries, listed, named
from .. import yaml
from ..common import MAX_MOVES, Errors
from ..flat import Flat, child

Finder = Callable[[Node], Iterable[tuple[Scalar, Node]]]  # the machines in a part of a file


def has_keys(text: str, *keys: str) -> bool:
    found = all(re.search(rf"""\b{key}["']?[ \t]*+:""", text) for key in keys)
    return found and not yaml.is_definition(text)


def machines(text: str, file: str, find: Finder) -> list[tuple[Flat, list[Node]]]:
    """Each machine with its parts. One under `when@NAME` lies over that for all environments."""
    found: dict[tuple[str, str], tuple[Position, list[Node]]] = {}
    for document in yaml.parse(text, file, _constant):
        special = [(k.text, part) for k, part in entries(document) if k.text.startswith("when@")]
        for section, part in [("", document), *special]:
            environment = section.removeprefix("when")
            for name, body in find(part):
                found.setdefault((name.text, environment), (name.position, []))[1].append(body)
    layered = []
    for (key, environment), (at, own) in found.items():
        base = found[key, ""][1] if environment and (key, "") in found else []
        layered.append((Flat(key + environment if base else key, at), base + own))
    return layered


def _constant(tag: str, node: Node) -> Node:
    """A constant or an enum case stands for itself: its value is in PHP code."""
    kind, _, attached = tag.partition(":")  # before Symfony 3.4: `!php/const:A::B`
    if kind in ("!php/const", "!php/enum") and isinstance(node, Scalar):
        name = (attached or node.text).lstrip("\\").removesuffix("->value")
        return named(name, node.position)
    return node


def by_name(node: Node | None, errors: Errors) -> Iterator[tuple[Scalar, Node]]:
    """Things with names: a mapping, a list of names, or a list of mappings with a `name`."""
    for key, value in entries(node):
        name = child(value, "name")
        yield named(name.text, key.position) if isinstance(name, Scalar) else key, value
    if isinstance(node, Pairs):
        return
    for item in listed(node):
        name = child(item, "name") or child(item)
        if isinstance(name, Scalar):
            yield name, item
        elif isinstance(item, Pairs) and len(item.pairs) == 1:
            yield item.pairs[0]
        else:
            errors.add(Problem("syntax", "this entry has no name", item.position, "add `name:`"))


def as_listed(flat: Flat, node: Node) -> Node:
    """A place may stand as a constant here, and as its value there: `A::STATE_OPEN`, `open`."""
    if not isinstance(node, Scalar) or node.text in flat.states:
        return node
    pairs = ((node.text, name) if "::" in name else (name, node.text) for name in flat.states)
    fitting = [(value, constant) for value, constant in pairs if _spells(constant, value)]
    if not fitting:
        return node
    value, constant = min(fitting, key=lambda pair: len(pair[1]) - len(pair[0]))
    message = f"`{value}` is taken to be the value of `{constant}`"
    flat.note(f"constant {value}", node.position, message, "write it in one way throughout")
    return named(constant if value == node.text else value, node.position)


def _spells(constant: str, value: str) -> bool:
    words = "_".join(re.findall(r"[^\W_]+", value)).upper()
    own = constant.rpartition("::")[2].upper()
    is_named_so = f"_{own}".endswith(f"_{words}") or own == words.replace("_", "")
    return "::" in constant and "::" not in value and is_named_so


def note_keys(flat: Flat, body: Node, what: str, known: tuple[str, ...]) -> None:
    for key, _ in entries(body):
        if key.text.replace("-", "_") not in known and len(flat.notes) < 20:
            message = f"{what} has no key `{key.text}`, so it is left out"
            flat.note(f"key {key.text}", key.position, message, suggest(key.text, known))


def state(flat: Flat, node: Node, errors: Errors, key: str) -> str:
    """The state that `node` names. It must be listed under `key`."""
    if not isinstance(node, Scalar):
        errors.add(Problem("syntax", "expected a state's name", node.position, "write its name"))
        return ""
    if node.text not in flat.states:
        fix = suggest(node.text, flat.states, f"list it under `{key}`, spelled the same way")
        message = f"`{node.text}` is not one of the `{key}` of `{flat.name}`"
        errors.add(Problem("unknown-name", message, node.position, fix))
    return node.text


def ends(name: Scalar, body: Node, errors: Errors) -> tuple[list[Node], list[Node]]:
    """The `from` and the `to` of a transition."""
    sources, targets = listed(child(body, "from")), listed(child(body, "to"))
    if not sources or not targets:
        message = f"transition `{name.text}` has no `{'to' if sources else 'from'}`"
        errors.add(Problem("syntax", message, name.position, "give it both `from` and `to`"))
    return sources, targets


def check_size(size: int, at: Node, errors: Errors) -> None:
    if size > MAX_MOVES:
        message = f"the machine has more than {MAX_MOVES:,} moves and callbacks"
        raise errors.ending(Problem("too-large", message, at.position, "split it"))
