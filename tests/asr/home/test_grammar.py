"""What can be said in a home, and which sentences a misheard text may become."""

import gc
import random

import pytest
from hassil import Intents, TextSlotList, recognize
from home_assistant_intents import get_intents, get_languages
from hypothesis import given, settings
from hypothesis import strategies as st

from nookvox.asr.contract import Completeness
from nookvox.asr.home.matcher import CommandMatcher
from nookvox.asr.home.names import Home
from nookvox.asr.home.rescoring import best_candidate, is_supported
from nookvox.asr.home.sentences import Sentences, grammar_language
from nookvox.asr.home.templates import Part

ENTITIES = {
    "light": ["Bed Light", "Lamp 2", "Spot", "Spot", "Desk", "Desk Top"],
    "climate": ["EcoBee"],
    "lock": ["Front Door"],
    "cover": ["Gate"],
    "scene": ["Mood Lighting"],
    "script": ["Open Sesame"],
    "todo": ["Groceries"],
}
HOME = Home(
    areas=["Kitchen", ["Living Room", "Lounge"]],
    entities=[{"name": name, "domain": domain} for domain, names in ENTITIES.items() for name in names],
    triggers=["good night", "tell {person} that dinner is ready", "broken (trigger"],
)
WORDS = ["amber", "basil", "cedar", "dahlia", "elder", "fennel", "ginger", "hazel", "indigo", "juniper"]
OWN = Sentences.model_validate(
    {
        "source": "mine.yaml",
        "lists": {
            "herb": {"values": WORDS},
            "grams": {"range": {"from": 1, "to": 1_000_000}},
            "step": {"range": {"from": -9, "to": 9}},
        },
        "intents": {
            "Mix": {"data": [{"sentences": ["mix " + " and ".join(["{herb}"] * 10), "weigh {grams} grams"]}]},
            "Vault": {"data": [{"sentences": ["(unlock|polish) the vault", "offset {step}", "[hush] [now]"]}]},
        },
    }
)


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
    reading = english.parser.read(text)
    assert (reading.is_sentence, reading.completeness) == (is_sentence, completeness)


@pytest.mark.parametrize(
    ("heard", "offered"),
    [
        ("Cancel all tires.", "Cancel all timers."),
        ("Activate Blue Dining", "Activate Mood Lighting"),
        ("Please turn on the bad light.", "Please turn on the Bed Light."),
        ("Add Marmite to my grocery.", "Add Marmite to my Groceries."),
        ("set a time or for tree minutes", "set a timer for 3 minutes"),
        (
            "Mix amber and basil and seeder and dahlia and elder and funnel and ginger and hazel and indigo and junipa",
            "Mix amber and basil and cedar and dahlia and elder and fennel and ginger and hazel and indigo and juniper",
        ),
    ],
)
def test_the_nearest_sentence_is_offered(english, heard, offered):
    assert offered in [candidate.text for candidate in english.candidates(heard)]


@pytest.mark.parametrize(
    ("heard", "offered"),
    [("Turn on lamp two.", "Turn on Lamp 2."), ("What's the eco-bee temperature?", "What's the EcoBee temperature?")],
)
def test_another_spelling_needs_no_audio(english, heard, offered):
    first = english.candidates(heard)[0]
    assert (first.text, first.same_letters) == (offered, True)


@pytest.mark.parametrize(
    ("heard", "never"),
    [
        ("turn on lamp 3", "2"),
        ("turn on lamp three", "2"),
        ("set a timer for 150 minutes", "50 "),
        ("set the bed light brightness to 110%", "10"),
        ("turn on the bad light", " off"),
        ("switch the bad light off", " on"),
    ],
)
def test_no_offer_swaps_a_number_or_on_and_off(english, heard, never):
    assert not [candidate.text for candidate in english.candidates(heard) if never in candidate.text.replace("110", "")]


@pytest.mark.parametrize(
    ("heard", "is_careful"),
    [
        ("unlock the frond door", True),
        ("open the gait", True),
        ("unlock the fault", True),
        ("run open sesamy", True),
        ("never turn on the bed light", True),
        ("don't turn on the bad light", True),
        ("lock the frond door", False),
        ("close the gait", False),
        ("polish the fault", False),
    ],
)
def test_opening_and_dropping_words_need_stronger_support(english, heard, is_careful):
    candidate = english.candidates(heard)[0]
    assert is_supported(candidate, 1, 1)
    assert is_supported(candidate, 3, 3) is not is_careful
    assert not is_supported(candidate, 5, 12)


@pytest.mark.parametrize(
    ("language", "heard", "trigger"),
    [
        ("sv", "Lås valvet", "lås upp valvet"),
        ("de", "Schließ den Tresor", "schließ den tresor auf"),
        ("zh-CN", "打开保险相", "打开保险箱"),
    ],
)
def test_a_trigger_that_opens_is_known_in_other_languages(language, heard, trigger):
    candidates = CommandMatcher(language, [], Home(triggers=[trigger])).candidates(heard)
    assert [candidate.opens for candidate in candidates if candidate.text.lower() == trigger] == [True]


def test_another_name_needs_stronger_support_than_other_wording(english):
    assert not is_supported(english.candidates("turn on the bad light")[0], 3, 7)
    assert is_supported(english.candidates("burn on the bed light")[0], 3, 7)


def test_two_commands_that_fit_equally_are_both_refused(english):
    candidates = [
        candidate
        for candidate in english.candidates("turn o the bed light")
        if candidate.text.endswith(" the Bed Light")
    ][:2]
    assert {candidate.text.split()[1] for candidate in candidates} == {"on", "off"}
    assert best_candidate(candidates, [1, 1.2]) is None
    assert best_candidate(candidates, [1, 3]) == (candidates[0], 1)


def test_a_broken_trigger_costs_only_itself(english):
    assert english.grammar.left_out == ['"broken (trigger": its brackets do not match']


@settings(max_examples=60)
@given(st.text(max_size=60) | st.lists(st.sampled_from([*WORDS, "turn", "on", "5", "-1.5", "%", "?"])).map(" ".join))
def test_whatever_the_text_only_sentences_are_offered(english, text):
    english.parser.read(text)
    assert all(english.parser.read(candidate.text).is_sentence for candidate in english.candidates(text))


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
def test_every_language_reads_its_own_sentences_and_finds_them_again(language, without_collection):
    matcher, chance = CommandMatcher(language, [], HOME), random.Random(language)
    sentences = [any_sentence(matcher.grammar, chance) for _ in range(4)]
    assert [sentence for sentence in sentences if not matcher.parser.read(sentence).is_sentence] == []
    longest = max(sentences, key=len)
    assert matcher.candidates(longest[:-1] + longest[-1] * 2)


@pytest.mark.parametrize("language", ["en", "de", "es"])
def test_home_assistants_own_matcher_accepts_our_sentences(language):
    grammar, chance = (
        CommandMatcher(language, [], Home(areas=HOME.areas, entities=HOME.entities)).grammar,
        random.Random(0),
    )
    intents = Intents.from_dict(get_intents(language))
    lists = {
        "name": TextSlotList.from_tuples((each.name, each.name, {"domain": each.domain}) for each in HOME.entities),
        "area": TextSlotList.from_strings(["Kitchen", "Living Room", "Lounge"]),
        "floor": TextSlotList.from_strings([]),
    }
    sentences = [any_sentence(grammar, chance) for _ in range(40)]
    refused = [each for each in sentences if not recognize(each, intents, lists, intent_context={"area": "Kitchen"})]
    assert not refused
