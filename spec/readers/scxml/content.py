"""SCXML's executable content as blocks, and its delayed sends as deadlines."""

from collections import defaultdict

from ...model.durations import HOW_TO_WRITE, format_duration, parse_duration
from ...problems import suggest
from ...tree import Node, tree_of
from ..common import identifier
from .data import DataModel
from .document import Document
from .ecmascript import translate
from .xml import XmlElement

COMMUNICATION, EXECUTION = "error.communication", "error.execution"
_HTTP = "http://www.w3.org/TR/scxml/#BasicHTTPEventProcessor"
_OWN_TYPES = ("", "scxml", "http://www.w3.org/TR/scxml/#SCXMLEventProcessor")


class Content:
    def __init__(self, document: Document, data: DataModel, machine: str) -> None:
        self.document, self.data, self.machine = document, data, machine
        # For each state and delay, the event and its <send>.
        self.deadlines: dict[XmlElement, dict[str, tuple[str, XmlElement]]] = defaultdict(dict)
        self._timers: dict[str, list[XmlElement]] = defaultdict(list)  # their states, by send id
        self._handlers: dict[str, list[XmlElement]] = defaultdict(list)  # by descriptor
        for transition in document.elements["transition"]:
            for descriptor in descriptors(transition):
                self._handlers[descriptor.removesuffix(".*")].append(transition)
        self.delivered = ""  # the guard under which a send to somebody else raises no error
        self._sends = {send: self._send(send) for send in document.elements["send"]}

    def blocks(self, *holders: XmlElement) -> list[Node]:
        """One block for each element, since a block has an order of its own."""
        return [
            tree_of(block, element.position)
            for holder in holders
            for element in holder.children
            if (block := self._block(element))
        ]

    def _block(self, element: XmlElement) -> dict[str, object]:
        match element.tag:
            case "assign":
                return {"set": self.data.assignment(element)}
            case "raise":
                return {"raise": element.get("event")}
            case "log" if element.get("label").startswith("action: "):  # as `convert` writes it
                return {"do": element.get("label").removeprefix("action: ")}
            case "log":
                return {"do": identifier(f"log {element.get('label')}")}
            case "cancel":
                return self._cancel(element)
        return self._sends[element]

    def _fixed(self, element: XmlElement, attribute: str) -> str:
        """An attribute, or its twin that ends in `expr` if that is a constant text."""
        if not (source := element.get(f"{attribute}expr")):
            return element.get(attribute)
        term = translate(source, {})
        if term and term.constant and isinstance(term.constant[0], str):
            return term.constant[0]
        message = f"the {attribute} of this <{element.tag}> is known only when it runs"
        self.document.error("unsupported", element, message, f'write {attribute}="..."')
        return ""

    def _send(self, send: XmlElement) -> dict[str, object]:
        document, target = self.document, self._fixed(send, "target")
        if target not in ("", "#_internal", "_internal") or (
            self._fixed(send, "type") not in _OWN_TYPES
        ):
            return self._send_out(send, target)
        for name in send.get("namelist").split():
            if name not in self.data.variables and not name.startswith("_"):
                fix = suggest(name, self.data.variables, "declare it in a <data>")
                document.error("unknown-name", send, f"there is no variable `{name}`", fix)
        event, delay = self._fixed(send, "event"), self._fixed(send, "delay") or "0s"
        seconds = parse_duration("0" + delay if delay.startswith(".") else delay)
        if send.children or send.get("namelist"):
            document.note(send, f"the data sent with `{event}` is not tracked")
        if not event:
            if not send.get("eventexpr"):
                document.error("syntax", send, "<send> has no `event`", 'add event="..."')
        elif seconds is None:
            document.error("syntax", send, f"`{delay}` is not a delay", HOW_TO_WRITE)
        elif not seconds:
            return {"raise": event} if target else {"send": f"{self.machine}.{event}"}
        else:
            self._deadline(send, event, format_duration(seconds))
        return {}

    def _send_out(self, send: XmlElement, target: str) -> dict[str, object]:
        """It is an action. If the machine listens for its failure, it may also raise that."""
        document, kind = self.document, self._fixed(send, "type")
        block: dict[str, object] = {"do": identifier(f"send {send.get('event')}")}
        if kind in _OWN_TYPES and not target.startswith("#") and ":" not in target:
            message = f"`{target}` is no target that SCXML knows, so this raises `{EXECUTION}`"
            document.error("unsupported", send, message, "write `#_parent`, `#_scxml_ID` or a URI")
        elif kind not in (*_OWN_TYPES, _HTTP) and self.listens_for(EXECUTION):
            message = f"only the platform knows whether the type `{kind}` raises `{EXECUTION}`"
            document.error("unsupported", send, message, "use a type that SCXML defines")
        elif self.listens_for(COMMUNICATION):
            self.delivered = self.delivered or self.data.guard("the send is delivered", send)
            message = f"a send raises `{COMMUNICATION}` unless the guard `{self.delivered}` holds"
            document.note(send, message, "the rest of its block is taken to run either way")
            block["raise"] = COMMUNICATION
        elif "*" in self._handlers:
            document.note(send, "a send is taken never to fail", f"handle `{COMMUNICATION}`")
        return block

    def listens_for(self, error: str) -> XmlElement | None:
        return next((t for key in (error, "error") for t in self._handlers.get(key, ())), None)

    def _deadline(self, send: XmlElement, event: str, delay: str) -> None:
        """A deadline dies with its state and a delayed event does not, so that must not matter."""
        document = self.document
        _, holder, state, *_ = send.lineage()
        fix = "send it in a state's <onentry> with an `id`, and <cancel> that in its <onexit>"
        if holder.tag != "onentry":
            message = f"a delayed `{event}` can be checked only as the deadline of a state"
            document.error("unsupported", send, message, fix)
            return
        name = document.names[state]
        cancels = [cancel for block in state.all("onexit") for cancel in block.all("cancel")]
        if not any(self._fixed(cancel, "sendid") == send.get("id") for cancel in cancels):
            parts = event.split(".")
            matching = ["*", *(".".join(parts[: n + 1]) for n in range(len(parts)))]
            if any(state not in t.lineage() for key in matching for t in self._handlers[key]):
                message = f"the delayed `{event}` can be handled after `{name}` is left"
                document.error("unsupported", send, message, fix)
            else:
                message = f"the delayed `{event}` is taken to be cancelled when `{name}` is left"
                document.note(send, message, f"or it could arrive early in a later visit: {fix}")
        if delay in self.deadlines[state]:
            message = f"`{name}` has two delayed events after {delay}"
            document.error("unsupported", send, message, "give them different delays")
        self.deadlines[state][delay] = event, send
        self._timers[send.get("id")].append(state)

    def _cancel(self, cancel: XmlElement) -> dict[str, object]:
        name = self._fixed(cancel, "sendid")
        _, holder, state, *_ = cancel.lineage()
        if not name or name not in self._timers:
            return {"do": identifier(f"cancel {name}")}
        if holder.tag != "onexit" or any(_outlasts(owner, state) for owner in self._timers[name]):
            message = f"`{name}` can be cancelled while the state that sent it is still active"
            fix = "cancel it only in the <onexit> of that state"
            self.document.error("unsupported", cancel, message, fix)
        return {}


def descriptors(transition: XmlElement) -> list[str]:
    """The events of a transition; `a.` is another spelling of `a`, and `.*` of `*`."""
    words = transition.get("event").split()
    return list(dict.fromkeys("*" if word == ".*" else word.removesuffix(".") for word in words))


def _outlasts(state: XmlElement, left: XmlElement) -> bool:
    """Whether `state` can stay active when the state `left` is left."""
    around = list(state.lineage())
    common = next(element for element in left.lineage() if element in around)
    return common is not left and (common is state or common.tag == "parallel")
