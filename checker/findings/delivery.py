"""What duplicate, late and reordered messages do when they arrive."""

import re
from collections.abc import Iterator

from ...spec.model import Event
from ...spec.step import Outcome, Step
from ..channels import Channel
from ..finding import Finding, Repair
from ..local import Member
from ..review import Case, Review
from ..rows import Row
from ..wording import listing, mark_event, quoted


def find(review: Review) -> Iterator[Finding]:
    for member, rows in review.rows.items():
        groups: dict[tuple[str, str], list[Row]] = {}
        for row in rows:
            if row.message and row.step and row.trigger.channel:
                for code in _faults(member, row, row.step, row.trigger.channel, row.message.event):
                    groups.setdefault((code, row.message.event), []).append(row)
        for (code, name), group in groups.items():
            case, event = review.case(code, member, name), member.chart.event(name)
            if (last := case.in_rows(group)) and last.step and event:
                channels = {row.trigger.channel for row in group if row.trigger.channel}
                wording = _Wording(member, case, event, last, last.step, channels)
                yield case.finding(event.position, *getattr(wording, code.replace("-", "_"))())


def _faults(member: Member, row: Row, step: Step, channel: Channel, name: str) -> Iterator[str]:
    if row.kind == "redeliver":
        if not step.outcome.ok:
            yield "duplicate-refused"
        elif (
            step.moved
            or step.actions
            or step.sends
            or step.raised
            or step.after.data != row.situation.data
        ):
            yield "duplicate-applied"
    elif step.outcome is Outcome.APPLIED:
        if row.trigger.stale and any(t.kind == "on" for t in step.chosen):
            yield "stale-applied"
    elif step.outcome is not Outcome.IGNORED and (event := member.chart.event(name)):
        if channel is member.failures or member.chart.spec.trait(event, channel.actor, "fact"):
            yield "fact-dropped"


class _Wording:
    """The message and the repairs for each code."""

    def __init__(
        self, member: Member, case: Case, event: Event, row: Row, step: Step, channels: set[Channel]
    ) -> None:
        self.member, self.case, self.event, self.step = member, case, event, step
        self.spec, self.name, self.channels = member.chart.spec, event.name, channels
        self.state = ", ".join(member.chart.keys(row.situation.active))
        self.sender = row.trigger.channel.name if row.trigger.channel else ""
        # Once the event does more, its copies would do more too, unless they carry a key.
        self.copied = any(
            c.copy and event in c.events and self.name not in c.keyed for c in member.inbound
        )

    def fact_dropped(self) -> tuple[str | Repair, ...]:
        fate = "taken for a resend" if self.step.outcome is Outcome.REPEAT else "refused"
        message = f"`{self.name}` can be {fate} in {self.state}, though it reports what has already happened"
        if self.step.outcome is Outcome.INVALID or self.step.error:
            cause = self.step.error or "its payload lies outside the event's domains"
            return message, Repair(f"it is refused because {cause}; mend that first")
        states = self.member.machine.states
        expecting = {t.source for t in self.member.machine.transitions if t.event == self.name}
        regions = [s for s in states if s.ancestors and states[s.parent].parallel]
        # In a parallel state the answer belongs in the region that knows the event.
        foreign = [r for r in regions if not any(map(r.holds, expecting))]
        places = [s for s in states if s.path in self.case.paths]
        places = [s for s in places if not any(r.holds(s.index) for r in foreign)] or places
        advice = f"say what a late `{self.name}` means in {listing(sorted(s.key for s in places))}, for example"
        repairs = [Repair(advice, self._late(), tuple(s.path for s in places))]
        if self.copied:
            repairs.append(
                self._mark(
                    "and give it a request id, so that a resend does not do that again", "keyed"
                )
            )
        return message, *repairs

    def duplicate_applied(self) -> tuple[str, Repair]:
        step, target = self.step, ", ".join(self.member.chart.keys(self.step.after.active))
        effects = [f"moves to {target}"] if step.moved else []
        effects += [f"runs {listing(step.actions)}"] if step.actions else []
        effects += (
            [f"sends {listing([f'{to}.{m.event}' for to, m in step.sends])}"] if step.sends else []
        )
        effect = listing(effects) or ("raises an event" if step.raised else "changes the data")
        message = f"a second copy of `{self.name}` takes effect again: in {self.state} it {effect}"
        return message, self._mark(
            "give it a request id, so that a resend gets the first answer", "keyed"
        )

    def duplicate_refused(self) -> tuple[str, Repair]:
        message = f"`{self.name}` succeeded, but {self.sender} gets an error for a resend of it in {self.state}"
        advice = f"list it under `ignore` in {listing(self.case.states)}, or give it a request id"
        return message, self._mark(advice, "keyed")

    def stale_applied(self) -> tuple[str | Repair, ...]:
        message = (
            f"an out-of-date `{self.name}` from {self.sender} can be taken as new in {self.state}"
        )
        if any(not c.outside and self.event in c.events for c in self.member.inbound):
            return message, Repair(
                "let its payload say which attempt it is about, and test that in a `when`"
            )
        advice = "fence it, so that it counts only for the version that its sender saw"
        repairs = [self._mark(advice, "fenced", *["keyed"] * self.copied)]
        if any(
            self.spec.trait(self.event, channel.actor, "fact")
            for channel in self.member.inbound
            if self.event in channel.events
        ):
            repairs.append(
                Repair(
                    "and say at the top of the machine what an out-of-date one means:", self._late()
                )
            )
        return message, *repairs

    def _mark(self, advice: str, *traits: str) -> Repair:
        return mark_event(self.spec, self.member.machine, self.name, advice, *traits)

    def _late(self) -> str:
        action = "handle_late_" + re.sub(r"\W+", "_", self.name)
        senders = {channel.actor for channel in self.channels}
        strangers = self.event.by and not senders <= set(self.event.by)
        by = (
            f", by: [{', '.join(map(quoted, sorted(senders | set(self.event.by))))}]"
            if strangers
            else ""
        )
        return f"late: {{{quoted(self.name)}: {{do: {action}{by}}}}}"
