"""Pairs the machines of two files, and gathers their changes."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..spec.model.addresses import address_of
from ..spec.model.definition import Machine, Spec
from ..spec.semantics.chart import Chart
from ..spec.semantics.migrate import NOT_STARTED, fit
from ..spec.semantics.renames import new_names, renamed
from ..spec.writers.data import data
from . import outline
from .change import ADDED, BREAKING, CHANGED, UNOPENABLE, WARNING, Change, Diff, gravest_first
from .following import with_new_names
from .search import PairedSearch
from .versions import Versions

MAX_STATES = 200_000
# These meet all instances.
_WHOLESALE = ("renamed", "machine-added", "machine-removed", "input-required", "many-changed")

Compared = tuple[Spec, Machine | None]  # None: a pipeline


def compare(old: Sequence[Spec], new: Sequence[Spec], max_states: int = MAX_STATES) -> Diff:
    changes, complete, compared = list[Change](), True, set()
    old = [_following(spec, new, changes) for spec in old]
    for name, before, after in paired(old, new):
        if before and after and bool(before[1]) == bool(after[1]):
            (a, was), (b, now) = before, after
            if a not in compared:
                compared.add(a)
                changes += _renamed(a, b)
                changes += _readdressed(a, b)
                changes += outline.of_claims(a, b)
            if not (was and now):
                changes += outline.of_pipeline(a, b)
            elif data(a) != data(b):
                versions = Versions(Chart(a, was), Chart(b, now))
                search = PairedSearch(versions, max_states)
                search.run()
                changes += _merged(search.verdicts.changes, outline.of_machine(versions))
                complete &= search.complete
            continue
        if before:
            changes.append(_removed(name, *before))
        if after:
            changes.append(_added(name, *after, old))
    return Diff(gravest_first(changes), complete)


def paired(
    old: Sequence[Spec], new: Sequence[Spec]
) -> Iterator[tuple[str, Compared | None, Compared | None]]:
    """By name, unless each side has just one: notations name a machine in different ways."""
    before, after = _by_name(old), _by_name(new)
    if len(before) == len(after) == 1:
        before = dict(zip(after, before.values(), strict=True))
    parts = ((machine or spec) for spec, machine in after.values())
    before = renamed(before, new_names(before, parts, {}))
    for name in before | after:
        yield name, before.get(name), after.get(name)


def count_live(
    diff: Diff, old: Sequence[Spec], new: Sequence[Spec], stored: Mapping[tuple[str, str], int]
) -> None:
    """`stored` counts instances by definition and by `state`, as a store writes them."""
    homes = {name: before for name, before, _ in paired(old, new) if before}
    former = {spec.name: was.name for spec in new for was in old if was.name in spec.was}
    new_homes = _by_name(new)
    for change in diff.changes:
        spec, machine = homes.get(change.machine, (old[0], None))
        if change.code == "machine-added":
            spec, machine = new_homes[change.machine]
        if change.kind == ADDED or (change.kind, change.code) == (CHANGED, "many-changed"):
            continue
        if not (change.states or change.code in _WHOLESALE):
            continue
        home = former.get(spec.name, spec.name)
        if machine and machine.many and change.code != "renamed":
            home = address_of(home, machine.name)
        counts = {state: n for (name, state), n in stored.items() if name == home}
        if change.code not in _WHOLESALE:
            names = _stored_names(spec, machine, change.states) if machine else set()
            counts = {s: n for s, n in counts.items() if names & {s, *s.split(",")}}
        change.live = sum(counts.values())
        if change.live and change.code == "renamed":
            change.kind = BREAKING


def _stored_names(spec: Spec, machine: Machine, paths: Collection[str]) -> set[str]:
    return {spec.qualified(machine, s.name) for s in machine.states if s.path in paths}


def _by_name(specs: Sequence[Spec]) -> dict[str, Compared]:
    found: dict[str, Compared] = {}
    for spec in specs:
        for machine in spec.machines.values() or [None]:
            name = (machine or spec).name
            found[f"{spec.name}.{name}" if name in found else name] = spec, machine
    return found


def _removed(name: str, spec: Spec, machine: Machine | None) -> Change:
    message = f"`{name}` is gone, and with it all that its instances could do"
    at = (machine or spec).position
    states = dict.fromkeys(s.path for s in machine.states if s.is_leaf) if machine else {}
    return Change(BREAKING, "machine-removed", name, name, message, at, states)


def _added(name: str, spec: Spec, machine: Machine | None, old: Sequence[Spec]) -> Change:
    """In a system, stored instances get it at its initial states, or have none of its `many`."""
    at = (machine or spec).position
    is_stored = any(was.machines and was.name in (spec.name, *spec.was) for was in old)
    if machine and is_stored and not machine.many:
        for variable in (v for v in machine.variables if v.is_input):
            message = f"`{name}` is a new machine with the input `{variable.name}`{UNOPENABLE}"
            return Change(BREAKING, "machine-added", name, name, message, at)
        for misfit in fit(Chart(spec, machine), NOT_STARTED).misfits:
            message = f"`{name}` is a new machine, and {misfit.reason}{UNOPENABLE}"
            return Change(BREAKING, "machine-added", name, name, message, at)
        for send in (s for block in machine.blocks for s in block.sends if s.machine != name):
            message = (
                f"`{name}` is a new machine, whose `{send.event}` can move `{send.machine}` on"
            )
            return Change(BREAKING, "machine-added", name, name, message, at)
    return Change(ADDED, "machine-added", name, name, f"`{name}`", at)


def _following(old: Spec, new: Sequence[Spec], changes: list[Change]) -> Spec:
    """`old` under the names that its successor says its parts have now."""
    for spec in new:
        if old.name in (spec.name, *spec.was):
            old, renames = with_new_names(old, spec)
            for machine, was, now in renames:
                message = f"`{was}` is now called `{now.name}`"
                changes.append(Change(CHANGED, "name-changed", machine, was, message, now.position))
            break
    return old


def _renamed(old: Spec, new: Spec) -> Iterator[Change]:
    """Another notation often takes its name from the file, which says nothing of a store."""
    if old.name not in (new.name, *new.was) and not (old.foreign or new.foreign):
        message = f"`{old.name}` is now called `{new.name}`, so a store finds no earlier instance"
        yield Change(WARNING, "renamed", new.name, old.name, message, new.position)


def _readdressed(old: Spec, new: Spec) -> Iterator[Change]:
    """Only in a system does an event begin with the name of its machine."""
    is_same = old.name in (new.name, *new.was) and old.machines and new.machines
    if is_same and old.is_system != new.is_system and not (old.foreign or new.foreign):
        what, form = ("now", "MACHINE.EVENT") if new.is_system else ("no longer", "EVENT")
        message = f"`{new.name}` is {what} a system, so every request must be named `{form}`"
        yield Change(BREAKING, "request-refused", new.name, new.name, message, new.position)


def _merged(breaking: list[Change], textual: Iterator[Change]) -> list[Change]:
    """A change in the text that a history has shown to break needs no second mention."""
    by_subject = {c.subject: c for c in reversed(breaking) if c.kind == BREAKING}
    rest = []
    for change in textual:
        cause = by_subject.get(change.subject)
        if cause and change.code in ("move-removed", "state-removed"):
            cause.moves += change.moves
        elif cause and cause.code == change.code == "state-moved":
            cause.message = change.message + UNOPENABLE
        elif not (cause and cause.code == "deadline-shortened" and change.code == "move-changed"):
            rest.append(change)
    return breaking + rest
