"""The default parser: the groups that are probable when all trees are weighed by the rules."""

from collections.abc import Iterator

import numpy as np

from tunekin.core.arrays import Floats, Ints
from tunekin.core.collection import Columns
from tunekin.core.runtime.progress import track
from tunekin.core.runtime.threads import map_threads
from tunekin.structure.charts import best_binary_tree, inside_outside
from tunekin.structure.cues import is_featureless
from tunekin.structure.rules import Surface, Weights, rule_scores, surfaces
from tunekin.structure.trees import Span, as_tree

_MOST_CUTS = 96  # A chart's cost is cubic in this.
_LEAST_PROBABILITY = 0.4
_WEIGHTS = Weights()


def grouping_trees(columns: Columns, phrases: Floats, threads: int | None = 1) -> list[list[Span]]:
    """Parse each melody. ``phrases`` is the probability that each note starts a phrase."""
    plain = is_featureless(columns)[columns.offsets[:-1]]
    melodies = zip(surfaces(columns, phrases, _WEIGHTS), plain, strict=True)
    trees = map_threads(lambda melody: _tree(*melody), melodies, threads)
    return list(track(trees, "Parsing", len(columns)))


def _tree(surface: Surface, featureless: bool) -> list[Span]:
    count = len(surface.steps)
    return as_tree([] if featureless else _groups(surface, 0, count), count)


def _groups(surface: Surface, first: int, end: int) -> Iterator[Span]:
    """Yield the groups inside a stretch. A long one is parsed coarsely, and then part by part."""
    coarse = end - first > _MOST_CUTS
    cuts = _strong_cuts(surface.strengths, first, end) if coarse else np.arange(first, end + 1)
    posteriors = inside_outside(*rule_scores(surface, cuts, _WEIGHTS))[1]
    nodes = best_binary_tree(posteriors)
    nodes, done = nodes[np.lexsort((-nodes[:, 1], nodes[:, 0]))[1:]], first
    each = cuts[nodes].tolist(), posteriors[*nodes.T].tolist(), np.diff(nodes).ravel().tolist()
    for (low, high), probability, pieces in zip(*each, strict=True):
        if low < done or high - low == 1:
            continue
        if probability >= _LEAST_PROBABILITY:
            yield low, high
        if coarse and (pieces == 1 or high - low <= _MOST_CUTS):
            yield from _groups(surface, low, high)
            done = high


def _strong_cuts(strengths: Floats, first: int, end: int) -> Ints:
    """Choose the strongest boundaries of all, and the strongest of each neighbourhood."""
    places = np.arange(first + 1, end)
    strongest = places[np.argsort(-strengths[places], kind="stable")[: _MOST_CUTS // 2]]
    local = [part[strengths[part].argmax()] for part in np.array_split(places, _MOST_CUTS // 2)]
    return np.unique([first, *strongest, *local, end])
