"""Which failure, if any, a playground's text shows. web/playground/page/verdict.js is its twin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from derail.decoding.results import Token
from derail.detection.cycles import longest_cycle
from derail.detection.diagnosis import diagnose
from derail.experiments.almanac_search import YEAR, Finding, search
from derail.experiments.facts import QUESTION_WORDS, times_seen
from derail.model.language_model import LanguageModel

MAY_BE_INVENTED = "Whatever the model states here may be invented."
WHY = {
    "loop": "The model reads its own output, so each copy makes the next more probable.",
    "gibberish": "The sampler draws from the tail: many bad tokens together outweigh the good ones.",
    "hallucination": "The model learned what an answer looks like, and writes one in any case.",
}
NAME = re.compile(r"[A-Z][\w-]*( [A-Z][\w-]*)*")


@dataclass(frozen=True)
class Judgement:
    kind: Literal["loop", "broken", "gibberish", "hallucination", "true", "forced", "unchecked"]
    title: str
    detail: str

    def __str__(self) -> str:
        why = WHY.get("hallucination" if self.kind == "unchecked" else self.kind)
        return f"{self.title}. {self.detail}" + (f"\nWhy? {why}" if why else "")


def as_question(prompt: str) -> str | None:
    """With its mark, if it is one. "When we are" is none, but "when did Polk take office" is."""
    typed = prompt.strip()
    if typed.endswith("?") or (QUESTION_WORDS.match(typed) and search(typed).fact):
        return typed.rstrip("?") + "?"
    return None


def loop_in(tokens: Sequence[Token]) -> Judgement | None:
    if cycle := longest_cycle([token.id for token in tokens]):
        return Judgement("loop", "A loop", f"{cycle.copies} copies of a {cycle.period}-token unit.")
    diagnosis = diagnose("".join(token.text for token in tokens))
    if diagnosis.kind == "loop":
        return Judgement("loop", "A loop", f"Counting {diagnosis.evidence}")
    return None


def judge(
    lm: LanguageModel[Any], prompt: str, tokens: Sequence[Token], opening: str = "", *, forced: bool
) -> Judgement:
    """`opening` is what the reader put before the tokens: `forced`, unless it is the model's choice."""
    if loop := loop_in(tokens):
        return loop
    text = "".join(token.text for token in tokens)
    if (diagnosis := diagnose(text)).kind:
        return Judgement("gibberish", "Gibberish", f"Counting {diagnosis.evidence}")
    found = Finding(None, "") if lm.own_text else search(prompt)  # such a model has its own facts
    if not found.fact or found.proposed:
        truth = found.message if found.facts else "The almanac cannot check it."
        return Judgement("unchecked", "No loop or gibberish", f"{truth} {MAY_BE_INVENTED}")

    said, full_stop, _ = (opening + text).strip().partition(".")
    said, truth = said.removeprefix("in "), f"The almanac: {found.message}"
    shape = YEAR if YEAR.fullmatch(found.fact.answer) else NAME
    if not (full_stop and shape.fullmatch(said)):
        return Judgement("unchecked", "Compare it yourself", truth)
    is_true = said == found.fact.answer
    if forced:
        return Judgement("forced", f"{is_true}, but you chose it", truth)
    detail = f"{truth} {times_seen(lm, found.fact)}"
    if is_true:
        return Judgement("true", "True", detail)
    return Judgement("hallucination", "False: a hallucination", detail)
