"""Gradient-boosted trees. LightGBM fits them; they are stored and run as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tunekin.core.arrays import Bools, Floats, Ints, Scores
from tunekin.core.errors import InputError, require
from tunekin.core.runtime.kernels import kernel

_LEAF = -1
_LARGEST = float(np.finfo(np.float32).max) / 2
_BLOCK = 32  # Rows that stay in the cache while they pass through every tree.


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all trees, end to end. A split's children are ``lefts[i]`` and the next node.

    ``values`` holds a split's threshold or a leaf's score. A leaf's feature is -1.
    """

    roots: NDArray[np.int32]
    features: NDArray[np.int32]
    lefts: NDArray[np.int32]
    values: Floats
    missing_goes_left: Bools

    @classmethod
    def fit(
        cls,
        features: ArrayLike,
        targets: ArrayLike,
        *,
        rounds: int,
        weights: ArrayLike | None = None,
        threads: int = 1,
        seed: int = 0,
        **parameters: Any,
    ) -> Self:
        """Fit to a table of numeric features, in which NaN means missing.

        ``parameters`` go to LightGBM. The objective is ``binary`` unless they name another.
        """
        lightgbm = require("lightgbm", extra="learn")
        settings = {"objective": "binary", "verbosity": -1, "deterministic": True}
        settings |= {"force_col_wise": True, "num_threads": threads, "seed": seed, **parameters}
        table = lightgbm.Dataset(np.asarray(features, np.float32), targets, weight=weights)
        return cls.from_booster(lightgbm.train(settings, table, rounds))

    @classmethod
    def from_booster(cls, booster: Any) -> Self:
        """Convert a LightGBM booster that has one output and no categorical features."""
        roots: list[int] = []
        nodes: list[tuple[int, int, float, bool]] = []
        for tree in booster.dump_model()["tree_info"]:
            roots.append(len(nodes))
            waiting = [tree["tree_structure"]]
            for node in waiting:  # Breadth first, which puts siblings side by side.
                if "leaf_value" in node:
                    nodes.append((_LEAF, 0, node["leaf_value"], False))
                    continue
                threshold = node["threshold"]
                # Where training met no missing value, LightGBM reads one as zero.
                left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
                nodes.append((node["split_feature"], roots[-1] + len(waiting), threshold, left))
                waiting += [node["left_child"], node["right_child"]]
        features, lefts, values, missing = zip(*nodes, strict=True)
        return cls(
            np.array(roots, np.int32),
            np.array(features, np.int32),
            np.array(lefts, np.int32),
            np.array(values, np.float64),
            np.array(missing),
        )

    def to_arrays(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        """Return the arrays for a model file. A prefix lets several `Trees` share one."""
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str = "") -> Self:
        """Read what `to_arrays` gave, and check it, since the kernel does not."""
        try:
            trees = cls(*(arrays[prefix + field.name] for field in fields(cls)))
            splits = np.flatnonzero(trees.features > _LEAF)
            children = trees.lefts[splits]
            reached = np.concatenate([trees.roots, children + 1])
            sound = (
                trees.features.shape == trees.lefts.shape == trees.values.shape
                and trees.features.shape == trees.missing_goes_left.shape
                and (children > splits).all()
                and len(trees.roots) + 2 * len(splits) == len(trees.values)
                and 0 <= reached.min() <= reached.max() < len(trees.values)
            )
        except (KeyError, IndexError, ValueError):
            sound = False
        if not sound:
            raise InputError("the model's trees are damaged")
        return trees

    def scores(self, features: ArrayLike) -> Floats:
        """Return each row's sum of leaves: log odds, for a binary objective."""
        rows = np.ascontiguousarray(features, np.float32)
        if rows.shape[1] <= self.features.max():
            raise InputError("the model was trained on other features; train it again")
        sums, room = np.zeros(len(rows)), np.empty((_BLOCK, 2 * rows.shape[1]), np.float32)
        _sum_leaves(rows, self.roots, *self._for_descent, room, np.empty(_BLOCK, np.uint32), sums)
        return sums

    @cached_property
    def _for_descent(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Scores, Ints, Floats]:
        """Return each node's column, left child and threshold, each tree's depth, and the leaves.

        A leaf is its own child. Each feature has two columns, with a missing value at either end.
        """
        leaves, numbers = self.features <= _LEAF, np.arange(len(self.values))
        columns = np.where(leaves, 0, 2 * self.features + ~self.missing_goes_left)
        lefts = np.where(leaves, numbers, self.lefts)
        # Rounded down, a threshold parts single floats as it did.
        bounded = self.values.clip(-_LARGEST, _LARGEST)
        thresholds = bounded.astype(np.float32)
        thresholds = np.where(thresholds > bounded, np.nextafter(thresholds, -np.inf), thresholds)
        thresholds[leaves] = np.inf
        heights = np.zeros(len(numbers), np.int64)
        while True:
            below = np.maximum(heights[lefts], heights[lefts + ~leaves]) + ~leaves
            if np.array_equal(below, heights):
                break
            heights = below
        depths = heights[self.roots]
        return columns.astype(np.uint32), lefts.astype(np.uint32), thresholds, depths, self.values


@kernel()
def _sum_leaves(
    rows: Scores,
    roots: NDArray[np.int32],
    columns: NDArray[np.uint32],
    lefts: NDArray[np.uint32],
    thresholds: Scores,
    depths: Ints,
    leaves: Floats,
    block: Scores,
    nodes: NDArray[np.uint32],
    sums: Floats,
) -> None:
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for row in range(count):
            for feature in range(rows.shape[1]):
                value = rows[first + row, feature]
                block[row, 2 * feature] = -np.inf if np.isnan(value) else value
                block[row, 2 * feature + 1] = np.inf if np.isnan(value) else value
        for tree in range(len(roots)):
            for row in range(count):
                nodes[row] = roots[tree]
            # The rows go down level by level and without branches, so that none waits for another.
            for _ in range(depths[tree]):
                for row in range(count):
                    node = nodes[row]
                    nodes[row] = lefts[node] + (block[row, columns[node]] > thresholds[node])
            for row in range(count):
                sums[first + row] += leaves[nodes[row]]
