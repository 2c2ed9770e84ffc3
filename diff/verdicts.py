"""Which differences in behaviour break somebody, and the words for them."""

from collections.abc import Callable, Iterable

from ..spec.model.definition import ANYONE, Deadline, State, Trait
from ..spec.printing import show_value
from ..spec.problems import Position
from ..spec.semantics.chart import Chart, Message
from ..spec.semantics.migrate import Misfit
from ..spec.semantics.outcomes import Outcome
from ..spec.semantics.step import MachineState, Step
from .causes import Cause
from .change import BREAKING, UNOPENABLE, WARNING, Change, ChangeKind, History
from .effects import Effects, does_work
from .versions import Versions

Story = Callable[[], History]
_KEPT = Outcome.DEFERRED
_MINOR = ("resend-refused", "action-removed")
_DEMANDS: list[tuple[Trait, str, str]] = [
    ("keyed", "key", "a `key`"),
    ("fenced", "fence", "`seen`"),
]


class Verdicts:
    def __init__(self, versions: Versions) -> None:
        self._versions, self._old, self._new = versions, versions.old, versions.new
        self._found: dict[tuple[str, str, str | None], Change] = {}
        self._applied: set[str] = set()
        self._effects = Effects(versions)

    @property
    def changes(self) -> list[Change]:
        """A resend is refused wherever its event is, and that needs no second mention."""
        told = {c.subject for c in self._found.values() if c.code not in _MINOR}
        untold = self._applied - told
        return [
            c for c in self._found.values() if c.code != "resend-refused" or c.subject in untold
        ]

    def starts_alike(self, old: Step, new: Step, story: Story) -> bool:
        known = {variable.name for variable in self._old.machine.variables if variable.is_input}
        given = dict(story().inputs)
        unfit = [v for v in self._new.machine.variables if v.is_input and v.name not in known]
        for v in unfit:
            message = f"`{v.name}` is a new input, which no caller gives and no instance has"
            self._add("input-required", v.name, message, v.position, self._old.states[1:], story)
        gone = known.difference(v.name for v in self._new.machine.variables)
        for name in sorted(() if self._old.machine.many else gone):  # a spawn is no caller
            message = f"the input `{name}` is gone, so a caller that gives it is refused"
            self._add("request-refused", name, message, self._new.machine.position, (), story)
        unfit += [
            v for v in self._new.machine.variables if given.get(v.name, v.initial) not in v.domain
        ]
        if not unfit and (new.error or self._versions.lost(old.after, new.after)):
            where = f"starts in {self._place(self._new, new)}, not {self._place(self._old, old)}"
            message = f"a new instance {f'cannot start: {new.error}' if new.error else where}"
            self._add("leads-elsewhere", "initial", message, self._new.machine.position, (), story)
            return False
        nothing, at = MachineState(frozenset(), ()), self._new.machine.position
        return not unfit and self._same_effects(nothing, old, new, "initial", at, story)

    def has_a_place(
        self, old: MachineState, new: MachineState | None, misfits: list[Misfit], story: Story
    ) -> bool:
        if new is None:
            for state in self._old.leaves(old.active):
                if state.index not in self._versions.states and not state.synthetic:
                    message = f"the state `{state.key}` is gone, and instances may be in it"
                    self._add("state-removed", state.key, message, state.position, [state], story)
            return False
        for misfit in misfits:
            if misfit.kind == "inner-states":
                self._inner_states_changed(old, misfit.subject, story)
            elif misfit.kind == "state-gone":
                self._moved(old, misfit.subject, story)
        if self._new.has_always and self._versions.moves_on(old):
            state = self._new.leaves(new.active)[0]
            message = (
                f"a stored instance now starts in `{state.key}`, and may take an `always` at once"
            )
            self._add("state-moved", state.key, message, state.position, self._in(old), story)
        known, fits = {variable.name for variable in self._old.machine.variables}, True
        for v in (v for v in self._new.machine.variables if new.data[v.index] not in v.domain):
            fits = False
            if v.name in known:
                value = show_value(new.data[v.index])
                message = f"`{v.name}` must now be {v.domain}, but may be {value}"
                self._add("data-narrowed", v.name, message, v.position, self._in(old), story)
        return fits

    def alike(self, now: MachineState, cause: Cause, old: Step, new: Step, story: Story) -> bool:
        """Whether the two versions can go on together after this step."""
        taken = old.chosen or new.chosen
        at = (new.chosen or old.chosen)[0].position if taken else self._new.machine.position
        name = _name(cause)
        if old.outcome is Outcome.APPLIED:
            self._applied.add(name)

        def add(code: str, message: str, at: Position = at, who: str | None = None) -> None:
            self._add(code, name, message, at, self._in(now), story, who)

        if isinstance(cause, Deadline) and self._is_shortened(cause):
            where, other = self._old.states[cause.state].key, self._versions.deadlines[cause]
            add("deadline-shortened", f"`{where}` now waits {other.text}, not {cause.text}")
        if isinstance(cause, Message):
            if not new.outcome.ok:
                self._refused(cause, old, new, add)
                return False
            self._demands(cause, add)
            if old.outcome.ok and (old.outcome is _KEPT) != (new.outcome is _KEPT):
                add("deferral-changed", f"`{name}` was {old.outcome}, and is now {new.outcome}")
                return False
        if self._versions.lost(old.after, new.after):
            places = self._place(self._new, new), self._place(self._old, old)
            does = f"leads to {places[0]}" if new.moved else f"stays in {places[0]}"
            did = f"led to {places[1]}" if old.moved else f"stayed in {places[1]}"
            add("leads-elsewhere", f"`{name}` now {does}, where it {did}")
            return False
        worked = old.moved or old.actions or old.after.data != now.data or self._makes(now, old)
        noticed = old.moved or isinstance(cause, Message)
        if worked and noticed and new.outcome is not Outcome.APPLIED:
            add("no-longer-applied", f"`{name}` no longer does anything")
            return True
        return self._same_effects(now, old, new, name, at, story)

    def _makes(self, now: MachineState, step: Step) -> bool:
        """Whether it may be the request that makes its instance, for which it must be applied."""
        is_first = step.outcome is Outcome.APPLIED and now.active == self._old.start.after
        return is_first and self._old.machine.name in self._old.spec.made_on_demand

    def _same_effects(
        self, now: MachineState, old: Step, new: Step, name: str, at: Position, story: Story
    ) -> bool:
        """Whether the two can go on together. A changed value would show again at every step."""
        differences = list(self._effects.differences(now, old, new))
        for code, predicate in differences:
            message = f"`{name}` {predicate}" if now.active else f"the creation {predicate}"
            self._add(code, name, message, at, self._in(now), story)
        return all(code != "value-changed" for code, _ in differences)

    def _is_shortened(self, deadline: Deadline) -> bool:
        """One that a variable holds may be at any time, and so sooner than any other."""
        other = self._versions.deadlines.get(deadline)
        if other is None or not does_work(deadline):
            return False
        if other.seconds is None or deadline.seconds is None:
            return other.text != deadline.text
        return other.seconds < deadline.seconds

    def _demands(self, cause: Message, add: Callable[..., None]) -> None:
        """What a request must carry, besides its payload."""
        name, by = cause.event, cause.by
        before, after = self._old.event(name), self._new.event(name)
        if not (before and after):
            return
        if by not in self._old.spec.machines:  # whose messages get all that they need on the way
            for trait, code, what in _DEMANDS:
                if self._new.needs(after, by, trait) and not self._old.needs(before, by, trait):
                    add(f"{code}-required", f"`{name}` now needs {what}", after.position)
        was, now = (_ordering(chart, by) for chart in (self._old, self._new))
        if was != now:
            add("order-changed", f"`{name}` from {by or ANYONE} was {was}, and is now {now}")

    def harmless(self, now: MachineState, deadline: Deadline, new: Step, story: Story) -> bool:
        """Whether the two can go on together after a deadline that only the new version has."""
        name, at = _name(deadline), deadline.transitions[0].position
        if self._versions.lost(now, new.after):
            where = self._new.states[deadline.state].key
            message = f"a new deadline of {deadline.text} can now end `{where}`"
            self._add("deadline-shortened", name, message, at, self._in(now), story)
            return False
        return self._same_effects(now, Step(Outcome.IGNORED, now), new, name, at, story)

    def stuck(self, now: MachineState, story: Story) -> None:
        first, machine = self._in(now)[0], self._new.machine
        at = machine.states[self._versions.states.get(first.index, 0)].position
        message = f"an instance in `{first.key}` can no longer finish"
        self._add("cannot-finish", machine.name, message, at, self._in(now), story)

    def _inner_states_changed(self, now: MachineState, path: str, story: Story) -> None:
        state = next(state for state in self._new.states if state.path == path)
        name = state.key if path else self._new.machine.name
        message = f"`{name}` now needs other states inside{UNOPENABLE}"
        self._add("state-moved", name, message, state.position, self._in(now), story)

    def _moved(self, now: MachineState, path: str, story: Story) -> None:
        """An outer state that is gone has moved those inside it."""
        state = next(state for state in self._old.states if state.path == path)
        if (index := self._versions.states.get(state.index)) is not None:
            other = self._new.states[index]
            message = f"`{path}` is now `{other.path}`{UNOPENABLE}"
            self._add("state-moved", other.key, message, other.position, self._in(now), story)

    def _refused(self, cause: Message, old: Step, new: Step, add: Callable[..., None]) -> None:
        name, event = cause.event, self._new.event(cause.event)
        if old.outcome is Outcome.REPEAT:
            add("resend-refused", f"a resend of `{name}` was harmless, and is now {new.outcome}")
        elif new.outcome is Outcome.FORBIDDEN:
            named = cause.by if any(cause.by in t.by for t in old.chosen) else None
            who = f"`{named}` may no longer" if named else "not everybody may now"
            add("sender-removed", f"{who} send `{name}`", who=named)
        elif event is None:
            add("request-refused", f"the event `{name}` is gone")
        elif new.outcome is Outcome.INVALID:
            fields = ", ".join(f"`{field}` ({domain})" for field, domain in event.fields.items())
            add("request-refused", f"`{name}` now takes {fields or 'no payload'}", event.position)
        else:
            add("request-refused", f"`{name}` was accepted, and is now {new.outcome}")

    def _in(self, state: MachineState) -> tuple[State, ...]:
        return self._old.leaves(state.active)

    @staticmethod
    def _place(chart: Chart, step: Step) -> str:
        return ", ".join(f"`{key}`" for key in chart.keys(step.after.active))

    def _add(
        self,
        code: str,
        subject: str,
        message: str,
        at: Position,
        states: Iterable[State],
        story: Story,
        who: str | None = None,
    ) -> None:
        if (change := self._found.get((code, subject, who))) is None:
            machine = self._new.machine.name
            kind: ChangeKind = WARNING if code == "action-removed" else BREAKING
            change = Change(kind, code, machine, subject, message, at, history=story())
            self._found[code, subject, who] = change
        change.states.update(dict.fromkeys(state.path for state in states if state.is_leaf))


def _ordering(chart: Chart, by: str | None) -> str:
    actor = chart.spec.actors.get(by or ANYONE)
    if not (actor and actor.ordered_by):
        return "not ordered"
    return f"ordered by `{actor.ordered_by}`" + " with ties" * actor.ties


def _name(cause: Cause) -> str:
    if isinstance(cause, Deadline):
        return f"after {cause.text}"
    return cause.event if cause else "always"
