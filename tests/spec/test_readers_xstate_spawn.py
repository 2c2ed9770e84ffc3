"""Spawned actors, as the `from` of a system reads them."""

import json

import pytest

import stateward

PROGRAM = """
const upload = createMachine({
  id: 'upload',
  initial: 'busy',
  states: {
    busy: {on: {OK: 'sent', ERROR: {target: 'broken', actions: %(report)s}}},
    sent: {type: 'final'},
    broken: {type: 'final'},
  },
});
const batch = setup({
  actors: {upload},
  actions: {start: spawnChild('upload', {id: 'one'})},
}).createMachine({
  id: 'batch',
  initial: 'idle',
  states: {
    idle: {on: {GO: {target: 'running', actions: %(spawn)s}}},
    running: {on: {FAILED: 'failed', '%(finish)s': 'finished'}},
    failed: {type: 'final'},
    finished: {type: 'final'},
  },
});
"""
PARTS = {"report": "sendParent({type: 'FAILED'})", "spawn": "'start'", "finish": "FINISH"}
TWO = [
    "[spawnChild(upload), spawnChild('upload', {id: 'b'})]",
    "['start', {type: 'start'}]",
    "assign({a: ({spawn}) => spawn(upload), b: ({spawn}) => spawn('upload')})",
    "assign({all: ({context, spawn}) => [...context.all, spawn(upload), spawn(upload)]})",
    "assign(() => ({a: spawn(upload, 'a'), b: spawn(upload, 'b')}))",
]
RACE = "batch.failed and any(upload.busy)"


@pytest.fixture
def load(tmp_path):
    def loaded(never=None, kind="system", **parts):
        (tmp_path / "batch.ts").write_text(PROGRAM % (PARTS | parts))
        rules = {"rules": {"r": {"never": never}}} if never else {}
        (tmp_path / "over.json").write_text(
            json.dumps({kind: "batch", "from": "batch.ts", **rules})
        )
        return stateward.load(tmp_path / "over.json")

    return loaded


def faults(spec):
    report = stateward.check(spec)
    assert report.complete
    return [f.code for f in report.findings if f.severity != "note"]


@pytest.mark.parametrize("spawn", TWO)
def test_a_parent_that_fails_while_another_child_runs_is_found(load, spawn):
    assert faults(load(spawn=spawn)) == []
    assert faults(load(RACE, spawn=spawn)) == ["rule-broken"]


def test_only_the_child_sends_what_it_sends_to_its_parent(load):
    assert faults(load(RACE)) == []


def test_an_event_stays_open_if_a_child_could_send_it_in_code(load):
    report = "[sendParent({type: 'FAILED'}), sendParent(({event}) => event)]"
    assert faults(load(RACE, report=report)) == ["rule-broken"]


def test_the_end_of_a_child_with_one_id_reaches_the_parent(load):
    finish = "xstate.done.actor.one"
    assert faults(load("batch.finished and any(upload.busy)", finish=finish)) == []
    assert faults(load("batch.finished and any(upload.sent)", finish=finish)) == ["rule-broken"]


def test_a_machine_over_the_file_reads_as_one_and_names_the_way_to_more(load):
    spec = load(kind="machine")
    assert list(spec.machines) == ["batch"]
    assert faults(spec) == []
    assert any("a `system` called `batch`" in note.help for note in spec.notes)


@pytest.mark.parametrize(
    ("spawn", "reason"),
    [
        ("['start', assign({a: ({event, spawn}) => event.big ? spawn(upload) : null})]", "always"),
        ("assign({a: ({event, spawn}) => event.files.map(() => spawn(upload))})", "always"),
        ("['start', enqueueActions(({enqueue}) => { enqueue.spawnChild(upload); })]", "always"),
        ("['start', enqueueActions(({enqueue}) => { enqueue('start'); })]", "always"),
        ("['start', spawnChild(imported)]", "another machine of this file"),
        ("spawnChild(upload.provide({}))", "another machine of this file"),
        ("['start', stopChild('one')]", "stopped"),
    ],
)
def test_one_dynamic_actor_leaves_all_unread_and_says_why(load, spawn, reason):
    spec = load(spawn=spawn)
    assert list(spec.machines) == ["batch"]
    (note,) = (note for note in spec.notes if "spawns is not followed" in note.message)
    assert reason in note.help


def test_a_spawn_that_is_left_out_leaves_all_unread(load):
    spec = load(spawn="'start'}}, always: {actions: 'start'}, meta: {a: {b: 1")
    assert list(spec.machines) == ["batch"]
    assert any("left out" in note.help for note in spec.notes)
