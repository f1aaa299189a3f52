from wyoming.event import Event

from nookvox.satellite.links.wyoming.replies import ReplySorter
from nookvox.satellite.playback.reply import Reply


def chunk(byte, at_ms):
    return Event("audio-chunk", {"rate": 16000, "width": 2, "channels": 1, "timestamp": at_ms}, byte * 1600)


async def audio_of(reply):
    return b"".join([pcm async for _, pcm in reply.chunks()])


async def test_two_streams_that_arrive_mixed_are_kept_apart():
    sorter, announcement, reply = ReplySorter(), Reply(), Reply()
    sorter.begin(announcement, answers_turn=False)
    for at_ms in range(0, 500, 50):
        sorter.add(chunk(b"a", at_ms))
    sorter.begin(reply, answers_turn=True)
    for event in (chunk(b"r", 0), chunk(b"a", 500), chunk(b"a", 550), chunk(b"r", 50)):
        sorter.add(event)
    assert sorter.stop(Event("audio-stop")) is announcement
    sorter.add(chunk(b"r", 100))
    assert sorter.stop(Event("audio-stop", {"timestamp": 150})) is reply

    assert (await audio_of(announcement), await audio_of(reply)) == (b"a" * 12 * 1600, b"r" * 3 * 1600)
