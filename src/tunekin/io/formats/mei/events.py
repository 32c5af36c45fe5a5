"""The events of an MEI layer, with what each leaves unsaid filled in."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element

from tunekin.io.formats.mei.staves import Layer
from tunekin.io.formats.mei.tuplets import Event, length_of, ratio_of, scale_group
from tunekin.io.formats.xml import number
from tunekin.io.scores.pitches import SEMITONES

TIMED = frozenset(("note", "chord", "rest", "space"))
_NOTE_VALUE = re.compile(r"long|breve|\d{1,4}")
_GROUPS = frozenset(("beam", "bTrem", "fTrem", "ligature", "tuplet", "graceGrp", "layer"))
"""A layer inside a layer is what remains of an ossia."""


def events_in(
    parent: Element, layer: Layer, defaults: Mapping[str, str], *, graces: bool = False
) -> list[Event]:
    """Return the events in a row, without the beams and tuplets around them."""
    events: list[Event] = []
    for element in parent:
        tag = element.tag
        if tag in TIMED:
            events.append(_event(element, layer, defaults, graces))
        elif tag in _GROUPS:
            inner = events_in(element, layer, defaults, graces=graces or tag == "graceGrp")
            if tag == "tuplet":
                for event in (event for event in inner if "num" in event.element.attrib):
                    event.scale = 1  # It only repeats what the tuplet says.
                scale_group(element, inner, defaults)
            elif tag == "fTrem":  # Each of the two notes shows the length of the whole.
                for event in inner:
                    event.written /= 2
            events += inner
        else:
            events.append(Event(element))
    return events


def _event(element: Element, layer: Layer, defaults: Mapping[str, str], graces: bool) -> Event:
    notes = element.findall("note")
    if graces or element.get("grace") or (notes and all(note.get("grace") for note in notes)):
        return Event(element, is_grace=True)
    timed = element if element.get("dur") else next((e for e in notes if e.get("dur")), element)
    value, dotting = timed.get("dur"), timed.get("dots") or element.get("dots")
    if not value and _NOTE_VALUE.fullmatch(played := element.get("dur.ges", "")):
        value, dotting = played, element.get("dots.ges", dotting)
    value = layer.latest["dur"] = value or defaults.get("dur.default", layer.latest["dur"])
    dots = number(dotting, len(timed.findall("dot")))
    scale = ratio_of(element, defaults) if element.get("num") else 1
    return Event(element, length_of(value, dots), scale)


def pitch_of(note: Element, layer: Layer, defaults: Mapping[str, str]) -> tuple[str, int] | None:
    """Return a note's letter and octave. What it omits is the default, or as in the note before."""
    latest = layer.latest
    name = note.get("pname.ges") or note.get("pname")
    if name is None and note.attrib.keys().isdisjoint(
        ("loc", "pnum", "tab.fret", "copyof", "sameas")
    ):
        name = latest["pname"]
    if name is None or name.upper() not in SEMITONES:
        return None
    latest["pname"] = name
    latest["oct"] = note.get("oct") or defaults.get("oct.default", latest["oct"])
    return name.upper(), round(number(note.get("oct.ges") or latest["oct"]))
