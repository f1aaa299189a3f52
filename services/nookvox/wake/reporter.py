"""Reports one client's detections, after a second opinion on the doubtful ones.

Home Assistant starts the command with the audio that follows our report. What it sent while a detection was held would
be lost, so that goes to the speech-to-text service, which puts it in front of the command. nookvox's own satellite
keeps its audio, and needs no such help.
"""

import asyncio
import logging

from wyoming.wake import Detection

from nookvox.core.wyoming.extensions import DetectionFields, LeadIn
from nookvox.core.wyoming.server import Client
from nookvox.models.wake_words import WakeWord
from nookvox.wake.contract import STEP_MS, STEP_SAMPLES
from nookvox.wake.second_opinion import SecondOpinion
from nookvox.wake.stream import Stream
from nookvox.wake.trigger import Candidate, Confidence

_log = logging.getLogger(__name__)

MAX_DELAY_S = 0.29


class Reporter:
    """Turns a stream's scores into `detection` events."""

    def __init__(self, client: Client, second_opinion: SecondOpinion | None) -> None:
        self._client = client
        self._second_opinion = second_opinion

    async def take(self, stream: Stream, scores: list[float]) -> None:
        """Take each word's score for the stream's next step."""
        stream.steps += 1
        # A satellite asks for a threshold when it listens to its own voice, and then wants every detection.
        can_check = self._second_opinion is not None and not stream.asked.threshold and self._second_opinion.is_ready()
        for (word, trigger), score in zip(stream.triggers.items(), scores, strict=True):
            if candidate := trigger.take(stream.steps, score, can_check and word.language is not None):
                await self._decide(stream, word, candidate)
            elif trigger.held:
                stream.held_since[word] = asyncio.get_running_loop().time()

    async def finish(self, stream: Stream) -> None:
        """Settle and send all that is held, without waiting for more audio."""
        for word, trigger in stream.triggers.items():
            if candidate := trigger.release():
                await self._decide(stream, word, candidate)
        await self.send_due(stream)
        stream.was_checked = False

    async def send_due(self, stream: Stream) -> None:
        """Send the detections that are due. Call it once the audio that came during a check has been read."""
        while stream.due:
            word, candidate = stream.due.pop(0)
            missed = stream.audio_after(candidate.step)
            if self._second_opinion and len(missed) >= STEP_SAMPLES and stream.is_live:
                await self._second_opinion.hand_over(LeadIn(client=self._client.connection.name), missed)
            await self._send(stream, word, candidate)

    async def _decide(self, stream: Stream, word: WakeWord, candidate: Candidate) -> None:
        deadline = stream.held_since.pop(word, asyncio.get_running_loop().time()) + MAX_DELAY_S
        if self._second_opinion and candidate.confidence is not Confidence.SURE:
            is_faint = candidate.confidence is Confidence.FAINT
            verdict = await self._second_opinion.confirms(word, stream.clip(), deadline, exactly=is_faint)
            is_reported = verdict if verdict is not None else not is_faint
            stream.triggers[word].settle(is_reported=is_reported)
            stream.was_checked = True
            if not is_reported:
                _log.debug("Ignored %s, scoring %.2f, which was not confirmed", word.name, candidate.score)
                return
        stream.has_detected = True
        if not stream.asked.keeps_audio and (stream.was_checked or candidate.step < stream.steps):
            stream.due.append((word, candidate))
        else:
            await self._send(stream, word, candidate)

    async def _send(self, stream: Stream, word: WakeWord, candidate: Candidate) -> None:
        _log.debug("Heard %s, scoring %.2f", word.name, candidate.score)
        detection = Detection(word.asked_as or word.name, (stream.start_ms or 0) + candidate.step * STEP_MS)
        await self._client.send(DetectionFields(score=round(candidate.score, 3)).add_to(detection))
