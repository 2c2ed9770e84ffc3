"""A machine made ready to step: its handlers indexed, expressions compiled and moves memoised."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import lru_cache
from typing import NamedTuple

from ..model.definition import (
    ROOT,
    Deadline,
    Event,
    Expression,
    HandlerKind,
    Machine,
    Spec,
    State,
    Trait,
    Transition,
    Value,
)
from . import nesting
from .evaluate import Evaluator, Scope, compile_condition, compile_state_test, compile_value
from .renames import states_by_path

Payload = tuple[tuple[str, Value], ...]
Armed = tuple[tuple[Deadline, ...], ...]
Choices = tuple[tuple[Transition, ...], ...]  # for each innermost state, in the order to try
_MEMO = 2**16


class Message(NamedTuple):
    event: str
    by: str | None = None
    payload: Payload = ()
    stale: bool = False  # fenced, and sent for another version
    no_resend: bool = False  # a fact with a key, which only its key can show to be a resend
    superseded: bool = False  # its `ordered_by` number, which is not in `payload`, is out of date
    origin: str | None = None  # the address of its sender, if that is one instance of many


class Offer(NamedTuple):
    """What one configuration has to say to one event from one actor."""

    choices: Choices  # the handlers open to this actor
    handled: bool  # some active state has a handler, for whatever actor


class Chart:
    def __init__(self, spec: Spec, machine: Machine) -> None:
        self.spec, self.machine, self.states = spec, machine, machine.states
        self.address = machine.name  # or, for one instance of a `many` machine, that instance's
        self.start = nesting.start_plan(self.states)
        self.has_always = any(state.always for state in self.states)
        self.has_deadlines = any(state.deadlines for state in self.states)
        guards = (t.when.term for state in self.states for t in state.always if t.when)
        self.watches_peers = any(
            p.machine not in ("", machine.name) or p.is_ranged for g in guards for p in g.walk()
        )
        self._by_pattern: dict[str, list[Transition]] = {}
        for state in self.states:
            for t in state.handlers:
                self._by_pattern.setdefault(t.event, []).append(t)
        self._loose = [p for p in self._by_pattern if machine.match_prefix or p.endswith("*")]
        memo = lru_cache(_MEMO)
        self.leaves = memo(self._leaves)
        self.shown = memo(self._shown)
        self.at_paths = memo(self._at_paths)
        self.handlers = memo(self._handlers)
        self.offer = memo(self._offer)
        self.eventless = memo(self._eventless)
        self.may_send = memo(self._may_send)
        self.leads_to = memo(self._leads_to)
        self.expecting = memo(self._expecting)
        self._completion = memo(self._compile_completion)
        self.first_states = memo(lambda other: nesting.start_plan(other.states).after)
        self.plan = memo(self._plan)
        self.condition = memo(self._condition)
        self.value = memo(self._value)

    def at(self, address: str) -> "Chart":
        """That of one instance. They share all that is memoised."""
        own = copy(self)
        own.address = address
        own.shown = lru_cache(16)(own._shown)
        return own

    def event(self, name: str) -> Event | None:
        """The event called `name`, or else the most exact pattern that takes it."""
        events = self.machine.events
        if name in events:
            return events[name]
        fitting = [p for p in self._loose if p in events and self.machine.matches(p, name)]
        return events[max(fitting, key=lambda p: len(p.rstrip("*")))] if fitting else None

    def fits(self, t: Transition, event: str, actor: str | None) -> bool:
        return t.open_to(actor) or self.is_failure(event, actor)

    def is_failure(self, event: str, actor: str | None) -> bool:
        """A machine reports its own failed actions, whatever `by`, `keyed` and `fenced` say."""
        return actor == self.machine.name and event in self.machine.error_events

    def needs(self, event: Event, actor: str | None, trait: Trait) -> bool:
        return self.spec.trait(event, actor, trait) and not self.is_failure(event.name, actor)

    def as_sent(self, message: Message) -> Message:
        """`message` with a key only if it is keyed, as machines and the checker's senders do it."""
        event = self.event(message.event)
        keyed = event is not None and self.needs(event, message.by, "keyed")
        if event and keyed and self.spec.trait(event, message.by, "fact"):
            return message._replace(no_resend=True)
        return message

    def qualified(self, name: str) -> str:
        return f"{self.address}.{name}" if self.spec.is_system else name

    def names(self, active: frozenset[int]) -> list[str]:
        return sorted(self.qualified(s.name) for s in self.leaves(active))

    def keys(self, active: frozenset[int]) -> list[str]:
        return sorted(state.key for state in self.leaves(active))

    def rearm(self, armed: Armed, exited: Iterable[int], entered: Iterable[int]) -> Armed:
        """The deadlines still to fire, in queues. Those armed by one step share a queue."""
        gone = set(exited)
        queues = [tuple(d for d in queue if d.state not in gone) for queue in armed]
        fresh = [d for state in entered for d in self.states[state].deadlines]
        queues += [(d,) for d in fresh if d.seconds is None]
        timed = [d for d in fresh if d.seconds is not None]
        queues.append(tuple(sorted(timed, key=lambda d: (d.seconds, *self.rank(d)))))
        return tuple(sorted(filter(None, queues), key=lambda queue: self.rank(queue[0])))

    def disarm(self, armed: Armed, deadline: Deadline) -> Armed:
        queues = tuple(tuple(d for d in queue if d is not deadline) for queue in armed)
        return self.rearm(queues, (), ())

    def standing_in(self, moves: Iterable[Transition]) -> frozenset[int]:
        """The states of some `on` moves. One at the top stands in each state that is not final."""
        sources = {t.source for t in moves}
        if ROOT in sources:
            sources.update(s for s in self.states[ROOT].children if not self.states[s].final)
        return frozenset(sources - {ROOT})

    def is_complete(self, active: frozenset[int], state: State) -> bool:
        return self._completion(state)(active)

    def rank(self, deadline: Deadline) -> tuple[int, int, int]:
        """Of deadlines due at the same moment the innermost is first, then document order."""
        state = self.states[deadline.state]
        return -len(state.ancestors), state.index, state.deadlines.index(deadline)

    def _leaves(self, active: frozenset[int]) -> tuple[State, ...]:
        return tuple([s for s in map(self.states.__getitem__, sorted(active)) if s.is_leaf])

    def _shown(self, active: frozenset[int]) -> tuple[tuple[str, ...], frozenset[str]]:
        """As an answer gives them: the innermost states, and all."""
        keys = (self.qualified(self.states[index].key) for index in active if index)
        return tuple(self.names(active)), frozenset(keys)

    def _at_paths(self, paths: tuple[str, ...]) -> tuple[frozenset[int], dict[int, str]] | None:
        """The states with these paths, and the path of each, if just they can be active."""
        known = states_by_path(self.machine)
        found = {known[path].index: path for path in paths if path in known}
        for state in (self.states[index] for index in found):
            children = len(found.keys() & state.children)
            wanted = len(state.children) if state.parallel else min(len(state.children), 1)
            if children != wanted or state.history or not found.keys() >= {*state.ancestors}:
                return None
        return (frozenset(found), found) if len(found) == len(paths) else None

    def _handlers(self, event: str) -> dict[int, list[Transition]]:
        """For each state, its own handlers that take `event`."""
        matches = self.machine.matches
        patterns = {event, *(p for p in self._loose if matches(p, event))}
        if event.startswith("done.state.") and self.machine.finals_implied:
            patterns = {event}  # the file did not ask for this event, so no wildcard expects it
        if len(patterns) == 1:
            own: dict[int, list[Transition]] = {}
            for t in self._by_pattern.get(event, ()):
                own.setdefault(t.source, []).append(t)
            return own
        sources = {t.source for p in patterns for t in self._by_pattern.get(p, ())}
        return {s: [t for t in self.states[s].handlers if t.event in patterns] for s in sources}

    def _offer(self, active: frozenset[int], event: str, actor: str | None, own: bool) -> Offer:
        """`own` marks an event that the machine raised itself, which skips `by` and `defer`."""
        handlers, choices, handled = self.handlers(event), [], False
        for leaf in self.leaves(active):
            scopes = (leaf.index, *leaf.ancestors)
            mine: list[Transition] = []
            for scope in scopes:
                if own and self.states[scope].done and self.states[scope].done_event == event:
                    mine += self.states[scope].done
                for t in handlers.get(scope, ()):
                    if scope == ROOT and not nesting.stands_in(self.states, t, leaf):
                        continue
                    if own and t.kind is HandlerKind.DEFER:
                        continue
                    handled = True
                    if own or not t.by or self.fits(t, event, actor):
                        mine.append(t)
            if mine:
                choices.append(tuple(mine))
        return Offer(tuple(choices), handled)

    def _eventless(self, active: frozenset[int]) -> Choices:
        choices = (
            tuple(t for scope in (leaf.index, *leaf.ancestors) for t in self.states[scope].always)
            for leaf in self.leaves(active)
        )
        return tuple(filter(None, choices))

    def _may_send(self, event: str, actor: str | None) -> bool:
        if self.is_failure(event, actor):
            return True
        everywhere = [t for own in self.handlers(event).values() for t in own]
        if any(self.fits(t, event, actor) for t in everywhere):
            return True
        declared = self.event(event)
        if declared and declared.by:
            return actor in declared.by and (bool(declared.sent_in) or not everywhere)
        return not everywhere

    def _leads_to(self, event: str) -> frozenset[int]:
        moves = (
            t for own in self.handlers(event).values() for t in own if t.kind is HandlerKind.ON
        )
        targets = (self.states[target] for t in moves for target in t.targets)
        return frozenset(state.parent if state.history else state.index for state in targets)

    def _expecting(self, event: str) -> frozenset[int]:
        """The states with an `on` for it."""
        moves = (t for own in self.handlers(event).values() for t in own)
        return self.standing_in(t for t in moves if t.kind is HandlerKind.ON)

    def _compile_completion(self, state: State) -> Callable[[frozenset[int]], bool]:
        return compile_state_test(nesting.completion(self.machine, state), self.machine.name)

    def _plan(
        self, active: frozenset[int], memory: nesting.Memory, chosen: tuple[Transition, ...]
    ) -> nesting.Microstep:
        return nesting.plan(self.states, active, memory, chosen)

    def _condition(self, expression: Expression) -> Callable[[Scope], bool]:
        return compile_condition(expression.term, self.machine.name)

    def _value(self, expression: Expression) -> Evaluator:
        return compile_value(expression.term, self.machine.name)
