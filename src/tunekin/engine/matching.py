"""From the voices of each query to the pieces that they match."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from tunekin.core.arrays import Floats
from tunekin.core.match import Match
from tunekin.core.measure import Query
from tunekin.core.runtime.progress import track
from tunekin.core.runtime.threads import map_threads, thread_count
from tunekin.engine.cluster import map_tasks
from tunekin.engine.hits import Found, Hit, VoicePair, locate_together
from tunekin.engine.ranking import MOST_LOCATED, Ranker, Ranking

Voiced = Sequence[Query]
"""The voices of one query. Most queries have just one."""


class Preset(NamedTuple):
    """How much a kind of search wants of the engine.

    Attributes
    ----------
    top : int
        How many pieces to give for each query, however weak.
    below : float
        Any further piece with a lower E-value is given too.
    voice_pairs_below : float
        A hit is located in its closest pair of voices, and in each other pair that one comparison
        of unrelated pieces would give less often than this.
    choose : callable
        Picks the matches to keep from a hit's, which come with the strongest first.
    melody_weight : float
        A piece's melody gets so many shares of the false alarms that an E-value allows, and each
        other voice one. The more it gets, the more an accompaniment must have in common.
    """

    top: int
    below: float = 0
    voice_pairs_below: float = 0
    choose: Callable[[Sequence[Match]], Sequence[Match]] = tuple
    melody_weight: float = 1


def find_hits(
    ranker: Ranker,
    queries: Sequence[Voiced],
    preset: Preset,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[list[Hit]]:
    """Yield each query's hits, in order."""
    top, workers = preset.top, thread_count(threads)
    ranker.expect(len(queries), top, 0 if scheduler else workers)
    count = workers * math.ceil(len(queries) / (workers * ranker.batch_size(top)))
    cuts = np.unique(np.linspace(0, len(queries), count + 1).round().astype(int)).tolist()
    batches = [queries[first:end] for first, end in pairwise(cuts)]
    rank = partial(_rank_voices, top=top, below=preset.below)

    def hits_of(batch: Sequence[Voiced], rankings: list[Ranking]) -> list[list[Hit]]:
        each = iter(rankings)
        found = [
            _merged(ranker, voices, list(islice(each, len(voices))), preset) for voices in batch
        ]
        # Locating mostly holds the GIL, so it is best done while other threads rank.
        if top <= MOST_LOCATED:
            locate_together([hits[0].found for hits in found if hits])
        return found

    if scheduler is None:
        found = map_threads(lambda batch: hits_of(batch, rank(ranker, batch)), batches, threads)
    else:
        found = map(hits_of, batches, map_tasks(lambda: ranker, rank, batches, scheduler=scheduler))
    return chain.from_iterable(track(found, "Searching", len(batches)))


def _rank_voices(ranker: Ranker, batch: Sequence[Voiced], top: int, below: float) -> list[Ranking]:
    return ranker.rank(list(chain.from_iterable(batch)), top, below)


def _merged(
    ranker: Ranker,
    voices: Voiced,
    rankings: list[Ranking],
    preset: Preset,
) -> list[Hit]:
    """Gather the voices' rankings by piece. Each voice is one more try for chance."""
    count, pieces = len(ranker.rows), ranker.rows.piece_count
    roles, rows = [getattr(voice, "role", "melody") for voice in voices], []
    weighted = preset.melody_weight != 1 and count > pieces
    for voice, own in enumerate(_weights(roles, len(voices), 1, preset.melody_weight)):
        ranking = rankings[voice]
        weights = np.full(len(ranking.positions), own)
        if weighted:
            theirs = [ranker.rows.headers[position].role for position in ranking.positions.tolist()]
            weights *= _weights(theirs, count, pieces, preset.melody_weight)
        evalues = ranking.evalues * len(voices) / weights
        fields = ranking.pieces, ranking.positions, ranking.scores, evalues, weights
        each = zip(*(field.tolist() for field in fields), strict=True)
        rows += [(piece, VoicePair(voice, *pair)) for piece, *pair in each]
    if len(voices) > 1 or weighted:
        rows.sort(key=lambda row: (row[1].evalue, -row[1].score))
    further_below = preset.voice_pairs_below * ranker.rows.piece_count
    by_piece: dict[int, list[VoicePair]] = {}
    for piece, pair in rows:
        if piece not in by_piece or pair.evalue < further_below:
            by_piece.setdefault(piece, []).append(pair)
    kept = [
        own
        for n, own in enumerate(by_piece.values())
        if n < preset.top or own[0].evalue < preset.below
    ]
    ready = {voice: ranking for voice, ranking in enumerate(rankings) if ranking.prepared}
    return Found(voices, ranker.rows, kept, ranker.measure, preset.choose, ready).hits()


def _weights(roles: Sequence[str], rows: int, pieces: int, melody_weight: float) -> Floats:
    """Weigh some of the rows of so many pieces, such that all the rows would average 1."""
    if rows == pieces:
        return np.ones(len(roles))
    mean = 1 + (melody_weight - 1) * pieces / rows
    return np.where(np.equal(roles, "melody"), melody_weight, 1) / mean
