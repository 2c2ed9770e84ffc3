"""No action, guard, instance or lock can stop the executor for the others."""

import asyncio
import os
import signal
import threading

import psycopg
import pytest
from workers import FORK, Journal, eventually

from stateward import Completion, Executor, FakeClock, Inbox, PipelineExecutor, StoreError
from stateward.executor import modes
from stateward.executor.queues import FRONT
from stateward.executor.stores.cursors import Cursor
from stateward.executor.values import MAX_DEPTH


def hold(**work):
    return {
        "machine": "hold",
        "initial": "held",
        "actions": {"work": work},
        "states": {
            "held": {"after": {"1m": "gone"}, "on": {"note": {}}},
            "gone": {"entry": "work", "on": {"failed": "broken"}},
            "broken": {},
        },
    }


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def until_it_survives(work):
    """The number of processes that died at it."""
    for deaths in range(20):
        (process := FORK.Process(target=work)).start()
        process.join(60)
        if process.exitcode == 0:
            return deaths
    raise AssertionError("it dies every time")


@pytest.mark.parametrize(
    ("policy", "deaths", "state"),
    [
        ({"retry": {"attempts": 3}}, 3, "gone"),
        ({"retry": {"attempts": 5}}, 5, "gone"),
        ({"retry": {"attempts": 5000}}, 10, "gone"),
        ({"on_error": "failed"}, 3, "broken"),
    ],
)
def test_an_action_that_kills_its_process_is_given_up(sql_store, tmp_path, policy, deaths, state):
    journal = Journal(tmp_path / "journal")

    def work(context):
        journal.note("ran", context.id, context.attempt)
        if context.id == "bad":
            die()

    def holds(now):
        return Executor(hold(**policy), sql_store, clock=FakeClock(now), actions={"work": work})

    for at, id in enumerate(["bad", "b", "c"], 1):
        with holds(at) as executor:
            executor.create(id)
    assert until_it_survives(lambda: holds(100).tick()) == deaths
    again = [("bad", attempt) for attempt in range(2, deaths + 1)]
    assert journal.read("ran") == [("bad", 1), ("b", 1), ("c", 1), *again]
    with holds(100) as executor:
        assert executor.get("bad").state == state
        parked = [(action.failures, "cut off" in action.error) for action in executor.parked()]
        assert parked == [(deaths, True)] * (state == "gone")


def test_actions_that_die_beside_the_culprit_are_not_given_up(sql_store):
    async def work(context):
        await asyncio.sleep(0.3 if context.id == "bad" else 0.6 * (context.attempt < 3))
        if context.id == "bad":
            die()

    def holds(now):
        spec = hold(retry={"attempts": 1})
        return Executor(spec, sql_store, clock=FakeClock(now), actions={"work": work})

    def tick():
        executor = holds(100)
        while asyncio.run(executor.atick()):
            pass

    with holds(1) as executor:
        for id in ("a", "bad", "c", "d"):
            executor.create(id)
        until_it_survives(tick)
        assert [(action.instance_id, action.parked) for action in executor.pending()] == [
            ("bad", True)
        ]


def test_a_step_that_kills_its_process_fails_its_run_and_no_other(sql_store):
    def runs():
        definition = {"pipeline": "p", "stages": [{"steps": ["work"]}]}
        functions = {"work": lambda step: step.run_id == "bad" and die()}
        return PipelineExecutor(definition, sql_store, functions=functions, run_actions=False)

    with runs() as executor:
        for id in ("bad", "good"):
            executor.start(id)
        assert until_it_survives(lambda: runs().tick(run_actions=True)) == 3
        assert [run.state for run in executor.instances()] == ["failed", "completed"]
        assert "cut off" in executor.get("bad").error


def test_a_lease_is_renewed_while_its_action_runs(store):
    calls, clock = [], FakeClock(1)

    def work(context):
        calls.append(context.attempt)
        for _ in range(3):
            clock.advance(1000)
            eventually(lambda: executor.pending()[0].due > clock.now())
            assert executor.tick() == 0

    with Executor(hold(), store, clock=clock, actions={"work": work}, lease=0.06) as executor:
        executor.create("h")
        clock.advance(60)
        executor.tick()
        assert (calls, executor.pending()) == ([1], [])


@pytest.mark.parametrize("ticks", [lambda e: asyncio.run(e.atick()), Executor.tick])
def test_an_action_that_lets_a_cancellation_out_has_failed(ticks):
    async def work(context):
        (inner := asyncio.ensure_future(asyncio.sleep(1))).cancel()
        await inner

    clock = FakeClock(1)
    executor = Executor(hold(retry={"attempts": 2}), clock=clock, actions={"work": work})
    executor.create("h")
    clock.advance(60)
    assert [ticks(executor) for _ in range(3)] == [1, 1, 0]
    assert [(a.failures, "cancelled" in a.error) for a in executor.parked()] == [(2, True)]


GUARDED = {
    "machine": "m",
    "initial": "a",
    "guards": ["ok"],
    "actions": {"charge": {"on_error": "failed"}},
    "states": {
        "a": {"entry": "charge", "on": {e: {"to": e, "when": "ok"} for e in ("charged", "failed")}},
        "charged": {},
        "failed": {},
    },
}


@pytest.mark.parametrize("end", ["charged", "failed"])
def test_a_guard_that_raises_after_an_action_does_not_run_it_again(store, end):
    calls, verdicts, clock = [], [], FakeClock(1)

    def charge(context):
        calls.append(context.attempt)
        return Completion("ch_1", "charged") if end == "charged" else 1 / 0

    functions = {"actions": {"charge": charge}, "guards": {"ok": lambda _: verdicts.pop()}}
    with Executor(GUARDED, store, clock=clock, **functions) as executor:
        executor.create("o")
        for _ in range(12):
            clock.advance(1000)
            executor.tick()
        assert [(a.failures, "IndexError" in a.error) for a in executor.parked()] == [(10, True)]
        verdicts.append(True)
        executor.retry("o")
        now = executor.get("o")
        assert (now.state, calls, executor.pending()) == (end, [1], [])
        assert now.results == ({"charge": "ch_1"} if end == "charged" else {})


def test_async_guards_that_wait_for_threads_and_each_other_do_not_deadlock(store):
    async def main():
        everyone = asyncio.Barrier(50)

        async def ok(context):
            await everyone.wait()
            await asyncio.to_thread(int)
            return (await executor.aget(context.id)).state == "a"

        with Executor(GUARDED, store, guards={"ok": ok}) as executor:
            for id in range(50):
                executor.create(id)
            sends = (executor.asend(id, "charged") for id in range(50))
            return await asyncio.wait_for(asyncio.gather(*sends), 60)

    assert {result.state for result in asyncio.run(main())} == {"charged"}


def test_actions_that_cause_each_other_for_ever_give_way_to_the_others():
    states = {"a": {"entry": "work", "on": {"again": "a"}}}
    actions = {"work": lambda _: Completion(event="again")}
    executor = Executor({"machine": "m", "initial": "a", "states": states}, actions=actions)
    executor.create("1")
    executor.create("2")
    assert executor.tick() == 2


@pytest.fixture
def locked(postgres_server):
    """An executor with three instances that are due, of which a transaction holds the first."""
    url, clock = postgres_server.fresh(), FakeClock(1)
    with Executor(hold(), url, clock=clock) as executor, psycopg.connect(url) as other:
        for id in "abc":
            executor.create(id)
        other.execute("SELECT 1 FROM stateward_instances WHERE id = 'a' FOR UPDATE")
        clock.advance(60)
        yield executor, other


def test_a_tick_passes_over_a_locked_instance(locked):
    executor, other = locked
    assert (executor.tick(), [one.id for one in executor.instances("held")]) == (2, ["a"])
    other.rollback()
    assert executor.tick() == 1


def test_a_request_gives_up_on_a_locked_instance(locked):
    executor, _ = locked
    executor._usual = modes.RUN._replace(patience=0.05)
    with pytest.raises(StoreError, match="locked for too long"):
        executor.send("a", "note")
    assert executor.send("b", "failed").ok


def test_async_requests_for_a_locked_instance_hold_up_no_other(locked):
    executor, other = locked

    async def main():
        waiting = asyncio.gather(*(executor.asend("a", "failed") for _ in range(60)))
        assert (await asyncio.wait_for(executor.asend("b", "failed"), 60)).ok
        assert not waiting.done()
        other.rollback()
        return await waiting

    assert [result.outcome for result in asyncio.run(main())].count("applied") == 1


def test_an_instance_that_does_not_fit_hides_no_list(sql_store):
    def claims(most):
        spec = {
            "machine": "m",
            "initial": "a",
            "data": {"n": {"range": [0, most]}},
            "actions": {"ask": {"type": "human", "actor": "p"}, "pay": {"retry": {"attempts": 1}}},
            "states": {"a": {"entry": "ask", "on": {"go": {"do": "pay"}}}},
        }
        return Executor(spec, sql_store, workers={"p": Inbox()}, actions={"pay": lambda _: 1 / 0})

    with claims(9) as old, claims(5) as new:
        for n in (1, 9):
            old.create(n, {"n": n})
            old.send(n, "go")
        for found in (new.tasks(), new.pending(), new.parked()):
            assert [one.instance_id for one in found] == ["1", "9"]
        assert ["must now be" in one.misfit for one in new.instances("a")] == [False, True]


@pytest.mark.parametrize(
    "look",
    [
        lambda admin: admin.get("h"),
        lambda admin: admin.history("h"),
        lambda admin: admin.send("h", "note"),
        lambda admin: admin.tick(run_actions=False),
    ],
)
def test_a_process_with_no_functions_uses_up_no_action_of_a_deadline(sql_store, look):
    clock, ran = FakeClock(), []
    with (
        Executor(hold(), sql_store, clock=clock, actions={"work": ran.append}) as worker,
        Executor(hold(), sql_store, clock=clock) as admin,
    ):
        worker.create("h")
        clock.advance(60)
        look(admin)
        assert admin.instances()[0].state == "gone"
        assert (worker.tick(), len(ran), worker.pending()) == (1, 1, [])


def test_an_action_that_nobody_has_a_function_for_holds_up_no_other(sql_store):
    spec = {"machine": "m", "initial": "a", "states": {"a": {"entry": ["log"] * 100 + ["mail"]}}}
    ran = []
    with (
        Executor(spec, sql_store, run_actions=False) as web,
        Executor(spec, sql_store, actions={"mail": ran.append}) as worker,
    ):
        web.create("1")
        assert (worker.tick(), len(ran), worker.pending()) == (1, 1, [])


def test_a_value_that_is_accepted_can_be_read_back(store):
    spec = {
        "machine": "m",
        "initial": "a",
        "data": {"v": {"type": "any", "initial": None}},
        "events": {"e": {"with": {"v": {"type": "any"}}}},
        "states": {"a": {"on": {"e": {"set": {"v": "event.v"}}}}},
    }
    value = []
    for _ in range(MAX_DEPTH - 2):
        value = [value]
    with Executor(spec, store) as executor:
        executor.create("x")
        assert executor.send("x", "e", key="1", payload={"v": value}).ok
        assert "nested" in executor.send("x", "e", payload={"v": [value]}).detail
        assert executor.history("x")[-1].payload == executor.get("x").data == {"v": value}
        with pytest.raises(ValueError, match="nested"):
            executor.create("y", {"v": [value]})


POLL = {
    "machine": "m",
    "initial": "a",
    "actions": {"poll": {"retry": {"attempts": 1}}, "ask": {"type": "human", "actor": "p"}},
    "states": {
        "a": {"after": {"1m": {"to": "a", "do": "poll"}}, "on": {"ask": {"do": ["ask", "poll"]}}}
    },
}


def test_a_long_queue_keeps_its_order_behind_a_parked_action_and_a_task(store):
    clock, ran, count = FakeClock(), [], 5 * FRONT

    def poll(context):
        ran.append(int(context.idempotency_key.split(":")[2]))
        return len(ran) == 1 and 1 / 0

    with Executor(
        POLL, store, clock=clock, actions={"poll": poll}, workers={"p": Inbox()}
    ) as polls:
        polls.create("x")
        for _ in range(2):
            clock.advance(60 * count)
            polls.send("x", "ask")
        assert len(polls.pending()) == 2 * count + 4
        polls.discard("x")
        held = [count + 2, 2 * count + 4]
        assert ran == [n for n in range(1, held[1]) if n not in (held[0] - 1, held[0], held[1] - 1)]
        for task in polls.tasks():
            polls.complete(task.id)
        assert (ran[-2:], polls.pending()) == (held, [])


@pytest.fixture
def traffic(monkeypatch):
    """Gives the statements, and the characters to and from the database, that some work takes."""
    run, rows, counts, lock = Cursor.run, Cursor.rows, [0, 0], threading.Lock()

    def counted(cursor, statement, values=()):
        with lock:
            counts[0], counts[1] = counts[0] + 1, counts[1] + len(str(values))
        return run(cursor, statement, values)

    def read(cursor, statement, values=()):
        found = rows(cursor, statement, values)
        with lock:
            counts[1] += len(str(found))
        return found

    def measure(work):
        counts[:] = 0, 0
        work()
        return tuple(counts)

    monkeypatch.setattr(Cursor, "run", counted)
    monkeypatch.setattr(Cursor, "rows", read)
    return measure


def test_catching_up_takes_traffic_in_proportion(traffic):
    def catch_up(minutes):
        clock = FakeClock()
        executor = Executor(POLL, "sqlite://", clock=clock, actions={"poll": lambda _: None})
        executor.create("x")
        clock.advance(60 * minutes)
        executor.tick()
        assert executor.pending() == []

    few, many = (traffic(lambda n=n: catch_up(n)) for n in (200, 800))
    assert many[0] < 4.5 * few[0] and many[1] < 4.5 * few[1]


@pytest.mark.parametrize("kind", ["sequential", "parallel"])
@pytest.mark.parametrize("when", [None, "go", "not go"])
def test_a_pipeline_takes_traffic_in_proportion(traffic, kind, when):
    def run(count):
        keys = {"function": "f", "input": "go"} | ({"when": when} if when else {})
        steps = [{"name": f"s{n}", **keys} for n in range(count)]
        definition = {"pipeline": "p", "inputs": "go", "stages": [{"type": kind, "steps": steps}]}
        runs = PipelineExecutor(definition, "sqlite://", functions={"f": lambda _: 1})
        assert runs.start("r", {"go": True}).state == "completed"

    few, many = (traffic(lambda n=n: run(n)) for n in (40, 120))
    assert many[0] < 3.6 * few[0] and many[1] < 4.2 * few[1]
