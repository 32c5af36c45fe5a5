"""A collection's rows as one measure prepares them: a few at a time, or all and then kept."""

import operator
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tunekin.core.arrays import Ints
from tunekin.core.collection import Collection
from tunekin.core.runtime.threads import map_threads
from tunekin.measures.base import FullMeasure

Value = TypeVar("Value")

MOST_HELD = 150_000
"""A larger collection is never held prepared, which would take about 3 KB a row."""
_ROWS_A_TASK = 1_000


class Once:
    """Makes each named value when it is first asked for. Threads may share it."""

    def __init__(self) -> None:
        self.made: dict[str, Any] = {}
        self._locks: dict[str, Any] = {}

    def __call__(self, name: str, make: Callable[[], Value]) -> Value:
        if name not in self.made:
            # Each has its own lock, since one may be made by threads that another waits for.
            with self._locks.setdefault(name, threading.Lock()):
                if name not in self.made:
                    self.made[name] = make()
        return self.made[name]


class Held(NamedTuple):
    """Some prepared rows. ``places`` says where rows stand among them, given their positions."""

    prepared: Any
    places: Callable[[Ints], Ints]


class PreparedRows:
    """Rows stand in the order of their fingerprints, which the names of files cannot change."""

    def __init__(self, rows: Collection, measure: FullMeasure) -> None:
        self._rows, self._measure = rows, measure
        self._once, self._prepared_singly, self._expected = Once(), 0, 0

    def by_content(self, positions: Ints) -> Ints:
        return positions[np.argsort(self._rows.fingerprints[positions], kind="stable")]

    def order(self) -> Ints:
        return self._once("order", lambda: self.by_content(np.arange(len(self._rows))))

    def places(self, positions: Ints) -> Ints:
        """Return where some rows stand in `order`."""
        return self._once("places", lambda: np.argsort(self.order()))[positions]

    def expect(self, rows: int) -> None:
        """Hear that so many rows will be asked for. If that is most, none is prepared twice."""
        self._expected = max(self._expected, rows)

    def everything(self) -> Any:
        return self._once("everything", lambda: self._afresh(self.order()))

    def prepare_ahead(self, threads: int, meanwhile: Callable[[], object]) -> None:
        """Share out the preparing of `everything`, if it is worth holding and can be shared."""
        joined = self._measure.in_bulk().joined
        if not joined or len(self._rows) <= _ROWS_A_TASK or not self._worth_holding(0):
            return

        def in_parts() -> Any:
            parts = np.split(self.order(), range(_ROWS_A_TASK, len(self._rows), _ROWS_A_TASK))
            tasks: list[Callable[[], Any]] = [
                meanwhile,
                *(partial(self._afresh, part) for part in parts),
            ]
            return joined(list(map_threads(operator.call, tasks, threads))[1:])

        self._once("everything", in_parts)

    def some(self, positions: Ints) -> Any:
        """Prepare some rows: on their own, until that has cost as much as preparing all."""
        if self._worth_holding(len(positions)):
            taken = self._measure.take(self.everything(), self.places(positions))
            if taken is not None:
                return taken
        return self._afresh(positions)

    def holding(self, lists: Sequence[Ints]) -> Held:
        """Return prepared rows among which are all of these. Each is prepared only once."""
        positions = np.concatenate(lists)
        if self._worth_holding(len(positions)):
            return Held(self.everything(), self.places)
        positions = np.unique(positions)
        return Held(self._afresh(positions), positions.searchsorted)

    def _worth_holding(self, wanted_now: int) -> bool:
        self._prepared_singly += wanted_now
        needed, size = max(2 * self._prepared_singly, self._expected), len(self._rows)
        return size <= MOST_HELD and (needed > size or "everything" in self._once.made)

    def _afresh(self, positions: Ints) -> Any:
        return self._measure.prepare(self._rows.take(positions))
