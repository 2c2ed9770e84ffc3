"""Plays a finding's trace in real time, which shares only the step function with the search."""

from stateward.spec.model.terms import at
from stateward.spec.semantics.evaluate import compile_condition
from stateward.spec.semantics.instance import Charts, Instance
from stateward.spec.semantics.step import EndlessLoopError, OutOfRangeError


def assert_replays(spec, finding):
    script, verdicts = finding.run.script, {}

    def guard(chart, name, data, request):
        return verdicts.get(chart.qualified(name), False)

    instance = Instance(Charts(spec), {}, guard, script.relay)
    verdicts = script.guards
    try:
        instance.create(script.data, 0.0)
    except ValueError:
        assert finding.code in ("out-of-range", "endless-loop") or watches(spec)
        return
    answers = []
    for line in script.lines:
        verdicts = line.guards
        if line.request:
            answers.append(instance.handle(line.request, line.at))
        else:
            instance.advance(line.at)
    if watches(spec):
        return  # the executor takes such an `always` within the line, past the trace's end
    requests = [step for step in finding.trace if step.kind in ("deliver", "redeliver")]
    assert [answer.outcome for answer in answers] == [step.outcome for step in requests]
    made = steps_of(
        c for c in instance.changes if c.request or c.step.microsteps[:1] != start_of(c)
    )
    moves = [s for s in finding.trace if s.kind == "deadline" or s.outcome == "applied"]
    for place, step in reversed(list(enumerate(moves, 1))):
        length, times = step.repeats or (0, 0)
        moves[place:place] = moves[place - length : place] * times
    assert made[: len(moves)] == [(step.target, step.actions) for step in moves]
    if len(made) == len(moves):  # otherwise another deadline fell due at the very same moment
        assert_fault(spec, finding, instance, answers)


def start_of(change):
    return (change.chart.start,)


def steps_of(changes):
    """The states and actions of each, where one takes in the deferred requests that it recalls."""
    steps = []
    for change in changes:
        earlier = steps.pop()[1] if change.recalled else ()
        steps.append(
            (tuple(change.chart.keys(change.step.after.active)), earlier + change.step.actions)
        )
    return steps


def watches(spec):
    return bool(Charts(spec).watchers)


def assert_fault(spec, finding, instance, answers):
    code, last = finding.code, finding.trace[-1] if finding.trace else None
    own = [
        instance.machines[a]
        for a in instance.machines
        if spec.machine_at(a).name == finding.machine
    ]
    kept = [request for timed in own for request in timed.deferred]
    if last and last.recalled:
        recalled = [c for c in instance.changes if c.recalled][-len(last.recalled) :]
        told = [(offer.event, offer.outcome) for offer in last.recalled]
        assert [(c.recalled.message.event, c.step.outcome) for c in recalled] == told
        if code in (
            "duplicate-applied",
            "stale-applied",
            "fact-dropped",
            "out-of-range",
            "endless-loop",
        ):
            return
    if code in ("duplicate-applied", "duplicate-refused"):
        original = finding.trace[last.sent_at]
        assert last.kind == "redeliver"
        assert last.event == finding.subject
        assert original.event == last.event or original.sends or last.sent_at < 0
        assert answers[-1].outcome.ok == (code == "duplicate-applied")
    elif code == "stale-applied":
        assert last.stale
        arrival = [change for change in instance.changes if change.request][-1]
        assert any(t.kind == "on" for t in arrival.step.chosen)
    elif code == "fact-dropped" and "deferred for ever" in finding.message:
        assert finding.subject in [request.message.event for request in kept]
    elif code == "fact-dropped":
        assert answers[-1].outcome not in ("applied", "ignored", "deferred")
    elif code in ("order-matters", "edit-not-fenced"):
        assert last.kind != "deliver" or answers[-1].outcome.ok
    elif code in ("out-of-range", "endless-loop") and last.kind == "deadline":
        kind = OutOfRangeError if code == "out-of-range" else EndlessLoopError
        assert isinstance(instance.changes[-1].step.error, kind)
    elif code in ("out-of-range", "endless-loop"):
        assert ("cannot be" if code == "out-of-range" else "never settle") in answers[-1].detail
    elif code in ("cannot-finish", "waits-forever", "may-stall"):
        keys = (instance.charts[finding.machine].keys(timed.state.active) for timed in own)
        assert any(set(active) <= set(finding.states) for active in keys)
    elif code == "illegal-pair":
        ((first, a), (second, b), _), *_ = (p for p in spec.illegal if p[0][0] is not p[1][0])
        seen = Seen(instance, finding)
        assert any(a.index in member.active for member in seen.members(first.name))
        assert any(b.index in member.active for member in seen.members(second.name))
    else:
        rule = next(rule for rule in spec.rules if rule.name == finding.subject)
        seen, many = Seen(instance, finding), spec.about_each(rule)
        readers = (a for a in instance.machines if spec.machine_at(a).name == many)
        goals = [at(a, many, rule.goal.term) for a in readers] if many else [rule.goal.term]
        assert (rule.kind == "never") in [compile_condition(goal, "")(seen) for goal in goals]


class Seen:
    def __init__(self, instance, finding):
        self.peer, self.changes, self.trace = instance.peer, instance.changes, finding.trace
        self.spec, self.addresses = instance.charts.spec, list(instance.machines)

    def members(self, machine):
        return [self.peer(a) for a in self.addresses if self.spec.machine_at(a).name == machine]

    def count(self, machine, action, successes):
        mine = (change for change in self.changes if change.chart.machine.name == machine)
        failures = sum(
            step.failed.count(action)
            for step in self.trace
            if self.spec.machine_at(step.machine).name == machine
        )
        return sum(change.step.actions.count(action) for change in mine) - successes * failures
