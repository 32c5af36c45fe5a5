"""Form labels such as AABA: equal parts share a letter, and a variation adds a prime."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from tunekin.algorithms.pairwise.variations import NoteRows, whole_costs
from tunekin.core.arrays import Ints
from tunekin.core.collection import Columns
from tunekin.structure.trees import Span, depths, spans_from_starts
from tunekin.structure.variation import COSTS, jobs_of, lines_of

_VARIED = 0.36  # The most that a variation costs for each step.
_SAME = 0.08
_OPENING = 200  # Longer parts are judged by this many notes.
_REMEMBERED = 200  # A part is compared with this many different earlier ones.
_LONGEST_SECTION = 0.36  # Of the whole, which lets a piece have three or four sections.


class Form(NamedTuple):
    """The parts of a melody, in order, and the label of each."""

    spans: list[Span]
    labels: list[str]

    def __str__(self) -> str:
        return "".join(self.labels)


class _Listener:
    """Labels the parts of one melody as they come."""

    def __init__(self) -> None:
        self.labels: list[str] = []
        self.heard: deque[tuple[Span, str]] = deque(maxlen=_REMEMBERED)
        self._versions: dict[str, int] = {}

    def hear(self, part: Span, costs: Sequence[float]) -> None:
        """``costs`` says how far the part is from each of those `heard`."""
        cost, label = min(
            zip(costs, (name for _, name in self.heard), strict=True), default=(1, "")
        )
        if cost > _SAME:
            letter = label.rstrip("'") if cost <= _VARIED else _letter(len(self._versions))
            self._versions[letter] = self._versions.get(letter, -1) + 1
            label = letter + "'" * min(self._versions[letter], 3)
            self.heard.append((part, label))
        self.labels.append(label)


def label_parts(columns: Columns, parts: Sequence[list[Span]]) -> list[Form]:
    """Label the parts of each melody. The same part at another pitch counts as a variation."""
    lines, listeners = lines_of(columns), [_Listener() for _ in parts]
    waiting = list(zip(listeners, parts, columns.offsets.tolist(), strict=False))
    for number in range(max(map(len, parts))):
        waiting = [melody for melody in waiting if number < len(melody[1])]
        coming = [(listener, _opening(spans[number], start)) for listener, spans, start in waiting]
        pairs = [(*part, *old) for listener, part in coming for old, _ in listener.heard]
        costs = iter(_costs(lines, np.array(pairs, np.int64).reshape(-1, 2, 2)))
        for listener, part in coming:
            listener.hear(part, list(islice(costs, len(listener.heard))))
    return [Form(spans, listener.labels) for spans, listener in zip(parts, listeners, strict=True)]


def _opening(part: Span, start: int) -> Span:
    return start + part[0], start + min(part[1], part[0] + _OPENING)


def _costs(lines: NoteRows, pairs: Ints) -> list[float]:
    """Return what it costs to turn one part into the other, for each step of the longer."""
    steps = np.maximum(np.diff(pairs).max(axis=(1, 2), initial=0) - 1, 1)
    ends = lines.pitches[pairs[:, :, 1] - 1]
    jobs = jobs_of(pairs[:, 0], pairs[:, 1])
    jobs["limit"] = 1.01 * _VARIED * steps  # How much more it costs makes no difference.
    least = np.abs(np.diff(np.diff(pairs)[..., 0]))[:, 0] * min(COSTS.added, COSTS.dropped)
    costs, possible = np.full(len(jobs), np.inf), least <= jobs["limit"]
    costs[possible] = whole_costs(lines, jobs[possible], COSTS) / steps[possible]
    return (costs + 1.01 * _SAME * (ends[:, 0] != ends[:, 1])).tolist()


def _letter(number: int) -> str:
    """After Z come A2, B2 and so on."""
    lap, place = divmod(number, len(ascii_uppercase))
    return ascii_uppercase[place] + (str(lap + 1) if lap else "")


def sections(times: list[int], tree: list[Span], phrase_starts: Ints) -> list[Span]:
    """Return the largest parts of the tree that last no more than about a third of the melody.

    A section holds whole phrases. ``times`` has each onset, and then the end of the last note.
    """
    longest = _LONGEST_SECTION * (times[-1] - times[0])
    cuts = {0}
    parents: list[Span] = []
    for span, depth in zip(tree, depths(tree), strict=True):
        parents[depth:] = [span]
        if depth and times[parents[-2][1]] - times[parents[-2][0]] > longest:
            cuts.update(span)
    return spans_from_starts(np.array(sorted(cuts & set(phrase_starts.tolist()))), len(times) - 1)
