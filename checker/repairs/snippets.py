"""The difference between two drafts, as YAML to paste that repeats no key of the file."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from ...spec.model.definition import Spec, Value
from ...spec.problems import Position, listing
from ...spec.tree import Items, Node, Pairs, entries, is_empty, listed, plain
from ...spec.writers.yaml import block, flow
from ..report import Repair
from .draft import BESIDE, Draft

_Path = tuple[str, ...]


class _Difference(NamedTuple):
    path: _Path
    added: dict[str, Value] | list[Value]
    removed: str = ""


def snippets(before: Draft, after: Draft, advice: str) -> list[Repair]:
    """The first of them begins with `advice`."""
    spec, homes = before.spec, before.homes()
    grouped: dict[Repair, list[str]] = {}  # with the states that take the same lines
    for document, tree in after.documents.items():
        for path, added, removed in _differences(before.tree(document), tree, ()):
            top = path[:2] if (document, path[:2]) in homes else ()
            names, under = _split(path[len(top) :])
            machine = homes.get((document, top))
            key = Repair("", _lines(added), (), under, removed, machine, _file(document))
            states = grouped.setdefault(key._replace(advice="in a state" * bool(names)), [])
            states += [".".join(names)] if names else []
    repairs: list[Repair] = []
    for key, states in grouped.items():
        repair = key._replace(states=tuple(states))
        text = _instruction(spec, repair)
        repairs.append(repair._replace(advice=f"and {text}" if repairs else f"{advice}; {text}"))
    return repairs


def beside(spec: Spec) -> Repair:
    """Where YAML goes, when the definition stands in another notation."""
    file = PurePath(spec.position.file)
    if (spec.origin and spec.origin.reading.is_live) or not spec.position.line:
        return Repair("those lines go into a dict that has this object as its `from`")
    kind = "pipeline" if spec.pipeline else "system" if spec.is_system else "machine"
    advice = f"those lines go into a YAML file beside {file.name}, that starts with:"
    return Repair(advice, _lines({kind: spec.name, "from": file.name}))


def _differences(old: Node, new: Node, path: _Path) -> Iterator[_Difference]:
    known = {key.text: value for key, value in entries(old)}
    wanted = {key.text: value for key, value in entries(new)}
    removed = [key for key in known if key not in wanted]
    if added := {key: plain(value) for key, value in wanted.items() if key not in known}:
        yield _Difference(path, added, removed.pop() if removed else "")
    yield from (_Difference(path, {}, key) for key in removed)
    for key, value in wanted.items():
        if (was := known.get(key, value)) is value or plain(was) == plain(value):
            continue
        if isinstance(value, Pairs) and (isinstance(was, Pairs) or is_empty(was)):
            yield from _differences(was, value, (*path, key))
        elif isinstance(was, Items) and was.items == listed(value)[: len(was.items)]:
            yield _Difference((*path, key), plain(value)[len(was.items) :])
        else:
            yield _Difference(path, {key: plain(value)}, key)


def _split(path: _Path) -> tuple[_Path, _Path]:
    """The names that lead to a state, and the keys inside it."""
    depth = 0
    while path[depth : depth + 1] == ("states",) and path[depth + 1 :]:
        depth += 2
    return path[1:depth:2], path[depth:]


def _lines(added: dict[str, Value] | list[Value]) -> str:
    if isinstance(added, list):
        return "\n".join(f"- {flow(item)}" for item in added)
    lines: list[str] = []
    for key, value in added.items():
        line = f"{flow(key)}: {flow(value)}"
        lines += [line] if len(line) <= 80 else block({key: value}, 0)
    return "\n".join(lines)


def _file(document: Position) -> str | None:
    return document.file if document.line and document != BESIDE else None


def _instruction(spec: Spec, repair: Repair) -> str:
    place = _place(spec, repair)
    if not repair.snippet:
        return f"remove `{repair.replaces}` from {place}"
    if repair.replaces:
        return f"in {place}, replace `{repair.replaces}` with:"
    return f"add to {place}:"


def _place(spec: Spec, repair: Repair) -> str:
    machine = spec.machines.get(repair.machine or "")
    owner = f"machine {machine.name}" if machine and spec.is_system else ""
    if machine and repair.states:
        keys = {state.path: state.key for state in machine.states}
        names = (spec.qualified(machine, keys.get(path, path)) for path in repair.states)
        owner = listing(sorted(names), len(repair.states))
    inside = " in ".join(f"`{key}`" for key in reversed(repair.under))
    if len(repair.under) == 1:
        inside = f"the {inside}" if owner else f"the {inside} section"
    place = " of ".join(filter(None, (inside, owner))) or "the top level"
    return place if repair.file in (None, spec.position.file) else f"{place} ({repair.file})"
