"""The guided search with Whisper's decoder: its prompt, its tokens and the texts that they stand for."""

import re
from pathlib import Path

import numpy as np
import tokenizers
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from nookvox.asr.contract import Findings, Found
from nookvox.asr.engines.whisper.token_tree import Audio, PromptedDecoder, StepDecoder, TokenTree
from nookvox.asr.guided.automaton import Automaton, Walker
from nookvox.asr.guided.letters import letters_of, words_of
from nookvox.asr.guided.search import Vocabulary, search, text_scores
from nookvox.core.memory import release_freed_memory

LAST_TOKENS = 12  # enough to tell whether a sentence is over

# A byte-level vocabulary writes each byte as a character: a printable one as itself, and the others from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = dict(enumerate(sorted(set(range(256)) - set(_PRINTABLE)), 0x100))


class Guide:
    """A second copy of a model's decoder, on the CPU, which can be steered at each step."""

    def __init__(
        self, model_file: Path, vocabulary: tokenizers.Tokenizer, silence: NDArray[np.float32], threads: int
    ) -> None:
        """`silence` is the encoding of a silent clip. On that, the decoder is a language model and nothing more."""
        self._decoder = StepDecoder(model_file, threads)
        self._silence = self._decoder.audio(silence)
        tokens = (vocabulary.id_to_token(token) for token in range(Tokenizer(vocabulary, multilingual=False).eot))
        self._vocabulary = Vocabulary([str(token).translate(_BYTE_OF).encode("latin-1") for token in tokens])
        release_freed_memory()

    def search(
        self, encoded: NDArray[np.float32], tokenizer: Tokenizer, heard: str, own: str, packed: bytes, max_loss: float
    ) -> Findings:
        """Search one encoded clip. `heard` is the transcript, and `own` is what this model heard in that encoding."""
        decoder = self._prompted(self._decoder.audio(encoded), tokenizer)
        free_texts = [tuple(tokenizer.encode(f" {text}")) for text in (heard, own)]
        free_score = max(text_scores(decoder, free_texts))
        walker = Walker(Automaton.unpacked(packed), [letters_of(word).encode() for word in words_of(heard)])
        found = search(decoder, self._vocabulary, walker, free_score - max_loss)
        # With the audio, the decoder never expects another word: it hears the pause.
        no_audio = self._prompted(self._silence, tokenizer)
        last_words = tuple(tokenizer.encode(" " + re.sub(r"\W+$", "", heard))[-LAST_TOKENS:])
        *priors, free_prior, _ = text_scores(no_audio, [*(tokens for tokens, _ in found), free_texts[0], last_words])
        ((following, _),) = no_audio.following([last_words])
        goes_on = float(np.exp(following[self._vocabulary.lengths > 0]).sum())
        sentences = [
            Found(tokenizer.decode(list(tokens)).strip(), score, prior)
            for (tokens, score), prior in zip(found, priors, strict=True)
        ]
        return Findings(free_score, sentences, goes_on, _foreign(decoder, tokenizer), free_prior)

    def _prompted(self, audio: Audio, tokenizer: Tokenizer) -> PromptedDecoder:
        prompt = [*tokenizer.sot_sequence, tokenizer.timestamp_begin]
        return PromptedDecoder(TokenTree(self._decoder, audio), prompt, tokenizer.eot)


def _foreign(decoder: PromptedDecoder, tokenizer: Tokenizer) -> float:
    """The prompt's second token names the language, so the scores after its first say which one the model hears."""
    if tokenizer.language is None:
        return 0
    others = [token for token in range(tokenizer.sot + 1, tokenizer.translate) if token != tokenizer.language]
    return float(np.exp(decoder.first_scores[others].max()))
