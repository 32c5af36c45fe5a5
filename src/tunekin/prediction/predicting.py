"""Each note's surprise and uncertainty, and what was expected in its place."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Unpack

import numpy as np

from tunekin.core.arrays import Floats, Ints, runs_of
from tunekin.core.collection import Collection
from tunekin.core.encodings import pitch_name
from tunekin.core.errors import InputError, InputWarning
from tunekin.core.melody import Melody
from tunekin.core.methods import Settings
from tunekin.core.metre import QUARTER
from tunekin.core.reading import Reading
from tunekin.core.result import Result, Row, Table
from tunekin.core.runtime.progress import track
from tunekin.core.runtime.threads import map_threads
from tunekin.io.sources import Source, read
from tunekin.prediction.implication import ImplicationRealization
from tunekin.prediction.methods import DEFAULT, Method, find_predictor, target_of
from tunekin.prediction.protocol import (
    PITCHES,
    Predictor,
    distributions_of_many,
    entropy_bits,
    information_bits,
    likeliest,
)
from tunekin.prediction.viewpoints import ATTRIBUTES, QUARTERS_OF_STEP, Target

_BATCH_NOTES = 2_400
_COLUMNS = {"pitch": "pitch", "duration": "duration", "onset": "gap"}


@dataclass(frozen=True, eq=False)
class Expectation:
    """What a predictor made of one melody. The first note, with nothing before it, has NaN.

    Attributes
    ----------
    information_bits : array, shape (n,)
        Each note's surprise.
    entropy_bits : array, shape (n + 1,)
        The uncertainty before each note, and after the last.
    candidates, probabilities : array, shape (n + 1, top)
        The most expected pitches (or lengths, in quarter notes) at those moments, best first.
    factors : mapping
        For Implication-Realization, each factor's value for the note that came.
    """

    melody: Melody
    information_bits: Floats
    entropy_bits: Floats
    candidates: Ints | Floats
    probabilities: Floats
    factors: Mapping[str, Floats]

    def columns(self) -> dict[str, list[Any]]:
        """Return one value a note under each name."""
        columns: dict[str, Ints | Floats] = {
            "information_bits": self.information_bits,
            "entropy_bits": self.entropy_bits[:-1],
            "probability": 2**-self.information_bits,
        }
        for rank in range(self.candidates.shape[1]):
            name = f"candidate_{rank + 1}" if rank else "predicted"
            columns[name] = self.candidates[:-1, rank]
            columns[f"{name}_probability"] = self.probabilities[:-1, rank]
        return {name: _listed(values) for name, values in (columns | dict(self.factors)).items()}

    def places(self) -> dict[str, list[Any]]:
        """Return where and what each note is. Seconds need the file to give a tempo."""
        melody = self.melody
        bars, beats = melody.bars_and_beats
        onsets, seconds = melody.onsets / QUARTER, melody.note_seconds()
        return {
            "note": list(range(len(melody))),
            "bar": bars.tolist(),
            "beat": beats.round(3).tolist(),
            "onset": onsets.tolist(),
            "onset_seconds": [None] * len(melody) if seconds is None else seconds[:, 0].tolist(),
            "gap": _listed(np.diff(onsets, prepend=0)),
            "duration": (melody.durations / QUARTER).tolist(),
            "pitch": melody.pitches.tolist(),
        }


def _listed(values: Ints | Floats) -> list[Any]:
    return [None, *[None if value != value else value for value in values[1:].tolist()]]


@dataclass(frozen=True, eq=False)
class Predictions(Result):
    """What a predictor expected of each melody.

    Attributes
    ----------
    expectations : sequence
        For each melody: every note's ``information_bits``, the ``entropy_bits`` before it, and the
        ``candidates`` with their ``probabilities``. The first note has NaN.
    target : {"pitch", "duration", "onset"}
        What was predicted.
    next_only : bool
        Whether the rows are about the note to come.

    Examples
    --------
    >>> predict("abc:CDEFG", top=2).expectations[0].candidates.shape  # And the note to come.
    (6, 2)
    """

    expectations: Sequence[Expectation]
    target: Target = "pitch"
    next_only: bool = False

    view = "expectation"

    def name(self, value: float | None) -> str | None:
        """Write a predicted value for people: a pitch as ``F#4``, a length in quarter notes."""
        if value is None:
            return None
        return pitch_name(int(value)) if self.target == "pitch" else f"{value:.3g}"

    def continuations(self, each: Expectation) -> list[Row]:
        """List the likeliest notes to follow a melody."""
        pairs = zip(each.candidates[-1].tolist(), each.probabilities[-1].tolist(), strict=True)
        return [
            {"rank": rank, _COLUMNS[self.target]: value}
            | ({"name": self.name(value)} if self.target == "pitch" else {})
            | {"probability": probability, "entropy_bits": each.entropy_bits[-1].item()}
            for rank, (value, probability) in enumerate(pairs, 1)
        ]

    def to_rows(self) -> Iterator[Row]:
        for each in self.expectations:
            rows = self.continuations(each) if self.next_only else _rows_of(each)
            yield from ({"id": each.melody.id, **row} for row in rows)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"id": e.melody.id, **e.columns(), **e.places(), "next": self.continuations(e)}
            for e in self.expectations
        ]

    def to_display(self) -> Iterator[Table]:
        if self.next_only:
            yield Table(list(self.to_rows()))
            return
        for each in self.expectations:
            rows = [self._for_people(row, each) for row in _rows_of(each)]
            mean = f": {each.information_bits[1:].mean():.2f} bits a note" if rows[1:] else ""
            yield Table(rows, each.melody.id + mean)

    def _for_people(self, row: Row, each: Expectation) -> Row:
        column = _COLUMNS[self.target]
        expected = [
            f"{self.name(row[name])} {row[f'{name}_probability']:.0%}"
            for name in row
            if row.get(f"{name}_probability") is not None
        ]
        return {
            **{name: row[name] for name in ("note", "bar", "beat")},
            "pitch": pitch_name(row["pitch"]),
            **({} if self.target == "pitch" else {column: row[column]}),
            **{name: row[name] for name in ("information_bits", "entropy_bits", *each.factors)},
            "expected": ", ".join(expected),
        }


def _rows_of(each: Expectation) -> list[Row]:
    columns = each.places() | each.columns()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def predict(
    source: Source,
    *,
    method: Method = DEFAULT,
    corpus: "Source | None" = None,
    settings: Settings | None = None,
    top: int = 3,
    next_only: bool = False,
    threads: int | None = 1,
    **reading: Unpack[Reading],
) -> Predictions:
    """Predict every note of every melody from the notes before it.

    Parameters
    ----------
    source : Source
        The melodies. Each is heard on its own; nothing is learned from the others.
    method : str, path or Predictor, default "neural"
        Also ``ppm``, ``ppm-long``, ``ppm-short``, and from [1]_ ``symchm``, ``ir-basic``,
        ``ir-extended`` and ``ir-adjusted``; or a model file, or your own predictor. Settings follow
        a colon.
    corpus : Source, optional
        Melodies to learn from first.
    settings : mapping, optional
        Attributes of the predictor to change, such as ``{"viewpoints": "interval,degree"}``.
    top : int, default 3
        How many candidates to keep for each note.
    next_only : bool, default False
        Make the rows list the candidates for the note after each melody's last.
    threads : int or None, default 1
        None takes one for each core.
    **reading
        ``unfold``, ``voice``, ``track`` and ``strict``: see `Reading`.

    Returns
    -------
    Predictions
        For each melody, every note's surprise and the pitches that were expected in its place.

    References
    ----------
    .. [1] Pesek et al. (2020). A Comparison of Human and Computational Melody Prediction Through
       Familiarity and Expertise.

    Examples
    --------
    >>> scale = Melody.from_pitches([60, 62, 64, 60, 62, 64, 60, 62, 61])
    >>> int(np.nanargmax(predict(scale).expectations[0].information_bits))
    8
    """
    if not 1 <= top <= len(PITCHES):
        raise InputError(f"expected 1 to {len(PITCHES)}, got {top}", place="top")
    melodies = read(source, **reading)
    known = None if corpus is None else read(corpus, **reading)
    if known is not None and (shared := len(known) - len(without_copies(known, melodies))):
        message = f"{shared:,} of the corpus's melodies are also predicted, and will seem too easy"
        warnings.warn(message, InputWarning, stacklevel=2)
    predictor = find_predictor(method, known, settings)

    def expect(positions: Ints) -> list[Expectation]:
        batch = list(melodies.take(positions))
        distributions = distributions_of_many(predictor, batch)
        return [_expect(predictor, *each, top) for each in zip(batch, distributions, strict=True)]

    # Melodies of one length take their steps together. No batch depends on the files' order.
    order = np.lexsort((melodies.fingerprints, melodies.lengths))
    batches = [order[run] for run in runs_of(melodies.lengths[order].cumsum(), _BATCH_NOTES)]
    heard = map_threads(expect, batches, threads)
    by_length = list(chain.from_iterable(track(heard, "Predicting", len(batches))))
    expectations = [by_length[place] for place in np.argsort(order).tolist()]
    return Predictions(expectations, target_of(predictor), next_only)


def without_copies(corpus: Collection, melodies: Collection) -> Collection:
    """Return the corpus less the melodies that have the very intervals of one of these."""
    asked = set(map(intervals_key, melodies))
    return corpus.take(np.flatnonzero([intervals_key(melody) not in asked for melody in corpus]))


def intervals_key(melody: Melody) -> bytes:
    """Return something that only a melody's copies, in any key, share with it."""
    return np.diff(melody.pitches).astype(np.int8).tobytes()


def _expect(predictor: Predictor, melody: Melody, rows: Floats, top: int) -> Expectation:
    target = target_of(predictor)
    information, entropy = information_bits(rows, ATTRIBUTES[target](melody)), entropy_bits(rows)
    best = likeliest(rows, top)
    probabilities = np.take_along_axis(rows, best, axis=1)
    information[0] = entropy[0] = probabilities[0] = np.nan
    return Expectation(
        melody,
        information,
        entropy,
        best if target == "pitch" else QUARTERS_OF_STEP[best],
        probabilities,
        predictor.realised_factors(melody) if isinstance(predictor, ImplicationRealization) else {},
    )
