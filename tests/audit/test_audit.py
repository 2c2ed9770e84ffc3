"""What an audit finds, and that it accuses no history that the executor itself made."""

import random
from itertools import pairwise

import pytest
from places import EXAMPLES

import stateward
from stateward.audit.audit import audit
from stateward.audit.logs.rows import Log, LogRow, Said
from stateward.cli.reports.audit import as_json
from stateward.spec.loading.load import load_text
from stateward.spec.semantics.requests import inputs

ORDER, HOLD = (stateward.load(EXAMPLES / f"{name}.yaml") for name in ("order", "seat-hold"))
STATES = ("PLACED", "ACCEPTED", "PREPARING", "READY", "PICKED_UP", "DELIVERED")
EVENTS = ("created", "accept", "prepare", "ready", "pick_up", "deliver")
SHAPES = {
    "pairs": lambda source, target, event: Said("", source, target),
    "statuses": lambda source, target, event: Said(target=target),
    "events": lambda source, target, event: Said(event=event),
}


def run(spec, history, **options):
    """Rows such as `A>B`, `B`, `!event`, each with an optional `/by`, `#key` and `@seconds`."""
    rows = []
    for line, text in enumerate(history.split(), 1):
        word, _, at = text.partition("@")
        word, _, key = word.partition("#")
        word, _, by = word.partition("/")
        word, _, event = word.partition("!")
        source, _, target = word.rpartition(">")
        rows.append(LogRow(float(at or line), line, "1", key, Said("", source, target, event, by)))
    return audit(spec, Log("log", rows), **{"tolerance": 1} | options)


def found(spec, history, **options):
    faults = run(spec, history, **options).faults.items()
    return sorted((line, fault.code) for fault, tally in faults for line, _ in tally.rows)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_day_of_orders_has_exactly_its_hundred_bad_late_messages(shape):
    rng, rows = random.Random(2), []
    bad = set(rng.sample(range(50_000), 100))
    life = list(zip(("", *STATES), STATES, EVENTS, strict=False))
    lives = {}
    for stop in range(1, 7):
        cancel = [(STATES[stop - 1], "CANCELLED", "cancel")] if stop < 5 else life[stop:]
        late = ("CANCELLED", "DELIVERED", "deliver")
        late = late if stop < 5 else ("DELIVERED", "CANCELLED", "cancel")
        lives[stop] = [SHAPES[shape](*move) for move in (*life[:stop], *cancel, late)]
    for order in range(50_000):
        saids, at = lives[rng.randrange(1, 7)], rng.randrange(80_000)
        for step, said in enumerate(saids if order in bad else saids[:-1]):
            rows.append(LogRow(at + 61 * step, len(rows), str(order), "", said))
    report = as_json(audit(ORDER, Log("day", rows[::-1])), 400, 100)
    assert {int(s["id"]) for f in report["findings"] for s in f["samples"]} == bad
    assert sum(report["totals"].values()) == report["totals"]["illegal-move"] == 100
    assert (report["cost"], report["late"]["count"], report["instances"]) == (40_000, 100, 50_000)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("READY>picked-up Picked_Up>delivered", []),
        ("NEW>PLACED PLACED>ACCEPTED PLACED>ACCEPTED", []),
        ("!ready !pick-up !deliver !deliver", []),
        ("PREPARING@5 PLACED@5 READY@5 ACCEPTED@5 PICKED_UP@6", []),
        ("PLACED>ACCEPTED PREPARING>READY READY>PICKED_UP", [(2, "broken-chain")]),
        ("PLACED>ACCEPTED PLACED>CANCELLED ACCEPTED>PREPARING", [(2, "broken-chain")]),
        ("PLACED ACCEPTED PREPARING READY ACCEPTED PICKED_UP DELIVERED", [(5, "illegal-move")]),
        ("PLACED READY PICKED_UP DELIVERED", [(2, "illegal-move")]),
        ("PICKED_UP CANCELLED DELIVERED", [(2, "illegal-move")]),
        ("!accept !ready !pick_up !deliver", [(2, "illegal-move")]),
        ("NEW>READY READY>PICKED_UP", [(1, "illegal-move")]),
        (">READY READY>PICKED_UP", [(1, "illegal-move")]),
        ("READY!created PICKED_UP", [(1, "illegal-move")]),
        ("PLACED>ACCEPTED#1 PLACED>ACCEPTED#1", []),
        ("PLACED>ACCEPTED#1 PLACED>ACCEPTED#2 PLACED>ACCEPTED#2", [(2, "broken-chain")]),
        ("PLACED>ACCEPTED#1@5 PLACED>ACCEPTED#2@5", [(2, "broken-chain")]),
        ("PLACED>ACCEPTED!cancel", [(1, "illegal-move")]),
        ("PLACED>LOST LOST>READY READY>PICKED_UP", [(1, "unknown-state")]),
        ("!accept !cook !ready", [(2, "unknown-event")]),
        ("!accept/courier !prepare/restaurant:7", [(1, "wrong-sender")]),
        ("PLACED ACCEPTED/admin CANCELLED/system", [(2, "wrong-sender")]),
    ],
)
def test_one_bad_row_is_one_finding(history, expected):
    assert found(ORDER, history) == expected


@pytest.mark.parametrize(
    ("history", "now", "expected"),
    [
        ("held@0", 479, []),
        ("held@0", 490, [(1, "past-deadline")]),
        (">held@0 held>expired@900", 9999, []),
        (">held@0 held>expired@100", None, [(2, "early-deadline")]),
        (">held@0 held>confirmed@485", None, [(2, "missed-deadline")]),
        ("held@0 confirmed@485", None, []),
        ("held@0 confirmed@600", None, [(2, "missed-deadline")]),
        ("held@0 expired@480 confirmed@600", None, [(3, "missed-deadline")]),
        ("!create@0 !cancel@470", None, []),
        ("!create@0 !cancel@490", None, [(2, "illegal-move")]),
        ("!create@0 !paid@5 !paid@9", None, [(3, "rule-broken")]),
    ],
)
def test_deadlines_go_by_the_times_of_the_rows(history, now, expected):
    assert found(HOLD, history, now=now) == expected


def test_a_deadline_after_a_slow_scheduler_may_count_from_when_the_first_was_due():
    states = {"a": {"after": {"10s": "b"}}, "b": {"after": {"10s": "c"}}, "c": {}}
    spec = stateward.load({"machine": "m", "initial": "a", "states": states})
    assert run(spec, "!create@0", now=30).unused() == []
    assert found(spec, "a@0 b@18 c@20") == []
    assert found(spec, "a@0 b@12 c@15") == [(3, "early-deadline")]


def test_regions_may_share_a_row_or_have_one_each():
    def region(first, second):
        return {"initial": first, "states": {first: {"on": {"go": second}}, second: {}}}

    both = {"parallel": True, "states": {"p": region("a", "b"), "q": region("x", "y")}}
    spec = stateward.load({"machine": "m", "initial": "both", "states": {"both": both}})
    assert found(spec, "a,x y,b") == found(spec, "a x a>b x>y") == []
    assert found(spec, "a x b y a") == [(5, "illegal-move")]


def test_eventually_is_broken_only_by_an_instance_that_has_ended():
    states = {"a": {"on": {"pay": "b"}}, "b": {"on": {"ship": "c", "drop": "d"}}, "c": {}, "d": {}}
    rules = {"ships": {"once": "b", "eventually": "c"}}
    spec = stateward.load({"machine": "m", "initial": "a", "states": states, "rules": rules})
    assert found(spec, "a b") == found(spec, "a b c") == []
    assert found(spec, "a b d") == [(3, "rule-broken")]


NESTED = """
machine: m
initial: new
guards: [big]
data: {tries: {range: [0, 2], initial: 0}}
states:
  new: {on: {submit: sorting}}
  sorting: {always: [{to: review, when: big}, done]}
  review:
    initial: first
    states:
      first: {on: {pass: second}}
      second: {on: {pass: done, back: {to: first, when: tries < 1, set: {tries: tries + 1}}}}
  done: {final: true}
rules:
  few tries: {always: tries < 2}
"""


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("new sorting first second done", []),
        ("new>done", []),
        ("new>review review>done", []),
        ("new second", [(2, "illegal-move")]),
        ("new first done", [(3, "illegal-move")]),
        ("!create !submit !pass !back !pass !pass", []),
        ("!create !submit !pass !back !pass !back", [(6, "illegal-move")]),
    ],
)
def test_choices_nesting_and_data(history, expected):
    assert found(load_text(NESTED, "m.yaml")[0], history) == expected


def test_what_could_not_be_judged_is_said():
    result = run(load_text(NESTED, "m.yaml")[0], "new first")
    assert result.unjudged == {"few tries": "it reads data that the log does not give"}
    assert "knows none of alice" in run(ORDER, "PLACED ACCEPTED/alice").notes[0]


def test_machines_are_compared_once_all_rows_of_a_moment_are_in():
    machine = {"initial": "a", "states": {"a": {"on": {"go": "b"}}, "b": {"final": True}}}
    spec = stateward.load(
        {"system": "s", "machines": {"x": machine, "y": machine}, "illegal": [["x.b", "y.a"]]}
    )
    assert found(spec, "x.a y.a x.b@7 y.b@7") == []
    assert found(spec, "x.a y.a x.b@7 y.b@8") == [(3, "illegal-pair")]
    with pytest.raises(ValueError, match="could be about the machines x and y"):
        run(spec, "a")


@pytest.mark.parametrize("moments", [1, 3])
def test_many_rows_of_one_time_are_joined_up(moments):
    rng, names = random.Random(1), "abcdefgh"
    states = {a: {"on": {f"to_{b}": b for b in names if b != a}} for a in names}
    spec, path = stateward.load({"machine": "m", "initial": "a", "states": states}), ["a"]
    while len(path) <= 300:
        path.append(rng.choice(names.replace(path[-1], "")))
    rows = [f"{a}>{b}@{1 + n * moments // 300}" for n, (a, b) in enumerate(pairwise(path))]
    rng.shuffle(rows)
    assert found(spec, " ".join(rows)) == []
    assert found(spec, " ".join(rows[4:])) != []


(PAYMENT,) = load_text(
    """machine: payment
initial: pending
actions: {refund: {on_error: failed}}
states:
  pending: {on: {captured: paid}, defer: refunded, after: {1h: {raise: abort}}}
  paid: {on: {refunded: {to: returned, do: refund}}}
  returned: {on: {archive: archived, failed: archived}}
  archived: {final: true}
on: {abort: {to: archived, by: operator}}
rules: {never refunded: {never: succeeded(refund)}}""",
    "payment.yaml",
)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("!created !refunded !captured !archive", []),
        ("!created !captured !archive", [(3, "illegal-move")]),
        (">pending@1 pending>archived!abort/clock@3601 archived/operator@3602", []),
        (">pending@1 pending>archived!abort/clock@9 archived/operator@10", [(2, "early-deadline")]),
    ],
)
def test_a_deferred_or_raised_event_is_taken_without_a_request_of_its_own(history, expected):
    assert found(PAYMENT, history) == expected


def test_a_log_does_not_tell_whether_an_action_succeeded():
    assert "which runs" in run(PAYMENT, "!created !captured !refunded").unjudged["never refunded"]


def lived(spec, instances=25):
    """The histories of random requests to the executor, and the time at their end."""
    rng, clock = random.Random(1), stateward.FakeClock()
    machines = spec.machines.values()
    guards = {name: lambda _: rng.random() < 0.6 for m in machines for name in m.guards}
    executor = stateward.Executor(spec, clock=clock, guards=guards)

    def value(domain):
        options = (*domain.values, domain.low, domain.high, 0, 1, 5000, "x")
        return rng.choice([option for option in options if option in domain])

    asks = [(m, t) for m in machines for t in m.transitions if t.event in m.events]
    for id in map(str, range(instances)):
        executor.create(id, {name: value(v.domain) for name, v in inputs(spec).items()})
        for number in range(14 if asks else 0):
            clock.advance(rng.choice((0, 1, 7, 200, 4000)))
            machine, t = rng.choice(asks)
            payload = {name: value(d) for name, d in machine.events[t.event].fields.items()}
            by, event = rng.choice(t.by or (None,)), spec.qualified(machine, t.event)
            if machine.many:
                event = f"{machine.name}[{rng.randint(1, 2)}].{t.event}"
            seen = executor.get(id).version if not spec.is_system else 0
            executor.send(id, event, by=by, payload=payload, key=str(number), seen=seen)
    executor.tick()
    return {id: executor.history(id) for id in map(str, range(instances))}, clock.now()


def accusations(spec, histories, now, shape):
    rows = []
    for id, history in histories.items():
        for row in history:
            said = Said(row.machine, row.source or "", row.target, row.event or "", row.by or "")
            if shape == "events":
                machine = spec.machine_at(row.machine)
                asked = row.event and row.event.removeprefix(f"{row.machine}.") in machine.events
                if row.source and not asked:
                    continue
                said = Said(row.machine, event=row.event if row.source else "created", by=said.by)
            elif shape != "whole":
                said = SHAPES[shape](said.source, row.target, "")._replace(machine=row.machine)
            rows.append(LogRow(row.at, len(rows), id, row.key or "", said))
    faults = audit(spec, Log("log", rows), now).faults
    return [fault for fault in faults if fault.code not in ("rule-broken", "illegal-pair")]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_what_the_executor_did_is_never_accused(path):
    spec = stateward.load(path)
    if spec.pipeline:
        with pytest.raises(ValueError, match="is a pipeline"):
            run(spec, "a")
        return
    histories, now = lived(spec)
    for shape in ("whole", *SHAPES):
        assert accusations(spec, histories, now, shape) == [], shape
