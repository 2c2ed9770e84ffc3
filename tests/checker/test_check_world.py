"""The world that the check explores: time, senders, channels and values."""

import pytest
from checking import check, found, only, reaches, steps

import stateward

HOLD = """
    events: {pay: {by: p, fact: true}}
    states: {a: {on: {pay: b}, after: {8m: c}}, b: {final: true}, c: {final: true}}
"""
TICK = "states: {a: {terminal: true, on: {tick: {by: p, do: work}}}}"


def sender(*faults, more=""):
    return f"actors: {{p: {{delivery: [{', '.join(faults)}], {more}}}}}"


# Time


def test_deadlines_that_one_step_armed_fire_shortest_first():
    assert found("states: {a: {after: {2m: b, 1m: c}}, b: {}, c: {}}").keys() == {
        "dead-transition a.after 2m",
        "unreachable-state b",
    }


def test_a_parent_and_its_child_entered_together_share_that_order():
    nested = "states: {a: {after: {1m: z}, states: {x: {after: {2m: y}}, y: {}}}, z: {}}"
    assert not reaches("y", nested)


def test_a_deadline_fires_once_a_visit_even_if_its_guard_fails():
    machine = "{guards: [g], states: {a: {after: {1m: {to: b, when: g}}}, b: {final: true}}}"
    assert steps(only("cannot-finish", machine)) == ["deadline 1m"]


def test_a_new_visit_arms_the_deadline_again():
    machine = "states: {a: {terminal: true, after: {1m: {do: work}}, on: {again: %s}}}"
    assert reaches("count(work) > 1", machine % "a")
    assert not reaches("count(work) > 1", machine % "{}")


def test_a_run_that_no_clock_allows_is_no_finding():
    machine = """
        states:
          a: {after: {1m: z}, states: {w: {on: {go: x}}, x: {after: {%s: y}}, y: {}}}
          z: {final: true}
        rules: {r: {never: y}}
    """
    assert found(machine % "2m") == {"deadline-never-fires x.after 2m": ["x"]}
    assert [step.at for step in only("rule-broken", machine % "30s").trace] == [0, 30]


def test_a_deadline_in_a_variable_waits_while_it_is_null():
    machine = "{data: {t: {type: float, initial: %s}}, states: {a: {after: {t: b}}, b: {}}}"
    assert reaches("b", machine % "5")
    assert not reaches("b", machine % "null")


def test_a_grace_period_may_go_either_way():
    machine = """
        events: {e: {by: p, sent_in: a}}
        states: {a: {late: {e: [{to: b, within: 30s}, c]}}, b: {}, c: {}}
    """
    assert found(machine) == {}


def test_a_declared_guard_may_change_its_mind_but_not_within_a_step():
    machine = """
        guards: [g]
        states: {a: {on: {e: {to: b, when: g}}}, b: {%s}, c: {}}
    """
    assert reaches("c", machine % "on: {f: {to: c, when: not g}}")
    assert not reaches("c", machine % "always: {to: c, when: not g}")


# Actions that fail

CHARGE = """
    actions: {charge: {on_error: declined}}
    states:
      a: {on: {go: {to: b, do: charge}}}
      b: {on: {declined: c, ship: d}}
      c: {final: true}
      d: {final: true}
"""


def test_a_failed_action_comes_as_a_late_fact():
    assert found(CHARGE) == {"fact-dropped declined": ["d"]}
    trace = only("fact-dropped", CHARGE).trace
    assert [(s.event, s.failed) for s in trace] == [
        ("go", ("charge",)),
        ("ship", ()),
        ("declined", ()),
    ]


def test_nobody_else_sends_the_event_of_a_failed_action():
    assert not reaches("c", CHARGE.replace(", do: charge", ""))


def test_an_action_need_not_fail():
    assert steps(only("cannot-finish", CHARGE.replace(", ship: d", ""))) == ["deliver go"]


# What an outside sender sends


def test_a_move_without_by_belongs_to_anyone():
    finding = only("rule-broken", "{states: {a: {on: {e: b}}, b: {}}, rules: {r: {never: b}}}")
    assert [(s.kind, s.by) for s in finding.trace] == [("deliver", "anyone")]


def test_anyone_does_not_send_what_a_machine_sends():
    system = """
        machines:
          x: {initial: a, states: {a: {on: {go: {to: b, send: y.e}}}, b: {}}}
          y: {initial: a, states: {a: {on: {e: b}}, b: {}}}
    """
    assert reaches("y.b", system)
    assert not reaches("y.b and x.a", system)


GUARDED = """
    events: {e: {by: p, fact: %s}}
    data: {open: {type: bool, initial: false}}
    states:
      a: {terminal: true, on: {e: {to: b, when: open}}, late: {e: {do: work}}}
      b: {final: true}
"""


@pytest.mark.parametrize("faults", [(), ("late",)])
def test_only_a_fact_is_sent_whatever_the_guards_say(faults):
    assert reaches("ran(work)", GUARDED % "true", sender(*faults))
    assert not reaches("ran(work)", GUARDED % "false", sender(*faults))


def test_a_sender_may_make_its_events_facts():
    assert reaches("ran(work)", GUARDED % "false", sender(more="fact: true"))


def test_a_late_handler_prompts_nobody():
    assert not reaches("b", "states: {a: {late: {e: b}}, b: {}}")


def test_every_payload_is_sent():
    machine = """
        events: {e: {with: {n: {values: [1, 2, 3]}}}}
        states: {a: {on: {e: [{to: b, when: event.n == 3}, {to: c, when: event.n == 4}, d]}},
                 b: {}, c: {}, d: {}}
    """
    assert found(machine).keys() == {"dead-transition a.e", "unreachable-state c"}


@pytest.mark.parametrize(("where", "states"), [("any", ["b", "c"]), ("[c]", ["c"])])
def test_sent_in_finds_a_forgotten_handler(where, states):
    machine = HOLD.replace("fact: true", f"fact: true, sent_in: {where}")
    assert found(machine) == {"fact-dropped pay": states}


def test_sent_in_without_by_uses_the_senders_of_the_moves():
    machine = """
        events: {pay: {fact: true, sent_in: c}}
        states: {a: {on: {pay: {to: b, by: p}}, after: {8m: c}}, b: {}, c: {}}
    """
    assert only("fact-dropped", machine).trace[-1].by == "p"


@pytest.mark.parametrize(("count", "most"), [(1, 1), (2, 2), (3, 3)])
def test_each_of_several_senders_has_its_own_channel(count, most):
    machine = """
        events: {e: {by: p}}
        states: {a: {on: {e: {to: b, do: work}}}, b: {final: true, late: {e: {do: work}}}}
    """
    actors = sender("late", more=f"count: {count}")
    assert reaches(f"count(work) == {most}", machine, actors)
    assert not reaches(f"count(work) > {most}", machine, actors)


# Faults


def test_assume_is_for_senders_without_a_delivery():
    assert found(HOLD) == {}
    assert found(HOLD, assume=["late"]) == {"fact-dropped pay": ["c"]}
    assert found(HOLD, sender(), assume=["late"]) == {}


def test_late_splits_sending_from_arriving():
    finding = only("fact-dropped", HOLD, sender("late"))
    assert steps(finding) == ["send pay", "deadline 8m", "deliver pay"]
    assert finding.trace[-1].outcome == "refused"


CHAIN = """
    events: {one: {by: p, fact: true}, two: {by: p, fact: true}, three: {by: p, fact: true}}
    states: {a: {on: {one: b}}, b: {on: {two: c}}, c: {on: {three: d}}, d: {}}
"""


def test_an_unordered_sender_runs_ahead_as_far_as_in_flight_allows():
    assert found(CHAIN, sender("late")) == {}
    assert found(CHAIN, sender("unordered"), in_flight=1) == {}
    two = found(CHAIN, sender("unordered"))
    assert (two["fact-dropped two"], two["fact-dropped three"]) == (["a"], ["b"])
    assert "a" in found(CHAIN, sender("unordered"), in_flight=3)["fact-dropped three"]


def test_it_runs_ahead_under_every_verdict_of_a_guard():
    machine = """
        guards: [g]
        events: {one: {by: p}, left: {by: p, fact: true}, right: {by: p, fact: true}}
        states: {a: {on: {one: [{to: b, when: g}, c]}}, b: {on: {left: d}}, c: {on: {right: d}},
                 d: {}}
    """
    findings = found(machine, sender("unordered"))
    assert "a" in findings["fact-dropped left"]
    assert "a" in findings["fact-dropped right"]


def test_a_fenced_event_is_not_sent_behind_another():
    machine = CHAIN.replace("two: {by: p,", "two: {by: p, fenced: true,")
    assert "a" not in found(machine, sender("unordered")).get("fact-dropped two", [])


ONCE = """
    events: {e: {by: p}}
    states: {a: {on: {e: b}}, b: {final: true, late: {e: {do: work}}}}
"""


def test_a_copy_arrives_any_number_of_times():
    assert reaches("count(work) > 5", ONCE, sender("twice"))


def test_a_keyed_message_leaves_no_copy():
    assert not reaches("ran(work)", ONCE, sender("twice", more="keyed: true"))


def test_an_ignored_message_leaves_a_copy_and_a_refused_one_none():
    machine = """
        events: {e: {by: p, sent_in: a}}
        states: {a: {ignore: e, on: {go: b}}, b: {final: true, late: {e: {do: work}}}}
    """
    assert reaches("ran(work)", machine, sender("twice"))
    assert not reaches("ran(work)", machine.replace("ignore: e, ", ""), sender("twice"))


def test_a_channel_keeps_one_copy_either_the_old_or_the_new():
    machine = """
        events: {e: {by: p}, f: {by: p}}
        states: {a: {on: {e: b}}, b: {on: {f: c}},
                 c: {final: true, late: {e: {do: old}, f: {do: new}}}}
    """
    assert reaches("ran(old)", machine, sender("twice"))
    assert reaches("ran(new)", machine, sender("twice"))
    assert not reaches("ran(old) and ran(new)", machine, sender("twice"))


def test_the_copy_of_a_fenced_move_is_stale_at_once():
    machine = "states: {a: {terminal: true, on: {e: {to: a, by: p}}}}"
    assert found(machine, sender("twice")).keys() == {"duplicate-applied e"}
    assert found(machine, sender("twice", more="fenced: true")).keys() == {"duplicate-refused e"}


def test_a_fence_does_not_stop_the_copy_of_a_move_without_to():
    assert "duplicate-applied tick" in found(TICK, sender("twice", more="fenced: true"))


# Staleness

RETRY = """
    events: {ok: {by: p}}
    states: {a: {on: {ok: c, %s}}, b: {on: {retry: a}}, c: {final: true}}
"""


def test_a_message_is_stale_once_its_state_was_left():
    finding = only("stale-applied", RETRY % "fail: b", sender("late"))
    assert steps(finding) == ["send ok", "deliver fail", "deliver retry", "deliver ok"]


@pytest.mark.parametrize(("move", "stale"), [("a", True), ("{do: work}", False)])
def test_anothers_self_transition_makes_it_stale(move, stale):
    assert ("stale-applied ok" in found(RETRY % f"poke: {move}", sender("late"))) == stale


def test_its_own_self_transition_does_not():
    machine = "states: {a: {terminal: true, on: {beat: {to: a, by: p}}}}"
    assert found(machine, sender("unordered")) == {}


def test_a_move_to_a_state_that_also_expects_it_does_not():
    machine = """
        events: {ok: {by: p}}
        states: {a: {on: {ok: c, next: b}}, b: {on: {ok: {to: c, by: q}, back: a}}, c: {}}
    """
    assert found(machine, sender("late")) == {}


def test_a_move_inside_the_state_that_expects_it_does_not():
    machine = """
        states:
          a: {on: {ok: {to: z, by: p}}, states: {x: {on: {next: y}}, y: {on: {next: x}}}}
          z: {final: true}
    """
    assert found(machine, sender("late")) == {}


def test_a_message_sent_early_is_fresh_when_its_state_comes():
    machine = """
        events: {e: {by: p, sent_in: a}}
        states: {a: {on: {go: b}}, b: {on: {go: c}}, c: {on: {e: d}}, d: {}}
    """
    assert found(machine, sender("late")) == {}


@pytest.mark.parametrize(("values", "stale"), [("[1, 2]", True), ("[1]", False)])
def test_being_overtaken_by_another_payload_makes_it_stale(values, stale):
    events = f"events: {{tick: {{with: {{n: {{values: {values}}}}}}}}}"
    storing = """
        data: {n: {values: [1, 2], initial: 1}}
        states: {a: {terminal: true, on: {tick: {by: p, set: {n: event.n}, do: work}}}}
    """
    assert ("stale-applied tick" in found(storing, events, sender("unordered"))) == stale
    assert found(TICK, events, sender("unordered")) == {}  # these commute


def test_any_move_makes_a_fenced_message_stale_and_it_then_skips_on():
    machine = """
        events: {e: {by: p, fenced: true}}
        states: {a: {on: {e: c, next: b}}, b: {on: {e: c}, late: {e: {do: work}}}, c: {}}
    """
    assert found(machine, sender("late")) == {}
    assert reaches("ran(work)", machine, sender("late"))


# Guaranteed steps

WAIT = "states: {a: {on: {e: {to: b, by: p}}}, b: {final: true}}"


@pytest.mark.parametrize(
    ("actors", "waits"),
    [
        (sender(), False),
        (sender("twice", "unordered"), False),
        (sender("lost"), True),
        (sender("late", "lost"), True),
        (sender(more="kind: human"), True),
        (sender(more="kind: agent"), False),
    ],
)
def test_nobody_counts_on_a_human_or_a_lossy_sender(actors, waits):
    assert ("waits-forever m" in found(WAIT, actors)) == waits


def test_nobody_counts_on_a_copy():
    machine = """
        events: {e: {by: p}}
        states: {a: {on: {e: b}}, b: {late: {e: c}}, c: {final: true}}
    """
    assert found(machine, sender("twice"))["waits-forever m"] == ["b"]


def test_nobody_counts_on_a_send_to_a_machine_that_rests():
    machine = (
        "{states: {a: {terminal: %s, on: {e: b}}, b: {final: true}}, rules: {r: {eventually: b}}}"
    )
    assert found(machine % "false") == {}
    assert found(machine % "true").keys() == {"rule-broken r"}


# Machines as senders

PAIR = """
    machines:
      x: {initial: a, states: {a: {on: {go: {to: b, send: [y.one, y.two]}}}, b: {}}}
      y:
        initial: a
        events: {two: {fact: true}}
        states: {a: {on: {one: b}}, b: {on: {two: c}}, c: {}}
"""


def test_a_machine_is_late_but_in_order():
    assert found(PAIR) == {}
    assert reaches("x.b and y.a", PAIR, "actors: {x: {delivery: []}}")


def test_a_machine_may_be_unordered_lossy_or_repeat_itself():
    assert found(PAIR, "actors: {x: {delivery: unordered}}")["fact-dropped two"] == ["a"]
    assert "lose one" in steps(only("cannot-finish", PAIR, "actors: {x: {delivery: lost}}"))
    assert found(PAIR, "actors: {x: {delivery: twice}}") == {"duplicate-refused one": ["c"]}


def test_a_queue_holds_the_most_that_one_step_sends():
    report = check(PAIR, in_flight=1)
    assert (report.ok, report.bounded) == (True, False)


def test_a_send_to_itself_is_queued_and_a_raise_is_not():
    machine = "states: {a: {on: {go: {to: b, %s}}}, b: {on: {e: c}}, c: {}}"
    assert reaches("b", machine % "send: m.e")
    assert not reaches("b", machine % "raise: e")


def test_a_full_queue_holds_a_step_back_and_the_report_says_bounded():
    report = check("""
        machines:
          x: {initial: a, states: {a: {terminal: true, on: {go: {send: y.e}}}}}
          y: {initial: a, states: {a: {terminal: true, on: {e: {}}}}}
    """)
    assert (report.ok, report.bounded, report.states) == (True, True, 3)


STARVED = """
    states:
      a: {on: {go: {to: b, send: [m.e, m.e]}}}
      b: {on: {e: {to: c, send: [m.f, m.f]}}}
      c: {final: true, ignore: [e, f]}
"""


def test_a_transition_that_is_only_ever_held_back_makes_the_search_incomplete():
    report = check(STARVED)
    assert (report.ok, report.complete, report.bounded) == (False, False, True)
    assert report.findings == ()
    assert check(STARVED, in_flight=3).ok


def test_an_always_that_another_machine_enables_is_an_urgent_step_of_its_own():
    system = """
        machines:
          x: {initial: a, states: {a: {on: {go: b}}, b: {on: {go: c}}, c: {}}}
          y: {initial: a, states: {a: {always: {to: b, when: x.b}}, b: {}}}
    """
    assert found(system) == {}
    assert not reaches("x.c and y.a", system)
    finding = only("rule-broken", system, "rules: {r: {never: y.b}}")
    assert steps(finding) == ["deliver go", "always y"]


# Values

CHOICE = "{data: {n: {%s}}, states: {a: {on: {e: [{to: b, when: '%s'}, c]}}, b: {}, c: {}}}"


@pytest.mark.parametrize(
    ("domain", "condition", "possible"),
    [
        ("range: [0, 3]", "n == 3", True),
        ("range: [0, 3]", "n > 3", False),
        ("range: [0, 1000000000]", "n == 777777", True),
        ("range: [0, 1000000000]", "n < 0", False),
        ("type: int", "n > 5 and n < 7", True),
        ("type: int", "n > 5 and n < 6", False),
        ("type: int", "n in [3, 9] and n > 9", False),
        ("type: float", "n > 5 and n < 6", True),
        ("type: float", "n > 5 and n <= 5", False),
        ("type: str", 'n != "x" and n != "y"', True),
        ("type: str", 'n == "x" and n == "y"', False),
        ("type: any", "n == null", True),
        ("type: bool", "n and not n", False),
    ],
)
def test_an_input_that_is_compared_with_literals_is_exact(domain, condition, possible):
    assert reaches("b", CHOICE % (domain, condition)) == possible


def test_a_trace_gives_its_inputs():
    finding = only("rule-broken", CHOICE % ("type: int", "n == 42"), "rules: {r: {never: b}}")
    assert (finding.run.inputs, finding.assumes) == ((("n", 42),), ())


def test_any_other_condition_gets_a_value_that_meets_it():
    machine = CHOICE % ("type: int", "n % 7 == 3 and n > 100")
    assert found(machine) == {}
    finding = only("rule-broken", machine, "rules: {r: {never: b}}")
    ((_, n),) = finding.run.inputs
    assert (n % 7, n > 100, finding.assumes) == (3, True, ())


def test_an_unbounded_counter_is_exact_up_to_its_literals():
    machine = """
        data: {n: {type: int, initial: 0}}
        states: {a: {terminal: true, on: {e: {set: {n: n + 1}}}}}
        rules: {r: {always: n < 4}}
    """
    assert steps(only("rule-broken", machine)) == ["deliver e"] * 4


def test_a_stored_payload_keeps_what_is_known_of_it():
    machine = """
        data: {n: {type: int, initial: 0}}
        events: {e: {with: {amount: {type: int}}}}
        states: {a: {on: {e: {to: b, when: event.amount > 10, set: {n: event.amount}}}}, b: {}}
    """
    assert reaches("b and n == 11", machine)
    assert not reaches("b and n <= 10", machine)


def test_a_sum_of_wide_payments_is_not_counted_out_and_holds_for_every_amount():
    paid = {"when": "total < 900", "set": {"total": "total + event.amount"}}
    report = stateward.check(
        {
            "machine": "wallet",
            "initial": "open",
            "data": {"total": {"type": "int", "initial": 0}},
            "events": {"pay": {"with": {"amount": {"range": [1, 10**6]}}}},
            "states": {"open": {"on": {"pay": paid}}},
            "rules": {"in credit": {"always": "total >= 0"}},
        }
    )
    assert (report.ok, report.approximate, report.every_amount) == (True, False, True)
    assert report.states < 50


def test_a_step_that_forks_without_end_stops_the_search(monkeypatch):
    monkeypatch.setattr("stateward.spec.semantics.exploration.MAX_QUESTIONS", 2000)
    loop = {"to": "spinning", "when": "w % 3 != 0", "set": {"w": "w * 2"}}
    states = {"idle": {"on": {"go": "spinning"}}, "spinning": {"always": loop, "terminal": True}}
    definition = {"machine": "m", "initial": "idle", "data": {"w": {"type": "int"}}}
    states["spinning"]["entry"] = {"raise": "go"}
    report = stateward.check(definition | {"states": states})
    assert (report.complete, "too many ways" in report.stopped) == (False, True)
