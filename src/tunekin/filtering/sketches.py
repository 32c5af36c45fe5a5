"""The sketches of a collection's rows, from its index or worked out in memory."""

import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunekin.algorithms.pairwise.lane_packing import Blocks, aligned
from tunekin.algorithms.pairwise.lane_vectors import LANES
from tunekin.algorithms.strings.diagonals import MOST_ELEMENTS, MOST_SEQUENCES, Postings, copy_spans
from tunekin.core.arrays import Ints, offsets_of
from tunekin.core.collection import Collection
from tunekin.core.runtime.progress import track
from tunekin.filtering import outlines, seeds
from tunekin.io.index.catalogue import reporting_damage
from tunekin.io.index.opening import Index
from tunekin.io.index.records import Record
from tunekin.io.index.segments import Segment

_PACKED_AT_ONCE = 8192
"""So many stay in the processor's cache between packing and aligning."""
_MOST_HELD = 2_000_000
"""So many rows are kept packed, in about 150 bytes each, once they have been scanned twice."""


class Shard:
    """Some thousands of melodies. Only those in ``rows`` are to be searched."""

    def __init__(self, record: Record, offsets: Ints, rows: Ints) -> None:
        self.record, self.offsets, self.rows = record, offsets, rows

    @classmethod
    def stored(cls, segment: Segment) -> "Shard | None":
        """Return a segment's own, unless another version of tunekin wrote them."""
        record = segment.derived(seeds.NAME)
        return None if record is None else cls(record, segment.offsets, segment.rows)

    @cached_property
    def postings(self) -> Postings:
        if "entries" not in self.record:
            return seeds.postings_of(self.record["sketch"], self.offsets)
        return Postings._make(self.record[name] for name in Postings._fields)

    @cached_property
    def handicaps(self) -> NDArray[np.float32]:
        return outlines.handicaps(np.diff(self.offsets))

    @cached_property
    def starts(self) -> Ints:
        """Where the notes of each of ``rows`` start."""
        return self.shown(self.offsets[:-1])

    def shown(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return those of its melodies' values that belong to ``rows``."""
        return values if len(values) == len(self.rows) else values[self.rows]


def _parts(melodies: Collection) -> Iterator[Shard]:
    if not isinstance(melodies, Index):
        yield from _sketched(melodies, 0, len(melodies))
        return
    for segment, first in zip(
        track(melodies.segments, "Loading seeds"), melodies.starts.tolist(), strict=False
    ):
        if (part := Shard.stored(segment)) is None:
            yield from _sketched(melodies, first, first + len(segment))
            continue
        with reporting_damage(melodies.folder):
            offsets, notes = part.offsets, len(part.record["sketch"])
            if (
                offsets[0]
                or np.diff(offsets).min() < 1
                or not offsets[-1] == notes == len(part.record["heights"])
            ):
                raise ValueError("its melodies overlap")
        yield part


def _sketched(melodies: Collection, first: int, end: int) -> Iterator[Shard]:
    while first < end:
        notes = np.cumsum(melodies.lengths[first : min(end, first + MOST_SEQUENCES)])
        count = max(1, int(np.searchsorted(notes, MOST_ELEMENTS // 2)))
        whole = count == len(melodies) and not isinstance(melodies, Index)
        columns = (melodies if whole else melodies[first : first + count]).columns
        record = seeds.sketch_record(columns)
        for array in record.values():
            array.flags.writeable = False  # As in a mapped file, so that one kernel serves both.
        yield Shard(record, columns.offsets, np.arange(count))
        first += count


class Sketches:
    """Those of a whole collection. A row is known by its position in the collection."""

    def __init__(self, melodies: Collection) -> None:
        self.parts, self.lengths = list(_parts(melodies)), melodies.lengths
        self._starts = offsets_of([len(part.rows) for part in self.parts])
        self._scanned: set[int] = set()
        self._held: dict[int, list[Blocks]] = {}

    def with_places(self) -> Iterator[tuple[Shard, slice]]:
        """Yield each part, with the positions of its rows."""
        starts = self._starts.tolist()
        return zip(self.parts, map(slice, starts, starts[1:]), strict=True)

    def packed(self, positions: Ints, partners: Ints | None = None) -> Iterator[Blocks]:
        """Yield the rows at some positions, ready for the vector kernel.

        With ``partners``, each is to meet only the query of that number, and has its heights too.
        """
        names, starts = ("sketch", "heights")[: 1 + (partners is not None)], self._starts.tolist()
        for first in range(0, len(positions), _PACKED_AT_ONCE):
            own = slice(first, first + _PACKED_AT_ONCE)
            order = np.argsort(positions[own], kind="stable")
            chosen = positions[own][order]
            lengths = self.lengths[chosen]
            offsets = offsets_of(lengths)
            symbols = np.empty((len(names), offsets[-1]), np.uint8)
            cuts = pairwise(np.searchsorted(chosen, starts).tolist())
            for part, start, (low, high) in zip(self.parts, starts, cuts, strict=False):
                if low == high:
                    continue
                spans = part.starts[chosen[low:high] - start], lengths[low:high]
                for name, out in zip(names, symbols, strict=True):
                    copy_spans(part.record[name], *spans, out[offsets[low] : offsets[high]])
            places = np.empty_like(order)
            places[order] = np.arange(len(order))
            meeting = None if partners is None else partners[own]
            yield _in_channels(Blocks.of(symbols, offsets[places], lengths[places], meeting))

    def all_packed(self, most: int = sys.maxsize) -> Iterable[Blocks]:
        """Return every row, or ``most`` of its first notes, ready for the vector kernel."""
        if most not in self._scanned or len(self.lengths) > _MOST_HELD:
            self._scanned.add(most)
            return self._packed_in_place(most)
        if most not in self._held:
            self._held[most] = list(self._packed_in_place(most))
        return self._held[most]

    def _packed_in_place(self, most: int) -> Iterator[Blocks]:
        for part in self.parts:
            for first in range(0, len(part.rows), _PACKED_AT_ONCE):
                rows = part.rows[first : first + _PACKED_AT_ONCE]
                starts = part.offsets[rows]
                lengths = (part.offsets[rows + 1] - starts).clip(max=most)
                yield _in_channels(Blocks.of(part.record["sketch"][None], starts, lengths))


def _in_channels(blocks: Blocks) -> Blocks:
    """Take the sketch's two halves apart. Each is then a code as the kernel wants it."""
    both, *others = blocks.codes
    intervals = np.right_shift(both, 4, out=aligned(len(both) // LANES, np.uint8))
    both &= 15
    return blocks._replace(codes=(intervals, both, *others))
