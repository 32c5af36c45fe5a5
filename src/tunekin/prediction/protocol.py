"""What a predictor must offer, and the arithmetic of its distributions."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tunekin.core.arrays import Floats, Ints
from tunekin.core.collection import Collection
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody

PITCHES = np.arange(128)
_DISTANCES = np.abs(PITCHES[:, None] - PITCHES)
_NEARNESS = 1 / (1 + (_DISTANCES / 5) ** 2) ** 2


@runtime_checkable
class Predictor(Protocol):
    """Says what pitch to expect. Any class with this method is a predictor.

    Examples
    --------
    >>> class Blind:
    ...     def predict(self, melody):
    ...         return np.full((len(melody) + 1, 128), 1 / 128)
    >>> predict("abc:CDE", method=Blind()).expectations[0].information_bits.tolist()
    [nan, 7.0, 7.0]
    """

    def predict(self, melody: Melody) -> Floats:
        """Return probabilities of the 128 MIDI pitches, in ``len(melody) + 1`` rows.

        Row ``i`` is for note ``i`` and depends only on the notes before it. The last row is for
        the note that would come next.
        """


@runtime_checkable
class Trainable(Predictor, Protocol):
    """A predictor that can learn from a corpus, and so can be cross-validated."""

    def fit(self, corpus: Collection) -> Predictor:
        """Return a predictor that has learned from these melodies. This one stays as it is."""


def distributions_of_many(predictor: Predictor, melodies: Sequence[Melody]) -> list[Floats]:
    """Run a predictor on several melodies: at once, if it has a ``predict_many`` for that."""
    if predict_many := getattr(predictor, "predict_many", None):
        return predict_many(melodies)
    return [distributions_of(predictor, melody) for melody in melodies]


def distributions_of(predictor: Predictor, melody: Melody) -> Floats:
    """Run a predictor, which may be a user's own, and check what it gives."""
    rows = np.asarray(predictor.predict(melody), np.float64)
    shape = (len(melody) + 1, len(PITCHES))
    if rows.shape != shape or not rows.min() > 0 or np.abs(rows.sum(axis=1) - 1).max() > 1e-4:
        raise InputError(
            f"{type(predictor).__name__}.predict must return {shape[0]} rows of {shape[1]} "
            "probabilities, each above zero, that sum to one",
            place=melody.id,
        )
    return rows


def information_bits(distributions: Floats, outcomes: Ints) -> Floats:
    """Return each note's surprise: -log2 of the probability that its row gave it."""
    return -np.log2(distributions[np.arange(len(outcomes)), outcomes])


def entropy_bits(distributions: Floats) -> Floats:
    """Return each row's uncertainty: the surprise to be expected."""
    return -np.vecdot(distributions, np.log2(distributions))


def likeliest(distributions: Floats, count: int) -> Ints:
    """Return each row's most expected pitches, best first. Ties go to the lower."""
    left, best = distributions.copy(), np.empty((len(distributions), count), np.int64)
    for rank in range(count):  # For the few that are wanted, this is much faster than sorting.
        best[:, rank] = left.argmax(axis=1)
        left[np.arange(len(left)), best[:, rank]] = -1
    return best


def over_all_pitches(moves: Floats, pitches: Ints, rest: float = 1e-3) -> Floats:
    """Turn weights of the moves after each note into the rows that `Predictor.predict` gives.

    ``moves`` has a column for each interval from ``-reach`` to ``reach``. The pitches out of reach
    share ``rest``, and the first note is a blind guess.
    """
    reach = moves.shape[1] // 2
    padded = np.zeros((len(pitches), len(PITCHES) + 2 * reach))
    windows = sliding_window_view(padded, 2 * reach + 1, axis=1, writeable=True)
    windows[np.arange(len(pitches)), pitches] = moves
    near = padded[:, reach:-reach]
    rows = np.full((len(pitches) + 1, len(PITCHES)), 1 / len(PITCHES))
    far = np.multiply(_NEARNESS[pitches], near == 0, out=rows[1:])
    far *= rest / far.sum(axis=1, keepdims=True)
    near *= (1 - rest) / near.sum(axis=1, keepdims=True)
    far += near
    return rows
