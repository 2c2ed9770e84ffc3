"""What duplicate, late and reordered messages do when they arrive."""

from collections.abc import Iterator

from ...spec.model.definition import Event
from ...spec.semantics.outcomes import Outcome, Ruling
from ..report import Finding, Repair
from ..world.actions import ChannelAction
from ..world.moves import Move
from .context import FindingContext, PendingFinding
from .violations import DELIVERY_CODES
from .wording import about_ties, listing


def find(context: FindingContext) -> Iterator[Finding]:
    for pending, move in context.violations(DELIVERY_CODES):
        if event := move.action.process.chart.event(pending.subject):
            message, advice = _WORDINGS[pending.code](_Wording(pending, event, move))
            yield pending.finding(event.position, message, Repair(advice))


class _Wording:
    """The message and the advice for each code."""

    def __init__(self, pending: PendingFinding, event: Event, move: Move) -> None:
        assert isinstance(move.action, ChannelAction) and move.before and move.step
        self.pending, self.name = pending, event.name
        self.process, self.step = move.action.process, move.step
        self.state = ", ".join(self.process.chart.keys(move.before.active))
        self.channel, self.sender = move.action.channel, move.action.channel.name

    def fact_dropped(self) -> tuple[str, str]:
        fate = "taken for a resend" if self.step.outcome is Outcome.REPEAT else "refused"
        message = f"`{self.name}` can be {fate} in {self.state}, though it has already happened"
        if self.step.ruling is Ruling.NOT_MADE:
            message = f"`{self.name}` can be refused, for it comes before its instance is made"
            return message, (
                f"only a request that is applied makes one, so take it in {self.state} with a "
                "`late` handler that remembers it; `defer` and `ignore` are not enough"
            )
        if self.step.outcome is Outcome.INVALID or self.step.error:
            cause = self.step.error or "its payload lies outside the event's domains"
            return message, f"it is refused because {cause}; mend that first"
        return message, "take it there with a `late` handler or, if it has come early, `defer` it"

    def duplicate_applied(self) -> tuple[str, str]:
        step, target = self.step, ", ".join(self.process.chart.keys(self.step.after.active))
        sends = [f"{to}.{message.event}" for to, message in step.sends]
        effects = [f"moves to {target}"] if step.moved else []
        if step.spawned:
            effects.append(f"spawns {listing([each.machine for each in step.spawned])}")
        if step.actions:
            effects.append(f"runs {listing(step.actions)}")
        if sends:
            effects.append(f"sends {listing(sends)}")
        effect = listing(effects) or ("raises an event" if step.raised else "changes the data")
        message = f"a second copy of `{self.name}` takes effect again: in {self.state} it {effect}"
        if self.name in self.channel.keyed:
            advice = self._about_ties() or (
                "its copy has a new key, so let the machine remember that it has come; or if it is "
                "harmless to repeat, as a fetch of the present state is, say so under `allow`"
            )
            return message, advice
        return (
            message,
            "give it a request id (`keyed: true`), so that a resend gets the first answer",
        )

    def duplicate_refused(self) -> tuple[str, str]:
        failure = f"{self.sender} gets an error for a resend of it in {self.state}"
        advice = f"list it under `ignore` in {listing(self.pending.states)}"
        if self.name not in self.channel.keyed:
            advice += ", or give it a request id (`keyed: true`)"
        return f"`{self.name}` was accepted, but {failure}", advice

    def stale_applied(self) -> tuple[str, str]:
        name = self.name
        message = f"an out-of-date `{name}` from {self.sender} can be taken as new in {self.state}"
        advice = (
            f"let `{name}` say what it is about: fence it if {self.sender} can send your version "
            "back; if not, as with a webhook, use `ordered_by` or a field that `echoes` a "
            "variable; or if it is right in any order, say so under `allow`"
        )
        return message, self._about_ties() or advice

    def _about_ties(self) -> str:
        actor = self.process.chart.spec.actors.get(self.channel.actor)
        return about_ties(actor) if actor and actor.ties else ""

    def edit_not_fenced(self) -> tuple[str, str]:
        edits = listing(sorted({f"`{t.event}`" for t in self.process.editing if not t.targets}))
        message = (
            f"`{self.name}` passes its fence in {self.state}, though {edits} can change the data "
            f"after {self.sender} has seen it"
        )
        advice = f"give {edits} a `to` that names its own state, so that an edit moves the version"
        return message, advice


_WORDINGS = {
    "fact-dropped": _Wording.fact_dropped,
    "stale-applied": _Wording.stale_applied,
    "duplicate-applied": _Wording.duplicate_applied,
    "duplicate-refused": _Wording.duplicate_refused,
    "edit-not-fenced": _Wording.edit_not_fenced,
}
