"""Letting likeness flow along a graph of near neighbours (Zhou et al. 2004).

Two distant variants of a tune are often joined by a chain of close ones, and a chance look-alike
belongs more firmly to a family of its own. Scores come in as the default measure gives them: about
0 for strangers, with a spread of about 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunekin.core.arrays import Ints, Scores

_ONWARD = 0.95
"""The share of the flow that passes on at each step."""
_NEIGHBOURS = 20
_ROWS_A_BATCH = 512
_QUANTILES = 4096


def link_weights(scores: Scores, selves: Ints) -> Scores:
    """Weigh each row's links by how far they stand out in it, and by their rank.

    ``selves`` gives the column that each row must not link to, or -1.
    """
    scores = scores.copy()
    rows = np.flatnonzero(selves >= 0)
    scores[rows, selves[rows]] = -np.inf
    order = np.argsort(-scores, axis=1)
    ranked, count = np.take_along_axis(scores, order, axis=1), scores.shape[1]
    # The limits matter in a small collection, where a row may hold few strangers or none.
    centres = ranked[:, [count // 2]].clip(-1, 1)
    spreads = (ranked[:, [count // 10]] - centres).clip(0.8, 2)
    heights = np.logaddexp(0, 4 * ((ranked - centres) / spreads).clip(-4)) / 4
    weights = heights * heights * heights / np.arange(1, count + 1, dtype=np.float32)
    np.put_along_axis(scores, order, weights, axis=1)
    return scores


def spread_from(
    weights: Scores, weights_of: Callable[[Ints], Scores], *, rounds: int, per_round: int
) -> NDArray[np.float64]:
    """Return how much flow from each query reaches each of its nodes, given their `link_weights`.

    Only the nodes that get most are asked for their own links, ``per_round`` at a time:
    ``weights_of`` takes them as query x node, and gives a row of links for each.
    """
    flow, links = weights.astype(np.float64), weights[:, None]
    queries, known = np.arange(len(flow))[:, None], np.empty((len(flow), 0), np.int64)
    for _ in range(rounds):
        flow_to_others = flow.copy()
        flow_to_others[queries, known] = -np.inf
        fresh = np.argsort(-flow_to_others)[:, : min(per_round, flow.shape[1] - known.shape[1])]
        if not fresh.size:
            break
        known, links = np.hstack([known, fresh]), np.hstack([links, weights_of(fresh)])
        # The query is node 0 of the known ones. No link to it is known, so its own stand for both.
        among = np.zeros((len(flow), links.shape[1], links.shape[1]))
        among[:, 1:, 0], among[:, :, 1:] = weights[queries, known], links[queries, :, known].mT
        among = (among + among.mT) / 2
        outward = links.astype(np.float64)
        outward[queries, :, known] = among[:, 1:]
        scales = (outward.sum(axis=2) + among[:, 0]) ** -0.5
        identity = np.eye(links.shape[1])
        system = identity - _ONWARD * among * scales[:, None] * scales[:, :, None]
        held = np.linalg.solve(system, identity[0])
        flow = ((held * scales)[:, None] @ outward)[:, 0]
        flow[queries, known] *= scales[:, 1:] / np.median(scales, axis=1, keepdims=True)
    return flow


def diffused(scores: Scores) -> Scores:
    """Reorder a symmetric matrix of scores by the flow between each pair.

    The result keeps the scale of the input: the pair with the most flow gets the highest score, and
    so on down.
    """
    from scipy.linalg import lapack

    count = len(scores)
    if count < 3:
        return scores
    flows = _neighbour_graph(scores)
    scales = flows.sum(axis=1) ** -0.5
    flows *= -_ONWARD * scales
    flows *= scales[:, None]
    np.fill_diagonal(flows, 1)
    factor = lapack.spotrf(flows.T, overwrite_a=True)[0]
    flows = lapack.spotri(factor, overwrite_c=True)[0].T  # Only its lower triangle is filled.
    scales = np.diag(flows) ** -0.5
    for row in range(count):
        flows[row, :row] = np.log(flows[row, :row] * scales[row] * scales[:row] + 1e-30)
        # A little of the score itself orders the pairs that no path joins.
        flows[row, :row] += 0.02 * scores[row, :row]
    stride = 1 + count // 2000
    samples = [np.concatenate([m[r, :r] for r in range(1, count, stride)]) for m in (flows, scores)]
    froms, tos = map(_quantiles, samples)
    for row in range(count):
        lower = flows[row, :row]
        beyond = lower - lower.clip(froms[0], froms[-1])
        # The last term keeps unequal flows apart where many scores are equal.
        flows[row, :row] = np.interp(lower, froms, tos) + beyond + 1e-3 * (lower - froms[-1])
        flows[:row, row] = flows[row, :row]
    np.fill_diagonal(flows, -np.inf)
    np.fill_diagonal(flows, np.maximum(np.diag(scores), flows.max(axis=1) + 1e-3))
    return flows


def _neighbour_graph(scores: Scores) -> Scores:
    graph, kept = np.zeros_like(scores), min(_NEIGHBOURS, len(scores) - 1)
    for first in range(0, len(scores), _ROWS_A_BATCH):
        rows = np.arange(first, min(first + _ROWS_A_BATCH, len(scores)))
        weights = link_weights(scores[rows], rows)
        nearest = np.argpartition(-weights, kept - 1, axis=1)[:, :kept]
        halves = np.take_along_axis(weights, nearest, axis=1) / 2
        graph[rows[:, None], nearest] += halves
        graph[nearest, rows[:, None]] += halves
    return graph


def _quantiles(values: NDArray[Any]) -> NDArray[Any]:
    """Evenly spaced ones would blur both ends, and the relatives are at one of them."""
    ranks = np.geomspace(1, len(values), _QUANTILES).round().astype(np.int64)
    return np.sort(values)[np.union1d(ranks - 1, len(values) - ranks)]
