"""`many`, `spawn`, `sender` and the aggregates: what loads, and what one request does."""

import pytest
import yaml

import stateward
from stateward.spec.semantics.instance import Charts, Instance
from stateward.spec.semantics.requests import Request

SYSTEM = """
system: s
machines:
  shop:
    initial: open
    data: {n: {type: int, initial: 0}}
    events: {order: {by: clerk}}
    states:
      open: %s
      shut: {final: true}
  job:
    many: 2
    initial: new
    data: {size: %s}
    states:
      new: {on: {begin: {to: busy, send: shop.ask}}}
      busy: {on: {answer: done}}
      done: {final: true}
"""
ASKED = "{on: {ask: {send: sender.answer}, order: %s}}"


def load(open, size="{type: int, initial: 1}"):
    return stateward.load(yaml.safe_load(SYSTEM % (open, size)))


def started(spec):
    (instance := Instance(Charts(spec), {}, None)).create({}, 0.0)
    return instance


def send(instance, event):
    return instance.handle(Request(event, "clerk" if event == "shop.order" else None), 0.0)


@pytest.mark.parametrize(
    ("open", "words"),
    [
        (ASKED % "{when: job.busy}", "`job` has many instances, so `job.busy` is not one value"),
        (ASKED % "{when: any(n > 0)}", "names no `many` machine"),
        (ASKED % "{when: 'any(all(job.busy))'}", "cannot stand inside another"),
        (ASKED % "{spawn: shop}", "`shop` has only one instance"),
        (ASKED % "{spawn: jbo}", "unknown machine `jbo`"),
        (ASKED % "{spawn: {job: {sise: 1}}}", "unknown variable `sise`"),
        (ASKED % "{send: 'job[1].answer'}", "cannot name one instance"),
        (ASKED % "{send: sender.answer}", "`order` from `clerk`, which is no machine"),
        ("{on: {ask: {}}, after: {1m: {send: sender.answer}}}", "the cause can be a deadline"),
        ("{on: {ask: open}, entry: {send: sender.answer}}", "the machine's start"),
        ("{on: {ask: {send: sender.anser}}}", "machine `job` has no event `anser`"),
    ],
)
def test_what_has_no_meaning_is_refused(open, words):
    with pytest.raises(stateward.LoadError, match=words.replace("(", r"\(")):
        load(open)


@pytest.mark.parametrize(
    ("order", "words"), [("{spawn: job}", "`job` needs `size`"), ("shut", "cannot give `size`")]
)
def test_an_input_must_come_from_a_spawn(order, words):
    with pytest.raises(stateward.LoadError, match=words):
        load(ASKED % order, "{type: int}")


def test_a_lone_machine_cannot_be_many():
    with pytest.raises(stateward.LoadError, match="only for a machine of a system"):
        stateward.load({"machine": "m", "many": 2, "initial": "a", "states": {"a": {}}})


def test_a_request_makes_an_instance_only_if_it_is_applied():
    instance = started(load(ASKED % "shut"))
    refused = send(instance, "job[x].answer")
    assert (refused.outcome, refused.state) == ("refused", ("shop.open",))
    assert refused.detail == "there is no `job[x]`, and `answer` does not make one"
    assert send(instance, "job[pi_1.a].begin").state == ("job[pi_1.a].done", "shop.open")


def test_a_reply_goes_only_to_the_one_that_asked():
    instance = started(load("{on: {ask: [{when: n > 0, send: sender.answer}, {set: {n: 1}}]}}"))
    send(instance, "job[a].begin")
    send(instance, "job[b].begin")
    assert instance.instances("job") == ["job[a]", "job[b]"]
    keys = [instance.charts["job"].keys(instance.peer(f"job[{id}]").active) for id in "ab"]
    assert keys == [["busy"], ["done"]]


def test_the_rest_of_a_step_sees_what_it_has_spawned():
    work = "{spawn: [{job: {size: 3}}, {job: {size: 4}}], then: {set: {n: sum(job.size)}}}"
    instance = started(load(ASKED % work))
    send(instance, "shop.order")
    send(instance, "shop.order")
    assert (instance.data()["shop.n"], instance.data()["job[4].size"]) == (14, 4)
    assert send(instance, "job[5].begin").outcome == "refused"


@pytest.mark.parametrize(
    ("call", "value"),
    [("any(job.new)", 0), ("all(job.done)", 1), ("how_many(job.new)", 0), ("sum(job.size)", 0)],
)
def test_an_aggregate_of_none(call, value):
    instance = started(load(ASKED % f"{{when: {call} == {value}, to: shut}}"))
    assert send(instance, "shop.order").outcome == "applied"


def test_a_spawn_in_an_endless_loop_is_refused_and_found():
    spec = load("{on: {ask: {}, order: {set: {n: 1}}}, always: {when: n == 1, spawn: job}}")
    answer = send(started(spec), "shop.order")
    assert (answer.outcome, answer.state) == ("refused", ("shop.open",))
    assert "would spawn more than 1,000 instances" in answer.detail
    assert "endless-loop" in [finding.code for finding in stateward.check(spec).findings]


def test_a_start_that_spawns_more_than_is_tried_is_no_pass():
    report = stateward.check(load("{on: {ask: {}}, entry: {spawn: [job, job, job]}}"))
    assert not report.ok
    assert "raise it" in report.stopped


def test_a_step_that_spawns_more_than_is_tried_is_incomplete_and_no_error():
    report = stateward.check(load(ASKED % "{to: shut, spawn: [job, job, job]}"))
    assert "raise `many`" in report.stopped
    assert not [f for f in report.findings if f.code in ("cannot-finish", "waits-forever")]
