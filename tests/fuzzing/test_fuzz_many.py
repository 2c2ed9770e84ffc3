"""The fuzzer on systems with `many` machines."""

import json
import runpy
import time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

import stateward
from stateward.fuzzer.skeleton import skeleton

EXAMPLES = Path(__file__).parents[2] / "examples"
CHECKOUT = EXAMPLES / "checkout.yaml"
TARGETS = runpy.run_path(str(EXAMPLES / "targets" / "checkout.py"))
Checkout = TARGETS["Checkout"]

# Only instances, made on demand, with every habit that a sender can have.
JOBS = {
    "system": "jobs",
    "actors": {"client": {"fenced": True}, "worker": {"keyed": True, "ordered_by": "n"}},
    "machines": {
        "job": {
            "many": 2,
            "initial": "new",
            "data": {"run": {"range": [0, 2], "initial": 0}},
            "events": {
                "start": {"by": "client"},
                "archive": {"by": "client"},
                "finish": {"by": "worker", "with": {"run": {"echoes": "run"}}},
            },
            "states": {
                "new": {"on": {"start": {"to": "busy", "when": "run < 2"}}},
                "busy": {
                    "entry": {"set": {"run": "run + 1"}, "do": "launch"},
                    "on": {"finish": {"when": "event.run == run", "to": "done"}},
                    "defer": ["archive"],
                    "after": {"5m": "new"},
                },
                "done": {"on": {"archive": "gone"}},
                "gone": {"final": True},
            },
        }
    },
}
ROOM = {
    "system": "room",
    "machines": {
        "guest": {
            "many": 1,
            "initial": "out",
            "states": {"out": {"on": {"enter": "inside"}}, "inside": {"terminal": True}},
        }
    },
    "rules": {"there is room": {"always": "how_many(guest.inside) <= 1"}},
}


def on_the_executor(definition):
    spec = stateward.load(definition)
    names = {name for machine in spec.machines.values() for name in machine.actions}

    class OnTheExecutor:
        def __init__(self, clock, data=None):
            self.actions = []
            actions = {name: lambda _, name=name: self.actions.append(name) for name in names}
            self.executor = stateward.Executor(spec, actions=actions, clock=clock)
            self.executor.create("one", data)

        def send(self, r):
            how = {"by": r.by, "key": r.key, "seen": r.seen, "payload": r.payload}
            return self.executor.send("one", r.event, **how)

        def tick(self):
            self.executor.tick()

        def state(self):
            return self.executor.get("one").state

        def data(self):
            return self.executor.get("one").data

        def version(self):
            return dict(self.executor.get("one").versions)

    return OnTheExecutor


def failure_of(spec, target, **options):
    with pytest.raises(stateward.FuzzError) as caught:
        stateward.fuzz(spec, target, **{"seed": 1, **options})
    return caught.value.failure


def events_of(failure):
    return [row["event"] for row in failure.script if "event" in row]


def test_a_right_target_passes_and_meets_every_kind_of_id():
    met = set()

    class Watched(Checkout):
        def send(self, request):
            if request.event.startswith("attempt["):
                id = request.event.partition("[")[2].partition("]")[0]
                met.add("unknown" if id not in self.attempts else "known")
                met.add("old" if id in list(self.attempts)[:-1] else "known")
                met.add("beyond" if id in list(self.attempts)[3:] else "known")
            return super().send(request)

    report = stateward.fuzz(CHECKOUT, Watched, seed=1, examples=25)
    assert met == {"known", "unknown", "old", "beyond"}
    assert report.coverage.transitions(tried=False) == []
    assert ("attempt.(absent)", "attempt.succeeded", "first") in report.coverage.tried
    assert report.notes == ()


class TakesAnyId(Checkout):
    def decide(self, request):
        return super().decide(request) or request.event == "payout[0].settled"


class HasThreeAttempts(Checkout):
    def pay(self):
        return len(self.attempts) < 3 and super().pay()


class VoidsAtTheWrongProvider(Checkout):
    def void(self, id):
        super().void(id)
        self.done[-1] = "attempt[1].void_payment"


@pytest.mark.parametrize(
    ("target", "kind", "lines"),
    [
        (TARGETS["KeepsSecondCharge"], "state", 4),
        (TARGETS["VoidsLatestAttempt"], "state", 3),
        (TARGETS["ForgetsPendingRefunds"], "acceptance", 4),
        (TakesAnyId, "acceptance", 1),
        (HasThreeAttempts, "acceptance", 4),
        (VoidsAtTheWrongProvider, "actions", 3),
    ],
)
def test_a_fault_is_caught_with_a_short_script_that_replays(target, kind, lines):
    failure = failure_of(CHECKOUT, target)
    assert (failure.kind, len(events_of(failure))) == (kind, lines)
    assert failure_of(CHECKOUT, target, replay=failure.script).message == failure.message
    assert stateward.fuzz(CHECKOUT, Checkout, replay=failure.script).ok


def test_instances_made_on_demand_pass_on_the_executor():
    report = stateward.fuzz(JOBS, on_the_executor(JOBS), seed=1, examples=15)
    assert report.coverage.transitions(tried=False) == []
    assert report.notes == ("not compared, for want of its address: which instance ran launch",)


def test_a_fault_beyond_many_is_shrunk_to_the_lowest_ids():
    class ThreeGuests(on_the_executor(ROOM)):
        def send(self, request):
            is_full = self.state().count("inside") == 3
            is_known = request.event.replace("enter", "inside") in self.state()
            return (is_known or not is_full) and super().send(request)

    assert events_of(failure_of(ROOM, ThreeGuests)) == [f"guest[{n}].enter" for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda name: name.replace("[1]", ""), "is written MACHINE[ID].STATE"),
        (lambda name: "order.open" if "[" in name else name, "lacks attempt[1].pending"),
    ],
)
def test_a_state_without_its_instances_is_explained(change, words):
    class Vague(Checkout):
        def state(self):
            return list(map(change, super().state()))

    pay = {"event": "order.pay", "by": "shopper", "key": "k"}
    script = [{"create": {"data": {"order.total": "5"}}}, pay]
    assert words in failure_of(CHECKOUT, Vague, replay=script).message


def test_a_variable_without_its_id_is_explained():
    class Vague(Checkout):
        def data(self):
            return {"payout.amount": 1}

    with pytest.raises(TypeError, match=r"payout\[ID\]\.amount"):
        stateward.fuzz(CHECKOUT, Vague, seed=1)


def test_the_rules_alone_are_judged_over_all_instances():
    assert stateward.fuzz(
        CHECKOUT, TARGETS["KeepsSecondCharge"], seed=1, examples=5, only_rules=True
    ).notes[1:] == (
        (
            "not judged: the rule `a second charge is given back`, "
            "for no single history can break `eventually`"
        ),
    )
    failure = failure_of(CHECKOUT, TARGETS["ForgetsPendingRefunds"], only_rules=True)
    assert (failure.kind, len(events_of(failure))) == ("rule-broken", 4)
    assert "sum(payout.amount) = " in failure.message


@pytest.mark.parametrize(
    ("hidden", "words"), [("[", "never gave an instance of `attempt`"), ("sent", "has finished")]
)
def test_the_rules_alone_need_every_instance(hidden, words):
    class Vague(Checkout):
        def state(self):
            return [name for name in super().state() if hidden not in name]

    with pytest.raises(TypeError, match=words):
        stateward.fuzz(CHECKOUT, Vague, seed=1, examples=3, only_rules=True)


def test_a_race_for_one_refund_is_caught():
    failure = failure_of(CHECKOUT, Checkout, concurrent=True)
    assert failure.kind == "race"


@pytest.mark.parametrize("spec", [CHECKOUT, JOBS])
def test_with_no_target_the_executor_keeps_its_promises(spec):
    report = stateward.fuzz(spec, seed=1, examples=15)
    assert any(state.startswith(("attempt.", "job.")) for state, _, _ in report.coverage.tried)


def test_with_no_target_an_instance_that_cannot_start_is_the_definitions_fault():
    data = {"n": {"range": [0, 1], "initial": 0}}
    kid = {
        "many": 1,
        "initial": "x",
        "data": data,
        "states": {"x": {"entry": {"set": {"n": "n - 1"}}}},
    }
    parent = {"initial": "a", "states": {"a": {"on": {"go": {"to": "b", "spawn": "kid"}}}, "b": {}}}
    system = {"system": "s", "machines": {"parent": parent, "kid": kid}}
    assert failure_of(system, None).kind == "out-of-range"


def test_with_no_target_a_run_goes_past_many():
    failure = failure_of(ROOM, None)
    assert failure.kind == "rule-broken"
    assert failure_of(ROOM, None, replay=failure.script).kind == "rule-broken"


def test_with_no_target_a_replay_may_have_any_ids():
    script = [{"event": f"guest[{name}].enter"} for name in ("ann", "bob@x.org", "cy")]
    assert stateward.fuzz(ROOM, replay=script[:1]).coverage.transitions(tried=False) == []
    assert failure_of(ROOM, None, replay=script).kind == "rule-broken"
    with pytest.raises(ValueError, match="39 instances more than `many`"):
        stateward.fuzz(ROOM, replay=[{"event": f"guest[{n}].enter"} for n in range(40)])


def service(factory):
    """With routes such as POST /ORDER/attempt/2/succeeded, and statuses in capitals."""
    orders = {}

    def app(environ, respond):
        id, *rest = environ["PATH_INFO"].strip("/").split("/")
        body, status = json.loads(environ["wsgi.input"].read() or "{}"), "200 OK"
        if environ["REQUEST_METHOD"] == "PUT":
            orders[id] = factory(SimpleNamespace(now=time.time), body)
        order = orders[id]
        if rest:
            request = SimpleNamespace(
                event="{}[{}].{}".format(*rest) if len(rest) == 3 else rest[0],
                by=environ["HTTP_AUTHORIZATION"].split()[1].removesuffix("-token"),
                key=environ.get("HTTP_IDEMPOTENCY_KEY"),
                payload={name: Decimal(value) for name, value in body.items()},
            )
            if not order.send(request):
                status = "404 Not Found" if rest[1:2] == ["0"] else "409 Conflict"
        respond(status, [])
        states = [name.replace(".pending", ".PENDING") for name in order.state()]
        return [json.dumps({"state": states, "actions": order.done}).encode()]

    events = ("attempt.succeeded", "attempt.declined", "payout.settled")
    return stateward.app_target(
        app,
        send="POST {id}/{event}",
        actions="actions",
        states={"PENDING": "pending"},
        events={event: event.replace(".", "/{child}/") for event in events},
    )


def test_an_application_is_fuzzed_through_its_routes():
    assert stateward.fuzz(CHECKOUT, service(Checkout), seed=1, examples=8).steps > 100
    failure = failure_of(CHECKOUT, service(TARGETS["ForgetsPendingRefunds"]))
    assert events_of(failure)[-2:] == ["order.refund"] * 2


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (stateward.object_target(object), "an object of a library is one machine"),
        (stateward.app_target(print, events={"payout.settled": "sent"}), "a place for the id"),
    ],
)
def test_an_adapter_that_cannot_name_an_instance_is_refused(target, words):
    with pytest.raises(TypeError, match=words):
        stateward.fuzz(CHECKOUT, target)


def test_the_skeleton_tells_the_events_of_instances_apart():
    made = {}
    exec(skeleton(stateward.load(CHECKOUT), "stateward fuzz"), made)
    with pytest.raises(NotImplementedError, match=r"attempt\.declined"):
        made["Target"].send(None, SimpleNamespace(event="attempt[12].declined"))
