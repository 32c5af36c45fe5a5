"""What the rest of the tune says about a boundary, given a first guess at all of them.

Where the music repeats, its boundaries repeat. Phrases also tend to have one length and to start
at one place in the bar. Row ``i`` describes the place just before note ``i``.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tunekin.core import features
from tunekin.core.arrays import Floats, Ints
from tunekin.core.collection import Columns
from tunekin.structure.cues import SAME_GAP, bar_times, log_gaps, melody_means, nearby

REACH = 160
"""Notes further apart than this are not compared, so time grows in step with length."""

HOPELESS = 0.01
"""A place that is less likely than this gets no cues, and is not looked at again."""

_NEGLIGIBLE = 0.02  # A guess this low says nothing about other places.
_FAINT = 0.3  # Nor does an echo this weak.
_BINS_A_DOUBLING = 32
_BINS = 8 * _BINS_A_DOUBLING
_ECHO_CUES, _LENGTH_CUES, _BAR_CUES = 10, 14, 7


def context_cues(columns: Columns, guesses: Floats) -> NDArray[np.float32]:
    """Return the cues of repetition and phrase length. ``guesses`` are probabilities."""
    gaps, steps, offsets = log_gaps(columns), features.intervals(columns), columns.offsets
    cues = np.zeros((2 * _ECHO_CUES + _LENGTH_CUES + _BAR_CUES, len(guesses)))
    _fill(cues, offsets, steps, gaps, bar_times(columns), guesses)
    around = {shift: nearby(columns, guesses, shift) for shift in range(-5, 6)}
    before = np.fmax.reduce([around[shift] for shift in range(-5, 0)])
    after = np.fmax.reduce([around[shift] for shift in range(1, 6)])
    neighbours = [*(around[shift] for shift in range(-2, 3)), before, after]
    neighbours += [guesses - np.fmax(before, after), melody_means(columns, guesses)]
    return np.vstack([cues, neighbours], dtype=np.float32).T


@njit(cache=True, nogil=True)
def _fill(
    cues: Floats, offsets: Ints, steps: Ints, gaps: Floats, bars: Floats, guesses: Floats
) -> None:
    for melody in range(len(offsets) - 1):
        notes = slice(offsets[melody], offsets[melody + 1])
        own = cues[:, notes]
        _echoes(own, steps[notes], gaps[notes], guesses[notes], 1.0)
        _echoes(own[_ECHO_CUES:], steps[notes], gaps[notes], guesses[notes], 0.0)
        _lengths(own[2 * _ECHO_CUES :], gaps[notes], guesses[notes])
        _bar_mates(own[2 * _ECHO_CUES + _LENGTH_CUES :], bars[notes], guesses[notes])


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _echoes(cues: Floats, steps: Ints, gaps: Floats, guesses: Floats, pitch_weight: float) -> None:
    """Compare what follows each place, and what precedes it, with every other place."""
    count = len(steps)
    ahead, behind = np.zeros(count + 1), np.zeros(count + 1)
    rhythm, pitch = np.zeros(count + 1), np.zeros(count + 1)
    weights, echoing = np.full((2, count), 1e-3), np.empty(count, np.int64)
    for lag in range(2, min(count, REACH)):
        pairs = count - lag
        for i in range(pairs):
            rhythm[i] = 1.0 if abs(gaps[i] - gaps[np.uintp(i + lag)]) < SAME_GAP else 0.4
            apart = abs(steps[i] - steps[np.uintp(i + lag)])
            pitch[i] = 1 - pitch_weight * (0.0 if apart == 0 else 0.15 if apart == 1 else 0.7)
        ahead[pairs], pitch[pairs] = 0, 1
        for i in range(pairs - 1, -1, -1):
            ahead[i] = rhythm[i] * pitch[i + 1] * (0.15 + 0.85 * ahead[i + 1])
        heard = 0
        for i in range(pairs):
            behind[i + 1] = rhythm[i] * pitch[i] * (0.15 + 0.85 * behind[i])
            # No processor could predict a branch here.
            in_doubt = max(guesses[i], guesses[np.uintp(i + lag)]) >= HOPELESS
            echoing[np.uintp(heard)] = i
            heard += (max(ahead[i], behind[i]) >= _FAINT) & in_doubt
        for n in range(heard):
            early, late = np.uintp(echoing[n]), np.uintp(echoing[n] + lag)
            starts, ends = ahead[early], behind[early]
            start_weight, end_weight = starts**4, ends**4
            for here, there in ((early, late), (late, early)):
                cues[0, here] += start_weight * guesses[there]
                cues[1, here] += end_weight * guesses[there]
                weights[0, here] += start_weight
                weights[1, here] += end_weight
                cues[2, here] = max(cues[2, here], starts - ends)
                cues[3, here] = max(cues[3, here], ends - starts)
                cues[4, here] = max(cues[4, here], starts * guesses[there])
                cues[5, here] = max(cues[5, here], ends * guesses[there])
                cues[6, here] = max(cues[6, here], starts * (1 - guesses[there]))
            cues[7, late] = max(cues[7, late], starts)
        cues[8, lag] = ahead[0]  # The opening comes back,
        cues[9, pairs] = behind[pairs]  # or the ending is foretold.
    for i in range(count):
        cues[0, i] /= weights[0, i]
        cues[1, i] /= weights[1, i]


@njit(cache=True, nogil=True)
def _bin(time: float) -> int:
    return min(max(int(_BINS_A_DOUBLING * np.log2(time) + 0.5), 1), _BINS - 2)


@njit(cache=True, nogil=True)
def _lengths(cues: Floats, gaps: Floats, guesses: Floats) -> None:
    """Hold the phrases that would end and start at each place against the tune's other phrases."""
    count = len(gaps)
    times, chances = np.zeros(count + 1), np.ones(count + 1)  # The melody's end is a boundary too.
    for i in range(count):
        times[i + 1], chances[i] = times[i] + 2 ** gaps[i], guesses[i]
    durations, sizes, spacings = np.zeros(_BINS), np.zeros(REACH + 1), np.zeros(_BINS)
    total = mean_duration = mean_size = 1e-9
    for i in range(count):
        if chances[i] < _NEGLIGIBLE:
            continue
        unbroken = 1.0  # The chance that no boundary lies between i and j.
        for j in range(i + 1, min(count + 1, i + REACH // 2)):
            if chances[j] < _NEGLIGIBLE:
                continue
            length, both = _bin(times[j] - times[i]), chances[i] * chances[j]
            for spread in (-1, 0, 1):
                durations[length + spread] += both * unbroken / (1 + abs(spread))
                spacings[length + spread] += both / (1 + abs(spread))
            sizes[j - i] += both * unbroken
            total += both * unbroken
            mean_duration += both * unbroken * length
            mean_size += both * unbroken * (j - i)
            unbroken *= 1 - chances[j]
    mean_duration, mean_size = mean_duration / total, mean_size / total
    for i in range(count):
        if chances[i] < HOPELESS:
            continue
        for side, step in ((0, -1), (6, 1)):
            unbroken = 1.0
            for j in range(i + step, min(max(i + step * REACH // 2, -1), count + 1), step):
                if chances[j] < _NEGLIGIBLE:
                    continue
                length, size = _bin(abs(times[j] - times[i])), abs(j - i)
                nearest = chances[j] * unbroken
                own = chances[i] * nearest
                cues[side, i] += nearest * size
                cues[side + 1, i] += nearest * (length - mean_duration)
                cues[side + 2, i] += nearest * size / mean_size
                cues[side + 3, i] += nearest * (durations[length] - own) / total
                cues[side + 4, i] += nearest * (sizes[size] - own) / total
                spaced = chances[j] * (spacings[length] - chances[i] * chances[j]) / total
                cues[side + 5, i] = max(cues[side + 5, i], spaced)
                unbroken *= 1 - chances[j]
        cues[12, i] = cues[0, i] + cues[6, i]
        cues[13, i] = abs(cues[1, i] - cues[7, i])


@njit(cache=True, nogil=True)
def _bar_mates(cues: Floats, bars: Floats, guesses: Floats) -> None:
    """Collect the guesses that lie a whole number of bars from each place."""
    count = len(bars)
    for i in range(count):
        if np.isnan(bars[i]) or guesses[i] < HOPELESS:
            for cue in range(_BAR_CUES):
                cues[cue, i] = np.nan
            continue
        first, end = max(0, i - REACH), min(count, i + REACH)
        covered = bars[end - 1] - bars[first] + 1
        for j in range(first, end):
            apart = abs(bars[j] - bars[i])
            whole = int(apart + 0.5)
            if whole > 0 and abs(apart - whole) < 0.01:
                for cycle in range(1, 5):
                    if whole % cycle == 0:
                        cues[cycle - 1, i] += guesses[j] * cycle / max(covered - cycle, 1.0)
                if whole in (1, 2, 4):
                    cues[4 + whole // 2, i] += guesses[j]
