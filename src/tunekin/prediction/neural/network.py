"""The network that turns cues into a score for each candidate pitch.

A recurrent layer follows the melody. Attention weighs the earlier moments that resemble this one,
and each votes for what followed it. Every candidate is then scored from its own cues, its votes
and the context. Nothing here knows an absolute pitch, so every key gives the same answer.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from tunekin.algorithms.learning.neural import Array, Node, Tape
from tunekin.core.arrays import Ints
from tunekin.core.collection import Columns
from tunekin.core.features import intervals
from tunekin.prediction.neural.pitch_cues import CANDIDATES, PITCH_CUES, REACH, pitch_cues
from tunekin.prediction.neural.recall import MOMENT_CUES, PROPOSALS, recall
from tunekin.prediction.neural.timing import Timing, rhythm_cues

_RHYTHM_CUES = 77
_NOTE_CUES = _RHYTHM_CUES + CANDIDATES + 2 * PITCH_CUES + MOMENT_CUES
_NOTE, _STATE, _CONTEXT, _MOMENT, _CANDIDATE, _JUDGEMENT = 128, 128, 192, 32, 48, 32
_NOTES_AT_ONCE = 256
_HEADS = 2 * PROPOSALS

SHAPES = {
    "note": (_NOTE_CUES, _NOTE),
    "note_bias": (_NOTE,),
    "drive": (_NOTE, 3 * _STATE),
    "drive_bias": (3 * _STATE,),
    "echo": (_STATE, 3 * _STATE),
    "query": (_STATE, _MOMENT),
    "moment": (MOMENT_CUES, _MOMENT),
    "heads": (_MOMENT, _HEADS),
    "heads_bias": (_HEADS,),
    "context_note": (_NOTE, _CONTEXT),
    "context_state": (_STATE, _CONTEXT),
    "context_recalled": (_HEADS * _MOMENT, _CONTEXT),
    "context_bias": (_CONTEXT,),
    "candidate": (PITCH_CUES, _CANDIDATE),
    "candidate_votes": (2 * _HEADS, _CANDIDATE),
    "candidate_context": (_CONTEXT, _CANDIDATE),
    "candidate_bias": (CANDIDATES, _CANDIDATE),
    "judgement": (_CANDIDATE, _JUDGEMENT),
    "judgement_bias": (_JUDGEMENT,),
    "emphasis": (_CONTEXT, _JUDGEMENT),
    "emphasis_bias": (_JUDGEMENT,),
    "move": (_CONTEXT, CANDIDATES),
    "move_bias": (CANDIDATES,),
}


class Cues(NamedTuple):
    """What the network knows after each note. No row depends on a later note."""

    offsets: Ints
    notes: Array
    candidates: Array
    moments: Array
    proposals: Ints

    @classmethod
    def of(cls, columns: Columns) -> "Cues":
        offsets, pitches, timing = columns.offsets, columns.pitches, Timing.of(columns)
        metred = (np.diff(columns.metre_offsets) > 0)[columns.owners]
        downbeats = (metred & (timing.here.ticks == 0)).astype(np.int64)
        candidates = pitch_cues(offsets, pitches, timing.gaps, downbeats)
        moments, proposals = recall(
            offsets, pitches, columns.onsets, timing.gaps, timing.here.bar_lengths
        )
        taken = intervals(columns).clip(-REACH, REACH) + REACH
        marks = 2 * np.eye(CANDIDATES, dtype=np.float32)
        arrival = np.hstack([marks[taken], candidates[np.arange(len(taken)) - 1, taken]])
        arrival[offsets[:-1]] = 0
        notes = [*rhythm_cues(columns, timing), arrival, candidates[:, REACH], moments[:, 0]]
        return cls(offsets, np.hstack(notes, dtype=np.float32), candidates, moments, proposals)


def initial_weights(random: np.random.Generator) -> dict[str, Array]:
    weights = {
        name: random.normal(0, 0.0 if name.endswith("bias") else shape[0] ** -0.5, shape)
        for name, shape in SHAPES.items()
    }
    weights["emphasis"] *= 0.1
    weights["move"] *= 0.1
    weights["heads_bias"] -= 2
    weights["move_bias"] -= np.abs(np.arange(CANDIDATES) - REACH) / 3
    weights["drive_bias"][_STATE : 2 * _STATE] -= np.linspace(0, 1.5, _STATE)  # Some forget slowly.
    return {name: values.astype(np.float32) for name, values in weights.items()}


def score_candidates(
    tape: Tape, w: Mapping[str, Node], cues: Cues, dropout: Array | None = None
) -> Node:
    """Return log probabilities, up to a constant, by note and candidate.

    ``w`` holds the weights. In training, ``dropout`` scales each note's context.
    """
    return _judge(tape, w, *_follow(tape, w, cues), cues, dropout)


def scores_of_notes(weights: Mapping[str, Array], cues: Cues, spans: Iterable[range]) -> Array:
    """Do as `score_candidates` does for some notes alone, a few at a time, within the cache."""
    tape, w = Tape(remembers=False), {name: Node(values) for name, values in weights.items()}
    followed, scores = _follow(tape, w, cues), []
    for span in spans:
        for first in span[::_NOTES_AT_ONCE]:
            own = slice(first, min(first + _NOTES_AT_ONCE, span.stop))
            notes, states = (Node(node.value[own]) for node in followed)
            some = Cues(cues.offsets, *(values[own] for values in cues[1:]))
            scores.append(_judge(tape, w, notes, states, some, None).value)
    return np.concatenate(scores)


def _follow(tape: Tape, w: Mapping[str, Node], cues: Cues) -> tuple[Node, Node]:
    notes = tape.dense((cues.notes, w["note"]), shifts=(w["note_bias"],), relu=True)
    drives = tape.dense((notes, w["drive"]), shifts=(w["drive_bias"],))
    return notes, tape.recur(drives, w["echo"], cues.offsets)


def _judge(
    tape: Tape, w: Mapping[str, Node], notes: Node, states: Node, cues: Cues, dropout: Array | None
) -> Node:
    query = tape.reshape(tape.dense((states, w["query"])), 1, -1)
    moments = tape.dense((cues.moments, w["moment"]), shifts=(query,), relu=True)
    appeal = tape.dense((moments, w["heads"]), shifts=(w["heads_bias"],))
    shares = tape.attention(appeal, cues.moments[:, :, 0])
    votes = tape.votes(shares, np.tile(cues.proposals, (1, _HEADS // PROPOSALS, 1)), CANDIDATES)
    recalled = tape.reshape(tape.product(shares, moments), -1)

    context = tape.dense(
        (notes, w["context_note"]),
        (states, w["context_state"]),
        (recalled, w["context_recalled"]),
        shifts=(w["context_bias"],),
        relu=True,
    )
    if dropout is not None:
        context = tape.scale(context, dropout)
    setting = tape.reshape(tape.dense((context, w["candidate_context"])), 1, -1)
    candidates = tape.dense(
        (cues.candidates, w["candidate"]),
        (votes, w["candidate_votes"]),
        shifts=(setting, w["candidate_bias"]),
        relu=True,
    )
    judged = tape.dense((candidates, w["judgement"]), shifts=(w["judgement_bias"],), relu=True)
    emphasis = tape.dense((context, w["emphasis"]), shifts=(w["emphasis_bias"],))
    merits = tape.reshape(tape.product(judged, tape.reshape(emphasis, -1, 1)), -1)
    return tape.add(merits, tape.dense((context, w["move"]), shifts=(w["move_bias"],)))


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
