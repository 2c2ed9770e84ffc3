"""The JSON Schema and the loader agree on the shape of a definition."""

import copy
import json

import pytest
from click.testing import CliRunner
from definitions import definitions
from hypothesis import given, settings
from jsonschema import Draft7Validator
from places import CASES, EXAMPLES, ROOT, definitions_in

from stateward.cli.main import main
from stateward.spec.language.fields import Fields
from stateward.spec.language.schema import json_schema
from stateward.spec.loading.load import load_text
from stateward.spec.problems import LoadError
from stateward.spec.readers.yaml import parse
from stateward.spec.tree import plain

SCHEMA = json_schema()
VALIDATOR = Draft7Validator(SCHEMA)


def data(text):
    return plain(parse(text, "sample.yaml")[0])


# Between them, these use every key.
TEXTS = """
machine: m
label: M
description: text
match: exact
initial: {to: a, do: start}
actors: {p: {kind: human, delivery: [late], count: 2, fact: true, keyed: true, fenced: true}}
events: {go: {by: p, with: {n: {values: [1]}, e: {echoes: x}}, sent_in: any}}
data: {x: {range: [0, 1], initial: 0}, y: {type: bool}}
guards: {g: {}}
actions: {start: {type: code, actor: p, on_error: oops, deadline: 1d, ui: {}}}
states: {a: {}}
---
machine: m
initial: a
data: {x: {type: int}}
actors: {p: {ordered_by: at, ties: false, until_ok: true, like: stripe}}
states:
  a:
    on: {go: [{to: b, by: p, when: x > 0, set: {x: 1}, internal: true, reason: why}]}
    late: {go: {within: 1s, raise: go, then: [{do: work}]}}
    after: {1s: {to: b}}
    defer: [early]
    ignore: [noise]
  b: {final: true, terminal: false, synthetic: false}
---
machine: m
parallel: true
states: {a: {history: deep, entry: hi, exit: [bye], always: {}, done: {}, states: {b: {}}}, c: {}}
---
system: s
machines: {m: {initial: a, states: {a: {on: {go: {send: [{m.go: {}}]}}}, b: {}}}}
illegal: [[m.a, m.b]]
rules: {r: {once: m.a, always: m.a}, s: {never: m.b}, t: {eventually: m.a}, u: {possible: m.a}}
allow: [{code: dead-end, subject: b, machine: m, states: [b], because: why}]
---
pipeline: p
inputs: [x]
on_failure: rollback
stages:
  - name: s
    type: parallel
    steps:
      - {name: n, function: f, input: x, output: y, when: x, undo: u, type: code}
      - {function: g, map: x, concurrency: 2, reduce: r, retry: {attempts: 2, backoff: 1s}}
      - {function: h, breaker: {failures: 2, reset: 1s}}
---
machine: m
initial: a
actors: {p: {max_delay: 5s}}
events: {go: {by: p, with: {n: {type: decimal, max: 9.99}}}}
data: {x: {type: decimal, min: "0.01"}}
states: {a: {on: {go: {}}}}
---
machine: m
was: old
initial: a
data: {x: {type: int, was: y}}
states: {a: {was: [b]}}
---
system: s
machines:
  shop: {initial: a, states: {a: {on: {e: {spawn: [{job: {n: 1}}]}}}}}
  job: {many: 2, initial: a, data: {n: {type: int}}, states: {a: {}}}
"""
SAMPLES = [data(text) for text in TEXTS.split("---")]


def parts(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from parts(value[key], (*path, key))


def replaced(sample, path, value):
    if not path:
        return value
    changed = copy.copy(sample)
    changed[path[0]] = replaced(sample[path[0]], path[1:], value)
    return changed


def mutations(sample):
    for path, old in parts(sample):
        values = ["bogus", 0, 1.5, True, 10**6, [old], [[old]], {"bogus": [[1]]}]
        if isinstance(old, dict):
            values += [old | {"bogus": [[1]]}, old | {"label": "L"}]
            values += [{k: v for k, v in old.items() if k != key} for key in old]
        if isinstance(old, str):
            values += [old.title()]
        yield from ((path, new, replaced(sample, path, new)) for new in values if path)


def refusals(sample):
    try:
        load_text(json.dumps(sample), "sample.yaml", "yaml")
    except LoadError as error:
        return [problem.message for problem in error.problems]
    return []


# Left to the loader: what a name refers to, and how one value depends on another.
MEANING = (
    "unknown state", "unknown name", "unknown variable", "unknown machine", "unknown event",
    "does not name a machine",
    "nothing spawns", "has only one instance", "needs `n`",
    "cannot start as", "the lower first", "needs `map`",
    "or a variable", "there is no file", "has no field", "has `done`, but", "cannot be active",
)  # fmt: skip


def test_the_committed_file_is_what_the_command_prints():
    Draft7Validator.check_schema(SCHEMA)
    printed = CliRunner().invoke(main, ["schema"]).stdout
    committed = (ROOT / "docs" / "stateward.schema.json").read_text(encoding="utf-8")
    assert printed == committed, "run `stateward schema > docs/stateward.schema.json`"


def test_it_has_exactly_the_mappings_that_the_loader_reads(monkeypatch):
    read, body = set(), Fields.body

    def spy(self, node, what, keys):
        read.add(frozenset(keys) - {"from", "within"} | {"label", "description"})
        return body(self, node, what, keys)

    monkeypatch.setattr(Fields, "body", spy)
    assert not any(map(refusals, SAMPLES))
    closed = [
        p["properties"] for _, p in parts(SCHEMA) if type(p) is dict and "patternProperties" in p
    ]
    assert {frozenset(keys) - {"from", "within"} for keys in closed} == read
    assert all(value["description"] for keys in closed for value in keys.values())
    used = {path[-1] for sample in SAMPLES for path, _ in parts(sample) if path}
    assert {key for keys in closed for key in keys} - used == {"from"}


@pytest.mark.parametrize("sample", SAMPLES)
def test_schema_and_loader_agree_on_mutations(sample):
    VALIDATOR.validate(sample)
    disputed = []
    for path, value, changed in mutations(sample):
        errors = refusals(changed)
        of_shape = [error for error in errors if not any(words in error for words in MEANING)]
        if of_shape if VALIDATOR.is_valid(changed) else not errors:
            disputed.append((path, value, errors))
    assert disputed == []


def accepts(folder):
    found = [data(path.read_text(encoding="utf-8")) for path in definitions_in(folder)]
    ours = [d for d in found if d.keys() & {"machine", "system", "pipeline", "from"}]
    assert len(ours) > 15
    for definition in ours:
        VALIDATOR.validate(definition)


def test_it_accepts_the_examples():
    accepts(EXAMPLES)


def test_it_accepts_the_worked_cases():
    accepts(CASES)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(definitions())
def test_it_accepts_generated_definitions(definition):
    VALIDATOR.validate(definition)


@pytest.mark.parametrize(
    ("base", "text"),
    [
        (0, "data: {x: {initial: 1}}\nactors: {p: {delivery: 'twice, Late', keyed: yes}}"),
        (1, "$schema: s.json\nstates: {a: {after: {1s: {do: work}}}, b: }"),
        (3, "machines: {m: {ignore: noise}}"),
        (4, "inputs: more"),
        (4, "stages: {name: s, steps: {name: n, deadline: 1 Day 2h}}"),
    ],
)
def test_a_file_with_from_may_leave_out_what_the_other_has(base, text, tmp_path):
    (tmp_path / "base.json").write_text(json.dumps(SAMPLES[base]))
    assert load_text(f"from: base.json\n{text}", str(tmp_path / "more.yaml"))
    VALIDATOR.validate(data(f"from: base.json\n{text}"))
    assert not VALIDATOR.is_valid(data(text))
    assert not VALIDATOR.is_valid(data(f"from: base.json\nbogus: 1\n{text}"))
