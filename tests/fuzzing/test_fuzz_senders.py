"""What real senders promise: a right target passes, and each typical bug is caught."""

import pytest
from hypothesis import given, settings
from implementations import webhooks as w
from transitions import Machine

import stateward
from stateward.fuzzer.generate.histories import Author
from stateward.fuzzer.options import Options

RIGHT = [
    (w.ACCESS, w.Access, "out-of-date"),
    (w.TIED_ACCESS, w.TiedAccess, "out-of-date"),
    (w.JOB, w.Job, "old-echo"),
    (w.PARCEL, w.Parcel, "early"),
    (w.PAYMENT, w.Payment, "resent"),
    (w.ORDER, w.Order, "rekeyed"),
]


def requests(script):
    """Each as its event and the values of its payload."""
    rows = (row for row in script if "event" in row)
    return [" ".join(map(str, [row["event"], *row.get("with", {}).values()])) for row in rows]


def failure_of(definition, target, **options):
    with pytest.raises(stateward.FuzzError) as error:
        stateward.fuzz(definition, target, seed=1, **options)
    return error.value.failure


@pytest.mark.parametrize(
    ("definition", "target", "fault"), RIGHT, ids=[r[1].__name__ for r in RIGHT]
)
def test_a_right_target_passes_and_meets_what_was_promised(definition, target, fault):
    coverage = stateward.fuzz(definition, target, seed=1, examples=40).coverage
    assert fault in {cell[2] for cell in coverage.tried}
    assert coverage.transitions(tried=False) == []


@pytest.mark.parametrize(
    ("definition", "target", "length", "words"),
    [
        (w.ACCESS, w.AccessInArrivalOrder, 2, "its `created` is out of date"),
        (w.ACCESS, w.AccessThatNumbersOnlyMoves, 3, "its `created` is out of date"),
        (w.ACCESS, w.AccessThatComparesText, 2, "the target is in"),
        (w.TIED_ACCESS, w.Access, 2, "the target is in"),
        (w.JOB, w.JobThatTakesAnyResult, 2, "is in succeeded, not running"),
        (w.JOB, w.JobThatSpotsOnlyTheLastAttempt, 3, "is in succeeded, not running"),
        (w.PARCEL, w.ParcelThatRefuses, 1, "the answer should be deferred"),
        (w.PARCEL, w.ParcelThatForgets, 2, "must also take up the deferred"),
        (w.PARCEL, w.ParcelThatTakesTheNewestFirst, 3, "must also take up the deferred"),
        (w.PARCEL, w.ParcelWhoseDeadlineForgets, 2, "must also take up the deferred"),
        (w.PAYMENT, w.PaymentThatStoresRefusals, 3, "the answer should be applied"),
        (w.ORDER, w.OrderThatTrustsTheKey, 2, "ran ship, but should run nothing"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_typical_bug_is_caught_in_a_short_script_that_replays(definition, target, length, words):
    failure = failure_of(definition, target)
    assert words in failure.message
    assert len(failure.script) <= length
    assert failure_of(definition, target, replay=failure.script).message == failure.message
    right = next(right for known, right, _ in RIGHT if known is definition)
    assert stateward.fuzz(definition, right, replay=failure.script).ok


def test_a_shrunk_script_counts_from_one():
    script = failure_of(w.ACCESS, w.AccessInArrivalOrder).script
    assert [row["with"]["created"] for row in script] == [2, 1]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(stateward.histories(w.JOB))
def test_an_echo_is_a_value_that_the_variable_has_had(script):
    starts = 0
    for line in script.lines:
        starts += line.event == "start"
        assert line.payload.get("attempt", 0) <= starts


@pytest.mark.parametrize(("definition", "ties"), [(w.ACCESS, False), (w.TIED_ACCESS, True)])
def test_two_messages_share_a_number_only_with_ties(definition, ties):
    author, shared = Author(stateward.load(definition), Options()), False
    for seed in range(20):
        lines = author.write(seed).script.lines
        messages = {(line.payload["created"], line.event) for line in lines if line.payload}
        shared |= len(dict(messages)) < len(messages)
    assert shared == ties


def parcel_machine(clock):
    """A bare table, which knows nothing of keys or of what came early."""
    moves = [["hand_over", "new", "moving"], ["scanned", "moving", None]]
    moves += [["delivered", "moving", "arrived"], ["lost", "moving", "missing"]]
    machine = Machine(states=[*w.PARCEL["states"]], initial="new", transitions=moves)
    due = clock.now() + 3600
    machine.expire = lambda: machine.is_new() and clock.now() >= due and machine.hand_over()
    return machine


def access_machine():
    moves = [["lapsed", "open", "locked"], ["renewed", "locked", "open"]]
    return Machine(states=["open", "locked"], initial="open", transitions=moves)


@pytest.mark.parametrize(
    ("definition", "make", "hooks", "duty"),
    [
        (w.PARCEL, parcel_machine, {"tick": lambda machine: machine.expire()}, "deferrals"),
        (w.ACCESS, access_machine, {}, "order"),
    ],
    ids=["deferrals", "order"],
)
def test_the_adapter_sees_to_a_promise_unless_the_object_is_to(definition, make, hooks, duty):
    assert stateward.fuzz(
        definition, stateward.object_target(make, **hooks), seed=1, examples=30
    ).ok
    failure = failure_of(definition, stateward.object_target(make, handles=[duty], **hooks))
    assert len(failure.script) <= 2


def test_a_request_that_is_resent_until_ok_reaches_the_object_again():
    moves = [["captured", "pending", "paid"], ["refunded", "paid", "returned"]]
    target = stateward.object_target(
        lambda: Machine(states=[*w.PAYMENT["states"]], initial="pending", transitions=moves)
    )
    assert stateward.fuzz(w.PAYMENT, target, seed=1, examples=30).ok


# In the checked world, `defer` alone prompts nobody to send, and an overtaken fact is an error.
EARLY_PARCEL = w.PARCEL | {
    "actors": {"carrier": {"delivery": ["late"], "fact": True, "keyed": True}},
    "events": {name: {"by": "carrier", "sent_in": "new"} for name in w.PARCEL["events"]},
}


@pytest.mark.parametrize("definition", [w.ACCESS, w.JOB, EARLY_PARCEL, w.PAYMENT, w.ORDER])
def test_with_no_target_the_executor_keeps_to_the_world(definition):
    assert stateward.check(definition, assume="none").ok
    report = stateward.fuzz(definition, seed=1, examples=25, assume="none")
    assert report.coverage.transitions(tried=False) == []


def test_with_no_target_an_overtaken_early_fact_fails_as_in_the_check():
    unordered = EARLY_PARCEL | {"actors": w.PARCEL["actors"]}
    assert {f.code for f in stateward.check(unordered, assume="none").findings} == {"stale-applied"}
    with pytest.raises(stateward.FuzzError) as error:
        stateward.fuzz(unordered, seed=1, examples=100, assume="none")
    assert error.value.failure.kind == "stale-applied"
    assert error.value.report.coverage.transitions(tried=False) == []
