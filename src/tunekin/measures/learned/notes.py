"""The default measure's scores for single notes, from which a family is aligned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tunekin.algorithms.pairwise.gaps import Gaps, Mode
from tunekin.algorithms.pairwise.lanes import Aligner
from tunekin.algorithms.pairwise.traceback import best_path
from tunekin.core.melody import Melody
from tunekin.measures.learned.scoring import View
from tunekin.measures.learned.symbols import Forms
from tunekin.measures.learned.transpositions import likeliest_turns
from tunekin.measures.note_scores import NoteScores

_PLACE_FADES = 1.2, 1.6
"""Between these ratios of length, a note's place in its melody comes to count for nothing."""


@dataclass(frozen=True)
class LearnedNotes:
    """With ``short_versions``, a much shorter melody may answer to any part of a longer one."""

    view: View
    forms_of: Callable[[Sequence[Melody]], Forms]
    short_versions: bool = False
    mode: Mode = "global"

    @property
    def gaps(self) -> Gaps:
        return self.view.gaps

    def note_scorer(self, melodies: Sequence[Melody]) -> "_Scorer":
        return _Scorer(self.view, self.forms_of(melodies), self.short_versions)


class _Scorer:
    def __init__(self, view: View, forms: Forms, short_versions: bool) -> None:
        self._view, self._forms, self._short_versions = view, forms, short_versions
        self._turns: dict[int, NDArray[np.uint8]] = {}
        *self._channels, _ = view.channels
        *tables, places = view.aligner.tables
        # A note in about the right place gains a little, which the other scores count on.
        tables[-1] = tables[-1] + np.diagonal(places, 2).mean()
        self._anywhere = Aligner(tables, view.aligner.gaps, "global", period=12)

    def __call__(self, query: int, target: int) -> NoteScores:
        forms = self._forms
        shorter, longer = sorted(forms.lengths[[query, target]].tolist())
        fade = np.interp(longer / shorter, _PLACE_FADES, (0, 1)) if self._short_versions else 0
        turn = self._turn_inside(query, target) if fade == 1 else self._turn(query, target)
        cells = self._view.cells(forms, query, forms, target, turn)
        if fade:
            anywhere = self.window(query, target, slice(None), slice(None), turn)
            cells += np.float32(fade) * (anywhere - cells)
        return NoteScores(cells)

    def window(
        self, query: int, target: int, rows: slice, columns: slice, semitones: int
    ) -> NDArray[np.float32]:
        sequences = self._forms.sequences(tuple(self._channels))
        sides = sequences[query][:, rows], sequences[target][:, columns]
        return self._anywhere.cells(*sides, semitones % 12) / np.float32(self._view.scale)

    def _turn(self, query: int, target: int) -> int:
        if query not in self._turns:
            one = self._forms.take(np.array([query]))
            options = likeliest_turns(one.pitch_profiles, self._forms.pitch_profiles)
            self._turns[query] = self._view.score(one, self._forms, options[:2]).turns[0]
        return int(self._turns[query][target])

    def _turn_inside(self, query: int, target: int) -> int:
        """Return the transposition in which the shorter melody best fits into the longer."""
        profiles = self._forms.pitch_profiles[[query, target]]
        profiles[:, 1:] = 0  # Their thirds do not answer to each other.

        def fit(turn: int) -> float:
            cells = self.window(query, target, slice(None), slice(None), turn)
            upright = cells if len(cells) < cells.shape[1] else cells.T
            return best_path(upright, self._view.gaps, "inside").score

        return max(likeliest_turns(profiles[:1], profiles[1:]).ravel().tolist(), key=fit)
