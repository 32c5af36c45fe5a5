"""Array types, and the arithmetic of many sequences stored end to end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Scores = NDArray[np.float32]
Bools = NDArray[np.bool_]


class Pairs(NamedTuple):
    """Some pairs of a query and a target, by their positions."""

    queries: Ints
    targets: Ints

    @classmethod
    def all_of(cls, queries: int, targets: int) -> "Pairs":
        """Return every pair, as two arrays that broadcast to query x target."""
        return cls(np.arange(queries)[:, None], np.arange(targets))


def offsets_of(lengths: ArrayLike) -> Ints:
    """Return where each sequence starts, and then where the last one ends.

    >>> offsets_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    counts = np.asarray(lengths)
    offsets = np.zeros(counts.size + 1, np.int64)
    counts.cumsum(dtype=np.int64, out=offsets[1:])
    return offsets


def owners_of(offsets: Ints) -> Ints:
    """Return the number of the sequence that each element belongs to.

    >>> owners_of(offsets_of([2, 0, 3])).tolist()
    [0, 0, 2, 2, 2]
    """
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def gather(offsets: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """Return the positions of the chosen sequences' elements, and their offsets once gathered."""
    starts = offsets[chosen]
    lengths = offsets[chosen + 1] - starts
    gathered = offsets_of(lengths)
    positions = (starts - gathered[:-1]).repeat(lengths)
    positions += np.arange(len(positions))
    return positions, gathered


def places_within(offsets: Ints) -> Ints:
    """Return each element's place in its own sequence.

    >>> places_within(offsets_of([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(offsets[-1]) - offsets[:-1].repeat(offsets[1:] - offsets[:-1])


def runs_of(totals: Ints, size: float) -> list[slice]:
    """Cut items into runs of about one ``size`` each, given a running total for each item.

    >>> runs_of(np.array([0, 3, 6, 20]), 5)
    [slice(0, 2, None), slice(2, 3, None), slice(3, 4, None)]
    """
    firsts = np.flatnonzero(np.diff(totals // size, prepend=-1)).tolist()
    return list(map(slice, firsts, [*firsts[1:], len(totals)]))


def tally(owners: Ints, symbols: Ints, shape: tuple[int, int]) -> Ints:
    """Count how often each sequence has each symbol, as sequence x symbol.

    >>> tally(np.array([0, 0, 1]), np.array([2, 2, 0]), (2, 3)).tolist()
    [[0, 0, 2], [1, 0, 0]]
    """
    return np.bincount(owners * shape[1] + symbols, minlength=shape[0] * shape[1]).reshape(shape)
