"""What the command says on standard error while it works: notices, warnings and progress."""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tunekin.core.errors import InputWarning
from tunekin.core.runtime.progress import listening

_QUIET_SECONDS = 1.0  # Work that ends sooner than this needs no progress bar.


def say(message: object) -> None:
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in str(message))
    print(f"tunekin: {text}", file=sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record))


class _Bars:
    """Shows the work in hand once a command has run for a while, even in the midst of a step."""

    def __init__(self) -> None:
        self._display: Any = None
        self._steps: dict[str, tuple[int, int | None]] = {}
        self._tasks: dict[str, Any] = {}
        self._lock, self._due = threading.Lock(), False
        self._timer = threading.Timer(_QUIET_SECONDS, self._become_due)
        if sys.stderr.isatty():
            self._timer.start()

    def __call__(self, doing: str, done: int, total: int | None) -> None:
        with self._lock:
            self._steps[doing] = done, total
            if done == total:
                del self._steps[doing]
            self._draw()

    def _become_due(self) -> None:
        with self._lock:
            self._due = True
            self._draw()

    def _draw(self) -> None:
        for doing in self._tasks.keys() - self._steps.keys():
            self._display.remove_task(self._tasks.pop(doing))
        if self._display is not None and not self._steps:
            self._display.stop()
            self._display = None
        for doing, (done, total) in self._steps.items() if self._due else ():
            if self._display is None:
                self._display = _started_display()
            if doing not in self._tasks:
                self._tasks[doing] = self._display.add_task(doing, total=total)
            self._display.update(self._tasks[doing], completed=done)

    def close(self) -> None:
        self._timer.cancel()
        with self._lock:
            self._steps.clear()
            self._draw()


def _started_display() -> Any:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    display = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    display.start()
    return display


@contextmanager
def showing_status() -> Iterator[None]:
    bars, notices, logger = _Bars(), _Notices(), logging.getLogger("tunekin")
    logger.setLevel(logging.INFO)
    logger.addHandler(notices)
    with warnings.catch_warnings(), listening(bars):
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = lambda message, *_, **__: say(message)
        try:
            yield
        finally:
            bars.close()
            logger.removeHandler(notices)
