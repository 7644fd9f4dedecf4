import os

import pytest
import torch

# Inductor would spend most of a minute compiling probes of this CPU, and no test has it vectorise anything.
os.environ["TORCHINDUCTOR_VEC_ISA_OK"] = "0"

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture
def gpu():
    if not torch.cuda.is_available():
        pytest.skip("it needs a GPU")
    return "cuda"


@pytest.fixture(autouse=True)
def _seeded_in_a_folder_of_its_own(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
