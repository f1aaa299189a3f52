"""A summary of the padding in Whisper's window, which spares the encoder nine tenths of its work on a command.

Whisper is trained on windows of 30 s, and makes more mistakes in shorter ones. But after any short speech, the padding
comes out of each layer much the same. So it is encoded once, after a sample of speech, and its keys and values are
merged into a few for each attention head. A command then attends to those, and only its own frames are encoded.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nookvox.asr.engines.whisper.onnx.graph import Rows

CLUSTERS = 96  # with 32 the transcripts drift from the full window's, and past 128 they come no nearer
ROUNDS = 4


class Padding(NamedTuple):
    """The padding as the attention layers of the encoder, or those of the decoder, see it."""

    keys: Rows  # by layer, head, dimension and cluster
    values: Rows  # by layer, head, cluster and dimension
    clusters: NDArray[np.uint8]  # by layer and head: that of each frame, up to the window's last

    @classmethod
    def summarised(cls, pairs: Sequence[Rows], first_frame: int) -> Self:
        """`pairs` are each layer's keys and values for a whole window, whose padding begins at `first_frame`."""
        keys, values = np.stack(pairs[::2])[..., first_frame:], np.stack(pairs[1::2])[:, :, first_frame:]
        clusters = np.array([[_clustered(head.T) for head in layer] for layer in keys], np.uint8)
        merged = [
            (key @ _means(own).mT, _means(own) @ value) for key, value, own in zip(keys, values, clusters, strict=True)
        ]
        return cls(np.stack([key for key, _ in merged]), np.stack([value for _, value in merged]), clusters)

    @classmethod
    def empty(cls, layers: int, heads: int, head_size: int) -> Self:
        keys = np.empty((layers, heads, head_size, 0), np.float32)
        return cls(keys, keys.mT, np.empty((layers, heads, 0), np.uint8))

    def shares(self, own_frames: int, padding_frames: int) -> Rows:
        """For each layer and head: the log of the frames that each key stands for, the clip's own coming first."""
        layers, heads, known = self.clusters.shape
        count = self.keys.shape[-1]
        last = self.clusters[..., max(0, known - padding_frames) :]
        bins = last + count * np.arange(layers * heads).reshape(layers, heads, 1)
        frames = np.bincount(bins.ravel(), minlength=layers * heads * count).reshape(layers, heads, 1, count)
        logs = np.log(frames, out=np.full(frames.shape, -np.inf, np.float32), where=frames > 0)
        return np.concatenate([np.zeros((layers, heads, 1, own_frames), np.float32), logs], axis=-1)


def _clustered(keys: Rows) -> NDArray[np.intp]:
    """Each key's cluster, by k-means. It starts from keys far apart, since a few odd ones draw much attention."""
    keys = keys - keys.mean(axis=0)
    nearest = squares = (keys * keys).sum(axis=1)
    seeds = []
    for _ in range(CLUSTERS):
        seeds.append(seed := nearest.argmax())
        nearest = np.minimum(nearest, squares + squares[seed] - 2 * keys @ keys[seed])
    centres = keys[seeds]
    for _ in range(ROUNDS):
        clusters: NDArray[np.intp] = ((centres * centres).sum(axis=1) - 2 * keys @ centres.T).argmin(axis=1)
        centres = _means(clusters) @ keys
    return clusters


def _means(clusters: NDArray[np.integer]) -> Rows:
    """The matrix that takes the mean of each cluster's frames."""
    members = (clusters[..., None, :] == np.arange(CLUSTERS)[:, None]).astype(np.float32)
    return np.asarray(members / np.maximum(members.sum(axis=-1, keepdims=True), 1))
