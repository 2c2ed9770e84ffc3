"""What a definition claims of itself: illegal pairs, rules and accepted findings."""

from collections.abc import Iterator, Mapping

from ..model.definition import Allowance, IllegalPair, Machine, Rule, State
from ..tree import Node, Scalar
from .expressions import ExpressionError, expression
from .fields import Fields
from .names import Namespace

RULE_KINDS = ("always", "never", "eventually", "possible")
RULE_KEYS = ("once", *RULE_KINDS)
ALLOW_KEYS = ("code", "subject", "machine", "states", "because")
ADVICE = ("actor-mismatch", "no-error-path", "no-deadline", "vague-event", "multiplied-states")
CODES = (
    "unreachable-state", "dead-end", "exit-from-final", "illegal-pair", "ambiguous-move",
    "dead-transition", "cannot-finish", "waits-forever", "out-of-range", "endless-loop",
    "duplicate-applied", "duplicate-refused", "stale-applied", "fact-dropped", "rule-broken",
    "order-matters", "rule-counts-failures", "unobservable-state", "edit-not-fenced", "may-stall",
    "unused-handler", "unused-name", "vacuous-rule", "assumed", "deadline-never-fires",
    "missing-input", "racing-input", "output-clash", "unused-output", "relay-refused", *ADVICE,
)  # fmt: skip
# What `diff` reports. It shares `cannot-finish` with the check.
BREAKS = (
    "state-removed", "state-moved", "machine-removed", "machine-added", "renamed", "task-removed",
    "request-refused", "resend-refused", "leads-elsewhere", "no-longer-applied", "sender-removed",
    "key-required", "fence-required", "order-changed", "deferral-changed", "deadline-shortened",
    "restart-changed", "version-changed", "value-changed", "send-removed", "send-changed",
    "send-added", "input-required", "data-narrowed", "step-removed", "action-removed",
    "many-changed", "spawn-removed", "spawn-changed", "spawn-added",
)  # fmt: skip


class Claims:
    def __init__(self, fields: Fields, machines: Mapping[str, Machine], names: Namespace) -> None:
        self.fields, self.machines, self.names = fields, machines, names

    def rules(self, node: Node | None) -> Iterator[Rule]:
        fields = self.fields
        for name, value in fields.pairs(node, "`rules`"):
            body = fields.body(value, f"rule `{name.text}`", RULE_KEYS)
            kinds = [kind for kind in RULE_KINDS if kind in body]
            if len(kinds) != 1:
                fix = "give it one of `always`, `never`, `eventually` and `possible`"
                fields.error(name.position, f"rule `{name.text}` makes {len(kinds)} claims", fix)
                continue
            for part in (body.get("once"), body[kinds[0]]):
                if isinstance(part, Scalar) and part.value is None:
                    fields.error(name.position, f"rule `{name.text}` is empty", "write a condition")
            yield Rule(
                **fields.naming(name, body),
                kind=kinds[0],
                once=expression(fields, body["once"], self.names) if "once" in body else None,
                goal=expression(fields, body[kinds[0]], self.names),
            )

    def illegal(self, node: Node | None) -> Iterator[IllegalPair]:
        pairs = self.fields.items(node)
        if node and pairs and all(isinstance(item, Scalar) for item in pairs):
            pairs = [node]  # one pair, standing alone
        for pair in pairs:
            names = self.fields.names(pair, "a state")
            if len(names) != 2:
                self.fields.error(pair.position, "a pair is two states", "write `- [FROM, TO]`")
                continue
            first, second = (self._state(name, self.names) for name in names)
            if first and second:
                yield IllegalPair(first, second, pair.position)

    def allow(self, node: Node | None) -> Iterator[Allowance]:
        fields = self.fields
        for item in fields.items(node):
            body = fields.body(item, "an `allow` entry", ALLOW_KEYS)
            for key, example in (("code", "fact-dropped"), ("because", "why this is acceptable")):
                if not fields.text(body, key):
                    message = f"an `allow` entry needs `{key}`"
                    fields.error(item.position, message, f"add `{key}: {example}`")
            names, drafts = self.names, self.names.machines
            machine = fields.name(body.get("machine"), "`machine`")
            if machine and not (names.home and machine.text == names.home.own_name):
                if machine.text not in drafts:
                    fields.unknown(machine, "machine", drafts)
                names = Namespace(drafts, drafts.get(machine.text))
            states = [
                self._state(name, names) for name in fields.names(body.get("states"), "a state")
            ]
            yield Allowance(
                fields.choice(body.get("code"), "finding", (*CODES, *BREAKS)) or "",
                fields.text(body, "subject") or None,
                names.home.name.text if names.home else None,
                tuple((found[0].name, found[1].index) for found in states if found),
                fields.text(body, "because"),
                item.position,
            )

    def _state(self, name: Scalar, names: Namespace) -> tuple[Machine, State] | None:
        try:
            term = names.state(name.text)
        except ExpressionError as error:
            self.fields.error(name.position, error.message, error.help, error.code)
            return None
        machine = self.machines[term.machine]
        return machine, machine.states[term.value]
