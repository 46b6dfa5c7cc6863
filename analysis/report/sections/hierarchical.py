"""Hierarchical Bayesian fits."""

from collections.abc import Iterator

import pandas as pd

from analysis.bayes import notes
from analysis.bayes.figures import figure_name, figures_of
from analysis.bayes.fit import BayesFit, fit_bayes
from analysis.bayes.predictive import REPLAYS
from analysis.data import Dataset
from analysis.report import fits
from analysis.report.material import Material
from analysis.report.numbers import interval, number, p_value
from analysis.report.parts import Notes, Part, Picture, Section, Table

PRIORS = {"weak": "weakly informative priors", "hbayesdm": "the priors of hBayesDM"}
CAPTIONS = {
    "group": "Each group’s typical parameters under {}. Grey ones come mostly from the prior.",
    "predictive": f"Predictive check of {{}}. The fitted participants played {REPLAYS} times "
    "over, making their own choices from the first trial on.",
}
LONG = 30  # rows, past which a table is folded


def section(material: Material) -> Section:
    return Section("Hierarchical fits", fits.for_each_kind(material, _modelling))


def _modelling(material: Material, data: Dataset) -> Iterator[Part]:
    models, reasons = fits.choose_models(material, data)
    yield Notes(reasons, "Models that do not apply")
    if not any(model.free for model in models):
        return
    fit = fit_bayes(
        data, models, material.sampling, material.seed, material.scheduler, material.progress
    )
    yield Notes(notes.unconverged(fit), "These fits have not converged")
    yield _method(fit, material.seed)
    yield fits.explain("hierarchical", models)
    yield Notes([*notes.on_convergence(fit), *notes.caveats(fit)], "Before you report these fits")
    yield _diagnostics(fit.tables["diagnostics"])
    yield f"{notes.LEFT_OUT} {notes.on_comparison(fit)}"
    yield _comparison(fit.tables["comparison"])
    yield _groups(fit.tables["group"])
    if len(fit.groups.names) > 1:
        yield _differences(fit.tables["differences"])
    yield from notes.on_predictions(fit)
    for model in models:
        for kind, figure in figures_of(fit, model.name).items():
            yield Picture(figure_name(kind, model.name), CAPTIONS[kind].format(model.name), figure)
    for name in ("fits", "predictive"):
        yield Table(f"hierarchical_{name}", "", fit.tables[name])


def _method(fit: BayesFit, seed: int) -> str:
    how, groups = fit.sampling, len(fit.groups.names)
    within = f"each of {groups} groups" if groups > 1 else "one group"
    draws = fit.tables["draws"].groupby("model")["draw"].max()
    length = " to ".join(dict.fromkeys(f"{n:,}" for n in (draws.min(), draws.max())))
    if groups > 1 and not how.draws:  # a group that ran on is thinned to the others' length
        length = f"at least {draws.min():,}"
    return (
        f"Participants’ parameters were taken to be normally distributed, on an unbounded scale, "
        f"within {within}, with {PRIORS[how.prior]}. The posterior was sampled by Hamiltonian "
        f"Monte Carlo in NumPyro, alternating with an importance-resampling step for each "
        f"participant: {how.chains} chains of {length} "
        f"draws after {how.warmup:,} of warm-up (seed {seed}). Estimates are posterior means "
        "with central 95% intervals, and a group’s typical value is that of its median member."
    )


def _model(row: pd.Series) -> dict[str, str]:
    return {"Model": row.model if row.converged else f"{row.model} (not converged)"}


def _diagnostics(table: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        _model(row) | {"Passed": "yes" if row.passed else "no", "Finding": row.advice}
        for row in table.itertuples()
    )
    caption = "Diagnostics of the sampling and the cross-validation."
    return Table("hierarchical_diagnostics", caption, table, shown, folded=True, grouped=1)


def _comparison(table: pd.DataFrame) -> Table:
    titles = {"elpd": "elpd", "behind_best": "Behind the best", "above_chance": "Above chance"}
    shown = pd.DataFrame(
        _model(row)
        | {
            f"{title} (SE)": f"{number(row[name], 1)} ({number(row[f'{name}_se'], 1)})"
            for name, title in titles.items()
        }
        for _, row in table.iterrows()
    )
    caption = "Leave-one-participant-out cross-validation. A higher elpd is better."
    return Table("hierarchical_comparison", caption, table, shown)


def _estimate(row: pd.Series, title: str) -> dict[str, str]:
    found = {title: number(row.mean), "95% interval": interval(row.low, row.high, 1, 2)}
    return found | {"Mostly the prior": "yes" if row.from_prior else ""}


def _groups(table: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        _model(row)
        | {"Parameter": row.parameter, "Group": row.group, "n": row.n}
        | _estimate(row, "Typical value")
        | {"R-hat": number(row.r_hat, 3), "Effective draws": number(row.ess_bulk, 0)}
        for row in table.itertuples()
    )
    return Table("hierarchical_group", "Group estimates.", table, shown, len(table) > LONG, 2)


def _differences(table: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        _model(row)
        | {"Parameter": row.parameter, "Groups": f"{row.group} − {row.minus}"}
        | _estimate(row, "Difference")
        | {"Probability above 0": p_value(row.probability_above_zero)}
        for row in table.itertuples()
    )
    caption = "Differences between groups’ typical values, with no correction for their number."
    return Table("hierarchical_differences", caption, table, shown, len(table) > LONG, 2)
