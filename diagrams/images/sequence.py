"""A counterexample as a sequence diagram: DOT for `render(..., placed=True)`."""

from ...checker.report import Finding, TraceStep
from ...checker.traces.phrases import assumed, cause_of, count, time_of, times_of, work
from ...spec.model.addresses import parts_of
from ...spec.model.definition import Spec
from ...spec.printing import show_value
from ...spec.semantics.nesting import start_plan
from ..flights import Flight, flights
from ..theme import Theme
from .canvas import Canvas, Point, TextRow, between, extent, rows

_KEPT = 30  # steps at either end of a long trace
_CLOCK = ""  # the name of its lifeline, which nothing else can have


def write(spec: Spec, finding: Finding, theme: Theme, captioned: bool = True) -> str:
    return str(_Sequence(spec, finding, theme, captioned).canvas.graph.source)


def _padded(text: list[TextRow]) -> Point:
    width, height = extent(text)
    return max(width + 16, 54), height + 10


def _first_states(spec: Spec, address: str) -> str:
    states = spec.machine_at(address).states
    return ", ".join(sorted(states[s].key for s in start_plan(states).after if states[s].is_leaf))


def _lifelines(spec: Spec, finding: Finding, flights: list[Flight]) -> list[str]:
    """One for each machine, and then one for each instance that has a part in the trace."""
    started = (name for name, _ in finding.run.start) if finding.run else ()
    named = {*started, *(s.machine for s in finding.trace), *(f.machine for f in flights)}
    single = [name for name, machine in spec.machines.items() if not machine.many]
    return single + sorted(
        named.difference(single), key=lambda name: (parts_of(name)[0], len(name), name)
    )


class _Sequence:
    """Each step has a row, by its number. Row 0 is the start, and the last row is the foot."""

    def __init__(self, spec: Spec, finding: Finding, theme: Theme, captioned: bool) -> None:
        self.canvas, self._theme = Canvas(theme.paper), theme
        self._spec, self._finding = spec, finding
        self._last = last = len(finding.trace)
        self._steps = {
            n: step for n, step in enumerate(finding.trace, 1) if n <= _KEPT or n > last - _KEPT
        }
        self._flights = [
            f
            for f in flights(spec, finding.trace)
            if f.sent in self._steps or f.ended in self._steps
        ]
        start = finding.run.start if finding.run else ()
        self._boxes = {(0, name): rows(", ".join(keys), theme.ink, 12) for name, keys in start}
        self._boxes |= {(n, s.machine): self._state(s) for n, s in self._steps.items() if s.source}
        self._times = times_of(finding.trace)
        for number, step in self._steps.items():
            for address in step.spawns:
                self._boxes[number, address] = rows(_first_states(spec, address), theme.ink, 12)
        self._machines = _lifelines(spec, finding, self._flights)
        self._words = {n: self._cause(n, step) for n, step in self._steps.items()}
        self._words[0] = rows("start", theme.faint)
        if hidden := last - len(self._steps):
            self._words[_KEPT + 1] = rows(f"… {count(hidden, 'step')} left out", theme.faint)
        self._x = self._columns()
        self._y = self._rows()
        self._frame()
        for number, step in self._steps.items():
            if step.kind == "deadline":
                timer = Flight(_CLOCK, step.machine, f"after {step.event}", number, number)
                self._arrow(timer, theme.deadline)
        for flight in sorted(self._flights, key=lambda f: f.ended != f.sent):
            self._arrow(flight, theme.ink if flight.ended == flight.sent else theme.late)
        self._caption(captioned)

    def _cause(self, number: int, step: TraceStep) -> list[TextRow]:
        words = cause_of(step, self._spec.is_system, self._finding.code == "stale-applied")
        last = number == self._last
        text = rows(f"{number}. {words}", self._theme.fault if last else self._theme.ink, bold=last)
        time = self._times[number - 1]
        return text + (rows(time, self._theme.deadline, 10) if time else [])

    def _state(self, step: TraceStep) -> list[TextRow]:
        stays = (
            f"{step.outcome or 'stays'} in "
            if step.source == step.target and step.kind != "start"
            else ""
        )
        notes = [f"the deferred {offer.event} is {offer.outcome}" for offer in step.recalled]
        notes += [
            note
            for note in (*work(step), assumed(step))
            if not note.startswith(("sends ", "spawns "))
        ]
        text = rows(stays + ", ".join(step.target), self._theme.ink, 12)
        return text + [row for note in notes for row in rows(note, self._theme.faint, 10)]

    def _title(self, lane: str) -> list[TextRow]:
        return rows(lane or "clock", self._theme.ink, 12, 18, bold=True)

    def _columns(self) -> dict[str, float]:
        """Slow senders stand next to the machines, so whatever overtakes a message crosses it."""
        machines = self._machines
        slow = {f.sender for f in self._flights if f.ended != f.sent}
        lanes = [*dict.fromkeys(f.sender for f in self._flights if f.sender not in machines)]
        if any(step.kind == "deadline" for step in self._steps.values()):
            lanes.append(_CLOCK)
        lanes = [*sorted(lanes, key=slow.__contains__), *machines]
        edge = max(extent(text)[0] for text in self._words.values()) + 10
        columns, room = dict[str, float](), 0.0
        for lane in lanes:
            boxes = [text for (_, name), text in self._boxes.items() if name == lane]
            half = max(_padded(text)[0] for text in (self._title(lane), *boxes)) / 2
            labels = [f.label for f in self._flights if lane in (f.sender, f.machine)]
            wanted = max((extent(rows(label, ""))[0] for label in labels), default=0)
            gap = max(room, wanted, 60) + 30 if columns and lane in machines else max(room - 50, 16)
            columns[lane] = edge + gap + half
            edge, room = columns[lane] + half, wanted
        return columns

    def _rows(self) -> dict[int, float]:
        heights = {n: extent(text)[1] for n, text in sorted(self._words.items())}
        for (number, _), text in self._boxes.items():
            heights[number] = max(heights[number], _padded(text)[1])
        places, bottom = {}, max(_padded(self._title(lane))[1] for lane in self._x) / 2
        for number, height in (*heights.items(), (self._last + 1, 0)):
            places[number] = bottom + 16 + max(height, 24) / 2
            bottom += 16 + max(height, 24)
        return places

    def _frame(self) -> None:
        canvas, theme = self.canvas, self._theme
        for lane, x in self._x.items():
            foot = x, self._y[self._last + 1]
            canvas.line([(x, 0), foot], color=theme.faint, penwidth="0.6")
            title = self._title(lane)
            fill = theme.end if lane in self._machines else theme.paper
            look = {"style": "filled", "fillcolor": fill, "color": theme.ink}
            canvas.box((x, 0), _padded(title), title, **look)
        for number, text in self._words.items():
            canvas.text((0, self._y[number]), text, f"step{number}", left=True)
        for (number, lane), text in self._boxes.items():
            look = {"style": "rounded,filled", "fillcolor": theme.state, "color": theme.faint}
            if number == self._last:
                look |= {"fillcolor": theme.fault_fill, "color": theme.fault, "penwidth": "2.5"}
            at = self._x[lane], self._y[number]
            canvas.box(at, _padded(text), text, f"step{number}", **look)

    def _port(self, lane: str, number: int, side: int) -> Point:
        """Where an arrow meets a lifeline, or the state on it. `side` is 1 for the right."""
        text = self._boxes.get((number, lane))
        half = _padded(text)[0] / 2 if text else 0
        return self._x[lane] + side * half, self._y[number if number in self._y else _KEPT + 1]

    def _arrow(self, flight: Flight, colour: str) -> None:
        canvas, theme = self.canvas, self._theme
        colour = theme.fault if flight.ended == self._last else colour
        own = flight.sender == flight.machine
        side = 1 if self._x[flight.machine] >= self._x[flight.sender] else -1
        start = self._port(flight.sender, flight.sent, side)
        end = self._port(flight.machine, flight.ended or self._last + 1, side if own else -side)
        arrives = flight.ended is not None and not flight.lost
        if not arrives:
            end = (end[0] + 50 if own else between(start, end, 0.7)[0]), end[1]
        tag, words = f"step{flight.ended or flight.sent}", flight.label
        if not arrives:
            words += " (lost)" if flight.lost else " (still in flight)"
        text = rows(words, colour, wrap=28 if arrives else 18)
        style = "dashed" if flight.copy else "solid" if flight.ended else "dotted"
        bend = max(start[0], end[0]) + 50
        path = [start, (bend, start[1]), (bend, end[1]), end] if own else [start, end]
        canvas.line(path, tag, arrives, color=colour, style=style, penwidth="1.3")
        if flight.lost:
            for tilt in (-5, 5):
                cross = [(end[0] - 5, end[1] - tilt), (end[0] + 5, end[1] + tilt)]
                canvas.line(cross, tag, color=colour, penwidth="2.2")
        width, height = extent(text)
        if own:
            canvas.text((bend, (start[1] + end[1]) / 2), text, tag, left=True)
        elif start[1] == end[1]:
            canvas.text((start[0] + side * (width / 2 + 6), start[1] - height / 2 - 2), text, tag)
        else:
            spots = [between(start, end, share / 20) for share in (10, 12, 8, 14, 6, 16, 4)]
            level = [self._y[f.sent] for f in self._flights if f.ended == f.sent in self._y]
            level += [self._y[n] for n, step in self._steps.items() if step.kind == "deadline"]
            spots.sort(key=lambda at: any(abs(at[1] - y) < height / 2 + 6 for y in level))
            at = next((at for at in spots if canvas.is_free(at, (width, height))), spots[0])
            canvas.text(at, text, tag, style="filled", fillcolor=theme.paper)

    def _caption(self, has_message: bool) -> None:
        finding, theme = self._finding, self._theme
        wrap = max(int(max(self._x.values()) / 6), 50)
        where = f"after step {self._last}" if self._last else "from the start"
        if finding.run and finding.run.until:
            where += f", {time_of(finding.run.until)}"
        text = rows(f"{finding.severity}[{finding.code}] {where}", theme.fault, 12, wrap, True)
        if has_message:
            text += rows(finding.message, theme.ink, 12, wrap)
        if finding.run:
            for name, value in finding.run.inputs:
                text += rows(f"given {name} = {show_value(value)}", theme.faint, wrap=wrap)
        at = 0, self._y[self._last + 1] + 16 + extent(text)[1] / 2
        self.canvas.text(at, text, "caption", left=True)
