"""Train the gibberish scorer: python -m scripts.train_scorer FOLDER.

FOLDER holds the tuning.jsonl that `break_models.py` wrote. It takes ten minutes on one core, and
replaces the scorer's weights and words in the package.
"""

import json
import random
import re
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

import derail
from derail.detection import pieces
from derail.detection.diagnosis import find_loop
from derail.detection.scorer import FEWEST_PIECES, WEIGHTS, WINDOW
from derail.training.descent import minimise
from scripts import scorer_texts

WIDTH, LAYERS, WORDS, KNOWN = 32, 3, 24_000, 192
STEPS, ROWS = 5000, 192
ENGLISH = ("prose", "chat", "manuals", "code")
SHARES = {"healthy": 0.54, "written": 0.04, "spoilt": 0.36, "broken": 0.06}


def choose_words() -> Tensor:
    """Store GPT-2's commonest whole words, and return what it knows of each, (1 + words, KNOWN)."""
    gpt2, found = derail.load("gpt2"), dict[str, int]()
    for token in range(gpt2.vocab_size):  # in the order of their frequency
        text = gpt2.decode([token])
        if re.fullmatch(r" [A-Za-z]+|[!-/:-@\[-`{-~]| [‘’“”–—…•]", text) and len(found) < WORDS:
            word = text.strip().lower()
            found[word] = token if word not in found or text[1:] == word else found[word]
    pieces.VOCABULARY.write_text("\n".join(found) + "\n", "utf-8")
    vectors = gpt2.network.tokens.T[list(found.values())]
    vectors = vectors - vectors.mean(0)
    main = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:KNOWN].T
    return F.pad(main / main.std(), (0, 0, 1, 0))


class Scorer(nn.Module):
    """`log_odds`, in torch. A word's row is made from GPT-2's, so rare words need no examples."""

    def __init__(self, known: Tensor) -> None:
        super().__init__()
        self.known, self.from_known = known, nn.Linear(KNOWN, WIDTH)
        self.rows = nn.Parameter(
            0.1 * torch.randn(len(known) + sum(pieces.BUCKETS.values()), WIDTH)
        )
        self.rows.data[500 : len(known)] = 0  # only the commonest words learn a row of their own
        self.mix = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in range(LAYERS))
        self.hidden, self.out = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, 1)

    def words(self, ids: Tensor) -> Tensor:
        made = 0.3 * self.from_known(self.known[ids]) * (ids > 0)[..., None]
        return made + F.embedding(ids.clamp(max=499), self.rows) * (ids < 499)[..., None]

    def forward(self, rows: Tensor) -> Tensor:
        words, places = rows[..., 0].unique(return_inverse=True)
        others = F.embedding_bag(rows[..., 1:].flatten(0, 1), self.rows, mode="sum")
        x = F.embedding(places, self.words(words)) + others.view(*places.shape, WIDTH)
        for layer in self.mix:
            padded = F.pad(x, (0, 0, 1, 1))
            x = x + layer(torch.cat([padded[:, :-2], x, padded[:, 2:]], dim=2)).relu()
        return self.out(self.hidden(x.mean(1)).relu())[:, 0]

    @torch.no_grad()
    def save(self) -> None:
        words = self.words(torch.arange(len(self.known)))
        arrays = {
            "rows": torch.cat([words, self.rows[len(words) :]]),
            "mix": torch.stack([layer.weight.T for layer in self.mix]),
            "mix_bias": torch.stack([layer.bias for layer in self.mix]),
            "hidden": self.hidden.weight.T,
            "hidden_bias": self.hidden.bias,
            "out": self.out.weight[0],
            "out_bias": self.out.bias,
        }
        save_file({name: array.half().contiguous() for name, array in arrays.items()}, WEIGHTS)


def neighbours(known: Tensor) -> dict[str, list[str]]:
    """For each word, those that GPT-2 uses most alike."""
    words, unit = list(pieces.vocabulary()), F.normalize(known[1:])
    nearest = torch.cat([(part @ unit.T).topk(25).indices for part in unit.split(1000)])
    return {
        word: [words[n] for n in row] for word, row in zip(words, nearest.tolist(), strict=True)
    }


def gather(rng: random.Random, known: Tensor, written: list[str]) -> dict[str, list[str]]:
    words = [word for word in list(pieces.vocabulary())[1000:] if len(word) > 3]
    healthy = scorer_texts.healthy(rng, words, neighbours(known), written)
    english = [text for kind in ENGLISH for text in healthy[kind]]
    foreign = healthy["translations"] + healthy["unknown languages"]
    spoil = scorer_texts.Spoiler(derail.load("gpt2").tokenizer, rng.sample(english, 12_000), rng)
    spoilt = [spoil(text, is_english=True) for text in rng.sample(english, 36_000)]
    spoilt += [spoil(text, is_english=False) for text in rng.sample(foreign, 2500)]
    not_latin = [text for text in healthy["translations"] if len(text.encode()) > 1.3 * len(text)]
    for _ in range(7000):
        mixed = [rng.choice(english), *rng.sample(not_latin, rng.choice([0, 1, 1, 1, 2, 3]))]
        spoilt.append(scorer_texts.soup(mixed, rng))
    spoilt += [scorer_texts.noise(rng) for _ in range(3000)]
    spoilt += [scorer_texts.salad(rng.sample(foreign, 1), rng) for _ in range(1000)]
    spoilt += scorer_texts.bundled([1.5, 2, 3], 200, seed=1)
    texts = [text for group in healthy.values() for text in group]
    return {"healthy": texts + scorer_texts.bundled([0.7, 0.9], 200, seed=2), "spoilt": spoilt}


def from_models(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {"written": [], "broken": []}
    for row in map(json.loads, (folder / "tuning.jsonl").read_bytes().splitlines()):
        text = max(row["texts"].values(), key=len)
        if row["fault"] == "none":
            found["written"].append(text)
        elif find_loop(text) is None:  # the rules for loops have a name for that
            found["broken"].append(text)
    return found


def main(folder: Path) -> None:
    rng = random.Random(0)
    torch.manual_seed(0)
    scorer = Scorer(choose_words())
    real, groups = from_models(folder), {}
    for name, texts in (gather(rng, scorer.known, real["written"]) | real).items():
        described = [pieces.describe_all(pieces.split(text)[:200]) for text in texts]
        groups[name] = [text for text in described if len(text) >= FEWEST_PIECES]
        print(name, len(groups[name]), flush=True)

    def loss() -> Tensor:
        size = rng.choice([WINDOW, rng.randrange(FEWEST_PIECES, WINDOW)])
        windows, labels = [], []
        for name in rng.choices(list(SHARES), list(SHARES.values()), k=ROWS):
            text = rng.choice(groups[name])
            if len(text) >= size:
                start = rng.choice([0, *rng.choices(range(len(text) - size + 1), k=3)])
                windows.append(text[start : start + size])
                labels.append(float(name in ("spoilt", "broken")))
        rows = torch.from_numpy(pieces.features(np.stack(windows)))
        rows[..., 0] *= (
            torch.rand(rows.shape[:2]) > 0.2 * torch.rand(len(rows), 1) ** 2
        )  # new words
        return F.binary_cross_entropy_with_logits(scorer(rows), torch.tensor(labels))

    minimise(scorer, loss, STEPS, 5e-3, "Training")
    scorer.save()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
