"""Rows of one moment, each with both its states, in an order in which they join up.

That is a walk which uses each edge of a graph once, so it is found however many rows there are.
"""

from collections.abc import Sequence
from itertools import groupby

from .names import Claim


def chained(claims: Sequence[Claim], times: Sequence[float], lanes: Sequence[int]) -> list[int]:
    """The places of the rows. Those that cannot be joined stay as they are."""
    order = list(range(len(claims)))
    for _, places in groupby(sorted(order, key=lanes.__getitem__), lanes.__getitem__):
        own = list(places)
        moments = [list(tied) for _, tied in groupby(own, times.__getitem__)]
        # A moment whose rows go round can start anywhere, so the next one says where it ends.
        walks: list[list[int]] = []
        for tied in reversed(moments):
            following = _ends(claims[walks[-1][0]])[0] if walks else None
            walks.append(_walk(claims, tied, following))
        joined: list[int] = []
        for tied in reversed(walks):
            joined += _walk(claims, tied, _ends(claims[joined[-1]])[1]) if joined else tied
        for slot, place in zip(own, joined, strict=True):
            order[slot] = place
    return order


def _walk(claims: Sequence[Claim], tied: list[int], start: str | None) -> list[int]:
    """`start` counts only if the rows go round."""
    if len(tied) == 1 or not all(claims[place].target for place in tied):
        return tied
    import networkx as nx

    graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
    for place in tied:
        graph.add_edge(*_ends(claims[place]), key=place)
    if not nx.has_eulerian_path(graph):
        return tied
    if nx.is_eulerian(graph):
        start = start if start and start in graph else _ends(claims[tied[0]])[0]
        return [place for _, _, place in nx.eulerian_circuit(graph, start, keys=True)]
    return [place for _, _, place in nx.eulerian_path(graph, keys=True)]


def _ends(claim: Claim) -> tuple[str, str]:
    return claim.source.name if claim.source else "", claim.target.name if claim.target else ""
