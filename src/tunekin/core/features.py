"""What can be said of each note, for all the melodies of a collection at once.

Every function takes `Columns` and returns one value a note. For a single melody, pass
``Columns.of([melody])``.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunekin.core.arrays import Bools, Floats, Ints, offsets_of, owners_of
from tunekin.core.collection import Columns
from tunekin.core.melody import COMMON_TIME
from tunekin.core.metre import QUARTER, BarPositions, Level, bar_positions, levels_at

_FINEST_GRID = QUARTER // 24  # Holds 32nd notes and their triplets.
_LEAST_SHARE_ON_GRID = 0.8


def _changes(values: NDArray[Any], firsts: Ints) -> NDArray[Any]:
    """Each value less the one before, and 0 at ``firsts``. `np.diff` is slow on a short array."""
    changes = np.empty(len(values), np.promote_types(values.dtype, np.int64))
    np.subtract(values[1:], values[:-1], out=changes[1:], dtype=changes.dtype)
    changes[firsts] = 0
    return changes


def intervals(columns: Columns) -> Ints:
    """Semitones from the note before; 0 for a first note."""
    return _changes(columns.pitches, columns.offsets[:-1])


def onset_gaps(columns: Columns) -> Ints:
    """Ticks until the next onset; for a last note, its duration.

    Unlike a duration, this does not depend on how short a player or a program cut the note.
    """
    gaps = np.empty(len(columns.onsets), np.int64)
    np.subtract(columns.onsets[1:], columns.onsets[:-1], out=gaps[:-1], dtype=np.int64)
    last = columns.offsets[1:] - 1
    gaps[last] = columns.durations[last]
    return gaps


def gap_ratios(columns: Columns) -> Floats:
    """log2 of each onset gap over the one before; 0 for a first note."""
    return _changes(np.log2(onset_gaps(columns)), columns.offsets[:-1])


def medians(columns: Columns, values: Ints) -> Ints:
    """The lower median of each melody's values, one a melody."""
    low = values.min(initial=0)
    span = values.max(initial=0) - low + 1
    ordered = np.sort(columns.owners * span + (values - low))
    return ordered[columns.offsets[:-1] + (columns.lengths - 1) // 2] % span + low


def relative_gaps(columns: Columns) -> Floats:
    """log2 of each onset gap over its melody's median, which no choice of note values changes."""
    gaps = onset_gaps(columns)
    return np.log2(gaps / medians(columns, gaps)[columns.owners])


def positions_in_bars(columns: Columns) -> BarPositions:
    """Each note's place in its bar. A melody without a metre counts as 4/4."""
    metres, counts = columns.metres, np.diff(columns.metre_offsets)
    bare = np.flatnonzero(counts == 0)
    if len(bare):
        metres = np.insert(metres, columns.metre_offsets[bare], COMMON_TIME, axis=0)
    run_offsets = offsets_of(np.maximum(counts, 1))
    # One search serves all melodies when each has its own stretch of a common time line.
    span = 2 * (np.abs(columns.onsets).max(initial=0) + np.abs(metres[:, 0]).max(initial=0)) + 1
    run_times = owners_of(run_offsets) * span + metres[:, 0]
    firsts = np.searchsorted(columns.owners * span + columns.onsets, run_times)
    firsts[run_offsets[:-1]] = columns.offsets[:-1]
    return bar_positions(columns.onsets, metres, owners_of(np.append(firsts, columns.offsets[-1])))


def is_quantised(columns: Columns) -> Bools:
    """Whether each melody has written note values, one a melody. Played or sung ones do not."""
    snapped = columns.onsets // _FINEST_GRID * _FINEST_GRID  # NumPy is slow at remainders.
    on_grid = np.add.reduceat(snapped == columns.onsets, columns.offsets[:-1], dtype=np.int64)
    return on_grid >= _LEAST_SHARE_ON_GRID * columns.lengths


def metric_levels(columns: Columns) -> Ints:
    """Each note's `Level`. It is unknown without a metre, or when the notes ignore the bars."""
    usable = (np.diff(columns.metre_offsets) > 0) & is_quantised(columns)
    return np.where(usable[columns.owners], levels_at(positions_in_bars(columns)), Level.UNKNOWN)
