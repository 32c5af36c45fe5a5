"""The edit distance of Mongeau and Sankoff (1990), in which one note may stand for several."""

from typing import NamedTuple

import numpy as np

from tunekin.core import features
from tunekin.core.arrays import Floats, Ints
from tunekin.core.collection import Collection, Columns
from tunekin.core.melody import Melody
from tunekin.core.runtime.kernels import inner, kernel

# By semitones apart. Consonant intervals are the cheap ones.
_INTERVAL_COSTS = np.array([0, 0.9, 0.9, 0.2, 0.2, 0.5, 0.5, 0.1, 0.35, 0.35, 0.8, 0.8])
_WIDEST = 384
_COSTS_BY_DIFFERENCE = _INTERVAL_COSTS[np.abs(np.arange(-_WIDEST, _WIDEST)) % 12]
_COST_OF_USUAL_NOTE = 2 * 0.348  # The paper's 0.348 a sixteenth, with the usual note an eighth.
_MOST_FRAGMENTS = 16
_KEPT = 2 * _MOST_FRAGMENTS
_LONG_PAIR = 100_000
_BEAM = 40.0
_ROUNDING = 1e-3

_Notes = tuple[Ints, Floats]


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
        room = np.empty((_KEPT, sizes.max(initial=0) + 1)), np.empty((3, _KEPT), np.int64)
        sides = (pitches, lengths), (others, targets.lengths), targets.offsets
        _distances(*sides, *room, np.empty(room[0].shape[1]), distances)
        return 0.0 - 2 * distances / (len(query) + sizes)


@kernel()
def _distances(
    query: _Notes,
    targets: _Notes,
    offsets: Ints,
    rows: Floats,
    live: Ints,
    ahead: Floats,
    out: Floats,
) -> None:
    """A long pair's best path is first guessed, and then sought only where one could beat that."""
    for n in range(len(out)):
        notes = slice(offsets[n], offsets[n + 1])
        target, out[n] = (targets[0][notes], targets[1][notes]), np.inf
        guesses = len(query[0]) * len(target[0]) > _LONG_PAIR
        for beam in (_BEAM, np.inf):
            if guesses or beam == np.inf:
                out[n] = _distance(query, target, out[n] + _ROUNDING, beam, rows, live, ahead)


@inner()
def _distance(
    query: _Notes,
    target: _Notes,
    limit: float,
    beam: float,
    rows: Floats,
    live: Ints,
    ahead: Floats,
) -> float:
    """Follow the paths that may stay within ``limit``, and within ``beam`` of the best so far.

    A path has yet to pay at least for the difference between the times that lie ahead on each side.
    For each of the recent ``rows``, ``live`` has the span that is followed and the end of what is
    filled. Fragments make a cell depend on a varying number of others, which rules out lanes.
    """
    (pitches, lengths), (others, spans), costs = query, target, _COSTS_BY_DIFFERENCE
    width, left = len(others), 0.0
    for length in lengths:
        left += length
    rows[0, 0] = ahead[width] = 0
    for j in range(width):
        rows[0, j + 1] = rows[0, j] + spans[j]
        ahead[width - 1 - j] = ahead[width - j] + spans[width - 1 - j]
    for kept in range(_KEPT):
        live[0, kept], live[1, kept], live[2, kept] = 0, width + 1, width + 1
        for j in range(width + 1 if kept else 0):
            rows[kept, j] = np.inf
    for i in range(len(pitches)):
        now, left = (i + 1) % _KEPT, left - lengths[i]
        above, row, low, high = rows[i % _KEPT], rows[now], width, 0
        for earlier in range(max(i + 1 - _MOST_FRAGMENTS, 0), i + 1):
            low, high = min(low, live[0, earlier % _KEPT]), max(high, live[1, earlier % _KEPT])
        for j in range(live[0, now], live[2, now]):
            row[j] = np.inf
        row[low], end = above[low] + lengths[i], width + 1
        least = row[low] + abs(left - ahead[low])
        for j in range(low, width):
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
                best = min(best, rows[k % _KEPT, j] + cost + abs(unfilled))
                if unfilled <= 0:
                    break
            row[j + 1], hope = best, best + abs(left - ahead[j + 1])
            least = min(least, hope)
            if j >= high + _MOST_FRAGMENTS and hope > min(limit, least + beam):
                end = j + 2
                break
        most, live[2, now] = min(limit, least + beam), end
        while low < end and row[low] + abs(left - ahead[low]) > most:
            row[low], low = np.inf, low + 1
        while end > low and row[end - 1] + abs(left - ahead[end - 1]) > most:
            end -= 1
        live[0, now], live[1, now] = low, end
    return rows[len(pitches) % _KEPT, width]
