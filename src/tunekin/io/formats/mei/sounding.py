"""Turns the notes written on an MEI staff into those that sound."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter

from tunekin.io import limits
from tunekin.io.formats.mei.staves import ACCIDENTALS, Layer, Staff
from tunekin.io.scores.pitches import inflected
from tunekin.io.scores.score import Note

_NOTES_THAT_TELL = 64

OctaveLine = tuple[float, float, int, list[str]]
"""The first and last onset under a line, its octaves, and its layers if it is not for them all."""


def sound(staff: Staff, lines: list[OctaveLine], barlines: list[float]) -> None:
    """Fill the layers' voices. An accidental holds for the bar's later notes in every layer."""
    changes = sorted(staff.keys)
    lines = sorted(_with_layers(lines, staff), reverse=True)
    over: list[OctaveLine] = []
    in_bar: dict[tuple[str, str, int], float] = {}
    ties: dict[tuple[int, str, int], float] = {}
    bar = -1
    for note in sorted(staff.notes, key=attrgetter("onset")):
        if (own := bisect_right(barlines, note.onset + 0.5)) != bar:
            bar, in_bar = own, {}
        element, place = note.element, (note.letter, note.octave)
        written, gestural = element.get("accid"), element.get("accid.ges")
        for sign in element.iter("accid"):
            written, gestural = written or sign.get("accid"), gestural or sign.get("accid.ges")
        if written in ACCIDENTALS:
            in_bar[note.other_staff, *place] = ACCIDENTALS[written]
        if not note.duration:
            continue
        change = bisect_right(changes, note.onset + 0.5)
        in_key = staff.keys[changes[change - 1]][note.letter] if change else 0
        usual = in_bar.get((note.other_staff, *place), in_key)
        carried = ties.pop((round(note.onset), *place), usual) if ties else usual
        alteration = ACCIDENTALS.get(gestural or "", ACCIDENTALS.get(written or "", carried))
        if note.tied:
            ties[round(note.onset + note.duration), *place] = alteration
        while lines and lines[-1][0] <= note.onset:
            over = [*over[-7:], lines.pop()]
        octave = note.octave
        if over and "oct.ges" not in element.attrib:
            over = [line for line in over if note.onset <= line[1]]
            octave += next((n for *_, n, only in over[::-1] if not only or note.layer in only), 0)
        pitch, spelling = inflected(note.letter, alteration, octave)
        semitones, fifths = note.transposition
        sounded = note.onset, note.duration, pitch + semitones, spelling + fifths, note.tied
        staff.layers[note.layer].voice.notes.append(sounded)
    for layer in staff.layers.values():
        if layer.repeats:
            layer.voice.notes = _with_repeats(layer)


def _with_layers(lines: list[OctaveLine], staff: Staff) -> Iterator[OctaveLine]:
    """Where some layers under a line give their sounding octaves, the others are not moved."""
    notes = staff.notes if lines else ()
    moved = sorted((note.onset, note.layer) for note in notes if "oct.ges" in note.element.attrib)
    for first, last, octaves, layers in lines:
        under = moved[(start := bisect_left(moved, (first,))) : start + _NOTES_THAT_TELL]
        yield first, last, octaves, layers or [layer for onset, layer in under if onset <= last]


def _with_repeats(layer: Layer) -> list[Note]:
    written, taken = sorted(layer.voice.notes), 0
    played: list[Note] = []
    for time, distance, length in sorted(layer.repeats):
        before = bisect_left(written, (time - 0.5,))
        played += written[taken:before]
        taken, first = before, time - distance - 0.5
        again = played[bisect_left(played, (first,)) : bisect_left(played, (first + length,))]
        played += [(note[0] + distance, *note[1:]) for note in again]
        limits.check_count(len(played), limits.MELODY_NOTES, "notes in one voice")
    return played + written[taken:]
