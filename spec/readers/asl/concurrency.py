"""Whether the items of a Map can be read as instances that run side by side."""

from ...tree import Node, listed
from ..common import reachable
from ..flat import child, text_of
from .scope import AslScope


def is_retried(state: Node) -> bool:
    return any(text_of(retrier, "MaxAttempts") != "0" for retrier in listed(child(state, "Retry")))


def most_at_once(state: Node) -> int | None:
    """Its `MaxConcurrency`: 0 is no limit, and None one that is known only in the execution."""
    if not child(state, "MaxConcurrency"):
        return None if child(state, "MaxConcurrencyPath") else 0
    text = text_of(state, "MaxConcurrency")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 12 else None


def obstacle(scope: AslScope, name: str) -> str:
    """Why the Map takes its items in turn, or nothing.

    An instance never goes away, so those of an earlier visit would be taken for the current ones.
    And a branch beside the Map could end it in a step that its items do not follow at once.
    """
    state = scope.states[name]
    if most_at_once(state) == 1:
        return "its `MaxConcurrency` is 1"
    if scope.outer:
        return "it stands inside a Parallel or a Map"
    if is_retried(state):
        return "its `Retry` can start it again"
    before = [source for target, source in scope.edges if target == name]
    return "it stands in a loop" if name in reachable(before, scope.edges) else ""
