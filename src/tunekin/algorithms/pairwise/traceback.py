"""The best alignment of one pair, with its path (Gotoh 1982).

Besides plain affine gaps it knows stretches that leave elements of both sequences unpaired, for
generalised affine gaps (Altschul 1998) and shifts, and columns of an alignment that are cheap to
skip because few rows fill them. Numba compiles only the parts that a call uses.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tunekin.algorithms.pairwise.gaps import Gaps, Mode
from tunekin.core.arrays import Floats, Ints
from tunekin.core.runtime.kernels import inner, kernel

PairMode = Literal["global", "local", "generalised"]

# A cell's byte: how the best path reaches it, and whether the gaps that reach it began earlier.
_START, _DOWN, _ACROSS, _PAIR, _STRETCH, _STATE = 0, 1, 2, 3, 4, 15
_DOWN_GOES_ON, _ACROSS_GOES_ON, _GOES_ON = 16, 32, 64
_Prices = tuple[float, float]
_Terms = tuple[_Prices, bool, bool]
"""The costs of gaps, whether the alignment is local, and whether the target's ends are free."""
_NO_NANS = {"nnan", "nsz"}
"""Lets a maximum be one instruction. No sum is reordered."""


class Path(NamedTuple):
    """``trace`` has a row for each column of the alignment: query and target position, or -1."""

    score: float
    trace: Ints


class Stretch(NamedTuple):
    """Unpaired elements of both sequences cost ``open``, and so much for each one or ``both``."""

    open: float
    one: float
    both: float


def shift(gaps: Gaps, chance: float) -> Stretch:
    """A stretch of both sequences, left unaligned for the price of opening two gaps.

    Two of its elements score as a random pair does, which is ``chance``, and one left over as in a
    gap. Were they free, distant relatives would not be aligned at all.
    """
    return Stretch(2 * gaps.open, gaps.extend, max(-chance, 0))


def pair_path(cells: NDArray[Any], gaps: Gaps, pairs: PairMode, shifts: bool) -> Path:
    """Return the best alignment of one pair, whose ends are free unless it is global."""
    generalised = Stretch(gaps.open - gaps.extend, gaps.extend, gaps.extend)
    stretches = [generalised] if pairs == "generalised" else []
    if shifts and cells.size:
        stretches.append(shift(gaps, cells.mean()))
    return best_path(cells, gaps, "global" if pairs == "global" else "local", stretches=stretches)


def best_path(
    scores: NDArray[Any],
    gaps: Gaps,
    mode: Mode,
    *,
    stretches: Sequence[Stretch] = (),
    fills: tuple[Floats, Floats] | None = None,
) -> Path:
    """Align two sequences, given the score of every pair of their elements.

    Free ends, the flanks of a local alignment for example, are no part of the trace. ``fills``
    scales the cost of skipping each element of the query, and of the target.

    >>> same = np.equal.outer(list("ABC"), list("AC"))
    >>> best_path(np.where(same, 1, -1), Gaps(1, 1), "global").trace.tolist()
    [[0, 0], [1, -1], [2, 1]]
    >>> same = np.where(np.equal.outer(list("AXXXB"), list("AYYYB")), 5, -5)
    >>> best_path(same, Gaps(2, 1), "global", stretches=[Stretch(1, 1, 1)]).score
    6.0
    """
    cells, (query, target) = np.ascontiguousarray(scores, np.float32), fills or (None, None)
    table, (rows, width) = np.array(stretches, np.float64) if stretches else None, cells.shape
    moves = np.empty((1 + len(stretches), rows + 1, width + 1), np.uint8)
    room, trace = _room(rows + width, len(stretches)), np.empty((rows + width, 2), np.int64)
    score, length = _best_path(cells, _terms(gaps, mode), table, query, target, moves, room, trace)
    return Path(score, trace[:length][::-1].copy())


def best_traces(
    table: NDArray[np.float32],
    queries: tuple[Ints, Ints],
    targets: tuple[NDArray[np.uint8], Ints],
    gaps: Gaps,
    mode: Mode,
) -> tuple[Ints, Ints]:
    """Align each query with the target of its number. Return the traces end to end, and offsets.

    Each side is given as channel x element, with offsets: the queries as rows of the ``table``, and
    the targets as its columns. The caller has checked them. A cell scores the sum of its channels.
    """
    heights, widths = np.diff(queries[1]), np.diff(targets[1])
    most = int(((heights + 1) * (widths + 1)).max(initial=0))
    profile = np.empty((len(table), widths.max(initial=0)), np.float32), np.full(len(table), -1)
    room = _room(int((heights + widths).max(initial=0)), 0)
    rooms = profile, np.empty(most, np.float32), np.empty(most, np.uint8), room
    traces = np.empty((queries[1][-1] + targets[1][-1], 2), np.int64)
    ends = np.zeros(len(heights) + 1, np.int64)
    _best_traces(table, queries, targets, _terms(gaps, mode), rooms, traces, ends)
    return traces[: ends[-1]][::-1], ends[-1] - ends[::-1]


def _terms(gaps: Gaps, mode: Mode) -> _Terms:
    return (float(gaps.open), float(gaps.extend)), mode == "local", mode != "global"


def _room(elements: int, kinds_of_stretch: int) -> Floats:
    """Numba takes long to compile an allocation, so the kernels are given their room."""
    return np.empty((3 + kinds_of_stretch, elements + 2))


@kernel(fastmath=_NO_NANS)
def _best_traces(
    table: NDArray[np.float32],
    queries: tuple[Ints, Ints],
    targets: tuple[NDArray[np.uint8], Ints],
    terms: _Terms,
    rooms: tuple[tuple[NDArray[np.float32], Ints], NDArray[np.float32], NDArray[np.uint8], Floats],
    traces: Ints,
    ends: Ints,
) -> None:
    """Traces are written from the end, and so the pairs are too."""
    (rows, tops), (columns, lefts) = queries, targets
    (profile, stamps), flat_cells, flat_moves, room = rooms
    for done in range(len(ends) - 1):
        pair = len(ends) - 2 - done
        top, left = tops[pair], lefts[pair]
        height, width = tops[pair + 1] - top, lefts[pair + 1] - left
        for at in range(height * width):
            flat_cells[at] = 0
        cells = flat_cells[: height * width].reshape(height, width)
        for channel in range(len(rows)):
            for i in range(height):
                row = np.uintp(rows[channel, top + i])
                if stamps[row] != pair:
                    stamps[row] = pair
                    for j in range(width):
                        profile[row, j] = table[row, columns[channel, np.uintp(left + j)]]
                for j in range(width):
                    cells[i, j] += profile[row, j]
        moves = flat_moves[: (height + 1) * (width + 1)].reshape(1, height + 1, width + 1)
        _, length = _best_path(cells, terms, None, None, None, moves, room, traces[ends[done] :])
        ends[done + 1] = ends[done] + length


@inner(fastmath=_NO_NANS)
def _prices(first: float, further: float, fills: Floats | None, place: int) -> _Prices:
    """Return what it costs to skip an element as the first of a run, and as a further one."""
    if fills is None:
        return first, further
    # Rows that join a run under way open a gap of their own.
    fill, joining = fills[place], max(fills[place] - fills[max(place - 1, 0)], 0.0)
    return first * fill, (first - further) * joining + further * fill


@inner(fastmath=_NO_NANS)
def _skip(best: float, run: float, prices: _Prices) -> tuple[float, bool]:
    """Skip an element, anew after ``best`` or in a ``run``. Give the score, and if it goes on."""
    opened, continued = best - prices[0], run - prices[1]
    return max(opened, continued), continued > opened


@inner(fastmath=_NO_NANS)
def _opening_run(out: Floats, length: int, prices: _Prices, fills: Floats | None) -> None:
    """Write the score of skipping none of a sequence, its first element, and so on."""
    out[0] = 0
    for place in range(length):
        out[place + 1] = out[place] - _prices(*prices, fills, place)[min(place, 1)]


@kernel(fastmath=_NO_NANS)
def _best_path(
    cells: NDArray[np.float32],
    terms: _Terms,
    stretches: Floats | None,
    query: Floats | None,
    target: Floats | None,
    moves: NDArray[np.uint8],
    room: Floats,
    trace: Ints,
) -> tuple[float, int]:
    """Return the score, and the length of the trace, which is written backwards."""
    (rows, width), (gaps, local, free_target), kinds = cells.shape, terms, len(moves) - 1
    above, margin, downs, runs = room[0], room[1], room[2], room[3:]
    _opening_run(above, width, (0.0, 0.0) if free_target else gaps, target)
    _opening_run(margin, rows, (0.0, 0.0) if local else gaps, query)
    for j in range(width + 1):
        downs[j] = -np.inf
    for kind in range(1 + kinds):
        for j in range(width + 1):
            moves[kind, 0, j] = _START if free_target else _ACROSS
        for i in range(rows + 1):
            moves[kind, i, 0] = _START if local or not i else _DOWN
    if stretches is not None:
        runs[:] = -np.inf
        for kind in range(0 if free_target else kinds):
            opening = stretches[kind, 0] + stretches[kind, 1], stretches[kind, 1]
            _opening_run(runs[kind, rows:], width, opening, target)
            _opening_run(runs[kind, rows::-1], rows, opening, query)
            runs[kind, rows] = -np.inf
    best, end = 0.0, (0, 0)
    for i in range(1, rows + 1):
        diagonal, left, across = above[0], margin[i], -np.inf
        above[0], down_prices = left, _prices(*gaps, query, i - 1)
        for j in range(1, width + 1):
            up, paired = above[j], diagonal + cells[i - 1, j - 1]
            down, down_on = _skip(up, downs[j], down_prices)
            across, across_on = _skip(left, across, _prices(*gaps, target, j - 1))
            score, move = _better(_better((paired, _PAIR), down, _DOWN), across, _ACROSS)
            if stretches is not None:
                for kind in range(kinds):
                    start, one, both = stretches[kind, 0], stretches[kind, 1], stretches[kind, 2]
                    own = rows + j - i  # Each diagonal of cells keeps its latest run.
                    ways = (
                        _skip(up, runs[kind, own + 1], _prices(start + one, one, query, i - 1)),
                        _skip(left, runs[kind, own - 1], _prices(start + one, one, target, j - 1)),
                        _skip(diagonal, runs[kind, own], _prices(start + both, both, query, i - 1)),
                    )
                    runs[kind, own], moves[1 + kind, i, j] = _best_way(*ways)
                    score, move = _better((score, move), runs[kind, own], _STRETCH + kind)
            if local:
                score, move = _better((0.0, _START), score, move)
            moves[0, i, j] = move + _DOWN_GOES_ON * down_on + _ACROSS_GOES_ON * across_on
            diagonal, above[j], downs[j], left = up, score, down, score
            if local and score > best:
                best, end = score, (i, j)
    if not local:
        last = 0 if free_target else width
        for j in range(last, width + 1):
            last = j if above[j] > above[last] else last
        best, end = above[last], (rows, last)
    return best, _trace(moves, end[0], end[1], trace)


@inner(fastmath=_NO_NANS)
def _best_way(
    down: tuple[float, bool], across: tuple[float, bool], both: tuple[float, bool]
) -> tuple[float, int]:
    best = _better((down[0], _DOWN + _GOES_ON * down[1]), across[0], _ACROSS + _GOES_ON * across[1])
    return _better(best, both[0], _PAIR + _GOES_ON * both[1])


@inner(fastmath=_NO_NANS)
def _better(best: tuple[float, Any], score: float, move: int) -> tuple[float, Any]:
    """Choose by arithmetic, since no processor can predict these branches. Ties keep ``best``."""
    return max(best[0], score), best[1] ^ (best[1] ^ move) & -np.int64(score > best[0])


@inner(fastmath=_NO_NANS)
def _trace(moves: NDArray[np.uint8], i: int, j: int, trace: Ints) -> int:
    state, length = moves[0, i, j] & _STATE, 0
    while state != _START:
        if state >= _STRETCH:
            step: Any = moves[1 + state - _STRETCH, i, j]
            goes_on = step & _GOES_ON
        else:
            step = state
            goes_on = 0 if state == _PAIR else moves[0, i, j] & _DOWN_GOES_ON * state
        if step & _ACROSS:
            j -= 1
            trace[length, 0], trace[length, 1] = -1, j
            length += state != _PAIR
        if step & _DOWN:
            i -= 1
            trace[length, 0], trace[length, 1] = i, j if state == _PAIR else -1
            length += 1
        if not goes_on:
            state = moves[0, i, j] & _STATE
    return length
