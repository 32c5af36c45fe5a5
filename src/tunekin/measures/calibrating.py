"""Learning a `Calibration` from the scores of unrelated melodies, in one style or many."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tunekin.algorithms.learning.neural import Array, Node, Tape
from tunekin.algorithms.learning.null import Null
from tunekin.algorithms.learning.optimiser import Optimiser
from tunekin.core.arrays import Bools, Floats, Ints, Scores
from tunekin.core.collection import Collection, Columns
from tunekin.core.melody import Melody
from tunekin.core.runtime.progress import track
from tunekin.measures.chance import (
    LAYERS,
    Calibration,
    hidden_terms,
    pair_terms,
    panel_terms,
)
from tunekin.measures.traits import pair_traits, traits_of
from tunekin.measures.tries import SHAPE, fit_tries
from tunekin.simulation import degrading

LEAST_TUNES = 100

_QUERIES_A_TRIAL, _TARGETS_A_TRIAL = 24, 256
_PANEL_SIZES = 1, 1, 1, 12, 30, 60, 128, 128, 128
_SIZES = 48, 16
_QUANTILES, _PULLS = np.array([0.16, 0.5, 0.9, 0.99]), np.array([1, 1, 2, 8])
_BATCH = 1024
_SMALLER_SEARCHES = 60, 120, 180, 200, 220
"""Where a trial's targets are cut, to serve as smaller collections too."""
_UNKNOWN_STYLE = 0.15, 0.35
"""The mean and spread of the shift in scores that a style outside the trials may bring."""
_SURELY_RELATED = 6.5
"""Pairs that score so many spreads above a query's median are relatives without a label."""


class CalibrationSet(NamedTuple):
    """Melodies of one kind. Those with the same family are related; other pairs rarely are."""

    melodies: Collection
    families: Sequence[Hashable]


class ScoredSample(NamedTuple):
    """Some queries, scored with some targets of one style. Styles are given by their numbers."""

    query_styles: Ints
    target_style: int
    queries: Columns
    targets: Columns
    scores: Scores
    unrelated: Bools

    @property
    def native(self) -> bool:
        return bool((self.query_styles == self.target_style).all())


def run_trials(
    measure: Any, styles: Sequence[CalibrationSet], count: int, seed: int = 0
) -> list[ScoredSample]:
    """Return ``count`` trials. In half of them the queries share the style of the targets."""
    random, trials = np.random.default_rng(seed), []
    for number in track(range(count), "Scoring strangers"):
        turn, own = divmod(number, len(styles))
        asking = random.integers(len(styles), size=_QUERIES_A_TRIAL)
        asking = np.sort(asking) if turn % 2 else np.full_like(asking, own)
        numbers, counts = np.unique(asking, return_counts=True)
        asked = [
            _drawn(styles[n], size, 0.5, random) for n, size in zip(numbers, counts, strict=True)
        ]
        queries = Collection.of(melody for melodies, _ in asked for melody in melodies)
        ours = np.concatenate([families for _, families in asked])
        targets, theirs = _drawn(styles[own], _TARGETS_A_TRIAL, random.choice([0, 0, 0, 1]), random)
        scores = measure.score_all(measure.prepare(queries), measure.prepare(targets))
        unrelated = ours[:, None] != theirs
        trials.append(
            ScoredSample(asking, own, queries.columns, targets.columns, scores, unrelated)
        )
    return trials


def _far_above_the_rest(scores: Scores) -> Bools:
    low, middle, high = np.quantile(scores, [0.16, 0.5, 0.84], axis=1, keepdims=True)
    return scores > middle + _SURELY_RELATED * np.maximum(high - low, np.median(high - low)) / 2


def _drawn(
    style: CalibrationSet, count: int, changed: float, random: np.random.Generator
) -> tuple[Collection, Array]:
    """Return some melodies, of which a share are changed as queries are, and their families."""
    chosen = random.permutation(len(style.melodies))[:count]
    melodies = style.melodies.take(chosen)
    if changed:
        melodies = Collection.of(
            _as_query(melody, random) if random.random() < changed else melody
            for melody in melodies
        )
    return melodies, np.array([style.families[n] for n in chosen.tolist()], object)


def _as_query(melody: Melody, random: np.random.Generator) -> Melody:
    """Return the tune as people ask with it: whole or in part, written, typed, played or sung."""
    if random.random() < 0.55:
        length = int(np.exp(random.uniform(np.log(5), np.log(70))))
        first = int(random.integers(max(1, len(melody) - length)) * random.integers(2))
        melody = melody.excerpt(first, first + length)
    if random.random() < 0.15:
        # Upside down, and with wider steps, a tune is as strange as one of another tradition.
        heights = (melody.pitches - melody.pitches[-1]) * random.choice([-1, -1.4, 1.4])
        pitches = np.rint(64 + heights).clip(0, 127).astype(np.int64)
        melody = replace(melody, pitches=pitches)
    faults = degrading.as_sung, degrading.without_rhythm, degrading.degraded_at_random
    melody = faults[random.choice(3, p=[0.12, 0.08, 0.8])](melody, random)
    return melody if random.random() < 0.2 else degrading.without_phrases(melody, random)


def fit_calibration(
    trials: Sequence[ScoredSample], seed: int = 0, usual_from: Calibration | None = None
) -> Calibration:
    """Learn the usual score of a pair from its traits, and then how far chance strays above it.

    The usual scores may be taken from another calibration, for the sake of models that read them.
    """
    random = np.random.default_rng(seed)
    plain = [t._replace(unrelated=t.unrelated & ~_far_above_the_rest(t.scores)) for t in trials]
    network = usual_from.network if usual_from else _fit_network(plain, random)
    terms = [pair_terms(network, t.queries, t.targets).astype(np.float32) for t in trials]
    mean, log_spread = (
        (usual_from.mean, usual_from.log_spread) if usual_from else _fit_moments(plain, terms)
    )
    rows = (
        _with_panels(trial, (trial.scores - own @ mean) / np.exp(own @ log_spread), own, random)
        for trial, own in zip(plain, terms, strict=True)
    )
    table = np.vstack([part for parts in rows for part in parts])
    null = Null.fit(table[:, 0], table[:, 1:], share=0.05, one_shape=False)
    by_pair = Calibration(mean, log_spread, null, network)
    searches = [
        search
        for trial, own in zip(trials, terms, strict=True)
        for search in _searches(by_pair, trial, own)
    ]
    found = np.reshape(searches, (-1, 1 + SHAPE[1]))
    return replace(by_pair, log_tries=fit_tries(found[:, 0], found[:, 1:]))


def _fit_network(trials: Sequence[ScoredSample], random: np.random.Generator) -> dict[str, Array]:
    """Train it to give some quantiles of a pair's score. What it learns on the way is kept."""
    ones, others, scores = _pairs_of(trials)
    scores = (scores - scores.mean()) / scores.std()
    traits = np.vstack([traits_of(side) for t in trials for side in (t.queries, t.targets)])
    sizes = pair_traits(traits[0], traits[0]).size, *_SIZES, len(_QUANTILES)
    weights = {}
    for layer, inputs, outputs in zip((*LAYERS, "out"), sizes, sizes[1:], strict=False):
        weights[layer] = random.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)
        weights[f"{layer}_bias"] = np.full(outputs, 0.5, np.float32)
    optimiser, steps = Optimiser(weights, decay=0.05), max(2 * len(scores) // _BATCH, 300)
    for step in track(range(steps), "Learning chance"):
        batch = random.integers(len(scores), size=_BATCH)
        tape, nodes = Tape(), {name: Node(values) for name, values in weights.items()}
        hidden = hidden_terms(tape, nodes, pair_traits(traits[ones[batch]], traits[others[batch]]))
        guesses = tape.dense((hidden, nodes["out"]), shifts=(nodes["out_bias"],))
        slopes = _PULLS * ((guesses.value > scores[batch, None]) - _QUANTILES)
        tape.backward(guesses, slopes.astype(np.float32))
        optimiser.step({n: node.gradient for n, node in nodes.items()}, 0.01 * (1 - step / steps))
    return {name: values for name, values in weights.items() if not name.startswith("out")}


def _pairs_of(trials: Sequence[ScoredSample]) -> list[Array]:
    """Return each unrelated pair's melodies, numbered through all trials, and its score."""
    parts, first = [], 0
    for trial in trials:
        rows, columns = trial.unrelated.nonzero()
        others = first + len(trial.queries) + columns
        parts.append((first + rows, others, trial.scores[trial.unrelated]))
        first += len(trial.queries) + len(trial.targets)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _fit_moments(
    trials: Sequence[ScoredSample], all_terms: Sequence[Array]
) -> tuple[Floats, Floats]:
    pairs = zip(trials, all_terms, strict=True)
    terms = np.vstack([own[trial.unrelated][::5] for trial, own in pairs]).astype(np.float64)
    scores = np.concatenate([trial.scores[trial.unrelated][::5] for trial in trials])
    mean = np.linalg.lstsq(terms, scores, 1e-4)[0]
    errors = scores - terms @ mean
    log_spread = np.linalg.lstsq(terms, np.log(np.abs(errors) + 0.05 * errors.std()), 1e-4)[0]
    log_spread[0] += np.log((errors / np.exp(terms @ log_spread)).std())
    return mean, log_spread


def _with_panels(
    trial: ScoredSample, standardised: Floats, terms: Array, random: np.random.Generator
) -> Iterator[Array]:
    """Yield rows of a standardised score and its covariates.

    Each half of the targets is the panel of the other, so that no score foretells itself. A lone
    pair has no panel to go by, so it must be ready for two melodies of one unknown style.
    """
    halves = np.array_split(np.arange(len(trial.targets)), 2)
    sizes = [size for size in _PANEL_SIZES if size > 1 or trial.native]
    for tried, others in (halves, halves[::-1]):
        panel = others[: random.choice(sizes)]
        shown = panel_terms(standardised[:, panel])
        rows, columns = trial.unrelated[:, tried].nonzero()
        pairs = rows, tried[columns]
        shifts = random.normal(*_UNKNOWN_STYLE, len(rows)) / len(panel)
        yield np.column_stack([standardised[pairs] + shifts, terms[pairs][:, 1:], shown[rows]])


def _searches(chance: Calibration, trial: ScoredSample, terms: Array) -> Iterator[Floats]:
    """Yield the best hit's E-value at one try a melody, and the terms of each search.

    Only labels count as relatives here, since users meet the unlabelled ones too.
    """
    everyone, asking = np.arange(len(trial.targets)), traits_of(trial.queries)
    for members in filter(len, [everyone, *np.split(everyone, _SMALLER_SEARCHES)[:-1]]):
        panel = traits_of(trial.targets)[members]
        for query in np.flatnonzero(trial.unrelated[:, members].all(axis=1))[:, None]:
            pairs = np.ix_(query, members)
            scores = trial.scores[pairs].astype(np.float64)
            chances, known = chance.in_panel(
                scores.max(keepdims=True), terms[pairs], scores, asking[query], panel
            )
            yield np.append(len(members) * chances, known)
