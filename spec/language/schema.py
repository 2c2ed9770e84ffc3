"""The language as a JSON Schema. Keys, words and limits are the loader's own tables.

It judges shapes. Whether a name refers to something is for the loader alone.
"""

from ..model.decimals import DECIMAL_TEXT
from ..model.definition import FAULTS, HandlerKind
from ..model.presets import PRESETS
from . import claims, domains, machine, outline, pipelines, system, transitions
from . import declarations as declared
from .shapes import (
    BASICS,
    DURATION,
    FLAG,
    MAPPING,
    NAME,
    NAMES,
    TEXT,
    Keys,
    Schema,
    any_of,
    body,
    choice,
    count,
    each,
    has,
    ref,
    some,
)  # fmt: skip

_WAS = (NAMES, "What it used to be called, so that stored instances follow the new name.")
_MESSAGE: Keys = {
    "kind": (choice(declared.ACTOR_KINDS), "What it is. The check never counts on a human to act."),
    "delivery": (some(ref("fault")), "The faults of its messages. Without it, `--assume` decides."),
    "count": (count(declared.MAX_SENDERS), "How many such senders there are."),
    "by": (NAMES, "Who may send it, unless a transition has its own `by`."),
    "with": (each(ref("field")), "Its payload: the domain of each field."),
    "sent_in": (NAMES, "States, or `any`, in which it may be sent even with no handler."),
    "fact": (FLAG, "The message reports what has happened, so it must be applied or ignored."),
    "keyed": (FLAG, "Each request carries a `key`, and a resend with that key changes nothing."),
    "fenced": (FLAG, "Each request carries `seen`, the version that its sender last saw."),
    "ordered_by": (
        {"type": "string", "pattern": r"\S"},
        "A field with a number that grows with each request. One not higher is out of date.",
    ),
    "ties": (FLAG, "Successive requests may have the same number, so only a lower is out of date."),
    "until_ok": (FLAG, "It resends a request until the answer is ok."),
    "max_delay": (DURATION, "A message that is not lost arrives within this time."),
    "like": (choice(PRESETS), "A known kind of sender, which gives `delivery` and `fact`."),
}
_RANGE = {"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}
_BOUND = {"type": ["number", "string", "null"], "pattern": f"^{DECIMAL_TEXT.pattern}$"}
_DOMAIN: Keys = {
    "values": (any_of(NAME, {"type": "array", "items": TEXT, "minItems": 1}), "Its values."),
    "range": (_RANGE, "Whole numbers from the first to the second, both included."),
    "type": (choice(domains.TYPES), "Any value of this type."),
    "min": (_BOUND, "The least value of an `int`, a `float` or a `decimal`."),
    "max": (_BOUND, "The greatest value of an `int`, a `float` or a `decimal`."),
    "echoes": (NAME, "A variable: the sender sends the value that it had at the time of sending."),
    "initial": (TEXT, "Its first value. Without one it is an input, given at creation."),
    "was": _WAS,
}
_ACTION: Keys = {
    "type": (choice(declared.ACTION_TYPES), "`agentic` and `human` are tasks; others are calls."),
    "actor": (NAME, "Who does the work."),
    "on_error": (NAME, "The event that the machine gets if the action fails."),
    "retry": (ref("retry"), "How to try again after a failure."),
    "attempts": (count(declared.MAX_ATTEMPTS), "How many times to try."),
    "backoff": (DURATION, "The first wait. It doubles after each attempt."),
    "deadline": (DURATION, "How long a task may stay open."),
    "ui": ({}, "A hint for whatever shows the task."),
}
_MOVE: Keys = {
    "to": (NAMES, "The target, or several in different regions. Without it the state is not left."),
    "by": (NAMES, "Who may make this move. The default is the event's `by`, or else anybody."),
    "when": (NAME, "A condition on data, states, guards and `event.FIELD`, as in Python."),
    "within": (DURATION, "A grace period, counted from when the state was entered."),
    "set": (each(TEXT), "An expression for each variable to set. Quote a text twice: \"'a'\"."),
    "do": (NAMES, "Actions to run, in order."),
    "send": (
        some(any_of(NAME, each(each(TEXT)) | MAPPING)),
        "Messages: `machine.event`, or `{machine.event: {FIELD: EXPRESSION}}`.",
    ),
    "spawn": (
        some(any_of(NAME, each(each(TEXT)) | MAPPING)),
        "New instances of `many` machines: `machine`, or `{machine: {INPUT: EXPRESSION}}`.",
    ),
    "raise": (NAMES, "Events for this machine, handled before the step ends."),
    "then": (ref("work"), "More work, to run after this block."),
    "internal": (FLAG, "A move to its source, or to a state inside it, does not leave the source."),
    "reason": (TEXT, "Why the move is made, for the history."),
}
_STATE: Keys = {
    "on": (each(ref("on")), "The events that senders send in this state, and their transitions."),
    "late": (each(ref("late")), "What to do with an event that was sent for another state."),
    "defer": (NAMES, "Events to keep, and to offer again after each step."),
    "ignore": (NAMES, "Events to acknowledge without effect."),
    "after": (each(ref("move")), "Deadlines: a duration from entry, or a variable with a time."),
    "always": (ref("move"), "A transition that needs no event, taken as soon as it is enabled."),
    "entry": (ref("work"), "Actions and blocks to run on entering."),
    "exit": (ref("work"), "Actions and blocks to run on leaving."),
    "final": (FLAG, "The lifecycle ends here."),
    "terminal": (FLAG, "The lifecycle may stay here for good, but a move may resume it."),
    "states": (each(ref("state")), "The states inside, by name."),
    "initial": (any_of(NAMES, ref("initial")), "The first state."),
    "parallel": (FLAG, "The states inside are regions, all active at once."),
    "history": (choice(outline.HISTORIES), "Come back to the inner state that was last active."),
    "done": (ref("move"), "The transition to take when the states inside have finished."),
    "synthetic": (FLAG, "A reader of another notation had to invent this state."),
    "was": _WAS,
}
_PAIR = {"type": "array", "items": NAME, "minItems": 2, "maxItems": 2}
_TOP: Keys = {
    "machine": (NAME, "The machine's name."),
    "system": (NAME, "The name of this system of machines."),
    "pipeline": (NAME, "The pipeline's name."),
    "from": (NAME, "A file in any notation, which this one adds to."),
    "machines": (each(any_of({"type": "string"}, ref("machine"))), "Each machine, or its file."),
    "actors": (each(ref("actor")), "Who sends events or does work."),
    "events": (each(ref("event")), "Events. Declare one only to give it properties."),
    "data": (each(ref("variable")), "Variables, each with one of `values`, `range` and `type`."),
    "guards": (any_of(NAMES, each(ref("guard"))), "Conditions that only your code can decide."),
    "actions": (each(ref("action")), "Actions. Declare one only to give it properties."),
    "match": (choice(machine.MATCHES), "With `prefix`, a handler for `a` also takes `a.b`."),
    "many": (count(machine.MAX_MANY), "It has any number of instances. The check tries so many."),
    "illegal": (some(_PAIR), "Pairs of states with no move between them, or never both active."),
    "rules": (each(ref("rule")), "What your business needs to hold, by name."),
    "allow": (some(ref("allowance")), "Findings that you accept."),
    "inputs": (NAMES, "The variables that a run is given."),
    "stages": (some(ref("stage")), "The stages, run in order."),
    "on_failure": (choice(pipelines.ON_FAILURE), "`rollback` runs the `undo` functions."),
    "was": _WAS,
}
_CLAIM: Keys = {
    "once": (NAME, "The condition from which the rule applies. The default is the start."),
    "always": (NAME, "This is true in every state."),
    "never": (NAME, "This is false in every state."),
    "eventually": (NAME, "Guaranteed steps alone can reach this."),
    "possible": (NAME, "Some run reaches this."),
    "code": (choice((*claims.CODES, *claims.BREAKS)), "The finding, or break, to accept."),
    "subject": (TEXT, "Accept it only for this subject."),
    "machine": (NAME, "Accept it only in this machine."),
    "states": (NAMES, "Accept it only in these states."),
    "because": (NAME, "Why this is acceptable."),
}
_STAGE: Keys = {
    "name": (NAME, "The stage's name."),
    "type": (choice(pipelines.STAGE_TYPES), "Run steps in turn, together, or the first that fits."),
    "steps": (some(any_of(NAME, ref("step"))), "Its steps. A name stands for its function."),
}
_STEP: Keys = {
    **_ACTION,
    "name": (NAME, "A unique name. The default is its function."),
    "function": (NAME, "What it calls. The default is its name."),
    "input": (NAMES, "The variables that it reads."),
    "output": (NAME, "The variable that it makes."),
    "when": (NAME, "A condition on variables and guards. If it is false, the step is skipped."),
    "map": (NAME, "A variable with a collection: the function is called for each item."),
    "concurrency": (count(pipelines.MAX_CONCURRENCY), "With `map`: calls at a time."),
    "reduce": (NAME, "With `map`: a function that combines the results."),
    "breaker": (any_of(FLAG, ref("breaker")), "A circuit breaker: `true`, or its settings."),
    "failures": (count(pipelines.MAX_FAILURES), "How many failures open the breaker."),
    "reset": (DURATION, "How long the breaker stays open."),
    "undo": (NAME, "The function that takes its work back in a rollback."),
    "was": _WAS,
}


def _moves(kind: HandlerKind) -> Schema:
    keys = transitions.KEYS_BY_KIND.get(kind, transitions.MOVE_KEYS)
    # The loader knows `within` in `on` only to say where it belongs.
    keys = [key for key in keys if key != "within" or kind is HandlerKind.LATE]
    move = body(keys, _MOVE) | MAPPING
    return any_of(NAME, move, {"type": "array", "items": any_of(NAME, move), "minItems": 1})


def _unless_from(needs: Schema) -> Schema:
    """What a file with `from` leaves out may stand in the other file."""
    return {"if": {"required": ["from"]}, "else": needs}


def _definitions() -> dict[str, Schema]:
    domain = MAPPING | {"oneOf": has(*domains.DOMAIN_KEYS)}
    field = MAPPING | {"oneOf": has(*declared.FIELD_FORMS)}
    payloads = each({"properties": {"with": each(field)}})
    sections = {"states": MAPPING | {"minProperties": 1}, "data": each(domain), "events": payloads}
    whole = {"required": ["states"], "properties": sections}
    return {
        **BASICS,
        "machine": body(system.TOP_KEYS, {**_STATE, **_TOP}),
        "whole": _unless_from(whole | any_of(*has("initial", "parallel"))),
        "system": body(("from", *system.SYSTEM_KEYS), _TOP),
        "pipeline": body(("from", *pipelines.PIPELINE_KEYS), _TOP),
        "actor": body(declared.ACTOR_KEYS, _MESSAGE),
        "fault": choice(FAULTS, several=True),
        "event": body(declared.EVENT_KEYS, _MESSAGE),
        "field": body(declared.FIELD_KEYS, _DOMAIN),
        "variable": body(declared.VARIABLE_KEYS, _DOMAIN),
        "guard": body((), {}),
        "action": body(declared.ACTION_KEYS, _ACTION),
        "retry": body(declared.RETRY_KEYS, _ACTION),
        "state": body(outline.STATE_KEYS, _STATE),
        "on": _moves(HandlerKind.ON),
        "late": _moves(HandlerKind.LATE),
        "move": _moves(HandlerKind.ALWAYS),
        "initial": body(transitions.KEYS_BY_KIND[HandlerKind.INITIAL], _MOVE, "to"),
        "work": some(any_of(NAMES, ref("block"))),
        "block": body(transitions.BLOCK_KEYS, _MOVE) | MAPPING,
        "rule": body(claims.RULE_KEYS, _CLAIM) | MAPPING | {"oneOf": has(*claims.RULE_KINDS)},
        "allowance": body(claims.ALLOW_KEYS, _CLAIM, "code", "because"),
        "stage": body(pipelines.STAGE_KEYS, _STAGE) | MAPPING,
        "step": body(pipelines.STEP_KEYS, _STEP) | MAPPING | any_of(*has("name", "function")),
        "breaker": body(pipelines.BREAKER_KEYS, _STEP) | MAPPING,
    }


def json_schema() -> Schema:
    """In draft 7, which editors know best."""

    def file(kind: str, needs: Schema, *required: str) -> Schema:
        return {"allOf": [ref(kind), _unless_from({"allOf": [*has(kind, *required), needs]})]}

    def marked(keys: tuple[str, ...]) -> Schema:
        return any_of(*has(*(key for key in keys if key not in system.TOP_KEYS)))

    members = MAPPING | {"minProperties": 1, "additionalProperties": ref("whole")}
    stage = {"required": ["steps"]}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A stateward machine, system or pipeline",
        "type": "object",
        "if": marked(pipelines.PIPELINE_KEYS),
        "then": file("pipeline", {"properties": {"stages": stage | {"items": stage}}}, "stages"),
        "else": {
            "if": marked(system.SYSTEM_KEYS),
            "then": file("system", {"properties": {"machines": members}}, "machines"),
            "else": file("machine", ref("whole")),
        },
        "definitions": _definitions(),
    }
