"""Sums and maxima over all the trees of a sequence.

A chart is a square array in which ``[i, j]`` belongs to the span of items from ``i`` up to ``j``.
Scores are logarithms, and a tree's score is the sum of its parts'.
"""

import numpy as np
from numba import njit

from tunekin.core.arrays import Floats, Ints

_NEGLIGIBLE = 1e-9  # A node's probability that is not worth handing down.
_TINY = 1e-300
_ANY_ORDER = {"reassoc", "contract", "nnan", "nsz"}
"""Lets a sum or a maximum run in vectors."""


@njit(cache=True, nogil=True, fastmath=_ANY_ORDER, error_model="numpy")
def inside_outside(spans: Floats, splits: Floats, flats: Floats) -> tuple[float, Floats]:
    """Weigh every tree whose nodes either split in two or stay flat.

    Parameters
    ----------
    spans : array, shape (n + 1, n + 1)
        The score for being a node.
    splits : array, at least (n + 1, n + 1, n + 1)
        At ``[i, j, k]``, the weight of splitting that node at ``k``: a factor, not a logarithm.
    flats : array, at least (n + 1, n + 1)
        The score for leaving a node of two items or more unsplit.

    Returns
    -------
    inside : float
        The log of the summed weights of all trees.
    posteriors : array
        The probability that each span is a node.
    """
    count = len(spans) - 1
    # Each length of span has a scale of its own, so that sums need no logarithms. A span's weight
    # stands at [i, j] and at [j, i], so that both children of a split lie along a row.
    inside, scales = np.zeros(spans.shape), np.zeros(count + 1)
    totals, factors = np.zeros(spans.shape), np.zeros(spans.shape)
    for length in range(1, count + 1):
        unit, lift = -np.inf if length > 1 else 0.0, -np.inf
        for left in range(1, length):
            unit = max(unit, scales[left] + scales[length - left])
        for i in range(count + 1 - length):
            unit = max(unit, flats[i, i + length] if length > 1 else 0.0)
            lift = max(lift, spans[i, i + length])
        factor = factors[length]
        for left in range(1, length):
            factor[left] = np.exp(scales[left] + scales[length - left] - unit)
        largest = _TINY
        for i in range(count + 1 - length):
            j = i + length
            total = np.exp(flats[i, j] - unit) if length > 1 else 1.0
            for left in range(1, length):
                k = np.uintp(i + left)
                total += splits[i, j, k] * inside[i, k] * inside[j, k] * factor[np.uintp(left)]
            totals[i, j] = max(total, _TINY)
            inside[i, j] = totals[i, j] * np.exp(spans[i, j] - lift)
            largest = max(largest, inside[i, j])
        for i in range(count + 1 - length):
            inside[i, i + length] = inside[i + length, i] = inside[i, i + length] / largest
        scales[length] = unit + lift + np.log(largest)
    # A node hands its probability down: to left children over the diagonal, to right ones under.
    posteriors = np.zeros(spans.shape)
    posteriors[0, count] = 1
    for length in range(count, 0, -1):
        factor = factors[length]
        for i in range(count + 1 - length):
            j = i + length
            posteriors[i, j], posteriors[j, i] = posteriors[i, j] + posteriors[j, i], 0
            each = posteriors[i, j] / totals[i, j]
            for left in range(1, length if posteriors[i, j] >= _NEGLIGIBLE else 0):
                k = np.uintp(i + left)
                way = splits[i, j, k] * inside[i, k] * inside[j, k] * factor[np.uintp(left)]
                posteriors[i, k] += each * way
                posteriors[j, k] += each * way
    return scales[count], posteriors


@njit(cache=True, nogil=True)
def binary_posteriors(charts: Floats, lengths: Ints) -> tuple[Floats, float]:
    """Run `inside_outside` over strictly binary trees, for flattened charts laid end to end.

    Returns the posteriors in the same layout, and the sum of the sequences' inside scores.
    """
    widest = lengths.max() + 1
    splits, flats = np.ones((widest, widest, widest)), np.full((widest, widest), -np.inf)
    posteriors, total, first = np.empty(len(charts)), 0.0, 0
    for length in lengths:
        side = length + 1
        chart = charts[first : first + side * side].reshape(side, side)
        inside, own = inside_outside(chart, splits, flats)
        for cell, posterior in enumerate(own.ravel()):
            posteriors[first + cell] = posterior
        total += inside
        first += side * side
    return posteriors, total


@njit(cache=True, nogil=True, fastmath=_ANY_ORDER)
def best_binary_tree(spans: Floats) -> Ints:
    """Return the ``[first, end]`` of the 2n - 1 nodes of the binary tree that scores highest."""
    count, best = len(spans) - 1, np.zeros(spans.shape)
    tops = np.empty(count + 1)
    # At [length, first], so that all the spans of one length are done side by side.
    for length in range(1, count + 1):
        places = count + 1 - length
        for i in range(places):
            tops[i] = -np.inf if length > 1 else 0.0
        for left in range(1, length):
            for i in range(places):
                tops[i] = max(tops[i], best[left, i] + best[length - left, np.uintp(i + left)])
        for i in range(places):
            best[length, i] = spans[i, i + length] + tops[i]
    nodes, found = np.zeros((2 * count - 1, 2), np.int64), 1
    nodes[0, 1] = count
    for node in range(len(nodes)):
        i, j, top = nodes[node, 0], nodes[node, 1], -np.inf
        cut = i + 1
        for k in range(i + 1, j):
            if best[k - i, i] + best[j - k, k] > top:
                top, cut = best[k - i, i] + best[j - k, k], k
        if j - i > 1:
            nodes[found, 0], nodes[found, 1] = i, cut
            nodes[found + 1, 0], nodes[found + 1, 1] = cut, j
            found += 2
    return nodes
