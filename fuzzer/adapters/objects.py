"""`stateward.object_target`: a machine of another library as a target.

Such an object is usually only the table, and the application around it sees to senders, keys,
versions and order. So the adapter stands in for that application, with the reference's answers.
"""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any

from ...executor.clock import Clock, FakeClock
from ...spec.model.definition import Spec
from ...spec.model.script import Line, Script
from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.instance import Answer, Charts
from ...spec.semantics.outcomes import Outcome
from ..options import Options
from ..reference import Reference
from ..run.calls import UnfitTargetError
from ..run.target import TargetRequest, accepts
from .base import Adapter, flat, require
from .libraries import recognise

DUTIES = ("senders", "keys", "versions", "repeats", "deadlines", "order", "deferrals")
_DUTY_OF = {
    Outcome.FORBIDDEN: "senders",
    Outcome.CONFLICT: "keys",
    Outcome.STALE: "versions",
    Outcome.DEFERRED: "deferrals",
}


@dataclass(frozen=True)
class ObjectTarget(Adapter):
    """An object of transitions, python-statemachine or django-fsm-2, which `make` returns anew."""

    make: Callable[..., Any]
    _: KW_ONLY
    handles: Collection[str] = ()
    states: Mapping[Any, str] = field(default_factory=dict)
    events: Mapping[str, str] = field(default_factory=dict)
    arguments: Callable[[TargetRequest], Mapping[str, Any]] | None = None
    before: Callable[[Any, TargetRequest], Any] | None = None
    guards: Callable[[Any, Mapping[str, bool]], Any] | None = None
    tick: Callable[[Any], Any] | None = None
    actions: Callable[[Any], Any] | None = None
    state: Callable[[Any], Any] | None = None
    refusals: tuple[type[Exception], ...] = ()

    def __post_init__(self) -> None:
        if not callable(self.make):
            raise TypeError("give a class or function that makes a new object for each history")
        for duty in set(flat(self.handles)).difference(DUTIES):
            raise ValueError(f"`handles` takes {', '.join(DUTIES)}; not `{duty}`")

    def fit(self, spec: Spec, options: Options) -> type:
        if options.has_pairs or options.crashes:
            raise UnfitTargetError(
                "a race lies in the code that loads and saves the object, and so does a crash; "
                "to try them, put that code in a target class or behind `app_target`"
            )
        if many := [m.name for m in spec.machines.values() if m.many]:
            raise UnfitTargetError(
                f"`{many[0]}` has many instances, and an object of a library is one machine; "
                "put the code that finds and makes them in a target class or behind `app_target`"
            )
        has_deadlines = any(s.deadlines for m in spec.machines.values() for s in m.states)
        timed = self.tick if has_deadlines else accepts(self.make, "clock")
        time = "`make` needs a parameter `clock`, and `tick=` must fire the deadlines that are due"
        guards = "give `guards=`, a function that hands their verdicts to the object"
        require(
            spec,
            time=None if timed else time,
            guards=None if self.guards or self.before or self.arguments else guards,
        )
        known = {n for m in spec.machines.values() for s in m.states for n in (s.name, s.path)}
        members = {name: None for name in ("tick", "actions") if not getattr(self, name)}
        given = {"how": self, "charts": Charts(spec), "known": known, "refusals": self.refusals}
        return type("object_target", (_ObjectInstance,), given | members)


object_target = ObjectTarget


class _ObjectInstance:
    how: ObjectTarget
    charts: Charts
    known: set[str]

    def __init__(self, clock: Clock, data: dict[str, Any] | None = None) -> None:
        make, data = self.how.make, data or {}
        self._clock, self._start, self._handles = clock, clock.now(), flat(self.how.handles)
        self._own_clock = FakeClock(self._start)  # the object's, which can stop at a deadline
        self._reference = Reference(self.charts, Script(data=data))
        self._unseen_keys: set[str] = set()  # the object cannot know their first answer
        # Only what is awaitable runs in a loop, for Django refuses to query from inside one.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        named = {"clock": self._own_clock} if accepts(make, "clock") else {}
        given = {"data": data} if accepts(make, "data") else data
        self._object = self._wait(make(**named, **given))
        self._library = recognise(self._object, self._wait)

    def send(self, request: TargetRequest) -> bool:
        r = request
        line = Line(None, r.event, r.by, r.key, r.seen, r.payload, r.guards)
        self._catch_up(line.guards)
        out_of_date = self._reference.is_out_of_date(line)
        answer = self._play(line)
        assert answer
        duty = "keys" if answer.replayed else _DUTY_OF.get(answer.outcome)
        if out_of_date and not duty and answer.outcome is not Outcome.APPLIED:
            duty = "order"
        held_back = r.key in self._unseen_keys or (duty is not None and duty not in self._handles)
        if self.how.tick and (held_back or "deadlines" not in self._handles):
            self._wait(self.how.tick(self._object))
        if held_back:
            if r.key and self._reference.has_receipt(r.key):
                self._unseen_keys.add(r.key)
            return answer.outcome.ok
        idle = answer.outcome in (Outcome.REPEAT, Outcome.IGNORED)
        taken = self._deliver(request, needed=answer.outcome is Outcome.APPLIED)
        self._let_through(line.guards)
        return taken or (idle and "repeats" not in self._handles)

    def tick(self, guards: Mapping[str, bool] | None = None) -> None:
        assert self.how.tick
        self._catch_up(guards or {})
        self._play(Line(guards=guards or {}))
        self._wait(self.how.tick(self._object))

    def state(self) -> list[Any]:
        if self.how.state:
            return [self._name((s,)) for s in flat(self._wait(self.how.state(self._object)))]
        return [self._name(names) for names in self._library.states()]

    def actions(self) -> Any:
        assert self.how.actions
        return self._wait(self.how.actions(self._object))

    def close(self) -> None:
        self._runner.close()

    def _play(self, line: Line) -> Answer | None:
        """Tell the object the verdicts and the time, and the reference the whole line."""
        if self.how.guards:
            self._wait(self.how.guards(self._object, line.guards))
        now = self._clock.now() if line.at is None else self._start + line.at
        self._own_clock.advance(max(now - self._own_clock.now(), 0))
        return self._reference.play(line._replace(at=round(now - self._start, 6)))

    def _catch_up(self, guards: Mapping[str, bool]) -> None:
        """A deadline lets deferred requests through when it is due, not when it is noticed."""
        reference, now = self._reference, self._clock.now() - self._start
        while reference.kept and reference.due <= now + TOLERANCE:
            if "deferrals" in self._handles or not self.how.tick:
                return
            self._play(Line(reference.due, guards=guards))
            self._wait(self.how.tick(self._object))
            self._let_through(guards)

    def _let_through(self, guards: Mapping[str, bool]) -> None:
        """Deliver the deferred requests that the last line has applied."""
        if "deferrals" in self._handles:
            return
        for change in self._reference.recalled:
            if (r := change.request) and change.step.outcome is Outcome.APPLIED:
                request = TargetRequest(r.event, r.by, r.key, r.seen, dict(r.payload), dict(guards))
                self._deliver(request, needed=True)

    def _deliver(self, request: TargetRequest, needed: bool) -> bool:
        try:
            return self._fire(request, needed)
        except self.how.refusals:
            return False

    def _fire(self, request: TargetRequest, needed: bool) -> bool:
        how, event = self.how, self.how.events.get(request.event, request.event)
        if how.before and isinstance(said := self._wait(how.before(self._object, request)), bool):
            return said
        if self._library.has(event):
            arguments = how.arguments(request) if how.arguments else self._fields(request)
            return self._library.fire(event, arguments)
        if needed:
            raise UnfitTargetError(
                f"the object has no event `{event}`; if it has another name there, "
                f"give events={{{request.event!r}: NAME}}"
            )
        return False

    def _fields(self, request: TargetRequest) -> Mapping[str, Any]:
        """An object that does not see to the order has no parameter for the number."""
        number = None if "order" in self._handles else self.charts.spec.ordered_by(request.by)
        return {name: value for name, value in request.payload.items() if name != number}

    def _name(self, names: tuple[Any, ...]) -> Any:
        """The first of a state's names that is mapped, or else that the definition has."""
        options = []
        for name in names:
            options.append(name)
            if isinstance(name, Enum):
                options += [name.value, name.name]
        mapped = [self.how.states[name] for name in options if name in self.how.states]
        return next(iter(mapped or [name for name in options if name in self.known] or options))

    def _wait(self, result: Any) -> Any:
        if inspect.isawaitable(result):
            return self._runner.get_loop().run_until_complete(result)
        return result
