"""The exact score of a lone pair, which would leave all but one lane of the vector kernel idle.

The target is cut into stripes that lie side by side (Farrar 2007), one in each lane, so that the
cells of a vector do not depend on each other. A gap may run from one stripe into the next, so
each row is scanned twice (Daily 2016): first to learn what leaves each stripe.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from tunekin.algorithms.pairwise.gaps import Gaps, Mode
from tunekin.algorithms.pairwise.lane_packing import aligned
from tunekin.algorithms.pairwise.lane_vectors import I32, LANES, PAD, Vectors, call, data_of
from tunekin.core.arrays import Ints
from tunekin.core.runtime.kernels import kernel

REACH = 2**29
"""No score may lie further from 0."""
_STRIPES = 64
_NEVER = -2 * REACH


def striped_profile(
    table: NDArray[Any], first_rows: Ints, target: NDArray[np.uint8]
) -> NDArray[Any]:
    """Return the score of each row of the stacked tables with each element of a target.

    Each channel's rows start at its entry of ``first_rows``. The column `PAD` must not be positive.
    """
    channels, length = target.shape
    codes = np.full((channels, length + -length % _STRIPES), PAD, np.intp)
    codes[:, :length] = target + 1
    codes = codes.reshape(channels, _STRIPES, -1).swapaxes(1, 2).reshape(channels, -1)
    profile = aligned(len(table) * codes.shape[1] // LANES, table.dtype).reshape(len(table), -1)
    for own, first, end in zip(codes, first_rows, first_rows[1:], strict=False):
        profile[first:end] = table[first:end].take(own, axis=1)
    return profile


def striped_score(rows: Ints, profile: NDArray[Any], length: int, gaps: Gaps, mode: Mode) -> int:
    """Score a query, given as channel x element of the profile's rows, with a target of ``length``.

    All scores and costs must be whole numbers.
    """
    gap_open, extend, size = int(gaps.open), int(gaps.extend), profile.shape[1]

    def skipping(count: int, free: bool) -> NDArray[np.int32]:
        costs = np.append(0, gap_open + extend * np.arange(count))
        return (costs * (free - 1)).astype(np.int32)

    margin, local = skipping(rows.shape[1], mode == "local"), mode == "local"
    scores, room = (aligned(count * size // LANES, np.int32) for count in (1, 2))
    in_order = scores.reshape(-1, _STRIPES).T
    in_order[:] = skipping(size, mode != "global")[1:].reshape(in_order.shape)
    room[:] = _NEVER
    costs = np.int32(gap_open), np.int32(extend), np.int32(0 if local else _NEVER)
    best = _fill(tuple(np.ascontiguousarray(rows)), profile, margin, scores, room, costs)
    if local:
        return int(best)
    last = in_order.ravel()[:length]
    return int(last[-1] if mode == "global" else max(last.max(), margin[-1]))


@intrinsic
def _fill_row(
    _: Any, scores: Any, room: Any, profile: Any, rows: Any, costs: Any, edges: Any
) -> Any:
    """Turn ``scores`` into the next row, and return its best. ``edges`` are both rows' margins.

    ``room`` has a row for the scores that end in a gap downwards, and one to work in.
    """

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        v, narrow = (Vectors(context, builder, t.dtype, _STRIPES) for t in (scores, profile))
        row, down = v.pointer(scores, arguments[0]), v.pointer(room, arguments[1])
        size = context.make_array(scores)(context, builder, arguments[0]).nitems
        depth = builder.udiv(size, size.type(_STRIPES))
        reached, table = builder.gep(down, [depth]), narrow.pointer(profile, arguments[2])
        numbers, costs, (corner, edge) = (cgutils.unpack_tuple(builder, a) for a in arguments[3:])
        lines = [builder.gep(table, [builder.mul(number, depth)]) for number in numbers]
        gap_open, extend, floor = map(v.splat, costs)

        def moved_on(vector: Any, first: Any, by: int = 1) -> Any:
            """Move each value to a later stripe, and fill the first ones."""
            places = ir.VectorType(I32, _STRIPES)(list(range(_STRIPES - by, 2 * _STRIPES - by)))
            return builder.shuffle_vector(v.splat(first), vector, places)

        def gap_after(gapped: Any, score: Any) -> Any:
            return v.max(builder.sub(gapped, extend), builder.sub(score, gap_open))

        last = v.load(row, builder.sub(depth, depth.type(1)))
        diagonal, across, best = (
            cgutils.alloca_once_value(builder, start)
            for start in (moved_on(last, corner), v.type(_NEVER), floor)
        )
        with cgutils.for_range(builder, depth) as loop:
            above = v.load(row, loop.index)
            gapped = gap_after(v.load(down, loop.index), above)
            cell = v.cast(reduce(builder.add, [narrow.load(line, loop.index) for line in lines]))
            score = v.max(v.max(builder.add(builder.load(diagonal), cell), gapped), floor)
            v.store(down, loop.index, gapped)
            v.store(reached, loop.index, score)
            builder.store(above, diagonal)
            builder.store(gap_after(builder.load(across), score), across)
            builder.store(v.max(builder.load(best), score), best)
        entering = moved_on(builder.load(across), builder.sub(edge, costs[0]))
        through = builder.mul(extend, v.splat(builder.trunc(depth, I32)))
        for doubling in range(_STRIPES.bit_length() - 1):
            earlier = moved_on(entering, I32(_NEVER), 1 << doubling)
            entering = v.max(entering, builder.sub(earlier, through))
            through = builder.add(through, through)
        builder.store(entering, across)
        with cgutils.for_range(builder, depth) as loop:
            score, gapped = v.load(reached, loop.index), builder.load(across)
            v.store(row, loop.index, v.max(score, gapped))
            builder.store(gap_after(gapped, score), across)
        return call(builder, f"llvm.vector.reduce.smax.v{_STRIPES}i32", I32, builder.load(best))

    return types.int32(scores, room, profile, rows, costs, edges), codegen


@intrinsic
def _column(_: Any, rows: Any, place: Any) -> Any:
    """Return what each of a tuple of arrays holds at one place."""
    kind = types.UniTuple(rows.dtype.dtype, len(rows))

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = cgutils.unpack_tuple(builder, arguments[0])
        starts = [data_of(context, builder, rows.dtype, array) for array in arrays]
        values = [builder.load(builder.gep(start, [arguments[1]])) for start in starts]
        return context.make_tuple(builder, kind, values)

    return kind(rows, types.intp), codegen


@kernel()
def _fill(
    rows: tuple[Ints, ...],
    profile: NDArray[Any],
    margin: NDArray[np.int32],
    scores: NDArray[np.int32],
    room: NDArray[np.int32],
    costs: tuple[np.int32, np.int32, np.int32],
) -> np.int32:
    """Turn ``scores`` from the top row into the last, and return the best of any cell."""
    best = costs[2]
    for i in range(len(margin) - 1):
        edges = margin[i], margin[i + 1]
        best = max(best, _fill_row(scores, room, profile, _column(rows, i), costs, edges))
    return best
