"""The sections that declare things: actors, data, events, guards and actions."""

from collections.abc import Mapping
from dataclasses import replace

from ..model.definition import (
    FAULTS,
    ROOT,
    Action,
    Actor,
    Domain,
    Event,
    Fault,
    Named,
    Trait,
    Variable,
)
from ..model.presets import PRESETS
from ..tree import Node, Pairs, Scalar, is_empty, named, plain
from .domains import BOUND_KEYS, DOMAIN_KEYS, read_domain, read_initial
from .fields import Body, Fields, kind_of
from .outline import Outline

FIELD_FORMS = (*DOMAIN_KEYS, "echoes")  # a field has one of these
FIELD_KEYS = (*FIELD_FORMS, *BOUND_KEYS)
ACTOR_KINDS = ("human", "service", "model", "agent")
ACTION_TYPES = ("code", "generative", "agentic", "human")
ACTION_KEYS = ("type", "actor", "on_error", "retry", "deadline", "ui")
_TRAITS: tuple[Trait, ...] = ("fact", "keyed", "fenced")
_PROMISES = ("ordered_by", "ties", "until_ok", "max_delay", "like")
ACTOR_KEYS = ("kind", "delivery", "count", *_TRAITS, *_PROMISES)
EVENT_KEYS = ("by", "with", "sent_in", *_TRAITS)
VARIABLE_KEYS = (*DOMAIN_KEYS, *BOUND_KEYS, "initial", "was")
RETRY_KEYS = ("attempts", "backoff")
MAX_SENDERS, MAX_ATTEMPTS = 64, 10_000


def actors(fields: Fields, node: Node | None) -> dict[str, Actor]:
    return {
        name.text: _actor(fields, name, fields.body(value, f"actor `{name.text}`", ACTOR_KEYS))
        for name, value in fields.pairs(node, "`actors`")
    }


def _actor(fields: Fields, name: Scalar, body: Body) -> Actor:
    like = fields.choice(body.get("like"), "kind of sender", PRESETS)
    usual_faults, usually_fact = PRESETS[like] if like else (None, False)
    actor = Actor(
        **fields.naming(name, body),
        kind=fields.choice(body.get("kind"), "kind of actor", ACTOR_KINDS),
        delivery=_faults(fields, body["delivery"]) if "delivery" in body else usual_faults,
        count=fields.count(body, "count", MAX_SENDERS) or 1,
        fact=fields.flag(body, "fact") if "fact" in body else usually_fact,
        keyed=fields.flag(body, "keyed"),
        fenced=fields.flag(body, "fenced"),
        ordered_by=_order_field(fields, body.get("ordered_by")),
        ties=fields.flag(body, "ties"),
        until_ok=fields.flag(body, "until_ok"),
        max_delay=fields.duration(body.get("max_delay")),
        like=like,
    )
    if actor.ties and "ordered_by" not in body:
        message = f"`{actor.name}` has `ties`, but no `ordered_by` whose numbers could tie"
        fields.error(body["ties"].position, message, "add `ordered_by: FIELD`, or remove `ties`")
    if actor.ordered_by and actor.count > 1:
        message = (
            f"`ordered_by` is one sequence of numbers, which {actor.count} senders cannot share"
        )
        fix = "remove `count`, or declare an actor for each sender"
        fields.error(body["count"].position, message, fix, "unsupported")
    return actor


def _order_field(fields: Fields, node: Node | None) -> str | None:
    if node is None:
        return None
    if isinstance(node, Scalar) and isinstance(node.value, str) and node.text.strip():
        return node.text
    message = f"`ordered_by` must name one field of the requests, not {kind_of(node)}"
    fields.error(node.position, message, "write, for example, `ordered_by: created`")
    return None


def _faults(fields: Fields, node: Node) -> frozenset[Fault]:
    words = [
        named(word, name.position)
        for name in fields.names(node, "a fault")
        for word in name.text.replace(",", " ").split()
    ]
    return frozenset(
        Fault(name) for word in words if (name := fields.choice(word, "fault", FAULTS))
    )


def variables(fields: Fields, node: Node | None) -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    for name, value in fields.pairs(node, "`data`"):
        body = fields.body(value, f"variable `{name.text}`", VARIABLE_KEYS)
        domain, start = read_domain(fields, body, name.text, name.position), body.get("initial")
        initial = None
        if start and is_empty(start):
            domain = replace(domain, nullable=True)
        elif start:
            initial = read_initial(fields, start, name.text, domain)
        found[name.text] = Variable(
            **fields.naming(name, body),
            index=len(found),
            domain=domain,
            initial=initial,
            is_input=start is None,
        )
    return found


def events(
    fields: Fields, node: Node | None, outline: Outline, data: Mapping[str, Variable]
) -> dict[str, Event]:
    found = {}
    for name, value in fields.pairs(node, "`events`"):
        body = fields.body(value, f"event `{name.text}`", EVENT_KEYS)
        payload, echoes = {}, {}
        for key, domain in fields.pairs(body.get("with"), "`with`"):
            keys = fields.body(domain, f"field `{key.text}`", FIELD_KEYS)
            if "echoes" not in keys:
                payload[key.text] = read_domain(fields, keys, key.text, key.position)
            elif variable := _echoed(fields, keys, key, data):
                payload[key.text], echoes[key.text] = variable.domain, variable.index
            else:
                payload[key.text] = Domain("any")
        sent_in = [
            ROOT if state.text == "any" else outline.resolve(state)
            for state in fields.names(body.get("sent_in"), "a state")
        ]
        found[name.text] = Event(
            **fields.naming(name, body),
            by=senders(fields, body.get("by")),
            fact=fields.flag(body, "fact"),
            keyed=fields.flag(body, "keyed"),
            fenced=fields.flag(body, "fenced"),
            denied=tuple(t for t in _TRAITS if t in body and not fields.flag(body, t)),
            fields=dict(sorted(payload.items())),
            echoes=dict(sorted(echoes.items())),
            sent_in=frozenset(state for state in sent_in if state is not None),
            declared=True,
        )
    return found


def _echoed(
    fields: Fields, body: Body, field: Scalar, data: Mapping[str, Variable]
) -> Variable | None:
    for key in (*DOMAIN_KEYS, *BOUND_KEYS):
        if key in body:
            message = f"`{field.text}` has both `echoes` and `{key}`"
            fix = f"remove `{key}`: an echoed field has the domain of its variable"
            fields.error(body[key].position, message, fix)
    name = fields.name(body["echoes"], "`echoes`")
    if name and name.text not in data:
        fields.unknown(name, "variable", data, "declare it under this machine's `data`")
    return data.get(name.text) if name else None


def senders(fields: Fields, node: Node | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(actor.text for actor in fields.names(node, "an actor")))


def guards(fields: Fields, node: Node | None) -> dict[str, Named]:
    if not isinstance(node, Pairs):
        return {n.text: Named(**fields.naming(n, {})) for n in fields.names(node, "a guard")}
    return {
        name.text: Named(**fields.naming(name, fields.body(value, f"guard `{name.text}`", ())))
        for name, value in fields.pairs(node, "`guards`")
    }


def actions(fields: Fields, node: Node | None) -> dict[str, Action]:
    return {
        name.text: action(fields, name, fields.body(value, f"action `{name.text}`", ACTION_KEYS))
        for name, value in fields.pairs(node, "`actions`")
    }


def action(fields: Fields, name: Scalar, body: Body) -> Action:
    retry = fields.body(body.get("retry"), "`retry`", RETRY_KEYS)
    actor = fields.name(body.get("actor"), "`actor`")
    on_error = fields.name(body.get("on_error"), "`on_error`")
    return Action(
        **fields.naming(name, body),
        type=fields.choice(body.get("type"), "type of action", ACTION_TYPES) or "code",
        actor=actor.text if actor else None,
        on_error=on_error.text if on_error else None,
        attempts=fields.count(retry, "attempts", MAX_ATTEMPTS),
        backoff=fields.duration(retry.get("backoff")),
        deadline=fields.duration(body.get("deadline")),
        ui=plain(body["ui"]) if "ui" in body else None,
        declared=True,
    )
