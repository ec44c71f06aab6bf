"""Generated text, with each token shaded and underlined by the probability that the model gave it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from derail.decoding.results import Generation, Token
from derail.display.markup import View
from derail.display.palette import BLUE, LOOP, SKY
from derail.model.language_model import LanguageModel
from derail.terminal import printable

ENDINGS = {
    "stop": "the model ended the text",
    "length": "cut off at the token limit",
    "repetition": "stopped by the loop guard",
}
FAINT = 0.02  # less attention than this is not drawn
LOOKED_BACK = 160  # tokens that are shown, of those that the model looked at

_SPAN = Markup('<span style="{}" title="{}">{}</span>')
_TEXT = Markup(
    '<div class="derail-text" style="font:13px/1.9 monospace;white-space:pre-wrap;'
    'overflow-wrap:anywhere;max-width:110ch"><b>{}</b>{}</div>'
)
_KEY = Markup(
    '<details style="font-size:12px;line-height:2"><summary style="cursor:pointer">'
    "Probability: {} · as numbers · {}</summary>{}</details>"
)


@dataclass(frozen=True)
class Shaded:
    text: str
    prob: float
    more: str = ""  # shown on hover

    def __html__(self) -> Markup:
        hover = f"{self.text!r} had {self.prob:.2%}{self.more}"
        return _SPAN.format(_style(self.prob), hover, printable(self.text))


def _style(prob: float) -> str:
    """A see-through blue, which suits a light or a dark theme, and a line for who cannot see it."""
    return f"background:{SKY}{round(prob * 115):02x};border-bottom:{round(4 * prob)}px solid {BLUE}"


def token_span(lm: LanguageModel[Any], token: Token) -> Shaded:
    best = (f"{lm.decode([other])!r} {prob:.1%}" for other, prob in token.alternatives)
    return Shaded(token.text, token.prob, "\nMost probable:\n" + "\n".join(best))


def passage(prompt: str, spans: Sequence[Shaded], ending: str) -> Markup:
    shown = printable(prompt if len(prompt) <= 400 else "…" + prompt[-400:])
    key = Markup().join(_SPAN.format(_style(p), "", f"\xa0{p:g}\xa0") for p in (0, 0.5, 1))
    count = "1 token" if len(spans) == 1 else f"{len(spans)} tokens"
    numbers = " · ".join(f"{span.text!r} {span.prob:.1%}" for span in spans)
    text = _TEXT.format(shown, Markup().join(spans))
    return text + _KEY.format(key, f"{count}, {ending}", numbers)


def looked_at(
    lm: LanguageModel[Any], ids: list[int], weights: list[float], written: str, who: str
) -> View:
    """A text with its tokens framed by the attention on them, and then the token that was written."""
    tags = lm.tokenizer.get_added_tokens_decoder()  # such as those of the chat template
    texts = ["¶" if token in tags else lm.decode([token]) for token in ids]
    spans, totals, most = [], defaultdict[str, float](float), max(weights)
    for text, weight in zip(texts, weights, strict=True):
        totals[text] += weight
        frame = f"background:{LOOP}{round(weight / most * 110):02x};"
        frame += f"border:{1 + round(2 * weight / most)}px solid {LOOP}"
        style = frame if weight >= min(FAINT, most / 2) else ""
        spans.append(_SPAN.format(style, f"{weight:.1%}", printable(text)))
    first_two = sorted(totals, key=totals.__getitem__, reverse=True)[:2]
    words = " and ".join(f"{text!r} ({totals[text]:.0%} in all)" for text in first_two)
    sentence = f"To write {written!r}, {who} looked most at {words}."
    shown = Markup("{}<b>[{}]</b>").format(Markup().join(spans[-LOOKED_BACK:]), printable(written))
    return View(_TEXT.format("…" * (len(ids) > LOOKED_BACK), shown) + sentence, sentence)


def coloured(lm: LanguageModel[Any], generation: Generation, *, heading: str = "") -> View:
    """The prompt in bold, then the continuation, with the alternatives to each token on hover.

    A `heading` takes the prompt's place: a question reads better without its chat template.
    """
    prompt = f"{heading}\n" if heading else generation.prompt
    spans = [token_span(lm, token) for token in generation.tokens]
    markup = passage(prompt, spans, ENDINGS[generation.finish_reason])
    return View(markup, prompt + generation.text)
