"""A Triton kernel under check. Without a GPU, TRITON_INTERPRET=1 runs it on the CPU."""

import torch
import triton
import triton.language as tl

import samebits


@triton.jit
def translate_kernel(
    mapping: tl.tensor, locations: tl.tensor, out: tl.tensor, mapped: int, count: int, block: tl.constexpr
) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    location = tl.load(locations + i, mask=i < count, other=-1)
    slot = tl.load(mapping + location, mask=(location >= 0) & (location < mapped), other=-1)
    tl.store(out + i, tl.where(location < 0, location, slot), mask=i < count)


def translate(mapping: torch.Tensor, locations: torch.Tensor, out: torch.Tensor) -> None:
    count = locations.numel()
    translate_kernel[(triton.cdiv(count, 4096),)](mapping, locations, out, len(mapping), count, block=4096)


def test_translate() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    supports = "*.dtype=int32 *.gap=0 far=none alignment=16"
    print(samebits.check("translate_slots", translate, device=device, supports=supports, cases=200, seed=1))


if __name__ == "__main__":
    test_translate()
