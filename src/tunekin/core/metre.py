"""Musical time: ticks, time signatures, and where a note falls in its bar."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tunekin.core.arrays import Bools, Ints

QUARTER = 40_320
"""Ticks in a quarter note. It divides by 2 to 10, so tuplets stay exact."""


class Metre(NamedTuple):
    """A run of equal bars, which lasts until the melody's next run starts.

    ``start`` is the tick of a downbeat and ``bar`` the number of the bar that begins there. An
    upbeat is the end of a bar 0 whose downbeat lies before tick 0. A new run starts wherever the
    signature changes or a bar of irregular length shifts the downbeats.
    """

    start: int
    numerator: int
    denominator: int
    bar: int = 1

    @property
    def name(self) -> str:
        return f"{self.numerator}/{self.denominator}"

    @property
    def bar_length(self) -> int:
        return self.numerator * (4 * QUARTER // self.denominator)


class Level(IntEnum):
    """How strong a place in the bar is, strongest first."""

    DOWNBEAT = 0
    HALF_BAR = 1
    BEAT = 2
    SUB_BEAT = 3
    OTHER = 4
    UNKNOWN = 5


class BarPositions(NamedTuple):
    """For each note: its bar's number, its ticks since the downbeat, and the bar's measures."""

    bars: Ints
    ticks: Ints
    bar_lengths: Ints
    beat_lengths: Ints
    compound: Ints


def bar_positions(onsets: Ints, metres: Ints, runs: Ints) -> BarPositions:
    """Place each onset in its bar. ``runs`` gives its `Metre`, as a row of ``metres``."""
    each = Metre(*metres.T)
    compound = np.logical_and(each.numerator % 3 == 0, each.numerator > 3).astype(np.int64)
    beat = each.bar_length // each.numerator * (1 + 2 * compound)
    fields = each.start, each.bar, each.bar_length, beat, compound
    start, first_bar, bar_lengths, *beats = (np.take(field, runs) for field in fields)
    # Processors divide floats many at a time, and at these sizes the whole part is exact.
    bars = np.floor((onsets - start) / bar_lengths).astype(np.int64)
    return BarPositions(first_bar + bars, onsets - start - bars * bar_lengths, bar_lengths, *beats)


def _divides(divisors: Ints, values: Ints) -> Bools:
    quotients = values / divisors
    return quotients == np.floor(quotients)


def levels_at(positions: BarPositions) -> Ints:
    """Return the `Level` of each position."""
    ticks, bar, beat = positions.ticks, positions.bar_lengths, positions.beat_lengths
    on_beat, on_sub_beat = _divides(beat, ticks), _divides(beat, ticks * (2 + positions.compound))
    downbeat = ticks == 0
    on_half_bar = downbeat | on_beat & (2 * ticks == bar)
    # Each level implies those that are weaker.
    reached = np.add(on_sub_beat, on_beat, dtype=np.int8) + on_half_bar + downbeat
    return np.subtract(int(Level.OTHER), reached, dtype=np.int64)
