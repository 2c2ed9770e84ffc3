"""Skipping requests, keeping going, judging by the rules alone, data, and the system's clock."""

import time
from datetime import UTC, datetime
from decimal import Decimal
from enum import Enum

import pytest
from places import EXAMPLES

import stateward
from stateward.fuzzer.generate.histories import Author
from stateward.fuzzer.generate.kinds import KINDS, kinds_of
from stateward.fuzzer.options import Options
from stateward.fuzzer.reference import Reference

WALLET = {
    "machine": "wallet",
    "initial": "empty",
    "actors": {"bank": {"keyed": True}},
    "data": {"left": {"range": [0, 2], "initial": 0}},
    "events": {"fill": {"by": "bank"}, "spend": {"by": "owner"}, "close": {"by": "owner"}},
    "ignore": "fill",
    "states": {
        "empty": {"on": {"fill": {"to": "full", "set": {"left": 2}, "do": "greet"}}},
        "full": {
            "on": {"spend": {"when": "left > 0", "set": {"left": "left - 1"}}, "close": "closed"}
        },
        "closed": {"final": True},
    },
    "illegal": [["empty", "closed"]],
    "rules": {
        "one greeting": {"always": "count(greet) <= 1"},
        "no debt": {"never": "left < 0"},
        "it ends": {"eventually": "closed"},
    },
}
CONVENTIONS = "wrong-sender,reused-key"


class Wallet:
    """Right, but for senders and keys, which it does not look at."""

    def __init__(self, clock):
        self.status, self.left, self.actions = "empty", 0, []

    def send(self, request):
        return getattr(self, {"close": "close_wallet"}.get(request.event, request.event))()

    def fill(self):
        if self.status == "empty":
            self.refill()

    def refill(self):
        self.status, self.left = "full", 2
        self.actions.append("greet")

    def spend(self):
        is_covered = self.status == "full" and self.left > 0
        self.left -= is_covered
        return is_covered

    def close_wallet(self):
        self.status = "closed" if self.status == "full" else self.status
        return self.status == "closed"

    def state(self):
        return self.status

    def data(self):
        return {"left": self.left}


def wallet(**members):
    return type("Variant", (Wallet,), members)


def report_of(spec, target, **options):
    try:
        return stateward.fuzz(spec, target, **{"seed": 1, "examples": 25, **options})
    except stateward.FuzzError as error:
        return error.report


def test_a_failure_names_the_switch_that_skips_it_and_a_pass_what_was_skipped():
    with pytest.raises(stateward.FuzzError, match="--skip wrong-sender") as error:
        stateward.fuzz(WALLET, wallet(), seed=1)
    assert error.value.report.to_json()["failure"]["skip"] == ["wrong-sender"]
    report = report_of(WALLET, wallet(), skip=CONVENTIONS)
    assert report.ok
    assert report.notes == ("skipped: reused-key, wrong-sender",)
    assert not [cell for cell in report.coverage.untried if cell[2] == "wrong-sender"]


EVERY_KIND = {
    "machine": "job",
    "initial": "new",
    "actors": {"user": {"keyed": True, "fenced": True}, "feed": {"ordered_by": "n"}},
    "data": {"attempt": {"range": [0, 9], "initial": 0}},
    "events": {
        "start": {"by": "user"},
        "stop": {"by": "user"},
        "seen": {"by": "feed"},
        "done": {"by": "worker", "with": {"of": {"echoes": "attempt"}}},
    },
    "states": {
        "new": {
            "on": {"start": {"to": "busy", "set": {"attempt": "attempt + 1"}}},
            "defer": "seen",
        },
        "busy": {
            "on": {"stop": "new", "seen": {}, "done": {"to": "over", "when": "event.of == attempt"}}
        },
        "over": {"final": True, "ignore": "done"},
    },
}


def kinds_in(skip, **options):
    author = Author(stateward.load(EVERY_KIND), Options(skip=frozenset(skip), **options))
    found = set()
    for seed in range(8):
        script = author.write(seed).script
        reference = Reference(author.vocabulary.charts, script)
        for line in script.lines:
            found.update(kinds_of(line, reference, author.vocabulary))
            reference.play(line)
    return found


def test_every_kind_is_generated_unless_it_is_skipped():
    assert kinds_in(()) == set(KINDS)
    assert kinds_in(KINDS) == set()
    half = set(list(KINDS)[::2])
    assert kinds_in(half) == set(KINDS) - half


def test_shrinking_does_not_stray_into_what_is_skipped():
    failure = report_of(WALLET, wallet(fill=Wallet.refill), skip=CONVENTIONS).failure
    assert [(line["event"], line["by"]) for line in failure.script] == [("fill", "bank")] * 2


def test_keeping_going_gives_each_failure_once_and_the_worst_first():
    def close_wallet(self):
        return self.status != "closed" and Wallet.close_wallet(self)

    target = wallet(fill=Wallet.refill, close_wallet=close_wallet)
    report = report_of(WALLET, target, keep_going=True, skip="reused-key")
    found = [(f.kind, f.convention, [line["event"] for line in f.script]) for f in report.failures]
    assert found == [
        ("state", None, ["fill", "close", "fill"]),
        ("data", None, ["fill", "spend", "fill"]),
        ("actions", None, ["fill", "fill"]),
        ("acceptance", "wrong-sender", ["fill"]),
        ("acceptance", None, ["fill", "close", "close"]),
    ]
    for failure in report.failures:
        again = report_of(WALLET, target, replay=failure.script, keep_going=True)
        assert failure.message in [each.message for each in again.failures]


def test_a_deadline_that_only_a_tick_fires_is_one_failure_that_names_it():
    hold = {"machine": "hold", "initial": "held", "states": {}}
    hold["states"]["held"] = {"on": {"buy": "sold", "drop": "free"}, "after": {"8m": "lapsed"}}
    hold["states"] |= {end: {"final": True} for end in ("sold", "free", "lapsed")}

    class Hold:
        def __init__(self, clock):
            self.clock, self.due, self.status = clock, clock.now() + 480, "held"

        def tick(self):
            if self.status == "held" and self.clock.now() >= self.due:
                self.status = "lapsed"

        def send(self, request):
            end = {"buy": "sold", "drop": "free"}[request.event]
            self.status = end if self.status == "held" else self.status
            return self.status == end

        def state(self):
            return self.status

    (failure,) = report_of(hold, Hold, keep_going=True, skip=CONVENTIONS).failures
    assert "as if a deadline that was due had not passed" in failure.message
    assert list(failure.hints()) == []


def test_keeping_going_ends_at_a_hang_and_says_so():
    target = wallet(spend=lambda self: time.sleep(5))
    report = report_of(WALLET, target, keep_going=True, replay=[{"event": "spend"}], timeout=0.1)
    assert report.failure.kind == "hang"
    assert "there may be more to find" in report.notes[0]


def overspend(self):
    self.left -= self.status == "full"


def reopen(self):
    self.status = "full" if self.status == "closed" else self.status


def shut(self):
    self.status = "closed"


@pytest.mark.parametrize(
    ("members", "kind", "words"),
    [
        ({"fill": Wallet.refill}, "rule-broken", "(count(greet) = 2)"),
        ({"spend": overspend}, "rule-broken", "`left < 0` is true (left = -1)"),
        ({"spend": reopen}, "exit-from-final", "left `closed`"),
        ({"close_wallet": shut}, "illegal-pair", "from `empty` to `closed`"),
    ],
)
def test_only_a_broken_claim_fails_by_the_rules(members, kind, words):
    failure = report_of(WALLET, wallet(**members), only_rules=True).failure
    assert (failure.kind, words in failure.message) == (kind, True), failure.message


def test_a_harmless_difference_passes_by_the_rules_and_what_was_not_judged_is_named():
    target = wallet(spend=lambda self: False, data=None)
    assert not report_of(WALLET, target, skip=CONVENTIONS).ok
    report = report_of(WALLET, target, only_rules=True)
    assert report.ok
    assert [note for note in report.notes if note.startswith("not judged")] == [
        "not judged: the rule `it ends`, for no single history can break `eventually`",
        "not judged: the rule `no debt`, for data() does not give `left`",
    ]


def test_a_rule_that_the_definition_breaks_too_is_not_held_against_the_target():
    greedy = WALLET | {"ignore": [], "late": {"fill": {"do": "greet"}}}

    def fill(self):
        return self.refill() if self.status == "empty" else self.actions.append("greet")

    assert report_of(greedy, wallet(fill=fill), only_rules=True, skip=[*KINDS][:4]).ok


def test_two_legal_moves_in_one_step_are_no_illegal_pair():
    states = {"a": {"after": {"1m": "b"}}, "b": {"on": {"go": "c"}}, "c": {}}
    spec = {"machine": "m", "initial": "a", "states": states, "illegal": [["a", "c"]]}

    class Lazy:
        wait = 60

        def __init__(self, clock):
            self.clock, self.due, self.status = clock, clock.now() + self.wait, "a"

        def send(self, request):
            self.status = "c" if self.clock.now() >= self.due else "a"

        def state(self):
            return self.status

    assert report_of(spec, Lazy, only_rules=True).ok
    pair = [{"event": "fill", "by": "bank", "key": "k"}, {"event": "close", "concurrent": True}]
    assert report_of(WALLET, wallet(), replay=pair, only_rules=True).ok
    Lazy.wait = 0
    assert report_of(spec, Lazy, only_rules=True).failure.kind == "illegal-pair"


def test_with_nothing_to_judge_by_there_is_no_pass():
    states = WALLET["states"] | {"closed": {"terminal": True}}
    bare = WALLET | {"states": states, "illegal": [], "rules": {"r": {"never": "left < 0"}}}
    with pytest.raises(TypeError, match="nothing to judge"):
        report_of(bare, wallet(data=None), only_rules=True)


class Tier(Enum):
    GOLD = "gold"


@pytest.mark.parametrize(
    ("variable", "right", "wrong"),
    [
        ({"type": "decimal", "initial": "0.1"}, [Decimal("0.10"), "0.1", 0.1], "0.11"),
        ({"values": ["gold", "tin"], "initial": "gold"}, [Tier.GOLD, "gold"], "tin"),
        ({"type": "float", "initial": 60}, [datetime.fromtimestamp(60, UTC), 60.0], None),
    ],
)
def test_data_is_compared_as_the_definition_holds_it(variable, right, wrong):
    spec = WALLET | {"data": WALLET["data"] | {"x": variable}}
    script = [{"event": "fill", "by": "bank", "key": "k"}]
    for value in right:
        report = report_of(spec, wallet(data=lambda self, v=value: {"x": v}), replay=script)
        assert (report.ok, report.notes) == (True, ("not compared, for want of data(): left",))
    failure = report_of(spec, wallet(data=lambda self: {"x": wrong}), replay=script).failure
    assert failure.kind == "data"


def test_inputs_that_a_target_keeps_as_data_are_not_compared():
    assert report_of(WALLET, wallet(data={"left": 9}), skip=CONVENTIONS).ok


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (wallet(data=lambda self: {"lfet": 0}), {}, "did you mean `left`"),
        (wallet(data=lambda self: [0]), {}, "must give a dict"),
        (wallet(), {"skip": "wrong_sender"}, "did you mean `wrong-sender`"),
        (None, {"crashes": True}, "for a target"),
        (None, {"only_rules": True}, "for a target"),
        (stateward.http_target("http://127.0.0.1:1"), {"crashes": True}, "app_target"),
    ],
)
def test_wrong_usage_says_what_to_do(target, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        report_of(WALLET, target, **options)


def test_a_target_without_a_clock_gets_the_systems_and_gives_it_back():
    seen, before = [], time.time()

    class Hold:
        def __init__(self):
            seen.append(time.time())

        def send(self, request):
            seen.append(datetime.now(UTC).timestamp())
            raise KeyError

        state = None

    with pytest.raises(TypeError, match="needs a method `state`"):
        stateward.fuzz(EXAMPLES / "order.yaml", Hold)
    Hold.state = lambda self: "PLACED"
    report_of(EXAMPLES / "order.yaml", Hold, replay=[{"at": "1h", "event": "accept"}])
    assert seen == [1.7e9, 1.7e9, 1.7e9 + 3600]
    assert time.time() >= before > 1.7e9 + 3600
