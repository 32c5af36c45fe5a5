"""The default predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numba import njit

from tunekin.algorithms.learning.neural import Array
from tunekin.core.arrays import Floats, Ints, offsets_of, runs_of
from tunekin.core.collection import Collection, Columns
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody
from tunekin.core.runtime.blas import serial_blas
from tunekin.prediction.neural.fitting import fit_weights
from tunekin.prediction.neural.network import (
    SHAPES,
    Cues,
    scores_of_notes,
    softmax,
)
from tunekin.prediction.neural.timing import steadied
from tunekin.prediction.protocol import over_all_pitches

# A long melody is heard in stretches, each with a run-up, so that memory stays flat.
_STRETCH, _RUN_UP, _HEARD_AT_ONCE = 2048, 512, 8192
# The share of belief kept for music unlike the training corpus, and how many notes it is worth.
# These give the least surprise on a mix of piano music and German, Chinese and Irish tunes.
_FIRST_DOUBT, _DOUBT_NOTES = 0.22, 2
_VAGUE_RANGE = 20  # Semitones.


@dataclass(frozen=True, eq=False)
class NeuralPredictor:
    """Predicts from learned style and from the melody's own key, metre and repeats.

    Attributes
    ----------
    weights : mapping or None
        Without weights, `fit` starts from nothing. With them, it adapts them to the corpus.
    from_scratch : bool
        Make `fit` start from nothing even so.
    epochs : int
        Passes over the corpus in `fit`. Zero means 10 from nothing, and 4 to adapt.
    seed : int
    """

    weights: Mapping[str, Array] | None = field(default=None, repr=False)
    from_scratch: bool = False
    epochs: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.epochs, self.seed) < 0:
            raise InputError("epochs and seed cannot be negative")
        if self.weights is not None and (
            {name: values.shape for name, values in self.weights.items()} != SHAPES
            or not all(np.isfinite(values).all() for values in self.weights.values())
        ):
            raise InputError("the weights do not fit this version's network; train it again")

    @serial_blas
    def fit(self, corpus: Collection) -> Self:
        start, melodies = None if self.from_scratch else self.weights, list(map(steadied, corpus))
        weights = fit_weights(start, melodies, epochs=self.epochs, seed=self.seed)
        return replace(self, weights=weights, from_scratch=False)

    def predict(self, melody: Melody) -> Floats:
        return self.predict_many([melody])[0]

    @serial_blas
    def predict_many(self, melodies: Sequence[Melody]) -> list[Floats]:
        """Do `predict` for several melodies. They go through the network together."""
        melodies = list(map(steadied, melodies))
        stretches = [
            (min(first, _RUN_UP), m.excerpt(max(first - _RUN_UP, 0), first + _STRETCH))
            if len(m) > _STRETCH
            else (0, m)
            for m in melodies
            for first in range(0, len(m), _STRETCH)
        ]
        starts = offsets_of([len(melody) for _, melody in stretches])[:-1]
        moves = np.vstack([self._moves(stretches[run]) for run in runs_of(starts, _HEARD_AT_ONCE)])
        offsets = offsets_of(list(map(len, melodies)))
        pitches = np.concatenate([melody.pitches for melody in melodies])
        rows = over_all_pitches(moves, pitches)
        doubted = _with_doubt(rows[1:], pitches, offsets)
        return [np.vstack([rows[:1], own]) for own in np.split(doubted, offsets[1:-1])]

    def _moves(self, stretches: Sequence[tuple[int, Melody]]) -> Floats:
        """Predict the notes of each stretch that follow so many of run-up."""
        if self.weights is None or self.from_scratch:
            raise InputError("this network has learned nothing yet; give it a corpus")
        _keep_freed_memory()
        run_ups, melodies = zip(*stretches, strict=True)
        cues = Cues.of(Columns.of(melodies))
        wanted = [range(cues.offsets[-1])]
        if any(run_ups):
            wanted = list(map(range, cues.offsets[:-1] + run_ups, cues.offsets[1:]))
        return softmax(scores_of_notes(self.weights, cues, wanted).astype(np.float64))


def _keep_freed_memory() -> None:
    """Once it has freed one block this large, glibc stops handing smaller ones back to the system.

    Otherwise each batch gets its memory anew, which takes a quarter of the time.
    """
    np.empty(24 << 20, np.uint8)


@njit(cache=True, nogil=True, error_model="numpy")
def _with_doubt(rows: Floats, pitches: Ints, offsets: Ints) -> Floats:
    """Mix in a vaguer guess, by the share of the earlier notes that it explained better."""
    mixed, vague = np.empty_like(rows), np.empty(rows.shape[1])
    for melody in range(len(offsets) - 1):
        doubt, total = _FIRST_DOUBT, 0
        for heard, note in enumerate(range(offsets[melody], offsets[melody + 1]), 1):
            total += pitches[note]
            for pitch in range(len(vague)):
                distance = (pitch - total / heard) / _VAGUE_RANGE
                vague[pitch] = np.sqrt(rows[note, pitch]) / (1 + distance**2) ** 2
            vague /= vague.sum()
            for pitch in range(len(vague)):
                mixed[note, pitch] = rows[note, pitch] + doubt * (vague[pitch] - rows[note, pitch])
            if note + 1 < offsets[melody + 1]:
                odds = rows[note, pitches[note + 1]] / vague[pitches[note + 1]]
                doubt += (doubt / (doubt + (1 - doubt) * odds) - doubt) / (heard + _DOUBT_NOTES)
    return mixed
