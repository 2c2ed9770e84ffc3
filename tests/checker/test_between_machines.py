"""What passes from one machine to another: a spawn, and a fact that is sent on."""

import pytest
from checking import check, found, only
from places import VERDICTS

import stateward
from stateward.checker import instances
from stateward.spec.loading.load import load_text

CHILD = "child: {many: 2, initial: done, states: {done: {final: true}}}"


def test_a_copy_that_only_spawns_is_applied_again():
    finding = only(
        "duplicate-applied",
        f"""
        actors: {{clerk: {{delivery: [twice]}}}}
        machines:
          m: {{initial: a, events: {{go: {{by: clerk}}}},
              states: {{a: {{terminal: true, on: {{go: {{spawn: child}}}}}}}}}}
          {CHILD}
        """,
    )
    assert finding.message.endswith("in a it spawns child")


def test_a_stale_message_that_only_spawns_is_applied():
    assert "stale-applied go" in found(f"""
        actors: {{clerk: {{delivery: [late]}}}}
        machines:
          m: {{initial: a, events: {{go: {{by: clerk}}}},
              states: {{a: {{terminal: true, on: {{go: {{spawn: child}}, again: a}}}}}}}}
          {CHILD}
    """)


def relay(fact="true", expired="{final: true}"):
    return f"""
        actors: {{bank: {{delivery: [late], fact: {fact}}}}}
        machines:
          order:
            initial: open
            states:
              open: {{on: {{paid: done}}, after: {{1h: expired}}}}
              done: {{final: true}}
              expired: {expired}
          payment:
            initial: a
            events: {{worked: {{by: bank}}}}
            states: {{a: {{on: {{worked: {{to: b, send: order.paid}}}}}}, b: {{final: true}}}}
    """


def test_a_fact_that_is_sent_on_and_refused_gets_a_note():
    note = only("relay-refused", relay())
    assert (note.severity, note.subject, note.states) == ("note", "paid", ("expired",))


@pytest.mark.parametrize("text", [relay("false"), relay(expired="{final: true, ignore: [paid]}")])
def test_a_request_or_an_answered_fact_gets_none(text):
    assert check(text).findings == ()


def test_false_on_an_event_is_said_not_to_undo_its_senders_trait():
    note = only(
        "assumed",
        """
        actors: {bank: {like: stripe}}
        events: {ping: {by: bank, fact: false}}
        states: {a: {terminal: true, ignore: [ping]}}
        """,
    )
    assert note.message == "`fact: false` has no effect: it is true for all that bank sends"


def test_events_of_one_name_in_two_machines_get_a_late_action_each():
    machine = """{initial: a, events: {worked: {by: bank}},
                  states: {a: {on: {worked: b}, after: {1h: b}}, b: {final: true}}}"""
    report = check(f"""
        actors: {{bank: {{delivery: [late], fact: true}}}}
        machines: {{charge: {machine}, refund: {machine}}}
    """)
    assert [finding.repairs[0].snippet for finding in report.findings] == [
        f"late: {{worked: {{do: handle_late_{name}_worked}}}}" for name in ("charge", "refund")
    ]


def dunning(counting="set: {tries: tries + 1}"):
    return f"""
        machines:
          plan:
            initial: due
            data: {{tries: {{range: [0, 5], initial: 0}}}}
            states:
              due:
                entry: {{spawn: bill}}
                on: {{unpaid: [{{to: waiting, when: tries < 5, {counting}}}, ended]}}
              waiting: {{after: {{3d: due}}}}
              ended: {{final: true}}
          bill:
            many: 2
            initial: open
            states:
              open: {{after: {{1d: {{to: void, send: plan.unpaid}}}}}}
              void: {{final: true}}
    """


def test_retries_that_each_spawn_are_followed_to_the_last():
    assert found(dunning()) == {}


def test_retries_that_are_never_counted_cannot_finish_and_the_bound_is_named():
    finding = only("cannot-finish", dunning("do: remind"))
    assert "up to 2 more instances" in finding.causes[-1]


def test_retries_that_are_too_many_to_follow_are_no_error(monkeypatch):
    monkeypatch.setattr(instances, "_FAR_STATES", 20)
    report = check(dunning())
    assert (report.complete, [f for f in report.findings if f.severity == "error"]) == (False, [])
    assert "to get to the last retry" in report.stopped


@pytest.mark.parametrize(("most", "is_doubted"), [(1, False), (2, True)])
def test_a_rule_that_counts_past_many_makes_a_pass_approximate(most, is_doubted):
    report = check(f"""
        machines:
          m: {{initial: a, states: {{a: {{terminal: true, on: {{go: {{spawn: child}}}}}}}}}}
          {CHILD}
        rules: {{few: {{always: how_many(child.done) <= {most}}}}}
    """)
    assert (report.ok, report.approximate) == (is_doubted, is_doubted)


def test_an_event_that_nobody_sends_is_reported_without_more_instances():
    report = check(f"""
        machines:
          m: {{initial: a, events: {{stop: {{by: child}}}},
              states: {{a: {{terminal: true, on: {{go: {{spawn: child}}, stop: b}}}},
                       b: {{final: true}}}}}}
          {CHILD}
    """)
    assert [(f.code, f.doubts) for f in report.findings] == [
        ("unreachable-state", ()),
        ("dead-transition", ()),
    ]


@pytest.mark.parametrize(
    ("start", "code"),
    [
        ("entry: {set: {n: c - 1}}", "out-of-range"),
        ("always: {to: x, when: c == 0}", "endless-loop"),
    ],
)
def test_an_instance_that_cannot_start_has_that_finding_alone(start, code):
    findings = found(f"""
        machines:
          m:
            initial: a
            events: {{go: {{with: {{c: {{range: [0, 1]}}}}}}}}
            states:
              a: {{on: {{go: {{to: b, spawn: {{kid: {{c: event.c}}}}}}}}}}
              b: {{final: true}}
          kid:
            many: 1
            initial: x
            data: {{c: {{range: [0, 1]}}, n: {{range: [0, 1], initial: 0}}}}
            states: {{x: {{on: {{stop: y}}, {start}}}, y: {{final: true}}}}
    """)
    assert [finding.split()[0] for finding in findings] == [code]


def test_an_allow_that_only_one_more_instance_needs_is_in_use():
    text = (VERDICTS / "many" / "resend-at-the-bound.yaml").read_text()
    (spec,) = load_text(f"{text}allow: [{{code: duplicate-applied, because: free}}]", "s.yaml")
    assert stateward.check(spec).findings == ()


def test_a_copy_that_can_only_be_ignored_adds_no_state():
    def states(delivery, done="{final: true}"):
        return check(f"""
            actors: {{bank: {{delivery: [{delivery}]}}}}
            machines:
              job:
                many: 2
                initial: a
                events: {{go: {{by: bank}}}}
                ignore: go
                states: {{a: {{on: {{go: b}}}}, b: {done}, c: {{final: true}}}}
        """).states

    assert states("twice") == states("")
    reopening = "{on: {reopen: a, close: c}}"
    assert states("twice", reopening) > states("", reopening)


def test_counters_of_instances_need_no_range():
    report = check("""
        machines:
          m:
            initial: a
            data: {made: {type: int, initial: 0}, done: {type: int, initial: 0}}
            on: {finished: {set: {done: done + 1}}}
            states:
              a: {on: {add: {spawn: item, set: {made: made + 1}}, seal: b}}
              b: {always: {to: c, when: done == made}}
              c: {final: true}
          item: {many: 3, initial: x, states: {x: {final: true, entry: {send: m.finished}}}}
    """)
    assert (report.ok, report.approximate, report.every_amount) == (True, False, False)
