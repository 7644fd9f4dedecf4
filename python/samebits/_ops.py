"""Each op's signature and summary. docs/ops.md has the contracts in full."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeVar, overload

from ._eager import bind


class TensorLike(Protocol):
    """A PyTorch tensor or a NumPy array. Index tensors are int32 or int64, and uint8 may stand for e4m3."""

    @property
    def shape(self) -> Any: ...
    @property
    def dtype(self) -> Any: ...


T = TypeVar("T", bound=TensorLike)
Ties = Literal["lowest", "highest"]
Arithmetic = Literal["native", "portable", "hopper"]

_mamba_state_scatter = bind("mamba_state_scatter")
_scatter_states = bind("scatter_states")
_gather_states = bind("gather_states")
_translate_slots = bind("translate_slots")
_topk = bind("topk")
_paged_mqa_logits = bind("paged_mqa_logits")
_mqa_logits = bind("mqa_logits")
_store_keys = bind("store_keys")
_select_tokens = bind("select_tokens")


def mamba_state_scatter(
    dst: T | Sequence[T],
    src: T | Sequence[T],
    slots: T | Sequence[T],
    steps: T | Sequence[T],
    rows: T | None = None,
    *,
    backend: str | None = None,
) -> None:
    """Commits a draft's accepted step: `dst[l, slots[i]] = src[l, rows[i], steps[i]]` for every layer l.

    A request whose slot, step or row is out of range is skipped. Of two writes to one slot, the later wins.

    Args:
        dst: `[L, C, ...]`, or up to 16 such pools.
        src: `[L, S, D, ...]`, one for each pool. Among float32, float16 and bfloat16, unequal dtypes convert.
        slots: `[B]`, or up to 4 such sets, such as the accepted and then the tracked one.
        steps: `[B]`, one for each set.
        rows: `[B]`; by default, `rows[i]` is i.
    """
    _mamba_state_scatter(dst, src, slots, steps, rows, backend)


def scatter_states(state: T, src: T, indices: T, *, backend: str | None = None) -> None:
    """`state[indices[i]] = src[i]`. An index outside `[0, C)` is skipped, and the last duplicate wins.

    Args:
        state: `[C, ...]`, of any dtype, with dense rows.
        src: `[B, ...]`, of the same dtype.
        indices: `[B]`.
    """
    _scatter_states(state, src, indices, backend)


def gather_states(
    state: T, indices: T, has_state: T | None = None, *, out: T | None = None, backend: str | None = None
) -> T:
    """`out[i] = state[indices[i]]`, or zeros where `has_state[i]` is false or the index is outside `[0, C)`.

    Args:
        state: `[C, ...]`, of any dtype, with dense rows.
        indices: `[B]`.
        has_state: bool `[B]`.
        out: `[B, ...]`, of the state's dtype.
    """
    return _gather_states(state, indices, has_state, out, backend)


def translate_slots(mapping: T, locations: T, *, out: T | None = None, backend: str | None = None) -> T:
    """`mapping[locations]`. A negative location passes through, and one that is too large gives -1.

    Args:
        mapping: `[N]`.
        locations: 1-D or 2-D.
        out: Of the locations' shape: int64 if either input is, else int32.
    """
    return _translate_slots(mapping, locations, out, backend)


@overload
def topk(
    scores: T,
    lengths: T | None = None,
    k: int | None = None,
    starts: T | None = None,
    offsets: T | None = None,
    *,
    next_n: int | None = None,
    ties: Ties = "lowest",
    out: T | None = None,
    backend: str | None = None,
) -> T: ...
@overload
def topk(
    scores: T,
    lengths: T | None = None,
    k: int | None = None,
    starts: T | None = None,
    offsets: T | None = None,
    page_table: T | None = None,
    page_size: int | None = None,
    next_n: int | None = None,
    ties: Ties = "lowest",
    *,
    indices: T | bool = True,
    values: T | bool = False,
    slots: T | bool | None = None,
    out: T | None = None,
    backend: str | None = None,
) -> Any: ...
def topk(
    scores: T,
    lengths: T | None = None,
    k: int | None = None,
    starts: T | None = None,
    offsets: T | None = None,
    page_table: T | None = None,
    page_size: int | None = None,
    next_n: int | None = None,
    ties: Ties = "lowest",
    *,
    indices: T | bool = True,
    values: T | bool = False,
    slots: T | bool | None = None,
    out: T | None = None,
    backend: str | None = None,
) -> Any:
    """The positions of each row's k best scores, ascending, then -1. NaN is above +inf, and -0 equals +0.

    Each of `indices`, `values` and `slots` is a tensor to write, True for a new one, or False for none.

    Args:
        scores: `[R, W]`: float32, bfloat16 or float16.
        lengths: Each row's length, or with `next_n` each request's. By default W.
        k: From 0 to 65,536. It is required.
        starts: `[R]`: where each row's window begins. Positions are relative to it.
        offsets: `[R]`: added to each row's indices.
        page_table: `[R / next_n, pages]`, which turns positions into `slots`. It needs `page_size`.
        next_n: The rows of each request. By default 1.
        ties: Which position wins among equal scores.
        indices: int32 `[R, k]`.
        values: `[R, k]`: the selected scores, then -inf.
        slots: int32 or int64 `[R, k]`. By default a new int32 tensor if there is a page table.
        out: The same as a tensor for `indices`.

    Returns:
        The one output, or a tuple of those that there are, in the order indices, values, slots.
    """
    if out is not None:
        indices = only_out("topk", indices, out)
    if slots is None and page_table is None:
        slots = False  # as the library would answer, at the cost of a second call
    return _topk(
        scores,
        lengths,
        k,
        starts,
        offsets,
        page_table,
        page_size,
        next_n,
        ties,
        indices,
        values,
        slots,
        backend,
    )


def only_out(op: str, indices: T | bool, out: T) -> T:
    if indices is not True:
        raise TypeError(f"{op}: expected either out or indices, got both")
    return out


def paged_mqa_logits(
    q: T,
    cache: T,
    weights: T,
    lengths: T,
    page_table: T,
    page_size: int,
    width: int | None = None,
    arithmetic: Arithmetic = "native",
    fill_tail: bool = False,
    *,
    out: T | None = None,
    backend: str | None = None,
) -> T:
    """The indexer's decode logits: `scale[t] * sum over h of weights[row, h] * relu(dot(q[row, h], key[t]))`.

    Args:
        q: e4m3 `[B, next_n, H, 128]` or `[B, H, 128]`.
        cache: uint8 `[pages, bytes]` or `[pages, page_size, 1, 132]`: a page's keys, then its scales.
        weights: float32 `[B * next_n, H]`.
        lengths: Each row's or each request's.
        page_table: `[B, max_pages]`. A token whose page is outside the cache gets -inf.
        width: The columns of the result. By default those of `out`, or else `max_pages * page_size`.
        arithmetic: `portable` has the same bits everywhere, and `hopper` DeepGEMM's on an H100. `native` is
            `hopper` on that GPU, and `portable` elsewhere.
        fill_tail: Whether `out` gets -inf past each length, or is left as it is. A new result always gets it.
        out: float32 or bfloat16 `[B * next_n, width]`. A new one is float32.
    """
    return _paged_mqa_logits(
        q, cache, weights, lengths, page_table, page_size, width, arithmetic, fill_tail, out, backend
    )


def mqa_logits(
    q: T,
    keys: T,
    scales: T,
    weights: T,
    starts: T,
    lengths: T,
    arithmetic: Arithmetic = "native",
    fill_tail: bool = False,
    *,
    out: T | None = None,
    backend: str | None = None,
) -> T:
    """The prefill form of `paged_mqa_logits`, with the same bits. Row m covers a window of the keys.

    Args:
        q: e4m3 `[M, H, 128]`.
        keys: e4m3 `[N, 128]`.
        scales: float32 `[N]`.
        weights: float32 `[M, H]`.
        starts: `[M]`: each window's first key. Columns are absolute.
        lengths: `[M]`: each window's length.
        fill_tail: Whether `out` gets -inf outside each window. A new result always gets it.
        out: float32 or bfloat16 `[M, N]`. A new one is float32.
    """
    return _mqa_logits(q, keys, scales, weights, starts, lengths, arithmetic, fill_tail, out, backend)


def store_keys(
    cache: T, keys: T, slots: T, page_size: int, pow2_scale: bool = False, *, backend: str | None = None
) -> None:
    """Quantises each key to e4m3 with a scale of its own, and writes both into the cache at token `slots[i]`.

    Args:
        cache: As in `paged_mqa_logits`.
        keys: `[T, 128]`: float32, bfloat16 or float16.
        slots: `[T]`. One outside the cache is skipped.
        pow2_scale: Whether the scale, `max(amax, 1e-4) / 448`, is rounded up to a power of two.
    """
    _store_keys(cache, keys, slots, page_size, pow2_scale, backend)


def select_tokens(
    q: T,
    weights: T,
    lengths: T,
    k: int,
    cache: T | None = None,
    page_table: T | None = None,
    page_size: int | None = None,
    width: int | None = None,
    keys: T | None = None,
    scales: T | None = None,
    starts: T | None = None,
    offsets: T | None = None,
    next_n: int | None = None,
    arithmetic: Arithmetic = "native",
    ties: Ties = "lowest",
    *,
    indices: T | bool = True,
    values: T | bool = False,
    slots: T | bool | None = None,
    out: T | None = None,
    backend: str | None = None,
) -> Any:
    """The whole indexer: `topk` of the float32 logits, over each row's window and relative to it.

    Give `cache`, `page_table` and `page_size` as for `paged_mqa_logits`, or `keys`, `scales` and `starts` as
    for `mqa_logits`. The other options, and the outputs, are those of `topk`. A token whose page is outside
    the cache has slot -1.
    """
    if out is not None:
        indices = only_out("select_tokens", indices, out)
    paged, prefill = (cache, page_table, page_size, width), (keys, scales, starts)
    options, outputs = (offsets, next_n, arithmetic, ties), (indices, values, slots)
    return _select_tokens(q, weights, lengths, k, *paged, *prefill, *options, *outputs, backend)
