"""Fit the weights of the grouping rules to the trees in themes.txt, and print them for rules.py."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.harness import data
from tunekin.core.collection import Collection
from tunekin.io.sources import parse_file, read
from tunekin.structure.charts import inside_outside
from tunekin.structure.learned import shipped_segmenter
from tunekin.structure.rules import Weights, rule_scores, surfaces
from tunekin.structure.trees import as_tree, spans_from_starts

SONGS = 40
SHRINKAGE = 0.5
FORBIDDEN = -100


def themes():
    """Yield each theme's melody and tree."""
    for line in Path(__file__).with_name("themes.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        title, metre, unit, key, text = line.split("; ")
        abc = f"X:1\nM:{metre}\nL:{unit}\nK:{key}\n{re.sub('[{}]', '', text)}\n"
        [piece] = parse_file(title, "theme.abc", abc.encode())
        count, opened, spans = 0, [], []
        for sign in re.findall("[-{}A-Ga-g]", text):
            if sign == "{":
                opened.append(count)
            elif sign == "}":
                spans.append((opened.pop(), count))
            else:
                count += -1 if sign == "-" else 1
        assert count == len(piece.melody) and not opened, title
        yield piece.melody, as_tree(spans, count)


def examples():
    """Yield melody, tree, and whether the tree is complete. Songs have only their phrases."""
    for number, (melody, tree) in enumerate(themes()):
        yield melody, tree, True
        if number % 2:
            yield replace(melody, metres=()), tree, True
    songs = [song for song in read(f"{data('mtc-train.zip')}#NLB07*0_01") if len(song) <= 50]
    for song in songs[:SONGS]:
        yield song, as_tree(spans_from_starts(song.phrase_starts, len(song)), len(song)), False


def penalties(tree, complete):
    """Scores for spans and for flat groups that rule out every tree but this one.

    A group of three parts or more may be made binary in any way. Unless the tree is
    complete, anything may happen inside its smallest groups.
    """
    firsts, ends = np.indices((tree[0][1] + 1,) * 2)
    spans, flats = np.zeros(firsts.shape), np.zeros(firsts.shape)
    for first, end in tree:
        crossing = ((firsts < first) & (first < ends) & (ends < end)) | (
            (first < firsts) & (firsts < end) & (end < ends)
        )
        around = (firsts <= first) & (end <= ends) & (ends - firsts > end - first)
        spans[crossing], flats[around] = FORBIDDEN, FORBIDDEN
        if complete and not any(first <= a and b <= end and b - a < end - first for a, b in tree):
            within = (first <= firsts) & (ends <= end) & (ends - firsts < end - first)
            spans[within] = FORBIDDEN
    return spans, flats


def fit(examples):
    columns = Collection.of(melody for melody, _, _ in examples).columns
    phrases = shipped_segmenter().probabilities(columns)
    limits = [penalties(tree, complete) for _, tree, complete in examples]

    def loss(values):
        weights, total = Weights(*values.tolist()), SHRINKAGE * values @ values / 2
        for surface, (bad_spans, bad_flats) in zip(
            surfaces(columns, phrases, weights), limits, strict=True
        ):
            spans, splits, flats = rule_scores(surface, np.arange(len(bad_spans)), weights)
            total += inside_outside(spans, splits, flats)[0]
            total -= inside_outside(spans + bad_spans, splits, flats + bad_flats)[0]
        return total

    best = minimize(loss, np.array(Weights()), method="L-BFGS-B", options={"maxiter": 20})
    return Weights(*best.x.round(2).tolist())


if __name__ == "__main__":
    for name, value in fit(list(examples()))._asdict().items():
        print(f"    {name}: float = {value}")
