import numpy as np
import pytest

from tunekin.algorithms.pairwise.gaps import Gaps
from tunekin.algorithms.pairwise.lane_kernel import NO_TURN
from tunekin.algorithms.pairwise.lanes import Aligner, Sequences
from tunekin.algorithms.pairwise.traceback import best_path
from tunekin.core.arrays import Pairs


@pytest.mark.parametrize("mode", ["global", "local", "inside"])
@pytest.mark.parametrize("gaps", [Gaps(9, 2), Gaps(3, 3), Gaps(12, 0)])
@pytest.mark.parametrize("unit", [1, 300])
def test_lone_pairs_score_as_their_best_paths(mode, gaps, unit):
    random, gaps = np.random.default_rng(0), Gaps(unit * gaps.open, unit * gaps.extend)
    for channels, lengths in enumerate([(1, 64, 65), (300, 7, 500), (129, 1, 128)], 1):
        tables = unit * (random.integers(-9, 3, (channels, 6, 6)) + 8 * np.eye(6))
        aligner = Aligner(tables, gaps, mode, period=3)
        query, *targets = (random.integers(6, size=(channels, length)) for length in lengths)
        targets[1] = np.hstack([query[:, ::2], targets[1], query[:, 20:]])  # Gaps across stripes.
        turns = np.array([[[2, NO_TURN]], [[0, 0]], [[1, 2]]])
        found = aligner.score_turned(Sequences.of([query]), Sequences.of(targets), turns)
        for number, target in enumerate(targets):
            tried = [turn for turn in turns[:, 0, number] if turn != NO_TURN]
            scores = [best_path(aligner.cells(query, target, t), gaps, mode).score for t in tried]
            assert found.scores[0, number] == max(scores)
            assert found.turns[0, number] == tried[np.argmax(scores)]


@pytest.mark.parametrize("mode", ["global", "local"])
def test_long_pairs_among_others_score_as_their_best_paths(mode):
    random, gaps = np.random.default_rng(1), Gaps(30, 4)
    aligner = Aligner([random.integers(-9, 3, (6, 6)) + 60 * np.eye(6)], gaps, mode, period=3)
    queries = [random.integers(6, size=(1, length)) for length in (1100, 20)]
    targets = [*queries, *(random.integers(6, size=(1, n)) for n in [1000, *range(1, 70)])]
    turns, sides = random.integers(3, size=(2, 2, 72)), map(Sequences.of, (queries, targets))
    tried = np.empty(turns.shape)
    for (choice, q, t), turn in np.ndenumerate(turns):
        tried[choice, q, t] = best_path(
            aligner.cells(queries[q], targets[t], turn), gaps, mode
        ).score
    winners = np.take_along_axis(turns, tried.argmax(axis=0)[None], 0)[0]
    ours, theirs = sides
    assert np.array_equal(aligner.score_turned(ours, theirs, turns), (tried.max(axis=0), winners))
    pairs = Pairs(*np.indices((2, 72)).reshape(2, -1))
    found = aligner.score_pairs(ours, theirs, pairs, turns.reshape(2, -1).astype(np.uint8))
    assert np.array_equal(found, (tried.max(axis=0).ravel(), winners.ravel()))
