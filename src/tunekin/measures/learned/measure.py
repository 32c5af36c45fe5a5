"""The default measure."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from tunekin.algorithms.pairwise.gaps import Gaps, Mode
from tunekin.core.arrays import Floats, Ints, Pairs, Scores
from tunekin.core.collection import Collection
from tunekin.core.match import Match
from tunekin.core.measure import Query
from tunekin.core.melody import Melody
from tunekin.filtering.cascade import Cascade, sketch_aligners
from tunekin.io.storage.models import ModelFile, save_model, shipped_file
from tunekin.measures.base import Bulk, FullMeasure, Panel, Readied
from tunekin.measures.chance import PANEL_SIZE, Calibration
from tunekin.measures.learned import chant
from tunekin.measures.learned.bulk import LearnedBulk
from tunekin.measures.learned.closeness import ByCloseness
from tunekin.measures.learned.notes import LearnedNotes
from tunekin.measures.learned.pairing import FormScorer
from tunekin.measures.learned.symbols import Forms
from tunekin.measures.note_scores import NoteScorer, NoteScoring, can_trace

KIND = "learned measure"
_NOTES_A_BATCH = 30_000  # Keeps the arrays of their features within the processor's cache.


class LearnedMeasure(FullMeasure):
    """Alignment under learned scores for pitch, interval, rhythm, accent, phrase and position.

    The score is indifferent to key and tempo, and depends on the two melodies alone. Unrelated
    tunes score about 0, give or take 1, and a tune scores about 25 with itself.

    Parameters
    ----------
    model : ModelFile, optional
        What ``tunekin train measure`` wrote. By default, the shipped model.

    Examples
    --------
    >>> tunes, measure = read("builtin:demo"), LearnedMeasure()
    >>> scores = measure.score_many(tunes["sakura"].transposed(5), measure.prepare(tunes))
    >>> tunes.ids[scores.argmax()]
    'sakura'
    """

    symmetric = True
    mode: Mode = "global"

    def __init__(self, model: ModelFile | None = None) -> None:
        self.model = model or shipped_file("measure", KIND)
        self._scorer = FormScorer(self.model.arrays)
        chance = self.model.settings.get("chance")
        self.calibration = Calibration.from_json(chance) if chance else None
        if chance:
            self.panel_size, self.least_panel = PANEL_SIZE, 0
        self.link_scores = self.score_roughly

    def save(self, path: str | os.PathLike[str]) -> None:
        save_model(self.model, path)

    @property
    def gaps(self) -> Gaps:
        return self._scorer.views["whole"].gaps

    def prepare(self, targets: Collection) -> Forms:
        return self._forms(targets, cues=False)

    def _forms(self, melodies: Collection, *, cues: bool) -> Forms:
        columns, chants = chant.with_word_rhythm(melodies, cues=cues)
        if len(columns.pitches) <= _NOTES_A_BATCH:
            forms = Forms.of(columns, self.model.arrays)
        else:
            batches = columns.batches(_NOTES_A_BATCH)
            forms = Forms.joined([Forms.of(batch, self.model.arrays) for batch in batches])
        return replace(forms, chants=chants[forms.owners])

    def take(self, prepared: Forms, positions: Ints) -> Forms:
        return prepared.take(positions)

    def filter(self, targets: Collection) -> Cascade:
        tables = self.model.settings.get("sketch") or LearnedMeasure().model.settings["sketch"]
        return Cascade(targets, sketch_aligners(tables))

    def pvalues(self, query: Query, scores: Scores, panel: Panel) -> Floats:
        if not self.calibration:
            return super().pvalues(query, scores, panel)
        melody = cast(Melody, query)
        return self.calibration.pvalues(scores, melody, panel.scores, panel.melodies, panel.rows)

    def copies(self, query: Forms, targets: Forms) -> Ints:
        same = query.fingerprints[:, :1] == targets.fingerprints[:, : targets.count]
        return np.add(*same, dtype=np.int8)

    def score_all(self, queries: Forms, targets: Forms) -> Scores:
        return self._scorer.score_all(queries, targets)

    def score_roughly(self, queries: Forms, targets: Forms) -> Scores:
        """Score in the likeliest transposition alone, which is about three times as fast.

        No score is too high, and most between variants are exact.
        """
        return self._scorer.score_all(queries, targets, roughly=True)

    def in_bulk(self) -> Bulk:
        # A subclass may have changed any of the members that the bulk stands in for.
        if type(self) is not LearnedMeasure:
            return super().in_bulk()
        return LearnedBulk(self, self._scorer, self.calibration)

    def locate(self, query: Query, targets: Sequence[Melody]) -> list[list[Match]]:
        traceable = [target for target in targets if can_trace(query, target)]
        if len(traceable) == len(targets) > 0:
            return [[match] for match in self.align(cast(Melody, query), targets)]
        aligned = iter(self.align(cast(Melody, query), traceable) if traceable else ())
        return [[next(aligned)] if can_trace(query, target) else [] for target in targets]

    def align(self, query: Melody, targets: Sequence[Melody]) -> list[Match]:
        """Return, for each target, the alignment that its score rests on most."""
        if isinstance(targets, Readied) and targets.measure is self:
            ours, forms = targets.prepared
        else:
            together = self.prepare(Collection.of([query, *targets]))
            ours, forms = map(together.take, np.split(np.arange(together.count), [1]))
        pairs = Pairs(np.zeros(len(targets), np.int64), np.arange(len(targets)))
        paths = zip(targets, self._scorer.paths(ours, forms, pairs), strict=True)
        return [Match(query, target, *path) for target, path in paths]

    @property
    def within_family(self) -> NoteScoring:
        """The scores of notes for melodies that are known to be related."""
        return ByCloseness(
            LearnedNotes(self._scorer.views["whole"], self._whole_forms, short_versions=True)
        )

    def note_scorer(self, melodies: Sequence[Melody]) -> NoteScorer:
        return LearnedNotes(self._scorer.views["whole"], self._whole_forms).note_scorer(melodies)

    def _whole_forms(self, melodies: Sequence[Melody]) -> Forms:
        return self._forms(Collection.of(melodies), cues=True)
