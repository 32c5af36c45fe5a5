"""What the default measure knows of each note, as one symbol in each of several channels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunekin.algorithms.learning.neural import Array
from tunekin.algorithms.pairwise.lane_packing import Blocks
from tunekin.algorithms.pairwise.lanes import Sequences
from tunekin.algorithms.strings.repeats import outside_repeats
from tunekin.core import features
from tunekin.core.arrays import Bools, Ints, Pairs, gather, offsets_of, owners_of, places_within
from tunekin.core.collection import Columns
from tunekin.measures.learned.accents import find_accents, marked_phrase_places
from tunekin.measures.learned.transpositions import PARTS, Profiles, pitch_profiles

SIZES = {
    "pitch": 60,  # A pitch class, in one of four classes of metric strength or as played.
    "interval": 26,  # -12 to 12, and a first note.
    "ratio": 14,  # This onset gap over the last, in steps of a third of an octave; or unknown.
    "length": 12,  # The onset gap over the melody's median, in half octaves; or unknown.
    "phrase": 22,  # The place in the phrase: 11 steps if guessed, and 11 if marked.
    "position": 31,  # The place in the melody, by time.
}
_CHANNELS = {name: number for number, name in enumerate(SIZES)}
_ALPHABETS = np.array(list(SIZES.values()))
_PLAYED = 4
_HASH_BASE = 0x9E3779B97F4A7C15
_SPAN_STEPS = 24
_SHORTEST_REPEAT = 12
_MOST_KEPT = 0.8
"""A melody gets a second, folded form if no more than this share of its notes remains in it."""


@dataclass(frozen=True, eq=False)
class Forms:
    """Melodies as symbols. Each has a form as written, and some a second without their repeats.

    Attributes
    ----------
    count : int
        The number of melodies. Their written forms come first, in order.
    owners : array of int
        For each form, its melody.
    offsets, notes : arrays of int
        Where each form's symbols start, and for each symbol the number of its note in the melody.
    symbols : array, shape (channel, symbol)
        The channels are those of `SIZES`, in order.
    pitch_profiles : array, shape (form, part, pitch class)
        How much each pitch class sounds in the whole form, and then in each of its thirds.
    fingerprints : array, shape (2, form)
        Two hashes of each form: of its intervals, and of those with its rhythm.
    chants : array of bool
        Which forms have the rhythm of their words, for want of any other.
    """

    count: int
    owners: Ints
    offsets: Ints
    notes: NDArray[np.int32]
    symbols: NDArray[np.uint8]
    pitch_profiles: Profiles
    fingerprints: NDArray[np.uint64]
    chants: Bools

    @classmethod
    def of(cls, columns: Columns, accent_weights: Mapping[str, Array]) -> "Forms":
        channels, spans = _note_channels(columns, accent_weights)
        kept = outside_repeats(columns.pitches, columns.offsets, _SHORTEST_REPEAT)
        remaining = np.bincount(columns.owners[kept], minlength=len(columns))
        folds = remaining <= _MOST_KEPT * columns.lengths
        notes = np.append(np.arange(len(kept)), np.flatnonzero(kept & folds[columns.owners]))
        offsets = offsets_of(np.append(columns.lengths, remaining[folds]))
        forms, spans = owners_of(offsets), spans[notes]

        elapsed = np.cumsum(spans) - spans
        elapsed -= elapsed[offsets[:-1]][forms]
        totals = (elapsed[offsets[1:] - 1] + _SPAN_STEPS)[forms]
        channels = {name: symbols.astype(np.uint8)[notes] for name, symbols in channels.items()}
        channels["position"] = (SIZES["position"] * elapsed // totals).astype(np.uint8)
        cells = (forms * PARTS + PARTS * elapsed // totals) * 12 + channels["pitch"] % 12
        sounding = np.bincount(cells, spans, (len(offsets) - 1) * PARTS * 12)
        return cls(
            len(columns),
            np.append(np.arange(len(columns)), np.flatnonzero(folds)),
            offsets,
            (notes - columns.offsets[columns.owners[notes]]).astype(np.int32),
            np.array([channels[name] for name in SIZES]),
            pitch_profiles(sounding.reshape(-1, PARTS, 12)),
            _fingerprints(channels, offsets),
            np.zeros(len(offsets) - 1, np.bool_),
        )

    @classmethod
    def joined(cls, batches: Sequence["Forms"]) -> "Forms":
        """Return the forms of all the batches' melodies."""
        firsts = offsets_of([batch.count for batch in batches]).tolist()
        numbered = list(zip(batches, firsts, strict=False))
        parts = [batch._run(0, batch.count, first) for batch, first in numbered]
        parts += [batch._run(batch.count, len(batch.owners), first) for batch, first in numbered]
        owners, lengths, notes, symbols, profiles, fingerprints, chants = zip(*parts, strict=True)
        return cls(
            firsts[-1],
            np.concatenate(owners),
            offsets_of(np.concatenate(lengths)),
            np.concatenate(notes),
            np.hstack(symbols),
            np.concatenate(profiles),
            np.hstack(fingerprints),
            np.concatenate(chants),
        )

    def _run(self, first: int, end: int, first_melody: int) -> tuple[NDArray[Any], ...]:
        forms, notes = slice(first, end), slice(self.offsets[first], self.offsets[end])
        return (
            self.owners[forms] + first_melody,
            self.lengths[forms],
            self.notes[notes],
            self.symbols[:, notes],
            self.pitch_profiles[forms],
            self.fingerprints[:, forms],
            self.chants[forms],
        )

    def take(self, melodies: Ints) -> "Forms":
        folded = self._folded_forms[melodies]
        (folds,) = folded.nonzero()
        owners = np.concatenate([np.arange(len(melodies)), folds])
        forms = np.concatenate([melodies, folded[folds]])
        symbols, offsets = gather(self.offsets, forms)
        return Forms(
            len(melodies),
            owners,
            offsets,
            self.notes.take(symbols),
            self.symbols.take(symbols, axis=1),
            self.pitch_profiles[forms],
            self.fingerprints[:, forms],
            self.chants[forms],
        )

    def paired_with(self, targets: "Forms", melodies: Pairs) -> tuple[Pairs, Ints]:
        """Return each pair of forms that these pairs of melodies have, and the pair it belongs to.

        Pairs of written forms come first, in order.
        """
        sides, owners = list(melodies), np.arange(len(melodies.queries))
        for number, forms in ((1, targets), (0, self)):
            folded = forms._folded_forms[sides[number]]
            (folds,) = folded.nonzero()
            sides = [
                np.append(side, (folded if n == number else side)[folds])
                for n, side in enumerate(sides)
            ]
            owners = np.append(owners, owners[folds])
        return Pairs(*sides), owners

    @cached_property
    def _folded_forms(self) -> Ints:
        """For each melody its folded form, or 0."""
        forms = np.zeros(self.count, np.int64)
        forms[self.owners[self.count :]] = np.arange(self.count, len(self.owners))
        return forms

    @cached_property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def sequences(self, names: tuple[str, ...]) -> Sequences:
        """Return these channels, as queries for the kernel."""
        if names not in self._sequences:
            chosen = [_CHANNELS[name] for name in names]
            self._sequences[names] = Sequences.unchecked(
                self.symbols[chosen], self.offsets, _ALPHABETS[chosen]
            )
        return self._sequences[names]

    def blocks(self, names: tuple[str, ...]) -> Blocks:
        """Return these channels as targets. All are packed at once, and only once."""
        return self._blocks.with_channels([_CHANNELS[name] for name in names])

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks.of(self.symbols, self.offsets[:-1], self.lengths)

    @cached_property
    def _sequences(self) -> dict[tuple[str, ...], Sequences]:
        return {}


def _note_channels(
    columns: Columns, accent_weights: Mapping[str, Array]
) -> tuple[dict[str, NDArray[Any]], Ints]:
    """Return the symbols that do not depend on the form, and how long each note counts for."""
    owners, firsts = columns.owners, columns.offsets[:-1]
    strengths, guessed_places = find_accents(columns, accent_weights)
    sizes, ratios = features.relative_gaps(columns), features.gap_ratios(columns)
    # Equal values throughout mean that only the pitches were written down.
    has_rhythm = (np.bincount(owners, sizes != 0, len(columns)) > 0)[owners]
    written = features.is_quantised(columns)[owners] & has_rhythm
    stresses = np.where(written, np.digitize(strengths, [0.38, 0.58, 0.8]), _PLAYED)
    channels: dict[str, NDArray[Any]] = {
        "pitch": 12 * stresses + columns.pitches % 12,
        "interval": features.intervals(columns).clip(-12, 12) + 12,
        "ratio": np.where(has_rhythm, np.rint(3 * ratios).clip(-6, 6) + 6, 13),
        "length": np.where(has_rhythm, np.rint(2 * sizes).clip(-4, 6) + 4, 11),
        "phrase": np.rint(np.fmax(10 * guessed_places, 11 + 10 * marked_phrase_places(columns))),
    }
    channels["interval"][firsts], channels["ratio"][firsts] = 25, 13
    return channels, np.rint(_SPAN_STEPS * np.exp2(sizes).clip(0.1, 4)).astype(np.int64)


def _fingerprints(channels: Mapping[str, NDArray[np.uint8]], offsets: Ints) -> NDArray[np.uint64]:
    lengths, places = np.diff(offsets), places_within(offsets)
    factors = np.cumprod(np.full(lengths.max(), _HASH_BASE, np.uint64))[places]
    intervals, ratios = (
        np.add.reduceat(factors * (1 + channels[name]), offsets[:-1])
        for name in ("interval", "ratio")
    )
    return np.array([intervals, intervals ^ ratios * np.uint64(_HASH_BASE + 2)])
