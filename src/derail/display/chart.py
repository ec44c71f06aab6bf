"""A matplotlib figure of one or more panels, which carries its own alt text."""

import base64
import io
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from derail.display.markup import table
from derail.saving import save

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "font.size": 10,
    "grid.color": "#e6e6e6",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "text.parse_math": False,  # a dollar sign in a token is a dollar sign
    "axes.formatter.use_mathtext": False,
}
FIGURES = Markup('<details><summary style="cursor:pointer">The figures</summary>{}</details>')
DPI, SCREEN_DPI = 130, 90
PANEL_INCHES = {1: 7.5, 2: 5.0}  # by the number of panels; with more, they share 11.5


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    summary: str  # the data in words
    draw: Callable[[Axes], None]
    figures: Sequence[Mapping[str, object]] = ()  # the rows of a table of what is drawn


class Chart:
    """Shows itself in a notebook. `left | right` puts two side by side."""

    def __init__(self, *panels: Panel, height: float = 3.9) -> None:
        self.panels, self.height = panels, height
        self.panel_width = PANEL_INCHES.get(len(panels), 11.5 / len(panels))

    def __or__(self, other: "Chart") -> "Chart":
        return Chart(*self.panels, *other.panels, height=max(self.height, other.height))

    def __repr__(self) -> str:
        return " ".join(
            f"{p.title}: {p.y_label} against {p.x_label}. {p.summary}" for p in self.panels
        )

    def save(self, file: str | Path) -> None:
        save(Path(file), self._png())

    def _png(self) -> bytes:
        """Its white ground keeps it readable in a dark theme too."""
        with mpl.rc_context(STYLE):
            size = (self.panel_width * len(self.panels), self.height)
            figure = Figure(size, layout="constrained", facecolor="white")
            for number, panel in enumerate(self.panels, start=1):
                axes = figure.add_subplot(1, len(self.panels), number)
                title = textwrap.fill(panel.title, int(self.panel_width * 8.8))
                axes.set(title=title, xlabel=panel.x_label, ylabel=panel.y_label)
                panel.draw(axes)
            figure.savefig(png := io.BytesIO(), format="png", dpi=DPI, metadata={"Software": None})
        return png.getvalue()

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, object]]:
        """A picture for any viewer, and an img tag too: JupyterLab reads alt text only there."""
        picture, alt = base64.b64encode(self._png()).decode(), repr(self)
        width = round(self.panel_width * len(self.panels) * SCREEN_DPI)
        tag = Markup(
            '<img src="data:image/png;base64,{}" width="{}" alt="{}" style="max-width:100%">'
        )
        html = tag.format(picture, width, alt)
        if tables := Markup().join(table(panel.figures) for panel in self.panels if panel.figures):
            html += FIGURES.format(tables)
        bundle = {"image/png": picture, "text/html": str(html)}
        return bundle, {"image/png": {"width": width, "alt": alt}}

    def __html__(self) -> Markup:
        return Markup(self._repr_mimebundle_()[0]["text/html"])
