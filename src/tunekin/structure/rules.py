"""Lerdahl and Jackendoff's grouping preference rules, as scores for the parts of a tree.

References
----------
Lerdahl and Jackendoff (1983). A Generative Theory of Tonal Music, chapter 3.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from tunekin.core import features
from tunekin.core.arrays import Floats, Ints
from tunekin.core.collection import Columns
from tunekin.core.metre import Level
from tunekin.structure.cues import SAME_GAP, bar_times, log_gaps, nearby

_OPENING = 8  # Two groups are parallel if this many of their first notes are alike.
_POINTS = 4
_SAME_LENGTH = 0.1  # In doublings.
_NOTES_A_BAR = 5  # Assumed where the metre is unknown.
_USUAL_NOTES_A_BAR = 2.5, 10  # Fuller or emptier bars are a matter of notation, and are rescaled.
# These two keep the trees in step with the segmenter's phrases.
_WHOLE_PHRASE = 0.5
_CROSSES_PHRASE = -1.5


class Weights(NamedTuple):
    """How much each preference counts. ``python -m benchmarks.grouping_weights`` sets them."""

    # A boundary is as strong as a phrase is likely to start there, plus proximity and change.
    after_longest_note: float = 1.37
    at_leap: float = 0.72
    on_beat: float = 0.41
    # A group's edges should be stronger than anything inside it, and it should not be tiny.
    contrast: float = 1.06
    one_note: float = -1.85
    two_notes: float = -0.72
    # Its halves should be symmetrical and parallel.
    imbalance: float = -1.6
    equal_halves: float = 0.57
    parallel_halves: float = 0.14
    # Or it stays flat: a quick run may, but not several bars.
    flat: float = 0.04
    flat_notes: float = 1.56
    flat_bars: float = -2.67


class Surface(NamedTuple):
    """What the rules need to know of each note of a melody.

    ``times`` is in bars, and has one more value, for the end.
    """

    strengths: Floats
    phrases: Floats
    times: Floats
    steps: Ints
    gaps: Floats


def surfaces(columns: Columns, phrases: Floats, weights: Weights) -> list[Surface]:
    """Describe each melody. ``phrases`` is the probability that each note starts a phrase."""
    gaps, steps, bars = log_gaps(columns), features.intervals(columns), bar_times(columns)
    strengths = _strengths(columns, phrases, weights)
    return [
        Surface(strengths[own], phrases[own], _times(bars[own], gaps[own]), steps[own], gaps[own])
        for own in map(slice, columns.offsets[:-1], columns.offsets[1:])
    ]


def _times(bars: Floats, gaps: Floats) -> Floats:
    elapsed = bars - bars[0]
    if np.isnan(elapsed[0]) or (np.diff(elapsed) <= 0).any():
        return np.append(0, np.cumsum(2**gaps)) / _NOTES_A_BAR
    # The last note, or a rest, fills the bar up to where the upbeat would come again.
    times = np.append(elapsed, np.floor(elapsed[-1] + 1e-6) + 1)
    density = len(bars) / times[-1]
    return times * density / np.clip(density, *_USUAL_NOTES_A_BAR)


def _strengths(columns: Columns, phrases: Floats, weights: Weights) -> Floats:
    gaps, leaps = log_gaps(columns), np.abs(features.intervals(columns))
    longest = nearby(columns, gaps, -1) - np.fmax(nearby(columns, gaps, -2), gaps)
    widest = leaps - np.fmax(nearby(columns, leaps, -1), nearby(columns, leaps, 1))
    levels = features.metric_levels(columns)
    likely = phrases.clip(1e-4, 1 - 1e-3)
    return np.nan_to_num(
        np.log(likely / (1 - likely)) / 3
        + weights.after_longest_note * longest.clip(0, 2)
        + weights.at_leap * widest.clip(0, 5) / 5
        + weights.on_beat * np.where(levels == Level.UNKNOWN, 0, Level.BEAT - levels) / 2
    )


@njit(cache=True, nogil=True)
def rule_scores(surface: Surface, cuts: Ints, weights: Weights) -> tuple[Floats, Floats, Floats]:
    """Score the spans between the given cuts, their splits, and leaving them flat.

    The three charts are those that `charts.inside_outside` takes.
    """
    side = len(cuts)
    spans, flats = np.zeros((side, side)), np.zeros((side, side))
    strengths, phrases = np.full(side, np.inf), np.ones(side)  # Nothing outdoes the two ends.
    for i in range(1, side - 1):
        strengths[i], phrases[i] = surface.strengths[cuts[i]], surface.phrases[cuts[i]]
    lengths = np.zeros((side, side))
    for i in range(side):
        strongest, likeliest = -np.inf, 0.0  # Of the boundaries inside the span.
        for j in range(i + 1, side):
            notes = cuts[j] - cuts[i]
            lengths[i, j] = lengths[j, i] = np.log2(surface.times[cuts[j]] - surface.times[cuts[i]])
            spans[i, j] = weights.one_note * (notes == 1) + weights.two_notes * (notes == 2)
            if j - i > 1:
                spans[i, j] += (
                    weights.contrast * min(max(min(strengths[i], strengths[j]) - strongest, 0), 2)
                    + _CROSSES_PHRASE * max(likeliest - min(phrases[i], phrases[j]), 0)
                    + _WHOLE_PHRASE * phrases[i] * phrases[j] * (1 - likeliest)
                )
            flats[i, j] = (
                weights.flat
                + weights.flat_notes * np.log2(notes / 4)
                + weights.flat_bars * max(lengths[i, j], 0)
            )
            strongest, likeliest = max(strongest, strengths[j]), max(likeliest, phrases[j])
    return spans, _split_weights(surface, cuts, lengths, weights), flats


@njit(cache=True, nogil=True, error_model="numpy")
def _split_weights(surface: Surface, cuts: Ints, lengths: Floats, weights: Weights) -> Floats:
    """There are far more splits than spans, so each weight is put together from those of spans."""
    side, equal = len(cuts), np.exp(weights.equal_halves)
    splits, powers = np.empty((side, side, side)), np.ones((2, side, side))
    parallel, alike = np.ones((_OPENING + 1, _POINTS * _OPENING)), np.ones((_OPENING + 1, side))
    for n in range(1, _OPENING):
        for points in range(_POINTS * n + 1):
            likeness = (points / _POINTS / n) ** 3 * n / (n + 1)
            parallel[n + 1, points] = np.exp(weights.parallel_halves * likeness)
    for i in range(side):
        for j in range(i + 1, side):
            powers[0, i, j] = powers[0, j, i] = np.exp(weights.imbalance * lengths[i, j])
            powers[1, i, j] = powers[1, j, i] = 1 / powers[0, i, j]
    for i in range(side):
        for cut in range(i + 1, side - 1):
            points, most = 0, min(cuts[cut] - cuts[i], len(surface.steps) - cuts[cut])
            for n in range(1, _OPENING):
                points += _points(surface, cuts[i] + n, cuts[cut] + n) if n < most else 0
                alike[n + 1, cut] = parallel[n + 1, points] if n < most else alike[n, cut]
        for j in range(i + 2, side):
            for left in range(1, j - i):
                k = np.uintp(i + left)
                excess = lengths[i, k] - lengths[j, k]
                longer, shorter = (
                    powers[0, i, k] * powers[1, j, k],
                    powers[1, i, k] * powers[0, j, k],
                )
                weight = (longer if excess > 0 else shorter) * alike[_OPENING, k]
                splits[i, j, k] = weight * (equal if abs(excess) < _SAME_LENGTH else 1.0)
            for near in range(max(i + 1, j - _OPENING + 1), j):
                shared = min(cuts[j] - cuts[near], _OPENING)
                splits[i, j, near] *= alike[shared, near] / alike[_OPENING, near]
    return splits


@njit(cache=True, nogil=True, inline="always")
def _points(surface: Surface, here: int, there: int) -> int:
    """Say how alike the steps to two notes are, in time and in pitch, up to `_POINTS`."""
    ours, theirs = surface.steps[np.uintp(here)], surface.steps[np.uintp(there)]
    in_time = abs(surface.gaps[np.uintp(here - 1)] - surface.gaps[np.uintp(there - 1)]) < SAME_GAP
    return 2 * in_time + ((ours * theirs > 0) | (ours == theirs)) + (abs(ours - theirs) <= 1)
