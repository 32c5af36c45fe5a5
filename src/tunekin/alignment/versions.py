"""Rearranged versions of a tune, which bring its varied repeats against one another.

A version is a list of positions in the original (Bountouridis and others 2017, section 6.2).
"""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.traceback import PairMode, pair_path
from tunekin.core.arrays import Ints
from tunekin.core.errors import check_at_least, choose

_SEGMENTS = 4
_SHORTEST_HALF = 4


class Setup(NamedTuple):
    gaps: Gaps
    pairs: PairMode
    shifts: bool


SETUPS = {
    "global": Setup(Gaps(4, 2), "global", shifts=False),
    "global-shifts": Setup(Gaps(4, 2), "global", shifts=True),
    "local-shifts": Setup(Gaps(2, 1), "local", shifts=True),
}
"""The paper's three ways to align under +1 for a match and -1 otherwise."""


def _permutations(length: int, count: int, random: np.random.Generator) -> list[Ints]:
    segments = np.array_split(np.arange(length), _SEGMENTS)
    orders = random.permutation(list(permutations(range(_SEGMENTS)))[1:])
    return [np.concatenate([segments[i] for i in order]) for order in orders[:count]]


def _halves(length: int, count: int, random: np.random.Generator) -> list[Ints]:
    pieces = [np.arange(length)]
    while len(pieces) < count and len(pieces[0]) >= 2 * _SHORTEST_HALF:
        pieces += np.array_split(pieces.pop(0), 2)
    return [np.resize(piece, length) for piece in pieces]


def _halves_and_shifts(length: int, count: int, random: np.random.Generator) -> list[Ints]:
    shifts = [np.roll(np.arange(length), length * step // count) for step in range(1, count)]
    return [
        kind[position]
        for kind, wanted in (
            (_halves(length, count, random), count - count // 2),
            (shifts, count // 2),
        )
        for position in random.permutation(len(kind))[:wanted]
    ]


VERSIONS: dict[str, Callable[[int, int, np.random.Generator], list[Ints]]] = {
    "permutations": _permutations,
    "halves": _halves,
    "halves-and-shifts": _halves_and_shifts,
}


def make_versions(length: int, method: str, count: int, random: np.random.Generator) -> list[Ints]:
    """Return up to ``count`` versions of a sequence, each of its length.

    >>> [v.tolist() for v in make_versions(8, "halves", 2, np.random.default_rng(0))]
    [[0, 1, 2, 3, 0, 1, 2, 3], [4, 5, 6, 7, 4, 5, 6, 7]]
    """
    check_at_least(2, count, "versions")
    return choose(VERSIONS, method, "kind of version")(length, count, random)


def self_alignments(symbols: Ints, versions: list[Ints], setup: Setup) -> Iterator[Ints]:
    """Align a sequence with each version, and yield the pairs as positions in the original."""
    cells = np.where(np.equal.outer(symbols, symbols), np.float32(1), np.float32(-1))
    for version in versions:
        trace = pair_path(cells[:, version], *setup).trace
        pairs = trace[(trace >= 0).all(axis=1)]
        yield np.column_stack([pairs[:, 0], version[pairs[:, 1]]])
