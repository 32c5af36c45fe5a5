import sys
import threading
from types import SimpleNamespace

from tunekin.cli import status
from tunekin.core.runtime.progress import track


def test_a_bar_appears_during_a_long_first_step_and_not_for_work_that_was_left(monkeypatch):
    shown, drawn = [], threading.Event()
    display = SimpleNamespace(
        add_task=lambda doing, total: shown.append(doing),
        update=lambda task, completed: drawn.set(),
        remove_task=lambda task: None,
        stop=lambda: shown.append("gone"),
    )
    timer = threading.Timer
    monkeypatch.setattr(status, "_started_display", lambda: display)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    timers = []
    monkeypatch.setattr(
        threading, "Timer", lambda _, due: timers.append(timer(0, due)) or timer(99, due)
    )

    def one_long_step():
        timers[0].start()
        yield drawn.wait(30)

    with status.showing_status():
        assert next(track([1, 2], "Left")) == 1
        assert list(track(one_long_step(), "Searching", 1)) == [True]
    assert shown == ["Searching", "gone"]
