"""The playground's "Why?": where the heads look, their switches, and any phrase's repeat curve."""

import random
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import torch
from markupsafe import escape

from derail.decoding.results import Generation
from derail.decoding.sampler import Sampler
from derail.detection.cycles import longest_cycle
from derail.display.chart import Chart
from derail.display.charts import lines
from derail.display.controls import explore, row, slider, text_box
from derail.display.markup import View, note, stack
from derail.display.palette import HEALTHY, LOOP
from derail.display.tokens import looked_at, passage, token_span
from derail.experiments.heads import INDUCTION_THRESHOLD, Head, attention, induction_scores
from derail.experiments.repeats import phrase_curve
from derail.experiments.switching import Switch, go_on_without
from derail.model.language_model import LanguageModel

HELP = (
    "Each button is an attention head, with its induction score. ★ marks an induction head: it finds "
    "where a token came before, and looks at what followed it. Press any head to switch it off."
)
SHOWN_BEFORE = 40  # tokens that are shown before the switch


class Inside(widgets.Accordion):  # type: ignore[misc]
    """`settle` ends any writing, and gives the playground's sampler and seed."""

    def __init__(self, lm: LanguageModel[Any], settle: Callable[[], tuple[Sampler, int]]) -> None:
        self.lm, self.settle = lm, settle
        self.text: Generation | None = None
        self.switches: dict[Head, Any] = {}
        self.induction: list[Head] = []
        self.token = slider("Token", 1, 1, 1, live=True)
        self.looks, self.result = widgets.HTML(), widgets.HTML()
        self.induction_off, self.others_off, self.all_on = (
            widgets.Button(description=label, layout={"width": "auto"})
            for label in ("Switch off the induction heads", "Control: as many others", "All on")
        )
        self._chooser, self._is_setting = random.Random(0), False
        super().__init__([widgets.VBox()], selected_index=None)
        self.set_title(0, "Why? Look inside a loop, and break it")
        self.observe(self._open, "selected_index")
        self.token.observe(self._look, "value")
        self.induction_off.on_click(lambda _: self._set(self.induction))
        self.others_off.on_click(lambda _: self._set(self._others()))
        self.all_on.on_click(lambda _: self._set([]))

    def show(self, text: Generation) -> None:
        """Take a new text, which all heads wrote."""
        self.text, self.result.value = text, ""
        self.token.max = max(len(text.tokens), 1)
        self.token.value = self.token.max
        self._press([])
        self._look()

    def _open(self, _change: object) -> None:
        """The heads are measured only now, which takes a large model some seconds."""
        if self.switches:
            return
        self.settle()
        scores, grid = induction_scores(self.lm), []
        for layer, heads in enumerate(scores.tolist()):
            for head, score in enumerate(heads):
                self._add_switch((layer, head), score)
            buttons = [self.switches[layer, head] for head in range(len(heads))]
            grid.append(row(widgets.Label(f"Layer {layer}", layout={"width": "5em"}), *buttons))
        self.phrase = explore(self._curve, phrase=text_box("Your phrase", "We must pay the debt."))
        buttons = row(self.induction_off, self.others_off, self.all_on)
        help_line = widgets.HTML(str(escape(note(HELP))))
        parts = [self.token, self.looks, help_line, *grid, buttons, self.result, self.phrase]
        self.children[0].children = parts
        self._look()

    def _add_switch(self, head: Head, score: float) -> None:
        is_induction = score > INDUCTION_THRESHOLD
        self.induction += [head] * is_induction
        label = f"{score:.2f}" + " ★" * is_induction
        switch = widgets.ToggleButton(description=label, layout={"width": "6.5em"})
        switch.tooltip = f"Layer {head[0]}, head {head[1]}"
        switch.observe(self._switched, "value")
        self.switches[head] = switch

    def _others(self) -> list[Head]:
        others = [head for head in self.switches if head not in self.induction]
        return self._chooser.sample(others, min(len(self.induction), len(others)))

    def _look(self, _change: object = None) -> None:
        if not self.switches:
            return
        if not (self.text and self.text.tokens):
            self.looks.value = str(escape(note("Set the temperature to 0, and press Generate.")))
            return
        place = self.token.value - 1
        ids = self.lm.tail(
            self.text.prompt_ids + self.text.token_ids[:place], self.lm.context_length
        )
        weights = attention(self.lm, ids)[:, :, -1]  # (layers, heads, tokens looked at)
        heads = self.induction or list(self.switches)
        mean = torch.stack([weights[head] for head in heads]).mean(dim=0).tolist()
        who = "the induction heads" if self.induction else "the heads"
        view = looked_at(self.lm, ids, mean, self.text.tokens[place].text, who)
        self.looks.value = str(escape(view))

    def _press(self, off: list[Head]) -> None:
        self._is_setting = True  # or each button would write the text again
        for head, switch in self.switches.items():
            switch.value = head in off
        self._is_setting = False

    def _set(self, off: list[Head]) -> None:
        sampler, seed = self.settle()
        self._press(off)
        if self.text:
            switch = go_on_without(self.lm, off, self.text, sampler, seed)
            self.result.value = str(escape(self._outcome(switch, len(off))))

    def _switched(self, change: Any) -> None:
        change.owner.icon = "ban" if change.new else ""
        if not self._is_setting:
            self._set([head for head, switch in self.switches.items() if switch.value])

    def _outcome(self, switch: Switch, count: int) -> View:
        before = "".join(token.text for token in switch.before[-SHOWN_BEFORE:])
        spans = [token_span(self.lm, token) for token in switch.after]
        colour = LOOP if switch.judgement.kind == "loop" else HEALTHY
        parts: list[object] = [
            passage(f"…{before}", spans, f"with {count} of the heads off"),
            note(f"{switch.judgement.title}. {switch.judgement.detail}", colour),
        ]
        if cycle := longest_cycle([token.id for token in switch.before]):
            probs = {"repeat probability": switch.by_copy(cycle)}
            marks = {"switch": (len(switch.before) - cycle.start) // cycle.period + 0.5}
            title, axis = "Before and after the switch", "length of the text, in copies"
            parts.append(lines(title, probs, axis, "probability", marks=marks, y_range=(0, 1)))
        return stack(*parts)

    def _curve(self, phrase: str) -> Chart:
        curve = phrase_curve(self.lm, phrase)
        point = curve.tipping_point
        title = f"Tipping point: {point}" if point else "No tipping point within these copies"
        series = {"repeat probability": curve.token_prob, "it starts": curve.first_token_prob}
        marks = {"greedy decoding takes over": point + 0.5} if point else {}
        return lines(title, series, "copy", "probability", marks=marks, y_range=(0, 1))
