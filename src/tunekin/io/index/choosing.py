"""The rows of an index that a reading takes: the same as it would take from the files."""

import warnings
from collections.abc import Callable

import numpy as np

from tunekin.core.arrays import Ints
from tunekin.core.errors import InputError, InputWarning
from tunekin.core.reading import Reading, Voices
from tunekin.io.index.lines import HARMONY, Lines
from tunekin.io.index.opening import Index
from tunekin.io.index.segments import Segment
from tunekin.io.locating.locations import Selection
from tunekin.io.notices import warn_by_cause


def as_read(index: Index, reading: Reading, selection: Selection | None = None) -> Index:
    """Return the selected pieces, whole, as these options would have read them from their files.

    What `index build` was told holds unless the options say otherwise.
    """
    built, given = index.catalogue.reading, _new_options(index, reading)
    if selection and selection.pattern is not None:
        index = index.viewed(lambda segment: _selected(segment, selection))
    if not index:
        raise InputError("holds no such melodies", file=index.folder)
    if track := given.get("track"):
        index = _narrowed(index, Lines.on_track, "track", track, reading)
    voice = given.get("voice") or (built.get("voice") if track else None)
    if isinstance(voice, int):
        index = _narrowed(index, Lines.with_melody, "voice", voice, reading)
    return index


def _new_options(index: Index, reading: Reading) -> Reading:
    """Return the options that differ from the build's, and refuse those that come too late."""
    built, given = index.catalogue.reading, reading.copy()
    for name, value in reading.items():
        if name == "strict" or not value or value == built.get(name):
            del given[name]  # type: ignore[misc]
        elif name == "unfold":
            cause = "holds its repeats as written; for --unfold, give that to `index build`"
            raise InputError(cause, file=index.folder)
        elif name == "track" and "track" in built:
            cause = f"holds only track {built['track']}; for another, build it without --track"
            raise InputError(cause, file=index.folder)
        elif name in index.catalogue.lacks:
            cause = f"was made by a tunekin that did not keep each {name}"
            advice = f"for --{name}, build it again from its files"
            raise InputError(f"{cause}; {advice}", file=index.folder)
    return given


def _selected(segment: Segment, selection: Selection) -> Segment:
    taken = np.array(selection.takes_ids(segment.piece_ids(segment.rows)), np.bool_)
    if ":v" in (selection.pattern or ""):
        taken |= selection.takes_ids(segment.voice_ids(segment.rows))
    return segment.view(segment.rows[taken])


def _narrowed(
    index: Index,
    narrow: Callable[[Lines, Ints, int], tuple[Ints, Lines]],
    option: str,
    number: int,
    reading: Reading,
) -> Index:
    """Keep the pieces that have this track or voice. The others are skipped, as files would be."""
    kept = index.viewed(lambda segment: segment.view(*narrow(segment.lines, segment.rows, number)))
    if lost := index.piece_count - kept.piece_count:
        which = "1 piece that has" if lost == 1 else f"{lost:,} pieces that have"
        error = InputError(f"{which} no {option} {number}", file=index.folder)
        if reading.get("strict") or not kept:
            raise InputError(f"holds {'' if kept else 'only '}{error.cause}", file=index.folder)
        warn_by_cause([error], "skipped in")
        kept.skipped += (error,)
    return kept


def voices_in(
    pieces: Index, usual: Voices, reading: Reading, numbered: bool = False, charts: bool = False
) -> Index:
    """Return the rows of `as_read` that `read_voices` takes, or with ``numbered``, `read`.

    With ``charts``, a piece without notes gives its line of chords.
    """
    voice = reading.get("voice") or pieces.catalogue.reading.get("voice") or usual
    if usual == "all" and not reading.get("voice") and "voice" in pieces.catalogue.lacks:
        cause = "holds only melodies, so no other voice is searched; build it again from its files"
        warnings.warn(f"{pieces.folder}: {cause}", InputWarning, stacklevel=2)

    def view(segment: Segment) -> Segment:
        lines, rows = segment.lines, segment.rows
        if usual == "harmony":
            return segment.view(rows[lines.roles[rows] == HARMONY])
        if charts:
            return segment.view(lines.counted(rows, voice == "all"), numbered=voice == "all")
        if voice == "all":
            return segment.view(lines.voiced(lines.together(rows)), numbered=numbered)
        return segment.view(lines.voiced(lines.leads(rows)))

    return pieces.viewed(view)


def pieces_without(pieces: Index, usual: Voices) -> int:
    """Count the pieces that have no row of this kind."""
    count = 0
    for segment in pieces.segments:
        lines, rows = segment.lines, segment.rows
        chords = lines.roles[rows] == HARMONY
        if usual == "harmony" or chords.any():
            having = rows[chords if usual == "harmony" else ~chords]
            count += len(lines.piece_offsets(rows)) - len(lines.piece_offsets(having))
    return count


def has_chords_to_estimate(pieces: Index) -> bool:
    """Say whether any piece lacks chord symbols, but has more than one line of notes."""
    for segment in pieces.segments:
        lines, rows = segment.lines, segment.lines.together(segment.rows)
        bare = np.setdiff1d(rows, lines.of_pieces(rows, rows[lines.roles[rows] == HARMONY]))
        if lines.in_company[bare].any():
            return True
        batches = (segment.headers(bare[n : n + 4096]) for n in range(0, len(bare), 4096))
        if any("inner_notes" in header.details for headers in batches for header in headers):
            return True
    return False
