"""Any other causal language model, run by transformers (an optional extra)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from jinja2 import TemplateError
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, __version__

from derail.model import onednn
from derail.model.chat import Message
from derail.model.cores import share_cores
from derail.model.language_model import LanguageModel
from derail.model.padded import CACHE, NoCache, PaddedCache, PaddedRow

UPGRADE = f"transformers {__version__} may be too old: run `pip install --upgrade transformers`"


class QuickerLinear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if onednn.suits(x, self.weight.T):
            return onednn.product(x, self.weight.T, self.bias)
        return super().forward(x)


class HubModel(LanguageModel[PaddedCache]):
    def __init__(self, name: str, folder: Path) -> None:
        safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
        try:
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
                **safely,
            )
            tokenizer: Any = AutoTokenizer.from_pretrained(folder, **safely)
            backend = tokenizer.backend_tokenizer
        except Exception as error:
            cause = str(error).strip().split("\n")[0]
            if "custom code" in cause:
                cause = "it needs its own code, which Derail never runs"
            elif "does not recognize this architecture" in cause:
                cause = f"its architecture is unknown, and {UPGRADE}"
            raise ValueError(f"{name} cannot be loaded as a causal model: {cause}") from error
        network, report = loaded
        if report["missing_keys"]:  # transformers would fill them with noise
            raise ValueError(f"{name} is damaged: it lacks {min(report['missing_keys'])}")
        for module in network.modules():
            if type(module) is nn.Linear:
                module.__class__ = QuickerLinear
        # A chat model's config often names the end of a text, and its tokenizer the end of a turn.
        ends = network.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]
        stop_ids = [end for end in dict.fromkeys(ends) if end is not None]
        if not stop_ids:
            raise ValueError(f"{name} names no end-of-text token")
        framed, bare = tokenizer.encode("a"), tokenizer.encode("a", add_special_tokens=False)
        backend.no_truncation()
        backend.no_padding()
        config = network.config.get_text_config()
        super().__init__(
            name,
            network.eval().requires_grad_(False),
            backend,
            vocab_size=config.vocab_size,
            context_length=getattr(config, "max_position_embeddings", 2048),
            stop_ids=stop_ids,
            start_ids=framed[: framed.index(bare[0])] if bare else [],
            template=self._fill_template if tokenizer.chat_template else None,
        )
        self._their_tokenizer = tokenizer

    def _fill_template(self, messages: Sequence[Message]) -> str:
        try:
            return self._their_tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True
            )
        except TemplateError as error:
            raise ValueError(f"the chat template of {self.name} refuses this: {error}") from error

    def forward(self, ids: Tensor) -> Tensor:
        share_cores()
        return self.network(ids.to(self.device), use_cache=False).logits.cpu()

    def new_cache(self, rows: int, capacity: int) -> PaddedCache:
        return PaddedCache(self.network, rows, self.context_length)

    def prefill(self, cache: PaddedCache, contexts: dict[int, list[int]]) -> None:
        for row, ids in contexts.items():
            cache.rows[row] = PaddedRow(tuple(ids))  # the next step reads it

    def step(self, cache: PaddedCache, tokens: Sequence[int]) -> Tensor:
        try:
            return cache.step(tokens)
        except NoCache:
            fault = f"{self.name} keeps no key-value cache, so Derail cannot decode it"
            raise ValueError(fault if CACHE == "cache" else f"{fault}; {UPGRADE}") from None
