"""A channel's messages as fields, and the effects of a move on them.

A buffer is a row of cells that fills from the front. A cell has a field for the kind of its
message, which is 0 while it is empty; one for its age; one for its tag, if it can have several; and
one for each name in a payload.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import assert_never, cast

from ...spec.model.definition import Domain, Value
from ...spec.semantics.chart import Message
from ..world.ageing import UNTOUCHED, Age, Ageing
from ..world.channels import Buffer, Channel
from ..world.moves import Dequeue, Effect, Enqueue, GrowOlder, InFlight, Overwrite, Retag
from ..world.tags import Tag
from ..world.values import NARROW_IN_SUMS
from ..world.world import Queue, World
from .expr import TRUE, Expr, all_of, among, any_of, bits_of, constant, if_else
from .fields import Coding, Field, Valuation, whole_numbers
from .symbols import SymbolicOracle, Unread

Cell = tuple[Expr, ...]  # its kind, its age, its tag, and its payload
_KIND, _AGE, _TAG, _PAYLOAD = range(4)
_FIRST = constant(0)


class MessageCodings:
    """Those that a channel's queue and copy share."""

    def __init__(self, world: World, channel: Channel) -> None:
        kinds = [_kind(message) for message in _carried(world, channel)]
        self.kinds = Coding([None, *kinds], label=lambda kind: kind.event if kind else "none")
        self.payload: dict[str, Coding] = {}
        for name in dict.fromkeys(name for kind in kinds for name, _ in kind.payload):
            domains = [event.fields[name] for event in channel.events if name in event.fields]
            machine = channel.chart.machine.name
            cells = [cell for d in domains for cell in world.values.of_field(machine, name, d)]
            if channel.outside and not any(name in event.echoes for event in channel.events):
                self.payload[name] = Coding(cells, _span(cells), typed=True)
            else:
                self.payload[name] = Coding((), _span_of_domains(domains, cells), typed=True)


class BufferFields:
    def __init__(self, buffer: Buffer, channel: Channel, codings: MessageCodings) -> None:
        self.buffer, self.channel, self._codings = buffer, channel, codings
        ages = bool(channel.fenced) if buffer is channel.copy else channel.outside
        ages = ages or any(origin.outside for origin in channel.origins)
        self._ages = Coding(Age if ages else [Age.FRESH], label=lambda age: age.name.lower())
        self._tags = Coding(channel.tags(buffer), label=_in_words)
        self.cells: list[Cell] = []
        self._older = cache(_older)  # most moves age a channel alike
        self._grow(buffer.capacity)
        self._blank: Cell = tuple(
            constant(part.low) if isinstance(part, Field) else part for part in self.cells[0]
        )

    @property
    def size(self) -> int:
        return len(self.cells)

    def fields(self) -> list[Field]:
        return [part for part in _flat(self.cells) if isinstance(part, Field)]

    def is_empty(self, place: int) -> Expr:
        return among(self.cells[place][_KIND], 1)

    def holds(self, place: int, fits: Callable[[str, Tag], bool]) -> Expr:
        """That a cell has a message whose event and tag fit."""
        return any_of(
            all_of(
                (
                    among(self.cells[place][_KIND], 1 << code),
                    self.has_tag(place, partial(fits, kind.event)),
                )
            )
            for code, kind in enumerate(self._codings.kinds.coded)
            if kind
        )

    def has_tag(self, place: int, fits: Callable[[Tag], bool]) -> Expr:
        codes = sum(1 << code for code, tag in enumerate(self._tags.coded) if fits(tag))
        return among(self.cells[place][_TAG], codes)

    def has_age(self, place: int, age: Age) -> Expr:
        return among(self.cells[place][_AGE], 1 << age)

    def message(self, place: int, oracle: SymbolicOracle) -> Message:
        """Of a cell that is not empty."""
        kind = self.cells[place][_KIND]
        code = oracle.select(kind, [1 << code for code in bits_of(oracle.codes(kind) & ~1)])
        return self._message(code.bit_length() - 1, self.cells[place][_PAYLOAD:], oracle)

    def decode(self, valuation: Valuation) -> Queue:
        queue = []
        for kind, age, tag, *payload in cast(list[tuple[Field, ...]], self.cells):
            if message := kind.coding.value(valuation[kind]):
                fields = dict(zip(self._codings.payload, payload, strict=True))
                named = ((name, fields[name]) for name, _ in message.payload)
                values = tuple((name, f.coding.value(valuation[f])) for name, f in named)
                tagged = self._tags.value(0 if tag is _FIRST else valuation[tag])
                queue.append(
                    InFlight(message._replace(payload=values), Age(valuation[age]), tagged)
                )
        return tuple(queue)

    def updates(
        self, effects: Iterable[Effect], oracle: SymbolicOracle
    ) -> tuple[dict[Field, Expr], Expr]:
        """The new values, and the condition that there is room."""
        before = self.cells[: oracle.size(self)]
        cells: list[Cell] = list(before)
        room = TRUE
        for effect in effects:
            match effect:
                case Dequeue(_, place):
                    cells = [*cells[:place], *cells[place + 1 :], self._blank]
                case Enqueue(_, entries):
                    self._grow(len(entries))
                    new = [self._encoded(entry, oracle) for entry in entries]
                    cells, fits = self._enqueued(cells, new, oracle)
                    room = all_of((room, fits))
                case Overwrite(_, entry):
                    cells = [self._encoded(entry, oracle)]
                case GrowOlder(_, ageing, start, stop):
                    cells[start:stop] = self._aged(cells[start:stop], ageing, oracle)
                case Retag(_, change, start, stop):
                    cells[start:stop] = [self._retagged(cell, change) for cell in cells[start:stop]]
                case _:
                    assert_never(effect)
        pairs = zip(_flat(before), _flat(cells), strict=True)
        return {f: value for f, value in pairs if isinstance(f, Field) and value is not f}, room

    def _grow(self, length: int) -> None:
        channel, codings = self.channel, self._codings
        for place in range(len(self.cells), length):
            words = [channel.name, "to", channel.chart.machine.name]
            words = ["copy", *words] if self.buffer is channel.copy else ["q", *words, str(place)]
            payload = (Field(coding, *words, name) for name, coding in codings.payload.items())
            kind, age = Field(codings.kinds, *words), Field(self._ages, *words, "age")
            tag = Field(self._tags, *words, "tag") if self._tags.size > 1 else _FIRST
            self.cells.append((kind, age, tag, *payload))

    def _encoded(self, entry: InFlight, oracle: SymbolicOracle) -> Cell:
        given, codings = dict(entry.message.payload), self._codings
        payload = (
            oracle.encoded(coding, given[name]) if name in given else blank
            for (name, coding), blank in zip(
                codings.payload.items(), self._blank[_PAYLOAD:], strict=True
            )
        )
        kind, tag = codings.kinds.code(_kind(entry.message)), self._tags.code(entry.tag)
        return constant(kind), constant(entry.age), constant(tag), *payload

    def _retagged(self, cell: Cell, change: Callable[[Tag], Tag]) -> Cell:
        kind, age, tag, *payload = cell
        changed = tag
        for code, old in enumerate(self._tags.coded):
            if (new := self._tags.coded.index(change(old))) != code:
                changed = if_else(among(tag, 1 << code), constant(new), changed)
        return kind, age, if_else(among(kind, 1), tag, changed), *payload

    def _enqueued(
        self, cells: list[Cell], new: list[Cell], oracle: SymbolicOracle
    ) -> tuple[list[Cell], Expr]:
        def at(length: int) -> list[Cell]:
            return [*cells[:length], *new, *[self._blank] * len(cells)][: len(cells)]

        def ends_by(length: int) -> Expr:
            return oracle.simplified(among(cells[length][_KIND], 1))

        longest = max(self.buffer.capacity - len(new), 0)
        result = at(longest)
        for length in reversed(range(longest)):
            ends, pairs = ends_by(length), zip(at(length), result, strict=True)
            result = [tuple(map(if_else, [ends] * len(a), a, b)) for a, b in pairs]
        return result, ends_by(longest)

    def _message(self, code: int, payload: Sequence[Expr], oracle: SymbolicOracle) -> Message:
        """Of a cell that the move has at most shifted."""
        message: Message = self._codings.kinds.value(code)
        if not message.payload:
            return message
        fields = dict(zip(self._codings.payload, cast(list[Field], payload), strict=True))
        values = ((name, Unread(oracle, fields[name])) for name, _ in message.payload)
        return message._replace(payload=tuple(values))

    def _aged(
        self, cells: list[Cell], ageing: Callable[[Message], Ageing], oracle: SymbolicOracle
    ) -> Iterator[Cell]:
        @cache
        def cases(code: int, *payload: Expr) -> list[tuple[Expr, Ageing]]:
            return oracle.cases(partial(ageing, self._message(code, payload, oracle)))

        for kind, age, tag, *payload in cells:
            codes = bits_of(oracle.codes(kind) & ~1)
            ways = tuple((code, *case) for code in codes for case in cases(code, *payload))
            yield kind, self._older(kind, age, ways), tag, *payload


def _older(kind: Expr, age: Expr, ways: tuple[tuple[int, Expr, Ageing], ...]) -> Expr:
    """Each way is a kind of message, a condition, and how the message then ages."""
    conditions: dict[Ageing, list[Expr]] = {}
    for code, condition, ageing in ways:
        if ageing != UNTOUCHED:
            conditions.setdefault(ageing, []).append(all_of((among(kind, 1 << code), condition)))
    older = age
    for ageing, when in conditions.items():
        older = if_else(any_of(when), _turned(age, ageing), older)
    return older


def _turned(age: Expr, ageing: Ageing) -> Expr:
    turned = age
    for old in Age:
        if ageing[old] is not old:
            turned = if_else(among(age, 1 << old), constant(ageing[old]), turned)
    return turned


def _in_words(tag: Tag) -> str:
    words = [tag.rank.name.lower(), "refused" * tag.refused, "copy" * tag.is_copy]
    return " ".join(filter(None, (*words, f"from {tag.origin}" if tag.origin else "")))


def _flat(cells: Sequence[Cell]) -> list[Expr]:
    return [part for cell in cells for part in cell]


def _kind(message: Message) -> Message:
    """All of a message but the values in its payload."""
    return message._replace(payload=tuple((name, None) for name, _ in message.payload))


def _carried(world: World, channel: Channel) -> Iterable[Message]:
    chart = channel.chart
    if channel.origins:
        carried = (message for origin in channel.origins for message in _carried(world, origin))
        return [message for message in carried if chart.event(message.event) in channel.events]
    if channel is world.receiver(channel).failures:
        return [Message(event.name, channel.actor) for event in channel.events]
    if channel.outside:
        forms = [(event.name, list(event.fields)) for event in channel.events]
    else:
        sends = (
            send for block in world.spec.machines[channel.actor].blocks for send in block.sends
        )
        forms = [(s.event, list(dict(s.fields))) for s in sends if s.machine == chart.machine.name]
    origin = channel.sender if channel.sender != channel.actor else None
    return [
        chart.as_sent(Message(event, channel.actor, tuple((n, None) for n in names), origin=origin))
        for event, names in forms
    ]


def _span(cells: list[Value]) -> range:
    """Of the payloads that an outside sender tries, if they are whole numbers close together."""
    if not cells or any(type(cell) is not int for cell in cells):
        return range(0)
    numbers = whole_numbers(Domain("range", low=min(cells), high=max(cells)))
    return numbers if len(numbers) <= NARROW_IN_SUMS else range(0)


def _span_of_domains(domains: list[Domain], cells: list[Value]) -> range:
    """A machine may send any number of a range, and so may a sender that echoes it."""
    if not domains or any(domain.kind != "range" for domain in domains):
        return _span(cells)
    low, high = min(d.low for d in domains), max(d.high for d in domains)
    return whole_numbers(Domain("range", low=low, high=high))
