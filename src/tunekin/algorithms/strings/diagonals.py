"""An inverted index of words, whose hits are added up along diagonals, as in FASTA and BLAST.

Related sequences share words at a steady offset; unrelated ones share them at any offset. Each
sequence is cut into cells. A posting is 32 bits: the cell, the word's place in it, and a tag that
the query can weigh. Diagonals wrap around, so that a cell needs only a few counters, one for each
band of diagonals, and all counters stay in the processor's cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tunekin.algorithms.pairwise.lane_vectors import data_of, prefetch
from tunekin.core.arrays import Ints, offsets_of, owners_of
from tunekin.core.runtime.kernels import kernel

MOST_SEQUENCES, MOST_ELEMENTS = 1 << 15, 1 << 23
_TAG_BITS, _CELL_BITS, _BAND_BITS = 8, 7, 3
TAGS, CELL, BAND_WIDTH, BANDS = 1 << _TAG_BITS, 1 << _CELL_BITS, 1 << _BAND_BITS, 8
_DIAGONALS = BANDS * BAND_WIDTH
_AHEAD, _ENTRIES_AHEAD, _ENTRIES_A_LINE = 12, 256, 16

Bytes = NDArray[np.uint8]


class Postings(NamedTuple):
    """The occurrences of ``words[i]`` are ``entries[starts[i]:starts[i + 1]]``, in order.

    Sequence ``s`` has the cells from ``cells[s]`` to ``cells[s + 1]``; ``owners`` is the reverse.
    The kernels check every number, since a file that holds these may be damaged.
    """

    words: NDArray[np.uint16]
    starts: NDArray[np.uint32]
    entries: NDArray[np.uint32]
    cells: NDArray[np.uint32]
    owners: NDArray[np.uint16]

    @classmethod
    def of(cls, words: Ints, owners: Ints, places: Ints, tags: Ints, lengths: Ints) -> "Postings":
        """Invert a list of occurrences of words below 65,536, in sequences of these lengths."""
        cells = offsets_of(np.maximum(-(-lengths // CELL), 1))
        entries = (cells[owners] * CELL + places) * TAGS + tags
        counts = np.bincount(words)
        present = np.flatnonzero(counts)
        postings = cls(
            present.astype(np.uint16),
            offsets_of(counts[present]).astype(np.uint32),
            entries.astype(np.uint32)[np.argsort(words.astype(np.uint16), kind="stable")],
            cells.astype(np.uint32),
            owners_of(cells).astype(np.uint16),
        )
        for array in postings:
            array.flags.writeable = False  # As in a mapped file, so that one kernel serves both.
        return postings

    def spans(self, words: Ints) -> Ints:
        """Return where each word's entries start and end, as two rows."""
        ranks = self.words.searchsorted(np.array([words, words + 1], np.uint16))
        return np.minimum(self.starts[ranks], len(self.entries), dtype=np.int64)

    def best_bands(self, spans: Ints, places: Ints, gains: Bytes) -> NDArray[np.uint16]:
        """Return each sequence's highest sum of gains in one band of two neighbouring cells.

        The query's words are given by their `spans` and places. ``gains`` is word x tag.
        """
        if gains.shape != (len(places), TAGS) or spans.shape != (2, len(places)):
            raise ValueError("expected a span and a row of gains for each place")
        if not len(self.owners) or len(self.cells) < 2:
            raise ValueError("expected a cell for each sequence")
        sums = np.zeros(BANDS * len(self.owners), np.uint16)
        best = np.zeros(len(self.cells) - 1, np.uint16)
        _best_bands(self.entries, self.owners, spans, places, gains, sums, best)
        return best

    def verified(
        self, spans: Ints, at: int, text: Bytes, offsets: Ints, steps: Ints, size: int
    ) -> Ints:
        """Return the sequences and places where a pattern starts that has these entries ``at``.

        The pattern has ``size`` elements. Each row of ``steps`` gives a place in it, and how far
        the low seven bits of the ``text`` rise from there to the next.
        """
        found = np.empty((2, int((spans[1] - spans[0]).clip(min=0).sum())), np.int64)
        given = self.entries, self.cells, self.owners, spans, at, text, offsets
        return found[:, : _verify(*given, steps, size, found)]


@intrinsic
def _want(_: Any, array: Any, place: Any) -> Any:
    """Start to fetch an element from memory. The place need not lie in the array."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = data_of(context, builder, array, arguments[0])
        prefetch(builder, builder.gep(start, [arguments[1]]))

    return types.void(array, types.intp), codegen


@kernel()
def _best_bands(
    entries: NDArray[np.uint32],
    owners: NDArray[np.uint16],
    spans: Ints,
    places: Ints,
    gains: Bytes,
    sums: NDArray[np.uint16],
    best: NDArray[np.uint16],
) -> None:
    count = len(owners)
    stride, last = np.uint64(count), np.uint64(count - 1)
    for word in range(len(places)):
        gain, back = gains[word], np.uint64(-places[word] % _DIAGONALS)
        coming = spans[0, min(word + 1, len(places) - 1)]
        for number in range(coming, coming + _ENTRIES_AHEAD, _ENTRIES_A_LINE):
            _want(entries, number)
        for number in range(spans[0, word], spans[1, word]):
            _want(entries, number + _ENTRIES_AHEAD)
            entry = np.uint64(entries[np.uint64(number)])
            place = entry >> np.uint64(_TAG_BITS)
            band = (place + back) >> np.uint64(_BAND_BITS) & np.uint64(BANDS - 1)
            at = band * stride + min(place >> np.uint64(_CELL_BITS), last)
            # A full counter stays as it is. Two of them still fit in 16 bits.
            gained = np.uint64(gain[np.uint8(entry)])
            total = sums[at] + gained
            sums[at] = total - gained * (total >> np.uint64(15))
    for start in range(0, BANDS * count, count):
        own = sums[start:]
        for n in range(count - 1):
            own[n] += own[n + 1] * (owners[n] == owners[n + 1])
    for start in range(count, BANDS * count, count):
        own = sums[start:]
        for n in range(count):
            sums[n] = max(sums[n], own[n])
    # A plain maximum would become a branch that no processor can predict. Few have a second cell.
    for n in range(count):
        if n and owners[n] == owners[n - 1]:
            sums[n] = max(sums[n], sums[n - 1])
        best[min(np.uint64(owners[n]), np.uint64(len(best) - 1))] = sums[n]


@kernel()
def _verify(
    entries: NDArray[np.uint32],
    cells: NDArray[np.uint32],
    owners: NDArray[np.uint16],
    spans: Ints,
    at: int,
    text: Bytes,
    offsets: Ints,
    steps: Ints,
    size: int,
    found: Ints,
) -> int:
    listed, kept, last = 0, 0, min(len(offsets), len(cells)) - 2
    for span in range(spans.shape[1]):
        for entry in entries[spans[0, span] : spans[1, span]]:
            place: Any = np.int64(entry) >> _TAG_BITS
            owner = min(owners[min(place >> _CELL_BITS, len(owners) - 1)], last)
            start, end = max(offsets[owner], 0), min(offsets[owner + 1], len(text))
            first = start + place - np.int64(cells[owner]) * CELL - at
            found[0, listed], found[1, listed] = owner, first
            listed += (first >= start) & (first + size <= end)
    for n in range(listed):
        _want(text, found[1, min(n + _AHEAD, listed - 1)])
        owner, first, same = found[0, n], found[1, n], True
        for step in range(len(steps)):
            here = np.uint64(first + steps[step, 0])
            same &= (
                np.int64(text[here + np.uint64(1)] & 127) - np.int64(text[here] & 127)
                == steps[step, 1]
            )
            if step % 8 == 7 and not same:
                break
        found[0, kept], found[1, kept] = owner, first - offsets[owner]
        kept += same
    return kept


@kernel()
def copy_spans(values: Bytes, starts: Ints, lengths: Ints, out: Bytes) -> None:
    """Write some spans of the values end to end. The caller has checked that they lie within."""
    at = 0
    for span in range(len(starts)):
        later = starts[min(span + _AHEAD, len(starts) - 1)]
        _want(values, later)
        _want(values, later + 64)
        start = starts[span]
        for n in range(lengths[span]):
            out[np.uintp(at + n)] = values[np.uintp(start + n)]
        at += lengths[span]
