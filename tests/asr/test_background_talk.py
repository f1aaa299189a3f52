"""Finding the talker in a request, with the real voice detector."""

import numpy as np
import pytest

from nookvox.asr.background_talk import BackgroundTalkDetector
from nookvox.core.audio.speech import FRAME_S
from nookvox.core.audio.vad import VoiceDetector
from support.acoustics import RATE, with_television
from support.speech import PROGRAMME, send_live, speak, words

COMMAND = "Turn on the ceiling light."


def talker_s(audio, is_live=True):
    detector, background = VoiceDetector(0.5), BackgroundTalkDetector()
    for chunk in np.split(audio, range(1024, len(audio), 1024)):
        background.add(chunk, detector.hear(chunk, under_way=True), detector.hints, is_live=is_live)
    return background.talker and (background.talker.start * FRAME_S, background.talker.stop * FRAME_S)


@pytest.mark.parametrize(("lead_s", "after_s"), [(1, 1), (0, 3)])
def test_talk_is_background_if_it_was_there_before_or_runs_on(models, lead_s, after_s):
    audio = with_television(speak(lead_s, COMMAND, after_s), speak(PROGRAMME), 10, seed=0)
    assert talker_s(audio) == pytest.approx((lead_s, lead_s + len(speak(COMMAND)) / RATE), abs=0.3)
    assert talker_s(audio, is_live=False) is None


@pytest.mark.parametrize(
    "gains",
    [[1, 1, 0.2], [0.2, 1, 1], [0.2, 0.2, 1], [0.2, 1, 0.2]],
    ids=["a soft ending", "a soft beginning", "a raised voice", "a stressed middle"],
)
def test_one_voice_in_a_quiet_room_is_no_background(models, gains):
    parts = ("Could you please", "turn on the ceiling light", "in the kitchen.")
    speech = np.concatenate(
        [speak(0.5), *(gain * speak(part) for gain, part in zip(gains, parts, strict=True)), speak(1)]
    )
    assert talker_s(with_television(speech, None, None, seed=0)) is None


def test_a_bang_does_not_make_the_talker_background(models):
    speech = speak(0.1, PROGRAMME)[: 6 * RATE]
    speech[RATE : RATE + 1600] += np.convolve(np.random.default_rng(0).normal(size=1600), np.ones(8), "same")
    assert talker_s(with_television(speech, None, None, seed=0)) is None


def test_the_service_ends_a_live_request_and_transcribes_only_the_talker(asr):
    with asr.client() as client:
        client.send("transcribe", language="en")
        send_live(client, with_television(speak(1, COMMAND, 1.5), speak(PROGRAMME), 15, seed=0))
        assert words(client.read_until("transcript")[-1].data["text"]) == words(COMMAND)
