"""The live machines of other Python libraries.

A library is looked up among the loaded modules and never imported: if the object is one of its
own, it is there. None of the user's callbacks or conditions is called.
"""

import sys
from functools import partial
from typing import Any

from ...problems import Position
from ...tree import Reading
from . import django, statemachine, transitions, viewflow


def read_object(obj: object, position: Position) -> list[Reading] | None:
    """The machines that `obj` is or holds, or None if it is of no known library."""
    thing: Any = obj
    kind = thing if isinstance(thing, type) else type(thing)
    if fsm := sys.modules.get("django_fsm"):
        fields = getattr(getattr(kind, "_meta", None), "fields", ())
        if fields := [field for field in fields if isinstance(field, fsm.FSMFieldMixin)]:
            return django.read(kind, fields, position)
    if (fsm := sys.modules.get("viewflow.fsm")) and (found := viewflow.read(kind, fsm, position)):
        return found
    held = [*getattr(thing, "__dict__", {}).values()]
    if library := sys.modules.get("statemachine"):
        base = getattr(library, "StateChart", None) or getattr(library, "StateMachine", ())
        charts = [thing] if issubclass(kind, base) else [h for h in held if isinstance(h, base)]
        if charts:
            return [statemachine.read(chart, position) for chart in charts]
    if base := getattr(sys.modules.get("transitions"), "Machine", None):
        # A model need not hold its machine, but the methods that it was given are bound to it.
        owners = [getattr(each.func, "__self__", None) for each in held if type(each) is partial]
        near = [thing] if isinstance(thing, base) else [*held, *owners]
        if machines := {id(each): each for each in near if isinstance(each, base)}:
            several = len(machines) > 1
            return [transitions.read(m, position, several) for m in machines.values()]
    return None
