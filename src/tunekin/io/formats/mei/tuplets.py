"""The lengths of MEI's events, under each of its ways to mark a tuplet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import gcd, inf, isclose
from xml.etree.ElementTree import Element

from tunekin.core.errors import InputError
from tunekin.io.formats.xml import number
from tunekin.io.scores.score import WHOLE, dotted, usual_time

_LONG_VALUES = {"maxima": 8, "long": 4, "breve": 2}
_MENSURAL = ("longa", "brevis", "semibrevis", "minima", "semiminima", "fusa", "semifusa")


@dataclass(slots=True)
class Event:
    """A note, chord, rest or sign of a layer. ``scale`` is what the tuplets around it do.

    ``doubtful`` is the part of that which is only a guess, and may be a mere bracket.
    """

    element: Element
    written: float = 0
    scale: float = 1
    is_grace: bool = False
    doubtful: float = 1


@dataclass(slots=True)
class TupletSpan:
    """An open ``tupletSpan``. It ends with the event ``last``, or with the one at ``until``."""

    ratio: float
    last: str = ""
    until: float = inf


@lru_cache(maxsize=256)
def length_of(value: str, dots: float = 0) -> float:
    if value in _MENSURAL:
        raise InputError("is in mensural notation, which is not read; use a modern transcription")
    wholes = _LONG_VALUES.get(value) or 1 / max(number(value), 1)
    return dotted(WHOLE * wholes, min(max(round(dots), 0), 8))


def stated_length(element: Element) -> float:
    """Return the length of a group or line, whose ``dur`` may be a sum such as ``2 8.``."""
    values = element.get("dur", "").split()[:32]
    return sum(length_of(value.rstrip("."), value.count(".")) for value in values)


def ratio_of(tuplet: Element, defaults: Mapping[str, str]) -> float:
    count = max(number(tuplet.get("num") or defaults.get("num.default"), 3), 1)
    base = tuplet.get("numbase") or ("num" not in tuplet.attrib and defaults.get("numbase.default"))
    return max(number(base or None, usual_time(round(count))), 1) / count


def scale_group(tuplet: Element, events: Sequence[Event], defaults: Mapping[str, str]) -> None:
    """Apply a ``<tuplet>``. What it does not state follows from its length, or from its notes."""
    total = sum(event.written * event.scale for event in events)
    if "numbase" not in tuplet.attrib and total and (length := stated_length(tuplet)):
        ratio = length / total
    elif "num" in tuplet.attrib or "num.default" in defaults or not total:
        ratio = ratio_of(tuplet, defaults)
    else:
        ratio = _usual_ratio(events)
        for event in events if _count(events) % 3 else ():
            event.doubtful *= ratio
    for event in events:
        event.scale *= ratio


def drop_doubtful(events: Sequence[Event], bar_length: float) -> None:
    """A tuplet that states nothing is only a bracket, if its bar is just full without it."""
    if isclose(sum(event.written * event.scale / event.doubtful for event in events), bar_length):
        for event in events:
            event.scale /= event.doubtful


def scale_marked(events: Sequence[Event], bar_length: float, defaults: Mapping[str, str]) -> None:
    """Apply the tuplets that only ``@tuplet`` marks. It gives no ratio, so the bar has a say."""
    if not [e for event in events for e in event.element.iter() if e.get("tuplet")]:
        return
    groups = [
        group
        for group in _marked_groups(events)
        if all(event.scale == 1 for event in group) and any(event.written for event in group)
    ]
    outside = sum(event.written * event.scale for event in events)
    for group in groups:
        total = sum(event.written for event in group)
        ratio = (
            ratio_of(Element(""), defaults) if "num.default" in defaults else _usual_ratio(group)
        )
        filling, count = (bar_length - outside + total) / total, _count(group)
        fills = (
            0.5 < filling < 2 and filling != 1 and isclose(filling * count, round(filling * count))
        )
        if len(groups) == 1 and fills and count % 3 and "num.default" not in defaults:
            ratio = filling  # Five in the time of six, say, or of three.
        for event in group:
            event.scale = ratio


def _marked_groups(events: Sequence[Event]) -> list[list[Event]]:
    groups: list[list[Event]] = []
    is_open = False
    for event in events:
        marks = {e.get("tuplet", "")[:1] for e in (event.element, *event.element)}
        if "i" in marks or (not is_open and marks & {"m", "t"}):
            groups.append([])
            is_open = True
        if is_open:
            groups[-1].append(event)
        is_open &= "t" not in marks
    return groups


def _count(group: Sequence[Event]) -> int:
    lengths = [round(event.written * event.scale) for event in group]
    return max(sum(lengths) // max(gcd(*lengths), 1), 1)


def _usual_ratio(group: Sequence[Event]) -> float:
    count = _count(group)
    return usual_time(count) / count
