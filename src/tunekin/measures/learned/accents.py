"""Where the strong beats and the phrases of a melody fall, judged from its notes.

Many files have no bar lines, or wrong ones, and few have phrase marks. A small network listens for
both. It takes written bar lines as one more cue, which it has learned to doubt.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunekin.algorithms.learning.neural import Array, Node, Tape, logistic
from tunekin.core import features
from tunekin.core.arrays import Floats, Ints, offsets_of, runs_of
from tunekin.core.collection import Columns
from tunekin.core.runtime.blas import serial_blas
from tunekin.core.runtime.kernels import inner, kernel

_STEPS = 12
"""Steps of the time grid in a melody's median onset gap."""
_PERIODS = np.array([1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32])
"""The lengths of beats, bars and phrases to listen for, in median gaps."""
_WRITTEN_GAPS = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12])
_LONGEST_GAP = 24
_NOTES_A_RUN = 2_000  # Their cues stay within the processor's cache.
_REACH = 4 * int(_PERIODS[-1] * _STEPS)
_NEAR_CUES, _METRE_CUES = 28, 6
CUES = _NEAR_CUES + _METRE_CUES + 5 * len(_PERIODS)
SHAPES = {"hidden": (CUES, 48), "hidden_bias": (48,), "out": (48, 5), "out_bias": (5,)}
"""The outputs are whether a note reaches each of four metric levels, and its place in a phrase."""


class Accents(NamedTuple):
    """Both run from 0 to 1: from off the beat to the downbeat, and through the phrase."""

    strengths: Array
    phrase_places: Array


@serial_blas
def find_accents(columns: Columns, weights: Mapping[str, Array]) -> Accents:
    nodes = {name: Node(weights[name]) for name in SHAPES}
    heard = [listen(Tape(), nodes, cues).value for cues in _cues_in_runs(columns)]
    chances = logistic(np.concatenate(heard))
    return Accents(chances[:, :4] @ np.full(4, 0.25, np.float32), chances[:, 4])


def listen(tape: Tape, nodes: Mapping[str, Node], cues: Array) -> Node:
    hidden = tape.dense((cues, nodes["hidden"]), shifts=(nodes["hidden_bias"],), relu=True)
    return tape.dense((hidden, nodes["out"]), shifts=(nodes["out_bias"],))


def marked_phrase_places(columns: Columns) -> Floats:
    """Each note's place in time in its marked phrase, from 0 to 1; NaN in an unmarked melody."""
    starts = columns.starts_phrase.copy()
    starts[columns.offsets[:-1]] = True
    firsts, phrases = np.flatnonzero(starts), np.cumsum(starts) - 1
    begins, ends = columns.onsets[firsts], columns.onsets[np.append(firsts, len(starts))[1:] - 1]
    places = (columns.onsets - begins[phrases]) / np.maximum(ends - begins, 1)[phrases]
    marked = np.bincount(columns.owners[firsts], minlength=len(columns)) > 1
    return np.where(marked[columns.owners], places, np.nan)


def accent_cues(columns: Columns) -> NDArray[np.float32]:
    """Return a row of cues for each note. None depends on the key or the tempo."""
    return np.concatenate(list(_cues_in_runs(columns)))


def _cues_in_runs(columns: Columns) -> Iterator[NDArray[np.float32]]:
    sizes = features.relative_gaps(columns)
    played = ~features.is_quantised(columns)[columns.owners]
    written = np.log2(_WRITTEN_GAPS)
    sizes[played] = written[np.digitize(sizes[played], (written[1:] + written[:-1]) / 2)]
    rests = columns.durations < 0.6 * features.onset_gaps(columns)
    steps = np.rint(_STEPS * np.exp2(sizes).clip(max=_LONGEST_GAP)).astype(np.int64)
    times = offsets_of(np.maximum(steps, 1))[:-1]
    times -= times[columns.offsets[:-1]][columns.owners]
    room, shares = int(times.max()) + 2 * _REACH + 1, np.zeros((len(columns), 12))
    scratch = np.zeros(room, np.float32), np.full(room, -1)
    known = columns.pitches, sizes, times, rests, features.metric_levels(columns)
    for run in runs_of(columns.offsets[:-1], _NOTES_A_RUN):
        edges = columns.offsets[run.start : run.stop + 1]
        notes, cues = slice(edges[0], edges[-1]), np.zeros((edges[-1] - edges[0], CUES), np.float32)
        _fill_cues(cues, edges - edges[0], *(own[notes] for own in known), shares[run], *scratch)
        yield cues


@kernel(fastmath=True)
def _fill_cues(
    cues: Array,
    offsets: Ints,
    pitches: Ints,
    sizes: Floats,
    times: Ints,
    rests: Array,
    levels: Ints,
    shares: Floats,
    weights: Array,
    note_at: Ints,
) -> None:
    """The last three are room to work in: Numba takes long to compile an allocation."""
    for melody in range(len(offsets) - 1):
        notes = slice(offsets[melody], offsets[melody + 1])
        own = cues[notes], pitches[notes], sizes[notes], times[notes]
        _near_cues(*own, rests[notes], shares[melody])
        _metre_cues(cues[notes], sizes[notes], levels[notes])
        _periodic_cues(*own, weights, note_at)


@inner(fastmath=True)
def _near_cues(
    cues: Array, pitches: Ints, sizes: Floats, times: Ints, rests: Array, shares: Floats
) -> None:
    """The rhythm and steps around each note, and its place in the melody."""
    count, centre = len(pitches), 0.0
    for i in range(count):
        shares[pitches[i] % 12] += 4 / count
        centre += pitches[i] / count
    for i in range(count):
        for k in range(7):
            j = i + k - 3
            cues[i, k] = min(max(sizes[j], -2), 3) if 0 <= j < count else 2.5
        for k in range(4):
            j = i + k - 1
            step = min(max(pitches[j] - pitches[j - 1], -9), 9) if 0 < j < count else 0
            cues[i, 7 + k], cues[i, 11 + k] = step / 4, abs(step) / 3 - 0.7
        cues[i, 15], cues[i, 16] = rests[i], i == 0 or rests[i - 1]
        cues[i, 17], cues[i, 18] = i == 0, i == count - 1
        cues[i, 19], cues[i, 20] = 3 / (3 + i), 3 / (2 + count - i)
        cues[i, 21] = 2 * times[i] / (times[-1] + 1) - 1
        cues[i, 22], cues[i, 23] = abs(cues[i, 21]) < 0.1, (pitches[i] - centre) / 4
        cues[i, 24] = (pitches[i] - pitches[-1]) % 12 == 0
        for k in range(3):  # How common the note is, and the notes a fifth and a fourth above.
            cues[i, 25 + k] = shares[(pitches[i] + (0, 7, 5)[k]) % 12] - 0.6


@inner(fastmath=True)
def _metre_cues(cues: Array, sizes: Floats, levels: Ints) -> None:
    """The written level, and whether the melody's long notes bear the bar lines out."""
    if levels[0] >= 5:
        return
    strong, weak, strong_count, weak_count = 0.0, 0.0, 1, 1
    for i in range(len(levels)):
        if levels[i] == 0:
            strong, strong_count = strong + sizes[i], strong_count + 1
        else:
            weak, weak_count = weak + sizes[i], weak_count + 1
    for i in range(len(levels)):
        cues[i, _NEAR_CUES + levels[i]] = 1
        cues[i, _NEAR_CUES + 5] = 2 * (strong / strong_count - weak / weak_count)


@inner(fastmath=True)
def _periodic_cues(
    cues: Array, pitches: Ints, sizes: Floats, times: Ints, weights: Array, note_at: Ints
) -> None:
    """For each period: what sounds whole periods from the note, and how well the period fits."""
    count, last, reach = len(times), times[-1], _REACH
    for i in range(count):
        weights[reach + times[i]], note_at[times[i]] = 1 + min(max(sizes[i] / 2, -0.7), 1.5), i
    for number in range(len(_PERIODS)):
        period, at = int(_PERIODS[number] * _STEPS), _NEAR_CUES + _METRE_CUES + 5 * number
        stress, echo, pairs = 0.0, 0.0, 0.001
        for i in range(count):
            time, total, sounding = times[i], np.float32(0), 0
            for k in range(1, 5):
                before = weights[np.uintp(reach + time - k * period)]
                after = weights[np.uintp(reach + time + k * period)]
                total, sounding = total + before + after, sounding + (before > 0) + (after > 0)
            ahead = (last - time) / period
            room = 0.5 + min(int(time / period), 4) + min(int(ahead), 4)
            cues[i, at], cues[i, at + 1] = total / room - 0.8, sounding / room - 0.6
            cues[i, at + 2] = abs(ahead - int(ahead + 0.001)) < 0.001  # Tunes end on a strong beat.
            pairs, j = pairs + (ahead >= 1), note_at[np.uintp(time + period)]
            if j >= 0:
                stress += min(weights[np.uintp(reach + time)], weights[np.uintp(reach + times[j])])
                same_step = i > 0 and pitches[i] - pitches[i - 1] == pitches[j] - pitches[j - 1]
                echo += same_step + (sizes[i] == sizes[j])
        for i in range(count):
            cues[i, at + 3], cues[i, at + 4] = 2 * stress / pairs - 1.5, 1.5 * echo / pairs - 1
    for i in range(count):
        weights[reach + times[i]], note_at[times[i]] = 0, -1
