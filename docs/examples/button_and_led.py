#!/usr/bin/env python3
"""A button that starts and stops a turn, and an LED that shows the satellite's state, on a Raspberry Pi.

Wire the button from GPIO 17 to ground, and the LED with a 330 ohm resistor from GPIO 27 to ground. Run this under the
satellite's account. It needs gpiozero, which Raspberry Pi OS has.
"""

import json
import socket
import sys
import time
from pathlib import Path

from gpiozero import LED, Button

CONTROL = sys.argv[1] if sys.argv[1:] else str(Path.home() / ".local/share/nookvox/satellite/10700/control")


def ask(command):
    """Send a command, and yield each line of the answer."""
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(CONTROL)
        channel.sendall(json.dumps({"command": command}).encode() + b"\n")
        yield from map(json.loads, channel.makefile())


def pressed():
    next(ask("trigger" if next(ask("state"))["phase"] == "idle" else "stop"))


def show(led, state):
    if state["phase"] == "idle":
        led.off()
    elif state["phase"] == "listening":
        led.on()
    else:
        led.blink(on_time=0.2, off_time=0.2)


def main():
    led, button = LED(27), Button(17, bounce_time=0.05)
    button.when_pressed = pressed
    while True:
        try:
            for event in ask("events"):
                if event["type"] == "state":
                    show(led, event)
        except OSError as error:
            print(f"Waiting for the satellite: {error}")
        led.off()
        time.sleep(2)


if __name__ == "__main__":
    main()
