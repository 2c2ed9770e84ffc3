"""The keys that AWS documents for each part of a definition. Any other gets a note."""

from ...problems import suggest
from ...tree import Node, entries, items
from ..common import Assumptions
from ..flat import child, text_of

_ANY = "Type Comment QueryLanguage"
_DATA = "InputPath OutputPath Output"
_ONWARD = f"{_ANY} {_DATA} Assign Next End"
_WORK = f"{_ONWARD} Parameters Arguments ResultPath ResultSelector Retry Catch"
_KEYS = {
    "machine or branch": "StartAt States Comment Version TimeoutSeconds QueryLanguage "
    "ProcessorConfig",
    "Task": f"{_WORK} Resource Credentials TimeoutSeconds TimeoutSecondsPath HeartbeatSeconds "
    "HeartbeatSecondsPath",
    "Pass": f"{_ONWARD} Parameters Result ResultPath",
    "Choice": f"{_ANY} {_DATA} Assign Choices Default",
    "Wait": f"{_ONWARD} Seconds SecondsPath Timestamp TimestampPath",
    "Succeed": f"{_ANY} {_DATA}",
    "Fail": f"{_ANY} Error ErrorPath Cause CausePath",
    "Parallel": f"{_WORK} Branches",
    "Map": f"{_WORK} ItemProcessor Iterator Items ItemsPath ItemSelector ItemReader ItemBatcher "
    "ResultWriter Label MaxConcurrency MaxConcurrencyPath ToleratedFailureCount "
    "ToleratedFailureCountPath ToleratedFailurePercentage ToleratedFailurePercentagePath",
    "Catch": "ErrorEquals Next ResultPath Output Assign Comment",
    "Retry": "ErrorEquals IntervalSeconds MaxAttempts BackoffRate MaxDelaySeconds JitterStrategy "
    "Comment",
}


def note_keys(notes: Assumptions, node: Node, kind: str) -> None:
    known = _KEYS[kind].split()
    for key, _ in entries(node):
        if key.text not in known and len(notes.notes) < 20:
            message = f"a {kind} has no key `{key.text}`, so it is left out"
            fix = suggest(key.text, known, "AWS refuses a key that it does not know: remove it")
            notes.note(f"key {kind} {key.text}", key.position, message, fix)
    for part in ("Catch", "Retry"):
        for rule in items(child(node, part)) if part in known else ():
            note_keys(notes, rule, part)
            for name in items(child(rule, "ErrorEquals")):
                if text_of(name) == "States.Runtime":
                    message = (
                        f"this `{part}` is taken as written, but AWS says that `States.Runtime` "
                        "always fails the execution"
                    )
                    fix = "check the data in a Choice first, instead of counting on this"
                    notes.note(f"runtime {part}", name.position, message, fix)
