"""The pictures of power and recovery."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis.drawing.style import COLOURS, INK, PAGE_WIDTH, panels, series, styled
from app.design import format_money

MOST_DOTS = 2000
LETTER_INCHES = 0.075
GREY = "#6B7280"


@styled
def power_curves(table: pd.DataFrame, alpha: float, target: float, caption: str) -> Figure:
    """A panel for each comparison of conditions, overall and in its course over the blocks."""
    over_blocks = table["term"].str.endswith("block")
    effect = table["term"].str.removesuffix(":block").str.replace(":", " × ")
    parts = list(table.groupby([table["subset"], effect], sort=False))
    columns = 2 if len(parts) in (2, 4) else 3
    figure, axes = panels(len(parts), columns, height=2.9 if len(parts) < 3 else 2.15)
    figure.set_figwidth(PAGE_WIDTH if len(parts) > 1 else 5.4)
    panel_inches = (figure.get_figwidth() - 1.2) / min(len(parts), columns)
    for ax, (names, rows) in zip(axes, parts, strict=True):
        for course, line in rows.groupby(over_blocks):
            look, sizes = series(int(course)), line["per_condition"]
            label = "change over blocks" if course else "overall"
            ax.plot(sizes, line["power"], label=label, clip_on=False, **look)
            ax.fill_between(sizes, line["low"], line["high"], color=look["color"], alpha=0.14, lw=0)
        for level, dashes in ((target, "--"), (alpha, ":")):
            ax.axhline(level, color=GREY, linewidth=0.8, linestyle=dashes, zorder=0)
        _size_axes(ax, rows.drop_duplicates("per_condition"), panel_inches)
        ax.set(ylim=(0, 1), title=": ".join(filter(None, names)))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    cost = " (and expected cost)" if table["cost_cents"].any() else ""
    figure.supxlabel(f"Participants a condition{cost}")
    figure.supylabel("Runs with a significant result")
    key = f"Bands are 95% intervals. Dashes mark the target, and dots α = {alpha:g}."
    note = textwrap.fill(f"{caption} {key}", int(figure.get_figwidth() * 11))
    figure.suptitle(note, x=0.01, ha="left", fontsize=7, color=GREY)
    return figure


def _size_axes(ax: Axes, sizes: pd.DataFrame, panel_inches: float) -> None:
    """Each size above its cost, leaving out labels that would touch."""
    people_an_inch = np.ptp(sizes["per_condition"].to_numpy()) / panel_inches
    labels: dict[int, str] = {}
    for row in sizes[::-1].itertuples():
        whole = format_money(round(row.cost_cents, -2), row.currency).replace(".00", "")
        cost = whole if row.cost_cents else ""
        room = people_an_inch * LETTER_INCHES * max(len(cost), 5)
        if not labels or min(labels) - row.per_condition >= room:
            labels[row.per_condition] = f"{row.per_condition:,}\n{cost}"
    ax.set_xticks(list(labels), labels.values())
    ax.set_xticks(sizes["per_condition"], minor=True)


@styled
def recovery_scatter(estimates: pd.DataFrame, agreement: pd.DataFrame) -> Figure:
    """One model's estimates against the true values, a panel a parameter."""
    model = estimates["model"].iloc[0]
    summary = agreement[agreement["model"] == model]
    figure, axes = panels(len(summary), 3 if len(summary) in (5, 6, 9) else 4, 1.75, share=False)
    for ax, row in zip(axes, summary.itertuples(), strict=True):
        pairs = estimates[estimates["parameter"] == row.parameter].dropna(subset="estimate")
        dots = pairs.sample(min(len(pairs), MOST_DOTS), random_state=0)
        for at_bound, group in dots.groupby("at_bound"):
            label = "estimate on a bound" if at_bound else "estimate"
            ax.plot(
                group["true"],
                group["estimate"],
                "o",
                markersize=2.2,
                markeredgewidth=0,
                alpha=0.45,
                color=COLOURS[int(at_bound)],
                label=label,
            )
        ends = [pairs["true"].min(), pairs["true"].max()]
        ax.plot(ends, ends, color=INK, linewidth=0.9, label="perfect recovery")
        if pairs["estimate"].abs().max() > 50 * (ends[1] - ends[0]) > 0:
            ax.set_yscale("symlog")  # an unbounded parameter's strays would flatten the rest
        score = "" if np.isnan(row.spearman) else f", ρ = {row.spearman:.2f}"
        ax.set_title(f"{row.parameter}\n", loc="center")
        ax.text(0.5, 1.04, f"{row.verdict}{score}", transform=ax.transAxes, ha="center", fontsize=8)
    keys = {str(line.get_label()): line for ax in axes for line in ax.lines}
    figure.legend(
        keys.values(), keys, loc="outside upper right", ncols=3, fontsize=8, markerscale=2
    )
    figure.supxlabel(f"True value in {model} (simulated participants)")
    figure.supylabel("Estimate")
    return figure


@styled
def confusion_matrices(confusion: pd.DataFrame) -> Figure:
    names = list(dict.fromkeys(confusion["simulated"]))
    titles = {"participants": "Single participants", "runs": "Whole simulated studies"}
    figure, axes = panels(2, height=1.9 + 0.2 * len(names))
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        shares = confusion[column].to_numpy().reshape(len(names), -1)
        ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.1, edgecolor="white", linewidth=1.5)
        for (row, place), share in np.ndenumerate(shares):
            ax.text(
                place + 0.5,
                row + 0.5,
                f"{share:.0%}",
                ha="center",
                va="center",
                color="white" if share > 0.6 else INK,
                weight="bold" if row == place else None,
                fontsize=9 if len(names) < 7 else 6.5,
            )
        middles, slant = np.arange(len(names)) + 0.5, len("".join(names)) > 36
        ax.set_xticks(middles, names, rotation=35 * slant, ha="right" if slant else "center")
        ax.set_yticks(middles, names)
        best = f"Best-fitting model by {confusion['criterion'].iloc[0].upper()}"
        ax.set(title=title, xlabel=best, ylim=(len(names), 0), frame_on=False)
        ax.tick_params(length=0)
    axes[0].set_ylabel("Simulated from")
    return figure
