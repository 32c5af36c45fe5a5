from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tunekin.algorithms.pairwise.variations import whole_costs
from tunekin.core.collection import Columns
from tunekin.core.melody import Melody
from tunekin.evaluation.motifs import evaluate_motifs, maximal_repeats
from tunekin.io.sources import read
from tunekin.structure.repetition import motifs
from tunekin.structure.variation import COSTS, jobs_of, lines_of

SUBJECT = np.array([60, 67, 63, 60, 59, 60, 65, 68, 62, 67])


def planted(copies, seed, id=""):
    """Return a melody of these passages amid random notes, and the spans where they lie."""
    random, pitches, spans = np.random.default_rng(seed), [], []
    for copy in copies:
        pitches += random.integers(55, 80, random.integers(8, 14)).tolist()
        spans.append((len(pitches), len(pitches) + len(copy)))
        pitches += list(copy)
    return Melody.from_pitches([*pitches, *random.integers(55, 80, 6)], id=id), spans


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_subject_comes_first_in_all_its_forms(seed):
    changed, ornamented = SUBJECT.copy(), np.insert(SUBJECT, 2, 65)
    changed[6] = 72
    melody, spans = planted([SUBJECT, SUBJECT + 7, changed, SUBJECT, ornamented - 2], seed)
    best = motifs(melody).motifs[0]
    assert [(one.first, one.end) for one in best.occurrences] == spans
    assert [one.kind == "varied" for one in best.occurrences] == [False, False, True, False, True]
    assert best.occurrences[1].transposition - best.occurrences[0].transposition == 7


def test_a_motif_that_occurs_once_a_tune_is_found_across_the_family(tmp_path):
    family, spans = zip(*(planted([SUBJECT + n], n, id=f"t{n}") for n in range(4)), strict=True)
    best = motifs(family, across=True).motifs[0]
    assert [one[:3] for one in best.occurrences] == [(n, *spans[n][0]) for n in range(4)]
    assert all(len({one.melody for one in m.occurrences}) == 1 for m in motifs(family).motifs)

    table = tmp_path / "motifs.csv"
    rows = [f"t{n},f,subject,{first},{end - 1}" for n, [(first, end)] in enumerate(spans)]
    table.write_text("\n".join(["id,family,motif,first_note,last_note", *rows]))
    ours, _ = evaluate_motifs(family, table, top=1).rows
    assert (ours["f1"], ours["exact_f1"]) == (1, 1)


def test_scales_trills_and_repeated_notes_do_not_flood_the_list():
    filler = [[72] * 8, [60, 62, 64, 65, 67, 69, 71, 72], [74, 76] * 4]
    melody, spans = planted([*filler, SUBJECT, *filler, SUBJECT, *filler], 0)
    best = motifs(melody).motifs[0]
    assert [(one.first, one.end) for one in best.occurrences] == [spans[3], spans[7]]


@given(st.lists(st.integers(60, 64), min_size=1, max_size=40))
def test_occurrences_are_what_they_claim(pitches):
    for motif in motifs(Melody.from_pitches(pitches), threads=1).motifs:
        model = np.array(pitches[motif.model.first : motif.model.end])
        edges = [edge for one in motif.occurrences for edge in (one.first, one.end)]
        assert motif.model in motif.occurrences
        assert len(edges) >= 4
        assert edges == sorted(edges)
        for one in motif.occurrences:
            same = pitches[one.first : one.end] == (model + one.transposition).tolist()
            assert same == (one.kind != "varied")


@pytest.mark.parametrize("pitches", [[60], [60, 62], [60] * 300])
def test_short_and_monotone_melodies_have_no_motif(pitches):
    found = motifs(Melody.from_pitches(pitches))
    assert (found.motifs, str(found.phrases[0]), str(found.sections[0])) == ([], "A", "A")


def test_form_labels(cli):
    strain, bridge = "CCCD|E2D2|CEDD|C4|", "DDDD|A,2A,2|DCB,A,|G,4|"
    varied = "CCCD|E2D2|CEFD|E4|"
    for last, expected in (strain, "AABA"), (varied, "AABA'"):
        [form] = cli("motifs", f"abc:{strain * 2}{bridge}{last}", "--format", "json").json["forms"]
        assert form["sections"] == expected


def test_lengths_must_be_in_order(cli):
    assert "shortest <= longest" in cli("motifs", "abc:CDE", "--shortest", 9, "--longest", 4).err


@given(st.lists(st.lists(st.integers(60, 62), min_size=1, max_size=12), min_size=1, max_size=3))
def test_the_baseline_lists_exactly_the_maximal_repeats(tunes):
    places, offset = defaultdict(list), 0
    for tune in tunes:
        steps = [object(), *np.diff(tune).tolist(), object()]
        for first in range(len(tune)):
            for end in range(first + 3, len(tune) + 1):
                span = offset + first, offset + end
                places[tuple(steps[first + 1 : end])].append((span, steps[first], steps[end]))
        offset += len(tune)
    expected = [
        spans
        for spans, before, after in (zip(*found, strict=True) for found in places.values())
        if len(set(before)) > 1 and len(set(after)) > 1
    ]
    found = maximal_repeats(read([Melody.from_pitches(tune) for tune in tunes]))
    assert sorted(tuple(map(tuple, spans.tolist())) for spans in found) == sorted(expected)


def test_what_follows_a_part_does_not_change_its_distance_from_another():
    random, spans = np.random.default_rng(0), (np.array([[0, 9]]), np.array([[9, 12]]))
    for pitches in 60 + random.integers(-2, 3, (50, 16)):
        alone, followed = (
            lines_of(Columns.of([Melody.from_pitches(pitches[:n])])) for n in (12, 16)
        )
        costs = (whole_costs(lines, jobs_of(*spans), COSTS) for lines in (alone, followed))
        assert np.array_equal(*costs)
