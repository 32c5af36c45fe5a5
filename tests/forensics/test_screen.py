from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tunekin import find
from tunekin.core.collection import Collection
from tunekin.core.errors import InputError, InputWarning
from tunekin.core.melody import Melody
from tunekin.core.piece import Piece
from tunekin.evaluation.borrowing import evaluate_borrowing, evaluate_planted
from tunekin.forensics.cases import family_numbers, is_held_out
from tunekin.forensics.comparing import compare
from tunekin.forensics.screening import screen
from tunekin.io.exports.converting import convert
from tunekin.io.index.opening import Index
from tunekin.io.sources import read
from tunekin.measures.passages import filter as first_pass
from tunekin.measures.passages.model import PassageModel
from tunekin.simulation.planting import disguised, plant


@pytest.fixture(scope="module")
def catalogue(invent):
    return Collection.of(invent(seed) for seed in range(600))


@pytest.fixture(scope="module")
def medley(invent, join):
    """Half of it comes from two tunes of the catalogue."""
    parts = invent(7).excerpt(10, 34), invent(1000), invent(511).excerpt(0, 24).transposed(-5)
    return join(*parts, id="medley")


def hits_of(result):
    return [[(hit.melody.id, hit.score) for hit in one.hits] for one in result.queries]


def test_coverage_counts_every_source_however_few_are_listed(medley, catalogue):
    (both,), (one,) = (screen(medley, catalogue, top=top).queries for top in (3, 1))
    assert {hit.melody.id for hit in both.hits if hit.evalue < 0.01} == {"tune7", "tune511"}
    assert one.coverage == both.coverage == pytest.approx(0.5, abs=0.04)
    assert one.share(one.hits[0]) == pytest.approx(0.25, abs=0.03)


def test_the_first_pass_batches_and_threads_change_nothing(medley, catalogue, monkeypatch):
    queries = [medley, catalogue[300].excerpt(5, 25)]
    expected = hits_of(screen(queries, catalogue, top=1, exhaustive=True, threads=1))
    monkeypatch.setattr(first_pass, "_MOST_SCANNED", 250)
    assert hits_of(screen(queries, catalogue, top=1, threads=2)) == expected


def test_evalues_of_unrelated_queries_are_about_right(invent, catalogue):
    queries = [invent(seed) for seed in range(1000, 1100)]
    best = np.array([one.hits[0].evalue for one in screen(queries, catalogue, top=1).queries])
    assert 0.5 < (best < 1).mean() / (1 - np.exp(-1)) < 2
    assert (best < 0.01).sum() <= 3


def test_a_catalogue_full_of_copies_does_not_make_copies_usual(invent):
    random = np.random.default_rng(0)
    copies = [disguised(invent(1), 0.1, random) for _ in range(100)]
    assert screen(invent(1), copies).queries[0].coverage > 0.9


def test_no_variant_outranks_an_exact_copy():
    for screened in screen("builtin:demo", "builtin:demo", top=1).queries:
        found, query = screened.hits[0].melody, screened.query
        assert np.diff(found.pitches).tolist() == np.diff(query.pitches).tolist()


def test_weak_hits_and_tiny_tunes_are_listed_too(invent):
    tunes = [Melody.from_pitches([60], id="one"), Melody.from_pitches([60, 61], id="two")]
    result = screen([invent(1), tunes[0]], tunes)
    assert [len(hits) for hits in hits_of(result)] == [2, 2]
    assert not result.above(0)


def test_an_index_is_never_loaded_whole(cli, tmp_path, monkeypatch):
    assert cli("index", "build", "builtin:demo", "--output", tmp_path / "index").status == 0
    expected = hits_of(screen("builtin:demo#vltava", "builtin:demo"))
    monkeypatch.setattr(first_pass, "_MOST_SCANNED", 10)
    for name in ("columns", "ids"):
        monkeypatch.setattr(Index, name, None)
    assert hits_of(screen("builtin:demo#vltava", tmp_path / "index")) == expected


@pytest.mark.parametrize(("share", "status"), [(0.1, 1), (0.9, 0), (25, 2)])
def test_fail_above_sets_the_exit_status(cli, tmp_path, invent, join, share, status):
    borrowed = read("builtin:demo#vltava")[0].excerpt(0, 24)
    convert(join(borrowed, invent(1, 24)), tmp_path / "new.mid")
    run = cli("screen", tmp_path / "new.mid", "builtin:demo", "--fail-above", share)
    assert run.status == status
    assert ("vltava" in run.out, bool(run.err)) == (status < 2, status > 0)


def test_json_and_the_page(cli, tmp_path):
    arguments = "screen", "builtin:demo#vltava", "builtin:demo", "--top", 3
    rows = cli(*arguments, "--format", "json").json
    assert [row["id"] for row in rows[:1]] == [rows[0]["query"]]
    assert [row["evalue"] for row in rows] == sorted(row["evalue"] for row in rows)
    assert rows[0]["coverage"] == 1
    assert cli(*arguments, "-o", tmp_path / "page.html").status == 0
    assert all(row["id"] in (tmp_path / "page.html").read_text("utf-8") for row in rows)


def test_planting_says_where_the_passage_lies(invent):
    passage = invent(1, 20)
    case = plant(passage, invent(2), np.random.default_rng(0))
    planted = case.melody.excerpt(case.first, case.end)
    assert len(set(planted.pitches - passage.pitches)) == 1
    assert len(set(planted.durations / passage.durations) - {1}) == 1


def test_planted_passages_are_found(catalogue):
    ours, plain = evaluate_planted(catalogue, cases=40, measures=["hamming"]).rows
    assert ours["first"] >= 0.95 > 0.2 > plain["first"]
    assert ours["ends_right"] >= 0.8


def test_a_users_measure_is_ranked_and_its_ties_count_against_it(invent, join):
    class Indifferent:
        def prepare(self, targets):
            return len(targets)

        def score_many(self, query, targets):
            return np.zeros(targets)

    sources = [join(invent(n), id=f"old/case{n}_a") for n in range(3)]
    suspects = [join(invent(9), invent(n, 20), id=f"case{n}_b") for n in (2, 0)]
    rows = evaluate_borrowing(suspects, sources, measures=[Indifferent()]).rows
    assert [(row["method"], row["first"]) for row in rows] == [("screen", 1), ("Indifferent", 0)]
    wrong = evaluate_borrowing(suspects, sources, pairs={"case2_b": "old/case1_a"}).rows
    assert (wrong[0]["cases"], wrong[0]["first"]) == (1, 0)
    with pytest.raises(InputError, match="do not pair"):
        evaluate_borrowing(suspects, sources[1:])


def test_a_trained_model_can_screen(cli, tmp_path, medley, catalogue):
    path = tmp_path / "model.npz"
    assert cli("train", "passages", "builtin:demo", "--cases", 100, "-o", path).status == 0
    assert not np.allclose(PassageModel.load(path).weights, PassageModel.load().weights)
    hits = screen(medley, catalogue, top=2, model=path).queries[0].hits
    assert {hit.melody.id for hit in hits} == {"tune7", "tune511"}


@pytest.mark.parametrize("changed", [0, 0.1])
def test_many_copies_of_one_source_do_not_hide_another(invent, join, catalogue, changed):
    random = np.random.default_rng(0)
    copies = [replace(disguised(invent(7), changed, random), id=f"copy{n}") for n in range(200)]
    query = join(invent(7), invent(511).excerpt(0, 24))
    assert screen(query, [*copies, *catalogue], top=1).queries[0].coverage > 0.9


def test_every_voice_is_screened_and_an_accompaniment_is_named(invent, join, cli, tmp_path):
    piano = replace(join(invent(2, 9), invent(3), id="duet"), metadata={"part": "Piano"})
    duet = Piece((join(invent(1), id="duet"), piano))
    result = screen(Piece((invent(8, 200), invent(3))), [duet, invent(4)], top=1)
    ((hit,),) = (screened.hits for screened in result.queries)
    assert (hit.id, hit.passages[0].voices, hit.melody.voice) == ("duet", (2, 2), 1)
    assert result.queries[0].coverage > 0.9
    assert next(result.to_rows())["target_bars"].startswith("Piano (voice 2, accompaniment): ")
    assert result.to_json()[0]["passages"][0]["target"]["part"] == "Piano"


def test_screen_and_compare_list_every_return_of_a_phrase(invent, join):
    phrase = invent(1, 20)
    thrice = join(phrase, invent(2), phrase.transposed(2), invent(3), phrase.transposed(-5))
    screened = screen(phrase, [thrice, invent(4)]).queries[0].hits[0]
    compared = compare(phrase, thrice, reference="builtin:demo")
    for found in (screened, compared):
        assert {p.transposition for p in found.passages if p.evalue < 0.01} == {0, 2, -5}


def test_repeats_of_a_marginal_passage_count_once(invent, join):
    source = invent(1, 60)
    for notes in range(8, 30):
        phrase = source.excerpt(20, 20 + notes)
        song = join(*(part for n in range(8) for part in (phrase, invent(50 + n, 10))))
        (screened,) = screen(song, source).queries
        if screened.hits[0].evalue < 0.01:
            break
    assert 1e-5 < screened.hits[0].evalue < 0.01
    assert 0 < screened.coverage < 0.15


@pytest.mark.parametrize(("notes", "status"), [(20, 1), (40, 0)])
def test_the_gate_on_length_stops_a_hook_in_a_long_song(cli, tmp_path, invent, join, notes, status):
    convert(join(invent(1, 150), read("builtin:demo#vltava")[0].excerpt(0, 24)), tmp_path / "a.mid")
    gates = "--fail-above", 0.25, "--fail-notes", notes
    assert cli("screen", tmp_path / "a.mid", "builtin:demo", *gates).status == status


def broken_chords(seed):
    random = np.random.default_rng(seed)
    chords = [
        (48, 55, 60, 64),
        (45, 52, 57, 60),
        (41, 48, 53, 57),
        (43, 50, 55, 59),
        (40, 47, 52, 55),
    ]
    bars = np.array(chords)[random.integers(len(chords), size=60)][:, [0, 1, 2, 3, 2, 1]]
    return Melody.from_pitches(bars.ravel(), durations=0.5, id=f"piano{seed}")


def test_two_accompaniments_of_broken_chords_are_no_borrowing():
    found = screen(list(map(broken_chords, range(10))), broken_chords(99))
    assert sum(one.hits[0].evalue < 0.01 for one in found.queries) <= 1


def test_a_copy_of_broken_chords_is_still_a_copy():
    catalogue = list(map(broken_chords, range(20)))
    (screened,) = screen(catalogue[7].transposed(2), catalogue).queries
    assert (screened.hits[0].id, screened.coverage) == ("piano7", 1)


def test_conditions_and_another_measure_apply():
    asked = "builtin:demo#kingsfold", "builtin:demo"
    (one,) = screen(*asked, where=["id!=lazarus/kingsfold"], measure="interval-local").queries
    assert one.hits[0].id.startswith("lazarus/")
    assert "lazarus/kingsfold" not in [hit.id for hit in one.hits]
    assert one.hits[0].score % 1 == 0


def test_a_familys_branches_are_held_out_together():
    assert all(is_held_out(f"{n}_0") == is_held_out(f"{n}_1") for n in range(100))
    assert 10 < sum(is_held_out(f"reel_{n}") for n in range(100)) < 30
    assert family_numbers(["9713_0", "9713_1", "12_0"]).tolist() == [1, 1, 0]


def test_an_index_without_other_voices_is_said_to_be_one():
    old = Path(__file__).parents[1] / "retrieval/index-v1/index"
    with pytest.warns(InputWarning, match="holds only melodies"):
        assert screen("builtin:demo#ode-to-joy/ode-to-joy", old).queries[0].hits[0].id == "tunes#4"
    with pytest.warns(InputWarning, match="holds only melodies"):
        find("abc:EEFG GFED", old)
