"""The command line of each release still works. See release_pins.py for how it was recorded."""

import io
import os
import subprocess
import sys

import pytest
import release_commands
import release_outputs
from release_commands import breaks
from release_outputs import run
from release_pins import pins


def each(name):
    found = pins(name)
    assert found, f"no release has a {name}"
    cases = [(label.split()[0], *entry) for label, entry in found.items()]
    return pytest.mark.parametrize(("release", "name", "pinned"), cases, ids=list(found))


@each("commands.json")
def test_a_command_takes_what_it_took(release, name, pinned):
    assert breaks(pinned, release_commands.described()[name]) == []


FORMAT = {"values": 1, "default": "text", "choices": ["json", "text"]}


@pytest.mark.parametrize(
    ("later", "found"),
    [
        ({"-f": FORMAT | {"choices": ["json", "text", "xml"]}, "-n": {"values": 0}}, []),
        ({"--format": FORMAT}, ["-f is gone"]),
        ({"-f": FORMAT, "-n": {"values": 1, "required": True}}, ["-n is now required"]),
        ({"-f": FORMAT | {"choices": ["text"]}}, ["-f has changed its choices"]),
        ({"-f": FORMAT | {"default": "json"}}, ["-f has changed its default"]),
        ({"-f": FORMAT | {"values": 0}}, ["-f has changed its values"]),
        ({"-f": FORMAT | {"max": 9}}, ["-f has changed its max"]),
    ],
)
def test_a_command_may_only_be_added_to(later, found):
    assert breaks({"-f": FORMAT}, later) == found


# These are optional. In the recorded inputs, only traces that no clock or value allows had them.
OF_UNREAL_TRACES = {
    f"results[].findings[].{path}"
    for path in ("script_skipped", "assumes[]", "trace[].assumes", "trace[].assumes[]")
}


@each("json.json")
def test_json_keeps_its_fields_and_their_types(release, name, pinned):
    today = release_outputs.shape(name, release)
    pinned = {path: kind for path, kind in pinned.items() if path not in OF_UNREAL_TRACES}
    assert {path: today.get(path) for path in pinned} == pinned


@each("codes.json")
def test_codes_are_still_given(release, name, pinned):
    assert pinned
    assert set(pinned) <= set(release_outputs.codes(name))


def test_the_schema_takes_the_keys_and_words_that_it_took():
    today, pinned = release_outputs.language(), pins("language.json")
    assert "0.1.0 states.*.on.*" in pinned
    lost = {label: {*keys} - {*today.get(place, ())} for label, (place, keys) in pinned.items()}
    assert {label: keys for label, keys in lost.items() if keys} == {}


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("--version", 0),
        ("no-such-command", 2),
        ("check door.yaml", 0),
        ("check door.yaml --assume late", 1),
        ("check door.yaml --max-states 1", 3),
        ("check shop.yaml --assume twice", 0),  # warnings only
        ("check shop.yaml --assume twice --strict", 1),
        ("check gap.yaml door.yaml --max-states 1", 1),
        ("check gap.yaml misspelt.yaml", 2),
        ("show door.yaml", 0),
        ("show misspelt.yaml", 2),
        ("draw door.yaml -o door.mmd", 0),
        ("draw door.yaml -o door.mmd --check", 1),
        ("run door.yaml door-late.jsonl", 0),  # a refusal is an answer
        ("run door.yaml door.jsonl --store sqlite:///door.yaml", 2),
        ("fuzz door.yaml --replay door.jsonl", 0),
        ("fuzz door.yaml --replay door-late.jsonl", 1),
        ("fuzz door.yaml --target absent.py:Door", 2),
        ("convert door.yaml --to json", 0),
        ("convert door.yaml", 2),
        ("diff door.yaml door.yaml", 0),
        ("diff old.yaml new.yaml", 1),
        ("diff door.yaml misspelt.yaml", 2),
        ("diff door.yaml door-v2.yaml --max-states 1", 3),
        ("audit shop.yaml store.db", 0),
        ("audit audited.yaml audited.csv", 1),
        ("audit door.yaml absent.csv", 2),
        ("tasks loan.yaml --store store.db", 0),
        ("tasks loan.yaml --store absent.db", 2),
        ("init", 0),
        ("init door.yaml", 2),
        ("explain dead-end", 0),
        ("explain no-such-code", 2),
    ],
)
def test_exit_status(line, status):
    result = run(line)
    assert result.exit_code == status, result.output


def test_ctrl_c_is_status_130():
    class Interrupted(io.BytesIO):
        def read(self, size=-1):
            if size == 0:  # click asks whether the stream is binary
                return b""
            raise KeyboardInterrupt

        read1 = readline = read

    assert run("show -", input=Interrupted()).exit_code == 130


def test_a_closed_pipe_is_status_141():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-m", "stateward", "schema"], stdout=pipe, check=False
        )
    assert done.returncode == 141
