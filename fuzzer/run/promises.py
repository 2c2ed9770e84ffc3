"""What the executor promises of every instance, whatever the definition."""

from collections.abc import Sequence

from ...checker.world.process import Process
from ...checker.world.world import World
from ...executor.play import Player, Reply
from ...executor.results import HistoryRow
from ...spec.model.addresses import address_of
from ...spec.model.definition import Spec
from ...spec.model.script import Line
from ...spec.semantics.instance import is_settled
from ...spec.semantics.outcomes import Outcome


def broken_promise(world: World, player: Player, replies: Sequence[Reply]) -> str | None:
    """Hold the instance that `player` has just played to them."""
    store, now = player.transactions.store, player.look().state()
    history = store.history(player.id)
    places: dict[str, str | None] = {}
    for row in history:
        if row.source != (place := places.get(row.machine)):
            return f"the history goes on from {row.source}, but had led to {place}"
        if not _is_legal(world.kin[world.spec.machine_at(row.machine).name][0], row):
            return f"the history holds the illegal pair {row.source} -> {row.target}"
        places[row.machine] = row.target
    replayed = ",".join(map(str, places.values()))
    if sorted(replayed.split(",")) != sorted(",".join(now).split(",")):
        return f"the history leads to {replayed}, but the state is {','.join(now)}"
    for first in replies:
        if first.line and first.line.key and _is_stored(world.spec, first):
            again = player.play(first.line)
            if not again.replayed or again.actions or again[3:6] != first[3:6]:
                return f"a resend with the key `{first.line.key}` did not get the first answer"
    if store.history(player.id) != history:
        return "a resend changed the history"
    return _unknown_id_taken(player)


def _unknown_id_taken(player: Player) -> str | None:
    charts = player.transactions.charts
    for name in (name for name in charts.many if name not in charts.spec.made_on_demand):
        for event in charts[name].machine.events.values():
            line = Line(None, f"{address_of(name, 0)}.{event.name}", next(iter(event.by), None))
            key = f"unknown {line.event}"
            if player.play(line._replace(key=key, seen=0)).ok:
                return f"`{line.event}` was ok, though there is no such instance"
            if player.look().find(address_of(name, 0)):
                return f"`{line.event}` made an instance, which only a `spawn` may"
    return None


def _is_stored(spec: Spec, reply: Reply) -> bool:
    if reply.line is None or reply.outcome in ("conflict", None):
        return False
    return is_settled(spec, reply.line.by, Outcome(reply.outcome))


def _is_legal(process: Process, row: HistoryRow) -> bool:
    """Each state that was left must have a move to one that was entered."""
    if row.source is None or row.source == row.target:
        return True
    qualified, leaves = process.chart.at(row.machine).qualified, process.table.leaves
    before, after = (
        {s.index for s in leaves if f",{qualified(s.name)}," in f",{names},"}
        for names in (row.source, row.target)
    )
    return any((a, b) in process.table.pairs for a in before for b in after)
