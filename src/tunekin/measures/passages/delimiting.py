"""Where the passages that two melodies share begin and end."""

from functools import cache
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from tunekin.core.arrays import Floats, Ints
from tunekin.measures.passages import chains
from tunekin.measures.passages.background import Profiles
from tunekin.measures.passages.chains import PASSAGE, QUERY_NOTE, QUERY_STEP, TARGET_STEP
from tunekin.measures.passages.tiles import promising_tiles

# Where a passage ends is another question than how rare it is. The next note of a shared scale is
# no evidence but does belong, and a note or two that agree by luck, out of time, do not.
_EXACT_BONUS, _OPENING_BONUS, _MISTIMED_PENALTY = 0.6, 1.0, 2.0
_WIDEST_OPENING = 3
_LOOSE_MARGIN = 2.5  # The evidence that a passage must gain if it is to ignore the rhythm.


class Chain(NamedTuple):
    """One passage as the kernel sees it.

    ``closeness`` grows with every note that agrees. ``evidence`` counts repeats once, and ordinary
    notes hardly at all.
    """

    links: Ints
    closeness: float
    evidence: float

    def spans_all_of(self, query: Profiles) -> bool:
        return self.links[:, QUERY_STEP].sum() + 1 == len(query.traits.pitches)

    @property
    def query_notes(self) -> slice:
        first = self.links[0, QUERY_NOTE] - self.links[0, QUERY_STEP]
        return slice(first, self.links[-1, QUERY_NOTE] + 1)

    def flipped(self) -> "Chain":
        """Return the chain with query and target in each other's place."""
        links, sides = self.links.copy(), slice(QUERY_NOTE, TARGET_STEP + 1)
        links[:, sides] = self.links[:, sides][:, [1, 0, 3, 2]]
        return self._replace(links=links)

    def trace(self) -> Ints:
        """Return the notes side by side, as `Match` holds them."""
        rows: list[tuple[int, int]] = []
        for i, j, up, back in self.links[:, QUERY_NOTE : TARGET_STEP + 1].tolist():
            if not rows:
                rows.append((i - up, j - back))
            for n in range(1, max(up, back)):
                rows.append((i - up + n if n < up else -1, j - back + n if n < back else -1))
            rows.append((i, j))
        return np.array(rows)


def find_chains(query: Profiles, target: Profiles, weights: Floats, floor: float) -> list[Chain]:
    """Return the closest chain and the others whose closeness reaches ``floor``, by evidence.

    Keeping to the rhythm finds the ends best, but would cut up a passage whose rhythm is new.
    """
    strict = _chains(query, target, weights, floor, _MISTIMED_PENALTY)
    if any(chain.spans_all_of(query) for chain in strict):
        return strict
    owners, loose = np.full(len(query.traits.pitches), -1), []
    for number, chain in enumerate(strict):
        owners[chain.query_notes] = number
    replaced: set[int] = set()
    for chain in _chains(query, target, weights, floor, 0):
        overlapped = sorted(set(owners[chain.query_notes].tolist()) - {-1})
        if chain.evidence > _LOOSE_MARGIN + sum(strict[n].evidence for n in overlapped):
            loose.append(chain)
            replaced.update(overlapped)
    found = loose + [chain for number, chain in enumerate(strict) if number not in replaced]
    return sorted(found, key=lambda chain: -chain.evidence)


def closest_chain(query: Profiles, target: Profiles, weights: Floats) -> Chain | None:
    """Return the closest chain. Its closeness can be set against that of any other pair."""
    return next(iter(_chains(query, target, weights, np.inf, 0)), None)


@cache
def _bonuses(mistimed_penalty: float) -> Floats:
    """Return what to add to the weights, to find where passages end."""
    bonuses = np.zeros(chains.WEIGHTS)
    timings = bonuses[chains.TIMING : chains.PITCH].reshape(3, 4)  # By kind of link.
    timings[chains.NEXT, chains.IN_TIME] = _EXACT_BONUS
    timings[:, chains.OPENING] = _OPENING_BONUS
    timings[:, chains.NEARLY : chains.OUT_OF_TIME + 1] = -mistimed_penalty
    return bonuses


def _chains(
    query: Profiles, target: Profiles, weights: Floats, floor: float, mistimed_penalty: float
) -> list[Chain]:
    traits, delimiting = (query.traits, target.traits), weights + _bonuses(mistimed_penalty)
    links, gains = chains.find_chains(
        *traits, delimiting, floor, _WIDEST_OPENING, promising_tiles(*traits)
    )
    sizes = np.bincount(links[:, PASSAGE]).tolist()
    return [
        Chain(
            links[own],
            float(gains[own].sum()),
            chains.evidence_within(*traits, weights, links[own]),
        )
        for own in starmap(slice, pairwise(accumulate(sizes, initial=0)))
    ]
