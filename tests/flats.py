"""Helpers for the tests that check a machine written in another notation."""

import stateward
from stateward.spec.readers import read
from stateward.spec.tree import Pairs


def findings(folder, name, text):
    """The code, subject and line of each error and warning."""
    (folder / name).write_text(text)
    report = stateward.check(stateward.load(folder / name))
    assert report.complete
    return [(f.code, f.subject, f.position.line) for f in report.findings if f.severity != "note"]


def moves(text, format, index=0):
    """Each (state, event, target) at any depth, in order."""

    def walk(body):
        for name, state in body.get("states").pairs if body.get("states") else ():
            for event, move in state.get("on").pairs if state.get("on") else ():
                assert isinstance(move, Pairs)
                yield name.text, event.text, move.get("to") and move.get("to").text
            yield from walk(state)

    return list(walk(read(text, "m", format)[index].tree))
