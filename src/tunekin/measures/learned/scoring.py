"""The two alignments of a pair, and the score that they make together.

The *whole* alignment is global, and suits two versions of one tune. The *part* alignment is local,
and suits a fragment, or tunes that share only a strain. Each of two hypotheses, "the same tune" and
"one lies in the other", weighs both alignments and the lengths, and the likelier one counts.
"""

import operator
from collections.abc import Mapping
from functools import reduce
from itertools import pairwise

import numpy as np

from tunekin.algorithms.learning.neural import Array
from tunekin.algorithms.pairwise.gaps import Gaps, Mode
from tunekin.algorithms.pairwise.lanes import Aligner, Turned
from tunekin.core.arrays import Ints, Pairs, owners_of
from tunekin.measures.learned.symbols import Forms
from tunekin.measures.learned.transpositions import Turns

CHANNELS = {
    "whole": ("pitch", "interval", "length", "phrase", "position"),
    "part": ("pitch", "interval", "ratio"),
}
MODES: dict[str, Mode] = {"whole": "global", "part": "local"}
_TYPICAL_PART_MATCH = 20
"""Small enough that the local scores of most unrelated pairs fit a byte."""


class View:
    """One of the two alignments: its tables, rounded to bytes for the kernel."""

    def __init__(self, name: str, weights: Mapping[str, Array]) -> None:
        self.channels = CHANNELS[name]
        tables = [weights[f"{name}.{channel}"] for channel in self.channels]
        surcharge, extend = weights[f"{name}.gaps"].tolist()
        highest = sum(max(table.max(), 0) for table in tables) + 2 * extend
        lowest = sum(min(table.min(), 0) for table in tables)
        self.scale = float(120 / max(highest, -lowest, surcharge + extend))
        if name == "part":
            typical = sum(np.median(np.diag(table)) for table in tables)
            self.scale = min(self.scale, float(_TYPICAL_PART_MATCH / max(typical, 0.1)))
        gaps = Gaps(round(self.scale * (surcharge + extend)), round(self.scale * extend))
        rounded = [np.rint(self.scale * table) for table in tables]
        self.aligner = Aligner(rounded, gaps, MODES[name], period=12)
        self.gaps = Gaps(gaps.open / self.scale, gaps.extend / self.scale)

    def score(
        self, queries: Forms, targets: Forms, turns: Turns, pairs: Pairs | None = None
    ) -> Turned:
        """Score these pairs of forms, or else all."""
        ours = queries.sequences(self.channels)
        if pairs is None:
            found = self.aligner.score_turned(ours, targets.blocks(self.channels), turns)
        else:
            found = self.aligner.score_pairs(ours, targets.sequences(self.channels), pairs, turns)
        return Turned(found.scores / np.float32(self.scale), found.turns)

    def traces(self, queries: Forms, targets: Forms, turns: Turns, pairs: Pairs) -> list[Ints]:
        """Return the best path of each pair of forms, by the numbers of their melodies' notes."""
        sides = queries.sequences(self.channels), targets.sequences(self.channels)
        trace, offsets = self.aligner.trace_pairs(*sides, pairs, turns)
        notes, owners = np.empty(trace.shape, np.int64), owners_of(offsets)
        for side, (forms, chosen) in enumerate(zip((queries, targets), pairs, strict=True)):
            notes[:, side] = forms.notes[forms.offsets[chosen][owners] + trace[:, side]]
        notes[trace < 0] = -1
        return [notes[first:end] for first, end in pairwise(offsets.tolist())]

    def cells(self, queries: Forms, query: int, targets: Forms, target: int, turn: int) -> Array:
        sides = queries.sequences(self.channels)[query], targets.sequences(self.channels)[target]
        cells = self.aligner.cells(*sides, turn)
        cells /= np.float32(self.scale)
        return cells


def length_pairs(queries: Forms, targets: Forms, pairs: Pairs) -> tuple[Array, Array]:
    """Return the shorter and the longer length of each pair."""
    ours = queries.lengths[pairs.queries].astype(np.float32)
    theirs = targets.lengths[pairs.targets].astype(np.float32)
    return np.minimum(ours, theirs), np.maximum(ours, theirs)


def evidence(whole: Array, part: Array, shorter: Array, longer: Array) -> Array:
    """Return the terms that the hypotheses weigh. The first two grow with the two alignments."""
    per_mean, per_shorter = 1 / ((shorter + longer) / 2 + 8), 1 / (shorter + 16)
    log_longer = np.log(longer)
    return np.array(
        [
            np.maximum(whole * per_mean, -1),
            part * per_shorter,
            np.minimum(log_longer - np.log(shorter), 1.1),
            10 * per_shorter,
            3 * log_longer * per_shorter,
            np.ones_like(whole),
        ]
    )


def hypotheses(weights: Mapping[str, Array], terms: Array) -> Array:
    """A matrix product would round a pair's sum according to its place among the others."""
    products = map(np.multiply.outer, weights["hypotheses"].T, terms)
    return reduce(operator.iadd, products)


def identity_bonus(queries: Forms, targets: Forms, pairs: Pairs) -> Array:
    """Lift the very same intervals, and the same rhythm with them, above any near copy.

    Learned tables do not promise that by themselves.
    """
    ours, theirs = pairs
    hashes = zip(queries.fingerprints, targets.fingerprints, strict=True)
    same = np.add(*(own[ours] == other[theirs] for own, other in hashes), dtype=np.float32)
    return same * (queries.lengths[ours].clip(max=40) / 16).astype(np.float32)
