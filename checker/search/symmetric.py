"""The direct search, with one state for all that differ only in how members are numbered."""

from collections.abc import Collection

from ..world.symmetry import Symmetry
from ..world.world import Successors, World, WorldState
from .budget import Budget
from .direct import DirectSearch


class MembersMatterError(Exception):
    """A question is about one instance or one sender, which this search does not follow."""

    def __init__(self, machine: str | None = None) -> None:
        self.machine = machine  # if it is enough to follow its first instance


class SymmetricSearch(DirectSearch):
    def __init__(self, world: World, budget: Budget, followed: Collection[str] = ()) -> None:
        super().__init__(world, budget, self._plain_successors)
        self.symmetry = Symmetry(world, followed)
        self._weighed = self._count = 0

    @property
    def count(self) -> int:
        """Each counts for all that it stands for."""
        fresh = filter(self._world.is_started, self.states[self._weighed :])
        self._count += sum(map(self.symmetry.likes, fresh))
        self._weighed = len(self.states)
        return self._count

    def path(
        self, target: set[int], via: set[int] | None = None, within: set[int] | None = None
    ) -> list[WorldState]:
        """A real run, in which each member keeps its number."""
        first, *plain = super().path(target, via, within)
        run = [first]
        for wanted in plain:
            onward = (t for _, targets in self._world.successors(run[-1]) for t in targets)
            like = next((t for t in onward if self.symmetry.plain(t) == wanted), None)
            if like is None:  # members that send to one another can have several plain forms
                raise MembersMatterError
            run.append(like)
        return run

    def _plain_successors(self, state: WorldState) -> Successors:
        plain = self.symmetry.plain
        return [(move, [*map(plain, targets)]) for move, targets in self._world.successors(state)]
