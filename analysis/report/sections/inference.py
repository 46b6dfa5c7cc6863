"""The statistical tests, in prose and in tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.report import numbers
from analysis.report.material import Material
from analysis.report.numbers import number, percent, term_name
from analysis.report.parts import Notes, Paragraph, Part, Section, Table
from analysis.stats import Statistics
from analysis.stats.measures import measure_name
from app.words import listing

ALPHA = 0.05
KEY = ["measure", "subset"]
CONTRAST = ("Measure", "Factor", "Blocks", "Contrast", "Within")
SPANS = {"all": "All", "last": "Last"}


def section(material: Material) -> Section:
    found = material.statistics
    main = found.tests[~found.tests["measure"].str.startswith("share_").astype(bool)]
    parts: list[Part] = [Notes(found.notes, "Before you report these tests")]
    parts += [
        Paragraph(f"{_measure(rows.iloc[0])}.", " ".join(_results(found, rows)))
        for _, rows in main.groupby(KEY, sort=False)
    ]
    parts += [
        _tests(found.tests),
        _contrasts(
            "last_block_contrasts", "Conditions compared in the last block.", _headline(found)
        ),
        _contrasts("contrasts", "All contrasts.", found.contrasts, folded=True),
        _means(found.means),
        _pooled(found.pooled),
        _simple("bonus_tests", "Tests of the bonuses.", found.bonuses),
        _simple("judgment_tests", "Tests of the frequency judgments.", found.judgments),
    ]
    return Section("Statistics", parts)


def _of(table: pd.DataFrame, like: Any) -> pd.DataFrame:
    return table[(table["measure"] == like.measure) & (table["subset"] == like.subset)]


def _results(found: Statistics, tests: pd.DataFrame) -> Iterator[str]:
    first = tests.iloc[0]
    means, contrasts = _of(found.means, first), _of(found.contrasts, first)
    crossed = tests["term"].str.contains(":")
    for test in tests[~crossed].itertuples():
        verdict = "significant" if test.p < ALPHA else "not significant"
        levels = _levels(means[(means["factor"] == test.term) & (means["blocks"] == "all")])
        yield f"The effect of {term_name(test.term)} was {verdict}{levels}, {_wald(test)}."
    for trend in contrasts[contrasts["contrast"] == "linear"].itertuples():
        if trend.p < ALPHA:
            way = "rising" if trend.estimate > 0 else "falling"
            yield f"There was a {way} linear trend over blocks, {numbers.t_test(trend)}."
    yield from _interactions(tests[crossed])
    last = contrasts.query("blocks == 'last' and family == 'pairs' and adjustment == 'none'")
    for row in last.itertuples():
        levels = _levels(means[(means["factor"] == row.factor) & (means["blocks"] == "last")])
        verdict = "differed significantly" if row.p < ALPHA else "did not differ significantly"
        yield (
            f"In the last block, the two levels of {term_name(row.factor)} {verdict}{levels}, "
            f"{numbers.t_test(row)}, d = {number(row.d)}."
        )


def _wald(test: Any) -> str:
    """A result that would not survive the correction for sphericity says so."""
    fragile = test.p < ALPHA <= test.p_sphericity
    corrected = f" (but {numbers.p_is(test.p_sphericity)} when corrected for sphericity)"
    return numbers.chi_square(test) + corrected * bool(fragile)


def _levels(means: pd.DataFrame) -> str:
    """Log odds turned back into shares are not the mean shares, and are marked as estimates."""
    if means.empty or len(means) > 8:
        return ""
    rows = list(means.itertuples())
    if rows[0].factor == "block":
        listed = f"first: {percent(rows[0].estimate)}%; last: {percent(rows[-1].estimate)}%"
    else:
        listed = "; ".join(f"{row.level}: {percent(row.estimate)}%" for row in rows)
    return f" ({'for a typical participant, ' * (rows[0].scale == 'log odds')}{listed})"


def _interactions(tests: pd.DataFrame) -> Iterator[str]:
    for test in tests.itertuples():
        if test.p < ALPHA or len(tests) == 1:
            verdict = "significant" if test.p < ALPHA else "not significant"
            yield f"The {term_name(test.term)} interaction was {verdict}, {_wald(test)}."
    if len(tests) > 1 and len(rest := tests[tests["p"] >= ALPHA]):
        other = "other " * (len(rest) < len(tests))
        yield f"No {other}interaction was significant (smallest {numbers.p_is(rest['p'].min())})."


def _measure(row: Any) -> str:
    return measure_name(row.measure) + (f", {row.subset}" if row.subset else "")


def _measures(table: pd.DataFrame) -> list[str]:
    return [_measure(row) for row in table.itertuples()]


def _tests(tests: pd.DataFrame) -> Table:
    by_option = tests["measure"].str.startswith("share_").astype(bool)
    rows = tests if by_option.all() else tests[~by_option]
    shown = pd.DataFrame(
        {"Measure": _measures(rows), "Term": rows["term"].map(term_name)}
        | {"χ²": rows["chi_square"].map(number), "df": rows["df"], "p": rows["p"]}
        | {"Corrected p": rows["p_sphericity"].map(numbers.p_value)}
    )
    rest = " The file also has the tests of each option’s share." * (len(rows) < len(tests))
    corrected = " The correction is Greenhouse and Geisser’s." * bool(
        rows["p_sphericity"].notna().any()
    )
    caption = f"Type II Wald tests from the mixed models.{corrected}{rest}"
    return Table("statistics", caption, tests, shown, grouped=1)


def _headline(found: Statistics) -> pd.DataFrame:
    """The comparisons that the papers lead with: against a baseline, or else pairs and cells."""
    last = found.contrasts[found.contrasts["measure"].isin(["advantageous", "risky"])]
    last = last[last["blocks"] == "last"]
    based = last["subset"].isin(last.loc[last["family"] == "baseline", "subset"])
    return last[(last["family"] == "baseline") | ~based]


def _contrasts(name: str, caption: str, table: pd.DataFrame, folded: bool = False) -> Table:
    rows = []
    for row in table.itertuples():
        scale, decimals = (1, 2) if row.scale == "log odds" else (100, 1)
        rows.append(
            {
                "Measure": _measure(row),
                "Factor": term_name(row.factor),
                "Blocks": SPANS[row.blocks] * folded,
            }
            | {
                "Contrast": row.contrast.replace(" - ", " − "),
                "Within": row.within.replace("_", " "),
            }
            | {"Estimate": number(scale * row.estimate, decimals)}
            | {"95% CI": numbers.interval(row.low, row.high, scale, decimals)}
            | {"z" if row.scale == "log odds" else "t": number(row.t)}
            | {"df": numbers.degrees(row.df), "p": row.p, "d": number(row.d)}
        )
    shown = pd.DataFrame(rows, columns=[*CONTRAST, "Estimate", "95% CI", "z", "t", "df", "p", "d"])
    if shown["Measure"].nunique() == 1:
        caption = f"{shown['Measure'][0]}: {caption[0].lower()}{caption[1:]}"
        shown["Measure"] = ""
    return Table(name, f"{caption} {_units(table)}", table, shown, folded or len(table) > 30, 2)


def _units(table: pd.DataFrame) -> str:
    units = {"share": "percentage points (tested by t)", "log odds": "log odds (tested by z)"}
    ways = {
        "Tukey": "Tukey’s method among a factor’s pairs",
        "Holm": "Holm’s method against the baseline",
    }
    used = [way for name, way in ways.items() if name in set(table["adjustment"])]
    adjusted = f" Only p-values are adjusted, by {listing(used)}." if used else ""
    return (
        f"Estimates are in {listing((units[s] for s in table['scale'].unique()), 'or')}.{adjusted}"
    )


def _means(means: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        {"Measure": _measure(row), "Factor": term_name(row.factor), "Blocks": SPANS[row.blocks]}
        | {"Level": row.level, "n": row.n, "%": percent(row.estimate)}
        | {"95% CI": numbers.interval(row.low, row.high)}
        for row in means.itertuples()
    )
    typical = " A binomial model’s describe a typical participant, and so lie further from 50%."
    caption = "Marginal means." + typical * ("log odds" in set(means["scale"]))
    return Table("marginal_means", caption, means, shown, folded=True, grouped=3)


def _pooled(pooled: pd.DataFrame) -> Table:
    shown = pd.DataFrame(
        {"Measure": _measure(row), "Comparison": row.comparison, "χ²": number(row.chi_square)}
        | {"df": row.df, "p": row.p, "Cramér’s V": numbers.bounded(row.cramers_v)}
        for row in pooled.itertuples()
    )
    caption = (
        "Last-block chi-squares, as published in 2016. They count each trial as independent, which "
        "overstates the evidence: report the mixed model’s contrasts instead."
    )
    return Table("pooled_tests", caption, pooled, shown, folded=True, grouped=1)


def _simple(name: str, caption: str, table: pd.DataFrame) -> Table:
    rows = []
    for row in table.itertuples():
        dfs = ", ".join(filter(None, map(numbers.degrees, (row.df, row.df_residual))))
        value = numbers.bounded(row.value) if row.statistic == "r" else number(row.value)
        statistic = f"{row.statistic}({dfs})" if dfs else row.statistic
        statistic += f" = {value if dfs else value.removesuffix('.00')}"
        about = [row.measure.removeprefix("judgment_")] * (row.measure != "bonus") + [row.subset]
        rows.append(
            {"": ", ".join(filter(None, about)), "Test": row.test, "Term": term_name(row.term)}
            | {"Statistic": statistic, "p": row.p}
        )
    return Table(name, caption, table, pd.DataFrame(rows), grouped=2)
