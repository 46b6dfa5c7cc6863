"""The effect of descriptions in the last block (DE minus E), over a study's other factors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special

from analysis.data import CELL
from analysis.drawing import marks
from analysis.drawing.style import INK, panels, series, styled
from analysis.report.layout import Layout, Panel, Place, title
from analysis.stats.omnibus import Row
from app.words import listing, sentence_case

OBSERVED = "Observed"


@dataclass(frozen=True)
class Pair:
    """Two conditions that differ only in whether they describe the options."""

    panel: Panel
    described: tuple[str, str]
    plain: tuple[str, str]


def pairs_in(layout: Layout) -> list[Pair]:
    def described(place: Place) -> bool:
        return place.cell.design is not None and place.cell.design.task.has_descriptions

    found = []
    for panel, places in layout.panels.items():
        places = sorted(places, key=described)
        if panel and [described(p) for p in places if not p.cell.description_only] == [False, True]:
            plain, shown = (p.cell.key for p in places if not p.cell.description_only)
            found.append(Pair(panel, shown, plain))
    return found


def differences(pairs: Sequence[Pair], rates: pd.DataFrame) -> pd.DataFrame:
    """From each cell's mean, sd and n: every pair's difference, then means over a second factor."""
    cells = rates.set_index(CELL)
    return pd.DataFrame(
        {"panel": panel, "factor": factor, "level": level, **_difference(within, cells)}
        for panel, (factor, level), within in _points(pairs)
    )


def _points(pairs: Sequence[Pair]) -> Iterator[tuple[str, tuple[str, str], Sequence[Pair]]]:
    for pair in pairs:
        yield title(pair.panel[:-1]), pair.panel[-1], [pair]
    crossed = [pair for pair in pairs if len(pair.panel) > 1]
    levels = [dict.fromkeys(pair.panel[side] for pair in crossed) for side in (-1, -2)]
    if len(crossed) == len(levels[0]) * len(levels[1]) and min(map(len, levels)) > 1:
        for side, other in ((-1, -2), (-2, -1)):
            for level in levels[side == -2]:
                within = [pair for pair in crossed if pair.panel[side] == level]
                yield f"Mean over {within[0].panel[other][0]}", level, within


def _difference(pairs: Sequence[Pair], cells: pd.DataFrame) -> Row:
    """With Welch's interval."""
    shown = cells.reindex([pair.described for pair in pairs])
    plain = cells.reindex([pair.plain for pair in pairs])
    mean = shown["mean"].to_numpy().mean() - plain["mean"].to_numpy().mean()
    both = pd.concat([shown, plain])
    parts = (both["sd"] ** 2 / both["n"] / len(pairs) ** 2).to_numpy(float)
    if not parts.sum() > 0:
        return {"mean": mean, "low": np.nan, "high": np.nan}
    df = parts.sum() ** 2 / (parts**2 / (both["n"].to_numpy() - 1)).sum()
    margin = special.stdtrit(df, 0.975) * np.sqrt(parts.sum())
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def peaks(table: pd.DataFrame) -> str:
    """Where the effect is largest on each factor of a crossed design; empty for other designs."""
    means = table[table["panel"].str.startswith("Mean over")].dropna(subset="mean")
    best = means.loc[means.groupby("factor", sort=False)["mean"].idxmax()]
    return listing(f"{row.factor} = {row.level}" for row in best.itertuples())


@styled
def draw(tables: Mapping[str, pd.DataFrame], colours: Sequence[str] = ()) -> Figure:
    """`tables` has the OBSERVED differences and any models', which `colours` puts in order."""
    shown = tables[OBSERVED].groupby("panel", sort=False)
    figure, axes = panels(len(shown), 2 if len(shown) == 4 else 3, height=2.0)
    for ax, (panel, people) in zip(axes, shown, strict=True):
        x = np.arange(len(people))
        joined = "none" if (people["factor"] == "study").all() else "-"
        for name, table in tables.items():
            look = (
                {"color": INK, "marker": "o"} if name == OBSERVED else series(colours.index(name))
            )
            rows = table[table["panel"] == panel]
            marks.with_intervals(ax, x, rows, label=name, linestyle=joined, **look)
        marks.guide(ax, 0)
        marks.categories(ax, list(people["level"]), 60 if len(shown) == 1 else 30)
        marks.heading(ax, panel, min(len(shown), 3))
        ax.set_xlabel(sentence_case(people["factor"].iloc[0]))
    return marks.finish(figure, "", "Effect of descriptions (% points)")
