"""Learning the default measure's tables from families of tunes.

Each step scores a batch of tunes against one another, and moves every table entry and gap cost so
that a tune's relatives outrank the strangers that came closest. A score is a sum along the best
alignment, so its slope is a count of what that alignment used.
"""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from tunekin.algorithms.learning.neural import Array
from tunekin.algorithms.learning.optimiser import Optimiser
from tunekin.algorithms.pairwise.lane_kernel import NO_TURN
from tunekin.algorithms.pairwise.traceback import best_path
from tunekin.core.arrays import Ints, Pairs
from tunekin.core.collection import Collection, Columns
from tunekin.core.errors import InputError
from tunekin.core.labels import positions_by_label
from tunekin.core.melody import Melody
from tunekin.core.runtime.progress import track
from tunekin.io.storage.models import ModelFile
from tunekin.measures.learned import accent_training, scoring
from tunekin.measures.learned.measure import KIND, LearnedMeasure
from tunekin.measures.learned.scoring import CHANNELS, View
from tunekin.measures.learned.symbols import SIZES, Forms
from tunekin.measures.learned.transpositions import likeliest_turns, turns_to_try
from tunekin.simulation import degrading

_FAMILIES_A_BATCH = 80
_MEMBERS_A_BATCH = 3
_FRAGMENT_SHARE = 0.4
_PATHS_A_STEP = 500
_LONGEST = 300
_MOST_STRANGERS = 400
_RATE = 0.04


def _ties(channel: str) -> list[Ints]:
    """Say which entries of a table share a parameter: first coarsely, then in symmetric pairs.

    An entry is the sum of its parameters, so that a rare pair of symbols borrows from its like.
    """
    a, b = np.indices((SIZES[channel],) * 2)
    low, high = np.minimum(a, b), np.maximum(a, b)
    if channel == "pitch":
        apart = np.minimum((a - b) % 12, (b - a) % 12)
        return [apart, (low // 12 * 5 + high // 12) * 7 + apart]
    if channel == "position":
        return [np.minimum(high - low, 12)]
    apart = abs(a % 11 - b % 11) if channel == "phrase" else high - low
    unknown = {"interval": 25, "ratio": 13, "length": 11}.get(channel)
    return [np.where(high == unknown, 7, apart.clip(max=6)), low * len(a) + high]


class _Parameters:
    """The free numbers behind the tables."""

    def __init__(self) -> None:
        self.ties = {f"{v}.{c}": _ties(c) for v, channels in CHANNELS.items() for c in channels}
        # The optimiser treats what it takes for a bias plainly, without decay.
        self.values: dict[str, Array] = {}
        for table, ties in self.ties.items():
            for level, tie in enumerate(ties):
                self.values[f"{table}.{level}.bias"] = np.zeros(tie.max() + 1)
            coarse = self.values[f"{table}.0.bias"]
            if table.endswith("pitch"):
                coarse[:] = [1.2, -1, -0.6, -0.7, -0.9, -0.7, -1.5]
            else:
                coarse[:] = np.linspace(0.25, -0.4, len(coarse)) * (np.arange(len(coarse)) != 7)
        self.values |= {f"{view}.gaps.bias": np.array([2.0, 0.9]) for view in CHANNELS}
        self.values["hypotheses.bias"] = np.array([[6.0, 1, 2, 0, 0, 0], [1, 7, 0, 0, 0, -2.5]]) / 3

    def weights(self) -> dict[str, Array]:
        weights = {
            table: sum(self.values[f"{table}.{level}.bias"][tie] for level, tie in enumerate(ties))
            for table, ties in self.ties.items()
        }
        weights |= {f"{view}.gaps": self.values[f"{view}.gaps.bias"] for view in CHANNELS}
        weights["hypotheses"] = 3 * self.values["hypotheses.bias"]
        return {name: np.asarray(values, np.float32) for name, values in weights.items()}

    def gradients(self, slopes: Mapping[str, Array]) -> dict[str, Array]:
        """Turn slopes with respect to the weights into those of the parameters."""
        gradients = {f"{name}.bias": slope for name, slope in slopes.items()}
        for table, ties in self.ties.items():
            for level, tie in enumerate(ties):
                gradients[f"{table}.{level}.bias"] = np.bincount(tie.ravel(), slopes[table].ravel())
        return gradients

    def constrain(self) -> None:
        """Gaps cost something, and a better alignment never lowers a score."""
        for view in CHANNELS:
            self.values[f"{view}.gaps.bias"].clip(0.1, out=self.values[f"{view}.gaps.bias"])
        self.values["hypotheses.bias"][:, :2] = self.values["hypotheses.bias"][:, :2].clip(0)


def fit_weights(
    melodies: Collection, families: Sequence[Hashable | None], *, steps: int, seed: int
) -> dict[str, Array]:
    """Return all the weights of the default measure. A family of None is unknown."""
    usable = melodies.columns.lengths > 1
    members = positions_by_label(family if usable[n] else None for n, family in enumerate(families))
    groups = [group for group in members.values() if len(group) > 1]
    if len(groups) < 2:
        raise InputError("training needs at least two families with two melodies or more each")
    random = np.random.default_rng(seed)
    labelled = melodies.take(np.concatenate(list(members.values())))
    accents = accent_training.fit_accents(labelled, random)
    parameters = _Parameters()
    optimiser = Optimiser(parameters.values, decay=0)
    for step in track(range(steps), "Learning scores"):
        batch, labels = _draw_batch(melodies, groups, random)
        slopes = _loss_slopes(parameters.weights(), Forms.of(batch, accents), labels, random)
        optimiser.step(parameters.gradients(slopes), _RATE * min(1, 1.5 * (1 - step / steps)))
        parameters.constrain()
    weights = accents | parameters.weights()
    strangers = melodies.take([group[0] for group in groups[:_MOST_STRANGERS]])
    return weights | {"hypotheses": _standardised(weights, strangers)}


def _standardised(weights: Mapping[str, Array], strangers: Collection) -> Array:
    """Rescale the hypotheses so that unrelated tunes score 0, give or take 1."""
    measure = LearnedMeasure(ModelFile(KIND, arrays=weights))
    forms = measure.prepare(strangers)
    scores = measure.score_all(forms, forms)[np.triu_indices(len(strangers), 1)]
    hypotheses = weights["hypotheses"].copy()
    hypotheses[:, -1] -= np.median(scores)
    return hypotheses / np.float32(max(scores.std(), 1.5))


def _draw_batch(
    melodies: Collection, groups: Sequence[list[int]], random: np.random.Generator
) -> tuple[Columns, Ints]:
    """Return tunes and fragments of them, as people's files would have them, and their families."""
    sizes = np.minimum([len(group) for group in groups], 6)
    count = min(_FAMILIES_A_BATCH, len(groups))
    batch: list[Melody] = []
    labels: list[int] = []
    for family in random.choice(len(groups), count, replace=False, p=sizes / sizes.sum()):
        chosen = random.permutation(groups[family])[:_MEMBERS_A_BATCH].tolist()
        tunes = [melodies[position].excerpt(0, _LONGEST) for position in chosen]
        batch += [_as_filed(tune, random) for tune in tunes]
        if random.random() < _FRAGMENT_SHARE:
            batch.append(_fragment(tunes[0], random))
        labels += [family] * (len(batch) - len(labels))
    return Columns.of(batch), np.array(labels)


def _as_filed(melody: Melody, random: np.random.Generator) -> Melody:
    if random.random() < 0.4:
        return melody
    melody = degrading.without_phrases(melody, random)
    if random.random() < 0.03:
        return degrading.without_rhythm(melody, random)
    if random.random() < 0.3:
        return degrading.without_metre(melody, random)
    return degrading.degraded_at_random(melody, random)


def _fragment(melody: Melody, random: np.random.Generator) -> Melody:
    length = int(random.integers(10, 40))
    first = int(random.integers(max(1, len(melody) - length))) if random.random() < 0.6 else 0
    fragment = degrading.without_phrases(melody.excerpt(first, first + length), random)
    if random.random() < 0.65:
        return degrading.as_sung(fragment, random, random.uniform(0.5, 1.5))
    if random.random() < 0.25:
        return degrading.without_rhythm(fragment, random)
    return degrading.degraded_at_random(fragment, random)


def _loss_slopes(
    weights: Mapping[str, Array], forms: Forms, labels: Ints, random: np.random.Generator
) -> dict[str, Array]:
    views = {name: View(name, weights) for name in CHANNELS}
    lengths = scoring.length_pairs(forms, forms, Pairs.all_of(len(forms.owners), len(forms.owners)))
    turns = turns_to_try(likeliest_turns(forms.pitch_profiles, forms.pitch_profiles), *lengths)
    # The scores are symmetric, so half the pairs will do: those with the shorter form as query.
    ranks = np.argsort(np.argsort(forms.lengths))
    wanted = ranks[:, None] < ranks
    raw, best_turns = {}, {}
    for name, view in views.items():
        tried = np.where(wanted, turns[name], NO_TURN)
        raw[name], best_turns[name] = view.score(forms, forms, tried)
    terms = scoring.evidence(raw["whole"], raw["part"].clip(0), *lengths)
    both = scoring.hypotheses(weights, terms)
    scores = np.where(wanted, both.max(axis=0), both.max(axis=0).T)

    paired = np.full((forms.count,) * 2, -np.inf, np.float32)
    owners = np.ix_(forms.owners, forms.owners)
    np.maximum.at(paired, owners, scores)
    pulls = _ranking_slopes(paired, labels)[owners] * (scores == paired[owners]) * wanted
    by_hypothesis = pulls * (both.argmax(axis=0) == np.arange(2)[:, None, None])
    slopes = {"hypotheses": np.tensordot(by_hypothesis, terms, ([1, 2], [1, 2]))}
    for term, (name, view) in enumerate(views.items()):
        per_point = np.where(terms[term] > -1, terms[term] / np.where(raw[name], raw[name], 1), 0)
        pull = np.tensordot(weights["hypotheses"][:, term], by_hypothesis, 1) * per_point
        used = _path_counts(view, forms, best_turns[name], pull, random)
        slopes |= {f"{name}.{part}": counts for part, counts in used.items()}
    return slopes


def _ranking_slopes(scores: Array, labels: Ints) -> Array:
    """The slope of a loss that sets each relative against all strangers, for each pair."""
    related = labels[:, None] == labels
    strangers = np.where(related, -np.inf, scores.astype(np.float64))
    rivalry = np.logaddexp.reduce(strangers, axis=1, keepdims=True)
    wins = np.exp(-np.logaddexp(0, rivalry - scores))
    # The power gives up on relatives that sound nothing alike, which labels often hold.
    misses = related * (1 - np.eye(len(labels))) * (1 - wins) * wins**0.15
    slopes = misses.sum(axis=1, keepdims=True) * np.exp(strangers - rivalry) - misses
    return slopes + slopes.T


def _path_counts(
    view: View, forms: Forms, turns: Array, pulls: Array, random: np.random.Generator
) -> dict[str, Array]:
    """Count the table entries and gaps on a sample of the best paths, weighted by their pulls."""
    chances = np.minimum(1, np.abs(pulls) * _PATHS_A_STEP / (np.abs(pulls).sum() + 1e-30))
    sequences, gaps = forms.sequences(view.channels), np.zeros(2)
    entries, weights = [np.empty((len(view.channels), 0), np.int64)], [np.empty(0)]
    sizes = np.array([SIZES[channel] for channel in view.channels])
    for query, target in np.argwhere(random.random(pulls.shape) < chances).tolist():
        turn, pull = int(turns[query, target]), pulls[query, target] / chances[query, target]
        cells = view.cells(forms, query, forms, target, turn)
        trace = best_path(cells, view.gaps, view.aligner.mode).trace
        gapped = trace.min(axis=1) < 0
        skipped = np.count_nonzero(gapped)
        gaps -= pull * (skipped - np.count_nonzero(gapped[1:] & gapped[:-1])), pull * skipped
        ours, theirs = trace[~gapped].T
        turned = view.aligner.turned(sequences[target], turn)
        entries.append(sequences[query][:, ours] * sizes[:, None] + turned[:, theirs])
        weights.append(np.full(len(ours), pull))
    used, weighed = np.hstack(entries), np.concatenate(weights)
    return {"gaps": gaps} | {
        channel: np.bincount(row, weighed, size * size).reshape(size, size)
        for channel, row, size in zip(view.channels, used, sizes, strict=True)
    }
