"""Fetches the speech that Home Assistant names by URL, into a reply for the player."""

import logging
from collections.abc import Callable
from contextlib import aclosing

from nookvox.core.errors import NookvoxError, PeerError
from nookvox.satellite.links.protocol import Turn
from nookvox.satellite.playback.media.fetch import speech
from nookvox.satellite.playback.reply import Reply
from nookvox.satellite.turn.failures import cause_of

_log = logging.getLogger(__name__)

ADVICE = "Check the text-to-speech service, and Home Assistant's local URL under Settings, System, Network."


async def fetch_reply(url: str, turn: Turn) -> None:
    """Play this as the turn's reply, from when its first audio arrives."""
    reply, has_begun = Reply(), False

    def begin() -> None:
        nonlocal has_begun
        if not has_begun:
            has_begun = True
            turn.play(reply)

    try:
        await _fill(reply, url, begin)
    except NookvoxError as error:
        cause = f"cannot fetch the reply: {str(error).rstrip('.')}. {ADVICE}"
        reply.fail(cause)
        raise PeerError(cause) from None
    reply.end()


async def fetch_announcement(reply: Reply, url: str, chime_url: str = "") -> None:
    """Fill the reply with the chime, if that can be had, and then with the announcement."""
    try:
        if chime_url:
            await _fill(reply, chime_url)
    except NookvoxError as error:
        _log.warning("Cannot fetch the sound before an announcement: %s", error)
    try:
        await _fill(reply, url)
    except Exception as error:
        reply.fail(f"cannot fetch the announcement: {cause_of(error).rstrip('.')}. {ADVICE}")
    reply.end()


async def _fill(reply: Reply, url: str, on_audio: Callable[[], None] = lambda: None) -> None:
    if reply.is_closed:
        return
    async with aclosing(speech(url)) as audio:
        async for audio_format, pcm in audio:
            reply.put(audio_format, pcm)
            on_audio()
            await reply.until_wanted()
            if reply.is_closed:
                return
