"""Screening new pieces against a catalogue, for passages that they may have borrowed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, Unpack

from tunekin.core.arrays import Bools
from tunekin.core.errors import InputError, check_at_least
from tunekin.core.match import Match
from tunekin.core.melody import Melody
from tunekin.core.reading import Reading, Voices
from tunekin.core.result import Result, Row, Table
from tunekin.engine.hits import Hit, with_seconds_throughout
from tunekin.engine.matching import Preset, find_hits
from tunekin.engine.queries import query_rows
from tunekin.engine.ranking import Ranker
from tunekin.forensics.passages import (
    MELODY_WEIGHT,
    check_comparable,
    coverage_of,
    covered_notes,
    distinct,
    is_below,
)
from tunekin.forensics.sessions import timeline_row, tunes_played
from tunekin.io.filters import Where, select
from tunekin.io.sources import Source, read_voices
from tunekin.measures.chance import SIGNIFICANT
from tunekin.measures.passages.measure import PassageMeasure
from tunekin.measures.passages.model import PassageModel
from tunekin.measures.performed.measure import PerformedMeasure
from tunekin.measures.registry import MeasureChoice, find_measure

_SHORTLIST = 150
_SURE = 0.001
_SIDE_PASSAGE = 0.001  # The most that a hit's further passage may owe to chance in one pair.


@dataclass(frozen=True, eq=False)
class Screened:
    """One query, with its best hits.

    Attributes
    ----------
    voices : sequence of Melody
        The query's voices that were screened.
    hits : sequence of Hit
    copied : sequence of Match
        The passages beyond chance, of all hits, however few of those are listed.
    is_timeline : bool
        Whether it is a recording, whose hits are the tunes heard in it, in the order of playing.
    """

    voices: Sequence[Melody]
    hits: Sequence[Hit]
    copied: Sequence[Match]
    is_timeline: bool = False

    @property
    def query(self) -> Melody:
        """The query's melody, or the one voice that was asked for."""
        return next((voice for voice in self.voices if voice.role == "melody"), self.voices[0])

    @cached_property
    def covered(self) -> Mapping[int, Bools]:
        """For each voice, by its number, whether each note lies in a copied passage."""
        return covered_notes(self.voices, self.copied)

    @cached_property
    def coverage(self) -> float:
        """The share of the notes that lie in copied passages, in the voice where it is highest."""
        return coverage_of(self.voices, self.covered)

    @cached_property
    def longest(self) -> int:
        """The number of the query's notes in the longest copied passage."""
        return max((end - first for first, end in (p.query_span for p in self.copied)), default=0)

    def share(self, hit: Hit) -> float:
        """Return the coverage that this hit's passages alone would give, however weak."""
        return coverage_of(self.voices, covered_notes(self.voices, hit.passages))


@dataclass(frozen=True, eq=False)
class Screening(Result):
    """What `screen` found for each query.

    Attributes
    ----------
    queries : sequence
        For each query, in order: its ``hits``, the passages ``copied`` beyond chance, the share of
        its notes that they cover (``coverage``), and the notes in the ``longest``.
    catalogue_size : int
        How many pieces were screened against.
    max_evalue : float
        Passages with a lower E-value count as copied.

    Examples
    --------
    >>> [one.query.id for one in screen("builtin:demo#sakura", "builtin:demo").above(0.5)]
    ['sakura']
    """

    view = "screening"

    queries: Sequence[Screened]
    catalogue_size: int
    max_evalue: float

    def above(self, share: float) -> list[Screened]:
        """Return the queries of which more than this share is covered."""
        return [screened for screened in self.queries if screened.coverage > share]

    def with_passage(self, notes: int) -> list[Screened]:
        """Return the queries that have a copied passage of at least so many notes."""
        return [screened for screened in self.queries if screened.longest >= notes]

    def _pairs(self) -> Iterator[tuple[Hit, dict[str, Any]]]:
        for screened in self.queries:
            for hit in screened.hits:
                row = {
                    "query": screened.query.id,
                    "id": hit.id,
                    "title": hit.title,
                    "score": hit.score,
                    "evalue": hit.evalue,
                    "share": screened.share(hit),
                    "coverage": screened.coverage,
                    "longest": screened.longest,
                    **hit.seconds,
                }
                yield hit, row

    def to_rows(self) -> Iterator[Row]:
        hits = (hit for screened in self.queries for hit in screened.hits)
        return with_seconds_throughout(hits, ({**r, **_places(hit)} for hit, r in self._pairs()))

    def to_json(self) -> list[Row]:
        return [
            {**row, "passages": [passage.summary() for passage in hit.passages]}
            for hit, row in self._pairs()
        ]

    def summary(self, screened: Screened) -> str:
        if not screened.coverage:
            return f"nothing among {self.catalogue_size:,} tunes is closer than chance"
        if screened.is_timeline:
            return f"the tunes that were recognised hold {screened.coverage:.0%} of its notes"
        return (
            f"{screened.coverage:.0%} of its notes lie in passages beyond chance, "
            f"the longest of {screened.longest:,} notes"
        )

    def table(self, screened: Screened, title: str = "") -> Table:
        if screened.is_timeline:
            return Table(list(map(timeline_row, screened.hits)), title)
        rows = [
            {
                "id": hit.id,
                "score": round(hit.score, 1),
                "E-value": hit.evalue,
                "beyond chance": hit.evalue < self.max_evalue,
                "share": f"{screened.share(hit):.0%}",
                **_places(hit),
            }
            for hit in screened.hits
        ]
        return Table(rows, title)

    def to_display(self) -> Iterator[Table]:
        for screened in self.queries:
            yield self.table(screened, f"{screened.query.id}: {self.summary(screened)}")


def _places(hit: Hit) -> dict[str, str]:
    """Give the bars on each side, with the name of any voice that is not the melody."""
    places = {}
    for side, name in enumerate(("query_bars", "target_bars")):
        by_voice: dict[str, dict[str, None]] = {}
        for passage in sorted(hit.passages, key=lambda p: (p.voices, p.query_span, p.target_span)):
            line = passage.melodies[side]
            label = f"{line.voice_name}: " if line.role == "other" else ""
            by_voice.setdefault(label, {})[passage.bars()[side] or ""] = None
        places[name] = "; ".join(label + ", ".join(bars) for label, bars in by_voice.items())
    return places


def screen(
    query: Source,
    catalogue: Source,
    *,
    top: int = 10,
    max_evalue: float = SIGNIFICANT,
    exhaustive: bool = False,
    where: Where = (),
    measure: MeasureChoice | None = None,
    model: str | os.PathLike[str] | PassageModel | None = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Screening:
    """Rank a catalogue's pieces by the passages that each query shares with them, in any voice.

    For a recording, list instead every tune that is heard in it, in the order of playing.

    Parameters
    ----------
    query, catalogue : Source
        Each may hold many pieces. Of an index, only the likely pieces are read.
    top : int, default 10
        How many hits to keep for each query, however weak.
    max_evalue : float
        Only passages with a lower E-value count as copied.
    exhaustive : bool, default False
        Look closely at every piece, rather than at the best of a fast first pass.
    where : list of str, or mapping, optional
        Screen only against the pieces that meet conditions such as ``"origin=Ireland"``.
    measure : str, path or Measure, optional
        Any measure that `search` takes, in place of the one for passages.
    model : path or PassageModel, optional
        From `train_passages`. By default the shipped one.
    threads : int, optional
        By default, one for each core.
    **reading
        ``unfold``, ``voice``, ``track`` and ``strict``: see `Reading`.

    Returns
    -------
    Screening
        Its ``queries`` have ``hits``, a ``coverage`` and the ``longest`` copied passage.

    Examples
    --------
    >>> screened = screen("builtin:demo#vltava", "builtin:demo", top=1).queries[0]
    >>> screened.hits[0].id, screened.coverage
    ('mantovana/vltava', 1.0)
    """
    check_at_least(1, top, "top")
    if not max_evalue > 0:
        raise InputError(f"expected more than 0, got {max_evalue}", place="max_evalue")
    scorer = find_measure(measure or PassageMeasure(PassageModel.load(model)))
    voices: Voices = "harmony" if scorer.voices == "harmony" else "all"
    queries = list(query_rows(query, voices, reading).by_piece())
    if len(queries) == 1:
        check_comparable(queries[0])
    rows = select(read_voices(catalogue, voices, **reading), where)
    pieces = rows.piece_count
    ranker = Ranker(rows, scorer, exhaustive=exhaustive, shortlist=max(_SHORTLIST, 2 * top))
    choose = partial(distinct, below=_SIDE_PASSAGE * pieces)
    preset = Preset(top, max_evalue, _SIDE_PASSAGE, choose, MELODY_WEIGHT)
    recorded = [not (measure or model) and own[0].pitch_track is not None for own in queries]
    listener = cache(lambda: Ranker(rows, PerformedMeasure(), exhaustive=exhaustive or None))
    written = [own for own, is_recorded in zip(queries, recorded, strict=True) if not is_recorded]
    found, screened = find_hits(ranker, written, preset, threads), []
    for own, is_recorded in zip(queries, recorded, strict=True):
        if is_recorded:
            hits = tunes_played(own[0], listener(), max_evalue, threads)
            screened.append(Screened(own, hits, [p for hit in hits for p in hit.passages], True))
        else:
            hits = next(found)
            screened.append(Screened(own, hits[:top], list(_copied(hits, max_evalue))))
    return Screening(screened, pieces, max_evalue)


def _copied(hits: Sequence[Hit], max_evalue: float) -> Iterator[Match]:
    """Yield the passages that count as copied.

    All those of a sure hit do. A hit that is only just beyond chance may be the one in a hundred
    that is luck, and a song repeats its phrases, so there only the strongest counts, once, and only
    if it is beyond chance by itself.
    """
    for hit in hits:
        if hit.evalue < max_evalue * _SURE:
            yield from hit.passages
        elif hit.evalue < max_evalue:
            yield from (passage for passage in hit.passages[:1] if is_below(passage, max_evalue))
