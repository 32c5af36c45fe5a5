import numpy as np
import pytest

from tunekin.algorithms.graphs.diffusion import diffused, link_weights, spread_from


def chain_among_strangers():
    """Tunes 0 to 5 are a chain of variants. Tune 10, of another family, looks a little like 0."""
    scores = np.random.default_rng(0).normal(size=(60, 60))
    for link in range(5):
        scores[link, link + 1] = 10
    scores[10:16, 10:16], scores[0, 10], scores[0, 3] = 12, 4, 0
    scores = np.triu(scores, 1)
    return (scores + scores.T + 25 * np.eye(60)).astype(np.float32)


def test_a_chain_outranks_a_look_alike_in_the_matrix():
    before = chain_among_strangers()
    after = diffused(before)
    assert set(np.argsort(-after[0])[:6]) == set(range(6))
    assert np.array_equal(after, after.T)
    assert np.array_equal(after.argmax(axis=1), np.arange(60))
    below = np.tril_indices(60, -1)
    assert np.sort(after[below]) == pytest.approx(np.sort(before[below]), abs=0.1)


def test_a_chain_outranks_a_look_alike_in_a_search():
    scores = chain_among_strangers()
    own = link_weights(scores[:1, 1:], np.array([-1]))
    links = link_weights(scores[1:, 1:], np.arange(59))
    (flow,) = spread_from(own, lambda nodes: links[nodes], rounds=4, per_round=5)
    assert flow[2] > flow[9]
    assert scores[0, 3] < scores[0, 10]


@pytest.mark.parametrize("count", [1, 2, 3, 30])
@pytest.mark.parametrize("score", [-8, 0, 25])
def test_equal_scores_stay_finite_and_near(count, score):
    assert diffused(np.full((count, count), score, np.float32)) == pytest.approx(score, abs=0.1)
