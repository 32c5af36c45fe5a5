"""Aligning a tune family, from a source and the name of a measure."""

import os
import warnings
from typing import TypeGuard, Unpack, cast

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.traceback import PairMode
from tunekin.alignment.chord_family import ChordAlignment
from tunekin.alignment.family import FamilyAlignment
from tunekin.alignment.multiple import Scheme, align_columns
from tunekin.core.collection import Collection
from tunekin.core.encodings import ENCODINGS
from tunekin.core.errors import InputError, InputWarning, check_at_least, choose
from tunekin.core.labels import positions_by_label
from tunekin.core.reading import Reading, Voices
from tunekin.io.sources import Source, read_for
from tunekin.io.storage.tables import read_labels
from tunekin.measures.note_scores import NoteScoring, scores_notes
from tunekin.measures.registry import MeasureChoice, find_measure
from tunekin.measures.table import TableMeasure

Scoring = MeasureChoice | NoteScoring
Labels = str | os.PathLike[str] | None

_STRAYS_NAMED = 10
_REPLICATES, _MOST_FOR_ALL_REPLICATES = 100, 600


def align(
    source: Source,
    *,
    measure: Scoring = "default",
    method: str = "posterior",
    pairs: PairMode = "global",
    shifts: bool = False,
    gaps: tuple[float, float] | None = None,
    rounds: int | None = None,
    encoding: str = "pitch-class",
    bootstrap: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> FamilyAlignment:
    """Align the melodies of a tune family, whatever their keys.

    Parameters
    ----------
    source : Source
        Two or more melodies. One that seems unrelated to the rest gives a warning.
    measure : str, path or Measure, default "default"
        What scores a pair of notes: the default measure, or a substitution table such as
        ``interval-global`` or a file from `train_matrix`.
    method : str, default "posterior"
        ``posterior`` maximises the expected number of rightly paired notes. ``iterative``,
        ``consistency``, ``progressive`` and ``star`` are the methods that [1]_ compares. The next
        four parameters may also follow a colon, as in ``iterative:pairs=local,shifts=yes``.
    pairs : {"global", "local", "generalised"}, default "global"
        The pair alignments to start from. Not for ``posterior``.
    shifts : bool, default False
        Let a stretch in which two melodies differ stay unaligned. Not for ``posterior``.
    gaps : (open, extend), optional
        By default the measure's own.
    rounds : int, optional
        The most rounds of refinement. By default only ``posterior`` and ``iterative`` refine.
    encoding : str, default "pitch-class"
        What the stability, the tree and the exported files compare. The alignment ignores it.
    bootstrap : int, optional
        How many times to resample the columns for the tree's support. By default 100, and fewer
        beyond 600 melodies.
    seed : int, default 0
        The same seed gives the same resamplings.
    threads : int, optional
        By default, one for each core.
    **reading
        ``unfold``, ``voice``, ``track`` and ``strict``: see `Reading`.

    Returns
    -------
    FamilyAlignment
        The ``columns``, with their ``stability``, a ``consensus`` melody and a ``tree``.

    References
    ----------
    .. [1] Bountouridis, Brown, Wiering and Veltkamp (2017). Melodic Similarity and Applications
       Using Biologically-Inspired Techniques. Applied Sciences. doi:10.3390/app7121242.

    Examples
    --------
    >>> family = align("builtin:demo#twinkle")
    >>> (family.consensus.pitches[:6] - family.consensus.pitches[0]).tolist(), family.strays
    ([0, 0, 7, 7, 9, 9], [])
    """
    scheme = Scheme.from_name(
        method, pairs=pairs, shifts=shifts, gaps=Gaps(*gaps) if gaps else None, rounds=rounds
    )
    scoring, symbols = find_scoring(measure), choose(ENCODINGS, encoding, "encoding")
    check_at_least(0, bootstrap or 0, "bootstrap")
    voices: Voices = getattr(scoring, "voices", "melody")
    melodies = read_for(source, voices, **reading)
    columns = align_columns(melodies, scoring, scheme, threads)
    if bootstrap is None:  # Each tree takes time in the cube of the number of melodies.
        affordable = _REPLICATES * (_MOST_FOR_ALL_REPLICATES / len(melodies)) ** 3
        bootstrap = min(max(int(affordable), 10), _REPLICATES)
    kind = ChordAlignment if voices == "harmony" else FamilyAlignment
    family = kind(melodies, columns, symbols, bootstrap, seed, threads)
    if strays := family.strays:
        more = f" and {len(strays) - _STRAYS_NAMED} more" * (len(strays) > _STRAYS_NAMED)
        warnings.warn(
            f"possible stray, no closer to the others than an unrelated tune might be: "
            f"{', '.join(strays[:_STRAYS_NAMED])}{more}",
            InputWarning,
            stacklevel=2,
        )
    return family


def find_scoring(measure: Scoring) -> NoteScoring:
    """Return the measure, which must be one that scores single notes."""
    found = measure if scores_notes(measure) else find_measure(cast(MeasureChoice, measure))
    if not scores_notes(found):
        raise InputError(f"the measure {measure} scores whole melodies, so it cannot align notes")
    return found


def _is_a_table(measure: object) -> TypeGuard[TableMeasure]:
    return hasattr(measure, "encoding") and hasattr(measure, "table")


def find_table_measure(measure: MeasureChoice) -> TableMeasure:
    """Return the measure, which must be one substitution matrix over one encoding."""
    found = find_measure(measure)
    if not _is_a_table(found):
        raise InputError(
            f"the measure {measure} is not a substitution matrix, such as interval-global or a "
            "file made by `tunekin train matrix`"
        )
    return found


def group_families(melodies: Collection, labels: Labels) -> dict[str, Collection]:
    """Return the families that have two or more members, by name."""
    members = positions_by_label(read_labels(melodies.ids, labels))
    families = {name: melodies.take(at) for name, at in sorted(members.items()) if len(at) > 1}
    if not families:
        raise InputError(
            "no family has two members; put each family in a subfolder, or give --labels"
        )
    return families
