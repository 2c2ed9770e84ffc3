"""Reads transitions and the blocks of work that they and their states run."""

from collections.abc import Iterator, Mapping, Sequence

from ..model.definition import (
    Action,
    Block,
    Domain,
    Event,
    Expression,
    HandlerKind,
    Send,
    Spawn,
    Transition,
    Variable,
)
from ..tree import Items, Node, Pairs, Scalar, is_empty
from .declarations import senders
from .expressions import Destination, expression
from .fields import Body, Fields
from .names import OF_ANY_EVENT, MachineDraft, Namespace

BLOCK_KEYS = ("set", "spawn", "do", "send", "raise")
SENDER = "sender"
MOVE_KEYS = ("to", "when", "reason", "internal", "then", *BLOCK_KEYS)
KEYS_BY_KIND: dict[HandlerKind, Sequence[str]] = {
    HandlerKind.ON: (*MOVE_KEYS, "by", "within"),
    HandlerKind.LATE: (*MOVE_KEYS, "by", "within"),
    HandlerKind.INITIAL: ("to", "then", *BLOCK_KEYS),
}


class TransitionBuilder:
    def __init__(
        self, fields: Fields, machines: Mapping[str, MachineDraft], draft: MachineDraft
    ) -> None:
        self.fields, self.draft = fields, draft
        # Work that is not tied to one event may read the payload of any.
        payload = {name: OF_ANY_EVENT for event in draft.events.values() for name in event.fields}
        self.names = Namespace(machines, draft, payload)
        self.raised: list[Scalar] = []
        self.replies = 0

    def event(self, name: Scalar) -> Event:
        """The event of that name, which needs no declaration."""
        if (known := self.draft.events.get(name.text)) is None:
            known = Event(name=name.text, position=name.position)
            if not name.text.startswith("done.state."):
                self.draft.events[name.text] = known
        return known

    def each(
        self,
        kind: HandlerKind,
        source: int,
        key: Scalar,
        node: Node,
        title: str,
        event: Event | None = None,
    ) -> list[Transition]:
        """The transitions of one entry: a state's name, a mapping, or a list of them."""
        if isinstance(node, Scalar) and node.value is not None and node.text:  # as most are
            target = self.draft.outline.resolve(node, source)
            targets = () if target is None else (target,)
            by = event.by if event else ()
            return [Transition(kind, source, title, key.position, targets, by)]
        items = self.fields.items(node)
        if not items:
            fix = "name a state, or write `{}` to stay and do nothing"
            self.fields.error(key.position, f"`{title}` does not say what happens", fix)
        listed = isinstance(node, Items)
        return [
            self.one(
                Transition(kind, source, title, item.position if listed else key.position),
                item,
                event,
            )
            for item in items
        ]

    def one(self, blank: Transition, node: Node, event: Event | None = None) -> Transition:
        fields, kind = self.fields, blank.kind
        body: Body = {"to": node}
        if isinstance(node, Pairs):
            body = fields.body(
                node, f"the transition for `{blank.event}`", KEYS_BY_KIND.get(kind, MOVE_KEYS)
            )
        names = Namespace(self.names.machines, self.draft, event.fields) if event else self.names
        if "within" in body and kind is not HandlerKind.LATE:
            fix = "move this handler from `on` to `late`"
            fields.error(body["within"].position, "`within` is only for `late` handlers", fix)
        for key in ("to", "when"):
            if key in body and is_empty(body[key]) and not getattr(body[key], "text", ""):
                fields.error(body[key].position, f"`{key}` is empty", "fill it in or remove it")
        return Transition(
            kind,
            blank.source,
            blank.event,
            blank.position,
            targets=self._targets(blank, body.get("to")),
            by=senders(fields, body.get("by")) or (event.by if event else ()),
            when=expression(fields, body["when"], names) if "when" in body else None,
            within=fields.duration(body.get("within")),
            blocks=self._block(body, names) + self.blocks(body.get("then"), names),
            internal=fields.flag(body, "internal"),
            reason=fields.text(body, "reason") or None,
            label=fields.text(body, "label"),
            description=fields.text(body, "description"),
        )

    def blocks(self, node: Node | None, names: Namespace | None = None) -> tuple[Block, ...]:
        """Action names and `{set, spawn, do, send, raise}` mappings, to be run in order."""
        blocks: tuple[Block, ...] = ()
        for item in self.fields.items(node):
            body: Body = {"do": item}
            if isinstance(item, Pairs):
                body = self.fields.body(item, "a block of work", BLOCK_KEYS)
            blocks += self._block(body, names or self.names)
        return blocks

    def _targets(self, blank: Transition, node: Node | None) -> tuple[int, ...]:
        outline, inside = self.draft.outline, None
        if blank.kind is HandlerKind.INITIAL:
            source = outline.states[blank.source]
            inside = source.ancestors[0] if source.history else source.index
        named = (
            [node] if isinstance(node, Scalar) and node.text else self.fields.names(node, "a state")
        )
        found = (outline.resolve(name, blank.source, inside) for name in named)
        return tuple(dict.fromkeys(target for target in found if target is not None))

    def _block(self, body: Body, names: Namespace) -> tuple[Block, ...]:
        if body.keys().isdisjoint(BLOCK_KEYS):
            return ()
        fields, draft = self.fields, self.draft
        sets = self._sets(body.get("set"), "`set`", draft, names)
        spawns = [s for item in fields.items(body.get("spawn")) for s in self._spawns(item, names)]
        actions = fields.names(body.get("do"), "an action")
        for name in actions:
            draft.actions.setdefault(name.text, Action(name=name.text, position=name.position))
        sends = [
            send for item in fields.items(body.get("send")) for send in self._sends(item, names)
        ]
        raises = fields.names(body.get("raise"), "an event")
        self.raised += raises
        do, raised = (tuple(name.text for name in group) for group in (actions, raises))
        return (Block(sets, do, tuple(sends), raised, tuple(spawns)),)

    def _sets(
        self, node: Node | None, what: str, owner: MachineDraft, names: Namespace
    ) -> tuple[tuple[Variable, Expression], ...]:
        fields, sets = self.fields, []
        for name, value in fields.pairs(node, what):
            if variable := owner.variables.get(name.text):
                into = Destination(variable.name, variable.domain)
                sets.append((variable, expression(fields, value, names, into)))
            else:
                expression(fields, value, names)  # for its own errors
                fields.unknown(name, "variable", owner.variables, "declare it under `data`")
        return tuple(sets)

    def _entries(self, node: Node, key: str, what: str) -> Sequence[tuple[Scalar, Node | None]]:
        """A name, or a mapping from names to their values."""
        if isinstance(node, Pairs):
            return list(self.fields.pairs(node, key))
        return [(name, None) for name in self.fields.names(node, what)]

    def _spawns(self, node: Node, names: Namespace) -> Iterator[Spawn]:
        fields = self.fields
        for name, inputs in self._entries(node, "`spawn`", "a machine"):
            if not (child := names.machines.get(name.text)):
                fields.unknown(name, "machine", names.machines)
                continue
            if not child.many:
                fix = f"give `{name.text}` the key `many: N`, where N is how many the check tries"
                fields.error(name.position, f"`{name.text}` has only one instance", fix)
            sets = self._sets(inputs, f"the inputs of `{name.text}`", child, names)
            for variable in child.variables.values():
                if variable.is_input and variable not in dict(sets):
                    fix = f"write `spawn: {{{name.text}: {{{variable.name}: VALUE}}}}`"
                    fields.error(name.position, f"`{name.text}` needs `{variable.name}`", fix)
            yield Spawn(name.text, sets, name.position)

    def _sends(self, node: Node, names: Namespace) -> Iterator[Send]:
        fields = self.fields
        for name, payload in self._entries(node, "`send`", "a message"):
            owners = [(to, event) for to, event in names.owners(name.text) if event != name.text]
            machine, _, event = name.text.partition(".")
            reply, owners = None, owners[:1]
            if not owners and machine == SENDER and event:
                reply = self.replies = self.replies + 1
                owners = [(names.machines[to], event) for to in self.draft.repliers.get(reply, ())]
            domains = _fields_of(*owners[0]) if owners else {}
            values: dict[str, Expression] = {}
            for key, value in fields.pairs(payload, f"the payload of `{name.text}`"):
                into = Destination(key.text, domains[key.text]) if key.text in domains else None
                values[key.text] = expression(fields, value, names, into)
            given = tuple(sorted(values.items()))
            if owners:
                yield from (Send(to.name.text, e, given, name.position, reply) for to, e in owners)
            elif reply:  # who that can be is not known yet
                yield Send("", event, given, name.position, reply)
            elif "[" in machine:
                fix = "send to each instance, with a payload that only one takes; or to `sender`"
                fields.error(name.position, "a `send` cannot name one instance", fix, "unsupported")
            elif "." in name.text:
                fields.unknown(Scalar(machine, machine, name.position), "machine", names.machines)
            else:
                fix = f"write `MACHINE.{name.text}`, or `raise: {name.text}` for this machine"
                fields.error(name.position, f"`{name.text}` does not name a machine", fix)


def _fields_of(machine: MachineDraft, event: str) -> Mapping[str, Domain]:
    return machine.events[event].fields if event in machine.events else {}
