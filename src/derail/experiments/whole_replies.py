"""A chat model's replies, which end where a sentence does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from derail.decoding.generation import generate_batch
from derail.decoding.results import Generation, Token
from derail.decoding.sampler import GREEDY, Sampler
from derail.model.language_model import LanguageModel

SENTENCE_END = re.compile(r"""[a-z\d)"”]{3}[.!?]["”]?\s*$""")  # and not "Mr.", "F." or "1."
LONGEST_SENTENCE = 50  # tokens


@dataclass(frozen=True)
class AtSentenceEnd:
    """A guard that stops a text at the first end of a sentence after so many tokens."""

    tokens: int

    def watch(self, tokens: Sequence[Token]) -> int | None:
        ending = "".join(token.text for token in tokens[-6:])
        return len(tokens) if len(tokens) >= self.tokens and SENTENCE_END.search(ending) else None


def whole_replies(
    lm: LanguageModel[Any],
    questions: Sequence[str],
    tokens: int,
    sampler: Sampler = GREEDY,
    seed: int = 0,
) -> list[Generation]:
    """After so many `tokens`, each reply may still finish the sentence that it is in."""
    prompts, guard = [lm.chat(question) for question in questions], AtSentenceEnd(tokens)
    found = generate_batch(lm, prompts, sampler, tokens + LONGEST_SENTENCE, seed, guard=guard)
    return [g if g.finish_reason == "stop" else replace(g, finish_reason="length") for g in found]
