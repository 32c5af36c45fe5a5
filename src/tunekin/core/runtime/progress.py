"""Progress of long work. The library announces it; the command line or the web app shows it.

Work that nobody waits for any more is stopped between its steps.
"""

from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int | None], None]
"""Hears what is being done, how many steps are finished, and how many there are if known."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of the work done in this block to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def cancellable(cancelled: Event) -> Iterator[None]:
    """Let the work done in this block raise `CancelledError` at its next step after the event."""
    token = _cancelled.set(cancelled)
    try:
        yield
    finally:
        _cancelled.reset(token)


def stop_if_cancelled() -> None:
    """Mark a step that is too small to announce."""
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CancelledError


def track(items: Iterable[Item], doing: str, total: int | None = None) -> Iterator[Item]:
    """Yield the items, announcing each as a step of ``doing``."""
    listener = _listener.get()
    if listener is None:
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    done = 0
    listener(doing, done, total)  # The first item may itself be long in coming.
    try:
        for item in items:
            stop_if_cancelled()
            if done:
                listener(doing, done, total)
            done += 1
            yield item
    finally:
        listener(doing, done, done)
