"""The states of the Amazon States Language as a tree in our language.

Each state takes one step, on an event named after it: so branches interleave, rules see every
state, and a Choice in a loop is decided afresh each time round.
"""

from functools import partial

from ...problems import Position, Problem, suggest
from ...tree import Node, Pairs, Reading, Scalar, entries, filled, items, named, tree_of
from ..common import MAX_MOVES, Assumptions, Errors, apart
from ..flat import FlatGuards, child, text_of
from .concurrency import is_retried, obstacle
from .items import IN_TURN, AslMap, as_system
from .keys import note_keys
from .scope import ALL, CALLBACK, HEARTBEAT, SERVICE, TASK_FAILED, TIMEOUT, AslScope, Catchers
from .templates import is_hole

_NEXT_ITEM = "(next item)"  # where a Map rests before, between and after its items
_TYPES = ("Task", "Pass", "Choice", "Wait", "Succeed", "Fail", "Parallel", "Map")

Body = dict[str, object]


def machine(name: str, definition: Pairs) -> Reading:
    name = name.replace(".", "_")
    return apart(name, definition.position, lambda: [_machine(name, definition)])[0]


def _machine(name: str, definition: Pairs) -> Reading:
    builder, top = _AslBuilder(), AslScope(definition, errors := Errors())
    body: Body = {"machine": name, "description": text_of(definition, "Comment")}
    if limit := child(definition, "TimeoutSeconds"):
        move = {"to": top.invent("(failed)", limit.position), "by": SERVICE}
        body["on"] = tree_of({TIMEOUT: move}, limit.position)
    body |= builder.inside(top)
    # The service neither repeats nor loses its own steps, whatever `--assume` says.
    body["actors"] = builder.served and {SERVICE: {"delivery": []}}
    body["guards"] = builder.guards()
    errors.raise_any()
    tree, notes = tree_of(filled(**body), definition.position), tuple(builder.notes.values())
    return Reading(tree, notes, as_system=partial(as_system, builder.maps))


class _AslBuilder(Assumptions):
    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, Position] = {}
        self.conditions: list[tuple[Scalar, str, str]] = []
        self.served, self.moves = False, 0
        self.maps: list[AslMap] = []

    def guards(self) -> Body:
        """Named last, when the names of all states are known."""
        guards = FlatGuards(self.names)
        for when, hint, text in self.conditions:
            when.value = when.text = guards.name(text, hint)
        return guards.declared

    def inside(self, scope: AslScope) -> Body:
        given = child(scope.body, "States") or scope.body
        if not scope.states or is_hole(given):
            scope.error(given, "`States` is missing or empty", "map each name to its state")
            return {}
        note_keys(self, scope.body, "machine or branch")
        initial = scope.target(scope.body, "StartAt", "a machine or branch")
        states = []
        for name, state in entries(child(scope.body, "States")):
            if (first := self.names.setdefault(name.text, name.position)) is not name.position:
                message = f"there is a state `{name.text}` already, on line {first.line}"
                scope.error(name, message, "names are unique across all branches: rename one")
            body = _AslState(self, scope, name, state).read()
            states.append((name, tree_of(filled(**body), name.position)))
        if not scope.can_end:
            fix = "give the last state `End: true`, or add a Succeed or Fail state"
            scope.error(scope.body, "no state ends this machine or branch", fix)
        for text, at in scope.invented.items():
            ending = tree_of({"final": True, "synthetic": True}, at)
            states.append((named(text, at), ending))
        return {"initial": initial, "states": Pairs(states, scope.body.position)}


class _AslState:
    def __init__(self, builder: _AslBuilder, scope: AslScope, name: Scalar, node: Node) -> None:
        self.builder, self.scope, self.node = builder, scope, node
        self.name, self.at = name.text, name.position
        self.what = f"state `{name.text}`"
        self.path = scope.prefix + name.text
        self.on: list[tuple[Scalar, Node]] = []

    def read(self) -> Body:
        kind = text_of(self.node, "Type")
        if kind not in _TYPES:
            message = f"{self.what} has " + (f"the unknown type `{kind}`" if kind else "no `Type`")
            given = child(self.node, "Type")
            place = given if given and is_hole(given) else self.node
            self.scope.error(place, message, suggest(kind, _TYPES))
            return {}
        note_keys(self.builder, self.node, kind)
        body: Body = getattr(self, f"read_{kind.lower()}")() or {}
        on = self.on and Pairs(self.on, self.at)
        return {"description": text_of(self.node, "Comment"), "on": on, **body}

    def event(
        self,
        what: str,
        target: str | None,
        by: str = SERVICE,
        rule: Node | None = None,
        **more: Node,
    ) -> None:
        if target:
            name, at = f"{self.name}.{what}", rule.position if rule else self.at
            self.on.append((named(name, at), tree_of({"to": target, "by": by, **more}, at)))
            self.builder.served |= by == SERVICE
            self.builder.moves += 1
            if self.builder.moves > MAX_MOVES:
                message = f"the machine has more than {MAX_MOVES:,} moves"
                raise self.scope.errors.ending(Problem("too-large", message, at, "split it"))

    def next(self) -> str:
        return self.scope.after(self.node, self.what)

    def route(self, error: str, own: Catchers | None = None) -> str | None:
        return self.scope.route(error, own or {}, self.name, self.at)

    def fails(self, own: Catchers, by: str = SERVICE) -> None:
        """It may fail with any error: one event for each that a `Catch` tells apart."""
        caught = {name: None for scope in self.scope.around() for name in scope.catchers} | own
        if TASK_FAILED in caught:
            caught.setdefault(TIMEOUT)
        self.event("failed", self.route("", own), by)
        for error in caught:
            if error not in (ALL, TASK_FAILED):
                self.event(f"failed.{error}", self.route(error, own), by)

    def retries(self, by: str = SERVICE) -> None:
        if is_retried(self.node):
            self.event("retried", self.path, by, child(self.node, "Retry"))
            message = "a state with `Retry` may start again any number of times"
            fix = "`MaxAttempts` and the waits are not counted"
            self.builder.note("retry", self.at, message, fix)

    def seconds(self, key: str) -> str | None:
        text = text_of(self.node, key)
        return f"{text}s" if text.isascii() and text.isdigit() and len(text) < 12 else None

    def read_pass(self) -> None:
        self.event("succeeded", self.next())

    def read_task(self) -> Body:
        resource = text_of(self.node, "Resource")
        by = CALLBACK if "waitForTaskToken" in resource or ":activity:" in resource else SERVICE
        own = self.scope.catchers_of(self.node, self.what)
        self.event("succeeded", self.next(), by)
        self.fails(own, by)
        self.retries(by)
        limit, after = self.seconds("TimeoutSeconds"), {}
        if limit and (target := self.route(TIMEOUT, own)):
            after[limit] = target
        elif child(self.node, "TimeoutSeconds") or child(self.node, "TimeoutSecondsPath"):
            self.event("timed_out", self.route(TIMEOUT, own))
        if child(self.node, "HeartbeatSeconds") or child(self.node, "HeartbeatSecondsPath"):
            self.event("fell_silent", self.route(HEARTBEAT, own))
        return {"entry": self.name, "after": after}

    def read_wait(self) -> Body:
        if seconds := self.seconds("Seconds"):
            return {"after": {seconds: self.next()}}
        self.event("elapsed", self.next())
        return {}

    def read_choice(self) -> None:
        scope = self.scope
        rules = scope.listed(self.node, "Choices", self.what, needed=True)
        for number, rule in enumerate(rules, 1):
            when, hint = named("", rule.position), f"{self.name[:50]} {number}"
            text = f"{self.name}, rule {number}: {_condition(rule)}"
            self.builder.conditions.append((when, hint, text))
            target = scope.target(rule, "Next", f"a rule of {self.what}")
            self.event("chosen", target, rule=rule, when=when)
        if default := child(self.node, "Default"):
            self.event("chosen", scope.target(self.node, "Default", self.what), rule=default)
        else:
            self.event("chosen", self.route("States.NoChoiceMatched"))
        message = "the data is not tracked, so each rule of a Choice may hold or not"
        self.builder.note("choice", self.at, message, "each rule is a declared guard")

    def read_succeed(self) -> Body:
        if self.scope.end == _NEXT_ITEM:
            self.event("succeeded", self.scope.invent(_NEXT_ITEM, self.at))
        return {"final": not self.on}

    def read_fail(self) -> Body:
        if self.scope.outer is None:
            return {"final": True}
        error = child(self.node, "Error")
        computed = error and (
            not isinstance(error, Scalar) or "$" in error.text or "{%" in error.text
        )
        if computed or child(self.node, "ErrorPath"):
            self.fails({})
        else:
            self.event("failed", self.route(text_of(error)))
        return {}

    def container(self) -> Catchers:
        """A Parallel or Map can also fail by itself, with one of the service's own errors."""
        own = self.scope.catchers_of(self.node, self.what)
        for error in (name for name in own if name.startswith("States.")):
            self.event("failed" if error == ALL else f"failed.{error}", self.route(error, own))
        self.retries()
        return own

    def read_parallel(self) -> Body:
        scope, own = self.scope, self.container()
        regions = {}
        branches = scope.listed(self.node, "Branches", self.what, needed=True)
        for number, branch in enumerate(branches, 1):
            name = f"(branch {number})"
            inner = AslScope(branch, scope.errors, f"{self.path}.{name}.", scope, own)
            body = {"synthetic": True, **self.builder.inside(inner)}
            regions[name] = tree_of(body, branch.position)
        return {"parallel": True, "states": regions, "done": self.next()}

    def read_map(self) -> Body:
        scope, own = self.scope, self.container()
        body = child(self.node, "ItemProcessor") or child(self.node, "Iterator")
        if body is None:
            scope.error(self.node, f"{self.what} has no `ItemProcessor`", "add the states to run")
            return {}
        tolerant = any(
            key.text.startswith("ToleratedFailure") and text_of(value) != "0"
            for key, value in entries(self.node)
        )
        if tolerant and (error := "States.ExceedToleratedFailureThreshold") not in own:
            self.event(f"failed.{error}", self.route(error, own))
        inner = AslScope(body, scope.errors, f"{self.path}.", scope, own, tolerant, _NEXT_ITEM)
        between = inner.invent(_NEXT_ITEM, self.at)
        inside = self.builder.inside(inner)
        if isinstance(states := inside.get("states"), Pairs):
            outer, self.on = self.on, []
            self.event("item", str(inside["initial"]))
            self.event("succeeded", self.next())
            hub = tree_of({"synthetic": True, "on": Pairs(self.on, self.at)}, self.at)
            states.pairs[-1], self.on = (states.pairs[-1][0], hub), outer
        fix = "races between items that run at once are not checked"
        if "map" not in self.builder.notes and not obstacle(scope, self.name):
            fix += "; for those, write your rules in a `system` with this file as its `from`"
        self.builder.note("map", self.at, IN_TURN, fix)
        self.builder.maps.append(AslMap(named(self.name, self.at), scope))
        return inside | {"initial": between}


def _condition(rule: Node) -> str:
    """A rule of a Choice, on one line."""
    if isinstance(rule, Scalar):
        return rule.text
    words = []
    for key, value in entries(rule):
        if key.text in ("And", "Or"):
            words.append("(" + f" {key.text} ".join(map(_condition, items(value))) + ")")
        elif key.text in ("Variable", "Condition"):
            words.insert(0, _condition(value))
        elif key.text not in ("Next", "Comment", "Assign", "Output"):
            words.append(f"{key.text} {_condition(value)}")
    return " ".join(words)
