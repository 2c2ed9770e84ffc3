"""`audit` on logs and stores with instances of `many` machines."""

import json
import random

import pytest
from click.testing import CliRunner
from crowds import crowd
from orders import BATCH, IMPORT, ORDER, VENUE, pay, spec

import stateward
from stateward.audit.audit import audit
from stateward.audit.logs.rows import Log, LogRow, Said
from stateward.cli.main import main
from stateward.executor.family import entire
from stateward.spec.semantics.evaluate import compile_condition

SEATED = [("new", "asking"), ("asking", "holding"), ("holding", "seated")]


@pytest.fixture
def run(tmp_path):
    def run(definition, log, *options):
        (file := tmp_path / "system.yaml").write_text(definition)
        if isinstance(log, list):
            lines, log = log, tmp_path / "log.csv"
            log.write_text("\n".join(lines))
        result = CliRunner().invoke(
            main, ["audit", str(file), str(log), "--format", "json", *options]
        )
        return json.loads(result.stdout)

    return run


def found(report):
    return [(f["code"], [sample["id"] for sample in f["samples"]]) for f in report["findings"]]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("venue_id,machine,from,to", "v,buyer[{0}],{1},{2}"),
        ("venue_id,from,to", "v,buyer[{0}].{1},buyer[{0}].{2}"),
        ("venue_id,buyer_id,from,to", "v,{0},{1},{2}"),
    ],
)
def test_each_instance_has_a_chain_of_its_own_and_a_rule_counts_them(run, header, row):
    def log(buyers):
        return [header, *(row.format(buyer, *move) for move in SEATED for buyer in buyers)]

    assert found(run(VENUE, log("ab"))) == []
    assert found(run(VENUE, log("abc"))) == [("rule-broken", ["v buyer[c]"])]
    illegal = [*log("ab"), row.format("a", "seated", "holding")]
    assert found(run(VENUE, illegal)) == [("illegal-move", ["v buyer[a]"])]


def test_a_row_must_say_which_instance_unless_the_log_is_of_that_machine_alone(run):
    alone = ["buyer_id,from,to", *(f"{id},{a},{b}" for a, b in SEATED for id in "abc")]
    assert (run(VENUE, alone)["instances"], found(run(VENUE, alone))) == (3, [])
    mixed = ["venue_id,who_for,from,to", "v,,closed,selling", "v,a,new,asking"]
    (refusal,) = run(VENUE, mixed)["errors"]
    assert (refusal["line"], "--child" in refusal["help"]) == (3, True)
    assert run(VENUE, mixed, "--child", "who_for")["ok"]


def test_each_instance_has_its_own_deadline(run):
    rows = ["order_id,attempt_id,status,time", "o,1,pending,1800000000", "o,2,pending,1800000500"]
    timed = ORDER.replace("        always: {when: order.cancelled, to: failed}\n", "")
    report = run(timed, [*rows, "o,2,charged,1800000900"])
    assert found(report) == [("past-deadline", ["o attempt[1]"])]


def test_only_a_store_shows_that_there_is_no_further_instance(run, tmp_path):
    rule = BATCH + "rules: {three: {never: task.succeeded and how_many(item.done) < 3}}\n"
    with stateward.Executor(spec(BATCH), store := tmp_path / "batch.db") as batch:
        batch.create("b")
        batch.send("b", "item[1].ok", by="runner")
        assert batch.send("b", "item[2].ok", by="runner").state.endswith("task.succeeded")
        rows = [f"b,{r.machine},{r.source or ''},{r.target}" for r in batch.history("b")]
    assert [code for code, _ in found(run(rule, store))] == ["rule-broken"]
    report = run(rule, ["id,machine,from,to", *rows])
    assert (found(report), "need not show every instance" in str(report["unjudged"])) == ([], True)


def test_a_store_with_spawns_failures_and_instances_made_on_demand_passes(run, tmp_path):
    store = tmp_path / "both.db"
    with (
        stateward.Executor(spec(ORDER), store) as shop,
        stateward.Executor(spec(VENUE), store) as venue,
    ):
        shop.create("o"), venue.create("v")
        pay(shop), pay(shop, key="k")
        shop.send("o", "attempt[2].succeeded", by="provider")
        shop.send("o", "order.cancel")
        for event in ("buyer[a].choose", "buyer[a].pay", "buyer[b].choose", "stock.open"):
            venue.send("v", event, by="person", key=event)
        rows = [(r.source, r.event) for r in venue.history("v")[1:3]]
    assert rows == [(None, None), ("buyer[a].new", "buyer[a].choose")]
    for text in (ORDER, VENUE):
        assert (found(report := run(text, store)), report["unjudged"]) == ([], {})


def test_a_loop_may_spawn_any_number(run, tmp_path):
    with stateward.Executor(spec(IMPORT), store := tmp_path / "import.db") as files:
        for count in (1, 2, 3, 4, 5, 9, 40):
            files.create(str(count), {"rows": count})
            for row in range(count):
                files.send(str(count), f"row[{row + 1}].finish")
    (finding,) = run(IMPORT, store)["findings"]
    assert (finding["subject"], finding["samples"][0]["id"]) == ("few are done", "40 row[31]")


class Now:
    """An instance as a rule sees it."""

    def __init__(self, executor):
        self._machines = entire(
            executor._charts, executor._store, executor._transactions.load("o")
        ).machines

    def peer(self, machine):
        return self._machines[machine].state

    def members(self, machine):
        return [self.peer(address) for address in self._machines if address != "hub"]


@pytest.mark.parametrize("making", ["at once", "on demand", "in turn"])
def test_the_executors_history_breaks_a_rule_only_if_its_states_did(making, short_loops):
    caught = 0
    for seed in range(25):
        rng, clock = random.Random(seed), stateward.FakeClock(1)
        definition = crowd(rng, making)
        claim = next(iter(definition["rules"]["r"].values()))
        system = stateward.load(definition | {"rules": {"r": {"never": claim}}})
        holds = compile_condition(system.rules[0].goal.term, "")
        (executor := stateward.Executor(system, clock=clock)).create("o")
        is_broken = holds(Now(executor))
        for _ in range(25):
            for _ in range(rng.choice([1, 1, 1, 2])):
                clock.advance(1 + 29 * (rng.random() < 0.5))
                executor.tick()
                is_broken |= holds(Now(executor))
            clock.advance(0.01)
            item = f"item[{rng.randint(1, 3)}]"
            asked = [(f"{item}.go", "user"), (f"{item}.stop", "bank"), ("hub.poke", "clerk")]
            event, by = rng.choice(asked)
            executor.send("o", event, by=by)
            is_broken |= holds(Now(executor))
        saids = (
            (r.at, Said(r.machine, r.source or "", r.target, r.event or "", r.by or ""))
            for r in executor.history("o")
        )
        rows = [LogRow(at, line, "o", "", said) for line, (at, said) in enumerate(saids)]
        result = audit(system, Log("store", rows, is_executors=True), clock.now(), 1)
        codes = [fault.code for fault in result.faults]
        assert codes == ["rule-broken"] * is_broken or (result.unjudged and not codes), seed
        caught += bool(codes)
    assert caught


def test_a_rule_inside_a_many_machine_is_judged_of_each_instance_or_named(run):
    definition = """
        system: s
        machines:
          job:
            many: 2
            initial: new
            states: {new: {on: {go: done, skip: skipped}}, done: {}, skipped: {}}
            rules:
              none is skipped: {never: skipped}
              each stays done: {once: done, always: done}
    """
    log = ["s_id,job_id,from,to", "a,1,new,done", "b,1,new,done", "b,2,new,skipped"]
    report = run(definition, log)
    assert found(report) == [("rule-broken", ["b job[2]"])]
    assert "it is about each `job` by itself" in json.dumps(report)
