"""Builds one machine: first its names (`draft`), then, once all are known, its moves (`build`)."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations

from ..model.definition import ROOT, Deadline, Event, HandlerKind, Machine, State, Transition
from ..model.durations import HOW_TO_WRITE, parse_duration
from ..problems import suggest
from ..semantics.nesting import concurrent
from ..tree import Node, Scalar, named
from . import declarations
from .fields import Body, Fields
from .names import MachineDraft
from .outline import Outline, Sketch
from .transitions import TransitionBuilder

MACHINE_KEYS = (
    "initial", "states", "events", "data", "guards", "actions", "on", "late", "defer", "ignore",
    "entry", "parallel", "match", "many", "was",
)  # fmt: skip
MAX_MANY = 32
MATCHES = ("exact", "prefix")
_KEYED_BY_EVENT = ((HandlerKind.ON, "`on`"), (HandlerKind.LATE, "`late`"))
_LISTS_OF_EVENTS = (HandlerKind.DEFER, HandlerKind.IGNORE)


def draft(fields: Fields, name: Scalar, body: Body, own_name: str) -> MachineDraft:
    outline = Outline(fields, name, body)
    variables = declarations.variables(fields, body.get("data"))
    return MachineDraft(
        name,
        body,
        outline,
        variables,
        declarations.events(fields, body.get("events"), outline, variables),
        declarations.guards(fields, body.get("guards")),
        declarations.actions(fields, body.get("actions")),
        own_name,
        many=fields.count(body, "many", MAX_MANY),
    )


def build(fields: Fields, drafts: Mapping[str, MachineDraft], draft: MachineDraft) -> Machine:
    reader = TransitionBuilder(fields, drafts, draft)
    states = tuple(_state(reader, sketch) for sketch in draft.outline.states)
    for action in draft.actions.values():
        if action.on_error:
            failure = Event(name=action.on_error, position=action.position)
            if draft.events.setdefault(failure.name, failure).fields:
                message = f"`{failure.name}` has a payload, which a failed action cannot give"
                fields.error(action.position, message, "name an event without `with`")
    machine = Machine(
        **fields.naming(draft.name, draft.body),
        states=states,
        events=draft.events,
        variables=tuple(draft.variables.values()),
        guards=draft.guards,
        actions=draft.actions,
        match_prefix=fields.choice(draft.body.get("match"), "match", MATCHES) == "prefix",
        many=draft.many,
    )
    for name in reader.raised:
        if name.text not in draft.events and not may_take(machine, name.text):
            fields.unknown(name, "event", draft.events)
    for state in states:
        _check_shape(fields, states, state)
        if state.children:
            inner = (states[index] for index in state.children + state.histories)
            fields.check_former_names(inner, "state")
    fields.check_former_names(machine.variables, "variable")
    return machine


def may_take(machine: Machine, event: str) -> bool:
    """Whether an event that the machine does not name could match one that it does."""
    return machine.match_prefix or any(machine.matches(p, event) for p in machine.events)


def _state(reader: TransitionBuilder, sketch: Sketch) -> State:
    fields, body, index = reader.fields, sketch.body, sketch.index
    handlers = _handlers(reader, sketch)
    key = reader.draft.outline.key(sketch) if index else "*"
    if index and body.keys() <= {"on"}:  # most states of a large machine say no more
        return State(
            name=sketch.name.text,
            position=sketch.name.position,
            index=index,
            path=sketch.path,
            key=key,
            ancestors=sketch.ancestors,
            children=(),
            histories=(),
            last=index,
            handlers=handlers,
        )
    after = fields.pairs(body.get("after"), "`after`")
    parallel = fields.flag(body, "parallel")
    return State(
        **fields.naming(sketch.name, body if index else {}),
        index=index,
        path=sketch.path,
        key=key,
        ancestors=sketch.ancestors,
        children=tuple(sketch.children),
        histories=tuple(sketch.histories),
        last=sketch.last,
        parallel=parallel and bool(sketch.children),
        history=sketch.history,
        final=fields.flag(body, "final"),
        terminal=fields.flag(body, "terminal"),
        synthetic=fields.flag(body, "synthetic"),
        initial=_initial(reader, sketch, parallel),
        entry=reader.blocks(body.get("entry")),
        exit=reader.blocks(body.get("exit")),
        handlers=handlers,
        always=_eventless(reader, sketch, HandlerKind.ALWAYS),
        done=_eventless(reader, sketch, HandlerKind.DONE),
        deadlines=tuple(_deadline(reader, index, *entry) for entry in after),
    )


def _handlers(reader: TransitionBuilder, sketch: Sketch) -> tuple[Transition, ...]:
    fields, body, index = reader.fields, sketch.body, sketch.index
    found = []
    for kind, section in _KEYED_BY_EVENT:
        if kind in body:
            for key, node in fields.pairs(body[kind], section):
                found += reader.each(kind, index, key, node, key.text, reader.event(key))
    for kind in _LISTS_OF_EVENTS:
        for name in fields.names(body.get(kind), "an event"):
            by = reader.event(name).by
            found.append(Transition(kind, index, name.text, name.position, by=by))
    return tuple(found)


def _eventless(
    reader: TransitionBuilder, sketch: Sketch, kind: HandlerKind
) -> tuple[Transition, ...]:
    if (node := sketch.body.get(kind)) is None:
        return ()
    key = named(kind.value, node.position)
    return tuple(reader.each(kind, sketch.index, key, node, key.text))


def _initial(reader: TransitionBuilder, sketch: Sketch, parallel: bool) -> Transition | None:
    fields, states = reader.fields, reader.draft.outline.states
    start = partial(Transition, HandlerKind.INITIAL, sketch.index, "initial")
    if (node := sketch.body.get("initial")) is not None:
        written = reader.one(start(node.position), node)
        if not written.targets and not fields.problems:
            fields.error(node.position, "`initial` names no state", "name the first state")
        return written
    if sketch.index == ROOT and sketch.children and not parallel:
        fix = f"add `initial: {states[sketch.children[0]].name.text}`"
        fields.error(sketch.name.position, "the machine has no `initial` state", fix)
    owner = states[sketch.ancestors[0]] if sketch.history else sketch
    if parallel or not owner.children:
        return None
    if sketch.history and fields.flag(owner.body, "parallel"):
        return start(sketch.name.position, tuple(owner.children))
    return start(sketch.name.position, (owner.children[0],))


def _deadline(reader: TransitionBuilder, state: int, key: Scalar, node: Node) -> Deadline:
    variable, seconds = reader.draft.variables.get(key.text), parse_duration(key.text)
    if variable and variable.domain.kind in ("str", "bool", "decimal"):
        fix = "give it `type: float`; it holds POSIX seconds"
        reader.fields.error(key.position, f"`{key.text}` cannot hold a time", fix)
    elif not variable and seconds is None:
        fix = suggest(key.text, reader.draft.variables, HOW_TO_WRITE)
        reader.fields.error(key.position, f"`{key.text}` is not a duration or a variable", fix)
    transitions = tuple(reader.each(HandlerKind.AFTER, state, key, node, f"after {key.text}"))
    if variable:
        return Deadline(state, key.text, None, variable.index, transitions)
    return Deadline(state, key.text, seconds, None, transitions)


def _check_shape(fields: Fields, states: tuple[State, ...], state: State) -> None:
    """Refuse the arrangements of states that have no meaning."""
    at, name = state.position, state.name
    if state.index == ROOT and not state.children:
        fields.error(at, f"machine `{name}` has no states", "add `states: {NAME: {}}`")
    if state.done and not state.children:
        fix = "use `always` to move on at once, or `on: {done: ...}` for an event"
        fields.error(at, f"`{name}` has `done`, but no states inside it to finish", fix)
    owner = states[state.parent] if state.history else state
    if state.history:
        busy = (
            any(state.transitions()) or state.entry or state.exit or state.final or state.terminal
        )
        if busy or not owner.children:
            fix = "a history state stands beside ordinary states, and takes only `initial`"
            fields.error(at, f"history state `{name}` cannot be active", fix)
    transitions = list(state.transitions())
    if state.initial:
        transitions.append(state.initial)
        for target in (states[s] for s in state.initial.targets):
            circular = state.history and target.history and target.parent == state.parent
            if target is owner or not owner.holds(target.index) or circular:
                message = (
                    f"`initial` names `{target.key}`, which is not a state inside `{owner.name}`"
                )
                fields.error(at, message, suggest("", (states[s].name for s in owner.children)))
    for t in transitions:
        if len(t.targets) < 2:
            continue
        for a, b in combinations(t.targets, 2):
            if not concurrent(states, a, b):
                message = f"`{states[a].key}` and `{states[b].key}` cannot be entered together"
                fields.error(t.position, message, "several targets must lie in parallel regions")
