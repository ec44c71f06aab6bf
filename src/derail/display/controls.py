"""Controls, and two ways to wire them to a function. Core widgets work anywhere."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets
from markupsafe import escape

from derail.display.markup import note
from derail.display.palette import LOOP

STYLE = {"description_width": "8em"}

GONE = (
    "<style>.derail-gone {display: none} .jupyter-widgets-disconnected .derail-gone {display: block}"
    f'</style><b class="derail-gone" style="border-left:4px solid {LOOP};padding:0 10px">'
    "The kernel has restarted, so these controls do nothing. Run the cells again, from the top.</b>"
)


def slider(
    label: str, value: float, low: float, high: float, step: float = 1, *, live: bool = False
) -> Any:
    """A slider that reports when it is let go, or all the while if `live`."""
    kind = widgets.IntSlider if isinstance(step, int) else widgets.FloatSlider
    return kind(
        value,
        min=low,
        max=high,
        step=step,
        description=label,
        continuous_update=live,
        style=STYLE,
        layout={"width": "26em"},
    )


def text_box(label: str, value: str, *, live: bool = False) -> Any:
    """A line of text that reports on Enter, or at every key if `live`."""
    layout = {"width": "52em", "max_width": "98%"}
    return widgets.Text(
        value, description=label, continuous_update=live, style=STYLE, layout=layout
    )


def choice(label: str, options: Sequence[object], value: object = None) -> Any:
    value = options[0] if value is None else value
    return widgets.Dropdown(
        options=options, value=value, description=label, style=STYLE, layout={"width": "26em"}
    )


def while_alive(*children: Any) -> list[Any]:
    """A box's children, after a line that JupyterLab shows once their kernel has gone."""
    return [widgets.HTML(GONE, layout={"margin": "0"}), *children]


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap"})


class Explorer(widgets.VBox):  # type: ignore[misc]
    def __init__(self, draw: Callable[..., object], controls: dict[str, Any]) -> None:
        self.draw, self.controls = draw, controls
        # A mistake in `draw` itself should fail the cell, so the first call is not guarded.
        self.picture = widgets.HTML(self.render())
        super().__init__(while_alive(row(*controls.values()), self.picture))
        for control in controls.values():
            control.observe(self.redraw, "value")

    def __repr__(self) -> str:
        return "[An interactive widget: run this cell to use it.]"

    def render(self) -> str:
        return str(escape(self.draw(**{name: c.value for name, c in self.controls.items()})))

    def redraw(self, _change: object) -> None:
        try:
            self.picture.value = self.render()
        except ValueError as error:  # the reader asked for something impossible: say why
            self.picture.value = str(escape(note(str(error), LOOP)))


def explore(draw: Callable[..., object], **controls: Any) -> Explorer:
    """Show `draw(**values)`, and show it again, without flicker, whenever a control changes."""
    return Explorer(draw, controls)


class OnRequest(widgets.VBox):  # type: ignore[misc]
    def __init__(
        self, draw: Callable[..., object], label: str, waiting: str, controls: dict[str, Any]
    ) -> None:
        self.draw, self.waiting, self.controls = draw, waiting, controls
        self.button = widgets.Button(
            description=label, button_style="primary", layout={"width": "auto"}
        )
        self.picture = widgets.HTML()
        super().__init__(while_alive(row(*controls.values()), row(self.button), self.picture))
        self.button.on_click(self.run)

    def __repr__(self) -> str:
        return f"[A button, “{self.button.description}”: run this cell to use it.]"

    def run(self, _button: object) -> None:
        self.button.disabled, self.picture.value = True, str(escape(note(self.waiting)))
        result: object = note("It stopped before the end. Press the button to try again.", LOOP)
        try:
            result = self.draw(**{name: c.value for name, c in self.controls.items()})
        except (ValueError, OSError) as error:  # such as bad input, or no network: say why
            result = note(str(error), LOOP)
        finally:
            self.button.disabled, self.picture.value = False, str(escape(result))


def on_request(
    draw: Callable[..., object], *, label: str, waiting: str = "Working…", **controls: Any
) -> OnRequest:
    """Show `draw(**values)` only when a button is pressed: for slow work, or a download."""
    return OnRequest(draw, label, waiting, controls)
