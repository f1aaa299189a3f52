"""Turns text into a Piper voice's phoneme ids, in whichever way its phoneme type needs."""

import re
from dataclasses import replace

from piper import PhonemeType, PiperVoice

from nookvox.tts.reading.alphabet import in_alphabet, spell_digits
from nookvox.tts.reading.splitter import cut_at

MAX_PHONEMES = 400  # the encoder's memory grows with their square; a few digits can spell many

_LATIN_WORDS = re.compile(r"(\[\[.*?\]\]|[A-Za-zÀ-ÖØ-öø-ž]+(?:[ '-][A-Za-zÀ-ÖØ-öø-ž]+)*)")


def phoneme_ids(piper: PiperVoice, text: str, language: str) -> list[list[int]]:
    """The model's input for each sentence that has any sound in it. A long sentence is cut between words."""
    pieces = []
    for sentence in phonemes(piper, text, language):
        while sentence:
            length = cut_at([phoneme == " " for phoneme in sentence[: MAX_PHONEMES + 1]], MAX_PHONEMES)
            pieces.append(sentence[:length])
            sentence = sentence[length:]
    return [piper.phonemes_to_ids(piece) for piece in pieces if any(map(str.isalpha, "".join(piece)))]


def phonemes(piper: PiperVoice, text: str, language: str) -> list[list[str]]:
    """Each sentence's phonemes. Voices without eSpeak get words for digits, and help with letters that they lack."""
    match piper.config.phoneme_type:
        case PhonemeType.TEXT:
            return [in_alphabet(spell_digits(text, language), piper.config.phoneme_id_map)]
        case PhonemeType.HEBREW:
            return [_hebrew(piper, spell_digits(text, "he"))]
        case _:
            return piper.phonemize(text)


def _hebrew(piper: PiperVoice, text: str) -> list[str]:
    """A Hebrew text's phonemes. Piper would skip Latin letters, so eSpeak reads those as English."""
    english = PiperVoice(None, replace(piper.config, phoneme_type=PhonemeType.ESPEAK, espeak_voice="en-us"))
    parts = ((english if index % 2 else piper, part) for index, part in enumerate(_LATIN_WORDS.split(text)))
    sentences = ("".join(each) for voice, part in parts if part.strip() for each in voice.phonemize(part))
    return list(" ".join(" ".join(sentences).split()))
