from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tunekin.core.collection import Collection
from tunekin.core.errors import InputError
from tunekin.core.melody import Melody
from tunekin.engine import ranking
from tunekin.filtering import cascade
from tunekin.filtering.occurrences import places_of
from tunekin.filtering.shortlists import best
from tunekin.io.index import drafts
from tunekin.io.sources import read
from tunekin.measures.learned.measure import LearnedMeasure
from tunekin.retrieval.indexing import build_index, remove_from_index
from tunekin.retrieval.searching import Searcher, search
from tunekin.simulation.degrading import as_played, as_sung

DEMO = read("builtin:demo")
QUERIES = [
    DEMO[id] for id in ("twinkle/twinkle-twinkle", "lazarus/kingsfold", "emperor/emperors-hymn")
]


@pytest.fixture(scope="module")
def crowd():
    """The demo tunes among random walks: enough for the cascade, with a short shortlist."""
    rng, scale = np.random.default_rng(0), np.array([0, 2, 4, 5, 7, 9, 11])
    walks = []
    for number in range(4_200):
        steps = rng.integers(-2, 3, rng.integers(8, 30)).cumsum().clip(-12, 12)
        pitches, durations = (
            60 + 12 * (steps // 7) + scale[steps % 7],
            rng.choice([1, 1, 2], len(steps)),
        )
        walk = Melody.from_pitches(pitches, durations=durations, id=f"walk{number}")
        walks.append(replace(walk, metadata={"shelf": "odd" if number % 2 else "even"}))
    return Collection.of([*walks[:2000], *DEMO, *walks[2000:]])


@pytest.fixture(scope="module")
def index(crowd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowd")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drafts, "SEGMENT_MELODIES", 1_010)
        build_index(Collection.of([Melody.from_pitches([1], id="gone"), *crowd]), folder)
    remove_from_index(folder, ["gone"])
    return folder


def significant(hits):
    return {(hit.query.id, hit.id): hit.evalue for hit in hits if hit.evalue < 0.01}


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 30), st.sampled_from([1, 700]))
def test_best_agrees_with_a_stable_sort(values, count, copies):
    scores = np.tile(np.array(values, np.float32), copies)
    assert best(scores, count).tolist() == sorted(np.argsort(-scores, kind="stable")[:count])


@pytest.fixture(params=["scanned", "seeded"])
def either_way(request, monkeypatch):
    if request.param == "seeded":
        monkeypatch.setattr(cascade, "_SEEDED_A_CANDIDATE", 1)
        monkeypatch.setattr(cascade, "_GATHERING_COST", 1)


def walk(seed, notes):
    steps = np.random.default_rng(seed).integers(-5, 6, notes)
    return 48 + np.abs(steps.cumsum() % 48 - 24)


def test_a_long_piece_loses_nothing_by_its_length(crowd, either_way):
    long = Melody.from_pitches(walk(0, 6_000), durations=1 + walk(1, 6_000) % 2, id="long")
    sieve, random = LearnedMeasure().filter(Collection.of([long, *crowd])), np.random.default_rng(0)
    excerpts = [as_played(long.excerpt(at, at + 90), random) for at in range(0, 5_900, 590)]
    assert [found.tolist() for found in sieve.candidates(excerpts, 1)] == [[0]] * len(excerpts)


def test_copies_take_one_place_and_come_together(crowd, either_way):
    tune = QUERIES[1]
    copies = [replace(tune.transposed(n % 12), id=f"copy{n}") for n in range(30)]
    rows = Collection.of([*copies, *crowd])
    (found,) = LearnedMeasure().filter(rows).candidates([tune], 40)
    assert (found[:30].tolist(), len(found)) == (list(range(30)), 30 + 40)


def test_the_order_of_the_rows_changes_no_shortlist(crowd, either_way):
    queries = [*QUERIES, QUERIES[0].excerpt(0, 17), Melody.from_pitches([60, 62, 64])]
    shuffled = crowd.take(np.random.default_rng(0).permutation(len(crowd)))
    first, second = (
        [
            sorted(rows.fingerprints[found])
            for found in LearnedMeasure().filter(rows).candidates(queries, 20)
        ]
        for rows in (crowd, shuffled)
    )
    assert first == second


def test_each_passage_of_a_long_query_gets_its_own_candidates(crowd, either_way):
    sources = [DEMO[id] for id in ("silent-night", "mantovana/vltava", "emperor/emperors-hymn")]
    pitches = np.concatenate(
        [[*walk(n, 100), *tune.pitches[4:28]] for n, tune in enumerate(sources)]
    )
    gaps = np.concatenate([[*np.ones(100), *tune.onset_gaps[4:28] / 40_320] for tune in sources])
    found = (
        LearnedMeasure()
        .filter(crowd)
        .passage_candidates(Melody.from_pitches(pitches, durations=gaps), 16, 3)
    )
    assert {tune.id for tune in sources} <= set(crowd.take(found).ids)
    assert len(found) < 150


@pytest.fixture(scope="module")
def leaps(tmp_path_factory):
    """Rows of several cells, with steps too wide for the words, in an index with a gap."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("leaps")
    pitches = [
        rng.choice([0, 50, 52, 53, 60, 69, 127], count) for count in rng.integers(1, 700, 30)
    ]
    rows = Collection.of(Melody.from_pitches(own, id=str(n)) for n, own in enumerate(pitches))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drafts, "SEGMENT_MELODIES", 12)
        build_index(rows, folder)
    remove_from_index(folder, ["0", "17"])
    return rows.take(np.delete(np.arange(30), [0, 17])), read(folder)


@given(st.integers(0, 9_000), st.lists(st.sampled_from([True, True, False]), max_size=11))
def test_places_are_those_of_a_plain_scan(leaps, first, known):
    taken = np.diff(leaps[0].columns.pitches)[first : first + len(known)].tolist()
    steps = [step if fixed else None for step, fixed in zip(taken, known, strict=False)]
    expected = [
        (row, note)
        for row, tune in enumerate(leaps[0])
        for own in [np.diff(tune.pitches).tolist()]
        for note in range(len(tune) - len(steps))
        if all(step in (None, own[note + n]) for n, step in enumerate(steps))
    ]
    for rows in leaps:
        found = [place for batch in places_of(steps, rows) for place in zip(*batch, strict=True)]
        assert found == expected


def test_the_cascade_keeps_what_a_full_scan_finds(crowd, index, monkeypatch, either_way):
    monkeypatch.setattr(ranking, "SHORTLIST", 1)
    expected = significant(search(QUERIES, crowd, top=2, exhaustive=True))
    assert len(expected) == 2 * len(QUERIES)
    for source in (crowd, index):
        assert significant(search(QUERIES, source, top=2)) == pytest.approx(expected, rel=0.02)


def test_a_collection_too_large_to_hold_is_scanned_in_slices(crowd, index, monkeypatch):
    expected = search(QUERIES[0], crowd, exhaustive=True).to_json()
    monkeypatch.setattr(ranking, "MOST_HELD", 100)
    monkeypatch.setattr(ranking, "_SLICE", 1_500)
    assert search(QUERIES[0], index, exhaustive=True).to_json() == expected


def test_odd_queries_pass_the_cascade(index):
    searcher, tune = Searcher(index), DEMO["silent-night"]
    sung = as_sung(tune.excerpt(4, 30), np.random.default_rng(0), 0.7)
    twice = Melody.from_pitches(
        np.tile(tune.pitches, 2), durations=np.tile(tune.durations, 2) / 40_320
    )
    for query in (sung, twice, tune.excerpt(20, 33)):
        assert searcher.search(query, top=1)[0].id == tune.id
    assert len(searcher.search("abc:C")) == 10
    assert len({hit.id for hit in searcher.search(tune, top=150)}) == 150


@pytest.mark.parametrize("measure", ["default", "interval-local"])
def test_the_cascade_can_be_turned_on(cli, index, measure):
    arguments = "search", "builtin:demo#kingsfold", index, "--where", "shelf!=odd", "--top", 3
    arguments += "--measure", measure, "--format", "json"
    full, filtered = (cli(*arguments, flag).json for flag in ("--exhaustive", "--no-exhaustive"))
    assert [hit["id"] for hit in full[:2]] == [hit["id"] for hit in filtered[:2]]
    assert full[0]["id"] == "lazarus/kingsfold"


def test_only_melodies_that_meet_the_conditions_are_hits(index):
    hits = search(QUERIES[0], index, where={"shelf": "odd"}, exhaustive=False)
    assert [int(hit.id.removeprefix("walk")) % 2 for hit in hits] == [1] * 10


def test_an_index_with_seeds_of_another_version_is_still_filtered(monkeypatch):
    monkeypatch.setattr(ranking.Ranker, "_shortlist", lambda self, top: 1)
    kept = Path(__file__).parent / "index-v1/index"
    assert (
        search("builtin:demo#ode-to-joy/ode-to-joy", kept, top=1, exhaustive=False)[0].id
        == "tunes#4"
    )


def test_a_contour_finds_the_tune_that_opens_with_it(cli):
    first, second = cli(
        "search", "contour:*RURURD drdrdrd", "builtin:demo", "--top", 2, "--format", "json"
    ).json
    assert (first["id"], first["score"]) == ("twinkle/twinkle-twinkle", 0.5)
    assert first["evalue"] < 0.01
    assert first["evalue"] <= second["evalue"]
    assert search("contour:*UD", DEMO)[0].evalue > 1


@pytest.mark.parametrize("code", ["", "*", "*UXD", "U*D", "U" * 200])
def test_a_bad_contour_is_refused(code):
    with pytest.raises(InputError, match="contour:"):
        search(f"contour:{code}", DEMO)


@pytest.mark.parametrize("top", [3, 40])
def test_a_batch_on_any_threads_gets_what_its_queries_get_alone(crowd, top):
    class OneByOne(LearnedMeasure):
        pass

    random = np.random.default_rng(0)
    queries = [*DEMO[::3], DEMO[0].excerpt(0, 9), as_sung(DEMO[1], random, 0.5)]
    searcher = Searcher(crowd, measure=OneByOne())
    alone = [row for query in queries for row in searcher.search(query, top=top).to_json()]
    for threads in (1, 3):
        together = Searcher(crowd, measure=LearnedMeasure()).search(
            queries, top=top, threads=threads
        )
        assert [{**row, "query": ""} for row in together.to_json()] == [
            {**row, "query": ""} for row in alone
        ]
