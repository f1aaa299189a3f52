"""The steps of training that take CPU time. Runs in a worker; `trainer.py` shares the steps out."""

import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import final

import numpy as np

from nookvox.core.audio.files import wav_bytes
from nookvox.core.audio.pcm import SPEECH_FORMAT, SPEECH_RATE_HZ, Samples, to_pcm
from nookvox.core.errors import RequestError
from nookvox.models.training import Recording
from nookvox.models.word_note import WordNote
from nookvox.wake.engines.openwakeword.features import StreamingFrontEnd
from nookvox.wake.training import examples, threshold
from nookvox.wake.training.contract import Fitted, Lines, PhraseExamples, Plan, TrainingWorker, WorkerConfig
from nookvox.wake.training.examples import Examples
from nookvox.wake.training.network import fit
from nookvox.wake.training.script import Script, holds
from nookvox.wake.training.speech import Speaker, trimmed
from nookvox.wake.training.tflite_file import tflite_file

# For each job: how many texts are spoken, and in how many scenes each is then heard.
SENTENCES, SENTENCE_SCENES, NOISE_SCENES = 28, 8, 15
TAKES, TAKE_SCENES = 20, 9
HELD_OUT_TAKES, HELD_OUT_SCENES = 4, 5
NEAR_MISSES, NEAR_MISS_SCENES = 30, 5
BACKGROUND_SENTENCES = 4
HOUSEHOLD_SCENES, MOST_SCENES_PER_RECORDING = 500, 40  # for all recordings of one kind together, and for one

LONGEST_PHRASE_S = 2.2  # a model hears the last two seconds
LONGEST_RECORDED_PHRASE_S = 3.5
MISTAKE_PIECE_SAMPLES = 4 * SPEECH_RATE_HZ

_script = lru_cache(maxsize=1)(Script)
_speaker = lru_cache(maxsize=1)(Speaker)


@final
class Worker(TrainingWorker):
    """Speaks with Piper, and hears with the wake service's own front end."""

    def __init__(self, config: WorkerConfig) -> None:
        self._embedder = StreamingFrontEnd(config.bundled_folder, config.cache_dir).new_stream

    def self_test(self) -> None:
        """There is nothing to test before the voices are here."""

    def plan(self, note: WordNote, voice: Path, jobs: int) -> Plan:
        script, text, rng = _script(note.language), note.sounds_like or note.phrase.lower(), np.random.default_rng(0)
        phonemes = script.phonemizer.phonemes(text)
        take = _speaker(voice).say(phonemes, None)
        if len(take) > LONGEST_PHRASE_S * SPEECH_RATE_HZ:
            seconds = len(take) / SPEECH_RATE_HZ
            raise RequestError(
                f'"{text}" takes {seconds:.1f} s to say, and a model hears two. Choose a shorter phrase.'
            )
        near_misses = script.near_misses(text, jobs * NEAR_MISSES, rng)
        lines = [
            Lines(
                [script.phrase(text, rng) for _ in range(TAKES + HELD_OUT_TAKES)],
                near_misses[job::jobs],
                script.sentences_without(phonemes, BACKGROUND_SENTENCES, rng),
            )
            for job in range(jobs)
        ]
        sample = wav_bytes(to_pcm(np.pad(0.7 * take / np.abs(take).max(), SPEECH_RATE_HZ // 4)), SPEECH_FORMAT)
        return Plan(phonemes, lines, script.warnings(note.phrase, phonemes), sample)

    def shared_examples(self, language: str, voice: Path, seed: int) -> bytes:
        rng = np.random.default_rng([1, seed])
        texts = [_script(language).sentence(rng) for _ in range(SENTENCES)]
        takes = _say(voice, texts, rng)
        talk = examples.of_other_speech(takes, SENTENCE_SCENES, takes, self._embedder, rng)
        made = Examples.joined([talk, examples.of_noise(NOISE_SCENES, takes, self._embedder, rng)])
        content = io.BytesIO()
        np.savez(content, texts=texts, **vars(made))
        return content.getvalue()

    def phrase_examples(self, lines: Lines, voice: Path, seed: int) -> PhraseExamples:
        rng = np.random.default_rng([2, seed])
        takes, near_misses, talk = (_say(voice, each, rng) for each in (lines.phrases, lines.near_misses, lines.talk))
        for_training = [
            examples.of_phrase(takes[:TAKES], TAKE_SCENES, talk, self._embedder, rng),
            examples.of_other_speech(near_misses, NEAR_MISS_SCENES, talk, self._embedder, rng),
        ]
        in_quiet = examples.of_phrase(takes[TAKES:], 2, (), self._embedder, rng)
        in_noise = examples.of_phrase(takes[TAKES:], HELD_OUT_SCENES, talk, self._embedder, rng)
        return PhraseExamples(Examples.joined(for_training), in_quiet, in_noise)

    def household_examples(
        self, recordings: Sequence[Recording], mistakes: Sequence[Recording], lines: Lines, voice: Path
    ) -> Examples:
        rng, takes = np.random.default_rng(3), [_phrase_in(each) for each in recordings]
        talk, size = _say(voice, lines.talk, rng), MISTAKE_PIECE_SAMPLES
        pieces = [each.samples[at : at + size] for each in mistakes for at in range(0, len(each.samples), size // 2)]
        made = [examples.of_recording(each.samples, self._embedder) for each in mistakes]
        for make, audio in ((examples.of_phrase, takes), (examples.of_other_speech, pieces)):
            if audio:
                times = min(MOST_SCENES_PER_RECORDING, 1 + HOUSEHOLD_SCENES // len(audio))
                made.append(make(audio, times, talk, self._embedder, rng))
        return Examples.joined(made)

    def fit(
        self, note: WordNote, phonemes: str, own: PhraseExamples, shared: Sequence[Path], held_out: Sequence[Path]
    ) -> Fitted:
        _speaker.cache_clear()
        for_training = Examples.joined([own.for_training, *(_read_shared(path, phonemes) for path in shared)])
        network = fit(for_training, np.random.default_rng(4))
        talk = Examples.joined([_read_shared(path, phonemes) for path in held_out])
        trial = threshold.choose(network, own.in_quiet, own.in_noise, talk)
        model = tflite_file(network.with_threshold(trial.logit), note.model_dump_json())
        return Fitted(model, trial.expectation)


def _say(voice: Path, texts: Sequence[str], rng: np.random.Generator) -> list[Samples]:
    return [_speaker(voice).say(text, rng) for text in texts]


def _phrase_in(recording: Recording) -> Samples:
    take = trimmed(recording.samples, has_noise=True)
    if len(take) > LONGEST_RECORDED_PHRASE_S * SPEECH_RATE_HZ:
        raise RequestError(
            f"{recording.name}: its sound lasts {len(take) / SPEECH_RATE_HZ:.0f} s, which is more than one phrase. "
            "Say the phrase once in each recording, in a quiet room."
        )
    return take


def _read_shared(path: Path, phonemes: str) -> Examples:
    """Shared examples, without the sentences that happen to hold this phrase."""
    with np.load(path) as stored:
        made = Examples(stored["embeddings"], stored["labels"], stored["takes"])
        return made.ignoring([at for at, text in enumerate(stored["texts"]) if holds(str(text), phonemes)])
