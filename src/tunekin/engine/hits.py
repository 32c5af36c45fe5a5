"""What a search finds: pieces, each with its matches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from tunekin.core.collection import Collection
from tunekin.core.match import Match
from tunekin.core.measure import Query
from tunekin.core.melody import Melody
from tunekin.core.result import Result, Row, Table
from tunekin.core.runtime.pacing import collector_paused
from tunekin.core.wording import telling_columns
from tunekin.engine.ranking import Ranking
from tunekin.measures.base import FullMeasure, Readied
from tunekin.measures.chance import SIGNIFICANT

SECONDS = "start_seconds", "end_seconds"


class VoicePair(NamedTuple):
    """A voice of the query, by its place among them, and the row at ``position``.

    ``weight`` is how many times as surprising a match is in these two as in an average pair.
    """

    query: int
    position: int
    score: float
    evalue: float
    weight: float = 1


@dataclass(frozen=True, eq=False)
class Found:
    """The pieces that one query found. They are fetched and located only when asked for.

    ``pieces`` has, for each, the pairs of voices in which to look, the closest first. ``ready``
    has the rankings that still hold what the measure prepared, by the query's voice.
    """

    voices: Sequence[Query]
    rows: Collection
    pieces: Sequence[Sequence[VoicePair]]
    measure: FullMeasure
    choose: Callable[[Sequence[Match]], Sequence[Match]] = tuple
    ready: dict[int, Ranking] = field(default_factory=dict, repr=False)
    _passages: list[Sequence[Match]] = field(default_factory=list, init=False, repr=False)

    def hits(self) -> list["Hit"]:
        return [
            Hit(self, rank, closest.score, closest.score, closest.evalue)
            for rank, (closest, *_) in enumerate(self.pieces, 1)
        ]

    @cached_property
    def positions(self) -> list[int]:
        """The closest row of each piece."""
        return [pairs[0].position for pairs in self.pieces]

    @cached_property
    def targets(self) -> Collection:
        return self.rows.take(self.positions)

    def passages(self) -> Sequence[Sequence[Match]]:
        # In Python 3.11 a cached_property would let only one thread locate at a time.
        if not self._passages:
            locate_together([self])
        return self._passages

    def _targets(self, voice: int, positions: list[int]) -> list[Melody]:
        targets = self.targets if positions == self.positions else self.rows.take(positions)
        ranking = self.ready.pop(voice, None)
        if not (ranking and ranking.prepared and ranking.positions.tolist() == positions):
            return list(targets)
        return Readied(targets, self.measure, *ranking.prepared)

    def _pairs_of(self, voice: int) -> list[tuple[int, VoicePair]]:
        return [
            (n, pair) for n, own in enumerate(self.pieces) for pair in own if pair.query == voice
        ]


def locate_together(founds: Sequence[Found]) -> None:
    """Find the passages of several queries' hits, which have one measure."""
    asked = [
        (found, voice, pairs)
        for found in founds
        for voice in range(len(found.voices))
        if (pairs := found._pairs_of(voice))
    ]
    if not asked:
        return
    queries = [found.voices[voice] for found, voice, _ in asked]
    targets = [found._targets(voice, [p.position for _, p in own]) for found, voice, own in asked]
    located = founds[0].measure.in_bulk().locate(queries, targets)
    passages: dict[Found, list[list[Match]]] = {f: [[] for _ in f.pieces] for f in founds}
    for (found, _, pairs), own in zip(asked, located, strict=True):
        for (n, pair), matches in zip(pairs, own, strict=True):
            scale = len(found.voices) * len(found.rows) / pair.weight
            passages[found][n] += [
                replace(m, evalue=pair.evalue if m.evalue is None else m.evalue * scale)
                for m in matches
            ]
    for found, each in passages.items():
        found._passages[:] = [
            found.choose(sorted(own, key=lambda m: m.evalue or 0)) for own in each
        ]


@dataclass(frozen=True, eq=False)
class Hit:
    """One piece that a query found.

    Attributes
    ----------
    rank : int
        Counts from 1 for each query.
    score : float
        The hit's own. Where neighbours have reordered the hits, it need not fall with the rank.
    pair_score : float
        The score of the two closest voices alone. It differs from ``score`` only for a profile.
    evalue : float
        How many unrelated pieces of the collection are expected to match as well.

    Examples
    --------
    >>> hit = search("builtin:demo#sakura", "builtin:demo", top=1)[0]
    >>> hit.rank, hit.title, hit.evalue < 0.01
    (1, 'Sakura Sakura', True)
    """

    found: Found
    rank: int
    score: float
    pair_score: float
    evalue: float

    @property
    def query(self) -> Query:
        """The voice of the query that comes closest."""
        return self.found.voices[self.found.pieces[self.rank - 1][0].query]

    @property
    def position(self) -> int:
        """Where `target` stands among the rows that were searched."""
        return self.found.positions[self.rank - 1]

    @property
    def target(self) -> Melody:
        """The voice of the piece that comes closest."""
        return self.found.targets[self.rank - 1]

    @property
    def voices(self) -> Collection:
        """The voices of the piece that were searched."""
        return self.found.rows.piece_at(self.position)

    @property
    def melody(self) -> Melody:
        """The piece's melody, if it was among the voices searched, and otherwise `target`."""
        return next((voice for voice in self.voices if voice.role == "melody"), self.target)

    @property
    def id(self) -> str:
        return self.found.targets.headers[self.rank - 1].id

    @property
    def title(self) -> str:
        return self.found.targets.headers[self.rank - 1].title

    @property
    def is_query(self) -> bool:
        """Whether the query has found itself."""
        query = self.query
        return (
            isinstance(query, Melody)
            and self.id == query.id
            and np.array_equal(self.target.pitches, query.pitches)
        )

    @property
    def passages(self) -> Sequence[Match]:
        """Its matches, the strongest first. A pair that is too long to trace has none."""
        return self.found.passages()[self.rank - 1]

    @property
    def alignment(self) -> Match | None:
        """Its strongest match."""
        return next(iter(self.passages), None)

    @property
    def seconds(self) -> dict[str, float]:
        """The ``start_seconds`` and ``end_seconds`` of its matches, if the query is a recording."""
        spans = [match.seconds for match in self.passages if match.seconds]
        return dict(zip(SECONDS, (min(spans)[0], max(spans)[1]), strict=True)) if spans else {}

    def __repr__(self) -> str:
        return f"Hit(query={self.query.id!r}, id={self.id!r}, score={self.score:.2f})"

    def to_row(self) -> dict[str, Any]:
        match, header = self.alignment, self.found.targets.headers[self.rank - 1]
        query_bars, bars = match.bars() if match else (None, None)
        return {
            "query": self.query.id,
            "rank": self.rank,
            "id": header.id,
            "title": header.title,
            "score": round(self.score, 6),
            "pair_score": round(self.pair_score, 6),
            "evalue": float(f"{self.evalue:.4g}"),
            **self.seconds,
            "query_bars": None if self.seconds else query_bars,
            "bars": bars,
            "transposition": match.transposition if match and match.has_pitches else None,
            "query_voice": getattr(self.query, "voice", 1),
            "voice": header.voice,
            "part": header.metadata.get("part", ""),
        }


@dataclass(frozen=True, eq=False)
class Hits(Result):
    """The best hits of each query, in order. It can be indexed and iterated.

    Attributes
    ----------
    hits : sequence of Hit
        Those of the first query, then those of the next.
    aligned : bool
        Whether JSON and tables show each hit's aligned notes.

    Examples
    --------
    >>> [hit.rank for hit in search("builtin:demo#sakura", "builtin:demo", top=3)]
    [1, 2, 3]
    """

    view = "hits"

    hits: Sequence[Hit]
    aligned: bool = False

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, position: int) -> Hit:
        return self.hits[position]

    def to_rows(self) -> Iterator[Row]:
        return with_seconds_throughout(self.hits, (hit.to_row() for hit in self.hits))

    @collector_paused()
    def to_json(self) -> list[dict[str, Any]]:
        records = []
        for hit in self.hits:
            records.append(record := hit.to_row())
            if match := hit.alignment:
                record |= {"query_notes": match.query_span, "notes": match.target_span}
                if self.aligned:
                    record["alignment"] = match.trace.tolist()
        return records

    def to_display(self) -> Iterator[Table | str]:
        for _, grouped in groupby(self.hits, lambda hit: hit.found):
            hits = list(grouped)
            yield Table(_for_people([hit.to_row() for hit in hits]), f"Query: {hits[0].query.id}")
            others = [hit.evalue for hit in hits if not hit.is_query]
            if others and min(others) >= SIGNIFICANT:
                which = "No hit" if len(others) == len(hits) else "No other hit"
                yield f"{which} is better than chance: all have an E-value over {SIGNIFICANT}."
            for hit in hits if self.aligned else ():
                if hit.alignment and hit.alignment.has_pitches:
                    yield f"\n{hit.rank}. {hit.id}"
                    yield from hit.alignment.to_display()


def with_seconds_throughout(hits: Iterable[Hit], rows: Iterable[Row]) -> Iterator[Row]:
    """Give all rows the columns of seconds, if any query is a recording."""
    recorded = any(getattr(hit.query, "seconds", None) is not None for hit in hits)
    names = SECONDS if recorded else ()
    return ({**row, **{name: row.get(name) for name in names}} for row in rows)


def _for_people(rows: Sequence[Row]) -> list[Row]:
    """Leave out the columns that say nothing: those that are empty, and voices if all are first."""
    usual = {"query_voice": 1, "voice": 1, "part": "", "query_bars": None, "transposition": None}
    hidden = ["query", "pair_score"]
    if not any(row["voice"] for row in rows):  # Chords.
        hidden += ["query_voice", "voice"]
    return telling_columns(rows, usual, hidden)
