"""The plain measures that studies of borrowing usually quote."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.lanes import MOST_SYMBOLS, Aligner, Sequences
from tunekin.core import features
from tunekin.core.arrays import Floats, Ints, gather, owners_of, places_within
from tunekin.core.collection import Collection, Columns
from tunekin.core.encodings import INTERVAL, PITCH_CLASS
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody
from tunekin.core.metre import QUARTER
from tunekin.core.runtime.kernels import kernel

# Tenths of a point: +2, -6.3 and gaps of 12 + 6k, less 6 for each note, which no path escapes.
_PMI_MATCH, _PMI_MISMATCH, _PMI_GAP = 140, 57, 120
_EXACT_IN_FLOAT32 = 2**24

# By semitones apart. Consonant intervals are the cheap ones.
_INTERVAL_COSTS = np.array([0, 0.9, 0.9, 0.2, 0.2, 0.5, 0.5, 0.1, 0.35, 0.35, 0.8, 0.8])
_WIDEST = 384
_COSTS_BY_DIFFERENCE = _INTERVAL_COSTS[np.abs(np.arange(-_WIDEST, _WIDEST)) % 12]
_COST_OF_USUAL_NOTE = 2 * 0.348  # The paper's 0.348 a sixteenth, with the usual note an eighth.
_MOST_FRAGMENTS = 16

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
        # The kernel gives no path, so each identity adds 1 to a score counted in larger units.
        unit = min(len(query) + 1, max(1, _EXACT_IN_FLOAT32 // (_PMI_MATCH + 1) // len(query)))
        marked = _pmi_scores(keys, targets, unit, 1)
        if unit > len(query):
            identities = marked % unit
        else:  # They would spill into the units, so the plain score is needed too.
            identities = marked - _pmi_scores(keys, targets, unit, 0)
        return 200 * identities.max(axis=0) / (len(query) + targets.lengths)


def _pmi_scores(queries: Sequences, targets: Sequences, unit: int, mark: int) -> Floats:
    table = np.where(np.eye(12), _PMI_MATCH * unit + mark, _PMI_MISMATCH * unit)
    aligner = Aligner([table], Gaps(_PMI_GAP * unit, 0), "global")
    if 1 < len(targets) < len(queries):  # The score is symmetric, and only targets share a vector.
        return aligner.score(targets, queries).T.astype(np.float64)
    return aligner.score(queries, targets).astype(np.float64)


class _Timed(NamedTuple):
    offsets: Ints
    pitches: Ints
    lengths: Floats
    profiles: Floats

    @classmethod
    def of(cls, columns: Columns) -> "_Timed":
        lengths = _COST_OF_USUAL_NOTE * 2 ** features.relative_gaps(columns)
        classes = columns.owners * 12 + columns.pitches % 12
        profiles = np.bincount(classes, lengths, 12 * len(columns)).astype(float).reshape(-1, 12)
        return cls(np.array(columns.offsets), np.array(columns.pitches), lengths, profiles)


class MongeauSankoff:
    """Minus Mongeau and Sankoff's edit distance, over the mean number of notes.

    One note may stand for several. The original needs each melody's key and note values. Here the
    transposition is the one under which the pitch classes overlap most, lengths are relative to
    the median, and a rest belongs to the note before it.
    """

    def prepare(self, targets: Collection) -> _Timed:
        return _Timed.of(targets.columns)

    def score_many(self, query: Melody, targets: _Timed) -> Floats:
        _, pitches, lengths, (profile,) = _Timed.of(Columns.of([query]))
        overlaps = targets.profiles @ np.array([np.roll(profile, n) for n in range(12)]).T
        sizes, distances = np.diff(targets.offsets), np.empty(len(overlaps))
        others = targets.pitches - overlaps.argmax(axis=1).repeat(sizes)
        means = np.add.reduceat(others, targets.offsets[:-1]) / sizes
        octaves = np.rint((means - pitches.mean()) / 12).astype(np.int64)
        others += (_WIDEST - 12 * octaves).repeat(sizes)
        rows = np.zeros((2 * _MOST_FRAGMENTS, sizes.max(initial=0) + 1))
        _mongeau_sankoff(
            pitches, lengths, others, targets.lengths, targets.offsets, rows, distances
        )
        return 0.0 - 2 * distances / (len(query) + sizes)


@kernel()
def _mongeau_sankoff(
    pitches: Ints,
    lengths: Floats,
    all_others: Ints,
    all_spans: Floats,
    offsets: Ints,
    rows: Floats,
    distances: Floats,
) -> None:
    """Fragments make a cell depend on a varying number of others, which rules out vector lanes."""
    kept, costs = 2 * _MOST_FRAGMENTS, _COSTS_BY_DIFFERENCE
    for n in range(len(distances)):
        notes = slice(offsets[n], offsets[n + 1])
        others, spans = all_others[notes], all_spans[notes]
        rows[0, 0] = 0
        for j in range(len(others)):
            rows[0, j + 1] = rows[0, j] + spans[j]
        for i in range(len(pitches)):
            above, row = rows[i % kept], rows[(i + 1) % kept]
            row[0] = above[0] + lengths[i]
            for j in range(len(others)):
                best = min(above[j + 1] + lengths[i], row[j] + spans[j])
                # Once the fragments fill the note, a further one is no cheaper than an insertion.
                cost, unfilled = 0.0, lengths[i]
                for k in range(j, max(j - _MOST_FRAGMENTS, -1), -1):
                    cost, unfilled = cost + costs[others[k] - pitches[i]], unfilled - spans[k]
                    best = min(best, above[k] + cost + abs(unfilled))
                    if unfilled <= 0:
                        break
                cost, unfilled = 0.0, spans[j]
                for k in range(i, max(i - _MOST_FRAGMENTS, -1), -1):
                    cost, unfilled = cost + costs[others[j] - pitches[k]], unfilled - lengths[k]
                    best = min(best, rows[k % kept, j] + cost + abs(unfilled))
                    if unfilled <= 0:
                        break
                row[j + 1] = best
        distances[n] = rows[len(pitches) % kept, len(others)]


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
