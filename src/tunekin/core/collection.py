"""Many melodies, stored end to end so that methods can work on all of them at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tunekin.core.arrays import Bools, Ints, gather, offsets_of, owners_of, places_within, runs_of
from tunekin.core.errors import InputError, require
from tunekin.core.melody import Key, Melody, Role
from tunekin.core.metre import Metre
from tunekin.core.records import note_lists, tune_row

UNSPELLED = -128
_PER_NOTE = "pitches", "onsets", "durations", "spellings", "starts_phrase"
_MIXERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], np.uint64
).view(np.int64)


@dataclass(frozen=True, eq=False)
class Columns:
    """The notes of many melodies. Melody ``i`` has those from ``offsets[i]`` to ``offsets[i + 1]``.

    ``metres`` has a row for each `Metre`, divided among the melodies by ``metre_offsets``.
    """

    offsets: Ints
    pitches: Ints
    onsets: Ints
    durations: Ints
    spellings: NDArray[np.int8]
    starts_phrase: Bools
    metre_offsets: Ints
    metres: Ints

    @classmethod
    def of(cls, melodies: Sequence[Melody]) -> "Columns":
        offsets = offsets_of([len(melody) for melody in melodies])
        spellings = np.full(offsets[-1], UNSPELLED, np.int8)
        starts_phrase = np.zeros(offsets[-1], np.bool_)
        for melody, start in zip(melodies, offsets.tolist(), strict=False):
            if melody.spellings is not None:
                spellings[start : start + len(melody)] = melody.spellings
            if melody.phrase_starts is not None:
                starts_phrase[start + melody.phrase_starts] = True
        pitches, onsets, durations = (
            np.concatenate([np.empty(0, np.int64), *(getattr(m, name) for m in melodies)])
            for name in ("pitches", "onsets", "durations")
        )
        metres = np.array([metre for m in melodies for metre in m.metres], np.int64).reshape(-1, 4)
        metre_offsets = offsets_of([len(melody.metres) for melody in melodies])
        return cls(
            offsets, pitches, onsets, durations, spellings, starts_phrase, metre_offsets, metres
        )

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        """Return the melodies of all the parts, in order."""

        def all_of(name: str) -> Any:
            return np.concatenate([getattr(part, name) for part in parts])

        return cls(
            offsets_of(all_of("lengths")),
            all_of("pitches"),
            all_of("onsets"),
            all_of("durations"),
            all_of("spellings"),
            all_of("starts_phrase"),
            offsets_of(np.concatenate([np.diff(part.metre_offsets) for part in parts])),
            all_of("metres"),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Ints:
        """For each note, the number of its melody."""
        return owners_of(self.offsets)

    @cached_property
    def checksums(self) -> Ints:
        """64 bits for each melody, which change with any note or bar. Indexes store them."""
        marks = self.pitches + 128 * (self.starts_phrase + 2 * self.spellings.astype(int))
        mixed = marks * _MIXERS[0] + self.onsets * _MIXERS[1] + self.durations * _MIXERS[2]
        sums = np.add.reduceat(scrambled(mixed), self.offsets[:-1])
        np.add.at(sums, owners_of(self.metre_offsets), scrambled(self.metres @ _MIXERS))
        return sums

    def take(self, chosen: Ints) -> "Columns":
        notes, offsets = gather(self.offsets, chosen)
        metres, metre_offsets = gather(self.metre_offsets, chosen)
        return Columns(
            offsets,
            self.pitches[notes],
            self.onsets[notes],
            self.durations[notes],
            self.spellings[notes],
            self.starts_phrase[notes],
            metre_offsets,
            self.metres[metres],
        )

    def openings(self, lengths: Ints) -> "Columns":
        """Return so many first notes of each melody, which must have them."""
        kept = places_within(self.offsets) < lengths[self.owners]
        cut = {name: getattr(self, name)[kept] for name in _PER_NOTE}
        return replace(self, offsets=offsets_of(lengths), **cut)

    def batches(self, notes: int) -> Iterator["Columns"]:
        """Yield runs of whole melodies with about so many notes each, to bound the memory used."""
        return map(self._run, runs_of(self.offsets[:-1], notes))

    def _run(self, melodies: slice) -> "Columns":
        edges = slice(melodies.start, melodies.stop + 1)
        offsets, runs = self.offsets[edges], self.metre_offsets[edges]
        own = {name: getattr(self, name)[offsets[0] : offsets[-1]] for name in _PER_NOTE}
        metres = self.metres[runs[0] : runs[-1]]
        return Columns(offsets - offsets[0], **own, metre_offsets=runs - runs[0], metres=metres)


def scrambled(values: Ints) -> Ints:
    """Mix the bits of each value, so that sums of them serve as hashes."""
    values = (values ^ values >> 32) * _MIXERS[3]
    return values ^ values >> 32


@lru_cache(maxsize=1024)
def _metres_from(rows: bytes) -> tuple[Metre, ...]:
    """Most melodies have one of a few metres, and can share it."""
    return tuple(map(Metre._make, np.frombuffer(rows, np.int64).reshape(-1, 4).tolist()))


@dataclass(frozen=True, slots=True)
class Header:
    """All that a melody holds besides its notes and bars."""

    id: str
    title: str
    key: Key | None
    tempo: float | None
    metadata: Mapping[str, str]
    voice: int = 1
    role: Role = "melody"
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, m: Melody) -> "Header":
        return cls(m.id, m.title, m.key, m.tempo, m.metadata, m.voice, m.role, m.details)


class Collection(Sequence[Melody]):
    """A read-only sequence of melodies, reached by position or by id.

    Make one with `read` or ``Collection.of``.

    Parameters
    ----------
    columns : Columns
        The notes of all the melodies, end to end.
    headers : sequence of Header
        Each melody's id, title and metadata.
    skipped : sequence of InputError, optional
        Why each file or tune that could not be read was left out.

    Examples
    --------
    >>> tunes = Collection.of([Melody.from_pitches([60, 62], id="up")])
    >>> tunes["up"].pitches.tolist(), tunes.ids
    ([60, 62], ['up'])
    """

    def __init__(
        self, columns: Columns, headers: Sequence[Header], skipped: Sequence[InputError] = ()
    ) -> None:
        self._columns, self.headers = columns, headers
        self.skipped = tuple(skipped)
        """Why each file or tune that could not be read was left out."""

    @staticmethod
    def of(melodies: Iterable[Melody], skipped: Sequence[InputError] = ()) -> "Collection":
        if isinstance(melodies, Collection):
            return melodies
        listed = list(melodies)
        return Collection(Columns.of(listed), list(map(Header.of, listed)), skipped)

    @property
    def columns(self) -> Columns:
        return self._columns

    @cached_property
    def ids(self) -> list[str]:
        return [header.id for header in self.headers]

    @property
    def lengths(self) -> Ints:
        """The number of notes in each melody."""
        return self.columns.lengths

    @cached_property
    def fingerprints(self) -> NDArray[np.uint32]:
        """A number for each melody that depends on its notes alone, and orders them at random."""
        return self.columns.checksums.astype(np.uint32)

    @cached_property
    def piece_offsets(self) -> Ints:
        """Where each piece's rows start, and where the last one's end.

        The voices of one piece stand together, in order, and share its id.
        """
        pairs = enumerate(pairwise(self.headers), 1)
        starts = [n for n, (a, b) in pairs if a.id != b.id or a.voice >= b.voice]
        return np.array([0, *starts, len(self)] if len(self) else [0])

    @property
    def piece_count(self) -> int:
        return len(self.piece_offsets) - 1

    def by_piece(self) -> Iterator[list[Melody]]:
        """Yield the rows of each piece."""
        rows = iter(self)
        return (list(islice(rows, count)) for count in np.diff(self.piece_offsets).tolist())

    def piece_at(self, position: int) -> "Collection":
        """Return all the rows of the piece that one row belongs to."""
        following = np.searchsorted(self.piece_offsets, position, "right")
        return self[slice(*self.piece_offsets[following - 1 : following + 1])]

    def position(self, id: str) -> int:
        """Return where the melody with this id stands."""
        if id not in self._positions:
            raise InputError(f"no melody has the id {id!r}")
        return self._positions[id]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {id: position for position, id in enumerate(self.ids)}

    def take(self, positions: ArrayLike) -> "Collection":
        """Return the melodies at these positions, in this order."""
        chosen = np.asarray(positions, np.int64)
        return Collection(self.columns.take(chosen), [self.headers[i] for i in chosen.tolist()])

    @property
    def fields(self) -> list[str]:
        """The names of the metadata that any melody has, in the order in which they appear."""
        return list(dict.fromkeys(name for header in self.headers for name in header.metadata))

    def to_pandas(self) -> Any:
        """Return a data frame with a row for each melody. It can be read again as a source.

        Returns
        -------
        pandas.DataFrame
            The id, title, number of notes, metre, key and tempo; lists of the ``pitches``,
            ``onsets`` and ``durations`` in quarter notes; and a column for each field of metadata.

        Examples
        --------
        >>> Collection.of([Melody.from_pitches([60, 62], id="up")]).to_pandas().loc[0, "pitches"]
        [60, 62]
        """
        fields = self.fields
        rows = [tune_row(melody, fields, **note_lists(melody)) for melody in self]
        return require("pandas", extra="pandas").DataFrame(rows)

    def __len__(self) -> int:
        return len(self.headers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} melodies)"

    def __iter__(self) -> Iterator[Melody]:
        return map(self._melody, range(len(self)))

    @overload
    def __getitem__(self, which: int | str) -> Melody: ...
    @overload
    def __getitem__(self, which: slice) -> "Collection": ...
    def __getitem__(self, which: int | str | slice) -> "Melody | Collection":
        if isinstance(which, str):
            return self._melody(self.position(which))
        positions = range(len(self))
        if isinstance(which, slice):
            return self.take(positions[which])
        return self._melody(positions[which])

    def _melody(self, position: int) -> Melody:
        columns, header = self.columns, self.headers[position]
        notes = slice(*columns.offsets[position : position + 2].tolist())
        metres = columns.metres[slice(*columns.metre_offsets[position : position + 2].tolist())]
        spellings = columns.spellings[notes]
        phrase_starts = columns.starts_phrase[notes].nonzero()[0]
        return (Melody if header.details else Melody._unchecked)(
            pitches=columns.pitches[notes].astype(np.int64),
            onsets=columns.onsets[notes].astype(np.int64),
            durations=columns.durations[notes].astype(np.int64),
            id=header.id,
            title=header.title,
            metres=_metres_from(metres.astype(np.int64).tobytes()),
            key=header.key,
            spellings=None if spellings[0] == UNSPELLED else spellings.astype(np.int64),
            phrase_starts=phrase_starts if len(phrase_starts) else None,
            tempo=header.tempo,
            metadata=header.metadata,
            voice=header.voice,
            role=header.role,
            **header.details,
        )
