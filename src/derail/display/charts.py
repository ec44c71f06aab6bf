"""The kinds of chart that the lessons use. A series of `Estimate`s is drawn with its intervals."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import offset_copy

from derail.display.chart import Chart, Panel
from derail.display.palette import NEUTRAL, SERIES
from derail.estimates import Estimate

Series = Mapping[str, Iterable[float | Estimate]]
FEW_POINTS = 32  # a line with no more than this gets markers


def lines(
    title: str,
    series: Series,
    x_label: str,
    y_label: str,
    x: Iterable[float] | None = None,
    *,
    colours: Sequence[str] = SERIES,
    dashed: Series | None = None,
    levels: Mapping[str, float] | None = None,
    marks: Mapping[str, float] | None = None,
    diagonal: bool = False,
    log: str = "",
    y_range: tuple[float, float] | None = None,
) -> Chart:
    """Lines over `x` (by default 1, 2, 3, …).

    `dashed` adds lines to compare with, `levels` horizontal rules and `marks` vertical ones.
    `diagonal` is the line of perfect calibration. `log` is "x", "y" or "xy".
    """
    series = {name: list(values) for name, values in series.items()}
    data = {name: _bounds(values) for name, values in series.items()}
    guides = {name: _bounds(values)[0] for name, values in (dashed or {}).items()}
    longest = max(bounds.shape[1] for bounds in data.values())
    xs = np.arange(1, longest + 1) if x is None else np.array([float(value) for value in x])

    def draw(axes: Axes) -> None:
        for (name, (y, low, high)), colour, marker in zip(
            data.items(), cycle(colours), cycle("os^Dv")
        ):
            marker = marker if len(y) <= FEW_POINTS else ""
            axes.plot(xs[: len(y)], y, label=name, color=colour, marker=marker, markersize=4)
            axes.fill_between(xs[: len(y)], low, high, color=colour, alpha=0.18, linewidth=0)
        for (name, y), style in zip(guides.items(), cycle(["--", ":", "-."])):
            axes.plot(xs[: len(y)], y, style, label=name, color=NEUTRAL)
        if diagonal:
            axes.plot([0, 1], [0, 1], "--", label="perfect calibration", color=NEUTRAL)
        elif (xs == xs.round()).all():
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        finish(axes, levels, marks, log, y_range)

    summary = " ".join(
        f"{name} goes from {y[0]:.3g} to {y[-1]:.3g}." for name, (y, _, _) in data.items()
    )
    return Chart(
        Panel(
            title,
            x_label,
            y_label,
            summary,
            draw,
            _figures(x_label, [f"{x:g}" for x in xs], series),
        )
    )


def bars(
    title: str,
    series: Series,
    x_label: str,
    y_label: str,
    x: Iterable[object],
    *,
    colours: Sequence[str] = SERIES,
    levels: Mapping[str, float] | None = None,
    y_range: tuple[float, float] | None = None,
) -> Chart:
    """One group of bars for each label in `x`, with one bar for each series."""
    series = {name: list(values) for name, values in series.items()}
    data = {name: _bounds(values) for name, values in series.items()}
    labels, width = [str(label) for label in x], 0.8 / len(data)

    def draw(axes: Axes) -> None:
        for number, ((name, (y, low, high)), colour) in enumerate(
            zip(data.items(), cycle(colours))
        ):
            places = np.arange(len(y)) + (number - (len(data) - 1) / 2) * width
            errors = [y - low, high - y] if (high > low).any() else None
            axes.bar(places, y, width, yerr=errors, label=name, color=colour, ecolor="#444")
        axes.set_xticks(range(len(labels)), [textwrap.fill(label, 12) for label in labels])
        finish(axes, levels, y_range=y_range)

    summary = " ".join(
        f"{name}: "
        + ", ".join(f"{label} {v:.3g}" for label, v in zip(labels, y, strict=True))
        + "."
        for name, (y, _, _) in data.items()
    )
    return Chart(Panel(title, x_label, y_label, summary, draw, _figures(x_label, labels, series)))


def histogram(
    title: str,
    series: Mapping[str, Iterable[float]],
    x_label: str,
    y_label: str = "count",
    *,
    bins: Any = None,
    colours: Sequence[str] = SERIES,
    marks: Mapping[str, float] | None = None,
) -> Chart:
    """Counts, side by side for each series. The default bins are the tenths from 0 to 1."""
    data = {name: [float(value) for value in values] for name, values in series.items()}
    edges: Any = np.linspace(0, 1, 11) if bins is None else bins

    def draw(axes: Axes) -> None:
        axes.hist(list(data.values()), edges, label=list(data), color=colours[: len(data)])
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        finish(axes, marks=marks)

    summary = " ".join(
        f"{name}: {len(values)} values, median {np.median(values):.3g}."
        for name, values in data.items()
        if values
    )
    return Chart(Panel(title, x_label, y_label, summary, draw))


def _figures(x_label: str, labels: list[str], series: Series) -> list[dict[str, object]]:
    """A row for each point, with its interval, so that a reader can quote it."""
    rows: list[dict[str, object]] = [{x_label: x} | dict.fromkeys(series, "") for x in labels]
    for name, values in series.items():
        for row, value in zip(rows, values, strict=False):
            row[name] = value if isinstance(value, Estimate) else float(value)
    return rows if len(rows) <= FEW_POINTS else []


def _bounds(values: Iterable[float | Estimate]) -> np.ndarray:
    """(3, n): the values, and the lower and upper ends of their intervals."""
    rows = [(v.value, v.low, v.high) if isinstance(v, Estimate) else [float(v)] * 3 for v in values]
    if not rows:
        raise ValueError("there is nothing to draw: a series is empty")
    return np.array(rows).T


def finish(
    axes: Axes,
    levels: Mapping[str, float] | None = None,
    marks: Mapping[str, float] | None = None,
    log: str = "",
    y_range: tuple[float, float] | None = None,
) -> None:
    """Add the rules, scales, grid and legend."""
    styles = cycle(["--", ":", "-."])
    for name, y in (levels or {}).items():
        axes.axhline(y, label=name, color="#444", linestyle=next(styles), linewidth=1.2)
    for name, x in (marks or {}).items():
        axes.axvline(x, label=name, color="#444", linestyle=next(styles), linewidth=1.2)
    axes.set(**{f"{name}scale": "log" for name in log})
    if y_range:
        margin = 0 if "y" in log or axes.patches else 0.03 * (y_range[1] - y_range[0])
        axes.set_ylim(y_range[0] - margin, y_range[1] + margin)
    for name in log:
        label_log_axis(axes.xaxis if name == "x" else axes.yaxis)
    axes.grid(axis="y")
    labels = axes.get_legend_handles_labels()[1]
    if len(labels) > 1:  # under the plot, where it can hide no data
        figure: Any = axes.figure
        room = 12 * figure.bbox.width / figure.dpi * axes.get_position().width  # in characters
        columns = max(1, int(room / (max(map(len, labels)) + 4)))
        wraps = max((tick.get_text().count("\n") for tick in axes.get_xticklabels()), default=0)
        drop = 32 + 12 * wraps  # points: past the x label, which wrapped tick labels push down
        below = offset_copy(axes.transAxes, figure, y=-drop, units="points")
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=columns
        )


def label_log_axis(axis: Axis) -> None:
    """Number a log axis. Powers of ten alone would leave a short one with one label, or none."""
    low, high = sorted(axis.get_view_interval())
    if high / low >= 1000:  # holds at least three powers of ten
        axis.set_major_locator(LogLocator())
    elif high / low >= 10:  # holds at least three of 1, 2, 5, 10, 20, 50, …
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    else:  # nearly linear
        axis.set_major_locator(MaxNLocator(nbins=6, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())
