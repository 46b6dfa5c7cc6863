"""Posterior draws as labelled tables, on each parameter's own scale."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.bayes.frame import population_of
from analysis.bayes.groups import Groups
from analysis.bayes.posterior import Posterior
from analysis.bayes.priors import to_parameters
from analysis.bayes.sampler import pooled
from analysis.models import Model

INTERVAL = (0.025, 0.975)
# A centre's prior has an SD of 1. One that keeps most of it has learnt little from the trials.
UNINFORMED_SD = 0.8


class Estimates:
    def __init__(self, model: Model, prior: str, posterior: Posterior, groups: Groups) -> None:
        self.names = [parameter.name for parameter in model.free]
        self.posterior, self.groups = posterior, groups
        draws = pooled(posterior.draws)
        # From here on, arrays are [parameters, draws, groups or people].
        centre, log_spread = (part.swapaxes(0, 1) for part in population_of(draws.groups))
        self.from_prior, self.spread = centre.std(axis=1) > UNINFORMED_SD, np.exp(log_spread)
        self.typical = to_parameters(model, prior, centre, np)
        self.own = to_parameters(model, prior, draws.people.swapaxes(0, 1), np)

    def by_group(self) -> pd.DataFrame:
        """Each group's typical (median) person, and how much its people differ."""
        spread = _summary(self.spread)
        mixing = self.posterior.groups_mixing._asdict()
        return self._long(
            {"group": self.groups.names, "n": self.groups.sizes}
            | _summary(self.typical)
            | {name: mixing[name][: len(self.names)] for name in ("ess_bulk", "ess_tail", "r_hat")}
            | {"spread": spread["mean"], "spread_low": spread["low"], "spread_high": spread["high"]}
            | {"from_prior": self.from_prior}
        )

    def differences(self) -> pd.DataFrame:
        """For every pair of groups, the later one's typical value less the earlier one's."""
        names, tables = np.array(self.groups.names, object), []
        for index, baseline in enumerate(names):
            later = slice(index + 1, None)
            gaps = self.typical[..., later] - self.typical[..., [index]]
            columns = {"group": names[later], "minus": baseline} | _summary(gaps)
            columns["probability_above_zero"] = (gaps > 0).mean(axis=1)
            columns["from_prior"] = self.from_prior[:, later] | self.from_prior[:, [index]]
            tables.append(self._long(columns))
        return pd.concat(tables, ignore_index=True)

    def by_person(self) -> dict[str, Any]:
        """Columns for each parameter: its posterior mean under its own name, then the rest."""
        summary = _summary(self.own)
        return {
            name if kind == "mean" else f"{name}_{kind}": values[index].astype(float)
            for kind, values in summary.items()
            for index, name in enumerate(self.names)
        }

    def draws(self) -> pd.DataFrame:
        """Every draw of the groups' typical values, for contrasts of one's own."""
        chains, draws = self.posterior.draws.groups.shape[:2]
        levels = range(1, chains + 1), range(1, draws + 1), self.groups.names
        index = pd.MultiIndex.from_product(levels, names=["chain", "draw", "group"])
        values = self.typical.reshape(len(self.names), -1).T
        return pd.DataFrame(values, index, self.names).reset_index()

    def _long(self, columns: dict[str, Any]) -> pd.DataFrame:
        """One row for each element of [parameters, groups] columns."""
        columns = {"parameter": np.array(self.names)[:, None]} | columns
        full = np.broadcast_arrays(*columns.values())
        return pd.DataFrame({name: grid.ravel() for name, grid in zip(columns, full, strict=True)})


def _summary(draws: Any) -> dict[str, Any]:
    low, high = np.quantile(draws, INTERVAL, axis=1)
    mean = draws.mean(axis=1, dtype=float)
    return {"mean": mean, "sd": draws.std(axis=1, ddof=1, dtype=float), "low": low, "high": high}
