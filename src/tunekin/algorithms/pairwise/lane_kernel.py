"""The vector alignment kernel: Gotoh's recurrence, with one target in each lane of a vector.

The recurrence is written once, in `_Job`, which generates LLVM code. The types of the arguments of
`score_blocks` say which code, so a run compiles only what it uses.
`tunekin.algorithms.pairwise.lanes` checks the arguments; nothing here checks a bound.

Targets are padded at the front, so that all the lanes of a block end in the same column.

Outside local mode, cell (i, j) holds its score plus ``(i + j) * extend``. Extending a gap is then
free, which saves two of the eight operations on each cell.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from tunekin.algorithms.pairwise.lane_vectors import CHUNK, I32, LANES, PAD, Vectors, data_of
from tunekin.core.arrays import Ints
from tunekin.core.runtime.kernels import inner, kernel

NO_TURN = 255
"""In place of a turn: the pair is not wanted for this choice."""
_BYTE_ROWS = 6 if LANES == 64 else 4
"""Rows of bytes that one pass fills: as many as keep their values in registers."""

Array = NDArray[Any]


class Whole(NamedTuple):
    """The costs of a global alignment, or of one with the query ``inside`` the target."""

    open: float
    extend: float
    inside: bool
    highest: float
    """The most that a pair of elements scores."""


class Local(NamedTuple):
    """The costs of a local alignment."""

    open: float
    extend: float


class LocalJoined(NamedTuple):
    """The same, where no pair costs more than two further elements of a gap.

    A gap that turned a corner would then gain nothing, so both directions can share one state.
    """

    open: float
    extend: float


class LocalLinear(NamedTuple):
    """The same, where both costs are equal, and gaps need no state at all."""

    open: float
    extend: float


class _Job:
    """Emits the alignment of one query with one block.

    ``work`` holds the scores of the last row that was filled, and then those that end in a gap.
    ``cell_of`` gives, for a row of the query, what scores it with a column.
    """

    def __init__(
        self, v: Vectors, kind: type, work: Any, width: Any, cell_of: Callable[[Any], Any]
    ) -> None:
        self.v, self.kind, self.work, self.width, self.cell_of = v, kind, work, width, cell_of
        self.builder, self.floats = v.builder, Vectors(v.context, v.builder, types.float32)

    def local(
        self, first: Any, end: Any, gap_open: Any, extend: Any, byte_rows: int
    ) -> tuple[Any, Any]:
        """Return the scores, and whether any has overflowed."""
        v, builder = self.v, self.builder
        # Integer lanes count from their lowest value, so saturation is their floor.
        zero = v.type(0 if v.is_float else -(2 ** (v.bits - 1)))
        with cgutils.for_range(builder, builder.add(self.width, self.width)) as loop:
            v.store(self.work, loop.index, zero)
        step, slot = max(1, 8 * byte_rows // v.bits), cgutils.alloca_once_value(builder, zero)
        costs = v.cast(gap_open), v.cast(extend)
        # The last pass is filled up with rows of padding.
        with cgutils.for_range_slice(builder, first, end, end.type(step)) as (row, _):
            self._sweep(row, [zero] * step, zero, *costs, slot)
        best = builder.load(slot)
        scores = builder.fsub(self.floats.cast(best), self.floats.cast(zero))
        if v.is_float:
            return scores, cgutils.false_bit
        return scores, v.any(builder.icmp_signed("==", best, builder.not_(zero)))

    def holds(self, rows: Any, extend: Any, highest: Any) -> Any:
        """Say whether the lanes are wide enough for `whole`, whose overflow would not show."""
        if self.v.is_float:
            return cgutils.true_bit
        builder = self.builder
        pairs = builder.select(builder.icmp_signed("<", rows, self.width), rows, self.width)
        pairs, width = (builder.sitofp(count, extend.type) for count in (pairs, self.width))
        reach = builder.fadd(builder.fmul(highest, pairs), builder.fmul(extend, width))
        return builder.fcmp_ordered("<", reach, reach.type(2 ** (self.v.bits - 1)))

    def whole(self, first: Any, end: Any, lengths: Any, *costs: Any) -> Any:
        """Return the scores."""
        v, f, builder, width = self.v, self.floats, self.builder, self.width
        gap_open, slope, inside = costs
        gap, nothing = builder.fsub(gap_open, slope), f.type(0)
        edge = builder.fneg(gap)

        def as_floats(number: Any) -> Any:
            return f.splat(builder.sitofp(number, f.type.element))

        def positions(column: Any) -> Any:
            """How many of each target's elements lie in the columns up to this one."""
            later = builder.sub(builder.sub(width, column), width.type(1))
            return f.max(builder.fsub(lengths, as_floats(later)), nothing)

        with cgutils.for_range(builder, width) as loop:
            reached = positions(loop.index)
            top = builder.select(inside, builder.fmul(slope, reached), edge)
            top = builder.select(builder.fcmp_ordered(">", reached, nothing), top, nothing)
            v.store(self.work, loop.index, v.cast(top))
            v.store(self.work, builder.add(width, loop.index), v.cast(builder.fsub(top, gap)))
        begin, margin, opening = first, v.cast(edge), v.cast(gap)
        for step in sorted({32 // v.bits, 1}, reverse=True):
            stop = builder.sub(end, builder.urem(builder.sub(end, begin), end.type(step)))
            with cgutils.for_range_slice(builder, begin, stop, end.type(step)) as (row, _):
                corner = builder.select(builder.icmp_signed("==", row, first), v.type(0), margin)
                self._sweep(row, [corner] + [margin] * (step - 1), margin, opening, None, None)
            begin = stop
        slot = cgutils.alloca_once_value(builder, builder.select(inside, edge, f.type(-np.inf)))
        start = builder.select(inside, width.type(0), builder.sub(width, width.type(1)))
        with cgutils.for_range_slice(builder, start, width, width.type(1)) as (column, _):
            score = f.cast(v.load(self.work, column))
            score = builder.fsub(score, builder.fmul(slope, positions(column)))
            builder.store(f.max(builder.load(slot), score), slot)
        rows = as_floats(builder.sub(end, first))
        return builder.fsub(builder.load(slot), builder.fmul(slope, rows))

    def _sweep(
        self, row: Any, corners: list[Any], edge: Any, gap_open: Any, extend: Any, best: Any
    ) -> None:
        """Emit one pass along the targets, which fills a row for each of the ``corners``."""
        v, builder, kind = self.v, self.builder, self.kind
        cells = [self.cell_of(builder.add(row, row.type(n))) for n in range(len(corners))]
        diagonals = [cgutils.alloca_once_value(builder, corner) for corner in corners]
        acrosses = [cgutils.alloca_once_value(builder, v.sub(edge, gap_open)) for _ in cells]
        with cgutils.for_range(builder, self.width) as loop:
            column, gap_at, pairs = loop.index, builder.add(self.width, loop.index), []
            above, down = v.load(self.work, column), v.load(self.work, gap_at)
            for cell, diagonal, across_slot in zip(cells, diagonals, acrosses, strict=True):
                across, paired = (
                    builder.load(across_slot),
                    v.add(builder.load(diagonal), cell(column)),
                )
                if kind is LocalLinear:
                    score = across = v.max(paired, v.sub(v.max(across, above), gap_open))
                elif kind is LocalJoined:
                    gapped = v.max(across, down)
                    score = v.max(paired, gapped)
                    down = across = v.max(v.sub(paired, gap_open), v.sub(gapped, extend))
                else:
                    score = v.max(v.max(paired, across), down)
                    if kind is Local:
                        down, across = v.sub(down, extend), v.sub(across, extend)
                    opened = v.sub(score, gap_open)
                    down, across = v.max(down, opened), v.max(across, opened)
                builder.store(across, across_slot)
                builder.store(above, diagonal)
                above = v.max(score, edge) if v.is_float and best else score
                pairs.append(paired)
            v.store(self.work, column, above)
            if kind is not LocalLinear:
                v.store(self.work, gap_at, down)
            if best:
                builder.store(v.max(builder.load(best), reduce(v.max, pairs)), best)


@intrinsic
def _align(  # type: ignore[no-untyped-def]
    _, found, work, costs, rows, query, table, profiling, codes, starts, lengths, block
):
    """Write the scores of a query's span with a block, and say whether they are exact.

    Without ``profiling``, each cell is looked up in ``table`` as it is needed. ``codes`` and
    ``starts`` are then those of the first channel, which may be turned, and of all the channels.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def items(number: int) -> Any:
            return cgutils.unpack_tuple(builder, arguments[number])

        v, narrow = (Vectors(context, builder, t.dtype) for t in (work, table))
        u, f = (Vectors(context, builder, dtype) for dtype in (types.uint8, types.float32))
        (first, end), (number, width), (own_start, start) = items(4), items(10), items(8)
        channels = [data_of(context, builder, rows.dtype, channel) for channel in items(3)]
        own, others = items(7)
        others = cgutils.unpack_tuple(builder, others)[1:]
        columns = [builder.gep(u.pointer(codes[0], own), [own_start])]
        columns += [builder.gep(u.pointer(codes[0], other), [start]) for other in others]

        def cell_of(row: Any) -> Callable[[Any], Any]:
            within = builder.icmp_signed("<", row, end)
            row = builder.select(within, row, first)
            lines = [builder.load(builder.gep(channel, [row])) for channel in channels]
            lines = [builder.select(within, line, line.type(PAD)) for line in lines]
            if profiling == types.none:
                entries = [narrow.load(narrow.pointer(table, arguments[5]), n) for n in lines]
                pairs = list(zip(entries, columns, strict=True))
                return lambda at: total([narrow.look_up(e, u.load(c, at)) for e, c in pairs])
            built = narrow.pointer(profiling[0], items(6)[0])
            begins = [builder.gep(built, [builder.mul(line, width)]) for line in lines]
            return lambda at: total([narrow.load(begin, at) for begin in begins])

        def total(parts: list[Any]) -> Any:
            return v.cast(reduce(narrow.add, parts))

        job = _Job(v, costs.instance_class, v.pointer(work, arguments[1]), width, cell_of)
        gaps = [f.splat(builder.fptrunc(cost, f.type.element)) for cost in items(2)[:2]]
        out = f.pointer(found, arguments[0])
        if costs.instance_class is not Whole:
            crowded = profiling == types.none and v.bits == 8  # The tables' rows take registers.
            scores, overflowed = job.local(
                first, end, gaps[0], gaps[1], 4 if crowded else _BYTE_ROWS
            )
            f.store(out, I32(0), scores)
            return builder.not_(overflowed)
        _, extend, inside, highest = items(2)
        fits = job.holds(builder.sub(end, first), extend, highest)
        with builder.if_then(fits):
            in_lanes = f.load(f.pointer(lengths, arguments[9]), number)
            f.store(out, I32(0), job.whole(first, end, in_lanes, *gaps, inside))
        return fits

    pair = types.UniTuple(types.intp, 2)
    given = found, work, costs, rows, pair, table, profiling, codes, pair, lengths, pair
    return types.boolean(*given), codegen


@intrinsic
def _look_up(_: Any, profile: Any, at: Any, table: Any, chunk: Any, codes: Any, span: Any) -> Any:
    """Write a table row's entry for each code, if that entry lies in the given chunk of the table.

    ``at`` and ``span`` count in chunks.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        v, u = (Vectors(context, builder, dtype, CHUNK) for dtype in (profile.dtype, types.uint8))
        number, base = cgutils.unpack_tuple(builder, arguments[3])
        first, count = cgutils.unpack_tuple(builder, arguments[5])
        out = builder.gep(v.pointer(profile, arguments[0]), [arguments[1]])
        entries = v.load(v.pointer(table, arguments[2]), number)
        source = builder.gep(u.pointer(codes, arguments[4]), [first])
        base_code = u.splat(builder.trunc(base, u.type.element))
        with builder.if_else(cgutils.is_null(builder, base)) as branches:
            for branch, merges in zip(branches, (False, True), strict=True):
                with branch, cgutils.for_range(builder, count) as loop:
                    code = u.load(source, loop.index)
                    found = v.look_up(entries, code)
                    if merges:
                        mine = builder.icmp_unsigned(">=", code, base_code)
                        found = builder.select(mine, found, v.load(out, loop.index))
                    v.store(out, loop.index, found)

    pair = types.UniTuple(types.intp, 2)
    return types.void(profile, types.intp, table, pair, codes, pair), codegen


@intrinsic
def _turn(_: Any, out: Any, codes: Any, first: Any, width: Any, period: Any) -> Any:
    """Move each lane's symbols on within their groups of ``period``, unless no lane is wanted.

    The first vector of ``out`` holds the turns, and the others get the codes.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        u, wide = (Vectors(context, builder, dtype) for dtype in (types.uint8, types.uint32))
        turned, source = u.pointer(out, arguments[0]), u.pointer(codes, arguments[1])
        turns, size = u.load(turned), builder.trunc(arguments[4], I32)
        # Vectors cannot divide, but for a byte a product and a shift give the same.
        inverse = wide.splat(builder.add(builder.udiv(I32(1 << 16), size), I32(1)))
        size = u.splat(builder.trunc(size, u.type.element))
        wanted = builder.icmp_unsigned("<", turns, size)
        turns, busy = builder.select(wanted, turns, u.type(0)), u.any(wanted)
        with builder.if_then(busy), cgutils.for_range(builder, arguments[3]) as loop:
            code = u.load(source, builder.add(arguments[2], loop.index))
            symbol = builder.sub(code, u.type(1))
            group = builder.lshr(
                builder.mul(builder.zext(symbol, wide.type), inverse), wide.type(16)
            )
            phase = builder.sub(symbol, builder.mul(builder.trunc(group, u.type), size))
            wraps = builder.icmp_unsigned(">=", builder.add(phase, turns), size)
            step = builder.select(wraps, builder.sub(turns, size), turns)
            padded = builder.icmp_unsigned("==", code, u.type(PAD))
            moved = builder.select(padded, code, builder.add(code, step))
            u.store(builder.gep(turned, [I32(1)]), loop.index, moved)
        return busy

    return types.boolean(out, codes, types.intp, types.intp, types.intp), codegen


@kernel()
def score_blocks(
    queries: tuple[tuple[Ints, ...], Ints],
    blocks: tuple[tuple[NDArray[np.uint8], ...], Ints, Ints, Array, Ints],
    table: Array,
    costs: Any,
    turning: tuple[NDArray[np.uint8], int, NDArray[np.uint8], NDArray[np.uint8]] | None,
    profiling: tuple[Array, Ints, Ints] | None,
    room: tuple[Array, Array],
    progress: NDArray[np.int32],
    out: Array,
) -> bool:
    """Raise ``out`` to the score of each query with each packed target. Say if all is done.

    Where each block has one partner, every array has just one place for a query.

    Parameters
    ----------
    queries
        For each channel, the row of ``table`` that each symbol uses; and the queries' offsets.
    turning
        The turns, as choice x query x target, their period, room for turned codes, and the
        array that gets the turn which gave each score.
    profiling
        Room for the score of each row of the table with each column, how many chunks of each row
        are filled, and zeros. Without it, the table must have one chunk a row.
    room
        For two rows of the alignment, in the type of the lanes; and for one vector of floats.
    progress : array, shape (block, query)
        How many of the choices are done. What overflows is left for wider lanes.
    """
    (rows, offsets), (work, found) = queries, room
    codes, columns, members, lengths, partners = blocks
    choices, period, stamp, overflows, passes, done = 1, 0, 0, 0, 0, True
    if turning is not None:
        turns, period, turned, winners = turning
        choices = len(turns)
    for block in range(len(members)):
        start, width = columns[block], columns[block + 1] - columns[block]
        stamp += 1
        block_stamp = stamp
        for query in range(len(out)):
            number = max(query, partners[block])
            span = offsets[number], offsets[number + 1]
            while progress[block, query] < choices:
                own, own_start = codes[0], start
                if turning is not None:
                    choice, stamp, own, own_start = progress[block, query], stamp + 1, turned, 1
                    for lane in range(LANES):
                        target = members[block, lane]
                        turned[lane] = turns[choice, query, target] if target >= 0 else NO_TURN
                    if not _turn(turned, codes[0], start, width, period):
                        progress[block, query] += 1
                        continue
                if passes:
                    passes, done = passes - 1, False
                    break
                sources, place = ((own, codes), (own_start, start)), (block, width)
                if profiling is not None:
                    _build(profiling, table, rows, span, *sources, width, (stamp, block_stamp))
                job = costs, rows, span, table, profiling
                exact = _align(found, work, *job, *sources, lengths, place)
                if not exact:
                    # Overflows come in runs, so after two, more and more is left untried.
                    overflows, passes, done = overflows + 1, overflows * overflows // 4, False
                    break
                overflows = 0
                progress[block, query] += 1
                for lane in range(LANES):
                    target = members[block, lane]
                    if turning is not None:
                        if turned[lane] < period and found[lane] > out[query, target]:
                            out[query, target], winners[query, target] = found[lane], turned[lane]
                    elif target >= 0:
                        out[query, np.uintp(target)] = found[lane]
    return done


@inner()
def _build(
    profiling: tuple[Array, Ints, Ints],
    table: Array,
    rows: tuple[Ints, ...],
    span: tuple[int, int],
    codes: tuple[NDArray[np.uint8], tuple[NDArray[np.uint8], ...]],
    starts: tuple[int, int],
    width: int,
    wanted: tuple[int, int],
) -> None:
    """Build the rows of the profile that a query needs, and stamp each with what it is for."""
    profile, row_chunks, stamps = profiling
    chunks_a_row, count = table.shape[1] // CHUNK, width * LANES // CHUNK
    for channel in range(len(rows)):
        source, other = codes[1][channel] if channel else codes[0], min(channel, 1)
        numbers, stamp, columns = (
            rows[channel],
            wanted[other],
            (starts[other] * LANES // CHUNK, count),
        )
        for i in range(span[0], span[1] + 1 - other):
            row = numbers[np.uintp(i)] if i < span[1] else PAD
            if stamps[np.uintp(row)] != stamp:
                stamps[np.uintp(row)] = stamp
                for chunk in range(row_chunks[row]):
                    part = row * chunks_a_row + chunk, chunk * CHUNK
                    _look_up(profile, row * count, table, part, source, columns)
