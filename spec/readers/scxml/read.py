"""W3C SCXML 1.0 as a tree in our language: its states and transitions.

What could change behaviour and cannot be represented is an error, and what is assumed is a note.
"""

import re

from ...dialect import PROGRAM, Excuse
from ...problems import suggest
from ...tree import Node, Pairs, Reading, filled, named, tree_of
from ..common import file_name, in_order
from .content import COMMUNICATION, EXECUTION, Content, descriptors
from .data import DataModel
from .document import STATES, Document
from .xml import XmlElement

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FIRST_TAG = re.compile(r"<(?:\w[\w.-]*:)?(\w[\w.-]*)")


def is_definition(text: str) -> bool:
    first = _FIRST_TAG.search(_COMMENT.sub("", text))
    return first is not None and first[1] == "scxml"


def read(text: str, file: str) -> list[Reading]:
    document = Document(text, file)
    name = document.root.get("name") or file_name(file)
    chart = _ScxmlChart(document, name.replace(".", "_"))  # a dot would end it in `send`
    tree, dialect = chart.machine(), PROGRAM
    if handler := chart.content.listens_for(EXECUTION):
        document.note(handler, f"no expression is taken to raise `{EXECUTION}`")
        reason = f"but an expression that fails may lead there, by `{EXECUTION}`"
        dialect = PROGRAM._replace(excuses=(Excuse("unreachable-state", "warning", reason),))
    document.errors.raise_any()
    return [Reading(tree, in_order(document.notes.values()), dialect=dialect)]


class _ScxmlChart:
    def __init__(self, document: Document, name: str) -> None:
        self.document, self.name = document, name
        self.data = DataModel(document)
        self.content = Content(document, self.data, name)

    def machine(self) -> Node:
        root = self.document.root
        if not root.all(*STATES):
            self.document.error("syntax", root, "the machine has no states", "add a <state>")
        inside = self.inside(root)
        body = {"machine": self.name, "match": "prefix", **self.data.declarations(), **inside}
        return tree_of(body, root.position)

    def inside(self, parent: XmlElement) -> dict[str, object]:
        """The keys that describe the states within `parent`."""
        if not parent.all(*STATES):
            if parent.get("initial") or parent.all("initial", "history"):
                message = "only a state with states inside can have an initial state or a history"
                self.document.error("syntax", parent, message, "remove that, or add the states")
            return {}
        states = [
            (named(self.document.names[child], child.position), self.state(child))
            for child in parent.all(*STATES, "history")
        ]
        start = (
            {"parallel": True} if parent.tag == "parallel" else {"initial": self.initial(parent)}
        )
        return {**start, "states": Pairs(states, parent.position)}

    def state(self, state: XmlElement) -> Node:
        body: dict[str, object] = {} if state.get("id") else {"synthetic": True}
        if state.tag == "history":
            body |= {"history": state.get("type") or "shallow", "initial": self.default(state)}
            return tree_of(body, state.position)
        for result in state.all("donedata"):
            self.document.note(result, "the data of <donedata> is not tracked")
        moves = [(element, self.transition(element)) for element in state.all("transition")]
        after: dict[str, Node] = {}
        for delay, (event, send) in self.content.deadlines.get(state, {}).items():
            after[delay] = tree_of({"raise": event}, send.position)
            # Such an event, as `convert` writes it, is the deadline itself and not a request.
            own = [move for element, move in moves if descriptors(element) == [event]]
            if own and event.startswith("after_"):
                after[delay] = tree_of(own, send.position)
                moves = [pair for pair in moves if descriptors(pair[0]) != [event]]
        on = [(named(key, t.position), move) for t, move in moves for key in descriptors(t)]
        hearing = (
            key for key, _ in on if key.text.removesuffix(".*") in ("*", "error", COMMUNICATION)
        )
        if self.content.delivered and (first := next(hearing, None)):
            unraised = tree_of({"when": self.content.delivered}, first.position)
            on.insert(0, (named(COMMUNICATION, first.position), unraised))
        body |= {
            "final": state.tag == "final",
            "entry": self.content.blocks(*state.all("onentry")),
            "exit": self.content.blocks(*state.all("onexit")),
            "on": on and Pairs(on, on[0][0].position),
            "always": [move for element, move in moves if not element.get("event")],
            "after": after,
            **self.inside(state),
        }
        return tree_of(filled(**body), state.position)

    def initial(self, parent: XmlElement) -> object:
        given = parent.all("initial")
        if len(given) + bool(parent.get("initial")) > 1:
            self.document.error("syntax", given[-1], "the initial state is given twice", "keep one")
        if given:
            return self.default(given[0])
        return self.targets(parent, "initial") or self.document.names[parent.all(*STATES)[0]]

    def default(self, holder: XmlElement) -> object:
        """The one transition of an <initial> or a <history>."""
        moves = holder.all("transition")
        if not moves and holder.tag == "history":
            return self.missing_default(holder)
        is_conditional = any(move.get("event") or move.get("cond") for move in moves)
        if len(moves) != 1 or not moves[0].get("target") or is_conditional:
            message = f"<{holder.tag}> needs one <transition>, with no `event` and no `cond`"
            self.document.error("syntax", holder, message, 'write <transition target="..."/>')
            return None
        return self.transition(moves[0])

    def missing_default(self, history: XmlElement) -> list[str]:
        """The standard wants a default, but many files leave it out: start as the parent does."""
        names = self.document.names
        _, parent, *_ = history.lineage()
        given = [move.get("target") for i in parent.all("initial") for move in i.children]
        start = " ".join([parent.get("initial"), *given]).split()
        if not start or any(names[other] in start for other in parent.all("history")):
            children = [names[child] for child in parent.all(*STATES)]
            start = children if parent.tag == "parallel" else children[:1]
        message = f"`{names[history]}` has no default, so it is taken to be `{' '.join(start)}`"
        self.document.note(history, message, 'give it a <transition target="..."/>')
        return start

    def transition(self, element: XmlElement) -> Node:
        body: dict[str, object] = {}
        if targets := self.targets(element, "target"):
            body["to"] = targets
            # In SCXML the type means nothing on a <parallel>, or on a move to the source itself.
            source = element.parent
            can_stay = source and source.tag == "state" and source.get("id") != targets
            if element.get("type") == "internal" and can_stay:
                body["internal"] = True
        if element.get("cond"):
            body["when"] = self.data.condition(element)
        blocks = self.content.blocks(element)
        if blocks and isinstance(first := blocks.pop(0), Pairs):
            body |= {key.text: value for key, value in first.pairs}
        if blocks:
            body["then"] = blocks
        return tree_of(body, element.position)

    def targets(self, element: XmlElement, attribute: str) -> str | list[str]:
        names = element.get(attribute).split()
        for name in names:
            if name not in self.document.states:
                fix = suggest(name, self.document.states, f'add <state id="{name}"/>')
                self.document.error("unknown-name", element, f"there is no state `{name}`", fix)
        return names[0] if len(names) == 1 else names
