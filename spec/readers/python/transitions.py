"""A model of the `transitions` library: what its constructor and `add_` methods do."""

from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ...problems import LoadError, Position, Problem
from .callbacks import callbacks
from .transitions_states import SourceState
from .values import (
    Called,
    Const,
    Imported,
    Modelled,
    ModelledMethod,
    NotKnown,
    PyClass,
    PyInstance,
    PyModule,
    PyScope,
    Value,
    constant,
    elements,
    is_none,
    known,
    one_or_many,
    truth,
    unknowable,
)

if TYPE_CHECKING:
    from .program import PythonProgram

_MACHINE = (
    "model", "states", "initial", "transitions", "send_event", "auto_transitions",
    "ordered_transitions", "ignore_invalid_triggers", "before_state_change", "after_state_change",
    "name",
)  # fmt: skip
_STATE = ("name", "on_enter", "on_exit", "ignore_invalid_triggers", "final", "initial")
_HOOKS = ("conditions", "unless", "before", "after", "prepare")
_MOVE = ("trigger", "source", "dest", *_HOOKS)
_ORDERED = ("states", "trigger", "loop", "loop_includes_initial", *_HOOKS)
CHANGES = (
    "add_state", "add_states", "add_transition", "add_transitions", "add_ordered_transitions",
    "remove_transition",
)  # fmt: skip
Arguments = dict[str, Value]


def is_used_in(module: PyModule) -> bool:
    names = (*module.scope.names.values(), *module.scope.stars)
    return any(getattr(name, "path", "").partition(".")[0] == "transitions" for name in names)


def is_machine(path: str) -> bool:
    return path.startswith("transitions.") and path.endswith("Machine")


def call(program: "PythonProgram", path: str, made: Called, scope: PyScope) -> Value:
    if path.endswith("Machine.__init__") and made.args and isinstance(made.args[0], PyInstance):
        instance, *made.args = made.args
        return initialiser(program, path, instance).call(made)
    if path.endswith(".get_predefined"):
        kind = "Hierarchical" if truth(made.argument(1, "nested", ())) else ""
        return Imported(made.node, made.at, f"transitions.{kind}Machine", scope.file)
    if is_machine(path):
        return SourceMachine(program, path, made, scope.owner)
    if path.endswith("State"):
        return {Const(key, made.at): value for key, value in _named(made, _STATE).items()}
    return None


def initialiser(program: "PythonProgram", path: str, instance: PyInstance) -> ModelledMethod:
    def start(made: Called) -> Value:
        instance.model = SourceMachine(program, path, made, instance.kind)
        return Const(None, made.at)

    return ModelledMethod(start)


def _named(made: Called, names: tuple[str, ...]) -> Arguments:
    return dict(zip(names, made.args, strict=False)) | made.kwargs


def _keywords(value: Value, what: str, at: Position) -> Arguments:
    return {str(constant(key, what, at).value): each for key, each in value.items()}


class SourceMachine(Modelled):
    """Once it is finished, it has the attributes that `objects/transitions.py` reads."""

    def __init__(
        self, program: "PythonProgram", path: str, made: Called, owner: PyClass | None
    ) -> None:
        self._program, self.at, self.owner = program, made.at, owner
        self.condition, self.problems = program.condition, list[Problem]()
        self._trial = program.trial
        self.doubt = ""  # why it may have more moves
        self.is_embedded = False  # in another, as the children of a state
        self.unsure_removals: list[Position] = []
        self.consts: list[Const] = []  # all that its states and moves were named with
        self.top = SourceState("", made.at)
        self.separator = program.separator if "Hierarchical" in path else ""
        self.given = _named(made, _MACHINE)
        self.start: Value = self.given.get("initial", Const("initial", made.at))
        self.model_classes = [
            m.kind for m in one_or_many(self.given.get("model")) if isinstance(m, PyInstance)
        ]
        for file in {program.home or made.at.file, made.at.file}:
            program.modules[file].machines.append(self)
        self._guarded(self._construct, made)

    def attribute(self, name: str) -> Value:
        methods = {
            "add_state": self._call_add_states,
            "add_states": self._call_add_states,
            "add_transition": lambda made: self._add_move(self.top, _named(made, _MOVE), made.at),
            "add_transitions": lambda made: self._add_moves(
                self.top, made.argument(0, "transitions")
            ),
            "add_ordered_transitions": lambda made: self._add_ordered(
                _named(made, _ORDERED), made.at
            ),
            "remove_transition": self._remove,
            "add_model": self._add_model,
        }
        kind, _, state = name.partition("_")[2].partition("_")
        if name.startswith("on_") and kind in ("enter", "exit"):
            methods[name] = lambda made: self._add_callback(state, f"on_{kind}", made)
        return ModelledMethod(partial(self._guarded, methods[name])) if name in methods else None

    def escape(self, call: Called) -> None:
        self.doubt = f"line {call.at.line} gives the machine to code that is not followed"

    def assign(self, name: str, value: Value) -> None:
        if name == "initial":
            self.start = value

    def _guarded(self, method: Any, made: Called) -> Value:
        """A fault is the machine's alone, so following the file goes on."""
        self._program.followed.add(made.at)
        try:
            if "**" in made.kwargs:
                raise unknowable("an argument of this machine", made.kwargs["**"], made.at)
            method(made)
        except LoadError as error:
            self.problems += error.problems
        return Const(None, made.at)

    def _construct(self, made: Called) -> None:
        self._add_states(self.top, self.given.get("states"), {})
        if isinstance(self.start, Const) and not is_none(self.start):
            name = self.name_of(self.start, self.top)
            if name not in self.top.paths(self.separator):
                self._add_states(self.top, self.start, {})
        self._add_moves(self.top, self.given.get("transitions"))
        if (ordered := truth(self.given.get("ordered_transitions", ()))) is None:
            raise unknowable("`ordered_transitions`", self.given["ordered_transitions"], made.at)
        if ordered:
            self._add_ordered({}, made.at)

    def _call_add_states(self, made: Called) -> None:
        given = _named(made, ("states", "on_enter", "on_exit"))
        self._add_states(self.top, given.pop("states", None), given)

    def _add_model(self, made: Called) -> None:
        models = one_or_many(made.argument(0, "model"))
        self.model_classes += [model.kind for model in models if isinstance(model, PyInstance)]
        if is_none(self.start) or known(self.start) == "initial":
            self.start = made.argument(1, "initial", self.start)

    def _add_callback(self, state: str, kind: str, made: Called) -> None:
        if found := self.top.paths(self.separator).get(state):
            getattr(found, kind).extend(callbacks(made.args))

    def name_of(self, value: Value, scope: SourceState) -> str:
        if isinstance(value, dict):
            value = value.get(Const("name", self.at))
        const = constant(value, "a state", self.at)
        self.consts.append(const)
        if const.member is None:
            return str(const.value)
        for path, state in scope.paths(self.separator).items() if self.separator else ():
            if state.const and state.const.member is const.member:
                return path
        return const.member.name

    def _add_states(self, scope: SourceState, value: Value, shared: Arguments) -> None:
        for each in [] if is_none(value) else one_or_many(value):
            self._program.spend(5, self.at)
            other = each.model if isinstance(each, PyInstance) else each
            if isinstance(other, SourceMachine) and self.separator and scope is not self.top:
                self._embed(scope, other)
                continue
            inner = each.member.value if isinstance(each, Const) and each.member else None
            if isinstance(each, dict):
                given = _keywords(each, "a key of a state", self.at)
            elif self.separator and isinstance(inner, dict):
                given = _keywords(inner, "a key of a state", self.at) | {"name": each}
            else:
                nested = (
                    {"children": inner} if self.separator and isinstance(inner, PyClass) else {}
                )
                given = shared | nested | {"name": each}
            self._add_state(scope, given)

    def _add_state(self, scope: SourceState, given: Arguments) -> None:
        const = constant(given.get("name"), "a state", self.at)
        self.consts.append(const)
        name = const.member.name if const.member else str(const.value)
        *outer, name = name.split(self.separator) if self.separator and not const.member else [name]
        for each in outer:
            scope = scope.states.setdefault(each, SourceState(each, const.at))
        state = scope.states[name] = SourceState(name, const.at, const)
        for key in ("on_enter", "on_exit", "on_final", "on_timeout"):
            setattr(state, key, callbacks(given.get(key)))
        state.final = bool(known(given.get("final")))
        state.on_failure = next(iter(callbacks(given.get("on_failure"))), None)
        for key in ("timeout", "retries"):
            if key in given:
                number = known(given[key])
                if not isinstance(number, int | float):
                    raise unknowable(f"the `{key}` of `{name}`", given[key], const.at)
                setattr(state, key, number)
        children = given.get("parallel") or given.get("children") or given.get("states")
        self._add_states(state, children, {})
        if given.get("parallel"):
            state.initial = list(state.states)
        elif not is_none(given.get("initial")) and known(given["initial"]) is not False:
            state.initial = [self.name_of(each, state) for each in one_or_many(given["initial"])]
        self._add_moves(state, given.get("transitions"))
        if not is_none(remap := given.get("remap")):
            if not isinstance(remap, dict):
                raise unknowable("`remap`", remap, const.at)
            exits = {self.name_of(a, state): self.name_of(b, scope) for a, b in remap.items()}
            scope.remap(state, exits, self.separator)

    def _embed(self, scope: SourceState, other: "SourceMachine") -> None:
        """Another machine, as the children of a state."""
        if other.problems:
            raise LoadError(*other.problems)
        inner = other.top.copy()
        self._program.spend(5 * len(other.consts), self.at)
        other.is_embedded, self.doubt = True, self.doubt or other.doubt
        self.consts += other.consts
        scope.states |= inner.states
        scope.events = inner.events | scope.events
        if scope.initial is None and not is_none(other.start):
            scope.initial = [other.name_of(each, other.top) for each in one_or_many(other.start)]

    def _add_moves(self, scope: SourceState, value: Value) -> None:
        for each in [] if is_none(value) else one_or_many(value):
            if isinstance(each, dict):
                self._add_move(scope, _keywords(each, "a key of a transition", self.at), self.at)
            elif (parts := elements(each)) is not None:
                self._add_move(scope, dict(zip(_MOVE, parts, strict=False)), self.at)
            else:
                raise unknowable("a transition", each, self.at)

    def _add_move(self, scope: SourceState, given: Arguments, at: Position) -> None:
        trigger = constant(given.get("trigger"), "a trigger", at)
        source, dest = given.get("source"), given.get("dest")
        is_same = known(dest) == "="
        if known(source) == "*":
            sources = [*(scope.paths(self.separator) if is_same else scope.states)]
        else:
            sources = [self.name_of(each, scope) for each in one_or_many(source)]
        target = None if is_same or is_none(dest) else self.name_of(dest, scope)
        conditions = [
            SimpleNamespace(func=func, target=key == "conditions")
            for key in ("conditions", "unless")
            for func in callbacks(given.get(key))
        ]
        hooks = {key: callbacks(given.get(key)) for key in ("before", "after")}
        self.consts.append(trigger)
        self._program.spend(5 * len(sources), at)
        for name in sources:
            ends = {"source": name, "dest": name if is_same else target, "at": trigger.at}
            scope.moves(str(trigger.value), name).append(
                SimpleNamespace(**ends, conditions=conditions, **hooks)
            )

    def _add_ordered(self, given: Arguments, at: Position) -> None:
        listed = given.get("states")
        names = (
            [*self.top.paths(self.separator)]
            if is_none(listed)
            else [self.name_of(each, self.top) for each in one_or_many(listed)]
        )
        loop, includes = (
            constant(given.get(key, Const(True, at)), f"`{key}`", at).value for key in _ORDERED[2:4]
        )
        first = self.name_of(self.start, self.top) if not is_none(self.start) else None
        back = 0
        if first in names:
            names, back = names[names.index(first) :] + names[: names.index(first)], not includes
        pairs = list(zip(names, names[1:] + names[back : back + 1] * bool(loop), strict=False))
        for number, (source, dest) in enumerate(pairs):
            lists = {key: one_or_many(given[key]) for key in _HOOKS if key in given}
            own = {key: each[number % len(each)] for key, each in lists.items() if each}
            ends = {"source": Const(source, at), "dest": Const(dest, at)}
            self._add_move(
                self.top,
                {"trigger": given.get("trigger", Const("next_state", at))} | ends | own,
                at,
            )

    def _remove(self, made: Called) -> None:
        """One that may not be run, or only later, leaves the moves there."""
        if self._program.condition != self.condition or self._program.trial is not self._trial:
            self.unsure_removals.append(made.at)
            return
        given = _named(made, _MOVE[:3])
        event = str(constant(given.get("trigger"), "a trigger", made.at).value)
        ends = [given.get(key, Const("*", made.at)) for key in ("source", "dest")]
        sources, dests = (
            None if known(end) == "*" else [self.name_of(e, self.top) for e in one_or_many(end)]
            for end in ends
        )
        if any(event in state.events for state in self.top.paths(self.separator).values()):
            raise unknowable("which nested moves are left", NotKnown(made.node, made.at), made.at)
        self.top.remove(event, sources, dests)
