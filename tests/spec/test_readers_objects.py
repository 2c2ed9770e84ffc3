import enum
import linecache
import random
from contextlib import suppress

import django
import pytest
from django.conf import settings
from django.db import models
from django_fsm import GET_STATE, RETURN_VALUE, FSMField, FSMIntegerField, transition
from statemachine import HistoryState, State, StateChart, StateMachine
from statemachine.contrib.timeout import timeout
from transitions import Machine, MachineError
from transitions.extensions import HierarchicalMachine, MachineFactory
from transitions.extensions.states import Retry, Timeout, add_state_features
from trees import plain

import stateward
from stateward.spec.problems import LoadError, Position
from stateward.spec.readers.objects.read import read_object

if not settings.configured:
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    )
    django.setup()


def data(thing, index=0):
    return plain(read_object(thing, Position("<object>"))[index].tree)


def findings(thing, **options):
    found = stateward.check(stateward.load(thing, **options)).findings
    return [f for f in found if f.severity != "note"]


def line_of(finding):
    return linecache.getline(finding.position.file, finding.position.line)


def walks(spec, events):
    """Seeded histories: None for a fresh start, then each event with our states after it."""
    chance, executor = random.Random(1), stateward.Executor(spec)
    for run in map(str, range(12)):
        executor.create(run)
        yield None, None
        for event in chance.choices(events, k=15):
            result = executor.send(run, event)
            yield event, {name.rpartition(".")[2] for name in result.state.split(",")}


class Kettle:
    def __init__(self, kind=Machine, **options):
        moves = [
            {
                "trigger": "heat",
                "source": "cold",
                "dest": "hot",
                "conditions": "full",
                "unless": "x",
            },
            {"trigger": "shake", "source": "hot", "dest": "="},
            {"trigger": "peek", "source": "hot", "dest": None, "after": "log"},
            ["bin", "*", "gone"],
            ["to_cold", "hot", "cold"],
        ]
        kind(self, ["cold", "hot", "rusty", "gone"], "cold", moves, **options)


def test_other_things_are_not_read():
    assert read_object(object(), Position("")) is None


@pytest.mark.parametrize("graph", [False, True])
@pytest.mark.parametrize("variant", [{}, {"locked": True}, {"asyncio": True}])
def test_transitions(variant, graph):
    options = {"graph_engine": "mermaid"} if graph else {}
    kettle = Kettle(MachineFactory.get_predefined(graph=graph, **variant), **options)
    states = data(kettle)["states"]
    assert states["cold"]["on"]["heat"] == [{"to": "hot", "when": "full and not x"}]
    assert states["hot"]["on"] == {
        "shake": [{"to": "hot"}],
        "peek": [{"then": [{"do": "log"}]}],
        "bin": [{"to": "gone"}],
        "to_cold": [{"to": "cold"}],
    }
    (found,) = findings(kettle)
    assert (found.code, found.subject) == ("unreachable-state", "rusty")
    assert "kind(self" in line_of(found)


def test_enums_timeouts_and_retries():
    @add_state_features(Timeout, Retry)
    class Timed(Machine):
        pass

    step = enum.Enum("Step", "RING LOST")
    states = [
        {"name": step.RING, "timeout": 90, "on_timeout": "to_LOST"},
        {"name": "dial", "retries": 2, "on_failure": "to_busy"},
        step.LOST,
        "busy",
    ]
    moves = [["again", "dial", "="], ["connect", "dial", step.RING]]
    machine = Timed(states=states, transitions=moves, initial="dial")
    assert data(machine)["states"]["RING"]["after"] == {"1m30s": [{"to": "LOST"}]}
    assert not findings(machine)


LAMP = Machine(states=["dark", "lit", "blown"], initial="dark", transitions=[["tap", "*", "lit"]])


def test_a_bare_machine_is_found_in_its_module():
    assert data(LAMP)["machine"] == "LAMP"
    assert line_of(*findings(LAMP)).startswith("LAMP = ")


def test_a_misspelt_state_is_named():
    with pytest.raises(LoadError, match="`go` names the unknown state `bb`"):
        stateward.load(Machine(states=["a", "b"], initial="a", transitions=[["go", "a", "bb"]]))


def test_a_hierarchical_machine_moves_as_the_library_does():
    def build():
        oven = {"name": "oven", "children": ["off", "on"], "initial": "off"}
        hob = {
            "name": "hob",
            "children": ["low", {"name": "high", "final": True}],
            "initial": "low",
        }
        states = [
            {"name": "idle", "children": ["asleep"]},
            {"name": "cook", "parallel": [hob, oven | {"transitions": [["flip", "off", "on"]]}]},
        ]
        moves = [
            ["nap", "idle", "idle_asleep"],
            ["start", "idle", "cook"],
            ["boost", "cook_oven_on", "cook_hob_high"],
            ["calm", "cook", "cook_oven_off"],
            ["stop", "cook", "idle"],
        ]
        return HierarchicalMachine(states=states, transitions=moves, initial="idle")

    assert not findings(build())
    events = ["nap", "start", "flip", "flip", "boost", "calm", "stop"]
    for event, ours in walks(stateward.load(build()), events):
        if event is None:
            machine = build()
            continue
        with suppress(MachineError):
            machine.trigger(event)
        theirs = machine.state if isinstance(machine.state, list) else [machine.state]
        assert {n.replace("(itself)", "idle") for n in ours} == {n.split("_")[-1] for n in theirs}


class Washer(StateChart):
    class Run(State.Parallel):
        class Drum(State.Compound):
            soak = State(initial=True)
            spin = State()
            dry = State(final=True)
            back = HistoryState()
            turn = soak.to(spin) | spin.to(dry)

        class Pump(State.Compound):
            full = State(initial=True)
            empty = State(final=True)
            full.to(empty, cond="In('dry')")

    paused = State()
    over = State(final=True)
    pause = Run.to(paused)
    resume = paused.to(Run.Drum.back)
    done_state_Run = Run.to(over)  # noqa: N815


def test_a_statechart_moves_as_the_library_does():
    assert not findings(Washer)
    for event, ours in walks(stateward.load(Washer()), ["turn", "pause", "resume"]):
        if event is None:
            washer = Washer()
            continue
        washer.send(event)
        assert ours == {state.id for state in washer.configuration if state.is_atomic}


def test_conditions_callbacks_and_timeouts_of_a_statemachine():
    class Gate(StateMachine):
        shut = State(initial=True)
        ajar = State(invoke=timeout(5, on="close"))
        push = shut.to(ajar, cond="paid v !staff", unless=lambda: False)
        close = ajar.to(shut) | ajar.to.itself()
        knock = shut.to.itself(internal=True, on="ring")

        def on_enter_ajar(self):
            raise AssertionError

    states = data(Gate)["states"]
    assert states["shut"]["on"] == {
        "push": [{"to": ["ajar"], "when": "(paid or not staff) and not can_push"}],
        "knock": [{"then": [{"do": "ring"}]}],
    }
    assert states["ajar"]["entry"] == [{"do": "on_enter_ajar"}]
    assert states["ajar"]["after"] == {"5s": [{"raise": "close"}]}
    assert "close = " in line_of(next(f for f in findings(Gate) if f.code == "ambiguous-move"))


def test_an_eventless_loop_under_a_condition_can_end():
    class Counter(StateChart):
        counting = State(initial=True)
        over = State(final=True)
        counting.to.itself(cond="is_low", on="add")
        counting.to(over, unless="is_low")

    assert not findings(Counter)


def is_signed(claim):
    raise AssertionError


class Claim(models.Model):
    class Level(models.IntegerChoices):
        LOW = 0
        HIGH = 1

    stage = FSMField(default="new")
    level = FSMIntegerField(default=Level.LOW, choices=Level.choices)

    class Meta:
        app_label = "readers"

    @transition(stage, "new", RETURN_VALUE("yes", "no"), on_error="stuck", conditions=[is_signed])
    def judge(self): ...

    @transition(stage, "+", "void")
    def cancel(self): ...

    @transition(stage, "*", None)
    def remark(self): ...

    @transition(stage, "orphan", GET_STATE(lambda claim: "new", states=["new"]))
    def adopt(self): ...

    @transition("level", Level.LOW, Level.HIGH)
    def lift(self): ...


def test_django():
    states = data(Claim)["states"]
    assert [(move["to"], move["when"]) for move in states["new"]["on"]["judge"]] == [
        ("stuck", "is_signed and judge_raises"),
        ("yes", "is_signed and judge_gives_yes"),
        ("no", "is_signed"),
    ]
    assert states["void"]["on"] == {"remark": [{"do": "remark"}]}
    (found,) = findings(Claim(), name="Claim_stage")
    assert (found.subject, "GET_STATE" in line_of(found)) == ("orphan", True)
    assert data(Claim, 1)["states"]["1"] == {"label": "High"}
    assert not findings(Claim, name="Claim_level")


def test_django_targets_must_be_listed():
    class Vague(models.Model):
        stage = FSMField(default="new")

        class Meta:
            abstract = True

        @transition(stage, "new", RETURN_VALUE())
        def guess(self): ...

    with pytest.raises(LoadError, match="does not say which states"):
        stateward.load(Vague)
