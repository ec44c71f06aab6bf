"""The playground: a prompt, the sampler's knobs, the next-token distribution and the text."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets
from markupsafe import escape

from derail.data.text import openings
from derail.decoding.generation import TokenStream, stream
from derail.decoding.request import prompt_ids
from derail.decoding.results import FinishReason, Generation, Token
from derail.decoding.sampler import Sampler
from derail.display.controls import STYLE, row, slider, text_box, while_alive
from derail.display.distribution import distribution
from derail.display.inside import Inside
from derail.display.markup import note
from derail.display.palette import GIBBERISH, HEALTHY, LOOP, NEUTRAL
from derail.display.sampler_controls import MoreSamplers
from derail.display.tokens import ENDINGS, Shaded, passage, token_span
from derail.experiments.judgement import Judgement, as_question, judge
from derail.experiments.next_token import NextToken
from derail.model.language_model import LanguageModel
from derail.model.native import NativeModel
from derail.terminal import printable

OPENING, QUESTION = "The President said that", "Tell me about the Battle of Dorvikan."
FRAME_SECONDS = 0.05
TOKEN_SECONDS = 0.008  # the small model would otherwise finish before the eye could follow
CHOICES = 7  # tokens that can be picked by hand: so many fit on one line
TRAILING_SPACE = (
    "The prompt ends in a space. A token carries its space in front, so the model has seldom "
    "seen this: remove the space, or expect broken words."
)
RIVAL = "\nYou chose it over the best token."
COLOURS = {"loop": LOOP, "gibberish": GIBBERISH, "hallucination": LOOP, "true": HEALTHY}
# A fixed height keeps everything on a small screen. Reversed, it scrolls to the newest text.
TEXT_LAYOUT = {"height": "140px", "overflow": "auto", "flex_flow": "column-reverse"}


class Playground(widgets.VBox):  # type: ignore[misc]
    """Continues `prompt` or, given a `question`, answers it through the model's chat template.

    The prompt is then the opening of the answer. A chat model from the hub starts with a question.
    """

    def __init__(
        self, lm: LanguageModel[Any], prompt: str = OPENING, *, question: str | None = None
    ) -> None:
        self.lm = lm
        made_to_chat = lm.template and not isinstance(lm, NativeModel)
        self.chats = question is not None or bool(made_to_chat and prompt == OPENING)
        if prompt == OPENING and self.chats:
            prompt = ""
        elif prompt == OPENING and lm.own_text:  # it may never have read of a president
            (prompt,) = openings(1, lm=lm)
        # A chat model is too slow to run at every key, so its boxes report on Enter.
        self.question = text_box("Question", QUESTION if question is None else question)
        self.prompt = text_box(
            "Answer so far" if self.chats else "Prompt", prompt, live=not self.chats
        )
        self.temperature = slider("Temperature", 1.0, 0, 3, 0.05, live=True)
        self.top_p = slider("Top-p", 0.9, 0, 1, 0.01, live=True)
        self.top_k = slider("Top-k (0: off)", 0, 0, 100, live=True)
        self.more = MoreSamplers(
            self._redraw, temperature=self.temperature, top_p=self.top_p, top_k=self.top_k
        )
        self.max_tokens = slider("Max tokens", 200, 10, 1000, 10)
        self.seed = widgets.BoundedIntText(
            0, max=10**9, description="Seed", style=STYLE, layout={"width": "14em"}
        )
        self.go = widgets.Button(description="Generate", button_style="primary")
        self.stop = widgets.Button(description="Stop", disabled=True)
        self.undo = widgets.Button(description="Undo a pick", disabled=True)
        self.picks = [widgets.Button(layout={"width": "auto"}) for _ in range(CHOICES)]
        self.picture, self.warning, self.verdict = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.inside = Inside(lm, self._settle)
        self.text = widgets.HTML(layout={"flex": "1 0 auto"})
        super().__init__(
            while_alive(
                *([self.question] if self.chats else []),
                self.prompt,
                row(self.temperature, self.top_p),
                row(self.top_k, self.max_tokens),
                row(self.seed, self.go, self.stop, self.undo),
                self.warning,
                widgets.Box([self.text], layout=TEXT_LAYOUT),
                self.verdict,
                *([self.inside] if isinstance(lm, NativeModel) else []),  # others hide their heads
                row(widgets.Label("Or pick the next token:"), *self.picks),
                self.picture,
                self.more,
            )
        )
        self._typed = prompt
        self._picked: list[Shaded] = []
        self._stopped = threading.Event()
        self.writer: threading.Thread | None = None
        self.question.observe(self._read_question, "value")
        self.prompt.observe(self._read_prompt, "value")
        self.go.on_click(self._start)
        self.stop.on_click(lambda _: self._stopped.set())
        self.undo.on_click(lambda _: self._set_picks(self._picked[:-1]))
        for button in self.picks:
            button.on_click(self._pick)
        self._read_prompt()
        self.text.value = str(passage(self._for_reader(), [], "press Generate"))

    def __repr__(self) -> str:
        return "[The playground is interactive: run this cell to use it.]"

    @property
    def sampler(self) -> Sampler:
        return self.more.sampler

    @property
    def _picks(self) -> str:
        return "".join(pick.text for pick in self._picked)

    @property
    def _asked(self) -> tuple[str | None, str]:
        """A question for the chat template, if there is one, and the text that the model continues."""
        if self.chats:
            return self.question.value, self._typed
        question = as_question(self._typed) if self.lm.template and not self.lm.own_text else None
        return question, "" if question else self._typed

    def _for_model(self) -> str:
        question, opening = self._asked
        return (opening if question is None else self.lm.chat(question) + opening) + self._picks

    def _for_reader(self) -> str:
        question, opening = self._asked
        return opening if question is None else f"{question}\n{opening}"

    def _settle(self) -> tuple[Sampler, int]:
        """End any writing."""
        if self.writer:
            self._stopped.set()
            self.writer.join()
        return self.sampler, self.seed.value

    def _read_question(self, _change: object) -> None:
        self._set_picks([])  # they were for the last question
        self._read_prompt()

    def _read_prompt(self, _change: object = None) -> None:
        prompt = self.prompt.value
        if prompt != self._typed + self._picks:  # the reader typed, so there is no pick to undo
            self._typed, self._picked = prompt, []
        self.undo.disabled = not self._picked
        typed_a_space = prompt.endswith(" ") and not self._picked
        self.warning.value = str(escape(note(TRAILING_SPACE, LOOP))) if typed_a_space else ""
        self._next_token = NextToken(self.lm, self._for_model())
        self._redraw()
        for button, text in zip(self.picks, self._shown.labels, strict=False):
            button.description = printable(text).replace(" ", "␣").replace("\n", "↵")
            button.disabled = "\N{REPLACEMENT CHARACTER}" in text  # only a part of a character

    def _redraw(self) -> None:
        self._shown = self._next_token.under(self.sampler)
        self.picture.value = str(distribution(self._shown))

    def _pick(self, button: Any) -> None:
        rank = self.picks.index(button)
        more = RIVAL if rank else ""
        pick = Shaded(self._shown.labels[rank], self._shown.model[rank], more)
        self._set_picks([*self._picked, pick])

    def _set_picks(self, picked: list[Shaded]) -> None:
        """Picked tokens join the prompt, so that Generate goes on from them."""
        self._settle()  # it would write over the picks
        self._picked = picked
        self.prompt.value = self._typed + self._picks
        ending = "picked by you" if picked else "press Generate"
        self.text.value, self.verdict.value = str(passage(self._for_reader(), picked, ending)), ""

    def _start(self, _button: object) -> None:
        if self.go.disabled:  # a double click
            return
        given, shown = self._for_model(), self._for_reader() + self._picks
        tokens = stream(self.lm, given, self.sampler, self.max_tokens.value, self.seed.value)
        # The reader may type on while it writes, so what the verdict needs is taken now.
        opening = self._typed if self.chats else ""
        verdict = partial(
            judge,
            self.lm,
            self.question.value if self.chats else self._typed,
            opening=opening + self._picks,
            forced=bool(opening) or any(pick.more == RIVAL for pick in self._picked),
        )
        self._stopped.clear()
        self.go.disabled, self.stop.disabled, self.verdict.value = True, False, ""
        # In a thread, so that the kernel stays free to hear the sliders and the Stop button.
        job = partial(self._write, given, shown, tokens, verdict)
        self.writer = threading.Thread(target=job, daemon=True)
        self.writer.start()

    def _write(
        self, given: str, shown: str, tokens: TokenStream, verdict: Callable[..., Judgement]
    ) -> None:
        try:
            written, reason = self._stream(shown, tokens)
            found = verdict(written)
            self.verdict.value = str(escape(note(str(found), COLOURS.get(found.kind, NEUTRAL))))
            self.inside.show(Generation(given, prompt_ids(self.lm, given), written, reason))
        except ValueError as error:
            self.text.value = str(escape(note(str(error), LOOP)))
        finally:
            self.go.disabled, self.stop.disabled = False, True

    def _stream(self, shown: str, tokens: TokenStream) -> tuple[list[Token], FinishReason]:
        """Show the tokens as they come, until the last or the Stop button."""
        written, spans, next_frame = [], [], 0.0
        for token in tokens:
            written.append(token)
            spans.append(token_span(self.lm, token))
            if time.monotonic() >= next_frame:
                self.text.value = str(passage(shown, spans, "writing…"))
                next_frame = time.monotonic() + FRAME_SECONDS
            if self._stopped.wait(TOKEN_SECONDS):
                self.text.value = str(passage(shown, spans, "stopped by you"))
                return written, "length"
        reason = tokens.result().finish_reason
        self.text.value = str(passage(shown, spans, ENDINGS[reason]))
        return written, reason
