"""All that the engine may ask of a measure, with an answer for one that has none of its own."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from tunekin.core.arrays import Floats, Ints, Pairs, Scores
from tunekin.core.collection import Collection
from tunekin.core.errors import InputError
from tunekin.core.match import Match
from tunekin.core.measure import Measure, Query
from tunekin.core.melody import Melody
from tunekin.core.reading import Voices
from tunekin.measures.chance import extrapolated_pvalues

_ON_PREPARED_ROWS = (
    *("prepare", "prepare_queries", "take", "score_many", "score_all"),
    *("copies", "pvalues", "link_scores"),
)


class Filter(Protocol):
    """Picks the rows of one collection that are worth a measure's time."""

    def candidates(self, queries: Any, count: int) -> Iterable[Ints]:
        """Yield the positions of about ``count`` rows for each query, or more if it is unsure."""


class Panel(NamedTuple):
    """Rows of the searched collection, chosen by content, that show what chance looks like in it.

    ``scores`` are one query's with ``melodies``, which are also given as ``prepared``.
    """

    scores: Scores
    melodies: Collection
    prepared: Any
    rows: int
    """How many rows the whole collection has."""

    def places_for(self, length: int) -> float:
        """Return at how many places of a usual row a query so long could start: one at least."""
        return max(np.maximum(self.melodies.lengths - length + 1, 0).mean(), 1)


class Readied(list[Melody]):
    """Targets for `FullMeasure.locate` that ``measure`` has already prepared, with the query."""

    def __init__(self, targets: Iterable[Melody], measure: object, query: Any, own: Any) -> None:
        super().__init__(targets)
        self.measure, self.prepared = measure, (query, own)


class FullMeasure:
    """A `Measure` with every optional member.

    Inherit from it and give `prepare`, either `score_many` or `score_all`, and whatever else you
    can do better. An object that does not inherit from it is asked for the same members.

    Attributes
    ----------
    symmetric : bool
        Whether prepared queries and targets can change places, which halves the work for a matrix.
    voices : {"melody", "all", "harmony"}
        The rows of each piece that it meets, unless the user names others.
    panel_size : int
        How many rows `pvalues` wants to see.
    least_panel : int
        A smaller collection cannot show what chance looks like, so the demo tunes join its panel.
    link_scores : callable or None
        Quick scores among prepared targets, near 0 for strangers with a spread of 1. A measure
        that has them lets likeness flow between neighbours.
    judge_all : callable or None
        For a measure whose chance depends on each pair. It takes what `score_all` does, and gives
        those scores and a second array, whose values then go to `pvalues` in their place.

    Examples
    --------
    >>> class SameLength(FullMeasure):
    ...     symmetric = True
    ...     def prepare(self, targets):
    ...         return targets.lengths
    ...     def score_all(self, queries, targets):
    ...         return -np.abs(queries[:, None] - targets)
    >>> tunes = read(["abc:CDE", "abc:CDEFG"])
    >>> SameLength().score_many(tunes[0], SameLength().prepare(tunes)).tolist()
    [0.0, -2.0]
    """

    symmetric = False
    voices: Voices = "melody"
    panel_size = 4096
    least_panel = 50
    link_scores: Callable[[Any, Any], Scores] | None = None
    judge_all: Callable[[Any, Any], tuple[Scores, Scores]] | None = None

    def prepare(self, targets: Collection) -> Any:
        """Do the work that every query shares, such as encoding and packing."""
        raise NotImplementedError

    def prepare_queries(self, queries: Sequence[Query]) -> Any:
        """Encode queries for `score_all`. By default they are melodies, encoded as targets are."""
        return self.prepare(Collection.of(cast(Sequence[Melody], queries)))

    def take(self, prepared: Any, positions: Ints) -> Any:
        """Return some of the prepared targets, or None if they must be prepared afresh."""
        return None

    def score_all(self, queries: Any, targets: Any) -> Scores:
        """Return the scores as query x target."""
        raise NotImplementedError

    def score_many(self, query: Melody, targets: Any) -> Floats:
        """Return one query's scores."""
        return self.score_all(self.prepare_queries([query]), targets)[0].astype(np.float64)

    def copies(self, query: Any, targets: Any) -> Ints | int:
        """Give 2 for each target that is the query again, and 1 if only its rhythm differs.

        Neighbours cannot move those from their places.
        """
        return 0

    def filter(self, targets: Collection) -> Filter | None:
        """Return what spares it most of a large collection. With None it scores every row."""
        return None

    def locate(self, query: Query, targets: Sequence[Melody]) -> list[list[Match]]:
        """Return each target's matches, the best first.

        A match's ``evalue``, if given, is its chance in this one pair. By default the matches are
        the default measure's.
        """
        from tunekin.measures.learned.measure import LearnedMeasure

        return LearnedMeasure().locate(query, targets)

    def pvalues(self, query: Query, scores: Scores, panel: Panel) -> Floats:
        """Return the chance that one unrelated row reaches each score."""
        return extrapolated_pvalues(scores, panel.scores)

    def in_bulk(self) -> "Bulk":
        """Return what does the same for a batch of queries. A wrapper never takes this over."""
        return Bulk(self)


class Bulk:
    """A measure's members for a batch of queries. These ask it for one query after another.

    Attributes
    ----------
    score_pairs : callable or None
        Scores some pairs of prepared queries and targets. With it, queries that each have their
        own shortlist are scored together.
    joined : callable or None
        Joins prepared targets, so that several threads can prepare one collection.
    """

    score_pairs: Callable[[Any, Any, Pairs], Scores] | None = None
    joined: Callable[[Sequence[Any]], Any] | None = None

    def __init__(self, measure: FullMeasure) -> None:
        self._measure = measure

    def link_scores(self, targets: Any, seeds: Ints, pools: Ints) -> Scores:
        """Link each row of ``seeds`` with that of ``pools``, as query x seed x member of a pool."""
        take, link_scores = self._measure.take, self._measure.link_scores
        assert link_scores
        each = zip(seeds, pools, strict=True)
        return np.array(
            [link_scores(take(targets, own), take(targets, pool)) for own, pool in each]
        )

    def pvalues(
        self, queries: Sequence[Query], scores: Sequence[Scores], panel: Panel
    ) -> list[Floats]:
        """The ``panel`` has a row of scores for each query."""
        panels = (panel._replace(scores=own) for own in panel.scores)
        return list(map(self._measure.pvalues, queries, scores, panels))

    def locate(
        self, queries: Sequence[Query], targets: Sequence[Sequence[Melody]]
    ) -> list[list[list[Match]]]:
        return list(map(self._measure.locate, queries, targets))


def completed(measure: Measure[Any]) -> FullMeasure:
    """Return the measure with every member that the engine asks for."""
    if not isinstance(measure, _Completed) and _overrules_score_all(measure):
        return _Rescored(measure)
    return measure if isinstance(measure, FullMeasure) else _Completed(measure)


def _overrules_score_all(measure: Any) -> bool:
    """Whether it has a `score_many` of its own, and a `score_all` that it only takes over."""
    if not hasattr(measure, "score_all"):
        return False
    single, bulk = (_owner(measure, name) for name in ("score_many", "score_all"))
    if single is not bulk:
        return bulk is not measure
    own_first = [getattr(single, "__dict__", {}), *map(vars, type(single).__mro__)]
    nearest = next((own for own in own_first if "score_many" in own or "score_all" in own), {})
    return "score_many" in nearest and "score_all" not in nearest


def _owner(measure: Any, method: str) -> Any:
    """Return the object that a method belongs to, which a wrapper may have forwarded it from."""
    return getattr(getattr(measure, method), "__self__", measure)


class _Completed(FullMeasure):
    """A user's measure. Its own members hide the defaults."""

    def __init__(self, measure: Measure[Any]) -> None:
        self._measure = measure
        for name in dir(FullMeasure):
            if not name.startswith("_") and name != "in_bulk" and hasattr(measure, name):
                setattr(self, name, getattr(measure, name))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._measure,)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_measure"), name)

    def prepare_queries(self, queries: Sequence[Query]) -> Any:
        return super().prepare_queries(queries) if "score_all" in vars(self) else queries

    def score_all(self, queries: Any, targets: Any) -> Scores:
        rows = [np.asarray(self.score_many(query, targets)) for query in queries]
        if any(row.shape != rows[0].shape or row.ndim != 1 for row in rows):
            raise self.misbehaved()
        return np.array(rows, np.float32)

    def misbehaved(self) -> InputError:
        place = f"{type(self._measure).__name__}.score_many"
        return InputError("expected one finite score for each target", place=place)


class _PreparedOnDemand:
    """Melodies, prepared on demand for a measure and for the one that it is built on."""

    def __init__(self, melodies: Collection, measure: Measure[Any]) -> None:
        self.melodies, self._measure = melodies, measure

    @cached_property
    def own(self) -> Any:
        return self._measure.prepare(self.melodies)

    @cached_property
    def inherited(self) -> Any:
        base = _owner(self._measure, "score_all")
        return self.own if base is self._measure else base.prepare(self.melodies)


class _Rescored(_Completed):
    """A wrapper or subclass that changes the scores, and keeps the rest of another measure."""

    def __init__(self, measure: Measure[Any]) -> None:
        super().__init__(measure)
        self._taken_over = {name: vars(self).pop(name, None) for name in _ON_PREPARED_ROWS}
        self.symmetric, self.judge_all = False, None
        self.link_scores = self._link_scores if self._taken_over["link_scores"] else None

    def prepare(self, targets: Collection) -> _PreparedOnDemand:
        return _PreparedOnDemand(targets, self._measure)

    def prepare_queries(self, queries: Sequence[Query]) -> _PreparedOnDemand:
        return self.prepare(Collection.of(cast(Sequence[Melody], queries)))

    def take(self, prepared: _PreparedOnDemand, positions: Ints) -> _PreparedOnDemand:
        return self.prepare(prepared.melodies.take(positions))

    def score_many(self, query: Melody, targets: _PreparedOnDemand) -> Floats:
        return self._measure.score_many(query, targets.own)

    def score_all(self, queries: _PreparedOnDemand, targets: _PreparedOnDemand) -> Scores:
        return super().score_all(queries.melodies, targets)

    def copies(self, query: _PreparedOnDemand, targets: _PreparedOnDemand) -> Ints | int:
        copies = self._taken_over["copies"]
        return cast(Ints, copies(query.inherited, targets.inherited)) if copies else 0

    def pvalues(self, query: Query, scores: Scores, panel: Panel) -> Floats:
        pvalues = self._taken_over["pvalues"] or super().pvalues
        prepared = panel.prepared and panel.prepared.inherited
        return pvalues(query, scores, panel._replace(prepared=prepared))

    def _link_scores(self, queries: _PreparedOnDemand, targets: _PreparedOnDemand) -> Scores:
        link_scores: Any = self._taken_over["link_scores"]
        return cast(Scores, link_scores(queries.inherited, targets.inherited))


def checked_scores(measure: FullMeasure, queries: Any, targets: Any, count: int) -> Scores:
    """Return `score_all` for ``count`` targets, and refuse what a user's measure gets wrong."""
    scores = measure.score_all(queries, targets)
    if isinstance(measure, _Completed) and not (
        scores.shape[1] == count and np.isfinite(scores).all()
    ):
        raise measure.misbehaved()
    return scores
