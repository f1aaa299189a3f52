"""A busy speech-to-text service: a live command behind long uploads, and several rooms that speak at once."""

import socket
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from statistics import median

import numpy as np

from compare.bench import SIDES, Bench, in_turn, progress
from compare.exchange import connect, transcribe_live
from compare.report import Result, Row, faster
from compare.servers import serve, serve_both
from compare.signals import RATE, Samples, hiss, trim

UPLOADS, UPLOAD_S = 4, 1200
COMMANDS = {"ours": 16, "peer": 1}  # the peer may answer only once it has finished an upload
PEER_UPLOAD_S = 120
ROOMS, ROUNDS = 8, 3
LEAD_S = 0.2
LAST_WORD_S = 0.05  # a command behind uploads is ended at once, so that no wait is hidden in a pause
PAUSE_S = 0.3  # after which the rooms' commands are ended, all at the same moment
ALLOWED_DELAY_S, AHEAD = 0.3, 4


@contextmanager
def _uploads(port: int, recording: Samples, language: str) -> Iterator[None]:
    """Keep the service busy with long recordings, each sent as fast as it is taken."""

    def upload(client) -> None:
        with suppress(OSError):  # it is cut off at the end
            client.send("transcribe", language=language)
            client.send_audio(recording)

    with ExitStack() as stack:
        for _ in range(UPLOADS):
            client = stack.enter_context(connect(port))
            (sender := threading.Thread(target=upload, args=[client])).start()
            stack.callback(sender.join)
            stack.callback(client.socket.shutdown, socket.SHUT_RDWR)
        yield


def _waits(port: int, commands: Sequence[Samples], language: str) -> list[float]:
    waits = []
    for index, command in enumerate(commands):
        time.sleep(1.5 + index % 4 * 0.3)  # so that they meet the uploads' work at different points
        waits.append(transcribe_live(port, command, language, LAST_WORD_S).seconds)
    return waits


def _rooms(port: int, commands: Sequence[Samples], language: str) -> list[float]:
    """Each room's wait from the end of its speech."""
    longest = max(map(len, commands))
    together = [np.concatenate([hiss((longest - len(each)) / RATE + LEAD_S), each]) for each in commands]
    with ThreadPoolExecutor(len(together)) as pool:
        heard = pool.map(lambda speech: transcribe_live(port, speech, language, PAUSE_S), together)
        return [each.seconds + PAUSE_S for each in heard]


def run(bench: Bench) -> Result:
    language, clips = bench.corpus.main_commands()
    commands = [np.concatenate([hiss(LEAD_S), trim(clip.samples())]) for clip in clips]
    talk = np.concatenate([clip.samples() for clip in bench.corpus.talk] or commands)
    result: Result = {"rooms": {side: [] for side in SIDES}}
    for side, upload_s in zip(SIDES, (UPLOAD_S, PEER_UPLOAD_S), strict=True):
        progress(f"behind {UPLOADS} uploads: {side}")
        some = bench.some(commands, COMMANDS[side])
        with serve(bench, "asr", side) as server:
            result[side] = {"alone": _waits(server.port, some, language)}
            with _uploads(server.port, np.resize(talk, upload_s * RATE), language):
                result[side]["behind"] = _waits(server.port, some, language)
            server.process.close()
    with serve_both(bench, "asr") as servers:
        rounds = bench.count(ROUNDS)
        spread = [commands[index * len(commands) // (ROOMS * rounds)] for index in range(ROOMS * rounds)]
        for index in range(rounds):
            progress(f"{ROOMS} rooms")
            for side in in_turn(index, 0.5):
                result["rooms"][side] += _rooms(servers[side].port, spread[index::rounds], language)
    return result


def rows(result: Result) -> Iterator[Row]:
    ours, peer = (np.subtract(result[side]["behind"], result[side]["alone"]) for side in SIDES)
    work = f"Added to a live command's wait by {UPLOADS} long uploads, the worst of {len(ours)}"
    target, met = f"at most {ALLOWED_DELAY_S} s", ours.max() <= ALLOWED_DELAY_S
    outcome, headline = f"median {round(1000 * median(ours))} ms", "Longest delay of a command by four long uploads"
    yield Row(work, 1000 * ours.max(), 1000 * peer.max(), "ms", outcome, target, met, headline)
    waits = (1000 * median(result["rooms"][side]) for side in SIDES)
    headline = "Speech to text, eight rooms at once"
    yield faster(f"{ROOMS} rooms speak at once, end of speech to transcript", *waits, AHEAD, headline)
