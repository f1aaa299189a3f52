"""What can be said in a home, and how it is spelt for Home Assistant."""

import gc
import random

import pytest
from hassil import Intents, TextSlotList, recognize
from home_assistant_intents import get_intents, get_languages
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.asr.contract import Completeness, Findings, Found
from nookvox.asr.guided.automaton import Walker
from nookvox.asr.guided.letters import letters_of
from nookvox.asr.home.compiler import compile_automaton
from nookvox.asr.home.grammar import Grammar
from nookvox.asr.home.matcher import CommandMatcher
from nookvox.asr.home.names import Home
from nookvox.asr.home.parser import Parser, Words
from nookvox.asr.home.sentences import built_in, grammar_language
from nookvox.asr.home.templates import Part
from support.made_up_home import HOME, OWN, WORDS

ENGLISH = Intents.from_dict(get_intents("en"))


@pytest.fixture(scope="module")
def english():
    return CommandMatcher("en", [OWN], HOME)


@pytest.mark.parametrize(
    ("text", "is_sentence", "completeness"),
    [
        ("Turn on the bed light.", True, Completeness.COMPLETE),
        ("What time is it?", True, Completeness.COMPLETE),
        ("Could you turn on the lights in the lounge, please?", True, Completeness.COMPLETE),
        ("Good night!", True, Completeness.COMPLETE),
        ("Lock the front door.", True, Completeness.COMPLETE),
        ("Unlock the front door.", True, Completeness.UNSURE),
        ("Open the gate.", True, Completeness.UNSURE),
        ("Turn on the lights.", True, Completeness.UNSURE),
        ("Turn on the spot.", True, Completeness.UNSURE),  # there are two
        ("Turn on the desk.", True, Completeness.UNSURE),  # or the desk top
        ("Set a timer for 5 minutes.", True, Completeness.UNSURE),
        ("Set a timer for twenty-five minutes.", True, Completeness.UNSURE),
        ("Set the bed light brightness to 50%.", True, Completeness.COMPLETE),
        ("Weigh 12,500 grams", True, Completeness.COMPLETE),
        ("Weigh two thousand five hundred and one grams", True, Completeness.COMPLETE),
        ("Play Bohemian Rhapsody", True, Completeness.UNSURE),
        ("Tell everyone that dinner is ready", True, Completeness.UNSURE),
        ("Set a timer for...", False, Completeness.UNFINISHED),
        ("Turn on the", False, Completeness.UNFINISHED),
        ("Turn on the lights in the living", False, Completeness.UNFINISHED),
        ("Living room.", False, Completeness.UNSURE),
        ("In the kitchen.", False, Completeness.UNSURE),
        ("Five minutes.", False, Completeness.UNSURE),
        ("Offset minus 2", True, Completeness.COMPLETE),
        ("Set a timer for 500 minutes.", False, Completeness.UNSURE),
        ("Lock the bed light.", False, Completeness.UNSURE),
        ("Why is the sky blue?", False, Completeness.UNSURE),
    ],
)
def test_reading(english, text, is_sentence, completeness):
    reading = english.read(text)
    assert (bool(reading.sentence), reading.completeness) == (is_sentence, completeness)


@pytest.mark.parametrize(
    ("heard", "name"),
    [
        ("movie night", "Movie - Night"),
        ("kids room", "Kids' Room"),
        ("kid's room", "Kids' Room"),
        ("garden pump", "garden_pump"),
        ("Christmas tree", "🎄 Christmas Tree"),
        ("ceiling light left", "Ceiling Light (Left)"),
        ("plug three", "Plug #3"),
        ("plug number 3", "Plug #3"),
        ("washer and dryer", "Washer & Dryer"),
        ("first floor", "1st Floor"),
        ("Tonie box", "Toniebox"),
        ("lamp two", "Lamp 2"),
    ],
)
def test_a_name_is_spelt_so_that_hassil_finds_it(english, heard, name):
    text = f"Turn on the {heard}."
    lights = TextSlotList.from_tuples([(name, name, {"domain": "light"})], allow_template=False)
    lists = {"name": lights, "area": TextSlotList.from_strings([]), "floor": TextSlotList.from_strings([])}
    result = recognize(english.respelt(text, english.read(text).sentence), ENGLISH, lists)
    assert (result.intent.name, result.entities["name"].value) == ("HassTurnOn", name)


@pytest.mark.parametrize(
    "text", ["Set a timer for twenty-five minutes.", "Please, turn on the bed light!", "Play 1-2-3."]
)
def test_what_hassil_understands_is_not_respelt(english, text):
    assert english.respelt(text, english.read(text).sentence) == text


def test_a_number_that_hassil_cannot_read_is_written_in_digits():
    italian, text = CommandMatcher("it", [], Home()), "Imposta un timer un'ora."
    assert italian.respelt(text, italian.read(text).sentence) == "Imposta un timer 1 ora."


def test_a_name_comes_before_a_room_and_a_kind_of_device_with_the_same_letters():
    dutch = CommandMatcher("nl", [], Home(areas=["Garage"], entities=[{"name": "Garagedeur", "domain": "cover"}]))
    text = "Open de garage deur."
    assert dutch.respelt(text, dutch.read(text).sentence) == "Open de Garagedeur."


@pytest.mark.parametrize(
    ("text", "needs_search"),
    [
        ("Turn on the bed light.", False),
        ("Add Marmite to my groceries.", False),
        ("Play Bohemian Rhapsody.", False),
        ("Play the next trek.", True),
        ("Turn on the bad light.", True),
        ("...", False),
    ],
)
def test_only_what_may_be_misheard_costs_a_search(english, text, needs_search):
    assert english.read(text).needs_search is needs_search


def test_a_broken_trigger_costs_only_itself(english):
    assert list(english.grammar.left_out) == ["broken (trigger"]
    assert english.command("Good night!").intent == "good night"


@settings(max_examples=60)
@given(st.text(max_size=60) | st.lists(st.sampled_from([*WORDS, "turn", "on", "5", "-1.5", "%", "?"])).map(" ".join))
def test_whatever_the_text_it_is_kept_or_becomes_what_hassil_understands(english, text):
    sentence = english.read(text).sentence
    respelt = english.respelt(text, sentence) if sentence else text
    findings = Findings(-5, [Found(text, -5), Found("Turn on the bed light.", -5)])
    for result in (respelt, english.replacement(text, english.read(text), findings) or text):
        assert result == text or english.command(result)


@pytest.mark.parametrize(
    ("tag", "language"), [("en_US", "en"), ("de-ch", "de-CH"), ("no", "nb"), ("zh", "zh-CN"), ("haw", "haw")]
)
def test_language_tags(tag, language):
    assert grammar_language(tag) == language


def any_sentence(grammar, chance):
    """Without a wildcard."""
    state, text = grammar.start, ""
    while state not in grammar.ends:
        choice, state = chance.choice(grammar.arcs[state])
        if choice.part == Part.WILDCARD:
            return any_sentence(grammar, chance)
        text += str(next(choice.numbers.numbers())) if choice.numbers else chance.choice(choice.texts)
    return " ".join(text.split())


@pytest.fixture
def without_collection():
    """Collecting cycles would go through all of the test run's objects again and again."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("language", get_languages())
def test_every_language_reads_its_own_sentences_and_lets_the_search_spell_them(language, without_collection):
    grammar, chance = Grammar(language, [built_in(language)], HOME), random.Random(language)
    parser, walker = Parser(grammar), Walker(compile_automaton(grammar), [])
    for sentence in (any_sentence(grammar, chance) for _ in range(4)):
        assert parser.parse(Words(sentence, grammar.normalizer)).sentences, sentence
        assert walker.follow(walker.start, letters_of(sentence).encode()).is_end, sentence


@pytest.mark.parametrize("language", ["en", "de", "es"])
def test_hassil_accepts_our_sentences(language):
    matcher, chance = CommandMatcher(language, [], HOME), random.Random(0)
    sentences = [any_sentence(matcher.grammar, chance) for _ in range(40)]
    assert [each for each in sentences if not matcher.command(each)] == []
