"""What repeats within each of many sequences."""

import numpy as np
from numba import njit

from tunekin.core.arrays import Bools, Ints
from tunekin.core.runtime.kernels import kernel

_MIXER = 0x9E3779B97F4A7C15

_LONGEST_PERIOD = 600


def outside_repeats(symbols: Ints, offsets: Ints, shortest: int) -> Bools:
    """Mark the elements that remain when each immediate repeat of ``shortest`` or more is cut.

    A repeat may stop a little early, as one with a second ending does. What remains is then the
    part once and both endings, as a score writes it.
    """
    kept = np.zeros(len(symbols), np.bool_)
    _keep(np.array(symbols, np.int64), np.arange(len(symbols)), np.array(offsets), shortest, kept)
    return kept


@kernel()
def _keep(values: Ints, places: Ints, offsets: Ints, shortest: int, kept: Bools) -> None:
    for sequence in range(len(offsets) - 1):
        first, end = offsets[sequence], offsets[sequence + 1]
        period = shortest
        while period <= _LONGEST_PERIOD and end - first >= period + shortest:
            needed, start = max(shortest, period * 2 // 3), first + period
            while start + needed <= end:
                # From the far end, one difference rules out all the starts before it.
                at = start + needed - 1
                while at >= start and values[np.uintp(at)] == values[np.uintp(at - period)]:
                    at -= 1
                if at >= start:
                    start = at + 1
                    continue
                at = start + needed
                while at < min(end, start + period) and values[at] == values[at - period]:
                    at += 1
                for n in range(end - at):
                    places[start + n], values[start + n] = places[at + n], values[at + n]
                end -= at - start
            period += 1
        for n in range(first, end):
            kept[places[n]] = True


@njit(cache=True, nogil=True)
def first_alike(symbols: Ints, offsets: Ints, length: int) -> Ints:
    """For each element, the first of its sequence that ends the same ``length`` symbols.

    Before its start, a sequence is taken to repeat its first symbol.

    >>> first_alike(np.array([1, 2, 3, 1, 2, 1, 2]), np.array([0, 5, 7]), 2).tolist()
    [0, 1, 2, 3, 1, 5, 6]
    """
    firsts = np.empty(len(symbols), np.int64)
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        size = np.uint64(2 * (end - start) + 1)
        seen, words = np.full(size, -1), np.empty(size, np.uint64)
        for at in range(start, end):
            word = np.uint64(0)
            for back in range(length):
                word = (word + np.uint64(symbols[max(at - back, start)])) * np.uint64(_MIXER)
            slot = (word >> np.uint64(32)) * size >> np.uint64(32)
            while seen[slot] >= 0 and words[slot] != word:
                slot = (slot + np.uint64(1)) % size
            if seen[slot] < 0:
                seen[slot], words[slot] = at, word
            firsts[at] = seen[slot]
    return firsts
