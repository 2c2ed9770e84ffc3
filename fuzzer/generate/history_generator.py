"""Writes one history: a run through the definition, with a network that misbehaves on the way.

Each history has its own character (how noisy it is, which faults it uses, how often it goes round
a loop), because a fault that needs ten quiet steps first never shows in uniform noise.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import TypeVar

from ...spec.model.definition import Fault, HandlerKind, Transition, Value
from ...spec.model.script import Line
from ...spec.semantics.requests import NOTHING
from ..coverage import Probe
from ..naming import without_id
from ..options import Options
from ..reference import Node, Reference
from .kinds import is_skipped
from .numbering import Numbering
from .plausibility import plausible
from .state_graph import GraphEdge, LegalMove, StateGraph
from .vocabulary import RequestTemplate

T = TypeVar("T")
Goal = Node | Transition | None

_LONGEST = 90  # lines, beyond those that the way to a goal needs
_MOST_FIRINGS = 12  # of deadlines, in one move of the clock
_MOST_KEPT = 8  # deferred requests, so that a target need not share our limit on them
_LONG_WAITS = (3601, 86401, 40 * 86400)


def _with(line: Line, fields: Mapping[str, Value]) -> Line:
    return line._replace(payload={**line.payload, **fields})


class HistoryGenerator:
    def __init__(self, graph: StateGraph, rng: Random, options: Options) -> None:
        self.lines: list[Line] = []
        self.faults: list[Probe] = []
        self._graph, self._rng, self._skip = graph, rng, options.skip
        self._vocabulary, self._unit = graph.vocabulary, graph.vocabulary.unit
        self._reference = graph.origin.fork()  # as the last line left it
        self._view = self._reference  # as it is by now, with the deadlines that are due
        self._at, self._keys = 0.0, 0
        self._past = [self._reference]  # as each line left it
        self._numbering = Numbering(rng)
        self._held: list[Line] = []
        self._refused: list[Line] = []  # of senders who go on until they get an ok
        self._marks: list[float] = []  # moments that matter, or would to a forgotten timer
        self._goal: Goal = None
        self._note_moments()
        faults = [way for fault in Fault for way in self._ways_to_cause(fault)]
        faults += [
            self._any_event, self._every_event, self._wrong_sender, self._stale, self._reuse_key,
            self._aim_clock, self._aim_clock, self._wait, self._tick, self._recall_keys,
            *self._ways_of_senders(),
        ]  # fmt: skip
        self._noise = [f for f in faults if rng.random() < 0.6] or faults
        is_short = options.concurrent or options.crashes  # for it is played many times
        self._level = rng.choice((0, 0.2) if is_short else (0, 0.2, 0.4, 0.6, 0.75))
        self._careful = rng.random() < 0.7  # noise must not bar the way to the goal
        self._pace = rng.choice((0, 0, 0.3, 0.8))  # how often time passes before a request
        self._linger = 0 if is_short else rng.choice((0, 0, 0.15, 0.5))
        legs = rng.randint(0, 2) if is_short else rng.randint(1, 5)
        self._roam(0.3, (2, 4) if is_short else (6, 12, 24))
        for leg in range(legs):
            goal = self._choose_goal(stay_alive=is_short or leg < legs - 1)
            for _ in range(rng.choice((1, 1, 1, 2) if is_short else (1, 1, 1, 2, 3, 4, 6, 11))):
                self._travel(goal)
            self._roam(0.5, (2, 4) if is_short else (3, 6, 12))
            if not is_short:
                for _ in range(rng.choice((0, 0, 2, 6))):
                    rng.choice(faults)()
            if not graph.moves_on(self._view.node) and rng.random() < 0.7:
                break
        if options.concurrent:
            self._race()
        if is_short:  # damage may show only later
            for _ in range(rng.choice((1, 1, 2, 3))):
                if edge := self._pick(self._edges()):
                    self._take(edge.move)
        for _ in range(rng.choice((1, 2, 4) if is_short else (2, 4, 8, 16))):
            rng.choice(rng.choice((faults, self._noise)))()

    def _pick(self, options: Sequence[T]) -> T | None:
        return self._rng.choice(options) if options else None

    # The way

    def _choose_goal(self, stay_alive: bool) -> Goal:
        graph, here = self._graph, self._view.node
        for _ in range(8):
            if self._rng.random() < 0.3:  # a state of the graph: deep in the data, if there is any
                node = self._rng.choice(list(graph.routes))
                if here in graph.distances(node) and (graph.moves_on(node) or not stay_alive):
                    return node
            elif (t := self._pick(graph.goals)) and here in graph.distances(t):
                ends = t.targets and all(self._is_final(t, state) for state in t.targets)
                if not (stay_alive and ends and self._rng.random() < 0.85):
                    return t
        return None

    def _is_final(self, t: Transition, state: int) -> bool:
        machines = (chart.states for chart in self._vocabulary.charts.values())
        return any(
            t.source < len(s) and t in s[t.source].transitions() and s[state].final
            for s in machines
        )

    def _travel(self, goal: Goal) -> None:
        graph, rng = self._graph, self._rng
        distances = graph.distances(goal) if goal else {}
        limit = max(_LONGEST, 4 * distances.get(self._view.node, 0))
        for _ in range(limit):
            self._goal = goal if self._careful and self._view.node in distances else None
            while rng.random() < self._level and len(self.lines) < limit:
                rng.choice(self._noise)()
            if rng.random() < self._linger and len(self.lines) < limit / 2:
                self._every_event()
            self._goal, here = None, self._view.node
            if len(self.lines) >= limit or here == goal:
                return
            if here not in distances or here not in graph.edges:
                if template := self._pick(self._vocabulary.handled(here)):
                    self._send(self._line(template), "first")
                return
            edges = [e for e in graph.edges[here] if goal in e.taken]
            onward = [e for e in graph.edges[here] if e.target in distances]
            if not edges or (onward and rng.random() < 0.1):
                nearer = [e for e in onward if distances[e.target] < distances[here]]
                edges = nearer if nearer and rng.random() < 0.85 else onward
            if not (edge := self._pick(edges)):
                return
            self._take(edge.move)
            if goal in edge.taken:
                return

    def _roam(self, chance: float, lengths: Sequence[int]) -> None:
        """Legal moves off the map, which has few instances. One that makes an instance recurs."""
        rng, again = self._rng, list[RequestTemplate]()
        if not self._vocabulary.charts.many or rng.random() >= chance or len(self.lines) > _LONGEST:
            return
        for _ in range(rng.choice(lengths)):
            if rng.random() < self._level / 2:
                rng.choice(self._noise)()
            size = len(self._view.node)
            if template := self._pick(again if again and rng.random() < 0.75 else self._handled()):
                self._send(self._line(template), "first")
                event, has_grown = without_id(template.event), len(self._view.node) > size
                again = [t for t in self._handled() if has_grown and without_id(t.event) == event][
                    -1:
                ]

    def _take(self, move: LegalMove) -> None:
        if move.template:
            if self._rng.random() < 0.25:
                self._leave_it_late()
            self._send(self._line_for(move), "first")
            if self._refused and self._rng.random() < 0.4:
                self._insist()
            return
        due, unit = self._view.due, self._unit
        if due - unit > self._at and self._rng.random() < 0.3:
            self._move_clock(due - unit)
            self._tick()
        self._move_clock(due + unit * self._rng.choice((0, 0, 0, 1, 5, 20)))
        if move.guards or self._rng.random() < 0.5:  # otherwise the scheduler is late, or absent
            self._send(Line(self._at, guards=move.guards), "tick")

    # Lines

    def _line(self, template: RequestTemplate) -> Line:
        """A new request. Its sender knows the last answer, but not what deadlines did since."""
        self._keys += 1
        if self._rng.random() < self._pace:
            later = self._at + self._unit * self._rng.randint(1, 3)
            self._move_clock(min(later, self._view.due - self._unit))
        payload = self._rng.choice(template.payloads)
        move = LegalMove(template, payload, self._rng.choice(self._vocabulary.verdicts))
        line = move.line(self._reference, f"k{self._keys}")
        if template.number:
            return _with(line, {template.number: self._numbering.next(template.sender)})
        return line

    def _line_for(self, move: LegalMove) -> Line:
        assert move.template
        return _with(self._line(move.template), move.payload)._replace(guards=move.guards)

    def _send(self, line: Line, fault: Probe, quietly: bool = False) -> None:
        line = line._replace(at=self._at)
        after = self._after(line)
        if after.node != self._view.node and (quietly or self._bars_the_way(after)):
            return
        if after.kept > _MOST_KEPT or is_skipped(
            line, self._reference, self._vocabulary, self._skip
        ):
            return
        self._add(line, fault, after)

    def _after(self, line: Line) -> Reference:
        after = self._reference.fork()
        after.play(line)
        return after

    def _add(self, line: Line, fault: Probe, after: Reference) -> None:
        answer = after.answer
        if answer and not answer.outcome.ok and self._vocabulary.template_of(line).sender.until_ok:
            self._refused.append(line)
        self._reference = self._view = after
        self._past.append(after)
        self.lines.append(line)
        self.faults.append(fault)
        if after.instance.changes:
            self._note_moments()

    def _bars_the_way(self, after: Reference) -> bool:
        return self._goal is not None and after.node not in self._graph.distances(self._goal)

    def _handled(self) -> list[RequestTemplate]:
        return self._vocabulary.handled(self._view.node)

    def _aimed(self, templates: list[RequestTemplate]) -> list[RequestTemplate]:
        return self._vocabulary.aimed(templates, self._view.node)

    def _edges(self) -> list[GraphEdge]:
        return self._graph.edges.get(self._view.node, [])

    def _requests(self) -> list[Line]:
        return [line for line in self.lines if line.event]

    def _likely_template(self) -> RequestTemplate | None:
        proper = self._aimed(self._vocabulary.proper)
        return self._pick(self._rng.choice((self._handled(), proper)) or proper)

    # The network's faults

    def _ways_to_cause(self, fault: Fault) -> list[Callable[[], None]]:
        match fault:
            case Fault.TWICE:
                return [self._resend, self._resend_old]
            case Fault.REKEYED:
                return [self._rekey] * 2 if any(t.rekeyed for t in self._vocabulary.proper) else []
            case Fault.LATE:
                return [self._hold_back, self._release]
            case Fault.UNORDERED:
                return [self._overtake]
            case Fault.LOST:
                return []  # a lost message leaves no line, so any history may have lost some

    def _resend(self) -> None:
        if sent := self._requests():
            self._send(sent[-1], "twice")

    def _resend_old(self) -> None:
        sent = self._requests()
        if line := self._pick(self._rng.choice((sent, sent[:3], sent[-3:]))):
            guards = self._rng.choice((line.guards, *self._vocabulary.verdicts))
            self._send(line._replace(guards=guards), "twice")

    def _rekey(self) -> None:
        sent = [line for line in self._requests() if self._vocabulary.template_of(line).rekeyed]
        if line := self._pick(self._rng.choice((sent, sent[-1:]))):
            self._keys += 1
            self._send(line._replace(key=f"k{self._keys}"), "rekeyed")

    def _hold_back(self) -> None:
        if template := self._pick(self._handled()):
            self._held.append(self._line(template))

    def _release(self) -> None:
        if self._held:
            self._send(self._held.pop(self._rng.randrange(len(self._held))), "late")
        elif (before := self._graph.routes.get(self._view.node)) and (
            template := self._pick(self._vocabulary.handled(before[0]))
        ):
            line = self._line(template)
            self._send(line._replace(seen=line.seen and line.seen - 1), "late")

    def _overtake(self) -> None:
        edge = self._pick(self._edges())
        if edge and (template := self._pick(self._vocabulary.handled(edge.target))):
            self._send(self._line(template), "early")
            if edge.move.template:
                self._held.append(self._line(edge.move.template))

    # The senders' faults

    def _any_event(self) -> None:
        if template := self._likely_template():
            self._send(self._line(template), "first")

    def _every_event(self) -> None:
        """Those that leave the state as it is, so that all of them get to try it."""
        proper = self._rng.random() < 0.5
        intruders = [] if proper else self._intruders()
        templates = intruders or self._aimed(self._vocabulary.proper)
        fault: Probe = "wrong-sender" if intruders else "first"
        for template in self._rng.sample(templates, min(len(templates), 6)):
            self._send(self._line(template), fault, quietly=True)

    def _intruders(self) -> list[RequestTemplate]:
        wanted = {template.event for template in self._handled()}
        intruders = self._aimed(self._vocabulary.intruders)
        timely = [template for template in intruders if template.event in wanted]
        return self._rng.choice((timely, intruders))

    def _wrong_sender(self) -> None:
        if template := self._pick(self._intruders()):
            self._send(self._line(template), "wrong-sender")

    def _stale(self) -> None:
        if (template := self._likely_template()) and (line := self._line(template)).seen:
            back = self._rng.choice((1, 2, self._rng.randint(1, line.seen)))
            self._send(line._replace(seen=max(line.seen - back, 0)), "stale-seen")

    def _recall_keys(self) -> None:
        """The oldest keys, for a move that would work: only a receipt stands in its way."""
        for old in [line for line in self.lines if line.key][:3]:
            keyed = [template for template in self._handled() if template.keyed]
            self._send_under(old, self._pick(keyed))

    def _reuse_key(self) -> None:
        old = self._pick([line for line in self.lines if line.key])
        every = self._aimed(self._vocabulary.every)
        same = [
            each for each in every if old and without_id(each.event) == without_id(old.event or "")
        ]
        self._send_under(old, self._rng.choice((self._likely_template(), self._pick(same))))

    def _send_under(self, old: Line | None, template: RequestTemplate | None) -> None:
        if old and template and template.keyed:
            line = self._line(template)._replace(key=old.key)
            differs = (line.event, line.by, line.payload) != (old.event, old.by, old.payload)
            self._send(line, "reused-key" if differs else "twice")

    def _ways_of_senders(self) -> list[Callable[[], None]]:
        """Those that the definition calls for. Each is there twice, for it is what was promised."""
        proper, ways = self._vocabulary.proper, []
        if any(template.number for template in proper):
            ways.append(self._out_of_date)
        if any(template.echoes for template in proper):
            ways.append(self._old_echo)
        if any(template.sender.until_ok for template in proper):
            ways.append(self._insist)
        if any(t.kind is HandlerKind.DEFER for t in self._graph.goals):
            ways.append(self._too_early)
        return ways * 2

    def _out_of_date(self) -> None:
        template = self._likely_template()
        if template and template.number and (number := self._numbering.earlier(template.sender)):
            self._send(_with(self._line(template), {template.number: number}), "out-of-date")

    def _old_echo(self) -> None:
        if template := self._likely_template():
            now = template.echoed(self._view)
            old = [echoed for then in self._past if (echoed := template.echoed(then)) != now]
            if old:
                echoed = self._rng.choice((old[-1], self._rng.choice(old)))
                self._send(_with(self._line(template), echoed), "old-echo")

    def _insist(self) -> None:
        if self._refused:
            self._send(self._refused.pop(self._rng.randrange(len(self._refused))), "resent")

    def _too_early(self) -> None:
        """Several, so that the order in which they are let through shows."""
        deferring = [
            e.move for e in self._edges() if any(t.kind is HandlerKind.DEFER for t in e.taken)
        ]
        events = {move.template.event for move in deferring if move.template}
        templates = [t for t in self._aimed(self._vocabulary.proper) if t.event in events]
        for _ in range(self._rng.randint(1, 3)):
            if template := self._pick(templates):
                self._send(self._line(template), "early")

    def _race(self) -> None:
        """Two requests at once: a copy, a rival, or the scheduler at a deadline."""
        rng, moves = self._rng, [edge.move for edge in self._edges() if edge.move.template]
        if not (template := self._likely_template()):
            return
        other, move = self._line(template), self._pick(moves)
        first = self._line_for(move) if move else self._line(template)
        rivals = [self._line_for(each) for each in (move, rng.choice(moves))] if move else []
        pair = [first, rng.choice((first, other, *rivals))]
        if self._view.due < math.inf and rng.random() < 0.3:
            self._move_clock(self._view.due)
            pair = rng.choice((pair, [first, Line()], [first, Line()], [Line(), Line()]))
        first, second = (line._replace(at=self._at) for line in rng.sample(pair, 2))
        pair = [first, second._replace(concurrent=True)]
        origin, vocabulary = self._graph.origin, self._vocabulary
        kept = list(plausible([*self.lines, *pair], vocabulary, origin, self._skip))
        if kept[len(self.lines) :] == pair:
            for line in pair:
                self._add(line, "first", self._after(line))

    # The clock

    def _note_moments(self) -> None:
        at, due = self._view.at, self._view.due
        entries = self._view.entry_times()
        fresh = [since + wait for since in entries for wait in self._vocabulary.durations]
        if due < math.inf:  # twice, so that they are aimed at more often
            fresh += [due, *(due + grace for grace in self._vocabulary.graces)] * 2
        self._marks = [mark for mark in self._marks[-12:] if mark >= at] + sorted(fresh)[:8]

    def _aim_clock(self) -> None:
        """Just before, on or just after a deadline or the end of a grace period."""
        if mark := self._pick([mark for mark in self._marks if mark >= self._at]):
            self._move_clock(mark + self._unit * self._rng.choice((-1, 0, 0, 1)))
            self._rng.choice((self._tick, self._any_event, self._any_event))()

    def _leave_it_late(self) -> None:
        """To the last moment for a move in this state, or the first at which it is too late."""
        since = max(self._view.entry_times(), default=self._at)
        ends = (self._view.due, *(since + grace for grace in self._vocabulary.graces))
        if end := self._pick([end for end in ends if self._at < end < math.inf]):
            self._move_clock(end - self._unit * self._rng.choice((1, 1, 0)))

    def _wait(self) -> None:
        room = min(self._view.due - self._at, 600) / self._unit
        short = self._unit * self._rng.randint(1, max(int(room) - 1, 1))
        wait = short if self._rng.random() < 0.7 else self._rng.choice(_LONG_WAITS)
        self._move_clock(self._at + wait)

    def _tick(self) -> None:
        guards = self._rng.choice(self._vocabulary.verdicts) if self._graph.tick_guards else NOTHING
        self._send(Line(guards=guards), "tick")

    def _move_clock(self, to: float) -> None:
        view, to = self._view.fork(), round(to, 6)
        for _ in range(_MOST_FIRINGS):
            if view.due > to:
                break
            view.play(Line(view.due))
        if self._bars_the_way(view):
            return
        if (to := min(to, max(view.at, view.due - self._unit))) > self._at:
            self._view, self._at = view, to
            self._note_moments()
