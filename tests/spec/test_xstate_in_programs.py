"""XState as programs write it, and what is and is not an error there."""

import pytest

import stateward
from stateward.spec.loading.load import PartlyLoadedError, load_all, load_text
from stateward.spec.readers import is_definition

END = "{ type: 'final' }"


def machine(states, more="", before="", maker="createMachine"):
    (spec,) = load_text(
        f"{before}\n{maker}({{ initial: 'a', {more} states: {{ {states} }} }})", "m.ts"
    )
    return spec


def findings(spec):
    report = stateward.check(spec)
    assert report.complete
    return [(f.severity, f.code, f.subject) for f in report.findings if f.code != "assumed"]


def moves(spec):
    return sorted(set(stateward.graph(spec).edges()))


@pytest.mark.parametrize(
    ("before", "go"),
    [
        ("const or = (target) => ({ guard: 'g', target })", "[or('b'), 'c']"),
        (
            "function or({ to = 'b' }) { const t = to; return { guard: 'g', target: t } }",
            "[or({}), 'c']",
        ),
        ("const to = (x) => ({ guard: () => is(x), target: x })", "[to('b'), to('c')]"),
        ("const pick = (x) => (x === 1 ? 'b' : 'c')", "[{ guard: 'g', target: pick(1) }, pick(2)]"),
        ("", "{ target: small ? 'b' : 'c' }"),
        ("", "small ? 'b' : [{ target: 'c' }]"),
    ],
)
def test_helpers_and_conditional_targets(before, go):
    spec = machine(f"a: {{ on: {{ GO: {go} }} }}, b: {END}, c: {END}", before=before)
    assert (moves(spec), findings(spec)) == ([("a", "b"), ("a", "c")], [])


@pytest.mark.parametrize(("initial", "missed"), [("x ? 'a' : 'b'", ["c"]), ("props.first", [])])
def test_a_start_that_the_program_chooses(initial, missed):
    (spec,) = load_text(
        f"createMachine({{ initial: {initial}, states: {{a: {{}}, b: {{}}, c: {{}}}} }})", "m.ts"
    )
    assert [subject for _, _, subject in findings(spec)] == missed


def test_imports_are_followed(tmp_path):
    files = {
        "names.ts": "export enum S { A = 'a', B = 'b' }\nexport default { type: 'final' }",
        "parts/index.ts": "export * from './go.js'",
        "parts/go.ts": "import * as N from '../names'\nconst go = () => ({ on: { GO: N.S.B } })\n"
        "export { go as leads }",
        "m.ts": "import end, { S } from './names'\nimport { leads } from './parts'\n"
        "createMachine({ initial: S.A, states: { [S.A]: leads(), [S.B]: end } })",
    }
    (tmp_path / "parts").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert moves(stateward.load(tmp_path / "m.ts")) == [("a", "b")]


def test_require_is_followed(tmp_path):
    (tmp_path / "a.js").write_text("const a = { on: { GO: 'b' } }\nmodule.exports = a")
    text = "const a = require('./a')\nMachine({ initial: 'a', states: { a, b: {} } })"
    (tmp_path / "m.js").write_text(text)
    assert moves(stateward.load(tmp_path / "m.js")) == [("a", "b")]


def test_an_end_that_nothing_leads_to_is_one_finding():
    spec = machine(f"a: {{ on: {{ GO: 'b' }} }}, b: {{ on: {{ GO: 'a' }} }}, c: {END}")
    assert findings(spec) == [("error", "unreachable-state", "c")]


def test_a_config_that_is_worked_out_is_not_passed_over():
    assert is_definition("const make = (f) => createMachine(f ? f(config) : config)", "m.ts")
    assert not is_definition("const make = (config) => createMachine(config)", "m.ts")


def test_a_machine_needs_no_states_and_a_broken_one_hides_no_other(tmp_path):
    text = "const tally = createMachine({ on: { BUMP: { actions: 'bump' } } })\n"
    (tmp_path / "m.ts").write_text(text + "createMachine({ initial: 'x', states: { a: {} } })")
    with pytest.raises(PartlyLoadedError) as caught:
        load_all(tmp_path / "m.ts")
    (tally,) = caught.value.specs
    assert findings(tally) == []
    executor = stateward.Executor(tally)
    executor.create("1")
    assert executor.send("1", "BUMP").actions == ("bump",)


def test_a_dot_is_the_state_itself():
    assert moves(machine("a: { on: { GO: { target: '.', reenter: true } } }")) == [("a", "a")]


def test_extend_keeps_what_setup_has():
    before = "const base = setup({ delays: { soon: 1, late: 9 } })"
    states = f"a: {{ after: {{ soon: 'b', late: 'c' }} }}, b: {END}, c: {END}"
    extended = findings(machine(states, before=before, maker="base.extend({}).createMachine"))
    assert extended == findings(machine(states, before=before, maker="base.createMachine"))
    assert ("error", "unreachable-state", "c") in extended


def test_a_route_leads_to_its_state():
    assert findings(machine("a: {}, b: { id: 'help', route: {}, on: { BACK: 'a' } }")) == []


@pytest.mark.parametrize(
    ("done", "ends", "expected"),
    [
        ("{ guard: 'x', target: 'b' }", END, [("error", "cannot-finish", "m")]),
        (
            "{ guard: 'x', target: 'b' }",
            "{}",
            [("error", "rule-broken", "a can be left after its answer")],
        ),
        (
            "[{ guard: 'x', target: 'b' }, { guard: 'y', target: 'b' }]",
            END,
            [("warning", "cannot-finish", "m")],
        ),
        ("[{ guard: 'x', target: 'b' }, 'b']", END, []),
    ],
)
def test_a_promise_settles_once(done, ends, expected):
    spec = machine(f"a: {{ invoke: {{ src: 'p', onDone: {done}, onError: 'b' }} }}, b: {ends}")
    assert findings(spec) == expected


def test_a_doubtful_hang_hides_no_certain_one():
    choice = "always: [{ guard: 'x', target: 'z' }, { guard: 'y', target: 'z' }]"
    doubtful = f"a: {{ on: {{ GO: 'p', ON: 'q' }} }}, p: {{ {choice} }}, z: {END}"
    trap = "q: { on: { ON: 'r', END: 'z' } }, r: { on: { ON: 's' } }, s: { on: { ON: 'r' } }"
    assert findings(machine(f"{doubtful}, {trap}")) == [("error", "cannot-finish", "m")]


RETRY = "FAIL: [{ guard: 'few', actions: 'count' }, { guard: 'many', target: 'b' }]"


@pytest.mark.parametrize(
    ("count", "other", "missed"),
    [
        ("assign({ n: ({ context }) => context.n + 1 })", "() => {}", True),
        ("assign(({ context: c }) => ({ ...c, n: c.n + 1 }))", "assign({ x: f })", True),
        (
            "assign({ n: ({ context }) => context.n + 1 })",
            "assign({ n: ({ event }) => event.n })",
            False,
        ),
        (
            "assign({ n: ({ context }) => context.n + 1 })",
            "({ context }) => { context.n += 9 }",
            False,
        ),
        ("assign({ n: ({ context }) => context.n + 1 })", "enqueueActions(f)", False),
    ],
)
def test_a_counter_is_followed_only_if_all_that_writes_it_is_known(count, other, missed):
    guards = "few: ({ context }) => context.n < MOST, many: ({ context: { n, most } }) => n > most"
    options = f"actions: {{ count: {count}, other: {other} }}, guards: {{ {guards} }}"
    spec = machine(
        f"a: {{ on: {{ {RETRY} }} }}, b: {{}}",
        "context: { n: 0, most: 3 }, entry: 'other',",
        "const MOST = 3",
        f"setup({{ {options} }}).createMachine",
    )
    assert (("error", "unreachable-state", "b") in findings(spec)) == missed


@pytest.mark.parametrize("guard", ["c.n < 3", "c.n % 2 === 0"])
def test_a_counter_with_no_bound_still_gets_a_verdict(guard):
    count = "{ actions: assign({ n: (c) => c.n + 1 }) }"
    go = f"{{ cond: (c) => {guard}, target: 'b' }}"
    states = f"a: {{ on: {{ UP: {count}, GO: {go} }} }}, b: {{ on: {{ GO: 'a' }} }}"
    assert findings(machine(states, "context: { n: 0 },")) == []


def test_a_loop_that_a_counter_ends_is_none():
    again = "{ guard: ({ context }) => context.n < 3, target: 'b' }"
    count = "assign({ n: ({ context }) => context.n + 1 })"
    states = f"a: {{ always: [{again}, 'c'] }}, b: {{ entry: {count}, always: 'a' }}, c: {END}"
    assert findings(machine(states, "context: { n: 0 },")) == []
    assert findings(machine(states)) == [("warning", "endless-loop", "a")]


def test_a_loop_that_rests_on_two_guards_is_a_warning_that_names_them():
    states = (
        "a: { always: { guard: 'some', target: 'b' } }, b: { always: { guard: '%s', target: 'a' } }"
    )
    (loop,) = (f for f in stateward.check(machine(states % "none")).findings if f.code != "assumed")
    assert (loop.severity, "`none` and `some`" in loop.message) == ("warning", True)
    assert findings(machine(states % "some")) == [("error", "endless-loop", "a")]


def test_a_resting_screen_is_a_note():
    spec = machine(f"a: {{ on: {{ GO: 'b', QUIT: 'c' }} }}, b: {{}}, c: {END}")
    assert findings(spec) == [("note", "dead-end", "b")]


def test_a_state_that_is_only_taken_for_an_end_changes_no_step():
    inner = "initial: 'x', onDone: 'b', states: { x: { on: { GO: 'y' } }, y: {} }"
    assert findings(machine(f"a: {{ {inner} }}, b: {{}}")) == [("error", "unreachable-state", "b")]
    executor = stateward.Executor(machine("a: {}", "on: { SAVE: { actions: 'save' } },"))
    executor.create("1")
    assert executor.send("1", "SAVE").actions == ("save",)


def test_a_key_of_the_other_version_gets_a_note():
    spec = machine("a: { on: { GO: { cond: 'x', target: 'a' } } }", maker="setup({}).createMachine")
    assert any("XState 5 does not have it" in note.message for note in spec.notes)


def test_the_reason_is_the_real_one():
    sound = "initial: 'soft', states: { soft: {}, muted: { on: { UP: 'soft' } } }"
    dial = "initial: 'x', on: { SEEK: '#r.dial.y' }, states: { x: {}, y: {} }"
    head = "id: 'r', type: 'parallel', predictableActionArguments: true"
    text = f"createMachine({{ {head}, states: {{ sound: {{ {sound} }}, dial: {{ {dial} }} }} }})"
    first, *_ = stateward.check(*load_text(text, "m.ts")).findings
    assert first.message == "no run enters `muted`: no move leads there"


@pytest.mark.parametrize(
    ("before", "a"),
    [
        ("", "small ? { on: { GO: 'b' } } : { always: 'c' }"),
        ("", "{ on: small ? { GO: 'b' } : { GO: 'c' } }"),
        ("", "{ on: { GO: 'b', ...(small ? { GO: 'c' } : {}) } }"),
        ("", "{ on: { GO: 'b', ...(small && { STOP: 'c' }) } }"),
        ("", "{ on: { GO: 'b', [given.event]: 'c' } }"),
        ("const b = () => {}", "{ on: { GO: b.name, STOP: 'c' } }"),
        ("function to(x) { if (x) { return 'b' } return 'c' }", "{ on: { GO: to(small) } }"),
        (
            "function to(x) { if (x === 1) return 'b'; else if (x === 2) return 'c'; return 'a' }",
            "{ on: { GO: to(1), STOP: to(2) } }",
        ),
        (
            "const job = (o) => ({ invoke: { src: 's', onDone: o.to, onError: o.more?.failed } })",
            "{ ...job({ to: 'b' }), on: { STOP: 'c' } }",
        ),
    ],
)
def test_a_state_that_the_program_puts_together(before, a):
    spec = machine(f"a: {a}, b: {END}, c: {END}", before=before)
    assert (moves(spec), findings(spec)) == ([("a", "b"), ("a", "c")], [])


@pytest.mark.parametrize(
    ("before", "a"),
    [
        ("", "small ? { type: 'final' } : {}"),
        ("", "small ? { invoke: { src: 's', onDone: 'b' } } : {}"),
        ("function to(x) { if (x) { note(x) } return { on: { GO: 'b' } } }", "to(small)"),
    ],
)
def test_a_choice_of_more_than_moves_is_refused(before, a):
    with pytest.raises(stateward.LoadError, match="known only when the program runs"):
        machine(f"a: {a}, b: {END}", before=before)


def test_a_hang_from_the_start_that_rests_on_two_guards_is_a_warning():
    done = "onDone: [{ guard: 'cash', target: 'b' }, { guard: 'card', target: 'b' }]"
    spec = machine(f"a: {{ initial: 'x', states: {{ x: {END} }}, {done} }}, b: {END}")
    assert findings(spec) == [("warning", "cannot-finish", "m")]


def test_a_hang_is_explained_without_a_made_up_variable():
    spec = machine(
        f"a: {{ invoke: {{ id: 'j', src: 's', onDone: 'b', onError: {{}} }} }}, b: {END}"
    )
    (hang,) = (f for f in stateward.check(spec).findings if f.code == "cannot-finish")
    assert (
        hang.causes[-1] == "a waits for `xstate.done.actor.j`, but its actor has answered already"
    )


def test_a_target_may_start_with_the_id_that_the_program_gives():
    states = f"a: {{ on: {{ GO: `#${{given.id}}.b` }} }}, b: {END}"
    assert moves(machine(states, more="id: given.id,")) == [("a", "b")]
    with pytest.raises(stateward.LoadError, match="known only when the program runs"):
        machine(states, more="id: given.other,")
