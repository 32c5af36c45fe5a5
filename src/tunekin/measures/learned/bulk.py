"""The default measure on a batch of queries, in few steps that are long enough to share cores."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from tunekin.core.arrays import Floats, Ints, Pairs, Scores, offsets_of, owners_of
from tunekin.core.collection import Columns
from tunekin.core.match import Match
from tunekin.core.measure import Query
from tunekin.core.melody import Melody
from tunekin.measures.base import Bulk, FullMeasure, Panel, Readied
from tunekin.measures.chance import Calibration
from tunekin.measures.learned.pairing import FormScorer
from tunekin.measures.learned.symbols import Forms
from tunekin.measures.note_scores import can_trace


class LearnedBulk(Bulk):
    def __init__(
        self, measure: FullMeasure, scorer: FormScorer, calibration: Calibration | None
    ) -> None:
        super().__init__(measure)
        self._scorer, self._calibration = scorer, calibration
        self.score_pairs, self.joined = scorer.score_pairs, Forms.joined

    def link_scores(self, targets: Forms, seeds: Ints, pools: Ints) -> Scores:
        askers, asked = np.broadcast_arrays(
            np.arange(seeds.size).reshape(*seeds.shape, 1), pools[:, None]
        )
        queries, pairs = targets.take(seeds.ravel()), Pairs(askers.ravel(), asked.ravel())
        return self._scorer.score_pairs(queries, targets, pairs, roughly=True).reshape(asked.shape)

    def pvalues(
        self, queries: Sequence[Query], scores: Sequence[Scores], panel: Panel
    ) -> list[Floats]:
        if not self._calibration:
            return super().pvalues(queries, scores, panel)
        asked = Columns.of(cast(Sequence[Melody], queries))
        return self._calibration.many_pvalues(
            scores, asked, panel.scores, panel.melodies, panel.rows
        )

    def locate(
        self, queries: Sequence[Query], targets: Sequence[Sequence[Melody]]
    ) -> list[list[list[Match]]]:
        asked = list(zip(queries, targets, strict=True))
        readied = [own.prepared for own in targets if isinstance(own, Readied)]
        traceable = all(can_trace(query, max(own, key=len)) for query, own in asked)
        if not (traceable and len(readied) == len(asked) > 1):
            return super().locate(queries, targets)
        ours, theirs = map(Forms.joined, zip(*readied, strict=True))
        pairs = Pairs(owners_of(offsets_of(list(map(len, targets)))), np.arange(theirs.count))
        paths = iter(self._scorer.paths(ours, theirs, pairs))
        return [[[Match(query, target, *next(paths))] for target in own] for query, own in asked]
