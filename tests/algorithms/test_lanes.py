import os
import subprocess
import sys

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st

from tunekin.algorithms.pairwise import lanes
from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.lane_kernel import NO_TURN
from tunekin.algorithms.pairwise.lane_vectors import LANES
from tunekin.algorithms.pairwise.lanes import Aligner, Sequences
from tunekin.algorithms.pairwise.traceback import best_path
from tunekin.core.arrays import Pairs
from tunekin.core.errors import InputError

MODES = ["global", "local", "inside"]


def biopython_score(query, target, table, gaps, mode):
    if not len(query) or not len(target):  # Biopython refuses empty sequences.
        skipped = {"local": 0, "inside": len(query), "global": len(query) + len(target)}[mode]
        return -(gaps.open + (skipped - 1) * gaps.extend) if skipped else 0
    letters = "".join(chr(0x100 + n) for n in range(len(table)))
    aligner = PairwiseAligner(mode="local" if mode == "local" else "global")
    aligner.substitution_matrix = substitution_matrices.Array(letters, 2, np.array(table, float))
    aligner.open_gap_score, aligner.extend_gap_score = -gaps.open, -gaps.extend
    if mode == "inside":
        aligner.end_insertion_score = 0
    return aligner.score(*("".join(letters[n] for n in side) for side in (query, target)))


def random_sequences(rng, count, symbols, longest):
    return [rng.integers(symbols, size=rng.integers(longest + 1)) for _ in range(count)]


def score_of_trace(trace, cells, gaps):
    total, last = 0.0, None
    for i, j in trace:
        kind = (i < 0, j < 0)
        total += -(gaps.extend if kind == last else gaps.open) if any(kind) else cells[i, j]
        last = kind
    return total


@pytest.mark.parametrize("mode", MODES)
@given(
    seed=st.integers(0, 10**6),
    symbols=st.sampled_from([2, 5, 31, 32, 70]),
    scale=st.sampled_from([1, 9, 300, 0.37]),
    extend=st.integers(0, 3),
    extra=st.integers(0, 5),
)
def test_scores_and_paths_equal_biopython(mode, seed, symbols, scale, extend, extra):
    rng = np.random.default_rng(seed)
    table = rng.integers(-6, 7, (symbols, symbols)) * scale
    gaps = Gaps((extend + extra) * scale, extend * scale)
    queries, targets = (random_sequences(rng, n, symbols, 24) for n in (2, 5))
    aligner = Aligner([table], gaps, mode)
    scores = aligner.score(Sequences.of(queries), Sequences.of(targets))
    for query, row in zip(queries, scores, strict=True):
        for target, score in zip(targets, row, strict=True):
            expected = pytest.approx(biopython_score(query, target, table, gaps, mode), abs=1e-3)
            cells = table[np.ix_(query, target)]
            path = best_path(cells, gaps, mode)
            assert score == expected
            assert path.score == expected
            assert score_of_trace(path.trace, cells, gaps) == expected
            if mode != "local":
                assert [i for i in path.trace[:, 0] if i >= 0] == list(range(len(query)))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [2, 3, 130, 700])
def test_near_copies_stay_exact_past_one_and_two_bytes(mode, length):
    rng = np.random.default_rng(length)
    table, gaps = np.where(np.eye(4), 100, -20), Gaps(30, 5)
    tune = rng.integers(4, size=length)
    targets = [np.delete(tune, rng.integers(length, size=n % 3)) for n in range(70)]
    queries = [tune, tune[:1], tune[::-1]]
    scores = Aligner([table], gaps, mode).score(Sequences.of(queries), Sequences.of(targets))
    for n in (0, 1, 35, 68):
        expected = [biopython_score(query, targets[n], table, gaps, mode) for query in queries]
        assert scores[:, n].tolist() == expected


@pytest.mark.parametrize("mode", MODES)
def test_channels_add_and_each_pair_takes_its_best_turn(mode):
    rng = np.random.default_rng(1)
    tables = [rng.integers(-9, 10, shape) for shape in ((36, 36), (5, 5))]
    queries, targets = (
        [rng.integers([[36], [5]], size=(2, rng.integers(1, 30))) for _ in range(n)]
        for n in (3, 80)
    )
    turns, gaps = rng.integers(12, size=(2, 3, 80)), Gaps(7, 2)
    aligner = Aligner(tables, gaps, mode, period=12)
    scores, winners = aligner.score_turned(Sequences.of(queries), Sequences.of(targets), turns)
    for (q, t), score in np.ndenumerate(scores):
        (pitches, others), options = targets[t], []
        for turn in turns[:, q, t]:
            cells = tables[0][np.ix_(queries[q][0], pitches // 12 * 12 + (pitches + turn) % 12)]
            cells = cells + tables[1][np.ix_(queries[q][1], others)]
            assert np.array_equal(aligner.cells(queries[q], targets[t], turn), cells)
            options.append(best_path(cells, gaps, mode).score)
        assert score == max(options)
        assert winners[q, t] == turns[np.argmax(options), q, t]


@pytest.mark.parametrize("gaps", [Gaps(4, 1), Gaps(3, 3), Gaps(5, 0)])
@pytest.mark.parametrize("count", [1, 20])
def test_the_simpler_recurrences_are_exact_in_bytes(gaps, count):
    rng, table = np.random.default_rng(count), np.where(np.eye(3), 9, -2)
    queries, targets = random_sequences(rng, count, 3, 60), random_sequences(rng, 1100, 3, 50)
    scores = Aligner([table], gaps, "local").score(Sequences.of(queries), Sequences.of(targets))
    for q, t in zip(rng.integers(count, size=200), rng.integers(1100, size=200), strict=True):
        assert scores[q, t] == biopython_score(queries[q], targets[t], table, gaps, "local")


def test_symbols_outside_the_table_are_refused():
    with pytest.raises(InputError, match="symbols that the tables do not"):
        Aligner([np.eye(2)], Gaps(1, 1), "local").score(Sequences.of([[0]]), Sequences.of([[2]]))


def test_a_plain_processor_and_the_other_lane_count_get_the_same_scores(tmp_path):
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    script = f"""
import sys, pytest
from llvmlite import binding
binding.get_host_cpu_features = lambda: {{"avx512bw": {LANES == 32}}}
from tunekin.algorithms.pairwise.lane_vectors import LANES
assert LANES != {LANES}
sys.exit(pytest.main([{__file__!r}, "-p", "no:cacheprovider", "-k", "near_copies or best_turn"]))
"""
    run = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | plain, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("count", [2, 300])
def test_chosen_pairs_score_and_trace_as_they_do_among_all(mode, count, monkeypatch):
    monkeypatch.setattr(lanes, "_PACKED_AT_ONCE", 1)
    rng, gaps = np.random.default_rng(count), Gaps(7, 2)
    tables = [rng.integers(-9, 10, shape) for shape in ((36, 36), (5, 5))]
    queries, targets = (
        Sequences.of([rng.integers([[36], [5]], size=(2, rng.integers(1, 40))) for _ in range(n)])
        for n in (9, count)
    )
    turns = rng.choice(np.array([*range(12), *[NO_TURN] * 6], np.uint8), (3, 9, count))
    aligner, pairs = Aligner(tables, gaps, mode, period=12), Pairs(*np.nonzero(turns[0] % 2))
    expected = [part[pairs] for part in aligner.score_turned(queries, targets, turns)]
    found = aligner.score_pairs(queries, targets, pairs, turns[:, *pairs])
    assert np.array_equal(found, expected)
    traces, offsets = aligner.trace_pairs(queries, targets, pairs, found.turns)
    for trace, q, t, turn in zip(np.split(traces, offsets[1:-1]), *pairs, found.turns, strict=True):
        cells = aligner.cells(queries[q], targets[t], turn)
        assert np.array_equal(trace, best_path(cells, gaps, mode).trace)
