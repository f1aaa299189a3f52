"""Which of a search's sentences may replace a transcript. The scores are made up, in the range of real ones."""

from functools import cache

import pytest

from nookvox.asr.contract import Findings, Found
from nookvox.asr.home.changes import Change
from nookvox.asr.home.decision import Offer, choose
from nookvox.asr.home.key_words import KeyWords
from nookvox.asr.home.matcher import CommandMatcher
from nookvox.asr.home.names import Home
from nookvox.asr.home.normalizer import Normalizer
from nookvox.asr.home.sentences import built_in
from support.made_up_home import HOME, OWN

HOMES = {"en": ([OWN], HOME), "nl": ([], Home(areas=["Keuken"]))}
HOMES["fr"] = ([], Home(entities=[{"name": "Lampe", "domain": "light"}, {"name": "Porte", "domain": "lock"}]))


@cache
def matcher(language):
    return CommandMatcher(language, *HOMES.get(language, ([], Home())))


def replaced(heard, losses, doubt=2, language="en", foreign=0, bias=0):
    found = [Found(text, -doubt - loss, -bias) for text, loss in sorted(losses.items(), key=lambda each: each[1])]
    return matcher(language).replacement(heard, matcher(language).read(heard), Findings(-doubt, found, foreign=foreign))


@pytest.mark.parametrize(
    ("language", "heard", "found", "written"),
    [
        ("en", "Please turn on the bad light.", "Please turn on the bed light", "Please turn on the Bed Light."),
        ("en", "Add Marmite to my grocery.", "Add Marmite to my groceries.", "Add Marmite to my Groceries."),
        ("en", "set a timer for tree minutes", "Set a timer for three minutes.", "set a timer for 3 minutes"),
        ("fr", "Miniteur 5 minutes.", "Minuteur 5 minutes.", "Minuteur 5 minutes."),
        ("it", "Imposta un taimer un'ora.", "Imposta un timer un'ora.", "Imposta un timer 1 ora."),
    ],
)
def test_a_sentence_that_fits_is_taken_in_the_homes_spelling(language, heard, found, written):
    assert replaced(heard, {found: 2}, language=language, bias=2) == written


@pytest.mark.parametrize(
    ("heard", "found"),
    [
        ("turn on lamp 3", "turn on lamp 2"),
        ("turn on lamp three", "turn on lamp two"),
        ("set a timer for 150 minutes", "set a timer for 50 minutes"),
        ("turn on the bad light", "turn off the bed light"),
        ("do not turn on the bed light", "turn on the bed light"),
        ("what's the temperature of the incubi", "what's the temperature"),
        ("turn on the lamb one", "turn on the lamp 2"),
        ("lock the frond door", "unlock the front door"),
        ("close the gait", "open the gate"),
        ("timmer for five minutes", "timer for five hours"),
        ("who unlocked the front door", "unlock the front door"),
        ("I can't unlock the front door", "unlock the front door"),
        ("set a timer for in 20 minutes", "set a timer for 20 minutes"),
        ("open the front door mat", "open the front door"),
        ("unlock the front door if", "unlock the front door"),
        ("Ad dark rye bread to my groceries", "add rye bread to my groceries"),
    ],
)
def test_no_fit_swaps_a_value_or_drops_a_negation_or_a_part_of_the_speech(heard, found):
    assert replaced(heard, {found: -1}) is None


@pytest.mark.parametrize(
    ("language", "heard", "never", "right"),
    [
        (
            "nl",
            "zet een teimer voor een half uur",
            "zet een timer voor een halve minuut",
            "zet een timer voor een half uur",
        ),
        (
            "nl",
            "sluit de rolgordijnen in de keuke",
            "open de gordijnen in de keuken",
            "sluit de rolgordijnen in de keuken",
        ),
        ("fr", "éteins la lempe", "allume la lampe", "éteins la lampe"),
        ("fr", "verrouille la porde", "déverrouille la porte", "verrouille la porte"),
    ],
)
def test_no_fit_swaps_a_unit_or_an_opposite_in_other_languages(language, heard, never, right):
    assert replaced(heard, {never: -1}, language=language) is None
    assert replaced(heard, {right: 1}, language=language).lower() == right


def test_spelling_alone_makes_no_opening():
    reading = matcher("fr").read("Dé, verrouille la porte.")
    assert (reading.sentence, reading.needs_search) == (None, True)


def test_digits_do_not_run_into_a_name():
    lamps = CommandMatcher("en", [], Home(entities=[{"name": name, "domain": "light"} for name in ("Lamp", "Lamp 2")]))
    said, misheard = "set the lamp twenty percent", "set the lamb twenty percent"
    assert lamps.respelt(said, lamps.read(said).sentence) == said
    assert lamps.replacement(misheard, lamps.read(misheard), Findings(-2, [Found(said, -2)])) is None


def test_a_sentence_that_stops_short_is_no_rival_either():
    losses = {"What's the temperature?": 0, "What's the temperature of the Ecobee?": 0.5}
    assert replaced("What's the temperature of the incubi?", losses) == "What's the temperature of the EcoBee?"


@pytest.mark.parametrize(
    ("language", "heard", "found", "is_risky"),
    [
        ("en", "unload the front door", "unlock the front door", True),
        ("en", "often the gate", "open the gate", True),
        ("en", "unload the vault", "unlock the vault", True),
        ("en", "set a timer for fine minutes", "set a timer for five minutes", True),
        ("en", "log the front door", "lock the front door", False),
        ("en", "open the grate", "open the gate", False),
        ("en", "polish the fault", "polish the vault", False),
        ("nl", "zet een teimer voor een half uur", "zet een timer voor een half uur", False),
    ],
)
def test_an_opening_or_a_number_that_was_not_heard_needs_a_better_fit(language, heard, found, is_risky):
    assert replaced(heard, {found: 0.5}, language=language)
    assert bool(replaced(heard, {found: 4}, language=language, bias=2)) is not is_risky
    assert not replaced(heard, {found: 7.5}, doubt=9, language=language)


def test_a_transcript_that_the_model_is_sure_of_gives_way_less_easily():
    assert not replaced("Cancel all fighters.", {"Cancel all timers.": 4}, doubt=0.5)
    assert replaced("Cancel all fighters.", {"Cancel all timers.": 4}, doubt=4)


def test_a_letter_that_the_model_heard_against_its_own_expectation_stays():
    assert not replaced("What's the rate?", {"What's the date?": 5}, doubt=1, bias=-2)
    assert not replaced("Open the date.", {"Open the gate.": 3}, doubt=0.6, bias=-7)
    assert replaced("Allumez la lampe.", {"Allumer la lampe.": 5}, doubt=1, language="fr", bias=5)


def test_an_opening_neither_overrules_clear_words_nor_changes_most_of_unclear_ones():
    assert not replaced("Open the date.", {"Open the gate.": 2.8}, doubt=1.1)
    assert replaced("Open the date.", {"Open the gate.": 2.8}, doubt=2)
    for opens in (True, False):
        far = Offer("", "a", 2.5, 0, False, Change(13, 7, 0.81, False, False, False, False, False, opens, False))
        assert choose([far], doubt=6.1, foreign=0) == (None if opens else far)


def test_a_wild_guess_may_give_way_to_a_sentence_that_is_unlike_it():
    assert not replaced("What's happening?", {"What time is it?": 1}, doubt=3)
    assert replaced("What's happening?", {"What time is it?": 1}, doubt=6)


def test_a_command_that_is_nearer_to_the_transcript_is_a_rival_from_further_behind():
    heard, far = "what's the dame", {"what's the weather": 1}
    assert replaced(heard, far, doubt=4) == "what's the weather"
    assert replaced(heard, far | {"what's the date": 2.5}, doubt=4) is None


def offer(command, loss, edits, opens):
    change = Change(30, edits, 1, False, False, False, False, False, opens=opens, makes_opening=opens)
    return Offer(command, command, loss, 0, False, change)


def test_offers_are_read_as_far_as_the_best_one_can_have_a_rival():
    same_command, opening, rival = offer("a", -1, 4, False), offer("a", -0.5, 1, True), offer("b", 2, 1, False)
    assert choose([same_command, opening], doubt=2, foreign=0) == opening
    assert choose([same_command, opening, rival], doubt=2, foreign=0) is None


def test_a_rare_name_may_lose_more_than_everyday_words():
    heard, english = "What's the temperature of the incubi?", matcher("en")
    for prior, is_taken in ((-45, False), (-65, True)):
        findings = Findings(-2, [Found("What's the temperature of the Ecobee?", -8, prior)])
        assert bool(english.replacement(heard, english.read(heard), findings)) is is_taken


def test_a_short_command_is_not_made_out_of_a_scream():
    assert replaced("A-a-a-a-a!", {"Stop!": -6}, doubt=14) is None


def test_two_commands_that_fit_equally_are_both_refused_and_two_wordings_are_not():
    heard, on = "turn o the bed light", "turn on the bed light"
    assert replaced(heard, {on: 1, "turn off the bed light": 1.5}) is None
    assert replaced(heard, {on: 1, "turn off the bed light": 3}) == "turn on the Bed Light"
    assert replaced(heard, {on: 1, "turn on bed light": 1.5}) == "turn on the Bed Light"


def test_speech_in_another_language_is_left_alone():
    assert replaced("What is the state?", {"What is the date?": 0}, foreign=0.99) is None


@pytest.mark.parametrize(
    ("language", "trigger", "other"),
    [
        ("sv", "lås upp valvet", "lås valvet"),
        ("de", "schließ den tresor auf", "schließ den tresor"),
        ("zh-CN", "打开保险箱", "保险箱"),
    ],
)
def test_a_trigger_that_opens_is_known_in_other_languages(language, trigger, other):
    key_words = KeyWords(built_in(language), Normalizer(language))
    assert (key_words.says_open(trigger), key_words.says_open(other)) == (True, False)
