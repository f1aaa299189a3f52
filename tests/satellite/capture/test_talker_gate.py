"""Recording a command while a television talks."""

import numpy as np
import pytest

from nookvox.satellite.capture.command import CommandRecorder, Progress
from nookvox.satellite.capture.history import AudioHistory, MicFrame
from nookvox.satellite.turn.events import Woke
from support.acoustics import RATE, pink_noise, with_television
from support.speech import PROGRAMME, speak

CHUNK = 1280
WAKING = (4, "Alexa.")
COMMAND = "Turn on the ceiling light."


def seconds(*parts):
    return len(speak(*parts)) / RATE


def record(audio, from_s, voices=None):
    """The recorder, how and when it ended, and the audio that it sent. With `voices`, it is a follow-up."""
    history, recorder, sent = AudioHistory(), None, []
    for position in range(0, len(audio) - CHUNK, CHUNK):
        history.add(frame := MicFrame(position, audio[position : position + CHUNK]))
        if recorder is None and frame.end >= from_s * RATE:
            woke = Woke() if voices else Woke("alexa", position=frame.end)
            recorder = CommandRecorder(history, woke, lambda: 0.7, voices=voices)
            recorder.audio.put = sent.append
        elif recorder and (progress := recorder.hear(frame)) in (Progress.ENDED, Progress.NO_SPEECH):
            return recorder, progress, frame.end / RATE, np.concatenate([[], *sent])
    raise AssertionError("the command did not end")


@pytest.mark.parametrize("below_db", [10, 20])
@pytest.mark.parametrize("wait_s", [0.3, 2.5])
def test_it_waits_for_the_talker_sends_them_alone_and_ends_when_they_stop(models, below_db, wait_s):
    audio = with_television(speak(*WAKING, wait_s, COMMAND, 3), speak(PROGRAMME), below_db, seed=0)
    _, progress, at_s, sent = record(audio, seconds(*WAKING))
    assert progress is Progress.ENDED
    assert 0.7 < at_s - seconds(*WAKING, wait_s, COMMAND) < 1.5
    assert 0 < np.count_nonzero(sent) / RATE - seconds(COMMAND) < 0.7
    assert not sent[-RATE // 2 :].any()


def test_a_short_pause_loses_nothing(models):
    parts = ("Turn on the light", 0.5, "in the kitchen.")
    audio = with_television(speak(*WAKING, 0.5, *parts, 3), speak(PROGRAMME), 15, seed=0)
    speech = np.trim_zeros(record(audio, seconds(*WAKING))[3])
    assert speech.astype(np.float32).tobytes() in audio.tobytes()
    assert len(speech) > len(speak(*parts))


def test_a_follow_up_waits_for_the_same_talker(models):
    first = with_television(speak(*WAKING, 0.3, COMMAND, 3), speak(PROGRAMME), 10, seed=0)
    voices = record(first, seconds(*WAKING))[0].voices
    answered = with_television(speak(8, "The one upstairs.", 3), speak(PROGRAMME), 10, seed=0)
    _, progress, _, sent = record(answered, 0.5, voices)
    assert (progress, len(sent)) == (Progress.NO_SPEECH, 0)
    assert record(answered, 6, voices)[1] is Progress.ENDED


@pytest.mark.parametrize("before", ["silence", "a fan", "clatter", "the talker's own chat"])
def test_without_softer_talk_before_the_wake_word_a_soft_ending_is_kept(models, before):
    chat = speak(PROGRAMME)[: 4 * RATE] * (before == "the talker's own chat")
    speech = np.concatenate([chat, speak("Alexa.", 0.3, COMMAND), 0.2 * speak("The one in the kitchen, please.", 3)])
    audio = with_television(speech, None, None, seed=0)
    audio += 0.001 * (before == "a fan") * pink_noise(len(audio), 1).astype(np.float32)
    clatter = 0.01 * pink_noise(4 * RATE, 2) * (np.arange(4 * RATE) % 8000 < 4000)
    audio[: len(clatter)] += (before == "clatter") * clatter
    recorder, _, at_s, _ = record(audio, seconds(*WAKING))
    assert recorder.voices is None
    assert at_s > len(speech) / RATE - 3


@pytest.mark.parametrize("gap_s", [2, 2.5, 2.6, 2.7, 3.2])
def test_the_talkers_own_last_command_is_no_background(models, gap_s):
    said = (4, "Okay Nabu.", 0.5, "Stop the timer.", gap_s, "Okay Nabu.")
    audio = speak(*said, 0.5, "Cancel the timer.", 3)
    audio += 1e-4 * pink_noise(len(audio), 0).astype(np.float32)
    assert record(audio, seconds(*said) + 0.3)[0].voices is None


def test_somebody_who_chats_calls_the_word_and_goes_on_in_their_usual_voice_is_heard(models):
    calling = np.concatenate([speak(PROGRAMME)[: 7 * RATE // 2], speak(0.5), 4 * speak("Alexa.")])
    audio = with_television(np.concatenate([calling, speak(0.4, COMMAND, 4)]), None, None, seed=0)
    _, progress, _, sent = record(audio, len(calling) / RATE)
    assert progress is Progress.ENDED
    assert len(sent) > len(speak(COMMAND))


@pytest.mark.parametrize("answer", ["Yes.", "No."])
def test_a_follow_up_hears_one_syllable_and_ends_after_it(models, answer):
    first = (*WAKING, 0.3, COMMAND, 4)
    audio = with_television(np.concatenate([speak(*first), 0.7 * speak(answer, 3)]), speak(PROGRAMME), 20, seed=1)
    voices = record(audio, seconds(*WAKING))[0].voices
    _, progress, at_s, _ = record(audio, seconds(*first) - 1, voices)
    assert progress is Progress.ENDED
    assert 0 < at_s - seconds(*first, answer) < 1.5
