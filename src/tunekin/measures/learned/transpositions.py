"""Which transpositions are worth aligning, judged from the pitches that two melodies use."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tunekin.algorithms.learning.neural import Array
from tunekin.algorithms.pairwise.lane_kernel import NO_TURN
from tunekin.algorithms.pairwise.lane_vectors import I32, Vectors, call, data_of
from tunekin.core.arrays import Ints, Pairs
from tunekin.core.runtime.kernels import kernel

Turns = NDArray[np.uint8]
Profiles = NDArray[np.float32]
"""How much each pitch class sounds in each whole form and its `PARTS`: form x part x class."""

PARTS = 3

_SIZE = (1 + PARTS) * 12
_SKIP = np.uint8(NO_TURN)
_FRAGMENT_NOTES = 32
_LANES = 16
_TURNS_IN_LANES = [*range(12), 0, 0, 0, 0]
_ROLLS = (np.arange(12)[:, None] + _TURNS_IN_LANES) % 12
# Whole numbers make the sums exact, so that no tie is broken by the key or the order of a pair.
_RESOLUTION = 512


def pitch_profiles(parts: Array) -> Profiles:
    """Take how long each pitch class sounds, as form x part x class."""
    profiles = np.concatenate([parts.sum(axis=1, keepdims=True), parts], axis=1) ** 0.7
    profiles /= np.linalg.norm(profiles, axis=2, keepdims=True).clip(1e-9)
    return np.rint(_RESOLUTION * profiles.astype(np.float32))


def likeliest_turns(queries: Profiles, targets: Profiles, pairs: Pairs | None = None) -> Turns:
    """Return the three best steps to raise a target by, as choice x pair, or x query x target."""
    ours, theirs = np.broadcast_arrays(*pairs or Pairs.all_of(len(queries), len(targets)))
    turned = queries.take(_ROLLS, axis=2)
    turns = np.empty((3, ours.size), np.uint8)
    _best_three(turned.ravel(), targets.ravel(), ours.flatten(), theirs.flatten(), turns)
    return turns.reshape(3, *ours.shape)


@kernel()
def _best_three(turned: Array, targets: Array, ours: Ints, theirs: Ints, turns: Turns) -> None:
    for pair in range(len(ours)):
        found = _ranked_turns(turned, ours[pair] * _SIZE, targets, theirs[pair] * _SIZE)
        turns[0, pair], turns[1, pair], turns[2, pair] = found


@intrinsic
def _ranked_turns(_: Any, turned: Any, query: Any, targets: Any, target: Any) -> Any:
    """Try all turns at once, one in each lane of a vector. Ties go to the higher turn."""
    three = types.UniTuple(types.uint8, 3)

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        f, i = (Vectors(context, builder, kind, _LANES) for kind in (types.float32, types.int32))
        rows = builder.gep(f.pointer(turned, arguments[0]), [arguments[1]])
        weights = builder.gep(data_of(context, builder, targets, arguments[2]), [arguments[3]])
        sums = [f.type(0)] * (1 + PARTS)
        for n in range(_SIZE):
            weight = f.splat(builder.load(builder.gep(weights, [I32(n)])))
            product = builder.fmul(weight, f.load(rows, I32(n)), flags=["contract"])
            sums[n // 12] = builder.fadd(sums[n // 12], product, flags=["contract"])
        fits = builder.mul(i.cast(reduce(f.add, sums)), i.type(_LANES))
        tagged, found = builder.add(fits, i.type(_TURNS_IN_LANES)), []
        for _choice in range(3):
            best = call(builder, f"llvm.vector.reduce.smax.v{_LANES}i32", I32, tagged)
            tagged = builder.select(
                builder.icmp_signed("==", tagged, i.splat(best)), i.type(-1), tagged
            )
            found.append(builder.trunc(builder.and_(best, I32(_LANES - 1)), ir.IntType(8)))
        return context.make_tuple(builder, three, found)

    return three(turned, types.intp, targets, types.intp), codegen


def turns_to_try(
    likeliest: Turns, shorter: Array, longer: Array, *, likeliest_only: bool = False
) -> dict[str, Turns]:
    """Choose each alignment's turns. The less two tunes can share, the less their pitches say."""
    ratios = longer / shorter
    whole = likeliest[:2] | (ratios > 3) * _SKIP
    if likeliest_only:
        return {"whole": whole[:1], "part": likeliest[:1]}
    fragment = (ratios > 6) | (shorter <= _FRAGMENT_NOTES)
    part = np.bitwise_or.outer(np.arange(12, dtype=np.uint8), ~fragment * _SKIP)
    doubted = likeliest | np.greater.outer([0, 1.5, 2.5], ratios) * _SKIP
    part[:3] = np.where(fragment, part[:3], doubted)
    return {"whole": whole, "part": part}
