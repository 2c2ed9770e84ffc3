"""The `StateMachine` notation: `initialState`, and actions that name a function and an actor."""

from collections.abc import Collection, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from ...problems import Position, Problem, suggest
from ...tree import Node, Pairs, Reading, Scalar, filled, listed, named, tree_of
from ..code import Code
from ..common import Errors
from ..declared import DeclaredGuards, Namer, mapping
from ..syntax import Syntax, parts, source
from .literals import Constant, Function, is_text
from .source import FUNCTIONS, unwrap

MAX_ROUTES = 256
_NOTES = ("name", "description", "meta", "metadata")
_STATE_KEYS = ("on", "entry", "exit", "final", "terminal", *_NOTES)
_TYPES = {"serviceaccount": "code", "model": "generative", "agent": "agentic", "human": "human"}


class _WorkflowAction(NamedTuple):
    function: str
    type: str
    actor: str
    description: str


class _Route(NamedTuple):
    action: Scalar
    guard: str = ""


def machine(config: Pairs, name_hint: str) -> Reading:
    return _Workflow(config).read(name_hint)


def items_of(node: Node | None) -> list[Node]:
    return [] if type(node) is Scalar and node.value is None else listed(node)


def text_of(node: Node | None) -> str:
    return node.text if isinstance(node, Scalar) and is_text(node) else ""


def name_of(node: Node | None) -> str:
    """What the author calls a function or an actor."""
    if isinstance(node, Function):
        own = node.syntax and node.syntax.child_by_field_name("name")
        return node.name or ("" if own is None or own.type != "identifier" else source(own))
    if isinstance(node, Code):
        return node.name or " ".join(node.text.split())
    if isinstance(node, Constant):
        return node.name
    return text_of(node.get("name") or node.get("id")) if isinstance(node, Pairs) else text_of(node)


def naming(config: Pairs) -> dict[str, object]:
    return {"label": text_of(config.get("name")), "description": text_of(config.get("description"))}


def computed(code: Code, what: str) -> Problem:
    message = f"{what} cannot be known without running the program"
    fix = "write it out, or use constants of this file that are never changed"
    return Problem("unsupported", message, code.position, fix)


def results_of(function: Syntax) -> Iterator[str]:
    """What a function can return, in the order of its text."""
    body = function.child_by_field_name("body")
    stack = [(body, body.type != "statement_block")] if body else []
    while stack:
        node, returned = stack.pop()
        inner = parts(node := unwrap(node))
        if not returned:
            if node.type in FUNCTIONS:
                inner = []
            returned = node.type == "return_statement"
        elif node.type == "ternary_expression":
            inner = inner[1:]
        elif source(node.child_by_field_name("operator")) not in ("??", "||") and (
            node.type != "await_expression"
        ):
            inner = []
            yield " ".join(source(node).split()).strip("'\"`")
        stack += [(part, returned) for part in reversed(inner)]


class _Workflow:
    def __init__(self, config: Pairs) -> None:
        self.config, self.errors = config, Errors()
        self.states = self.pairs(config.get("states"), "`states`")
        self.guards = DeclaredGuards(name.text for name, _ in self.states)
        self.actions: dict[_WorkflowAction, list[Scalar]] = {}  # its mentions, named at the end
        self.notes: list[Problem] = []

    def read(self, name_hint: str) -> Reading:
        config, at = self.config, self.config.position
        states = mapping([(name, self.state(name, node)) for name, node in self.states], at)
        if (initial := config.get("initialState")) is None:
            message, fix = "the machine has no `initialState`", "name the first state there"
            self.errors.add(Problem("syntax", message, at, fix))
        self.plain(initial, "`initialState`")
        self.errors.raise_any()
        tree = {
            "machine": (text_of(config.get("id")) or name_hint).replace(".", "_"),
            **naming(config),
            "initial": initial,
            "guards": mapping(self.guards.entries, at),
            "actions": mapping(self.name_actions(), at),
            "states": states,
        }
        return Reading(tree_of(tree, at), tuple(self.notes[:1]))

    def plain(self, node: Node | None, what: str) -> bool:
        if isinstance(node, Code):
            self.errors.add(computed(node, what))
        return not isinstance(node, Code)

    def pairs(self, node: Node | None, what: str) -> list[tuple[Scalar, Node]]:
        if isinstance(node, Pairs):
            return node.pairs
        if node and items_of(node) and self.plain(node, what):
            message, fix = f"{what} must be an object", "write `{ name: value }`"
            self.errors.add(Problem("syntax", message, node.position, fix))
        return []

    def body(self, node: Node, what: str, keys: Collection[str]) -> dict[str, Node]:
        pairs = self.pairs(node, what)
        for key in (key for key, _ in pairs if key.text not in keys):
            message = f"unknown key `{key.text}` in {what}"
            self.errors.add(Problem("unknown-name", message, key.position, suggest(key.text, keys)))
        return {key.text: value for key, value in pairs if items_of(value)}

    def state(self, name: Scalar, node: Node) -> dict[str, object]:
        body = self.body(node, f"state `{name.text}`", _STATE_KEYS)
        events = self.pairs(body.get("on"), "`on`")
        on = [(e, [t for n in items_of(ts) for t in self.moves(e, n)]) for e, ts in events]
        state: dict[str, object] = {key: body[key] for key in ("final", "terminal") if key in body}
        for key in ("entry", "exit"):
            work = items_of(body.get(key))
            state[key] = [self.routes(n, f"{name.text}_{key}", False)[0].action for n in work]
        return state | {
            "label": text_of(body.get("name")),
            "description": text_of(body.get("description")),
            "on": mapping([(event, moves) for event, moves in on if moves], name.position),
        }

    def moves(self, event: Scalar, node: Node) -> Iterator[Node]:
        """One transition, or one for each way in which its actions can be routed."""
        what, body = f"the transition for `{event.text}`", {"target": node}
        if not isinstance(node, Scalar):
            body = self.body(node, what, ("target", "guard", "actions", *_NOTES))
        self.plain(body.get("target"), what)
        move: dict[str, object] = {"description": text_of(body.get("description"))}
        if "target" in body:
            move["to"] = body["target"]
        conditions = [self.guard(event, guard) for guard in items_of(body.get("guard"))]
        choices = [self.routes(n, f"on_{event.text}", True) for n in items_of(body.get("actions"))]
        if prod(map(len, choices)) > MAX_ROUTES:
            message = f"{what} can be routed in more than {MAX_ROUTES} ways"
            fix = "spread its actions over several transitions"
            raise self.errors.ending(Problem("too-large", message, event.position, fix))
        for routes in product(*choices):
            when = " and ".join([*conditions, *(route.guard for route in routes if route.guard)])
            actions = [route.action for route in routes]
            yield tree_of(move | filled(do=actions, when=when), node.position)

    def guard(self, event: Scalar, node: Node) -> str:
        text = node.text if isinstance(node, Scalar) else name_of(node)
        wish = name if (name := name_of(node)).isidentifier() else f"can_{event.text}"
        return self.guards.declare(text, wish, text, node.position)

    def routes(self, node: Node, fallback: str, branches: bool) -> list[_Route]:
        """An action, once for each actor that may run it. All but the last have a guard."""
        body, at = {"function": node}, node.position
        if isinstance(node, Pairs) and (node.get("function") or not isinstance(node, Constant)):
            body = self.body(node, "an action", ("type", "actor", "function", *_NOTES))
        self.plain(body.get("type"), "the action's `type`")
        function = name_of(body.get("function")) or text_of(body.get("name")) or fallback
        actor, description = body.get("actor"), text_of(body.get("description"))

        def route(who: str, guard: str = "") -> _Route:
            kind = text_of(body.get("type")) or _TYPES.get(who.lower(), "code")
            mention = named(function, at)
            action = _WorkflowAction(function, kind, who, description)
            self.actions.setdefault(action, []).append(mention)
            return _Route(mention, guard)

        if not (isinstance(actor, Function) and actor.syntax):
            return [route(name_of(actor))]
        actors = list(dict.fromkeys(results_of(actor.syntax))) or [""]
        if len(actors) > 1 and not branches:
            self.unrouted(function, actor.position)
            description = actor.text
            return [route(" or ".join(actors))]
        routes = []
        for who in actors[:-1]:
            wish = f"route_to_{who}"
            routes.append(route(who, self.guards.declare((actor.text, who), wish, actor.text, at)))
        return [*routes, route(actors[-1])]

    def unrouted(self, function: str, at: Position) -> None:
        message = f"`{function}` is read as one action, whichever actor runs it"
        fix = "move it from `entry` or `exit` to a transition to get an action for each actor"
        self.notes.append(Problem("assumed", message, at, fix, "note"))

    def name_actions(self) -> Iterator[tuple[Scalar, object]]:
        """An action has its function's name, and its actor's too if the function has several."""
        uses: dict[str, list[_WorkflowAction]] = {}
        for action in self.actions:
            uses.setdefault(action.function, []).append(action)
        namer = Namer(function for function, actions in uses.items() if len(actions) == 1)
        for action, mentions in self.actions.items():
            name, body = action.function, {"type": action.type, "description": action.description}
            if len(uses[name]) > 1:
                body["label"], name = name, namer.fresh(f"{name}_{action.actor or action.type}")
            for mention in mentions:
                mention.value = mention.text = name
            yield mentions[0], body | filled(actor=action.actor)
