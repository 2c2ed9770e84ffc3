"""Python source, read without importing it."""

import subprocess
import textwrap

import pytest
from click.testing import CliRunner

import stateward
from stateward.cli.main import main
from stateward.spec.loading.discover import PassedOver, discover
from stateward.spec.problems import LoadError
from stateward.spec.readers import is_definition

STATUS = """
    import enum
    class Status(str, enum.Enum):
        PACKED = "packed"
        POSTED = "posted"
        LOST = "lost"
"""
TABLE = "{S.PACKED: {S.POSTED}, S.POSTED: set(), S.LOST: {S.PACKED}}"
PARCEL = """
    from django.db import models
    from django_fsm import FSMField, transition
    from shop.enums import Status

    class Parcel(models.Model):
        stage = FSMField(default=Status.PACKED)

        @transition(field=stage, source=Status.PACKED, target=Status.POSTED)
        def post(self): ...

        @transition(field=stage, source=Status.LOST, target=Status.PACKED)
        def replace(self): ...
"""
SHOP = {"src/shop/__init__.py": "", "src/shop/enums.py": STATUS, "src/shop/models.py": PARCEL}
ABC = "class State: A, B, C = 'a', 'b', 'c'\n"
SHAPED = "{State.A: [State.B], State.B: [State.C], State.C: []}"
LOST = [("error", "unreachable-state", "lost")]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files, and gives the machines of the folder and why others are not read."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").touch()

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        others = PassedOver()
        found = [specs for _, specs in discover(["."], passed_over=others)]
        specs = [spec for each in found if isinstance(each, list) for spec in each]
        return specs, [problem.message for problem in others.unread]

    return write


def findings(spec):
    found = stateward.check(spec).findings
    return [(f.severity, f.code, f.subject) for f in found if f.severity != "note"]


def moves(spec):
    return sorted(set(stateward.graph(spec).edges()))


def test_nothing_is_run(project, tmp_path):
    trap = "open('ran', 'w').close()\n    import os; os.mkdir('ran')\n"
    (spec,), _ = project(SHOP | {"src/shop/enums.py": f"{STATUS}    {trap}"})
    assert findings(spec) == LOST
    assert not (tmp_path / "ran").exists()


def test_a_finding_points_at_the_python_line_and_from_works(project, tmp_path):
    beside = "from: models.py\nactors: {}\nrules: {kept: {never: posted}}"
    (spec,), _ = project(SHOP | {"src/shop/parcel.yaml": beside})
    unreachable, rule = sorted(stateward.check(spec).findings, key=lambda f: f.position)
    assert (unreachable.position.file, unreachable.line) == ("src/shop/models.py", 12)
    assert "after" not in unreachable.help
    assert (rule.code, rule.subject) == ("rule-broken", "kept")


@pytest.mark.parametrize(
    "line",
    [
        "from shop.enums import Status as S",
        "from .enums import Status as S",
        "from . import enums\nS = enums.Status",
        "import shop.enums\nS = shop.enums.Status",
        "from shop.every import *",
        "from ..shop.every import S",
    ],
)
def test_imports_are_followed(project, line):
    every = "from .enums import Status as S\nfrom .moves import TRANSITIONS"
    files = {"src/shop/moves.py": f"{line}\nTRANSITIONS = {TABLE}", "src/shop/every.py": every}
    (spec,), unread = project(SHOP | files | {"src/shop/models.py": ""})
    assert (findings(spec), unread) == (LOST, [])


@pytest.mark.parametrize(
    "text",
    [
        "ALLOWED = {'a': {'b'}, 'b': {'c'}, 'c': set()}",
        "_valid_transitions: dict[\n  str, list\n] = {'a': ['b'], 'b': ('c',)}",
        "STATES = {'a': ['b'], 'b': ['c'], 'c': []}\ndef f(s, x): assert x in STATES[s.state]",
        "_JOB_TRANSITIONS = frozenset(\n  (('a', 'b'), ('b', 'c')))",
        "TRANSITIONS = {('a', 'b'): 'go', ('b', 'c'): 'go'}",
        (
            "from enum import IntEnum\nS, E = IntEnum('S', 'a b, c'), IntEnum('E', ['x', 'y'])\n"
            "TRANSITIONS = {(S.a, S.b): E.y, (S.b, S.c): E.x}"
        ),
        (
            "import enum\nclass Base(enum.Enum): ...\nS = Base('S', [('A', 'a'), ('B', 'b')])\n"
            "TRANSITIONS = {S.A.value: [S.B.value], S.B.value: ['c']}"
        ),
        "TRANSITIONS = {'a': [dict(dest='b', trigger='go')], 'b': [{'to': 'c'}]}",
        "NEXT_STATUS = dict(a=['b'], b=frozenset({'c'}), c=[])",
        "TRANSITIONS = MappingProxyType({('a', 'go'): 'b', ('b', 'go'): 'c'})",
        "valid_next_states = {'a': ('b'), 'b': ('c',), 'c': ()}",
        "TRANSITIONS = {'x': ({'a'}, 'b'), 'y': {'from': ['b'], 'to': 'c'}}",
        "class Go:\n  src: str\n  dst: str\nclass M:\n  transitions = [Go('a', 'b'), Go('b', 'c')]",
        "TRANSITIONS = {'x': {'a': 'b'}, 'y': {'b': 'c'}}",
        "TRANSICOES = {'a': ['b'], 'b': ['c']}",
        "USER_TRANSITIONS_FROM = {'a': ['b'], 'b': ['c']}",
        "TRANSITIONS = {'a': {'b': ['clerk']}, 'b': {'c': ['boss']}, 'c': {}}",
        "TRANSITIONS = {'a': {'next': ['b'], 'label': 'A'}, 'b': {'next': ['c']}}",
        "TRANSITIONS = {'a': [Rule(to_state='b', by='clerk')], 'b': [Rule(to_state='c')]}",
        "TRANSITIONS = [Rule(from_status='a', to_status='b'), {'from': ['b'], 'to': 'c'}]",
        "class S: A, B, C = 'a', 'b', 'c'\nFSM = {(S.A, 'x'): (S.B, f), (S.B, 'x'): Go(S.C, 1)}",
        "class S: A, B, C = 'a', 'b', 'c'\nTRANSITIONS = [(S.A, 'x', S.B), Go(S.B, S.C, f)]",
        f"{ABC}rules = {SHAPED}",
        f"{ABC}rules = {{'job': {SHAPED}}}",
        f"{ABC}judge = Judge('job', {SHAPED})",
        f"{ABC}def may(old, new):\n  return new in {SHAPED}[old]",
        "class Job:\n  FSM = {'a': {'go': 'b'}, 'b': {'go': 'c'}, 'c': {}}",
        "def check(old, new):\n  transitions = {'a': ['b'], 'b': ['c']}",
        "class J:\n  A = 'a'\n  def transitions(s): return {s.A: ['b'], 'b': ['c']}.get(s.state)",
        "config = Config(\n  transitions={'a': ['b'], 'b': ['c']})",
        "ALL = 'a b c'.split()\nTRANSITIONS = {x: [y] for x, y in zip(ALL, ALL[1:])}",
        "TRANSITIONS = {'a': {'b', 'x'} - {'x'}, 'b': set()}\nTRANSITIONS['b'] |= {'c'}",
        "FSM = {'a': [], 'b': []}\nfor x, y in ('a', 'b'), ('b', 'c'):\n  FSM[x].append(y)",
        "from enum import *\nclass S(Enum): a, b, c = 1, 2, 3\nFSM = {S.a: [S.b], S.b: [S.c]}",
    ],
)
def test_the_forms_of_a_dict(project, text):
    (spec,), _ = project({"m.py": f"from types import MappingProxyType\n{text}"})
    assert moves(spec) == [("a", "b"), ("b", "c")]


@pytest.mark.parametrize(
    "text",
    [
        "DEPENDS = {'a': {'b'}, 'b': {'c'}, 'c': set()}",
        "STATES = {'a': ['b'], 'b': ['c'], 'c': []}",
        "PREVIOUS = {'a': ['b'], 'b': ['c'], 'c': []}\ndef f(s): return PREVIOUS[s.state]",
        "CITIES = {'a': ['x'], 'b': ['y'], 'c': []}\ndef f(s): return CITIES[s.state]",
        "TRANSITIONS = [('pay', 'Pay'), ('ship', 'Ship')]",
        "TRANSITIONS = [('a', 'a'), ('b', 'b')]",
        "IGNORED_TRANSITIONS = {('a', 'b'), ('b', 'c')}",
        "ALLOWED_ROLES = {'a': {'b'}, 'b': {'c'}, 'c': set()}",
        "INVALID_TRANSITIONS = {'a': {'b'}, 'b': {'c'}, 'c': set()}",
        "ALLOWED = {'a': {'read'}, 'b': {'write'}, 'c': {'a'}}",
        "TRANSITIONS = {'a': {'b': 0.5}, 'b': {'a': 0.5}}",
        "TRANSITIONS = {'fade': ['in', 'out'], 'slide': ['left']}",
        "TRANSITIONS = {'a': 'b', 'b': 'c'}",
        f"{ABC}DEPENDS_ON = {SHAPED}",
        f"{ABC}shown = {{State.A: [State.B, State.A], State.B: [State.B], State.C: [State.C]}}",
        "# transition\nroads = {'a': ['b'], 'b': ['c'], 'c': []}",
        "NOTIFY_ON_STATUS_TRANSITIONS = {('a', 'b')}",
        "ALLOWED = {this is not Python",
    ],
)
def test_other_dicts_are_no_machines(text):
    assert not is_definition(text, "m.py")


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("parcel.stage = Status.LOST", "warning"),
        ("Parcel.objects.filter(id=1).update(stage='lost')", "warning"),
        ("Parcel.objects.create(\n  id=1,\n  stage=enums.Status.LOST)", "warning"),
        ("Parcel.objects.filter(id=f(1), stage=Status.LOST)", "error"),
        ("if parcel.stage == Status.LOST: pass", "error"),
        ("other.stage = Other.LOST", "error"),
        ("store(parcel, Status.LOST)", "warning"),
        ("FROM_CARRIER = {404: Status.LOST}", "warning"),
        ("run(\"UPDATE parcel SET stage = 'lost'\")", "warning"),
        ("def load(parcel: Parcel, row): parcel.stage = row['stage']", "warning"),
        ("def load(parcel: Parcel): parcel.stage = Status.POSTED", "error"),
        ("Rules(custom_states={Status.POSTED, Status.LOST})", "error"),
        ("print Status.LOST", "warning"),
        ("count('lost'); OVER = {Status.LOST}; ICONS = {Status.LOST: 'x'}", "error"),
    ],
)
def test_a_state_that_other_code_sets_is_a_warning(project, use, severity):
    (spec,), _ = project(SHOP | {"src/shop/jobs.py": use, "tests/a.py": "p.stage = 'lost'"})
    assert findings(spec) == [(severity, "unreachable-state", "lost")]


JUDGE = """
from shop.enums import Status as S
TRANSITIONS = {
    S.PACKED: {S.POSTED},
    S.POSTED: set(),
    S.LOST: {S.PACKED},
}
def move(parcel, new):
    assert new in TRANSITIONS[parcel.stage]
    parcel.stage = new
"""


@pytest.mark.parametrize(
    ("old", "new", "severity", "reason"),
    [
        ("", "", "error", "no move leads there"),
        ("= new", "= new\ndef lose(p): move(p, S.LOST)", "error", "m.py:11 asks for a move"),
        ("= new", "= new\ndef lose(p): move(p, S.LOST, force=True)", "warning", "m.py:11 treats"),
        ("= new", "= new\ndef f(p): move(p, S.LOST); p.stage = S.LOST", "error", "m.py:11 asks"),
        ("= new", "= new\ndef f(p): goal = S.LOST; move(p, goal)", "error", "m.py:11 asks"),
        ("= new", "= new\n    if new is S.LOST: refund()", "error", "no move leads there"),
        ("assert", "if new is S.LOST: return\n    assert", "warning", "m.py:9 treats"),
        ("assert", "assert new is S.LOST or", "warning", "m.py:9 treats `lost` apart"),
        ("assert", "assert parcel.stage is not S.LOST and", "error", "no move leads there"),
        ("stage]", "stage] | BAD\n    pass", "error", "no move leads there"),
        ("stage]\n    parcel.stage = new", "stage] | BAD\nBAD = {S.LOST}", "warning", "apart"),
        ("{S.PACKED},", "{S.PACKED},  # legacy", "warning", "the comment at m.py:6"),
        ("    S.LOST", "    # Kept for old rows\n    S.LOST", "warning", "the comment at m.py:6"),
        ("{S.PACKED},", "set(),", "warning", "only to have every status"),
        ("{S.PACKED},", "set(), 'posted': {'lostt'},", "error", "no move leads there"),
        (
            "{S.PACKED},",
            "{S.PACKED},  # unreachable, a known fault",
            "error",
            "no move leads there",
        ),
    ],
)
def test_the_reason_for_a_state_without_a_way_in(project, old, new, severity, reason):
    (spec,), _ = project(SHOP | {"src/shop/models.py": "", "m.py": JUDGE.replace(old, new)})
    assert findings(spec) == [(severity, "unreachable-state", "lost")]
    assert reason in stateward.check(spec).findings[0].message


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("row.status = InvoiceStatus.LOST", "error"),
        ("invoice.status = 'lost'", "error"),
        ("row.status = ParcelState.LOST", "warning"),
        ("parcel.status = 'lost'", "warning"),
    ],
)
def test_the_status_of_another_thing_excuses_nothing(project, use, severity):
    enum = textwrap.dedent(STATUS).replace("Status", "ParcelStatus")
    (spec,), _ = project({"m.py": f"{enum}S = ParcelStatus\nTRANSITIONS = {TABLE}", "n.py": use})
    assert findings(spec) == [(severity, "unreachable-state", "lost")]


def test_a_request_is_followed_through_a_wrapper(project):
    wrapper = "from m import move\ndef update_status(p, new): move(p, new)"
    files = {"m.py": JUDGE, "n.py": wrapper, "o.py": "update_status(p, Status.LOST)"}
    (spec,), _ = project(SHOP | {"src/shop/models.py": ""} | files)
    assert findings(spec) == LOST
    assert "o.py:1 asks" in stateward.check(spec).findings[0].message


def test_a_star_in_a_dict_is_every_state(project):
    (spec,), _ = project({"m.py": "TRANSITIONS = {'a': ['b'], 'b': [], '*': ['c']}"})
    assert moves(spec) == [("a", "b"), ("a", "c"), ("b", "c"), ("c", "c")]


@pytest.mark.parametrize(
    ("choices", "source", "expected"),
    [
        ("packed posted lost", "Status.LOST", LOST),
        ("packed posted", "Status.LOST", [("warning", "unreachable-state", "lost")]),
        ("packed posted", "'postd'", [("error", "unreachable-state", "postd")]),
        ("packed posted lost", "Status.POSTED", [("warning", "unreachable-state", "lost")]),
    ],
)
def test_choices_tell_a_kept_state_from_a_slip(project, choices, source, expected):
    pairs = [(name, name.title()) for name in choices.split()]
    model = PARCEL.replace("Field(", f"Field(choices={pairs}, ")
    (spec,), _ = project(SHOP | {"src/shop/models.py": model.replace("Status.LOST", source)})
    assert findings(spec) == expected


MACHINE = "from transitions import Machine\n"
STATES = "states=['a', 'b', 'c'], transitions=[['go', 'a', 'b']]"


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        (f"m = Machine({STATES}, initial='a')", "error"),
        (f"m = Machine({STATES}, initial='a')\ndef reset(): m.to_c()", "warning"),
        (f"def make(row): return Machine({STATES}, initial=row.state)", "warning"),
        (f"m = Machine({STATES}, initial='a')\nplugins.extend(m)", "warning"),
        (f"m = Machine({STATES}, initial='a')\nfind().add_transition(*more)", "warning"),
    ],
)
def test_a_machine_that_may_have_more_ways_in_gets_a_warning(project, text, severity):
    (spec,), _ = project({"m.py": MACHINE + text})
    assert findings(spec) == [(severity, "unreachable-state", "c")]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("[['x', 'a', 'b'], ['x', 'a', 'c']]", ("error", "ambiguous-move", "a.x")),
        ("[['x', 'a', 'b'], ['x', 'a', 'b']]", ("warning", "ambiguous-move", "a.x")),
        ("[['x', 'a', 'b'], ['x', '*', 'c']]", ("warning", "ambiguous-move", "a.x")),
        ("[['x', '*', 'c'], ['x', 'a', 'b']]", ("error", "ambiguous-move", "a.x")),
        ("[['x', 'end', 'a']]", ("warning", "exit-from-final", "end")),
        ("[['x', 'a', 'failed']]", ("warning", "dead-end", "failed")),
        ("[['x', 'a', 'held']]", ("error", "dead-end", "held")),
    ],
)
def test_what_the_library_allows_and_authors_mean_is_a_warning(project, more, expected):
    text = f"m = Machine({STATES}, initial='a')\n"
    text += "m.add_states([{'name': 'end', 'final': True}, 'failed', 'held'])\n"
    text += f"m.add_transitions({more})"
    (spec,), _ = project({"m.py": MACHINE + text})
    assert expected in findings(spec)


@pytest.mark.parametrize(
    ("here", "there", "place"),
    [
        ("if DEMO: m.remove_transition('go')", "", "m.py:3"),
        ("def lock(): m.remove_transition('go')", "", "m.py:3"),
        ("", "from m import m\nm.remove_transition('go')", "n.py:2"),
    ],
)
def test_a_removal_that_may_not_happen_leaves_the_move_with_a_note(project, here, there, place):
    text = f"{MACHINE}m = Machine({STATES}, initial='a')\n{here}"
    (spec,), _ = project({"m.py": text, "n.py": there})
    assert moves(spec) == [("a", "b")]
    assert any(f"{place} may remove moves" in note.message for note in spec.notes)


def test_a_base_chart_is_not_blamed_for_what_its_subclass_adds(project):
    base = "from statemachine import *\nclass Base(StateMachine):\n"
    base += "  a, b, c = State(initial=True), State(), State()\n  go = a.to(b) | c.to(a)"
    heir = "from base import Base\nclass Full(Base):\n  on = Base.b.to(Base.c)"
    (alone,), _ = project({"base.py": base})
    assert findings(alone) == [("error", "unreachable-state", "c")]
    specs, _ = project({"full.py": heir})
    assert sorted(spec.name for spec in specs) == ["Base", "Full"]
    assert not [found for spec in specs for found in findings(spec) if found[0] == "error"]


def test_classes_of_one_name_keep_their_own_machines(project):
    wrapper = MACHINE + "class Bot(Machine):\n  def __init__(self, **k): Machine(self, **k)"
    app = f"from fsm import Bot\nBot({STATES}, initial='a')"
    specs, unread = project(
        {"fsm.py": wrapper, "app.py": app, "b/fsm.py": wrapper, "b/app.py": app}
    )
    assert (len(specs), unread) == (2, [])


def test_a_move_under_a_test_is_there_with_a_note(project):
    text = f"m = Machine({STATES}, initial='a')\nif DEBUG:\n  m.add_transition('on', 'b', 'c')"
    (spec,), _ = project({"m.py": MACHINE + text})
    assert moves(spec) == [("a", "b"), ("b", "c")]
    assert any("under the test on line 3" in note.message for note in spec.notes)


def test_a_subclass_in_another_module_fills_a_machine_in(project):
    base = "class Base:\n  def __init__(self):\n    Machine(self, self.ALL, 'a', self.MOVES)"
    own = (
        "from base import Base\nclass Door(Base):\n  ALL = ['a', 'b']\n  MOVES = [['go', 'a', 'b']]"
    )
    (spec,), unread = project({"base.py": MACHINE + base, "door.py": own})
    assert (spec.name, moves(spec), unread) == ("Door", [("a", "b")], [])


def test_a_copy_of_a_table_with_more_moves_is_a_machine_too(project):
    text = "JOB_TRANSITIONS = [('a', 'b'), ('b', 'c')]\n"
    specs, _ = project({"m.py": text + "RUN_TRANSITIONS = JOB_TRANSITIONS + [('c', 'a')]"})
    assert [len(moves(spec)) for spec in specs] == [2, 3]


def test_imports_that_go_round_in_a_circle_hide_no_machine(project):
    text = f"from conf import KEY\nKEY.upper()\nm = Machine({STATES}, initial='a')"
    (spec,), unread = project({"m.py": MACHINE + text, "conf/__init__.py": "from .local import *"})
    assert (moves(spec), unread) == ([("a", "b")], [])


def test_a_later_base_class_does_not_hide_the_machine(project):
    text = "class Base:\n  def __init__(self): ...\nclass Door(Machine, Base):\n"
    text += f"  def __init__(self): super().__init__({STATES}, initial='a')"
    (spec,), _ = project({"m.py": MACHINE + text})
    assert moves(spec) == [("a", "b")]


def test_a_wrapper_is_read_with_what_each_caller_gives_it(project):
    wrapper = "class BotMachine:\n  def __init__(self, **given):\n    Machine(self, **given)"
    call = "BotMachine(states=['a', '{0}'], initial='a', transitions=[['go', 'a', '{0}']])"
    app = f"from fsm import BotMachine\nm = {call.format('b')}\ndef make(): {call.format('c')}"
    specs, unread = project({"fsm.py": MACHINE + wrapper, "app.py": app})
    assert (sorted(map(moves, specs)), unread) == ([[("a", "b")], [("a", "c")]], [])


def test_a_mixin_is_read_with_the_model_that_has_the_field(project):
    mixin = """
        from django_fsm import transition
        class Losable:
            @transition("stage", "posted", "lost")
            def lose(self): ...
    """
    both = (
        "from .mixins import Losable\nfrom .models import Parcel\nclass Big(Losable, Parcel): ..."
    )
    specs, unread = project(SHOP | {"src/shop/mixins.py": mixin, "src/shop/big.py": both})
    assert ({s.name: findings(s) for s in specs}["Big"], unread) == ([], [])


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_decorator_that_wraps_transition(project, is_ours):
    wrapper = """
        from django_fsm import transition
        def locking(field, **given):
            def wrap(method):
                return guarded(transition(field, **given)(method))
            return wrap
    """
    model = PARCEL.replace("@transition", "@locking").replace(
        ", transition", "\n    from w import locking"
    )
    specs, unread = project(SHOP | {"src/shop/models.py": model, "w.py": wrapper * is_ours})
    assert (list(map(findings, specs)), len(unread)) == (([LOST], 0) if is_ours else ([], 1))


def test_choices_of_model_utils(project):
    choices = "from model_utils import Choices\nStatus = Choices(*[(n.lower(), n, n) for n in ALL])"
    (spec,), _ = project(
        SHOP | {"src/shop/enums.py": f"ALL = 'PACKED', 'POSTED', 'LOST'\n{choices}"}
    )
    assert findings(spec) == LOST


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from x import S\nTRANSITIONS = " + TABLE.replace("S.", "S.X_"), "`S.X_PACKED`"),
        ("TRANSITIONS = {'a': ['b'], 'b': ['a']}\nTRANSITIONS.update(load())", "when the program"),
        ("TRANSITIONS = {'a': ['b'], 'b': ['a'], 'c': load()}", "`load()`"),
        ("TRANSITIONS = {a: [b] for a, b in load()}", "`TRANSITIONS` is known only"),
        (f"{MACHINE}m = Machine(**config)", "`config`"),
        (f"{MACHINE}m = Machine({STATES})\nfor row in rows: m.add_transition(*row)", "`m.add_"),
        (f"{MACHINE}m = Machine({STATES})\nm.remove_transition(name)", "`name`"),
        (f"{MACHINE}m = Machine({STATES})\nm.add_transition('x', 'b', 'd')\nmore(m)", "`d`, but"),
        (
            "class A: ...\nclass B: ...\nclass C: ...\nTRANSITIONS = {A: [B], B: [C], C: [A]}",
            "its form is not known",
        ),
        ("VALID_TRANSITIONS = {'a': {'go': 'b', 'stop': 'c'}}", "its form is not known"),
        ("TRANSITIONS = {'paid': ['new'], 'done': ['paid'], 'failed': ['new']}", "come before"),
        (f"{MACHINE}m = Machine({STATES}", "cannot parse"),
        (f"{MACHINE}a = [1]\n" + "a = a + a\n" * 40, "steps"),
        (
            "from statemachine import *\nclass M(StateMachine):\n  a = State()\n  go = x(a)",
            "`x(a)`",
        ),
        (
            "from django_fsm import *\nclass A:\n  @transition('x', 'a', 'b')\n  def go(s): ...",
            "a class that is not known",
        ),
        (textwrap.dedent(PARCEL), "`Status.POSTED`"),
    ],
)
def test_what_the_text_does_not_tell_is_listed(project, text, cause):
    specs, (message,) = project({"m.py": text})
    assert not specs
    assert cause in message
    with pytest.raises(LoadError):
        stateward.load("m.py")


def test_no_file_outside_the_project_is_read(project, tmp_path, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "enums.py").write_text(textwrap.dedent(STATUS))
    (tmp_path / "enums.py").symlink_to(outside)
    specs, unread = project({"m.py": f"from enums import Status as S\nTRANSITIONS = {TABLE}"})
    assert (specs, len(unread)) == ([], 1)


@pytest.mark.parametrize("path", ["src/shop/models.py", "."])
def test_diff_reads_the_imports_of_the_old_revision(project, path):
    project(SHOP)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "a"]):
        subprocess.run([*git, *words], check=True)
    command = ["diff", path, "--against", "HEAD"]
    assert CliRunner().invoke(main, command).exit_code == 0
    project({"src/shop/enums.py": STATUS.replace('"posted"', '"sent"')})
    result = CliRunner().invoke(main, command)
    assert (result.exit_code, "posted" in result.output) == (1, True)
