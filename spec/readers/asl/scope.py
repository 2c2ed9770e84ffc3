"""A scope of the Amazon States Language: the machine, a branch, or the body of a Map.

No `Next` crosses the border of a scope. An error does, outwards, until a `Catch` takes it.
"""

from dataclasses import dataclass, field

from ...problems import Position, Problem, suggest
from ...tree import Items, Node, Pairs, Scalar, entries, items, listed
from ..common import Errors, brief, reachable
from ..flat import child, text_of
from .templates import is_hole

ALL, TASK_FAILED, TIMEOUT = "States.ALL", "States.TaskFailed", "States.Timeout"
HEARTBEAT = "States.HeartbeatTimeout"
SERVICE, CALLBACK = "step_functions", "callback"
MAX_ERROR_NAMES = 200

Catchers = dict[str, str]  # from an error to the path of the state that takes it, in order


@dataclass
class AslScope:
    body: Node
    errors: Errors
    prefix: str = ""  # of the paths of its states
    outer: "AslScope | None" = None
    catchers: Catchers = field(default_factory=dict)  # those of the Parallel or Map around it
    tolerant: bool = False  # a failed item does not fail the Map
    end: str = "(end)"
    invented: dict[str, Position] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.states = {name.text: state for name, state in entries(child(self.body, "States"))}
        edges, ends = [], []
        for name, state in self.states.items():
            rules = [state, *items(child(state, "Choices")), *items(child(state, "Catch"))]
            edges += [(text_of(rule, key), name) for rule in rules for key in ("Next", "Default")]
            if is_end(state) or text_of(state, "Type") in ("Succeed", "Fail"):
                ends.append(name)
        self.edges = edges  # each from a state to one that leads to it
        self.can_end = reachable(ends, edges)

    def error(self, node: Node, message: str, help: str, code: str = "syntax") -> None:
        if hole := next((part for part in listed(node) if is_hole(part)), None):
            shown = f": `{brief(hole.text)}`" if isinstance(hole, Scalar) else ""
            code, message = "unsupported", f"{message}; a placeholder stands here{shown}"
            help = "write this part out, or check the text that the template gives"
        self.errors.add(Problem(code, message, node.position, help))

    def invent(self, name: str, at: Position) -> str:
        """The path of a state that the notation leaves implicit."""
        while name in self.states:
            name += "'"
        self.invented.setdefault(name, at)
        return self.prefix + name

    def target(self, holder: Node, key: str, what: str) -> str:
        node = child(holder, key)
        if not isinstance(node, Scalar):
            message = f"{what} needs `{key}` with the name of a state"
            fix = f"add `{key}`" + (", or `End: true` on a last state" if key == "Next" else "")
            self.error(node or holder, message, "write the name as plain text" if node else fix)
        elif node.text not in self.states:
            message = f"there is no state `{node.text}` in the same `States`"
            fix = suggest(node.text, self.states)
            if self.outer and node.text in self.outer.states:
                fix = "a branch cannot jump out: finish it with `End: true`, or fail and `Catch`"
            self.error(node, message, fix, "unknown-name")
        return self.prefix + text_of(node)

    def after(self, state: Node, what: str) -> str:
        if not is_end(state):
            return self.target(state, "Next", what)
        if child(state, "Next"):
            self.error(state, f"{what} has both `Next` and `End`", "keep one of them")
        return self.invent(self.end, state.position)

    def listed(self, state: Node, key: str, what: str, *, needed: bool = False) -> list[Pairs]:
        node = child(state, key)
        found = [item for item in items(node) if isinstance(item, Pairs)]
        if node and (not isinstance(node, Items) or len(found) < len(node.items)):
            fix = "write it out in full: a placeholder here could change where the machine goes"
            self.error(node, f"`{key}` of {what} must be a list of mappings", fix)
        elif needed and not found:
            self.error(state, f"{what} has no `{key}`", "add at least one")
        return found

    def catchers_of(self, state: Node, what: str) -> Catchers:
        found: Catchers = {}
        for catcher in self.listed(state, "Catch", what):
            target = self.target(catcher, "Next", f"a `Catch` of {what}")
            names = [text_of(name) for name in items(child(catcher, "ErrorEquals"))]
            if not names or not all(names):
                fix = f'write `"ErrorEquals": ["{ALL}"]`'
                self.error(catcher, f"a `Catch` of {what} needs a list of error names", fix)
            for name in names:
                found.setdefault(name, target)
        if len(found) + sum(len(scope.catchers) for scope in self.around()) > MAX_ERROR_NAMES:
            message = f"more than {MAX_ERROR_NAMES} error names are caught around {what}"
            raise self.errors.ending(
                Problem("too-large", message, state.position, f"catch `{ALL}`")
            )
        return found

    def around(self) -> list["AslScope"]:
        return [self, *(self.outer.around() if self.outer else ())]

    def route(self, error: str, own: Catchers, name: str, at: Position) -> str | None:
        """Where an error in the state `name` leads. An empty one is any that no `Catch` names."""
        if target := _caught(error, own):
            return target
        for scope in self.around():
            if scope.tolerant:
                return scope.invent(scope.end, at)
            if target := _caught(error, scope.catchers):
                return target
        # A loop that only a crash can leave is still to be reported as one that cannot finish.
        return self.around()[-1].invent("(failed)", at) if name in self.can_end else None


def _caught(error: str, catchers: Catchers) -> str | None:
    fitting = {error}
    if error not in ("States.Runtime", "States.DataLimitExceeded"):
        fitting |= {ALL, TIMEOUT if error in (TIMEOUT, HEARTBEAT) else TASK_FAILED}
    if error == ALL:
        fitting = {ALL}
    return next((target for name, target in catchers.items() if name in fitting), None)


def is_end(state: Node) -> bool:
    return text_of(state, "End").lower() == "true"
