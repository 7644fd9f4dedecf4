"""Most kernels here are local NumPy functions: their workers start without importing PyTorch."""

import ctypes
import os
import re
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import samebits
from _samebits import command_path
from calls import python

SMALL = "rank=1 count=0..300 mapped=0..300 far=none *.dtype=int32"


def translator(fault=None):
    def translate(mapping, locations):
        if fault:
            fault(mapping, locations)
        out = np.where(locations < 0, locations, -1)
        inside = (locations >= 0) & (locations < len(mapping))
        out[inside] = mapping[locations[inside]]
        return out

    return translate


def check_translation(function, **options):
    defaults = {"supports": SMALL, "tensors": "numpy", "cases": 200, "seed": 1, "workers": 1}
    return samebits.check("translate_slots", function, **defaults | options)


def failure_of(function, check=check_translation, **options):
    with pytest.raises(samebits.CheckError) as caught:
        check(function, **options)
    (result,) = caught.value.report.data["results"]
    assert result["failure"], caught.value
    assert all(command in str(caught.value) for command in result["failure"]["replay"])
    return result["failure"] | {"verdict": result["verdict"]}


def sorting_topk(scores, k):
    best = scores.sort(descending=True, stable=True).indices[:, :k].sort().values
    return torch.nn.functional.pad(best, (0, k - best.shape[1]), value=-1)


def test_a_right_function_passes_and_leaves_no_file():
    report = check_translation(translator())
    assert report.cases == 200
    assert "200 cases" in str(report)
    assert os.listdir() == []


def test_a_pytorch_function_at_a_modules_top_level(device):
    supports = "outputs=indices lengths=none starts=0 offsets=0 next_n=1 width=0..3000 specials=0 far=none"
    report = samebits.check(
        "topk", sorting_topk, supports=supports, device=device, cases=150, seed=1, workers=1
    )
    (result,) = report.data["results"]
    assert result["cases"] > 30
    assert result["skip_reason"] == "the function does not take ties"
    assert ("graph" in result["properties"]) == (device == "cuda")


def test_sequences_of_tensors_and_every_layout_reach_the_function(device):
    op = samebits.mamba_state_scatter
    assert samebits.check("mamba_state_scatter", op, device=device, cases=100, seed=1, workers=1).cases == 100


def test_a_wrong_result_is_shrunk_and_replays_until_it_is_fixed():
    right = translator()
    failure = failure_of(lambda mapping, locations: right(mapping, locations) + (len(locations) > 40))
    assert failure["verdict"] == "wrong"
    assert "locations: int32 [41]" in failure["tensors"]
    assert len(failure["replay"]) == 3
    for command in failure["replay"]:
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        assert (done.returncode, failure["detail"] in done.stdout) == (1, True), done
    assert failure_of(lambda locations: locations * 0 + 9, cases=0)["file"] == failure["file"]
    assert check_translation(right, replay=failure["tensors_file"]).cases == 1


def test_an_exception_is_a_crash_with_its_line():
    def fault(mapping, locations):
        assert len(locations) < 17, "too many"

    failure = failure_of(translator(fault))
    assert failure["verdict"] == "crash"
    assert "AssertionError: too many" in failure["detail"]
    assert "test_check.py" in failure["detail"]
    assert "locations: int32 [17]" in failure["tensors"]


def test_an_abort_ends_only_the_worker_and_is_shrunk():
    failure = failure_of(translator(lambda mapping, locations: len(locations) > 5 and os.abort()))
    assert failure["verdict"] == "crash"
    assert "signal 6" in failure["detail"]
    assert "locations: int32 [6]" in failure["tensors"]


def test_a_read_past_the_end_meets_a_guard_page():
    def fault(mapping, locations):
        if len(mapping):
            ctypes.string_at(mapping.ctypes.data + mapping.nbytes, 4)

    failure = failure_of(translator(fault), supports=f"{SMALL} *.gap=0 *.offset=0 alignment=1 guard=end")
    assert failure["verdict"] == "out of bounds"
    assert "of mapping" in failure["detail"]


def test_a_changed_input_is_caught():
    failure = failure_of(translator(lambda mapping, locations: mapping.fill(-5)))
    assert failure["rule"] == "a kernel leaves its inputs as they are"


def test_a_hang_is_a_verdict():
    Path("case.json").write_text('{"samebits_recipe": 1, "op": "translate_slots", "knobs": {}}')
    hangs = translator(lambda mapping, locations: time.sleep(1000))
    assert failure_of(hangs, replay="case.json", timeout=0.2)["verdict"] == "hang"


def test_the_level_decides_whether_order_matters():
    def by_score(scores, k):
        best = np.argsort(-scores, kind="stable")[:, :k]
        return np.pad(best, [(0, 0), (0, k - best.shape[1])], constant_values=-1)

    def check(function, **options):
        supports = "scores.dtype=float32 outputs=indices lengths=none starts=0 offsets=0 next_n=1 ties=lowest"
        supports += " width=0..500 k=1..64 pattern=normal specials=0 far=none"
        return samebits.check(
            "topk", function, supports=supports, tensors="numpy", cases=100, seed=1, **options
        )

    assert check(by_score, level="any_order").cases == 100
    assert failure_of(by_score, check)["verdict"] == "wrong"


def test_a_run_that_skips_every_case_is_no_pass():
    with pytest.raises(samebits.CheckError, match=r"neither takes nor returns out(.|\n)*nothing ran"):
        check_translation(lambda mapping: None)


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (lambda table: None, {}, TypeError, "no keyword for the parameter 'table'"),
        (translator(threading.Lock()), {}, TypeError, "cannot be sent to a worker"),
        (translator(), {"supports": "colour=red"}, ValueError, "colour"),
        (translator(), {"level": "any_order"}, ValueError, "has one right answer"),
        (translator(), {"device": "tpu"}, ValueError, "device: expected cpu or cuda"),
        (translator(), {"cases": -1}, ValueError, "cases"),
        (translator(), {"replay": "missing.json"}, ValueError, "missing.json"),
    ],
)
def test_bad_usage_is_an_error_and_no_verdict(function, options, error, message):
    with pytest.raises(error, match=message):
        check_translation(function, **options)


@pytest.mark.parametrize(
    ("rest", "message"), [("", "parse error|JSON"), (' "name": "x"}', "op"), (' "name": 3}', "string")]
)
def test_a_damaged_kernel_file_is_bad_input(rest, message):
    Path("bad.kernel").write_text('{"samebits_hosted_kernel": 1,' + rest)
    done = subprocess.run([command_path(), "list", "--kernel", "bad.kernel"], capture_output=True, text=True)
    assert done.returncode == 2
    assert re.search(f"bad.kernel: .*({message})", done.stderr)


MODULE = """
import samebits
def gather(state, indices, out):
    out[...] = state[indices]
def test_gather():
    supports = "bad_indices=0 capacity=1..9 requests=0..9 entry=0..9 state.dtype=float32 far=none"
    assert samebits.check("gather_states", gather, supports=supports, tensors="numpy", cases=50, seed=1).cases
"""


def python_without_torch(*words):
    """It starts sooner."""
    Path("torch.py").write_text("raise ImportError")
    return python(*words)


def test_a_test_module_that_cannot_be_imported_by_name():
    Path("project/tests").mkdir(parents=True)
    Path("project/tests/test_mine.py").write_text(MODULE)
    done = python_without_torch("-m", "pytest", "--import-mode=importlib", "--rootdir=project", "project")
    assert done.returncode == 0, done.stdout


def test_a_module_that_checks_while_it_is_imported():
    Path("mine.py").write_text(MODULE + "test_gather()")
    done = python_without_torch("-c", "import mine")
    assert done.returncode == 0, done.stderr


def test_a_replay_command_runs_a_modules_function_as_it_is_now():
    Path("mine.py").write_text(MODULE.replace("state[indices]", "0"))
    done = python_without_torch("-c", "import mine; mine.test_gather()")
    command = re.search("replay +(/.*)", done.stderr)[1]
    assert subprocess.run(command, shell=True).returncode == 1
    Path("mine.py").write_text(MODULE)
    assert subprocess.run(command, shell=True).returncode == 0
