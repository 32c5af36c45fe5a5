"""Walks through the sections and measures of one MEI score or part, and keeps their time."""

import re
from bisect import bisect_left
from dataclasses import replace
from math import inf, isclose, prod
from xml.etree.ElementTree import Element

from tunekin.core.chord_symbols import symbol_in
from tunekin.io import limits
from tunekin.io.formats.mei.events import TIMED, events_in, pitch_of
from tunekin.io.formats.mei.markup import BARS_BACK, ID, bars_repeated, reference
from tunekin.io.formats.mei.sounding import OctaveLine, sound
from tunekin.io.formats.mei.staves import (
    Repeat,
    Staff,
    WrittenNote,
    metre_of,
    transposition_of,
)
from tunekin.io.formats.mei.tuplets import (
    Event,
    TupletSpan,
    drop_doubtful,
    ratio_of,
    scale_marked,
    stated_length,
)
from tunekin.io.formats.xml import number, words
from tunekin.io.scores.score import WHOLE, Mark, Part, Score, Sign, passes_in, sign_named

_BAR_REPEATS = ("mRpt", "mRpt2", "multiRpt")
_DEFINITIONS = ("scoreDef", "staffDef", "keySig", "meterSig", "meterSigGrp")
_LATER_STAMP = re.compile(r"(?:(\d{1,6})m\s*\+\s*)?(\d{1,6}\.?\d*)")
_OCTAVES = {"8": 1, "15": 2, "22": 3}
_SLACK = 0.02  # In beats. A time stamp in a triplet is rounded.


def _ends(control: Element) -> tuple[str, str]:
    """Return the ids of the first and the last event that a line or span covers."""
    listed = control.get("plist", "").replace("#", "").split() or [""]
    return reference(control, "startid") or listed[0], reference(control, "endid") or listed[-1]


class MusicReader:
    def __init__(self, root: Element) -> None:
        self._score = Score()
        self._common = Staff()  # What a staff starts with, if it appears only later.
        self._staves: dict[str, Staff] = {}
        self._bar_length, self._beat = float(WHOLE), WHOLE / 4
        self._bars: list[tuple[float, float]] = []  # Each one's start and beat.
        self._barlines: set[float] = set()
        self._repeat_signs: set[tuple[float, Sign]] = set()
        self._tie_starts = {_ends(tie)[0] for tie in root.iter("tie")} - {""}
        self._phrase_starts = {_ends(phrase)[0] for phrase in root.iter("phrase")} - {""}
        self._spans: dict[str, dict[tuple[str, float], Element]] = {}
        for span in root.iter("tupletSpan"):
            first, last = _ends(span)
            if first and len(alike := self._spans.setdefault(first, {})) < 8:
                alike[last, ratio_of(span, {})] = span
        self._ids = {element.get(ID) for element in root.iter()} if self._spans else set()
        controls = (*root.iter("octave"), *root.iter("tupletSpan"), *root.iter("phrase"))
        controls += tuple(root.iter("harm"))
        self._referred = {id for control in controls for id in _ends(control)} - {""}
        self._numbers = {e.get(ID): e.get("n") for e in root.iter("staffDef")}
        self._onsets: dict[str, list[tuple[float, str]]] = {}  # With the staff. Copies share ids.
        self._octave_lines: list[tuple[int, Element]] = []
        self._timed_ties: set[tuple[str, int]] = set()
        self._timed_spans: dict[str, list[Element]] = {}
        expansions = [e for e in root.iter("expansion") if e.get("type") != "norep"]
        if len(expansions) == 1:
            self._score.section_order = expansions[0].get("plist", "").replace("#", "").split()
        self._expanded = set(self._score.section_order)

    def finish(self) -> Score:
        score = self._score
        if score.section_order and set(score.section_order) <= set(score.sections.values()):
            score.marks.clear()  # The expansion already spells the repeats out.
        lines, score.barlines = self._lines_by_staff(), sorted(self._barlines)
        for name, staff in self._staves.items():
            if not staff.percussion:
                sound(staff, lines.get(name, []), score.barlines)
                voices = [
                    staff.layers[n].voice for n in sorted(staff.layers, key=lambda n: (len(n), n))
                ]
                score.parts.append(Part(voices, staff.name, staff.sung))
                limits.check_count(score.note_count, limits.PIECE_NOTES, "notes")
        return score

    def read_section(self, section: Element) -> None:
        score = self._score
        if section.find("staff") is not None:  # Music without bars.
            self._read_measure(section)
            return
        for element in section:
            if element.tag in ("section", "ending") and element.get(ID) in self._expanded:
                score.sections[score.end] = element.attrib[ID]
            if element.tag in _DEFINITIONS:
                self._define(element, score.end)
            elif element.tag == "measure":
                self._read_measure(element)
            elif element.tag in ("section", "staffGrp"):
                self.read_section(element)
            elif element.tag == "ending":
                passes = passes_in(element.get("n") or element.get("label", ""))
                score.marks += [Mark(score.end, Sign.ENDING, passes)] if passes else []
                self.read_section(element)
                score.marks.append(Mark(score.end, Sign.SECTION_END))

    def _staff(self, name: str) -> Staff:
        if name not in self._staves:
            limits.check_count(len(self._staves), limits.VOICES, "staves")
            common = self._common
            keys = dict(list(common.keys.items())[-1:])
            own = replace(common, keys=keys, defaults=dict(common.defaults), layers={}, notes=[])
            self._staves[name] = own
        return self._staves[name]

    def _define(self, definition: Element, time: float, staff_name: str = "1") -> None:
        score = self._score
        if definition.tag == "scoreDef":
            staves = [self._common, *self._staves.values()]
        else:
            named = definition.get("n") if definition.tag == "staffDef" else None
            staves = [self._staff(named or staff_name)]
        for staff in staves:
            key = staff.define(definition, time)
            score.key = score.key or key
        if metre := metre_of(definition):
            score.set_signature(time, *metre)
            self._bar_length, self._beat = WHOLE * metre[0] / metre[1], WHOLE / metre[1]
        score.set_tempo(number(definition.get("midi.bpm")), time)
        if definition.tag == "scoreDef":
            for place, inner in enumerate(definition.iter("staffDef"), 1):
                self._define(inner, time, str(place))

    def _read_measure(self, measure: Element) -> None:
        score = self._score
        start = end = score.end
        limits.check_count(len(self._bars), limits.PIECE_BARS, "bars")
        staves: list[tuple[str, Element]] = []
        for child in measure:
            if child.tag in _DEFINITIONS:
                self._define(child, start)
            elif child.tag == "staff":
                defined = self._numbers.get(reference(child, "def"))
                staves.append((child.get("n") or defined or str(len(staves) + 1), child))
                for definition in (e for e in child if e.tag in _DEFINITIONS):
                    self._define(definition, start, staves[-1][0])
        self._bars.append((start, self._beat))
        self._take_controls(measure)
        for name, element in staves:
            layers = element.findall("layer")
            for order, layer in enumerate(layers, 1):
                layer_name = layer.get("n", str(order))
                end = max(end, self._read_layer(layer, name, layer_name, alone=len(layers) == 1))
        score.end = end if end > start else start + self._bar_length
        self._take_signs(measure, start)
        for harm in measure.findall("harm"):
            self._take_chord(harm, start)

    def _take_chord(self, harm: Element, start: float) -> None:
        event = self._event_from(reference(harm, "startid"), start)
        time = event[0] if event else start + max(number(harm.get("tstamp")) - 1, 0) * self._beat
        staff = self._staves.get(harm.get("staff", event[1] if event else "1").partition(" ")[0])
        symbol = symbol_in("".join(text.strip() for text in harm.itertext()))
        self._score.add_chord(time, symbol, staff.transposition[1] if staff else 0)

    def _take_controls(self, measure: Element) -> None:
        self._timed_ties, self._timed_spans = set(), {}
        start = self._bars[-1][0]
        for control in measure:
            if control.tag == "octave":
                self._octave_lines.append((len(self._bars) - 1, control))
            elif control.tag in ("tie", "tupletSpan") and not _ends(control)[0]:
                onset = start + (number(control.get("tstamp")) - 1) * self._beat
                for staff in control.get("staff", "1").split():
                    if control.tag == "tie":
                        self._timed_ties.add((staff, round(onset / self._beat / _SLACK)))
                    elif len(spans := self._timed_spans.setdefault(staff, [])) < 256:
                        spans.append(control)

    def _take_barline(self, shape: str | None, time: float) -> None:
        """Each staff of music without measures repeats its barlines, but they count once."""
        if time > 0:
            self._barlines.add(time)
        for sign, own in ((Sign.REPEAT_END, "rptend"), (Sign.REPEAT_START, "rptstart")):
            if shape in (own, "rptboth") and (time, sign) not in self._repeat_signs:
                self._repeat_signs.add((time, sign))
                self._score.marks.append(Mark(time, sign))

    def _take_signs(self, measure: Element, start: float) -> None:
        score = self._score
        self._take_barline(measure.get("left"), start)
        self._take_barline(measure.get("right"), score.end)
        for tempo in measure.iterfind("tempo"):
            beats_in = max(number(tempo.get("tstamp")) - 1, 0)
            score.set_tempo(number(tempo.get("midi.bpm")), start + beats_in * self._beat)
        for direction in (child for child in measure if child.tag in ("repeatMark", "dir")):
            if sign := sign_named(words(direction)) or sign_named(direction.get("func", "")):
                opens_bar = number(direction.get("tstamp")) <= 1
                at_start = sign == Sign.SEGNO or (sign == Sign.CODA and opens_bar)
                score.marks.append(Mark(start if at_start else score.end, sign))

    def _read_layer(self, element: Element, staff_name: str, name: str, *, alone: bool) -> float:
        """Read one bar of a layer, and return the time at which it ends."""
        staff = self._staff(staff_name)
        layer = staff.layer(name)
        limits.check_count(len(staff.layers), limits.VOICES, "voices")
        defaults = staff.defaults | layer.defaults
        events = events_in(element, layer, defaults)
        self._apply_spans(events, staff_name, name, defaults)
        drop_doubtful(events, self._bar_length)
        scale_marked(events, self._bar_length, defaults)
        time = self._bars[-1][0]
        for event in events:
            sign, tag = event.element, event.element.tag
            if tag in ("rest", "mRest") and sign.get("visible") != "false":
                layer.voice.rests.append(time)
            if tag in TIMED:
                self._add_notes(event, staff_name, name, time, defaults)
                time += event.written * event.scale
            elif tag == "multiRest":
                time += self._bar_length * max(1, number(sign.get("num")))
            elif tag in (*_BAR_REPEATS, "halfmRpt", "beatRpt"):
                repeat = self._repeat(sign, time)
                for repeating in (
                    staff.layers.values() if alone and tag in _BAR_REPEATS else [layer]
                ):
                    repeating.repeats.append(repeat)
                time += repeat.length
            elif tag in _DEFINITIONS:
                self._define(sign, time, staff_name)
            elif tag == "barLine":
                self._take_barline(sign.get("form"), time)
            elif tag == "accid" and (letter := sign.get("ploc", "").upper()):
                place = letter, round(number(sign.get("oloc"), 4))
                # Like a grace note, it takes no time and bears on the bar's later notes.
                staff.notes.append(WrittenNote(sign, name, time, 0, *place, False, (0, 0)))
        return time

    def _apply_spans(
        self, events: list[Event], staff: str, layer_name: str, defaults: dict[str, str]
    ) -> None:
        layer = self._staves[staff].layers[layer_name]
        timed = [
            span
            for span in self._timed_spans.get(staff, ())
            if layer_name in span.get("layer", min(self._staves[staff].layers)).split()
        ]
        if not (self._spans or timed or layer.spans):
            return
        time, beat = self._bars[-1]
        # A span goes on past a barline only towards an event that is still to come.
        spans = [s for s in layer.spans if s.last in self._ids and s.last not in self._onsets]
        for event in (event for event in events if event.element.tag in TIMED):
            ids = [element.get(ID, "") for element in event.element.iter()]
            stamp = 1 + (time - self._bars[-1][0]) / beat
            opened = [span for id in ids for span in self._spans.get(id, {}).values()]
            if event.written:
                opened += [s for s in timed if abs(number(s.get("tstamp")) - stamp) < _SLACK]
            for span in opened:
                if not isclose(ratio := ratio_of(span, defaults), event.scale):  # Marked twice.
                    spans.append(
                        TupletSpan(ratio, _ends(span)[1], self._span_end(span, event, time))
                    )
            limits.check_count(len(spans), 8, "tuplets inside one another")
            spans = [span for span in spans if time <= span.until]
            own_ratio = "num" in event.element.attrib and spans
            event.scale = (1 if own_ratio else event.scale) * prod(span.ratio for span in spans)
            spans = [span for span in spans if not span.last or span.last not in ids]
            time += event.written * event.scale
        layer.spans = spans

    def _span_end(self, span: Element, first: Event, onset: float) -> float:
        """Without an end, a span holds as many notes like its first as its number says."""
        if _ends(span)[1]:
            return inf
        if (end := self._stamped_end(span, len(self._bars) - 1, onset)) is not None:
            return end
        return onset + first.written * ratio_of(span, {}) * number(span.get("num"), 3) - 1

    def _stamped_end(self, control: Element, bar: int, onset: float) -> float | None:
        if stamp := _LATER_STAMP.match(control.get("tstamp2", "")):
            if (last_bar := bar + int(stamp[1] or 0)) >= len(self._bars):
                return inf
            start, beat = self._bars[last_bar]
            return start + (float(stamp[2]) - 1 + _SLACK) * beat
        return onset + length - 1 if (length := stated_length(control)) else None

    def _repeat(self, sign: Element, time: float) -> Repeat:
        if sign.tag == "halfmRpt":
            length = stated_length(sign) or self._bar_length / 2
        elif sign.tag == "beatRpt":
            in_threes = self._beat <= WHOLE / 8 and self._bar_length / self._beat in (6, 9, 12)
            length = max(self._beat * number(sign.get("beatdef"), 3 if in_threes else 1), 1)
        else:
            count = bars_repeated(sign)
            first = len(self._bars) - 1 - round(number(sign.get(BARS_BACK), count))
            if 0 <= first < len(self._bars) - count:
                start = self._bars[first][0]
                return Repeat(time, time - start, self._bars[first + count][0] - start)
            self._score.cautions.add("a repeat sign has too few bars before it")
            length = count * self._bar_length
        return Repeat(time, length, length)

    def _add_notes(
        self, event: Event, staff_name: str, layer_name: str, onset: float, defaults: dict[str, str]
    ) -> None:
        element, staff = event.element, self._staves[staff_name]
        layer = staff.layers[layer_name]
        sung = False
        for part in element.iter():
            if (id := part.get(ID, "")) in self._referred:
                self._onsets.setdefault(id, []).append((onset, staff_name))
                if id in self._phrase_starts:
                    layer.voice.phrase_starts.append(onset)
            sung = sung or part.tag == "syl" or part.get("syl") is not None
        if sung:
            staff.sung = True
            layer.voice.syllables.append(onset)
        timed_tie = (staff_name, round(onset / self._beat / _SLACK)) in self._timed_ties
        all_tied = timed_tie or self._is_tied(element)
        moved = transposition_of(defaults) if "trans.semi" in defaults else staff.transposition
        for note in element.iter("note"):
            if (place := pitch_of(note, layer, defaults)) is None:
                if not staff.percussion:
                    self._score.cautions.add("a note without a name is read as a rest")
                continue
            if "true" in (note.get("cue"), element.get("cue")) and not event.is_grace:
                self._score.cautions.add("cue notes are read as rests")
                continue
            tied = all_tied or (note is not element and self._is_tied(note))
            duration = event.written * event.scale
            written = WrittenNote(note, layer_name, onset, duration, *place, tied, moved)
            if (drawn_on := note.get("staff") or element.get("staff", staff_name)) != staff_name:
                written.other_staff = drawn_on
            staff.notes.append(written)

    def _is_tied(self, event: Element) -> bool:
        marks = event.get("tie", "")
        return "i" in marks or "m" in marks or event.get(ID) in self._tie_starts

    def _lines_by_staff(self) -> dict[str, list[OctaveLine]]:
        lines: dict[str, list[OctaveLine]] = {}
        for bar, line in self._octave_lines:
            start, beat = self._bars[bar]
            first, last = (self._event_from(id, start) for id in _ends(line))
            stamp = max(number(line.get("tstamp"), 1), 1)
            onset = first[0] if first else start + (stamp - 1) * beat
            end = last[0] + 0.5 if last else self._stamped_end(line, bar, onset)
            if end is None:
                self._score.cautions.add("an octave line without an end is not followed")
            elif "coll" not in line.attrib:  # That would double the notes, and not move them.
                octaves = _OCTAVES.get(line.get("dis", "8"), 1)
                octaves *= -1 if line.get("dis.place") == "below" else 1
                covered = onset - _SLACK * beat, end, octaves, line.get("layer", "").split()
                for staff in line.get("staff", first[1] if first else "1").split():
                    lines.setdefault(staff, []).append(covered)
        return lines

    def _event_from(self, id: str, time: float) -> tuple[float, str] | None:
        onsets = self._onsets.get(id)
        return onsets[min(bisect_left(onsets, (time,)), len(onsets) - 1)] if onsets else None
