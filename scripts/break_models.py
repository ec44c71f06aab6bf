"""Break real models as deployments do, and keep what they write: python scripts/break_models.py FOLDER.

It writes FOLDER/tuning.jsonl, from which `train_scorer.py` learns, and FOLDER/held_out.jsonl, whose
models are all new to the scorer, as are some of its faults and languages. It takes half an hour on
one core, and goes on where it was stopped.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

from derail.model.padded import CACHE

LENGTHS = (50, 100)  # tokens at which each text is kept

TOPICS = """the water cycle, a lighthouse keeper, sourdough bread, the Roman Empire, black holes,
a job interview, saving for retirement, jazz, a trip to Peru, vaccines, chess openings, a lost dog,
electric cars, sleep, football, coral reefs, a wedding, inflation, yoga, growing tomatoes, Hamlet,
a video game, volcanoes, moving house, photography, a dragon, headaches, coffee, databases, bees"""
TASKS = """sorts a list, parses a date, counts words, reverses a string, finds primes, reads a CSV file,
merges two trees, retries a request, checks an email address, multiplies matrices"""
REQUESTS = {
    "English": [
        "Explain {topic} in detail.",
        "Write a story about {topic}.",
        "Give me a numbered list of tips on {topic}.",
        "Write a poem about {topic}.",
        "Write an email to a friend about {topic}.",
        "Make a table of facts about {topic}.",
    ],
    "code": [
        "Write a Python function that {task}.",
        "Write a JavaScript function that {task}.",
        "Write a C program that {task}.",
        "Solve {number}x + 7 = 3x - {number}, step by step, in LaTeX.",
    ],
    "French": ["Explique en français pourquoi le ciel est bleu.", "Raconte une histoire de chat."],
    "German": ["Erkläre auf Deutsch, wie man Brot backt.", "Erzähle eine Geschichte vom Meer."],
    "Spanish": ["Explica en español cómo funciona un motor.", "Cuenta una historia de un río."],
    "Russian": ["Объясни, почему зимой идёт снег.", "Расскажи историю о старом городе."],
    "Chinese": ["请解释为什么会下雨。", "请写一个关于小狗的故事。"],
    "Italian": ["Spiega in italiano come si fa la pasta.", "Racconta una storia di montagna."],
    "Polish": ["Wyjaśnij po polsku, jak działa rower.", "Opowiedz historię o starym zamku."],
    "Turkish": ["Çayın nasıl demlendiğini Türkçe anlat.", "Bir balıkçı hakkında hikâye yaz."],
    "Greek": ["Εξήγησε γιατί η θάλασσα είναι αλμυρή.", "Γράψε μια ιστορία για ένα νησί."],
}
HELD_OUT_LANGUAGES = ["Italian", "Polish", "Turkish", "Greek"]
TUNING_LANGUAGES = ["French", "German", "Spanish", "Russian", "Chinese"]


def blocks(model: nn.Module) -> nn.ModuleList:
    return max((part for part in model.modules() if isinstance(part, nn.ModuleList)), key=len)


def weights(change: Callable[[Tensor], Tensor], dimensions: int = 2) -> Callable[[Any], None]:
    """A fault in every matrix of the blocks or, with one dimension, in every vector."""

    def damage(model: nn.Module) -> None:
        for weight in blocks(model).parameters():
            if weight.dim() == dimensions:
                weight.copy_(change(weight))

    return damage


def activations(change: Callable[[Tensor], Tensor]) -> Callable[[Any], None]:
    """A fault in what every feed-forward layer gives."""

    def damage(model: nn.Module) -> None:
        for block in blocks(model):
            block.mlp.register_forward_hook(lambda _, __, output: change(output))

    return damage


def rounded(weight: Tensor, bits: int, group: int | None = None) -> Tensor:
    rows = weight.reshape(-1, group or weight.shape[1])
    step = rows.abs().amax(1, keepdim=True) / (2 ** (bits - 1) - 1)
    return ((rows / step).round() * step).nan_to_num().reshape(weight.shape)


def noisy(values: Tensor, size: float) -> Tensor:
    return values + size * values.std() * torch.randn_like(values)


def lose_layers(model: nn.Module) -> None:
    """As when a shard of the weights does not load."""
    layers = blocks(model)
    for weight in layers[len(layers) // 3 : 3 * len(layers) // 4].parameters():
        weight.zero_()


def swap_layers(model: nn.Module) -> None:
    """As when layers are loaded in the order of their names: 1, 10, 11, ... 2."""
    layers = blocks(model)
    states = [{k: v.clone() for k, v in layer.state_dict().items()} for layer in layers]
    for layer, number in zip(layers, sorted(range(len(layers)), key=str), strict=True):
        layer.load_state_dict(states[number])


@dataclass(frozen=True)
class Fault:
    damage: Callable[[Any], None] = lambda model: None
    temperature: float | None = None  # by default, greedy for a third of the texts and else 0.8
    top_k: int = 1000
    penalty: float = 0  # taken from a token's logit, for each time that it was written
    best_lost: int = 0  # so many of the likeliest tokens cannot be drawn
    cache_noise: float = 0
    positions: Callable[[Tensor], Tensor] = lambda positions: positions
    read: Callable[[Tensor], Tensor] = lambda tokens: tokens  # what is fed back to the model
    shown: Callable[[Tensor], Tensor] = lambda tokens: tokens  # what the user gets


TUNING_FAULTS = {
    "heat 2": Fault(temperature=2, top_k=50_000),
    "heat 4, top-k 200": Fault(temperature=4, top_k=200),
    "3-bit rows": Fault(weights(lambda w: rounded(w, 3))),
    "heat 10, top-k 50": Fault(temperature=10, top_k=50),
    "lost layers": Fault(lose_layers),
    "noisy weights": Fault(weights(lambda w: noisy(w, 0.45))),
    "random positions": Fault(positions=lambda p: torch.randint_like(p, 1000)),
    "2-bit groups": Fault(weights(lambda w: rounded(w, 2, group=16))),
    "heavy penalty": Fault(temperature=1.2, penalty=20),
    "wrong ids read": Fault(read=lambda tokens: (tokens - 1).abs()),
    "wrong scale": Fault(activations(lambda x: 0.4 * x)),
    "requests mixed": Fault(shown=lambda t: t.gather(0, torch.randint_like(t, len(t)))),
    "transposed": Fault(weights(lambda w: w.T.clone() if w.shape[0] == w.shape[1] else w)),
    "noisy activations": Fault(activations(lambda x: noisy(x, 1.3))),
}
HELD_OUT_FAULTS = {
    "pruned": Fault(weights(lambda w: w * (w.abs() > w.abs().flatten()[::7].quantile(0.6)))),
    "layers out of order": Fault(swap_layers),
    "corrupt cache": Fault(cache_noise=0.5),
    "overflow": Fault(activations(lambda x: x.clamp(-0.3, 0.3))),
    "norms not loaded": Fault(weights(lambda w: torch.full_like(w, w.mean().item()), 1)),
    "best tokens masked": Fault(temperature=1, best_lost=8),
    "wrong vocabulary": Fault(shown=lambda tokens: (tokens - 3).abs()),
}
NO_FAULT = {"none": Fault(temperature=0.7, top_k=40)}
FAMILIAR = {name: TUNING_FAULTS[name] for name in ("heat 4, top-k 200", "3-bit rows")}
PLAN = [  # the file, the model, its faults, and the texts for each
    ("tuning", "HuggingFaceTB/SmolLM2-135M-Instruct", TUNING_FAULTS, 24),
    ("tuning", "HuggingFaceTB/SmolLM2-135M-Instruct", NO_FAULT, 480),
    ("tuning", "distilbert/distilgpt2", TUNING_FAULTS, 24),
    ("held_out", "EleutherAI/pythia-160m", HELD_OUT_FAULTS | FAMILIAR, 12),
    ("held_out", "HuggingFaceTB/SmolLM2-360M-Instruct", HELD_OUT_FAULTS | FAMILIAR | NO_FAULT, 12),
]


def requests(count: int, languages: list[str], rng: random.Random) -> Iterator[tuple[str, str]]:
    """Half are in English, a sixth ask for code, and a third are in other languages."""
    for number in range(count):
        kind = [
            "English",
            "code",
            "English",
            rng.choice(languages),
            "English",
            rng.choice(languages),
        ]
        language = kind[number % len(kind)]
        topic, task = (rng.choice(words.split(",")).strip() for words in (TOPICS, TASKS))
        request = rng.choice(REQUESTS[language])
        yield language, request.format(topic=topic, task=task, number=rng.randrange(4, 20))


def write(model: Any, tokenizer: Any, prompts: list[str], fault: Fault) -> tuple[Tensor, Tensor]:
    """The tokens, and the log probability that the model gave to each."""
    batch = tokenizer(prompts, return_tensors="pt", padding=True)
    tokens, mask, cache = batch.input_ids, batch.attention_mask, None
    heat = torch.tensor(
        [fault.temperature or (0.8 if n % 5 > 1 else 1e-4) for n in range(len(mask))]
    )
    written, logprobs = tokens[:, :0], []
    for _ in range(max(LENGTHS)):
        positions = fault.positions((mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :])
        result = model(
            tokens, attention_mask=mask, position_ids=positions, logits_to_keep=1, **{CACHE: cache}
        )
        logits, cache = result.logits[:, -1].nan_to_num(), getattr(result, CACHE)
        own = logits.log_softmax(1)
        for layer in cache.layers if fault.cache_noise else ():
            layer.values[:, :, -1] = noisy(layer.values[:, :, -1], 4 * fault.cache_noise)
            layer.keys[:, :, -1] = noisy(layer.keys[:, :, -1], fault.cache_noise)
        if fault not in NO_FAULT.values():  # or a text might be too short to judge
            logits[:, tokenizer.all_special_ids] = -torch.inf
        logits.scatter_add_(1, written, torch.full(written.shape, -float(fault.penalty)))
        best, ids = (part[:, fault.best_lost :] for part in logits.topk(min(fault.top_k, 20_000)))
        tokens = ids.gather(1, torch.multinomial((best / heat[:, None]).softmax(1), 1))
        written, mask = torch.cat([written, tokens], 1), nn.functional.pad(mask, (0, 1), value=1)
        logprobs.append(own.gather(1, tokens))
        tokens = fault.read(tokens)
    return fault.shown(written), torch.cat(logprobs, 1)


@torch.no_grad()
def texts(name: str, cause: str, fault: Fault, asked: list[tuple[str, str]]) -> Iterator[str]:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    fault.damage(model)
    chat = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
    prompts = [(chat if tokenizer.chat_template else "{}\n\n").format(text) for _, text in asked]
    rows, logprobs = write(model, tokenizer, prompts, fault)
    for (language, _), row, own in zip(asked, rows, logprobs, strict=True):
        cuts = {n: tokenizer.decode(row[:n]).partition(tokenizer.eos_token)[0] for n in LENGTHS}
        means = {n: round(own[:n].mean().item(), 2) for n in LENGTHS}
        about = {"model": name, "fault": cause, "language": language}
        yield json.dumps(about | {"texts": cuts, "logprobs": means}) + "\n"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for part, name, faults, count in PLAN:
        (path := folder / f"{part}.jsonl").touch()
        done = {(r["model"], r["fault"]) for r in map(json.loads, path.read_text().splitlines())}
        languages = TUNING_LANGUAGES if part == "tuning" else HELD_OUT_LANGUAGES
        for cause, fault in faults.items():
            if (name, cause) not in done:
                print(name, cause, flush=True)
                rng = random.Random(name + cause)
                torch.manual_seed(rng.getrandbits(32))
                # Unbroken, models this small write well only in English.
                spoken = ["English"] if cause in NO_FAULT else languages
                lines = list(texts(name, cause, fault, list(requests(count, spoken, rng))))
                with path.open("a") as file:
                    file.writelines(lines)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
