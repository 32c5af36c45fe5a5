"""Exact alignment scores of many sequences against many, on the vector kernel."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tunekin.algorithms.pairwise import lane_kernel
from tunekin.algorithms.pairwise.gaps import Gaps, Mode
from tunekin.algorithms.pairwise.lane_kernel import NO_TURN, Local, LocalJoined, LocalLinear, Whole
from tunekin.algorithms.pairwise.lane_packing import Blocks, aligned
from tunekin.algorithms.pairwise.lane_vectors import CHUNK, LANES, PAD, WHOLE_SHUFFLES
from tunekin.algorithms.pairwise.stripes import REACH, striped_profile, striped_score
from tunekin.algorithms.pairwise.traceback import best_traces
from tunekin.core.arrays import Bools, Ints, Pairs, gather, offsets_of, runs_of
from tunekin.core.errors import InputError, choose

MOST_SYMBOLS = 255
_CELLS_AT_ONCE = 1 << 16
_PACKED_AT_ONCE = 1 << 18
"""So many elements of pairs stay in the processor's cache between packing and aligning."""
_FEWEST_FOR_BYTES = 16
"""A few blocks, like chosen pairs, are mostly a query's best hits, and would overflow a byte."""
_MOST_LONE_TARGETS, _MOST_LONE_QUERIES = 2, 12
"""So few pairs are aligned one by one: a melody has up to two forms, and twelve keys."""
_LONG, _LONG_PAIR = 300, 1_000_000
"""With so many elements a side, and so many cells, a pair may gain by being aligned alone."""
_IDLE_SHARE = 0.2


class Turned(NamedTuple):
    """For each query and target: the best score, and the turn that gave it."""

    scores: NDArray[np.float32]
    turns: NDArray[np.uint8]


class Sequences:
    """Sequences stored end to end. Each element has one symbol in each channel.

    Parameters
    ----------
    symbols : array of int, shape (elements,) or (channels, elements)
        Numbers from 0 to 254.
    offsets : array of int
        Where each sequence starts, and where the last one ends.
    """

    def __init__(self, symbols: ArrayLike, offsets: Ints) -> None:
        given = np.atleast_2d(symbols)
        self.offsets, self.lengths = np.array(offsets, np.int64), np.diff(offsets)
        self.alphabet_sizes = given.max(axis=1, initial=0).astype(np.int64) + 1
        if given.min(initial=0) < 0 or self.alphabet_sizes.max() > MOST_SYMBOLS:
            raise InputError(f"symbols must lie between 0 and {MOST_SYMBOLS - 1}")
        if offsets[0] != 0 or offsets[-1] != given.shape[1] or (self.lengths < 0).any():
            raise InputError("the offsets do not divide the symbols")
        self.symbols = np.array(given, np.uint8, order="C")

    @classmethod
    def unchecked(cls, symbols: NDArray[np.uint8], offsets: Ints, sizes: Ints) -> "Sequences":
        """Wrap channels of symbols that are known to lie within alphabets of these sizes."""
        made = object.__new__(cls)
        made.symbols, made.offsets, made.alphabet_sizes = symbols, offsets, sizes
        made.lengths = offsets[1:] - offsets[:-1]
        return made

    @classmethod
    def of(cls, sequences: Sequence[ArrayLike]) -> "Sequences":
        arrays = [np.asarray(sequence, np.int64) for sequence in sequences]
        return cls(np.concatenate(arrays, axis=-1), offsets_of([a.shape[-1] for a in arrays]))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, position: int) -> NDArray[np.uint8]:
        """Return one sequence, as channel x element."""
        return self.symbols[:, self.offsets[position] : self.offsets[position + 1]]

    def fits(self, sizes: Ints) -> bool:
        """Say whether it has a channel for each size of alphabet, and keeps within it."""
        return len(self.symbols) == len(sizes) and bool((self.alphabet_sizes <= sizes).all())

    def take(self, chosen: Ints) -> "Sequences":
        elements, offsets = gather(self.offsets, chosen)
        return self.unchecked(self.symbols.take(elements, axis=1), offsets, self.alphabet_sizes)

    @cached_property
    def blocks(self) -> Blocks:
        """The sequences packed as targets."""
        return Blocks.of(self.symbols, self.offsets[:-1], self.lengths)


class Aligner:
    """Scores alignments in which a pair of elements scores the sum of one table for each channel.

    It is fastest when the tables and gap costs are whole numbers, and both the costs and any sum
    of entries fit a signed byte. Other values work too, in single precision.

    Parameters
    ----------
    tables : sequence of arrays, shape (query symbols, target symbols)
    gaps : Gaps
    mode : {"global", "local", "inside"}
    period : int, optional
        Makes the first channel's symbols cyclic in groups of this size, as pitch classes are, so
        that `score_turned` can turn each target by its own amount.

    Examples
    --------
    >>> aligner = Aligner([4 * np.eye(3) - 2], Gaps(4, 1), "local")
    >>> aligner.score(Sequences.of([[0, 1, 2]]), Sequences.of([[2, 0, 1], [2]])).tolist()
    [[4.0, 2.0]]
    """

    def __init__(
        self, tables: Sequence[ArrayLike], gaps: Gaps, mode: Mode, *, period: int = 0
    ) -> None:
        self.tables = [np.asarray(table, np.float32) for table in tables]
        self.gaps, self.mode, self.period = gaps, mode, period
        if any(t.ndim != 2 or not t.size or not np.isfinite(t).all() for t in self.tables):
            raise InputError("a substitution table must be a grid of finite numbers")
        self._shapes = np.array([table.shape for table in self.tables]).T
        if period and (self._shapes[1, 0] % period or period > 127):
            raise InputError(f"the first table's symbols do not come in groups of {period}")
        # The first row of the stacked tables is for padding, as the first column is.
        self._first_rows = 1 + offsets_of(self._shapes[0])
        chunks = self._shapes[1] // CHUNK + 1
        self._row_chunks = np.repeat([chunks.max(), *chunks], [1, *self._shapes[0]])

        stacked = np.zeros((self._first_rows[-1], chunks.max() * CHUNK), np.float32)
        for table, first in zip(self.tables, self._first_rows, strict=False):
            stacked[first : first + len(table), 1 : 1 + table.shape[1]] = table
        self._plain = plain = stacked.copy()
        if mode != "local":
            stacked[1 : self._first_rows[1]] += 2 * gaps.extend  # See `lane_kernel`.
        parts = np.split(stacked[1:], self._first_rows[1:-1] - 1)
        highest, lowest = sum(p.max(initial=0) for p in parts), sum(p.min(initial=0) for p in parts)
        whole = not (np.append(stacked, [gaps.open, gaps.extend]) % 1).any()
        self.in_bytes = bool(whole and max(highest, -lowest, gaps.open) <= 127)
        stacked[PAD] = stacked[:, PAD] = -128 if self.in_bytes else -np.inf
        self._table = stacked.astype(np.int8) if self.in_bytes else stacked
        # No step of an alignment changes the score by more than this.
        self._step = max(highest, -lowest) + 2 * gaps.open
        self._whole_table = None
        if not (np.append(plain, [gaps.open, gaps.extend]) % 1).any() and self._step < REACH:
            least = sum(table.min(initial=0) for table in self.tables)
            narrow = self.in_bytes and least >= -128
            self._whole_table = plain.astype(np.int8 if narrow else np.int32)
        self._costs = _costs(gaps, mode, float(lowest), float(highest))
        self._can_shuffle = WHOLE_SHUFFLES and self.in_bytes and chunks.max() == 1

    def score(self, queries: Sequences, targets: Sequences | Blocks) -> NDArray[np.float32]:
        """Return the scores as query x target. This runs on one thread and releases the GIL."""
        return self._run(queries, targets, None).scores

    def score_turned(
        self, queries: Sequences, targets: Sequences | Blocks, turns: NDArray[Any]
    ) -> Turned:
        """Give each pair its best score over several turns of the target's first channel.

        ``turns`` is shaped choice x query x target. A turn of `NO_TURN` leaves a choice out, and a
        pair with no choice scores minus infinity.
        """
        size = len(targets) if isinstance(targets, Sequences) else targets.size
        if turns.shape[1:] != (len(queries), size) or not self.period:
            raise InputError("expected a period, and turns as choice x query x target")
        return self._run(queries, targets, np.array(turns, np.uint8, order="C"))

    def score_pairs(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, turns: NDArray[np.uint8]
    ) -> Turned:
        """Do as `score_turned` does for some pairs alone, with ``turns`` as choice x pair.

        Each choice of a pair takes a lane, so none idles while its neighbours try more turns. It
        is fastest when the pairs of one query stand together.
        """
        if len(targets) <= _MOST_LONE_TARGETS:
            grid = np.full((len(turns), len(queries), len(targets)), NO_TURN, np.uint8)
            grid[:, *pairs] = turns
            return Turned._make(part[pairs] for part in self.score_turned(queries, targets, grid))
        self._check(queries, targets)
        numbers, choices = (turns.T != NO_TURN).nonzero()
        askers, asked = pairs.queries[numbers], pairs.targets[numbers]
        starts, lengths = targets.offsets[asked], targets.lengths[asked]
        tried, found = turns[choices, numbers], np.empty(len(numbers), np.float32)
        for own in _portions(lengths):
            blocks = Blocks.of(targets.symbols, starts[own], lengths[own], askers[own])
            found[own] = self._run(queries, blocks, tried[None, None, own]).scores
        scores = np.full(turns.shape[1], -np.inf, np.float32)
        np.maximum.at(scores, numbers, found)
        winners, won = np.zeros(len(scores), np.uint8), np.flatnonzero(found == scores[numbers])
        firsts = won[np.diff(numbers[won], prepend=-1) > 0]
        winners[numbers[firsts]] = tried[firsts]
        return Turned(scores, winners)

    def trace_pairs(
        self, queries: Sequences, targets: Sequences, pairs: Pairs, turns: NDArray[np.uint8]
    ) -> tuple[Ints, Ints]:
        """Return the traces of some pairs' best paths, end to end, and their offsets."""
        self._check(queries, targets)
        ours, theirs = queries.take(pairs.queries), targets.take(pairs.targets)
        rows = ours.symbols + self._first_rows[:-1, None]
        codes = self.turned(theirs.symbols, turns.repeat(theirs.lengths)) + np.uint8(1)
        sides = (rows, ours.offsets), (codes, theirs.offsets)
        return best_traces(self._plain, *sides, self.gaps, self.mode)

    def _check(self, queries: Sequences, targets: Sequences | Blocks) -> None:
        for side, sizes in zip((queries, targets), self._shapes, strict=True):
            if isinstance(side, Sequences) and not side.fits(sizes):
                raise InputError("the sequences hold symbols that the tables do not")

    def _run(
        self, queries: Sequences, targets: Sequences | Blocks, turns: NDArray[np.uint8] | None
    ) -> Turned:
        self._check(queries, targets)
        blocks = targets.blocks if isinstance(targets, Sequences) else targets
        if len(blocks.codes) != len(self.tables):
            raise InputError("expected a channel for each table")
        meetings = 1 if blocks.partnered else len(queries)
        shape, widest, turning = (meetings, blocks.size), blocks.widest, None
        found = Turned(np.empty(shape, np.float32), np.zeros(shape, np.uint8))
        if turns is not None:
            found.scores.fill(-np.inf)
            turning = turns, self.period, aligned(widest + 1, np.uint8), found.turns
        asked = tuple(queries.symbols + self._first_rows[:-1, None]), queries.offsets
        progress = np.zeros((len(blocks.members), meetings), np.int32)
        choices = 1 if turns is None else len(turns)
        for lane_type in self._lane_types(blocks, meetings):
            if (jobs := self._for_stripes(queries, blocks, lane_type)) is not None:
                self._in_stripes(queries, blocks, jobs & (progress < choices), turns, found)
                progress = np.where(jobs, np.int32(choices), progress)
                if (progress == choices).all():
                    break
            room = aligned(2 * widest, lane_type), np.empty(LANES, np.float32)
            terms = self._table, self._costs, turning, self._profiling(widest)
            if lane_kernel.score_blocks(asked, blocks[:5], *terms, room, progress, found.scores):
                break
        return found

    def _for_stripes(self, queries: Sequences, blocks: Blocks, lane_type: type) -> Bools | None:
        """Say for each block and query that it meets whether `stripes` would be quicker.

        They suit a lone pair, and long pairs that would leave most lanes idle or need floats.
        """
        lone = blocks.size <= _MOST_LONE_TARGETS and len(queries) <= _MOST_LONE_QUERIES
        some_long = min(blocks.widest, queries.lengths.max(initial=0)) >= _LONG
        if self._whole_table is None or not (lone or some_long) or not blocks.size:
            return None
        lengths, widths = queries.lengths, np.diff(blocks.columns)[:, None]
        lengths = lengths[blocks.partners, None] if blocks.partnered else lengths
        idle = blocks.lengths.sum(axis=1, keepdims=True) < _IDLE_SHARE * LANES * widths
        long = (np.minimum(lengths, widths) >= _LONG) & (lengths * widths >= _LONG_PAIR)
        filled = ((blocks.lengths > 0) | (blocks.members < 0)).all(axis=1, keepdims=True)
        possible = filled & (lengths > 0) & ((lengths + widths + 4 * LANES) * self._step < REACH)
        return possible & (lone | long & (idle | (lane_type is np.float32)))

    def _in_stripes(
        self,
        queries: Sequences,
        blocks: Blocks,
        jobs: Bools,
        turns: NDArray[np.uint8] | None,
        out: Turned,
    ) -> None:
        assert self._whole_table is not None
        busy = jobs.any(axis=1, keepdims=True) & (blocks.members >= 0)
        for block, lane in np.argwhere(busy).tolist():
            number, (meetings,) = blocks.members[block, lane], jobs[block].nonzero()
            target, out.scores[meetings, number] = blocks.unpacked(block, lane), -np.inf
            tried = (
                np.zeros((1, len(meetings)), int) if turns is None else turns[:, meetings, number]
            )
            for wanted in tried:
                for turn in set(wanted[wanted < max(self.period, 1)].tolist()):
                    turned = self.turned(target, turn)
                    profile = striped_profile(self._whole_table, self._first_rows, turned)
                    for meeting in meetings[wanted == turn].tolist():
                        query = queries[max(meeting, blocks.partners[block])]
                        rows, at = query + self._first_rows[:-1, None], (meeting, number)
                        score = striped_score(rows, profile, target.shape[1], self.gaps, self.mode)
                        if score > out.scores[at]:
                            out.scores[at], out.turns[at] = score, turn

    def _lane_types(self, blocks: Blocks, meetings: int) -> Sequence[type]:
        """Return the types to try. Each is left what the one before could not hold."""
        if not self.in_bytes:
            return [np.float32]
        few = meetings * len(blocks.members) < _FEWEST_FOR_BYTES or blocks.partnered
        return [np.int8, np.int16, np.float32][few or self.mode != "local" :]

    def _profiling(self, widest: int) -> tuple[NDArray[Any], Ints, Ints] | None:
        # The profile of several channels outgrows the cache, and a shuffle costs less than a miss.
        if self._can_shuffle and len(self.tables) > 1:
            return None
        rows = len(self._table)
        return aligned(rows * widest, self._table.dtype), self._row_chunks, np.zeros(rows, np.int64)

    def cells(
        self, query: NDArray[Any], target: NDArray[Any], turn: int = 0
    ) -> NDArray[np.float32]:
        """Return the score of every pair of elements of two sequences, for a traceback."""
        first, *others = zip(self.tables, query, self.turned(target, turn), strict=True)
        cells = first[0].take(first[2], axis=1).take(first[1], axis=0)
        step = 1 + _CELLS_AT_ONCE // max(1, cells.shape[1])
        for table, ours, theirs in others:
            profile = table.take(theirs, axis=1)
            for row in range(0, len(cells), step):
                cells[row : row + step] += profile.take(ours[row : row + step], axis=0)
        return cells

    def turned(self, target: NDArray[Any], turn: int | NDArray[Any]) -> NDArray[Any]:
        """Return a sequence with its first channel moved on within the period."""
        if not np.any(turn):
            return target
        moved, phases = target.copy(), target[0] % self.period
        moved[0] += (phases + turn) % self.period - phases
        return moved


def _portions(lengths: Ints) -> list[slice]:
    """Cut a list of targets into runs that are packed at once. Each fills several blocks."""
    step = 8 * LANES
    runs = runs_of(offsets_of(lengths)[:-1:step], _PACKED_AT_ONCE)
    return [slice(step * run.start, step * run.stop) for run in runs]


def _costs(gaps: Gaps, mode: Mode, lowest: float, highest: float) -> tuple[Any, ...]:
    """Choose the simplest recurrence that is exact, given the range of a pair's score."""
    both = float(gaps.open), float(gaps.extend)
    local: Any = LocalJoined if lowest >= -2 * gaps.extend else Local
    local = LocalLinear if gaps.open == gaps.extend else local
    whole = Whole(*both, mode == "inside", highest)
    return choose({"global": whole, "local": local(*both), "inside": whole}, mode, "mode")
