"""From the scores of tokens to entities, as in the "simple" aggregation of transformers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

_OUTSIDE = "O"


class Entities(NamedTuple):
    """Each has an element for each entity. A start and an end count tokens, or else characters."""

    starts: Indices
    ends: Indices
    labels: Indices  # among the scheme's `names`
    scores: NDArray[np.float32]

    def take(self, indices: Indices | Sequence[int]) -> "Entities":
        return Entities(
            self.starts[indices], self.ends[indices], self.labels[indices], self.scores[indices]
        )


class Scheme:
    """Classes such as B-PER, which begins an entity, and I-PER, which goes on with one."""

    def __init__(self, classes: Sequence[str]) -> None:
        tags = [name[2:] if name.startswith(("B-", "I-")) else name for name in classes]
        labels = [name.split("-", 1)[-1] for name in classes]
        self.names = tuple(name for name in dict.fromkeys(labels) if name != _OUTSIDE)

        numbers = {name: number for number, name in enumerate(self.names)}
        self._labels = np.array([numbers.get(name, -1) for name in labels], np.int64)
        self._tags = np.unique(tags, return_inverse=True)[1]
        self._begins = np.array([name.startswith("B-") for name in classes])

    def find(self, scores: NDArray[np.float32], first_token: int) -> Entities:
        """In one window, which has a row for each token of the text's own."""
        classes = scores.argmax(axis=1)
        tags = self._tags[classes]
        begins = self._begins[classes]
        begins[:1] = True
        begins[1:] |= tags[1:] != tags[:-1]

        starts = np.flatnonzero(begins)
        ends = np.append(starts, len(classes))[1:]
        sums = np.add.reduceat(scores.max(axis=1), starts, dtype=np.float64)
        means = (sums / (ends - starts)).astype(np.float32)

        groups = Entities(
            starts + first_token, ends + first_token, self._labels[classes[starts]], means
        )
        return groups.take(np.flatnonzero(groups.labels >= 0))


def without_overlaps(entities: Entities) -> Entities:
    """Of those that overlap, the longest stays, and of equally long ones the surest."""
    starts, ends, scores = (
        entities.starts.tolist(),
        entities.ends.tolist(),
        entities.scores.tolist(),
    )

    def merit(index: int) -> tuple[int, float]:
        return ends[index] - starts[index], scores[index]

    kept: list[int] = []
    for index in sorted(range(len(starts)), key=starts.__getitem__):
        if not kept or starts[index] >= ends[kept[-1]]:
            kept.append(index)
        elif merit(index) > merit(kept[-1]):
            kept[-1] = index
    return entities.take(kept)
