"""A healthy model behind a faulty server. No fault touches the decoder's code."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from derail.data.almanac import chat
from derail.decoding.batch import Batch
from derail.decoding.generation import run_to_end
from derail.decoding.request import Request, require_prompts
from derail.decoding.results import Generation
from derail.decoding.sampler import GREEDY, Sampler
from derail.decoding.speculation import DraftingBatch
from derail.experiments.faulty_drawing import LooseDrafts, StaleDrafts, StuckNoise
from derail.experiments.faulty_model import LONG_FAULTS, ServedModel
from derail.model.native import NativeModel
from derail.validation import require_number

# A mystery has one of these. Stored hand-ins depend on their number and their order.
FAULTS = (
    "healthy",
    "forced greedy",
    "doubled template",
    "coarse numbers",
    "corrupt cache",
    "wrong positions",
    "dropped state",
)
ENGINES: dict[str, type[Batch]] = {
    "loose drafts": LooseDrafts,
    "stale drafts": StaleDrafts,
    "stuck noise": StuckNoise,
}


class Deployment:
    """A server with two endpoints, and `lm`, its engine, which can be probed directly."""

    def __init__(
        self, lm: NativeModel, fault: str = "healthy", layer: int = 1, *, drafts: bool = True
    ) -> None:
        if not isinstance(lm, NativeModel):
            raise ValueError(f"{lm.name} does not run on Derail's decoder, so it takes no faults")
        if fault not in (known := (*FAULTS, *ENGINES, *LONG_FAULTS)):
            raise ValueError(f"unknown fault {fault!r}: choose {', '.join(known)}")
        require_number("layer", layer, 0, len(lm.network.blocks) - 1, whole=True)
        self.lm, self._fault = ServedModel(lm, fault, layer), fault
        self.lm.rewinds = drafts

    def __repr__(self) -> str:
        return "<a deployment>"

    def complete(
        self,
        prompts: Sequence[str],
        sampler: Sampler,
        max_tokens: int = 60,
        seed: int = 0,
        *,
        stop_at_eos: bool = True,
    ) -> list[Generation]:
        """Continue raw prompts."""
        require_prompts(prompts)
        sampler = GREEDY if self._fault == "forced greedy" else sampler
        requests = [
            Request(self.lm, prompt, sampler, max_tokens, seed + row, stop_at_eos)
            for row, prompt in enumerate(prompts)
        ]
        run_to_end(requests, ENGINES.get(self._fault, DraftingBatch))
        return [request.result() for request in requests]

    def chat(
        self, questions: Sequence[str], sampler: Sampler, max_tokens: int = 14, seed: int = 0
    ) -> list[Generation]:
        """Answer questions, each put through the chat template."""
        twice = self._fault == "doubled template"
        prompts = [chat(chat(question) if twice else question) for question in questions]
        return self.complete(prompts, sampler, max_tokens, seed)


@dataclass(frozen=True)
class Secret:
    fault: str
    layer: int  # it matters only for coarse numbers and a corrupt cache


def secret(name: str, key: str = "") -> Secret:
    """What is wrong with one student's deployment. Case and spacing make no difference."""
    if not name.strip():
        raise ValueError("a mystery needs your name")
    rng = random.Random(" ".join(f"{name} / {key}".casefold().split()))
    return Secret(rng.choice(FAULTS), rng.randrange(3))


def mystery(lm: NativeModel, name: str, key: str = "") -> Deployment:
    hidden = secret(name, key)
    return Deployment(lm, hidden.fault, hidden.layer)
