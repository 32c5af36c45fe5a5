import json
from dataclasses import replace
from functools import cache
from itertools import combinations

import mido
import numpy as np
import pytest
from music21 import interval, pitch

import tunekin
from tunekin.algorithms.pairwise.variations import whole_costs
from tunekin.cli.main import main
from tunekin.core.collection import Collection, Columns
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody
from tunekin.core.metre import QUARTER
from tunekin.core.piece import Piece
from tunekin.measures.themes import base
from tunekin.report.pages import view_bytes
from tunekin.retrieval.finding import find
from tunekin.structure.variation import COSTS, jobs_of, lines_of

# The subject of Bach's fugue in C minor, BWV 847, and its tonal answer.
SUBJECT = [72, 71, 72, 67, 68, 72, 71, 72, 74, 67, 72, 71, 72, 74, 65, 67, 68, 67, 65, 63]
ANSWER = [79, 78, 79, 72, 75, 79, 78, 79, 81, 74, 79, 78, 79, 81, 72, 74, 75, 74, 72, 70]
IN_MAJOR = [{68: 69, 63: 64}.get(note, note) for note in SUBJECT]
RHYTHM = np.array([1, 1, 2, 2, 2, 1, 1, 2, 2, 2, 1, 1, 2, 2, 1, 1, 4, 1, 1, 2]) / 4
THEME = Melody.from_pitches(SUBJECT, durations=RHYTHM, id="theme")


def entry(start, pitches=SUBJECT, rhythm=RHYTHM, shift=0):
    return np.column_stack([np.add(pitches, shift), start + np.cumsum(rhythm) - rhythm, rhythm])


def wandering(start, end, centre, seed=0):
    onsets = np.arange(start, end, 0.5)
    pitches = centre + np.random.default_rng(seed).integers(-4, 5, len(onsets))
    return np.column_stack([pitches, onsets, np.full(len(onsets), 0.5)])


def voice(*stretches, id="piece"):
    pitches, onsets, durations = np.rint(np.vstack(stretches) * (1, QUARTER, QUARTER)).astype(int).T
    return Melody(pitches, onsets, durations, id=id)


def one_track(path, notes):
    events = [(round(480 * onset), 64, int(p)) for p, onset, _ in notes]
    events += [(round(480 * (onset + length)), 0, int(p)) for p, onset, length in notes]
    track, now = mido.MidiTrack(), 0
    for time, velocity, note in sorted(events):
        track.append(mido.Message("note_on", note=note, velocity=velocity, time=time - now))
        now = time
    mido.MidiFile(tracks=[track], ticks_per_beat=480).save(path)
    return path


def listed(found, *names):
    return [tuple(row[name] for name in names) for row in found.to_rows()]


VOICES = (
    voice(wandering(0, 8, 86), entry(8, ANSWER), wandering(16, 40, 86)),
    voice(entry(0), wandering(8, 20, 62, 1), entry(20, IN_MAJOR, shift=-4)),
    voice(wandering(4, 24, 45, 2), entry(24, shift=-24), wandering(32, 40, 45, 3)),
)


def test_every_entry_is_listed_with_its_voice_and_times():
    found = find(THEME, Piece(VOICES))
    assert listed(found, "query", "id", "voice", "onset", "end", "transposition") == [
        ("theme", "piece", 2, 0, 8, 0),
        ("theme", "piece", 1, 8, 16, 7),
        ("theme", "piece", 2, 20, 28, -4),
        ("theme", "piece", 3, 24, 32, -24),
    ]
    assert [match.score == 1 for match in found] == [True, False, False, True]
    assert max(match.evalue for match in found) < 0.01
    assert listed(find(THEME, Piece(VOICES), match="intervals"), "onset") == [(0,), (24,)]


@pytest.mark.parametrize("played", [False, True])
def test_entries_are_found_in_one_midi_track(tmp_path, played):
    notes = np.column_stack(Piece(VOICES).all_notes()) / (1, QUARTER, QUARTER)
    pace = 1.37 if played else 1
    notes[:, 1:] *= pace
    notes[:, 1] += played * np.random.default_rng(0).uniform(0, 0.06, len(notes))
    notes[:, 2] *= 0.85 if played else 1
    found = find(THEME, one_track(tmp_path / "fugue.mid", notes))
    np.testing.assert_allclose(np.ravel(listed(found, "onset")) / pace, [0, 8, 20, 24], atol=0.06)


def test_a_theme_inside_chords_is_found_and_one_in_octaves_is_listed_once():
    top = voice(entry(0, np.full(20, 84)), entry(12))
    under = np.vstack([entry(0), entry(0, np.full(20, 55)), entry(12, shift=-12)])
    right = replace(top, inner_notes=under * (1, QUARTER, QUARTER))
    found = find(THEME, Piece((right, voice(entry(12, shift=-24)))))
    assert listed(found, "voice", "onset", "inner") == [(1, 0, True), (1, 12, False)]
    assert next(iter(found)).target.pitches.tolist() == SUBJECT


def test_a_short_theme_is_found_between_close_chord_notes():
    theme, rhythm = np.array([60, 65, 62, 67, 64, 69]), np.ones(6)
    others = entry(0, np.roll(theme, 1) - 1, rhythm)
    under = np.vstack([entry(0, theme, rhythm), others]) * (1, QUARTER, QUARTER)
    chords = replace(voice(entry(0, np.full(6, 76), rhythm)), inner_notes=under)
    (match,) = find(Melody.from_pitches(theme), chords)
    assert match.target.pitches.tolist() == theme.tolist()


def test_a_pattern_with_chords_is_sought_by_its_top_line(tmp_path):
    path = one_track(tmp_path / "chords.mid", np.vstack([entry(0), entry(0, np.full(20, 60))]))
    assert listed(find(path, Piece(VOICES)), "onset") == [(0,), (8,), (20,), (24,)]


@pytest.mark.parametrize(
    ("notes", "is_theme"),
    [
        ("A2 c2 e3 d | c2 B2 A2 E2 | F4 A4", True),
        ("E2 c2 e3 d | c2 B2 A2 E2 | F4 d4", True),  # Another first and last note.
        ("AB c2 e3 d | c2 Bc A2 E2 | F4 A4", True),  # Ornaments.
        ("A2 ^c2 e3 d | ^c2 B2 A2 E2 | ^F4 A4", True),
        ("A2 c2 e3 d | g4 f2 a2 | e8", False),  # Only its head.
        ("A2 G2 E3 F | G2 B2 d2 g2 | f4 c4", False),
    ],
)
def test_what_counts_as_close(notes, is_theme):
    found = find("abc:D2 F2 A3 G | F2 E2 D2 A,2 | _B,4 D4", f"abc:z8 | {notes}")
    assert listed(found, "onset") == [(4,)] * is_theme


def test_even_typed_notes_match_any_rhythm():
    assert len(find("abc:DFAGFEDA,", "abc:A2 c2 e3 d | c4 BA E2")) == 1


def test_each_form_is_named_and_listed_only_when_asked_for():
    upside_down = 140 - np.array(SUBJECT)
    piece = voice(
        entry(0),
        entry(10, upside_down),
        entry(20, SUBJECT[::-1], RHYTHM[::-1]),
        entry(30, upside_down[::-1], RHYTHM[::-1]),
        entry(40, rhythm=2 * RHYTHM),
        entry(60, rhythm=RHYTHM / 2),
        entry(70, upside_down, 2 * RHYTHM),
    )
    forms = ["original", "inversion", "retrograde", "retrograde inversion"]
    forms += ["augmented", "diminished", "augmented inversion"]
    every = dict.fromkeys(["inversions", "retrogrades", "augmented", "diminished"], True)
    expected = list(zip([0, 10, 20, 30, 40, 60, 70], forms, strict=True))
    for match in ("close", "intervals", "diatonic", "contour"):
        assert listed(find(THEME, piece, match=match, **every), "onset", "form") == expected
    assert listed(find(THEME, piece), "onset", "form") == expected[:1]
    assert listed(find(THEME, piece, inversions=True), "onset", "form") == expected[:2]
    assert listed(find(THEME, piece, augmented=True), "onset", "form") == expected[0:5:4]


def test_a_piece_in_other_note_values_needs_no_option():
    piece = voice(entry(0, rhythm=2 * RHYTHM), entry(20, ANSWER, 2 * RHYTHM))
    assert listed(find(THEME, piece), "onset", "form") == [(0, "original"), (20, "original")]


@cache
def random_pieces(count):
    random = np.random.default_rng(0)

    def line(number):
        length = random.integers(1, 25)
        pitches, durations = 60 + random.integers(-2, 3, length), random.choice([0.5, 1], length)
        return Melody.from_pitches(pitches, durations=durations, id=f"p{number}")

    return [Piece((line(n), line(n)) if n % 3 else (line(n),)) for n in range(count)]


def scanned(pieces, length, holds):
    return sorted(
        (piece.id, line.voice, line.onsets[first] / QUARTER)
        for piece in pieces
        for line in piece.voices
        for first in range(len(line) - length + 1)
        if holds(line.pitches[first : first + length], line.onset_gaps[first : first + length])
    )


@pytest.mark.parametrize(
    ("pattern", "match", "length", "holds"),
    [
        ("abc:CCC", "intervals", 3, lambda p, _: p[0] == p[1] == p[2]),
        ("abc:C?DC", "intervals", 4, lambda p, _: p[2] - p[0] == 2 and p[3] == p[0]),
        ("intervals:? +1 ? -2", "close", 5, lambda p, _: p[2] - p[1] == 1 and p[4] - p[3] == -2),
        ("contour:*U?R", "close", 4, lambda p, _: p[1] > p[0] and p[3] == p[2]),
        ("abc:CGE", "contour", 3, lambda p, _: p[0] < p[1] > p[2]),
        ("diatonic:+2 -1", "close", 3, lambda p, _: p[1] - p[0] > 2 and 0 < p[1] - p[2] < 3),
        ("rhythm:1 1/2 ? 1", "rhythm", 4, lambda _, g: g[0] == 2 * g[1] == g[3]),
        ("abc:CD2E2F", "rhythm", 4, lambda _, g: 2 * g[0] == g[1] == g[2]),
    ],
)
def test_exact_matches_are_those_of_a_plain_scan(pattern, match, length, holds):
    expected = scanned(random_pieces(40), length, holds)
    found = find(pattern, random_pieces(40), match=match)
    assert expected
    assert sorted(listed(found, "id", "voice", "onset")) == expected


def test_an_index_gives_what_its_pieces_give(tmp_path):
    pieces = random_pieces(2600)  # Enough rows for the filter.
    tunekin.build_index(pieces, tmp_path / "index")
    steps = [2, -1, 0, 3]
    expected = scanned(pieces, 5, lambda pitches, _: np.diff(pitches).tolist() == steps)
    found = find("intervals:2 -1 0 3", tmp_path / "index")
    assert sorted(listed(found, "id", "voice", "onset")) == expected != []
    assert not len(find("intervals:12 12", tmp_path / "index"))
    few = tmp_path / "few"
    tunekin.build_index([Piece(VOICES)], few)
    assert find(THEME, few).to_json() == find(THEME, Piece(VOICES)).to_json()


def test_scale_steps_follow_the_spelling():
    names = ["C4", "F#4", "G-4", "D#4", "E-4", "C#4", "B3", "C5"]
    abc = "abc:L:1/1\nC ^F _G ^D _E ^C B, c"
    for first in range(len(names) - 1):
        ends = map(pitch.Pitch, names[first : first + 2])
        steps = interval.Interval(*ends).generic.staffDistance
        assert (first,) in listed(find(f"diatonic:{steps}", abc), "first_note")
        assert (first,) not in listed(find(f"diatonic:{steps + 1}", abc), "first_note")


def test_a_wildcard_note_is_free_in_a_close_match():
    found = find("abc:D2 F2 ?3 G | F2 E2 D4", "abc:D2 F2 ^c3 G | F2 E2 D4")
    assert listed(found, "score") == [(1,)]


def test_names_and_order_change_nothing_and_each_pattern_is_a_query():
    tunes = tunekin.read("builtin:demo")
    patterns = [replace(tunes[n].excerpt(0, 9), id=f"q{n}") for n in (0, 30)]
    renamed = Collection.of(replace(tune, id=f"x{n}") for n, tune in enumerate(tunes[::-1]))
    names = "query", "title", "onset", "score", "evalue"
    found = sorted(listed(find(patterns, tunes), *names))
    assert found == sorted(listed(find(patterns, renamed), *names))
    assert {row[0] for row in found} == {"q0", "q30"}


def test_an_exact_e_value_is_the_number_that_chance_gives():
    found = find("intervals:1 -1", random_pieces(2600))
    assert next(iter(found)).evalue == pytest.approx(len(found), rel=0.3)


def test_too_many_places_are_refused(monkeypatch):
    monkeypatch.setattr(base, "MOST_PLACES", 8)
    assert len(find("intervals:0", Melody.from_pitches([60] * 9))) == 8
    with pytest.raises(InputError, match="more than 8 places"):
        find("intervals:0", Melody.from_pitches([60] * 10))


@pytest.mark.parametrize(
    ("pattern", "match", "cause"),
    [
        ("abc:C", "close", "two notes"),
        ("abc:??", "close", "two notes"),
        ("intervals:up", "close", "semitones"),
        ("intervals:? ?", "close", "semitones"),
        ("rhythm:1 0", "close", "above zero"),
        ("contour:*UD", "intervals", "has no intervals"),
        ("abc:CDE", "alike", "expected one of"),
        ("abc:" + "CD" * 200, "close", "screen"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, match, cause):
    with pytest.raises(InputError, match=cause):
        find(pattern, "abc:CDE", match=match)


def test_the_command_takes_one_voice(capsys):
    duet = "abc:X:1\nK:C\nV:1\nCDEG z4\nV:2\nz4 G,A,B,D"
    for options, voices in (([], [1, 2]), (["--voice", "2"], [2])):
        with pytest.raises(SystemExit):
            main(["find", "abc:CDEG", duet, "--format", "json", *options])
        assert [row["voice"] for row in json.loads(capsys.readouterr().out)] == voices


def test_the_page_links_each_mark_to_a_playable_entry():
    named = Piece(tuple(replace(line, metadata={"part": "<b>"}) for line in VOICES))
    page = view_bytes(find(THEME, named), ".html").decode()
    assert page.count('href="#entry-') == page.count('id="entry-') == 4
    assert page.count("data-play=") == 5
    assert "<b>" not in page


def test_the_aligner_finds_the_cheapest_pairing():
    def cheapest(one, other):
        def paths(length):
            for size in range(length - 1):
                for inner in combinations(range(1, length - 1), size):
                    if np.diff(path := [0, *inner, length - 1]).max() <= 2:
                        yield path

        def cost(ours, theirs):
            strides = np.diff(ours), np.diff(theirs)
            steps = COSTS.steps[np.diff(one[ours]) + 127, np.diff(other[theirs]) + 127]
            passed = np.array([0, 0.7 + 0.2, 0.9])[strides[0] + strides[1] - 2]
            return (steps + passed).sum()

        return min(
            cost(np.add(ours, a), np.add(theirs, b)) + 0.7 * (a + b)
            for a, b in [(n, 0) for n in range(len(one) - 1)]
            + [(0, n) for n in range(len(other) - 1)]
            for ours in paths(len(one) - a)
            for theirs in paths(len(other) - b)
            if len(ours) == len(theirs)
        )

    for seed in range(20):
        pitches = 60 + np.random.default_rng(seed).integers(-4, 5, 14)  # Three more follow.
        lines = lines_of(Columns.of([Melody.from_pitches(pitches)]))
        (found,) = whole_costs(lines, jobs_of(np.array([[0, 5]]), np.array([[5, 11]])), COSTS)
        assert found == pytest.approx(cheapest(pitches[:5], pitches[5:11]))
