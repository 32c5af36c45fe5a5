"""The layers of a small neural network, with their gradients, in NumPy.

A deep-learning framework would be a hundred times the size of the models that need this.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tunekin.core.arrays import Ints, offsets_of, owners_of, places_within

Array = NDArray[Any]

_FEWEST_FOR_A_MATRIX = 8
"""BLAS repacks the weights for each product of matrices, so a few rows go faster one by one."""


@dataclass(eq=False)
class Node:
    """A value that depends on the weights, and the slope of the loss with respect to it."""

    value: Array
    gradient: Any = None


class Tape:
    """Runs layers, and remembers how to pass gradients back through them.

    A layer may overwrite the gradient it is handed, so no two nodes ever share one. A tape
    that ``remembers`` nothing frees each value early, which is much faster for prediction.
    """

    def __init__(self, *, remembers: bool = True) -> None:
        self._remembers = remembers
        self._steps: list[tuple[Node, Callable[[Array], None]]] = []

    def backward(self, output: Node, gradient: Array) -> None:
        """Give every node that led to ``output`` its gradient."""
        output.gradient = gradient
        while self._steps:
            node, pass_back = self._steps.pop()
            pass_back(node.gradient)

    def _record(self, value: Array, pass_back: Callable[[Array], None]) -> Node:
        node = Node(value)
        if self._remembers:
            self._steps.append((node, pass_back))
        return node

    def dense(
        self, *terms: tuple[Node | Array, Node], shifts: tuple[Node, ...] = (), relu: bool = False
    ) -> Node:
        """Sum ``inputs @ weights`` over the terms, and add the shifts, which are broadcast."""
        inputs = [source.value if isinstance(source, Node) else source for source, _ in terms]
        flat = [values.reshape(-1, values.shape[-1]) for values in inputs]
        out = flat[0] @ terms[0][1].value
        for values, (_, weights) in zip(flat[1:], terms[1:], strict=True):
            out += values @ weights.value
        out = out.reshape(*inputs[0].shape[:-1], -1)
        # NumPy is slow to broadcast a scalar or a short row, so both are spread out first.
        zeros = np.zeros(out.shape[1:], out.dtype)
        for shift in shifts:
            out += shift.value + zeros if shift.value.ndim == 1 else shift.value
        if relu:
            np.maximum(out, zeros, out=out)

        def pass_back(gradient: Array) -> None:
            if relu:
                gradient *= out > 0
            rows = gradient.reshape(len(flat[0]), -1)
            for values, (source, weights) in zip(flat, terms, strict=True):
                _add(weights, values.T @ rows)
                if isinstance(source, Node):
                    _add(source, (rows @ weights.value.T).reshape(source.value.shape))
            for shift in shifts:
                if shift.value.ndim == 3:  # One row for all the items of a step.
                    _add(shift, np.ones((1, out.shape[1]), out.dtype) @ gradient)
                else:
                    spread = gradient.reshape(-1, shift.value.size)
                    sums = np.ones(len(spread), out.dtype) @ spread
                    _add(shift, sums.reshape(shift.value.shape))

        return self._record(out, pass_back)

    def reshape(self, node: Node, *shape: int) -> Node:
        """Reshape all but the first axis."""
        return self._record(
            node.value.reshape(len(node.value), *shape),
            lambda gradient: _add(node, gradient.reshape(node.value.shape)),
        )

    def context(self, node: Node, distances: tuple[int, ...]) -> Node:
        """Put beside each row those at some distances from it. The ends wrap around."""

        def pass_back(gradient: Array) -> None:
            parts = zip(np.split(gradient, len(distances), axis=1), distances, strict=True)
            _add(node, np.add.reduce([np.roll(part, by, axis=0) for part, by in parts]))

        rows = [np.roll(node.value, -by, axis=0) for by in distances]
        return self._record(np.hstack(rows), pass_back)

    def scale(self, node: Node, factors: Array) -> Node:
        return self._record(node.value * factors, lambda gradient: _add(node, gradient * factors))

    def add(self, left: Node, right: Node) -> Node:
        def pass_back(gradient: Array) -> None:
            _add(left, gradient.copy())
            _add(right, gradient)

        return self._record(left.value + right.value, pass_back)

    def product(self, left: Node, right: Node) -> Node:
        """Multiply two stacks of matrices."""

        def pass_back(gradient: Array) -> None:
            turned = right.value.swapaxes(1, 2)
            _add(left, gradient * turned if turned.shape[1] == 1 else gradient @ turned)
            _add(right, left.value.swapaxes(1, 2) @ gradient)

        return self._record(left.value @ right.value, pass_back)

    def gather(self, node: Node, links: Ints) -> Node:
        """Give each row the rows that it links to, side by side. A link of -1 gives zeros."""
        count, width = node.value.shape
        padded = np.vstack([node.value, np.zeros((1, width), node.value.dtype)])

        def pass_back(gradient: Array) -> None:
            from scipy.sparse import csc_array  # Only training pays for the import.

            ones, columns = np.ones(links.size, gradient.dtype), np.arange(links.size + 1)
            senders = csc_array(
                (ones, links.ravel() % (count + 1), columns), (count + 1, len(ones))
            )
            _add(node, (senders @ gradient.reshape(-1, width))[:count])

        return self._record(padded.take(links, axis=0).reshape(len(links), -1), pass_back)

    def pool(self, node: Node, members: Array) -> Node:
        """Give each row the mean of its groups. ``members`` holds each row's share in each."""
        sizes = np.maximum(members.sum(axis=0), 1e-6)[:, None]

        def means(values: Array) -> Array:
            pooled: Array = members @ (members.T @ values / sizes)
            return pooled

        return self._record(means(node.value), lambda gradient: _add(node, means(gradient)))

    def attention(self, scores: Node, present: Array) -> Node:
        """Turn (steps, items, heads) into shares (steps, heads, items). Part may go to no item."""
        logits = np.ascontiguousarray(scores.value.swapaxes(1, 2))
        shares = np.exp(logits.clip(-30, 30)) * present[:, None]
        shares /= 1 + shares.sum(axis=2, keepdims=True)

        def pass_back(gradient: Array) -> None:
            gradient -= (gradient * shares).sum(axis=2, keepdims=True)
            _add(scores, np.ascontiguousarray((gradient * shares).swapaxes(1, 2)))

        return self._record(shares, pass_back)

    def votes(self, shares: Node, choices: Ints, candidates: int) -> Node:
        """Sum each head's shares by the candidate chosen, where ``candidates`` means none.

        Returns (steps, candidates, 2 * heads): the sums, and then their softened logarithms.
        """
        steps, heads, _ = choices.shape
        cells = (np.arange(steps)[:, None, None] * (candidates + 1) + choices) * heads
        cells += np.arange(heads)[:, None]
        sums = np.bincount(cells.ravel(), shares.value.ravel(), steps * (candidates + 1) * heads)
        sums = sums.astype(shares.value.dtype).reshape(steps, -1, heads)[:, :-1]
        softened = 1 + 30 * sums

        def pass_back(gradient: Array) -> None:
            slopes = np.zeros((steps, candidates + 1, heads), gradient.dtype)
            slopes[:, :-1] = 3 * gradient[..., :heads] + 30 * gradient[..., heads:] / softened
            _add(shares, slopes.ravel()[cells])

        return self._record(np.concatenate([3 * sums, np.log(softened)], axis=2), pass_back)

    def recur(self, drives: Node, weights: Node, offsets: Ints) -> Node:
        """Run a gated recurrent unit along sequences stored end to end.

        ``drives`` holds the input's share of the reset gate, the update gate and the new state.
        """
        order, bounds = _step_by_step(offsets)
        size, packed = len(weights.value), drives.value[order]
        echoes, gates = np.empty_like(packed), np.empty_like(packed[:, : 2 * size])
        news, states = np.empty_like(packed[:, :size]), np.empty_like(packed[:, :size])
        to_gates, to_news, half = (
            packed[:, : 2 * size],
            packed[:, 2 * size :],
            packed.dtype.type(0.5),
        )
        before = np.zeros_like(states[: bounds[1]])
        for first, end in pairwise(bounds):
            before, echo = before[: end - first], echoes[first:end]
            if len(before) < _FEWEST_FOR_A_MATRIX:
                np.matmul(before[:, None], weights.value, echo[:, None])
            else:
                np.matmul(before, weights.value, echo)
            gate = np.add(to_gates[first:end], echo[:, : 2 * size], gates[first:end])
            np.tanh(gate, gate)
            gate *= half
            gate += half
            new = np.multiply(gate[:, :size], echo[:, 2 * size :], news[first:end])
            new += to_news[first:end]
            state = np.subtract(np.tanh(new, new), before, states[first:end])
            state *= gate[:, size:]
            before = np.add(state, before, state)

        def pass_back(gradient: Array) -> None:
            slopes, resets, updates = gradient[order], gates[:, :size], gates[:, size:]
            befores = states[restore[order - 1]]
            befores[: bounds[1]] = 0
            to_new, kept = updates * (1 - news**2), 1 - updates
            to_echo = np.empty((len(packed), 3, size), packed.dtype)
            to_echo[:, 2] = to_new * resets
            to_echo[:, 0] = to_echo[:, 2] * echoes[:, 2 * size :] * 2 * (1 - resets)
            to_echo[:, 1] = (news - befores) * 2 * updates * kept
            flat, turned = to_echo.reshape(packed.shape), np.ascontiguousarray(weights.value.T)
            for step in range(len(bounds) - 2, -1, -1):
                now = slice(bounds[step], bounds[step + 1])
                to_echo[now] *= slopes[now, None]
                if step:
                    carried = flat[now] @ turned + slopes[now] * kept[now]
                    slopes[bounds[step - 1] :][: len(carried)] += carried
            _add(weights, befores.T @ flat)
            to_echo[:, 2] = to_new * slopes
            _add(drives, flat[restore])

        restore = np.argsort(order)
        return self._record(states[restore], pass_back)


def logistic(log_odds: Array) -> Array:
    """Return the chances. Written with tanh, it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _add(node: Node, gradient: Array) -> None:
    if node.gradient is None:
        node.gradient = gradient
    else:
        node.gradient += gradient


def _step_by_step(offsets: Ints) -> tuple[Ints, list[int]]:
    """Order elements by step, longest sequence first, and say where each step begins."""
    owners = owners_of(offsets)
    steps = places_within(offsets)
    return np.lexsort((-np.diff(offsets)[owners], steps)), offsets_of(np.bincount(steps)).tolist()
