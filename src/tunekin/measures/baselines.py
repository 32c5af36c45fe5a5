"""The plain measures that studies of borrowing usually quote."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.lanes import MOST_SYMBOLS, Aligner, Sequences
from tunekin.algorithms.strings.subsequences import common_lengths
from tunekin.core.arrays import Floats, Ints, gather, owners_of, places_within
from tunekin.core.collection import Collection, Columns
from tunekin.core.encodings import INTERVAL, PITCH_CLASS
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody
from tunekin.core.metre import QUARTER

# Tenths of a point: +2, -6.3 and gaps of 12 + 6k, less 6 for each note, which no path escapes.
_PMI_MATCH, _PMI_MISMATCH, _PMI_GAP = 140, 57, 120
_EXACT_IN_FLOAT32 = 2**24
_LONG_PAIR = 1_000_000

_FINEST_VALUE = QUARTER // 24


@dataclass(frozen=True)
class PercentIdentity:
    """Percent melodic identity (PMI): aligned identical pitch classes over the mean length.

    The alignment is global: +2 for a match, -6.3 otherwise, and 12 + 6k for a gap of k. Of
    equally good alignments, the one with the most identities counts.

    Parameters
    ----------
    transpose : bool
        Take the best of the twelve keys. Turn it off for melodies already on one tonic.

    Examples
    --------
    >>> measure = PercentIdentity()
    >>> in_d = measure.prepare(Collection.of([Melody.from_pitches([62, 64, 67, 62])]))
    >>> measure.score_many(Melody.from_pitches([60, 62, 64, 60]), in_d).tolist()
    [75.0]
    """

    transpose: bool = True

    def prepare(self, targets: Collection) -> Sequences:
        return Sequences(*PITCH_CLASS.encode_many(targets.columns))

    def score_many(self, query: Melody, targets: Sequences) -> Floats:
        keys = Sequences.of([(query.pitches + n) % 12 for n in range(12 if self.transpose else 1)])
        if len(targets) > 1 or len(query) * targets.lengths.sum() <= _LONG_PAIR:
            identities = _identities(keys, targets).max(axis=0)
        else:
            identities = _most_identities(keys, targets)
        return 200 * identities / (len(query) + targets.lengths)


def _most_identities(keys: Sequences, target: Sequences) -> Floats:
    """Align only in the keys whose longest common subsequence could beat the best so far."""
    bounds, most = common_lengths(keys.symbols.reshape(len(keys), -1), target[0][0]), np.zeros(1)
    for key in np.argsort(-bounds)[:, None]:
        if bounds[key] > most:
            most = np.maximum(most, _identities(keys.take(key), target)[0])
    return most


def _identities(keys: Sequences, targets: Sequences) -> Floats:
    """The kernel gives no path, so each identity adds 1 to a score counted in larger units."""
    length = int(keys.lengths[0])
    unit = min(length + 1, max(1, _EXACT_IN_FLOAT32 // (_PMI_MATCH + 1) // length))
    marked = _pmi_scores(keys, targets, unit, 1)
    if unit > length:
        return marked % unit
    # They would spill into the units, so the plain score is needed too.
    return marked - _pmi_scores(keys, targets, unit, 0)


def _pmi_scores(queries: Sequences, targets: Sequences, unit: int, mark: int) -> Floats:
    table = np.where(np.eye(12), _PMI_MATCH * unit + mark, _PMI_MISMATCH * unit)
    aligner = Aligner([table], Gaps(_PMI_GAP * unit, 0), "global")
    if 1 < len(targets) < len(queries):  # The score is symmetric, and only targets share a vector.
        return aligner.score(targets, queries).T.astype(np.float64)
    return aligner.score(queries, targets).astype(np.float64)


class _Postings(NamedTuple):
    """Each distinct n-gram of each melody, sorted by n-gram, and how many each melody has."""

    grams: Ints
    owners: Ints
    sizes: Ints


@dataclass(frozen=True)
class SharedNgrams:
    """Dice's coefficient of the two sets of ``length`` successive intervals."""

    length: int = 4

    def __post_init__(self) -> None:
        if not 1 <= self.length <= 12:
            raise InputError(f"expected 1 to 12, got {self.length}", place="length")

    def prepare(self, targets: Collection) -> _Postings:
        symbols, offsets = INTERVAL.encode_many(targets.columns)
        owners = owners_of(offsets)
        starts = np.flatnonzero(np.arange(len(owners)) + self.length <= offsets[owners + 1])
        grams = np.zeros(len(starts), np.int64)
        for step in range(self.length):
            grams = grams * len(INTERVAL.alphabet) + symbols[starts + step]
        order = np.argsort(grams, kind="stable")
        grams, owners = grams[order], owners[starts][order]
        distinct = (np.diff(grams, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
        sizes = np.bincount(owners[distinct], minlength=len(targets))
        return _Postings(grams[distinct], owners[distinct], sizes)

    def score_many(self, query: Melody, targets: _Postings) -> Floats:
        grams = self.prepare(Collection.of([query])).grams
        bounds = np.searchsorted(targets.grams, np.column_stack([grams, grams + 1]).ravel())
        found = gather(bounds, 2 * np.arange(len(grams)))[0]
        shared = np.bincount(targets.owners[found], minlength=len(targets.sizes))
        return 2 * shared / np.maximum(len(grams) + targets.sizes, 1)


class _Spelled(NamedTuple):
    """Notes as numbers that index ``kinds``, the distinct pairs of pitch and duration."""

    kinds: Ints
    notes: Ints
    offsets: Ints

    @classmethod
    def of(cls, columns: Columns) -> "_Spelled":
        values = np.rint(columns.durations / _FINEST_VALUE).astype(np.int64)
        kinds, notes = np.unique(values * 128 + columns.pitches, return_inverse=True)
        return cls(kinds, notes, columns.offsets)


class Levenshtein:
    """Minus the fewest insertions, deletions and substitutions of notes.

    Notes are equal when both pitch and duration are, so another key or tempo defeats it.
    """

    def prepare(self, targets: Collection) -> _Spelled:
        return _Spelled.of(targets.columns)

    def score_many(self, query: Melody, targets: _Spelled) -> Floats:
        own = _Spelled.of(Columns.of([query]))
        # The kernel's alphabets are small. Only kinds that both sides have need a symbol other
        # than 0, and those that overflow one channel go into the next.
        shared = np.intersect1d(own.kinds, targets.kinds)
        channels, symbols = np.divmod(np.arange(len(shared)), MOST_SYMBOLS - 1)
        count, size = channels.max(initial=0) + 1, symbols.max(initial=0) + 2

        def encoded(side: _Spelled) -> Sequences:
            codes = np.zeros((count, len(side.kinds)), np.uint8)
            codes[channels, np.searchsorted(side.kinds, shared)] = symbols + 1
            return Sequences(codes.take(side.notes, axis=1), side.offsets)

        same = np.diag(np.arange(size) > 0).astype(np.int64)
        aligner = Aligner([same - 1] + [same] * (count - 1), Gaps(1, 1), "global")
        return aligner.score(encoded(own), encoded(targets))[0].astype(np.float64)


class Hamming:
    """Minus the number of places at which the notes differ in pitch or duration.

    The distance exists only for equal lengths. So that any tunes can be ranked, each note past
    the end of the shorter counts as a difference.
    """

    def prepare(self, targets: Collection) -> _Spelled:
        return _Spelled.of(targets.columns)

    def score_many(self, query: Melody, targets: _Spelled) -> Floats:
        own, owners = _Spelled.of(Columns.of([query])), owners_of(targets.offsets)
        places = places_within(targets.offsets)
        facing = np.append(own.kinds[own.notes], -1)[np.minimum(places, len(query))]
        same = np.bincount(owners, facing == targets.kinds[targets.notes]).astype(float)
        return same - np.maximum(np.diff(targets.offsets), len(query))
