"""`diff` on `many`, `spawn`, replies and aggregates."""

import json
import random
from collections import Counter
from copy import deepcopy

import pytest
from click.testing import CliRunner
from crowds import crowd
from orders import BATCH, ORDER, VENUE, pay, spec

import stateward
from stateward.cli.main import main
from stateward.diff.compare import compare

ONE_MORE = "  note: {many: 2, initial: a, data: {n: {type: int}}, states: {a: {}}}\n  attempt:\n"
NOTED = ("cancel: cancelled", "cancel: {to: cancelled, spawn: {note: {n: 1}}}")
AGAIN = ("cancel: cancelled", "cancel: {to: cancelled, spawn: {attempt: {amount: 1}}}")
SEEDS = 20
ALL, SUM = "all(item.done)", "sum(item.size) + event.size <= 500"
EDITS = [
    (ORDER, "spawn-changed", [("{amount: event.amount}}}", "{amount: event.amount + 1}}}")]),
    (ORDER, "spawn-added", [AGAIN]),
    (ORDER, None, [("  attempt:\n", ONE_MORE), NOTED]),
    (ORDER, None, [("many: 2", "many: 5")]),
    (ORDER, "send-removed", [("sender.booked", "attempt.booked")]),
    (ORDER, "deadline-shortened", [("10m", "5m")]),
    (ORDER, None, [("attempt", "try_"), ("    many: 2\n", "    many: 2\n    was: attempt\n")]),
    (VENUE, "send-removed", [("{send: sender.sold_out}", "{send: buyer.sold_out}")]),
    (VENUE, "many-changed", [("open: selling", "open: {to: selling, spawn: buyer}")]),
    (VENUE, "many-changed", [("    many: 3\n", ""), ("how_many(buyer.seated)", "stock.free")]),
    (BATCH, "spawn-removed", [("[{spawn: item}, {spawn: item}]", "{spawn: item}")]),
    (BATCH, "spawn-changed", [("{item: {size: event.size}}", "item")]),
    (BATCH, "leads-elsewhere", [(ALL, "any(item.done)")]),
    (BATCH, "leads-elsewhere", [(ALL, "all(item.done or item.broken)")]),
    (BATCH, None, [(ALL, "not any(not item.done)")]),
    (BATCH, None, [("how_many(item.broken) > 2", "how_many(item.broken) >= 3")]),
    (BATCH, "leads-elsewhere", [("how_many(item.broken) > 2", "how_many(item.broken) > 3")]),
    (BATCH, "leads-elsewhere", [("how_many(item.broken) > 2", "how_many(item.broken) * 7 > 90")]),
    (BATCH, "request-refused", [(SUM, SUM.replace("<=", "<"))]),
    (BATCH, None, [(SUM, SUM.replace("500", "600"))]),
    (BATCH, "value-changed", [("ok: done", "ok: {to: done, set: {size: 0}}")]),
    (BATCH, "leads-elsewhere", [("ok: done", "ok: [{when: size == 100, to: broken}, done]")]),
    (BATCH, None, [("done", "ready"), ("ready: {final: true}", "ready: {final: true, was: done}")]),
]  # fmt: skip


@pytest.mark.parametrize(("text", "code", "edits"), EDITS)
def test_an_edit_breaks_or_is_only_listed(text, code, edits):
    diff = compare([spec(text)], [spec(text, *edits)])
    codes = {change.code for change in diff.breaking}
    assert (diff.complete, bool(diff.changes)) == (True, True)
    assert code in codes if code else not codes, [change.message for change in diff.breaking]


def mutated(rng, making):
    """A system, and the same with one part of a move taken from another system."""
    old, donor = crowd(rng, making), crowd(rng, making)
    new, name = deepcopy(old), rng.choice(["hub", "item"])

    def some_move(definition):
        states = definition["machines"][name]["states"].values()
        return rng.choice([move for state in states for move in state.get("on", {}).values()])

    move, other = some_move(new), some_move(donor)
    key = rng.choice(
        [key for key in ("when", "spawn", "set", "send") if key in move | other] or ["to"]
    )
    move.pop(key, None)
    move |= {key: other[key]} if key in other else {}
    return old, new


@pytest.mark.parametrize("making", ["at once", "on demand", "in turn"])
def test_if_nothing_breaks_the_executor_goes_the_same_way(making, short_loops):
    verdicts = Counter()
    for seed in range(SEEDS):
        try:
            old, new = map(stateward.load, mutated(rng := random.Random(seed), making))
        except stateward.LoadError:  # such as a reply to a request from outside
            continue
        diff = compare([old], [new])
        verdicts[bool(diff.breaking), bool(diff.changes)] += 1
        clock = stateward.FakeClock()
        both = [stateward.Executor(system, clock=clock) for system in (old, new)]
        for id in map(str, range(0 if diff.breaking or not diff.changes else 8)):
            both[0].create(id), both[1].create(id)
            for _ in range(15):
                clock.advance(rng.choice([0, 0, 0, 60]))
                item = f"item[{rng.randint(1, 3)}]"
                asked = [(f"{item}.go", "user"), (f"{item}.stop", "bank"), ("hub.poke", "clerk")]
                event, by = rng.choice(asked)
                if both[0].send(id, event, by=by).ok:
                    assert both[1].send(id, event, by=by).ok, seed
                assert both[0].get(id).state == both[1].get(id).state, seed
    assert verdicts[True, True]
    assert verdicts[False, True]


def test_the_store_counts_the_instances_of_the_machine_that_changes(tmp_path):
    with stateward.Executor(spec(ORDER), store := tmp_path / "shop.db") as shop:
        shop.create("o")
        pay(shop), pay(shop), pay(shop)
        shop.send("o", "attempt[1].declined", by="provider")
    (old := tmp_path / "old.yaml").write_text(ORDER)
    (new := tmp_path / "new.yaml").write_text(ORDER.replace("10m", "5m"))
    arguments = ["diff", old, new, "--store", store, "--format", "json"]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    (change,) = json.loads(result.stdout)["changes"]
    assert (result.exit_code, change["code"], change["live"]) == (1, "deadline-shortened", 2)
