"""Actions run after the commit, in order and at least once, on every store."""

import asyncio
import threading

import pytest

from stateward import Executor, FakeClock


def job(**charge):
    return {
        "machine": "job",
        "initial": "new",
        "data": {"cart": {"type": "any", "initial": None}},
        "events": {"start": {"with": {"cart": {"type": "any"}}}, "declined": {"by": "bank"}},
        "actions": {"charge": charge},
        "states": {
            "new": {
                "on": {
                    "start": {"to": "open", "set": {"cart": "event.cart"}, "do": ["charge", "mail"]}
                }
            },
            "open": {"on": {"declined": "failed", "close": {"to": "closed", "do": "mail"}}},
            "failed": {},
            "closed": {},
        },
    }


class Rig:
    """An executor whose `charge` raises each of `failures` in turn, and then succeeds."""

    def __init__(self, store, spec, failures=(), **actions):
        self.clock, self.calls, self.contexts, self.failures = FakeClock(), [], [], list(failures)
        actions = {"charge": self.charge, "mail": lambda _: self.calls.append("mail"), **actions}
        self.executor = Executor(spec, store, clock=self.clock, actions=actions)
        self.executor.create("j")

    def charge(self, context):
        self.calls.append(self.clock.now())
        self.contexts.append(context)
        if self.failures:
            raise self.failures.pop(0)

    def start(self):
        return self.executor.send("j", "start", by="me", payload={"cart": ["tea"]})

    def tick_for(self, seconds):
        for _ in range(seconds):
            self.clock.advance(1)
            self.executor.tick()


@pytest.fixture
def rig(store):
    made = []
    yield lambda *given, **actions: made.append(Rig(store, *given, **actions)) or made[-1]
    for each in made:
        each.executor.close()


def test_an_action_sees_the_committed_change(rig):
    seen = []
    r = rig(job(), charge=lambda c: seen.append((r.executor.get(c.instance_id).state, c)))
    assert r.start().actions == ("charge", "mail")
    ((state, context),) = seen
    assert (state, context.data, context.request.by) == ("open", {"cart": ["tea"]}, "me")
    assert r.executor.pending() == []


def test_retries_back_off_with_one_key_and_later_actions_wait(rig):
    r = rig(job(retry={"attempts": 4, "backoff": "2s"}), [OSError()] * 3)
    assert r.start().ok
    r.executor.send("j", "close")
    assert [(p.action, p.due) for p in r.executor.pending("j")] == [
        ("charge", 2),
        ("mail", None),
        ("mail", None),
    ]
    r.tick_for(20)
    assert r.calls == [0, 2, 6, 14, "mail", "mail"]
    assert len({context.idempotency_key for context in r.contexts}) == 1
    assert [context.attempt for context in r.contexts] == [1, 2, 3, 4]


def test_each_run_of_an_action_has_its_own_key(rig):
    keys = set()
    r = rig(job(), mail=lambda context: keys.add(context.idempotency_key))
    r.start()
    r.executor.send("j", "close")
    r.executor.create("k")
    r.executor.send("k", "start", payload={"cart": 1})
    assert len(keys) == 3


def test_with_no_policy_the_next_tick_tries_again(rig):
    r = rig(job(), [OSError()])
    r.start()
    assert r.calls == [0]
    assert (r.executor.tick(), r.calls) == (1, [0, 0, "mail"])


def test_the_last_failure_sends_the_error_event(rig):
    r = rig(job(retry={"attempts": 2, "backoff": "1s"}, on_error="declined"), [OSError("no")] * 2)
    r.start()
    assert r.executor.get("j").state == "open"
    r.tick_for(3)
    row = r.executor.history("j")[-1]
    assert (row.target, row.event, row.at) == ("failed", "declined", 1)
    assert (row.reason, r.calls) == ("charge failed: OSError: no", [0, 1, "mail"])


def test_an_error_event_that_is_refused_parks_the_action(rig):
    r = rig(job(retry={"attempts": 2, "backoff": "1s"}, on_error="declined"), [OSError("no")] * 2)
    r.start()
    r.executor.send("j", "close")
    r.tick_for(3)
    (parked,) = r.executor.parked()
    assert "not expected in closed" in parked.error


@pytest.mark.parametrize(("way", "calls"), [("retry", [0, 5, "mail"]), ("discard", [0, "mail"])])
def test_a_parked_action_waits_for_a_person(rig, caplog, way, calls):
    caplog.set_level("CRITICAL", "stateward")  # xdist cannot pass on a log with a lone surrogate
    r = rig(job(retry={"attempts": 1}), [OSError("card\0 \ud800")])
    r.start()
    r.tick_for(5)
    assert [(p.instance_id, p.action, p.failures) for p in r.executor.parked()] == [
        ("j", "charge", 1)
    ]
    getattr(r.executor, way)("j")
    assert (r.calls, r.executor.pending()) == (calls, [])
    with pytest.raises(ValueError, match="no parked action"):
        r.executor.retry("j")


def test_an_action_that_is_cut_short_runs_again(rig):
    r = rig(job(on_error="declined"), [KeyboardInterrupt()])
    with pytest.raises(KeyboardInterrupt):
        r.start()
    r.executor.tick()
    assert (r.calls, r.executor.get("j").state) == ([0, 0, "mail"], "open")


def test_a_running_action_is_left_alone_until_its_lease_ends(rig):
    def charge(context):
        r.calls.append("charge")
        for wait in (299, 1) if len(r.calls) == 1 else ():
            r.clock.advance(wait)
            r.calls.append(r.executor.tick())

    r = rig(job(), charge=charge)
    r.start()
    assert r.calls == ["charge", 0, "charge", "mail", 1]


def test_an_action_may_send_to_its_own_instance(rig):
    r = rig(
        job(), charge=lambda context: r.calls.append(r.executor.send(context.id, "close").state)
    )
    r.start()
    assert r.calls == ["closed", "mail", "mail"]


def test_an_action_cannot_change_the_stored_data(rig):
    r = rig(job(), charge=lambda c: (c.data["cart"].clear(), c.request.payload["cart"].clear()))
    r.start()
    assert r.executor.get("j").data == r.executor.history("j")[-1].payload == {"cart": ["tea"]}


def test_async_actions_overlap_on_the_callers_loop(rig):
    async def main():
        everyone, threads = asyncio.Barrier(40), set()

        async def charge(context):
            threads.add(threading.current_thread())
            await everyone.wait()
            await r.executor.asend(context.id, "close")

        r = rig(job(), charge=charge)
        await asyncio.gather(*(r.executor.acreate(n) for n in range(40)))
        sends = (r.executor.asend(n, "start", payload={"cart": n}) for n in range(40))
        await asyncio.wait_for(asyncio.gather(*sends), 60)
        assert (threads, r.calls) == ({threading.current_thread()}, ["mail"] * 80)
        assert (await r.executor.aget(3)).state == (await r.executor.ahistory(3))[-1].target

    asyncio.run(main())


def test_a_blocking_action_does_not_block_the_loop(rig):
    async def main():
        loop, answered = asyncio.get_running_loop(), threading.Event()

        def charge(context):
            loop.call_soon_threadsafe(answered.set)
            r.calls.append(answered.wait(30))
            if context.attempt == 1:
                raise OSError

        r = rig(job(), charge=charge)
        await r.executor.asend("j", "start", payload={"cart": 1})
        assert (await r.executor.atick(), r.calls) == (1, [True, True, "mail"])

    asyncio.run(main())


def test_plain_send_runs_an_async_action_with_or_without_a_loop(rig):
    async def charge(context):
        r.calls.append(context.id)

    async def main():
        r.executor.create("k")
        r.executor.send("k", "start", payload={"cart": 1})
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    r = rig(job(), charge=charge)
    r.start()
    asyncio.run(main())
    assert r.calls == ["j", "mail", "k", "mail"]


def test_an_async_guard_is_awaited_and_never_taken_for_true():
    async def no(context):
        return False

    async def main():
        with pytest.raises(TypeError, match="asend"):
            executor.send("x", "go")
        return await executor.asend("x", "go")

    states = {"a": {"on": {"go": {"to": "b", "when": "no"}}}, "b": {}}
    spec = {"machine": "m", "initial": "a", "guards": "no", "states": states}
    executor = Executor(spec, guards={"no": no})
    executor.create("x")
    assert executor.send("x", "go").outcome == asyncio.run(main()).outcome == "refused"
