"""Scripts: requests and clock ticks as JSON Lines, for runs, counterexamples and fuzz failures."""

import json
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

from ..printing import json_value
from ..problems import LoadError, Position, Problem, suggest
from ..semantics.instance import Charts
from ..semantics.requests import NOTHING, Request
from .definition import Domain, Spec, Value
from .durations import HOW_TO_WRITE, format_duration, parse_duration

MAX_ERRORS = 100
MAX_SECONDS = 1e11


class Line(NamedTuple):
    """A request, or with no `event` a scheduler tick."""

    at: float | None = None  # seconds since creation; None leaves the clock where it is
    event: str | None = None
    by: str | None = None
    key: str | None = None
    seen: int | None = None
    payload: Mapping[str, Value] = NOTHING
    guards: Mapping[str, bool] = NOTHING
    reason: str | None = None
    concurrent: bool = False  # a fuzz target gets it at the same moment as the line before

    @property
    def title(self) -> str:
        """`paid by provider`"""
        return f"{self.event} by {self.by}" if self.by else self.event or ""

    @property
    def tokens(self) -> list[str]:
        """Its `key` and `seen`, in words."""
        given = {"key": self.key, "seen": self.seen}
        return [f"{name} {value}" for name, value in given.items() if value is not None]

    @property
    def request(self) -> Request | None:
        if self.event is None:
            return None
        return Request(self.event, self.by, self.payload, self.key, self.seen, self.reason)


class Script(NamedTuple):
    lines: tuple[Line, ...] = ()
    data: Mapping[str, Value] = NOTHING
    relay: bool = True  # whether one machine's sends reach another without a line for them
    guards: Mapping[str, bool] = NOTHING  # the verdicts at creation


def _is_verdicts(value: Value) -> bool:
    return isinstance(value, dict) and all(type(verdict) is bool for verdict in value.values())


class _LineField(NamedTuple):
    fits: Callable[[Value], bool]
    kind: str
    example: str


_GUARDS = _LineField(_is_verdicts, "an object of true and false", '{"in_stock": true}')
_LINE = {
    "at": _LineField(lambda v: type(v) in (str, int, float), "a duration or seconds", '"3m10s"'),
    "event": _LineField(lambda v: type(v) is str, "text", '"paid"'),
    "by": _LineField(lambda v: type(v) is str, "text", '"provider"'),
    "key": _LineField(lambda v: type(v) is str, "text", '"P-4"'),
    "seen": _LineField(lambda v: type(v) is int, "a whole number", "0"),
    "with": _LineField(lambda v: type(v) is dict, "an object", '{"amount": 40}'),
    "guards": _GUARDS,
    "concurrent": _LineField(lambda v: type(v) is bool, "true or false", "true"),
    "reason": _LineField(lambda v: type(v) is str, "text", '"asked by phone"'),
}
_CREATE = {
    "data": _LineField(lambda v: type(v) is dict, "an object", '{"amount": 40}'),
    "relay": _LineField(lambda v: type(v) is bool, "true or false", "false"),
    "guards": _GUARDS,
}
_EXAMPLE = 'write one JSON object on each line, such as {"event": "paid", "by": "provider"}'


def parse_script(text: str, file: str = "<script>", spec: Spec | None = None) -> Script:
    """Raises LoadError, with what is wrong on every line.

    A number for one of the decimals of `spec` is read from its text, and any other as JSON is.
    """
    charts = Charts(spec) if spec and spec.has_decimals else None
    lines, problems = list[Line](), list[Problem]()
    creation: dict[str, Value] | None = None
    now, is_first = 0.0, True
    for number, row in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if not row.strip():
            continue
        at = Position(file, number, 1)
        try:
            fields = _decode(row, at)
            if "create" in fields:
                creation = _creation(fields, is_first, at)
                if charts and "data" in creation:
                    creation["data"] |= _decimal_data(charts.spec, row)
            else:
                line = _line(fields, now, at)
                if charts and line.event and line.payload:
                    decimals = _decimal_fields(charts, line.event, row)
                    line = line._replace(payload={**line.payload, **decimals})
                lines.append(line)
                now = line.at or now
        except LoadError as error:
            problems += error.problems
        is_first = False
        if len(problems) >= MAX_ERRORS:
            break
    if problems:
        raise LoadError(*problems)
    return Script(tuple(lines), **creation or {})


def _decimal_data(spec: Spec, row: str) -> dict[str, Value]:
    written = json.loads(row, parse_float=str)["create"]["data"]
    variables = ((m, v) for m in spec.machines.values() for v in m.variables)
    domains = {name: v.domain for m, v in variables for name in (v.name, spec.qualified(m, v.name))}
    return _decimals(written, domains)


def _decimal_fields(charts: Charts, event: str, row: str) -> dict[str, Value]:
    chart, name = charts.address(event)
    known = chart.event(name) if chart else None
    return _decimals(json.loads(row, parse_float=str)["with"], known.fields if known else {})


def _decimals(written: Mapping[str, Value], domains: Mapping[str, Domain]) -> dict[str, Value]:
    exact = (name for name, domain in domains.items() if domain.kind == "decimal")
    return {name: domains[name].taken(written[name]) for name in exact if name in written}


def script_rows(script: Script) -> list[dict[str, Value]]:
    """The JSON object of each line, without the fields that have their default."""
    creation = _given(data=json_value(dict(script.data)), guards=dict(script.guards))
    if not script.relay:
        creation["relay"] = False
    rows = [{"create": creation}] if creation else []
    for line in script.lines:
        at, event, by, key, seen, payload, guards, reason, concurrent = line
        clock = None if at is None else format_duration(at)
        head = _given(at=clock, event=event, by=by, key=key, seen=seen)
        tail = _given(guards=dict(guards), reason=reason, concurrent=concurrent or None)
        rows.append(head | _given(**{"with": json_value(dict(payload))}) | tail)
    return rows


def write_script(script: Script) -> str:
    """The text that `parse_script` reads back as `script`."""
    return "".join(json.dumps(row) + "\n" for row in script_rows(script))


def unknown_guards(script: Script, spec: Spec, file: str) -> list[Problem]:
    """Warnings, not errors: one script may serve a definition before and after its repair."""
    declared = [(m, name) for m in spec.machines.values() for name in m.guards]
    known = {form for m, name in declared for form in (name, spec.qualified(m, name))}
    given = {*script.guards, *(name for line in script.lines for name in line.guards)}
    given = {re.sub(r"\[.*\]\.", ".", name) for name in given}  # without the id of an instance
    where = Position(file)
    return [
        Problem("unknown-name", f"unknown guard `{name}`", where, suggest(name, known), "warning")
        for name in sorted(given - known)
    ]


def _given(**fields: Value) -> dict[str, Value]:
    return {name: value for name, value in fields.items() if value not in (None, {})}


def _refuse(at: Position, message: str, fix: str) -> NoReturn:
    raise LoadError(Problem("syntax", message, at, fix)) from None


def _decode(row: str, at: Position) -> dict[str, Value]:
    def unique(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for name, value in pairs:
            if name in found:
                _refuse(at, f"`{name}` is given twice", "remove one of them")
            found[name] = value
        return found

    def constant(word: str) -> NoReturn:
        _refuse(at, f"`{word}` is not a JSON number", "write a plain number")

    try:
        fields = json.loads(row, object_pairs_hook=unique, parse_constant=constant)
    except LoadError:
        raise
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
        _refuse(at._replace(column=error.colno), f"the line is not JSON: {cause}", _EXAMPLE)
    except (ValueError, RecursionError):
        _refuse(at, "the line is nested too deeply, or has too long a number", _EXAMPLE)
    if not isinstance(fields, dict):
        _refuse(at, "the line is not a JSON object", _EXAMPLE)
    return fields


def _checked(
    fields: Mapping[str, Value], known: Mapping[str, _LineField], at: Position
) -> dict[str, Value]:
    """The fields that are given. A null is as good as none."""
    problems = []
    for name, value in fields.items():
        if name not in known:
            fix = suggest({"payload": "with", "actor": "by"}.get(name, name), known)
            problems.append(Problem("unknown-name", f"unknown field `{name}`", at, fix))
        elif value is not None and not known[name].fits(value):
            message = f"`{name}` must be {known[name].kind}, not {json.dumps(value):.60}"
            fix = f'write, for example, "{name}": {known[name].example}'
            problems.append(Problem("syntax", message, at, fix))
    if problems:
        raise LoadError(*problems)
    return {name: value for name, value in fields.items() if value is not None}


def _creation(fields: Mapping[str, Value], is_first: bool, at: Position) -> dict[str, Value]:
    if not is_first or len(fields) > 1 or not isinstance(fields["create"], dict):
        message = "`create` must be an object that stands alone on the first line"
        _refuse(at, message, 'start the script with {"create": {"data": {"amount": 40}}}')
    return _checked(fields["create"], _CREATE, at)


def _line(fields: Mapping[str, Value], now: float, at: Position) -> Line:
    given = _checked(fields, _LINE, at)
    if "at" in given:
        written = given["at"]
        seconds = parse_duration(written) if isinstance(written, str) else written
        if seconds is None or not 0 <= seconds <= MAX_SECONDS:
            _refuse(at, f"`at` cannot be {json.dumps(written):.60}", HOW_TO_WRITE)
        if seconds < now:
            message = f"`at` goes back from {format_duration(now)} to {format_duration(seconds)}"
            _refuse(at, message, "`at` counts from creation, not from the line before")
        given["at"] = float(seconds)
    return Line(payload=given.pop("with", NOTHING), **given)
