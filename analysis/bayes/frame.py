"""Coordinates in which the posterior is nearly a standard normal, learnt during warm-up.

Each person's log-likelihood is approximated by a quadratic. With their group's centre and spread
that gives a normal guess at where they lie, and the sampler moves their standardised distance from
the guess. This is the centred form for what a person's trials settle, the non-centred form for what
they do not, and a blend between. A poor guess costs speed, never correctness.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


class Point(NamedTuple):
    """One state of the hierarchy. Draws of it have further axes in front.

    A sampler has one group, whose axis of length 1 is broadcast over its people.
    """

    groups: Any  # [2 x parameters, groups]: centres, then logarithms of spreads
    people: Any  # [parameters, people]: latent values


class Frame(NamedTuple):
    precision: Any  # [parameters, parameters, people]: the quadratic's curvature
    pull: Any  # [parameters, people]: its slope at 0
    pace: Any  # [parameters, people]: below 1 where a person's posterior has sharp corners
    middle: Any  # [2 x parameters, groups]: the mean of `Point.groups`
    root: Any  # [2 x parameters, 2 x parameters, groups]: a square root of their covariance
    inverse_root: Any


class Guess(NamedTuple):
    """Where people lie, given their groups. With x = (latent - centre) / spread,

    `upper` x - `shift` is about standard normal.
    """

    centre: Array
    spread: Array
    upper: Array  # [parameters, parameters, people], triangular
    shift: Array

    def standardise(self, latent: Array) -> Array:
        return (self.upper * ((latent - self.centre) / self.spread)).sum(axis=1) - self.shift

    def deviations(self, standard: Array) -> Array:
        """x, by back substitution."""
        x = standard[:0]
        for k in reversed(range(len(standard))):
            known = (self.upper[k, k + 1 :] * x).sum(axis=0)
            x = jnp.vstack([(standard[k] + self.shift[k] - known) / self.upper[k, k], x])
        return x


def population_of(groups: Any) -> tuple[Any, Any]:
    """Centres and logarithms of spreads, each [..., parameters, groups]."""
    parameters = groups.shape[-2] // 2
    return groups[..., :parameters, :], groups[..., parameters:, :]


def guess_people(frame: Frame, groups: Array) -> Guess:
    centre, log_spread = population_of(groups)
    spread = jnp.exp(log_spread)
    matrix = jnp.eye(len(centre))[..., None] + spread[:, None] * frame.precision * spread
    slope = spread * (frame.pull - (frame.precision * centre).sum(axis=1))
    # Cholesky's method for everybody at once; LAPACK would be called person by person.
    rest, rows = jnp.concatenate([matrix, slope[:, None]], axis=1), []
    for k in range(len(centre)):
        row = rest[0] * jax.lax.rsqrt(rest[0, 0])
        rest = rest[1:, 1:] - row[1:-1, None] * row[1:]
        rows.append(jnp.pad(row, ((k, 0), (0, 0))))
    solved = jnp.stack(rows)
    return Guess(centre, spread, solved[:, :-1], solved[:, -1])


def first_frame(starts: Point) -> Frame:
    """The non-centred form, from the chains' starting points."""
    _, parameters, people = starts.people.shape
    identity = np.eye(2 * parameters)[..., None]
    return Frame(
        np.zeros((parameters, parameters, people)),
        np.zeros((parameters, people)),
        np.ones((parameters, people)),
        starts.groups.mean(axis=0),
        identity * 0.2,
        identity / 0.2,
    )


def learn_frame(draws: Point, slopes: Any) -> Frame:
    """From [draws, ...] points, and the slopes of people's log-likelihoods at them."""
    _, log_spread = population_of(draws.groups)
    spread = np.exp(log_spread.mean(axis=0))
    precision = _curvature(draws.people / spread, slopes * spread) / spread / spread[:, None]
    pull = slopes.mean(axis=0) + (precision * draws.people.mean(axis=0)).sum(axis=1)
    missed = (slopes - pull + np.einsum("kln,dln->dkn", precision, draws.people)) * spread
    matrix = np.eye(len(spread)) + (precision * spread * spread[:, None]).T
    rough = np.einsum("nkl,dln->dkn", np.linalg.inv(np.linalg.cholesky(matrix)), missed)
    pace = (1 + (rough**2).mean(axis=0)) ** -0.5
    covariance = _covariance(draws.groups, draws.groups)
    identity = np.eye(covariance.shape[-1])
    trust = len(slopes) / (len(slopes) + 5 * len(identity))
    root = np.linalg.cholesky(covariance * (trust + (1 - trust) * identity) + 1e-6 * identity)
    roots = (np.moveaxis(each, 0, -1).copy() for each in (root, np.linalg.inv(root)))
    return Frame(precision, pull, pace, draws.groups.mean(axis=0), *roots)


def _curvature(positions: Any, slopes: Any) -> Any:
    """Regress slopes on positions, and keep the part that curves downwards."""
    scatter = _covariance(positions, positions) + 1e-8 * np.eye(positions.shape[1])
    fitted = -np.linalg.solve(scatter, _covariance(positions, slopes))
    sizes, directions = np.linalg.eigh((fitted + fitted.mT) / 2)
    return np.einsum("nkj,nj,nlj->kln", directions, sizes.clip(0), directions, order="C")


def _covariance(first: Any, second: Any) -> Any:
    """[draws, values, units] twice, to [units, values, values]."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    return np.einsum("dkn,dln->nkl", first, second) / len(first)
