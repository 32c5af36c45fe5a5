"""Multiple alignment against MAFFT and Needleman-Wunsch, and profile search.

python -m benchmarks.alignment [motifs] [experts] [profiles] [strays] [commands] [speed]
"""

import sys
import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from Bio.Align import PairwiseAligner

from benchmarks.harness import best_time, cpu_seconds, data, peak_megabytes, run_command, show
from benchmarks.mafft import mafft
from tunekin.alignment.aligning import align, find_scoring, group_families
from tunekin.alignment.columns import columns_of
from tunekin.alignment.multiple import Scheme, align_columns
from tunekin.alignment.strays import find_strays
from tunekin.core.arrays import offsets_of
from tunekin.core.collection import Collection
from tunekin.core.encodings import PITCH_CLASS
from tunekin.core.errors import InputWarning
from tunekin.core.melody import Melody
from tunekin.evaluation.alignment import evaluate_alignment
from tunekin.evaluation.conditions import in_random_keys, without_phrase_marks
from tunekin.evaluation.retrieval import ranking_quality
from tunekin.io.exports.converting import convert
from tunekin.io.sources import read
from tunekin.io.storage.tables import read_table
from tunekin.retrieval.profiles import search_profile
from tunekin.retrieval.searching import Searcher

LETTERS = "CdDeEFgGaAbB"
MAFFTS_INPUT = "interval-global"
"""The measure that sees what MAFFT is given: intervals, with no rhythm or metre."""


def annotated():
    return without_phrase_marks(in_random_keys(read(data("mtc-ann.zip"))))


def families():
    return group_families(annotated(), data("mtc-ann-families.csv"))


def motifs():
    names = "posterior", "iterative", "iterative+shifts", "consistency", "progressive", "star"
    intervals = partial(align_columns, scoring=find_scoring(MAFFTS_INPUT), scheme=Scheme())
    methods = {"mafft": mafft, "posterior, intervals alone": intervals}
    methods |= {name: Scheme.from_name(name) for name in names}
    totals, by_family, tests = evaluate_alignment(
        annotated(),
        data("mtc-ann-motifs.csv"),
        labels=data("mtc-ann-families.csv"),
        methods=methods,
    ).tables
    theirs = sum(row["mafft"] for row in by_family.rows)
    rows = [
        {
            **row,
            "times_mafft": row["total"] / theirs,
            "families_at_least_equal": sum(r[row["method"]] >= r["mafft"] for r in by_family.rows),
        }
        for row in totals.rows
    ]
    show("Motif sum of pairs, 26 families, random keys (targets 1.10 and 22)", rows)
    show("Against MAFFT", [row for row in tests.rows if "mafft" in row["methods"]])


def expert_pairs():
    """Savage and Chiba give pitch classes alone. Each note takes the octave nearest the last."""
    column = "Full note sequence (aligned)"
    rows = [row[column].replace(" ", "") for row in read_table(data("savage-aligned-pairs.csv"))]
    for pair in zip(rows[::2], rows[1::2], strict=True):
        classes = [[LETTERS.index(letter) for letter in row if letter != "-"] for row in pair]
        places = [place for row in pair for place, letter in enumerate(row) if letter != "-"]
        tunes = (Melody.from_pitches(60 + np.unwrap(notes, period=12)) for notes in classes)
        offsets = offsets_of([len(notes) for notes in classes])
        yield Collection.of(tunes), columns_of(np.array(places), offsets)


def needleman_wunsch(pair, **scores):
    aligner = PairwiseAligner(mode="global", **scores)
    return aligner.align(*("".join(LETTERS[p % 12] for p in m.pitches) for m in pair))[0].indices.T


def experts():
    scoring = find_scoring("default")
    plain = partial(needleman_wunsch, match_score=1, mismatch_score=-1)
    aligners = {
        "tunekin, random keys": lambda pair: align_columns(
            in_random_keys(pair, seed=len(pair[0])), scoring, Scheme()
        ),
        "Needleman-Wunsch, common tonic": partial(plain, gap_score=-1),
        "the same, gaps (2, 1)": partial(plain, open_gap_score=-2, extend_gap_score=-1),
        "MAFFT, common tonic": partial(mafft, encoding=PITCH_CLASS),
        "MAFFT, intervals": mafft,
    }
    pairs, rows = list(expert_pairs()), []
    for name, aligner in aligners.items():
        scores = []
        for pair, reference in pairs:
            found, right = (
                {tuple(notes) for notes in columns.tolist() if min(notes) >= 0}
                for columns in (aligner(pair), reference)
            )
            scores.append(2 * len(found & right) / (len(found) + len(right)))
        # Every third pair served to set the constants for close variants.
        unseen = np.delete(scores, np.s_[::3]).mean()
        row = {"mean_f1": np.mean(scores), "held_out": unseen, "exact": scores.count(1)}
        rows.append({"aligner": name, **row})
    show(f"Agreement with {len(pairs)} expert alignments, on paired notes", rows)


def profiles():
    """Every second member of a family is the query. The others are sought among strangers."""
    groups = families().values()
    distractors = without_phrase_marks(
        in_random_keys(read(f"{data('mtc-train.zip')}#NLB07*")[:3000])
    )
    sought = [(n, tune) for n, family in enumerate(groups) for tune in family[1::2]]
    targets = Collection.of([*(tune for _, tune in sought), *distractors])
    owners = np.array([n for n, _ in sought] + [-1] * len(distractors))
    searchers = {"pair scores": Searcher(targets, neighbours=False), "search": Searcher(targets)}

    def precision(hit, family):
        ranks = np.zeros(len(targets))
        ranks[hit.found.positions] = np.arange(len(hit.found.positions), 0, -1)
        return ranking_quality(ranks, owners == family).map

    scores = defaultdict(list)
    for n, family in enumerate(groups):
        scores["profile"].append(precision(search_profile(family[::2], targets, top=500)[0], n))
        for name, searcher in searchers.items():
            hits = searcher.search(family[::2], top=500)
            singles = [precision(hit, n) for hit in hits if hit.rank == 1]
            scores[f"best single query, {name}"].append(max(singles))
            scores[f"mean single query, {name}"].append(np.mean(singles))
    rows = [{"query": name, "map": np.mean(values)} for name, values in scores.items()]
    show(f"{len(sought)} held-out members among {len(targets):,} tunes", rows)


def strays():
    groups, flags = list(families().values()), []
    for number, family in enumerate(groups):
        for step in range(1, 5):
            mixed = Collection.of([*family, groups[number - step][step]])
            flags.append(find_strays(mixed))
    row = {
        "strays_flagged": np.mean([flagged[-1] for flagged in flags]),
        "members_flagged": np.concatenate([flagged[:-1] for flagged in flags]).mean(),
    }
    show(f"One tune of another family added, {len(flags)} times", [row])
    random, rows = np.random.default_rng(0), []
    for name in ("builtin:irish", "builtin:essen#han*", "builtin:essen#erk*"):
        tunes = read(name)
        drawn = [align(tunes.take(random.permutation(len(tunes))[:28])) for _ in range(5)]
        scores = {
            "flagged": [family.is_stray.mean() for family in drawn],
            "stability": [family.stability.probabilistic.mean() for family in drawn],
            "conservation": [family.conservation.mean() for family in drawn],
        }
        rows.append({"tunes": name} | {key: np.mean(values) for key, values in scores.items()})
    show("28 random tunes, five times", rows)


def large_family(count=500):
    """No real family is so large: vary the members of one, by changing and dropping notes."""
    family, random, tunes = max(families().values(), key=len), np.random.default_rng(0), []
    for number in range(count):
        parent = family[number % len(family)]
        kept = random.random(len(parent)) > 0.05
        pitches = parent.pitches + random.choice([-2, 0, 2], len(parent), p=[0.05, 0.9, 0.05])
        notes = pitches[kept], parent.onsets[kept], parent.durations[kept]
        tunes.append(Melody(*notes, id=str(number), metres=parent.metres))
    return in_random_keys(Collection.of(tunes))


def commands():
    """A process a family on both sides, and then with each side's start-up taken off.

    MAFFT's start-up is its time for a family of two short tunes.
    """
    groups = list(families().values())
    tiny = Collection.of(tune.excerpt(0, 4) for tune in groups[0][:2])
    theirs = best_time(lambda: [mafft(family) for family in groups], repeats=1)
    their_work = theirs - len(groups) * best_time(lambda: mafft(tiny))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        books = [Path(folder, f"{number}.abc") for number in range(len(groups))]
        for family, book in zip(groups, books, strict=True):
            convert(family, book)
        for measure in MAFFTS_INPUT, "default":
            options = "--measure", measure, "--threads", 1, "--output", Path(folder, "a.fasta")
            run_command("align", books[0], *options)  # Compiles, if need be.
            began = cpu_seconds()
            for book in books:
                run_command("align", book, *options)
            ours = cpu_seconds() - began
            work = best_time(lambda m=measure: [align(f, measure=m, threads=1) for f in groups])
            rows += [
                {
                    "measure": measure,
                    "timed": timed,
                    "tunekin": a,
                    "mafft": b,
                    "times_faster": b / a,
                }
                for timed, a, b in (("processes", ours, theirs), ("no start-up", work, their_work))
            ]
    show("Processor seconds for the 26 families", rows)


def speed():
    rows = []
    unrelated = read(f"{data('mtc-train.zip')}#NLB07*")[:500]
    for name, tunes in ("one family", large_family()), ("unrelated songs", unrelated):
        began = cpu_seconds()
        family = align(tunes, threads=1)
        aligned = cpu_seconds()
        family.to_newick()
        times = {"align": aligned - began, "tree_and_bootstrap": cpu_seconds() - aligned}
        rows.append({"melodies": f"{len(tunes)}, {name}", **times, "peak_mb": peak_megabytes()})
    show("Processor seconds for 500 melodies (targets a minute and 1 GB)", rows)


def long_pieces(count, length):
    """Copies of a medley of songs, with a tenth of the notes changed and some dropped."""
    random, songs = np.random.default_rng(0), annotated().columns
    for number in range(count):
        kept = np.flatnonzero(random.random(length) > 0.03)
        slips = random.choice([-2, 0, 2], len(kept), p=[0.05, 0.9, 0.05])
        pitches, durations = songs.pitches[kept] + slips, songs.durations[kept]
        yield Melody(pitches, np.cumsum(durations) - durations, durations, id=str(number))


def long():
    align(list(long_pieces(3, 1100)))  # Loads the kernels.
    rows = []
    for count, length in (10, 300), (10, 3000), (41, 6000):
        pieces, began = in_random_keys(Collection.of(long_pieces(count, length))), cpu_seconds()
        found = align(pieces, threads=1).to_json()
        row = {"melodies": count, "notes": length, "seconds": cpu_seconds() - began}
        rows.append(row | {"columns": len(found["columns"]), "peak_mb": peak_megabytes()})
    show("Processor seconds for long related pieces, with the tree", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    for part in motifs, experts, profiles, strays, commands, speed, long:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
