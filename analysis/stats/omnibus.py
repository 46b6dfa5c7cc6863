"""The papers' model of one measure over blocks, fitted if the sample can bear it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from analysis.stats.design import Design
from analysis.stats.mixed import (
    CellMeans,
    NotComputable,
    distinct,
    fit_binomial,
    fit_linear,
)
from app.words import count

Row = dict[str, Any]

# Participants beyond one a group. A Wald test at 5% rejects 10% of true nulls at 6, and 6% at 30.
FEWEST_SPARE = 6
COMFORTABLE_SPARE = 30


@dataclass(frozen=True, eq=False)
class Analysis:
    """A measure's model, with the rows that it was fitted to."""

    design: Design
    measure: str
    model: CellMeans
    rows: pd.DataFrame
    remarks: tuple[str, ...]

    @property
    def labels(self) -> Row:
        return {"measure": self.measure, "subset": self.design.subset}

    @property
    def last_block(self) -> int:
        return int(self.rows["block"].max())

    @cached_property
    def sphericity(self) -> float:
        """Greenhouse and Geisser's epsilon: 1 if a random intercept explains how blocks covary."""
        if self.model.logit or self.last_block < 3:
            return math.nan
        residuals = self.rows[self.measure] - self.model.means[self.model.cell_of_row]
        wide = self.rows.assign(left=residuals).pivot(
            index="person", columns="block", values="left"
        )
        changes = wide.dropna().to_numpy() @ linalg.helmert(wide.shape[1]).T
        spread = changes.T @ changes
        return float(np.trace(spread) ** 2 / (len(spread) * np.sum(spread**2)))

    def tests(self) -> Iterator[Row]:
        """A term that the sample cannot separate from the others has df 0 and no statistic."""
        for term, chi_square, df in self.model.terms():
            row = {**self.labels, "term": term, "df": df, "model": self.model.name}
            if df:
                epsilon = self.sphericity if "block" in term.split(":") else math.nan
                row |= {"chi_square": chi_square, "p": special.chdtrc(df, chi_square)}
                row["p_sphericity"] = special.chdtrc(epsilon * df, epsilon * chi_square)
            yield row


def analyse(design: Design, blocks: pd.DataFrame, measure: str, contrasts: bool = True) -> Analysis:
    """Raises NotComputable, with the reason, for a sample that is too small or too uniform."""
    rows, levels = design.rows(blocks[blocks[measure].notna()])
    if rows.empty:
        raise NotComputable("no option is known to count towards it")
    group = pd.Series(distinct(levels)[2])
    remarks = _check_size(rows["person"].nunique(), group.nunique())
    last = _blocks_in_common(rows, group)
    if last < rows["block"].max():
        remarks.append(f"blocks after block {last} are left out, as too few people reached them")
    kept = rows["block"] <= last
    rows, levels = rows[kept], levels[kept]
    if last > 1:
        levels = levels.assign(block=rows["block"])
    if levels.columns.empty:
        raise NotComputable("one group and one block leave nothing to compare")
    model, said = _fit(rows, levels, measure, contrasts)
    return Analysis(design, measure, model, rows, (*remarks, *said, *model.remarks))


def _check_size(people: int, groups: int) -> list[str]:
    sample = f"{count(people, 'participant')} in {count(groups, 'group')}"
    if people - groups < FEWEST_SPARE:
        raise NotComputable(f"the sample is too small ({sample}; {groups + FEWEST_SPARE} needed)")
    if people - groups < COMFORTABLE_SPARE:
        return [f"with only {sample}, the chi-square tests' p-values are somewhat too small"]
    return []


def _blocks_in_common(rows: pd.DataFrame, group: pd.Series) -> int:
    """The last block that half or more of every group reached."""
    reached = rows["block"].groupby([group, rows["person"]]).max()
    return int(reached.groupby(level=0).quantile(0.5, interpolation="higher").min())


def _fit(
    rows: pd.DataFrame, levels: pd.DataFrame, measure: str, contrasts: bool
) -> tuple[CellMeans, list[str]]:
    remarks = []
    if measure == "risky":
        try:
            return fit_binomial(rows[measure], rows["trials"], levels, rows["person"]), []
        except NotComputable as reason:
            remarks.append(f"a linear model of the shares replaces the binomial one, as {reason}")
    return fit_linear(rows[measure], levels, rows["person"], contrasts), remarks
