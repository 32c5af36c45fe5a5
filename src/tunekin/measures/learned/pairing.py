"""From the alignments of forms to the scores and paths of the melodies that they belong to."""

from collections.abc import Mapping

import numpy as np

from tunekin.algorithms.learning.neural import Array
from tunekin.algorithms.pairwise.traceback import Path
from tunekin.core.arrays import Pairs, Scores
from tunekin.measures.learned import chant, scoring
from tunekin.measures.learned.symbols import Forms
from tunekin.measures.learned.transpositions import Turns, likeliest_turns, turns_to_try


class FormScorer:
    """Gives a pair of melodies the best score of their forms, under either hypothesis.

    ``roughly`` tries the likeliest transposition alone.
    """

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self.views = {name: scoring.View(name, weights) for name in scoring.CHANNELS}

    def score_all(self, queries: Forms, targets: Forms, *, roughly: bool = False) -> Scores:
        scores = self._weigh(queries, targets, None, roughly)[0].max(axis=0)
        for side, lines in ((queries, scores), (targets, scores.T)):
            folds = side.owners[side.count :]
            lines[folds] = np.maximum(lines[folds], lines[side.count :])
        return scores[: queries.count, : targets.count]

    def score_pairs(
        self, queries: Forms, targets: Forms, pairs: Pairs, *, roughly: bool = False
    ) -> Scores:
        forms, owners = queries.paired_with(targets, pairs)
        scores = np.full(len(pairs.queries), -np.inf, np.float32)
        np.maximum.at(scores, owners, self._weigh(queries, targets, forms, roughly)[0].max(axis=0))
        return scores

    def paths(self, queries: Forms, targets: Forms, pairs: Pairs) -> list[Path]:
        """Return each pair's score, and the alignment of its notes that this rests on most."""
        forms, owners = queries.paired_with(targets, pairs)
        both, turns = self._weigh(queries, targets, forms, False)
        ranked = np.lexsort((-both.ravel(), np.tile(owners, len(both))))
        firsts = np.searchsorted(owners[ranked % len(owners)], np.arange(len(pairs.queries)))
        hypotheses, winners = np.divmod(ranked[firsts], len(owners))
        paths: dict[int, Path] = {}
        for hypothesis, view in enumerate(self.views.values()):
            won = winners[hypotheses == hypothesis]
            chosen = Pairs(forms.queries[won], forms.targets[won])
            traces = (
                view.traces(queries, targets, turns[hypothesis][won], chosen) if len(won) else []
            )
            found = map(Path, both[hypothesis, won].tolist(), traces)
            paths |= dict(zip(owners[won].tolist(), found, strict=True))
        return [paths[number] for number in range(len(paths))]

    def _weigh(
        self, queries: Forms, targets: Forms, chosen: Pairs | None, roughly: bool
    ) -> tuple[Scores, tuple[Turns, Turns]]:
        """Return each hypothesis's score for each pair of forms, and its alignment's turn."""
        pairs = chosen or Pairs.all_of(len(queries.owners), len(targets.owners))
        lengths = scoring.length_pairs(queries, targets, pairs)
        likeliest = likeliest_turns(queries.pitch_profiles, targets.pitch_profiles, pairs)
        turns = turns_to_try(likeliest, *lengths, likeliest_only=roughly)
        whole, part = (v.score(queries, targets, turns[n], chosen) for n, v in self.views.items())
        terms = scoring.evidence(whole.scores, part.scores, *lengths)
        both = scoring.hypotheses(self._weights, terms)
        if queries.chants.any():
            level, spread = chant.STRANGERS
            chants = queries.chants[pairs.queries] & targets.chants[pairs.targets]
            both = np.where(chants, (both - level) / spread, both)
        return both + scoring.identity_bonus(queries, targets, pairs), (whole.turns, part.turns)
