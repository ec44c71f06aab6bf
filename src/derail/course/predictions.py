"""A prediction: asked, committed to the log, and then set beside the outcome.

Only the unanswered form is a widget. All else is ordinary output, which outlives the kernel.
"""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets
from IPython.display import display
from markupsafe import escape

from derail.course import jupyterlab
from derail.course.folder import log_path
from derail.course.log import Record, Value, append, read_log
from derail.course.numbers import ANY_SIZE, Scale, shown
from derail.display.controls import STYLE, row, slider, while_alive
from derail.display.markup import View, note
from derail.display.palette import HEALTHY, LOOP, NEUTRAL, SKY
from derail.validation import require_number


class Form(widgets.VBox):  # type: ignore[misc]
    def __repr__(self) -> str:
        """What a notebook shows in its place when it is opened again."""
        return "[Run this cell to answer.]"


class Prediction:
    """A choice or a number, committed before the experiment that settles it."""

    def __init__(
        self,
        key: str,
        question: str,
        choices: Sequence[str],
        within: float,
        scale: Scale,
        about: str,
    ) -> None:
        if bool(choices) == bool(within):
            raise ValueError("a prediction needs either `choices` or, for a number, `within`")
        self.key, self.question, self.path = key, question, log_path()
        self.choices, self.within, self.scale, self.about = list(choices), within, scale, about
        self.sure = slider("How sure (%)", 50, 0, 100, 5)
        self.button = widgets.Button(description="Commit", button_style="primary")
        self.button.on_click(self._click)
        self.status = widgets.HTML()
        if choices:
            self.answer = widgets.RadioButtons(
                options=choices, value=None, layout={"width": "auto"}
            )
        else:
            self.answer = widgets.Text(
                description="Prediction",
                placeholder="a number",
                style=STYLE,
                layout={"width": "16em"},
            )
            self.answer.on_msg(self._click)  # its only message is that Enter was pressed
        self._output: Any = None  # where the form is shown
        self._lock()

    @property
    def record(self) -> Record:
        return read_log(self.path).find(self.key, self.question, self.about)

    @property
    def committed(self) -> bool:
        return self.record.prediction is not None

    def show(self) -> None:
        lines = [f"Predict. {self.question}"]
        if self.about and self.about not in self.question:
            lines.append(f"For: {self.about}")
        if self.choices:
            controls = [self.answer, row(self.sure, self.button)]
        else:
            lines.append(f"Give {self.scale}. Within {self.within:g} counts as right.")
            # Enter commits, so "how sure" comes before the number.
            controls = [self.sure, row(self.answer, widgets.Label(self.scale.unit), self.button)]
        display(note("\n".join(lines), SKY))
        form = self._receipt() if self.committed else Form(while_alive(*controls, self.status))
        self._output = display(form, display_id=True)

    def commit(self, value: Value, sure: float) -> None:
        """Predict from code. `sure` is the chance, from 0 to 1, that you are right."""
        value = self._choice("the prediction", value) if self.choices else self.scale.read(value)
        require_number("sure", sure, 0, 1)
        if not self.committed:
            self._log("prediction", value=value, sure=float(sure), within=self.within)
        self._lock()

    def reveal(self, outcome: Value, *, ask_why: bool = False) -> None:
        """Log what the experiment measured, and show it beside the prediction.

        `ask_why` says where to write the explanation, in a notebook that has no cell for it.
        """
        outcome = self._choice("the outcome", outcome) if self.choices else float(outcome)
        if not self.choices:
            require_number("the outcome", outcome, *ANY_SIZE)
        if self.record.outcome is None:
            self._log("outcome", value=outcome)
        display(self._result(outcome))
        if ask_why and self.committed:
            where = f"a markdown cell that starts with “Your explanation ({self.key}):”"
            display(note(f"Why did it turn out so? Write a sentence in {where}", SKY))

    def _choice(self, name: str, value: Value) -> Value:
        if value is None:
            raise ValueError(f"{name} is empty: choose one of the answers")
        if value not in self.choices:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, self.choices))}")
        return value

    def _log(self, event: str, **details: object) -> None:
        context = {"about": self.about, "unit": self.scale.unit}
        append(self.path, event, self.key, self.question, **details, **context)

    def _predicted(self, record: Record) -> str:
        when = ", after the outcome was shown" if record.late else ""
        return f"You predicted: {shown(record.prediction, record.unit)} ({record.sure:.0%} sure{when})."

    def _receipt(self) -> View:
        text = f"Committed. {self._predicted(self.record)}"
        return note(f"{text} The first prediction is the one that counts.", SKY)

    def _result(self, outcome: Value) -> View:
        record = self.record
        measured = f"Measured: {shown(outcome, self.scale.unit)}."
        if record.prediction is None:
            return note(f"{measured} You made no prediction.", NEUTRAL)
        if outcome != record.outcome:
            measured += f" Your first run, which counts, gave {shown(record.outcome, record.unit)}."
        verdict, colour = ("Right", HEALTHY) if record.right else ("Missed", LOOP)
        return note(f"{measured} {self._predicted(record)} {verdict}.", colour)

    def _click(self, *_event: object) -> None:
        try:
            self.commit(self.answer.value, self.sure.value / 100)
        except (ValueError, OSError) as error:
            self.status.value = str(escape(note(f"Not committed: {error}.", LOOP)))
        else:
            jupyterlab.run_script(jupyterlab.FOCUS_CELL, self._output, then=self._receipt())

    def _lock(self) -> None:
        """Once there is a prediction, put it in the form's place."""
        record = self.record
        if record.prediction is None:
            return
        if not self.choices or record.prediction in self.choices:
            self.answer.value = shown(record.prediction)
        self.sure.value = round(100 * record.sure)
        self.answer.disabled = self.sure.disabled = self.button.disabled = True
        self.status.value = str(escape(self._receipt()))  # for a page that cannot replace the form
        if self._output:
            self._output.update(self._receipt())
