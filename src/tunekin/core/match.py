"""A query and one voice of a piece, note against note."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_low
from typing import Any

import numpy as np

from tunekin.core.arrays import Bools, Ints
from tunekin.core.chord_symbols import is_minor
from tunekin.core.encodings import PITCH_NAMES
from tunekin.core.errors import InputError
from tunekin.core.measure import Query
from tunekin.core.melody import Melody
from tunekin.core.metre import QUARTER
from tunekin.core.pitch import within_tritone
from tunekin.core.result import Result, Row

ORIGINAL = "original"
_COLUMNS_A_LINE, _CHORDS_A_LINE = 30, 14


@dataclass(frozen=True, eq=False)
class Match(Result):
    """Where a query, or a passage of it, lies in a target.

    Attributes
    ----------
    query : Query
        Mostly a `Melody`.
    target : Melody
        It has the piece's id, and knows its own ``voice`` and ``part``.
    score : float
        On the measure's own scale. For a borrowed passage, its evidence.
    trace : array of int, shape (columns, 2)
        The query's and the target's note in each column of the alignment, or -1 for a gap.
    evalue : float or None
        How many matches as good chance would give, in all that was searched.
    form : str
        How the query was changed to match, such as ``inversion`` or ``augmented retrograde``.
        ``query`` is already upside down or backwards.
    inner : bool
        Whether it has notes that are not in the voice's line, such as inner notes of chords.
        ``target`` then holds just the notes found.

    Examples
    --------
    >>> match = search("abc:GABG GABG", "abc:z4 CDEC CDEC EFG2")[0].alignment
    >>> match.target_span, match.transposition
    ((0, 8), -7)
    """

    view = "pair"

    query: Query
    target: Melody
    score: float
    trace: Ints
    evalue: float | None = None
    form: str = ORIGINAL
    inner: bool = False

    @property
    def has_pitches(self) -> bool:
        """Whether notes face notes. A contour has none, and neither has an empty match."""
        return isinstance(self.query, Melody) and len(self.pairs) > 0

    @property
    def melodies(self) -> tuple[Melody, Melody]:
        """The query and the target, for work that needs the notes of both."""
        if not isinstance(self.query, Melody):
            raise InputError("has no notes of its own to set against a tune's", file=self.query.id)
        return self.query, self.target

    @property
    def voices(self) -> tuple[int, int]:
        """The voice that it lies in on each side, counting from 1."""
        return getattr(self.query, "voice", 1), self.target.voice

    @cached_property
    def pairs(self) -> Ints:
        """The rows of the trace that have a note on both sides."""
        return self.trace.compress((self.trace[:, 0] | self.trace[:, 1]) >= 0, axis=0)

    @property
    def query_span(self) -> tuple[int, int]:
        """The first paired note of the query, and one past the last."""
        return self._spans[0]

    @property
    def target_span(self) -> tuple[int, int]:
        """The first paired note of the target, and one past the last."""
        return self._spans[1]

    @cached_property
    def _spans(self) -> tuple[tuple[int, int], tuple[int, int]]:
        if not len(self.pairs):
            return (0, 0), (0, 0)
        first, last = self.pairs[0].tolist(), self.pairs[-1].tolist()
        return (first[0], last[0] + 1), (first[1], last[1] + 1)

    @cached_property
    def steps(self) -> Ints:
        """Semitones from the query's note to the target's, for each pair."""
        query, target = self.melodies
        steps = target.pitches[self.pairs[:, 1]] - query.pitches[self.pairs[:, 0]]
        return steps if target.chords is None else within_tritone(steps)  # Roots have no octave.

    @cached_property
    def transposition(self) -> int:
        """The semitones that take most of the query's notes to their partners."""
        return int(np.bincount(self.steps + 127).argmax()) - 127 if len(self.pairs) else 0

    @cached_property
    def same_pairs(self) -> Ints:
        """The pairs of notes that have one pitch class once the keys are the same."""
        return self.pairs[((self.steps - self.transposition) % 12 == 0) & self._same_thirds]

    @cached_property
    def unchanged(self) -> Bools:
        """Whether each pair has one pitch once the keys are the same, or one root and third."""
        return (self.steps == self.transposition) & self._same_thirds

    @cached_property
    def _same_thirds(self) -> Bools | bool:
        ours, theirs = (line.chords for line in self.melodies)
        if ours is None or theirs is None:
            return True
        return np.array([is_minor(ours[a]) == is_minor(theirs[b]) for a, b in self.pairs], bool)

    @property
    def unit(self) -> str:
        """What it pairs, in a word."""
        return "note" if self.target.chords is None else "chord"

    @property
    def time_ratio(self) -> float:
        """How many times as long as the query's the target's note values are."""
        sides = zip(self.melodies, self.same_pairs.T, strict=True)
        ours, theirs = (np.diff(melody.onsets[notes]) for melody, notes in sides)
        return median_low((theirs / ours.clip(min=1)).tolist() or [1.0])

    @property
    def seconds(self) -> tuple[float, float] | None:
        """Where it starts and ends in the query, if that is a recording."""
        if not self.has_pitches or (seconds := self.melodies[0].seconds) is None:
            return None
        first, end = self.query_span
        return float(seconds[first, 0]), float(seconds[end - 1, 1])

    def bars(self) -> tuple[str | None, str | None]:
        """Name the bars that it lies in, in the query and in the target."""
        if not len(self.pairs):
            return None, None
        ours = self.melodies[0].bar_range(*self.query_span) if self.has_pitches else None
        return ours, self.target.bar_range(*self.target_span)

    def flipped(self) -> "Match":
        """Return the match with query and target in each other's place."""
        query, target = self.melodies
        return replace(self, query=target, target=query, trace=self.trace[:, ::-1])

    def summary(self) -> dict[str, Any]:
        """Return what JSON says of a passage: where it lies on each side, and how close it is."""
        spans = self.query_span, self.target_span
        query, target = map(_side, self.melodies, spans)
        return {
            "query": query,
            "target": target,
            "transposition": self.transposition,
            "time_ratio": self.time_ratio,
            "same_notes": len(self.same_pairs),
            "evidence": self.score,
            "evalue": self.evalue,
        }

    def to_display(self) -> Iterator[str]:
        """Write the two melodies one under the other, with a bar between notes that agree."""
        (query, target), agreeing = self.melodies, set(self.same_pairs[:, 0].tolist())
        step = _COLUMNS_A_LINE if target.chords is None else _CHORDS_A_LINE
        for first in range(0, len(self.trace), step):
            lines = ["query ", "      ", "target"]
            for ours, theirs in self.trace[first : first + step].tolist():
                cells = _name(query, ours), "|" * (ours in agreeing), _name(target, theirs)
                width = max(2, *map(len, cells))
                lines = [f"{line} {cell:{width}}" for line, cell in zip(lines, cells, strict=True)]
            yield from [*lines, ""]

    def to_rows(self) -> Iterator[Row]:
        for notes in self.trace.tolist():
            row: dict[str, Any] = {}
            for side, melody, note in zip(("query", "target"), self.melodies, notes, strict=True):
                about = {**melody.place(note), "pitch": int(melody.pitches[note])}
                row |= {f"{side}_{k}": v if note >= 0 else None for k, v in about.items()}
            yield row


def _name(line: Melody, note: int) -> str:
    if note < 0:
        return "-"
    return PITCH_NAMES[line.pitches[note] % 12] if line.chords is None else str(line.chords[note])


def _side(melody: Melody, span: tuple[int, int]) -> dict[str, Any]:
    first, last = span[0], span[1] - 1
    start, stop = melody.ticks_of(*span)
    side = {
        "voice": melody.voice,
        "part": melody.part,
        "accompaniment": melody.role == "other",
        "span": list(span),
        "first": melody.place(first),
        "last": melody.place(last),
        "onset": start / QUARTER,
        "end": stop / QUARTER,
    }
    if melody.seconds is not None:
        side["start_seconds"], side["end_seconds"] = melody.seconds[[first, last], [0, 1]].tolist()
    return side
