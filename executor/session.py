"""Turns what a person types into the lines of a script, and asks for what is missing."""

import re
import uuid
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..spec.model.definition import ANYONE, Domain, Event, Spec, Value
from ..spec.model.durations import HOW_TO_WRITE, parse_duration
from ..spec.model.script import MAX_SECONDS, Line, Script, parse_script
from ..spec.problems import LoadError, suggest
from ..spec.semantics.chart import Chart
from ..spec.semantics.ordering import position
from ..spec.semantics.requests import NOTHING, inputs, sender_of
from ..spec.semantics.senders import Senders
from .offers import OpenRequest, offers
from .play import Player, Reply
from .workers import as_typed, typed

COMMANDS = {
    "NUMBER": "send that request",
    "EVENT [by ACTOR]": "send any event, as its usual sender or as another",
    "again": "resend the last request, with the same key",
    "wait [DURATION]": "let time pass, such as `wait 8m`; by default until the next deadline",
    "history": "list the moves so far",
    "{...}": "play a line of a script, to choose `key` or `seen` yourself",
    "help": "show this",
    "quit": "leave; so does Ctrl-D",
}
_VERDICTS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


class SlipError(Exception):
    """What was typed cannot be used. Nothing has changed."""


class SessionView(NamedTuple):
    at: float
    state: tuple[str, ...]
    data: dict[str, Value]
    deadline: float | None  # seconds from now
    offers: list[OpenRequest]
    deferred: list[Line]


class Session:
    def __init__(self, player: Player, ask: Callable[[str], str], tell: Callable[[str], None]):
        self.player, self._ask, self._tell = player, ask, tell
        self._offers: list[OpenRequest] = []
        self._last: Line | None = None
        self._versions: dict[str, int] = {}

    def begin(self, script: Script | None) -> list[Reply]:
        """Play `script`, or with none ask for the inputs of a new instance."""
        player = self.player
        if script is None:
            player.ask = self._verdict
            wanted = {} if player.exists() else inputs(player.spec)
            script = Script(data={name: self._value(name, v.domain) for name, v in wanted.items()})
        replies = [player.begin(script), *map(self._play, script.lines)]
        player.ask = self._verdict
        return replies

    def overdue(self) -> list[Reply]:
        """Fire the deadlines that real time has brought."""
        deadline = self.player.look().next_deadline()
        return [self._play(Line())] if deadline and deadline[0] <= self.player.now() else []

    def view(self) -> SessionView:
        """What there is to see. Numbers refer to its offers until the next view."""
        player, instance = self.player, self.player.look()
        self._offers = offers(instance, player.now(), player.transactions.relay)
        self._versions = instance.versions()
        deadline = instance.next_deadline()
        wait = max(deadline[0] - player.now(), 0.0) if deadline else None
        kept = (k.request for timed in instance.machines.values() for k in timed.deferred)
        lines = [Line(event=r.event, by=r.by, payload=r.payload) for r in kept]
        return SessionView(player.at, instance.state(), instance.data(), wait, self._offers, lines)

    def enter(self, text: str) -> Reply:
        """Do what `text` says. Raises SlipError."""
        line = self._line(text)
        self.player.look()  # the person took time to type
        return self._play(line)

    def _play(self, line: Line) -> Reply:
        self._last = line if line.event is not None else self._last
        return self.player.play(line)

    def _line(self, text: str) -> Line:
        word, _, rest = text.partition(" ")
        if re.fullmatch("[0-9]{1,9}", text):
            if not 1 <= int(text) <= len(self._offers):
                raise SlipError(f"the list has no number {text}")
            return self._request(*self._offers[int(text) - 1][:2])
        if text.startswith("{"):
            return _script_line(text, self.player.spec)
        if text == "again":
            if self._last is None:
                raise SlipError("no request has been sent yet")
            return self._last._replace(at=None, guards={})
        if addressed := re.fullmatch(r"(.+?)\s+by\s+(.+)", text):
            return self._request(addressed[1], self._actor(addressed[2]))
        if word == "wait":
            return self._wait(rest)
        return self._request(text, self._usual_sender(text))

    def _wait(self, duration: str) -> Line:
        deadline = self.player.look().next_deadline()
        if not duration:
            if deadline is None:
                raise SlipError("there is no deadline to wait for; say how long, as in `wait 8m`")
            return Line(deadline[0] - self.player.created)
        seconds = parse_duration(duration)
        if seconds is None or self.player.at + seconds > MAX_SECONDS:
            raise SlipError(f"cannot wait `{duration}`; {HOW_TO_WRITE}")
        return Line(self.player.at + seconds)

    def _event(self, text: str) -> tuple[Chart, Event]:
        charts = self.player.transactions.charts
        chart, name = charts.address(text)
        if chart and (event := chart.event(name)):
            return chart, event
        if any(text.startswith((f"{machine}.", f"{machine}[")) for machine in charts.many):
            raise SlipError(charts.why_unknown(text))
        known = charts.events()
        known += [word for usage in COMMANDS if (word := usage.split()[0]).islower()]
        fix = suggest(text, known, suggest(text.split()[0], known, "`help` lists what to type"))
        raise SlipError(f"there is no event or command `{text}`; {fix}")

    def _actor(self, name: str) -> str | None:
        """A stranger may send too, unless the name looks like a slip."""
        known = [*self.player.spec.actors, *self.player.spec.machines, ANYONE]
        if sender_of(self.player.spec, name)[1]:
            return name
        if name not in known and (fix := suggest(name, known, "-")) != "-":
            raise SlipError(f"there is no actor `{name}`; {fix}")
        return None if name == ANYONE else name

    def _usual_sender(self, text: str) -> str | None:
        found = [offer.by for offer in self._offers if offer.event == text]
        if not found:
            chart, event = self._event(text)
            found = Senders(chart.spec, chart.machine).usual(event) or [None]
        if len(found) > 1:
            choices = " or ".join(f"`{text} by {by or ANYONE}`" for by in found)
            raise SlipError(f"say who sends it: {choices}")
        return found[0]

    def _request(self, name: str, by: str | None) -> Line:
        chart, event = self._event(name)
        timed, actor = self.player.look().machines.get(chart.address), sender_of(chart.spec, by)[0]
        key = uuid.uuid4().hex[:12] if chart.needs(event, actor, "keyed") else None
        seen = self._versions.get(chart.address, 0) if chart.needs(event, actor, "fenced") else None
        data = timed.state.data if timed else [v.initial for v in chart.machine.variables]
        echoed = {field: data[variable] for field, variable in event.echoes.items()}
        payload = {field: self._value(field, d, echoed) for field, d in event.fields.items()}
        if field := chart.spec.ordered_by(by):
            payload[field] = self._number(field, timed and timed.highest.get((by or ANYONE, field)))
        return Line(None, name, by, key, seen, payload)

    def _number(self, name: str, highest: Value) -> Value:
        following = int(position(highest) or 0) + 1
        while text := self._ask(f"{name} (a version or a time; Enter for {following}): "):
            if position(number := typed(text)) is not None:
                return number
            self._tell(f"`{name}` must be a number, or a time such as 2026-01-01T00:00:00Z")
        return following

    def _value(self, name: str, domain: Domain, usual: Mapping[str, Value] = NOTHING) -> Value:
        offer = f"; Enter for {as_typed(usual[name])}" if name in usual else ""
        while True:
            text = self._ask(f"{name} ({domain}{offer}): ")
            if not text and name in usual:
                return usual[name]
            readings = [typed(text), text] if text else []
            if text.lower() in _VERDICTS:
                readings.append(_VERDICTS[text.lower()])
            for value in map(domain.taken, readings):
                if value in domain:
                    return value
            near = suggest(text, map(str, domain.values)) if domain.kind == "values" else ""
            hint = f"; {near}" if near.endswith("?") else ""
            self._tell(f"`{name}` must be {domain}{hint}")

    def _verdict(self, guard: str) -> bool:
        while (text := self._ask(f"{guard}? (y/n): ").lower()) not in _VERDICTS:
            self._tell("answer y or n")
        return _VERDICTS[text]


def _script_line(text: str, spec: Spec) -> Line:
    try:
        lines = parse_script(text, spec=spec).lines
    except LoadError as error:
        raise SlipError("; ".join(f"{p.message}; {p.help}" for p in error.problems)) from None
    if not lines:
        raise SlipError("the instance has been created already")
    return lines[0]
