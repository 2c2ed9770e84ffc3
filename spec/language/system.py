"""Builds a whole definition, and checks what its machines say to each other."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import product

from ..analysis.table import Table
from ..dialect import NotationRules
from ..model.definition import ANYONE, ROOT, Actor, Machine, Rule, Spec, State
from ..problems import LoadError, Position, Problem, suggest
from ..semantics.nesting import start_plan
from ..tree import Origin, Pairs, Reading, Scalar, named
from . import declarations, machine
from .claims import Claims
from .fields import Body, Fields, kind_of
from .names import MachineDraft, Namespace
from .ordering import without_numbers
from .parts import Include, Parts

SHARED_KEYS = ("actors", "illegal", "rules", "allow")
TOP_KEYS = ("machine", "from", *machine.MACHINE_KEYS, *SHARED_KEYS)
SYSTEM_KEYS = ("system", "was", "machines", *SHARED_KEYS)
MAX_PROBLEMS = 100
_Homes = list[tuple[MachineDraft | None, Body]]  # each machine's keys, then the system's own


def build(reading: Reading, include: Include) -> Spec:
    """The model of one definition. `include` reads a machine that stands in a file of its own."""
    fields = Fields()
    parts = Parts(fields, include)
    tree = parts.whole(reading)
    if not isinstance(tree, Pairs) or not tree.pairs:
        message = f"a definition is a mapping, but this is {kind_of(tree)}"
        fix = "start with `machine: NAME`, `initial: STATE` and `states:`"
        raise LoadError(Problem("syntax", message, tree.position, fix))
    if tree.get("pipeline") or tree.get("stages"):
        from . import pipelines

        spec = pipelines.build(fields, tree)
    else:
        spec = _system(fields, tree, parts.dialects)
    problems = sorted(set(fields.problems), key=lambda problem: (problem.position, problem.message))
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise LoadError(*errors[:MAX_PROBLEMS])
    return replace(
        spec,
        machines={key: _with_finals(spec, built) for key, built in spec.machines.items()},
        notes=tuple(problems),
        comments=tuple(parts.comments),
        foreign=reading.foreign,
        parts=frozenset(parts.included),
        origin=Origin(reading, parts.readings),
    )


def _system(fields: Fields, tree: Pairs, dialects: Mapping[Position, NotationRules]) -> Spec:
    is_system = tree.get("system") is not None or tree.get("machines") is not None
    kind, keys = ("system", SYSTEM_KEYS) if is_system else ("machine", TOP_KEYS)
    top = fields.body(tree, f"a {kind}", keys)
    if kind not in top:
        fields.error(tree.position, f"the {kind} has no name", f"add `{kind}: NAME` at the top")
    name = fields.name(top.get(kind), f"`{kind}`") or named(kind, tree.position)
    found = (
        _members(fields, name, top) if is_system else [machine.draft(fields, name, top, name.text)]
    )
    drafts = {draft.name.text: draft for draft in found}
    homes: _Homes = [(draft, draft.body) for draft in drafts.values()]
    if is_system:
        homes.append((None, top))
    actors = _actors(fields, homes)
    for draft in found:
        draft.numbers = frozenset(a.ordered_by for a in actors.values() if a.ordered_by)
    machines = _machines(
        fields, drafts, Spec(name=name.text, position=name.position, machines={}, actors=actors)
    )
    for key, draft in drafts.items():
        if (states := draft.body.get("states")) and states.position in dialects:
            machines[key] = replace(machines[key], dialect=dialects[states.position])
    claims = [
        (Claims(fields, machines, Namespace(drafts, home, is_rule=True)), body)
        for home, body in homes
    ]
    spec = Spec(
        **fields.naming(name, top),
        machines=machines,
        actors=actors,
        illegal=tuple(pair for c, body in claims for pair in c.illegal(body.get("illegal"))),
        rules=_rules(claims),
        allow=tuple(entry for c, body in claims for entry in c.allow(body.get("allow"))),
        is_system=is_system,
    )
    machines = {key: without_numbers(fields, spec, built) for key, built in machines.items()}
    spec = replace(spec, machines=machines)
    fields.check_former_names(machines.values(), "machine")
    _check_sends(fields, spec)
    if not any(problem.severity == "error" for problem in fields.problems):
        _check_many(fields, spec)
    _note_unused(fields, spec)
    _note_denied_traits(fields, spec)
    return spec


def _machines(fields: Fields, drafts: dict[str, MachineDraft], frame: Spec) -> dict[str, Machine]:
    """They are built again until it is known who can be each `sender`."""
    while True:
        machines = {key: machine.build(fields, drafts, draft) for key, draft in drafts.items()}
        replying = [
            drafts[name]
            for name, built in machines.items()
            if any(send.reply for block in built.blocks for send in block.sends)
        ]
        if not replying or any(problem.severity == "error" for problem in fields.problems):
            return machines
        from .replies import note_senders

        before, spec = deepcopy([d.repliers for d in replying]), replace(frame, machines=machines)
        flaws = [flaw for draft in replying for flaw in note_senders(spec, draft)]
        if before == [draft.repliers for draft in replying]:
            for at, cause in flaws:
                fix = "name the machine to send to, or move this to a handler for a machine's event"
                fields.error(at, f"there is no `sender` here: the cause can be {cause}", fix)
            return machines


def _check_many(fields: Fields, spec: Spec) -> None:
    for m in (m for m in spec.machines.values() if m.many):
        if not spec.is_system:
            fix = "remove it: every definition can have any number of instances in a store"
            fields.error(m.position, "`many` is only for a machine of a system", fix)
        elif m.name in spec.made_on_demand:
            made = f"nothing spawns `{m.name}`, so a request makes each instance"
            for variable in (v for v in m.variables if v.is_input):
                fix = "give it an `initial`, and `set` it from the first event's payload"
                fields.error(variable.position, f"{made}, and cannot give `{variable.name}`", fix)
            for t in (t for s in start_plan(m.states).after for t in m.states[s].always):
                fix = "move the `always` to a later state, or `spawn` the instances"
                fields.error(t.position, f"{made}, which must wait for it in its first state", fix)


def _members(fields: Fields, system: Scalar, top: Body) -> Iterator[MachineDraft]:
    entries = list(fields.pairs(top.get("machines"), "`machines`"))
    if not entries:
        fields.error(system.position, "the system has no machines", "add `machines: {NAME: ...}`")
    for name, tree in entries:
        body = fields.body(tree, f"machine `{name.text}`", TOP_KEYS)
        yield machine.draft(fields, name, body, fields.text(body, "machine") or name.text)


def _actors(fields: Fields, homes: _Homes) -> dict[str, Actor]:
    """A system's own declaration of an actor overrides those in its machines' files."""
    declared = [(home, declarations.actors(fields, body.get("actors"))) for home, body in homes]
    overrides = next((actors for home, actors in declared if home is None), {})
    merged: dict[str, Actor] = {}
    for actor in (actor for _, actors in declared for actor in actors.values()):
        first = merged.setdefault(actor.name, overrides.get(actor.name, actor))
        traits = (key for key in declarations.ACTOR_KEYS if key != "like")
        if actor.name not in overrides and any(
            getattr(first, t) != getattr(actor, t) for t in traits
        ):
            message = f"actor `{actor.name}` is declared differently at {first.position}"
            fields.error(actor.position, message, "declare it once, at the top of the system")
    return merged


def _rules(claims: list[tuple[Claims, Body]]) -> tuple[Rule, ...]:
    rules: dict[str, Rule] = {}
    for reader, body in reversed(claims):
        for rule in reader.rules(body.get("rules")):
            home = reader.names.home
            name = f"{home.name.text}: {rule.name}" if home and rule.name in rules else rule.name
            rules[name] = replace(rule, name=name)
    return tuple(rules.values())


def _check_sends(fields: Fields, spec: Spec) -> None:
    for sender in spec.machines.values():
        for send in (send for block in sender.blocks for send in block.sends):
            if not send.machine:
                continue  # a reply that has no receiver is an error already
            target, at = spec.machines[send.machine], send.position
            event = target.events.get(send.event)
            if event is None:
                if not machine.may_take(target, send.event):
                    message = f"machine `{target.name}` has no event `{send.event}`"
                    fields.error(at, message, suggest(send.event, target.events), "unknown-name")
                continue
            if spec.trait(event, sender.name, "fenced"):
                message = f"`{send.event}` is fenced, but a machine cannot know the version to send"
                fields.error(at, message, "use a payload and a guard instead", "unsupported")
            given = dict(send.fields)
            for name in sorted(given.keys() - event.fields.keys()):
                fix = suggest(name, event.fields, "declare it in the event's `with`")
                if name == spec.ordered_by(sender.name):
                    fix = "leave it out: a `send` does not carry the number in `ordered_by`"
                fields.error(at, f"`{send.event}` has no field `{name}`", fix, "unknown-name")
            for name in sorted(event.fields.keys() - given.keys()):
                fix = f"write `send: {{{send.machine}.{send.event}: {{{name}: VALUE}}}}`"
                fields.error(at, f"`{send.event}` needs the field `{name}`", fix)


def _note_unused(fields: Fields, spec: Spec) -> None:
    """A declaration that nothing uses is often a misspelling, and its faults are not checked."""
    machines = spec.machines.values()
    used = {actor for m in machines for t in m.transitions for actor in t.by}
    used |= {actor for m in machines for event in m.events.values() for actor in event.by}
    workers = {action.actor for m in machines for action in m.actions.values()}
    busy = {*used, *workers, *spec.machines, ANYONE}
    for actor in spec.actors.values():
        if actor.name not in busy:
            fix = suggest(actor.name, used - spec.actors.keys(), "name it in a `by`")
            message = f"actor `{actor.name}` sends nothing"
            fields.note(actor.position, "unused-name", message, fix, actor.name)
    for m in machines:
        handled = {t.event for t in m.transitions}
        expected = handled | m.error_events
        for event in m.events.values():
            if not event.sent_in and event.name not in expected:
                fix = suggest(event.name, handled, "give it a handler, or `sent_in`")
                message = f"no state handles the event `{event.name}`"
                # Beside `from`, it means that the source has renamed it, and its marks are lost.
                added = m.states[1:] and event.position.file != m.states[1].position.file
                if added and not any(m.matches(pattern, event.name) for pattern in handled):
                    fields.error(event.position, message, fix, "unknown-name")
                else:
                    fields.note(event.position, "unused-name", message, fix, event.name)


def _note_denied_traits(fields: Fields, spec: Spec) -> None:
    for event in (event for m in spec.machines.values() for event in m.events.values()):
        for trait, actor in product(event.denied, event.by):
            if spec.trait(event, actor, trait):
                message = f"`{trait}: false` has no effect: it is true for all that {actor} sends"
                fix = f"give {actor} `{trait}: false`, and each of its other events `{trait}: true`"
                fields.note(event.position, "assumed", message, fix, event.name)


def _with_finals(spec: Spec, built: Machine) -> Machine:
    """If no state is marked as an end, those with no way out are final."""
    if any(state.final or state.terminal for state in built.states):
        return built
    ends = Table(spec, built).dead_ends
    states = tuple(_as_end(built, s) if s.index in ends else s for s in built.states)
    return replace(built, states=states, finals_implied=True)


def _as_end(built: Machine, state: State) -> State:
    """It is `terminal` instead where `final` would change a step that its notation defines."""
    if built.dialect is None or built.dialect.ends_are_final:
        return replace(state, final=True)
    if state.parent == ROOT:
        matters = bool(built.states[ROOT].handlers)
    else:
        around = [built.states[index] for index in state.ancestors]
        matters = any(s.done or s.done_event in built.events for s in around)
    return replace(state, final=not matters, terminal=matters)
