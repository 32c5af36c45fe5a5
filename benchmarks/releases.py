"""This checkout beside an older one, on the same files in the same run, on one thread.

``python -m benchmarks.releases OLDER_CHECKOUT [job ...]``
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import tunekin
from benchmarks import meertens
from benchmarks.alignment import long_pieces
from benchmarks.harness import data, show
from tunekin.evaluation.conditions import in_random_keys

_TIMER = """
import sys, time, warnings, tunekin
from tunekin import *
warnings.simplefilter("ignore")
call, repeats, times = sys.argv[1], int(sys.argv[2]), []
given = [read(name) for name in sys.argv[3:]]
for _ in range(repeats):
    began = time.process_time()
    eval(call)
    times.append(time.process_time() - began)
print(min(times) if repeats > 1 else time.process_time())
"""
_COMPARE = "compare(*given, reference='builtin:demo', threads=1).to_json()"
_MOTIFS, _PREDICT = "motifs(*given, threads=1)", "predict(*given, threads=1)"
_FRESH = "first search", "first compare"
JOBS = {
    "first search": ("search(*given).to_json()", "builtin:demo#vltava", "builtin:demo"),
    "first compare": (_COMPARE, "builtin:demo#vltava", "builtin:demo#hatikvah"),
    "compare 10,000 notes": (_COMPARE, "one.mid", "other.mid"),
    "align 10 of 3,000": ("align(*given, threads=1).to_json()", "family"),
    "motifs, Dutch": (_MOTIFS, "dutch.abc"),
    "motifs, Irish": (_MOTIFS, "irish.abc"),
    "motifs, one piece": (_MOTIFS, "piece.mid"),
    "predict, Dutch": (_PREDICT, "dutch.abc"),
    "predict, Irish": (_PREDICT, "irish.abc"),
    "predict, one piece": (_PREDICT, "piece.mid"),
    "screen 300 in 5,000": ("screen(*given, threads=1).to_json()", "dutch.abc", "catalogue.abc"),
}


def _write_inputs():
    random, songs, piano = (
        np.random.default_rng(0),
        meertens.tunes(),
        tunekin.read(data("piano.zip")),
    )
    irish, drawn = tunekin.read("builtin:irish"), random.permutation(len(songs))
    one, other = in_random_keys(tunekin.Collection.of(long_pieces(2, 10_300)))
    inputs = {
        "dutch.abc": songs.take(drawn[:300]),
        "catalogue.abc": songs.take(drawn[300:5_300]),
        "irish.abc": irish.take(random.permutation(len(irish))[:300]),
        "piece.mid": piano[int(piano.lengths.argmax())].plain(),
        "one.mid": one,
        "other.mid": other,
    }
    for name, melodies in inputs.items():
        tunekin.convert(melodies, name)
    tunekin.convert(list(long_pieces(10, 3_000)), "family", to="midi")


def _seconds(checkout, job):
    """A fresh job counts its whole process, with nothing compiled. Of the others, the best run."""
    call, *sources = JOBS[job]
    settings = {"PYTHONPATH": str(checkout / "src"), "OPENBLAS_NUM_THREADS": "1"}
    if job in _FRESH:
        settings["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=".")
    line = [sys.executable, "-c", _TIMER, call, "1" if job in _FRESH else "3", *sources]
    return float(subprocess.check_output(line, env=os.environ | settings))


def main(older, *wanted):
    checkouts, rows = (Path(older).resolve(), Path(__file__).resolve().parents[1]), []
    jobs = [job for job in JOBS if not wanted or any(word in job for word in wanted)]
    os.environ["TUNEKIN_DATA"] = str(data("."))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        _write_inputs()
        for job in jobs:
            then, now = (_seconds(checkout, job) for checkout in checkouts)
            rows.append({"job": job, "older s": then, "this s": now, "ratio": then / now})
    show("Processor seconds", rows)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
