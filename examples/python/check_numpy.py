"""An op on NumPy arrays, and a NumPy function under check. Neither needs PyTorch."""

import numpy as np

import samebits


def my_topk(scores: np.ndarray, k: int) -> np.ndarray:
    best = np.sort(np.argsort(-scores, kind="stable")[:, :k])
    return np.pad(best, [(0, 0), (0, k - best.shape[1])], constant_values=-1)


def test_my_topk() -> None:
    supports = "scores.dtype=float32 width=0..5000 specials=0 pattern!=bits lengths=none"
    supports += " starts=0 offsets=0 next_n=1 ties=lowest outputs=indices"
    print(samebits.check("topk", my_topk, supports=supports, tensors="numpy", cases=300, seed=1))


if __name__ == "__main__":
    print(samebits.topk(np.array([[1, 5, 3, 4]], np.float32), k=2))
    test_my_topk()
