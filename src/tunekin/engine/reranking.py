"""Reordering a query's hits by their likeness to one another."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tunekin.algorithms.graphs.diffusion import link_weights, spread_from
from tunekin.core.arrays import Ints, Scores
from tunekin.measures.base import FullMeasure


class Effort(NamedTuple):
    """How many of the best hits take part, and how many of those are asked for their neighbours."""

    pool: int
    rounds: int
    per_round: int


THOROUGH = Effort(pool=4_000, rounds=4, per_round=10)
_QUICK = Effort(pool=60, rounds=1, per_round=8)


def effort_for(top: int) -> Effort:
    """Return the effort for a collection too large for `THOROUGH`. More hits asked for get more."""
    if top <= 10:
        return _QUICK
    return THOROUGH._replace(pool=min(6 * top, 1_000), rounds=min(1 + top // 20, THOROUGH.rounds))


def reordered_pools(
    measure: FullMeasure,
    queries: Sequence[Any],
    targets: Any,
    pools: Sequence[Ints],
    scores: Sequence[Scores],
    effort: Effort,
) -> list[Ints]:
    """Return the order of each query's pool, given its places among the targets and its scores."""
    orders: dict[int, Ints] = {}
    bulk = measure.in_bulk()
    for size in set(map(len, pools)):
        numbers = [n for n, pool in enumerate(pools) if len(pool) == size]
        members = np.array([pools[n] for n in numbers])

        def links_of(chosen: Ints, members: Ints = members) -> Scores:
            links = bulk.link_scores(targets, np.take_along_axis(members, chosen, 1), members)
            return link_weights(links.reshape(chosen.size, -1), chosen.ravel()).reshape(links.shape)

        # A measure that knows no copies gives a single 0.
        copies = [
            np.take(measure.copies(queries[n], targets), pools[n], mode="clip") for n in numbers
        ]
        found = _by_flow(np.array([scores[n] for n in numbers]), np.array(copies), links_of, effort)
        orders |= dict(zip(numbers, found, strict=True))
    return [orders[n] for n in range(len(pools))]


class Neighbourhood:
    """Melodies with their links to one another, each worked out when first needed and then kept."""

    def __init__(self, measure: FullMeasure, prepared: Any) -> None:
        self._measure, self._prepared = measure, prepared
        self._links: dict[int, Scores] = {}

    def _links_of(self, chosen: Ints) -> Scores:
        (positions,), measure = chosen.tolist(), self._measure
        new = np.array([p for p in positions if p not in self._links], np.int64)
        if len(new):
            scores = measure.score_all(measure.take(self._prepared, new), self._prepared)
            self._links.update(zip(new.tolist(), link_weights(scores, new), strict=True))
        return np.array([[self._links[position] for position in positions]])

    def order(self, query: Any, scores: Scores) -> Ints:
        """Return the melodies' positions, best first, given their pair scores with one query."""
        copies = np.broadcast_to(self._measure.copies(query, self._prepared), len(scores))
        return _by_flow(scores[None], copies[None], self._links_of, THOROUGH)[0]


def _by_flow(
    scores: Scores, copies: Ints, links_of: Callable[[Ints], Scores], effort: Effort
) -> Ints:
    """Order each row. Copies of its query, and the best hit besides, keep their places."""
    by_score, queries = np.argsort(-scores, kind="stable"), np.arange(len(scores))
    if scores.shape[1] < 4:
        return by_score
    # The query's own copy would only echo it.
    best, copies = by_score[:, 0], np.take_along_axis(copies, by_score, 1)
    copied = copies[:, 0] == 2

    def without_copy(chosen: Ints) -> Scores:
        links = links_of(chosen)
        links[queries[copied], :, best[copied]] = 0
        return links

    own_links = link_weights(scores, np.where(copied, best, -1))
    flow = spread_from(own_links, without_copy, rounds=effort.rounds, per_round=effort.per_round)
    flow = np.take_along_axis(flow, by_score, 1)
    flow[np.arange(flow.shape[1]) <= (copies > 0).argmin(axis=1)[:, None]] = np.inf
    return np.take_along_axis(by_score, np.argsort(-flow, kind="stable"), 1)
