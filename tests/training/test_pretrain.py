import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

import derail
from derail.model.decoder import Decoder, DecoderConfig
from derail.training import pretrain
from derail.training.muon import orthogonalise

ROWS = (torch.arange(480)[:, None] + torch.arange(9)) % 10  # counting, in 30 batches


def trainer(folder, rows=ROWS):
    torch.manual_seed(0)
    decoder = Decoder(DecoderConfig(10, context_length=8, layers=1, heads=2, width=16))
    return pretrain.Trainer(decoder, rows, folder / "checkpoint.safetensors")


def test_a_resumed_run_learns_exactly_what_an_unbroken_one_does(tmp_path):
    unbroken, broken, resumed = (trainer(tmp_path) for _ in range(3))
    unbroken.fit()
    assert torch.equal(unbroken.decoder(ROWS[:10, :-1]).argmax(-1), ROWS[:10, 1:])
    for step in range(12):
        broken.learn(step)
    broken.save(12)
    resumed.fit()
    torch.testing.assert_close(
        resumed.decoder.state_dict(), unbroken.decoder.state_dict(), rtol=0, atol=0
    )


def test_a_foreign_or_damaged_checkpoint_is_refused(tmp_path):
    trainer(tmp_path).save(1)
    with pytest.raises(ValueError, match="other settings"):
        trainer(tmp_path, ROWS[:32]).fit()
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half")
    with pytest.raises(ValueError, match="damaged"):
        trainer(tmp_path).fit()


def test_orthogonalising_keeps_the_directions_and_evens_their_sizes():
    matrix = torch.randn(24, 8, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(u.T @ orthogonalise(matrix) @ v.T, torch.eye(8), atol=0.35, rtol=0)


@pytest.mark.slow
def test_the_command_makes_a_model_that_loads_and_never_overwrites_one(command, tmp_path):
    arguments = "train", "sibling-runs", "--steps", 2, "--out", tmp_path
    assert command(*arguments)[0] == 0
    assert derail.load(tmp_path).parameter_count == derail.load("sibling-runs").parameter_count
    status, _, error = command(*arguments)
    assert (status, "already holds a model" in error) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's mapped files")
def test_reading_a_checkpoint_leaves_its_file_unmapped(tmp_path):
    """Windows could not replace it otherwise."""
    save_file({"weight": torch.ones(1000)}, tmp_path / "checkpoint")
    _, tensors = pretrain.read_checkpoint(tmp_path / "checkpoint")
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    assert tensors["weight"].sum() == 1000
