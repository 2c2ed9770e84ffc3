"""`object_target` against the real libraries."""

import enum
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import django
import pytest
from django.conf import settings
from django.db import connection, models
from django_fsm import FSMField, FSMIntegerField, transition
from places import EXAMPLES
from statemachine import State, StateChart, StateMachine
from transitions import Machine
from transitions.extensions import AsyncMachine, HierarchicalMachine, LockedMachine

import stateward

if not settings.configured:
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    )
    django.setup()

HOLD = EXAMPLES / "seat-hold.yaml"
POST = {
    "machine": "post",
    "initial": "draft",
    "events": {
        "submit": {"by": "author", "keyed": True},
        "approve": {"by": "editor", "fenced": True},
        "reject": {"by": "editor"},
    },
    "guards": ["clean"],
    "states": {
        "draft": {"on": {"submit": "review"}, "ignore": "nudge"},
        "review": {"on": {"approve": {"to": "live", "when": "clean"}, "reject": "draft"}},
        "live": {"final": True},
    },
}
STATES = ["draft", "review", "live"]


def of_transitions(kind, wrong, model=False, **options):
    moves = [
        ["submit", "draft", "review"],
        ["approve", ["review", "draft"] if wrong else "review", "live", "clean"],
        ["reject", "review", "draft"],
    ]
    thing = SimpleNamespace() if model else Machine.self_literal
    machine = kind(thing, STATES, "draft", moves, **options)
    return thing if model else machine


def of_statemachine(base, wrong, is_async=False):
    class Post(base):
        draft, review, live = State(initial=True), State(), State(final=True)
        submit, reject = draft.to(review), review.to(draft)
        approve = live.from_(*([review, draft] if wrong else [review]), cond="clean")
        clean = False
        if is_async:

            async def on_submit(self):
                pass

    return Post()


def django_model(name, sources):
    class Base(models.Model):
        status = FSMField(default="draft", protected=True)

        class Meta:
            abstract, app_label = True, "blog"

        @transition(status, "draft", "review")
        def submit(self):
            pass

        @transition(status, sources, "live", conditions=[lambda post: post.clean])
        def approve(self):
            pass

        @transition(status, "review", "draft")
        def reject(self):
            pass

    return type(name, (Base,), {"__module__": __name__})


DJANGO = [django_model("Right", "review"), django_model("Wrong", ["review", "draft"])]
MAKERS = {
    "Machine": partial(of_transitions, Machine),
    "model": partial(of_transitions, Machine, model=True),
    "queued": partial(of_transitions, Machine, queued=True),
    "silent": partial(of_transitions, Machine, ignore_invalid_triggers=True),
    "locked": partial(of_transitions, LockedMachine, model=True),
    "nested": partial(of_transitions, HierarchicalMachine, model=True),
    "AsyncMachine": partial(of_transitions, AsyncMachine, model=True),
    "StateMachine": partial(of_statemachine, StateMachine),
    "StateChart": partial(of_statemachine, StateChart),
    "async StateMachine": partial(of_statemachine, StateMachine, is_async=True),
    "async StateChart": partial(of_statemachine, StateChart, is_async=True),
    "django": lambda wrong: DJANGO[wrong](),
}


def tell(thing, verdicts):
    vars(thing).update(verdicts)


def run(spec, make, examples=15, **options):
    """The failure, or None."""
    try:
        stateward.fuzz(spec, stateward.object_target(make, **options), seed=1, examples=examples)
    except stateward.FuzzError as error:
        return error.failure
    return None


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_correct_machine_passes_and_a_wrong_transition_is_caught(make):
    assert run(POST, lambda: make(False), guards=tell) is None
    found = run(POST, lambda: make(True), 100, guards=tell)
    assert (found.kind, [line["event"] for line in found.script]) == ("acceptance", ["approve"])


@pytest.mark.parametrize(
    ("duty", "answer"),
    [
        ("senders", "forbidden"),
        ("keys", ("(replayed)", "conflict")),
        ("versions", "stale"),
        ("repeats", ("repeat", "ignored")),
    ],
)
def test_an_object_is_held_to_what_it_is_said_to_handle(duty, answer):
    found = run(POST, lambda: MAKERS["Machine"](False), 300, guards=tell, handles=duty)
    assert found.message.endswith(answer)


def test_a_hook_can_check_the_sender():
    def check_sender(post, request):
        allowed = POST["events"].get(request.event, {}).get("by")
        return False if allowed and request.by != allowed else None

    make = partial(MAKERS["Machine"], False)
    assert run(POST, make, guards=tell, handles=["senders"], before=check_sender) is None


def test_an_object_is_not_asked_about_a_key_that_was_kept_from_it():
    target = stateward.object_target(lambda: MAKERS["Machine"](False), guards=tell, handles="keys")
    forbidden = {"event": "submit", "by": "editor", "key": "a"}
    assert stateward.fuzz(POST, target, replay=[forbidden, forbidden]).ok


class Hold:
    def __init__(self, clock, lasts=480):
        self.clock, self.ends, self.ran = clock, clock.now() + lasts, []
        entries = {"confirmed": "issue_tickets", "released": "free_seats", "expired": "free_seats"}
        states = [{"name": s, "on_enter": partial(self.ran.append, a)} for s, a in entries.items()]
        moves = [
            ["paid", "held", "confirmed"],
            ["paid", "expired", "confirmed", ["seats_still_free", "in_grace"]],
            {"trigger": "paid", "source": list(entries), "dest": None, "after": "refund"},
            ["payment_failed", "held", "released"],
            ["cancel", "held", "released"],
            ["expire", "held", "expired"],
        ]
        Machine(self, ["held", *states], "held", moves)

    def in_grace(self):
        return self.clock.now() < self.ends + 30

    def refund(self):
        self.ran.append("refund")

    def tick(self):
        if self.state == "held" and self.clock.now() >= self.ends:
            self.expire()


def test_deadlines_guards_and_actions():
    hooks = {"examples": 60, "guards": tell, "tick": Hold.tick, "actions": lambda hold: hold.ran}
    assert run(HOLD, Hold, **hooks) is None
    assert run(HOLD, partial(Hold, lasts=481), **hooks).script[-1]["at"] == "8m"
    assert run(HOLD, Hold, handles="deadlines", **hooks).script[-1]["event"]


def test_nested_and_parallel_states():
    regions = {
        "a": {"states": {"a1": {"on": {"x": "a2"}}, "a2": {}}},
        "b": {"states": {"b1": {"on": {"y": "b2"}}, "b2": {}}},
    }
    work = {"parallel": True, "states": regions, "on": {"stop": "over"}}
    spec = {"machine": "job", "initial": "work", "states": {"work": work, "over": {"final": True}}}

    def nested():
        inner = [{"name": r, "children": [f"{r}1", f"{r}2"], "initial": f"{r}1"} for r in "ab"]
        moves = [[e, f"work_{r}_{r}1", f"work_{r}_{r}2"] for e, r in ("xa", "yb")]
        return HierarchicalMachine(
            states=[{"name": "work", "parallel": inner}, "over"],
            transitions=[*moves, ["stop", "work", "over"]],
            initial="work",
        )

    class Job(StateChart):
        class work(State.Parallel):  # noqa: N801
            class a(State.Compound):  # noqa: N801
                a1, a2 = State(initial=True), State()
                x = a1.to(a2)

            class b(State.Compound):  # noqa: N801
                b1, b2 = State(initial=True), State()
                y = b1.to(b2)

        over = State(final=True)
        stop = work.to(over)

    assert (run(spec, nested), run(spec, Job)) == (None, None)


def test_enums_and_names_that_differ():
    status = enum.Enum("Status", ["draft", "PENDING", "live"])
    moves = [
        ["hand_in", status.draft, status.PENDING],
        ["approve", status.PENDING, status.live, "clean"],
        ["reject", status.PENDING, status.draft],
    ]
    make = partial(Machine, states=status, initial=status.draft, transitions=moves)
    events, states = {"submit": "hand_in"}, {status.PENDING: "review"}
    assert run(POST, make, guards=tell, events=events, states=states) is None
    assert run(POST, make, guards=tell, events=events).kind == "unknown-state"
    with pytest.raises(TypeError, match="no event `submit`"):
        run(POST, make, guards=tell, states=states)


def test_a_saved_model_gets_its_inputs_and_payload():
    class Bill(models.Model):
        status, owed = FSMIntegerField(default=0), models.IntegerField()

        class Meta:
            app_label = "blog"

        @transition(status, 0, 1)
        def pay(self, amount):
            if amount < Bill.objects.get(pk=self.pk).owed:
                raise ValueError("too little")

    with connection.schema_editor() as editor:
        editor.create_model(Bill)
    spec = {
        "machine": "bill",
        "initial": "open",
        "data": {"owed": {"range": [1, 3]}},
        "events": {"pay": {"with": {"amount": {"range": [1, 3]}}}},
        "states": {
            "open": {"on": {"pay": {"to": "paid", "when": "event.amount >= owed"}}},
            "paid": {},
        },
    }
    states = {0: "open", 1: "paid"}
    assert run(spec, Bill.objects.create, states=states, refusals=(ValueError,)) is None
    assert run(spec, Bill.objects.create, states=states).kind == "crash"


@pytest.mark.parametrize(
    ("spec", "make", "options", "message"),
    [
        (HOLD, Hold, {"guards": tell}, "depends on time"),
        (HOLD, Hold, {"tick": Hold.tick}, r"has guards \(seats_still_free\)"),
        (POST, dict, {"guards": tell}, "`dict` is not a machine"),
        (POST, lambda: Machine(None), {"guards": tell}, "has 0 models"),
        (POST, Machine(), {}, "makes a new object"),
        (POST, Machine, {"handles": ["sender"]}, "not `sender`"),
    ],
)
def test_what_cannot_work_is_an_error_and_not_a_failure(spec, make, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(spec, make, **options)


def test_two_requests_at_once_are_not_for_a_bare_object():
    with pytest.raises(TypeError, match="loads and saves"):
        stateward.fuzz(POST, stateward.object_target(Machine, guards=tell), concurrent=True)


def test_no_library_is_imported():
    code = "import stateward, sys; stateward.object_target; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "stateward.fuzzer.adapters.libraries" in loaded
    assert not {"transitions", "statemachine", "django", "django_fsm"} & set(loaded)
