"""The earlier moments of a melody that most resemble the present one, and what followed them."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tunekin.core.arrays import Floats, Ints
from tunekin.core.runtime.kernels import inner
from tunekin.prediction.neural.pitch_cues import CANDIDATES, REACH

MOMENTS = 14
MOMENT_CUES = 36
PROPOSALS = 3
"""A moment proposes the pitch that followed it, that interval, and that step of the scale."""

_LOOK_BACK = 512
_AGES = np.log(np.arange(1, _LOOK_BACK + 1)) / 2 - 1
_NEAR = 7  # Lengths that differ by no more than one part in so many agree.
_KINDS = 4  # Agreement in pitch, interval, scale step and length.
# Scale steps that an interval of 0 to 11 semitones usually spans.
_STEPS = (0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6)


@inner()
def _scale_steps(interval: int) -> int:
    return np.sign(interval) * (abs(interval) // 12 * 7 + _STEPS[abs(interval) % 12])


@inner()
def _is_near(ticks: int, other: int) -> bool:
    return _NEAR * abs(ticks - other) <= max(ticks, other)


@inner()
def _agreement_in_time(
    pitches: Ints, onsets: Ints, gaps: Ints, t: int, then: int, shift: int
) -> tuple[float, float]:
    """Compare the last notes with what sounded before note ``then``, however it was divided."""
    same = shifted = 0.0
    weight, s, lag = 0.25, then, onsets[t] + gaps[t] - onsets[then]
    for note in range(t, max(t - 8, -1), -1):
        while s >= 0 and onsets[s] > onsets[note] - lag + gaps[note] // 8:
            s -= 1
        if s < 0:
            break
        same += weight * (pitches[s] == pitches[note])
        shifted += weight * (abs(pitches[s] + shift - pitches[note]) <= 1)
        weight *= 0.8
    return same, shifted


@inner()
def _is_whole(bars: float) -> bool:
    return bars == np.floor(bars)


@inner()
def _agree(agreement: NDArray[np.float32], past: Floats, now: int, reach: int) -> None:
    """Hold the note at ``now`` against each of so many before it."""
    for kind in range(_KINDS):
        own, earlier, slack = past[kind, now], past[kind, now + 1 :], kind == _KINDS - 1
        runs, fast, slow = agreement[0, kind, 1:], agreement[1, kind, 1:], agreement[2, kind, 1:]
        for n in range(reach):
            agrees = _NEAR * abs(earlier[n] - own) <= slack * max(earlier[n], own)
            runs[n] = (runs[n] + np.float32(1)) * np.float32(agrees)
            fast[n] += 0.4 * (agrees - fast[n])
            slow[n] += 0.1 * (agrees - slow[n])


@inner(error_model="numpy")
def _appeal(
    out: Floats, held: NDArray[np.float32], onsets: Floats, reach: int, t: int, due: int, bar: int
) -> None:
    """Score the moment after each earlier note, by how many notes ago. ``onsets`` follow them."""
    for n in range(reach):
        ago = np.uintp(n + 1)
        score = 1.5 * held[1, 0, ago] + 1.2 * held[1, 2, ago] + 0.7 * held[1, 3, ago] - 0.001 * ago
        score += 1.5 * held[2, 0, ago] + held[2, 2, ago] + 0.7 * held[2, 3, ago] + 2.0 * (n == t)
        bars = (due - onsets[ago]) / bar
        in_phase = 0.7 + 0.4 * _is_whole(bars / 2) + 0.3 * _is_whole(bars / 4)
        out[ago] = score + in_phase * _is_whole(bars)


@inner()
def _highest(best: Ints, scores: Floats, reach: int) -> int:
    """List the best moments in order, and count them."""
    found, floor = 0, -np.inf
    for ago in range(1, reach + 1):
        score = scores[np.uintp(ago)]
        if score > floor:
            place = found
            while place and scores[np.uintp(best[np.uintp(place - 1)])] < score:
                best[np.uintp(place)] = best[np.uintp(place - 1)]
                place -= 1
            best[place], found = ago, min(found + 1, MOMENTS)
            floor = scores[best[MOMENTS - 1]] if found == MOMENTS else floor
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def recall(
    offsets: Ints, all_pitches: Ints, all_onsets: Ints, all_gaps: Ints, bar_lengths: Ints
) -> tuple[NDArray[np.float32], Ints]:
    """Return cues by note and moment, and the candidate of each proposal by note, kind and moment.

    The first cue is 1 where there is a moment at all. `CANDIDATES` stands for no proposal.
    """
    cues = np.zeros((len(all_pitches), MOMENTS, MOMENT_CUES), np.float32)
    proposals = np.full((len(all_pitches), PROPOSALS, MOMENTS), CANDIDATES)
    scores, best = np.empty(_LOOK_BACK + 1), np.empty(MOMENTS + 1, np.int64)
    for k in range(len(offsets) - 1):
        notes = slice(offsets[k], offsets[k + 1])
        pitches, onsets, gaps = all_pitches[notes], all_onsets[notes], all_gaps[notes]
        intervals, steps = np.zeros_like(pitches), np.zeros_like(pitches)
        waits, classes, count = np.zeros_like(pitches), np.zeros(12), len(pitches)
        lengths = np.empty(count)
        # The notes backwards, so that those before any note lie in a row. The last is the opening.
        past = np.full((_KINDS + 1, count + 1), np.nan)
        # By how many notes ago: the run of agreements, and their fast and slow fading means.
        agreement = np.zeros((3, _KINDS, min(count, _LOOK_BACK) + 1), np.float32)
        for t in range(count):
            note, due, bar = offsets[k] + t, onsets[t] + gaps[t], bar_lengths[offsets[k] + t]
            if t:
                intervals[t], waits[t] = pitches[t] - pitches[t - 1], onsets[t] - onsets[t - 1]
                steps[t] = _scale_steps(intervals[t])
            for pc in range(12):
                classes[pc] = 0.95 * classes[pc] + (pc == pitches[t] % 12)
            now, lengths[t] = count - 1 - t, np.log2(gaps[t])
            past[0, now], past[3, now], past[_KINDS, now + 1] = pitches[t], gaps[t], onsets[t]
            if t:
                past[1, now], past[2, now] = intervals[t], steps[t]
            reach = min(t + 1, _LOOK_BACK)
            _agree(agreement, past, now, min(t, reach))
            _appeal(scores, agreement, past[_KINDS, now:], reach, t, due, bar)
            found = _highest(best, scores, reach)

            for place in range(found):
                ago, cue = best[place], cues[note, place]
                then, s = t - ago + 1, max(t - ago, 0)
                held, shift = agreement[:, :, ago], pitches[t] - pitches[s]
                lag = due - onsets[then]
                plain_lag = onsets[t] - onsets[s]
                cue[0], cue[1], cue[2] = 1, then == 0, _AGES[ago - 1]
                for kind in range(_KINDS):
                    cue[3 + kind] = 2 * held[0, kind] / (held[0, kind] + 4)
                    cue[7 + kind], cue[11 + kind] = 1.5 * held[1, kind], 2 * held[2, kind]
                for power in range(4):
                    cue[15 + power] = _is_whole(2 * lag / (bar << power))
                cue[19], cue[20], cue[21] = lag == bar, lag == 2 * bar, lag == 4 * bar
                cue[22], cue[23] = lag == 8 * bar, _is_whole(plain_lag / bar)
                cue[24], cue[25] = _agreement_in_time(pitches, onsets, gaps, t, then, shift)
                cue[26], cue[27] = shift == 0, min(abs(shift), 12) / 6
                cue[28], cue[29] = np.sign(shift), shift % 12 == 0
                cue[30] = max(-2.0, min(lengths[then] - lengths[t], 2.0)) / 2
                cue[31] = then > 0 and not _is_near(waits[then], gaps[s])  # A rest came first.
                cue[32] = max(-2.0, min(lengths[s] - lengths[t], 2.0)) / 2
                cue[33], cue[34] = min(abs(intervals[then]), 12) / 6, 4 / (4 + then)
                cue[35] = 1 / (1 + place)

                in_scale = move = intervals[then]
                for other in (move - 1, move + 1):
                    likelier = classes[(pitches[t] + other) % 12]
                    likelier -= classes[(pitches[t] + in_scale) % 12]
                    if likelier > 0 and _scale_steps(other) == steps[then]:
                        in_scale = other
                for kind, proposed in enumerate((pitches[then] - pitches[t], move, in_scale)):
                    if abs(proposed) <= REACH and (then or not kind):
                        proposals[note, kind, place] = proposed + REACH
    return cues, proposals
