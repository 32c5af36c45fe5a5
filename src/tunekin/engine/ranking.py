"""The best rows of one collection for each query, under one measure, with their E-values."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tunekin.core.arrays import Floats, Ints, Pairs, Scores, gather, offsets_of, owners_of
from tunekin.core.collection import Collection
from tunekin.core.measure import Measure, Query
from tunekin.core.runtime.progress import track
from tunekin.engine.panels import panel_of
from tunekin.engine.preparing import MOST_HELD, Held, Once, PreparedRows
from tunekin.engine.reranking import THOROUGH, Neighbourhood, effort_for, reordered_pools
from tunekin.filtering.shortlists import best
from tunekin.measures.base import Filter, FullMeasure, Panel, checked_scores, completed
from tunekin.measures.learned.measure import LearnedMeasure

SHORTLIST = 200
"""How many rows the filter hands to the measure, for a top ten."""
MOST_LOCATED = 100
"""The hits of a longer list are located only when their rows are asked for."""
_SLICE = 20_000
_NONE = np.empty(0, np.float32)


class Ranking(NamedTuple):
    """One query's best rows, in order. ``pieces`` numbers the piece that each belongs to.

    ``prepared`` may hold the query and these rows as the measure prepared them.
    """

    positions: Ints
    pieces: Ints
    scores: Scores
    evalues: Floats
    prepared: tuple[Any, Any] | None = None


class _Scored(NamedTuple):
    """A query's scores with the rows at some positions. Chance goes by ``judged``.

    The positions start in the order of the rows' fingerprints. Ties go to the first, and so no
    result depends on the names or the order of files.
    """

    positions: Ints
    scores: Scores
    judged: Scores

    def take(self, places: Ints) -> "_Scored":
        return _Scored(self.positions[places], self.scores[places], self.judged[places])


class _Batch(NamedTuple):
    """Queries that were scored together. ``held`` has all their rows, if it has any."""

    queries: Sequence[Query]
    prepared: Any
    scored: Sequence[_Scored]
    with_panel: Any
    held: Held | None


class Ranker:
    """Prepares what it needs when it first needs it. Threads may share it.

    The parameters are those of `search`. ``shortlist`` fixes how many rows pass the filter.
    """

    def __init__(
        self,
        rows: Collection,
        measure: Measure[Any],
        neighbours: bool = False,
        exhaustive: bool | None = None,
        shortlist: int | None = None,
    ) -> None:
        self.rows, self.measure = rows, completed(measure)
        self._neighbours = neighbours and self.measure.link_scores is not None
        self._exhaustive, self._kept = exhaustive, shortlist
        self._small = len(rows) <= THOROUGH.pool
        self._bulk, self._once = self.measure.in_bulk(), Once()
        self._prepared = PreparedRows(rows, self.measure)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker of a cluster gets the collection, and prepares it there."""
        return type(self), (self.rows, self.measure, self._neighbours, self._exhaustive, self._kept)

    def batch_size(self, top: int) -> int:
        """Return how many queries are best ranked at once."""
        size = len(self.rows)
        # Each batch prepares a collection anew if it is too large to hold.
        if size > MOST_HELD and not self._filter(top):
            return 1 + 2**26 // size
        return min(16, 1 + _SLICE // self._shortlist(top))

    def expect(self, queries: int, top: int, threads: int) -> None:
        """Hear of queries to come, and let so many threads, if any, prepare what they will need."""
        wanted = queries * self._shortlist(top) if self._filters(top) else 2 * len(self.rows)
        self._prepared.expect(wanted)
        if threads:
            self._prepared.prepare_ahead(threads, partial(self._filter, top))

    def rank(self, queries: Sequence[Query], top: int, below: float = 0) -> list[Ranking]:
        """Return the scored rows of each query's ``top`` pieces.

        Any further piece with an E-value under ``below`` is added.
        """
        prepared, sieve = self.measure.prepare_queries(queries), self._filter(top)
        batches = (
            self._filtered(queries, prepared, sieve, top)
            if sieve
            else [self._all(queries, prepared)]
        )
        return [ranking for batch in batches for ranking in self._rankings(batch, top, below)]

    def _rankings(self, batch: _Batch, top: int, below: float) -> Iterator[Ranking]:
        held, wanted = batch.held, len(self.rows) if below else top * self._most_voices()
        ones = [self._one(batch, n) for n in range(len(batch.queries)) if held or self._neighbours]
        if not self._neighbours:
            leaders = [own.take(_best_in_order(own.scores, wanted)) for own in batch.scored]
        elif self._small:
            each = zip(ones, batch.scored, batch.with_panel, strict=True)
            leaders = [self._among_all(*own, wanted) for own in each]
            held = Held(self._prepared.everything(), self._prepared.places)
        else:
            leaders = self._among_best(ones, batch, top, wanted)
        panel = self._panel()._replace(scores=batch.with_panel)
        chances = self._bulk.pvalues(batch.queries, [own.judged for own in leaders], panel)
        for number, (positions, scores, _) in enumerate(leaders):
            evalues, pieces = len(self.rows) * chances[number], self._pieces()[positions]
            ranking = Ranking(positions, pieces, scores, evalues)
            if len(pieces) > top:
                firsts = np.sort(np.unique(pieces, return_index=True)[1])
                kept = np.isin(pieces, np.append(pieces[firsts[:top]], pieces[evalues < below]))
                ranking = Ranking(positions[kept], pieces[kept], scores[kept], evalues[kept])
            if held and len(ranking.positions) <= MOST_LOCATED:
                own = self.measure.take(held.prepared, held.places(ranking.positions))
                ranking = ranking._replace(prepared=None if own is None else (ones[number], own))
            yield ranking

    def _pieces(self) -> Ints:
        return self._once("pieces", lambda: owners_of(self.rows.piece_offsets))

    def _most_voices(self) -> int:
        return self._once("voices", lambda: int(np.diff(self.rows.piece_offsets).max()))

    def _one(self, batch: _Batch, number: int) -> Any:
        """Return one query of a batch, as it is prepared."""
        if len(batch.queries) == 1:
            return batch.prepared
        as_targets = type(self.measure).prepare_queries is FullMeasure.prepare_queries
        taken = self.measure.take(batch.prepared, np.array([number])) if as_targets else None
        return self.measure.prepare_queries([batch.queries[number]]) if taken is None else taken

    def _panel(self) -> Panel:
        return self._chosen_panel()[0]

    def _chosen_panel(self) -> tuple[Panel, Ints | None]:
        return self._once("panel", lambda: panel_of(self.rows, self.measure, self._prepared.some))

    def _with_panel(self, queries: Any) -> Scores:
        panel = self._panel()
        return checked_scores(self.measure, queries, panel.prepared, len(panel.melodies))

    def _shortlist(self, top: int) -> int:
        return self._kept or max(SHORTLIST, 12 * top)

    def _filters(self, top: int) -> bool:
        few = self._small or 2 * self._shortlist(top) >= len(self.rows)
        return not (few if self._exhaustive is None else self._exhaustive)

    def _filter(self, top: int) -> Filter | None:
        return self._once("filter", self._make_filter) if self._filters(top) else None

    def _make_filter(self) -> Filter | None:
        own = self.measure.filter(self.rows)
        # The default filter keeps what the default measure would find, so it must be asked for.
        return LearnedMeasure().filter(self.rows) if not own and self._exhaustive is False else own

    def _all(self, queries: Sequence[Query], prepared: Any) -> _Batch:
        order, places, held = self._prepared.order(), self._prepared.places, None
        if len(order) <= MOST_HELD:
            scores, judged = self._score(prepared, self._prepared.everything(), len(order))
            held = Held(self._prepared.everything(), places) if self._bulk.score_pairs else None
        else:
            ranking, judging = zip(*self._in_slices(prepared), strict=True)
            scores = np.hstack(ranking)[:, order]
            judged = np.hstack(judging)[:, order] if self.measure.judge_all else scores
        members = self._chosen_panel()[1]
        panels = self._with_panel(prepared) if members is None else scores[:, places(members)]
        scored = list(map(partial(_Scored, order), scores, judged))
        return _Batch(queries, prepared, scored, panels, held)

    def _score(self, queries: Any, targets: Any, count: int) -> tuple[Scores, Scores]:
        if self.measure.judge_all:
            return self.measure.judge_all(queries, targets)
        scores = checked_scores(self.measure, queries, targets, count)
        return scores, scores

    def _in_slices(self, queries: Any) -> Iterator[tuple[Scores, Scores]]:
        for first in track(range(0, len(self.rows), _SLICE), "Scanning"):
            part = self.rows[first : first + _SLICE]
            yield self._score(queries, self.measure.prepare(part), len(part))

    def _filtered(
        self, queries: Sequence[Query], prepared: Any, sieve: Filter, top: int
    ) -> Iterator[_Batch]:
        panels = self._with_panel(prepared) if self.measure.panel_size else [_NONE] * len(queries)
        shortlists = map(self._prepared.by_content, sieve.candidates(queries, self._shortlist(top)))
        if self._bulk.score_pairs:
            lists = list(shortlists)
            held = self._prepared.holding(lists)
            offsets = offsets_of(list(map(len, lists)))
            pairs = Pairs(owners_of(offsets), held.places(np.concatenate(lists)))
            each = np.split(self._bulk.score_pairs(prepared, held.prepared, pairs), offsets[1:-1])
            yield _Batch(queries, prepared, list(map(_Scored, lists, each, each)), panels, held)
            return
        together = _Batch(queries, prepared, (), panels, None)
        for n, positions in enumerate(shortlists):
            query, targets = self._one(together, n), self._prepared.some(positions)
            (scores,), (judged,) = self._score(query, targets, len(positions))
            held = Held(targets, partial(_places_in, positions))
            scored = [_Scored(positions, scores, judged)]
            yield _Batch([queries[n]], query, scored, panels[n : n + 1], held)

    def _among_best(
        self, ones: Sequence[Any], batch: _Batch, top: int, wanted: int
    ) -> list[_Scored]:
        """Let the best of each query's rows reorder one another, and return so many."""
        effort = effort_for(top)
        bounds = [self._runs_of_copies(own.positions) for own in batch.scored]
        firsts = [own.take(runs[:-1]) for own, runs in zip(batch.scored, bounds, strict=True)]
        ranked = [_best_in_order(own.scores, max(wanted, effort.pool)) for own in firsts]
        pools = [own.take(runs[: effort.pool]) for own, runs in zip(firsts, ranked, strict=True)]
        held = batch.held or self._prepared.holding([pool.positions for pool in pools])
        members = [held.places(pool.positions) for pool in pools]
        scores = [pool.scores for pool in pools]
        orders = reordered_pools(self.measure, ones, held.prepared, members, scores, effort)
        for runs, order in zip(ranked, orders, strict=True):
            runs[: len(order)] = runs[order]
        each = zip(batch.scored, bounds, ranked, strict=True)
        return [own.take(gather(offsets, runs[:wanted])[0][:wanted]) for own, offsets, runs in each]

    def _runs_of_copies(self, positions: Ints) -> Ints:
        """Return the offsets of the runs of equal rows, among some in the order of content.

        Copies are one neighbour, so that a file that is there twice moves no other hit.
        """
        keys = self.rows.fingerprints[positions] | self.rows.lengths[positions] << 32
        return np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(positions))

    def _among_all(self, query: Any, scored: _Scored, with_panel: Scores, wanted: int) -> _Scored:
        """Reorder the rows of a small collection, whose links are kept from query to query."""
        rows, measure = self._prepared, self.measure
        bounds = self._once("copies", lambda: self._runs_of_copies(rows.order()))
        linked = self._once(
            "links", lambda: Neighbourhood(measure, measure.take(rows.everything(), bounds[:-1]))
        )
        # What a filter left out scores as a stranger, unless its neighbours bring it back.
        scores, filtered = scored.scores, len(scored.positions) < len(self.rows)
        if filtered:
            scores = np.full(len(self.rows), np.median(with_panel), np.float32)
            scores[rows.places(scored.positions)] = scored.scores
        runs = linked.order(query, np.maximum.reduceat(scores, bounds[:-1]))
        order = gather(bounds, runs[:wanted])[0][:wanted]
        if not filtered:
            return scored.take(order)
        (scores,), (judged,) = self._score(query, rows.some(rows.order()[order]), len(order))
        return _Scored(rows.order()[order], scores, judged)


def _places_in(positions: Ints, some: Ints) -> Ints:
    order = np.argsort(positions)
    return order[np.searchsorted(positions, some, sorter=order)]


def _best_in_order(scores: Scores, count: int) -> Ints:
    chosen = best(scores, count)
    return chosen[np.argsort(-scores[chosen], kind="stable")]
