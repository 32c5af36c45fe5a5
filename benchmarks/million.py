"""A million melodies: ``python -m benchmarks.million [part ...]``.

The index holds the 15,308 Meertens tunes, and generated melodies for the rest. ``build`` leaves it
in the system's temporary folder (940 MB), where ``speed``, ``patterns`` and ``recall`` use it.
``excerpts`` needs no index.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import meertens
from benchmarks.alignment_speed import Opal
from benchmarks.generated import Generated
from benchmarks.harness import best_time, cpu_seconds, data, peak_megabytes, show
from tunekin.core.collection import Collection
from tunekin.engine.ranking import Ranker
from tunekin.evaluation.conditions import in_random_keys, without_phrase_marks
from tunekin.filtering.occurrences import places_of
from tunekin.io.index.opening import open_index
from tunekin.io.sources import read
from tunekin.io.storage.tables import read_labels
from tunekin.measures.learned.measure import LearnedMeasure
from tunekin.measures.registry import interval_local
from tunekin.retrieval.indexing import build_index
from tunekin.retrieval.searching import Searcher
from tunekin.simulation.degrading import as_sung

MILLION = 1_000_000
INDEX = Path(tempfile.gettempdir(), "tunekin-million")


def plain(melodies):
    return without_phrase_marks(in_random_keys(melodies))


def build():
    training = plain(meertens.tunes())
    real = Collection.of([*plain(read(data("mtc-ann.zip"))), *training])
    families = read_labels(training.ids, data("mtc-train-families.csv"))
    models = training.take([n for n, family in enumerate(families) if family is None])
    Generated(real, models, len(real) + 1).take([len(real)])  # Compiles the generator.
    rows = []
    for size in (MILLION // 10, MILLION):
        melodies, began = Generated(real, models, size), cpu_seconds()
        build_index(melodies, INDEX, force=True)
        seconds = cpu_seconds() - began
        rows.append(
            {
                "melodies": size,
                "seconds": round(seconds, 1),
                "microseconds_a_melody": round(1e6 * seconds / size),
                "bytes_a_melody": open_index(INDEX).bytes_on_disk // size,
                "peak_MB": round(peak_megabytes()),
                "seconds_to_open": best_time(lambda: open_index(INDEX)),
            }
        )
    show("Building the index, generating the melodies included", rows)


def _queries(count, purpose="test"):
    """One tune from each of some families. The default measure never saw the test ones."""
    index, ids = open_index(INDEX), []
    for kind in meertens.KINDS:
        one_each = {family: id for id, family in meertens.held_out_ids()[purpose, kind].items()}
        ids += list(one_each.values())[: count // 2]
    return in_random_keys(index.take([index.position(id) for id in ids]), seed=1)


def speed():
    index, tunes, random = read(INDEX), _queries(20), np.random.default_rng(0)
    searcher, some = Searcher(index), tunes[::4]
    kinds = {
        "a whole tune": list(tunes),
        "12 written notes": [tune.excerpt(0, 12) for tune in some],
        "25 sung notes": [as_sung(tune.excerpt(0, 25), random, 0.7) for tune in some],
    }
    seconds = {
        kind: best_time(lambda own=own: [searcher.search(q, threads=1).to_json() for q in own])
        for kind, own in kinds.items()
    }
    # pyopal's time is linear in the melodies, so every tenth gives a tenth of it.
    memory, tenth, rows = peak_megabytes(), index.take(np.arange(0, len(index), 10)), []
    for kind, queries in kinds.items():
        opal = Opal(interval_local().prepare(Collection.of([*queries, *tenth])))
        ours, theirs = seconds[kind], 10 * opal.seconds(range(len(queries)))
        each = [round(1e3 * total / len(queries)) for total in (ours, theirs)]
        rows.append({"query": kind, "ms": each[0], "pyopal ms": each[1], "ratio": theirs / ours})
    show(f"Top 10 of {len(index):,} with alignments, one thread; peak {memory:.0f} MB", rows)


def patterns():
    """The scan has the intervals in memory as bytes, and narrows its matches step by step."""
    index, tunes, rows = read(INDEX), _queries(20), []
    parts = (index[first : first + 50_000].columns for first in range(0, len(index), 50_000))
    rises = np.concatenate([_marked_rises(columns) for columns in parts])

    def scan(steps):
        found = np.flatnonzero(rises[: len(rises) - len(steps) + 1] == steps[0])
        for place, step in enumerate(steps[1:], 1):
            found = found[rises[found + place] == step]
        return len(found)

    def look_up(steps):
        return sum(len(found.rows) for found in places_of(steps, index))

    for notes in (6, 9, 13):
        asked = [np.diff(tune.pitches[:notes]).tolist() for tune in tunes[::2]]
        counts = list(map(look_up, asked))
        assert counts == list(map(scan, asked))
        ours, theirs = (
            best_time(lambda f=f, own=asked: list(map(f, own)), repeats=n)
            for f, n in ((look_up, 3), (scan, 1))
        )
        times = {"ms": 1e3 * ours / len(asked), "NumPy ms": 1e3 * theirs / len(asked)}
        rows.append(
            {
                "notes": notes,
                "median places": int(np.median(counts)),
                **times,
                "ratio": theirs / ours,
            }
        )
    show(f"Every place of a run of intervals in {len(index):,} melodies", rows)


def _marked_rises(columns):
    rises = np.diff(columns.pitches, prepend=0).astype(np.int8)
    rises[columns.offsets[:-1]] = -128
    return rises


def excerpts():
    """Loosely played passages of the longest piano pieces, which lie among the Meertens tunes."""
    pieces, random = read(data("piano.zip")), np.random.default_rng(0)
    long = pieces.take(np.argsort(-pieces.lengths, kind="stable")[:40])
    firsts = random.integers(long.lengths - 45).tolist()
    passages = [piece.excerpt(first, first + 45) for piece, first in zip(long, firsts, strict=True)]
    queries = in_random_keys(Collection.of(as_sung(own, random, 0.7) for own in passages))
    tunes, rows = Collection.of([*meertens.tunes(), *pieces]), []
    for name, exhaustive in (("default", None), ("exhaustive", True)):
        hits = Searcher(tunes, exhaustive=exhaustive).search(queries, threads=1)
        rows.append(
            {"search": name, "own piece in the top 10": sum(h.id == h.query.id for h in hits)}
        )
    show(
        f"{len(queries)} excerpts of 45 notes; {len(pieces)} piano pieces among {len(tunes):,}",
        rows,
    )


class _OneScan(Ranker):
    """Keeps the exhaustive scores of its one batch of queries, which take minutes."""

    scanned = None

    def _all(self, queries, prepared):
        self.scanned = self.scanned or super()._all(queries, prepared)
        return self.scanned


def _average_precision(ranking, itself, relatives):
    right = np.isin([position for position in ranking.positions if position != itself], relatives)
    return (np.cumsum(right) / np.arange(1, len(right) + 1))[right].sum() / len(relatives)


def recall():
    index, queries, measure = open_index(INDEX), _queries(64), LearnedMeasure()
    family_of = {index.position(row["id"]): row["family"] for row in meertens.labels()}
    selves = [index.position(id) for id in queries.ids]
    kin = [[p for p, f in family_of.items() if f == family_of[s] and p != s] for s in selves]
    rankers = {
        "exhaustive": _OneScan(index, measure, True, True),
        "cascade": Ranker(index, measure, True, False),
    }
    wanted = [
        {p for p, evalue in zip(r.positions, r.evalues, strict=True) if evalue < 0.01} - {itself}
        for r, itself in zip(rankers["exhaustive"].rank(queries, 10), selves, strict=True)
    ]
    rows = []
    for name, ranker in rankers.items():
        found = [
            w & set(r.positions) for w, r in zip(wanted, ranker.rank(queries, 10), strict=True)
        ]
        precisions = list(map(_average_precision, ranker.rank(queries, 100), selves, kin))
        rows.append(
            {
                "search": name,
                "top-10 hits with E < 0.01": sum(map(len, found)),
                "recall": sum(map(len, found)) / sum(map(len, wanted)),
                "MAP of the top 100": float(np.mean(precisions)),
            }
        )
    show(
        f"{len(queries)} held-out tunes against {len(index):,}; peak {peak_megabytes():.0f} MB",
        rows,
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("build", "speed", "patterns", "recall", "excerpts"):
        if part not in ("build", "excerpts") and not INDEX.exists():
            sys.exit("run the part named build first")
        globals()[part]()
