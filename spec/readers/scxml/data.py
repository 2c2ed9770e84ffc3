"""SCXML's data model: <data>, <assign> and `cond` as variables, `set` and `when`."""

import json

from ...problems import suggest
from ...tree import Node, filled, named, tree_of
from . import ecmascript
from .document import Document
from .ecmascript import BOOL, INTEGER, NUMBER, TEXT, Translation, translate
from .xml import XmlElement

_TYPES = {"bool": BOOL, "int": INTEGER, "float": NUMBER, "str": TEXT}
_SUBSET = "use literals, variables, In(), comparisons, && || ! and, on numbers, + - * %"


class DataModel:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.variables: dict[str, Translation] = {}
        self.guards: dict[str, tuple[str, XmlElement]] = {}  # by source text
        self._initial: dict[str, tuple[XmlElement, ecmascript.Value]] = {}
        for element in document.elements["data"]:
            self._declare(element)
        while any([self._widen(assign) for assign in document.elements["assign"]]):  # noqa: C419
            pass
        for tag in ("transition", "log", "param", "content"):
            for element in document.elements[tag]:
                source = element.get("cond") or element.get("expr")
                if source and ecmascript.may_change(source, self.variables):
                    message = f"`{source}` assigns to a variable"
                    fix = "compare with ===, and change variables with <assign>"
                    document.error("unsupported", element, message, fix)

    def declarations(self) -> dict[str, object]:
        """The machine's `data` and `guards`."""
        data = {}
        for name, (element, initial) in self._initial.items():
            term = self.variables[name]
            kind = next((kind for kind, kinds in _TYPES.items() if term.kinds <= kinds), "any")
            data[term.text] = tree_of({"type": kind, "initial": initial}, element.position)
        guards = {
            name: tree_of({"description": source}, element.position)
            for source, (name, element) in self.guards.items()
        }
        return filled(data=data, guards=guards)

    def condition(self, transition: XmlElement) -> Node:
        source = transition.get("cond")
        if term := translate(source, self.variables, test=True):
            return named(term.text, transition.position)
        if source not in self.guards:
            name = self.document.fresh(source.replace("!", " not "))
            self.guards[source] = name, transition
            message = (
                f"the condition `{source}` is read as the guard `{name}`: it may go either way"
            )
            self.document.note(transition, message, f"for an exact check, {_SUBSET}")
        return named(self.guards[source][0], transition.position)

    def guard(self, description: str, element: XmlElement) -> str:
        self.guards[description] = (name := self.document.fresh(description)), element
        return name

    def assignment(self, assign: XmlElement) -> dict[str, str]:
        name = assign.get("location")
        if name in self.variables:
            if term := self._value(assign, self.variables):
                return {self.variables[name].text: term.text}
            message = f"the value assigned to `{name}` cannot be checked"
            self.document.error("unsupported", assign, message, _SUBSET)
        elif "." in name or "[" in name:
            message, fix = f"`{name}` is a part of a value", "give it a <data> of its own"
            self.document.error("unsupported", assign, message, fix)
        elif name:
            fix = suggest(name, self.variables, f'declare it: <data id="{name}" expr="0"/>')
            self.document.error("unknown-name", assign, f"there is no variable `{name}`", fix)
        return {}

    def _declare(self, element: XmlElement) -> None:
        document, name = self.document, element.get("id")
        term, root = self._value(element, {}), document.root
        if root.get("datamodel").lower() not in ("", "ecmascript"):
            message = f"variables of the `{root.get('datamodel')}` data model cannot be checked"
            document.error("unsupported", root, message, 'use datamodel="ecmascript"')
        if root.get("binding") == "late" and element.parent not in root.children:
            message = f"with late binding, `{name}` has no value until its state is entered"
            document.error("unsupported", element, message, 'remove binding="late"')
        if name in self._initial:
            line = self._initial[name][0].position.line
            message = f"`{name}` is declared already, on line {line}"
            document.error("syntax", element, message, "variables are global: rename one")
        if not (term and term.constant):
            message = f"the first value of `{name}` is not a literal"
            document.error("unsupported", element, message, "use a number, text, boolean or null")
        self._initial[name] = element, term.constant[0] if term and term.constant else None
        self.variables[name] = Translation(document.fresh(name), term.kinds if term else NUMBER)

    def _widen(self, assign: XmlElement) -> bool:
        """Let a variable hold what this <assign> can give it, and say whether that is news."""
        name = assign.get("location")
        variable, term = self.variables.get(name), self._value(assign, self.variables)
        if not variable or not term or term.kinds <= variable.kinds:
            return False
        self.variables[name] = variable._replace(kinds=variable.kinds | term.kinds)
        return True

    @staticmethod
    def _value(element: XmlElement, variables: dict[str, Translation]) -> Translation | None:
        if element.children:
            return None
        if element.get("expr") or not element.text:
            return translate(element.get("expr") or "undefined", variables)
        try:  # the content is JSON if it can be, and otherwise a text
            json.loads(source := element.text)
        except (ValueError, RecursionError):
            source = json.dumps(" ".join(element.text.split()), ensure_ascii=False)
        return translate(source, {})
