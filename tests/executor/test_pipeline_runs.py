import asyncio
import itertools
import os
import re
import signal
import subprocess
import sys
import threading
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from places import EXAMPLES
from workers import Journal, forked, run_forked

import stateward
from stateward import FakeClock, Inbox, PipelineExecutor
from stateward.executor.pipelines.calls import Fuse
from stateward.executor.pipelines.contracts import shipped
from stateward.executor.stores.sql import SqlStore
from stateward.spec.loading.load import load_text


def pipeline(*stages, **top):
    """A list is a parallel stage, and a dict with no `steps` a stage of one step."""
    full = [
        {"type": "parallel", "steps": s}
        if isinstance(s, list)
        else s
        if "steps" in s
        else {"steps": [s]}
        for s in stages
    ]
    return {"pipeline": "p", "stages": full, **top}


def step(name, **keys):
    return {"function": name, "output": name, **keys}


DIAMOND = pipeline(
    step("a", undo="undo"),
    [step("b", input="a", undo="undo"), step("c", input="a", undo="undo")],
    step("d", input=["b", "c"], undo="undo"),
)


class Calls:
    """Functions of any name, that fail while their name is in `broken`."""

    def __init__(self, *broken):
        self.broken, self.made = set(broken), []

    def __getattr__(self, name):
        def function(context):
            label = f"undo {context.step}" if name == "undo" else name
            self.made.append((label, context))
            if label in self.broken:
                raise OSError(f"{label} is down")
            return [name, context.input]

        return function

    @property
    def names(self):
        return [name for name, _ in self.made]


def pairs(spec):
    return set(stateward.graph(spec).edges())


@pytest.mark.parametrize(("name", "moves"), [("run", 7), ("step", 6)])
def test_the_shipped_machines_are_the_two_contracts(name, moves):
    assert pairs(shipped(name)) == CONTRACTS[name]
    assert stateward.graph(shipped(name)).number_of_edges() == moves


@pytest.mark.parametrize("name", ["run", "step", "breaker"])
def test_the_shipped_machines_pass_their_check(name):
    report = stateward.check(shipped(name))
    assert report.ok and not report.findings


def test_data_flows_through_the_stages(store):
    runs = PipelineExecutor(DIAMOND, store, functions=Calls())
    run, a = runs.start("r"), ["a", None]
    assert run.result == ["d", {"b": ["b", a], "c": ["c", a]}]
    assert (run.state, run.steps) == ("completed", dict.fromkeys("abcd", "completed"))
    assert [row.target for row in runs.history("r", "b")] == ["pending", "in_progress", "completed"]
    assert runs.tick() == 0


def test_parallel_steps_overlap_whether_plain_or_async(store):
    barrier = threading.Barrier(3, timeout=20)

    async def waits(context):
        await asyncio.sleep(0)
        return barrier.wait()

    functions = {"a": lambda context: barrier.wait(), "b": waits, "c": waits}
    runs = PipelineExecutor(pipeline([step(n) for n in "abc"]), store, functions=functions)

    async def application():
        return runs.start("in a loop")

    for run in (runs.start("r"), asyncio.run(application())):
        assert sorted(run.data.values()) == [0, 1, 2]


def test_a_retry_runs_only_the_failed_step_under_the_same_identity(store):
    runs = PipelineExecutor(DIAMOND, store, functions=(calls := Calls("c")))
    run = runs.start("r")
    assert (run.state, run.error) == ("failed", "c: OSError: c is down")
    assert runs.retry("r").state == "failed"
    calls.broken.clear()
    assert runs.retry("r").state == "completed"
    assert Counter(calls.names) == {"a": 1, "b": 1, "c": 3, "d": 1}
    assert {c.idempotency_key for name, c in calls.made if name == "c"} == {"p:r:c"}
    assert (runs.get("r").error, runs.retry("r").ok) == (None, False)


@pytest.mark.parametrize("automatic", [False, True])
def test_a_rollback_undoes_the_completed_steps_in_reverse(store, automatic):
    definition = DIAMOND | {"on_failure": "rollback" if automatic else "fail"}
    runs = PipelineExecutor(definition, store, functions=(calls := Calls("d")))
    runs.start("r")
    assert automatic or runs.rollback("r").ok
    run = runs.get("r")
    assert (run.state, set(run.undone[:2]), run.undone[2:]) == ("compensated", {"b", "c"}, ("a",))
    assert run.steps == dict.fromkeys("abc", "completed") | {"d": "compensated"}
    assert calls.made[-1][1].output == ["a", None]
    assert [r.payload["step"] for r in runs.history("r") if r.event == "undone"] == [*run.undone]


def test_a_half_undone_run_is_not_retried(store):
    runs = PipelineExecutor(DIAMOND, store, functions=(calls := Calls("d", "undo a")))
    runs.start("r")
    assert runs.rollback("r").state == "failed"
    assert "undo a is down" in runs.get("r").error
    calls.broken.clear()
    before = list(calls.names)
    assert (runs.retry("r").outcome, runs.rollback("r").outcome) == ("refused", "refused")
    assert (runs.get("r").state, calls.names) == ("failed", before)


def test_a_rollback_withdraws_an_open_task():
    definition = pipeline(step("a", undo="undo"), step("b", actor="human", retry={"attempts": 3}))
    runs = PipelineExecutor(definition, functions=Calls(), workers={"human": Inbox()})
    runs.start("r")
    (task,) = runs.tasks()
    assert runs.rollback("r").state == "compensated"
    assert (runs.tasks(), runs.complete(task.id), runs.get("r").undone) == ([], False, ("a",))


def test_a_task_fails_its_step_at_its_deadline_and_a_retry_opens_a_new_one(store):
    clock, definition = FakeClock(), pipeline(step("sign: it", actor="human", deadline="1d"))
    runs = PipelineExecutor(definition, store, clock=clock, workers={"human": Inbox()})
    runs.start("r:1")
    (old,) = runs.tasks()
    clock.advance(86400)
    assert (runs.tick(), runs.get("r:1").state, runs.retry("r:1").state) == (
        1,
        "failed",
        "in_progress",
    )
    assert not runs.complete(old.id, "stale")
    assert runs.complete(runs.tasks("r:1")[0].id, "signed")
    assert runs.get("r:1").result == "signed"


@pytest.mark.parametrize(("amount", "taken"), [(5, "small"), (50, "medium"), (500, "large")])
def test_a_choice_runs_one_step_and_a_skipped_one_has_no_instance(amount, taken):
    steps = [
        step("small", when="order.amount < 10", output="x"),
        step("medium", when="modest", input="order", output="x"),
        step("large", output="x"),
    ]
    definition = pipeline(
        {"type": "choice", "steps": steps},
        step("last", input="x"),
        inputs=["order"],
        guards=["modest"],
    )
    guards = {"modest": lambda context: context.input["amount"] < 100}
    runs = PipelineExecutor(definition, functions=Calls(), guards=guards)
    run = runs.start("r", {"order": {"amount": amount}})
    assert ([*run.steps], run.result[1][0]) == ([taken, "last"], taken)
    assert set(run.skipped) == {"small", "medium", "large"} - {taken}
    assert runs.start("s", {"order": {}}).error.endswith("`order.amount` has no value")


def test_backoff_doubles_on_the_given_clock(store):
    clock, calls = FakeClock(), Calls("a")
    definition = pipeline(step("a", retry={"attempts": 4, "backoff": "10s"}))
    runs = PipelineExecutor(definition, store, clock=clock, functions=calls)
    runs.start("r")
    times = []
    for _ in range(16):
        clock.advance(5)
        times += [clock.now()] * runs.tick()
    assert (times, runs.get("r").state) == ([10, 30, 70], "failed")
    assert [context.attempt for _, context in calls.made] == [1, 2, 3, 4]


def test_a_map_is_bounded_retries_only_failed_items_and_warns_of_the_rest(store):
    tries, running, most, barrier = Counter(), set(), [], threading.Barrier(3, timeout=20)

    def square(context):
        tries[n := context.input] += 1
        running.add(n)
        most.append(len(running))
        if n < 3:
            barrier.wait()
        running.discard(n)
        if n == 7 or (n == 5 and context.attempt == 1):
            raise ValueError(n)
        return n * n

    keys = {"map": "numbers", "concurrency": 3, "reduce": "total", "retry": {"attempts": 2}}
    functions = {"square": square, "total": lambda context: sum(context.input)}
    runs = PipelineExecutor(
        pipeline(step("square", **keys), inputs="numbers"), store, functions=functions
    )
    run = runs.start("r", {"numbers": list(range(10))})
    assert (run.state, run.steps["square"]) == ("completed", "completed_with_warnings")
    assert (run.result, run.warnings) == (285 - 49, {"square": ["item 7: ValueError: 7"]})
    assert (max(most), tries) == (3, Counter([*range(10), 5, 7]))
    assert runs.start("all fail", {"numbers": [7]}).state == "failed"
    assert runs.start("none", {"numbers": []}).result == 0
    assert "needs a list" in runs.start("odd", {"numbers": "abc"}).error


def test_a_map_takes_memory_in_proportion_and_no_write_for_an_item(tmp_path, monkeypatch):
    commits, commit = [], SqlStore.commit
    monkeypatch.setattr(SqlStore, "commit", lambda *args: commits.append(1) or commit(*args))
    definition = pipeline(step("f", map="numbers"), inputs="numbers")
    runs = PipelineExecutor(definition, tmp_path / "db", functions={"f": lambda c: c.input + 1})
    costs = []
    for count in (1000, 10_000):
        commits.clear()
        tracemalloc.start()
        run = runs.start(f"r{count}", {"numbers": list(range(count))})
        costs.append((tracemalloc.get_traced_memory()[1], len(commits)))
        tracemalloc.stop()
        assert run.result == list(range(1, count + 1))
    assert costs[1][0] < 15 * costs[0][0]
    assert costs[1][1] < 2 * costs[0][1]  # not equal: a commit that loses a race is made again


def test_a_breaker_opens_and_recovers_through_half_open(store):
    clock, calls, ids = FakeClock(), Calls("a"), map(str, itertools.count())
    definition = pipeline(step("a", breaker={"failures": 2, "reset": "1m"}))
    runs = PipelineExecutor(definition, store, clock=clock, functions=calls)

    def called(times):
        before = len(calls.made)
        last = [runs.start(next(ids)) for _ in range(times)][-1]
        return len(calls.made) - before, last.error

    assert called(4) == (2, "a: ConnectionRefusedError: the circuit breaker is open")
    clock.advance(60)
    assert called(3)[0] == 1
    calls.broken.clear()
    clock.advance(59)
    assert called(1)[0] == 0
    clock.advance(1)
    assert called(3) == (3, None)


def test_what_is_missing_is_an_error_before_anything_runs():
    definition = pipeline(
        step("a", undo="cancel"),
        step("b", actor="agent", input="nothing", when="ready"),
        guards=["ready"],
    )
    with pytest.raises(ValueError, match="cannot run") as caught:
        PipelineExecutor(definition, functions={}, routes={"typo": str})
    for name in ("a", "cancel", "agent", "nothing", "ready", "typo"):
        assert f"`{name}`" in str(caught.value)
    runs = PipelineExecutor(pipeline(step("a"), inputs="topic"), functions=Calls())
    with pytest.raises(ValueError, match="topic"):
        runs.start("r")
    with pytest.raises(stateward.UnknownInstanceError):
        runs.get("r")
    with pytest.raises(stateward.LoadError, match="PipelineExecutor"):
        stateward.Executor(DIAMOND)


def test_the_content_pipeline_waits_for_a_review_from_a_second_process(shared, require, tmp_path):
    sources = list(shared.glob("sources/001*"))
    require(sources, "the articles are not beside the checkout")
    text = re.search(r"(?ms)^const contentPublishingPipeline.*?^}", sources[0].read_text())[0]
    (path := tmp_path / "content.ts").write_text(text)
    url, workers = f"sqlite:///{tmp_path}/db", {"editor": Inbox(), "agent": lambda task: task.type}
    runs = PipelineExecutor(*load_text(text, path.name), url, functions=Calls(), workers=workers)
    assert runs.start("r").state == "in_progress"
    (task,) = runs.tasks()
    assert (task.type, task.data) == ("reviewContent", {"enhanced": "enhanceContent"})
    command = ["tasks", path, "--store", url, "--complete", task.id, "--result", "fine"]
    program = "from stateward.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", program, *command], check=True, capture_output=True)
    assert runs.tick() == 1
    assert runs.get("r").result == ["notifyTeam", ["publishToCMS", "fine"]]


@pytest.mark.parametrize("failing", [False, True])
def test_a_run_killed_at_any_write_or_inside_any_step_ends_the_same(tmp_path, failing):
    definition = stateward.load(DIAMOND | {"on_failure": "rollback"})

    def executor(number, point=lambda: None):
        journal, calls = Journal(tmp_path / f"{number}.log"), Calls(*["d"] * failing)

        def noting(name):
            def function(context):
                journal.note("ran", f"{name} {context.step}")
                point()
                return getattr(calls, name)(context)

            return function

        functions = {name: noting(name) for name in (*"abcd", "undo")}
        return PipelineExecutor(definition, tmp_path / f"{number}.db", functions=functions), journal

    def die_at(number):
        points, commit = itertools.count(), SqlStore.commit

        def point():
            if next(points) == number:
                os.kill(os.getpid(), signal.SIGKILL)

        SqlStore.commit = lambda *args: (commit(*args), point())[0]
        executor(number, point)[0].start("r")
        (tmp_path / "survived").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    expected = executor("whole")[0].start("r")
    for number in itertools.count():
        run_forked(lambda _, number=number: die_at(number), status=-signal.SIGKILL)
        runs, journal = executor(number)
        before, ran = runs.get("r"), len(journal.read("ran"))
        runs.tick()
        after = runs.get("r")
        assert (after.state, after.steps, after.data) == (
            expected.state,
            expected.steps,
            expected.data,
        )
        assert sorted(after.undone) == sorted(expected.undone)
        done = {f"{n} {n}" for n, state in before.steps.items() if state == "completed"}
        done |= {f"undo {name}" for name in before.undone}
        assert done.isdisjoint(name for (name,) in journal.read("ran")[ran:])
        runs.close()
        if (tmp_path / "survived").exists():
            break
    assert number > 30


def test_processes_that_race_for_runs_call_each_step_once(sql_store, tmp_path):
    journal, definition = (
        Journal(tmp_path / "log"),
        pipeline(step("ok", actor="human"), *DIAMOND["stages"]),
    )

    def executor():
        functions = dict.fromkeys(
            [*"abcd", "undo"], lambda c: journal.note("ran", c.run_id, c.step)
        )
        return PipelineExecutor(
            definition, sql_store, functions=functions, workers={"human": Inbox()}
        )

    runs = executor()
    for n in range(8):
        runs.start(str(n))
    tasks = runs.tasks()

    def race(_):
        own = executor()
        for task in tasks:
            journal.note("closed", own.complete(task.id))
            own.tick()

    with forked(race, 3):
        pass
    runs.tick()
    assert {runs.get(str(n)).state for n in range(8)} == {"completed"}
    assert sorted(journal.read("ran")) == [(str(n), name) for n in range(8) for name in "abcd"]
    assert journal.read("closed").count((True,)) == 8


CONTRACTS = {n: pairs(stateward.load(EXAMPLES / f"workflow-{n}.yaml")) for n in ("run", "step")}
MOVES = ["retry", "rollback", "wait", "complete", "fail", "a", "b", "d", "undo a", "undo b"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(MOVES), max_size=16), st.sets(st.sampled_from("abd")), st.booleans()
)
def test_generated_failures_and_repeats_make_no_pair_that_a_contract_forbids(moves, broken, back):
    definition = pipeline(
        step("a", undo="undo"),
        [
            step("b", undo="undo", retry={"attempts": 2, "backoff": "1m"}),
            step("c", actor="human", deadline="3m", undo="undo"),
        ],
        step("d"),
        on_failure="rollback" if back else "fail",
    )
    clock, calls, seen = FakeClock(), Calls(*broken), []
    runs = PipelineExecutor(definition, clock=clock, functions=calls, workers={"human": Inbox()})
    runs.start("r")
    for move in [*moves, *["wait"] * 6]:
        seen += runs.tasks()
        if move in ("retry", "rollback"):
            getattr(runs, move)("r")
        elif move in ("complete", "fail"):
            assert sum(getattr(runs, move)(task.id, "why") for task in seen) <= 1
        elif move == "wait":
            clock.advance(60)
            runs.tick()
        else:
            calls.broken ^= {move}
    for name in (None, *"abcd"):
        made = {(row.source, row.target) for row in runs.history("r", name)[1:]}
        assert {(a, b) for a, b in made if a != b} <= CONTRACTS["step" if name else "run"]
    run = runs.get("r")
    assert run.state in ("completed", "failed", "compensated")
    assert "in_progress" not in run.steps.values()
    finished = {name for name, state in run.steps.items() if state == "completed"}
    assert set(run.undone) <= finished and len(set(run.undone)) == len(run.undone)
    if run.state != "failed":
        assert set(run.undone) == (set() if run.state == "completed" else finished - {"d"})


def test_a_choice_keeps_its_step_though_the_guard_changes_its_mind():
    steps = [step("a", when="in_stock"), step("b")]
    definition = pipeline({"type": "choice", "steps": steps}, guards=["in_stock"])
    verdicts, calls = iter([True, False]), Calls()
    guards = {"in_stock": lambda context: next(verdicts)}
    run = PipelineExecutor(definition, functions=calls, guards=guards).start("r")
    assert (run.state, calls.names, run.skipped) == ("completed", ["a"], ("b",))


def test_a_run_that_rolls_back_over_a_condition_says_so():
    definition = pipeline(
        step("a", undo="undo"), step("b", when="order.paid"), inputs="order", on_failure="rollback"
    )
    run = PipelineExecutor(definition, functions=Calls()).start("r", {"order": {}})
    assert (run.state, run.undone) == ("compensated", ("a",))
    assert run.error.endswith("`order.paid` has no value")


def test_a_rollback_withdraws_a_task_that_was_just_being_routed(store):
    def route(context):
        runs.rollback(context.run_id)
        return "editor"

    definition = pipeline(step("a", undo="undo"), step("b"))
    runs = PipelineExecutor(
        definition, store, functions=Calls(), workers={"editor": Inbox()}, routes={"b": route}
    )
    run = runs.start("r")
    assert (run.state, run.undone, runs.tasks()) == ("compensated", ("a",), [])


def test_a_map_retries_its_other_items_beside_one_that_is_past_help():
    def work(context):
        if context.input == "flaky" and context.attempt == 1:
            raise OSError("down")
        return object() if context.input == "bad" else context.input

    definition = pipeline(step("a", map="items", retry={"attempts": 2}), inputs="items")
    runs = PipelineExecutor(definition, functions={"a": work})
    run = runs.start("r", {"items": ["bad", "flaky"]})
    assert (run.state, run.result) == ("completed", ["flaky"])


def _broken_breaker(function):
    clock, definition = FakeClock(), pipeline(step("a", breaker={"failures": 1, "reset": "1m"}))

    def call(context):
        return 1 / 0 if context.run_id == "first" else function(context)

    runs = PipelineExecutor(definition, clock=clock, functions={"a": call})
    assert runs.start("first").state == "failed"
    return runs, clock


def test_an_idle_breaker_has_nothing_to_catch_up_on():
    runs, clock = _broken_breaker(lambda context: None)
    clock.advance(86400)
    assert runs.start("r").state == "completed"
    assert len(runs._steps["a"]._call._fuse._transactions.store.history("1/60.0")) < 10


def test_a_breaker_gives_its_trial_call_the_whole_of_its_time():
    def slow(context):
        if context.run_id == "trial":
            clock.advance(2)
            assert runs.start("beside").state == "failed"

    runs, clock = _broken_breaker(slow)
    clock.advance(119)
    assert runs.start("trial").state == "completed"


def test_a_call_goes_through_a_breaker_that_closed_just_after_it_looked(monkeypatch):
    look, stale = Fuse._look, [("half_open", False)]

    def late_look(fuse):
        found = look(fuse)
        return stale.pop() if stale else found

    monkeypatch.setattr(Fuse, "_look", late_look)
    definition = pipeline(step("a", breaker={"failures": 1, "reset": "1m"}))
    assert PipelineExecutor(definition, functions=Calls()).start("r").state == "completed"
