"""Laying sequences out for the vector kernel: a block of them side by side, one in each lane."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from tunekin.algorithms.pairwise.lane_vectors import I32, LANES, Vectors, data_of, prefetch
from tunekin.core.arrays import Ints, offsets_of, owners_of
from tunekin.core.runtime.kernels import kernel

_TILE = 16
"""Columns that are transposed at once: as many as a byte shuffle reaches on any processor."""
_CACHE_LINE = 64
_BEFORE_PAD = 255


class Blocks(NamedTuple):
    """Targets, packed. Those of like length share a block, and are padded in front to its width.

    Attributes
    ----------
    codes : tuple of arrays
        For each channel, column after column, a code for each lane.
    columns : array of int
        Where each block starts, and where the last one ends.
    members, lengths : arrays, shape (block, lane)
        The number of each lane's target, or -1, and its length.
    partners : array of int
        For each block, the one query that it meets, or -1 for all.
    size, widest : int
        The number of targets, and the most columns that a block has.
    """

    codes: tuple[NDArray[np.uint8], ...]
    columns: Ints
    members: Ints
    lengths: NDArray[np.float32]
    partners: Ints
    size: int
    widest: int

    @classmethod
    def of(
        cls, symbols: NDArray[np.uint8], starts: Ints, lengths: Ints, partners: Ints | None = None
    ) -> "Blocks":
        """Pack the spans of ``symbols``, as channel x element, that the caller has checked.

        With ``partners``, each span is to meet only the query of that number.
        """
        size, widest = len(lengths), int(lengths.max(initial=1))
        order = _sorting(lengths)
        if partners is None:
            lanes: Any = slice(-size % LANES, None)
            meeting = np.full(-(-size // LANES), -1)
        else:
            order, counts = order[_sorting(partners[order])], np.bincount(partners)
            lanes = np.arange(size) + np.cumsum(-counts % LANES).repeat(counts)
            meeting = owners_of(offsets_of(-(-counts // LANES)))
        members = np.full(len(meeting) * LANES, -1)
        spans = np.zeros((2, len(members)), np.int64)
        members[lanes], spans[0, lanes], spans[1, lanes] = order, starts[order], lengths[order]
        columns = np.zeros(len(members) // LANES + 1, np.int64)
        np.cumsum(np.maximum(spans[1, LANES - 1 :: LANES], 1), out=columns[1:])
        scratch = np.empty(LANES * (widest + _TILE), np.uint8)
        room = int(columns[-1]) + _TILE
        codes = aligned(len(symbols) * room, np.uint8).reshape(len(symbols), room * LANES)
        _interleave(_read_only(symbols), spans, columns, scratch, codes)
        in_lanes = spans[1].astype(np.float32).reshape(-1, LANES)
        in_blocks = members.reshape(-1, LANES)
        return cls(tuple(codes), columns, in_blocks, in_lanes, meeting, size, widest)

    @property
    def partnered(self) -> bool:
        """Whether each block meets one query of its own, rather than all."""
        return bool(self.size and self.partners[0] >= 0)

    def unpacked(self, block: int, lane: int) -> NDArray[np.uint8]:
        """Return one target's symbols, as channel x element."""
        end = self.columns[block + 1]
        own = slice((end - int(self.lengths[block, lane])) * LANES + lane, end * LANES, LANES)
        return np.array([channel[own] for channel in self.codes]) - np.uint8(1)

    def with_channels(self, chosen: Sequence[int]) -> "Blocks":
        return Blocks(tuple(self.codes[channel] for channel in chosen), *self[1:])


def _sorting(values: Ints) -> Ints:
    """NumPy sorts narrow integers in linear time."""
    return values.astype(np.min_scalar_type(values.max(initial=0))).argsort(kind="stable")


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Numba would compile a kernel once for mapped files, and again for arrays in memory."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return room for ``count`` vectors, none of which straddles two cache lines."""
    raw = np.empty(count * LANES + _CACHE_LINE, dtype)
    first = -raw.ctypes.data % _CACHE_LINE // raw.itemsize
    return raw[first : first + count * LANES]


@intrinsic
def _copy_padded(_: Any, out: Any, at: Any, width: Any, symbols: Any, span: Any, later: Any) -> Any:
    """Copy a span to the end of ``width`` places, and ask for one that will be wanted later."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = builder.gep(data_of(context, builder, out, arguments[0]), [arguments[1]])
        source = data_of(context, builder, symbols, arguments[3])
        start, length = cgutils.unpack_tuple(builder, arguments[4])
        for line in (0, _CACHE_LINE):
            prefetch(builder, builder.gep(source, [builder.add(arguments[5], start.type(line))]))
        padding = builder.sub(arguments[2], length)
        with builder.if_then(cgutils.is_not_null(builder, padding)):
            cgutils.memset(builder, target, padding, _BEFORE_PAD)
        target, source = builder.gep(target, [padding]), builder.gep(source, [start])
        cgutils.raw_memcpy(builder, target, source, length, 1)

    pair = types.UniTuple(types.intp, 2)
    return types.void(out, types.intp, types.intp, symbols, pair, types.intp), codegen


@intrinsic
def _transpose(_: Any, codes: Any, column: Any, rows: Any, first: Any, stride: Any) -> Any:
    """Write the codes of a tile of columns, from a row of symbols for each lane."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        whole, piece = (Vectors(context, builder, types.uint8, n) for n in (LANES, _TILE))
        out = builder.gep(whole.pointer(codes, arguments[0]), [arguments[1]])
        source = builder.gep(data_of(context, builder, rows, arguments[2]), [arguments[3]])

        def shuffled(a: Any, b: Any, places: list[int]) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(I32, len(places))(places))

        def stacked(lanes: range) -> Any:
            if len(lanes) == 1:
                offset = builder.mul(arguments[4], arguments[4].type(lanes[0]))
                return piece.load(piece.at(builder.gep(source, [offset])))
            halves = stacked(lanes[: len(lanes) // 2]), stacked(lanes[len(lanes) // 2 :])
            return shuffled(*halves, list(range(_TILE * len(lanes))))

        # Four perfect shuffles transpose 16 x 16 bytes, and a vector holds several such squares.
        half = _TILE // 2
        zips = [
            [n - n % _TILE + n % _TILE // 2 + upper + n % 2 * LANES for n in range(LANES)]
            for upper in (0, half)
        ]
        vectors = [stacked(range(lane, LANES, _TILE)) for lane in range(_TILE)]
        for _round in range(4):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [shuffled(a, b, places) for a, b in pairs for places in zips]
        for number, vector in enumerate(vectors):
            whole.store(out, I32(number), builder.add(vector, whole.type(1)))

    return types.void(codes, types.intp, rows, types.intp, types.intp), codegen


@kernel()
def _interleave(
    symbols: NDArray[np.uint8],
    spans: Ints,
    columns: Ints,
    scratch: NDArray[np.uint8],
    codes: NDArray[np.uint8],
) -> None:
    """A block's last tile runs over into the next block, which is then written over it."""
    last = spans.shape[1] - 1
    for channel in range(len(symbols)):
        source, out = symbols[channel], codes[channel]
        for block in range(len(columns) - 1):
            width = columns[block + 1] - columns[block]
            for lane in range(LANES):
                own = block * LANES + lane
                span, later = (spans[0, own], spans[1, own]), spans[0, min(own + LANES, last)]
                _copy_padded(scratch, lane * width, width, source, span, later)
            for first in range(0, width, _TILE):
                _transpose(out, columns[block] + first, scratch, first, width)
