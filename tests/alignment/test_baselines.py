from functools import cache

import numpy as np
import pytest
from Bio.Align import PairwiseAligner
from hypothesis import given
from hypothesis import strategies as st

from tunekin.algorithms.strings.subsequences import common_lengths
from tunekin.core.collection import Collection
from tunekin.core.melody import Melody
from tunekin.measures import mongeau_sankoff
from tunekin.measures.baselines import (
    Hamming,
    Levenshtein,
    PercentIdentity,
    SharedNgrams,
)
from tunekin.measures.mongeau_sankoff import MongeauSankoff

notes = st.tuples(st.sampled_from([60, 62, 64, 65, 67, 72]), st.sampled_from([0.5, 1, 2]))
tunes = st.lists(notes, min_size=1, max_size=12).map(
    lambda pairs: Melody.from_pitches([p for p, _ in pairs], durations=[d for _, d in pairs])
)
several = st.lists(tunes, min_size=1, max_size=3)


def scores(measure, query, targets):
    return measure.score_many(query, measure.prepare(Collection.of(targets))).tolist()


def spell(letters):
    return Melody.from_pitches([55 if c == "g" else 60 + "C D EF G A B".index(c) for c in letters])


def biopython_pmi(a, b):
    aligner = PairwiseAligner(
        match_score=20 + 2**-16, mismatch_score=-63, open_gap_score=-180, extend_gap_score=-60
    )
    letters = ["".join(chr(65 + pitch % 12) for pitch in m.pitches) for m in (a, b)]
    return 200 * aligner.align(*letters)[0].counts().identities / (len(a) + len(b))


def biopython_edit_distance(a, b):
    aligner = PairwiseAligner(match_score=0, mismatch_score=-1, gap_score=-1)
    return -aligner.score(*((m.durations * 128 + m.pitches).astype(np.int32) for m in (a, b)))


@given(tunes, several)
def test_pmi_agrees_with_biopython(query, targets):
    expected = [max(biopython_pmi(query.transposed(n), t) for n in range(12)) for t in targets]
    assert scores(PercentIdentity(), query, targets) == pytest.approx(expected)


@pytest.mark.parametrize("length", [340, 350, 1200])
def test_pmi_of_long_melodies(length):
    random = np.random.default_rng(length)
    pitches = random.integers(60, 66, length)
    changed = np.where(random.random(length) < 0.3, random.permutation(pitches), pitches)
    a, b = Melody.from_pitches(pitches), Melody.from_pitches(np.delete(changed, [9, 10, 200]))
    found = scores(PercentIdentity(transpose=False), a, [b, a])
    assert found == pytest.approx([biopython_pmi(a, b), 100])


@given(tunes, several)
def test_levenshtein_agrees_with_biopython(query, targets):
    expected = [-biopython_edit_distance(query, target) for target in targets]
    assert scores(Levenshtein(), query, targets) == expected


def test_levenshtein_with_more_kinds_of_note_than_a_channel_holds():
    random = np.random.default_rng(0)
    pitches, durations = random.integers(40, 90, 500), random.integers(1, 20, 500) / 4
    a = Melody.from_pitches(pitches, durations=durations)
    order = np.r_[0:200, 260:500, 200:230]
    b = Melody.from_pitches(pitches[order], durations=durations[order])
    assert scores(Levenshtein(), a, [b]) == [-biopython_edit_distance(a, b)]


def test_text_distances_on_ode_to_joy():
    first, second = "EEFGGFEDCCDEEDD", "EEFGGFEDCCDEDCC"
    ode = spell(first + second + "DDECDEFECDEFEDCDg" + second)
    twinkle = spell("CCGGAAGFFEEDDCGGFFEEDGGFFEEDCCGGAAGFFEEDDC")
    assert scores(Levenshtein(), ode, [ode.transposed(5), twinkle]) == [-58, -40]
    assert scores(Hamming(), spell(first), [spell(second)]) == [-3]


def test_hamming_as_a_measure_counts_surplus_notes():
    assert scores(Hamming(), spell("CDE"), map(spell, ["CDE", "CDFGA", "C"])) == [0, -3, -2]


@given(tunes, several, st.integers(1, 4))
def test_shared_ngrams_agree_with_sets(query, targets, length):
    def grams(melody):
        steps = np.fmod(np.diff(melody.pitches), 12).tolist()
        return {tuple(steps[n : n + length]) for n in range(len(steps) - length + 1)}

    own = grams(query)
    expected = [2 * len(own & grams(t)) / max(len(own) + len(grams(t)), 1) for t in targets]
    assert scores(SharedNgrams(length), query, targets) == pytest.approx(expected)


@given(tunes, st.randoms())
def test_mongeau_sankoff_agrees_with_its_definition(query, random):
    order = random.sample(range(len(query)), len(query))  # The same key and the same usual note.
    target = Melody.from_pitches(query.pitches[order], durations=query.durations[order] / 40_320)
    usual = sorted(query.durations)[(len(query) - 1) // 2]
    a, b = (list(zip(m.pitches, 2 * m.durations / usual, strict=True)) for m in (query, target))
    weights = [0, 0.9, 0.9, 0.2, 0.2, 0.5, 0.5, 0.1, 0.35, 0.35, 0.8, 0.8]

    def replace(note, parts):
        length = 0.348 * abs(note[1] - sum(d for _, d in parts))
        return length + sum(weights[abs(note[0] - p) % 12] for p, _ in parts)

    @cache
    def distance(i, j):
        ways = [distance(i - 1, k) + replace(a[i - 1], b[k:j]) for k in range(j + 1) if i]
        ways += [distance(k, j - 1) + replace(b[j - 1], a[k:i]) for k in range(i + 1) if j]
        return min(ways, default=0)

    expected = -distance(len(a), len(b)) / len(a)
    assert scores(MongeauSankoff(), query, [target.transposed(-17)]) == pytest.approx([expected])


def long_pair(kind, length):
    random = np.random.default_rng(length)
    pitches, durations = (
        random.integers(60, 72, (2, length)),
        random.choice([0.25, 1, 6], (2, length)),
    )
    share = {"copy": 0, "variant": 0.15, "cut": 0.05, "moved": 0.05, "stranger": 1}[kind]
    notes = np.arange(length)
    kept = {"cut": np.delete(notes, slice(50, 150)), "moved": np.roll(notes, 120)}.get(kind, notes)
    sides = (random.random(length) < share).astype(int)[kept]
    other = Melody.from_pitches(pitches[sides, kept] + 5, durations=durations[sides, kept])
    return Melody.from_pitches(pitches[0], durations=durations[0]), other


@pytest.mark.parametrize("kind", ["copy", "variant", "cut", "moved", "stranger"])
def test_what_long_pairs_skip_changes_no_score(kind, monkeypatch):
    a, b = long_pair(kind, 1200)
    assert scores(PercentIdentity(), a, [b]) == scores(PercentIdentity(), a, [b, a])[:1]
    pruned = scores(MongeauSankoff(), a, [b, a.excerpt(0, 700), b])
    monkeypatch.setattr(mongeau_sankoff, "_LONG_PAIR", np.inf)
    assert pruned == scores(MongeauSankoff(), a, [b, a.excerpt(0, 700), b])


@pytest.mark.parametrize("length", [1, 63, 64, 65, 300])
def test_common_subsequences_agree_with_biopython(length):
    random = np.random.default_rng(length)
    queries, target = (
        random.integers(4, size=(3, 200), dtype=np.uint8),
        random.integers(5, size=length),
    )
    aligner = PairwiseAligner(match_score=1, mismatch_score=0, gap_score=0)
    expected = [aligner.score(bytes(own + 65), bytes((target + 65).tolist())) for own in queries]
    assert common_lengths(queries, target).tolist() == expected
