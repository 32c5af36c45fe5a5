"""One voice of notes."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tunekin.core.arrays import Floats, Ints
from tunekin.core.chord_symbols import moved_symbol
from tunekin.core.errors import InputError
from tunekin.core.keys import Key as Key
from tunekin.core.metre import QUARTER, BarPositions, Metre, bar_positions
from tunekin.core.pitch import fifths_moved

COMMON_TIME = Metre(0, 4, 4)
"""Stands in for the metre of a melody that has none, so that people can still find a place."""

Role = Literal["melody", "other", "harmony"]
"""What a line is to its piece: the tune, any other voice, or the roots of its chords."""

_NOTE_DETAILS = {"exact_pitches": np.float64, "seconds": np.float64, "chords": np.str_}
_NOTE_DETAILS |= {"boundaries": np.int8}
DETAILS = _NOTE_DETAILS | {"inner_notes": np.int64, "tempos": np.float64, "pitch_track": np.float32}
DETAILS |= {"symbols": np.str_, "symbol_edges": np.int64, "playing_order": np.int64}
"""The arrays that only some melodies have. Collections and indexes keep whatever is named here."""
_NO_DETAILS = dict.fromkeys(DETAILS)


class Boundary(IntEnum):
    """What lies before a note of chant. Each kind implies those above it."""

    NONE = 0
    NEUME = 1
    SYLLABLE = 2
    WORD = 3
    BARLINE = 4
    DOUBLE_BAR = 5
    GAP = 6
    """Notes that the source has lost, or never had."""


BOUNDARY_NAMES = [kind.name.lower() for kind in Boundary]


@dataclass(frozen=True, eq=False)  # A generated == fails on arrays.
class Melody:
    """One voice: MIDI pitches, with times in ticks (40,320 a quarter).

    Attributes
    ----------
    pitches, onsets, durations : array of int
        One read-only value a note. Onsets rise strictly.
    id, title : str
        Its name in its source, and the title that its file gives.
    metres : tuple of Metre
        The runs of bars, in order. Empty if the file gives no metre.
    key : Key or None
        The opening key signature.
    spellings : array of int, or None
        Each note's place on the line of fifths: F is -1, C 0, G 1, F sharp 6.
    phrase_starts : array of int, or None
        The first note of each phrase that the file marks.
    tempo : float or None
        Quarter notes a minute, at the opening.
    metadata : mapping
        Other text from the file, such as ``composer`` or ``origin``, under lower-case names.
    voice : int
        Its number in its piece, from 1 at the top. The line of chords is 0.
    role : {"melody", "other", "harmony"}
        Whether it is its piece's tune, another voice, or the line of chords.
    exact_pitches : array of float, or None
        Fractional MIDI pitches, for microtones and recordings. ``pitches`` rounds them, in a
        recording to the performer's own tuning.
    seconds : array of float, shape (notes, 2), or None
        Where each note starts and ends in a recording.
    chords : array of str, or None
        In a line of chords, the symbol that stands on each root.
    symbols, symbol_edges : array of str, array of int, or None
        In a voice, the chord symbols over it; and the tick at which each starts and the last ends.
    playing_order : array of int, shape (any, 2), or None
        Where there are chords, the stretches of ticks in the order that repeat signs give them.
    boundaries : array of int, or None
        In chant, the `Boundary` before each note. Chant has no rhythm: each note lasts a quarter.
    inner_notes : array of int, shape (any, 3), or None
        The pitch, onset and duration of each note under this line, such as the rest of a chord.
    tempos : array of float, shape (any, 2), or None
        The tick and the new ``tempo`` of each change after the opening.
    pitch_track : array of float, shape (frames, 4), or None
        Each frame of a recording: its second, its fractional MIDI pitch, the chance that it has a
        pitch, and the chance that a note starts in it.

    Examples
    --------
    >>> Melody.from_pitches([60, 62, 64], durations=[1, 0.5, 0.5]).transposed(7).pitches.tolist()
    [67, 69, 71]
    """

    pitches: Ints
    onsets: Ints
    durations: Ints
    id: str = ""
    title: str = ""
    metres: tuple[Metre, ...] = ()
    key: Key | None = None
    spellings: Ints | None = None
    phrase_starts: Ints | None = None
    tempo: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    voice: int = 1
    role: Role = "melody"
    exact_pitches: Floats | None = None
    seconds: Floats | None = None
    chords: NDArray[np.str_] | None = None
    inner_notes: Ints | None = None
    tempos: Floats | None = None
    pitch_track: NDArray[np.float32] | None = None
    boundaries: NDArray[np.int8] | None = None
    symbols: NDArray[np.str_] | None = None
    symbol_edges: Ints | None = None
    playing_order: Ints | None = None

    def __post_init__(self) -> None:
        count = len(self.pitches)
        if not count:
            raise InputError("holds no notes")
        for name in ("pitches", "onsets", "durations", "spellings", "phrase_starts"):
            if getattr(self, name) is None:
                continue
            values = np.array(getattr(self, name))  # A copy, so the caller cannot change it later.
            per_note = name != "phrase_starts"
            if per_note and (values.dtype.kind not in "iu" or values.shape != (count,)):
                raise InputError("expected one integer for each note", place=name)
            values = values.astype(np.int64, copy=False)
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        for name, given in self.details.items():
            values = np.array(given, DETAILS[name])
            if name in _NOTE_DETAILS and len(values) != count:
                raise InputError("expected one value for each note", place=name)
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        if (self.pitches >> 7).any():
            raise InputError("a pitch lies outside MIDI's range, 0 to 127")
        if (self.onsets[1:] <= self.onsets[:-1]).any() or self.durations.min() <= 0:
            raise InputError("notes must follow one another, and each must last")

    @classmethod
    def _unchecked(cls, **values: Any) -> Self:
        """Make one again from what a melody has held. It takes the arrays for its own."""
        for array in values.values():
            if isinstance(array, np.ndarray):
                array.setflags(write=False)
        melody = object.__new__(cls)
        vars(melody).update(_NO_DETAILS, **values)
        return melody

    @classmethod
    def from_pitches(
        cls, pitches: ArrayLike, *, durations: ArrayLike = 1, id: str = "", title: str = ""
    ) -> Self:
        """Make a melody without rests or metre. ``durations`` are in quarter notes."""
        pitches = np.asarray(pitches)
        ticks = np.rint(np.broadcast_to(durations, pitches.shape) * float(QUARTER)).astype(np.int64)
        return cls(pitches, np.cumsum(ticks) - ticks, ticks, id=id, title=title)

    def __len__(self) -> int:
        return len(self.pitches)

    def __repr__(self) -> str:
        return f"Melody(id={self.id!r}, title={self.title!r}, {len(self)} notes)"

    @property
    def details(self) -> dict[str, NDArray[Any]]:
        """Those of `DETAILS` that this melody has, by name."""
        own = vars(self)
        return {name: own[name] for name in DETAILS if own[name] is not None}

    @property
    def part(self) -> str:
        """The name of its instrument or track, if the piece has several and names them."""
        return self.metadata.get("part", "")

    @property
    def voice_name(self) -> str:
        """What to call this line of its piece, such as ``Piano (voice 3, accompaniment)``."""
        number = f"voice {self.voice}" + ", accompaniment" * (self.role == "other")
        if self.role == "harmony":
            return self.part or "chords"
        return f"{self.part} ({number})" if self.part else number

    def plain(self) -> Self:
        """Return the melody without its `details`, as a start for one with other notes."""
        nothing: dict[str, Any] = dict.fromkeys(self.details)
        return replace(self, **nothing) if nothing else self

    def transposed(self, semitones: int) -> Self:
        """Return the melody at another pitch, without the key and spelling that no longer hold."""
        steps = {"exact_pitches": 1, "inner_notes": (1, 0, 0), "pitch_track": (0, 1, 0, 0)}
        moved: dict[str, Any] = {
            name: values + semitones * np.array(steps[name])
            for name, values in self.details.items()
            if name in steps
        }
        for name in self.details.keys() & {"chords", "symbols"}:
            fifths = fifths_moved(semitones)
            moved[name] = [moved_symbol(text, fifths) for text in self.details[name].tolist()]
        return replace(self, pitches=self.pitches + semitones, key=None, spellings=None, **moved)

    def excerpt(self, first: int, end: int) -> Self:
        """Return the notes from ``first`` up to ``end``. They keep their times and bars."""
        starts = self.phrase_starts
        if starts is not None:
            starts = starts[(starts >= first) & (starts < end)] - first
        details: dict[str, Any] = {
            name: values[first:end]
            for name, values in self.details.items()
            if name in _NOTE_DETAILS
        }
        details["playing_order"] = None
        if self.inner_notes is not None:
            onsets, under = self.onsets[first:end], self.inner_notes
            within = (under[:, 1] >= onsets[:1]) & (under[:, 1] <= onsets[-1:])
            details["inner_notes"] = under[within] if within.any() else None
        if self.pitch_track is not None and self.seconds is not None:
            span = self.seconds[first:end].ravel()[[0, -1]]
            frames = slice(*np.searchsorted(self.pitch_track[:, 0], span))
            details["pitch_track"] = self.pitch_track[frames]
        return replace(
            self,
            pitches=self.pitches[first:end],
            onsets=self.onsets[first:end],
            durations=self.durations[first:end],
            spellings=None if self.spellings is None else self.spellings[first:end],
            phrase_starts=starts,
            **details,
        )

    @property
    def onset_gaps(self) -> Ints:
        """Ticks from each onset to the next; for the last note, its duration."""
        return np.append(np.diff(self.onsets), self.durations[-1])

    def ticks_of(self, first: int, end: int) -> tuple[int, int]:
        """Return when the notes from ``first`` up to ``end`` start, and when the last one stops."""
        return int(self.onsets[first]), int(self.onsets[end - 1] + self.durations[end - 1])

    def note_seconds(self) -> Floats | None:
        """Return when each note starts and ends, as recorded or by the tempo and its changes."""
        if self.seconds is not None or not self.tempo:
            return self.seconds
        changes = np.empty((0, 2)) if self.tempos is None else self.tempos
        starts, paces = np.append(0, changes[:, 0]), 60 / np.append(self.tempo, changes[:, 1])
        elapsed = np.append(0, np.cumsum(np.diff(starts) / QUARTER * paces[:-1]))
        ticks = np.column_stack([self.onsets, self.onsets + self.durations])
        runs = np.searchsorted(starts[1:], ticks, side="right")
        return elapsed[runs] + (ticks - starts[runs]) / QUARTER * paces[runs]

    @cached_property
    def bars_and_beats(self) -> tuple[Ints, Floats]:
        """Each note's bar and beat, as a musician counts them. Without a metre, bars are 4/4.

        Chant has neither, so its words stand for bars and their notes for beats.
        """
        if self.boundaries is not None:
            starts = np.union1d(0, np.flatnonzero(self.boundaries >= Boundary.WORD))
            words = starts.searchsorted(np.arange(len(self)), side="right")
            return words, np.arange(1.0, len(self) + 1) - starts[words - 1]
        positions = self.bars_at(self.onsets)
        return positions.bars, 1 + positions.ticks / positions.beat_lengths

    def bars_at(self, ticks: Ints) -> BarPositions:
        """Place any times in their bars."""
        metres = np.array(self.metres or [COMMON_TIME])
        return bar_positions(ticks, metres, np.searchsorted(metres[1:, 0], ticks, side="right"))

    def place(self, note: int) -> dict[str, int | float]:
        """Return a note's number, bar and beat, as results give them."""
        bars, beats = self.bars_and_beats
        return {"note": int(note), "bar": int(bars[note]), "beat": round(float(beats[note]), 3)}

    def bar_range(self, first: int, end: int) -> str:
        """Name the bars that hold the notes from ``first`` up to ``end``, such as ``3-6``."""
        low, high = self._bar_of(first), self._bar_of(end - 1)
        return f"{low}" if low == high else f"{low}-{high}"

    def _bar_of(self, note: int) -> int:
        if self.boundaries is not None:
            return int(self.bars_and_beats[0][note])
        tick, metres = int(self.onsets[note]), self.metres or (COMMON_TIME,)
        metre = metres[bisect_right(metres, tick, lo=1, key=itemgetter(0)) - 1]
        return metre.bar + (tick - metre.start) // metre.bar_length
