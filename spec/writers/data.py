"""A model as plain data in our own language, with every default left out."""

from collections.abc import Iterable, Sequence
from keyword import iskeyword
from typing import Any

from ..language.pipelines import CONCURRENCY, usual_type
from ..model.definition import (
    COUNTS,
    FAULTS,
    ROOT,
    Actor,
    Block,
    Domain,
    Event,
    Expression,
    HandlerKind,
    Machine,
    Named,
    Spec,
    State,
    Term,
    Transition,
    Value,
)
from ..model.durations import format_duration
from ..model.pipeline import Pipeline, PipelineStep
from ..model.presets import PRESETS
from ..tree import WORDS, filled
from .common import inner_states, short
from .terms import spell

Data = dict[str, Any]


def data(spec: Spec) -> Data:
    machines = {
        name: _MachineWriter(spec, machine).body() for name, machine in spec.machines.items()
    }
    head = {"system" if spec.is_system else "machine": spec.name, **_naming(spec)}
    actors = {actor.name: _actor(actor) for actor in spec.actors.values()}
    if spec.pipeline:
        head = {"pipeline": spec.name, **_naming(spec)}
        return head | filled(actors=actors) | _pipeline(spec, spec.pipeline) | _claims(spec)
    body = {"machines": machines} if spec.is_system else machines[next(iter(machines))]
    first = {"initial": body["initial"]} if "initial" in body else {}
    return head | first | filled(actors=actors) | body | _claims(spec)


def _actor(actor: Actor) -> Data:
    """With `like`, `fact` and `delivery` are written only where they overrule it."""
    preset = PRESETS[actor.like] if actor.like else None
    usual_faults, usually_fact = preset or (None, False)
    body = filled(like=actor.like, kind=actor.kind, count=actor.count > 1 and actor.count)
    if actor.fact != usually_fact:
        body["fact"] = actor.fact
    body |= filled(keyed=actor.keyed, fenced=actor.fenced)
    if actor.delivery is not None and actor.delivery != usual_faults:
        body["delivery"] = [fault for fault in FAULTS if fault in actor.delivery]
    promises = filled(ordered_by=actor.ordered_by, ties=actor.ties, until_ok=actor.until_ok)
    if actor.max_delay is not None:
        promises["max_delay"] = format_duration(actor.max_delay)
    return _naming(actor) | body | promises


def _guards(guards: Iterable[Named]) -> object:
    bodies = {guard.name: _naming(guard) for guard in guards}
    return bodies if any(bodies.values()) else list(bodies)


def _pipeline(spec: Spec, pipeline: Pipeline) -> Data:
    return filled(
        inputs=[variable.name for variable in pipeline.inputs],
        guards=_guards(pipeline.guards),
        on_failure=pipeline.rolls_back and "rollback",
        stages=[
            {"name": stage.name, **_naming(stage)}
            | filled(type=stage.type != "sequential" and stage.type)
            | {"steps": [_step(spec, step) for step in stage.steps]}
            for stage in pipeline.stages
        ],
    )


def _step(spec: Spec, step: PipelineStep) -> Data:
    action, breaker = step.action, step.breaker
    return (
        filled(name=step.name != action.name and step.name, function=action.name)
        | _naming(step)
        | filled(
            actor=action.actor,
            type=action.type != usual_type(action.actor, spec.actors) and action.type,
            input=short([variable.name for variable in step.inputs]),
            output=step.output and step.output.name,
        )
        | ({"when": spelled(spec, None, step.when)} if step.when else {})
        | filled(
            map=step.over and step.over.name,
            concurrency=step.over and step.concurrency != CONCURRENCY and step.concurrency,
            reduce=step.reduce,
            retry=filled(attempts=action.attempts, backoff=_duration(action.backoff)),
            breaker=breaker and {"failures": breaker.failures, "reset": _duration(breaker.reset)},
            undo=step.undo,
            deadline=_duration(action.deadline),
        )
        | ({} if action.ui is None else {"ui": action.ui})
    )


def _claims(spec: Spec) -> Data:
    def state(machine: Machine, state: State) -> str:
        return spec.qualified(machine, state.key)

    allow = [
        filled(
            code=entry.code,
            subject=entry.subject,
            machine=spec.is_system and entry.machine,
            states=[state(spec.machines[m], spec.machines[m].states[s]) for m, s in entry.states],
            because=entry.because,
        )
        for entry in spec.allow
    ]
    illegal = [[state(*pair.first), state(*pair.second)] for pair in spec.illegal]
    return filled(illegal=illegal, rules=_rules(spec, None), allow=allow)


def _rules(spec: Spec, home: Machine | None) -> Data:
    """One about each instance stays in its machine, and all others go to the top."""
    return {
        rule.name: _naming(rule)
        | ({"once": spelled(spec, home, rule.once)} if rule.once else {})
        | {rule.kind: spelled(spec, home, rule.goal)}
        for rule in spec.rules
        if spec.about_each(rule) == (home and home.name)
    }


class _MachineWriter:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec, self.machine, self.states = spec, machine, machine.states

    def body(self) -> Data:
        machine, root = self.machine, self.state(self.states[ROOT])
        used = {name for block in machine.blocks for name in block.actions}
        actions = {
            a.name: _naming(a)
            | filled(type=a.type != "code" and a.type, actor=a.actor, on_error=a.on_error)
            | filled(retry=filled(attempts=a.attempts, backoff=_duration(a.backoff)))
            | filled(deadline=_duration(a.deadline), ui=a.ui)
            for a in machine.actions.values()
        }
        handled = {t.event for t in machine.transitions} | machine.error_events
        events = {event.name: self.event(event) for event in machine.events.values()}
        variables = {
            v.name: _naming(v) | _domain(v.domain) | ({} if v.is_input else {"initial": v.initial})
            for v in machine.variables
        }
        declarations = filled(
            initial=root.pop("initial", None),
            match=machine.match_prefix and "prefix",
            many=machine.many,
            events={name: body for name, body in events.items() if body or name not in handled},
            data=variables,
            guards=_guards(machine.guards.values()),
            actions={name: body for name, body in actions.items() if body or name not in used},
        )
        return _naming(machine) | declarations | root | filled(rules=_rules(self.spec, machine))

    def event(self, event: Event) -> Data:
        places = ["any" if s == ROOT else self.states[s].key for s in sorted(event.sent_in)]
        payload = {name: _domain(domain) for name, domain in event.fields.items()}
        for name, variable in event.echoes.items():
            payload[name] = {"echoes": self.machine.variables[variable].name}
        traits = {"fact": event.fact, "keyed": event.keyed, "fenced": event.fenced}
        return _naming(event) | filled(
            by=short(event.by), **traits, **{"with": payload}, sent_in=short(places)
        )

    def state(self, state: State) -> Data:
        inner = inner_states(self.machine, state)
        start, history = state, state.history
        if inner and inner[0].synthetic and inner[0].name == "(history)":
            start = inner.pop(0)
            history = start.history
        return (
            _naming(state)
            | filled(
                final=state.final,
                terminal=state.terminal,
                synthetic=state.synthetic,
                parallel=state.parallel,
                history=history,
                initial=self.initial(start),
                entry=self.work(state.entry),
                exit=self.work(state.exit),
                on=self.handlers([t for t in state.handlers if t.kind is HandlerKind.ON]),
                late=self.handlers([t for t in state.handlers if t.kind is HandlerKind.LATE]),
                defer=short([t.event for t in state.handlers if t.kind is HandlerKind.DEFER]),
                ignore=short([t.event for t in state.handlers if t.kind is HandlerKind.IGNORE]),
                after={d.text: self.choices(d.transitions) for d in state.deadlines},
                states={child.name: self.state(child) for child in inner},
            )
            | {
                kind: self.choices(moves)
                for kind, moves in (("always", state.always), ("done", state.done))
                if moves
            }
        )

    def initial(self, state: State) -> object:
        owner = self.states[state.parent] if state.history else state
        default = owner.children if owner.parallel else owner.children[:1]
        start = state.initial
        if not start or (state.history and start.targets == default and not start.blocks):
            return None
        cut = len(owner.path) + 1 if owner.index else 0
        body = self.transition(start) | {
            "to": short([self.states[s].path[cut:] for s in start.targets])
        }
        return body if len(body) > 1 or len(start.targets) > 1 else body["to"]

    def handlers(self, moves: Sequence[Transition]) -> Data:
        """One entry for each event. Where patterns interleave, each gets all that can take it."""
        matches, groups = self.machine.matches, dict[str, list[Transition]]()
        tangled = False
        for t in moves:
            later = list(groups)[list(groups).index(t.event) + 1 :] if t.event in groups else ()
            tangled |= any(matches(t.event, e) or matches(e, t.event) for e in later)
            groups.setdefault(t.event, []).append(t)
        if tangled:
            narrowest = sorted(groups, key=lambda e: -sum(matches(p, e) for p in groups))
            groups = {e: [t for t in moves if matches(t.event, e)] for e in narrowest}
        return {event: self.choices(group) for event, group in groups.items()}

    def choices(self, moves: Iterable[Transition]) -> object:
        bodies = (self.transition(t) for t in moves)
        return short([b["to"] if [*b] == ["to"] and type(b["to"]) is str else b for b in bodies])

    def transition(self, t: Transition) -> Data:
        event = self.machine.events.get(t.event)
        first, *more = [self.block(block) for block in t.blocks] or [{}]
        return (
            filled(
                to=short([self.states[s].key for s in t.targets]),
                by=t.by != (event.by if event else ()) and short(t.by),
            )
            | ({"when": spelled(self.spec, self.machine, t.when)} if t.when else {})
            | filled(within=_duration(t.within), internal=t.internal)
            | first
            | filled(then=more, reason=t.reason, label=t.label, description=t.description)
        )

    def work(self, blocks: Sequence[Block]) -> object:
        items: list[object] = []
        for block in blocks:
            body = self.block(block)
            items += block.actions if [*body] == ["do"] else [body]
        return short(items)

    def block(self, block: Block) -> Data:
        def values(pairs: Iterable[tuple[str, Expression]]) -> Data:
            return {name: spelled(self.spec, self.machine, value) for name, value in pairs}

        def entries(named: Iterable[tuple[str, Data]]) -> Value:
            return short([{name: inner} if inner else name for name, inner in named])

        return filled(
            set=values((variable.name, value) for variable, value in block.sets),
            spawn=entries(
                (s.machine, values((v.name, e) for v, e in s.sets)) for s in block.spawns
            ),
            do=short(block.actions),
            send=entries((send.text, values(send.fields)) for send in block.written_sends),
            **{"raise": short(block.raises)},
        )


def spelled(spec: Spec, home: Machine | None, expression: Expression) -> Value:
    """In a system, names are spelled anew: their machine may have come from a file of its own."""

    def atom(term: Term) -> str:
        if not term.machine:
            return term.text
        machine = spec.machines[term.machine]
        prefix = "" if machine is home and not term.is_ranged else f"{machine.name}."
        if term.kind in COUNTS:
            name = prefix + term.value
            return f"{term.kind}({name if _is_dotted(name) else repr(name)})"
        if term.kind != "state":
            own = machine.variables[term.value].name if term.kind == "variable" else term.value
            return f"{prefix}{own}"
        key = machine.states[term.value].key
        hidden = key in machine.guards or any(v.name == key for v in machine.variables)
        return (
            prefix + key if _is_dotted(prefix + key) and not hidden else f"active({prefix + key!r})"
        )

    term = expression.term
    if term.kind == "literal" and not isinstance(term.value, str):
        return term.value
    return spell(term, atom, {}) if spec.is_system else expression.text


def _is_dotted(name: str) -> bool:
    return all(p.isidentifier() and not iskeyword(p) and p not in WORDS for p in name.split("."))


def _domain(domain: Domain) -> Data:
    if domain.kind == "values":
        return {"values": list(domain.values)}
    if domain.kind == "range":
        return {"range": [domain.low, domain.high]}
    return {"type": domain.kind, **domain.bounds}


def _naming(named: Named) -> Data:
    return filled(label=named.label, description=named.description, was=short(named.was))


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else format_duration(seconds)
