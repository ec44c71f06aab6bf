"""A worked answer has every property, and each slip loses the one that it should."""

import pytest

from benchmarks.challenges import source_of
from derail.challenges.calling import in_this_process
from derail.course.syllabus import CHALLENGES, find_exercise

SLOW = pytest.mark.slow
KL = "before.exp() * (before - now)"


def failing(name, right, slip):
    lab = next(lab for lab in CHALLENGES if find_exercise(name) in lab.exercises)
    source, names = source_of(lab, name), {}
    assert right in source
    exec(source.replace(right, slip), names)
    verdict = find_exercise(name).mark(in_this_process(names), "a test")
    return [n for n, line in enumerate(verdict.detail.splitlines()) if line.startswith("FAILS")]


@pytest.mark.parametrize(
    ("name", "right", "slip", "lost"),
    [
        ("decode_batch", "", "", []),
        ("decode_batch", "texts[owners[row]]", "texts[row]", [1, 2]),
        ("decode_batch", " or step == max_tokens - 1", "", [2]),
        ("decode_batch", "probs.cumsum(dim=1) - probs", "probs.cumsum(dim=1)", [3, 4]),
        ("decode_batch", "is_cut[:, 0] = False", "pass", [5]),
        ("decode_batch", "logits - logits.amax(dim=1, keepdim=True)", "logits", [5]),
        ("decode_batch", "manual_seed(seed)", "manual_seed(0)", [6]),
        ("decode_batch", "return texts", "return sum(texts, [])", [0, 1, 2, 3, 4, 5, 6]),
        ("calibration_gap", "group.sum().abs()", "group.abs().sum()", [0, 2]),
        (
            "calibration_gap",
            "errors.tensor_split(bins)",
            "errors.split(len(errors) // bins or 1)",
            [2],
        ),
        ("ditto_loss", ".detach()", "", [2]),
        ("ditto_loss", ".abs()", "", [0, 1]),
        ("ditto_loss", ".clamp(min=1e-06)", "", [2]),
        pytest.param("train_model", "rows[order]", "rows", [2, 4], marks=SLOW),
        pytest.param("train_model", "learning_rate * share", "learning_rate", [3], marks=SLOW),
        pytest.param("cache_gap", "return max(", "return 0 * max(", [1], marks=SLOW),
        pytest.param("prompt_limit", " if high < len(text) else None", "", [2], marks=SLOW),
        pytest.param("ditto_tune", " * (1 - step / steps)", "", [0], marks=SLOW),
        pytest.param("ditto_tune", KL, "now.exp() * (now - before)", [2], marks=SLOW),
        pytest.param("ditto_tune", KL, "-before.exp() * now.log_softmax(2)", [], marks=SLOW),
        pytest.param("ditto_tune", "+ divergence", "+ 2 * divergence", [2], marks=SLOW),
        pytest.param("ditto_tune", "decay=0.5", "decay=0.4", [2], marks=SLOW),
    ],
)
def test_a_slip_loses_its_own_property(name, right, slip, lost):
    assert failing(name, right, slip) == lost
