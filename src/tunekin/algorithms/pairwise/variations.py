"""Finds variations of a pattern in a line, or along any path through notes that sound together.

The pattern is aligned step by step, so its key does not matter. A step may be another size or
take another time, and it may pass notes that were added, dropped or changed. Only paths that are
still cheap enough are carried on, which leaves a few steps of work for each note searched.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tunekin.core.arrays import Floats, Ints
from tunekin.core.collection import Columns
from tunekin.core.metre import QUARTER

ALONE, TOP, INNER = 0, 1, 2
"""A note's layer: in a voice of single notes, or at the top of a fuller one, or under that."""
WIDEST_STEP = 127
_NEAR = 2  # Semitones outside a step within which a note belongs to the same line.
_FOLLOWING = 0.25  # How far the pace moves towards that of each played step.


class NoteRows(NamedTuple):
    """Rows of notes end to end, each in order of time.

    ``followers`` has the note that continues each one's line, or -1. In a pattern, ``spare``
    counts the notes that may come before each one at no cost.
    """

    offsets: Ints
    pitches: Ints
    times: Floats
    durations: Floats
    followers: Ints
    layers: NDArray[np.int8]
    voices: NDArray[np.int8]
    spare: NDArray[np.int8]

    @classmethod
    def of_lines(cls, lines: Columns) -> "NoteRows":
        """Return melodies as rows of single notes, with times in quarter notes."""
        followers = np.arange(1, len(lines.pitches) + 1)
        followers[lines.offsets[1:] - 1] = -1
        times, durations = lines.onsets / QUARTER, lines.durations / QUARTER
        zeros = np.zeros(len(followers), np.int8)
        offsets, pitches = np.array(lines.offsets), np.array(lines.pitches)
        return cls(offsets, pitches, times, durations, followers, zeros, zeros, zeros)


class Costs(NamedTuple):
    """What each difference costs. One that is infinite is never tried.

    Attributes
    ----------
    steps : array
        For the pattern's step and the one found, in semitones counted from ``-WIDEST_STEP``.
    added, dropped, changed
        A note more, a note less, or one in place of another.
    ornament
        A note more between two that keep their times.
    rhythm, shifted, pause
        A step that takes another time, or does so with a note more or less. The last comes on top
        if it takes over three times as long.
    timing
        For a played step that is in time, the share of its time by which it is off.
    first, last
        The share of its cost that the first step pays, and the last.
    head, tail
        A note missing at the start, and at the end.
    inner, astray, crossing
        A note under the top, a step that leaves the line, and one into another voice.
    held, clipped
        A note that sounds on under the next, and one that is far shorter than the pattern's.
    lead
        A path is given up once it has spent this much more than its share of the limit.
    """

    steps: Floats
    added: float
    dropped: float
    changed: float
    rhythm: float
    shifted: float
    ornament: float = np.inf
    pause: float = 0.0
    timing: float = 0.0
    first: float = 1.0
    last: float = 1.0
    head: float = np.inf
    tail: float = np.inf
    inner: float = 0.0
    astray: float = 0.0
    crossing: float = 0.0
    held: float = 0.0
    clipped: float = 0.0
    lead: float = np.inf


JOB = np.dtype(
    [(name, np.int64) for name in ("first", "end", "low", "high")]
    + [(name, np.float64) for name in ("limit", "pace", "leeway", "jitter")]
)
"""Seek the pattern's notes from ``first`` up to ``end`` in those from ``low`` up to ``high``.

A step is in time if it lasts ``pace`` times as long as the pattern's, give or take the factor
``leeway`` and the time ``jitter``. With any jitter, the pace follows the player's.
"""


class Variations(NamedTuple):
    """What was found, in the order of the jobs.

    ``partners`` has the note found for each note of the pattern, or -1, divided by ``offsets``.
    """

    jobs: Ints
    costs: Floats
    offsets: Ints
    partners: Ints


class _Paths(NamedTuple):
    """For each note of the pattern and of the row, the cheapest path that pairs them last."""

    costs: Floats
    paces: Floats
    before: Ints


def step_pairs() -> tuple[Ints, Ints]:
    """Return the pattern's step in each row of `Costs.steps`, and the one found in each column."""
    steps = np.arange(-WIDEST_STEP, WIDEST_STEP + 1)
    return steps[:, None], steps[None]


@njit(cache=True, nogil=True, error_model="numpy")
def _fill(pattern: NoteRows, notes: NoteRows, job: np.void, costs: Costs, paths: _Paths) -> None:
    """Carry every path on, from the costs of starting that ``paths`` holds."""
    first, low, high, limit = job["first"], job["low"], job["high"], job["limit"]
    leeway, jitter, length, width = job["leeway"], job["jitter"], job["end"] - first, high - low
    _, pitches, times, durations, followers, layers, voices, _ = notes
    spent, paces, before = paths

    def in_time(taken: float, due: float) -> bool:
        return (due / leeway - jitter <= taken) & (taken <= due * leeway + jitter) & (taken > 0)

    def ornaments(one: int, other: int, most: float) -> int:
        """Count the notes between two that are heard as part of their line, until ``most``."""
        middle = pitches[one] + pitches[other]
        reach = abs(pitches[one] - pitches[other]) + 2 * _NEAR
        count, note = 0, one + 1
        while note < other and count <= most:
            between = times[one] + jitter < times[note] < times[other] - jitter
            near = layers[note] == ALONE or (between and abs(2 * pitches[note] - middle) <= reach)
            count, note = count + (near and voices[note] == voices[other]), note + 1
        return count

    def arrive(a: int, b: int, here: int, there: int, cost: float, budget: float) -> None:
        """Add what the two notes' sound and timing cost, and keep the path if it is the best."""
        cell, reached = a * width + here - low, b * width + there - low
        pace, taken = paces[cell], times[there] - times[here]
        if layers[here] != ALONE:
            cost += costs.inner * (layers[there] == INNER)
            cost += costs.held * (durations[here] > 1.6 * taken + 2 * jitter)
            cost += costs.clipped * (3 * durations[here] < pace * pattern.durations[first + a])
        if jitter:
            span = pattern.times[first + b] - pattern.times[first + a]
            if in_time(taken, span * pace):
                cost += costs.timing * abs(taken - span * pace) / (span * pace + jitter)
                pace += _FOLLOWING * (taken / span - pace)
        if cost <= budget and cost < spent[reached]:
            spent[reached], paces[reached], before[reached] = cost, pace, cell

    for a in range(length - 1):
        for b in range(a + 1, min(a + 3, length)):
            skips, spare = b - a > 1, pattern.spare[first + b]
            step = pattern.pitches[first + b] - pattern.pitches[first + a] + WIDEST_STEP
            span = pattern.times[first + b] - pattern.times[first + a]
            share = costs.first if b == 1 else costs.last if a == length - 2 else 1.0
            budget = min(limit, costs.lead + limit * b / length)
            skipping = costs.dropped if skips else 0.0
            for here in range(low, high):
                base = spent[a * width + here - low]
                if not base + skipping <= budget:
                    continue
                due, there = span * paces[a * width + here - low], here
                # The next notes of the line may come at any time.
                for passed in range(2 + spare):
                    there = followers[there]
                    if not 0 <= there < high:
                        break
                    adds, taken = passed > spare, times[there] - times[here]
                    moved = pitches[there] - pitches[here] + WIDEST_STEP
                    cost = base + share * costs.steps[step, moved]
                    cost += (costs.changed if skips else costs.added) if adds else skipping
                    late = costs.shifted if skips != adds else share * costs.rhythm
                    late += costs.pause * (taken > 3 * due)
                    cost += late * (not in_time(taken, due))
                    if cost <= budget:
                        arrive(a, b, here, there, cost, budget)
                # Any other note must be in time.
                for there in range(here + 1, high if costs.ornament < np.inf else 0):
                    taken = times[there] - times[here]
                    if taken > due * leeway + jitter:
                        break
                    if there == followers[here] or not in_time(taken, due):
                        continue
                    moved = pitches[there] - pitches[here] + WIDEST_STEP
                    cost = base + share * costs.steps[step, moved]
                    cost += skipping + costs.astray * (layers[there] != ALONE)
                    cost += costs.crossing * (voices[there] != voices[here])
                    left = min(budget, spent[b * width + there - low]) - cost
                    if left >= 0:
                        extra = ornaments(here, there, left / costs.ornament + spare) - spare
                        arrive(a, b, here, there, cost + costs.ornament * max(extra, 0), budget)


@njit(cache=True, nogil=True)
def _room(jobs: NDArray[np.void]) -> _Paths:
    cells = 0
    for job in jobs:
        cells = max(cells, (job["end"] - job["first"]) * (job["high"] - job["low"]))
    return _Paths(np.empty(cells), np.empty(cells), np.empty(cells, np.int64))


@njit(cache=True, nogil=True)
def _start(job: np.void, paths: _Paths, head: float) -> None:
    """Let a path start on any note, with the pattern's first or, at a cost, its second or third."""
    length, width = job["end"] - job["first"], job["high"] - job["low"]
    opening = min(3, length - 1) if head < np.inf else 1
    for cell in range(length * width):
        paths.costs[cell] = np.inf
    for a in range(opening):
        for cell in range(a * width, (a + 1) * width):
            paths.costs[cell] = a * head if a else 0.0
            paths.paces[cell], paths.before[cell] = job["pace"], -1


@njit(cache=True, nogil=True)
def whole_costs(notes: NoteRows, jobs: NDArray[np.void], costs: Costs) -> Floats:
    """Return what it costs to turn each passage of a line into another, from end to end."""
    paths, totals = _room(jobs), np.empty(len(jobs))
    for number, job in enumerate(jobs):
        length, width = job["end"] - job["first"], job["high"] - job["low"]
        _start(job, paths, np.inf)
        for cell in range(width):
            paths.costs[cell] = cell * costs.added
        for a in range(1, length):
            paths.costs[a * width], paths.paces[a * width] = a * costs.dropped, job["pace"]
        _fill(notes, notes, job, costs, paths)
        totals[number] = paths.costs[length * width - 1]
    return totals


@njit(cache=True, nogil=True)
def find_variations(
    pattern: NoteRows,
    notes: NoteRows,
    jobs: NDArray[np.void],
    costs: Costs,
    edges: Floats,
    shared: float,
) -> Variations:
    """Find the variations that cost no more than each job's limit.

    Of two that have more than the share ``shared`` of their notes in common, the cheaper stays.
    ``edges`` is empty, or has a row of discounts in that contest for starting on each note and one
    for ending on it. The pattern must then lie among the notes, and be matched whole; it stays.
    A job that only shortens the pattern of the one before uses its paths, and is nearly free.
    """
    _, pitches, times, _, _, layers, voices, _ = notes
    paths, taken_by = _room(jobs), np.full(len(pitches), -1)
    spent, _, before = paths
    owners, prices, offsets, partners = [0][:0], [0.0][:0], [0], [0][:0]
    ends, ranks = np.empty(len(spent), np.int64), np.empty(len(spent))

    def take(note: int, previous: int, number: int) -> None:
        """Mark a note, with those of its line that were passed and those that double it."""
        jitter, low, high = jobs[number]["jitter"], jobs[number]["low"], jobs[number]["high"]
        taken_by[note] = number
        if layers[note] == ALONE:
            for other in range(previous, note):
                if voices[other] == voices[note]:
                    taken_by[other] = number
            return
        for way in (-1, 1):
            other = note + way
            while low <= other < high and abs(times[other] - times[note]) <= jitter:
                if (pitches[other] - pitches[note]) % 12 == 0:
                    taken_by[other] = number
                other += way

    for number, job in enumerate(jobs):
        length, low, width = job["end"] - job["first"], job["low"], job["high"] - job["low"]
        last = jobs[number - 1]
        same_start = number > 0 and last["first"] == job["first"] and last["low"] == low
        if not (same_start and last["end"] > job["end"]):
            _start(job, paths, costs.head)
            _fill(pattern, notes, job, costs, paths)
        count, missing = 0, 0.0
        for a in range(length - 1, 0, -1):
            for cell in range(a * width, (a + 1) * width):
                if spent[cell] + missing <= job["limit"] and before[cell] >= 0:
                    ends[count], ranks[count] = cell, spent[cell] + missing
                    if edges.size:
                        start, end = cell, low + cell - a * width
                        while before[start] >= 0:
                            start = before[start]
                        discount = edges[0, low + start] + edges[1, end]
                        ranks[count] -= np.inf if end + 1 == job["end"] else discount
                    count += 1
            missing += costs.tail
            if missing > job["limit"]:
                break
        for n in np.argsort(ranks[:count], kind="mergesort"):
            common, paired, cell = 0, 0, ends[n]
            while cell >= 0 and common <= shared * length:
                common += taken_by[low + cell % width] == number
                paired, cell = paired + 1, before[cell]
            if common > shared * paired:
                continue
            cell, unpaired = ends[n], length - 1 - ends[n] // width
            owners.append(number)
            prices.append(spent[cell] + (unpaired * costs.tail if unpaired else 0.0))
            for _ in range(length):
                partners.append(-1)
            while cell >= 0:
                note = partners[offsets[-1] + cell // width] = low + cell % width
                cell = before[cell]
                take(note, low + cell % width if cell >= 0 else note, number)
            offsets.append(len(partners))
    return Variations(np.array(owners), np.array(prices), np.array(offsets), np.array(partners))
