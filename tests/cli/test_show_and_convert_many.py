"""`show` and `convert` on systems with `many` machines."""

import json
import random

import pytest
from click.testing import CliRunner
from crowds import crowd
from orders import BATCH, ORDER, VENUE, spec

import stateward
from stateward.cli.main import main
from stateward.spec.loading.load import load_text
from stateward.spec.writers import convert


def meaning(term):
    return term.kind, term.machine, term.value, term.is_ranged, list(map(meaning, term.parts))


def parts(system):
    """All that has to do with `many`."""
    for machine in system.machines.values():
        yield machine.many, list(map(meaning, machine.terms()))
        for block in machine.blocks:
            yield [(s.machine, [variable.name for variable, _ in s.sets]) for s in block.spawns]
            yield [(s.machine, s.event, bool(s.reply)) for s in block.sends]
    yield [meaning(rule.goal.term) for rule in system.rules]


@pytest.mark.parametrize("target", ["yaml", "json"])
def test_our_own_notations_lose_nothing(target):
    own = ("ok: done", "ok: {to: done, when: not any(item.busy and item.size > size)}")
    crowds = (
        crowd(random.Random(n), making) for n in range(5) for making in ("on demand", "in turn")
    )
    for system in (spec(ORDER), spec(VENUE), spec(BATCH, own), *map(stateward.load, crowds)):
        text, notes = convert([system], target)
        (again,) = load_text(text, f"again.{target}")
        assert (list(parts(again)), notes) == (list(parts(system)), [])


@pytest.mark.parametrize("target", ["scxml", "xstate"])
@pytest.mark.parametrize(
    ("text", "name", "lost"),
    [
        (ORDER, "attempt", "`many`"),
        (ORDER, "order", "`spawn`"),
        (ORDER, "order", "`sender`"),
        (BATCH, "task", "`how_many`"),
    ],
)
def test_other_notations_say_what_they_lose(target, text, name, lost):
    written, notes = convert([spec(text)], target, name)
    assert sum(lost in note.message for note in notes) == 1
    assert ("how_many(item.broken)" in written) == (name == "task")


def test_show_says_who_makes_the_instances_and_what_a_copy_does(tmp_path):
    (file := tmp_path / "all.yaml").write_text("---\n".join([ORDER, VENUE, BATCH]))
    shown = " ".join(CliRunner().invoke(main, ["show", str(file)]).stdout.split())
    assert "the check tries up to 2. Each is spawned by order." in shown
    assert "up to 3. The first request that a new id takes makes one." in shown
    assert "pay by shopper: applied again in open, spawn attempt" in shown
    assert "settled, answer booked" in shown
    assert "always when all(item.done) -> succeeded" in shown
    result = CliRunner().invoke(main, ["show", str(file), "--format", "json"])
    many = [machine.get("many") for machine in json.loads(result.stdout)["machines"]]
    assert many[:2] == [None, {"checked": 2, "spawned_by": ["order"]}]
