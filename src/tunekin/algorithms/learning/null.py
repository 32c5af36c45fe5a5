"""How the scores of unrelated pairs are spread, far into the tail, given what is known of a pair.

This is a peaks-over-threshold model. The threshold, and the logarithm of the scale of the excess
over it, are linear in the covariates. An excess of ``y`` scales is passed with probability
``exp(-((1 + y) ** shape - 1) / shape)``: a shape of 1 is the exponential tail of local alignment
scores, 2 is close to a normal tail, and towards 0 it is a power law.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tunekin.core.arrays import Floats
from tunekin.core.errors import InputError

_LEAST_PEAKS = 20
_BODY_STEPS = 24
_SHAPES = 0.85, 1.7
"""A shape that varies stays in this range, since few pairs show what it is at the extremes."""
_SLOPE_PENALTY = 300
_FARTHEST_SEEN, _BEND = 11, 6
"""Past a chance of ``exp(-11)``, a shape that varies gives way to a normal tail. A heavy one is
owed to faint relatives among the pairs, and would make even a copy look like chance."""


@dataclass(frozen=True, eq=False)
class Null:
    """The chance that an unrelated pair reaches a score.

    Examples
    --------
    >>> scores = np.random.default_rng(0).exponential(size=50_000)
    >>> null = Null.fit(scores, np.empty((50_000, 0)))
    >>> print(np.log(null.pvalues([1.0, 8.0], np.empty((2, 0)))).round())
    [-1. -8.]
    """

    threshold: Floats
    log_scale: Floats
    shape: float
    share: float
    """The share of unrelated pairs that pass the threshold."""
    body: Floats
    """Quantiles of the scores under the threshold, in scales, from the lowest up to zero."""
    shape_slopes: Floats | None = None
    """What the covariates add to the shape, if it is not the same for all pairs."""

    @classmethod
    def fit(
        cls,
        scores: ArrayLike,
        covariates: ArrayLike,
        *,
        share: float = 0.02,
        one_shape: bool = True,
    ) -> Self:
        """Fit the scores of unrelated pairs. ``covariates`` has a row for each.

        It takes about a million pairs to let the shape of the tail vary with them too.
        """
        scores, terms = np.asarray(scores, np.float64), _with_constant(covariates)
        threshold = _quantile_regression(terms, scores, 1 - share)
        excess = scores - terms @ threshold
        peaks = excess > 1e-9
        if peaks.sum() < _LEAST_PEAKS:
            raise InputError("too few unrelated pairs to learn what chance looks like")
        log_scale, shape, slopes = _fit_tail(terms[peaks], excess[peaks], one_shape)
        share = float(peaks.mean())
        body = np.quantile(excess / np.exp(terms @ log_scale), 1 - _body_shares(share))
        return cls(threshold, log_scale, shape, share, np.append(body[:-1].clip(max=0), 0), slopes)

    def pvalues(self, scores: ArrayLike, covariates: ArrayLike) -> Floats:
        """Return the chance of each score or a better one. One score may serve for all rows."""
        threshold, scale = self.threshold_and_scale(covariates)
        excess = (np.asarray(scores) - threshold) / scale
        under = np.interp(excess, self.body, np.log(_body_shares(self.share)))
        if self.shape_slopes is None:
            return np.exp(under - _hazard(excess.clip(min=0), self.shape))
        shapes = (self.shape + _with_constant(covariates) @ self.shape_slopes).clip(*_SHAPES)
        surprises = _hazard(excess.clip(min=0), shapes) - under
        return np.exp(-surprises - (surprises - _FARTHEST_SEEN).clip(min=0) ** 2 / _BEND)

    def threshold_and_scale(self, covariates: ArrayLike) -> tuple[Floats, Floats]:
        terms = _with_constant(covariates)
        return terms @ self.threshold, np.exp(terms @ self.log_scale)

    def to_json(self) -> dict[str, Any]:
        return {
            k: np.asarray(value).tolist() for k, value in vars(self).items() if value is not None
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        threshold, log_scale, body = (
            np.array(stored[k]) for k in ("threshold", "log_scale", "body")
        )
        slopes = np.array(stored["shape_slopes"]) if "shape_slopes" in stored else None
        return cls(threshold, log_scale, stored["shape"], stored["share"], body, slopes)


def _with_constant(covariates: ArrayLike) -> Floats:
    rows = np.asarray(covariates, np.float64)
    return np.concatenate([np.ones((*rows.shape[:-1], 1)), rows], axis=-1)


def _body_shares(share: float) -> Floats:
    return np.geomspace(1, share, _BODY_STEPS)


def _hazard(excess: Floats, shape: float | Floats) -> Floats:
    return ((1 + excess) ** shape - 1) / shape


def _whitening(terms: Floats) -> Floats:
    """Return a change of basis that makes the terms orthonormal, and drops redundant ones."""
    values, vectors = np.linalg.eigh(terms.T @ terms / len(terms))
    kept = values > 1e-11 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept])


def _quantile_regression(terms: Floats, scores: Floats, quantile: float) -> Floats:
    """Minimise the pinball loss, with its corner rounded so that a gradient method can."""
    from scipy.optimize import minimize

    basis = _whitening(terms)
    white = terms @ basis
    residuals = scores - white @ (white.T @ scores / len(scores))
    start = scores - residuals + np.quantile(residuals, quantile)
    unit = residuals.std() or 1.0

    def loss(weights: Floats) -> tuple[float, Floats]:
        errors = scores / unit - white @ weights
        size = np.hypot(errors, 0.02)
        slopes = (2 * quantile - 1) + errors / size
        return ((2 * quantile - 1) * errors + size).mean(), -(white.T @ slopes) / len(scores)

    found = minimize(loss, white.T @ start / len(scores) / unit, jac=True, method="BFGS")
    return basis @ found.x * unit


def _fit_tail(
    terms: Floats, excess: Floats, one_shape: bool
) -> tuple[Floats, float, Floats | None]:
    """Return the coefficients of the log scale, the shape and its slopes, by maximum likelihood."""
    from scipy.optimize import minimize

    basis = _whitening(terms)
    white, size = terms @ basis, basis.shape[1]
    varying = white[:, :0] if one_shape else white

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_scales, slopes = white @ parameters[:size], parameters[size + 1 :]
        shapes = (parameters[size] + varying @ slopes).clip(0.05)
        scaled = excess / np.exp(log_scales)
        logs, hazards = np.log1p(scaled), _hazard(scaled, shapes)
        powers = 1 + shapes * hazards
        by_scale = 1 - (powers - shapes + 1) * scaled / (1 + scaled)
        by_shape = (powers * logs - hazards) / shapes - logs
        total = (
            log_scales + hazards - (shapes - 1) * logs
        ).sum() + _SLOPE_PENALTY * slopes @ slopes
        gradient = (
            by_scale @ white,
            [by_shape.sum()],
            by_shape @ varying + 2 * _SLOPE_PENALTY * slopes,
        )
        return total / len(excess), np.concatenate(gradient) / len(excess)

    start = white.mean(axis=0) * np.log(excess.mean()), [1.0], np.zeros(varying.shape[1])
    bounds = [(None, None)] * size + [(0.05, 2.5)] + [(None, None)] * varying.shape[1]
    found = minimize(loss, np.concatenate(start), jac=True, bounds=bounds, method="L-BFGS-B").x
    return (
        basis @ found[:size],
        float(found[size]),
        None if one_shape else basis @ found[size + 1 :],
    )
