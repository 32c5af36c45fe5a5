"""E-values: how many unrelated tunes of a collection would score as well as a hit does.

Chance depends on the two melodies: on their lengths, their scales, and how much they repeat
themselves. It also depends on what no trait shows, so each query is scored against a panel of the
collection, and the level and spread of those scores enter the estimate.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tunekin.algorithms.learning.neural import Array, Node, Tape
from tunekin.algorithms.learning.null import Null
from tunekin.core.arrays import Floats, Ints, Scores
from tunekin.core.collection import Collection, Columns
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody
from tunekin.core.runtime.blas import serial_blas
from tunekin.measures.traits import pair_traits, traits_of
from tunekin.measures.tries import SHAPE, search_terms, tries_at

SIGNIFICANT = 0.01
"""A hit with a lower E-value counts as better than chance."""
PANEL_SIZE = 256
"""How many tunes of a collection show what chance looks like in it."""

LAYERS = "first", "second"

_TERMS_WITHOUT_NETWORK, _TERMS_WITH_NETWORK = (7, 10), (23, 27)
"""How many terms a pair has, and how many with those of a panel."""
_FARTHEST_SCALES = 12
_RUNNERS_UP, _LEAST_FOR_RUNNERS_UP, _CORRECTION_RANGE = np.arange(4, 24), 200, (0.01, 3)
_LENGTH_RANGE = 6, 400
_HALF_SAY = 60
_RELATED_BEYOND, _SURELY_RELATED_BEYOND = 4.5, 9
_HIGHEST_COUNTED = 2
"""A higher standardised score counts as this one, so that a faint relative moves a panel little."""
_PRIOR_TUNES = 4
_PRIOR_MOMENT = 0.7
_SCORE_STEP = 1 / 8
_LEAST_SPREAD, _MOST_SKEW = 0.5, 1.8
_PANEL_WORTH_A_MODEL = 100
_TAIL_START, _TAIL_DISCOUNT = 7.6, 0.38
"""Songs share stock sections, so past one pair in 2,000 their chords' scores thin out slowly."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """What one measure scores by chance, learned from real unrelated melodies.

    Attributes
    ----------
    mean, log_spread : array of float
        These standardise a score, as weights of the pair's `pair_terms`.
    null : Null
        The chance of a standardised score, given those terms and the `panel_terms`.
    network : mapping of arrays
        Turns a pair's traits into terms. Files of tunekin 0.1 have none, and go by the lengths.
    log_tries : array of float
        How many tries one melody of a collection counts for: see `tunekin.measures.tries`.
    """

    mean: Floats
    log_spread: Floats
    null: Null
    network: Mapping[str, Array] = field(default_factory=dict)
    log_tries: Floats = field(default_factory=lambda: np.zeros(SHAPE))

    def pvalues(
        self, scores: ArrayLike, query: Melody, sample: ArrayLike, panel: Collection, rows: int = 0
    ) -> Floats:
        """Return the chance that an unrelated melody like those of the panel reaches each score.

        ``sample`` holds the query's scores with the panel. For the chance within a lone pair, give
        its other melody as the panel. ``rows`` is the size of the collection, if that is larger.
        """
        return self.many_pvalues([scores], Columns.of([query]), [sample], panel, rows)[0]

    @serial_blas
    def many_pvalues(
        self,
        scores: Sequence[ArrayLike],
        queries: Columns,
        samples: Any,
        panel: Collection,
        rows: int,
    ) -> list[Floats]:
        """Return `pvalues` for several queries. No query changes another's."""
        # Between fixed steps the chance is interpolated, so a long list costs no more than a short.
        places = [np.asarray(own, np.float64) / _SCORE_STEP for own in scores]
        steps = [np.unique(np.concatenate([np.floor(own), np.ceil(own), [0]])) for own in places]
        grid = np.zeros((max(map(len, steps)), len(steps)))
        for column, own in zip(grid.T, steps, strict=True):
            column[: len(own)] = _SCORE_STEP * own
        terms = pair_terms(self.network, queries, panel.columns)
        traits = traits_of(queries), traits_of(panel.columns)
        at_steps, known = self.in_panel(grid, terms, np.asarray(samples), *traits)
        logs, found = np.log(at_steps.clip(1e-300, 1 - 1e-12)), []
        for n, own in enumerate(steps):
            chances = np.exp(np.interp(places[n], own, logs[: len(own), n]))
            tries = tries_at(max(rows, len(panel)) * chances, known[n], self.log_tries)
            found.append(-np.expm1(tries * np.log1p(-chances)))
        return found

    @serial_blas
    def usual_scores(self, queries: Columns, targets: Columns) -> tuple[Floats, Floats]:
        """Return the mean and log spread of each pair's score if unrelated, as query x target."""
        terms = pair_terms(self.network, queries, targets)
        return terms @ self.mean, terms @ self.log_spread

    @serial_blas
    def pair_pvalues(self, scores: ArrayLike, queries: Collection, targets: Collection) -> Floats:
        """Return `pvalues` for many lone pairs at once. ``scores`` are given as query x target."""
        terms = pair_terms(self.network, queries.columns, targets.columns).reshape(
            -1, len(self.mean)
        )
        standardised = (np.ravel(scores) - terms @ self.mean) / np.exp(terms @ self.log_spread)
        covariates = np.column_stack([terms[:, 1:], self._shown(standardised[:, None])])
        return self.null.pvalues(standardised, covariates).reshape(np.shape(scores))

    def _shown(self, standardised: Floats) -> Floats:
        return panel_terms(standardised) if self.network else _moments(standardised)

    def in_panel(
        self, scores: Floats, terms: Floats, samples: Floats, queries: Array, panel: Array
    ) -> tuple[Floats, Floats]:
        """Return each score's mean chance over a query's pairs with its panel, and `search_terms`.

        ``scores`` have a column for each query, and ``queries`` and ``panel`` are traits. A query's
        plain relatives are left out of the mean: they have the very traits that make a high score
        likely, and are no strangers.
        """
        means, spreads = terms @ self.mean, np.exp(terms @ self.log_spread)
        standardised = (samples - means) / spreads
        shown, say = self._shown(standardised), _say(len(panel))
        counted = (standardised < _SURELY_RELATED_BEYOND) | (not self.network)
        counted[~counted.any(axis=1)] = True
        covariates = np.concatenate([terms[..., 1:], shown[:, None].repeat(len(panel), 1)], axis=-1)
        chances = self.null.pvalues((scores[..., None] - means) / spreads, covariates)
        known = say * search_terms(queries, panel, shown[:, 0], shown[:, 1] / (say or 1))
        return (chances * counted).sum(axis=-1) / counted.sum(axis=-1), known

    def to_json(self) -> dict[str, Any]:
        network = {
            name: values.astype(float).round(5).tolist() for name, values in self.network.items()
        }
        moments = {"mean": self.mean.tolist(), "log_spread": self.log_spread.tolist()}
        return moments | {
            "null": self.null.to_json(),
            "network": network,
            "log_tries": self.log_tries.tolist(),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        mean, log_spread = np.array(stored["mean"]), np.array(stored["log_spread"])
        null = Null.from_json(stored["null"])
        sizes = len(mean), len(null.threshold)
        if sizes == _TERMS_WITHOUT_NETWORK and "network" not in stored:
            return cls(mean, log_spread, null)
        if sizes != _TERMS_WITH_NETWORK or null.shape_slopes is None:
            raise InputError("a damaged model file: the parts of its calibration do not fit")
        network = {name: np.array(values, np.float32) for name, values in stored["network"].items()}
        return cls(mean, log_spread, null, network, np.array(stored["log_tries"]))


def pair_terms(network: Mapping[str, Array], queries: Columns, targets: Columns) -> Floats:
    """Return what is known of each pair before it is scored, as query x target x term."""
    both = np.broadcast_arrays(queries.lengths[:, None], targets.lengths)
    query, target = (np.log(np.clip(lengths, *_LENGTH_RANGE) / 50) for lengths in both)
    shorter, apart = np.minimum(query, target), np.abs(query - target)
    square = shorter * shorter
    lengths = shorter, square, square * shorter, apart, np.minimum(apart, 0.7), apart * shorter
    terms = np.stack([np.ones_like(shorter), *lengths], axis=-1)
    if not network:
        return terms
    traits = pair_traits(traits_of(queries)[:, None], traits_of(targets))
    nodes = {name: Node(values) for name, values in network.items()}
    # One product for all would round each query's terms according to its place in the batch.
    hidden = [hidden_terms(Tape(), nodes, own).value for own in traits]
    return np.concatenate([terms, hidden], axis=-1)


def hidden_terms(tape: Tape, nodes: Mapping[str, Node], traits: Array) -> Node:
    values: Any = traits
    for layer in LAYERS:
        values = tape.dense((values, nodes[layer]), shifts=(nodes[f"{layer}_bias"],), relu=True)
    return values


def panel_terms(standardised: Floats) -> Floats:
    """Return what each row of scores with a panel shows. A small panel has little say."""
    say = _say(standardised.shape[-1])
    level, spread, upper = _moments(standardised, _HIGHEST_COUNTED).T
    return np.column_stack([level, say * spread, say * upper, np.full_like(level, say)])


def _say(panel_size: int) -> float:
    return (panel_size - 1) / (panel_size - 1 + _HALF_SAY)


def _moments(standardised: Floats, ceiling: float = np.inf) -> Floats:
    """Return the level, spread and upper spread of each row, without the query's relatives.

    The best score is left out too, or a hit would raise the bar that it must pass.
    """
    highest = standardised.max(axis=-1, keepdims=True)
    kept = standardised < np.minimum(highest, _RELATED_BEYOND)
    standardised = standardised.clip(max=ceiling)
    count, prior = kept.sum(axis=-1) + _PRIOR_TUNES, _PRIOR_TUNES * _PRIOR_MOMENT
    level = (standardised * kept).sum(axis=-1) / count
    deviations = (standardised - level[..., None]) * kept
    squares = deviations * deviations
    spread = np.log((squares.sum(axis=-1) + prior) / count) / 2
    upper = np.log(((squares * deviations.clip(min=0)).sum(axis=-1) + prior) / count) / 3
    return np.stack([level, spread, upper], axis=-1)


@dataclass(frozen=True, eq=False)
class PairChance:
    """What a lone pair scores by chance, given terms that can be read off the pair itself.

    Terms past ``bounds``, the lowest and highest that were seen, count as those.
    """

    null: Null
    bounds: Floats
    usual_scale: float

    @classmethod
    def fit(cls, scores: Floats, terms: Floats) -> Self:
        """Learn from unrelated pairs, with a row of ``terms`` for each."""
        null = Null.fit(scores, terms, share=0.03)
        usual_scale = float(np.median(null.threshold_and_scale(terms)[1]))
        return cls(null, np.quantile(terms, [0.001, 0.999], axis=0), usual_scale)

    def surprises(self, scores: Floats, terms: Floats) -> Floats:
        """Return minus the log of each score's chance. One row of terms may serve for all.

        Past the rarest pairs that a fit can have seen, all pairs gain at one rate. Otherwise a
        slight difference of style would outweigh any difference between two near copies.
        """
        terms = terms.clip(*self.bounds)
        threshold, scale = self.null.threshold_and_scale(terms)
        seen = np.minimum(scores, threshold + _FARTHEST_SCALES * scale)
        rate = (1 + _FARTHEST_SCALES) ** (self.null.shape - 1) / self.usual_scale
        return rate * (scores - seen) - np.log(self.null.pvalues(seen, terms))

    def with_panel(self, scores: Scores, sample: Scores, terms: Callable[[], Floats]) -> Floats:
        """Return each score's chance. A large ``sample`` shows it, and the fit serves a small one.

        ``terms`` gives those of the query with some of the sample, if they are needed.
        """
        say = len(sample) ** 2 / (len(sample) ** 2 + _PANEL_WORTH_A_MODEL**2)
        seen = -np.log(extrapolated_pvalues(scores, sample).clip(1e-300, 1))
        surprises = say * (seen - _TAIL_DISCOUNT * (seen - _TAIL_START).clip(min=0))
        if say < 0.99:
            each = self.surprises(scores[:, None].astype(float), terms())
            surprises -= (1 - say) * np.log(np.exp(-each).mean(axis=1))
        return np.exp(-surprises)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "null": self.null.to_json(), "bounds": self.bounds.tolist()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            Null.from_json(stored["null"]), np.array(stored["bounds"]), stored["usual_scale"]
        )


def held_to_runners_up(pvalues: Floats, rows: int) -> Floats:
    """Correct the chances of the best of so many rows by what the collection itself shows.

    By chance, the k-th best has an E-value near k. The runners-up may be relatives instead, so
    the correction is bounded.
    """
    if rows < _LEAST_FOR_RUNNERS_UP or len(pvalues) <= _RUNNERS_UP[-1]:
        return pvalues
    evalues = rows * np.sort(pvalues)[_RUNNERS_UP].clip(min=1e-300)
    factor = np.exp(np.log((_RUNNERS_UP + 1) / evalues).mean()).clip(*_CORRECTION_RANGE)
    return (pvalues * factor).clip(max=1)


def extrapolated_pvalues(scores: ArrayLike, sample: ArrayLike) -> Floats:
    """Return chances for a measure without a `Calibration`, from the query's own scores.

    The upper scores of the ``sample`` are taken to thin out exponentially. The very best are not
    used, since they may be relatives.

    >>> print(np.log2(extrapolated_pvalues([0, 20], np.log2(1024 / np.arange(1, 1025)))).round())
    [  0. -20.]
    """
    scores, ordered = np.asarray(scores, np.float64), np.sort(np.asarray(sample, np.float64))

    def reaching(score: ArrayLike) -> Any:
        return len(ordered) - np.searchsorted(ordered, score)

    rank = int(np.ceil(len(ordered) ** 0.5 * 0.6))
    high = ordered[-rank]
    lower = ordered[ordered < high]
    if not len(lower):  # Nothing shows how fast the scores thin out.
        return np.where(scores > high, 1, reaching(scores)) / len(ordered)
    low = min(ordered[-min(6 * rank, (len(ordered) + 1) // 2)], lower[-1])
    rate = np.log(reaching(low) / reaching(high)) / (high - low)
    counts = reaching(np.minimum(scores, high)) * np.exp(-rate * (scores - high).clip(min=0))
    return counts / len(ordered)


def chance_of_word(word: Ints, text: NDArray[Any], symbols: int, context: int) -> float:
    """Return the chance of a word at one place, if symbols follow one another as in the text.

    Each of the ``symbols`` is taken to depend on the ``context`` before it. A context that the text
    seldom has falls back on a shorter one.
    """
    shorter_worth = 4  # Sightings.
    chances, codes, asked = np.full(len(word), 1 / symbols), text.astype(np.int64), word
    for order in range(min(context + 1, len(word))):
        if order:  # A code stands for a symbol with those before it.
            codes, asked = codes[:-1] * symbols + text[order:], asked[:-1] * symbols + word[order:]
        counts = np.bincount(codes, minlength=symbols ** (order + 1))
        totals = counts.reshape(-1, symbols).sum(axis=1)[asked // symbols] + shorter_worth
        chances[order:] = (counts[asked] + shorter_worth * chances[order:]) / totals
    return float(chances.prod())


def against_panel(scores: Scores, panel: Scores, notes: int) -> tuple[Floats, Floats]:
    """Return the scores in units of the panel's spread, and the terms of their chance."""
    low, level, high = np.quantile(panel, [0.1, 0.5, 0.9])
    high = min(high, level + _MOST_SKEW * (level - low))  # Or the panel is full of relatives.
    spread, size, doubt = max(high - level, _LEAST_SPREAD), np.log(notes), len(panel) ** -0.5
    terms = size, size * size, np.log(spread), level / notes, doubt
    terms_in_doubt = doubt * np.log(spread), doubt * size
    return (scores - level) / spread, np.array([[*terms, *terms_in_doubt]])
