import json
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.utils._pytree import tree_map_only

import samebits
from _samebits import command_path
from calls import OPS, as_numpy, bits, call_of


def replay(*words):
    return subprocess.run([command_path(), "replay", "case", *words], capture_output=True, text=True)


@pytest.mark.parametrize("op", OPS)
def test_a_saved_call_replays_to_the_same_results(op, device):
    call = call_of(op, device)
    samebits.save_case(Path("case"), op, **call)
    assert bits(call) == bits(call_of(op, device))
    result = getattr(samebits, op)(**call)
    assert replay("--out", "results").returncode == 0
    written = load_file("results")
    assert bits([written[name] for name in sorted(written)]) == bits(
        next(iter(call.values())) if result is None else result
    )


def test_layouts_are_kept_and_arrays_save_as_tensors_do():
    call = call_of("topk")
    samebits.save_case("case", "topk", call["scores"], call["lengths"], 7)
    samebits.save_case("of_arrays", "topk", **tree_map_only(torch.Tensor, as_numpy, call))
    assert Path("case").read_bytes() == Path("of_arrays").read_bytes()
    with safe_open("case", "pt") as file:
        layout = json.loads(file.metadata()["layout.scores"])
        assert (layout["strides"], layout["misalignment"]) == ([50, 1], call["scores"].data_ptr() % 256)
        assert torch.equal(file.get_tensor("scores"), call["scores"])


def test_replay_judges_what_a_kernel_gave():
    call = call_of("topk")
    indices = samebits.topk(**call)
    samebits.save_case("case", "topk", **call, expected=indices)
    assert replay().returncode == 0
    indices[2, 0] += 100
    samebits.save_case("case", "topk", **call, expected={"indices": indices})
    done = replay()
    assert done.returncode == 1
    assert "expected.indices" in done.stdout


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"k": -1}, ValueError, "topk: k: expected 0 to 65536"),
        ({"kk": 1}, TypeError, "unexpected keyword argument 'kk'"),
        (
            {"expected": torch.zeros(6, 7)},
            ValueError,
            r"expected.indices: expected int32 \[6, 7\], got float32",
        ),
        ({"expected": {"scores": torch.zeros(1)}}, ValueError, "this call writes no tensor .scores."),
        ({"scores": torch.zeros(1 << 20).expand(6000, -1), "lengths": None}, ValueError, "limit of 8 GiB"),
    ],
)
def test_a_bad_call_leaves_the_file_as_it_was(change, error, message):
    Path("case").write_text("earlier")
    with pytest.raises(error, match=message):
        samebits.save_case("case", "topk", **call_of("topk") | change)
    assert Path("case").read_text() == "earlier"
