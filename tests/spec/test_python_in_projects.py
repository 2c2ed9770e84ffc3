"""Python source as real projects write it: with helpers, namesakes and old encodings."""

import runpy
from pathlib import Path

import pytest

import stateward
from stateward.spec.loading.discover import PassedOver, discover
from stateward.spec.problems import LoadError
from stateward.spec.readers import read_file
from stateward.spec.readers.python import program

TABLE = "TRANSITIONS = {'new': {'payé'}, 'payé': {'done'}, 'done': set()}\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").touch()


def search(**files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text)
    others = PassedOver()
    found = [specs for _, specs in discover(["."], passed_over=others)]
    specs = [spec for each in found if isinstance(each, list) for spec in each]
    return specs, [problem.message for problem in others.unread]


def test_a_declared_encoding_is_honoured():
    Path("old.py").write_bytes(f"# coding: latin-1\n{TABLE}".encode("latin-1"))
    assert read_file("old.py").endswith(TABLE)
    for first_line in ("", "# coding: nonesuch"):
        Path("old.py").write_bytes(f"{first_line}\n{TABLE}".encode("latin-1"))
        with pytest.raises(LoadError, match="not UTF-8 text"):
            read_file("old.py")


def test_a_base_class_is_not_listed_if_its_table_loads():
    heir = "class Bill(BaseStateMachine):\n  def go(self): return Transition(1, 2)\n"
    specs, unread = search(bill_py=TABLE + heir)
    assert (len(specs), unread) == (1, [])


def test_animations_are_no_table_of_moves():
    text = "const transitions = {\n fade: ['opacity'],\n grow: ['width', 'height'],\n}"
    assert search(theme_ts=text) == ([], [])


@pytest.mark.parametrize("lookup", ["ids[name]", "ids.get(name)"])
def test_a_table_of_looked_up_statuses_is_listed(lookup):
    text = f"""
from database import ids
def id_of(name): return {lookup}
def build_transitions():
    new, paid, done = id_of("new"), id_of("paid"), id_of("done")
    return {{"bill": {{new: {{paid}}, paid: {{new, done}}, done: {{done}}}}}}
"""
    assert search(bill_py=text) == (
        [],
        ["a state is known only when the program runs: `id_of('new')`"],
    )


def test_a_file_with_only_a_dict_is_followed_into_its_helpers_and_no_further(monkeypatch):
    followed, run = [], program.PythonProgram.run
    monkeypatch.setattr(
        program.PythonProgram, "run", lambda *args: followed.append(args[1].name) or run(*args)
    )
    (spec,), _ = search(
        bill_py="from aid import after\ndef make(): return {'a': after('b'), 'b': after('c')}\n"
        "TRANSITIONS = make()",
        aid_py="from engine import churn\ndef after(name):\n  churn()\n  return [name]",
        engine_py="def churn(): pass",
    )
    assert sorted(stateward.graph(spec).edges()) == [("a", "b"), ("b", "c")]
    assert set(followed) == {"make", "after"}


def test_another_models_default_explains_nothing():
    text = """
from django_fsm import FSMField, transition
from model_utils import Choices
class Poster:
    STATUS = Choices("idle", "up")
    status = FSMField(choices=STATUS, default=STATUS.idle)
    @staticmethod
    @offers(STATUS.idle)
    def clear(): ...
class Lamp:
    STATUS = Choices("idle", "lit", "dark")
    status = FSMField(choices=STATUS, default=STATUS.lit)
    @transition(field=status, source=STATUS.lit, target=STATUS.dark)
    def dim(self): ...
"""
    (spec,), _ = search(models_py=text)
    (finding,) = (f for f in stateward.check(spec).findings if f.code == "unreachable-state")
    assert "it is only a choice" in finding.message


@pytest.mark.parametrize(("argument", "is_dead"), [("target", False), ("speed", True)])
def test_a_shared_condition_may_tell_targets_apart(argument, is_dead):
    text = f"""
from statemachine import State, StateMachine
class Cart(StateMachine):
    halted, north, south = State(initial=True), State(), State()
    halt = north.to(halted) | south.to(halted)
    resume = halted.to(north, cond="was_there") | halted.to(south, cond="was_there")
    def was_there(self, {argument}): ...
"""
    (written,), _ = search(cart_py=text)
    for spec in (written, stateward.load(runpy.run_path("cart.py")["Cart"])):
        assert ("south" in [f.subject for f in stateward.check(spec).findings]) == is_dead
