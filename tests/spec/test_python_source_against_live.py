"""A library's machine means the same whether it is read from its source or imported."""

import importlib.util
import itertools
import random
import sys
import textwrap

import django
import pytest
from django.conf import settings

from stateward.spec.problems import Position
from stateward.spec.readers import read
from stateward.spec.readers.objects.read import read_object
from stateward.spec.tree import plain

if not settings.configured:
    settings.configure(
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    )
    django.setup()

NUMBERS = itertools.count()
DJANGO = """
from django.db import models
from django_fsm import GET_STATE, RETURN_VALUE, FSMField, FSMIntegerField, transition
"""
META = "    class Meta:\n        app_label = __name__\n"
SOURCES = {
    "django": DJANGO
    + f"""
def is_signed(claim): ...

class Stage(models.TextChoices):
    NEW = "new", "Just in"
    ON_HOLD = "held"
    GONE = "gone"

class Base(models.Model):
    stage = FSMField(default=Stage.NEW, choices=Stage.choices)

    class Meta:
        abstract = True

class M(Base):
    LOW, HIGH = range(2)
    level = FSMIntegerField(default=LOW, choices=((LOW, "low"), (HIGH, "high")))
{META}
    @transition("stage", Stage.NEW, RETURN_VALUE("a", "b"), on_error="c", conditions=[is_signed])
    def judge(self): ...

    @transition("stage", "+", Stage.GONE)
    def cancel(self): ...

    @transition(field="stage")
    def remark(self): ...

    @transition("stage", ["a", *[Stage.ON_HOLD]], GET_STATE(is_signed, states=["new"]))
    @transition("stage", "b", "a")
    def adopt(self): ...

    @transition(level, LOW, HIGH)
    def lift(self): ...
""",
    "viewflow": """
import enum
from viewflow import fsm, this

class Stage(enum.Enum):
    NEW = enum.auto()
    SEEN = enum.auto()
    GONE = enum.auto()
    ODD = enum.auto()

class Base:
    stage = fsm.State(Stage, default=Stage.NEW)

    @stage.transition(source=Stage.NEW, target=Stage.SEEN, conditions=[this.is_due])
    def look(self): ...

    @stage.transition(source=fsm.State.ANY, target=Stage.GONE)
    def remove(self): ...

class M(Base):
    @Base.stage.transition(source=[Stage.SEEN, Stage.GONE])
    def remark(self): ...

    @Base.stage.super()
    def look(self): ...

    @Base.stage.transition(Stage.SEEN, fsm.State.RETURN_VALUE(Stage.NEW, Stage.GONE))
    def sort(self): ...
""",
    "viewflow field": f"""
from django.db import models
from viewflow.fsm import FSMField

class M(models.Model):
    stage = FSMField(default="a", choices=[("a", "A"), ("z", "Z")], max_length=9)
{META}
    @stage.transition(source="a", target="b")
    def go(self): ...
""",
    "transitions": """
import enum
from transitions import Machine, State

class Heat(enum.Enum):
    COLD = 1
    HOT = 2

class Kettle:
    states = [*Heat, State("rusty", on_enter="creak"), {"name": "gone", "final": True}]

    def __init__(self, start=Heat.COLD):
        self.machine = Machine(self, self.states, start, before_state_change="log")
        self.machine.add_transition("heat", Heat.COLD, Heat.HOT, ["full"], unless=self.is_broken)
        self._more(self.machine)

    def _more(self, machine):
        for name in ("rusty", "HOT"):
            machine.add_transition(f"peek_{name.lower()}", name, None, after="heat")
        machine.add_transitions([["bin", "*", "gone"], dict(trigger="a", source="HOT", dest="=")])
        machine.add_transition("to_COLD", "HOT", "COLD", after="to_rusty")
        machine.add_ordered_transitions(["HOT", "COLD", "rusty"], loop_includes_initial=False)
        machine.on_exit_HOT("hiss")

    def is_broken(self): ...
    def on_enter_HOT(self): ...

M = Kettle()
""",
    "nested transitions": """
from transitions.extensions import HierarchicalMachine
from transitions.extensions.states import Timeout, add_state_features

@add_state_features(Timeout)
class Cooker(HierarchicalMachine):
    def __init__(self):
        oven = {"name": "oven", "children": ["off", "on"], "initial": "off"}
        hob = {"name": "hob", "children": ["low", {"name": "high", "final": True}]}
        regions = [{**hob, "initial": "low"}, oven | {"transitions": [["flip", "off", "on"]]}]
        nap = {"name": "nap", "timeout": 90, "on_timeout": "start"}
        soak = {"name": "soak", "children": ["warm"], "initial": False}
        states = ["idle_asleep", nap, soak, {"name": "cook", "parallel": regions}]
        super().__init__(states=states, initial="idle", auto_transitions=False)
        self.add_transition("start", ["idle", "nap"], "cook")
        self.add_transition("boost", "cook_oven_on", "cook_hob_high")
        self.add_transition("stop", "*", "nap")
        self.add_transition("wash", "nap", "soak")

M = Cooker()
""",
    "reused transitions": """
from transitions.extensions import HierarchicalMachine

moves = [["soap", "wet", "foam"], ["rinse", ["foam", "wet"], "clean", "is_hot"]]
moves += [["drop", "foam", "broken"], ["splash", "clean", "wet"], ["wipe", "wet", None]]
sink = HierarchicalMachine(None, ["wet", "foam", "clean", "broken"], "wet", moves)
wash = {"name": "wash", "children": sink, "remap": {"clean": "shelf", "broken": "bin"}}
soak = {"name": "soak", "children": ["cold", "off"], "initial": "cold", "remap": {"off": "shelf"}}
soak["transitions"] = [["drain", "cold", "off"]]
M = HierarchicalMachine(None, ["shelf", "bin", wash, soak], "shelf", auto_transitions=False)
M.add_transitions([["use", "shelf", "wash"], ["leave", "*", "soak"]])
M.remove_transition("leave", "bin")
""",
    "statemachine": """
import enum
from statemachine import Event, State, StateMachine
from statemachine.states import States

class Stage(enum.Enum):
    shut = 1
    ajar = 2
    gone = 3

class M(StateMachine):
    _ = States.from_enum(Stage, initial=Stage.shut, final=Stage.gone)
    held = State("Held", enter="ring")
    hold = Event(name="Hold it")
    push = _.shut.to(_.ajar, cond="paid v !staff", unless="is_late")
    close = _.ajar.to(_.shut) | _.shut.from_(held, on="thank")
    knock = Event(_.shut.to.itself(internal=True))
    _.ajar.to(held, event=[hold, "pause wait"])
    scrap = _.gone.from_.any()

    @push.cond
    def is_open(self): ...

    @held.exit
    def wave(self): ...

    @held.to(_.ajar)
    def release(self): ...

    def on_enter_ajar(self): ...
    def before_push(self): ...
    def after_transition(self): ...
""",
    "statechart": """
from statemachine import HistoryState, State, StateChart
from statemachine.contrib.timeout import timeout

class M(StateChart):
    class Run(State.Parallel):
        class Drum(State.Compound):
            soak = State(initial=True)
            dry = State(final=True)
            back = HistoryState(type="deep")
            turn = soak.to(dry)

            def on_enter_dry(self): ...

        class Pump(State.Compound):
            full = State()
            empty = State(final=True)
            full.to(empty, cond="In('dry')")

    paused = State(invoke=timeout(5, on="resume"))
    over = State(final=True)
    pause = Run.to(paused)
    resume = paused.to(Run.Drum.back)
    done_state_Run = Run.to(over)
    error_execution = paused.to(over)
""",
}


def both(text, folder):
    name = f"live_{next(NUMBERS)}"
    (path := folder / f"{name}.py").write_text(text)
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        live = read_object(module.M, Position(name))
    finally:
        del sys.modules[name]
    static = {reading.name: reading for reading in read(text, str(path))}
    assert live
    return [plain(static[one.name].tree) for one in live], [plain(one.tree) for one in live]


@pytest.mark.parametrize("name", SOURCES)
def test_written_machines(name, tmp_path):
    static, live = both(SOURCES[name], tmp_path)
    assert static == live


def moves(chance, ends=()):
    """A chain through all states, and some more moves."""
    pairs = [*itertools.pairwise("abcde"), ("e", "a")]
    pairs += [(chance.choice([*"abcde", *ends]), chance.choice("abcde")) for _ in range(5)]
    return [(f"go{n}", *pair, chance.choice(["", "ok", "due"])) for n, pair in enumerate(pairs)]


def of_django(chance):
    lines = [DJANGO, "def ok(m): ...\ndef due(m): ...\nclass M(models.Model):", META]
    lines.append(f"    state = FSMField(default={chance.choice('abc')!r})")
    for event, source, target, test in moves(chance, "*+"):
        lines.append(f"    @transition(state, {source!r}, {target!r}, conditions=[{test}])")
        lines.append(f"    def {event}(self): ...")
    return lines


def of_viewflow(chance):
    lines = ["from viewflow.fsm import State\ndef ok(m): ...\ndef due(m): ...\nclass M:"]
    lines.append(f"    state = State(str, {chance.choice('abc')!r})")
    for event, source, target, test in moves(chance, "*"):
        origin = "State.ANY" if source == "*" else repr(source)
        lines.append(f"    @state.transition({origin}, {target!r}, conditions=[{test}])")
        lines.append(f"    def {event}(self): ...")
    return lines


def of_transitions(chance):
    options = (
        f"auto_transitions={chance.random() < 0.5}, ordered_transitions={chance.random() < 0.5}"
    )
    lines = [
        f"import transitions\nM = transitions.Machine(states={[*'abc']}, initial='b', {options})"
    ]
    for number, (_, source, target, test) in enumerate(moves(chance, "*")):
        hook = f", {chance.choice(['conditions', 'unless', 'after'])}={test!r}" if test else ""
        dest = chance.choice([target, target, "=", None])
        lines.append(f"M.add_transition('go{number % 4}', {source!r}, {dest!r}{hook})")
    lines.insert(chance.randrange(1, len(lines)), "M.add_states(['d', 'e'])")
    ends = (chance.choice(["*", "*", "a", ["b", "c"]]) for _ in range(2))
    lines.append("M.remove_transition('go1', {!r}, {!r})".format(*ends))
    return lines


def of_statemachine(chance):
    body = ["a = State(initial=True)", *(f"{name} = State()" for name in "bcde")]
    for event, source, target, test in moves(chance):
        hook = f", {chance.choice(['cond', 'unless', 'on'])}={test!r}" if test else ""
        forms = [f"{source}.to({target}{hook})", f"{target}.from_({source}{hook})"]
        body.append(f"{event} = {' | '.join(chance.choices(forms, k=chance.randint(1, 2)))}")
    head = "from statemachine import State, StateMachine\nclass M(StateMachine):"
    return [head, textwrap.indent("\n".join(body), "    ")]


@pytest.mark.parametrize("make", [of_django, of_viewflow, of_transitions, of_statemachine])
def test_generated_machines(make, tmp_path):
    for seed in range(20):
        text = "\n".join(make(random.Random(seed)))
        static, live = both(text, tmp_path)
        assert static == live, text
