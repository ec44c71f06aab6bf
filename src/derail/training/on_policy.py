"""On-policy tuning: the model writes, learns from what it has just written, and writes again."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from derail.data.almanac import Fact
from derail.data.sentences import sentences
from derail.data.text import opening
from derail.decoding.generation import generate_batch
from derail.decoding.sampler import GREEDY
from derail.model.native import NativeModel
from derail.progress import progress
from derail.training.muon import Muon
from derail.training.pairs import NGRAM
from derail.validation import require_number

LENGTH = 112  # tokens in a row
WRITTEN = 32  # rows in a round
OWN_ROWS, HUMAN_ROWS = 4, 2  # in a step
VECTOR_SHARE = 0.75  # of the learning rate


@dataclass(frozen=True)
class LogProbs:
    """Log probabilities of the next token at each place in some text: (places, vocabulary)."""

    now: Tensor
    before: Tensor  # under the untuned model


@dataclass(frozen=True)
class Readings:
    """What a loss is given at one step."""

    own: LogProbs  # of the model's latest greedy text
    banned: Tensor  # in the shape of `own`: true for each token that would repeat a 4-gram
    human: LogProbs
    copies: LogProbs  # of sentences that a person might well say twice
    facts: LogProbs


def banned_tokens(ids: Sequence[int], vocabulary: int) -> Tensor:
    """(places, vocabulary): whether that token, after that place, would repeat a 4-gram."""
    followers: dict[tuple[int, ...], list[int]] = {}
    banned = torch.zeros(len(ids) - 1, vocabulary, dtype=torch.bool)
    for place in range(NGRAM - 2, len(ids) - 1):
        seen = followers.setdefault(tuple(ids[place - NGRAM + 2 : place + 1]), [])
        banned[place, seen] = True
        seen.append(ids[place + 1])
    return banned


def read(tuned: NativeModel, untuned: NativeModel, rows: list[list[int]]) -> LogProbs:
    ids = pad_sequence([torch.tensor(row[:-1]) for row in rows], batch_first=True)
    is_text = torch.arange(ids.size(1)) < torch.tensor([[len(row) - 1] for row in rows])
    return LogProbs(*(model.forward(ids)[is_text].log_softmax(-1) for model in (tuned, untuned)))


class Anchors:
    """Text on which the model should stay as it was."""

    def __init__(
        self, lm: NativeModel, paragraphs: Sequence[str], facts: Sequence[Fact], rng: random.Random
    ) -> None:
        self.rng = rng
        self.human = [[*lm.encode(paragraph), lm.eos_id][:LENGTH] for paragraph in paragraphs]
        said = [lm.encode(s) for paragraph in paragraphs for s in sentences(" " + paragraph)]
        self.copies = [[lm.eos_id, *2 * ids[:24]] for ids in said]
        # A quiz asks in the first phrasing, which is kept out.
        told = [f"{start} {fact.answer}." for fact in facts for start in fact.statements[1:]]
        self.facts = [lm.encode(statement) for statement in told]

    def sample(self) -> tuple[list[list[int]], ...]:
        pick = self.rng.choices
        return pick(self.human, k=HUMAN_ROWS), pick(self.copies, k=2), pick(self.facts, k=8)


class Descent:
    """Steps down the gradient of a model's blocks: Muon for the matrices, and Adam for the rest."""

    def __init__(self, model: NativeModel) -> None:
        weights = list(model.network.blocks.requires_grad_().parameters())
        self.muon = Muon([w for w in weights if w.dim() == 2], 0, 0, torch.float32)
        self.adam = torch.optim.Adam([w for w in weights if w.dim() != 2])

    def step(self, rate: float) -> None:
        for optimizer, share in (self.muon, 1), (self.adam, VECTOR_SHARE):
            optimizer.param_groups[0]["lr"] = share * rate
            optimizer.step()
            optimizer.zero_grad()


def tune_on_policy(
    lm: NativeModel,
    loss: Callable[[Readings], Tensor],
    paragraphs: Sequence[str],
    facts: Sequence[Fact],
    *,
    rounds: int = 17,
    learning_rate: float = 4e-3,
    seed: int = 0,
) -> NativeModel:
    """A tuned copy. In each round it writes from the paragraphs' openings, past end-of-text."""
    if not isinstance(lm, NativeModel):
        raise ValueError(f"{lm.name} does not run on Derail's decoder, so it cannot be tuned")
    require_number("rounds", rounds, 1, whole=True)
    require_number("the number of paragraphs", len(paragraphs), WRITTEN)
    require_number("the number of facts", len(facts), 1)
    rng, tuned = random.Random(seed), lm.copy(f"{lm.name}, tuned")
    anchors = Anchors(lm, paragraphs, facts, rng)
    descent = Descent(tuned)

    for number in progress(range(rounds), "Tuning"):
        prompts = [opening(paragraph) for paragraph in rng.sample(paragraphs, WRITTEN)]
        written = generate_batch(tuned, prompts, GREEDY, LENGTH, stop_at_eos=False)
        for start in range(0, WRITTEN, OWN_ROWS):
            own = [g.prompt_ids + g.token_ids for g in written[start : start + OWN_ROWS]]
            banned = torch.cat([banned_tokens(ids, lm.vocab_size) for ids in own])
            kept = [read(tuned, lm, rows) for rows in anchors.sample()]
            loss(Readings(read(tuned, lm, own), banned, *kept)).backward()
            descent.step(learning_rate * (1 - (number + start / WRITTEN) / rounds))
    tuned.network.requires_grad_(False)
    return tuned
