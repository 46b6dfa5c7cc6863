"""Which model is the most common in a population, when people may differ in their model.

Random-effects model selection (Stephan et al., 2009, NeuroImage 46, 1004-1017), protected against
the chance that all models are equally common (Rigoux et al., 2014, NeuroImage 84, 971-985).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analysis.arrays import Numbers

GRID_POINTS = 20_000


class Selection(NamedTuple):
    frequency: Numbers  # the expected share of people who follow each model
    exceedance: Numbers  # the chance that a model is the most common
    protected_exceedance: Numbers
    omnibus_risk: float  # the chance that all models are equally common


def select_models(log_evidence: ArrayLike) -> Selection:
    """From [people, models] log evidences, such as -BIC / 2, under a flat Dirichlet prior."""
    evidence = np.asarray(log_evidence, float)
    people, models = evidence.shape
    counts = _dirichlet_counts(evidence)
    equally_common = special.logsumexp(evidence, axis=1).sum() - people * np.log(models)
    risk = float(special.expit(equally_common - _free_energy(evidence, counts)))
    exceedance = _exceedance(counts)
    return Selection(
        counts / counts.sum(), exceedance, (1 - risk) * exceedance + risk / models, risk
    )


def _dirichlet_counts(evidence: Numbers) -> Numbers:
    counts, change = np.ones(evidence.shape[1]), np.inf
    while change > 1e-8:
        updated = 1 + special.softmax(evidence + special.digamma(counts), axis=1).sum(axis=0)
        counts, change = updated, np.abs(updated - counts).max()
    return counts


def _free_energy(evidence: Numbers, counts: Numbers) -> float:
    """The variational bound on the evidence that frequencies differ."""
    log_frequency = special.digamma(counts) - special.digamma(counts.sum())
    divergence = (
        special.gammaln(counts.sum())
        - special.gammaln(counts).sum()
        - special.gammaln(len(counts))
        + (counts - 1) @ log_frequency
    )
    return float(special.logsumexp(evidence + log_frequency, axis=1).sum() - divergence)


def _exceedance(counts: Numbers) -> Numbers:
    """A Dirichlet draw is a set of gamma draws, so integrate over the largest of them."""
    low, high = special.gammaincinv([counts.min(), counts.max()], [1e-12, 1 - 1e-12])
    below = special.gammainc(counts[:, None], np.linspace(low, high, GRID_POINTS))
    between = (below[:, 1:] + below[:, :-1]) / 2
    others = np.array([np.delete(between, k, axis=0).prod(axis=0) for k in range(len(counts))])
    chances: Numbers = (np.diff(below) * others).sum(axis=1)
    return np.asarray(chances / chances.sum())
