"""One machine as SCXML 1.0, with the ECMAScript data model."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..analysis.table import Table
from ..model.definition import (
    ROOT,
    Block,
    Deadline,
    Expression,
    Machine,
    Spec,
    State,
    Term,
    Transition,
)
from ..model.durations import format_duration
from ..problems import Problem
from ..tree import filled
from .common import decided_by_sender, inner_states, undeferred
from .losses import beyond_statecharts, lost
from .terms import spell

_ECMASCRIPT = {
    "and": "{} && {}", "or": "{} || {}", "not": "!{}", "==": "{} === {}", "!=": "{} !== {}",
    "//": "Math.floor({} / {})", "in": "{1}.includes({0})",
}  # fmt: skip
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(spec: Spec) -> tuple[str, list[Problem]]:
    (machine,) = spec.machines.values()
    writer = _Writer(spec, machine)
    indent(document := writer.document())
    text = _NOT_XML.sub("\ufffd", tostring(document, "unicode"))
    notes = [*beyond_statecharts(spec, machine, "SCXML"), *writer.losses()]
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n', notes


def _tokens(names: Iterable[str], illegal: str) -> dict[str, str]:
    """Each name in a spelling without `illegal` characters. Those that fit keep theirs."""
    spelled = {name: re.sub(illegal, "_", name) for name in names}
    taken = {name for name, token in spelled.items() if name == token}
    for name, token in spelled.items():
        if name != token:
            options = (token if n == 1 else f"{token}_{n}" for n in range(1, len(spelled) + 2))
            spelled[name] = next(option for option in options if option not in taken)
            taken.add(spelled[name])
    return spelled


class _Writer:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec, self.machine, self.states = spec, machine, machine.states
        keys = (state.key for state in self.states[1:])
        self.ids = _tokens(keys, r"^(?=[\d.-])|[^\w.-]|[^\x00-\x7f\u00c0-\ud7ff]")
        self.events = _tokens(machine.events, r"\s")
        self.table, self.data = Table(spec, machine), Element("datamodel")

    def losses(self) -> Iterator[Problem]:
        machine, states = self.machine, self.states[1:]
        events, variables = machine.events.values(), machine.variables
        renamed = [s.position for s in states if self.ids[s.key] != s.name and not s.synthetic]
        renamed += [e.position for e in events if self.events[e.name] != e.name]
        yield from lost("some names do not suit SCXML", renamed, "they are spelled anew")
        busy = [s.position for s in states if s.final and (s.children or any(s.transitions()))]
        fix = "one that can be left becomes a <state>; any other loses its handlers"
        if not machine.finals_implied:
            yield from lost("a <final> of SCXML handles nothing", busy, fix)
        actions = (action.position for action in machine.actions.values())
        yield from lost("SCXML has no named actions", actions, "each becomes a <log> to replace")
        guards = [guard.position for guard in machine.guards.values()]
        guards += [t.position for t in machine.transitions if t.within is not None]
        fix = "each becomes a name in `cond`, for the application to define"
        yield from lost("SCXML has no declared guards or grace periods", guards, fix)
        bounded = (
            v.position
            for v in variables
            if v.domain.kind in ("values", "range") or v.domain.bounds or v.is_input
        )
        fix = "a value out of range is no longer refused, and an input starts undefined"
        yield from lost("SCXML has no domains or inputs", bounded, fix)
        inner = [t for t in machine.transitions if t.internal and t.targets]
        left = (
            t.position for t in inner if t.source in t.targets or self.states[t.source].parallel
        )
        fix = "it leaves and re-enters the state"
        yield from lost("SCXML has no internal move to its source, or in a parallel one", left, fix)
        named = (n.position for n in (machine, *states, *events) if n.label or n.description)
        yield from lost("SCXML has no labels or descriptions", named)
        taken = [e.position for e in events if e.name.rpartition(".")[0] in machine.events]
        fix = "there a handler for `a` also takes `a.b`: rename one of them"
        if not machine.match_prefix:
            yield from lost("SCXML matches events by prefix", taken, fix)

    def document(self) -> Element:
        root, machine = self.states[ROOT], self.machine
        top = Element("scxml", xmlns="http://www.w3.org/2005/07/scxml", version="1.0")
        top.attrib |= {"datamodel": "ecmascript", "name": machine.name}
        for v in machine.variables:
            first = {} if v.is_input else {"expr": _literal(v.initial)}
            SubElement(self.data, "data", {"id": v.name, **first})
        holder, start = top, root.initial
        if root.parallel:
            holder = SubElement(top, "parallel")
            self.work(holder, "onentry", root.entry)
            self.handlers(holder, root.handlers)
        elif start and (start.blocks or root.entry):  # <scxml> itself can run nothing
            self.transition(SubElement(top, "state"), start, blocks=root.entry)
        elif start:
            top.set("initial", self.targets(start))
        self.children(holder, root)
        if len(self.data):
            top.insert(0, self.data)
        return top

    def children(self, element: Element, parent: State) -> None:
        for state in inner_states(self.machine, parent):
            on_top = parent.index == ROOT and not parent.parallel
            handlers = [*state.handlers, *(self.table.inherited(state) if on_top else ())]
            if state.history:
                child = SubElement(element, "history", id=self.ids[state.key], type=state.history)
                if state.initial:
                    self.transition(child, state.initial)
            else:
                self.state(element, state, handlers, parent.parallel)

    def state(self, at: Element, state: State, handlers: list[Transition], is_region: bool) -> None:
        moves = any(t.targets for t in (*handlers, *state.transitions()))
        marked = state.final and not self.machine.finals_implied
        final = marked and not (moves or state.children or is_region)
        tag = "final" if final else "parallel" if state.parallel else "state"
        element = SubElement(at, tag, id=(name := self.ids[state.key]))
        self.work(element, "onentry", state.entry)
        self.work(element, "onexit", state.exit)
        if final:
            return
        if state.initial and not state.parallel:
            if state.initial.blocks:
                self.transition(SubElement(element, "initial"), state.initial)
            else:
                element.set("initial", self.targets(state.initial))
        for deadline in state.deadlines:
            self.deadline(element, deadline, name)
        for t in state.done:
            self.transition(element, t, f"done.state.{name}")
        self.handlers(element, handlers)
        for t in state.always:
            self.transition(element, t)
        self.children(element, state)

    def deadline(self, element: Element, deadline: Deadline, state: str) -> None:
        if deadline.seconds is None:
            label = deadline.text
            delay = {"delayexpr": f"({deadline.text} * 1000 - Date.now()) + 'ms'"}
        else:
            label = format_duration(deadline.seconds)
            ms = round(deadline.seconds * 1000)
            delay = {"delay": f"{ms}ms" if ms % 1000 else f"{ms // 1000}s"}
        event = f"after_{label}_in_{state}".replace(".", "_")
        SubElement(SubElement(element, "onentry"), "send", {"id": event, "event": event, **delay})
        SubElement(SubElement(element, "onexit"), "cancel", sendid=event)
        for t in deadline.transitions:
            self.transition(element, t, event)

    def handlers(self, element: Element, handlers: Sequence[Transition]) -> None:
        by_sender = decided_by_sender(handlers)
        for t in undeferred(handlers):
            by = t.by if t.event in by_sender else ()
            self.transition(element, t, self.events.get(t.event, t.event), by)

    def transition(
        self,
        at: Element,
        t: Transition,
        event: str = "",
        by: Sequence[str] = (),
        blocks: Sequence[Block] = (),
    ) -> None:
        tests = [self.expression(t.when)] if t.when else []
        if t.within is not None:
            tests.append(f"within_{format_duration(t.within)}")
        if by:
            tests.append(f"{json.dumps(list(by))}.includes(_event.origin)")
        cond = " && ".join(f"({test})" if tests[1:] else test for test in tests)
        keys = filled(event=event, cond=cond, target=self.targets(t))
        element = SubElement(at, "transition", keys | filled(type=t.internal and "internal"))
        self.blocks(element, (*blocks, *t.blocks))

    def work(self, at: Element, tag: str, blocks: Sequence[Block]) -> None:
        if blocks:
            self.blocks(SubElement(at, tag), blocks)

    def blocks(self, at: Element, blocks: Sequence[Block]) -> None:
        for block in blocks:
            self.assign(at, block)
            for action in block.actions:
                SubElement(at, "log", label=f"action: {action}")
            for send in block.sends:
                element = SubElement(at, "send", event=self.events.get(send.event, send.event))
                if send.machine != self.machine.name:
                    element.set("target", f"#_scxml_{send.machine}")
                for name, value in send.fields:
                    SubElement(element, "param", name=name, expr=self.expression(value))
            for event in block.raises:
                SubElement(at, "raise", event=self.events.get(event, event))

    def assign(self, at: Element, block: Block) -> None:
        """`set` stores all values at once, so one that a later value reads waits in a spare."""
        waiting = []
        for n, (variable, value) in enumerate(block.sets):
            later = (part for _, other in block.sets[n + 1 :] for part in other.term.walk())
            place = variable.name
            if any(part.kind == "variable" and part.value == variable.index for part in later):
                place = f"next_{variable.name}"
                waiting.append((variable.name, place))
                if not any(data.get("id") == place for data in self.data):
                    SubElement(self.data, "data", id=place, expr=_literal(variable.initial))
            SubElement(at, "assign", location=place, expr=self.expression(value))
        for name, place in waiting:
            SubElement(at, "assign", location=name, expr=place)

    def targets(self, t: Transition) -> str:
        return " ".join(self.ids[self.states[s].key] for s in t.targets)

    def expression(self, expression: Expression) -> str:
        def atom(term: Term) -> str:
            if term.kind == "literal":
                return _literal(term.value)
            if term.kind == "field":
                return f"_event.data.{term.value}"
            if term.machine != self.machine.name or term.is_ranged:
                return term.text
            if term.kind == "state":
                return f"In('{self.ids[self.states[term.value].key]}')"
            return str(
                term.value if term.kind == "guard" else self.machine.variables[term.value].name
            )

        return spell(expression.term, atom, _ECMASCRIPT)


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=float)  # ECMAScript has no decimals
