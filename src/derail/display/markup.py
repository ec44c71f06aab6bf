"""HTML for notebooks. `Markup.format` and `Markup.join` escape any text that they are given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from markupsafe import Markup

from derail.terminal import printable


@dataclass(frozen=True, repr=False)
class View:
    """Markup that a notebook shows. It inherits the theme's colours, light or dark."""

    markup: Markup
    text: str  # for a viewer without HTML

    def __repr__(self) -> str:
        return printable(self.text)

    def __html__(self) -> Markup:
        # Without these classes, the text between two dollar signs would be set as mathematics.
        return Markup('<div class="mathjax_ignore tex2jax_ignore">{}</div>').format(self.markup)

    def _repr_html_(self) -> str:
        return str(self.__html__())


def note(text: str, colour: str = "#808080") -> View:
    """A line or two of plain text, set off by a coloured rule."""
    style = f"border-left:4px solid {colour};padding:4px 10px;margin:4px 0;line-height:1.5"
    markup = Markup('<div style="{};white-space:pre-wrap">{}</div>')
    return View(markup.format(style, printable(text)), text)


def stack(*parts: object) -> View:
    """Charts, views or plain text, one under the other."""
    markup = Markup().join(Markup('<div style="margin:6px 0">{}</div>').format(p) for p in parts)
    return View(markup, "\n".join(map(str, parts)))


def table(rows: Iterable[Mapping[str, object]]) -> View:
    """One dictionary for each row. Floats get three significant figures."""
    rows = list(rows)
    if not rows:
        return note("Nothing to show.")
    grid = [list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
    style = "text-align:left;padding:3px 12px;border-bottom:1px solid #8884"
    style += ";max-width:46em;white-space:pre-wrap"
    cell = Markup('<{0} style="{1}">{2}</{0}>')
    body = Markup().join(
        Markup("<tr>{}</tr>").format(
            Markup().join(
                cell.format("th" if text and not number else "td", style, text) for text in line
            )
        )
        for number, line in enumerate(grid)
    )
    style = "border-collapse:collapse;margin:0;font-size:13px;line-height:1.5;table-layout:auto"
    markup = Markup('<table style="{}">{}</table>').format(style, body)
    return View(markup, "\n".join(" | ".join(line) for line in grid))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return printable(str(value))
