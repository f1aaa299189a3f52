"""Writes what the voices say: the phrase in several ways, other talk, and phrases that only sound like it."""

import math
import re
from functools import cached_property

import numpy as np
import wordfreq
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from nookvox.wake.training.speech import Phonemizer

LISTED_AS = {"no": "nb", "hr": "sh", "sr": "sh", "bs": "sh"}
VOCABULARY_WORDS = 20_000
FEW_SOUNDS = 6
COMMON_FREQUENCY = 2e-5  # once in about five hours of talk
COLLOCATION = 50  # how much more often than by chance the words of a set phrase follow each other
# Real talk would spend most of the time on a few dozen words. This power of the frequencies spreads it wider.
FREQUENCY_POWER = 0.75
SENTENCE_WORDS = (1, 12)
ENDINGS = (".", ".", "!", "?", ",", "")
NEAR_WORDS = 40
MAX_PART = 0.62  # of the phrase's sounds, in something that must not wake it
MIN_DIFFERENCE = 0.25  # anything closer to the phrase is only the phrase in another accent
MAX_LIKENESS = 80  # of any stretch of a sentence to the phrase, in percent


def sounds(phonemes: str) -> str:
    """The phonemes without spaces, punctuation, and the marks of stress and length."""
    return re.sub(r"[\W\u02c8\u02cc\u02d0]", "", phonemes)


class Script:
    """Texts in one language, as phonemes."""

    def __init__(self, language: str) -> None:
        self.phonemizer = Phonemizer(language)
        # For a language that has no list of words, English ones are read by its rules.
        listed = LISTED_AS.get(language, language if language in wordfreq.available_languages("small") else "en")
        frequencies = wordfreq.get_frequency_dict(listed, "small")
        self._frequencies = frequencies
        self._words = [word for word in frequencies if word[0].isalpha() and "." not in word][:VOCABULARY_WORDS]
        weights = np.array([frequencies[word] for word in self._words]) ** FREQUENCY_POWER
        self._cumulative = np.cumsum(weights) / weights.sum()

    def sentence(self, rng: np.random.Generator) -> str:
        """Random words of the language."""
        return self._read(self._random_words(int(rng.integers(*SENTENCE_WORDS)), rng), rng)

    def sentences_without(self, phonemes: str, count: int, rng: np.random.Generator) -> list[str]:
        """Random sentences, as far as possible with nothing in them that sounds like this."""
        return sorted((self.sentence(rng) for _ in range(5 * count)), key=lambda each: holds(each, phonemes))[:count]

    def warnings(self, phrase: str, phonemes: str) -> tuple[str, ...]:
        """The reasons why this phrase would make a poor wake word."""
        found = []
        if len(sounds(phonemes)) < FEW_SOUNDS:
            found.append(f'"{phrase}" is short, so other sounds will wake it. Three syllables or more work best.')
        frequencies = [self._frequencies.get(word, 0) for word in phrase.lower().split()]
        if math.prod(frequencies) * COLLOCATION ** (len(frequencies) - 1) > COMMON_FREQUENCY:
            found.append(f'"{phrase}" is common in everyday talk, which will wake it. Put "hey" or a name before it.')
        return tuple(found)

    def phrase(self, text: str, rng: np.random.Generator) -> str:
        """The phrase in one of the language's accents, now and then with a pause after its first word."""
        return self._read(text.replace(" ", ", ", 1) if rng.random() < 0.15 else text, rng)

    def near_misses(self, text: str, count: int, rng: np.random.Generator) -> list[str]:
        """Phrases that share much of its sound: one of its halves, or its words swapped for similar ones."""
        words = self.phonemizer.phonemes(text).split()
        whole = " ".join(words)
        similar = [self._similar_words(each) for each in (*words, whole)]

        def other() -> str:
            return self.phonemizer.phonemes(self._random_words(int(rng.integers(1, 3)), rng))

        def draw() -> str:
            part = max(2, round(len(whole) * rng.uniform(0.35, MAX_PART)))
            match rng.integers(6):
                case 0:
                    return whole[:part] + str(rng.choice(["", other(), " " + other()]))
                case 1:
                    return str(rng.choice(["", other(), other() + " "])) + whole[-part:]
                case 2 if len(words) > 1:
                    at = int(rng.integers(len(words)))
                    return " ".join([*words[:at], str(rng.choice(["", other()])), *words[at + 1 :]])
                case 3:
                    return " ".join(str(rng.choice(each)) for each in similar[:-1])
                case _:
                    at = int(rng.integers(len(similar)))
                    near = str(rng.choice(similar[at]))
                    return near if at == len(words) else " ".join([*words[:at], near, *words[at + 1 :]])

        drawn = (draw().strip() for _ in range(20 * count))
        different = (each for each in drawn if sounds(each) and not holds(each, whole))
        return [each + str(rng.choice(ENDINGS)) for each, _ in zip(different, range(count), strict=False)]

    def _similar_words(self, phonemes: str) -> list[str]:
        candidates = [each for each in self._vocabulary if not holds(each, phonemes)]
        found = process.extract(phonemes, candidates, scorer=fuzz.ratio, processor=sounds, limit=NEAR_WORDS)
        return [each for each, _, _ in found] or [""]

    @cached_property
    def _vocabulary(self) -> list[str]:
        return sorted({self.phonemizer.phonemes(word) for word in self._words})

    def _random_words(self, count: int, rng: np.random.Generator) -> str:
        return " ".join(self._words[at] for at in np.searchsorted(self._cumulative, rng.random(count)))

    def _read(self, text: str, rng: np.random.Generator) -> str:
        return self.phonemizer.phonemes(text + str(rng.choice(ENDINGS)), str(rng.choice(self.phonemizer.accents)))


def holds(phonemes: str, phrase: str) -> bool:
    """Whether something that sounds all but the same as the phrase is among these phonemes."""
    said, wanted = sounds(phonemes), sounds(phrase)
    if len(said) > len(wanted) and fuzz.partial_ratio(wanted, said) > MAX_LIKENESS:
        return True
    return Levenshtein.normalized_distance(said, wanted) < MIN_DIFFERENCE
