"""Linear and binomial mixed models, through `glmm`, with Type II Wald tests.

A full factorial model is fitted as one mean for each cell that has data. That is the same model as
R's `y ~ a * b * block`, but it bears empty cells, and a contrast is simply a row of weights.
"""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import glmm
import numpy as np
import pandas as pd
from scipy import linalg

MOST_SLOPES = 6  # past this many blocks, a covariance of slopes is slow to fit and always singular

LINEAR = "linear mixed model with a random intercept"
RANDOM_EFFECTS = {
    "block": "a random intercept and a random slope for each block",
    "trend": "a random intercept and a random linear slope over blocks",
    "1": "a random intercept",
}
NO_VARIANCE = "the variance between participants was estimated as zero (a singular fit)"


class NotComputable(Exception):
    """The data cannot support a statistic. The message says why, to follow 'because'."""


@dataclass(frozen=True, eq=False)
class CellMeans:
    """A fitted model. `cells` has the factors' levels for each of the `means`."""

    cells: pd.DataFrame
    cell_of_row: np.ndarray
    means: np.ndarray
    covariance: np.ndarray
    name: str
    linear_fit: Any = None  # None where the means are log odds
    remarks: tuple[str, ...] = ()
    simplified: bool = False  # fuller random effects were tried first

    @property
    def logit(self) -> bool:
        return self.linear_fit is None

    def terms(self) -> Iterator[tuple[str, float, int]]:
        """Each term with its Type II Wald chi-square and df. With df 0 it cannot be tested.

        The statistic is how much nearer to the cell means, in the metric of their covariance, the
        term brings a model of all the terms that do not contain it, as in car's `Anova`.
        """
        whiten = linalg.inv(linalg.cholesky(self.covariance, lower=True))
        codes = {name: pd.factorize(self.cells[name])[0] for name in self.cells}

        def distance(terms: Sequence[Sequence[str]]) -> tuple[float, int]:
            columns = [_indicators([codes[name] for name in term], len(whiten)) for term in terms]
            basis, means = _basis(whiten @ np.hstack(columns)), whiten @ self.means
            return float(np.sum((means - basis @ (basis.T @ means)) ** 2)), basis.shape[1]

        for order in range(1, len(codes) + 1):
            for term in itertools.combinations(codes, order):
                others = [[name for name in codes if name != left_out] for left_out in term]
                (far, narrow), (near, wide) = distance(others), distance([*others, term])
                yield ":".join(term), max(far - near, 0.0), wide - narrow

    def estimate(self, weights: np.ndarray) -> tuple[float, float, float]:
        """A weighted sum of the means, its standard error and Satterthwaite's df."""
        error = float(np.sqrt(weights @ self.covariance @ weights))
        df = np.inf if self.logit else float(self.linear_fit.contrast_test(weights)["DenDF"][0])
        return float(weights @ self.means), error, df


def _basis(columns: np.ndarray) -> np.ndarray:
    """By pivoted QR, since LAPACK's SVD now and then fails on columns that depend on each other."""
    q, r, _ = linalg.qr(columns, mode="economic", pivoting=True)
    sizes = np.abs(np.diag(r))
    return np.asarray(q[:, sizes > 1e-9 * sizes[0]])


def _combine(codes: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """Number the combinations of several factors' levels."""
    combined = np.zeros(rows, dtype=int)
    for code in codes:
        combined = np.unique(combined * rows + code, return_inverse=True)[1]
    return combined


def _indicators(codes: Sequence[np.ndarray], rows: int) -> np.ndarray:
    combined = _combine(codes, rows)
    return np.asarray(np.eye(combined.max() + 1)[combined])


def distinct(levels: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The distinct rows of `levels`, where each first stands, and which of them each row is."""
    code = _combine([pd.factorize(levels[name], sort=True)[0] for name in levels], len(levels))
    first = np.unique(code, return_index=True)[1]
    return levels.iloc[first].reset_index(drop=True), first, code


def _fit(columns: dict[str, Any], formula: str, **options: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", glmm.DiagnosticWarning)  # `_sound` reads them off the fit
        return glmm.fit(columns, formula, **options)


def _covariance(fit: Any) -> np.ndarray:
    return np.asarray(fit.vcov[np.ix_(~fit.aliased, ~fit.aliased)])


def _sound(fit: Any) -> bool:
    return bool(
        fit.converged
        and fit.diagnostics["boundary"] in ("interior", "at_boundary")
        and np.isfinite(_covariance(fit)).all()
        and np.linalg.eigvalsh(_covariance(fit)).min() > 1e-14
    )


def fit_linear(
    values: pd.Series, levels: pd.DataFrame, person: pd.Series | None, contrasts: bool = True
) -> CellMeans:
    """By REML with a random intercept, or by least squares if each person has one row.

    Only `contrasts` need Satterthwaite's degrees of freedom, which take most of the time.
    """
    cells, _, code = distinct(levels)
    if len(values) <= len(cells):
        raise NotComputable("no group has a second participant")
    if values.groupby(code).nunique().max() == 1:
        raise NotComputable("within each group, every participant has the same value")
    columns = {"y": values.to_numpy(float), "cell": pd.Categorical(code)}
    formula, name = "y ~ 0 + cell" if len(cells) > 1 else "y ~ 1", "linear model"
    if person is not None and not person.is_unique:
        columns["person"] = pd.Categorical(person)
        formula, name = f"{formula} + (1 | person)", LINEAR
    fit = _fit(columns, formula, satterthwaite=contrasts)
    if not _sound(fit) or fit.df_method == "failed":
        raise NotComputable("the values vary too little for the model's variances to be estimated")
    return CellMeans(cells, code, fit.beta, fit.vcov, name, fit, (NO_VARIANCE,) * fit.singular)


def fit_binomial(
    shares: pd.Series,
    trials: pd.Series,
    levels: pd.DataFrame,
    person: pd.Series,
    slopes: Sequence[str] = tuple(RANDOM_EFFECTS),
    keep_singular: bool = False,
) -> CellMeans:
    """With the first of these random slopes whose fit is not singular, or with none."""
    cells, first, code = distinct(levels)
    if shares.groupby(code).mean().isin((0, 1)).any():
        raise NotComputable("in some block, everybody in a group made the same choice throughout")
    hits = (shares * trials).round().to_numpy()
    block = levels["block"].to_numpy(float) if "block" in levels else np.ones(len(shares))
    columns = {"hits": hits, "misses": trials.to_numpy() - hits, "person": pd.Categorical(person)}
    columns |= {"cell": pd.Categorical(code), "block": pd.Categorical(block)}
    columns["trend"] = block - np.unique(block).mean()
    remarks: list[str] = []
    for slope in _possible(slopes, len(np.unique(block))):
        # glmm wants a random slope among the fixed terms, and drops the cells that this repeats.
        fixed = " + ".join([slope, *["cell"] * (len(cells) > 1)])
        formula = f"cbind(hits, misses) ~ {fixed} + ({slope} | person)"
        errors = "rx" if slope == "block" else "hessian"  # as lme4 takes them
        fit = _fit(columns, formula, family="binomial", wald_se=errors, anova_test="Wald")
        if _sound(fit) and (keep_singular or not fit.singular or slope == "1"):
            rows = glmm.model_matrix({k: v[first] for k, v in columns.items()}, f"~ {fixed}")[0]
            rows, beta = rows[:, ~fit.aliased], fit.beta[~fit.aliased]
            name = f"binomial logit mixed model with {RANDOM_EFFECTS[slope]}"
            covariance = rows @ _covariance(fit) @ rows.T
            said = (*remarks, *[NO_VARIANCE] * (fit.singular and slope == "1"))
            return CellMeans(cells, code, rows @ beta, covariance, name, None, said, bool(remarks))
        fault = "was singular" if _sound(fit) else "did not converge"
        remarks.append(f"the fit with {RANDOM_EFFECTS[slope]} {fault}, so it was simplified")
    raise NotComputable("the binomial model did not converge")


def _possible(slopes: Sequence[str], blocks: int) -> list[str]:
    allowed = {"block": 2 < blocks <= MOST_SLOPES, "trend": blocks > 1, "1": True}
    return [slope for slope in slopes if allowed[slope]]
