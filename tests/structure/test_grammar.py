import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from tunekin.core.encodings import ENCODINGS
from tunekin.core.melody import Melody
from tunekin.io.sources import read
from tunekin.structure.ccm import ConstituentContextModel as CCM
from tunekin.structure.charts import best_binary_tree, binary_posteriors, inside_outside
from tunekin.structure.grammar import Grammar, sentences, train_grammar, words

WORKED = [np.array(s) + 1 for s in ([0, 2, 4], [0, 2, 4, 5], [0, 2, 0, 2], [0, -1, 0, 2])]
corpora = st.lists(
    st.lists(st.integers(0, 3), min_size=1, max_size=6).map(np.array), min_size=1, max_size=6
)


def all_trees(first, end, flat=False):
    """Yield each tree as ``{span: cut}``. The cut is None for a node that is not split."""
    if flat or end - first == 1:
        yield {(first, end): None}
    for cut in range(first + 1, end):
        for left in all_trees(first, cut, flat):
            for right in all_trees(cut, end, flat):
                yield {(first, end): cut} | left | right


def posteriors(chart):
    flat, _ = binary_posteriors(chart.ravel(), np.array([len(chart) - 1]))
    return flat.reshape(chart.shape)


@pytest.mark.parametrize("count", range(1, 7))
def test_inside_outside_equals_brute_force(count):
    random = np.random.default_rng(count)
    spans, flats = random.normal(0, 3, (2, count + 1, count + 1))
    splits = random.normal(0, 3, (count + 1,) * 3)
    trees = list(all_trees(0, count, flat=True))
    scores = [
        sum(
            spans[i, j] + (splits[i, j, k] if k else flats[i, j] * (j - i > 1))
            for (i, j), k in tree.items()
        )
        for tree in trees
    ]
    expected = np.zeros_like(spans)
    for tree, score in zip(trees, scores, strict=True):
        expected[*np.array(list(tree)).T] += np.exp(score - logsumexp(scores))
    inside, found = inside_outside(spans, np.exp(splits), flats)
    assert inside == pytest.approx(logsumexp(scores))
    assert found == pytest.approx(expected, abs=1e-10)


@given(corpora)
def test_inside_scores_and_best_trees_equal_brute_force(strings):
    for chart in CCM.fit(strings, iterations=3).charts(strings):
        count = len(chart) - 1
        scores = [sum(chart[span] for span in tree) for tree in all_trees(0, count)]
        inside = binary_posteriors(chart.ravel(), np.array([count]))[1]
        assert inside == pytest.approx(logsumexp(scores))
        assert chart[*best_binary_tree(chart).T].sum() == pytest.approx(max(scores))
        assert posteriors(chart).sum() == pytest.approx(2 * count - 1)


@pytest.mark.parametrize(
    ("iterations", "expected"),
    [
        (1, [0.458945, 0.221650, 0.543403, 0.353938, 0.422064]),
        (20, [0.296209, 0.269661, 0.570347, 0.272669, 0.591114]),
    ],
)
def test_the_worked_posteriors(iterations, expected):
    found = posteriors(CCM.fit(WORKED, iterations=iterations).charts(WORKED)[2])
    assert found[[0, 1, 2, 0, 1], [2, 3, 4, 3, 4]] == pytest.approx(expected, abs=1e-6)


@given(corpora)
def test_the_objective_never_falls(strings):
    assert (np.diff(CCM.fit(strings, iterations=15).objectives) > -1e-8).all()


def test_the_objective_is_the_generative_models():
    """For one string of two tokens there is one tree, so the likelihood can be written out."""
    model = CCM.fit([np.array([0, 1])], iterations=1)
    # The yields 0, 1 and 0 1 are constituents once, and the empty yield a distituent thrice.
    # Three contexts belong to the constituents, and three to the empty spans.
    expected = 0.0
    for counts in ([[1, 1, 1, 0], [0, 0, 0, 3]], [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]]):
        smoothed = np.add(counts, [[2], [8]])
        expected += (smoothed * np.log(smoothed / smoothed.sum(axis=1, keepdims=True))).sum()
    assert model.objectives[0] == pytest.approx(expected)


RULES = {
    "sentence": [["noun phrase", "verb phrase"]],
    "noun phrase": [[0, 1], [2, 1], [3], [0, 7]],
    "verb phrase": [[4, "noun phrase"], [5], [6, "noun phrase"], [8, "sentence"]],
}


def derive(symbol, random, tokens, spans):
    if symbol not in RULES:
        tokens.append(symbol)
        return
    first = len(tokens)
    for part in RULES[symbol][random.integers(len(RULES[symbol]))]:
        derive(part, random, tokens, spans)
    if len(tokens) - first > 1:
        spans.add((first, len(tokens)))


def test_a_planted_grammar_is_recovered():
    random, planted = np.random.default_rng(0), [([], set()) for _ in range(600)]
    for tokens, spans in planted:
        derive("sentence", random, tokens, spans)
    strings = [np.array(tokens) for tokens, _ in planted]
    trees = CCM.fit(strings[:500]).parse(strings[500:])
    assert [set(map(tuple, tree.tolist())) for tree in trees] == [s for _, s in planted[500:]]


def test_unseen_yields_and_contexts_get_the_added_counts_alone():
    [chart] = CCM.fit(WORKED).charts([np.array([9, 8, 1, 7])])
    assert chart[1, 3] == pytest.approx(2 * np.log(2 / 8))


def test_segments_are_normalised_to_their_first_pitch():
    columns = read(Melody.from_pitches([60, 62, 67, 64, 72])).columns
    for encoding, expected in ("first-pitch", ["0 2", "0 -3 5"]), ("interval", ["^ +2", "^ -3 +8"]):
        strings = sentences(columns, np.array([0, 2]), encoding)
        assert [words(string, encoding) for string in strings] == expected


@pytest.mark.parametrize("encoding", ["first-pitch", *ENCODINGS])
def test_a_saved_grammar_parses_alike(encoding, tmp_path):
    tunes = read("builtin:demo")[:6]
    grammar = train_grammar(tunes, encoding=encoding, iterations=3)
    grammar.save(tmp_path / "grammar.npz")
    loaded = Grammar.load(tmp_path / "grammar.npz")
    assert loaded.trees(tunes) == grammar.trees(tunes)
    assert loaded.to_json() == grammar.to_json()


def test_train_and_parse_commands(cli, tmp_path):
    model = tmp_path / "grammar.npz"
    trained = cli("train", "grammar", "builtin:demo", "-o", model, "--top", 5, "--format", "json")
    assert len(trained.json["constituents"]) == 5
    [found] = cli("parse", "abc:CDEC", "--method", "ccm", "--model", model, "--format", "json").json
    assert len(found["spans"]) == 3
    assert "kind grammar" in cli("segment", "abc:CDEC", "--model", model).err
