"""Draws from one model's posterior: as many as were asked for, or as convergence needs."""

import math
from typing import Any, NamedTuple

import numpy as np

from analysis.bayes.crossvalidation import LeftOut, leave_people_out
from analysis.bayes.diagnostics import Mixing, mixing
from analysis.bayes.frame import Point
from analysis.bayes.moves import Sample
from analysis.bayes.sampler import Sampler, pooled
from analysis.bayes.settings import Sampling
from analysis.models import Model
from app.progress import Meter

USUAL_DRAWS = (1000, 1000, 2000)  # a chain's first run, and those that follow until it converges
PERSON_DRAWS = 1000  # a chain's draws of people's parameters are thinned to this many


class Posterior(NamedTuple):
    draws: Point  # [chains, draws, ...]
    diverged: Any  # [chains, draws]
    groups_mixing: Mixing
    people_mixing: Mixing
    left_out: LeftOut


def sample_posterior(
    model: Model, sample: Sample, how: Sampling, seed: int, progress: bool
) -> Posterior:
    with Meter(f"{model.name}: warming up", how.warmup * how.chains, progress) as meter:
        sampler = Sampler(model, how.prior, sample, how.chains, seed, meter.advance)
        sampler.warm_up(how.warmup, how.target_accept)
        runs: list[tuple[Any, ...]] = []
        for draws in (how.draws,) if how.draws else USUAL_DRAWS:
            doing = "sampling further, to converge" if runs else "sampling"
            meter.next_stage(f"{model.name}: {doing}", draws * how.chains)
            runs.append(sampler.sample_draws(draws))
            groups, people, diverged = (np.concatenate(x, 1) for x in zip(*runs, strict=True))
            kept = Point(groups, people[:, :: math.ceil(people.shape[1] / PERSON_DRAWS)])
            sampler.learn_mixture(pooled(kept))
            if (groups_mixing := mixing(groups)).good:
                break
        meter.next_stage(f"{model.name}: cross-validating", len(sample.member))
        left_out = leave_people_out(sampler, pooled(groups), np.random.default_rng([seed, 1]))
        people_mixing = mixing(kept.people, tails=False)
    return Posterior(kept, diverged, groups_mixing, people_mixing, left_out)
