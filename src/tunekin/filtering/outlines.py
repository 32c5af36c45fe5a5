"""A melody's rise and fall from start to end, in 32 bytes.

Variants of a tune keep its outline even when they share hardly any run of intervals, and so it
finds what the seeds miss.
"""

import numpy as np
from numpy.typing import NDArray

from tunekin.core import features
from tunekin.core.arrays import Ints, Scores, offsets_of
from tunekin.core.collection import Columns
from tunekin.core.runtime.kernels import kernel

SIZE = 32
_SLICES = 64
_FULL = 127
_LONGEST_GAP = 4  # In median gaps, so that a long rest does not count for most of a tune.
_WAVES = np.arange(1, SIZE + 1)
_BASIS = np.cos(np.pi * np.outer(np.arange(_SLICES) + 0.5, _WAVES) / _SLICES) * _WAVES**0.3
"""Cosines. The quicker ones count for more, since nearly every tune is one slow arch."""
_CHANCE = 0.1
_COST_OF_LENGTH = 0.3

Outlines = NDArray[np.int8]


def outlines(columns: Columns) -> Outlines:
    """Return a unit vector for each melody, as a column. No key or tempo changes it."""
    gaps = features.onset_gaps(columns)
    gaps = _SLICES * np.minimum(
        gaps, _LONGEST_GAP * features.medians(columns, gaps)[columns.owners]
    )
    heights = columns.pitches - columns.pitches[columns.offsets[:-1]][columns.owners]
    # Whole numbers keep each melody's result free of its neighbours' rounding.
    times, areas = offsets_of(gaps), offsets_of(gaps * heights)
    starts, widths = times[columns.offsets[:-1]], np.diff(times[columns.offsets]) // _SLICES
    edges = starts[:, None] + widths[:, None] * np.arange(_SLICES + 1)
    notes = np.searchsorted(times[:-1], edges, "right") - 1
    reached = areas[notes] + (edges - times[notes]) * heights[notes]
    vectors = (np.diff(reached) / widths[:, None]) @ _BASIS
    vectors *= _FULL / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-3)
    return np.ascontiguousarray(np.rint(vectors).T, np.int8)


def handicaps(lengths: Ints) -> Scores:
    """Return what `likeness` wants to know of some melodies' numbers of notes."""
    return (_COST_OF_LENGTH * np.log(lengths)).astype(np.float32)


def likeness(query: Outlines, handicap: float, targets: Outlines, own: Scores) -> Scores:
    """Return how far each target's outline agrees with the query's beyond chance, up to 0.9.

    ``handicap`` and ``own`` are from `handicaps`: melodies of unlike length are seldom one tune.
    """
    if query.shape != (SIZE,) or targets.shape != (SIZE, len(own)):
        raise ValueError("expected an outline and a handicap for each target")
    products, out = np.zeros(len(own), np.int16), np.empty(len(own), np.float32)
    _likeness(query.astype(np.int16), np.float32(handicap), targets, own, products, out)
    return out


@kernel(fastmath={"nnan", "nsz"})
def _likeness(
    query: NDArray[np.int16],
    handicap: np.float32,
    targets: Outlines,
    own: Scores,
    products: NDArray[np.int16],
    out: Scores,
) -> None:
    for wave in range(0, SIZE, 4):
        a, b, c, d = query[wave], query[wave + 1], query[wave + 2], query[wave + 3]
        for n in range(len(out)):
            first = a * targets[wave, n] + b * targets[wave + 1, n]
            products[n] += first + c * targets[wave + 2, n] + d * targets[wave + 3, n]
    for n in range(len(out)):
        cosine = np.float32(products[n]) * np.float32(1 / _FULL**2)
        out[n] = max(cosine - abs(own[n] - handicap) - np.float32(_CHANCE), np.float32(0))
