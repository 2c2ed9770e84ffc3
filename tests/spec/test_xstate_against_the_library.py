"""Generated machines move as they do in XState itself, unless a note says that they may not."""

import itertools
import json
import random
import shutil
import subprocess

import pytest
from places import TESTS

import stateward
from stateward.spec.loading.load import load_text

MACHINES = 150
EVENTS = ["A", "B", "C"]
# By a phrase of its note: what a reading may get wrong.
WRONG_ACTIONS = ("to re-enter", "re-entered where", "other entry and exit", "in the order written")
WRONG_STATES = (
    "to start afresh", "that a region takes", "answer again", "spans regions", "4 remembers",
    "even if it is active",
)  # fmt: skip


class Generator:
    """Nested, parallel, final and history states; a counter, a promise, routes and timers."""

    def __init__(self, seed, version):
        self.chance, self.version = random.Random(seed), version
        self.numbers, self.actions = itertools.count(), set()
        self.ids, self.routes, self.has_job = [], [], False
        self.top = self.shape(0)

    def shape(self, depth):
        state = {"name": f"s{next(self.numbers)}", "inside": [], "type": "", "later": []}
        if depth == 0 or (depth < 3 and self.chance.random() < 0.3):
            state["inside"] = [self.shape(depth + 1) for _ in range(self.chance.randint(2, 3))]
            last = state["inside"][-1]
            if self.chance.random() < 0.25:
                state["type"] = "parallel"
            elif not last["inside"] and self.chance.random() < 0.3:
                last["type"] = "final"
            elif depth and self.chance.random() < 0.4:
                state["inside"].append(self.shape(3) | {"type": "history"})
        if state["type"] != "parallel":  # an `always` only leads to these, so that it never loops
            siblings = [child for child in state["inside"] if child["type"] != "history"]
            for n, child in enumerate(siblings):
                child["later"] = [other["name"] for other in siblings[n + 1 :]]
        self.ids += [state["name"]] * bool(depth)
        return state

    def action(self):
        self.actions.add(name := f"do{len(self.actions)}")
        return repr(name)

    def move(self, state, may_count=True):
        chance = self.chance
        targets = [f"#{name}" for name in chance.choices(self.ids, k=3)] + [None]
        targets += [f".{child['name']}" for child in state["inside"]]
        keys = {"actions": f"[{self.action()}{', `more`' * (may_count and chance.random() < 0.3)}]"}
        if target := chance.choice(targets):
            keys["target"] = repr(target)
            if chance.random() < 0.2 and state is not self.top:
                keys |= {"reenter": "true"} if self.version == 5 else {"internal": "false"}
        if chance.random() < 0.3:
            keys["guard" if self.version == 5 else "cond"] = chance.choice(["'few'", "'many'"])
        return script(keys)

    def eventless(self, target):
        keys = {"target": repr(target), "actions": self.action()}
        guard = {"guard" if self.version == 5 else "cond": self.chance.choice(["'few'", "'many'"])}
        return script(keys | guard if self.chance.random() < 0.7 else keys)

    def state(self, state):
        chance, keys = self.chance, {"id": repr(state["name"])}
        if state["type"]:
            keys["type"] = repr(state["type"])
        if state["type"] == "history":
            return script(keys | {"history": chance.choice(["'deep'", "'shallow'"])})
        if state is not self.top and chance.random() < 0.5:
            keys |= {"entry": self.action(), "exit": self.action()}
        if inside := state["inside"]:
            keys["states"] = script({child["name"]: self.state(child) for child in inside})
            keys |= {} if state["type"] else {"initial": repr(inside[0]["name"])}
        if state["type"] == "final":
            return script(keys)
        events = chance.sample(EVENTS, chance.randint(0, 2))
        keys["on"] = script({e: f"[{self.move(state)}, {self.move(state)}]" for e in events})
        if state is self.top:
            return script(keys | {"context": "{ n: 0 }"} | self.marks())
        if chance.random() < 0.25:  # no two are due at once, for each has digits of its own
            keys["after"] = script(
                {chance.choice([500, 1500]) + next(self.numbers): self.move(state)}
            )
        if chance.random() < 0.15 and state["later"]:
            keys["always"] = self.eventless(chance.choice(state["later"]))
        if inside and chance.random() < 0.5:
            keys["onDone"] = script({"actions": self.action()})
        if not inside and not self.has_job and chance.random() < 0.3:
            self.has_job = True
            answers = {key: self.move(state) for key in ("onDone", "onError")}
            keys["invoke"] = script({"id": "'job'", "src": "'job'", **answers})
        if self.version == 5 and chance.random() < 0.1:
            keys["route"] = "{}"
            self.routes.append(f"#{state['name']}")
        return script(keys)

    def marks(self):
        return {"predictableActionArguments": "true"} if self.version == 4 else {}

    def source(self):
        config = self.state(self.top)
        given = "({ context })" if self.version == 5 else "(context)"
        actions = {name: f"() => log('{name}')" for name in sorted(self.actions)}
        options = {
            "actions": script(actions | {"more": f"assign({{ n: {given} => context.n + 1 }})"}),
            "guards": script(
                {"few": f"{given} => context.n < 2", "many": f"{given} => context.n > 0"}
            ),
            "actors" if self.version == 5 else "services": "{ job }",
        }
        if self.version == 5:
            return f"setup({script(options)}).createMachine({config})"
        return f"createMachine({config}, {script(options)})"


def script(keys):
    return "{ " + ", ".join(f"{key}: {value}" for key, value in keys.items()) + " }"


def actions_since(executor, row):
    return [name for each in executor.history("1")[row:] for name in each.actions]


def ours(spec, version, events):
    answers = {"done": "xstate.done.actor.job", "error": "xstate.error.actor.job"}
    if version == 4:
        answers = {"done": "done.invoke.job", "error": "error.platform.job"}
    (machine,) = spec.machines.values()
    # A guard is left open only if nothing counts, and then it has its first verdict for good.
    guards = {name: lambda _, name=name: name == "few" for name in machine.guards}
    executor = stateward.Executor(spec, guards=guards, clock=(clock := stateward.FakeClock()))
    results = [(executor.create("1").state, actions_since(executor, 0))]
    for event in events:
        if event == "wait":
            before = len(executor.history("1"))
            clock.advance(1)
            executor.tick()
            actions = actions_since(executor, before)
            results.append((executor.get("1").state, actions))
            continue
        if event.startswith("#"):
            result = executor.send("1", "xstate.route", payload={"to": event})
        else:
            result = executor.send("1", answers.get(event, event))
        results.append((result.state, result.actions))
    return [
        {
            "states": sorted(name.rpartition(".")[2] for name in state.split(",")),
            "actions": [name for name in actions if name.startswith("do")],
        }
        for state, actions in results
    ]


@pytest.mark.parametrize(("version", "share"), [(5, 0.6), (4, 0.1)])
def test_generated_machines(version, share, require):
    """`share`: so many at least have no such note."""
    installed = shutil.which("node") and (TESTS / "mermaid" / "node_modules" / "xstate4").exists()
    require(installed, "needs node, and `npm install` in tests/mermaid")
    cases = []
    for seed in range(MACHINES):
        source = (generator := Generator(seed, version)).source()
        known = [*EVENTS * 2, "done", "error", "wait", "wait", *generator.routes]
        events = generator.chance.choices(known, k=20)
        cases.append({"version": version, "source": source, "events": events})
    command = ["node", TESTS / "mermaid" / "xstate.mjs"]
    done = subprocess.run(
        command, input=json.dumps(cases), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    exact, wrong = 0, []
    for seed, (case, theirs) in enumerate(zip(cases, json.loads(done.stdout), strict=True)):
        (spec,) = load_text(case["source"], "m.js")
        notes = " ".join(f"{note.message} {note.help}" for note in spec.notes)
        doubts = (*WRONG_STATES, *["its timers"] * ("after:" in case["source"]))
        keys = ["states"] * (not any(phrase in notes for phrase in doubts))
        keys += ["actions"] * (bool(keys) and not any(phrase in notes for phrase in WRONG_ACTIONS))
        exact += len(keys) == 2
        if "an `exit` is not run" in notes and len(theirs) <= len(case["events"]):
            theirs.pop()
        pairs = enumerate(zip(ours(spec, version, case["events"]), theirs, strict=False))
        wrong += [(seed, n, a, b) for n, (a, b) in pairs if any(a[k] != b[k] for k in keys)][:1]
    assert wrong == []
    assert exact > MACHINES * share
