"""The handwritten digits that come with scikit-learn: 1,797 labelled images of 8 x 8 pixels.

They are part of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak, from the
UCI Machine Learning Repository.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

FULL_INK = 16
HOLD_OUT_EVERY = 5


class Digits(NamedTuple):
    images: NDArray[np.float32]  # [record, 1, 8, 8], from 0 for paper to 1 for ink
    labels: NDArray[np.int64]
    held_out: NDArray[np.bool_]  # true for the images that training never sees


def load() -> Digits:
    digits = load_digits()
    return Digits(
        images=(digits.images[:, np.newaxis] / FULL_INK).astype(np.float32),
        labels=digits.target.astype(np.int64),
        held_out=np.arange(len(digits.target)) % HOLD_OUT_EVERY == 0,
    )
