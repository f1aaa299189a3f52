"""Makes labelled examples: scenes of takes, as the embeddings that a wake word model reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nookvox.core.audio.pcm import SPEECH_RATE_HZ, Samples
from nookvox.wake.contract import STEP_SAMPLES
from nookvox.wake.training.scenes import SCENE_SAMPLES, as_another_person, in_a_quiet_room, in_a_room, noise_alone

WORD, OTHER, EITHER = 1, 0, -1  # what a model should say at a step
NO_TAKE = -1
WINDOW_STEPS = 16
SCENE_STEPS = SCENE_SAMPLES // STEP_SAMPLES
BLOCK_STEPS = 34  # the size at which the front end is fastest
LEAD_S, TAIL_S = (0.7, 1.5), 0.6
SNIPPET_SAMPLES = SPEECH_RATE_HZ  # of the talk around a phrase
# Seconds from the end of the phrase. A model must wake in the first span, and may in the second.
MUST_WAKE_S, MAY_WAKE_S = (0.04, 0.28), (-0.16, 0.6)

NewEmbedder = Callable[[], Callable[[Samples], Samples]]


class _Piece(NamedTuple):
    """Some dry audio for a scene."""

    audio: Samples
    phrase_end: int | None = None  # the sample at which the phrase ends, if it is there
    take: int = NO_TAKE


@dataclass(frozen=True)
class Examples:
    """An embedding and a label for each step. The label is for the window of embeddings that ends there."""

    embeddings: NDArray[np.float16]
    labels: NDArray[np.int8]
    takes: NDArray[np.int16]  # the number of the take that is being said, or NO_TAKE

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> Self:
        return cls(*(np.concatenate([vars(each)[name] for each in parts]) for name in vars(parts[0])))

    def ignoring(self, takes: Sequence[int]) -> Self:
        """The same examples, but a model may say anything while one of these takes is in its window."""
        is_near = np.convolve(np.isin(self.takes, takes), np.ones(WINDOW_STEPS))[: len(self.takes)] > 0
        return replace(self, labels=np.where(is_near, EITHER, self.labels).astype(np.int8))

    def steps(self, label: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.labels[WINDOW_STEPS:] == label) + WINDOW_STEPS


def of_phrase(
    takes: Sequence[Samples], times: int, talk: Sequence[Samples], embedder: NewEmbedder, rng: np.random.Generator
) -> Examples:
    """Each take of the phrase, so many times. Some come just after other talk, or have a command follow them.

    With no `talk`, the room is quiet.
    """

    def other_talk() -> Samples:
        return as_another_person(talk[int(rng.integers(len(talk)))], rng)

    def piece(number: int) -> _Piece:
        before, after = [_gap(rng.uniform(*LEAD_S))], [_gap(TAIL_S)]
        if talk and rng.random() < 0.25:
            before = [other_talk()[-SNIPPET_SAMPLES:], _gap(rng.uniform(0.1, 0.6))]
        if talk and rng.random() < 0.3:
            after = [_gap(rng.uniform(0, 0.25)), other_talk()[:SNIPPET_SAMPLES]]
        said = np.concatenate([*before, as_another_person(takes[number], rng)])
        return _Piece(np.concatenate([said, *after]), len(said), number)

    return _examples(map(piece, _shuffled(takes, times, rng)), talk, embedder, rng)


def of_other_speech(
    takes: Sequence[Samples], times: int, talk: Sequence[Samples], embedder: NewEmbedder, rng: np.random.Generator
) -> Examples:
    """Each take of something that must not wake the model, so many times."""

    def piece(number: int) -> _Piece:
        gap = _gap(rng.uniform(0, 1) ** 2 * LEAD_S[1])
        return _Piece(np.concatenate([gap, as_another_person(takes[number], rng)]), None, number)

    return _examples(map(piece, _shuffled(takes, times, rng)), talk, embedder, rng)


def of_noise(scenes: int, talk: Sequence[Samples], embedder: NewEmbedder, rng: np.random.Generator) -> Examples:
    return _examples((_Piece(noise_alone(rng)) for _ in range(scenes)), talk, embedder, rng)


def of_recording(audio: Samples, embedder: NewEmbedder) -> Examples:
    """A recording of something that must not wake the model, just as it is."""
    embeddings = _embedded(np.pad(audio, WINDOW_STEPS * STEP_SAMPLES), embedder())
    return Examples(embeddings, np.full(len(embeddings), OTHER, np.int8), np.full(len(embeddings), NO_TAKE, np.int16))


def _examples(
    pieces: Iterable[_Piece], talk: Sequence[Samples], embedder: NewEmbedder, rng: np.random.Generator
) -> Examples:
    embed, parts = embedder(), []
    for scene in _scenes(pieces):
        dry = np.concatenate([piece.audio for piece in scene])
        count = min(SCENE_STEPS, len(dry) // STEP_SAMPLES + 6)
        labels, takes, start = np.full(count, OTHER, np.int8), np.full(count, NO_TAKE, np.int16), 0
        for piece in scene:
            takes[start // STEP_SAMPLES :] = piece.take
            if piece.phrase_end is not None:
                since_s = (np.arange(1, count + 1) * STEP_SAMPLES - start - piece.phrase_end) / SPEECH_RATE_HZ
                for label, (first_s, last_s) in ((EITHER, MAY_WAKE_S), (WORD, MUST_WAKE_S)):
                    labels[(first_s <= since_s) & (since_s < last_s)] = label
            start += len(piece.audio)
        heard = in_a_room(dry, talk, rng) if talk else in_a_quiet_room(dry, rng)
        parts.append(Examples(_embedded(heard[: count * STEP_SAMPLES], embed), labels, takes))
    return Examples.joined(parts)


def _embedded(audio: Samples, embed: Callable[[Samples], Samples]) -> NDArray[np.float16]:
    steps = audio[: len(audio) - len(audio) % STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    blocks = [embed(steps[at : at + BLOCK_STEPS]) for at in range(0, len(steps), BLOCK_STEPS)]
    return np.concatenate(blocks).astype(np.float16)


def _scenes(pieces: Iterable[_Piece]) -> Iterator[list[_Piece]]:
    """As many pieces as fit into each scene."""
    scene: list[_Piece] = []
    for piece in pieces:
        if scene and sum(len(each.audio) for each in (*scene, piece)) > SCENE_SAMPLES:
            yield scene
            scene = []
        scene.append(piece)
    yield scene


def _shuffled(takes: Sequence[Samples], times: int, rng: np.random.Generator) -> Iterator[int]:
    """The number of each take, so many times."""
    return (int(at) % len(takes) for at in rng.permutation(times * len(takes)))


def _gap(seconds: float) -> Samples:
    return np.zeros(round(seconds * SPEECH_RATE_HZ), np.float32)
