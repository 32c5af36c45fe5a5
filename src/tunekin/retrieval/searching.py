"""Finding the melodies of a collection that are most like a query."""

import pkgutil
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import chain, groupby
from typing import Unpack

from tunekin.core.errors import InputError, check_at_least
from tunekin.core.reading import Reading, Voices
from tunekin.core.runtime.pacing import collector_paused
from tunekin.engine.hits import Hit, Hits
from tunekin.engine.matching import Preset, Voiced, find_hits
from tunekin.engine.queries import query_rows
from tunekin.engine.ranking import Ranker
from tunekin.io.filters import Where, select
from tunekin.io.notices import OnlyChordsError
from tunekin.io.sources import Source, read_voices
from tunekin.measures import contour
from tunekin.measures.registry import MeasureChoice, find_measure, measure_needed


class Searcher:
    """A collection made ready for many searches. Threads may share it.

    Parameters
    ----------
    source : Source
        The collection to search, or an index of it.
    measure, neighbours, exhaustive, where
        As in `search`.
    **reading
        ``unfold``, ``voice``, ``track`` and ``strict``: see `Reading`.

    Examples
    --------
    >>> Searcher("builtin:demo").search("abc:CCGG AAG2 FFEE DDC2")[0].id.split("/")[0]
    'twinkle'
    """

    def __init__(
        self,
        source: Source,
        *,
        measure: MeasureChoice = "default",
        neighbours: bool = True,
        exhaustive: bool | None = None,
        where: Where = (),
        **reading: Unpack[Reading],
    ) -> None:
        self.measure, self._reading = find_measure(measure), reading
        self.melodies = select(read_voices(source, self.measure.voices, **reading), where)
        self._chosen, self._given = measure, (source, where)
        self._options = neighbours, exhaustive
        self._rankers: dict[str | None, Ranker] = {
            None: Ranker(self.melodies, self.measure, *self._options)
        }

    def search(
        self,
        query: Source,
        *,
        top: int = 10,
        aligned: bool = False,
        threads: int | None = None,
        scheduler: str | None = None,
    ) -> Hits:
        """Return the best hits of each piece of ``query``, as the function `search` does."""
        # One voice or track of the collection's pieces says nothing about a query's.
        reading = Reading(voice="all") if self._reading.get("voice") == "all" else Reading()
        unnamed = self._chosen == "default"
        queries = read_queries(query, self.measure.voices, reading, or_chords=unnamed)
        searcher = self._by_chords if unnamed and _is_harmony(queries) else self
        return Hits(searcher._hits(queries, top, threads, scheduler), aligned)

    @cached_property
    def _by_chords(self) -> "Searcher":
        source, where = self._given
        return Searcher(source, measure="chords", where=where, **self._reading)

    def ranker_for(self, query: Voiced) -> Ranker:
        """Return the ranker under the chosen measure, unless this kind of query needs its own."""
        name = measure_needed(query[0], self._chosen)
        if name and name not in self._rankers:
            measure = pkgutil.resolve_name(name)()
            self._rankers.setdefault(name, Ranker(self.melodies, measure, *self._options))
        return self._rankers[name]

    def _hits(
        self, queries: Sequence[Voiced], top: int, threads: int | None, scheduler: str | None
    ) -> list[Hit]:
        check_at_least(1, top, "top")
        hits: list[Hit] = []
        for ranker, run in groupby(queries, self.ranker_for):
            # Dask or another measure may leave cycles behind.
            acyclic = scheduler is None and ranker.measure.in_bulk().score_pairs
            with collector_paused() if acyclic else nullcontext():
                found = find_hits(ranker, list(run), Preset(top), threads, scheduler)
                hits += chain.from_iterable(found)
        return hits


def _is_harmony(queries: Sequence[Voiced]) -> bool:
    return getattr(queries[0][0], "role", None) == "harmony"


def read_queries(
    query: Source, usual: Voices, reading: Reading, *, or_chords: bool = False
) -> list[Voiced]:
    """Read any source, or a typed contour. With ``or_chords``, it may have only chord charts."""
    if isinstance(query, str) and query.startswith(contour.PREFIX):
        return [[contour.Contour.parse(query)]]
    try:
        return list(query_rows(query, usual, reading).by_piece())
    except OnlyChordsError:
        if not or_chords:
            raise
    return list(read_voices(query, "harmony", **reading).by_piece())


def search(
    query: Source,
    source: Source,
    *,
    top: int = 10,
    measure: MeasureChoice = "default",
    neighbours: bool = True,
    exhaustive: bool | None = None,
    where: Where = (),
    aligned: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Hits:
    """Return the ``top`` best hits in ``source`` for each melody of ``query``, however weak.

    Parameters
    ----------
    query : Source
        Any source, or a contour such as ``contour:*UUDR``. A contour and a recording each have
        their own measure. Chords without notes, such as ``chords:Dm7 G7 | C``, search by harmony.
    source : Source
        The collection to search, or an index of it.
    top : int, default 10
        How many hits to return for each query.
    measure : str, path or Measure, default "default"
        A measure's name, a model file, or your own `Measure`. Settings follow a colon.
    neighbours : bool, default True
        Let the default measure reorder the hits by their likeness to one another, which finds
        distant variants through close ones. The best hit stays first.
    exhaustive : bool, optional
        Whether to score every melody in full, rather than filter them first. By default the default
        measure filters a collection of more than 4,000.
    where : list of str, or mapping, optional
        Search only the melodies that meet conditions such as ``"origin=Ireland"``.
    aligned : bool, default False
        Put each hit's aligned notes in the JSON and the table.
    threads : int, optional
        By default, one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers share the queries. They must see an index at
        the same path as this process does.
    **reading
        ``unfold``, ``voice``, ``track`` and ``strict``: see `Reading`.

    Returns
    -------
    Hits
        Each `Hit` has an ``id``, a ``score``, an ``evalue`` and its ``alignment`` with the query.

    Examples
    --------
    >>> search("abc:GAB G GAB G Bc d2 Bc d2", "builtin:demo", top=1)[0].id.split("/")[0]
    'frere-jacques'
    """
    scorer = find_measure(measure)
    # The queries come first, so that a bad one is refused before a long wait.
    queries = read_queries(query, scorer.voices, reading, or_chords=measure == "default")
    if measure == "default" and _is_harmony(queries):
        measure, scorer = "chords", find_measure("chords")
    if isinstance(queries[0][0], contour.Contour) and measure not in ("default", "contour"):
        raise InputError("a contour has no pitches or rhythm for this measure", place="measure")
    searcher = Searcher(
        source,
        measure="default" if measure == "default" else scorer,
        neighbours=neighbours,
        exhaustive=exhaustive,
        where=where,
        **reading,
    )
    return Hits(searcher._hits(queries, top, threads, scheduler), aligned)
