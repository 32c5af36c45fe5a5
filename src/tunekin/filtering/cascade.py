"""Cheap filters that leave the full measure only a few hundred of a million melodies.

The first counts shared four-interval words along diagonals, and compares outlines. The second
aligns the survivors' intervals and rhythm locally, in byte-wide vectors. The third aligns the best
again, with the heights of their notes. No step counts a row's notes beyond twice the query's, so a
long piece fares as its best stretch would.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.lane_packing import Blocks
from tunekin.algorithms.pairwise.lanes import Aligner, Sequences
from tunekin.algorithms.strings.diagonals import CELL
from tunekin.core import features
from tunekin.core.arrays import Ints, Scores, offsets_of, owners_of
from tunekin.core.collection import Collection, Columns
from tunekin.core.melody import Melody
from tunekin.filtering import outlines, seeds
from tunekin.filtering.seeds import INTERVALS, Words
from tunekin.filtering.shortlists import Copies, best
from tunekin.filtering.sketches import Sketches

SEEDED_SHARE = 0.03
"""The share that the seeds keep for the usual number of candidates. More candidates get more."""
_USUAL_CANDIDATES = 200
_SEEDED_A_CANDIDATE, _REALIGNED_A_CANDIDATE = 32, 10
_GATHERING_COST = 8
"""How much dearer it is to pick a melody by its seeds and align it than to align it in a scan."""
_POSTINGS_A_ROW = 2
"""The commonest words say least and cost most, so a query of 64 notes reads only so many."""
_SHORTEST_SEEDED = {"tune": 0, "fragment": 16, "played": 80}
"""A shorter query could lose all its words to wrong notes, so it meets every melody."""
_FRAGMENT_NOTES, _TUNE_NOTES = 32, 64
_UNSURE_COUNT = 1_500
_QUERIES_AT_ONCE, _SCORES_AT_ONCE = 16, 1 << 24
_OUTLINE_IN_SEEDS, _OUTLINE_IN_BYTES = 16, 25
_HEIGHT_SCORES = 1, 1, 1, 0, -1, -2, -2, -3
"""By semitones apart. The medians of two variants often differ by a step."""
_HEIGHTS_BY_CHANCE = 4


def sketch_aligners(stored: Mapping[str, Any]) -> dict[str, Aligner]:
    """Return the aligners for a written tune, a written fragment, and played or sung notes.

    ``heights`` is for tunes alone: a fragment's median is not its tune's, and singers drift.
    """

    def aligner(kind: str, gap: int, *further: Any) -> Aligner:
        by_interval, by_rhythm = stored[kind]
        # With the stored table's extra point, a long row would gain by chance.
        return Aligner([np.subtract(by_interval, 1), by_rhythm, *further], Gaps(gap, gap), "local")

    apart = np.abs(np.arange(INTERVALS)[:, None] - np.arange(INTERVALS))
    return {
        "tune": aligner("written", 4),
        "heights": aligner("written", 4, np.take(_HEIGHT_SCORES, apart, mode="clip")),
        "fragment": aligner("written", 3),
        "played": aligner("played", 3),
    }


class _Query(NamedTuple):
    kind: str
    sketch: np.ndarray
    heights: np.ndarray
    outline: np.ndarray


class _Plan(NamedTuple):
    """How one query is to get the ``wanted`` number of candidates.

    The seeds keep so many rows for it, or with 0 it meets all. Only a ``whole`` tune has a telling
    outline.
    """

    query: _Query
    wanted: int
    seeded: int
    whole: bool

    @property
    def with_heights(self) -> bool:
        return self.whole and self.query.kind == "tune"


class _Field(NamedTuple):
    """The rows still in the running, with the points of their alignments and their outlines."""

    positions: Ints
    points: Scores
    bonuses: Scores


def _symbols(queries: Sequence[_Query], with_heights: bool = False) -> Sequences:
    channels = [np.array([*seeds.halves(own.sketch), own.heights]) for own in queries]
    return Sequences.of([own[: 2 + with_heights] for own in channels])


def _queries(columns: Columns) -> Iterator[_Query]:
    sketch = seeds.sketch(columns)
    heights = seeds.heights(columns)
    drawn = outlines.outlines(columns)
    for number, written in enumerate(features.is_quantised(columns).tolist()):
        notes = slice(*columns.offsets[number : number + 2])
        kind = "tune" if columns.lengths[number] > _FRAGMENT_NOTES else "fragment"
        yield _Query(kind if written else "played", sketch[notes], heights[notes], drawn[:, number])


class Cascade:
    """Finds the melodies of a collection that a query could be related to.

    ``aligners`` are those of `sketch_aligners`. Copies of one tune take one place, and come
    together. The order of the rows changes nothing.
    """

    def __init__(self, melodies: Collection, aligners: Mapping[str, Aligner]) -> None:
        self._sketches, self._aligners = Sketches(melodies), aligners
        shapes = np.concatenate(
            [part.shown(part.record["shapes"]) for part in self._sketches.parts]
        )
        self._copies, self._size = Copies(shapes, melodies.fingerprints), len(melodies)
        self._cube_roots = np.cbrt(melodies.lengths, dtype=np.float32)

    @cached_property
    def _seed_weights(self) -> Scores:
        """A longer melody collects more seeds by chance, up to the length of a cell."""
        return np.minimum(self._sketches.lengths, CELL).astype(np.float32) ** np.float32(-0.5)

    @cached_property
    def _distinct(self) -> Ints:
        return np.delete(np.arange(self._size), self._copies.echoes)

    def candidates(self, queries: Sequence[Melody], count: int) -> Iterator[Ints]:
        """Yield the positions of each query's ``count`` most promising tunes, ascending.

        A query that is very short, or short and sung, gets more.
        """
        unsure_count = max(count, min(_UNSURE_COUNT, _UNSURE_COUNT * count // _USUAL_CANDIDATES))
        asked = []
        for query in _queries(Collection.of(queries).columns):
            sure = len(query.sketch) >= _SHORTEST_SEEDED[query.kind]
            whole = len(query.sketch) >= _SHORTEST_SEEDED["fragment"]
            asked.append(self._plan(query, count if sure else unsure_count, sure, whole))
        return (self._copies.expanded(chosen, count) for chosen in self._shortlists(asked))

    def passage_candidates(self, query: Melody, notes: int, count: int) -> Ints:
        """Return the positions of the rows that could share some passage with a query, ascending.

        The query is cut into windows of so many ``notes``, which overlap by half. Each gets its own
        ``count`` tunes, so no passage's sources can crowd out another's.
        """
        last = max(len(query) - notes, 0)
        firsts = sorted({*range(0, last, max(notes // 2, 1)), last})
        windows = Columns.of([query.excerpt(first, first + notes) for first in firsts])
        seeded = windows.lengths[0] >= _SHORTEST_SEEDED["fragment"]
        asked = [self._plan(own, count, seeded, whole=False) for own in _queries(windows)]
        return self._copies.expanded(np.unique(np.hstack(list(self._shortlists(asked)))), count)

    def _plan(self, query: _Query, count: int, seeded: bool, whole: bool) -> _Plan:
        share = SEEDED_SHARE * max(1, count / _USUAL_CANDIDATES) if whole else 0
        kept = max(round(share * self._size), _SEEDED_A_CANDIDATE * max(count, _USUAL_CANDIDATES))
        return _Plan(query, count, kept * (seeded and self._size > _GATHERING_COST * kept), whole)

    def _shortlists(self, plans: Sequence[_Plan]) -> Iterator[Ints]:
        """Yield rows that stand for their copies. Several queries share each call of the kernel."""
        step = min(_QUERIES_AT_ONCE, 1 + _SCORES_AT_ONCE // self._size)
        for first in range(0, len(plans), step):
            batch, scans = plans[first : first + step], {}
            scanning = [plan.query for plan in batch if not plan.seeded]
            for kind in {query.kind for query in scanning}:
                own = [query for query in scanning if query.kind == kind]
                scans[kind] = iter(self._aligned(kind, own, self._sketches.all_packed()))
            fields = [
                self._field(plan, None if plan.seeded else next(scans[plan.query.kind]))
                for plan in batch
            ]
            if tunes := [n for n, plan in enumerate(batch) if plan.with_heights]:
                self._add_heights([batch[n].query for n in tunes], [fields[n] for n in tunes])
            for plan, field in zip(batch, fields, strict=True):
                yield field.positions[self._leaders(plan, field, plan.wanted)]

    def _field(self, plan: _Plan, scanned: Scores | None) -> _Field:
        """Return the rows that come through the seeds and the first alignment."""
        query, weight = plan.query, min(len(plan.query.sketch) / _TUNE_NOTES, 1)
        likeness = self._outline_scores(query) if plan.whole else np.zeros(self._size, np.float32)
        if scanned is None:
            scores = self._seed_scores(query, likeness, _OUTLINE_IN_SEEDS * weight)
            scores[self._copies.echoes] = -np.inf
            positions = best(scores, plan.seeded, self._copies.shapes)
            positions = positions[scores[positions] > -np.inf]
            (points,) = self._aligned(query.kind, [query], self._sketches.packed(positions))
        else:
            positions, points = self._distinct, scanned.take(self._distinct)
        field = _Field(positions, points, _OUTLINE_IN_BYTES * weight * likeness.take(positions))
        kept = plan.wanted
        if plan.with_heights:
            kept = max(3 * kept, min(_REALIGNED_A_CANDIDATE * kept, self._size // 50))
        places = self._leaders(plan, field, kept)
        return _Field._make(values[places] for values in field)

    def _leaders(self, plan: _Plan, field: _Field, count: int) -> Ints:
        (positions, points, bonuses), length = field, len(plan.query.sketch)
        if plan.whole:  # A tune's own variants are about as long as it is.
            sizes = np.minimum(self._cube_roots.take(positions), (2 * length) ** (1 / 3))
            points = points * (length ** (1 / 3) / sizes) + bonuses
        return best(points, count, self._copies.shapes.take(positions))

    def _add_heights(self, queries: Sequence[_Query], fields: Sequence[_Field]) -> None:
        """Raise the points of the rows that do better with the heights of their notes."""
        offsets = offsets_of([len(field.positions) for field in fields])
        positions = np.concatenate([field.positions for field in fields])
        blocks = self._sketches.packed(positions, owners_of(offsets))
        (points,) = self._aligned("heights", queries, blocks) - _HEIGHTS_BY_CHANCE
        for field, own in zip(fields, np.split(points, offsets[1:-1]), strict=True):
            np.maximum(field.points, own, out=field.points)

    def _aligned(self, kind: str, queries: Sequence[_Query], blocks: Iterable[Blocks]) -> Scores:
        aligner, symbols = self._aligners[kind], _symbols(queries, with_heights=kind == "heights")
        return np.hstack([aligner.score(symbols, own) for own in blocks])

    def _outline_scores(self, query: _Query) -> Scores:
        (handicap,) = outlines.handicaps(np.array([len(query.sketch)]))
        scores = np.empty(self._size, np.float32)
        for part, places in self._sketches.with_places():
            drawn = part.record["outlines"]
            scores[places] = part.shown(
                outlines.likeness(query.outline, handicap, drawn, part.handicaps)
            )
        return scores

    def _seed_scores(self, query: _Query, bonus: Scores, weight: float) -> Scores:
        words = Words.of(query.sketch, np.array([0, len(query.sketch)]))
        parts = self._sketches.parts
        spans = np.array([part.postings.spans(words.words) for part in parts])
        counts = np.maximum(spans[:, 1] - spans[:, 0], 0).sum(axis=0)
        gains = words.gains((counts + 1) / (sum(len(part.postings.entries) for part in parts) + 1))
        rows = sum(len(part.offsets) - 1 for part in parts)
        rarest = np.argsort(counts, kind="stable")
        budget = _POSTINGS_A_ROW * rows * max(len(counts) / _TUNE_NOTES, 1)
        afforded = np.cumsum(counts[rarest]) <= budget
        afforded[: len(afforded) // 2] = True
        used = rarest[afforded]
        spans, places, gains = spans[:, :, used].copy(), words.places[used], gains[used]
        scores = np.empty(self._size, np.float32)
        for (part, own), span in zip(self._sketches.with_places(), spans, strict=True):
            bands = part.shown(part.postings.best_bands(span, places, gains))
            np.add(bands * self._seed_weights[own], weight * bonus[own], out=scores[own])
        return scores
