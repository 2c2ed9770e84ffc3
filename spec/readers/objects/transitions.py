"""A machine of the `transitions` library, flat or hierarchical."""

from collections.abc import Iterator
from typing import Any

from ...dialect import Excuse
from ...model.durations import format_duration
from ...problems import Position, Problem, suggest
from ...tree import Reading
from ..common import Errors
from .chart import ObjectChart, StateDraft, all_of
from .source import Places, Source, holder, name_of

_ITSELF = "(itself)"


def read(machine: Any, position: Position, several: bool) -> Reading:
    classes = [type(each) for each in (*machine.models[:1], machine)]
    variable, file = holder(machine, position)
    source = Source(classes, position, file)
    name = classes[0].__name__ + (f"_{machine.model_attribute}" if several else "")
    if variable and classes[0].__module__.startswith("transitions."):
        name, source.start = variable, source.at(variable)
    return TransitionsReader(machine, machine.name.removesuffix(": ") or name, source).read()


def _initial_of(state: Any) -> Any:
    initial = getattr(state, "initial", None)
    return None if initial is False else initial


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [each for item in value for each in _listed(item)]
    return [] if value is None else [value]


def _name(state: Any) -> str:
    return str(getattr(state, "name", state))


class TransitionsReader:
    def __init__(self, machine: Any, name: str, source: Places) -> None:
        self.machine, self.source, self.errors = machine, source, Errors()
        self.chart = ObjectChart(name, source.start)
        self.separator = getattr(machine.state_cls, "separator", "")
        self.states: dict[str, StateDraft] = {}  # by the library's full name
        self.originals: dict[StateDraft, Any] = {}
        self.scopes = [("", machine)]
        self._add_states(machine, self.chart.root, "")
        self.automatic: dict[str, StateDraft] = {}
        self.transitions = list(self._written())
        self.events = {event for event, *_ in self.transitions}

    def read(self) -> Reading:
        chart = self.chart
        starts = self._starts()
        chart.root.body["initial"] = [state.path for state in starts]
        entered = {*starts, *(target for _, _, target, _ in self.transitions)}
        for state, original in self.originals.items():  # outer states come first
            entered.update(self._open(state, original, state in entered))
        for event, state, target, t in self.transitions:
            self._add_move(event, state, target, t)
        for state, original in self.originals.items():
            self._add_work(state, original)
        self.errors.raise_any()
        if self.automatic:
            message = "the automatic `to_<state>` triggers are left out"
            fix = "add a transition for each that you call, and pass `auto_transitions=False`"
            chart.note("automatic", chart.root.at, message, fix)
        reason = "but the library lets a final state be left"
        chart.excuses.append(Excuse("exit-from-final", "warning", reason))
        return chart.reading()

    def _add_states(self, owner: Any, parent: StateDraft, prefix: str) -> None:
        for name, original in owner.states.items():
            at = self.source.of(original, str(name), otherwise=parent.at)
            state = parent.add(str(name), at, final=getattr(original, "final", False))
            self.states[f"{prefix}{name}"], self.originals[state] = state, original
            if getattr(original, "states", None):
                self.scopes.append((inner := f"{prefix}{name}{self.separator}", original))
                self._add_states(original, state, inner)

    def _find(self, name: str, prefix: str, event: str, t: Any = None) -> StateDraft | None:
        if (state := self.states.get(f"{prefix}{name}") or self.states.get(name)) is None:
            message = f"`{event}` names the unknown state `{name}`"
            fix = suggest(name, self.states, "add it to the machine's states")
            at = self.source.of(t, name, event) if t else self.source.at(name, event)
            self.errors.add(Problem("unknown-name", message, at, fix))
        return state

    def _written(self) -> Iterator[tuple[str, StateDraft, StateDraft | None, Any]]:
        """The transitions that the author wrote; those of an inner scope are tried first."""
        for prefix, owner in reversed(self.scopes):
            for event, table in owner.events.items():
                for source, transitions in table.transitions.items():
                    for index, t in enumerate(transitions):
                        state = self._find(_name(source), prefix, event, t)
                        target = self._find(_name(t.dest), prefix, event, t) if t.dest else None
                        # The library's own comes first, and may come twice from the target's top.
                        if target and self._is_automatic(event, t) and (
                            index == 0 or state in target.lineage()
                        ):  # fmt: skip
                            self.automatic[event] = target
                        elif state:
                            yield str(event), state, target, t

    def _is_automatic(self, event: str, t: Any) -> bool:
        names = (f"to_{t.dest}", f"to_{self.machine.model_attribute}_{t.dest}")
        return bool(self.machine.auto_transitions) and event in names and not t.conditions

    def _starts(self) -> list[StateDraft]:
        machine, root = self.machine, self.chart.root
        names = [_name(name) for name in _listed(machine.initial)]
        unused = self.states.get("initial")
        if names == ["initial"] and all(state is not unused for _, state, _, _ in self.transitions):
            # The library's placeholder, for a machine whose models bring their own first state.
            root.children, names = [state for state in root.children if state is not unused], []
        if not names and root.children:
            now = [getattr(model, machine.model_attribute) for model in machine.models[:1]]
            names = [_name(s) for s in _listed(now) if self.states.get(_name(s), unused) != unused]
            names = names or [root.children[0].name]
            message = f"the machine has no `initial`, so it starts in `{names[0]}`"
            self.chart.note("initial", root.at, message, "pass `initial=` to the machine")
        return [state for name in names if (state := self._find(name, "", "initial"))]

    def _open(self, state: StateDraft, original: Any, entered: bool) -> list[StateDraft]:
        """Say how a state with children is entered, and return the children that this enters."""
        names = [_name(name) for name in _listed(_initial_of(original))]
        first = [child for child in state.children if child.name in names]
        if len(names) == 1:
            state.body["initial"] = names[0]
        elif names and len(first) == len(state.children):
            state.body["parallel"] = True
        elif names:
            message = f"`{state.name}` starts in several of its children, but not in all"
            fix = "list them under `parallel`, and move the others out"
            self.errors.add(Problem("unsupported", message, state.at, fix))
        elif state.children and entered:  # the library then rests in the parent alone
            state.body["initial"] = state.add(_ITSELF, state.at, synthetic=True).name
        return first

    def _add_move(self, event: str, state: StateDraft, target: StateDraft | None, t: Any) -> None:
        chart, machine = self.chart, self.machine
        at = self.source.of(t, event, _name(t.source), _name(t.dest), otherwise=state.at)
        when = [
            ("" if c.target else "not ") + chart.condition(c.func, event, at) for c in t.conditions
        ]
        callbacks = [*machine.before_state_change, *t.before, *t.after, *machine.after_state_change]
        work = self._work(callbacks, target or state, at)
        original = self.originals[state]
        if target is state and getattr(original, "retries", None):
            spent = f"{state.name} has no retries left"
            last = all_of([*when, chart.guards.declare((state, "retries"), spent, spent, at)])
            failure = self._work([original.on_failure], state, at)
            state.move("on", event, at, when=last, then=[*work, *failure])
        if target and (region := _region(state, target)):
            # The library leaves the other regions alone, which takes a move inside this one.
            if state not in region.lineage():
                when.append(f"active({state.path!r})")
            if target is region:
                first = region.body.get("initial")
                target = next((child for child in region.children if child.name == first), None)
            state = region
        inward = target is not None and state in target.lineage()[:-1]
        to = target and target.path
        state.move("on", event, at, to=to, when=all_of(when), then=work, internal=inward)

    def _add_work(self, state: StateDraft, original: Any) -> None:
        at = state.at
        state.body["entry"] = self._work(original.on_enter, state, at)
        state.body["exit"] = self._work(original.on_exit, state, at)
        if state.children and (work := self._work(getattr(original, "on_final", []), state, at)):
            state.move("done", "", at, then=work)
        if (seconds := getattr(original, "timeout", 0)) > 0:
            callbacks = _listed(original.on_timeout)
            jumps = [c for c in callbacks if name_of(c) in self.automatic.keys() - self.events]
            to = self.automatic[name_of(jumps[-1])].path if jumps else None
            work = self._work([c for c in callbacks if c not in jumps], state, at)
            state.move("after", format_duration(seconds), at, to=to, then=work)

    def _work(self, callbacks: list[Any], state: StateDraft, at: Position) -> list[dict[str, str]]:
        """Callbacks as actions. One that is a trigger's name raises that event, in `state`."""
        blocks = []
        for callback in callbacks:
            name = name_of(callback) or "lambda"
            if name in self.events:
                blocks.append({"raise": name})
            elif name in self.automatic:
                if ("late", name) not in state.moves:  # under `late`, nobody else sends it
                    state.move("late", name, at, to=self.automatic[name].path)
                blocks.append({"raise": name})
            else:
                blocks.append({"do": name})
        return blocks


def _region(source: StateDraft, target: StateDraft) -> StateDraft | None:
    """The region that holds `target`, if the move reaches it from elsewhere in a parallel state."""
    around, way = source.lineage(), target.lineage()
    shared = max(depth for depth, state in enumerate(way[:-1]) if state in around)
    return way[shared + 1] if way[shared].body.get("parallel") else None
