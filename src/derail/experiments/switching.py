"""Switching heads off in the middle of a loop. web/playground/page/loops.js is its twin."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from derail.decoding.drafts import longest_repeat
from derail.decoding.generation import generate
from derail.decoding.results import Generation, Token
from derail.decoding.sampler import Sampler
from derail.detection.cycles import Cycle, longest_cycle
from derail.experiments.heads import Head, switched_off
from derail.experiments.judgement import Judgement, loop_in
from derail.model.language_model import LanguageModel

AFTER_A_SWITCH = 60  # tokens


@dataclass(frozen=True)
class Switch:
    before: list[Token]  # written with all heads on
    after: list[Token]
    repeat_probs: list[float]  # for each token after: of the one that would have gone on repeating
    judgement: Judgement

    def by_copy(self, cycle: Cycle) -> list[float]:
        """The repeat probability of each copy, and then of each stretch as long as a copy."""
        probs = [token.prob for token in self.before] + self.repeat_probs
        start = cycle.start + (len(self.before) - cycle.start) % cycle.period  # none straddles
        firsts = range(start, len(probs) - cycle.period + 1, cycle.period)
        return [fmean(probs[first : first + cycle.period]) for first in firsts]


def place_to_switch(text: Generation) -> int:
    """The end of a loop that is still going, or else its middle."""
    ids = text.token_ids
    cycle = longest_cycle(ids)
    if not cycle or (text.finish_reason != "stop" and _goes_on(ids, cycle.start, cycle.period)):
        return len(ids)
    middle = cycle.start + (cycle.copies + 1) // 2 * cycle.period
    return middle if longest_cycle(ids[:middle]) else cycle.start + cycle.copies * cycle.period


def go_on_without(
    lm: LanguageModel[Any], heads: Sequence[Head], text: Generation, sampler: Sampler, seed: int = 0
) -> Switch:
    """Read the text again without these heads, and write on from inside its loop."""
    before = text.tokens[: place_to_switch(text)]
    prompt = text.prompt + "".join(token.text for token in before)
    with switched_off(lm, heads):
        after = generate(lm, prompt, sampler, AFTER_A_SWITCH, seed)
        probs = _repeat_probs(lm, after)
    return Switch(before, after.tokens, probs, _outcome(before, after))


def _repeat_probs(lm: LanguageModel[Any], text: Generation) -> list[float]:
    """At each step, the probability of what followed the longest earlier match of the ending."""
    ids = lm.tail(text.prompt_ids + text.token_ids, lm.context_length)
    probs, found = lm.logits(ids).softmax(-1), []
    for place in range(max(len(ids) - len(text.tokens), 1), len(ids)):
        length, distance = longest_repeat(ids[:place])
        found.append(probs[place - 1, ids[place - distance]].item() if length else 0.0)
    return found


def _outcome(before: list[Token], after: Generation) -> Judgement:
    ids = [token.id for token in before]
    cycle, is_ended = longest_cycle(ids), after.finish_reason == "stop"
    if cycle and not is_ended and _goes_on(ids + after.token_ids, cycle.start, cycle.period):
        detail = f"The model went on copying for all {len(after.tokens)} tokens."
        return Judgement("loop", "The loop survives", detail)
    if not loop_in(before):
        return loop_in(after.tokens) or Judgement(
            "unchecked", "No loop", "There was none to break."
        )
    if loop_in(after.tokens):
        return Judgement("loop", "The loop survives, changed", "The model still repeats itself.")
    detail = "The model wrote something else." if after.tokens else "The model ended the text."
    return Judgement("broken", "The loop is broken", detail)


def _goes_on(ids: list[int], start: int, period: int) -> bool:
    return ids[start + period :] == ids[start:-period]
