"""Shared passages as chains of notes that agree under one transposition.

A pair of notes fixes a transposition, so one table over all pairs covers every key. A link leads
from one pair to the next, up to `REACH` notes on in either melody, across the same interval. The
notes it passes over were changed, added or dropped. Each chain carries its own ratio of tempos,
and so an ornament that leaves the next note in its place costs little.

A link's gain is linear in the weights, which is what training relies on.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tunekin.core.arrays import Bools, Floats, Ints
from tunekin.core.runtime.kernels import inner

REACH = 4
TILE = 64
EVERY_TILE = np.empty((0, 0), np.bool_)
"""The table of all pairs of notes is cut into square tiles, of which only some need be filled."""

IN_TIME, NEARLY, OUT_OF_TIME, OPENING = range(4)
"""How a link's ratio of time spans agrees with its chain's. A chain's first link sets it."""
NEXT, CHANGED, UNEVEN = range(3)
"""A link passes over no notes, over equally many on both sides, or over more on one."""

# Where each group starts in the vector of weights.
SHAPE = 0  # By the smaller and the larger number of notes moved on.
TIMING = SHAPE + REACH * REACH  # By kind of link and timing.
PITCH = TIMING + 3 * 4  # For each nat of surprise in pitch, by kind of link.
RHYTHM = PITCH + 3  # For each nat of surprise in rhythm when in time, by kind of link.
OCTAVE, PASSED_IN_TIME, PASSED_NEAR = range(RHYTHM + 3, RHYTHM + 6)
WEIGHTS = PASSED_NEAR + 1

_IN_TIME, _NEARLY = 0.16, 0.45  # Natural logs. The first allows for a player's unsteadiness.
_USUAL_EARNINGS = 0.5  # Of a link that passes over notes, beside the cost of its shape.
_BREAK = 9.0  # A chain that loses this much on the way is two passages.

_inner_allocating = njit(nogil=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""As `inner`, for those that make arrays."""


class Traits(NamedTuple):
    """What chains need to know of each note. Melodies lie end to end, divided by ``offsets``.

    ``log_spans[i, k - 1]`` is the log of the time since note ``i - k``. ``firsts`` gives the first
    note of the melody that ends the same short figure, and so marks repetition.
    """

    offsets: Ints
    pitches: Ints
    pitch_surprise: Floats
    rhythm_surprise: Floats
    log_spans: Floats
    firsts: Ints


PASSAGE, QUERY_NOTE, TARGET_NOTE, QUERY_STEP, TARGET_STEP, LINK_TIMING, IS_NEW = range(7)
"""The columns of a table of links. The notes are those that the link leads to."""


@njit(cache=True, nogil=True)
def one_melody(notes: Traits, position: int) -> Traits:
    start, end = notes.offsets[position], notes.offsets[position + 1]
    return Traits(
        np.array([0, end - start]),
        notes.pitches[start:end],
        notes.pitch_surprise[start:end],
        notes.rhythm_surprise[start:end],
        notes.log_spans[start:end],
        notes.firsts[start:end],
    )


@njit(cache=True, nogil=True)
def find_chains(
    query: Traits, target: Traits, weights: Floats, floor: float, opening: int, tiles: Bools
) -> tuple[Ints, Floats]:
    """Return the links and gains of the best chain, and of the others that gain ``floor``.

    No two chains share a note of the query. Each round takes the chains that are nearly as good
    as its best, and the next looks again at the notes that are left. A chain's first link
    moves on by ``opening`` notes at most: 1 is the fastest, but may miss the first notes.
    """
    rows, width = len(query.pitches), len(target.pitches)
    links, gains = np.zeros((rows, IS_NEW + 1), np.int64), np.zeros(rows)
    free, (slots, filled) = np.ones(rows, np.bool_), _slots(tiles, rows, width)
    moves = np.empty((filled, TILE, TILE), np.uint8)
    postings, starts = _by_interval(target.pitches)
    live, columns = np.empty(width, np.int64), np.empty(slots.shape[1], np.int64)
    count = passages = 0
    while True:
        bests, ends = found = np.zeros(rows), np.zeros(rows, np.int64)
        room = np.zeros((REACH + 1, width, 3)), live, columns
        _fill(query, target, weights, opening, postings, starts, free, slots, moves, found, room)
        least, found_before = floor if count else 0.0, passages
        untried = bests.copy()
        while True:
            row = _highest(untried, free)
            if untried[row] <= least:
                break
            untried[row] = 0
            length = _trace(slots, moves, free, row, ends[row], links[count:])
            traced, gained = links[count : count + length], gains[count : count + length]
            _gains(query, target, weights, traced, gained)
            first, end, score = _best_stretch(gained)
            if score > least:
                start = traced[first, QUERY_NOTE] - traced[first, QUERY_STEP]
                free[start : traced[end - 1, QUERY_NOTE] + 1] = False
                for link in range(first, end):
                    gains[count] = gained[link]
                    for column in range(IS_NEW):
                        links[count, column] = traced[link, column]
                    links[count, PASSAGE] = passages
                    count += 1
                passages += 1
                least = max(least, floor, score / 2)
        if passages == found_before or bests[_highest(bests, free)] <= floor:
            break
    _mark_new(links[:count], query.firsts, target.firsts)
    return links[:count], gains[:count]


@_inner_allocating
def _evidence_of(links: Ints, gains: Floats, cost: float) -> float:
    """Sum the gains of the new links. Each passage but the best must first pay ``cost``."""
    if not len(links):
        return 0.0
    sums = np.zeros(links[-1, PASSAGE] + 1)
    for link in range(len(links)):
        sums[links[link, PASSAGE]] += gains[link] * links[link, IS_NEW]
    total = best = 0.0
    for evidence in sums:
        total, best = total + max(evidence - cost, 0.0), max(best, evidence)
    return total + min(best, cost)


@njit(cache=True, nogil=True)
def evidence_within(query: Traits, target: Traits, weights: Floats, links: Ints) -> float:
    """Return the evidence in one chain, which may have been found under other weights."""
    gains = np.empty(len(links))
    _gains(query, target, weights, links, gains)
    _mark_new(links, query.firsts, target.firsts)
    best = total = 0.0
    for link in range(len(links)):
        total = max(total + gains[link] * links[link, IS_NEW], 0.0)
        best = max(best, total)
    return best


@njit(cache=True, nogil=True)
def evidence_against(
    query: Traits, targets: Traits, chosen: Ints, weights: Floats, costs: Floats, tiles: Bools
) -> Floats:
    """Return the evidence for each chosen target, with its own cost of a further passage."""
    found = np.empty(len(chosen))
    for n in range(len(chosen)):
        links, gains = find_chains(
            query, one_melody(targets, chosen[n]), weights, costs[n], np.int64(1), tiles
        )
        found[n] = _evidence_of(links, gains, costs[n])
    return found


@njit(cache=True, nogil=True)
def weight_counts(query: Traits, target: Traits, links: Ints) -> Floats:
    """Return how much the links' total gain rises with each weight."""
    counts, gains = np.empty(WEIGHTS), np.empty(len(links))
    for position, unit in enumerate(np.eye(WEIGHTS)):
        _gains(query, target, unit, links, gains)
        counts[position] = gains.sum()
    return counts


@inner()
def _highest(gains: Floats, free: Bools) -> int:
    """The free row with the highest gain; failing that the first, whose gain is always 0."""
    best = 0
    for row in range(len(gains)):
        if free[row] and gains[row] > gains[best]:
            best = row
    return best


@_inner_allocating
def _slots(tiles: Bools, rows: int, width: int) -> tuple[Ints, int]:
    """Number the tiles that are to be filled, and count them. The others get -1."""
    slots, count = np.empty((-(-rows // TILE), -(-width // TILE)), np.int64), 0
    for row in range(slots.shape[0]):
        for column in range(slots.shape[1]):
            slots[row, column] = -1
            if not tiles.size or tiles[row, column]:
                slots[row, column], count = count, count + 1
    return slots, count


@inner(inline="always")
def _list_of(column: int, step: int, interval: int) -> int:
    return (column * REACH + step - 1) * 12 + interval


@_inner_allocating
def _by_interval(pitches: Ints) -> tuple[Ints, Ints]:
    """List the notes by how far each lies, in pitch class, from each of those just before it.

    Each column of tiles has its own lists.
    """
    starts = np.zeros((len(pitches) // TILE + 1) * REACH * 12 + 2, np.int64)
    for step in range(1, REACH + 1):
        for j in range(step, len(pitches)):
            starts[_list_of(j // TILE, step, (pitches[j] - pitches[j - step]) % 12) + 2] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    postings = np.empty(starts[-1], np.int64)
    for step in range(1, REACH + 1):
        for j in range(step, len(pitches)):
            slot = _list_of(j // TILE, step, (pitches[j] - pitches[j - step]) % 12) + 1
            postings[starts[slot]] = j
            starts[slot] += 1
    return postings, starts


@inner()
def _fill(
    query: Traits,
    target: Traits,
    weights: Floats,
    opening: int,
    postings: Ints,
    starts: Ints,
    free: Bools,
    slots: Ints,
    moves: NDArray[np.uint8],
    found: tuple[Floats, Ints],
    room: tuple[Floats, Ints, Ints],
) -> None:
    """Write each pair's best last link to ``moves``, and each row's best and column to ``found``.

    ``recent`` has, for the last few rows: the gain, the chain's log ratio of tempos, and its last
    link's. It and ``bests`` must be zeros.
    """
    (bests, ends), (recent, live, columns), column_count = found, room, 0
    for i in range(1, len(query.pitches)):
        row = recent[i % (REACH + 1)]
        for column in range(slots.shape[1]):
            if slots[max(i - REACH - 1, 0) // TILE, column] >= 0:
                row[column * TILE : (column + 1) * TILE] = 0
        if i == 1 or i % TILE == 0:
            column_count = 0
            for column in range(slots.shape[1]):
                columns[column_count] = column
                column_count += slots[i // TILE, column] >= 0
        for up in range(1, min(i, REACH) + 1):
            if not (free[i] and free[i - up]):
                break
            earlier = recent[(i - up) % (REACH + 1)]
            interval = (query.pitches[i] - query.pitches[i - up]) % 12
            for back in range(1, REACH + 1):
                # Most links lead on from too little to pay for them. They are sifted out first.
                opens = max(up, back) <= opening
                needed = -1.0 if opens else max(-weights[_shape(up, back)] - _USUAL_EARNINGS, 0.0)
                if bests[i - up] <= needed:
                    continue
                count = 0
                for n in range(column_count):
                    listed = _list_of(columns[n], back, interval)
                    for posting in range(starts[listed], starts[listed + 1]):
                        j = postings[np.uintp(posting)]
                        live[np.uintp(count)] = j
                        count += earlier[np.uintp(j - back), 0] > needed
                for n in range(count):
                    j = live[n]
                    before, tempo = earlier[j - back, 0], earlier[j - back, 1]
                    ratio = target.log_spans[j, back - 1] - query.log_spans[i, up - 1]
                    error = min(abs(ratio - tempo), abs(ratio - earlier[j - back, 2]))
                    timing = (error > _IN_TIME) + (error > _NEARLY) if before > 0 else OPENING
                    gain = before + _gain(query, target, weights, i, j, up, back, timing)
                    if opens and NEARLY <= timing <= OUT_OF_TIME:
                        afresh = _gain(query, target, weights, i, j, up, back, OPENING)
                        if afresh > gain:
                            gain, timing = afresh, OPENING
                    if gain > row[j, 0]:
                        row[j, 0], row[j, 2] = gain, ratio
                        row[j, 1] = tempo if NEARLY <= timing <= OUT_OF_TIME else ratio
                        move = (timing * REACH + up - 1) * REACH + back - 1
                        moves[slots[i // TILE, j // TILE], i % TILE, j % TILE] = move
                        if gain > bests[i]:
                            bests[i], ends[i] = gain, j


@inner(inline="always")
def _shape(up: int, back: int) -> int:
    return SHAPE + (min(up, back) - 1) * REACH + max(up, back) - 1


@inner(inline="always")
def _gain(
    query: Traits, target: Traits, weights: Floats, i: int, j: int, up: int, back: int, timing: int
) -> float:
    kind = UNEVEN if up != back else NEXT if up == 1 else CHANGED
    shift = target.pitches[j] - query.pitches[i]
    gain = (
        weights[_shape(up, back)]
        + weights[TIMING + kind * 4 + timing]
        + weights[PITCH + kind] * (query.pitch_surprise[i] + target.pitch_surprise[j]) / 2
        + weights[OCTAVE] * (target.pitches[j - back] - query.pitches[i - up] != shift)
    )
    if timing == IN_TIME:
        gain += weights[RHYTHM + kind] * (query.rhythm_surprise[i] + target.rhythm_surprise[j]) / 2
    if kind == CHANGED:
        ratio = target.log_spans[j, up - 1] - query.log_spans[i, up - 1]
        for n in range(1, up):
            miss = target.pitches[j - n] - query.pitches[i - n] - shift
            gain += weights[PASSED_NEAR] * (abs(miss) <= 2)
            error = abs(target.log_spans[j - n, 0] - query.log_spans[i - n, 0] - ratio)
            if timing == IN_TIME and error <= _IN_TIME:
                surprise = query.rhythm_surprise[i - n] + target.rhythm_surprise[j - n]
                gain += weights[PASSED_IN_TIME] * surprise / 2
    return gain


@inner()
def _gains(query: Traits, target: Traits, weights: Floats, links: Ints, out: Floats) -> None:
    for n in range(len(links)):
        i, j = links[n, QUERY_NOTE], links[n, TARGET_NOTE]
        up, back = links[n, QUERY_STEP], links[n, TARGET_STEP]
        out[n] = _gain(query, target, weights, i, j, up, back, links[n, LINK_TIMING])


@inner()
def _trace(slots: Ints, moves: NDArray[np.uint8], free: Bools, i: int, j: int, out: Ints) -> int:
    """Write the links that lead to a pair, as far back as the notes are free. Count them."""
    length, timing = 0, IN_TIME
    while timing != OPENING:
        move = int(moves[slots[i // TILE, j // TILE], i % TILE, j % TILE])
        timing, up, back = move // REACH**2, move // REACH % REACH + 1, move % REACH + 1
        if not (free[i - up] and free[i - (up + 1) // 2]):  # A chain takes two notes or more.
            break
        for column, value in enumerate((i, j, up, back, timing)):
            out[length, QUERY_NOTE + column] = value
        i, j, length = i - up, j - back, length + 1
    for n in range(length // 2):
        for column in range(IS_NEW):
            out[n, column], out[length - 1 - n, column] = (
                out[length - 1 - n, column],
                out[n, column],
            )
    return length


@inner()
def _best_stretch(gains: Floats) -> tuple[int, int, float]:
    """The stretch with the highest sum that nowhere falls by `_BREAK`: first, end and sum."""
    first = end = start = 0
    best = total = peak = 0.0
    for n in range(len(gains)):
        total += gains[n]
        peak = max(peak, total)
        if total > best:
            first, end, best = start, n + 1, total
        if total <= 0 or total < peak - _BREAK:
            start, total, peak = n + 1, 0.0, 0.0
    return first, end, best


@_inner_allocating
def _mark_new(links: Ints, query_firsts: Ints, target_firsts: Ints) -> None:
    """A link is new unless both melodies only repeat figures that earlier links have matched."""
    query_seen = np.zeros(len(query_firsts), np.int64)
    target_seen = np.zeros(len(target_firsts), np.int64)
    for link in links:
        i, j = query_firsts[link[QUERY_NOTE]], target_firsts[link[TARGET_NOTE]]
        link[IS_NEW] = 1 - query_seen[i] * target_seen[j]
        query_seen[i] = target_seen[j] = 1
