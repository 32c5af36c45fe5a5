"""The lengths of longest common subsequences, 64 cells at a step (Hyyrö 2004)."""

import numpy as np
from numpy.typing import NDArray

from tunekin.core.arrays import Ints
from tunekin.core.runtime.kernels import kernel

_Words = NDArray[np.uint64]


def common_lengths(queries: NDArray[np.uint8], target: NDArray[np.uint8]) -> Ints:
    """Return how many symbols each row of queries has in the same order as the target.

    >>> common_lengths(np.array([[0, 1, 2], [2, 1, 0]], np.uint8), np.array([0, 2], np.uint8))
    array([2, 1])
    """
    places = np.zeros((1 + int(queries.max()), len(target) + -len(target) % 64), np.bool_)
    places[:, : len(target)] = np.equal.outer(np.arange(len(places)), target)
    masks = np.packbits(places, axis=1, bitorder="little").view("<u8")
    unmatched = np.full((len(queries), masks.shape[1]), ~np.uint64(0))
    _match(np.ascontiguousarray(queries), masks, unmatched)
    return np.bitwise_count(~unmatched).sum(axis=1, dtype=np.int64)


@kernel()
def _match(queries: NDArray[np.uint8], masks: _Words, unmatched: _Words) -> None:
    for query in range(len(queries)):
        for symbol in queries[query]:
            carry = np.uint64(0)
            for word in range(masks.shape[1]):
                own, mask = unmatched[query, word], masks[symbol, word]
                total = own + (own & mask)
                unmatched[query, word] = total + carry | own & ~mask
                carry = np.uint64((total < own) | (total + carry < total))
