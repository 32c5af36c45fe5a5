"""How many tries one melody of a collection counts for, when a query is held against them all.

Chance hits come in clusters, above all for a short query, so a melody often counts for less than
one. Within one style it counts for more: shared formulas make a high score far less rare than the
ordinary scores suggest. There is thus one set of weights for each of the `TELLING_EVALUES`.
"""

import numpy as np
from numpy.typing import NDArray

from tunekin.core.arrays import Floats

TELLING_EVALUES = 0.1, 0.01
SHAPE = len(TELLING_EVALUES), 5

_LOG_LEVELS = np.log(TELLING_EVALUES)
_STEEPEST_RISE = 0.75 * (_LOG_LEVELS[0] - _LOG_LEVELS[1])
"""If the tries rose as fast as the chance fell, a better score would get no better E-value."""
_LOWEST, _HIGHEST = np.array([[1, -2.3, 0, -1, -0.45], [1, 1.9, 1, 1, 0.15]])
"""The range of each term in the trials."""
_LEAST_VARIANCE = 0.1
_SURELY_RELATED_BELOW = 1e-4


def search_terms(
    queries: NDArray[np.float32], panel: NDArray[np.float32], levels: Floats, spreads: Floats
) -> Floats:
    """Return a constant, each query's length, how much at home it is, and the two moments.

    ``queries`` and ``panel`` are traits. The moments are those of a query's scores with the panel.
    """
    distances = (queries - panel.mean(axis=0)) ** 2 / (panel.var(axis=0) + _LEAST_VARIANCE)
    at_home = np.exp(-np.ascontiguousarray(distances).mean(axis=1))
    terms = np.ones(len(queries)), queries[:, 0], at_home, levels, spreads
    return np.column_stack(terms).clip(_LOWEST, _HIGHEST)


def tries_at(evalues: Floats, terms: Floats, weights: Floats) -> Floats:
    """Return the tries for each E-value that was reckoned with one try a melody."""
    usual, rare = weights @ terms
    logs = min(rare, usual + _STEEPEST_RISE), usual
    return np.exp(np.interp(np.log(evalues), _LOG_LEVELS[::-1], logs))


def fit_tries(evalues: Floats, terms: Floats) -> Floats:
    """Make a small E-value as rare as it says, given the best hits of searches among strangers.

    Each set of weights starts from the one before, and leaves it as far as its fewer hits demand.
    """
    kept = evalues > _SURELY_RELATED_BELOW
    weights = [np.zeros(SHAPE[1])]
    for level in TELLING_EVALUES:
        weights.append(_likeliest(evalues[kept], terms[kept], level, weights[-1]))
    return np.array(weights[1:])


def _likeliest(evalues: Floats, terms: Floats, level: float, start: Floats) -> Floats:
    from scipy.optimize import minimize

    alarmed, exposure = evalues < level, evalues.clip(max=level)

    def loss(weights: Floats) -> float:
        logs, moved = terms @ weights, weights - start
        return exposure @ np.exp(logs) - logs[alarmed].sum() + moved @ moved

    return minimize(loss, start).x
