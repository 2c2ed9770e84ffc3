"""Where nested states mean something else in XState than in our language."""

from collections import defaultdict

from ...tree import Pairs, named
from .logic import is_active, joined
from .moves import when_of
from .outline import XStateNode, XStateOutline, each

Bodies = dict[XStateNode, dict[str, object]]


def soften_finals(outline: XStateOutline, bodies: Bodies) -> None:
    """An inner final state ends only its parent, so it is no fault that outer moves leave it."""
    heard = {event for body in bodies.values() for event, _ in _handlers(body)}
    for state, body in bodies.items():
        outer = [*state.lineage()][1:]
        if "final" not in body or len(outer) < 2 or "*" in heard:
            continue
        keys = {key for s in outer for key in bodies[s]}
        awaited = any(f"done.state.{outline.key(s)}" in heard for s in outer)
        if keys & {"on", "after", "always"} and not (keys & {"done", "parallel"} or awaited):
            body["terminal"] = body.pop("final")


def yield_to_regions(outline: XStateOutline, bodies: Bodies) -> None:
    """An event that one region takes never reaches the states around the regions.

    In our language that holds only if both moves leave a state, so the others get a condition.
    """
    inner: dict[XStateNode, dict[str, list[tuple[str, bool]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for state, body in bodies.items():
        outer = [*state.lineage()][1:]
        while outer and outer[0].type != "parallel":
            del outer[0]
        if not outer:
            continue
        for event, move in _handlers(body):
            taken = joined("and", [is_active(state), *when_of(move)]), _leaves(state, move)
            for around in outer:
                inner[around][event].append(taken)
    for state, by_event in inner.items():
        for event, move in _handlers(bodies[state]):
            parts = event.removesuffix(".*").split(".")
            wider = (".".join([*parts[:n], "*"]) for n in range(min(len(parts), 20) + 1))
            rivals = [r for key in dict.fromkeys((event, *wider)) for r in by_event.get(key, ())]
            tests = [test for test, leaves in rivals if not (leaves and _leaves(state, move))]
            if tests:
                when = joined("and", [*when_of(move), f"not ({' or '.join(dict.fromkeys(tests))})"])
                move.pairs[:] = [pair for pair in move.pairs if pair[0].text != "when"]
                move.pairs.append((named("when", move.position), named(when, move.position)))
            if event.endswith("*"):
                message = f"`{event}` is taken to apply even to an event that a region takes"
                outline.note("wildcard", move, message, "XState skips it then: name the events")


def note_shared_events(outline: XStateOutline, bodies: Bodies) -> None:
    """Version 4 does not choose between the moves of regions, nor order them as SCXML does."""
    regions: dict[tuple[XStateNode, str], XStateNode] = {}
    for state, body in bodies.items() if outline.version == 4 else ():
        inside = [
            (r.parent, r) for r in state.lineage() if r.parent and r.parent.type == "parallel"
        ]
        for event, move in _handlers(body):
            if any(regions.setdefault((outer, event), r) is not r for outer, r in inside):
                message = f"regions that both take `{event}` are taken to act in the order written"
                outline.note("shared", move, message, "XState 4 may order their actions otherwise")


def _handlers(body: dict[str, object]) -> list[tuple[str, Pairs]]:
    on = body.get("on")
    pairs = on.pairs if isinstance(on, Pairs) else []
    return [(key.text, m) for key, node in pairs for m in each(node) if isinstance(m, Pairs)]


def _leaves(source: XStateNode, move: Pairs) -> bool:
    return bool(move.get("to")) and not (move.get("internal") and not source.children)
