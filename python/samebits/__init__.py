"""Exact, fast kernels for LLM serving, on PyTorch tensors and NumPy arrays, and a harness that checks yours.

Every op has one right answer, in bits, on every backend. It takes views as they are, with no copy or cast,
and refuses a bad call with a ValueError or a TypeError before it writes anything. A CUDA call runs on the
tensors' device and PyTorch's current stream there, and can be captured in a graph. No op records gradients.

`out` is a tensor to write in place of a new one. `backend` forces one of those that `samebits list` names.
"""

from . import _native, _ops
from ._cases import save_case
from ._check import CheckError, Report, check
from ._ops import (
    gather_states,
    mamba_state_scatter,
    mqa_logits,
    paged_mqa_logits,
    scatter_states,
    select_tokens,
    store_keys,
    topk,
    translate_slots,
)

__version__: str = _native.VERSION
__all__ = [
    "CheckError",
    "Report",
    "check",
    "gather_states",
    "mamba_state_scatter",
    "mqa_logits",
    "paged_mqa_logits",
    "save_case",
    "scatter_states",
    "select_tokens",
    "store_keys",
    "topk",
    "translate_slots",
]

if _native.torch is not None:
    from . import _torch_ops

    for _op in _native.OPS.values():
        _torch_ops.register(_op, getattr(_ops, _op.name))
