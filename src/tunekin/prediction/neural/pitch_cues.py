"""What the earlier notes say about each candidate pitch: key, range and habits."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tunekin.core.arrays import Ints

REACH = 16
"""The candidates lie within this many semitones of the last note."""
CANDIDATES = 2 * REACH + 1
PITCH_CUES = 36

_MARGIN = 2 * REACH  # Lets a candidate beyond MIDI's range index the tables.
_SLOW, _MEDIUM, _FAST = 0.993, 0.9, 0.65


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"nnan", "nsz", "arcp"})
def pitch_cues(offsets: Ints, pitches: Ints, gaps: Ints, strong: Ints) -> NDArray[np.float32]:
    """Return cues by note and candidate. ``strong`` is 1 for a note on a downbeat."""
    cues = np.zeros((len(pitches), CANDIDATES, PITCH_CUES), np.float32)
    size = 128 + 2 * _MARGIN
    for k in range(len(offsets) - 1):
        tune = pitches[offsets[k] : offsets[k + 1]] + _MARGIN
        # Fading counts of pitch classes: slow, medium, fast, on downbeats, and of long notes.
        classes, roots = np.zeros((5, 12)), np.zeros((5, 24), np.float32)
        uses, last_heard = np.zeros(size), np.full(size, -1)
        moves, class_moves = np.zeros((size, CANDIDATES), np.float32), np.zeros((12, 12))
        steps, after_two = np.zeros(CANDIDATES), np.zeros(CANDIDATES)
        lowest = highest = tune[0]
        mean = recent = total = usual_gap = 0.0
        for t, pitch in enumerate(tune):
            note = offsets[k] + t
            lowest, highest, last_heard[pitch] = min(lowest, pitch), max(highest, pitch), t
            total = _SLOW * total + 1
            mean += (pitch - mean) / total
            recent += (pitch - recent) * max(0.2, 1 / (t + 1))
            usual_gap += (gaps[note] - usual_gap) / total
            weight = min(gaps[note] / usual_gap, 4.0)
            fades = (_SLOW, _MEDIUM, _FAST, _SLOW, _SLOW)
            gains = (weight**0.5, 1.0, 1.0, 1.0 * strong[note], max(weight - 1.2, 0.0))
            for row in range(5):
                mass = 0.5
                for pc in range(12):
                    classes[row, pc] = fades[row] * classes[row, pc] + gains[row] * (
                        pc == pitch % 12
                    )
                    mass += classes[row, pc]
                for pc in range(12):
                    roots[row, pc] = roots[row, pc + 12] = 2 * np.sqrt(classes[row, pc] / mass)
            for other in range(lowest, highest + 1):
                uses[other] = _SLOW * uses[other] + (other == pitch)
            if t and abs(pitch - tune[t - 1]) <= REACH:
                moves[tune[t - 1], pitch - tune[t - 1] + REACH] += 1
                class_moves[tune[t - 1] % 12, pitch % 12] += 1
                steps[pitch - tune[t - 1] + REACH] += 1
            after_two[:] = 0
            for s in range(max(1, t - 400), t):
                move = tune[s + 1] - pitch
                if tune[s] == pitch and tune[s - 1] == tune[t - 1] and abs(move) <= REACH:
                    after_two[move + REACH] += 1
            left, left_two, stepped = moves[pitch].sum() + 1, after_two.sum() + 1, steps.sum() + 2
            for c in range(CANDIDATES):
                candidate = pitch + c - REACH
                pc, cue = candidate % 12, cues[note, c]
                for above in range(12):
                    cue[above] = roots[0, np.uintp(pc + above)]
                cue[12], cue[13], cue[14] = roots[1, pc], roots[1, pc + 1], roots[1, pc + 11]
                cue[15], cue[16], cue[17] = roots[2, pc], roots[2, pc + 1], roots[2, pc + 11]
                cue[18], cue[19] = roots[3, pc], roots[4, pc]
                cue[20] = 2 * np.sqrt(uses[candidate] / total)
                if last_heard[candidate] >= 0:
                    cue[21], cue[22] = 1, 3 / (3 + t - last_heard[candidate])
                cue[23] = max(-3.0, min((candidate - mean) / 8, 3.0))
                cue[24] = max(-3.0, min((candidate - recent) / 8, 3.0))
                cue[25] = max(-1.0, min((candidate - highest) / 4, 2.0))
                cue[26] = max(-1.0, min((lowest - candidate) / 4, 2.0))
                cue[27], cue[28] = candidate == tune[0], pc == tune[0] % 12
                cue[29] = candidate == tune[max(t - 1, 0)]
                cue[30] = candidate == tune[max(t - 2, 0)]
                cue[31] = 2 * np.sqrt(moves[pitch, c] / left)
                cue[32] = 2 * np.sqrt(after_two[c] / left_two)
                cue[33] = 2 * np.sqrt(steps[c] / stepped)
                either_way = class_moves[pitch % 12, pc] + class_moves[pc, pitch % 12]
                cue[34] = either_way / (either_way + 2)
                cue[35] = classes[0, pc] > 0
    return cues
