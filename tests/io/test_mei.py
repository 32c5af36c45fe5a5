import pytest
import verovio

from tunekin.core.errors import InputError, InputWarning
from tunekin.core.metre import QUARTER
from tunekin.io import limits
from tunekin.io.formats.musicxml.writer import musicxml_bytes
from tunekin.io.sources import parse_file, read


def melody(*bars, staff="", controls="", **reading):
    measures = "".join(
        f"<measure right='{'rptend' * (n == 0)}'><staff n='1'><layer>{bar}</layer></staff>"
        f"{controls}</measure>"
        for n, bar in enumerate(bars)
    )
    text = (
        f"<mei><music><body><mdiv><score><scoreDef meter.count='2' meter.unit='4'><staffDef n='1' "
        f"{staff}/></scoreDef><section>{measures}</section></score></mdiv></body></music></mei>"
    )
    return next(parse_file("", "tune.mei", text.encode(), **reading)).melody


def note(name, more="", value=4):
    return f"<note pname='{name}' oct='4' dur='{value}' {more}/>"


@pytest.mark.parametrize(
    "source",
    ["builtin:demo#what-child-is-this", "builtin:demo#vltava", "abc:M:2/4 K:Eb (3=ABc ^F2-|F z A2"],
)
def test_reads_what_verovio_makes_of_our_musicxml(source):
    original = read(source)[0]
    toolkit = verovio.toolkit()
    assert toolkit.loadData(musicxml_bytes(original).decode())
    copy = next(parse_file("", "tune.xml", toolkit.getMEI().encode())).melody
    for name in ("pitches", "onsets", "durations", "spellings"):
        assert getattr(copy, name).tolist() == getattr(original, name).tolist()
    assert copy.metres == original.metres


def test_a_tie_carries_its_accidental_and_no_further():
    found = melody(note("c") + note("f", "accid='s' tie='i'"), note("f", "tie='t'") + note("f"))
    assert found.pitches.tolist() == [60, 66, 65]


def test_transposition_graces_and_editorial_choices():
    choice = f"<choice><sic>{note('c')}</sic><corr>{note('f')}</corr></choice>"
    found = melody(note("g", "grace='acc'") + choice, staff="key.sig='1s' trans.semi='-2'")
    assert found.pitches.tolist() == [64]


def test_tuplet_spans_and_bar_rests_and_repeats():
    triplet = note("c", "xml:id='a'") + note("d") + note("e", "xml:id='b'")
    span = "<tupletSpan startid='#a' endid='#b' num='3' numbase='2'/>"
    found = melody(triplet, "<mRpt/>", "<mRest/>", note("g"), controls=span)
    assert (3 * found.onsets // QUARTER).tolist() == [0, 2, 4, 6, 8, 10, 18]
    assert len(melody(note("c", value=2), note("d"), unfold=True)) == 3


def document(measures, staff="", inside="", metre=2):
    text = (
        f"<mei><music><body><mdiv><score><scoreDef meter.count='{metre}' meter.unit='4'><staffGrp>"
        f"<staffDef n='1' {staff}>{inside}</staffDef></staffGrp></scoreDef>"
        f"<section>{measures}</section></score></mdiv></body></music></mei>"
    )
    return next(parse_file("", "tune.mei", text.encode())).melody


def bar(events, controls="", before=""):
    return (
        f"<measure><staff n='1'>{before}<layer n='1'>{events}</layer></staff>{controls}</measure>"
    )


def notes(names, value=4):
    return "".join(note(name, f"xml:id='{name}'", value) for name in names)


C, D, E, F = (note(name) for name in "cdef")
BARE = "<note pname='f'/>"
SHARP = "<keySig><keyAccid pname='f' accid='s'/></keySig>"
UP = "<octave staff='1' dis='8' dis.place='above' {}/>"
DOWN = "<octave dis='15' dis.place='below' {}/>"


@pytest.mark.parametrize(
    ("measures", "pitches"),
    [
        (bar(C + D, UP.format("tstamp='2' tstamp2='1m+1'")) + bar(E + F), [60, 74, 76, 65]),
        (bar(notes("cd"), DOWN.format("startid='#c' dur='4'")), [36, 62]),
        (bar(note("c", "oct.ges='5'") + D, UP.format("tstamp='1' tstamp2='2'")), [72, 74]),
        (bar(C + D, UP.format("tstamp='1' tstamp2='2' layer='2'")), [60, 62]),
        (bar(notes("cd"), UP.format("plist='#c #d'")) + bar("<mRpt/>"), [72, 74, 72, 74]),
        (
            f"<measure><ossia><staff><layer>{E}</layer></staff>{bar(C)[9:-10]}</ossia></measure>",
            [60],
        ),
        (
            f"<measure><staff><ossia><oLayer>{E}</oLayer><layer>{C}</layer></ossia></staff></measure>",
            [60],
        ),
        (bar(f"<app><rdg>{C}</rdg><rdgGrp><lem>{D}</lem></rdgGrp></app>"), [62]),
        (bar(f"<del>{C}</del><restore><del>{D}</del></restore><damage>{E}</damage>"), [62, 64]),
        (bar("<note pname='c'><app><rdg><accid accid='f'/></rdg><lem/></app></note>"), [60]),
        (bar("<note sameas='#x'/><note xml:id='x' copyof='#e'/>") + bar(notes("e")), [64] * 3),
        (bar(F + SHARP + F), [65, 66]),
        (bar(F) + bar(F, before="<staffDef keysig='1s'/>") + bar(F), [65, 66, 66]),
        (bar(F) + bar(F).replace("<staff ", "<staffDef n='1' keysig='1s'/><staff "), [65, 66]),
        ("<staffDef n='1' key.sig='mixed' key.sig.mixed='f5s'/>" + bar(F + C), [66, 60]),
        ("<scoreDef oct.default='5'/>" + bar(C + BARE), [60, 77]),
        (bar("<note pname='c' oct='5'/>" + BARE), [72, 77]),
        (bar(note("f", "grace='acc' accid='s'") + F), [66]),
        (bar(C + D) + bar(E + F) + bar("<mRpt2/>") + bar(C), [60, 62, 64, 65] * 2 + [60]),
        (bar(C + C) + bar(D + D) + bar("<mSpace/>") + bar("<mRpt2/>"), [60, 60, 62, 62] * 2),
        (bar(C + C) + bar(D + D) + bar("<mRpt2/>") * 2, [60, 60, 62, 62] * 2),
        (bar(C) + bar(D) + bar(E) + bar("<multiRpt num='3'/>"), [60, 62, 64] * 2),
        (bar(C + "<halfmRpt/>") + bar(D + "<beatRpt/>"), [60, 60, 62, 62]),
    ],
)
def test_markup_that_changes_the_pitches(measures, pitches):
    assert document(measures).pitches.tolist() == pitches


THREE = notes("cde", 8)
MARKED = note("c", "tuplet='i1'", 8) + note("d", value=8) + note("e", "tuplet='t1'", 8)


@pytest.mark.parametrize(
    "measures",
    [
        bar(f"<tuplet>{THREE}</tuplet>{F}"),
        bar(f"<tuplet dur='4'>{THREE}</tuplet>{F}"),
        bar(f"<beam>{MARKED}</beam>{F}"),
        bar(f"<tuplet num='3' numbase='2'>{MARKED}</tuplet>{F}"),
        bar(note("c", "num='3' numbase='2'", 8) * 3 + F),
        bar(THREE + F, "<tupletSpan num='3' numbase='2' plist='#c #d #e'/>"),
        bar(THREE + F, "<tupletSpan staff='1' num='3' tstamp='1' tstamp2='0m+1.667'/>"),
        bar(THREE + F, "<tupletSpan num='3' numbase='2' startid='#c'/>"),
        bar(MARKED + F, "<tupletSpan staff='1' num='3' tstamp='1' dur='4'/>"),
        bar(f"<tuplet num='3'>{THREE}</tuplet>{F}", "<tupletSpan startid='#c' endid='#e'/>"),
        bar(notes("cd", 8), "<tupletSpan startid='#c' endid='#e'/>") + bar(notes("e", 8) + F),
    ],
)
def test_every_way_to_mark_a_triplet(measures):
    assert (3 * document(measures).durations / QUARTER).tolist() == [1, 1, 1, 3]


def test_a_marked_tuplet_fills_its_bar():
    five = note("c", "tuplet='i1'") + 3 * note("d", "tuplet='m1'") + note("e", "tuplet='t1'")
    assert document(bar(five), metre=3).durations[0] == 3 * QUARTER // 5


def test_a_layer_has_its_own_defaults():
    found = document(bar(BARE * 2), inside="<layerDef n='1' dur.default='8' oct.default='3'/>")
    assert (found.pitches[0], found.durations[0]) == (53, QUARTER // 2)


def test_quarter_tones():
    found = document(bar(note("e", "accid='1qf'") + E))
    assert (found.exact_pitches.tolist(), found.pitches.tolist()) == ([63.5] * 2, [64] * 2)


def test_parts_sound_together():
    parts = f"<part label='A'>{bar(E)}</part><part label='B'>{bar(C)}</part>"
    text = f"<mei><music><mdiv><parts>{parts}</parts></mdiv></music></mei>"
    piece = next(parse_file("", "a.mei", text.encode()))
    found = [(voice.part, voice.pitches[0], voice.onsets[0]) for voice in piece.voices]
    assert found == [("A", 64, 0), ("B", 60, 0)]


@pytest.mark.parametrize(
    ("measures", "caution"),
    [
        (bar(C, "<cpMark/>"), "cpMark"),
        (bar(C + "<note loc='2'/>"), "without a name"),
        (bar(C, UP.format("tstamp='1'")), "without an end"),
        (bar(C) + "<measure copyof='other.mei#m1'/>", "original is not in the file"),
        (bar(note("c", "cue='true'") + D), "cue notes"),
    ],
)
def test_what_is_not_followed_is_said(measures, caution):
    text = f"<mei><music><mdiv><score><section>{measures}</section></score></mdiv></music></mei>"
    with pytest.warns(InputWarning, match=caution):
        list(parse_file("", "a.mei", text.encode()))


def test_copies_cannot_multiply_without_end(monkeypatch):
    monkeypatch.setattr(limits, "PIECE_NOTES", 1000)
    twice = "<beam xml:id='b{1}'><beam copyof='#b{0}'/><beam copyof='#b{0}'/></beam>"
    copies = (twice.format(n, n + 1) for n in range(40))
    events = f"<beam xml:id='b0'>{C}</beam>{''.join(copies)}"
    text = f"<mei><music><mdiv><score>{bar(events)}</score></mdiv></music></mei>"
    assert "copied elements" in str(next(parse_file("", "a.mei", text.encode())))


@pytest.mark.parametrize(
    ("bar", "pitches"),
    [
        (note("f", "accid='s'") + "<barLine/>" + note("f"), [66, 65]),
        (note("b") + "<accid accid='f' ploc='b' oloc='4'/>" + note("b"), [71, 70]),
        (
            f"{note('c')}<ossia><oLayer>{note('g')}</oLayer><layer>{note('d')}</layer></ossia>",
            [60, 62],
        ),
    ],
)
def test_barlines_accidentals_and_ossias_among_a_layers_notes(bar, pitches):
    assert melody(bar).pitches.tolist() == pitches


def test_mensural_notation_is_refused_by_name(tmp_path):
    staff = f"<staff><layer>{note('c', value='brevis')}</layer></staff>"
    path = tmp_path / "motet.mei"
    path.write_text(f"<music><mdiv><score><section>{staff}</section></score></mdiv></music>")
    with pytest.raises(InputError, match="mensural"):
        read(path)


def test_an_accidental_holds_only_on_the_staff_where_it_is_drawn():
    bar = note("g", "accid='s' staff='2'") + note("g") + note("g", "staff='2'")
    assert melody(bar).pitches.tolist() == [68, 67, 68]


def test_a_played_length_serves_where_none_is_written():
    played = (
        "<note pname='c' oct='4' dur.ges='4' dots.ges='1'/><note pname='d' oct='4' dur.ges='8'/>"
    )
    found = melody(played, note("e", "dur.ges='8'", 2))
    assert (found.durations / QUARTER).tolist() == [1.5, 0.5, 2]


def test_a_bare_tuplet_of_four_is_a_bracket_if_its_bar_is_full():
    four = f"<tuplet>{4 * note('c', value=16)}</tuplet>"
    assert melody(four + note("d")).onsets[-1] == QUARTER
    assert melody(four + note("d", value=16) + note("e")).onsets[-1] == QUARTER


def test_a_layer_that_alone_gives_no_sounding_octave_stays_under_a_line():
    upper, lower = note("g", "oct.ges='5'", 2), note("c", value=2)
    line = "<octave staff='1' dis='8' dis.place='above' tstamp='1' tstamp2='0m+2'/>"
    text = (
        "<mei><music><body><mdiv><score><scoreDef><staffDef n='1'/></scoreDef><section><measure>"
        f"<staff n='1'><layer n='1'>{upper}</layer><layer n='2'>{lower}</layer></staff>{line}"
        "</measure></section></score></mdiv></body></music></mei>"
    )
    (piece,) = parse_file("", "tune.mei", text.encode())
    assert [voice.pitches.tolist() for voice in piece.voices] == [[79], [60]]
