"""Two replicas behind config/haproxy.cfg, restarted in turn under load."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from rig.tools import ROOT
from rig.waiting import wait_until
from support.client import Client
from support.command import Service, free_port, is_open
from support.speech import RATE, speak, words

CLIENTS, RESTARTS, LONGEST_S = 8, 6, 900
COMMANDS = ["Close the garage door.", "Turn on the ceiling light.", "What time is it?", "Open the window."]


def ask(port, command, live):
    """One connection for each request, as Home Assistant makes them."""
    audio = speak(command)
    with Client(port, timeout=120) as client:
        client.send("transcribe", language="en")
        for at in range(0, len(audio), 1600):
            client.send_chunks(audio[at : at + 1600])
            time.sleep(live * 1600 / RATE)
        client.send("audio-stop")
        return words(client.read().data["text"])


def test_no_request_is_lost_while_each_replica_is_restarted_in_turn(models, spawn, tmp_path):
    def replica(port):
        return Service("asr", "--model", "base", "--cpu-threads", "1", "--device", "cpu", port=port)

    for command in COMMANDS:
        speak(command)
    replicas, port = [replica(free_port()), replica(free_port())], free_port()
    addresses = (f"127.0.0.1:{each.port}" for each in replicas)
    config = re.sub(r"192\.168\.1\.\d+:10300", lambda _: next(addresses), (ROOT / "config/haproxy.cfg").read_text())
    (tmp_path / "haproxy.cfg").write_text(config.replace("bind :10300", f"bind 127.0.0.1:{port}"))
    haproxy = spawn(["haproxy", "-db", "-f", tmp_path / "haproxy.cfg"])
    wait_until(lambda: is_open(port), "HAProxy")
    answers, enough, deadline = [], threading.Event(), time.monotonic() + LONGEST_S

    def room(number):
        command = COMMANDS[number % len(COMMANDS)]
        while not enough.is_set() and time.monotonic() < deadline:
            try:
                answers.append((words(command), ask(port, command, live=number >= CLIENTS / 2)))
            except Exception as error:
                answers.append((words(command), repr(error)))
                time.sleep(0.1)

    finished_first = 0
    with ThreadPoolExecutor(CLIENTS) as rooms:
        for number in range(CLIENTS):
            rooms.submit(room, number)
        try:
            for turn in range(RESTARTS):
                wanted = len(answers) + 2 * CLIENTS
                wait_until(lambda wanted=wanted: len(answers) >= wanted, "the load to spread", 300)
                with replicas[turn % 2] as old:
                    assert old.stop(60) == 0
                finished_first += sum(map(int, re.findall(r"once (\d+) requests", old.log)))
                replicas[turn % 2] = replica(old.port)
                haproxy.wait_for_log(" is UP", count=turn + 1)
        finally:
            enough.set()
    for each in replicas:
        each.close()

    print(f"{len(answers)} requests, {RESTARTS} restarts, {finished_first} requests under way at a signal")
    assert [answer for answer in answers if answer[0] != answer[1]] == []
    assert finished_first >= RESTARTS
