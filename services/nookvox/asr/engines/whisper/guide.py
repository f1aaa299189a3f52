"""The guided search with Whisper's decoder: its prompt, its tokens and the texts that they stand for."""

import re
from collections.abc import Sequence

import numpy as np
import tokenizers
from faster_whisper.tokenizer import Tokenizer

from nookvox.asr.contract import Findings, Found
from nookvox.asr.engines.whisper.onnx.token_tree import TokenTree
from nookvox.asr.guided.automaton import Automaton, Walker
from nookvox.asr.guided.letters import letters_of, words_of
from nookvox.asr.guided.search import Scores, Tokens, Vocabulary, search, text_scores
from nookvox.core.memory import release_freed_memory

LAST_TOKENS = 12  # enough to tell whether a sentence is over

# A byte-level vocabulary writes each byte as a character: a printable one as itself, and the others from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = dict(enumerate(sorted(set(range(256)) - set(_PRINTABLE)), 0x100))


class Guide:
    """Searches clips for the home's sentences with one model's decoder."""

    def __init__(self, vocabulary: tokenizers.Tokenizer, silence: TokenTree) -> None:
        """`silence` is the decoder on a silent clip, where it is a language model and nothing more."""
        self._silence = silence
        tokens = (vocabulary.id_to_token(token) for token in range(Tokenizer(vocabulary, multilingual=False).eot))
        self._vocabulary = Vocabulary([str(token).translate(_BYTE_OF).encode("latin-1") for token in tokens])
        release_freed_memory()

    def search(
        self, tree: TokenTree, tokenizer: Tokenizer, heard: str, own: str, packed: bytes, max_loss: float
    ) -> Findings:
        """Search the tree's clip. `heard` is the transcript, and `own` is what this model heard in that encoding."""
        decoder = PromptedDecoder(tree, tokenizer)
        free_texts = [tuple(tokenizer.encode(f" {text}")) for text in (heard, own)]
        free_score = max(text_scores(decoder, free_texts))
        walker = Walker(Automaton.unpacked(packed), [letters_of(word).encode() for word in words_of(heard)])
        found = search(decoder, self._vocabulary, walker, free_score - max_loss)
        # With the audio, the decoder never expects another word: it hears the pause.
        no_audio = PromptedDecoder(self._silence.fresh(), tokenizer)
        last_words = tuple(tokenizer.encode(" " + re.sub(r"\W+$", "", heard))[-LAST_TOKENS:])
        *priors, free_prior, _ = text_scores(no_audio, [*(tokens for tokens, _ in found), free_texts[0], last_words])
        ((following, _),) = no_audio.following([last_words])
        goes_on = float(np.exp(following[self._vocabulary.lengths > 0]).sum())
        sentences = [
            Found(tokenizer.decode(list(tokens)).strip(), score, prior)
            for (tokens, score), prior in zip(found, priors, strict=True)
        ]
        return Findings(free_score, sentences, goes_on, _foreign(tree, tokenizer), free_prior)


class PromptedDecoder:
    """Whisper's decoder on one clip, as the guided search needs it. It scores what follows each text only once."""

    def __init__(self, tree: TokenTree, tokenizer: Tokenizer) -> None:
        self._tree = tree
        self._prompt = (*tokenizer.sot_sequence, tokenizer.timestamp_begin)
        self._text_tokens = tokenizer.eot
        self._following: dict[Tokens, tuple[Scores, float]] = {}

    def following(self, texts: Sequence[Tokens]) -> list[tuple[Scores, float]]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._following]:
            for text, scores in zip(new, self._tree.following([self._prompt + text for text in new]), strict=True):
                # After the text tokens come the end of the text, special tokens, and the timestamps.
                end = np.log(np.exp(scores[self._text_tokens :]).sum() + 1e-30)
                self._following[text] = scores[: self._text_tokens], float(end)
        return [self._following[text] for text in texts]


def _foreign(tree: TokenTree, tokenizer: Tokenizer) -> float:
    """The prompt's second token names the language, so the scores after its first say which one the model hears."""
    if tokenizer.language is None:
        return 0
    others = [token for token in range(tokenizer.sot + 1, tokenizer.translate) if token != tokenizer.language]
    return float(np.exp(tree.following([(tokenizer.sot,)])[0, others].max()))
