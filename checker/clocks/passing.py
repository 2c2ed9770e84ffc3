"""What moves and waiting do to zones. Many states have the same clocks, so it is all remembered."""

from collections.abc import Callable, Iterable
from functools import cache

from ..world.channels import Buffer
from . import zones
from .clocks import Bound, Dial, TimedMove
from .zones import Zone

Federation = tuple[Zone, ...]  # their union


class Passing:
    def __init__(self, charge: Callable[[int], None]) -> None:
        """`charge` is told the size of each matrix that has to be worked out."""
        self._charge = charge
        self.enabled, self.after = cache(self._enabled), cache(self._after)
        self.before, self.waiting_for = cache(self._before), cache(self._waiting_for)
        self.common, self.without = cache(self._common), cache(self._without)
        self.added = cache(self._added)
        self.with_older_messages = cache(self._with_older_messages)

    def start(self, dial: Dial) -> Zone:
        return self.waited(zones.origin(len(dial.clocks)), dial)

    def waited(self, zone: Zone, dial: Dial) -> Zone:
        """With all the time that can then pass."""
        allowed = zones.constrained(zone if dial.is_urgent else zones.later(zone), dial.limits)
        assert allowed
        return zones.extrapolated(allowed, dial.ceilings)

    def _with_older_messages(self, zone: Zone, dial: Dial) -> Zone:
        """They must arrive sooner, so this allows no move that `zone` does not."""
        self._charge(len(zone))
        messages = [n for n, clock in enumerate(dial.clocks, 1) if isinstance(clock.owner, Buffer)]
        older = zones.constrained(zones.raised(zone, messages), dial.limits) if messages else zone
        assert older
        return older

    def _enabled(self, zone: Zone, guard: tuple[Bound, ...]) -> Zone | None:
        self._charge(len(zone))
        return zones.constrained(zone, guard)

    def _after(self, zone: Zone, passage: TimedMove) -> Zone | None:
        """Where a move leads from `zone`, if it can be made."""
        self._charge(len(zone))
        if (ready := self.enabled(zone, passage.guard)) is None:
            return None
        return self.waited(zones.renumbered(ready, passage.origins), passage.target)

    def _before(self, zone: Zone, passage: TimedMove) -> Zone | None:
        """The values from which waiting, and then the move, lead into `zone`."""
        self._charge(len(zone))
        origins, source = passage.origins, passage.source
        arrives = [
            b._replace(clock=origins[b.clock], other=origins[b.other]) for b in zones.bounds(zone)
        ]
        demands = (*source.limits, *passage.guard, *arrives)
        ready = zones.constrained(zones.everything(len(source.clocks)), demands)
        return ready and self.waiting_for(ready, source)

    def _waiting_for(self, zone: Zone, dial: Dial) -> Zone:
        return zone if dial.is_urgent else zones.earlier(zone)

    def _common(self, own: Federation, other: Federation) -> Federation:
        if own == other:
            return own
        self._charge(len(own) * len(other) * len(own[0]))
        return self.joined(filter(None, (zones.intersection(a, b) for a in own for b in other)))

    def _without(self, own: Federation, other: Federation) -> Federation:
        if own == other:
            return ()
        for zone in other:
            self._charge(len(own) * len(zone))
            own = tuple(part for piece in own for part in zones.difference(piece, zone))
        return own

    def _added(self, own: Federation, zone: Zone) -> Federation:
        """Unchanged if one of its zones includes `zone`. Otherwise the last one does."""
        self._charge(len(own) * len(zone) // 8)
        if any(zones.includes(piece, zone) for piece in own):
            return own
        rest = [piece for piece in own if not zones.includes(zone, piece)]
        for piece in rest[::-1][:8]:  # a neighbour is most likely a recent one
            if both := zones.union(piece, zone):
                rest.remove(piece)
                zone = both
        return (*rest, zone)

    def joined(self, pieces: Iterable[Zone], own: Federation = ()) -> Federation:
        for piece in pieces:
            own = self.added(own, piece)
        return own
