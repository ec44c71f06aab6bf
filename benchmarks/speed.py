"""Derail beside transformers, on the same weights, precision and threads: python -m benchmarks.speed."""

import subprocess
import sys
from collections.abc import Callable
from statistics import median
from time import perf_counter

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import derail
from derail import Sampler
from derail.data.text import held_out, opening
from derail.model.loading import locate

PROMPT, TOKENS, ROUNDS = "The President said that", 128, 3
GROWTH = """
import resource, sys, time, derail
lm, rows, tokens = derail.load(), int(sys.argv[1]), int(sys.argv[2])
derail.generate(lm, "We", max_tokens=4)
before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
derail.generate_batch(lm, ["We"] * rows, max_tokens=tokens, stop_at_eos=False)
more = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
print(f"| {rows} × {tokens:,} | {time.perf_counter() - start:.1f} s | {more / 1000:.0f} MB |")
"""


def seconds(*works: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The median time of each. They take turns, so that a slow spell hits all alike."""

    def once(work: Callable[[], object]) -> float:
        start = perf_counter()
        work()
        return perf_counter() - start

    return [median(t) for t in zip(*([*map(once, works)] for _ in range(rounds)), strict=True)]


def against_transformers() -> None:
    ours, theirs = derail.load("gpt2"), AutoModelForCausalLM.from_pretrained(locate("gpt2"))
    theirs.generation_config.eos_token_id = None  # both write every token
    nucleus = Sampler(top_p=0.9), {"do_sample": True, "top_p": 0.9, "top_k": 0}

    def race(label: str, rows: int, sampler: Sampler, options: dict[str, object]) -> None:
        ids = torch.tensor([ours.encode(PROMPT)] * rows)

        def we(tokens: int = TOKENS) -> None:
            derail.generate_batch(ours, [PROMPT] * rows, sampler, tokens, stop_at_eos=False)

        def they(tokens: int = TOKENS) -> None:
            mask = torch.ones_like(ids)
            theirs.generate(ids, attention_mask=mask, max_new_tokens=tokens, **options)

        we(4), they(4)
        a, b = (rows * TOKENS / time for time in seconds(we, they))
        print(f"| {label} | {a:.1f} | {b:.1f} | {a / b:.2f} |", flush=True)

    print("| GPT-2, tokens a second | Derail | transformers | Ratio |")
    race("One sequence, top-p 0.9", 1, *nucleus)
    race("32 sequences, top-p 0.9", 32, *nucleus)


def through_the_adapter(rows: int = 16, tokens: int = 32) -> None:
    """A chat model, on prompts of unequal length."""
    ours = derail.load("smollm2")
    tokenizer = AutoTokenizer.from_pretrained(locate("smollm2"), padding_side="left")
    theirs = AutoModelForCausalLM.from_pretrained(locate("smollm2"), dtype=torch.float32)
    theirs.generation_config.eos_token_id = None  # both write every token
    prompts = [ours.chat(opening(text, 4 + 2 * row)) for row, text in enumerate(held_out()[:rows])]
    texts = {}

    def we(tokens: int = tokens) -> None:
        found = derail.generate_batch(ours, prompts, Sampler(0), tokens, stop_at_eos=False)
        texts["ours"] = [g.token_ids for g in found]

    def they(tokens: int = tokens) -> None:
        batch = tokenizer(prompts, padding=True, return_tensors="pt")
        found = theirs.generate(**batch, do_sample=False, max_new_tokens=tokens)
        texts["theirs"] = found[:, -tokens:].tolist()

    we(2), they(2)
    a, b = (rows * tokens / time for time in seconds(we, they))
    label = f"SmolLM2, {rows} prompts, greedy (same tokens: {texts['ours'] == texts['theirs']})"
    print(f"| {label} | {a:.1f} | {b:.1f} | {a / b:.2f} |", flush=True)


def on_our_own() -> None:
    lm = derail.load()
    for sampler in (Sampler(0), Sampler(top_p=0.9)):
        (time,) = seconds(
            lambda s=sampler: derail.generate(lm, PROMPT, s, stop_at_eos=False), rounds=9
        )
        print(f"Bundled model, 200 tokens, {sampler}: {time:.2f} s")
    (time,) = seconds(lambda: subprocess.run([sys.executable, "-c", "import derail"]), rounds=9)
    print(f"import derail, with Python's start: {time:.2f} s")
    print("| Sequences × tokens | Time | Peak memory added (on Linux) |", flush=True)
    for size in (("1", "200"), ("1", "2000"), ("32", "200"), ("320", "200")):
        subprocess.run([sys.executable, "-c", GROWTH, *size], check=True)


if __name__ == "__main__":
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, float32")
    on_our_own()
    against_transformers()
    through_the_adapter()
