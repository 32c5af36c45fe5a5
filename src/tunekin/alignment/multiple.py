"""Multiple alignment: which notes of a family's melodies answer to one another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, cast, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tunekin.algorithms.multiple.guide_tree import GuideTree
from tunekin.algorithms.multiple.library import Links, link_matrix, make_consistent
from tunekin.algorithms.multiple.merging import Objective, merge_along, merge_around, refine
from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.posteriors import pair_posteriors
from tunekin.algorithms.pairwise.traceback import PairMode, Path, pair_path, shift
from tunekin.alignment.blocks import blocks_of
from tunekin.alignment.columns import columns_of
from tunekin.alignment.partners import choose_pairs
from tunekin.core.arrays import Floats, Ints, offsets_of, runs_of
from tunekin.core.collection import Collection
from tunekin.core.errors import InputError, check_at_least, choose
from tunekin.core.methods import split_settings, with_settings
from tunekin.core.runtime.progress import track
from tunekin.core.runtime.threads import map_threads
from tunekin.measures.note_scores import NoteScorer, NoteScoring, window_of

Method = Literal["posterior", "iterative", "consistency", "progressive", "star"]

MOST_MELODIES = 2_000
MOST_NOTES = 250_000
LONGEST_MELODY = 6_000

_CELL_BUDGET = 300e6
_STORED_CELL_BUDGET = 12e6  # Sum-of-pairs methods keep every score, at about 50 bytes each.
_MOST_STORED_CELLS = 30e6
_MOST_POSTERIOR_CELLS = 1_000_000  # Beyond this the best path serves, in a twentieth of the memory.
_MOST_WHOLE_CELLS = 250_000  # A larger pair is cut into blocks.
_BLOCK_WIDTH = 250  # With its overheads, a note in a block costs as much as so many cells.
_NOTES_A_SAMPLE = 500
_CELLS_A_TASK = 400_000

# Fitted to where the variants in training families sing the same syllables.
_WEAKEST_LINK = 0.04
_CONSISTENCY_BONUS = 2
_SHORT_GAP_FACTORS, _LONG_GAP_FACTORS = (1.5, 2.0), (3.0, 0.25)
_LEAD_FACTORS, _TAIL_FACTORS = (2.2, 0.25), (0.7, 0.25)
"""What one melody has before the other begins, or after it ends, costs less than a gap inside."""
_DEAREST_OVERHANG = 3
_SHORT_VERSION, _BREAK_FACTORS = 1.8, (6.0, 0.25)
"""Against a melody so many times as long, a short one would find a better place for every bar."""


@dataclass(frozen=True)
class Scheme:
    """How to align a family.

    Attributes
    ----------
    method : str
        ``posterior`` maximises the expected number of rightly paired notes, as ProbCons does.
        ``iterative`` refines a weighted sum of pairs plus consistency, as MAFFT does.
        ``consistency`` agrees with a library of pair alignments, as T-Coffee does.
        ``progressive`` merges along a guide tree, and ``star`` aligns all to the central melody.
    pairs : str
        The pair alignments to start from: global, local, or local with generalised affine gaps.
    shifts : bool
        Let a stretch in which two melodies differ stay unaligned, more cheaply than by gaps.
    gaps : Gaps or None
        By default the measure's own.
    rounds : int or None
        The most rounds of refinement. By default only the first two methods refine.
    """

    method: Method = "posterior"
    pairs: PairMode = "global"
    shifts: bool = False
    gaps: Gaps | None = None
    rounds: int | None = None

    def __post_init__(self) -> None:
        choose(dict.fromkeys(get_args(Method)), self.method, "method")
        choose(dict.fromkeys(get_args(PairMode)), self.pairs, "kind of pairs")
        if self.method == "posterior" and (self.pairs != "global" or self.shifts):
            raise InputError(
                "the posterior method weighs every global alignment; for other pairs or for "
                "shifts, choose another method, such as iterative"
            )
        check_at_least(0, self.rounds or 0, "rounds")

    @classmethod
    def from_name(cls, written: str, **defaults: Any) -> Self:
        """Read a method with its settings, which outweigh ``defaults``.

        >>> Scheme.from_name("star:pairs=local,shifts=yes") == Scheme.from_name("star+local+shifts")
        True
        """
        name, settings = split_settings(written)
        method, *options = name.split("+")
        for option in options:
            settings |= {"shifts": "yes"} if option == "shifts" else {"pairs": option}
        return with_settings(cls(cast(Method, method), **defaults), settings)


def align_columns(
    melodies: Collection, scoring: NoteScoring, scheme: Scheme, threads: int | None = None
) -> Ints:
    """Return a row for each column of the alignment, with a note of each melody or -1."""
    if len(melodies) < 2:
        raise InputError(
            f"an alignment needs two or more melodies, not {len(melodies)}; "
            "give a folder, a zip or a file of several tunes"
        )
    _check_size(melodies)
    family = _Family(melodies, scoring, scheme, threads)
    places = _METHODS[scheme.method](family)
    return columns_of(places, family.offsets, family.first_note)


def _check_size(melodies: Collection) -> None:
    lengths = melodies.columns.lengths
    if len(melodies) > MOST_MELODIES or lengths.sum() > MOST_NOTES:
        raise InputError(
            f"cannot align {len(melodies):,} melodies of {lengths.sum():,} notes: the limits are "
            f"{MOST_MELODIES:,} and {MOST_NOTES:,}; `tunekin families` divides a collection"
        )
    if lengths.max() > LONGEST_MELODY:
        raise InputError(
            f"has {lengths.max():,} notes; the most that can be aligned is {LONGEST_MELODY:,}",
            place=melodies.ids[lengths.argmax()],
        )


class _Evidence(NamedTuple):
    """What one pair alignment gave."""

    score: float
    links: Links


class _Family:
    """The melodies' pairs, and the ways to compare one."""

    def __init__(
        self, melodies: Collection, scoring: NoteScoring, scheme: Scheme, threads: int | None
    ) -> None:
        self.scheme, self.gaps, self.threads = scheme, scheme.gaps or scoring.gaps, threads
        scoring = getattr(scoring, "within_family", scoring)
        self.scorer: NoteScorer = scoring.note_scorer(melodies)
        self.window, self.pitches = window_of(self.scorer), [melody.pitches for melody in melodies]
        self.first_note = scoring.note_scorer([melodies[0].excerpt(0, 2)])(0, 0).first_note
        self.lengths = melodies.columns.lengths - self.first_note
        self_scores, spreads, sample = [], [], slice(_NOTES_A_SAMPLE)
        for position, length in enumerate(self.lengths.tolist()):
            if length > _NOTES_A_SAMPLE:
                cells = self.window(position, position, sample, sample, 0)
            else:
                cells = self.scorer(position, position).cells
            self_scores.append(np.trace(cells) * length / max(len(cells), 1))
            spreads += [max(cells.std(), 0.1 * cells.max())] if cells.size else []
        self.self_scores = np.array(self_scores)
        self.unit = float(np.mean(spreads or [0])) or 1.0
        """How much the measure's scores vary, so that no constant here depends on their scale."""
        self.offsets = offsets_of(self.lengths)
        stores = scheme.method in ("progressive", "iterative") or (
            scheme.method == "star" and scheme.rounds
        )
        widest = _BLOCK_WIDTH if scheme.method == "posterior" else np.inf
        self.pairs = choose_pairs(melodies, _STORED_CELL_BUDGET if stores else _CELL_BUDGET, widest)
        if stores and self.lengths[self.pairs].prod(axis=1).sum() > _MOST_STORED_CELLS:
            raise InputError(f"too many notes for the {scheme.method} method; use the default")

    def compare(self, how: Callable[[int, int], _Evidence]) -> tuple[Floats, csr_array]:
        """Return each pair's score, and the links of all."""

        def work(pairs: Ints) -> list[_Evidence]:
            return [how(one, other) for one, other in pairs.tolist()]

        cells = np.cumsum(self.lengths[self.pairs].prod(axis=1))
        tasks = [self.pairs[run] for run in runs_of(cells, _CELLS_A_TASK)]
        done = map_threads(work, tasks, self.threads if len(tasks) > 2 else 1)
        found = [pair for task in track(done, "Aligning pairs", len(tasks)) for pair in task]
        scores, links = zip(*found, strict=True)
        return np.array(scores), link_matrix(links, self.offsets[-1])

    def square(self, values: Floats | float, missing: float) -> Floats:
        """Set out a value for each pair as a symmetric table."""
        table = np.full((len(self.lengths),) * 2, missing)
        table[*self.pairs.T] = table[*self.pairs.T[::-1]] = values
        return table

    def guide_tree(self, scores: Floats) -> GuideTree:
        lost = self.self_scores[self.pairs].mean(axis=1) - scores
        distances = lost / np.maximum(self.lengths[self.pairs].mean(axis=1), 1)
        return GuideTree.from_distances(self.square(distances, np.nan))

    def pair_weights(self, tree: GuideTree) -> Floats:
        weights = tree.leaf_weights()
        return self.square(weights[self.pairs].prod(axis=1), 0.0)

    def consistent(self, library: csr_array) -> csr_array:
        return make_consistent(library, self.offsets, self.square(1.0, 0.0), _WEAKEST_LINK)

    def path(self, cells: NDArray[np.float32]) -> Path:
        return pair_path(cells, self.gaps, self.scheme.pairs, self.scheme.shifts)

    def by_best_path(self, one: int, other: int) -> _Evidence:
        return self._on_path(self.scorer(one, other).cells, tuple(self.offsets[[one, other]]))

    def _on_path(self, cells: NDArray[np.float32], starts: tuple[int, int]) -> _Evidence:
        """Link the notes on the best path, the more strongly the more of them score well."""
        score, trace = self.path(cells)
        rows, columns = trace[(trace >= 0).all(axis=1)].T
        agreement = (1 + np.sum(cells[rows, columns] > 0)) / (1 + len(rows))
        ones, others = rows + starts[0], columns + starts[1]
        strengths = np.full(len(rows), agreement, np.float32)
        return _Evidence(score, Links(ones.astype(np.int32), others.astype(np.int32), strengths))

    def by_posteriors(self, one: int, other: int) -> _Evidence:
        start, other_start = self.offsets[[one, other]].tolist()
        if self.lengths[one] * self.lengths[other] <= _MOST_WHOLE_CELLS:
            return self._posteriors(self.scorer(one, other).cells, (start, other_start), True, True)
        blocks = list(blocks_of(self.pitches[one], self.pitches[other], self.first_note))
        found = [
            self._posteriors(
                self.window(one, other, *block),
                (start + block.rows.start, other_start + block.columns.start),
                block is blocks[0],
                block is blocks[-1],
            )
            for block in blocks
        ]
        scores, links = zip(*found, strict=True)
        return _Evidence(sum(scores), Links._make(map(np.concatenate, zip(*links, strict=True))))

    def _posteriors(
        self, cells: NDArray[np.float32], starts: tuple[int, int], opens: bool, closes: bool
    ) -> _Evidence:
        """Link the notes of a block, which may open the two melodies, close them, or both."""
        if cells.size <= _MOST_POSTERIOR_CELLS:
            shorter, longer = sorted(cells.shape)
            short_version = (opens or closes) and longer > _SHORT_VERSION * shorter
            long = _BREAK_FACTORS if short_version else _LONG_GAP_FACTORS
            gaps = self._scaled_gaps(*_SHORT_GAP_FACTORS), self._scaled_gaps(*long)
            most = _DEAREST_OVERHANG / max(longer - shorter, 1)
            lead = self._scaled_gaps(*_LEAD_FACTORS, most) if opens else None
            tail = self._scaled_gaps(*_TAIL_FACTORS, most) if closes else None
            found = pair_posteriors(cells / self.unit, *gaps, (lead, tail))
            if found is not None:
                links = Links.of(found.probabilities, starts, _WEAKEST_LINK)
                return _Evidence(found.score * self.unit, links)
        return self._on_path(cells, starts)

    def _scaled_gaps(self, opening: float, extending: float, most: float = np.inf) -> Gaps:
        gap_open = opening * self.gaps.open / self.unit
        return Gaps(gap_open, min(extending * self.gaps.extend / self.unit, gap_open, most))

    def sum_of_pairs(self, tree: GuideTree) -> Objective:
        def every_cell(one: int, other: int) -> _Evidence:
            starts = self.offsets[one], self.offsets[other]
            return _Evidence(0.0, Links.of(self.scorer(one, other).cells, starts))

        gains = self.compare(every_cell)[1]
        shifting = shift(self.gaps, gains.data.mean()) if self.scheme.shifts and gains.nnz else None
        return Objective(gains, self.offsets, self.pair_weights(tree), self.gaps, shifting)

    def merged(self, objective: Objective, tree: GuideTree, usual_rounds: int) -> Ints:
        rounds = usual_rounds if self.scheme.rounds is None else self.scheme.rounds
        return refine(objective, merge_along(objective, tree.clades), tree.branches, rounds)


def _posterior(family: _Family) -> Ints:
    scores, library = family.compare(family.by_posteriors)
    tree = family.guide_tree(scores)
    objective = Objective(family.consistent(library), family.offsets, family.pair_weights(tree))
    return family.merged(objective, tree, usual_rounds=2)


def _consistency(family: _Family) -> Ints:
    scores, library = family.compare(family.by_best_path)
    objective = Objective(family.consistent(library), family.offsets, family.square(1.0, 0.0))
    return family.merged(objective, family.guide_tree(scores), usual_rounds=0)


def _progressive(family: _Family) -> Ints:
    tree = family.guide_tree(family.compare(family.by_best_path)[0])
    return family.merged(family.sum_of_pairs(tree), tree, usual_rounds=0)


def _iterative(family: _Family) -> Ints:
    scores, library = family.compare(family.by_best_path)
    tree = family.guide_tree(scores)
    objective = family.sum_of_pairs(tree)
    bonus = family.consistent(library) * np.float32(_CONSISTENCY_BONUS * family.unit)
    objective = replace(objective, gains=objective.gains + bonus)
    return family.merged(objective, tree, usual_rounds=16)


def _star(family: _Family) -> Ints:
    scores = family.compare(family.by_best_path)[0]
    centre = int(np.nanmean(family.square(scores, np.nan), axis=1).argmax())
    traces = [
        family.path(family.scorer(centre, other).cells).trace
        for other in track(range(len(family.lengths)), "Aligning with the centre")
    ]
    places = merge_around(traces, family.lengths, centre)
    if not family.scheme.rounds:
        return places
    tree = family.guide_tree(scores)
    return refine(family.sum_of_pairs(tree), places, tree.branches, family.scheme.rounds)


_METHODS: dict[Method, Callable[[_Family], Ints]] = {
    "posterior": _posterior,
    "iterative": _iterative,
    "consistency": _consistency,
    "progressive": _progressive,
    "star": _star,
}
