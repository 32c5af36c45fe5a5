"""Every measure by name."""

import os
import pkgutil
from pathlib import Path
from typing import Any

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.core.encodings import INTERVAL
from tunekin.core.errors import InputError
from tunekin.core.measure import Measure, Query
from tunekin.core.melody import Melody
from tunekin.core.methods import split_settings, with_settings
from tunekin.io.notation.quantising import has_played_timing
from tunekin.io.storage.models import load_model, restoring
from tunekin.measures import table as table_measure
from tunekin.measures.base import FullMeasure, completed
from tunekin.measures.contour import Contour
from tunekin.measures.learned import measure as learned
from tunekin.measures.table import TableMeasure

MeasureChoice = str | os.PathLike[str] | Measure[Any]
"""A measure's name, a file that ``tunekin train`` made, or an object of your own."""

_FEWEST_PLAYED, _MOST_PLAYED = 6, 32
"""A longer query that was played is more often a whole tune, whose variants are wanted too."""


def interval_local() -> TableMeasure:
    """The plain reference, which any aligner can compute."""
    return TableMeasure.identity(INTERVAL, 2, -2, Gaps(4, 1), "local")


def interval_global() -> TableMeasure:
    """The identity measure of Bountouridis et al."""
    return TableMeasure.identity(INTERVAL, 1, -1, Gaps(1, 0.5), "global")


# Named rather than imported, so that a search loads only the measure it uses.
MEASURES = {
    "default": "tunekin.measures.learned.measure:LearnedMeasure",
    "interval-local": f"{__name__}:interval_local",
    "interval-global": f"{__name__}:interval_global",
    "chords": "tunekin.measures.chords.measure:ChordMeasure",
    "contour": "tunekin.measures.contour:ContourMeasure",
    "pmi": "tunekin.measures.baselines:PercentIdentity",
    "mongeau-sankoff": "tunekin.measures.mongeau_sankoff:MongeauSankoff",
    "ngrams": "tunekin.measures.baselines:SharedNgrams",
    "levenshtein": "tunekin.measures.baselines:Levenshtein",
    "hamming": "tunekin.measures.baselines:Hamming",
    "network": "tunekin.network.measure:NetworkMeasure",
}


def find_measure(measure: MeasureChoice) -> FullMeasure:
    """Return the measure that this names, with any settings after a colon."""
    if not isinstance(measure, str | os.PathLike):
        if not (hasattr(measure, "prepare") and hasattr(measure, "score_many")):
            raise InputError("expected an object with prepare and score_many", place="measure")
        return completed(measure)
    name, settings = split_settings(os.fspath(measure))
    if isinstance(measure, str) and name in MEASURES:
        return completed(with_settings(pkgutil.resolve_name(MEASURES[name])(), settings))
    if not Path(name).exists():
        raise InputError(
            f"unknown measure {name!r}; give a model file or one of {', '.join(MEASURES)}"
        )
    model = load_model(name, learned.KIND, table_measure.KIND)
    with restoring(name):
        restore = learned.LearnedMeasure if model.kind == learned.KIND else TableMeasure.from_model
        restored: FullMeasure = restore(model)
    return with_settings(restored, settings)


def measure_needed(query: Query, chosen: MeasureChoice = "default") -> str | None:
    """Name the measure that a kind of query needs in place of the chosen one, if there is one.

    A contour can have no other. A performance has its own unless the user has named one.
    """
    if isinstance(query, Contour):
        return "tunekin.measures.contour:TypedContourMeasure"
    if chosen != "default" or not isinstance(query, Melody):
        return None
    if query.pitch_track is not None:
        return "tunekin.measures.performed.measure:PerformedMeasure"
    if _FEWEST_PLAYED <= len(query) <= _MOST_PLAYED and has_played_timing(query):
        return "tunekin.measures.performed.notes_measure:PerformedNotesMeasure"
    return None
